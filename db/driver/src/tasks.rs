//! Runs the stale tasks of packages in one database, and puts the results in their entries.
//!
//! Each phase spreads the tasks of all packages over the workers, so that one large package holds none up.

use std::sync::Arc;

use dashmap::DashSet;
use ingot_link::resident::{self, Piece};
use ingot_queries::errors::decl_errors;
use ingot_queries::facts::{Task, symbol_of};
use ingot_queries::inputs::Db;
use ingot_queries::package::Package;
use ingot_queries::package_check::check_package_given;
use ingot_queries::pipeline::escape::store_summary;
use ingot_queries::program::{early_initials, local_type_count};
use ingot_queries::readings::{Readings, ask_facts_of};
use ingot_queries::shortcuts::StoredSummaries;
use ingot_queries::types::is_generic;
use ingot_queries::view::{Read, Recorded, Topic, View, record};
use ingot_ssa::Symbol;
use ingot_toolchain::{Failure, Key, sort_diagnostics};
use ingot_types::{DeclKey, Env};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::define::{
    Definition, Definitions, Errors, Provider, declared_symbols, explain, is_function, linknamed, renamed,
};
use crate::entry::Entry;
use crate::pieces::NO_TASK;
use crate::plan::Plan;
use crate::progress::Phase;
use crate::record::{Declared, Done, Witness};
use crate::review::{Review, Versions, witness};

/// One package, after its imports.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub path: Ustr,
    pub entry: &'a Entry,
    pub review: &'a Review,
}

/// What one task has made.
struct Outcome {
    task: Task,
    /// By the numbers of [`Readings`].
    reads: Vec<u32>,
    made: Made,
}

#[derive(Default)]
struct Made {
    pieces: Vec<Piece>,
    constants: Vec<Piece>,
    summaries: StoredSummaries,
    renamed: Option<Vec<String>>,
    functions: Vec<Symbol>,
}

/// All that one package's tasks have made.
#[derive(Default)]
pub(crate) struct Results {
    outcomes: Vec<Outcome>,
    declared: FxHashMap<DeclKey, Declared>,
    /// By the numbers of [`Readings`]. `None` for one that every key covers.
    witnesses: Arc<[Option<Witness>]>,
}

enum Work {
    Task(Task),
    /// With the declaration to blame for it.
    Shared(Symbol, resident::Key, Option<DeclKey>),
}

struct Run<'a> {
    plan: &'a Plan<'a>,
    jobs: &'a [Job<'a>],
    definitions: Definitions<'a>,
    readings: Readings,
    /// The shared symbols that each job has taken on.
    claimed: DashSet<(usize, resident::Key), FxBuildHasher>,
}

/// One for each job. `db` need not be the plan's.
pub(crate) fn run(db: &dyn Db, plan: &Plan, jobs: &[Job], versions: &dyn Versions) -> Result<Vec<Results>, Errors> {
    let (readings, claimed) = Default::default();
    let run = Run { plan, jobs, definitions: Definitions::new(&plan.runtime.platform), readings, claimed };
    let packages: Vec<Package> = jobs.iter().map(|job| plan.package_in(db, job.path)).collect();
    let mut results: Vec<Results> = jobs.iter().map(|_| Results::default()).collect();
    let mut tasks = Vec::new();
    for (number, Job { review, .. }) in jobs.iter().enumerate() {
        let removed: FxHashSet<&Task> = review.removed.iter().collect();
        let runs = |task: &&Task| !removed.contains(task) && !matches!(task, Task::Shared(_) | Task::Checks);
        let own = review.stale.iter().filter(runs).map(|&task| (number, task));
        let start = tasks.len();
        tasks.extend(own);
        // The long ones first, so that none is left for last.
        tasks[start..]
            .sort_by_cached_key(|&(_, task)| (std::cmp::Reverse(review.size_of(task, jobs[number].entry) >> 13), task));
    }

    let decls: Vec<(usize, DeclKey)> = tasks
        .iter()
        .filter_map(|&(job, task)| if let Task::Declaration(decl) = task { Some((job, decl)) } else { None })
        .collect();
    let phase = Phase::new(plan.progress, "checking", decls.len());
    let checked = db.map(&decls, |db, &(job, decl)| phase.step(run.check(db, packages[job], job, decl)));
    for (&(job, decl), declared) in decls.iter().zip(all_or_errors(checked)?) {
        results[job].declared.insert(decl, declared);
    }
    let numbers: Vec<usize> = (0..jobs.len()).collect();
    let checks = db.map(&numbers, |db, &job| run.check_package(db, packages[job], job, &results[job].declared));
    for (results, outcome) in results.iter_mut().zip(all_or_errors(checks)?) {
        results.outcomes.extend(outcome);
    }

    let phase = Phase::new(plan.progress, "compiling", tasks.len());
    let work = tasks.into_iter().map(|(job, task)| (job, Work::Task(task))).collect();
    let outcomes = db.work_off(work, |db, (job, work), more| match work {
        Work::Task(task) => Ok((job, phase.step(run.task(db, packages[job], job, task, more))?)),
        Work::Shared(symbol, key, user) => Ok((job, run.shared(db, packages[job], job, (symbol, key), user, more)?)),
    });
    let mut reader_of = FxHashMap::default();
    for (job, outcome) in all_or_errors(outcomes)? {
        results[job].outcomes.push(outcome);
    }
    for (job, results) in results.iter().enumerate() {
        reader_of.extend(results.outcomes.iter().flat_map(|outcome| &outcome.reads).map(|&read| (read, job)));
    }
    let readings: Vec<_> = (0..).zip(run.readings.into_list()).collect();
    let witnesses: Arc<[_]> = Arc::from(db.map(&readings, |db, &(number, reading)| {
        Some(witness(db, packages[*reader_of.get(&number)?], reading, versions.of_reading(reading)?))
    }));
    Ok(results.into_iter().map(|results| Results { witnesses: witnesses.clone(), ..results }).collect())
}

pub(crate) fn all_or_errors<T>(outcomes: Vec<Result<T, Errors>>) -> Result<Vec<T>, Errors> {
    let mut errors: Errors = outcomes.iter().filter_map(|it| it.as_ref().err()).flatten().cloned().collect();
    sort_diagnostics(&mut errors);
    if errors.is_empty() { Ok(outcomes.into_iter().flatten().collect()) } else { Err(errors) }
}

impl Run<'_> {
    fn old(&self, job: usize, decl: DeclKey) -> Option<&Declared> {
        self.jobs[job].entry.record().done(Task::Declaration(decl))?.declared.as_ref()
    }

    fn check(&self, db: &dyn Db, package: Package, job: usize, key: DeclKey) -> Result<Declared, Errors> {
        let decl = View::new(db, package.config(db)).decl(key);
        let errors = decl_errors(db, decl);
        if !errors.is_empty() {
            return Err(errors);
        }
        let written = self.jobs[job].review.written.get(&key).map(|it| (it.source, it.size));
        let old = || self.old(job, key).map(|old| (old.source, old.size));
        let (source, size) = written.or_else(old).expect("a stale declaration is new, or has a record");
        let imports = decl.checked(db).as_ref().map_err(Failure::clone)?.summary.only_imports().map(Box::from);
        Ok(Declared { source, size, imports, local_types: local_type_count(db, decl) })
    }

    /// It must pass before anything is compiled, since it finds the instances that would never end.
    fn check_package(
        &self,
        db: &dyn Db,
        package: Package,
        job: usize,
        declared: &FxHashMap<DeclKey, Declared>,
    ) -> Result<Option<Outcome>, Errors> {
        let is_same =
            |(&decl, new): (&DeclKey, &Declared)| self.old(job, decl).is_some_and(|it| it.imports == new.imports);
        if !self.jobs[job].review.stale.contains(&Task::Checks) && declared.iter().all(is_same) {
            return Ok(None);
        }
        let imports = |decl| declared.get(&decl).or_else(|| self.old(job, decl))?.imports.as_deref();
        let Recorded { value, reads } =
            record(db, package.config(db), |view| check_package_given(view, package, &imports));
        match value?.first() {
            // The caller finds their places, with those of all other errors.
            Some(error) => Err(Failure::code(&error.message).into()),
            None => Ok(Some(self.outcome(db, job, Task::Checks, &reads, Made::default()))),
        }
    }

    fn outcome(&self, db: &dyn Db, job: usize, task: Task, reads: &[Read], made: Made) -> Outcome {
        let reads = self.readings.of(db, self.jobs[job].path, task, reads, &|path| self.plan.is_library(path));
        Outcome { task, reads, made }
    }

    fn task(
        &self,
        db: &dyn Db,
        package: Package,
        job: usize,
        task: Task,
        more: &mut Vec<(usize, Work)>,
    ) -> Result<Outcome, Errors> {
        let (mut made, path) = (Made::default(), self.jobs[job].path);
        let Recorded { value, reads } = record(db, package.config(db), |view| -> Result<(), Errors> {
            match task {
                Task::Declaration(decl) => {
                    ask_facts_of(view, decl);
                    let mut errors = Vec::new();
                    for &symbol in declared_symbols(view, decl)? {
                        made.functions.extend(is_function(symbol).then_some(symbol));
                        match self.definitions.declared(view, symbol) {
                            Ok(definition) => self.take(view, job, &definition, Some(decl), &mut made, more)?,
                            Err(stop) => errors.extend(explain(view, symbol, Some(decl), &stop)),
                        }
                    }
                    return if errors.is_empty() { Ok(()) } else { Err(errors) };
                }
                Task::Summary(decl) if is_generic(view, decl) => {}
                Task::Summary(decl) => made.summaries = store_summary(view, symbol_of(view, decl)),
                Task::Start => {
                    early_initials(db, view.ask(Topic::EarlyInitials, package));
                    made.pieces = self.definitions.start(view, package)?.pieces;
                    made.renamed = Some(renamed(&linknamed(view, package)?, path));
                }
                Task::Aliases => _ = view.alias_receivers(path),
                Task::Assembly => made.pieces = self.definitions.assembly(view, self.plan.go, package)?,
                Task::Shared(_) | Task::Checks => unreachable!("these run in other ways"),
            }
            Ok(())
        });
        value.map(|()| self.outcome(db, job, task, &reads, made))
    }

    fn shared(
        &self,
        db: &dyn Db,
        package: Package,
        job: usize,
        (symbol, key): (Symbol, resident::Key),
        user: Option<DeclKey>,
        more: &mut Vec<(usize, Work)>,
    ) -> Result<Outcome, Errors> {
        let view = View::new(db, package.config(db));
        let definition = self.definitions.shared(view, symbol).map_err(|stop| explain(view, symbol, user, &stop))?;
        let mut made = Made { functions: Vec::from_iter(is_function(symbol).then_some(symbol)), ..Made::default() };
        self.take(view, job, &definition, user, &mut made, more)?;
        Ok(self.outcome(db, job, Task::Shared(key.bytes()), &definition.reads, made))
    }

    /// Adds a symbol's pieces, and sees to the shared symbols that it needs and the package lacks.
    fn take(
        &self,
        view: View,
        job: usize,
        definition: &Definition,
        user: Option<DeclKey>,
        made: &mut Made,
        more: &mut Vec<(usize, Work)>,
    ) -> Result<(), Errors> {
        let Job { path, entry, review } = self.jobs[job];
        made.pieces.extend_from_slice(&definition.pieces);
        for it in
            definition.references.iter().filter(|it| [Provider::User, Provider::Package(path)].contains(&it.provider))
        {
            // What a declaration defined may have become a shared symbol, as when a receiver stops being a pointer.
            let is_stale = |task: u32| entry.record().numbered(task).is_some_and(|it| review.stale.contains(&it.task));
            let is_current = |(_, task): (_, u32)| task == NO_TASK || !is_stale(task);
            if entry.pieces.get(it.key).any(is_current) || !self.claimed.insert((job, it.key)) {
                continue;
            }
            match it.symbol.content() {
                None => more.push((job, Work::Shared(it.symbol, it.key, user))),
                Some(content) => {
                    let constant = self.definitions.constant(it.symbol, content);
                    made.constants.push(constant.map_err(|stop| explain(view, it.symbol, user, &stop))?);
                }
            }
        }
        Ok(())
    }
}

impl Results {
    /// The functions that were compiled.
    pub(crate) fn functions(&self) -> Vec<&'static str> {
        self.outcomes.iter().flat_map(|outcome| &outcome.made.functions).map(|symbol| symbol.name()).collect()
    }

    /// Brings the entry up to date. Its package has this `key` now.
    pub(crate) fn commit(mut self, entry: &mut Entry, key: Key, review: &Review) {
        let record = entry.record_mut();
        for &witness in &review.witnesses {
            record.note(witness);
        }
        record.outline_version = if review.has_new_outline { Some(key) } else { record.outline_version };
        let mut numbers: FxHashMap<u32, Option<u32>> = FxHashMap::default();
        let (mut results, mut constants, mut names) = (Vec::new(), Vec::new(), None);
        let mut dropped = review.stale.clone();
        for Outcome { task, reads, made } in self.outcomes {
            let note =
                |read: u32| *numbers.entry(read).or_insert_with(|| Some(record.note(self.witnesses[read as usize]?)));
            let mut reads: Box<[u32]> = reads.into_iter().filter_map(note).collect();
            reads.sort_unstable();
            let done = Done {
                task,
                version: key,
                reads,
                pieces: made.pieces.iter().map(|piece| piece.key().bytes()).collect(),
                summaries: made.summaries.names().collect(),
                declared: if let Task::Declaration(decl) = task { self.declared.remove(&decl) } else { None },
            };
            dropped.remove(&task);
            results.push((done, made.pieces, made.summaries));
            constants.extend(made.constants);
            names = made.renamed.or(names);
        }
        let lost = entry.replace(results, constants, dropped.into_iter());
        entry.renamed = names.unwrap_or_else(|| std::mem::take(&mut entry.renamed));
        entry.version = if review.is_new_version() { Some(key) } else { entry.version };
        if let Some(sources) = &review.sources {
            (entry.sources, entry.outline, entry.files) =
                (Some(sources.all), Some(sources.outline), sources.files.clone());
        }
        entry.unfinished.clear();
        if !lost.is_empty() || entry.needs_sweeping() {
            entry.sweep(&lost);
        }
    }
}
