//! Marks: the bounds checks, allocations, calls and spills in a function, each with its line and its reasons.
//!
//! Invariant: a mark comes from the finished code. Where no reason is known the mark stands without one.

mod bounds;
pub(crate) mod excerpt;
pub(crate) mod helpers;
mod loops;
mod notes;
pub(crate) mod remarks;
pub(crate) mod renaming;
mod spot;
mod words;

use ingot_lower::{declaration_of, has_visible_body, root_of};
use ingot_opt::explain::Trail;
use ingot_queries::fault::contain;
use ingot_queries::pipeline::stop::Stop;
use ingot_queries::pipeline::trace::{Finding, Traced};
use ingot_queries::rules::locate_rule;
use ingot_queries::view::View;
use ingot_ssa::{Pos, RuleName, Symbol};
use ingot_targets::Code;
use ingot_toolchain::Result;

use crate::explain::helpers::Helper;
use crate::explain::renaming::Renaming;
use crate::explain::spot::Spot;
use crate::listing::Body;
use crate::marks::{Inlined, Mark, MarkKind, Rule};

/// The inlined calls that a position lies in, without generated wrappers.
pub(crate) fn origins(view: View, code: &Code, pos: Pos) -> Vec<Inlined> {
    let describe = |&step: &(Symbol, u32)| {
        let spot = Spot::of(view, step)?;
        let file = spot.chunk.file(view.db).path(view.db).into();
        Some(Inlined { function: step.0.name().into(), file, line: spot.line_and_column().0 })
    };
    if pos.frame == 0 {
        return Vec::new();
    }
    Trail::new(code.symbol, &code.inlined, pos).0[1..].iter().filter_map(describe).collect()
}

/// Adds the rules, and the marks unless the function never runs.
pub(crate) fn with_reasons(view: View, mut body: Body, traced: &Traced, is_used: bool) -> Result<Body, Stop> {
    for (instruction, names) in body.instructions[1..].iter_mut().zip(&traced.rules) {
        instruction.rules = names.iter().map(|&name| rule(view, name)).collect();
    }
    body.hidden.notes = contain(view.db, "the explanation", || notes::notes(view, &body, traced))?;
    // The callers of a closure that was inlined wherever it is called have its marks.
    if is_used {
        (body.marks, body.hidden.escapes) = contain(view.db, "the explanation", || marks(view, traced))?;
        body.hidden.loops = contain(view.db, "the explanation", || loops::describe_all(view, traced))?;
        body.hidden.remarks = contain(view.db, "the explanation", || notes::remarks(view, &body, traced))?;
        body.hidden.checks = own_checks(view, traced);
    }
    Ok(body)
}

/// Where in the file the declaration's own bounds checks have their brackets.
fn own_checks(view: View, traced: &Traced) -> Vec<u32> {
    let checks =
        traced.findings.iter().filter(|it| matches!(it.1, Finding::BoundsCheck(_))).filter_map(|it| it.0.0.last());
    let own = checks.filter(|step| declaration_of(step.0) == declaration_of(traced.code.symbol));
    own.filter_map(|&step| Some(Spot::of(view, step)?.offset())).collect()
}

/// From the innermost inlined call of a trail outward, until the function's own declaration or a call without source.
fn renamings(view: View, Trail(steps): &Trail) -> impl Iterator<Item = Renaming> {
    let calls = steps.windows(2).rev().take_while(|pair| declaration_of(pair[1].0) != declaration_of(steps[0].0));
    calls.map_while(move |pair| {
        let (call, callee) =
            (Spot::of(view, pair[0])?, Spot::of(view, pair[1]).filter(|_| root_of(pair[1].0) == pair[1].0)?);
        Renaming::at(call.excerpt(), call.node, callee.excerpt())
    })
}

/// The marks of any function whose code ingot makes.
pub(crate) fn marks_of_function(view: View, function: Symbol) -> Option<Vec<Mark>> {
    let traced = has_visible_body(&view, function).then(|| view.traced(root_of(function)))?;
    Some(marks(view, traced.as_ref().ok()?.iter().find(|traced| traced.code.symbol == function)?).0)
}

fn rule(View { db, config, .. }: View, name: RuleName) -> Rule {
    let RuleName { file, line, text } = locate_rule(db, config.setup(db).target, name);
    Rule { file: file.to_string(), line, text: text.to_string() }
}

/// For a root and each of its closures, whether it may run. One that was inlined does only if code refers to it.
/// Any other may be reached through static data.
pub(crate) fn used(functions: &[Traced]) -> Vec<bool> {
    let numbers: rustc_hash::FxHashMap<&str, usize> =
        functions.iter().map(|it| it.code.symbol.name()).zip(0..).collect();
    let inlined: rustc_hash::FxHashSet<Symbol> =
        functions.iter().flat_map(|it| &it.code.inlined).map(|frame| frame.callee).collect();
    let is_start = |&number: &usize| number == 0 || !inlined.contains(&functions[number].code.symbol);
    let (mut is_used, mut pending) =
        (vec![false; functions.len()], Vec::from_iter((0..functions.len()).filter(is_start)));
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut is_used[number], true) {
            let names = functions[number].code.references().map(|symbol| symbol.name());
            pending.extend(names.filter_map(|name| numbers.get(name.strip_suffix("·f").unwrap_or(name))));
        }
    }
    is_used
}

/// The lines and columns of those steps of a trail that are in the function's own declaration.
fn own_places(view: View, traced: &Traced, trail: &Trail) -> Vec<(u32, u32)> {
    let own = trail.0.iter().filter(|step| declaration_of(step.0) == declaration_of(traced.code.symbol));
    own.filter_map(|&step| Some(Spot::of(view, step)?.line_and_column())).collect()
}

/// The marks, and the escapes.
fn marks(view: View, traced: &Traced) -> (Vec<Mark>, Vec<Mark>) {
    let (mut marks, mut escapes) = (Vec::new(), Vec::new());
    for (trail, finding) in &traced.findings {
        let Some(mut mark) = words::describe(view, trail, finding) else { continue };
        if mark.kind == MarkKind::BoundsCheck {
            renamings(view, trail).for_each(|renaming| renaming.apply(&mut mark.message, &mut mark.reasons));
        }
        let own = declaration_of(traced.code.symbol);
        let is_own = |step: &&(Symbol, u32)| declaration_of(step.0) == own;
        let mut places = own_places(view, traced, trail);
        let (line, column) = places.pop().unwrap_or_default();
        let is_inside = trail.0.iter().rfind(|step| declaration_of(step.0).is_some()).is_some_and(|step| is_own(&step));
        if let (false, Some(spot), Some(step)) =
            (is_inside || mark.kind == MarkKind::Spill, Spot::last(view, trail), trail.0.last())
        {
            mark.reasons.insert(0, format!("it is in {}, inlined from {}", step.0, spot.place()));
        }
        mark.line = line;
        mark.site.outer_lines = places.into_iter().map(|(line, _)| line).collect();
        if let Finding::Call { callee, .. } = finding {
            (mark.site.callee, mark.site.is_written, mark.site.column) = (Some(*callee), is_inside, Some(column));
        }
        if let Finding::Helper { callee, escape } = finding
            && mark.kind == MarkKind::Allocation
            && (escape.is_some() || Helper::named(callee.name()) == Helper::Allocates)
        {
            escapes.push(mark.clone());
        }
        marks.push(mark);
    }
    escapes.extend(traced.leaks.iter().filter_map(|(param, way)| words::leak(view, traced.code.symbol, *param, way)));
    Mark::sort(&mut marks);
    (marks, escapes)
}
