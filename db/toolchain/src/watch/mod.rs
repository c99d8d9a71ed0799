//! Tells which files cannot have changed since they were last asked about, so that a server need not look at each.
//!
//! Invariant: "quiet" is never wrong, and anything else only sends the caller to the stamps. The system queues an event
//! before the call that caused it returns, and each round starts by emptying that queue. A folder's identity is
//! compared in each round, since no event tells of a link or a mount above it.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod events;

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use self::events::{Events, Source};
use crate::stamp::{sources, walk_sources};

/// By default it hears nothing, and so finds nothing quiet.
#[derive(Default)]
pub struct Watch {
    events: Option<Events>,
    round: u64,
    numbers: FxHashMap<OsString, usize>,
    folders: Vec<Folder>,
    /// The folders that each source of events speaks of.
    listeners: FxHashMap<Source, Vec<usize>>,
    /// The folders below each root that a wildcard searches, and the round that found them.
    trees: FxHashMap<PathBuf, (Vec<PathBuf>, u64)>,
}

/// Each round here is the one in which listening began. From the next on, silence counts.
#[derive(Default)]
struct Folder {
    /// Its device and inode, if it exists.
    identity: Option<(u64, u64)>,
    /// The round in which that was last compared.
    compared: u64,
    since: Option<u64>,
    sources_since: Option<u64>,
    files_since: FxHashMap<OsString, u64>,
}

impl Watch {
    pub fn listening() -> Self {
        Self { events: Events::new(), ..Self::default() }
    }

    /// Every answer in a round is about the time since the round before.
    pub fn start_round(&mut self) {
        self.round += 1;
        let Some(heard) = self.events.as_mut().and_then(Events::take) else {
            self.folders.fill_with(Folder::default);
            return;
        };
        for (source, has_ended) in heard {
            for &number in self.listeners.get(&source).into_iter().flatten() {
                self.folders[number] = Folder::default();
            }
            if has_ended {
                self.listeners.remove(&source);
            }
        }
    }

    /// Whether the file has the same content, or is still missing.
    pub fn is_quiet(&mut self, file: &Path) -> bool {
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return false };
        let Some(number) = self.folder(folder) else { return false };
        if let Some(&since) = self.folders[number].files_since.get(name) {
            return since < self.round;
        }
        if self.listen_to_file(number, file) {
            self.folders[number].files_since.insert(name.into(), self.round);
        }
        false
    }

    /// Whether the folder has the same sources, with the same content.
    pub fn has_quiet_sources(&mut self, folder: &Path) -> bool {
        let Some(number) = self.folder(folder) else { return false };
        if let Some(since) = self.folders[number].sources_since {
            return since < self.round;
        }
        if sources(folder).iter().all(|file| self.listen_to_file(number, file)) {
            self.folders[number].sources_since = Some(self.round);
        }
        false
    }

    /// Whether all folders that a wildcard in `root` searches have the same entries.
    pub(crate) fn is_quiet_tree(&mut self, root: &Path) -> bool {
        let (mut folders, mut since) = self.trees.remove(root).unwrap_or((Vec::new(), u64::MAX));
        let is_as_walked =
            |watch: &mut Self, folder| watch.folder(folder).is_some_and(|it| watch.folders[it].since <= Some(since));
        if self.events.is_some() && (folders.is_empty() || !folders.iter().all(|folder| is_as_walked(self, folder))) {
            (folders, since) = (Vec::new(), self.round);
            walk_sources(root, |folder| {
                self.folder(folder);
                folders.push(folder.to_owned());
            });
        }
        self.trees.insert(root.to_owned(), (folders, since));
        since < self.round
    }

    /// Its number, if it is listened to.
    fn folder(&mut self, path: &Path) -> Option<usize> {
        self.events.as_ref()?;
        let number = self.numbers.get(path.as_os_str()).copied().unwrap_or_else(|| {
            self.numbers.insert(path.into(), self.folders.len());
            self.folders.push(Folder::default());
            self.folders.len() - 1
        });
        let folder = &mut self.folders[number];
        if std::mem::replace(&mut folder.compared, self.round) != self.round {
            let identity = path.metadata().ok().map(|found| (found.dev(), found.ino()));
            if folder.since.is_none() || folder.identity != identity {
                let source = identity.and_then(|_| self.events.as_mut()?.of_folder(path));
                let since = (identity.is_none() || self.listen(number, source)).then_some(self.round);
                self.folders[number] = Folder { identity, compared: self.round, since, ..Folder::default() };
            }
        }
        self.folders[number].since.map(|_| number)
    }

    /// Each file is listened to itself, since it may be written through a name in another folder.
    fn listen_to_file(&mut self, folder: usize, file: &Path) -> bool {
        match file.symlink_metadata() {
            // Its folder tells when it appears.
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
            // Nothing tells when a link further on leads elsewhere.
            Ok(found) if found.is_symlink() => false,
            Ok(found) if found.is_dir() => true,
            Ok(_) => {
                let source = self.events.as_mut().and_then(|events| events.of_file(file));
                self.listen(folder, source)
            }
        }
    }

    fn listen(&mut self, folder: usize, source: Option<Source>) -> bool {
        let Some(listeners) = source.map(|source| self.listeners.entry(source).or_default()) else { return false };
        listeners.extend((!listeners.contains(&folder)).then_some(folder));
        true
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// The names of the answers that are no longer quiet after a change.
    fn noticed(change: impl FnOnce(&Path) -> std::io::Result<()>) -> Vec<&'static str> {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for folder in ["first/p/deep", "second/p", "away"] {
            fs::create_dir_all(root.join(folder)).unwrap();
            fs::write(root.join(folder).join("a.go"), "package p").unwrap();
        }
        fs::write(root.join("first/p/a.go"), "package p").unwrap();
        symlink("first", root.join("link")).unwrap();
        let (folder, mut watch) = (root.join("link/p"), Watch::listening());
        let mut round = || {
            watch.start_round();
            let answers = [
                ("file", watch.is_quiet(&folder.join("a.go"))),
                ("absent", watch.is_quiet(&folder.join("later/go.mod"))),
                ("sources", watch.has_quiet_sources(&folder)),
                ("tree", watch.is_quiet_tree(&folder)),
            ];
            answers.iter().filter(|answer| !answer.1).map(|answer| answer.0).collect::<Vec<_>>()
        };
        assert_eq!([round().len(), round().len()], [4, 0]);
        change(root).unwrap();
        let noticed = round();
        assert_eq!(round(), [""; 0]);
        noticed
    }

    #[test]
    fn every_way_of_saving_is_noticed() {
        let all = ["file", "sources", "tree"];
        assert_eq!(noticed(|root| fs::write(root.join("away/a.go"), "")), [""; 0]);
        assert_eq!(noticed(|root| fs::write(root.join("first/p/a.go"), "package q")), all);
        assert_eq!(noticed(|root| fs::rename(root.join("away/a.go"), root.join("first/p/a.go"))), all);
        assert_eq!(noticed(|root| fs::hard_link(root.join("first/p/a.go"), root.join("away/b.go"))), all);
        assert_eq!(noticed(|root| fs::remove_file(root.join("link")).and(symlink("second", root.join("link")))), all);
        assert_eq!(noticed(|root| fs::write(root.join("first/p/deep/b.go"), "")), ["tree"]);
        assert_eq!(noticed(|root| fs::create_dir(root.join("first/p/later"))), ["file", "absent", "sources", "tree"]);
    }

    #[test]
    fn lost_events_make_everything_doubtful() {
        let flood = |root: &Path| {
            let most: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")?.trim().parse().unwrap();
            let names = ["a.go", "b.go"].map(|name| root.join("first/p/deep").join(name));
            (0..most).try_for_each(|count| fs::rename(&names[count % 2], &names[1 - count % 2]))
        };
        assert_eq!(noticed(flood).len(), 4);
    }
}
