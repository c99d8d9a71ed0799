//! Finds the branches and nil checks of finished code, and says why each is there.

use std::path::Path;

use ingot_opt::explain::Kept;
use ingot_ssa::{Op, OpFlags, OpTable};

use crate::flow::{Cold, Flow};
use crate::listing::{Body, Instruction};
use crate::marks::{Remark, RemarkKind};

pub(crate) const NIL_CHECK_REASON: &str =
    "it is free only where a load or a store within 4096 bytes of the pointer follows, with no other effect between";

impl Remark {
    pub(crate) fn at(
        instruction: &Instruction,
        file: &Path,
        kind: RemarkKind,
        message: String,
        reasons: Vec<String>,
    ) -> Self {
        let inner_lines = instruction.inlined.iter().filter(|it| it.file == file).map(|it| it.line).collect();
        Self { line: instruction.line, kind, message, reasons, inner_lines }
    }

    pub(crate) fn sort(remarks: &mut Vec<Self>) {
        remarks.sort_unstable();
        remarks.dedup();
    }
}

/// `why` gives what the compiler says of a branch.
pub(crate) fn branches(body: &Body, file: &Path, why: impl Fn(&Instruction) -> Option<String>) -> Vec<Remark> {
    let flow = Flow::new(body);
    let is_wanted = |&place: &usize| {
        let is_compilers_own = matches!(flow.cold(place), Some(Cold::Check | Cold::StackGrowth | Cold::Barrier));
        flow.instructions[place].is_branch() && !flow.is_check(place) && !is_compilers_own
    };
    let describe = |place: usize| {
        let instruction = flow.instructions[place];
        let reason = match flow.guarded(place) {
            _ if instruction.is_table_jump() => Some("it goes by a table to one of a switch's cases".into()),
            Some(cold) => Some(format!("one of its ways leads to {}", cold.words())),
            None if flow.ends_loop(place) => Some("it decides whether a loop goes on".into()),
            None => why(instruction),
        };
        let origin = instruction.origin().map(|origin| format!("it is in {origin}"));
        Remark::at(
            instruction,
            file,
            RemarkKind::Branch,
            "a branch remains".into(),
            origin.into_iter().chain(reason).collect(),
        )
    };
    (0..flow.instructions.len()).filter(is_wanted).map(describe).collect()
}

pub(super) fn in_words(kept: Kept) -> String {
    match kept {
        Kept::Effect(op) => format!("one of its arms {}, which may not run on the other path", deed(op)),
        Kept::Costly { most } => format!("an arm has more than {most} operations, and a choice would run both"),
        Kept::Predicted => "one of its ways is known to be rare, so it should be predicted".into(),
        Kept::ManyChoices { most } => format!("its arms set more than {most} variables, and each would need a choice"),
        Kept::FeedsLoad => "what it chooses goes into an address, and the load would have to wait for a choice".into(),
        Kept::NoInstruction => "this target has no conditional move for such a value".into(),
        _ => "its ways do not meet again at once: one returns, leaves a loop or branches again".into(),
    }
}

fn deed(op: Op) -> &'static str {
    match op {
        Op::Load => "reads memory",
        Op::Store | Op::Move | Op::Zero => "writes memory",
        Op::CheckBounds => "checks an index",
        Op::Check | Op::NilCheck => "may panic",
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::FSqrt => "divides or takes a root",
        _ if OpTable::GENERIC.info(op).flags.contains(OpFlags::CALL) => "makes a call",
        _ => "has an operation with an effect",
    }
}
