//! Stack checks, prologues and epilogues.
//!
//! A frame holds the return address at `0(RSP)` and the caller's frame pointer just below that, in the word that
//! each frame leaves free at its top. A signal may walk the stack at any instruction, so the stack pointer moves
//! in one step, and the return address is in its place by then.

use ingot_targets::{CheckStack, Emit, Frame, Label, Reg};

use crate::emit::{Emitter, at, folded};
use crate::regs::{BARRIER_BUFFER, FP, G, LR, R16, SP, TMP};
use crate::{block, table};

/// The largest aligned step that a store or a load can move its base by.
const MAX_PUSH: i64 = 240;

impl CheckStack for Emitter<'_> {
    fn load_guard_early(&mut self) {
        let guard = at(G, self.asm().stack_guard());
        self.load(8, R16, guard);
    }

    fn subtract(&mut self, amount: i64) -> Reg {
        self.add_constant(TMP, SP, -amount);
        TMP
    }

    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg {
        self.constant(TMP, amount);
        self.op(table::SUBS, TMP, &[SP.into(), TMP.into()]);
        self.branch_if(table::LO, grow);
        TMP
    }

    fn compare_with_guard(&mut self, lowest: Reg, grow: Label) {
        self.effect(table::CMP, &[lowest.into(), R16.into()]);
        self.branch_if(table::LS, grow);
    }
}

pub(crate) fn enter(asm: &mut Emitter, frame: &Frame) {
    let size = i64::from(frame.size);
    if size == 0 {
        return;
    }
    if size <= MAX_PUSH {
        asm.store(8, LR, folded(table::AtNext, SP, -size));
        asm.set_frame_depth(frame.size);
        asm.store(8, FP, at(SP, -8));
    } else {
        // Preemption would build its own frame over the two words.
        asm.uninterruptible(|asm| {
            asm.add_constant(R16, SP, -size);
            asm.store_pair(8, [FP, LR], at(R16, -8));
            asm.op(table::MOVD, SP, &[R16.into()]);
        });
        asm.set_frame_depth(frame.size);
    }
    asm.add_constant(FP, SP, -8);
}

pub(crate) fn leave(asm: &mut Emitter, frame: &Frame) {
    let size = i64::from(frame.size);
    if size > MAX_PUSH {
        asm.load_pair(8, [FP, LR], at(SP, -8));
        asm.add_constant(SP, SP, size);
    } else if size > 0 {
        asm.load(8, FP, at(SP, -8));
        asm.load(8, LR, folded(table::AtThenNext, SP, size));
    }
    asm.set_frame_depth(0);
    asm.effect(table::RET, &[]);
}

pub(crate) fn clear(asm: &mut Emitter, offset: i64, size: i64) {
    if size <= block::MAX_UNROLLED {
        block::clear(asm, at(SP, offset), size, R16);
    } else {
        block::clear_in_loop(asm, at(SP, offset), size, [R16, BARRIER_BUFFER]);
    }
}
