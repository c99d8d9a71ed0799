//! Stack checks, prologues and epilogues.
//!
//! A frame holds the return address at `0(R1)`. A signal may walk the stack at any instruction, so one store
//! both puts it there and moves the stack pointer.

use ingot_targets::rows::fits;
use ingot_targets::{CheckStack, Emit, Frame, Label, Reg};

use crate::emit::{Emitter, at, indexed};
use crate::regs::{G, LR, R12, SP, TMP};
use crate::table;

impl CheckStack for Emitter<'_> {
    fn load_guard_early(&mut self) {
        let guard = at(G, self.asm().stack_guard());
        self.load(8, R12, guard);
    }

    fn subtract(&mut self, amount: i64) -> Reg {
        self.add_constant(TMP, SP, -amount);
        TMP
    }

    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg {
        self.constant(TMP, amount);
        self.effect(table::CMPU, &[SP.into(), TMP.into()]);
        self.branch_if(table::LT, grow);
        self.op(table::SUB, TMP, &[SP.into(), TMP.into()]);
        TMP
    }

    fn compare_with_guard(&mut self, lowest: Reg, grow: Label) {
        self.effect(table::CMPU, &[lowest.into(), R12.into()]);
        self.branch_if(table::LE, grow);
    }
}

impl Emitter<'_> {
    pub(crate) fn enter(&mut self, frame: &Frame) {
        let step = -i64::from(frame.size);
        if step == 0 {
            return;
        }
        self.copy(R12, LR);
        let bottom = if fits(step, 16) { at(SP, step) } else { indexed(TMP, SP) };
        if bottom.op == table::AtIndex {
            self.constant(TMP, step);
        }
        self.effect(table::MOVDU, &[bottom.into(), R12.into()]);
        self.set_frame_depth(frame.size);
    }

    pub(crate) fn leave(&mut self, frame: &Frame) {
        if frame.size != 0 {
            if !frame.is_leaf {
                self.load(8, TMP, at(SP, 0));
                self.copy(LR, TMP);
            }
            self.add_constant(SP, SP, frame.size.into());
        }
        self.set_frame_depth(0);
        self.effect(table::JMP, &[LR.into()]);
    }
}
