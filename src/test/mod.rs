//! `ingot test`, which prints what `go test` prints.
//!
//! This thread builds one package after another, and hands each executable to a thread that runs it.

mod board;
mod cover;
mod flags;
mod inputs;
mod json;
mod results;
mod runner;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};

use ingot_db::internal::{Selector, output};
use ingot_db::{Blame, Failure, Result};

use self::board::Board;
use self::cover::Coverage;
use self::flags::TestFlags;
use self::results::{Lookup, Results};
use self::runner::{Runner, Task, Work};
use crate::building::{Builder, Events, Linked};
use crate::compiler::Compiler;
use crate::console::{Console, Relay};
use crate::jobs::{Found, Job};
use crate::launcher::Launcher;
use crate::spelling::Line;
use crate::{cli, handover, programs};

pub(crate) fn run(compiler: &mut Compiler, arguments: &cli::Test, line: &Line, console: &mut Console) -> Result<()> {
    let (flags, db) = (TestFlags::new(arguments)?, compiler.db.clone());
    Builder::refuse_versions(&arguments.packages)?;
    let (mut packages, lost) = find(compiler, &arguments.packages.names, console)?;
    for found in &mut packages {
        found.unit = if found.has_tests { found.unit.with_tests() } else { found.unit.without_tests() };
    }
    // Packages are found in the order of their imports, and tested in that of their names.
    let named: Vec<_> =
        arguments.packages.names.iter().map(|name| Selector::of(name, &compiler.setup.folder)).collect();
    packages.sort_by_cached_key(|it| {
        (named.iter().position(|name| name.matches(&it.listed)), PathBuf::from(it.unit.import_path()))
    });
    refuse_conflicts(arguments, &flags, &packages)?;
    let mut builder = Builder::of(compiler, &arguments.building, &packages)?;
    let coverage = Coverage::prepare(&mut builder, &flags, &packages, console)?;
    // pprof needs the executable to make sense of a profile.
    builder.keeps_executables =
        arguments.compile_only || arguments.output.is_some() || flags.profile().is_some_and(|it| it != "trace");
    builder.recipe.fuzzes = flags.fuzzes();
    let launcher = match arguments.compile_only || arguments.building.is_dry {
        true => Launcher::default(),
        false => Launcher::new(&db, &arguments.exec, builder.compiler.setup.target)?,
    };
    let results = Results::new(db.cache(), db.toolchain()?, &flags, &launcher, coverage.as_ref());
    builder.recipe.marks = arguments.changed && results.obstacle.is_none();
    if let Some(obstacle) = results.obstacle.as_ref().filter(|_| arguments.changed) {
        console.say(format_args!("note: --changed reuses no result, because {obstacle}"));
    }
    let usual = std::thread::available_parallelism().ok();
    let threads = arguments.building.parallel.or(usual).map_or(1, usize::from).min(packages.len());
    let board = Board::new(db.toolchain()?, &flags, threads)?;
    let (folder, coverage) = (builder.compiler.setup.folder.clone(), coverage.as_ref());
    let corpus = Path::new(db.toolchain()?.settings.get("GOCACHE")).join("fuzz");
    let runner =
        &Runner { flags: &flags, launcher: &launcher, board: &board, results: &results, coverage, folder, corpus };

    let (tasks, queue) = mpsc::sync_channel::<Task>(threads);
    let queue = Mutex::new(queue);
    console.flush();
    let outcome = std::thread::scope(|scope| {
        let next = || queue.lock().ok()?.recv().ok();
        for _ in 0..threads {
            scope.spawn(move || std::iter::from_fn(next).for_each(|task| runner.perform(task)));
        }
        // Nothing else should run while something is timed.
        let tasks = (!flags.runs_alone()).then_some(tasks);
        let mut session = Session { builder, runner, line, console, tasks };
        let outcome = session.all(&lost, &packages);
        if outcome.is_err() {
            board.stop();
        }
        outcome
    });
    coverage.iter().try_for_each(|coverage| coverage.write_profile())?;
    let has_failed = board.finish()?;
    outcome?;
    if has_failed {
        console.blame(Blame::Code);
        if !arguments.building.json && !flags.fuzzes() && !arguments.packages.names.is_empty() {
            console.print("FAIL");
        }
    }
    Ok(())
}

/// A name that gives no package, and why.
type Lost = (String, Failure);

/// As with `go test`, a wrong name among others fails only itself.
fn find(compiler: &mut Compiler, names: &[String], console: &mut Console) -> Result<(Vec<Found>, Vec<Lost>)> {
    let if_alone = |failure| (names.len() < 2 || names.iter().any(|name| name.ends_with(".go"))).then_some(failure);
    let failure = match compiler.perform(&Job::Find(names.into()), console) {
        Ok(reply) => return Ok((reply.found, Vec::new())),
        Err(failure) => failure,
    };
    if_alone(failure.clone()).map_or(Ok(()), Err)?;
    let (mut found, mut lost) = (Vec::<Found>::new(), Vec::new());
    for name in names {
        match compiler.perform(&Job::Find(vec![name.clone()]), console) {
            Ok(reply) => {
                let new: Vec<_> =
                    reply.found.into_iter().filter(|it| found.iter().all(|old| old.unit != it.unit)).collect();
                found.extend(new);
            }
            Err(failure) => lost.push((name.clone(), failure)),
        }
    }
    if found.is_empty() { Err(failure) } else { Ok((found, lost)) }
}

fn refuse_conflicts(arguments: &cli::Test, flags: &TestFlags, packages: &[Found]) -> Result<()> {
    let output = arguments.output.as_deref();
    if packages.len() > 1 && output.is_some_and(|path| !programs::is_folder(path) && path != Path::new("/dev/null")) {
        return Err(Failure::setup("with several packages, -o must name a folder"));
    }
    if let Some(profile) = flags.profile().filter(|_| packages.len() > 1) {
        return Err(Failure::setup(format!(
            "-{profile} takes one package, or each would overwrite the last one's file"
        )));
    }
    if flags.fuzzes() && (packages.len() > 1 || flags.profile().or(flags.get("coverprofile")).is_some()) {
        return Err(Failure::setup("-fuzz takes one package, and no profile"));
    }
    if arguments.compile_only && output.is_none() || output.is_some_and(programs::is_folder) {
        refuse_equal_names(packages)?;
    }
    Ok(())
}

fn refuse_equal_names(packages: &[Found]) -> Result<()> {
    let mut names = HashMap::new();
    for unit in packages.iter().filter(|found| found.has_tests).map(|found| &found.unit) {
        let (name, path) = (unit.with_tests().executable_name(), unit.import_path());
        if let Some(other) = names.insert(name.clone(), path) {
            return Err(Failure::setup(format!("the tests of {other} and {path} would both be written to {name}")));
        }
    }
    Ok(())
}

struct Session<'a, 'b> {
    builder: Builder<'b>,
    runner: &'a Runner<'a>,
    line: &'a Line,
    console: &'b mut Console,
    /// Without it, this thread runs the tests too.
    tasks: Option<SyncSender<Task<'a>>>,
}

impl<'a> Session<'a, '_> {
    fn all(&mut self, lost: &[Lost], packages: &[Found]) -> Result<()> {
        for (number, (name, failure)) in lost.iter().enumerate() {
            self.complain(name, &failure.message);
            self.runner.board.sheet(number, name).fail_before_running("setup", name);
        }
        for (number, found) in (lost.len()..).zip(packages).take_while(|_| !self.runner.board.has_stopped()) {
            let work = self.prepare(found).or_else(|failure| self.hand_over(found, failure))?;
            let task = Task { number, found: found.clone(), work };
            match (&self.tasks, &task.work) {
                (Some(tasks), Work::Run { .. } | Work::Go(_)) => _ = tasks.send(task),
                _ => self.runner.perform(task),
            }
        }
        self.builder.show_code(packages, self.console)
    }

    fn prepare(&mut self, found: &Found) -> Result<Work<'a>> {
        let (Runner { results, .. }, arguments) = (self.runner, self.runner.flags.arguments);
        if !self.passes_vet(found)? {
            return Ok(Work::Broken);
        }
        if !found.has_tests {
            return Ok(if self.builder.compile(&[found], self.console)? { Work::NoTests } else { Work::Broken });
        }
        let is_kept = self.builder.keeps_executables;
        let mut lookup = results.lookup(found);
        if let Some(lookup) = lookup.as_mut().filter(|_| !is_kept) {
            let sources = self.builder.identify(found, self.console)?;
            if let Some(passed) = sources.and_then(|key| lookup.by_key(key)) {
                return Ok(Work::Reuse { passed, is_unaffected: false });
            }
        }
        let Some(Linked { executable, identity }) = self.builder.link(found, false, self.console)? else {
            return Ok(if arguments.building.is_dry { Work::Nothing } else { Work::Broken });
        };
        if is_kept {
            executable.install(&programs::destination(arguments.output.as_deref(), &found.unit))?;
        }
        if arguments.compile_only {
            return Ok(Work::Nothing);
        }
        lookup.iter_mut().for_each(|lookup| lookup.follow(identity));
        if let Some(reused) = lookup.as_mut().and_then(|lookup| self.reuse(lookup, found, executable.path())) {
            return Ok(reused);
        }
        let command = self.runner.command(found, executable.path(), lookup.is_some())?;
        self.builder.takes_step(programs::spelled(&command), self.console);
        Ok(Work::Run { executable, command, lookup: lookup.map(Box::new) })
    }

    fn reuse(&mut self, lookup: &mut Lookup, found: &Found, executable: &Path) -> Option<Work<'a>> {
        let reason = match self.builder.recipe.marks.then(|| lookup.if_unaffected(executable)).transpose() {
            Ok(Some(passed)) => return Some(Work::Reuse { passed, is_unaffected: true }),
            outcome => outcome.err(),
        };
        let passed = lookup.by_content(executable);
        if let Some(reason) = reason.filter(|_| passed.is_none()) {
            self.console.say(format_args!("note: the tests of {} run, because {reason}", found.unit.import_path()));
        }
        Some(Work::Reuse { passed: passed?, is_unaffected: false })
    }

    /// Gives the failure back unless `go` can test the package.
    fn hand_over(&mut self, found: &Found, failure: Failure) -> Result<Work<'a>> {
        let Some(lack) = Failure::lacked_in(&failure.message).filter(|_| self.builder.compiler.may_hand_over) else {
            return Err(failure);
        };
        let path = found.unit.import_path();
        handover::announce(self.console, path, lack);
        let is_listed = !self.line.names.is_empty() && path != "command-line-arguments";
        let names = if is_listed { vec![path.into()] } else { self.line.names.clone() };
        let profile = self.runner.coverage.and_then(|coverage| coverage.flag_for_go(path));
        handover::go(&self.line.for_go_with(&names, profile)).map(Work::Go)
    }

    fn passes_vet(&mut self, found: &Found) -> Result<bool> {
        let (checks, Compiler { db, setup, .. }) = (&self.runner.flags.arguments.vet, &*self.builder.compiler);
        if checks == "off" {
            return Ok(true);
        }
        let mut command = db.toolchain()?.go(setup.target);
        command.arg("vet").args(setup.tags_flag()).current_dir(&setup.folder).env("PWD", &setup.folder);
        command.args(checks.split(',').filter(|_| checks != "all").map(|check| format!("-{check}")));
        match found.unit.import_path() {
            "command-line-arguments" => command.args(&self.line.names),
            path => command.arg(path),
        };
        if !self.builder.takes_step(programs::spelled(&command), self.console) {
            return Ok(true);
        }
        let complaint = output(&mut command).err();
        Ok(complaint.inspect(|failure| self.complain(&Events::name_of(&found.unit), &failure.message)).is_none())
    }

    /// Says why the package with this name is not tested.
    fn complain(&mut self, name: &str, words: &str) {
        if self.builder.flags.json {
            let events = Events::default();
            events.say(words.into());
            events.print(name, true, self.console);
        } else {
            self.console.say(words);
        }
    }
}
