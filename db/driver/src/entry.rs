//! All that is kept of a package that people edit: its pieces, and the record of the tasks that made them.
//!
//! In the disk cache, an entry lies under the key that its package had when it was saved. Later keys that it is
//! right for lead there, and so does the package's lineage, since any entry is a start for other sources.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use ingot_link::resident::{self, Group, Piece};
use ingot_queries::facts::Task;
use ingot_queries::shortcuts::StoredSummaries;
use ingot_toolchain::{Cache, Key};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::pieces::{NO_TASK, Pieces};
use crate::record::{Done, Record};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The key that its package had when any of it was last worked on.
    pub version: Option<Key>,
    /// Digests of its own sources, and of their outline.
    pub sources: Option<Key>,
    pub outline: Option<Key>,
    pub files: Vec<SourceFile>,
    /// The other packages that its tasks read, with their versions then.
    pub seen: Vec<(Ustr, Key)>,
    /// Those that must run again, to bring back shared symbols that are still in use.
    pub unfinished: Vec<Task>,
    /// The names that its `//go:linkname` lines give to what it defines.
    pub renamed: Vec<String>,
    pub summaries: Arc<StoredSummaries>,
    /// How many pieces it has gained since it was swept.
    gained: usize,
    #[serde(skip)]
    pub pieces: Pieces,
    /// Most builds never look at it, so it stays serialized until one does.
    #[serde(skip)]
    record: (Bytes, OnceLock<Arc<Record>>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub content: Key,
    #[serde(skip)]
    pub anchors: Group,
}

/// What stands between an entry's fields and its pieces.
#[derive(Serialize, Deserialize)]
struct Counts {
    record_size: usize,
    anchors: Vec<usize>,
    tasks: Vec<u32>,
}

pub(crate) fn serialized(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers, names and lists always serialize")
}

fn body_key(key: Key) -> Key {
    Key::of(&("entry", key))
}

impl Entry {
    /// With the key that it lies under. `key` is one that it is right for, or its lineage.
    pub(crate) fn load(key: Key, get: impl Fn(Key) -> Option<Vec<u8>>) -> Option<(Key, Self)> {
        let own = postcard::from_bytes(&get(key)?).ok()?;
        let bytes = Bytes::from(get(body_key(own))?);
        let ((mut entry, counts), rest): ((Self, Counts), _) = postcard::take_from_bytes(&bytes).ok()?;
        let mut rest = bytes.slice_ref(rest);
        entry.record.0 = (counts.record_size <= rest.len()).then(|| rest.split_to(counts.record_size))?;
        for (file, count) in entry.files.iter_mut().zip(counts.anchors) {
            file.anchors = (0..count).map(|_| Piece::take_from(&mut rest)).collect::<Option<_>>()?;
        }
        let held = counts.tasks.into_iter().map(|task| Some((Piece::take_from(&mut rest)?, task)));
        entry.pieces = Pieces::new(held.collect::<Option<_>>()?);
        Some((own, entry))
    }

    pub(crate) fn store(&self, cache: &Cache, key: Key) {
        let record = self.record.1.get().map_or_else(|| self.record.0.clone(), |record| serialized(record).into());
        let counts = Counts {
            record_size: record.len(),
            anchors: self.files.iter().map(|file| file.anchors.len()).collect(),
            tasks: self.pieces.iter().map(|it| it.1).collect(),
        };
        let head = serialized(&(self, counts));
        let anchors = self.files.iter().flat_map(|file| &*file.anchors);
        let pieces = anchors.chain(self.pieces.iter().map(|it| it.0)).map(Piece::bytes);
        cache.put_parts(body_key(key), [&head[..], &record].into_iter().chain(pieces));
        cache.share(body_key(key));
    }

    /// Has `key` lead to the entry that lies under `own`.
    pub(crate) fn point(cache: &Cache, key: Key, own: Key) {
        cache.put(key, &serialized(&own));
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.pieces.groups().chain(self.files.iter().map(|file| &file.anchors).filter(|group| !group.is_empty()))
    }

    pub(crate) fn record(&self) -> &Record {
        let read = || postcard::from_bytes(&self.record.0).expect("the cache gives only what this ingot has written");
        self.record.1.get_or_init(|| if self.record.0.is_empty() { Arc::default() } else { read() })
    }

    pub(crate) fn record_mut(&mut self) -> &mut Record {
        self.record();
        Arc::make_mut(self.record.1.get_mut().expect("it has just been read"))
    }

    /// Puts in the results of tasks, and takes out those of others. Gives the shared symbols that it has lost.
    pub(crate) fn replace(
        &mut self,
        results: Vec<(Done, Vec<Piece>, StoredSummaries)>,
        constants: Vec<Piece>,
        dropped: impl Iterator<Item = Task>,
    ) -> Vec<resident::Key> {
        let mut added: Vec<(Piece, u32)> = constants.into_iter().map(|piece| (piece, NO_TASK)).collect();
        let (mut old, mut summaries) = (Vec::new(), Vec::new());
        let record = self.record_mut();
        for (done, pieces, own) in results {
            let (number, replaced) = record.insert(done);
            old.extend(replaced.map(|done| (number, done)));
            added.extend(pieces.into_iter().map(|piece| (piece, number)));
            summaries.extend((own != StoredSummaries::default()).then_some(own));
        }
        let (replaced, mut lost) = (old.len(), Vec::new());
        old.extend(dropped.filter_map(|task| record.remove(task)));
        for (_, done) in &old[replaced..] {
            lost.extend(if let Task::Shared(bytes) = done.task { Some(resident::Key::at(&bytes)) } else { None });
        }
        let stale = old.iter().flat_map(|(_, done)| &done.summaries);
        // Databases hold on to them, so any change costs a copy of all.
        let is_same = |own: &StoredSummaries| self.summaries.holds(own);
        let kept: FxHashSet<u128> = summaries.iter().flat_map(StoredSummaries::names).collect();
        if !summaries.iter().all(is_same) || stale.clone().any(|name| !kept.contains(name)) {
            let all = Arc::make_mut(&mut self.summaries);
            for &name in stale {
                all.remove(name);
            }
            for own in summaries {
                all.extend(own);
            }
        }
        let before = self.pieces.len();
        let removed = old.iter().flat_map(|(number, done)| done.keys().map(|key| (key, *number)));
        self.pieces.replace(removed.collect(), added);
        self.gained += if before == 0 { 0 } else { self.pieces.len().saturating_sub(before) };
        lost
    }

    /// Whether much may have gone out of use.
    pub(crate) fn needs_sweeping(&self) -> bool {
        self.gained > (self.pieces.len() / 8).max(64)
    }

    /// Drops the shared pieces that no declaration leads to. Where one leads to a symbol that was `lost`, the tasks on
    /// the way become unfinished.
    pub(crate) fn sweep(&mut self, lost: &[resident::Key]) {
        let (record, lost): (_, FxHashSet<_>) = (self.record(), lost.iter().collect());
        let is_shared = |done: &Done| matches!(done.task, Task::Shared(_));
        let mut pending: VecDeque<(u32, &Done)> = record.tasks().filter(|(_, done)| !is_shared(done)).collect();
        // By task, the one through which it was found.
        let mut users: FxHashMap<u32, u32> = FxHashMap::default();
        let (mut reached, mut unfinished) = (FxHashSet::default(), FxHashSet::default());
        while let Some((number, done)) = pending.pop_front() {
            let pieces = done.keys().flat_map(|key| self.pieces.get(key)).filter(|it| it.1 == number);
            for target in pieces.flat_map(|it| it.0.needed_targets()).filter(|&it| reached.insert(it)) {
                if lost.contains(&target) {
                    unfinished.extend(std::iter::successors(Some(number), |task| users.get(task).copied()));
                }
                if let Some(shared) = record.number(Task::Shared(target.bytes())) {
                    users.insert(shared, number);
                    pending.extend(record.numbered(shared).map(|done| (shared, done)));
                }
            }
        }
        let unused = record.tasks().filter(|&(number, done)| is_shared(done) && !users.contains_key(&number));
        let unused: Vec<Task> = unused.map(|(_, done)| done.task).collect();
        self.unfinished =
            unfinished.into_iter().filter_map(|number| Some(self.record().numbered(number)?.task)).collect();
        self.replace(Vec::new(), Vec::new(), unused.into_iter());
        let constants = self.pieces.iter().filter(|&(piece, task)| task == NO_TASK && !reached.contains(&piece.key()));
        self.pieces.replace(constants.map(|(piece, task)| (piece.key(), task)).collect(), Vec::new());
        if self.needs_sweeping() {
            self.record_mut().compact();
            self.gained = 0;
        }
    }
}
