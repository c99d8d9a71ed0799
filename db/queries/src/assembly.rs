//! What a package's `.s` files define, and their objects.
//!
//! A file that ingot's assembler refuses and Go's takes is Go's to assemble. Those results are kept in the disk cache.

use std::path::Path;

use ingot_asm::{Dialect, Scope, SymbolUse};
use ingot_lower::AssemblyUse;
use ingot_ssa::Abi;
use ingot_toolchain::{Assembler, Blame, Diagnostic, Failure, Key, Result, Toolchain};
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::assembly_file::{AssembledFile, Surroundings, diagnostics, has_argument_registers, macros, parse};
use crate::includes::assembly_inputs;
use crate::inputs::{Db, File, file, file_key};
use crate::package::{Package, listed, trimmed_folder};

/// What can be told of a package's files before it is compiled, and so without `go_asm.h`.
#[derive(PartialEq, Default)]
pub struct Survey {
    uses: Vec<SymbolUse>,
    /// Those of directives and macros.
    pub errors: Vec<Diagnostic>,
}

fn files<'db>(db: &'db dyn Db, package: Package<'db>) -> impl Iterator<Item = File> {
    let listed = listed(db, package);
    listed.s_files.iter().map(move |name| file(db, &listed.dir.join(name)))
}

fn surroundings<'a>(db: &dyn Db, package: Package, go_asm: &'a dyn Fn() -> Option<String>) -> Result<Surroundings<'a>> {
    let (target, path) = (package.config(db).setup(db).target, package.path(db));
    let dialect = Dialect::new(target.os(), target.arch(), target.variant(), db.world().loader.release());
    let dialect = dialect.ok_or_else(|| Failure::ingot(format!("ingot has no assembler for {target}")))?;
    let dialect = if package.config(db).recipe(db).mode.is_library() { dialect.for_library() } else { dialect };
    Ok(Surroundings { dialect, macros: macros(db, target, &path), path, go_asm })
}

#[salsa::tracked]
pub fn survey_assembly<'db>(db: &'db dyn Db, package: Package<'db>) -> Survey {
    let mut survey = Survey::default();
    for input in files(db, package) {
        match surroundings(db, package, &|| Some(String::new())).and_then(|it| parse(db, input, &it)) {
            Ok(mut parsed) => {
                survey.errors.extend(diagnostics(&parsed, &parsed.malformations));
                survey.uses.append(&mut parsed.uses);
            }
            Err(failure) => survey.errors.push(failure.into()),
        }
    }
    survey
}

/// What the package's `.s` files define and call. It stops an edit that leaves those as they were.
#[salsa::tracked]
pub fn assembly_uses<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashMap<Ustr, AssemblyUse> {
    let mut uses: FxHashMap<Ustr, AssemblyUse> = FxHashMap::default();
    // Without argument registers the two ABIs are one, and need no bridges.
    let has_registers = has_argument_registers(package.config(db).setup(db).target);
    for SymbolUse { symbol, is_defined, .. } in &survey_assembly(db, package).uses {
        let (entry, is_stack) = (uses.entry(symbol.name).or_default(), has_registers && symbol.scope == Scope::Stack);
        match is_defined {
            true => entry.defined = Some(if is_stack { Abi::Stack } else { Abi::Internal }),
            false => entry.called_with_stack_abi |= is_stack,
        }
    }
    uses
}

#[derive(Default)]
pub struct Objects {
    /// One for each file.
    pub objects: Vec<Vec<u8>>,
    /// For each file that `go tool asm` has assembled: the first place where ingot could not, and why.
    pub handed: Vec<String>,
}

/// `go_asm` is the header that tells the files the package's constants and layouts.
pub fn assemble(db: &dyn Db, go: &Toolchain, package: Package, go_asm: &str) -> Result<Objects, Vec<Diagnostic>> {
    let (mut all, mut errors, header) = (Objects::default(), Vec::new(), || Some(go_asm.to_owned()));
    for input in files(db, package) {
        let assembled = AssembledFile::new(db, input, &surroundings(db, package, &header)?)?;
        let own_errors = assembled.errors();
        match own_errors.first() {
            None => all.objects.push(object(db, go, package, &assembled)?),
            Some(_) if !assembled.file.malformations.is_empty() => errors.extend(own_errors),
            Some(first) => match by_go(db, go, package, input, go_asm) {
                Ok(object) => {
                    all.objects.push(object);
                    let place = first.place.as_ref().map(|it| format!("{}:{}: ", it.path.display(), it.line));
                    all.handed.push(format!("{}{}", place.unwrap_or_default(), first.message));
                }
                Err(failure) if failure.blame == Blame::Code => errors.extend(own_errors),
                Err(failure) => errors.push(failure.into()),
            },
        }
    }
    if errors.is_empty() { Ok(all) } else { Err(errors) }
}

fn object(db: &dyn Db, go: &Toolchain, package: Package, assembled: &AssembledFile) -> Result<Vec<u8>> {
    let (target, folder, trimmed) =
        (package.config(db).setup(db).target, &listed(db, package).dir, trimmed_folder(db, package));
    let reported = |path: &Path| match (&trimmed, path.strip_prefix(folder)) {
        (Some(trimmed), Ok(name)) => format!("{trimmed}/{}", name.display()),
        _ => path.display().to_string(),
    };
    // All that ingot's linker reads of a header. For Go's, it is replaced.
    let experiments = if has_argument_registers(target) { "regabiwrappers" } else { "" };
    let header = format!("go object {} {} {} X:{experiments}", target.os(), target.arch(), go.version());
    let codes: Vec<_> = assembled.codes.iter().map(AsRef::as_ref).collect();
    ingot_asm::object(&assembled.file, &codes, &header, &reported).map_err(|error| Failure::code(error.to_string()))
}

fn by_go(db: &dyn Db, go: &Toolchain, package: Package, input: File, go_asm: &str) -> Result<Vec<u8>> {
    let (listed, cache) = (listed(db, package), &db.world().loader.cache);
    let (target, path) = (package.config(db).setup(db).target, package.path(db).as_str());
    let (sources, trimmed) = (assembly_inputs(db, package), trimmed_folder(db, package));
    let digests: Vec<Key> = sources.iter().map(|&source| file_key(db, source)).collect();
    let key = Key::of(&("go tool asm", go.identity, target, path, &trimmed, file_key(db, input), digests, go_asm));
    if let Some(object) = cache.get(key) {
        return Ok(object);
    }
    let name = input.path(db).strip_prefix(&listed.dir).unwrap_or(input.path(db));
    let object = Assembler::new(go, target, (path, listed, trimmed), go_asm)?.object(name)?;
    // The assembler read the disk for itself.
    if let Some(changed) = sources.iter().find(|it| std::fs::read(it.path(db)).is_ok_and(|now| now != it.text(db))) {
        db.report_untracked_read();
        return Err(Failure::setup(format!(
            "{} changed while it was assembled; try again",
            changed.path(db).display()
        )));
    }
    cache.put(key, &object);
    Ok(object)
}
