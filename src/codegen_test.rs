//! `ingot codegen-test`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ingot_db::{
    Checking, Compiler, Database, Diagnostic, Failure, Outcome, Platform, Problem, Result, Setup, Status, Unit, Verdict,
};
use serde::Serialize;
use serde_json::json;

use crate::cli::CodegenTest;
use crate::console::Console;
use crate::{bless, handwritten};

#[derive(Default, Serialize)]
struct Tally {
    checked: usize,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Tally {
    fn count(&mut self, status: Status) {
        self.checked += usize::from(status != Status::Skipped);
        *match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        } += 1;
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// `./...` alone would pass over a package whose files are all for other architectures.
fn units(db: &Database, setup: &Setup, names: &[String]) -> Result<Vec<Unit>> {
    let matched = db.units(setup, names);
    let known: BTreeSet<PathBuf> = matched.iter().flatten().map(|unit| db.folder(unit)).collect();
    let trees = names.iter().filter_map(|name| name.strip_suffix("/...")).filter(|name| name.starts_with(['.', '/']));
    let mut pending: Vec<PathBuf> = trees.filter_map(|name| setup.folder.join(name).canonicalize().ok()).collect();
    let mut others = BTreeSet::new();
    while let Some(folder) = pending.pop() {
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(['.', '_']) || ["testdata", "vendor"].contains(&name.as_str()) {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !entry.path().join("go.mod").exists() {
                pending.push(entry.path());
            } else if name.ends_with(".go") && !known.contains(&folder) {
                others.insert(folder.to_string_lossy().into_owned());
            }
        }
    }
    if others.is_empty() || ingot_db::module_root(&setup.folder).is_none() {
        return matched;
    }
    let names: Vec<String> = names.iter().cloned().chain(others).collect();
    db.units(setup, &names)
}

pub(crate) fn run(db: &Database, setup: &Setup, arguments: &CodegenTest, console: &mut Console) -> Result<()> {
    let names = &arguments.packages.names;
    let compilers = arguments.compiler.each();
    let selected = arguments.packages.platforms(arguments.compiler)?;
    let is_narrowed = arguments.packages.target.is_some();
    let checking = &Checking { compilers, selected, is_narrowed, wants_fixes: arguments.bless };
    let mut outcome = match handwritten::is_named(names) {
        true => handwritten::check(db, setup, names, checking)?,
        false => db.check_assertions(&units(db, setup, names)?, checking),
    };
    let blessed = if arguments.bless { bless::apply(&mut outcome, console) } else { 0 };

    for Problem { diagnostic, compiler, targets, .. } in &outcome.problems {
        if arguments.json {
            console.blame(diagnostic.blame);
            console.print(describe("error", diagnostic, *compiler, targets));
        } else {
            console.report(diagnostic);
        }
    }
    for warning in &outcome.warnings {
        if arguments.json { console.print(describe("warning", warning, None, &[])) } else { console.warn(warning) }
    }
    if arguments.github {
        let errors = outcome.problems.iter().map(|problem| ("error", &problem.diagnostic));
        let all = errors.chain(outcome.warnings.iter().map(|warning| ("warning", warning)));
        all.for_each(|(severity, diagnostic)| console.print(annotation(severity, diagnostic)));
    }
    let total = summarize(&outcome, blessed, arguments, console);
    if total.checked == 0 && outcome.problems.is_empty() {
        let cause =
            if total.skipped > 0 { "every assertion was skipped" } else { "no assertion is about a selected target" };
        let nothing = Failure::code(format!("nothing was checked: {cause}"));
        if arguments.github {
            console.print(annotation("error", &nothing.clone().into()));
        }
        return Err(nothing);
    }
    Ok(())
}

fn summarize(outcome: &Outcome, blessed: usize, arguments: &CodegenTest, console: &mut Console) -> Tally {
    let (mut total, mut targets) = (Tally::default(), BTreeMap::<String, Tally>::new());
    let mut compilers: BTreeMap<Compiler, BTreeMap<String, Tally>> = BTreeMap::new();
    for &Verdict { compiler, target, status, .. } in &outcome.verdicts {
        total.count(status);
        targets.entry(target.to_string()).or_default().count(status);
        compilers.entry(compiler).or_default().entry(target.to_string()).or_default().count(status);
    }
    if arguments.json {
        let Tally { checked, passed, failed, skipped } = total;
        console.print(json!({
            "checked": checked, "passed": passed, "failed": failed, "skipped": skipped, "blessed": blessed,
            "warnings": outcome.warnings.len(), "targets": targets, "compilers": compilers,
        }));
        return total;
    }
    for (compiler, targets) in &compilers {
        for (target, tally) in targets {
            console.print(format_args!("{target}: {tally} ({} checked on {compiler}'s code)", tally.checked));
        }
    }
    console.print(&total);
    total
}

fn describe(
    severity: &str,
    diagnostic: &Diagnostic,
    compiler: Option<Compiler>,
    targets: &[Platform],
) -> serde_json::Value {
    let place = diagnostic.place.as_ref();
    json!({
        "severity": severity,
        "file": place.map(|place| place.path.to_string_lossy()),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "message": diagnostic.message,
        "notes": diagnostic.notes,
        "compiler": compiler,
        "targets": targets.iter().map(Platform::to_string).collect::<Vec<_>>(),
    })
}

/// A workflow command of GitHub Actions, which wants a path from the root of the repository.
fn annotation(severity: &str, diagnostic: &Diagnostic) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let place = diagnostic.place.as_ref().map(|place| {
        let root =
            place.path.ancestors().find(|folder| folder.join(".git").exists()).or(ingot_db::module_root(&place.path));
        let path = root.and_then(|root| place.path.strip_prefix(root).ok()).unwrap_or(&place.path);
        let path = escape(&path.to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
        format!(" file={path},line={},col={}", place.line, place.column)
    });
    let lines: Vec<&str> = [&diagnostic.message].into_iter().chain(&diagnostic.notes).map(String::as_str).collect();
    format!("::{severity}{}::{}", place.unwrap_or_default(), escape(&lines.join("\n")))
}
