//! Entering and leaving a function, and the other sequences that the runtime prescribes.

use ingot_abi::cgo;
use ingot_ssa::{Symbol, Ty};
use ingot_targets::{CheckStack, Emit, Frame, Label, Reg, barrier_flag};

use crate::emit::Emitter;
use crate::regs::{BP, G, MACHINE, SP, ZERO};
use crate::x86::{self, cc};

impl CheckStack for Emitter<'_> {
    fn subtract(&mut self, amount: i64) -> Reg {
        self.two(x86::LEA, Ty::I64, MACHINE.at(SP, -amount), MACHINE.scratch);
        MACHINE.scratch
    }

    fn subtract_or_grow(&mut self, amount: i64, grow: Label) -> Reg {
        self.two(x86::MOV, Ty::I64, SP, MACHINE.scratch);
        self.two(x86::SUB, Ty::I64, amount, MACHINE.scratch);
        self.jump_if(cc::CS, grow);
        MACHINE.scratch
    }

    fn compare_with_guard(&mut self, lowest: Reg, grow: Label) {
        let guard = MACHINE.at(G, self.asm().stack_guard());
        self.two(x86::CMP, Ty::I64, lowest, guard);
        self.jump_if(cc::LS, grow);
    }
}

pub(crate) fn enter(asm: &mut Emitter, frame: &Frame) {
    if frame.size == 0 {
        return;
    }
    asm.one(x86::PUSHQ, Ty::I64, BP);
    asm.set_frame_depth(8);
    asm.two(x86::MOV, Ty::I64, SP, BP);
    if frame.size > 8 {
        asm.two(x86::SUB, Ty::I64, i64::from(frame.size - 8), SP);
        asm.set_frame_depth(frame.size);
    }
}

pub(crate) fn leave(asm: &mut Emitter, frame: &Frame) {
    if frame.size > 8 {
        asm.two(x86::ADD, Ty::I64, i64::from(frame.size - 8), SP);
        asm.set_frame_depth(8);
    }
    if frame.size > 0 {
        asm.one(x86::POPQ, Ty::I64, BP);
        asm.set_frame_depth(0);
    }
    asm.bare(x86::RET);
}

pub(crate) fn restore_fixed_registers(asm: &mut Emitter, is_for_library: bool) {
    asm.two(x86::XORPS, Ty::F64, ZERO, ZERO);
    if is_for_library {
        asm.two(x86::MOV, Ty::I64, MACHINE.at_symbol(Symbol::variable(cgo::THREAD_G), 0), G);
    }
    asm.two(x86::LOAD_G, Ty::I64, MACHINE.at(if is_for_library { G } else { Reg::NONE }, 0), G);
}

pub(crate) fn branch_on_barrier(asm: &mut Emitter, when: bool, to: Label) {
    asm.two(x86::CMP, Ty::I32, MACHINE.at_symbol(barrier_flag(), 0), 0);
    asm.jump_if(if when { cc::NE } else { cc::EQ }, to);
}
