//! The `ingot` command: a thin client of the database.

mod allocator;
mod asm;
mod bless;
mod cli;
mod codegen_test;
mod compiler;
mod console;
mod explain;
mod jobs;
mod listings;
mod programs;
mod progress;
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
    std::process::exit(console.finish());
}

fn start(console: &mut Console) -> Result<()> {
    let line = Line::read(std::env::args_os().collect())?;
    if let Some(folder) = line.folder() {
        std::env::set_current_dir(folder).map_err(|error| Failure::io("enter", folder.as_ref(), &error))?;
        *console = Console::new();
    }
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
    dispatch(&db, &cli.command, console)
}

/// The language server reviews its rule files by itself.
fn choose_rules(cli: &Cli, console: &mut Console) -> Result<()> {
    RuleFiles::choose(&cli.rules)?;
    if cli.rules.is_empty() || matches!(cli.command, Command::Lsp { .. }) {
        return Ok(());
    }
    let findings = Database::new(Options::default()).review_rules()?;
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
        Command::Build(build) => run(db, build.packages.setup(db)?, build.watch, console, |compiler, console, _| {
            programs::build(compiler, build, console)
        }),
        Command::Run(program) => {
            run(db, program.packages.setup(db)?, program.watch, console, |compiler, console, watcher| {
                programs::run(compiler, program, console, watcher)
            })
        }
        Command::Test(test) => run(db, test.packages.setup(db)?, test.watch, console, |compiler, console, _| {
            test::run(compiler, test, console)
        }),
        Command::Serve(serve) => {
            let address = Address::of(&ingot_db::current_folder()?)?;
            match serve {
                cli::Serve { status: true, .. } => address.print_status(console)?,
                cli::Serve { stop: true, .. } => address.stop(console),
                _ => match server::serve(address, serve.idle.map(Duration::from_secs), console)? {},
            }
            Ok(())
        }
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
