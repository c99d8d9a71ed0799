//! `ingot asm`: gathers the listings that are asked for, and prints them as text, JSON, a page or a comparison.

mod diff;
mod html;
mod native;
mod tables;
mod text;

use ingot_db::{Body, Compiler, Database, Failure, Instruction, Listing, Platform, Result, Setup};

use self::tables::{Table, Tabulator};
use crate::cli::{Asm, Syntax};
use crate::console::Console;
use crate::handwritten;
use crate::listings::no_such_function;
use crate::revision::Checkout;

/// A line of generated code can be megabytes long, and is repeated above each run of its instructions.
const MAX_WIDTH: usize = 200;

/// One compiler's code for one target.
#[derive(Clone, Copy, PartialEq)]
struct Side {
    compiler: Compiler,
    platform: Platform,
}

struct Gatherer<'a> {
    arguments: &'a Asm,
    console: &'a mut Console,
    /// Whether there has been a listing or an error.
    has_answer: bool,
}

pub(crate) fn run(db: &Database, setup: &Setup, arguments: &Asm, console: &mut Console) -> Result<()> {
    let platforms = arguments.packages.lowest_platforms(arguments.compiler)?;
    let with_each = |platform| arguments.compiler.each().into_iter().map(move |compiler| Side { compiler, platform });
    let sides: Vec<Side> = platforms.into_iter().flat_map(with_each).collect();
    let mut tabulator = Tabulator::new(arguments, &setup.folder)?;
    let mut gatherer = Gatherer { arguments, console, has_answer: false };
    let names = &arguments.packages.names;
    match &arguments.diff {
        Some(other) => gatherer.compare(db, setup, &sides, other)?,
        None if arguments.html => {
            let mut listings = Vec::new();
            for &side in &sides {
                listings.append(&mut gatherer.collect(db, setup, names, side)?);
            }
            let tables = tabulator.all(&listings, gatherer.console)?;
            if !tables.is_empty() {
                gatherer.console.print(html::page(&tables, &setup.folder));
            }
        }
        None => {
            for &side in &sides {
                gatherer.gather(db, setup, names, side, &mut |listings, console| {
                    print(&tabulator.all(&listings, console)?, &listings, arguments, console);
                    Ok(())
                })?;
            }
        }
    }
    tabulator.finish(gatherer.console)?;
    match &arguments.func {
        Some(name) if !gatherer.has_answer => Err(no_such_function(name)),
        _ => Ok(()),
    }
}

impl Gatherer<'_> {
    /// Hands on each package's listings, and reports its errors.
    fn gather(
        &mut self,
        db: &Database,
        setup: &Setup,
        names: &[String],
        Side { compiler, platform }: Side,
        take: &mut dyn FnMut(Vec<Listing>, &mut Console) -> Result<()>,
    ) -> Result<()> {
        if self.arguments.syntax == Syntax::Native {
            native::require_syntax(platform)?;
        }
        if handwritten::is_named(names) {
            let (listings, errors) =
                handwritten::list(db, (setup, names), (compiler, platform), self.arguments.func.as_deref())?;
            self.has_answer |= !listings.is_empty() || !errors.is_empty();
            take(listings, self.console)?;
            errors.iter().for_each(|error| self.console.report(error));
            return Ok(());
        }
        let target = platform
            .try_into()
            .or_else(|lacking| if compiler == Compiler::Gc { Ok(setup.target) } else { Err(lacking) })?;
        let func = self.arguments.func.as_deref();
        let units = db.units(&Setup { target, ..setup.clone() }, names)?;
        for unit in &units {
            let unit = func.map_or_else(|| unit.clone(), |name| db.unit_for(unit, name));
            let (mut listings, errors) = match compiler {
                // Only these show names and tell reloads.
                Compiler::Ingot if self.arguments.diff.is_none() && (!self.arguments.json || self.arguments.loops) => {
                    db.explain_among(&unit, &units, func)
                }
                Compiler::Ingot => db.list_among(&unit, &units, func),
                Compiler::Gc => match db.gc_job_among(&unit, &units, platform)?.run() {
                    Ok(output) => (output.list(func), Vec::new()),
                    Err(failure) => (Vec::new(), vec![failure.into()]),
                },
            };
            if compiler == Compiler::Ingot && self.arguments.diff.is_none() {
                listings.extend(handwritten::of_unit(db, &unit, func, &errors, self.console));
            }
            self.has_answer |= !listings.is_empty() || !errors.is_empty();
            take(listings, self.console)?;
            errors.iter().for_each(|error| self.console.report(error));
        }
        Ok(())
    }

    fn collect(&mut self, db: &Database, setup: &Setup, names: &[String], side: Side) -> Result<Vec<Listing>> {
        let mut all = Vec::new();
        self.gather(db, setup, names, side, &mut |listings, _| {
            all.extend(listings);
            Ok(())
        })?;
        Ok(all)
    }

    /// `other` is a compiler, a target or a revision. `git:` before it makes it a revision whatever its name.
    fn compare(&mut self, db: &Database, setup: &Setup, sides: &[Side], other: &str) -> Result<()> {
        let (&[own], names) = (sides, &self.arguments.packages.names) else {
            return Err(Failure::setup("--diff names the second side, so give one target and one compiler"));
        };
        let second = match (other, other.parse()) {
            ("gc", _) => Some(Side { compiler: Compiler::Gc, ..own }),
            ("ingot", _) => Some(Side { compiler: Compiler::Ingot, ..own }),
            (_, Ok(platform)) => Some(Side { platform, ..own }),
            _ => None,
        };
        let title = |side: Side| format!("{} {}", side.compiler, side.platform);
        let mut columns = match second {
            Some(second) if second == own => return Err(Failure::setup(format!("both sides would be {}", title(own)))),
            Some(second) => [
                (title(own), self.collect(db, setup, names, own)?),
                (title(second), self.collect(db, setup, names, second)?),
            ],
            None => {
                let revision = other.strip_prefix("git:").unwrap_or(other);
                let checkout = Checkout::new(&setup.folder, revision, "--diff takes `gc`, a target or a git revision")?;
                let old_setup = Setup { folder: checkout.counterpart(&setup.folder)?, ..setup.clone() };
                let old_names: Vec<String> = names.iter().map(|name| checkout.rename(name)).collect();
                let old = self.collect(&Database::new(<_>::default()), &old_setup, &old_names, own);
                let old = old.map_err(|it| Failure { message: format!("at {revision}: {it}"), ..it })?;
                let new = self.collect(db, setup, names, own)?;
                [(format!("{} at {revision}", title(own)), old), (format!("{} now", title(own)), new)]
            }
        };
        if self.arguments.syntax == Syntax::Native {
            columns.iter_mut().flat_map(|column| &mut column.1).for_each(native::respell);
        }
        diff::print(&columns, self.arguments.json, self.console);
        Ok(())
    }
}

fn print(tables: &[Table], listings: &[Listing], arguments: &Asm, console: &mut Console) {
    if arguments.json {
        let mut tables = tables.iter().peekable();
        for listing in listings {
            let table = tables.next_if(|table| std::ptr::eq(table.listing, listing));
            let is_left_out = table.is_none() && listing.body.is_ok();
            (!is_left_out).then(|| print_json(listing, table, arguments, console));
        }
        return;
    }
    for in_file in tables.chunk_by(|a, b| a.listing.file == b.listing.file) {
        let source = Source::new(&in_file[0].listing.source);
        in_file.iter().for_each(|table| text::print(table, &source, console));
    }
}

fn print_json(listing: &Listing, table: Option<&Table>, arguments: &Asm, console: &mut Console) {
    #[derive(serde::Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        listing: &'a Listing,
        #[serde(skip_serializing_if = "Option::is_none")]
        profile: Option<&'a ingot_db::tuning::Shares>,
        #[serde(skip_serializing_if = "Option::is_none")]
        loops: Option<&'a [ingot_db::tuning::LoopCost]>,
    }
    let mut respelled = (arguments.syntax == Syntax::Native).then(|| listing.clone());
    respelled.iter_mut().for_each(native::respell);
    let whole = Whole {
        listing: respelled.as_ref().unwrap_or(listing),
        profile: table.and_then(|table| table.shares.as_ref()),
        loops: table.filter(|_| arguments.loops).map(|table| &table.sheet.loops[..]),
    };
    console.print(serde_json::to_string(&whole).expect("a listing is plain data"));
}

/// A file's lines.
pub(crate) struct Source<'a>(Vec<&'a [u8]>);

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self(text.split(|&byte| byte == b'\n').collect())
    }

    pub(crate) fn has(&self, line: u32) -> bool {
        (1..=self.0.len()).contains(&(line as usize))
    }

    /// With its indentation, and cut short if it is long. Line 0 stands for generated code.
    pub(crate) fn line(&self, line: u32) -> String {
        let text =
            (line as usize).checked_sub(1).map_or(&b"(generated)"[..], |index| self.0.get(index).unwrap_or(&&[][..]));
        let text = String::from_utf8_lossy(&text[..text.len().min(8 * MAX_WIDTH)]);
        format!("{:.MAX_WIDTH$}", text.trim_end())
    }
}

pub(crate) fn heading(listing: &Listing, console: &Console) -> String {
    let Listing { name, target, file, compiler, .. } = listing;
    format!("{name}  {target}  {}  [{compiler}]", console.shorten(file).display())
}

fn shown(body: &Body) -> impl Iterator<Item = &Instruction> {
    body.instructions.iter().filter(|instruction| !instruction.is_bookkeeping())
}
