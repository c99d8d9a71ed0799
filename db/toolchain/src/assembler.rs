//! Runs `go tool asm` on `.s` files that ingot's own assembler cannot take.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::failure::{Failure, Result};
use crate::go::{Toolchain, output};
use crate::listed::Listed;
use crate::paths::{scratch_folder, write_file};
use crate::target::Target;

pub struct Assembler<'a> {
    go: &'a Toolchain,
    target: Target,
    /// As in symbols.
    path: &'a str,
    listed: &'a Listed,
    /// What stands for its folder, under `-trimpath`.
    trimmed: Option<String>,
    scratch: TempDir,
}

impl<'a> Assembler<'a> {
    /// `go_asm` is the header that tells the files the package's constants and layouts.
    pub fn new(
        go: &'a Toolchain,
        target: Target,
        (path, listed, trimmed): (&'a str, &'a Listed, Option<String>),
        go_asm: &str,
    ) -> Result<Self> {
        let scratch = scratch_folder()?;
        write_file(&scratch.path().join("go_asm.h"), go_asm.as_bytes())?;
        Ok(Self { go, target, path, listed, trimmed, scratch })
    }

    /// For the package's file with this name.
    pub fn object(&self, name: &Path) -> Result<Vec<u8>> {
        let (mut command, result) = (self.command(), self.scratch.path().join("result"));
        command.arg("-o").arg(&result).arg(Path::new(".").join(name));
        output(&mut command)
            .map_err(|failure| Failure::code(format!("in {}:\n{failure}", self.listed.dir.display())))?;
        std::fs::read(&result).map_err(|error| Failure::io("read", &result, &error))
    }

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
}
