//! The parts of commands that need the database. Each runs the same way in this process and in the build server.

use std::path::PathBuf;

use ingot_db::{Database, Diagnostic, Failure, Linking, Progress, Result, Setup, Unit, unless_cancelled};
use serde::{Deserialize, Serialize};

use crate::console::Console;
use crate::{asm, cli, codegen_test, explain, listings};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Job {
    Asm(cli::Asm),
    Explain(cli::Explain),
    Ssa(cli::Ssa),
    Check(cli::Check),
    CodegenTest(cli::CodegenTest),
    /// Finds the packages with these names.
    Find(Vec<String>),
    Compile(Vec<Unit>),
    Link {
        unit: Unit,
        linking: Linking,
        output: PathBuf,
    },
    /// Does nothing, for the sake of the refresh before it.
    Poll,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Found {
    pub unit: Unit,
    pub is_program: bool,
    pub has_tests: bool,
    pub has_only_tests: bool,
    pub folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The job has reported errors.
    pub has_errors: bool,
    pub found: Vec<Found>,
}

impl Job {
    pub(crate) fn run(
        &self,
        db: &Database,
        setup: &Setup,
        console: &mut Console,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply> {
        let work = || {
            let mut reply = Reply::default();
            let mut conclude = |errors: Vec<Diagnostic>, console: &mut Console| {
                progress(Progress::Done);
                errors.iter().for_each(|error| console.report(error));
                reply.has_errors = !errors.is_empty();
            };
            match self {
                Job::Asm(arguments) => {
                    note_the_toolchain(db, arguments.compiler, console)?;
                    asm::run(db, setup, arguments, console)?
                }
                Job::Explain(arguments) => {
                    note_the_toolchain(db, arguments.compiler, console)?;
                    explain::run(db, setup, arguments, console)?
                }
                Job::Ssa(ssa) => listings::ssa(db, &units(db, setup, &ssa.packages, console)?, ssa, console)?,
                Job::Check(check) => listings::check(db, &units(db, setup, &check.packages, console)?, check, console),
                Job::CodegenTest(test) => {
                    note_the_toolchain(db, test.compiler, console)?;
                    codegen_test::run(db, setup, test, console)?
                }
                Job::Compile(units) => conclude(db.compile(units, progress), console),
                Job::Link { unit, linking, output } => {
                    conclude(db.link(unit, linking, output, progress).err().unwrap_or_default(), console)
                }
                Job::Find(names) => {
                    let describe = |unit| Found {
                        is_program: db.is_program(&unit),
                        has_tests: db.has_tests(&unit),
                        has_only_tests: db.has_only_tests(&unit),
                        folder: db.folder(&unit),
                        unit,
                    };
                    reply.found = db.units(setup, names)?.into_iter().map(describe).collect();
                }
                Job::Poll => {}
            }
            Ok(reply)
        };
        // Nothing writes to the database during a job.
        unless_cancelled(work).ok_or_else(|| Failure::ingot("internal error in another job's query"))?.flatten()
    }
}

/// The packages that a command line names.
fn units(db: &Database, setup: &Setup, packages: &cli::Packages, console: &mut Console) -> Result<Vec<Unit>> {
    let units = db.units(setup, &packages.names)?;
    note_the_toolchain(db, cli::Compiler::Ingot, console)?;
    Ok(units)
}

/// Says so if ingot's code is not made for the Go on PATH.
fn note_the_toolchain(db: &Database, compiler: cli::Compiler, console: &mut Console) -> Result<()> {
    if let Some(caveat) = db.caveat()?.filter(|_| compiler != cli::Compiler::Gc) {
        console.say(format!("note: {caveat}"));
    }
    Ok(())
}
