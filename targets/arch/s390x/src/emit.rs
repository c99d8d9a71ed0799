//! Emits single instructions, and the short sequences that stand in where an operand is out of range.
//!
//! Invariant: none of these changes the condition code.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Asm, Folded, Inst, Label, Operand, Reg};

use crate::regs::{BASE, FLOATS, MACHINE, TMP};
use crate::table::{self, fits};

/// The one among the rows for 1, 2, 4 and 8 bytes.
pub fn sized(size: i64, rows: [Op; 4]) -> Op {
    rows[size.ilog2() as usize]
}

/// Whether an instruction with no index and an offset of 12 bits can take the address.
pub fn is_short(address: Folded) -> bool {
    address.op == table::At && address.symbol.is_none() && address.imm >> 12 == 0
}

/// s390x's instructions, as methods of the shared assembler.
pub trait Emit {
    /// `result` is [`Reg::NONE`] for an instruction without one.
    fn put(&mut self, op: Op, imm: i64, result: Reg, operands: &[Operand]);

    fn compute(&mut self, op: Op, result: Reg, operands: &[Operand]) {
        self.put(op, 0, result, operands);
    }

    fn branch_if(&mut self, condition: i64, to: Label) {
        self.put(table::BRC, condition, Reg::NONE, &[to.into()]);
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.compute(if FLOATS.contains(to) { table::FMOVD } else { table::MOVD }, to, &[from.into()]);
        }
    }

    fn constant(&mut self, to: Reg, value: i64) {
        self.compute(table::MOVD, to, &[value.into()]);
    }

    /// 1 if the condition holds, else 0.
    fn set(&mut self, to: Reg, condition: i64) {
        self.constant(to, 0);
        self.constant(TMP, 1);
        self.put(table::LOCGR, condition, to, &[to.into(), TMP.into()]);
    }

    /// An address that one instruction can take, perhaps through `BASE`.
    fn reach(&mut self, address: Folded) -> Folded {
        if address.symbol.is_some() || fits(address.imm, 20) {
            return address;
        }
        self.constant(BASE, address.imm);
        Folded { op: table::AtIndex, regs: [address.regs[0], BASE], imm: 0, symbol: None }
    }

    /// Changes `to` once, so that it never holds half of an address or of a frame.
    fn address(&mut self, to: Reg, address: Folded) {
        if address == MACHINE.at(address.regs[0], 0) {
            return self.copy(to, address.regs[0]);
        }
        self.load_by(table::MOVD, to, address);
    }

    fn load_by(&mut self, op: Op, to: Reg, address: Folded) {
        let address = self.reach(address);
        self.compute(op, to, &[address.into()]);
    }

    fn store_by(&mut self, op: Op, from: Reg, address: Folded) {
        let address = self.reach(address);
        self.compute(op, Reg::NONE, &[address.into(), from.into()]);
    }

    fn load(&mut self, size: i64, to: Reg, address: Folded) {
        let rows = match FLOATS.contains(to) {
            true => [table::FMOVSload, table::FMOVSload, table::FMOVSload, table::FMOVDload],
            false => [table::MOVBZload, table::MOVHZload, table::MOVWZload, table::MOVDload],
        };
        self.load_by(sized(size, rows), to, address);
    }

    fn store(&mut self, size: i64, from: Reg, address: Folded) {
        let rows = match FLOATS.contains(from) {
            true => [table::FMOVSstore, table::FMOVSstore, table::FMOVSstore, table::FMOVDstore],
            false => [table::MOVBstore, table::MOVHstore, table::MOVWstore, table::MOVDstore],
        };
        self.store_by(sized(size, rows), from, address);
    }

    /// `value` fits in 16 signed bits.
    fn store_constant(&mut self, size: i64, value: i64, address: Folded) {
        if !is_short(address) {
            self.constant(TMP, value);
            return self.store(size, TMP, address);
        }
        let op = sized(size, [table::MOVBconstant, table::MOVHconstant, table::MOVWconstant, table::MOVDconstant]);
        self.compute(op, Reg::NONE, &[address.into(), value.into()]);
    }
}

impl Emit for Asm {
    fn put(&mut self, op: Op, imm: i64, result: Reg, operands: &[Operand]) {
        self.emit(Inst::new(op, Ty::I64, operands).with_result(result).with_imm(imm));
    }
}
