//! Holds the assertions in a file's comments against its listings.
//!
//! Invariant: a check passes only on code that exists. Every check is counted as passed, failed or skipped.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ingot_check::{Assertions, Check};
use ingot_syntax::DeclKind;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::database::{File, file};
use crate::diagnostic::{self, Diagnostic, Place};
use crate::instances::is_generic;
use crate::listing::{Listing, decls_on, list_root, roots};
use crate::types::{Decl, View};
use crate::unit::is_test_file;
use crate::{Blame, Database, Db, Failure, Target, Unit};

#[derive(Default, Debug)]
pub struct Outcome {
    /// Failed and malformed checks, and errors in the code, in source order.
    pub problems: Vec<Diagnostic>,
    pub targets: BTreeMap<String, Tally>,
    /// Checks for targets that ingot lacks, or that their file is not built for.
    pub skipped: usize,
}

#[derive(Default, Debug, Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

/// Why one check fails on one target.
#[derive(PartialEq)]
struct Complaint {
    blame: Blame,
    reason: String,
    notes: Vec<String>,
}

impl Complaint {
    fn new(reason: &str) -> Self {
        Self { blame: Blame::Code, reason: reason.into(), notes: Vec::new() }
    }
}

#[salsa::tracked]
fn assertions(db: &dyn Db, file: File) -> Assertions {
    // Invalid UTF-8 is an error of its own, and what follows it has no reliable offsets.
    ingot_check::scan(file.text(db).utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

fn targets(check: &Check) -> impl Iterator<Item = Target> {
    check.platforms.iter().filter_map(|platform| platform.to_string().parse().ok())
}

impl Database {
    /// Checks all files of the units, tests and other architectures' included, on the targets that are `wanted`.
    pub fn check_assertions(&self, units: &[Unit], wanted: &dyn Fn(Target) -> bool) -> Outcome {
        let mut outcome = Outcome::default();
        let mut compiled: Vec<Unit> = Vec::new();
        for unit in units {
            let (listed, before) = (unit.listed(self), compiled.len());
            let lists = [&listed.go_files, &listed.test_go_files, &listed.x_test_go_files, &listed.ignored_go_files];
            for path in lists.into_iter().flatten().map(|name| listed.dir.join(name)) {
                let on = |target| Some(Unit { tests: is_test_file(&path), ..unit.with_target(target) });
                compiled.extend(self.check_one_file(&path, wanted, &on, &mut outcome));
            }
            if compiled.len() == before {
                compiled.push(unit.clone());
            }
        }
        outcome.problems.extend(self.check(&compiled));
        diagnostic::sort(&mut outcome.problems);
        outcome
    }

    /// The failed and malformed checks of an open file.
    pub fn check_assertions_in(&self, path: &Path) -> Vec<Diagnostic> {
        let mut outcome = Outcome::default();
        self.check_one_file(path, &|_| true, &|target| self.unit_of(path, Some(target)).ok(), &mut outcome);
        outcome.problems
    }

    /// The lowest variant that each check on a line names.
    pub fn asserted_targets(&self, path: &Path, line: u32) -> Vec<Target> {
        let checks = assertions(self, file(self, path)).checks.iter();
        checks
            .filter(|check| check.subject.is_some_and(|subject| subject.line == line))
            .filter_map(|check| targets(check).min())
            .collect()
    }

    /// Gives the units that it compiled.
    fn check_one_file(
        &self,
        path: &Path,
        wanted: &dyn Fn(Target) -> bool,
        unit_on: &dyn Fn(Target) -> Option<Unit>,
        outcome: &mut Outcome,
    ) -> Vec<Unit> {
        let file = file(self, path);
        let Assertions { checks, errors } = assertions(self, file);
        let place = |range: &std::ops::Range<usize>| Place::new(self, file, range.start as u32..range.end as u32);
        outcome
            .problems
            .extend(errors.iter().map(|error| Diagnostic::at(place(&error.range), Failure::code(&error.message))));

        let named: BTreeSet<Target> = checks.iter().flat_map(targets).filter(|&target| wanted(target)).collect();
        let built_on = |target| unit_on(target).filter(|unit| unit.find_file(self, path).is_some());
        let units: BTreeMap<Target, Unit> =
            named.into_iter().filter_map(|target| Some((target, built_on(target)?))).collect();
        let mut verdicts: FxHashMap<Target, _> =
            units.iter().map(|(&target, unit)| (target, self.judge(unit, path, checks).into_iter())).collect();

        for check in checks {
            outcome.skipped += check.platforms.len() - targets(check).count();
            let mut complaints: Vec<(Complaint, Vec<String>)> = Vec::new();
            for target in targets(check).filter(|&target| wanted(target)) {
                let verdict = match verdicts.get_mut(&target).and_then(Iterator::next) {
                    Some(verdict) => verdict,
                    None if targets(check).any(|other| built_on(other).is_some()) => {
                        outcome.skipped += 1;
                        continue;
                    }
                    None => Err(Complaint::new("the file's name or build constraints leave it out")),
                };
                let tally = outcome.targets.entry(target.to_string()).or_default();
                *(if verdict.is_ok() { &mut tally.passed } else { &mut tally.failed }) += 1;
                let Err(complaint) = verdict else { continue };
                match complaints.iter_mut().find(|(other, _)| *other == complaint) {
                    Some((_, names)) => names.push(target.to_string()),
                    None => complaints.push((complaint, vec![target.to_string()])),
                }
            }
            outcome.problems.extend(complaints.into_iter().map(|(Complaint { blame, reason, notes }, names)| {
                let message = format!("assertion fails on {}: {reason}", names.join(", "));
                Diagnostic { blame, message, place: Some(place(&check.range)), notes }
            }));
        }
        units.into_values().collect()
    }

    /// The verdict on each check that names the unit's target, in order. Only their functions are compiled.
    fn judge(&self, unit: &Unit, path: &Path, checks: &[Check]) -> Vec<Result<(), Complaint>> {
        let checks = checks.iter().filter(|check| targets(check).any(|target| target == unit.target()));
        let decl_of = |check: &Check| decls_on(self, unit, path, Some(check.subject?.line)).first().copied();
        let checks: Vec<(&Check, Option<Decl>)> = checks.map(|check| (check, decl_of(check))).collect();
        let groups: Vec<_> = checks.chunk_by(|a, b| a.1 == b.1).collect();
        let judge_group = |db: &Database, group: &&[(&Check, Option<Decl>)]| -> Vec<_> {
            let copies = group[0].1.ok_or("this line is in no function").and_then(|decl| copies(db, unit, decl));
            let judge_check = |&(check, _): &(&Check, _)| {
                let subject = check.subject.ok_or_else(|| Complaint::new("no line of code follows the comment"))?;
                let copies = copies.as_ref().map_err(|reason| Complaint::new(reason))?;
                copies.iter().try_for_each(|listings| evaluate(check, subject.line, listings))
            };
            group.iter().map(judge_check).collect()
        };
        self.map(&groups, judge_group).into_iter().flatten().collect()
    }
}

/// Each compilation of a declaration's lines, on which a check must hold: one, or one for each instance.
fn copies(db: &dyn Db, unit: &Unit, decl: Decl) -> Result<Vec<Vec<Listing>>, &'static str> {
    let copies: Vec<Vec<Listing>> = roots(db, unit, decl).iter().map(|root| list_root(db, root)).collect();
    let key = decl.key(db);
    match key.kind {
        _ if copies.is_empty() && is_generic(View::new(db, decl.config(db)), key) => {
            Err("the function is generic, and neither the package nor its tests instantiate it")
        }
        _ if copies.is_empty() => Err("this declaration has no code"),
        DeclKind::Var => Ok(vec![copies.concat()]),
        _ => Ok(copies),
    }
}

fn evaluate(check: &Check, line: u32, listings: &[Listing]) -> Result<(), Complaint> {
    let mut texts = Vec::new();
    for listing in listings {
        let body = listing.body.as_ref().map_err(|errors| Complaint {
            blame: errors[0].blame,
            ..Complaint::new(&format!("{} has no code: {}", listing.name, errors[0].message))
        })?;
        texts.extend(body.instructions.iter().filter(|it| it.line == line).map(|it| it.text.as_str()));
    }
    check.evaluate(&texts).map_err(|failure| {
        let name = listings.first().map_or("", |listing| &listing.name);
        let note = match texts[..] {
            [] => format!("line {line} has no instructions in {name}"),
            _ => format!("line {line} in {name} is:\n    {}", texts.join("\n    ")),
        };
        Complaint { notes: vec![note], ..Complaint::new(&failure.to_string()) }
    })
}
