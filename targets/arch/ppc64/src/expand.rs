//! Turns an allocated operation into the instructions that do it.

use ingot_ssa::Ty;
use ingot_targets::rows::{by_size, fits};
use ingot_targets::{Emit, Inst, Operand, Reg, Rotation};

use crate::emit::{Emitter, at};
use crate::regs::{TMP, ZERO};
use crate::table::{self, Form, RECORD};

impl Emitter<'_> {
    pub(crate) fn operation(&mut self, mut inst: Inst) {
        let result = inst.results[0];
        match (inst.op, &inst.operands[..]) {
            (table::ADD, &[from, Operand::Imm(value)]) => self.add_constant(result, from.reg(), value),
            (table::OR | table::XOR, &[from, Operand::Imm(value)]) => {
                let upper = if inst.op == table::OR { table::ORIS } else { table::XORIS };
                self.by_halves([upper, inst.op], result, from.reg(), value);
            }
            (table::CMP, &[value, Operand::Imm(0)]) if self.record(value.reg()) => {}
            (table::FMOVD, &[from]) => self.copy(result, from.reg()),
            (op, _) if *table::form(op) == Form::Expanded => self.sequence(&inst),
            (op, _) => {
                // Where the hardware takes no immediate, the table allows a zero.
                let first = match op {
                    table::ADDE | table::SUBE | table::ADDZE => 0,
                    table::SUBC => 1,
                    _ => inst.operands.len(),
                };
                inst.operands[first..].iter_mut().for_each(|operand| *operand = or_zero(*operand).into());
                self.inst(inst.with_imm(0));
            }
        }
    }

    /// Has the instruction that has just made `value` compare it with zero, if it can.
    fn record(&mut self, value: Reg) -> bool {
        let Some(maker) = self.asm.previous().filter(|maker| maker.results[0] == value) else { return false };
        match (maker.op, maker.operands.get(1)) {
            // The carry is dead, as it is after any comparison.
            (table::ADD, Some(&Operand::Imm(addend))) if fits(addend, 16) => maker.op = table::ADDC,
            (table::ADD | table::OR | table::XOR | table::MULLD, Some(Operand::Imm(_))) => return false,
            (table::ADD | table::SUB | table::NEG | table::MULLD | table::MULHDU | table::CNTLZD, _) => {}
            (table::AND | table::ANDN | table::OR | table::NOR | table::XOR, _) => {}
            _ => return false,
        }
        maker.imm = RECORD;
        true
    }

    fn sequence(&mut self, inst: &Inst) {
        let ([result, spare, ..], imm, operands) = (inst.results, inst.imm, &inst.operands[..]);
        let reg = |index: usize| or_zero(operands[index]);
        let address = |index: usize| operands[index].folded();
        match inst.op {
            // Zero less zero less the borrow, which borrows again.
            table::GetCarry => {
                self.op(table::SUBE, result, &[ZERO.into(), ZERO.into()]);
                self.add_constant(result, result, 1);
            }
            table::GetBorrow => {
                self.op(table::SUBE, result, &[ZERO.into(), ZERO.into()]);
                self.op(table::NEG, result, &[result.into()]);
            }
            table::SetCarry => self.op(table::ADDC, TMP, &[operands[0], (-1).into()]),
            table::SetBorrow => self.op(table::SUBC, TMP, &[0.into(), operands[0]]),
            table::AndImmediate => self.op_imm(table::AND, RECORD, result, operands),
            table::Test => self.op_imm(table::AND, RECORD, TMP, operands),
            table::Rotated => self.rotated(inst.ty, result, reg(0), Rotation::unpack(imm)),
            table::ZeroExtend => self.zero_extend(result, reg(0), imm),
            table::Rotate64 => self.op(table::RLDICL, result, &[operands[0], operands[1], 0.into()]),
            table::Rotate32 => self.rotated_word(result, reg(0), operands[1], imm as u32),
            table::CompareAtMost => {
                self.effect(table::FCMPU, operands);
                self.effect(table::CROR, &[]);
            }
            table::Choose => self.choose(result, imm, [reg(0), reg(1)]),
            table::Set => self.set(result, imm),
            table::Read => self.load(imm, result, address(0)),
            table::ReadSigned => {
                self.load_by(if imm == 2 { table::MOVHload } else { table::MOVWload }, result, address(0));
            }
            table::ReadReversed => {
                let rows = [table::MOVBZload, table::MOVHBRload, table::MOVWBRload, table::MOVDBRload];
                self.load_by(by_size(imm, rows), result, address(0));
            }
            table::Write => self.store(imm, reg(1), address(0)),
            table::WriteReversed => {
                let rows = [table::MOVBstore, table::MOVHBRstore, table::MOVWBRstore, table::MOVDBRstore];
                self.store_by(by_size(imm, rows), reg(1), address(0));
            }
            table::Probe => self.load(1, TMP, at(reg(0), 0)),
            table::Clear => self.clear(address(0), imm, result),
            table::CopyBlock => self.copy_block([address(0), address(1)], imm, [result, spare]),
            table::ReadInOrder => self.atomic_load(imm, result, reg(0)),
            table::WriteInOrder => self.atomic_store(imm, reg(1), reg(0)),
            _ => self.atomic_update(inst),
        }
    }

    pub(crate) fn zero_extend(&mut self, to: Reg, from: Reg, bits: i64) {
        self.rotated(Ty::I64, to, from, Rotation { count: 0, mask: u64::MAX >> (64 - bits) });
    }
}

/// Where a register is due, an immediate is a zero.
fn or_zero(operand: Operand) -> Reg {
    if let Operand::Reg(reg) = operand { reg } else { ZERO }
}
