//! Turns an allocated operation into the instructions that do it.

use ingot_ssa::Op;
use ingot_targets::{Emit, Folded, Inst, Label, Operand, Reg};

use crate::emit::{Emitter, at};
use crate::field::Field;
use crate::regs::ZR;
use crate::table::{self, Form, is_wide};
use crate::{atomic, block, lines};

pub(crate) fn operation(asm: &mut Emitter, mut inst: Inst, has_atomics: bool) {
    match *table::form(inst.op) {
        Form::Expanded => return sequence(asm, &inst, has_atomics),
        Form::Arithmetic => {
            if let [_, Operand::Imm(value)] = &mut inst.operands[..] {
                (inst.op, *value) =
                    with_addend(inst.op, if is_wide(inst.op) { *value } else { (*value as i32).into() });
            }
        }
        Form::Shift => {
            if let Operand::Imm(count) = &mut inst.operands[1] {
                *count &= if is_wide(inst.op) { 63 } else { 31 };
            }
        }
        Form::Logical | Form::Float | Form::CompareIf => {}
        // In all other forms the only immediate is a zero in place of a register.
        _ => {
            let zeros = inst.operands.iter_mut().filter(|operand| matches!(operand, Operand::Imm(_)));
            zeros.for_each(|operand| *operand = ZR.into());
        }
    }
    match inst.op {
        table::LDR | table::LDRS | table::STR => {
            inst.operands[0] = asm.reach(lines::transfer(&inst).0, inst.imm).into()
        }
        table::STP => {
            let (address, values) = lines::transfer(&inst);
            return asm.store_pair(inst.imm, values, address);
        }
        table::SBC if inst.operands[0] == ZR.into() => return asm.op(table::NGC, inst.results[0], &inst.operands[1..]),
        _ => {}
    }
    asm.inst(inst);
}

/// Go writes the addition of a negative constant as a subtraction, and so on.
fn with_addend(op: Op, value: i64) -> (Op, i64) {
    const OPPOSITES: [(Op, Op); 4] =
        [(table::ADD, table::SUB), (table::ADDW, table::SUBW), (table::CMP, table::CMN), (table::CMPW, table::CMNW)];
    match opposite(&OPPOSITES, op) {
        Some(opposite) if value < 0 => (opposite, -value),
        _ => (op, value),
    }
}

fn opposite(pairs: &[(Op, Op)], op: Op) -> Option<Op> {
    pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == op).map(|pair| pair.1)
}

fn sequence(asm: &mut Emitter, inst: &Inst, has_atomics: bool) {
    let result = inst.results[0];
    let reg = |index: usize| inst.operands[index].reg();
    let address = |index: usize| -> Folded {
        let Operand::Folded(address) = inst.operands[index] else { unreachable!("{inst:?} has no address") };
        address
    };
    let [a, b, c, d] = inst.results;
    match inst.op {
        table::GetCarry => asm.op(table::ADC, result, &[ZR.into(), ZR.into()]),
        table::SetCarry => asm.op(table::ADDS, ZR, &[inst.operands[0], (-1).into()]),
        table::GetBorrow => asm.op_imm(table::CSET, table::LO, result, &[]),
        table::SetBorrow => asm.op(table::NEGS, ZR, &inst.operands),
        table::UField => unsigned_field(asm, inst, Field::unpack(inst.imm)),
        table::SField => signed_field(asm, result, inst.operands[0], Field::unpack(inst.imm)),
        table::Insert => {
            let op = if Field::unpack(inst.imm).to == 0 { table::BFXIL } else { table::BFI };
            asm.op_imm(op, inst.imm, result, &inst.operands[1..]);
        }
        table::Probe => asm.load(1, ZR, at(reg(0), 0)),
        table::Clear => block::clear(asm, address(0), inst.imm, a),
        table::ClearLoop => block::clear_in_loop(asm, address(0), inst.imm, [a, b]),
        table::CopyBlock => block::copy(asm, [address(0), address(1)], inst.imm, [a, b], [c, d]),
        table::CopyLoop => block::copy_in_loop(asm, [reg(0), reg(1)], inst.imm, [a, b], c),
        _ => atomic::update(asm, inst, has_atomics),
    }
}

fn unsigned_field(asm: &mut Emitter, inst: &Inst, field: Field) {
    let (result, operand) = (inst.results[0], inst.operands[0]);
    // One instruction has both names. Go spells it as a shift unless it also widens its operand.
    let widens = inst.from.size() < inst.ty.size() && field.width <= inst.from.bits().into();
    match (field.from, field.to, field.width) {
        (0, 0, 64) => asm.op(table::MOVD, result, &[operand]),
        (0, 0, 8) => asm.op(table::MOVBU, result, &[operand]),
        (0, 0, 16) => asm.op(table::MOVHU, result, &[operand]),
        (0, 0, 32) => asm.op(table::MOVWU, result, &[operand]),
        (from, to, _) if from == to => asm.op(table::AND, result, &[operand, field.mask().into()]),
        // More execution units can add than can shift.
        (0, 1, 63) => asm.op(table::ADD, result, &[operand, operand]),
        (0, to, width) if to + width == 64 && !widens => asm.op(table::LSL, result, &[operand, to.into()]),
        (from, 0, width) if from + width == 64 => asm.op(table::LSR, result, &[operand, from.into()]),
        (0, ..) => asm.op_imm(table::UBFIZ, field.pack(), result, &[operand]),
        _ => asm.op_imm(table::UBFX, field.pack(), result, &[operand]),
    }
}

fn signed_field(asm: &mut Emitter, result: Reg, operand: Operand, field: Field) {
    match (field.from, field.to, field.width) {
        (0, 0, 8) => asm.op(table::MOVB, result, &[operand]),
        (0, 0, 16) => asm.op(table::MOVH, result, &[operand]),
        (0, 0, 32) => asm.op(table::MOVW, result, &[operand]),
        (from, 0, width) if from + width == 64 => asm.op(table::ASR, result, &[operand, from.into()]),
        (_, 0, _) => asm.op_imm(table::SBFX, field.pack(), result, &[operand]),
        _ => asm.op_imm(table::SBFIZ, field.pack(), result, &[operand]),
    }
}

/// Jumps to `to` if the folded `condition` comes out as `when`.
pub(crate) fn branch(asm: &mut Emitter, condition: &Inst, when: bool, to: Label) {
    let (op, imm) = match (condition.op, condition.imm) {
        (table::IfSign, condition) => {
            let (is_at_most, next) = ((condition == table::LE) == when, asm.new_label());
            asm.branch_if(table::EQ, if is_at_most { to } else { next });
            asm.branch_if(table::MI ^ i64::from(!is_at_most), to);
            return asm.bind(next);
        }
        (table::IfFlags, condition) => (table::B, condition),
        (table::IfZero, table::EQ) => (table::CBZ, 0),
        (table::IfZero, _) => (table::CBNZ, 0),
        (table::IfZeroW, table::EQ) => (table::CBZW, 0),
        (table::IfZeroW, _) => (table::CBNZW, 0),
        (table::IfBitSet, bit) => (table::TBNZ, bit),
        (table::IfBitClear, bit) => (table::TBZ, bit),
        _ => unreachable!("{condition:?} is no condition"),
    };
    let mut inst = Inst::new(op, condition.ty, &condition.operands).with_imm(imm);
    inst.operands.push(to.into());
    asm.inst(if when { inst } else { inverted(&inst, to) });
}

/// The conditional branch that goes to `to` whenever `branch` is not taken.
fn inverted(branch: &Inst, to: Label) -> Inst {
    const OPPOSITES: [(Op, Op); 3] =
        [(table::CBZ, table::CBNZ), (table::CBZW, table::CBNZW), (table::TBZ, table::TBNZ)];
    let mut inst = branch.clone();
    match opposite(&OPPOSITES, branch.op) {
        Some(op) => inst.op = op,
        None => inst.imm ^= 1,
    }
    inst.operands.pop();
    inst.operands.push(to.into());
    inst
}

pub(crate) fn reaches(branch: &Inst, distance: i64) -> bool {
    match branch.op {
        // 128 MiB, which is more than the linker lets one function have.
        table::JMP => true,
        table::TBZ | table::TBNZ => (-1 << 15..1 << 15).contains(&distance),
        _ => (-1 << 20..1 << 20).contains(&distance),
    }
}

/// A conditional branch that is too short skips a jump instead.
pub(crate) fn widen(asm: &mut Emitter, branch: &Inst) {
    let next = asm.new_label();
    asm.inst(inverted(branch, next));
    asm.jump(branch.operands[branch.operands.len() - 1]);
    asm.bind(next);
}
