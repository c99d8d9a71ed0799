//! The `ingot` command: a thin client of the database.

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
mod test;
mod watch;

use clap::Parser;
use ingot_db::{
    Database, Failure, Finding, Gravity, Options, Result, RuleFiles, Setup, on_deep_stack, unless_cancelled,
};

use cli::{Cli, Command};
use compiler::Compiler;
use console::Console;
use jobs::Job;
use server::Address;
use watch::Watcher;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Memory that goes back to the system after a second is soon needed again, and must then be cleared. That costs a
/// cold build a fifteenth of its time, and a rebuild more.
fn keep_freed_memory() {
    // The bindings have no name for `mi_option_purge_delay`.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    const MILLISECONDS: std::ffi::c_long = 60_000;
    // SAFETY: it stores a number, before any other thread has started.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, MILLISECONDS) };
}

fn main() {
    keep_freed_memory();
    let mut console = Console::new();
    let work = || {
        let cli = Cli::parse_from(cli::respell(std::env::args_os())?);
        choose_rules(&cli, &mut console)?;
        dispatch(&cli.command, &mut console)
    };
    if let Some(Err(failure) | Ok(Err(failure))) = on_deep_stack(|| unless_cancelled(work)) {
        console.report(&failure.into());
    }
    std::process::exit(console.finish());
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

fn dispatch(command: &Command, console: &mut Console) -> Result<()> {
    let mut job = |setup, watches, job: Job| {
        run(setup, watches, console, |compiler, console, _| compiler.perform(&job, console).map(drop))
    };
    match command {
        Command::Asm(asm) => {
            let mut asm = asm.clone();
            job(asm.packages.resolve(asm.compiler)?, false, Job::Asm(asm))
        }
        Command::Explain(explain) => {
            let mut explain = explain.clone();
            job(explain.resolve()?, false, Job::Explain(explain))
        }
        Command::Ssa(ssa) => job(ssa.packages.setup()?, false, Job::Ssa(ssa.clone())),
        Command::Check(check) => job(check.packages.setup()?, false, Job::Check(check.clone())),
        Command::CodegenTest(test) => {
            let mut test = test.clone();
            job(test.packages.resolve(test.compiler)?, test.watch, Job::CodegenTest(test))
        }
        Command::Build(build) => run(build.packages.setup()?, build.watch, console, |compiler, console, _| {
            programs::build(compiler, build, console)
        }),
        Command::Run(program) => {
            run(program.packages.setup()?, program.watch, console, |compiler, console, watcher| {
                programs::run(compiler, program, console, watcher)
            })
        }
        Command::Test(test) => {
            run(test.packages.setup()?, test.watch, console, |compiler, console, _| test::run(compiler, test, console))
        }
        Command::Serve(serve) => {
            let address = Address::of(&cli::current_folder()?)?;
            match serve {
                cli::Serve { status: true, .. } => address.print_status(console)?,
                cli::Serve { stop: true, .. } => address.stop(console),
                _ => match server::serve(address, console)? {},
            }
            Ok(())
        }
        Command::Clean => Database::new(Options::default()).clean(),
        Command::Lsp { .. } => {
            let Err(error) = ingot_lsp::serve();
            Err(Failure::setup(format!("cannot start the language server: {error}")))
        }
    }
}

/// Runs a command once, or else after every change.
fn run(
    setup: Setup,
    watches: bool,
    console: &mut Console,
    mut command: impl FnMut(&mut Compiler, &mut Console, Option<&mut Watcher>) -> Result<()>,
) -> Result<()> {
    let compiler = &mut Compiler::new(setup, watches);
    if watches {
        return Watcher::repeat(compiler, console, |compiler, console, watcher| {
            command(compiler, console, Some(watcher))
        });
    }
    command(compiler, console, None)
}
