//! Stack checks, prologues and epilogues.
//!
//! A frame holds the return address at `0(R15)`. A signal may walk the stack at any instruction, so the stack
//! pointer moves in one step, and the return address is in its place by then.

use ingot_targets::{Asm, Frame, Label, Reg, STACK_GUARD, StackCheck};

use crate::emit::Emit;
use crate::regs::{BASE, G, LR, MACHINE, R1, SP};
use crate::table::{self, EQ, LT};

pub fn check_stack(asm: &mut Asm, check: StackCheck, grow: Label) {
    let grow_if = |asm: &mut Asm, mask, x: Reg, y: Reg| {
        asm.put(table::CLGRJ, mask, Reg::NONE, &[x.into(), y.into(), grow.into()]);
    };
    asm.load(8, R1, MACHINE.at(G, STACK_GUARD));
    match check {
        StackCheck::Small => return grow_if(asm, LT | EQ, SP, R1),
        StackCheck::Medium(amount) => asm.address(BASE, MACHINE.at(SP, -i64::from(amount))),
        StackCheck::Large(amount) => {
            asm.constant(BASE, amount.into());
            grow_if(asm, LT, SP, BASE);
            asm.compute(table::SUB, BASE, &[SP.into(), BASE.into()]);
        }
    }
    grow_if(asm, LT | EQ, BASE, R1);
}

pub fn enter(asm: &mut Asm, frame: &Frame) {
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

pub fn leave(asm: &mut Asm, frame: &Frame) {
    if !frame.is_leaf {
        asm.load(8, LR, MACHINE.at(SP, 0));
    }
    asm.address(SP, MACHINE.at(SP, frame.size.into()));
    asm.set_frame_depth(0);
    asm.compute(table::JMP, Reg::NONE, &[LR.into()]);
}
