//! Runs `go tool asm` on a package's `.s` files.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{scratch_folder, write};
use crate::cache::Key;
use crate::database::file;
use crate::load::{Listed, Toolchain, output};
use crate::package::{Package, listed};
use crate::{Db, Failure, Result, Target};

/// The assembler's `symabis` text: which functions the package's `.s` files define and call, and under which ABI.
pub(crate) fn symbol_abis(db: &dyn Db, package: Package) -> Result<String> {
    let (listed, loader, target) = (listed(db, package), &db.world().loader, package.config(db).setup(db).target);
    let Some(go) = loader.toolchain()?.filter(|_| !listed.s_files.is_empty()) else { return Ok(String::new()) };
    let path = package.path(db);
    let texts: Vec<_> =
        listed.s_files.iter().chain(&listed.h_files).map(|name| file(db, &listed.dir.join(name)).text(db)).collect();
    let key = Key::of(&("symabis", go.identity, target, path.as_str(), texts));
    let run = || Assembler::new(go, target, &path, listed)?.symbol_abis().inspect(|text| loader.cache.put(key, text));
    Ok(String::from_utf8_lossy(&loader.cache.get(key).map_or_else(run, Ok)?).into_owned())
}

pub(super) struct Assembler<'a> {
    go: &'a Toolchain,
    target: Target,
    /// As in symbols.
    path: &'a str,
    listed: &'a Listed,
    scratch: TempDir,
}

impl<'a> Assembler<'a> {
    pub fn new(go: &'a Toolchain, target: Target, path: &'a str, listed: &'a Listed) -> Result<Self> {
        Ok(Self { go, target, path, listed, scratch: scratch_folder()? })
    }

    fn symbol_abis(&self) -> Result<Vec<u8>> {
        write(&self.scratch.path().join("go_asm.h"), b"")?;
        self.run(self.command().arg("-gensymabis"), &self.listed.s_files)
    }

    /// One object for each file. `go_asm` is the header that tells them the package's constants and layouts.
    pub fn objects(&self, go_asm: &str) -> Result<Vec<Vec<u8>>> {
        write(&self.scratch.path().join("go_asm.h"), go_asm.as_bytes())?;
        self.listed.s_files.chunks(1).map(|file| self.run(&mut self.command(), file)).collect()
    }

    fn command(&self) -> Command {
        let mut command = self.go.tool("asm", self.target);
        command.current_dir(&self.listed.dir).env("PWD", &self.listed.dir).args(["-p", self.path]);
        command.arg("-trimpath").arg(format!("{}=>", self.scratch.path().display()));
        command.arg("-I").arg(self.scratch.path()).arg("-I").arg(self.go.root().join("pkg/include"));
        for (variable, value) in self.target.environment() {
            match (variable, value) {
                ("GOARM64", "v8.0") => continue,
                ("GOARM64", _) => command.args(["-D", "GOARM64_LSE"]),
                _ => command.arg("-D").arg(format!("{variable}_{value}")),
            };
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
