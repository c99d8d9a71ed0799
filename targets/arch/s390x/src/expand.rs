//! Turns an allocated operation into the instructions that do it.

use ingot_ssa::Op;
use ingot_targets::rows::{by_size, fits};
use ingot_targets::{Emit, Inst, Label, Operand, Reg, Rotation};

use crate::emit::Emitter;
use crate::regs::{BASE, EVEN, MACHINE, TMP};
use crate::table::{self, ALWAYS, CARRY, Form};
use crate::{atomic, block};

pub(crate) fn operation(asm: &mut Emitter, mut inst: Inst) {
    let result = inst.results[0];
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Expanded, _) => return sequence(asm, &inst),
        (form @ (Form::Distinct | Form::Addition), &[from, Operand::Imm(value)]) => {
            if form == Form::Distinct || !fits(value, 16) {
                asm.copy(result, from.reg());
                inst.operands[0] = result.into();
            } else if from.reg() == result && inst.op != table::ADDC {
                inst.op = if inst.op == table::ADD { table::ADDshort } else { table::ADDWshort };
            }
        }
        (_, &[value]) if matches!(inst.op, table::LTDBR | table::LTEBR) => {
            // A sum has compared itself with zero.
            let is_sum = |op| matches!(op, table::FADD | table::FADDS | table::FSUB | table::FSUBS);
            if asm.0.previous().is_some_and(|maker| is_sum(maker.op) && maker.results[0] == value.reg()) {
                return;
            }
        }
        _ => {}
    }
    asm.inst(inst);
}

fn sequence(asm: &mut Emitter, inst: &Inst) {
    let (result, imm, operands) = (inst.results[0], inst.imm, &inst.operands[..]);
    let address = |index: usize| operands[index].folded();
    let pointee = || MACHINE.at(operands[0].reg(), 0);
    match inst.op {
        table::Offset => asm.address(result, pointee().plus(imm)),
        table::GetCarry => asm.set(result, CARRY),
        table::SetCarry => asm.op(table::ADDC, TMP, &[operands[0], (-1).into()]),
        table::SetBorrow => {
            asm.constant(TMP, 0);
            asm.op(table::SUBC, TMP, &[TMP.into(), operands[0]]);
        }
        table::WideProduct => in_pair(asm, table::MLGR, inst),
        table::SignedDivision => in_pair(asm, table::DSGR, inst),
        table::WideDivision => in_pair(asm, table::DLGR, inst),
        table::LeadingZeros => in_pair(asm, table::FLOGR, inst),
        table::Rotated => rotated(asm, result, operands[0], Rotation::unpack(imm)),
        table::Set => asm.set(result, imm),
        table::Read => asm.load(imm, result, address(0)),
        table::ReadSigned => {
            let rows = [table::MOVBload, table::MOVHload, table::MOVWload, table::MOVDload];
            asm.load_by(by_size(imm, rows), result, address(0));
        }
        table::ReadReversed => {
            let rows = [table::MOVBZload, table::MOVHBRload, table::MOVWBRload, table::MOVDBRload];
            asm.load_by(by_size(imm, rows), result, address(0));
        }
        table::Write => match operands[1] {
            Operand::Imm(value) => asm.store_constant(imm, value, address(0)),
            value => asm.store(imm, value.reg(), address(0)),
        },
        table::WriteReversed => {
            let rows = [table::MOVBstore, table::MOVHBRstore, table::MOVWBRstore, table::MOVDBRstore];
            asm.store_by(by_size(imm, rows), operands[1].reg(), address(0));
        }
        table::Probe => asm.load(1, TMP, pointee()),
        table::Clear => block::clear(asm, address(0), imm),
        table::CopyBlock => block::copy(asm, address(0), address(1), imm, result),
        _ => atomic::operation(asm, inst),
    }
}

/// Runs `op` on the last operand and the even and odd pair, which the operands before it fill from the odd end.
fn in_pair(asm: &mut Emitter, op: Op, inst: &Inst) {
    let (last, others) = inst.operands.split_last().expect("it has operands");
    asm.uninterruptible(|asm| {
        for (&operand, half) in others.iter().rev().zip([BASE, EVEN]) {
            asm.op(table::MOVD, half, &[operand]);
        }
        asm.op(op, EVEN, &[*last]);
        asm.copy(inst.results[0], [EVEN, BASE][inst.imm as usize]);
    });
}

pub(crate) fn rotated(asm: &mut Emitter, to: Reg, from: Operand, rotation: Rotation) {
    let count = i64::from(rotation.count);
    match (count, rotation.mask) {
        (_, 0) => asm.constant(to, 0),
        (0, 0xff) => asm.op(table::MOVBZ, to, &[from]),
        (0, 0xffff) => asm.op(table::MOVHZ, to, &[from]),
        (0, 0xffff_ffff) => asm.op(table::MOVWZ, to, &[from]),
        (_, mask) if mask == u64::MAX << count => asm.op(table::SLD, to, &[from, count.into()]),
        (1.., mask) if mask == u64::MAX >> (64 - count) => asm.op(table::SRD, to, &[from, (64 - count).into()]),
        _ => asm.op_imm(table::RISBGZ, rotation.pack(), to, &[from]),
    }
}

/// Jumps to `to` if `condition`, which is folded or is itself a branch, comes out as `when`.
pub(crate) fn branch(asm: &mut Emitter, condition: &Inst, when: bool, to: Label) {
    let mask = if when { condition.imm } else { condition.imm ^ ALWAYS };
    match condition.operands[..] {
        // The mask's last bit is for unordered floats, and must be clear.
        [x, y, ..] => asm.op_imm(condition.op, mask & !1, Reg::NONE, &[x, y, to.into()]),
        _ => asm.branch_if(mask, to),
    }
}

/// A branch that compares has no long form, so it skips a long jump.
pub(crate) fn widen(asm: &mut Emitter, short: &Inst) {
    let to = &short.operands[short.operands.len() - 1..];
    if short.op == table::BRC {
        return asm.op_imm(table::BRClong, short.imm, Reg::NONE, to);
    }
    let next = asm.new_label();
    branch(asm, short, false, next);
    asm.op_imm(table::BRClong, ALWAYS, Reg::NONE, to);
    asm.bind(next);
}
