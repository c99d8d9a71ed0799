//! `ingot asm`, `ssa` and `check`.

use ingot_db::{Body, Database, Failure, Listing, Result, Unit};

use crate::cli;
use crate::console::Console;

/// A line of generated code can be megabytes long, and is repeated above each run of its instructions.
const MAX_WIDTH: usize = 200;

pub fn asm(db: &Database, units: &[Unit], arguments: &cli::Asm, console: &mut Console) -> Result<()> {
    let mut has_listed = false;
    for unit in units {
        let (listings, errors) = db.list(unit, arguments.func.as_deref());
        for in_file in listings.chunk_by(|a, b| a.file == b.file) {
            let lines: Vec<&[u8]> = in_file[0].source.split(|&byte| byte == b'\n').collect();
            for listing in in_file {
                match &listing.body {
                    _ if arguments.json => {
                        console.print(serde_json::to_string(listing).expect("a listing is plain data"))
                    }
                    Ok(body) => interleave(listing, body, &lines, console),
                    Err(_) => {}
                }
            }
        }
        errors.iter().for_each(|error| console.report(error));
        has_listed |= !listings.is_empty() || !errors.is_empty();
    }
    match &arguments.func {
        Some(name) if !has_listed => Err(no_such_function(name)),
        _ => Ok(()),
    }
}

pub fn ssa(db: &Database, units: &[Unit], arguments: &cli::Ssa, console: &mut Console) -> Result<()> {
    let mut has_listed = false;
    for unit in units {
        let (texts, errors) = db.ssa_text(unit, &arguments.func, arguments.after.as_deref())?;
        texts.iter().for_each(|text| console.print(text));
        errors.iter().for_each(|error| console.report(error));
        has_listed |= !texts.is_empty() || !errors.is_empty();
    }
    if has_listed { Ok(()) } else { Err(no_such_function(&arguments.func)) }
}

pub fn check(db: &Database, units: &[Unit], arguments: &cli::Check, console: &mut Console) {
    let units: Vec<Unit> =
        units.iter().map(|unit| if arguments.tests { unit.with_tests() } else { unit.clone() }).collect();
    let report = if arguments.short { Console::report_short } else { Console::report };
    db.check(&units).iter().for_each(|diagnostic| report(console, diagnostic));
}

fn no_such_function(name: &str) -> Failure {
    Failure::setup(format!(
        "no function called {name} has code: write F, T.M or a symbol's full name; a generic one needs an instance"
    ))
}

/// Instructions stay in the order they run, each run of them under its source line.
fn interleave(listing: &Listing, body: &Body, lines: &[&[u8]], console: &mut Console) {
    console.print(format_args!("{}  {}  {}", listing.name, listing.target, console.shorten(&listing.file).display()));
    let mut rows = body.rows(&body.instructions).into_iter();
    for run in body.instructions.chunk_by(|a, b| a.line == b.line) {
        let source = String::from_utf8_lossy(lines.get(run[0].line as usize - 1).unwrap_or(&&[][..]));
        console.print(format_args!("{:>5}  {:.MAX_WIDTH$}", run[0].line, source.trim()));
        rows.by_ref().take(run.len()).for_each(|row| console.print(format_args!("{:9}{row}", "")));
    }
    console.print("");
}
