//! What a listing says beside its instructions: where they come from, and what they cost.

use std::path::PathBuf;

use ingot_ssa::Symbol;
use ingot_toolchain::Result;
use serde::Serialize;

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

/// What became of an innermost loop.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// That of its test, or of the call that it was inlined at.
    pub line: u32,
    pub vectorized: bool,
    /// If it is not vectorized, this says what stopped that.
    pub message: String,
    /// As a mark's.
    #[serde(skip)]
    pub(crate) outer_lines: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RemarkKind {
    /// One that takes an instruction of its own.
    NilCheck,
    /// A conditional jump, other than that of a check, a write barrier or the prologue.
    Branch,
}

/// As a [`Mark`], for what costs less.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[non_exhaustive]
pub struct Remark {
    pub line: u32,
    pub kind: RemarkKind,
    pub message: String,
    pub reasons: Vec<String>,
    /// Its lines in the function literals that were inlined there.
    #[serde(skip)]
    pub(crate) inner_lines: Vec<u32>,
}

impl Remark {
    pub fn touches(&self, line: u32) -> bool {
        self.line == line || self.inner_lines.contains(&line)
    }
}

/// What ingot knows of one of its instructions.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Note {
    pub offset: u32,
    pub names: String,
    pub is_reload: bool,
    pub is_nil_check: bool,
    pub is_vector: bool,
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

/// What else is known of a function.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Hidden {
    /// The objects that move to the heap, and the parameters that leak.
    pub escapes: Vec<Mark>,
    /// The line and column of each call that gc says it inlined.
    pub inlined_calls: Vec<(u32, u32)>,
    pub loops: Vec<Loop>,
    pub remarks: Vec<Remark>,
    /// In order of offset.
    pub notes: Vec<Note>,
    /// The bounds checks that the declaration itself spells: where in the file each has its bracket.
    pub checks: Vec<u32>,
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
