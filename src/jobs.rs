//! The parts of commands that need the database. Each runs the same way in this process and in the build server.

use std::path::PathBuf;

use ingot_db::internal::{Key, Listed, Provenance, Selection, Selector};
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
        provenance: Provenance,
        output: PathBuf,
    },
    /// Gives a digest of all that [`Job::Link`] would go by.
    Identify {
        unit: Unit,
        linking: Linking,
        provenance: Provenance,
    },
    /// Finds the packages to cover.
    Select {
        units: Vec<Unit>,
        selectors: Vec<Selector>,
        mode: String,
    },
    /// For `-gcflags=-m` and `-S`.
    Show {
        unit: Unit,
        shows_decisions: bool,
        shows_assembly: bool,
    },
    /// Does nothing, for the sake of the refresh before it.
    Poll,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    pub unit: Unit,
    pub is_program: bool,
    pub has_tests: bool,
    pub has_only_tests: bool,
    pub listed: Listed,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The job has reported errors.
    pub has_errors: bool,
    pub found: Vec<Found>,
    pub identity: Option<Key>,
    pub selection: Selection,
    /// Why some `.s` files were left to `go tool asm`.
    pub assembled_by_go: Vec<String>,
}

impl Job {
    pub(crate) fn run(
        &self,
        db: &Database,
        setup: &Setup,
        may_hand_over: bool,
        console: &mut Console,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Reply> {
        let work = || {
            let mut reply = Reply::default();
            let mut conclude = |errors: Vec<Diagnostic>, console: &mut Console| {
                progress(Progress::Done);
                if let Some(lack) = errors.iter().find(|it| may_hand_over && Failure::lacked_in(&it.message).is_some())
                {
                    let file = lack.place.as_ref().map(|place| console.shorten(&place.path).display().to_string());
                    return Err(Failure::setup(lack.message.replace("this file", file.as_deref().unwrap_or("a file"))));
                }
                errors.iter().for_each(|error| console.report(error));
                reply.has_errors = !errors.is_empty();
                Ok(())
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
                Job::Compile(units) => {
                    conclude(db.compile(units, progress), console)?;
                    reply.assembled_by_go = units.iter().flat_map(|unit| db.assembled_by_go(unit)).collect();
                }
                Job::Link { unit, linking, provenance, output } => {
                    let linked = db.link_stamped(unit, (linking, provenance), output, progress);
                    conclude(linked.err().unwrap_or_default(), console)?;
                    reply.assembled_by_go = db.assembled_by_go(unit);
                    reply.identity = unit.tests.then(|| db.identify(unit, (linking, provenance))).flatten();
                }
                Job::Identify { unit, linking, provenance } => {
                    reply.identity = db.identify(unit, (linking, provenance))
                }
                Job::Select { units, selectors, mode } => {
                    reply.selection = db.select_covered(units, selectors, mode)?
                }
                &Job::Show { ref unit, shows_decisions, shows_assembly } => {
                    listings::as_gcflags(db, unit, shows_decisions, shows_assembly, console)
                }
                Job::Find(names) => {
                    let describe = |unit| Found {
                        is_program: db.is_program(&unit),
                        has_tests: db.has_tests(&unit),
                        has_only_tests: db.has_only_tests(&unit),
                        listed: db.describe(&unit),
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
