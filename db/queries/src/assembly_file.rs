//! One `.s` file through ingot's own assembler: its includes, its functions' code, and its errors.

use std::path::Path;
use std::sync::Arc;

use ingot_abi::names::assembly_sees_experiments;
use ingot_asm::{Code, Dialect, Options, Source, Text};
use ingot_lower::path_prefix;
use ingot_toolchain::{Diagnostic, Failure, Place, Result, Target, sort_diagnostics};
use ustr::Ustr;

use crate::fault::contain;
use crate::inputs::{Db, File, file};

/// All that a file's meaning depends on, beside other files.
pub struct Surroundings<'a> {
    pub dialect: Dialect,
    pub macros: Vec<String>,
    /// The package's path.
    pub path: Ustr,
    /// The text of `go_asm.h`, which is made only if it is included.
    pub go_asm: &'a dyn Fn() -> Option<String>,
}

pub fn has_argument_registers(target: Target) -> bool {
    target.parts().lowering.integer_registers > 0
}

/// Those that `go` and its assembler define for the package at `path`.
pub fn macros(db: &dyn Db, target: Target, path: &str) -> Vec<String> {
    let chosen = db.world().loader.toolchain().ok().flatten().map_or("", |go| go.settings.get("GOEXPERIMENT"));
    let usual = ["regabiargs", "regabiwrappers"].into_iter().filter(|_| has_argument_registers(target));
    let mut experiments: Vec<&str> = usual.collect();
    for name in chosen.split(',').filter(|name| !name.is_empty()) {
        match name.strip_prefix("no") {
            Some(undone) => experiments.retain(|&other| other != undone),
            None => experiments.push(name),
        }
    }
    let seen = experiments.iter().filter(|_| assembly_sees_experiments(path));
    target.assembler_macros().chain(seen.map(|name| format!("GOEXPERIMENT_{name}"))).collect()
}

/// Reads the file and what it includes. A name is looked for beside the file, and then among Go's headers.
pub fn parse(db: &dyn Db, input: File, surroundings: &Surroundings) -> Result<ingot_asm::File> {
    let read = |path: &Path| Some(Source { path: path.into(), text: file(db, path).content(db).clone().ok()? });
    let shared = db.world().loader.toolchain().ok().flatten().map(|go| go.root().join("pkg/include"));
    let folder = input.path(db).parent().unwrap_or(Path::new("/"));
    let mut include = |name: &str| {
        let generated = || Some(Source { path: name.into(), text: (surroundings.go_asm)()?.as_bytes().into() });
        read(&folder.join(name))
            .or_else(|| (name == "go_asm.h").then(generated).flatten())
            .or_else(|| shared.as_ref().map_or_else(|| ingot_asm::builtin_header(name), |it| read(&it.join(name))))
    };
    let source = Source { path: input.path(db).into(), text: input.content(db).clone()? };
    let prefix = path_prefix(surroundings.path);
    let options = Options { dialect: surroundings.dialect, prefix: &prefix, defined: &surroundings.macros };
    contain(db, "the assembler", || ingot_asm::parse(source, &options, &mut include))
}

/// A function as it is written, wherever it stands.
#[salsa::interned]
pub(crate) struct Written<'db> {
    pub(crate) text: Arc<Text>,
}

/// Re-runs for a function whose statements have changed, and for no other of its file.
#[salsa::tracked]
fn assemble_text<'db>(db: &'db dyn Db, function: Written<'db>) -> Result<Arc<Code>> {
    contain(db, "the assembler", || Arc::new(ingot_asm::assemble(function.text(db))))
}

#[derive(PartialEq, Eq)]
pub struct AssembledFile {
    pub file: ingot_asm::File,
    /// For each function.
    pub codes: Vec<Arc<Code>>,
}

impl AssembledFile {
    pub fn new(db: &dyn Db, input: File, surroundings: &Surroundings) -> Result<Self> {
        let file = parse(db, input, surroundings)?;
        let codes = file.functions.iter().map(|it| assemble_text(db, Written::new(db, it.text.clone())).clone());
        Ok(Self { codes: codes.collect::<Result<_>>()?, file })
    }

    /// In the order of the source. Those of a directive or a macro stand alone, since the others may follow from them.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let of_code = self.file.functions.iter().zip(&self.codes).flat_map(|(function, code)| function.errors(code));
        let all: Vec<_> = self.file.errors.iter().cloned().chain(of_code).collect();
        diagnostics(&self.file, if self.file.malformations.is_empty() { &all } else { &self.file.malformations })
    }
}

pub fn diagnostics(file: &ingot_asm::File, errors: &[ingot_asm::Error]) -> Vec<Diagnostic> {
    let placed = |error: &ingot_asm::Error| {
        let (Source { path, text }, range) = (file.sources[error.origin.source].clone(), error.origin.range.clone());
        let line_start = memchr::memrchr(b'\n', &text[..range.start]).map_or(0, |newline| newline + 1);
        let (line, column) = (error.origin.line, (range.start - line_start + 1) as u32);
        Diagnostic::at(Place { path, text, range, line, column }, Failure::code(&error.message))
    };
    let mut all = errors.iter().map(placed).collect();
    sort_diagnostics(&mut all);
    all
}
