//! Stack checks, prologues and epilogues.
//!
//! A frame holds the return address at `0(R15)`. A signal may walk the stack at any instruction, so the stack
//! pointer moves in one step, and the return address is in its place by then.

use ingot_targets::{CheckStack, Emit, Frame, Label, Reg};

use crate::emit::Emitter;
use crate::regs::{BASE, G, LR, MACHINE, R1, SP};
use crate::table::{self, EQ, LT};

impl CheckStack for Emitter<'_> {
    fn load_guard_early(&mut self) {
        let guard = MACHINE.at(G, self.asm().stack_guard());
        self.load(8, R1, guard);
    }

    fn subtract(&mut self, amount: i64) -> Reg {
        self.address(BASE, MACHINE.at(SP, -amount));
        BASE
    }

    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg {
        self.constant(BASE, amount);
        self.op_imm(table::CLGRJ, LT, Reg::NONE, &[SP.into(), BASE.into(), grow.into()]);
        self.op(table::SUB, BASE, &[SP.into(), BASE.into()]);
        BASE
    }

    fn compare_with_guard(&mut self, lowest: Reg, grow: Label) {
        self.op_imm(table::CLGRJ, LT | EQ, Reg::NONE, &[lowest.into(), R1.into(), grow.into()]);
    }
}

pub(crate) fn enter(asm: &mut Emitter, frame: &Frame) {
    if frame.size == 0 {
        return;
    }
    let bottom = MACHINE.at(SP, -i64::from(frame.size));
    // Preemption would build its own frame over the return address.
    asm.uninterruptible(|asm| {
        let bottom = asm.reach(bottom);
        asm.store(8, LR, bottom);
        asm.address(SP, bottom);
    });
    asm.set_frame_depth(frame.size);
}

pub(crate) fn leave(asm: &mut Emitter, frame: &Frame) {
    if !frame.is_leaf {
        asm.load(8, LR, MACHINE.at(SP, 0));
    }
    asm.address(SP, MACHINE.at(SP, frame.size.into()));
    asm.set_frame_depth(0);
    asm.effect(table::JMP, &[LR.into()]);
}
