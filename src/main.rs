//! The `ingot` command: a thin client of the database.

mod cli;
mod codegen_test;
mod console;
mod listings;
mod programs;
mod progress;
mod test;

use clap::Parser;
use ingot_db::{Database, Failure, Options, Result, Unit, on_deep_stack, unless_cancelled};

use cli::{Cli, Command, Packages};
use console::Console;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let mut console = Console::new();
    let work = || dispatch(Cli::parse_from(cli::respell(std::env::args_os())?).command, &mut console);
    if let Some(Err(failure) | Ok(Err(failure))) = on_deep_stack(|| unless_cancelled(work)) {
        console.report(&failure.into());
    }
    std::process::exit(console.finish());
}

fn dispatch(command: Command, console: &mut Console) -> Result<()> {
    // Freeing it piece by piece would only delay the exit.
    let db = &*std::mem::ManuallyDrop::new(Database::new(Options::default()));
    match command {
        Command::Asm(arguments) => listings::asm(db, &arguments, console),
        Command::Ssa(arguments) => listings::ssa(db, &arguments, console),
        Command::Check(arguments) => check(db, &arguments, console),
        Command::CodegenTest(arguments) => codegen_test::run(db, &arguments, console),
        Command::Build(arguments) => programs::build(db, &arguments, console),
        Command::Run(arguments) => programs::run(db, &arguments, console),
        Command::Test(arguments) => test::run(db, &arguments, console),
        Command::Lsp { .. } => {
            let Err(error) = ingot_lsp::serve();
            Err(Failure::setup(format!("cannot start the language server: {error}")))
        }
    }
}

/// The packages that a command line names. Says so if the embedded library will stand in for Go's.
fn units(db: &Database, packages: &Packages, console: &mut Console) -> Result<Vec<Unit>> {
    let units = db.units(&packages.setup()?, &packages.names)?;
    if db.uses_embedded_library()? {
        console.say("note: no Go is on PATH, so imports come from ingot's embedded library");
    }
    Ok(units)
}

fn check(db: &Database, arguments: &cli::Check, console: &mut Console) -> Result<()> {
    let mut units = units(db, &arguments.packages, console)?;
    if arguments.tests {
        units = units.iter().map(Unit::with_tests).collect();
    }
    let report = if arguments.short { Console::report_short } else { Console::report };
    for diagnostic in db.check(&units) {
        report(console, &diagnostic);
    }
    Ok(())
}
