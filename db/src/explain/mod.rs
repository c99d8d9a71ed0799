//! Marks: the bounds checks, allocations, calls and spills in a function, each with its line and its reasons.
//!
//! Invariant: a mark comes from the finished code. Where no reason is known the mark stands without one.

mod bounds;
mod helpers;
mod words;

use std::path::PathBuf;

use ingot_lower::{declaration_of, has_visible_body, root_of};
use ingot_opt::explain::Trail;
use ingot_ssa::{Pos, RuleName, Symbol};
use ingot_syntax::NodeId;
use ingot_targets::Code;
use serde::Serialize;

pub(crate) use self::bounds::Excerpt;
pub(crate) use self::helpers::Helper;
use crate::Body;
use crate::fault::contain;
use crate::pipeline::Stop;
use crate::pipeline::trace::{Finding, Traced, trace};
use crate::syntax::{Chunk, lines, parse};
use crate::types::{View, chunk};

/// Where in a callee an instruction comes from.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
pub struct Inlined {
    pub function: String,
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub line: u32,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
pub struct Rule {
    /// Such as `amd64.rules`.
    pub file: String,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarkKind {
    BoundsCheck,
    /// A call of the runtime that may allocate on the heap.
    Allocation,
    /// Any other call that returns, apart from those of write barriers and stack growth.
    Call,
    Spill,
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
pub struct Mark {
    pub kind: MarkKind,
    /// In the function's own declaration. That of a function literal stays its own where the literal is inlined.
    pub line: u32,
    pub message: String,
    pub reasons: Vec<String>,
    #[serde(skip)]
    pub(crate) site: Site,
}

/// What assertions need to know of a mark.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Site {
    /// The lines of the inlined calls in this declaration that lead to the mark's line.
    pub outer_lines: Vec<u32>,
    /// It is a call that the declaration itself spells, rather than the runtime's or an inlined callee's.
    pub is_written: bool,
    /// That of a written call's parenthesis, if it is known.
    pub column: Option<u32>,
    /// For a call that is not the runtime's: its callee, or `Some(None)` if it is indirect.
    pub callee: Option<Option<Symbol>>,
    /// gc inlined it through a function literal, and does not say from which of the literal's lines.
    pub is_unplaced: bool,
}

/// What else assertions need to know of a function.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Hidden {
    /// The objects that move to the heap, and the parameters that leak.
    pub escapes: Vec<Mark>,
    /// The line and column of each call that gc says it inlined.
    pub inlined_calls: Vec<(u32, u32)>,
}

impl Mark {
    pub(crate) fn new(kind: MarkKind, line: u32, message: String) -> Self {
        Self { kind, line, message, reasons: Vec::new(), site: Site::default() }
    }

    /// Whether it is on this line, or in a function literal that is inlined there.
    pub fn touches(&self, line: u32) -> bool {
        self.line == line || self.site.outer_lines.contains(&line)
    }

    pub(crate) fn sort(marks: &mut Vec<Self>) {
        marks.sort_by(|a, b| (a.line, a.kind, &a.message, &a.reasons).cmp(&(b.line, b.kind, &b.message, &b.reasons)));
        marks.dedup();
    }
}

impl Body {
    /// The objects that move to the heap, and the parameters that leak. Empty unless reasons were asked for.
    pub fn escapes(&self) -> &[Mark] {
        &self.hidden.escapes
    }
}

/// A node of a function that has source.
#[derive(Clone, Copy)]
struct Spot<'db> {
    view: View<'db>,
    chunk: Chunk<'db>,
    node: NodeId,
}

impl<'db> Spot<'db> {
    fn of(view: View<'db>, (function, node): (Symbol, u32)) -> Option<Self> {
        Some(Self { view, chunk: chunk(view.db, view.decl(declaration_of(function)?))?, node: NodeId(node) })
    }

    /// The innermost step of a trail that has source.
    fn last(view: View<'db>, trail: &Trail) -> Option<Self> {
        trail.0.iter().rev().find_map(|&step| Self::of(view, step))
    }

    fn excerpt(self) -> Excerpt<'db> {
        let (db, parsed) = (self.view.db, parse(self.view.db, self.chunk));
        let text = &self.chunk.file(db).text(db)[self.chunk.range(db).start as usize..];
        Excerpt { tree: &parsed.tree, nodes: &parsed.source_map, text }
    }

    fn line_and_column(self) -> (u32, u32) {
        let db = self.view.db;
        let offset = self.chunk.range(db).start + parse(db, self.chunk).source_map.anchor(self.node);
        let lines = lines(db, self.chunk.file(db));
        (lines.line(offset), lines.column(offset))
    }

    /// Such as `sum.go:12`.
    fn place(self) -> String {
        let path = self.chunk.file(self.view.db).path(self.view.db);
        format!("{}:{}", path.file_name().unwrap_or_default().display(), self.line_and_column().0)
    }
}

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

/// Adds rules and marks to the bodies of a root and of its closures, which are in the order of `symbols`.
pub(crate) fn add_reasons(view: View, symbols: &[Symbol], bodies: &mut [Option<Result<Body, Stop>>]) {
    let traced = trace(view.db, view.item(symbols[0]));
    let is_used = traced.as_ref().map(|traced| used(traced)).unwrap_or_default();
    for (index, slot) in bodies.iter_mut().enumerate() {
        let Some(Ok(body)) = slot else { continue };
        let outcome = traced.as_ref().map_err(Stop::from).and_then(|traced| {
            let traced = &traced[index];
            for (instruction, names) in body.instructions[1..].iter_mut().zip(&traced.rules) {
                instruction.rules = names.iter().map(|&name| rule(view, name)).collect();
            }
            // A closure that was inlined wherever it is called never runs; its callers have its marks.
            if is_used[index] {
                (body.marks, body.hidden.escapes) = contain(view.db, "the explanation", || marks(view, traced))?;
            }
            Ok(())
        });
        if let Err(stop) = outcome {
            *slot = Some(Err(stop));
        }
    }
}

/// The marks of any function whose code ingot makes.
pub(crate) fn marks_of(view: View, function: Symbol) -> Option<Vec<Mark>> {
    let traced = has_visible_body(&view, function).then(|| trace(view.db, view.item(root_of(function))))?;
    Some(marks(view, traced.as_ref().ok()?.iter().find(|traced| traced.symbol == function)?).0)
}

fn rule(View { db, config }: View, name: RuleName) -> Rule {
    let RuleName { file, line, text } = crate::rules::locate(db, config.setup(db).target, name);
    Rule { file: file.to_string(), line, text: text.to_string() }
}

/// For a root and each of its closures, whether it may run. One that was inlined does only if code refers to it.
/// Any other may be reached through static data.
fn used(functions: &[Traced]) -> Vec<bool> {
    let numbers: rustc_hash::FxHashMap<&str, usize> = functions.iter().map(|it| it.symbol.name()).zip(0..).collect();
    let inlined: rustc_hash::FxHashSet<Symbol> = functions.iter().flat_map(|it| &it.inlined).copied().collect();
    let is_start = |&number: &usize| number == 0 || !inlined.contains(&functions[number].symbol);
    let (mut is_used, mut pending) =
        (vec![false; functions.len()], Vec::from_iter((0..functions.len()).filter(is_start)));
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut is_used[number], true) {
            let names = functions[number].references.iter().map(|symbol| symbol.name());
            pending.extend(names.filter_map(|name| numbers.get(name.strip_suffix("·f").unwrap_or(name))));
        }
    }
    is_used
}

/// The marks, and the escapes.
fn marks(view: View, traced: &Traced) -> (Vec<Mark>, Vec<Mark>) {
    let (mut marks, mut escapes) = (Vec::new(), Vec::new());
    for (trail, finding) in &traced.findings {
        let Some(mut mark) = words::describe(view, trail, finding) else { continue };
        let own = declaration_of(traced.symbol);
        let is_own = |step: &&(Symbol, u32)| declaration_of(step.0) == own;
        let mut places: Vec<_> =
            trail.0.iter().filter(is_own).filter_map(|&step| Some(Spot::of(view, step)?.line_and_column())).collect();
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
    escapes.extend(traced.leaks.iter().filter_map(|(param, way)| words::leak(view, traced.symbol, *param, way)));
    Mark::sort(&mut marks);
    (marks, escapes)
}
