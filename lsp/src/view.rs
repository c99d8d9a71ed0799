//! What there is to show of one declaration on one side: its code, its last good code, or why it has none.
//!
//! Invariant: code that was not made from the present text is always marked stale.

use std::sync::Arc;

use ingot_db::{Compiler, Declaration, Instruction, Listing};

use crate::context::{Context, Document, Side};
use crate::memory::{Compiled, Function};

const NO_INSTANCE: &str = "it is generic, and neither the package nor its tests instantiate it";
const WAITING: &str = "gc is still compiling";

/// How much work a view is worth.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Depth {
    /// Instructions only.
    Code,
    /// With marks, rules and where inlined code came from.
    Reasons,
    /// The same, and if it is broken, an earlier text may be compiled. For the one declaration that the user asks about.
    Closeup,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Lack {
    NoInstance,
    Waiting,
    Error(String),
}

impl Lack {
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::NoInstance => NO_INSTANCE,
            Self::Waiting => WAITING,
            Self::Error(message) => message,
        }
    }
}

pub(crate) struct View {
    pub side: Side,
    pub code: Arc<Compiled>,
    /// Why some or all of the present text has no code.
    pub lack: Option<Lack>,
    pub is_stale: bool,
    first_line: u32,
    /// If it is stale: see [`Compiled::follow`].
    moves: Vec<u32>,
}

impl View {
    pub(crate) fn new(cx: &Context, document: &Document, declaration: &Declaration, side: &Side, depth: Depth) -> Self {
        let (path, memory, first_line) = (&*document.path, &cx.shared.memory, *declaration.lines.start());
        let (listings, lack) = list(cx, document, first_line, side, depth)
            .map_or_else(|lack| (Vec::new(), Some(lack)), |listings| (listings, None));
        let (code, error) = Compiled::new(declaration, &document.text, listings);
        let has_no_instance = || code.functions.is_empty() && cx.db.is_generic_at(&side.unit, path, first_line);
        let lack = lack.or(error.map(Lack::Error)).or_else(|| has_no_instance().then_some(Lack::NoInstance));
        let view = Self { side: side.clone(), code: code.into(), lack, is_stale: false, first_line, moves: Vec::new() };
        match &view.lack {
            None => {
                memory.keep(path, declaration, side, view.code.clone());
                return view;
            }
            // Unless what instantiates it is being edited, it has rightly lost its code.
            Some(Lack::NoInstance) if cx.db.check_file(&side.unit, path).is_empty() => return view,
            Some(_) if depth == Depth::Closeup && side.compiler == Compiler::Ingot => {
                compile_earlier_text(cx, document, declaration, side);
            }
            Some(_) => {}
        }
        match memory.recall(path, declaration, side).filter(|good| !good.functions.is_empty()) {
            Some(good) => Self { moves: good.follow(&view.code.source), code: good, is_stale: true, ..view },
            None => view,
        }
    }

    /// Where a line of the code stands in the present text.
    pub(crate) fn present_line(&self, line: u32) -> u32 {
        let index = line.saturating_sub(self.code.first_line);
        self.first_line + if self.is_stale { self.moves.get(index as usize).copied().unwrap_or(0) } else { index }
    }

    /// Each function that has instructions on a line of the present text, with those.
    pub(crate) fn on_line(&self, line: u32) -> Vec<(&Function, Vec<&Instruction>)> {
        let is_there = |instruction: &&Instruction| self.present_line(instruction.line) == line;
        let each =
            self.code.functions.iter().map(|it| (it, Vec::from_iter(it.body.instructions.iter().filter(is_there))));
        each.filter(|(_, instructions)| !instructions.is_empty()).collect()
    }

    /// A sentence on what is amiss, if anything is.
    pub(crate) fn warning(&self) -> Option<String> {
        let reason = self.lack.as_ref()?.reason();
        Some(match (self.is_stale, self.code.functions.is_empty()) {
            (true, _) => format!("stale, the last good listing: {reason}"),
            (false, true) => format!("no code: {reason}"),
            (false, false) => format!("incomplete: {reason}"),
        })
    }
}

fn list(cx: &Context, document: &Document, line: u32, side: &Side, depth: Depth) -> Result<Vec<Listing>, Lack> {
    let (unit, path) = (&side.unit, &document.path);
    Ok(match side.compiler {
        Compiler::Ingot if depth == Depth::Code => cx.db.list_file(unit, path, Some(line)),
        Compiler::Ingot => cx.db.explain_file(unit, path, Some(line)),
        Compiler::Gc => {
            let output = cx.shared.gc.output(cx, unit).ok_or(Lack::Waiting)?;
            output.map_err(|failure| Lack::Error(failure.message))?.list_file(path, Some(line))
        }
    })
}

/// Code is made only on request, so the declaration may have been good since it was last looked at.
fn compile_earlier_text(cx: &Context, document: &Document, declaration: &Declaration, side: &Side) -> Option<()> {
    let (path, memory) = (&document.path, &cx.shared.memory);
    let _turn = memory.searching.lock();
    let text = memory.later_text(path, declaration, side).filter(|text| *text != document.text)?;
    let past = cx.db.with_other_text(path, text.clone().into());
    let is_same = |old: &Declaration| old.name == declaration.name && old.ordinal == declaration.ordinal;
    let old = past.declarations(path).into_iter().find(is_same)?;
    let (code, error) = Compiled::new(&old, &text, past.list_file(&side.unit, path, Some(*old.lines.start())));
    error.is_none().then(|| memory.keep(path, declaration, side, code.into()))
}

/// The declaration on a line.
pub(crate) fn declaration_at(cx: &Context, document: &Document, line: u32) -> Option<Declaration> {
    cx.db.declarations(&document.path).into_iter().rfind(|declaration| declaration.lines.contains(&line))
}

/// What the user should know of all code on a side: that rules are left out, or which library is in use.
pub(crate) fn caveats(cx: &Context, side: &Side) -> Vec<String> {
    let mistakes = if side.compiler == Compiler::Ingot { cx.db.rule_mistakes(side.unit.target()) } else { Vec::new() };
    let rules = mistakes.first().map(|first| format!("Rules with mistakes are left out: {first}"));
    let toolchain = cx.db.caveat().ok().flatten().map(|words| format!("{}{}.", words[..1].to_uppercase(), &words[1..]));
    rules.into_iter().chain(toolchain.filter(|_| side.compiler == Compiler::Ingot)).collect()
}
