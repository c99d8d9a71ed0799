//! `ingot ssa` and `check`.

use ingot_db::{Database, Failure, Result, Unit};

use crate::cli;
use crate::console::Console;

pub(crate) fn ssa(db: &Database, units: &[Unit], arguments: &cli::Ssa, console: &mut Console) -> Result<()> {
    let mut has_listed = false;
    for unit in units {
        let unit = db.unit_for(unit, &arguments.func);
        let (texts, errors) = db.ssa_text_among(&unit, units, &arguments.func, arguments.after.as_deref())?;
        texts.iter().for_each(|text| console.print(text));
        errors.iter().for_each(|error| console.report(error));
        has_listed |= !texts.is_empty() || !errors.is_empty();
    }
    if has_listed { Ok(()) } else { Err(no_such_function(&arguments.func)) }
}

pub(crate) fn check(db: &Database, units: &[Unit], arguments: &cli::Check, console: &mut Console) {
    let units: Vec<Unit> =
        units.iter().map(|unit| if arguments.tests { unit.with_tests() } else { unit.clone() }).collect();
    let report = if arguments.short { Console::report_short } else { Console::report };
    db.check(&units).iter().for_each(|diagnostic| report(console, diagnostic));
}

pub(crate) fn no_such_function(name: &str) -> Failure {
    Failure::setup(format!(
        "no function called {name} has code: write F, T.M or a symbol's full name; a generic one needs an instance"
    ))
}
