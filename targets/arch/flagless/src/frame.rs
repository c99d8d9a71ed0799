//! Stack checks, prologues and epilogues.
//!
//! A frame holds the return address at its bottom. A signal may walk the stack at any instruction, so the stack
//! pointer moves in one step, and the return address is in its place by then.

use ingot_ssa::Ty;
use ingot_targets::{CheckStack, Frame, Label, Reg};

use crate::{Conventions, Emitter, fits_signed, table};

impl CheckStack for Emitter<'_> {
    fn subtract(&mut self, amount: i64) -> Reg {
        let Conventions { machine, temp, .. } = *self.conventions;
        self.add_constant(temp, machine.stack_pointer, -amount);
        temp
    }

    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg {
        let Conventions { machine, core, temp, .. } = *self.conventions;
        self.constant(machine.scratch, amount);
        self.branch_if(table::LTU, [machine.stack_pointer, machine.scratch], grow);
        self.op(core.sub, temp, &[machine.stack_pointer.into(), machine.scratch.into()]);
        temp
    }

    fn compare_with_guard(&mut self, lowest: Reg, grow: Label) {
        let Conventions { machine, g, .. } = *self.conventions;
        self.load(Ty::I64, machine.scratch, machine.at(g, self.asm.stack_guard()));
        self.branch_if(table::GEU, [machine.scratch, lowest], grow);
    }
}

impl Emitter<'_> {
    pub(crate) fn enter(&mut self, frame: &Frame) {
        let Conventions { machine, link, temp, offset_bits, .. } = *self.conventions;
        let (sp, step) = (machine.stack_pointer, -i64::from(frame.size));
        if step == 0 {
            return;
        }
        if fits_signed(step, offset_bits) {
            self.store(Ty::I64, link, machine.at(sp, step));
            // Preemption would build its own frame over that word.
            self.uninterruptible(|emit| emit.add_constant(sp, sp, step));
        } else {
            self.add_constant(temp, sp, step);
            self.store(Ty::I64, link, machine.at(temp, 0));
            self.op(table::MOVE, sp, &[temp.into()]);
        }
        self.asm.set_frame_depth(frame.size);
    }

    pub(crate) fn leave(&mut self, frame: &Frame) {
        let Conventions { machine, link, .. } = *self.conventions;
        if frame.size > 0 {
            self.load(Ty::I64, link, machine.at(machine.stack_pointer, 0));
            self.add_constant(machine.stack_pointer, machine.stack_pointer, frame.size.into());
            self.asm.set_frame_depth(0);
        }
        self.op(table::JUMP, Reg::NONE, &[link.into()]);
    }
}
