//! Runs `go tool asm` on a package's `.s` files.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::driver::file_key;
use super::includes::assembly_inputs;
use super::{scratch_folder, write};
use crate::cache::Key;
use crate::load::{Listed, Toolchain, output};
use crate::package::{Package, listed, trimmed_folder};
use crate::{Db, Failure, Result, Target};

/// The assembler's `symabis` text: which functions the package's `.s` files define and call, and under which ABI.
pub(crate) fn symbol_abis(db: &dyn Db, package: Package) -> Result<String> {
    let files = &listed(db, package).s_files;
    let Some(go) = db.world().loader.toolchain()?.filter(|_| !files.is_empty()) else { return Ok(String::new()) };
    let text = cached(db, go, package, None, |assembler| {
        Ok(vec![assembler.run(assembler.command().arg("-gensymabis"), files)?])
    })?;
    Ok(String::from_utf8_lossy(&text.concat()).into_owned())
}

/// One object for each file. `go_asm` is the header that tells them the package's constants and layouts.
pub(super) fn assemble(db: &dyn Db, go: &Toolchain, package: Package, go_asm: &str) -> Result<Vec<Vec<u8>>> {
    let files = listed(db, package).s_files.chunks(1);
    cached(db, go, package, Some(go_asm), |assembler| {
        files.map(|file| assembler.run(&mut assembler.command(), file)).collect()
    })
}

fn cached(
    db: &dyn Db,
    go: &Toolchain,
    package: Package,
    go_asm: Option<&str>,
    work: impl FnOnce(&Assembler) -> Result<Vec<Vec<u8>>>,
) -> Result<Vec<Vec<u8>>> {
    let (listed, cache) = (listed(db, package), &db.world().loader.cache);
    let (target, path) = (package.config(db).setup(db).target, package.path(db).as_str());
    let (sources, trimmed) = (assembly_inputs(db, package), trimmed_folder(db, package));
    let digests: Vec<Key> = sources.iter().map(|&source| file_key(db, source)).collect();
    let key = Key::of(&("asm", go.identity, target, path, &trimmed, digests, go_asm));
    if let Some(results) = cache.get(key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
        return Ok(results);
    }
    let assembler = Assembler { go, target, path, listed, trimmed, scratch: scratch_folder()? };
    write(&assembler.scratch.path().join("go_asm.h"), go_asm.unwrap_or_default().as_bytes())?;
    let results = work(&assembler)?;
    // The assembler read the disk for itself.
    if let Some(changed) = sources.iter().find(|it| std::fs::read(it.path(db)).is_ok_and(|now| now != it.text(db))) {
        db.report_untracked_read();
        return Err(Failure::setup(format!(
            "{} changed while it was assembled; try again",
            changed.path(db).display()
        )));
    }
    cache.put(key, &postcard::to_stdvec(&results).expect("lists of bytes always serialize"));
    Ok(results)
}

struct Assembler<'a> {
    go: &'a Toolchain,
    target: Target,
    /// As in symbols.
    path: &'a str,
    listed: &'a Listed,
    /// What stands for its folder, under `-trimpath`.
    trimmed: Option<String>,
    scratch: TempDir,
}

impl Assembler<'_> {
    fn command(&self) -> Command {
        let mut command = self.go.tool("asm", self.target);
        command.current_dir(&self.listed.dir).env("PWD", &self.listed.dir).args(["-p", self.path]);
        let own = self.trimmed.as_ref().map(|trimmed| format!("{}=>{trimmed};", self.listed.dir.display()));
        command.arg("-trimpath").arg(format!("{}{}=>", own.unwrap_or_default(), self.scratch.path().display()));
        command.arg("-I").arg(self.scratch.path()).arg("-I").arg(self.go.root().join("pkg/include"));
        for name in self.target.assembler_macros() {
            command.arg("-D").arg(name);
        }
        command
    }

    fn run(&self, command: &mut Command, files: &[PathBuf]) -> Result<Vec<u8>> {
        let result = self.scratch.path().join("result");
        command.arg("-o").arg(&result).args(files.iter().map(|name| Path::new(".").join(name)));
        output(command).map_err(|failure| Failure::code(format!("in {}:\n{failure}", self.listed.dir.display())))?;
        std::fs::read(&result).map_err(|error| Failure::io("read", &result, &error))
    }
}
