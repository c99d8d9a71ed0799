//! Finds the tasks of a package that must run again: the work follows the edit, not the size of the package.
//!
//! A task runs if its declaration's source has changed, or a fact that it read. Then the facts that it decides are
//! looked at in turn. The database gives their true values, so only the question of where to look rests on the record.

use ingot_link::resident::Piece;
use ingot_queries::facts::{Aspect, Fact, Task};
use ingot_queries::inputs::{Db, file_key};
use ingot_queries::package::{Package, files};
use ingot_queries::places::anchor_of;
use ingot_queries::program::local_type_count;
use ingot_queries::readings::Reading;
use ingot_queries::source_key::{Written, outline_key, scopes_key, source_key, written};
use ingot_queries::view::Decl;
use ingot_syntax::DeclKind;
use ingot_toolchain::Key;
use ingot_types::DeclKey;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::entry::{Entry, SourceFile};
use crate::record::{Record, Witness};

/// How a package differs from its entry.
#[derive(Default)]
pub(crate) struct Review {
    /// Those that must run, and the shared ones that must go.
    pub stale: FxHashSet<Task>,
    /// Those of declarations that are gone.
    pub removed: Vec<Task>,
    /// The declarations whose source is new.
    pub written: FxHashMap<DeclKey, Written>,
    /// `None` if its own sources are the same.
    pub sources: Option<Sources>,
    /// The facts that no task decides may have changed.
    pub has_new_outline: bool,
    /// Those that were looked at, as they are now.
    pub witnesses: Vec<Witness>,
    /// The first fact of another package that made a task stale.
    pub cause: Option<Reading>,
}

pub(crate) struct Sources {
    pub all: Key,
    pub outline: Key,
    pub files: Vec<SourceFile>,
}

/// The versions that packages and their facts will have when the build is done.
pub(crate) trait Versions: Sync {
    /// `None` for one of gc's, which every key covers, and for one that is no longer in the program.
    fn of_package(&self, path: Ustr) -> Option<Key>;
    fn of_reading(&self, reading: Reading) -> Option<Key>;
}

/// A digest of the package's own sources, and of what the names of its imports mean.
pub(crate) fn sources_key(db: &dyn Db, package: Package) -> Key {
    Key::of(&(source_key(db, package), scopes_key(db, package)))
}

/// The reading as it is now.
pub(crate) fn witness(db: &dyn Db, reader: Package, reading @ (path, fact): Reading, version: Key) -> Witness {
    Witness { reading, version, digest: fact.map_or(version, |fact| fact.digest(db, reader.sibling(db, path))) }
}

impl Review {
    /// `key` is the package's own, and `versions` knows of all that it imports.
    pub(crate) fn of(db: &dyn Db, package: Package, key: Key, entry: &Entry, versions: &dyn Versions) -> Self {
        let sources = sources_key(db, package);
        let is_newer = |&&(path, seen): &&(Ustr, Key)| versions.of_package(path) != Some(seen);
        let newer: Vec<Ustr> = entry.seen.iter().filter(is_newer).map(|it| it.0).collect();
        if entry.sources == Some(sources) && newer.is_empty() && entry.unfinished.is_empty() {
            return Self::default();
        }
        let (path, record) = (package.path(db), entry.record());
        let mut search = Search { path, record, review: Self::default(), doubtful: Vec::new() };
        if entry.sources != Some(sources) {
            search.compare_sources(db, package, entry, sources);
        }
        for &number in newer.into_iter().flat_map(|path| record.witnesses_of(path)) {
            let Witness { reading, version, .. } = *record.witness(number);
            search.doubtful.extend((versions.of_reading(reading) != Some(version)).then_some(number));
        }
        for &task in &entry.unfinished {
            search.mark(task);
        }
        let mut seen = FxHashSet::default();
        while !search.doubtful.is_empty() {
            let mut doubtful = std::mem::take(&mut search.doubtful);
            doubtful.retain(|&number| seen.insert(number) && record.readers(number).next().is_some());
            let now = db.map(&doubtful, |db, &number| {
                let reading = record.witness(number).reading;
                let version = if reading.0 == path { Some(key) } else { versions.of_reading(reading) };
                version.map(|version| witness(db, package, reading, version))
            });
            for (number, now) in doubtful.into_iter().zip(now) {
                search.compare(number, now);
            }
        }
        search.review
    }

    /// Whether any of the package's facts may have changed.
    pub(crate) fn is_new_version(&self) -> bool {
        self.sources.is_some() || !self.stale.is_empty()
    }

    /// The bytes of source that must be compiled.
    pub(crate) fn size(&self, entry: &Entry) -> usize {
        self.stale.iter().map(|&task| self.size_of(task, entry)).sum()
    }

    pub(crate) fn size_of(&self, task: Task, entry: &Entry) -> usize {
        let Task::Declaration(decl) = task else { return 0 };
        let old = || Some(entry.record().done(task)?.declared.as_ref()?.size);
        self.written.get(&decl).map(|it| it.size).or_else(old).unwrap_or_default()
    }
}

struct Search<'a> {
    path: Ustr,
    record: &'a Record,
    review: Review,
    /// The numbers of witnesses.
    doubtful: Vec<u32>,
}

impl Search<'_> {
    fn compare_sources(&mut self, db: &dyn Db, package: Package, entry: &Entry, all: Key) {
        let outline = outline_key(db, package);
        // A new declaration may renumber its namesakes in other files.
        let has_new_outline = entry.outline != Some(outline);
        let (mut has_new_types, mut present, mut sources) = (false, FxHashSet::default(), Vec::new());
        let old_files: FxHashMap<_, _> = entry.files.iter().map(|file| (file.path.as_path(), file)).collect();
        for (number, &file) in files(db, package).iter().enumerate() {
            let (path, content) = (file.path(db), file_key(db, file));
            let old = old_files.get(path).copied();
            if let Some(old) = old.filter(|old| old.content == content && !has_new_outline) {
                sources.push(old.clone());
                continue;
            }
            let written = written(db, package, number);
            sources.push(SourceFile { path: path.into(), content, anchors: anchors(&written, old) });
            for new in written {
                present.extend(has_new_outline.then_some(new.decl));
                let old = self.record.done(Task::Declaration(new.decl)).and_then(|done| done.declared.as_ref());
                if old.is_none_or(|old| old.source != new.source) {
                    let count = || local_type_count(db, Decl::new(db, package.config(db), new.decl));
                    has_new_types |= !has_new_outline && old.is_none_or(|old| old.local_types != count());
                    self.mark(Task::Declaration(new.decl));
                    self.review.written.insert(new.decl, new);
                }
            }
        }
        if has_new_outline {
            for (_, done) in self.record.tasks() {
                if matches!(done.task, Task::Declaration(decl) | Task::Summary(decl) if !present.contains(&decl)) {
                    self.review.removed.push(done.task);
                    self.mark(done.task);
                }
            }
            for task in [Task::Start, Task::Aliases, Task::Assembly, Task::Checks] {
                self.mark(task);
            }
        }
        self.review.has_new_outline = has_new_outline || has_new_types;
        let is_doubtful =
            |&&number: &&u32| self.review.has_new_outline || self.record.witness(number).reading.1.is_none();
        self.doubtful.extend(self.record.decided_by(self.path, None).iter().filter(is_doubtful));
        self.review.sources = Some(Sources { all, outline, files: sources });
    }

    fn mark(&mut self, task: Task) {
        if self.review.stale.insert(task) {
            self.doubtful.extend(self.record.decided_by(self.path, Some(task)));
            if let Task::Declaration(decl @ DeclKey { kind: DeclKind::Func | DeclKind::Method, .. }) = task {
                self.mark(Task::Summary(decl));
            }
        }
    }

    /// `now` is `None` if the fact's package has left the program.
    fn compare(&mut self, number: u32, now: Option<Witness>) {
        let old = self.record.witness(number);
        self.review.witnesses.extend(now);
        if now.is_none_or(|now| now.digest != old.digest) {
            if old.reading.0 != self.path && self.review.cause.is_none_or(|cause| rank(old.reading) < rank(cause)) {
                self.review.cause = Some(old.reading);
            }
            for task in self.record.readers(number) {
                self.mark(task);
            }
        }
    }
}

/// The facts that others follow from say most of a change.
fn rank((_, fact): Reading) -> u8 {
    match fact {
        Some(Fact::Of(Aspect::Text | Aspect::InlineBody, _)) => 1,
        Some(Fact::Of(Aspect::Summary | Aspect::Flow | Aspect::Component, _)) => 2,
        Some(Fact::Of(Aspect::Placement, _)) => 3,
        _ => 0,
    }
}

/// Those that have not moved stay the pieces that they were.
fn anchors(written: &[Written], old: Option<&SourceFile>) -> ingot_link::resident::Group {
    let mut old = old.into_iter().flat_map(|file| &*file.anchors);
    let anchor = |it: &Written| {
        let (key, (path, line)) = (anchor_of(it.decl), it.anchor?);
        Some(
            old.next()
                .filter(|old| old.is_anchor(key, path, line))
                .cloned()
                .unwrap_or_else(|| Piece::anchor(key, path, line)),
        )
    };
    written.iter().filter_map(anchor).collect()
}
