//! Judges assertions about meaning, by the marks in the code of the lines that they cover.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::Path;

use ingot_check::{Demand, Subject};
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::files;
use ingot_queries::syntax::outline;
use ingot_queries::types::chunk;
use ingot_queries::unit::Unit;
use ingot_queries::view::Decl;
use ingot_queries::workspace::unit_of;
use ingot_ssa::{Abi, SymbolKind};
use ingot_toolchain::Result;
use rustc_hash::FxHashSet;

use super::evidence::{Compiled, Evidence};
use super::pins::Pin;
use super::scope::{Call, Declaration, Scope, chunk_on};
use super::{Complaint, Judgement};
use crate::list::{Detail, decls_on};
use crate::listing::{Body, Compiler};
use crate::marks::{Mark, MarkKind, RemarkKind};

/// How many marks one failure lists.
const MOST_SHOWN: usize = 6;
/// How many callees `noalloc` looks into.
const MOST_FOLLOWED: usize = 200;

struct Judge<'a> {
    db: &'a dyn Db,
    evidence: Evidence<'a>,
    compiled: &'a Compiled<'a>,
    demand: Demand,
    scope: Scope,
}

pub(super) fn judge(
    db: &dyn Db,
    evidence: Evidence,
    (unit, path): (&Unit, &Path),
    demand: Demand,
    subject: Subject,
    compiled: &Compiled,
) -> Result<Judgement, Complaint> {
    let chunk = chunk_on(db, file(db, path), subject.line).expect("what has code is in a declaration");
    let declaration = Declaration::new(db, chunk);
    let judge = Judge { db, evidence, compiled, demand, scope: declaration.scope(subject.line, demand.is_gcassert())? };
    match demand {
        Demand::NoBounds | Demand::GcassertBce => {
            let mut judgement = judge.forbid(|body| &body.marks, |mark| mark.kind == MarkKind::BoundsCheck)?;
            if !declaration.could_check_bounds(judge.scope.lines.clone()) {
                let (first, last) = judge.scope.lines.clone().into_inner();
                let lines =
                    if first == last { format!("line {first} has") } else { format!("lines {first} to {last} have") };
                judgement.warnings.push(format!("{demand} checks nothing: {lines} no index, slice or call"));
            }
            Ok(judgement)
        }
        Demand::NoCall => {
            judge.forbid(|body| &body.marks, |mark| matches!(mark.kind, MarkKind::Call | MarkKind::Allocation))
        }
        Demand::NoSpill | Demand::Vectorized if evidence.compiler == Compiler::Gc => Ok(Judgement::skipped()),
        Demand::Vectorized => judge.loops_are_vectorized(),
        Demand::NoSpill => judge.forbid(|body| &body.marks, |mark| mark.kind == MarkKind::Spill),
        Demand::GcassertNoEscape => judge.forbid(|body| &body.hidden.escapes, |_| true),
        Demand::NoAlloc => {
            let judgement = judge.forbid(|body| &body.marks, |mark| mark.kind == MarkKind::Allocation)?;
            let warnings = (0..compiled.copies.len()).map(|copy| judge.follow_calls(copy));
            let warnings = warnings.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().take(1).collect();
            Ok(Judgement { warnings, ..judgement })
        }
        Demand::Inline | Demand::GcassertInline => {
            let decl = typed_declaration(db, &evidence.retarget(unit), path, subject.line);
            let decl = decl.ok_or_else(|| Complaint::new("ingot cannot find the file's package, to tell its calls"))?;
            if demand == Demand::GcassertInline && judge.scope.is_function {
                return judge.all_callers_inline(decl, unit);
            }
            judge.calls_inline(&calls(db, decl, judge.scope.lines.clone()))
        }
        Demand::NoBranch => judge.forbid_remarks(RemarkKind::Branch),
        Demand::NoNilCheck => judge.forbid_remarks(RemarkKind::NilCheck),
        Demand::Pin => {
            let complaint = Complaint::new("ingot:pin is still to be filled in, by `ingot codegen-test --bless`");
            let pin = Some(Pin::of_compiled(db, evidence, (unit, path), subject.line, compiled));
            Ok(Judgement { pin, ..complaint.into() })
        }
        other => Err(Complaint::new(format!("{other} cannot be checked"))),
    }
}

/// The declaration on a line, in the unit or else in whichever package ingot can find the file.
fn typed_declaration<'db>(db: &'db dyn Db, unit: &Unit, path: &Path, line: u32) -> Option<Decl<'db>> {
    let find = |unit: &Unit| decls_on(db, unit, path, Some(line)).first().copied();
    find(unit).or_else(|| find(&unit_of(db, path, None).ok()?))
}

fn calls(db: &dyn Db, decl: Decl, lines: RangeInclusive<u32>) -> Vec<Call> {
    let parts = chunk(db, decl).zip(decl.checked(db).as_ref().ok());
    parts.map(|(chunk, types)| Declaration::new(db, chunk).calls(lines, types)).unwrap_or_default()
}

/// The mark that shows that a call was not inlined.
fn left_of(compiled: &Compiled, call: &Call) -> Option<(String, Mark)> {
    if call.is_postponed {
        let message = format!("`{}` is the call of a `defer` or `go` statement, which is never inlined", call.text);
        return Some((compiled.copies[0][0].0.clone(), Mark::new(MarkKind::Call, call.line, message)));
    }
    // gc gives a call no column, so the callee's name must tell it from the line's others.
    let has_other_name = |mark: &Mark| match (mark.site.callee.flatten(), call.callee) {
        (Some(symbol), Some(key)) => !symbol.name().split(['.', '[']).any(|part| part == key.name),
        (symbol, key) => symbol.is_some() != key.is_some(),
    };
    let is_there = |mark: &&Mark| {
        mark.site.is_written && mark.line == call.line && mark.site.column.is_none_or(|it| it == call.column)
    };
    let mut bodies =
        compiled.bodies().filter(|(_, body)| !body.hidden.inlined_calls.contains(&(call.line, call.column)));
    bodies.find_map(|(name, body)| {
        Some((name.clone(), body.marks.iter().filter(is_there).min_by_key(|it| has_other_name(it))?.clone()))
    })
}

impl Judge<'_> {
    fn covers(&self, mark: &Mark) -> bool {
        mark.site.outer_lines.iter().chain([&mark.line]).any(|line| self.scope.lines.contains(line))
    }

    /// `offences` has each mark with where it is.
    fn complain(&self, offences: Vec<(String, Mark)>) -> Result<(), Complaint> {
        self.complain_of(
            offences.iter().map(|(place, mark)| (place, mark.line, &mark.message, &mark.reasons)).collect(),
        )
    }

    /// Each offence is a place, a line, a message and its reasons.
    fn complain_of(&self, offences: Vec<(&String, u32, &String, &Vec<String>)>) -> Result<(), Complaint> {
        let (mut notes, mut seen) = (Vec::new(), FxHashSet::default());
        for &(place, line, message, reasons) in offences.iter().take(16 * MOST_SHOWN) {
            let lines = [format!("line {line} in {place}: {message}")].into_iter().chain(reasons.iter().cloned());
            notes.extend(seen.insert((line, message, reasons)).then(|| lines.collect::<Vec<_>>().join("\n    ")));
        }
        if notes.len() > MOST_SHOWN {
            notes.splice(MOST_SHOWN.., ["and more".to_owned()]);
        }
        let complaint = |message| Complaint { notes, ..Complaint::new(format!("{}, but {message}", self.demand)) };
        offences.first().map_or(Ok(()), |first| Err(complaint(first.2)))
    }

    fn forbid_remarks(&self, kind: RemarkKind) -> Result<Judgement, Complaint> {
        let all = self.compiled.bodies().flat_map(|(name, body)| body.remarks().iter().map(move |it| (name, it)));
        let (covered, others): (Vec<_>, Vec<_>) = all
            .filter(|(_, it)| it.kind == kind)
            .partition(|(_, it)| it.inner_lines.iter().chain([&it.line]).any(|line| self.scope.lines.contains(line)));
        self.complain_of(covered.into_iter().map(|(name, it)| (name, it.line, &it.message, &it.reasons)).collect())?;
        // gc names only the innermost of the lines that code was inlined through.
        let is_on = |body: &Body, line| body.instructions.iter().any(|it| it.line == line && !it.inlined.is_empty());
        let may_hide_one = self.evidence.compiler == Compiler::Gc
            && self.scope.is_nested
            && others.iter().any(|(_, it)| self.compiled.bodies().any(|(_, body)| is_on(body, it.line)));
        Ok(Judgement { is_skipped: may_hide_one, ..Judgement::default() })
    }

    fn forbid(&self, marks: fn(&Body) -> &Vec<Mark>, is_wrong: fn(&Mark) -> bool) -> Result<Judgement, Complaint> {
        let all = self.compiled.bodies().flat_map(|(name, body)| marks(body).iter().map(move |mark| (name, mark)));
        let (covered, others): (Vec<_>, Vec<_>) =
            all.filter(|(_, mark)| is_wrong(mark)).partition(|it| self.covers(it.1));
        self.complain(covered.into_iter().map(|(name, mark)| (name.clone(), mark.clone())).collect())?;
        let may_hide_one = self.scope.is_nested && others.iter().any(|(_, mark)| mark.site.is_unplaced);
        Ok(Judgement { is_skipped: may_hide_one, ..Judgement::default() })
    }

    /// Each instance must have a loop in the scope, and each innermost one must be vectorized.
    fn loops_are_vectorized(&self) -> Result<Judgement, Complaint> {
        for bodies in &self.compiled.copies {
            let all = bodies.iter().flat_map(|(name, body)| body.loops().iter().map(move |each| (name, each)));
            let is_covered = |line: &u32| self.scope.lines.contains(line);
            let loops: Vec<_> = all.filter(|(_, it)| it.outer_lines.iter().chain([&it.line]).any(is_covered)).collect();
            if loops.is_empty() {
                let notes = vec!["a loop that clears a slice, or that never goes round, leaves none".into()];
                let message = format!("{}, but the code has no loop here", self.demand);
                return Err(Complaint { notes, ..Complaint::new(message) });
            }
            let mut scalar = loops.iter().filter(|(_, it)| !it.vectorized).peekable();
            if let Some(message) = scalar.peek().map(|(_, first)| format!("{}, but {}", self.demand, first.message)) {
                let notes =
                    scalar.take(MOST_SHOWN).map(|(name, it)| format!("line {} in {name}: {}", it.line, it.message));
                return Err(Complaint { notes: notes.collect(), ..Complaint::new(message) });
            }
        }
        Ok(Judgement::default())
    }

    /// Fails if a function that the scope calls, however indirectly, allocates. Warns of those that it cannot see.
    fn follow_calls(&self, copy: usize) -> Result<Option<String>, Complaint> {
        let bodies = self.compiled.copies[copy].iter();
        let own = bodies.flat_map(|(name, body)| body.marks.iter().map(move |mark| (name, mark)));
        let own = own.filter(|(_, mark)| self.covers(mark));
        let mut pending: VecDeque<_> =
            own.filter_map(|(name, mark)| Some((mark.site.callee?, (name, mark.line), Vec::new()))).collect();
        let (mut seen, mut unseen) = (FxHashSet::default(), None);
        while let Some((callee, (function, line), mut way)) = pending.pop_front() {
            // Assembly cannot allocate but by calling Go, which hot code does not do.
            if callee.is_some_and(|callee| callee.kind() == SymbolKind::Func(Abi::Stack) || !seen.insert(callee)) {
                continue;
            }
            way.push(callee.map_or("a func value or an interface's method", |callee| callee.name()));
            let Some(marks) =
                callee.filter(|_| seen.len() <= MOST_FOLLOWED).and_then(|it| self.compiled.marks_of(copy, it))
            else {
                unseen.get_or_insert((line, way));
                continue;
            };
            if let Some(inner) = marks.iter().find(|mark| mark.kind == MarkKind::Allocation) {
                let mut mark = Mark::new(MarkKind::Allocation, line, format!("the call of {} may allocate", way[0]));
                mark.reasons.push(format!("line {} in {}: {}", inner.line, way.join(", which calls "), inner.message));
                mark.reasons.extend_from_slice(&inner.reasons);
                self.complain(vec![(function.clone(), mark)])?;
            }
            pending.extend(marks.iter().filter_map(|mark| Some((mark.site.callee?, (function, line), way.clone()))));
        }
        let warn = |(line, way): (u32, Vec<&str>)| {
            let (demand, compiler, way) = (self.demand, self.evidence.compiler, way.join(", which calls "));
            format!("{demand} does not cover a callee whose code cannot be seen: line {line} calls {way} [{compiler}]")
        };
        Ok(unseen.map(warn))
    }

    /// ingot's claim is about every call in the scope, and gcassert's about at least one.
    fn calls_inline(&self, calls: &[Call]) -> Result<Judgement, Complaint> {
        if calls.is_empty() {
            let advice = "on a function it is about the calls in the body; `//gcassert:inline` is about its callers";
            let notes = self.scope.is_function.then(|| advice.into()).into_iter().collect();
            return Err(Complaint { notes, ..Complaint::new(format!("{}, but there is no call here", self.demand)) });
        }
        let left: Vec<_> = calls.iter().filter_map(|call| left_of(self.compiled, call)).collect();
        if self.demand == Demand::Inline || left.len() == calls.len() {
            self.complain(left)?;
        }
        // Such as the call that a range over a function makes, which has no parentheses.
        self.forbid(
            |body| &body.marks,
            if self.demand == Demand::Inline { |mark| mark.site.is_written } else { |_| false },
        )
    }

    /// The callers are looked for in all packages that are being checked, and in the tests of a test's function.
    fn all_callers_inline(&self, callee: Decl, home: &Unit) -> Result<Judgement, Complaint> {
        let (db, key) = (self.db, callee.key(self.db));
        let (mut left, mut count) = (Vec::new(), 0);
        for unit in self.evidence.units.iter().map(|unit| if unit.source == home.source { home } else { unit }) {
            for decl in mentioning(db, &self.evidence.retarget(unit), &key.name) {
                let mut calls = calls(db, decl, 0..=u32::MAX);
                calls.retain(|call| call.callee == Some(key));
                let Some((call, chunk)) = calls.first().zip(chunk(db, decl)) else { continue };
                let path = chunk.file(db).path(db);
                if self.evidence.builds(db, unit, path) != Ok(true) {
                    continue;
                }
                let compiled = match self.evidence.compiled(db, unit, path, call.line, Detail::Reasons) {
                    Err(complaint) if complaint.is_for_lack_of_code() => continue,
                    other => other?,
                };
                count += calls.len();
                let name = path.file_name().unwrap_or_default().display();
                let found = calls.iter().filter_map(|call| left_of(&compiled, call));
                left.extend(found.map(|(function, mark)| (format!("{function} ({name})"), mark)));
            }
        }
        if count == 0 {
            return Err(Complaint::new(format!(
                "{}, but nothing in the checked packages calls {}",
                self.demand, key.name
            )));
        }
        self.complain(left).map(|()| Judgement::default())
    }
}

/// The unit's declarations whose text has this name in it.
fn mentioning<'db>(db: &'db dyn Db, unit: &Unit, name: &str) -> Vec<Decl<'db>> {
    let mut found = Vec::new();
    for package in unit.packages(db) {
        for (number, &file) in files(db, package).iter().enumerate() {
            for (chunk, &key) in outline(db, file).chunks.iter().zip(index(db, package).in_file(number)) {
                let text = &file.text(db)[chunk.range.start as usize..chunk.range.end as usize];
                found.extend(
                    memchr::memmem::find(text, name.as_bytes()).map(|_| Decl::new(db, package.config(db), key)),
                );
            }
        }
    }
    found
}
