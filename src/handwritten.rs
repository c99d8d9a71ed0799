//! `.s` files on the command line, and the note on those that a build leaves to Go's assembler.

use std::path::PathBuf;

use ingot_db::internal::normalize;
use ingot_db::{Checking, Compiler, Database, Diagnostic, Failure, Listing, Outcome, Platform, Result, Setup, Unit};

use crate::console::Console;
use crate::handover;

pub(crate) fn is_named(names: &[String]) -> bool {
    names.iter().any(|name| name.ends_with(".s"))
}

fn paths(setup: &Setup, names: &[String], compilers: &[Compiler]) -> Result<Vec<PathBuf>> {
    if let Some(other) = names.iter().find(|name| !name.ends_with(".s")) {
        return Err(Failure::setup(format!("name either .s files or packages, and not {other} beside a .s file")));
    }
    if compilers.contains(&Compiler::Gc) {
        return Err(Failure::setup("gc does not compile .s files; leave out --compiler and --diff gc"));
    }
    Ok(names.iter().map(|name| normalize(&setup.folder.join(name))).collect())
}

pub(crate) fn list(
    db: &Database,
    (setup, names): (&Setup, &[String]),
    (compiler, platform): (Compiler, Platform),
    func: Option<&str>,
) -> Result<(Vec<Listing>, Vec<Diagnostic>)> {
    let mut all = (Vec::new(), Vec::new());
    for path in paths(setup, names, &[compiler])? {
        let (listings, errors) = db.list_assembly(&path, platform, func);
        all.0.extend(listings);
        all.1.extend(errors);
    }
    Ok(all)
}

/// A line that is left out is only warned of here, since a build may still get it from Go's assembler.
pub(crate) fn of_unit(
    db: &Database,
    unit: &Unit,
    func: Option<&str>,
    known: &[Diagnostic],
    console: &mut Console,
) -> Vec<Listing> {
    let (listings, errors) = db.list_unit_assembly(unit, func);
    for error in errors.iter().filter(|error| !known.contains(error)) {
        console.warn(error);
    }
    listings
}

pub(crate) fn check(db: &Database, setup: &Setup, names: &[String], checking: &Checking) -> Result<Outcome> {
    let mut all = Outcome::default();
    for path in paths(setup, names, &checking.compilers)? {
        let mut outcome = db.check_assembly(&path, checking, true);
        for verdict in outcome.problems.iter_mut().flat_map(|problem| &mut problem.verdicts) {
            *verdict += all.verdicts.len();
        }
        all.problems.append(&mut outcome.problems);
        all.verdicts.append(&mut outcome.verdicts);
    }
    Ok(all)
}

/// `lack` is a place in a file that `go tool asm` has assembled, and why ingot could not.
pub(crate) fn announce(lack: &str, console: &mut Console) -> Result<()> {
    let lack = console.shorten(lack.as_ref()).display().to_string();
    if !handover::is_on()? {
        return Err(Failure::setup(format!("{lack}\n`go tool asm` takes this file, but INGOT_FALLBACK is off")));
    }
    console.say(format_args!("note: ingot hands a file to `go tool asm`, because of {lack}"));
    Ok(())
}
