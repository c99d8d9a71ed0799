//! `ingot ssa` and `check`.

use ingot_db::{Database, Failure, MarkKind, Result, Unit};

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

/// Says what `-gcflags=-m` and `-S` ask for, on standard error as gc does. The build has reported any errors.
pub(crate) fn as_gcflags(
    db: &Database,
    unit: &Unit,
    shows_decisions: bool,
    shows_assembly: bool,
    console: &mut Console,
) {
    let mut listings = db.list(unit, None).0;
    if shows_decisions {
        let files: std::collections::BTreeSet<_> = listings.iter().map(|listing| listing.file.clone()).collect();
        listings = files.iter().flat_map(|file| db.explain_file(unit, file, None)).collect();
    }
    for listing in listings {
        let (Ok(body), file) = (&listing.body, console.shorten(&listing.file).display().to_string()) else { continue };
        for mark in body.marks.iter().filter(|mark| shows_decisions && mark.kind != MarkKind::Spill) {
            let reasons: String = mark.reasons.iter().map(|reason| format!("; {reason}")).collect();
            console.say(format_args!("{file}:{}: {}{reasons}", mark.line, mark.message));
        }
        if shows_assembly {
            console.say(format_args!("{} size={} frame={}", listing.name, body.code.len(), body.frame));
            for it in &body.instructions {
                console.say(format_args!("\t{:#06x} ({file}:{})\t{}", it.offset, it.line, it.text));
            }
        }
    }
}
