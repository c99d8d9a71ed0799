//! Packages that import "C".
//!
//! Their files are compiled as they are written, so that every position is the user's own. `go tool cgo` sees only an
//! [extract](extract) of each, and what it declares becomes one more file of the package. An edit that names nothing
//! new in C therefore runs neither cgo nor the C compiler.

mod complaints;
mod extract;
pub mod objects;
pub mod off;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_toolchain::c::{Flags, Look, Translated, Workbench};
use ingot_toolchain::{Cgo, Diagnostic, Failure, Key, Result, Target};

use self::extract::{Extracts, extracts};
use crate::imports::imports;
use crate::inputs::{Db, File, file, generated_file};
use crate::package::{Package, listed, trimmed_folder};

#[derive(PartialEq, Eq)]
pub struct Translation {
    /// What the uses of C in the package's own files stand for.
    pub declarations: File,
    pub translated: Arc<Translated>,
}

pub fn is_on(db: &dyn Db, target: Target) -> bool {
    matches!(db.world().loader.toolchain(), Ok(Some(go)) if go.settings.uses_cgo(target))
}

#[salsa::tracked(returns(copy))]
pub(crate) fn knows_c_types<'db>(db: &'db dyn Db, package: Package<'db>) -> bool {
    listed(db, package).cgo.is_some() || imports(db, package).iter().any(|path| *path == ingot_abi::cgo::SUPPORT)
}

/// The files that import "C".
fn importers<'db>(db: &'db dyn Db, package: Package<'db>) -> impl Iterator<Item = File> {
    let listed = listed(db, package);
    listed.cgo.iter().flat_map(|cgo| &cgo.cgo_files).map(move |name| file(db, &listed.dir.join(name)))
}

#[salsa::tracked(returns(copy))]
fn content_key(db: &dyn Db, file: File) -> Option<Key> {
    file.content(db).as_deref().ok().map(Key::of_bytes)
}

/// Has the query that runs now depend on each file that it is given.
fn look(db: &dyn Db) -> impl Fn(&Path) -> Option<Key> {
    move |path| content_key(db, file(db, path))
}

/// Re-runs when a `#cgo` line changes, or a file that pkg-config reads for one. Only for a package that imports "C".
#[salsa::tracked]
pub fn flags<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<Flags> {
    let (listed, go) = (listed(db, package), db.world().loader.required_toolchain()?);
    let (Some(cgo), Some(settings)) = (&listed.cgo, &go.settings.c) else { return Err(off::needed_by("this file")) };
    refuse_other_languages(&listed.import_path, cgo)?;
    Flags::of(settings, listed, cgo, &look(db))
}

fn refuse_other_languages(path: &str, cgo: &Cgo) -> Result<()> {
    let others = [&cgo.m_files, &cgo.f_files, &cgo.swig_files, &cgo.swig_cxx_files];
    others.into_iter().flatten().next().map_or(Ok(()), |name| {
        let lack = format!("{path} has {}, and ingot builds no Objective-C, Fortran or SWIG", name.display());
        Err(Failure::lacking(lack, "leave that package out"))
    })
}

fn workbench<'a>(db: &'a dyn Db, package: Package<'a>, look: Look<'a>) -> Result<Workbench<'a>> {
    let (loader, flags) = (&db.world().loader, flags(db, package).as_ref().map_err(Failure::clone)?);
    let go = loader.required_toolchain()?;
    Ok(Workbench {
        go,
        settings: go.settings.c.as_ref().expect("there are flags only with cgo"),
        cache: &loader.cache,
        target: package.config(db).setup(db).target,
        package: listed(db, package),
        trimmed: trimmed_folder(db, package),
        flags,
        look,
    })
}

/// `None` for a package without C. Re-runs when an extract changes, or a header that one includes.
#[salsa::tracked]
pub fn translation<'db>(db: &'db dyn Db, package: Package<'db>) -> Option<Result<Translation>> {
    listed(db, package).cgo.as_ref()?;
    let (Extracts { files, preambles }, look) = (extracts(db, package), look(db));
    let translated = workbench(db, package, &look).and_then(|bench| bench.translate(files, preambles));
    Some(translated.map(|translated| {
        let text = String::from_utf8_lossy(translated.declarations()).into_owned()
            + &extract::meanings(translated.rewritten());
        let folder = Path::new("/ingot-cgo").join(Key::of(&(package.path(db).as_str(), &text)).to_string());
        let declarations = generated_file(db, &folder.join(ingot_abi::cgo::DECLARATIONS), &text);
        Translation { declarations, translated: translated.into() }
    }))
}

/// The file that cgo adds to the package.
pub fn declarations(db: &dyn Db, package: Package) -> Option<File> {
    listed(db, package).cgo.as_ref()?;
    Some(translation(db, package).as_ref()?.as_ref().ok()?.declarations)
}

/// Why a package that imports "C" has no [`declarations`].
#[salsa::tracked(returns(deref))]
pub fn errors<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<Diagnostic> {
    let Some(Err(failure)) = translation(db, package) else { return Vec::new() };
    // The places in an extract are not the user's, so cgo is asked again about the whole files.
    let whole: Vec<(PathBuf, _)> = importers(db, package).map(|it| (it.path(db).into(), it.text(db).into())).collect();
    let look = look(db);
    let bench = workbench(db, package, &look).ok().filter(|_| failure.blame == ingot_toolchain::Blame::Code);
    let placed = bench.and_then(|bench| bench.run_cgo(&whole).err());
    complaints::diagnostics(db, package, placed.as_ref().unwrap_or(failure))
}
