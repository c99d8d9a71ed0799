//! Cheap evidence that files and folders have not changed.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::header;

/// File systems round times to a tick, within which a second write would leave no trace.
const CLOCK_TICK: Duration = Duration::from_secs(2);

const SOURCE_EXTENSIONS: &[&str] = &[
    "go", "s", "h", "c", "syso", "S", "sx", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "m", "f", "F", "for", "f90",
    "swig", "swigcxx",
];

/// A digest of a file's identity, size and times. A missing file has one too.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Stamp(u64);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        fs::metadata(path).map_or(Self(0), |file| Self::from_metadata(&file))
    }

    /// The stamp, unless the file is so new that it could change again and keep it.
    pub fn settled(path: &Path) -> Option<Self> {
        Self::if_settled(fs::metadata(path))
    }

    fn if_settled(file: std::io::Result<fs::Metadata>) -> Option<Self> {
        let Ok(file) = file else { return Some(Self(0)) };
        changed_at(&file).elapsed().is_ok_and(|age| age > CLOCK_TICK).then(|| Self::from_metadata(&file))
    }

    fn from_metadata(file: &fs::Metadata) -> Self {
        let facts =
            [file.ino() as i64, file.len() as i64, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        Self(xxh3_64(facts.map(i64::to_le_bytes).as_flattened()))
    }
}

/// Unlike the time of modification, no program can set this one.
pub fn changed_at(file: &fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

/// What `go list` read of one folder: the names of its sources, and their constraints and imports.
#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
pub struct FolderState {
    stamps: Option<u64>,
    /// Lets an edit below the imports keep the listing. Not taken for folders that people do not edit.
    headers: Option<u64>,
}

impl FolderState {
    pub fn of(folder: &Path, with_headers: bool) -> Self {
        let stamps = stamps(folder, |_, _| {});
        Self { stamps, headers: (with_headers || stamps.is_none()).then(|| headers(folder)) }
    }

    pub fn still_holds(&self, folder: &Path) -> bool {
        self.survey(folder, |_, _| {})
    }

    /// Whether it still holds. Tells `seen` of settled files on the way.
    pub fn survey(&self, folder: &Path, seen: impl FnMut(&OsStr, Stamp)) -> bool {
        self.stamps.is_some() && self.stamps == stamps(folder, seen)
            || self.headers.is_some_and(|old| old == headers(folder))
    }
}

/// The folders with sources that a wildcard in `root` looks at, and the go.mod files that stop it, in order.
pub(super) fn source_folders(root: &Path) -> Vec<PathBuf> {
    walk_sources(root, |_| {})
}

/// As [`source_folders`]. It tells of each folder before it looks `inside`.
pub(super) fn walk_sources(root: &Path, mut inside: impl FnMut(&Path)) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        inside(&folder);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_skipped = name == "testdata" || matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]);
            if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            } else if name == "go.mod" {
                found.push(entry.path());
            } else if name.as_encoded_bytes().ends_with(b".go") && found.last() != Some(&folder) {
                found.push(folder.clone());
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The files whose names or headers decide what a package holds, in order.
pub fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = source_entries(folder).map(|(name, _)| folder.join(name)).collect();
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files
}

fn source_entries(folder: &Path) -> impl Iterator<Item = (OsString, fs::DirEntry)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| (entry.file_name(), entry));
    let is_source = |name: &Path| name.extension().is_some_and(|end| SOURCE_EXTENSIONS.iter().any(|it| end == *it));
    entries.filter(move |(name, _)| is_source(name.as_ref()))
}

fn stamps(folder: &Path, mut seen: impl FnMut(&OsStr, Stamp)) -> Option<u64> {
    source_entries(folder).try_fold(0, |digest, (name, entry)| {
        // Asking through the open folder spares a walk down the whole path, but does not follow a link.
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
        let file = if is_file { entry.metadata() } else { fs::metadata(entry.path()) };
        let stamp = Stamp::if_settled(file)?;
        seen(&name, stamp);
        Some(fold(digest, &name, stamp.0))
    })
}

fn headers(folder: &Path) -> u64 {
    source_entries(folder).fold(0, |digest, (name, entry)| {
        let text = fs::read(entry.path()).unwrap_or_default();
        let header = header::scan(&text);
        if name.as_encoded_bytes().ends_with(b".go") {
            return fold(digest, &name, xxh3_64(header.text));
        }
        let constraints: Vec<&str> = header.constraint.into_iter().chain(header.old_constraints).collect();
        fold(digest, &name, xxh3_64(constraints.join("\n").as_bytes()))
    })
}

/// The order of the files makes no difference.
fn fold(digest: u64, name: &OsStr, fact: u64) -> u64 {
    digest.wrapping_add(xxh3_64_with_seed(name.as_encoded_bytes(), fact))
}
