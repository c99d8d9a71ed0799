//! What there is to show of one declaration on one side: its code, its last good code, or why it has none.
//!
//! Invariant: code that was not made from the present text is always marked stale.

use std::sync::Arc;

use ingot_db::tuning::Shares;
use ingot_db::{Body, Compiler, Declaration, Instruction, Listing};

use crate::context::{Context, Document, Side};
use crate::memory::{Compiled, Function};

const NO_INSTANCE: &str = "it is generic, and nothing in the workspace instantiates it";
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
    /// It has code, but not what it will have. This says why.
    BrokenCallee(String),
}

impl Lack {
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::NoInstance => NO_INSTANCE,
            Self::Waiting => WAITING,
            Self::Error(message) | Self::BrokenCallee(message) => message,
        }
    }
}

pub(crate) struct View {
    pub side: Side,
    pub code: Arc<Compiled>,
    /// Why some or all of the present text has no code.
    pub lack: Option<Lack>,
    pub is_stale: bool,
    /// What it is, if it is other code than the present, to compare with.
    pub title: Option<&'static str>,
    /// What the profile has to say if it has nothing of this package.
    pub profile_lack: Option<String>,
    first_line: u32,
    /// If it is of another text: see [`Compiled::follow`].
    moves: Vec<u32>,
}

impl View {
    pub(crate) fn new(cx: &Context, document: &Document, declaration: &Declaration, side: &Side, depth: Depth) -> Self {
        let (path, memory, first_line) = (&*document.path, &cx.shared.memory, *declaration.lines.start());
        let (mut listings, mut lack) = list(cx, document, first_line, side, depth)
            .map_or_else(|lack| (Vec::new(), Some(lack)), |listings| (listings, None));
        keep_picked(cx, document, declaration, &mut listings);
        let is_sound = side.compiler == Compiler::Ingot && listings.iter().all(|it| it.body.is_ok());
        if let Some(callee) = is_sound.then(|| cx.db.broken_callee(&side.unit, path, first_line)).flatten() {
            listings.iter_mut().flat_map(|it| &mut it.body).for_each(Body::drop_marks);
            lack = Some(Lack::BrokenCallee(format!("{callee} has errors, so this code will change, and has no marks")));
        }
        let samples = cx.session.profile.samples.as_deref();
        let profile_lack =
            samples.zip(listings.first()).filter(|_| depth == Depth::Closeup).and_then(|(it, first)| it.lack_of(first));
        let (code, error) = Compiled::new(declaration, &document.text, listings, samples);
        let has_no_instance = || code.functions.is_empty() && cx.db.is_generic_at(&side.unit, path, first_line);
        let lack = lack.or(error.map(Lack::Error)).or_else(|| has_no_instance().then_some(Lack::NoInstance));
        let (side, code) = (side.clone(), code.into());
        let view = Self { side, code, lack, is_stale: false, title: None, profile_lack, first_line, moves: Vec::new() };
        let side = &view.side;
        match &view.lack {
            None => {
                memory.keep(path, declaration, side, view.code.clone());
                return view;
            }
            Some(Lack::BrokenCallee(_)) => return view,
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

    /// The same declaration before its last edit. `None` if it has had none.
    pub(crate) fn before_edit(&self, cx: &Context, document: &Document, declaration: &Declaration) -> Option<Self> {
        let code = cx.shared.memory.before_edit(&document.path, declaration, &self.side)?;
        Some(self.other(code, &document.text[declaration.bytes.clone()], "before the last edit"))
    }

    /// The same text, without the user's rules.
    pub(crate) fn with_built_in_rules(&self, cx: &Context, document: &Document, declaration: &Declaration) -> Self {
        let (Side { unit, .. }, revision, cache) = (&self.side, cx.session.source_revision, &cx.shared.built_in);
        let key = (document.path.clone(), unit.clone(), self.first_line);
        cache.retain(|_, known| known.0 >= revision);
        let known = cache.get(&key).filter(|known| known.0 == revision).map(|known| known.1.clone());
        let code = known.unwrap_or_else(|| {
            let mut listings = cx.db.with_built_in_rules().list_file(unit, &document.path, Some(self.first_line));
            keep_picked(cx, document, declaration, &mut listings);
            Compiled::new(declaration, &document.text, listings, None).0.into()
        });
        cache.insert(key, (revision, code.clone()));
        self.other(code, &document.text[declaration.bytes.clone()], "built-in rules")
    }

    fn other(&self, code: Arc<Compiled>, present: &str, title: &'static str) -> Self {
        let (side, moves, title) = (self.side.clone(), code.follow(present), Some(title));
        Self { side, code, lack: None, is_stale: false, title, profile_lack: None, first_line: self.first_line, moves }
    }

    /// The profile's, unless the code is not the present.
    pub(crate) fn shares<'a>(&self, function: &'a Function) -> Option<&'a Shares> {
        function.shares.as_ref().filter(|_| !self.is_stale && self.title.is_none())
    }

    /// Where a line of the code stands in the present text.
    pub(crate) fn present_line(&self, line: u32) -> u32 {
        let index = line.saturating_sub(self.code.first_line);
        self.first_line
            + if self.moves.is_empty() { index } else { self.moves.get(index as usize).copied().unwrap_or(0) }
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

/// Those of an instance or of its closures. gc's shapes go by the types that they stand for.
pub(crate) fn type_arguments(name: &str) -> Option<String> {
    Some(name.split_once('[')?.1.rsplit_once(']')?.0.replace("go.shape.", ""))
}

/// Drops the other instances, if one was picked and still exists.
fn keep_picked(cx: &Context, document: &Document, declaration: &Declaration, listings: &mut Vec<Listing>) {
    let picked = cx.session.instances.get(&(document.path.clone(), declaration.name.clone()));
    let is_picked = |listing: &Listing| picked.is_some() && type_arguments(&listing.name).as_ref() == picked;
    if listings.iter().any(is_picked) {
        listings.retain(is_picked);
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
    let (code, error) = Compiled::new(&old, &text, past.list_file(&side.unit, path, Some(*old.lines.start())), None);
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
