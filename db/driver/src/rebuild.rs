//! Decides which packages need new objects: the work follows the edit, not the size of the program.
//!
//! Asking salsa about every function would cost half a cold build. So an object stays, in a server or in the disk
//! cache, while its package's sources are the same and the facts in its record have the digests that they had. If
//! inlined code has only moved, a server writes the object again from the code that it holds.
//!
//! Packages are settled in waves, so that facts are asked only of packages that are already compiled.

use std::sync::Arc;

use ingot_queries::facts::{Aspect, Fact};
use ingot_queries::fault::internal;
use ingot_queries::imports::imports;
use ingot_queries::inputs::{Db, file_key};
use ingot_queries::lifetime::scratch;
use ingot_queries::package::{Package, files, listed};
use ingot_queries::pipeline::escape::offer_summaries;
use ingot_queries::view::View;
use ingot_toolchain::{Diagnostic, Key, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;
use ustr::Ustr;

use crate::batches::{Batch, batches, elsewhere};
use crate::compile::Compilation;
use crate::entry::Entry;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::record::{Change, Renewed, Versions};
use crate::shelf::{Kept, Live, Shelf};

type Errors = Vec<Diagnostic>;

pub(crate) struct Rebuild<'a> {
    db: &'a dyn Db,
    plan: &'a Plan<'a>,
    shelf: &'a mut Shelf,
    /// Of the packages that are settled, or about to be compiled.
    versions: Versions,
    /// Why each package whose own sources are the same must be compiled.
    changes: FxHashMap<Ustr, Change>,
    /// Those whose objects stay on the strength of their records.
    spared: Vec<Package<'a>>,
    report: FxHashMap<Ustr, String>,
    libraries_compiled: usize,
}

impl<'a> Rebuild<'a> {
    pub(crate) fn new(db: &'a dyn Db, plan: &'a Plan<'a>, shelf: &'a mut Shelf) -> Self {
        let (versions, changes, spared, report, libraries_compiled) = Default::default();
        Self { db, plan, shelf, versions, changes, spared, report, libraries_compiled }
    }

    /// The object of each of the plan's packages.
    pub(crate) fn run(mut self) -> Result<Vec<Arc<[u8]>>, Errors> {
        let outcome = self.settle_all();
        let (db, packages) = (self.db, &self.plan.packages);
        let libraries = self.libraries_compiled;
        let libraries = (libraries > 0).then(|| format!("{libraries} library packages: compiled into the disk cache"));
        let line = |&it: &Package| Some(format!("{}: {}", listed(db, it).import_path, self.report.get(&it.path(db))?));
        let lines = packages.iter().filter(|it| self.report.contains_key(&it.path(db))).filter_map(line);
        self.shelf.report = libraries.into_iter().chain(lines).collect();
        let objects = outcome.map(|()| packages.iter().map(|&it| self.kept(it).entry.object.clone()).collect());
        if !db.world().options.editable {
            self.shelf.save(&db.world().loader.cache);
            self.shelf.kept.clear();
        }
        objects
    }

    fn key(&self, package: Package) -> Key {
        self.plan.keys[&package.path(self.db)]
    }

    fn kept(&self, package: Package) -> &Kept {
        &self.shelf.kept[&package.as_id()]
    }

    fn is_settled(&self, package: Package) -> bool {
        self.shelf.kept.get(&package.as_id()).is_some_and(|kept| kept.key == self.key(package))
    }

    fn unsettled(&self) -> Vec<Package<'a>> {
        self.plan.packages.iter().copied().filter(|&package| !self.is_settled(package)).collect()
    }

    fn settle_all(&mut self) -> Result<(), Errors> {
        self.load_from_disk();
        let (db, mut waiting) = (self.db, Vec::new());
        for &package in &self.plan.packages {
            if self.is_settled(package) {
                self.versions.insert(package.path(db), self.kept(package).entry.version);
            } else {
                waiting.push(package);
            }
        }
        while !waiting.is_empty() {
            self.offer_summaries_to(db, false);
            let stale = self.next_wave(&mut waiting)?;
            // The errors must be those of a clean build, which checks all packages before it compiles one.
            self.compile(&stale)
                .map_err(|errors| Some(self.errors()).filter(|all| !all.is_empty()).unwrap_or(errors))?;
        }
        if db.world().options.verify { self.verify() } else { Ok(()) }
    }

    /// Looks for each package's entry, or else for the last that was made from its own files.
    fn load_from_disk(&mut self) {
        let is_live = |package: &Package| self.shelf.kept.get(&package.as_id()).is_some_and(|it| it.live.is_some());
        let wanted: Vec<Package> = self.unsettled().into_iter().filter(|package| !is_live(package)).collect();
        let (plan, shelf) = (self.plan, &self.shelf.kept);
        // Another program's copy of the package may not have reached the disk yet.
        let unsaved = shelf.values().filter(|kept| !kept.is_saved && !wanted.is_empty());
        let unsaved: FxHashMap<Key, &Kept> = unsaved.filter_map(|kept| Some((kept.entry.own_key?, kept))).collect();
        let found = self.db.map(&wanted, |db, &package| {
            let (cache, key) = (&db.world().loader.cache, plan.keys[&package.path(db)]);
            let latest = || {
                let own_key = plan.own_key(db, package)?;
                let has_one = shelf.get(&package.as_id()).is_some_and(|kept| kept.entry.own_key == Some(own_key));
                let in_memory = || unsaved.get(&own_key).map(|kept| (kept.key, kept.entry.clone()));
                if has_one { None } else { in_memory().or_else(|| Entry::load_latest(cache, own_key)) }
            };
            let (key, entry) = Entry::load(cache, key).map(|entry| (key, entry)).or_else(latest)?;
            Some((package.as_id(), Kept::from_disk(key, entry)))
        });
        self.shelf.kept.extend(found.into_iter().flatten());
    }

    /// Settles those of `waiting` whose records hold, and takes out those that are known to need compiling.
    fn next_wave(&mut self, waiting: &mut Vec<Package<'a>>) -> Result<Vec<Package<'a>>, Errors> {
        let db = self.db;
        let (mut stale, mut stale_paths, mut waiting_paths) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for package in std::mem::take(waiting) {
            let (path, own_key) = (package.path(db), self.plan.own_key(db, package));
            let old = self.shelf.kept.get(&package.as_id());
            let has_record = own_key.is_some() && old.is_some_and(|old| old.entry.own_key == own_key);
            let must_wait = |import| waiting_paths.contains(import) || has_record && stale_paths.contains(import);
            if imports(db, package).iter().any(must_wait) {
                waiting_paths.insert(path);
                waiting.push(package);
            } else if !(has_record && self.spare(package)?) {
                self.versions.insert(path, self.key(package));
                stale_paths.insert(path);
                stale.push(package);
            }
        }
        Ok(stale)
    }

    /// Settles a package whose sources are the same, if its record allows.
    fn spare(&mut self, package: Package<'a>) -> Result<bool, Errors> {
        let (db, path, key) = (self.db, package.path(self.db), self.key(package));
        let kept = self.shelf.kept.get_mut(&package.as_id()).expect("it has a record");
        let renewed = match kept.entry.record.review(db, package, &self.versions) {
            Ok(renewed) => renewed,
            Err(change) => {
                self.changes.insert(path, change);
                return Ok(false);
            }
        };
        if let Some(Renewed { record, moved }) = renewed {
            if let Some(decl) = moved {
                let change = Change { package: decl.package, fact: Some(Fact::Of(Aspect::Placement, decl)) };
                let Some(live) = &kept.live else {
                    self.changes.insert(path, change);
                    return Ok(false);
                };
                let view = View::new(db, package.config(db));
                kept.entry.object = live.contents.write(view, package, &self.plan.archives)?;
                self.report.insert(path, format!("only its line tables, because {change}"));
            }
            (kept.entry.record, kept.is_saved) = (record, false);
        }
        kept.key = key;
        self.versions.insert(path, kept.entry.version);
        self.spared.push(package);
        if !db.world().options.editable {
            offer_summaries(db, package, &kept.entry.summaries);
        }
        Ok(true)
    }

    /// Gives a database the summaries of the settled packages that cannot change in it.
    fn offer_summaries_to(&self, db: &dyn Db, only_libraries: bool) {
        let only_libraries = only_libraries || db.world().options.editable;
        let is_own = std::ptr::eq(db.world(), self.db.world());
        for &package in self.plan.packages.iter().filter(|&&package| self.is_settled(package)) {
            let path = package.path(self.db);
            if !only_libraries || self.plan.is_library(path) {
                let there = if is_own { package } else { self.plan.package_in(db, path) };
                offer_summaries(db, there, &self.kept(package).entry.summaries);
            }
        }
    }

    fn in_database<T>(&self, batch: &Batch, work: impl FnOnce(Compilation) -> T) -> T {
        let scratch = (!batch.is_here).then(|| scratch(self.db));
        let db = scratch.as_deref().unwrap_or(self.db);
        self.offer_summaries_to(db, false);
        work(Compilation::new(db, self.plan, &batch.paths))
    }

    fn compile(&mut self, packages: &[Package]) -> Result<(), Errors> {
        let plan = self.plan;
        let keep = |db: &dyn Db, package: Package, contents, entry: Entry| {
            (plan.progress)(Progress::Compiled(listed(db, package).import_path.clone()));
            let mut kept = Kept { key: entry.version, is_saved: false, entry, live: None };
            if db.world().options.editable {
                let files = files(db, package).iter().map(|&file| (file.path(db).into(), file_key(db, file)));
                kept.live = Some(Live { contents, files: files.collect() });
            } else {
                kept.save(&db.world().loader.cache);
            }
            kept
        };
        for batch in batches(self.db, plan, packages, self.shelf.compiled_here) {
            self.shelf.compiled_here += if batch.is_here { batch.size } else { 0 };
            let made = self.in_database(&batch, |compilation| match compilation.errors(&mut FxHashSet::default()) {
                errors if errors.is_empty() => compilation.entries(&self.versions, keep),
                errors => Err(errors),
            })?;
            for (&path, kept) in batch.paths.iter().zip(made) {
                self.shelve(path, kept);
            }
        }
        Ok(())
    }

    fn shelve(&mut self, path: Ustr, kept: Kept) {
        let id = self.plan.package_in(self.db, path).as_id();
        if self.plan.is_library(path) {
            self.libraries_compiled += 1;
        } else {
            let old = self.shelf.kept.get(&id).and_then(|old| old.live.as_ref());
            let line = kept.live.as_ref().map(|live| live.explain(old, self.changes.get(&path)));
            self.report.insert(path, line.unwrap_or_else(|| "compiled into the disk cache, for lack of memory".into()));
        }
        self.shelf.kept.insert(id, kept);
    }

    /// Those of all packages that are not settled.
    fn errors(&self) -> Errors {
        let mut broken = FxHashSet::default();
        let batches = batches(self.db, self.plan, &self.unsettled(), 0);
        batches.iter().flat_map(|batch| self.in_database(batch, |it| it.errors(&mut broken))).collect()
    }

    /// Compiles the packages that were spared, from nothing but their sources, and compares.
    fn verify(&self) -> Result<(), Errors> {
        for batch in elsewhere(self.db, &self.spared) {
            let scratch = scratch(self.db);
            self.offer_summaries_to(&*scratch, true);
            let compilation = Compilation::new(&*scratch, self.plan, &batch.paths);
            let errors = compilation.errors(&mut FxHashSet::default());
            let made =
                if errors.is_empty() { compilation.entries(&self.versions, |_, _, _, it| it) } else { Err(errors) };
            let stale = |what: &dyn std::fmt::Display| internal("the record of reads", what);
            let made = made.map_err(|errors| stale(&format!("a package was spared, but {}", errors[0].message)))?;
            for (&path, fresh) in batch.paths.iter().zip(made) {
                let kept = &self.kept(self.plan.package_in(self.db, path)).entry;
                if kept.object != fresh.object || kept.summaries != fresh.summaries {
                    return Err(stale(&format!("{path} was spared, but compiles to another object")).into());
                }
            }
        }
        Ok(())
    }
}
