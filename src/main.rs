//! The `ingot` command: a thin client of the database.

mod cli;
mod console;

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
        Command::Check(arguments) => check(db, &arguments, console),
        _ => Err(Failure::ingot("this command is not wired up yet")),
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
