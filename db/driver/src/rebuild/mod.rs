//! Brings the entries of a build's packages up to date, and checks its libraries.
//!
//! Asking salsa about every function would cost half a cold build. So an entry stays, in a server or in the disk cache,
//! but for the tasks that its review finds stale.

mod report;
mod verify;

use ingot_queries::errors::{has_outer_errors, package_errors};
use ingot_queries::imports::imports;
use ingot_queries::index::index;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, listed};
use ingot_queries::pipeline::escape::offer_summaries;
use ingot_queries::readings::Reading;
use ingot_queries::view::Decl;
use ingot_toolchain::{Failure, Key};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;
use ustr::Ustr;

use self::report::{LACK_OF_MEMORY, explain};
use crate::define::Errors;
use crate::entry::Entry;
use crate::plan::Plan;
use crate::progress::{Phase, Progress};
use crate::review::{Review, Versions, sources_key};
use crate::shelf::{Kept, Shelf};
use crate::stock::Stock;
use crate::tasks::{self, Job};
use crate::workshop::{Workshop, fits_server, size_of};

pub(crate) struct Rebuild<'a, 'w> {
    pub db: &'a dyn Db,
    pub plan: &'a Plan<'a>,
    pub shelf: &'a mut Shelf,
    pub workshop: &'a mut Workshop<'w>,
}

/// The packages as they will be when their reviews have been acted on.
struct Outlook<'a> {
    plan: &'a Plan<'a>,
    shelf: &'a Shelf,
    reviews: &'a FxHashMap<Ustr, Review>,
}

impl Outlook<'_> {
    fn entry(&self, path: Ustr) -> Option<&Entry> {
        Some(&self.shelf.kept.get(&self.plan.package(path)?.as_id())?.entry)
    }
}

impl Versions for Outlook<'_> {
    fn of_package(&self, path: Ustr) -> Option<Key> {
        let is_new = self.plan.is_library(path) || self.reviews.get(&path).is_some_and(Review::is_new_version);
        if is_new { self.plan.keys.get(&path).copied() } else { self.entry(path)?.version }
    }

    fn of_reading(&self, (path, fact): Reading) -> Option<Key> {
        let earlier = || {
            let (task, record, review) = (fact?.task(), self.entry(path)?.record(), self.reviews.get(&path));
            match task {
                None => record.outline_version.filter(|_| review.is_none_or(|it| !it.has_new_outline)),
                Some(task) => {
                    Some(record.done(task)?.version).filter(|_| review.is_none_or(|it| !it.stale.contains(&task)))
                }
            }
        };
        earlier().or_else(|| self.of_package(path))
    }
}

impl<'a> Rebuild<'a, '_> {
    pub(crate) fn run(mut self) -> Result<(), Errors> {
        self.load_from_disk();
        let reused: Vec<Ustr> =
            self.unsettled().into_iter().filter(|&path| self.kept(path).entry.version.is_some()).collect();
        // The errors must be those of a clean build, which checks all packages before it compiles one.
        self.settle_all()
            .map_err(|found| Some(self.errors(&self.doubtful())).filter(|it| !it.is_empty()).unwrap_or(found))?;
        if self.db.world().options.verify { self.verify(&reused) } else { Ok(()) }
    }

    fn package(&self, path: Ustr) -> Package<'a> {
        self.plan.package_in(self.db, path)
    }

    fn kept(&self, path: Ustr) -> &Kept {
        &self.shelf.kept[&self.package(path).as_id()]
    }

    fn unsettled(&self) -> Vec<Ustr> {
        self.plan.edited().filter(|&path| self.shelf.entry(self.plan, path).is_none()).collect()
    }

    /// Go's own libraries are checked only as far as programs reach them.
    fn unchecked(&self) -> Vec<Ustr> {
        let needs_check = |&path: &Ustr| {
            !self.shelf.stock(self.plan, path).is_checked && !listed(self.db, self.package(path)).standard
        };
        self.plan.libraries().filter(needs_check).collect()
    }

    /// Those that may have errors, each after its imports.
    fn doubtful(&self) -> Vec<Ustr> {
        [self.unchecked(), self.unsettled()].concat()
    }

    fn load_from_disk(&mut self) {
        let (plan, shelf) = (self.plan, &*self.shelf);
        let absent: Vec<Key> =
            plan.libraries().map(|path| plan.keys[&path]).filter(|key| !shelf.stocks.contains_key(key)).collect();
        let stocks = self.db.map(&absent, |db, &key| Stock::load(&db.world().loader.cache, key).unwrap_or_default());
        let mut absent_entries: Vec<Package> = self.unsettled().into_iter().map(|path| self.package(path)).collect();
        absent_entries
            .retain(|&it| shelf.kept.get(&it.as_id()).is_none_or(|kept| kept.lineage != plan.lineage(self.db, it)));
        let kept =
            self.db.map(&absent_entries, |db, &package| (package.as_id(), nearest_entry(db, plan, shelf, package)));
        self.shelf.stocks.extend(absent.into_iter().zip(stocks));
        self.shelf.kept.extend(kept);
    }

    fn settle_all(&mut self) -> Result<(), Errors> {
        let unchecked = self.unchecked();
        let errors = self.errors(&unchecked);
        if !errors.is_empty() {
            return Err(errors);
        }
        for path in unchecked {
            let stock = self.shelf.stock_mut(self.plan, path);
            (stock.is_checked, stock.is_unsaved) = (true, true);
        }
        // A round may leave tasks unfinished.
        while let unsettled @ [_, ..] = &self.unsettled()[..] {
            let reviews = self.review(unsettled)?;
            self.act_on(unsettled, &reviews)?;
        }
        Ok(())
    }

    /// Settles those that need no work.
    fn review(&mut self, paths: &[Ustr]) -> Result<FxHashMap<Ustr, Review>, Errors> {
        let (db, plan, mut reviews) = (self.db, self.plan, FxHashMap::default());
        let with_sources: Vec<_> =
            paths.iter().map(|&path| (self.package(path), self.kept(path).entry.sources)).collect();
        let edited = with_sources.into_iter().filter(|&(package, old)| old != Some(sources_key(db, package)));
        if db.map(&edited.collect::<Vec<_>>(), |db, &(package, _)| has_outer_errors(db, package)).contains(&true) {
            return Err(Failure::code("a package's files have errors").into());
        }
        self.shelf.offer_summaries(db, plan, false);
        for &path in paths {
            let (package, key) = (self.package(path), plan.keys[&path]);
            let outlook = Outlook { plan, shelf: self.shelf, reviews: &reviews };
            let review = Review::of(db, package, key, &self.kept(path).entry, &outlook);
            if review.is_new_version() {
                reviews.insert(path, review);
                continue;
            }
            let seen =
                self.kept(path).entry.seen.iter().filter_map(|&(path, _)| Some((path, outlook.of_package(path)?)));
            let seen = seen.collect();
            let kept = self.shelf.kept.get_mut(&package.as_id()).expect("each has an entry");
            (kept.key, kept.entry.seen) = (Some(key), seen);
            for witness in review.witnesses {
                kept.entry.record_mut().note(witness);
                kept.saved = None;
            }
            if !db.world().options.editable {
                offer_summaries(db, package, &kept.entry.summaries);
            }
        }
        Ok(reviews)
    }

    fn act_on(&mut self, paths: &[Ustr], reviews: &FxHashMap<Ustr, Review>) -> Result<(), Errors> {
        let size = |&path: &Ustr| Some((path, reviews.get(&path)?.size(&self.kept(path).entry)));
        let stale: Vec<(Ustr, usize)> = paths.iter().filter_map(size).collect();
        let total = stale.iter().map(|it| it.1).sum();
        let new = stale.iter().filter(|it| self.kept(it.0).entry.version.is_none()).map(|it| it.1).sum();
        let is_here = self.workshop.suits_server(total, new);
        for (batch, size) in if is_here { vec![(&stale[..], total)] } else { self.workshop.batches(&stale, |it| it.1) }
        {
            if !is_here {
                self.workshop.prepare(size);
            }
            let (db, plan) = (if is_here { self.db } else { self.workshop.db() }, self.plan);
            self.shelf.offer_summaries(db, plan, false);
            let job = |&(path, _): &(Ustr, usize)| Job { path, entry: &self.kept(path).entry, review: &reviews[&path] };
            let jobs: Vec<Job> = batch.iter().map(job).collect();
            let results = tasks::run(db, plan, &jobs, &Outlook { plan, shelf: self.shelf, reviews })?;
            for (&(path, _), results) in batch.iter().zip(results) {
                self.commit(path, results, reviews, fits_server(total));
            }
        }
        Ok(())
    }

    fn commit(&mut self, path: Ustr, results: tasks::Results, reviews: &FxHashMap<Ustr, Review>, fits: bool) {
        let (plan, package, review) = (self.plan, self.package(path), &reviews[&path]);
        let (key, name) = (plan.keys[&path], &listed(self.db, package).import_path);
        let kept = self.shelf.kept.get_mut(&package.as_id()).expect("each has an entry");
        if kept.entry.unfinished.is_empty() {
            (plan.progress)(Progress::Compiled(name.clone()));
            let line = if fits { explain(&kept.entry, review, results.functions()) } else { LACK_OF_MEMORY.into() };
            self.shelf.report.push(format!("{name}: {line}"));
        }
        // A panic must not leave half of it.
        let mut entry = std::mem::take(&mut kept.entry);
        (kept.key, kept.saved) = (None, None);
        results.commit(&mut entry, key, review);
        let outlook = Outlook { plan, shelf: self.shelf, reviews };
        let others = entry.record().packages().filter(|&other| other != path);
        entry.seen = others.filter_map(|other| Some((other, outlook.of_package(other)?))).collect();
        let kept = self.shelf.kept.get_mut(&package.as_id()).expect("each has an entry");
        (kept.key, kept.entry) = (entry.unfinished.is_empty().then_some(key), entry);
    }

    /// As with `go build`, a package's errors hide those of its importers, which may only follow from them.
    fn errors(&mut self, paths: &[Ustr]) -> Errors {
        let (mut broken, mut reported, plan) = (FxHashSet::default(), Vec::new(), self.plan);
        let sized: Vec<(Ustr, usize)> =
            paths.iter().map(|&path| (path, size_of(self.db, self.package(path)))).collect();
        // Checking takes a small part of the memory that compiling does.
        let is_here = self.workshop.suits_server(sized.iter().map(|it| it.1 / 4).sum(), 0)
            && !paths.iter().any(|&it| plan.is_library(it));
        for (batch, size) in self.workshop.batches(&sized, |it| it.1 / 4) {
            if !is_here {
                self.workshop.prepare(size);
            }
            let db = if is_here { self.db } else { self.workshop.db() };
            let packages: Vec<Package> = batch.iter().map(|it| plan.package_in(db, it.0)).collect();
            let keys = db.map(&packages, |db, &package| index(db, package).decls.clone());
            let configs = packages.iter().map(|package| package.config(db));
            let decls =
                configs.zip(keys).flat_map(|(it, keys)| keys.into_iter().map(move |key| Decl::new(db, it, key)));
            let decls: Vec<Decl> = decls.collect();
            let phase = Phase::new(plan.progress, "checking", decls.len());
            db.map(&decls, |db, decl| phase.step(decl.checked(db).is_ok()));
            for (&package, errors) in packages.iter().zip(db.map(&packages, |db, &it| package_errors(db, it))) {
                let follows = imports(db, package).iter().any(|path| broken.contains(path));
                broken.extend((follows || !errors.is_empty()).then(|| package.path(db)));
                reported.extend(errors.into_iter().filter(|_| !follows));
            }
        }
        reported
    }
}

/// The entry for the package's key, or else the last that was made of it, or of its plain form if it is under test.
fn nearest_entry(db: &dyn Db, plan: &Plan, shelf: &Shelf, package: Package) -> Kept {
    let (cache, key, lineage) = (&db.world().loader.cache, plan.keys[&package.path(db)], plan.lineage(db, package));
    if let Some((own, entry)) = Entry::load(key, |key| cache.get_shared(key)) {
        return Kept { entry, key: Some(key), lineage, saved: Some((own, Some(key))) };
    }
    if let Some((own, entry)) = Entry::load(lineage, |key| cache.get_code(key)) {
        return Kept { entry, key: None, lineage, saved: Some((own, Some(own))) };
    }
    let plain = Package::new(db, package.config(db).plain(db), package.path(db));
    let of_plain = || match shelf.kept.get(&plain.as_id()) {
        Some(kept) => Some(kept.entry.clone()),
        None => Entry::load(plan.plain_lineage(db, package), |key| cache.get_code(key)).map(|found| found.1),
    };
    Kept { entry: (plain != package).then(of_plain).flatten().unwrap_or_default(), key: None, lineage, saved: None }
}
