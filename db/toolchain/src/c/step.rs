//! Runs the C compiler for one package, and keeps each result for as long as every file that it read is the same.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::program::{finish, judge};
use super::{CSettings, Flags, Program};
use crate::cache::{Cache, Key};
use crate::failure::{Failure, Result};
use crate::go::Toolchain;
use crate::listed::Listed;
use crate::paths::{normalize, scratch_folder, write_file};
use crate::target::Target;

/// Gives a digest of a file's content, unless it is missing. The caller must ask again when one of these changes.
pub type Look<'a> = &'a dyn Fn(&Path) -> Option<Key>;

/// Where a header that is missing may appear when a library is installed.
const SYSTEM_HEADERS: [&str; 2] = ["/usr/include", "/usr/local/include"];
/// Stands for the scratch folder in objects, so that they do not depend on it.
const GENERATED_FOLDER: &str = "/tmp/go-build";

pub struct Workbench<'a> {
    pub go: &'a Toolchain,
    pub settings: &'a CSettings,
    pub cache: &'a Cache,
    pub target: Target,
    pub package: &'a Listed,
    /// What stands for the package's folder under `-trimpath`.
    pub trimmed: Option<String>,
    pub flags: &'a Flags,
    pub look: Look<'a>,
}

/// One file for the compiler.
#[derive(Clone, Copy, Hash)]
pub enum Source<'a> {
    C(&'a Path),
    Cxx(&'a Path),
    /// Its name and its text.
    Generated(&'a str, &'a [u8]),
}

impl Workbench<'_> {
    /// The object. `exports` is the text of `_cgo_export.h`, which any file may include.
    pub fn compile(&self, source: Source, exports: &[u8]) -> Result<Vec<u8>> {
        let (compiler, flags) = match source {
            Source::Cxx(_) => (&self.settings.cxx_compiler, &self.flags.cxx),
            _ => (&self.settings.c_compiler, &self.flags.c),
        };
        let key = self.key(&("object", source, compiler, flags));
        // A file that does not include the header need not be compiled again when that changes.
        let generated = |name: &Path| (name == Path::new(EXPORTS)).then(|| Key::of_bytes(exports));
        if let Some(object) = self.recall(key, &generated) {
            return Ok(object);
        }
        let scratch = scratch_folder()?;
        write_file(&scratch.path().join(EXPORTS), exports)?;
        let path = match source {
            Source::C(name) | Source::Cxx(name) => self.package.dir.join(name),
            Source::Generated(name, text) => {
                write_file(&scratch.path().join(name), text)?;
                scratch.path().join(name)
            }
        };
        let command = || self.compiler(compiler, flags, &scratch);
        let inputs = self.inputs(command()?, &path, &scratch)?;
        self.make(key, inputs, &generated, || {
            let object = scratch.path().join("object.o");
            let seed = format!("-frandom-seed={}", Key::of(&(&self.package.import_path, source)));
            judge(command()?.arg(seed).arg("-o").arg(&object).arg("-c").arg(&path))?;
            std::fs::read(&object).map_err(|error| Failure::io("read", &object, &error))
        })
    }

    /// A new header in the package's folder may hide another.
    pub(super) fn key(&self, step: &impl std::hash::Hash) -> Key {
        let Listed { dir, import_path, h_files, .. } = self.package;
        let (own, variables) = (self.cache.compiler_identity(), &self.settings.variables);
        Key::of(&(step, own, variables, self.target.arch(), dir, import_path, h_files, &self.trimmed))
    }

    pub(super) fn compiler(&self, program: &Program, flags: &[String], scratch: &TempDir) -> Result<Command> {
        let mut command = program.command(&self.package.dir)?;
        command.arg("-I").arg(&self.package.dir).args(["-fPIC", "-pthread", "-fmessage-length=0", COLUMNS_IN_BYTES]);
        command.args((self.target.arch() == "amd64").then_some("-m64")).arg("-gno-record-gcc-switches");
        let own = self.trimmed.as_ref().map(|trimmed| (self.package.dir.as_path(), format!("/_/{trimmed}")));
        for (folder, shown) in own.into_iter().chain([(scratch.path(), GENERATED_FOLDER.to_owned())]) {
            command.arg(format!("-ffile-prefix-map={}={shown}", folder.display()));
        }
        command.args(flags).arg("-I").arg(scratch.path());
        Ok(command)
    }

    /// The files that the compiler reads or misses for one source. Those in `scratch` have only their names.
    pub(super) fn inputs(&self, mut compiler: Command, source: &Path, scratch: &TempDir) -> Result<Vec<PathBuf>> {
        let searched = searched_folders(&compiler);
        // Errors are for the real run to report.
        let rule = finish(compiler.args(["-M", "-MG", "-MT", "rule"]).arg(source))?.stdout;
        let mut inputs = Vec::new();
        for path in prerequisites(&String::from_utf8_lossy(&rule)).into_iter().chain([source.to_owned()]) {
            if let Ok(name) = path.strip_prefix(scratch.path()) {
                inputs.push(name.to_owned());
            } else if self.package.dir.join(&path).exists() {
                inputs.push(self.package.dir.join(path));
            } else {
                let folders = searched.iter().map(|folder| self.package.dir.join(folder));
                inputs.extend(folders.chain(SYSTEM_HEADERS.map(PathBuf::from)).map(|it| normalize(&it.join(&path))));
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        Ok(inputs)
    }

    fn digests(&self, inputs: &[PathBuf], generated: Look) -> Vec<Option<Key>> {
        inputs.iter().map(|path| if path.is_absolute() { (self.look)(path) } else { generated(path) }).collect()
    }

    /// The list of a step's last inputs is kept under its key, and its result under that of their contents.
    pub(super) fn recall(&self, key: Key, generated: Look) -> Option<Vec<u8>> {
        let inputs: Vec<PathBuf> = postcard::from_bytes(&self.cache.get(key)?).ok()?;
        self.cache.get_code(Key::of(&(key, &inputs, self.digests(&inputs, generated))))
    }

    pub(super) fn make(
        &self,
        key: Key,
        inputs: Vec<PathBuf>,
        generated: Look,
        run: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(path) = inputs.iter().find(|&path| self.go.settings.overlay.source(path) != path) {
            let lack = format!("-overlay replaces {}, which the C compiler reads", path.display());
            return Err(Failure::lacking(lack, "leave that file out"));
        }
        let digests = self.digests(&inputs, generated);
        let result = run()?;
        // The compiler read the disk for itself.
        let is_same = |(path, old): &(&PathBuf, &Option<Key>)| {
            path.is_relative() || std::fs::read(path).ok().map(|now| Key::of_bytes(&now)) == **old
        };
        if let Some((path, _)) = inputs.iter().zip(&digests).find(|input| !is_same(input)) {
            return Err(Failure::setup(format!("{} changed while it was compiled; try again", path.display())));
        }
        self.cache.put(Key::of(&(key, &inputs, digests)), &result);
        if let Ok(list) = postcard::to_stdvec(&inputs) {
            self.cache.put(key, &list);
        }
        Ok(result)
    }
}

pub(super) const COLUMNS_IN_BYTES: &str = "-ftabstop=1";
pub(super) const EXPORTS: &str = "_cgo_export.h";

/// Those of its `-I` flags.
fn searched_folders(compiler: &Command) -> Vec<PathBuf> {
    let words: Vec<_> = compiler.get_args().map(|word| word.to_string_lossy()).collect();
    let folder = |at: usize| match words[at].strip_prefix("-I").or(words[at].strip_prefix("-isystem"))? {
        "" => words.get(at + 1).map(|next| PathBuf::from(&**next)),
        attached => Some(attached.into()),
    };
    // The last is the scratch folder.
    (0..words.len() - 2).filter_map(folder).collect()
}

/// Reads a rule for `make`, in which a backslash keeps a space or a `#` in a name, and `$` is doubled.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let names = rule.split_once(':').map_or("", |(_, names)| names).replace("\\\n", " ").replace("\\ ", "\0");
    names.split_whitespace().map(|name| name.replace('\0', " ").replace("\\#", "#").replace("$$", "$").into()).collect()
}
