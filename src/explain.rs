//! `ingot explain`: one line's instructions with the rules that made them, and what it costs that it might not.

use std::path::Path;

use ingot_db::tuning::Fix;
use ingot_db::{
    Body, Compiler, Database, Failure, Instruction, Listing, Mark, Platform, Remark, Result, Setup, Target, Unit,
};
use serde_json::json;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::asm::{Source, heading};
use crate::cli::Explain;
use crate::console::Console;

pub(crate) fn run(db: &Database, setup: &Setup, arguments: &Explain, console: &mut Console) -> Result<()> {
    let (name, line) = arguments.place()?;
    let given = setup.folder.join(name);
    let unreadable = |error| Failure::io("read", &given, &error);
    let (folder, text) =
        (given.with_file_name("").canonicalize().map_err(unreadable)?, std::fs::read(&given).map_err(unreadable)?);
    let path = folder.join(given.file_name().unwrap_or_default());
    let source = Source::new(&text);
    if !source.has(line) {
        return Err(Failure::setup(format!("{name} has no line {line}")));
    }
    if !arguments.json {
        console.print(format_args!("{name}:{line}  {}", source.line(line).trim()));
    }
    for platform in arguments.packages.lowest_platforms(arguments.compiler)? {
        let (unit, platform) = home(db, setup, &path, platform, arguments.packages.target.is_some())?;
        for compiler in arguments.compiler.each() {
            let listings = match compiler {
                Compiler::Ingot => Target::try_from(platform).map(|_| db.explain_file(&unit, &path, Some(line)))?,
                Compiler::Gc => db.gc_job(&unit, platform, &[])?.run()?.list_file(&path, Some(line)),
            };
            if listings.is_empty() {
                db.check_file(&unit, &path).iter().for_each(|error| console.report(error));
                return Err(Failure::setup(format!(
                    "{compiler} has no code on {platform} for line {line}: it is in no function, \
                     or in a generic one that has no instance"
                )));
            }
            let trial = (compiler == Compiler::Ingot).then(|| db.bounds_trial(&unit, &path, Some(line))).flatten();
            explain(
                &listings,
                line,
                &trial.map(|trial| trial.run(|| true)).unwrap_or_default(),
                arguments.json,
                console,
            );
        }
    }
    Ok(())
}

/// The file's package. Unless a target was asked for, a file for another architecture is explained on that one.
fn home(db: &Database, setup: &Setup, path: &Path, platform: Platform, is_chosen: bool) -> Result<(Unit, Platform)> {
    let (target, folder) = (Target::try_from(platform), path.parent().unwrap_or(path));
    if !setup.tags.is_empty() || target.is_err() {
        let setup = Setup { target: target.unwrap_or(setup.target), folder: folder.into(), ..setup.clone() };
        // A folder of `// asmcheck` files has a package for each.
        if let [unit] = &db.units(&setup, &[])?[..] {
            let is_test = path.as_os_str().as_encoded_bytes().ends_with(b"_test.go");
            return Ok((if is_test { unit.with_tests() } else { unit.clone() }, platform));
        }
        return Ok((db.unit_of(path, Some(setup.target))?, platform));
    }
    match db.unit_of(path, None) {
        Ok(unit) if !is_chosen && Ok(unit.target()) != db.default_target() => Ok((unit.clone(), unit.target().into())),
        _ => Ok((db.unit_of(path, target.ok())?, platform)),
    }
}

/// What one function has of a line.
struct Account<'a> {
    listing: &'a Listing,
    body: &'a Body,
    instructions: Vec<&'a Instruction>,
    marks: Vec<&'a Mark>,
    loops: Vec<&'a ingot_db::Loop>,
    remarks: Vec<&'a Remark>,
}

fn explain(listings: &[Listing], line: u32, fixes: &[Fix], as_json: bool, console: &mut Console) {
    let mut accounts = Vec::new();
    for listing in listings {
        let body = match &listing.body {
            Ok(body) => body,
            Err(errors) => return errors.iter().for_each(|error| console.report(error)),
        };
        // A function literal's line may have been inlined into another.
        let is_of_line = |it: &&Instruction| {
            it.line == line || it.inlined.iter().any(|origin| origin.line == line && origin.file == listing.file)
        };
        let instructions = body.instructions.iter().filter(is_of_line).filter(|it| !it.is_bookkeeping()).collect();
        let escapes = body.escapes().iter().filter(|escape| !body.marks.contains(escape));
        let marks = body.marks.iter().chain(escapes).filter(|mark| mark.touches(line)).collect();
        let loops = body.loops().iter().filter(|it| it.line == line).collect();
        let remarks = body.remarks().iter().filter(|it| it.touches(line)).collect();
        accounts.push(Account { listing, body, instructions, marks, loops, remarks });
    }
    if accounts.iter().any(|account| !account.instructions.is_empty()) {
        accounts.retain(|account| !account.instructions.is_empty());
    } else {
        accounts.truncate(1);
    }
    for account in &accounts {
        let Account {
            listing: Listing { name, file, target, compiler, .. }, instructions, marks, loops, remarks, ..
        } = account;
        if as_json {
            let edits = |fix: &Fix| -> Vec<_> {
                fix.edits
                    .iter()
                    .map(|it| json!({"start": it.range.start, "end": it.range.end, "text": it.text}))
                    .collect()
            };
            let fixes: Vec<_> = fixes.iter().map(|fix| json!({"title": fix.title, "edits": edits(fix)})).collect();
            console.print(json!({
                "name": name, "file": file.to_string_lossy(), "line": line, "target": target.to_string(),
                "compiler": compiler, "instructions": instructions, "marks": marks, "loops": loops,
                "remarks": remarks, "fixes": fixes,
            }));
        } else {
            print(account, console);
        }
    }
    fixes.iter().filter(|_| !as_json).for_each(|fix| print_fix(fix, &listings[0].source, console));
}

fn print_fix(fix: &Fix, old: &[u8], console: &mut Console) {
    console.print(format_args!("\nThis edit was compiled, and removes a check. {}:", fix.title));
    let new = fix.applied_to(old);
    let [old, new] = [old, &new].map(|text| text.split(|&byte| byte == b'\n').collect::<Vec<_>>());
    for (_, gone, come) in capture_diff_slices(Algorithm::Myers, &old, &new)
        .iter()
        .map(|it| it.as_tag_tuple())
        .filter(|it| it.0 != DiffTag::Equal)
    {
        for (sign, line) in old[gone].iter().map(|line| ('-', line)).chain(new[come].iter().map(|line| ('+', line))) {
            console.print(format_args!("{sign}{}", String::from_utf8_lossy(line).trim_end()));
        }
    }
}

fn print(Account { listing, body, instructions, marks, loops, remarks }: &Account, console: &mut Console) {
    console.print(format_args!("\n{}", heading(listing, console)));
    for (instruction, row) in instructions.iter().zip(body.rows(instructions.iter().copied())) {
        let names = body.names(instruction).map(|names| format!("  // {names}")).unwrap_or_default();
        console.print(format_args!("  {row}{names}"));
        if let Some(origin) = instruction.origin() {
            console.print(format_args!("{:8}inlined from {origin}", ""));
        }
        for rule in &instruction.rules {
            console.print(format_args!("{:8}{}:{}  {}", "", rule.file, rule.line, rule.text));
        }
    }
    if instructions.is_empty() {
        console.print("  The line has no instructions of its own.");
    }
    console.print("");
    loops.iter().for_each(|each| console.print(format_args!("  {}", each.message)));
    for (message, reasons) in
        marks.iter().map(|it| (&it.message, &it.reasons)).chain(remarks.iter().map(|it| (&it.message, &it.reasons)))
    {
        console.print(format_args!("  {message}"));
        reasons.iter().for_each(|reason| console.print(format_args!("{:6}{reason}", "")));
    }
    if marks.is_empty() {
        let spills = if listing.compiler == Compiler::Gc { "; gc does not report spills" } else { ", and no spill" };
        console.print(format_args!("  It has no bounds check, allocation or call{spills}."));
    }
}
