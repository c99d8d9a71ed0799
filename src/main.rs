//! The `ingot` command: a thin client of the database.

mod allocator;
mod asm;
mod bench;
mod bless;
mod building;
mod cli;
mod codegen_test;
mod compiler;
mod console;
mod explain;
mod handover;
mod handwritten;
mod jobs;
mod launcher;
mod listings;
mod programs;
mod progress;
mod prove;
mod revision;
mod server;
mod spelling;
mod test;
mod watch;

use std::mem::ManuallyDrop;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use ingot_db::{
    Database, Failure, Finding, FlagRole, GoFlag, Gravity, Options, Result, RuleFiles, Setup, on_deep_stack,
    unless_cancelled,
};

use cli::{Cli, Command};
use compiler::Compiler;
use console::Console;
use jobs::Job;
use server::Address;
use spelling::Line;
use watch::Watcher;

fn main() {
    allocator::keep_freed_memory();
    let mut console = Console::new();
    let work = || start(&mut console);
    if let Some(Err(failure) | Ok(Err(failure))) = on_deep_stack(|| unless_cancelled(work)) {
        console.report(&failure.into());
    }
    console.flush();
    ingot_db::internal::finish_sharing();
    std::process::exit(console.finish());
}

fn start(console: &mut Console) -> Result<()> {
    let line = Line::read(std::env::args_os().collect())?;
    if let Some(folder) = line.folder() {
        std::env::set_current_dir(folder).map_err(|error| Failure::io("enter", folder.as_ref(), &error))?;
        *console = Console::new();
    }
    match &line.for_go {
        Some(arguments) => Err(handover::become_go(arguments)),
        None => obey(&line, console).map_err(|failure| handover::instead(failure, &line, console)),
    }
}

fn obey(line: &Line, console: &mut Console) -> Result<()> {
    let mut cli = Cli::parse_from(line.words(Vec::new())?);
    GoFlag::choose(line.database_flags());
    choose_rules(&cli, console)?;
    // Freeing it piece by piece would only delay the exit.
    let db = ManuallyDrop::new(Database::new(Options::default()));
    // Only now is it known which `go` to ask for GOFLAGS.
    if let Some(command) = &line.go_command {
        let mut defaults = db.go_flags(command)?;
        // The database follows these by itself, even when they change under `--watch`.
        defaults.retain(|flag| flag.name() != "tags" && flag.role() != FlagRole::Database);
        if !defaults.is_empty() {
            cli = Cli::parse_from(line.words(defaults)?);
        }
    }
    match cli.command.building() {
        Some((building, packages)) => build(&db, &cli.command, (building, packages), line, console),
        None if let Command::Bench(bench) = &cli.command => bench::run(&db, bench, &cli.rules, line, console),
        None => dispatch(&db, &cli.command, console),
    }
}

/// For the commands that `go` has too.
fn build(
    db: &Database,
    command: &Command,
    (building, packages): (&cli::Building, &cli::Packages),
    line: &Line,
    console: &mut Console,
) -> Result<()> {
    db.require_go()?;
    let is_gos_choice = packages.target.is_none();
    let setup = packages.setup(db).map_err(|failure| match is_gos_choice && db.default_target().is_err() {
        true => Failure::lacking(failure, "choose one of those"),
        false => failure,
    })?;
    setup.target.require_linux()?;
    let is_library = ingot_db::internal::BuildMode::named(&building.buildmode).is_some_and(|mode| mode.is_library());
    if is_library && matches!(command, Command::Run(_) | Command::Test(_)) {
        return Err(Failure::setup(format!("-buildmode={} makes nothing that can be run", building.buildmode)));
    }
    building.parallel.inspect(|count| ingot_db::internal::choose_thread_count(count.get()));
    if building.anew {
        ingot_db::internal::Cache::distrust_code();
    }
    let may_hand_over = handover::is_allowed(line)?;
    let watches = matches!(
        command,
        Command::Build(cli::Build { watch: true, .. })
            | Command::Run(cli::Run { watch: true, .. })
            | Command::Test(cli::Test { watch: true, .. })
    );
    run(db, setup, watches, console, |compiler, console, watcher| {
        compiler.may_hand_over = may_hand_over;
        if building.anew {
            compiler.work_alone();
        }
        match command {
            Command::Build(build) => programs::build(compiler, build, console),
            Command::Install(install) => programs::install(compiler, install, console),
            Command::Run(program) => programs::run(compiler, program, console, watcher),
            Command::Test(test) => test::run(compiler, test, line, console),
            _ => unreachable!("no other has a build's flags"),
        }
    })
}

/// The language server reviews its rule files by itself.
fn choose_rules(cli: &Cli, console: &mut Console) -> Result<()> {
    RuleFiles::choose(&cli.rules)?;
    if cli.rules.is_empty() || matches!(cli.command, Command::Lsp { .. }) {
        return Ok(());
    }
    let mut findings = Database::new(Options::default()).review_rules()?;
    // A proof says more than the samples do.
    findings.retain(|finding| finding.gravity == Gravity::Mistake || !matches!(cli.command, Command::Prove(_)));
    for Finding { gravity, diagnostic } in &findings {
        if *gravity == Gravity::Mistake { console.report(diagnostic) } else { console.warn(diagnostic) }
    }
    match findings.iter().any(|finding| finding.gravity == Gravity::Mistake) {
        true => Err(Failure::setup("the rules of --rules cannot be loaded")),
        false => Ok(()),
    }
}

fn dispatch(db: &Database, command: &Command, console: &mut Console) -> Result<()> {
    let mut job = |setup, watches, job: Job| {
        run(db, setup, watches, console, |compiler, console, _| compiler.perform(&job, console).map(drop))
    };
    match command {
        Command::Asm(asm) => {
            let mut asm = asm.clone();
            job(asm.packages.resolve(db, asm.compiler)?, false, Job::Asm(asm))
        }
        Command::Explain(explain) => {
            let mut explain = explain.clone();
            job(explain.resolve(db)?, false, Job::Explain(explain))
        }
        Command::Ssa(ssa) => job(ssa.packages.setup(db)?, false, Job::Ssa(ssa.clone())),
        Command::Check(check) => job(check.packages.setup(db)?, false, Job::Check(check.clone())),
        Command::CodegenTest(test) => {
            let mut test = test.clone();
            job(test.packages.resolve(db, test.compiler)?, test.watch, Job::CodegenTest(test))
        }
        Command::Build(_) | Command::Install(_) | Command::Run(_) | Command::Test(_) | Command::Bench(_) => {
            unreachable!("these build")
        }
        Command::Serve(serve) => {
            let address = Address::of(&ingot_db::current_folder()?)?;
            match serve {
                cli::Serve { status: true, .. } => address.print_status(console)?,
                cli::Serve { stop: true, .. } => address.stop(console),
                _ => match server::serve(address, serve.idle.map(Duration::from_secs), console)? {},
            }
            Ok(())
        }
        Command::Prove(options) => prove::run(db, options, console),
        Command::Clean => db.clean(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "ingot", &mut script);
            console.print(String::from_utf8_lossy(&script).trim_end());
            Ok(())
        }
        Command::Lsp { .. } => {
            let Err(error) = ingot_lsp::serve();
            Err(Failure::setup(format!("cannot start the language server: {error}")))
        }
    }
}

/// Runs a command once, or else after every change.
fn run(
    db: &Database,
    setup: Setup,
    watches: bool,
    console: &mut Console,
    mut command: impl FnMut(&mut Compiler, &mut Console, Option<&mut Watcher>) -> Result<()>,
) -> Result<()> {
    let compiler = &mut Compiler::new(db, setup, watches)?;
    if watches {
        return Watcher::repeat(compiler, console, |compiler, console, watcher| {
            command(compiler, console, Some(watcher))
        });
    }
    command(compiler, console, None)
}
