//! Runs `go tool cgo`, which asks the C compiler what each name means, and writes the code on both sides of a call.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::program::judge;
use super::step::{EXPORTS, Workbench};
use crate::failure::{Failure, Result};
use crate::paths::{scratch_folder, write_file};

const LIBRARY_HEADER: &str = "_cgo_install.h";

/// The files that cgo has written, by name.
#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Translated(BTreeMap<String, Vec<u8>>);

impl Translated {
    fn get(&self, name: &str) -> &[u8] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn declarations(&self) -> &[u8] {
        self.get(ingot_abi::cgo::DECLARATIONS)
    }

    /// The Go files, with what each use of C stands for in its place.
    pub fn rewritten(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter(|(name, _)| name.ends_with(".cgo1.go")).map(|(_, text)| text.as_slice())
    }

    /// The files to compile, with their names.
    pub fn c_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let wanted = self.0.iter().filter(|(name, _)| name.ends_with(".cgo2.c") || *name == "_cgo_export.c");
        wanted.map(|(name, text)| (name.as_str(), text.as_slice()))
    }

    pub fn exports(&self) -> &[u8] {
        self.get(EXPORTS)
    }

    /// For the users of a library. Empty if nothing is exported.
    pub fn library_header(&self) -> &[u8] {
        self.get(LIBRARY_HEADER)
    }
}

impl Workbench<'_> {
    /// `files` are Go files, each with the path that it stands for. `preambles` are the C in them.
    pub fn translate(&self, files: &[(PathBuf, Vec<u8>)], preambles: &[Vec<u8>]) -> Result<Translated> {
        let (compiler, flags) = (&self.settings.c_compiler, &self.flags.c);
        let key = self.key(&("cgo", self.go.identity, files, compiler, flags));
        let make = || {
            let (scratch, mut inputs) = (scratch_folder()?, Vec::new());
            for preamble in preambles {
                let path = scratch.path().join("preamble.c");
                write_file(&path, preamble)?;
                inputs.extend(self.inputs(self.compiler(compiler, flags, &scratch)?, &path, &scratch)?);
            }
            inputs.sort_unstable();
            inputs.dedup();
            self.make(key, inputs, &|_| None, || {
                Ok(postcard::to_stdvec(&self.run_cgo(files)?).expect("bytes always serialize"))
            })
        };
        let bytes = self.recall(key, &|_| None).map_or_else(make, Ok)?;
        postcard::from_bytes(&bytes).map_err(|_| Failure::setup("the cache is damaged: run `ingot clean`"))
    }

    /// Without the cache.
    pub fn run_cgo(&self, files: &[(PathBuf, Vec<u8>)]) -> Result<Translated> {
        let (sources, outputs, folder) = (scratch_folder()?, scratch_folder()?, &self.package.dir);
        let mut command = self.go.tool("cgo", self.target);
        command.current_dir(folder).env("PWD", folder).env("CC", self.settings.c_compiler.spelled());
        command.envs([("TERM", "dumb"), ("CGO_LDFLAGS", "")]);
        command.arg("-objdir").arg(outputs.path()).args(["-importpath", &self.package.import_path]);
        command.arg("-exportheader").arg(outputs.path().join(LIBRARY_HEADER));
        for (flag, path) in [("runtime_cgo", ingot_abi::cgo::SUPPORT), ("syscall", "syscall")] {
            command.arg(format!("-import_{flag}={}", self.package.generated_imports().contains(&path)));
        }
        command.arg(format!("-trimpath={}=>{}", sources.path().display(), folder.display()));
        command.args(["--", super::step::COLUMNS_IN_BYTES, "-I"]).arg(folder).args(&self.flags.c);
        for (path, text) in files {
            let copy = sources.path().join(path.file_name().unwrap_or_default());
            write_file(&copy, text)?;
            command.arg(copy);
        }
        judge(&mut command)?;
        let read = || -> std::io::Result<_> {
            let entries = std::fs::read_dir(outputs.path())?.collect::<Result<Vec<_>, _>>()?;
            entries.iter().map(|it| Ok((it.file_name().to_string_lossy().into(), std::fs::read(it.path())?))).collect()
        };
        read().map(Translated).map_err(|error| Failure::io("read", outputs.path(), &error))
    }
}
