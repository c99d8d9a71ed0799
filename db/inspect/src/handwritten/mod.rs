//! Listings of `.s` files, and of the Go functions that they give a body.

mod checks;

use std::path::{Path, PathBuf};

use ingot_abi::Architecture;
use ingot_asm::{Code, Dialect, Function};
use ingot_check::Platform;
use ingot_queries::assembly_file::{AssembledFile, Surroundings, macros};
use ingot_queries::fault::contain;
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, File, file};
use ingot_queries::source::{Source, go_files, is_test_file};
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_queries::workspace;
use ingot_toolchain::{Diagnostic, Failure, Result, Target};

pub use self::checks::check_assembly;
use crate::listing::{Body, Compiler, Instruction, Listing};

/// The architecture and system that a file's name or build constraint asks for, if `usual` is not one.
pub fn assembly_platform(db: &dyn Db, path: &Path, usual: Target) -> Platform {
    let input = file(db, path);
    let mut targets = [usual].into_iter().chain(Target::on_every_system());
    let built = targets.find(|&target| workspace::is_built(db, input, target)).map(Platform::from);
    // Go's files for both byte orders of an architecture end in `x`.
    let named = || path.file_stem()?.to_str()?.rsplit('_').next()?.trim_end_matches('x').parse().ok();
    built.or_else(named).unwrap_or(usual.into())
}

/// The package of the Go files beside it.
fn home(db: &dyn Db, path: &Path, target: Target) -> Option<Unit> {
    let siblings = go_files(db, path.parent()?);
    let built = siblings.iter().filter(|it| !is_test_file(it) && workspace::is_built(db, file(db, it), target));
    let mut units = built.filter_map(|sibling| workspace::unit_of(db, sibling, Some(target)).ok());
    units.find(|unit| !matches!(unit.source, Source::Files(_)))
}

/// Re-runs when the file, one that it includes, or a constant or type of its package is edited.
#[salsa::tracked]
fn assembled(db: &dyn Db, input: File, platform: Platform) -> Result<AssembledFile> {
    let Platform { os, arch, variant } = platform;
    let dialect = Dialect::new(os, arch, variant, db.world().loader.release())
        .ok_or_else(|| Failure::setup(format!("ingot has no assembler for {arch}")))?;
    let target = Target::try_from(platform).ok();
    let package = target.and_then(|target| home(db, input.path(db), target)).map(|unit| unit.package(db));
    let path = package.map_or("main".into(), |package| package.path(db));
    let go_asm = || {
        let (view, decls) = (View::new(db, package?.config(db)), &index(db, package?).decls);
        contain(db, "lowering", || ingot_lower::assembly_header(&view, decls)).ok()
    };
    let macros = target.map(|target| macros(db, target, &path)).unwrap_or_else(|| {
        let variable = Architecture::named(arch).and_then(|known| known.variable).unwrap_or_default();
        vec![format!("GOOS_{os}"), format!("GOARCH_{arch}"), format!("{variable}_{variant}")]
    });
    AssembledFile::new(db, input, &Surroundings { dialect, macros, path, go_asm: &go_asm })
}

fn listing(assembled: &AssembledFile, function: &Function, code: &Code, target: Platform) -> Listing {
    let own = function.origins[0].source;
    let instruction = |row: &ingot_asm::Row| {
        let origin = &function.origins[row.statement];
        let line = if origin.source == own { origin.line } else { 0 };
        Instruction {
            offset: row.offset,
            size: row.size,
            line,
            text: row.text.clone(),
            jump: row.jump,
            ..Default::default()
        }
    };
    let (instructions, frame) = (code.rows.iter().map(instruction).collect(), code.frame_size.max(0) as u32);
    let source = &assembled.file.sources[own];
    Listing {
        name: function.text.symbol().name.to_string(),
        file: source.path.clone(),
        target,
        compiler: Compiler::Ingot,
        body: Ok(Body { code: code.bytes.clone(), instructions, frame, ..Body::default() }),
        source: source.text.clone(),
    }
}

/// Its functions, or those called `name`, and its errors. A function is listed without the lines that have one.
pub fn list_assembly(
    db: &dyn Db,
    path: &Path,
    platform: Platform,
    name: Option<&str>,
) -> (Vec<Listing>, Vec<Diagnostic>) {
    let assembled = match assembled(db, file(db, path), platform) {
        Ok(assembled) => assembled,
        Err(failure) => return (Vec::new(), failure.clone().into()),
    };
    let is_wanted = |function: &Function| {
        let full = function.text.symbol().name.as_str();
        name.is_none_or(|name| {
            full.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with(['.', '/']))
        })
    };
    let wanted = assembled.file.functions.iter().zip(&assembled.codes).filter(|it| is_wanted(it.0));
    (wanted.map(|(function, code)| listing(assembled, function, code, platform)).collect(), assembled.errors())
}

/// The same for all `.s` files of a unit. With a name, a file's errors count only if it has that function.
pub fn list_unit_assembly(db: &dyn Db, unit: &Unit, name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
    let (listed, mut all, mut errors) = (unit.listed(db), Vec::new(), Vec::new());
    let paths: Vec<PathBuf> = listed.s_files.iter().map(|file| listed.dir.join(file)).collect();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "s")) {
        let (listings, own_errors) = list_assembly(db, path, unit.target().into(), name);
        errors.extend(own_errors.into_iter().filter(|_| name.is_none() || !listings.is_empty()));
        all.extend(listings);
    }
    (all, errors)
}
