//! The files and variables that a test has read, by the log that `testing` writes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ingot_db::internal::{Key, changed_at, normalize};
use serde::{Deserialize, Serialize};

/// Of a larger file, only the size and the time count.
const LARGEST_READ: u64 = 16 << 20;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Input {
    Variable(Vec<u8>),
    /// With whether it was opened, and not only looked at.
    File(Vec<u8>, bool),
}

/// What decides the state of a test's inputs.
#[derive(Clone)]
pub(super) struct Scene {
    pub folder: PathBuf,
    /// As with `go`, files outside the module do not count.
    pub root: PathBuf,
    /// The test's own value of PATH.
    pub path: Option<std::ffi::OsString>,
}

fn path_of(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

impl Input {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Variable(name) => format!("the variable {}", String::from_utf8_lossy(name)),
            Self::File(path, _) => path_of(path).display().to_string(),
        }
    }
}

impl Scene {
    /// With whether the test has read its own `executable`. `None` if the log is not whole.
    pub(super) fn read_log(&self, log: &[u8], executable: &Path) -> Option<(Vec<Input>, bool)> {
        // The runtime reads this before anything is logged.
        let mut inputs = BTreeSet::from(["GODEBUG"].map(|name| Input::Variable(name.into())));
        let (mut folder, mut reads_itself) = (self.folder.clone(), false);
        let real_root = self.root.canonicalize().ok()?;
        for line in log.strip_prefix(b"# test log\n")?.split_inclusive(|&byte| byte == b'\n') {
            let (verb, name) = line.strip_suffix(b"\n")?.split_at(line.iter().position(|&byte| byte == b' ')?);
            let path = folder.join(path_of(&name[1..]));
            match verb {
                b"getenv" => {
                    inputs.insert(Input::Variable(name[1..].into()));
                    continue;
                }
                b"chdir" => folder.clone_from(&path),
                b"stat" | b"open" => {}
                _ => return None,
            }
            reads_itself |=
                path.file_name() == executable.file_name() || path.starts_with("/proc") && path.ends_with("exe");
            let is_within = normalize(&path).starts_with(&self.root)
                || path.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(&real_root));
            if is_within || verb == b"chdir" {
                inputs.insert(Input::File(path.into_os_string().into_encoded_bytes(), verb == b"open"));
            }
        }
        Some((inputs.into_iter().collect(), reads_itself))
    }

    /// A digest of the input as it is now. `None` if it has changed `since` then.
    pub(super) fn state(&self, input: &Input, since: Option<SystemTime>) -> Option<Key> {
        let (path, is_opened) = match input {
            Input::Variable(name) if name == b"PATH" => return Some(Key::of(&self.path)),
            // The folder is part of every key.
            Input::Variable(name) if name == b"PWD" => return Some(Key::of(&())),
            Input::Variable(name) => return Some(Key::of(&std::env::var_os(OsStr::from_bytes(name)))),
            Input::File(path, is_opened) => (path_of(path), *is_opened),
        };
        let mut is_settled = true;
        let mut stamp = |file: std::io::Result<Metadata>| {
            let file = file.ok()?;
            is_settled &= since.is_none_or(|since| changed_at(&file) < since);
            Some((file.len(), file.mode(), file.mtime(), file.mtime_nsec()))
        };
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_READ);
        let content = (is_opened && is_small).then(|| fs::read(path).ok().map(|bytes| Key::of_bytes(&bytes)));
        let entries = is_opened.then(|| fs::read_dir(path).ok()).into_iter().flatten().flatten().flatten();
        let entries: BTreeSet<_> = entries.map(|entry| (entry.file_name(), stamp(entry.metadata()))).collect();
        let state = Key::of(&(content, entries, stamp(path.metadata()), stamp(path.symlink_metadata())));
        is_settled.then_some(state)
    }
}
