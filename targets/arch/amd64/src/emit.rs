//! Emits single instructions.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Asm, Emit, Inst, Label, Operand, Reg};

use crate::regs::{AX, MACHINE};
use crate::{packed, table, x86};

/// The shared assembler, with amd64's instructions.
pub(crate) struct Emitter<'a>(pub &'a mut Asm);

impl Emit for Emitter<'_> {
    fn asm(&mut self) -> &mut Asm {
        self.0
    }
}

impl Emitter<'_> {
    pub(crate) fn bare(&mut self, op: Op) {
        self.inst(Inst::new(op, Ty::I32, &[]));
    }

    pub(crate) fn one(&mut self, op: Op, size: Ty, operand: impl Into<Operand>) {
        self.inst(Inst::new(op, size, &[operand.into()]));
    }

    pub(crate) fn two(&mut self, op: Op, size: Ty, first: impl Into<Operand>, second: impl Into<Operand>) {
        self.inst(Inst::new(op, size, &[first.into(), second.into()]));
    }

    /// Of one byte.
    pub(crate) fn nop(&mut self) {
        self.two(x86::XCHG, Ty::I32, AX, AX);
    }

    /// Fills `bytes` with few instructions that do nothing. An address that is not read gives each its length.
    pub(crate) fn pad(&mut self, mut bytes: u32) {
        while bytes > 0 {
            let length = if bytes == 10 || bytes == 11 { 7 } else { bytes.min(9) };
            let offset = match length {
                ..=3 => 0,
                4..=6 => 1,
                _ => 128,
            };
            let mut address = MACHINE.at(AX, offset);
            if matches!(length, 5 | 6 | 8 | 9) {
                (address.op, address.regs[1]) = (table::Idx1, AX);
            }
            match length {
                ..=2 => (0..length).for_each(|_| self.nop()),
                6 | 9 => self.one(x86::LONG_NOP, Ty::I16, address),
                _ => self.one(x86::LONG_NOP, Ty::I32, address),
            }
            bytes -= length;
        }
    }

    pub(crate) fn jump_if(&mut self, condition: i64, to: Label) {
        self.inst(Inst::new(x86::J, x86::SHORT, &[to.into()]).with_imm(condition));
    }
}

/// Zero-extends an integer.
pub(crate) fn load(asm: &mut Emitter, ty: Ty, to: Reg, from: Operand) {
    let op = match ty.size() {
        16 => x86::MOVUPS,
        32 => return asm.inst(Inst::new(packed::MOVDQU, ty, &[from, to.into()]).with_imm(packed::VEX)),
        _ if ty.is_float() => x86::MOVS,
        1 => x86::MOVBLZX,
        2 => x86::MOVWLZX,
        _ => x86::MOV,
    };
    asm.two(op, ty, from, to);
}

pub(crate) fn store(asm: &mut Emitter, ty: Ty, from: Operand, to: Operand) {
    match from {
        _ if ty == Ty::V128 => asm.two(x86::MOVUPS, ty, from, to),
        _ if ty == Ty::V256 => asm.inst(Inst::new(packed::MOVDQU, ty, &[from, to]).with_imm(packed::VEX)),
        Operand::Reg(_) if ty.is_float() => asm.two(x86::MOVS, ty, from, to),
        _ => asm.two(x86::MOV, int_of_size(ty.size().into()), from, to),
    }
}

pub(crate) fn int_of_size(bytes: i64) -> Ty {
    [Ty::I8, Ty::I16, Ty::I32, Ty::I64][bytes.trailing_zeros() as usize]
}
