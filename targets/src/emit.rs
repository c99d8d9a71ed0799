//! How every family emits instructions, and the one shape of a stack check.

use ingot_ssa::{Op, Ty};

use crate::{Asm, Inst, Label, Operand, Reg, StackCheck};

/// A family's emitter: the shared assembler, with that family's sequences as methods of its own.
pub trait Emit: Sized {
    fn asm(&mut self) -> &mut Asm;

    /// Every instruction passes through here, so a family can guard its temporary or merge neighbours.
    fn inst(&mut self, inst: Inst) {
        self.asm().emit(inst);
    }

    /// `result` is [`Reg::NONE`] for an instruction without one.
    fn op_imm(&mut self, op: Op, imm: i64, result: Reg, operands: &[Operand]) {
        self.inst(Inst::new(op, Ty::I64, operands).with_result(result).with_imm(imm));
    }

    fn op(&mut self, op: Op, result: Reg, operands: &[Operand]) {
        self.op_imm(op, 0, result, operands);
    }

    /// An instruction without a result.
    fn effect(&mut self, op: Op, operands: &[Operand]) {
        self.op(op, Reg::NONE, operands);
    }

    fn new_label(&mut self) -> Label {
        self.asm().new_label()
    }

    fn bind(&mut self, label: Label) {
        self.asm().bind(label);
    }

    /// As [`Asm::set_frame_depth`].
    fn set_frame_depth(&mut self, depth: u32) {
        self.asm().set_frame_depth(depth);
    }

    /// As [`Asm::uninterruptible`].
    fn uninterruptible(&mut self, emit: impl FnOnce(&mut Self)) {
        self.asm().notes.unsafe_depth += 1;
        emit(self);
        self.asm().notes.unsafe_depth -= 1;
    }
}

/// The steps of a stack check. The goroutine is not preempted during any of them.
pub trait CheckStack {
    /// For a machine that has a register to spare for the guard while the other steps run.
    fn load_guard_early(&mut self) {}
    /// Gives a register that holds the stack pointer less `amount`.
    fn subtract(&mut self, amount: i64) -> Reg;
    /// The same, but jumps to `grow` if that would wrap.
    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg;
    /// Jumps to `grow` if `lowest` is at or below the guard.
    fn compare_with_guard(&mut self, lowest: Reg, grow: Label);

    /// What [`Target::stack_check`](crate::Target::stack_check) emits.
    fn check_stack(&mut self, check: StackCheck, stack_pointer: Reg, grow: Label) {
        self.load_guard_early();
        let lowest = match check {
            StackCheck::Small => stack_pointer,
            StackCheck::Medium(amount) => self.subtract(amount.into()),
            StackCheck::Large(amount) => self.subtract_or_grow(amount.into(), grow),
        };
        self.compare_with_guard(lowest, grow);
    }
}
