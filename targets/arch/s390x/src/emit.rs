//! Emits single instructions, and the short sequences that stand in where an operand is out of range.
//!
//! Invariant: none of these changes the condition code.

use ingot_ssa::Op;
use ingot_targets::rows::{by_size, fits};
use ingot_targets::{Asm, Emit, Folded, Label, Reg};

use crate::regs::{BASE, FLOATS, MACHINE, TMP};
use crate::table;

/// Whether an instruction with no index and an offset of 12 bits can take the address.
pub(crate) fn is_short(address: Folded) -> bool {
    address.op == table::At && address.symbol.is_none() && address.imm >> 12 == 0
}

/// The shared assembler, with s390x's instructions.
pub(crate) struct Emitter<'a>(pub &'a mut Asm);

impl Emit for Emitter<'_> {
    fn asm(&mut self) -> &mut Asm {
        self.0
    }
}

impl Emitter<'_> {
    pub(crate) fn branch_if(&mut self, condition: i64, to: Label) {
        self.op_imm(table::BRC, condition, Reg::NONE, &[to.into()]);
    }

    pub(crate) fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.op(if FLOATS.contains(to) { table::FMOVD } else { table::MOVD }, to, &[from.into()]);
        }
    }

    pub(crate) fn constant(&mut self, to: Reg, value: i64) {
        self.op(table::MOVD, to, &[value.into()]);
    }

    /// 1 if the condition holds, else 0.
    pub(crate) fn set(&mut self, to: Reg, condition: i64) {
        self.constant(to, 0);
        self.constant(TMP, 1);
        self.op_imm(table::LOCGR, condition, to, &[to.into(), TMP.into()]);
    }

    /// An address that one instruction can take, perhaps through `BASE`.
    pub(crate) fn reach(&mut self, address: Folded) -> Folded {
        if address.symbol.is_some() || fits(address.imm, 20) {
            return address;
        }
        self.constant(BASE, address.imm);
        Folded { op: table::AtIndex, regs: [address.regs[0], BASE], imm: 0, symbol: None }
    }

    /// Changes `to` once, so that it never holds half of an address or of a frame.
    pub(crate) fn address(&mut self, to: Reg, address: Folded) {
        if address == MACHINE.at(address.regs[0], 0) {
            return self.copy(to, address.regs[0]);
        }
        self.load_by(table::MOVD, to, address);
    }

    pub(crate) fn load_by(&mut self, op: Op, to: Reg, address: Folded) {
        let address = self.reach(address);
        self.op(op, to, &[address.into()]);
    }

    pub(crate) fn store_by(&mut self, op: Op, from: Reg, address: Folded) {
        let address = self.reach(address);
        self.effect(op, &[address.into(), from.into()]);
    }

    pub(crate) fn load(&mut self, size: i64, to: Reg, address: Folded) {
        let rows = match FLOATS.contains(to) {
            true => [table::FMOVSload, table::FMOVSload, table::FMOVSload, table::FMOVDload],
            false => [table::MOVBZload, table::MOVHZload, table::MOVWZload, table::MOVDload],
        };
        self.load_by(by_size(size, rows), to, address);
    }

    pub(crate) fn store(&mut self, size: i64, from: Reg, address: Folded) {
        let rows = match FLOATS.contains(from) {
            true => [table::FMOVSstore, table::FMOVSstore, table::FMOVSstore, table::FMOVDstore],
            false => [table::MOVBstore, table::MOVHstore, table::MOVWstore, table::MOVDstore],
        };
        self.store_by(by_size(size, rows), from, address);
    }

    /// `value` fits in 16 signed bits.
    pub(crate) fn store_constant(&mut self, size: i64, value: i64, address: Folded) {
        if !is_short(address) {
            self.constant(TMP, value);
            return self.store(size, TMP, address);
        }
        let op = by_size(size, [table::MOVBconstant, table::MOVHconstant, table::MOVWconstant, table::MOVDconstant]);
        self.effect(op, &[address.into(), value.into()]);
    }
}
