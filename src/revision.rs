//! A git revision's files in a scratch folder. The repository, its index and its working tree are only read.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ingot_db::{Failure, Result};
use tempfile::TempDir;

pub(crate) struct Checkout {
    /// The top of the working tree.
    root: PathBuf,
    scratch: TempDir,
}

fn git(command: &mut Command) -> Result<String> {
    let done = command.stdin(Stdio::null()).output().map_err(|error| Failure::io("run", "git".as_ref(), &error))?;
    match done.status.success() {
        true => Ok(String::from_utf8_lossy(&done.stdout).trim_end_matches('\n').to_owned()),
        false => Err(Failure::setup(String::from_utf8_lossy(&done.stderr).trim())),
    }
}

impl Checkout {
    /// `choices` says what the flag that named it takes.
    pub(crate) fn new(folder: &Path, revision: &str, choices: &str) -> Result<Self> {
        let command = |folder: &Path, arguments: &[&str]| {
            let mut command = Command::new("git");
            command.current_dir(folder).args(arguments);
            command
        };
        let unknown = |cause: Failure| Failure::setup(format!("{choices}, and `{revision}` is none of them: {cause}"));
        let root = PathBuf::from(git(&mut command(folder, &["rev-parse", "--show-toplevel"])).map_err(unknown)?);
        let find = ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")];
        let tree = git(&mut command(&root, &find)).map_err(unknown)?;

        let scratch = tempfile::Builder::new().prefix("ingot").tempdir();
        let scratch = scratch.map_err(|error| Failure::io("write to", &std::env::temp_dir(), &error))?;
        let (checkout, index) = (Self { root, scratch }, "GIT_INDEX_FILE");
        let prefix = format!("--prefix={}/", checkout.tree().display());
        for arguments in [&["read-tree", "--no-sparse-checkout", &tree][..], &["checkout-index", "--all", &prefix]] {
            git(command(&checkout.root, arguments).env(index, checkout.scratch.path().join("index")))?;
        }
        Ok(checkout)
    }

    fn tree(&self) -> PathBuf {
        self.scratch.path().join("tree")
    }

    /// The folder that stands for one of the working tree's. It is empty if the revision lacks it.
    pub(crate) fn counterpart(&self, folder: &Path) -> Result<PathBuf> {
        // git names the working tree without symbolic links.
        let folder = folder.canonicalize().map_err(|error| Failure::io("find", folder, &error))?;
        let path: PathBuf =
            self.tree().join(folder.strip_prefix(&self.root).unwrap_or("".as_ref())).components().collect();
        std::fs::create_dir_all(&path).map_err(|error| Failure::io("make", &path, &error))?;
        Ok(path)
    }

    /// A package's name on the command line, which must not lead back to the working tree.
    pub(crate) fn rename(&self, name: &str) -> String {
        let inside = Path::new(name).strip_prefix(&self.root);
        inside.map_or_else(|_| name.into(), |inside| self.tree().join(inside).to_string_lossy().into_owned())
    }
}
