//! `ingot codegen-test`.

use ingot_db::{Database, Diagnostic, Failure, Result, Tally, Unit};
use serde_json::json;

use crate::cli::{CodegenTest, Compiler};
use crate::console::Console;

pub fn run(db: &Database, units: &[Unit], arguments: &CodegenTest, console: &mut Console) -> Result<()> {
    if arguments.compiler != Compiler::Ingot {
        return Err(Failure::ingot("ingot cannot check gc's code yet: use `--compiler ingot`"));
    }
    // `--target amd64` stands for all its variants here, as it does in an assertion.
    let only = arguments.packages.target.as_deref().map(|name| name.trim_start_matches("linux/"));
    let outcome = db
        .check_assertions(units, &|target| only.is_none_or(|name| name == target.arch() || name == target.to_string()));
    for problem in &outcome.problems {
        if arguments.json {
            console.blame(problem.blame);
            console.print(describe(problem));
        } else {
            console.report(problem);
        }
    }
    let sum = |count: fn(&Tally) -> usize| outcome.targets.values().map(count).sum::<usize>();
    let (passed, failed, skipped) = (sum(|tally| tally.passed), sum(|tally| tally.failed), outcome.skipped);
    if arguments.json {
        console.print(json!({"passed": passed, "failed": failed, "skipped": skipped, "targets": outcome.targets}));
    } else {
        for (target, Tally { passed, failed }) in &outcome.targets {
            console.print(format_args!("{target}: {passed} passed, {failed} failed"));
        }
        console.print(format_args!("{passed} passed, {failed} failed, {skipped} skipped"));
    }
    if passed + failed == 0 && outcome.problems.is_empty() {
        return Err(Failure::code("nothing was checked: no assertion names a selected target that ingot has"));
    }
    Ok(())
}

fn describe(problem: &Diagnostic) -> serde_json::Value {
    let place = problem.place.as_ref();
    json!({
        "file": place.map(|place| place.path.to_string_lossy()),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "message": problem.message,
        "notes": problem.notes,
    })
}
