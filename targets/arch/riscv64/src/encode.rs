//! An emitted instruction's bytes.
//!
//! Invariant: operands are in range. Whoever emits an instruction has seen to that.

use ingot_flagless::{ZERO, fits_signed, is_float, low_signed, number};
use ingot_ssa::{Op, Ty};
use ingot_targets::{Encoder, Inst, Operand, Reg, RelocKind};

use crate::regs::{CONVENTIONS, TEMP};
use crate::table::{self, Form, precision};

/// `R_RISCV_CALL`: an `AUIPC` and a `JALR`, which reach any function without a trampoline.
const R_CALL: RelocKind = RelocKind::Machine(61);
/// `R_RISCV_PCREL_ITYPE`: an `AUIPC`, then an addition or a load.
const R_LOAD: RelocKind = RelocKind::Machine(62);
/// `R_RISCV_PCREL_STYPE`: an `AUIPC`, then a store.
const R_STORE: RelocKind = RelocKind::Machine(63);

const LUI: u32 = 0x37;
const AUIPC: u32 = 0x17;
const JAL: u32 = 0x6f;
const JALR: u32 = 0x67;
/// Set where the second operand is a register.
const BY_REGISTER: u32 = 0x20;
/// Set in an instruction on 32 bits.
const ON_WORDS: u32 = 0x08;
const DOUBLE: u32 = 1 << 25;

fn registers(word: u32, result: Reg, first: Reg, second: Reg) -> u32 {
    word | number(result) << 7 | number(first) << 15 | number(second) << 20
}

fn immediate(word: u32, result: Reg, first: Reg, value: i64) -> u32 {
    registers(word, result, first, ZERO) | (value as u32) << 20
}

fn upper(word: u32, result: Reg, value: i64) -> u32 {
    word | number(result) << 7 | value.wrapping_sub(low_signed(value, 12)) as u32
}

/// One word for a row with an `Integer` or a `Shift` form.
fn arithmetic(op: Op, result: Reg, first: Reg, second: impl Into<Operand>) -> u32 {
    match (*table::form(op), second.into()) {
        (Form::Shift(word), Operand::Imm(count)) => {
            immediate(word & !BY_REGISTER, result, first, count & (width(op) - 1))
        }
        (Form::Integer(word), Operand::Imm(value)) => immediate(word & !BY_REGISTER, result, first, value),
        (Form::Integer(word) | Form::Shift(word), second) => registers(word, result, first, second.reg()),
        (form, _) => unreachable!("{form:?} is no arithmetic"),
    }
}

/// The number of bits that a shift works on.
pub(crate) fn width(op: Op) -> i64 {
    if matches!(table::form(op), Form::Shift(word) if word & ON_WORDS != 0) { 32 } else { 64 }
}

/// The words that put `value` in a register.
pub(crate) fn constant(to: Reg, value: i64) -> Vec<u32> {
    let direct = by_steps(to, value);
    if direct.len() <= 2 || value < 0 {
        return direct;
    }
    // A number that starts with zeros may be a simple one shifted right.
    let zeros = i64::from(value.leading_zeros());
    let mut shifted = by_steps(to, value << zeros | !(-1 << zeros));
    shifted.push(arithmetic(table::SRL, to, to, zeros));
    if shifted.len() < direct.len() { shifted } else { direct }
}

fn by_steps(to: Reg, value: i64) -> Vec<u32> {
    let low = low_signed(value, 12);
    let high = value.wrapping_sub(low);
    let (mut words, add) = match high {
        0 => return vec![arithmetic(table::ADD, to, ZERO, low)],
        _ if fits_signed(value, 32) => (vec![upper(LUI, to, value)], table::ADDW),
        _ => {
            let zeros = i64::from(high.trailing_zeros());
            let mut words = by_steps(to, high >> zeros);
            words.push(arithmetic(table::SLL, to, to, zeros));
            (words, table::ADD)
        }
    };
    words.extend((low != 0).then(|| arithmetic(add, to, to, low)));
    words
}

/// Whether one of the target's own rows is several words, with the temporary live between them.
pub(crate) fn goes_through_temp(inst: &Inst, has_bit_ops: bool) -> bool {
    match (inst.op, &inst.operands[..]) {
        (table::AND | table::OR | table::XOR, &[_, Operand::Imm(mask)]) => !fits_signed(mask, 12),
        (table::ANDN | table::ORN | table::XNOR | table::ROL | table::ROLW | table::ROR | table::RORW, _) => {
            !has_bit_ops
        }
        _ => false,
    }
}

fn through_temp(inst: &Inst) -> Vec<u32> {
    let (op, result, x, y) = (inst.op, inst.results[0], inst.operands[0].reg(), inst.operands[1]);
    let (left, right) = if width(op) == 32 { (table::SLLW, table::SRLW) } else { (table::SLL, table::SRL) };
    let join = arithmetic(table::OR, result, TEMP, result);
    match (op, y) {
        (table::XNOR, _) => vec![arithmetic(table::XOR, result, x, y), arithmetic(table::XOR, result, result, -1)],
        (table::ANDN | table::ORN, _) => {
            let op = if op == table::ANDN { table::AND } else { table::OR };
            vec![arithmetic(table::XOR, TEMP, y.reg(), -1), arithmetic(op, result, x, TEMP)]
        }
        (table::ROR | table::RORW, Operand::Imm(count)) => {
            vec![arithmetic(right, TEMP, x, count), arithmetic(left, result, x, count.wrapping_neg()), join]
        }
        (_, Operand::Imm(mask)) => [constant(TEMP, mask), vec![arithmetic(op, result, x, TEMP)]].concat(),
        _ => {
            let (forth, back) = if matches!(op, table::ROL | table::ROLW) { (left, right) } else { (right, left) };
            let negate = arithmetic(table::SUB, TEMP, ZERO, y);
            vec![negate, arithmetic(back, TEMP, x, TEMP), arithmetic(forth, result, x, y), join]
        }
    }
}

fn put(out: &mut Encoder, word: u32) {
    out.bytes.extend(word.to_le_bytes());
}

pub(crate) fn encode(inst: &Inst, has_bit_ops: bool, out: &mut Encoder) {
    if goes_through_temp(inst, has_bit_ops) {
        return through_temp(inst).into_iter().for_each(|word| put(out, word));
    }
    let result = inst.results[0];
    let operand = |index: usize| inst.operands.get(index).copied().unwrap_or(ZERO.into());
    let [x, y, z] = [0, 1, 2].map(|index| operand(index).reg());
    let double = || if precision(inst) == Ty::F64 { DOUBLE } else { 0 };
    let word = match *table::form(inst.op) {
        Form::Shared => shared(inst, has_bit_ops, out),
        Form::Integer(_) | Form::Shift(_) => arithmetic(inst.op, result, x, operand(1)),
        Form::Float(_, word) => registers(word | double(), result, x, y) | number(z) << 27,
        Form::Sign(_, word) => registers(word | double(), result, x, x),
        Form::Atomic(word) => registers(word | u32::from(inst.imm == 8) << 12, result, x, y),
        Form::Expanded => unreachable!("{inst:?} is never emitted"),
    };
    put(out, word);
}

/// Writes all words of a shared row but the last, which it gives.
fn shared(inst: &Inst, has_bit_ops: bool, out: &mut Encoder) -> u32 {
    let (result, distance) = (inst.results[0], out.distance);
    // Bits `low..low + count` of the distance, at bit `at`.
    let field = |low: u32, count: u32, at: u32| ((distance >> low) as u32 & !(!0 << count)) << at;
    match (inst.op, inst.operands.first().copied()) {
        (table::ZEXT | table::SEXT, Some(from)) => extension(inst, from.reg(), has_bit_ops, out),
        (table::MOVE, Some(Operand::Imm(value))) => {
            let mut words = constant(result, value);
            let last = words.pop().expect("it takes a word at least");
            words.into_iter().for_each(|word| put(out, word));
            last
        }
        (table::MOVE, Some(Operand::Reg(from))) => {
            let double = if inst.ty.size() == 8 { DOUBLE } else { 0 };
            match (is_float(from), is_float(result)) {
                (false, false) => arithmetic(table::ADD, result, from, 0),
                (false, true) => registers(0xf000_0053 | double, result, from, ZERO),
                (true, false) => registers(0xe000_0053 | double, result, from, ZERO),
                (true, true) => registers(0x2000_0053 | DOUBLE, result, from, from),
            }
        }
        (table::MOVE | table::LOADU | table::LOADS | table::STORE, _) => access(inst, out),
        (table::BRANCH, Some(x)) => {
            let word = 0x63 | [0, 1, 4, 5, 6, 7][inst.imm as usize] << 12;
            let offset = field(12, 1, 31) | field(5, 6, 25) | field(1, 4, 8) | field(11, 1, 7);
            registers(word, ZERO, x.reg(), inst.operands[1].reg()) | offset
        }
        (table::JUMP, Some(Operand::Reg(to))) => immediate(JALR, ZERO, to, 0),
        (table::JUMP, _) => JAL | field(20, 1, 31) | field(1, 10, 21) | field(11, 1, 20) | field(12, 8, 12),
        (table::FARJUMP, _) => {
            put(out, upper(AUIPC, TEMP, distance));
            immediate(JALR, ZERO, TEMP, distance)
        }
        (table::CALL, Some(Operand::Symbol(callee))) => {
            out.reloc(R_CALL, 8, Some(callee), 0);
            put(out, upper(AUIPC, result, 0));
            immediate(JALR, result, result, 0)
        }
        (table::CALL, Some(callee)) => {
            out.reloc(RelocKind::CallIndirect, 0, None, 0);
            immediate(JALR, result, callee.reg(), 0)
        }
        (table::NOP, _) => arithmetic(table::ADD, ZERO, ZERO, 0),
        _ => unreachable!("{inst:?} is never emitted"),
    }
}

fn extension(inst: &Inst, from: Reg, has_bit_ops: bool, out: &mut Encoder) -> u32 {
    let (result, is_signed) = (inst.results[0], inst.op == table::SEXT);
    match (inst.from.bits(), is_signed) {
        (8, false) => arithmetic(table::AND, result, from, 0xff),
        (32, true) => arithmetic(table::ADDW, result, from, 0),
        (8, true) if has_bit_ops => registers(0x6040_1013, result, from, ZERO),
        (16, true) if has_bit_ops => registers(0x6050_1013, result, from, ZERO),
        (16, false) if has_bit_ops => registers(0x0800_403b, result, from, ZERO),
        (32, false) if has_bit_ops => registers(0x0800_003b, result, from, ZERO),
        (bits, _) => {
            let above = i64::from(64 - bits);
            put(out, arithmetic(table::SLL, result, from, above));
            arithmetic(if is_signed { table::SRA } else { table::SRL }, result, result, above)
        }
    }
}

/// A load, a store, or a symbol's address.
fn access(inst: &Inst, out: &mut Encoder) -> u32 {
    let (address, result) = (inst.operands[0].folded(), inst.results[0]);
    let (mut base, mut offset) = (address.regs[0], address.imm);
    if address.symbol.is_some() {
        out.reloc(if inst.op == table::STORE { R_STORE } else { R_LOAD }, 8, address.symbol, offset);
        (base, offset) = (CONVENTIONS.page_register(inst), 0);
        put(out, upper(AUIPC, base, 0));
    }
    if inst.op == table::MOVE {
        return arithmetic(table::ADD, result, base, offset);
    }
    let size = inst.imm.ilog2() << 12;
    if let Some(value) = inst.operands.get(1).map(|value| value.reg()) {
        let offset = (offset as u32 >> 5) << 25 | (offset as u32 & 31) << 7;
        return registers(if is_float(value) { 0x27 } else { 0x23 } | size, ZERO, base, value) | offset;
    }
    let word = match inst.op {
        _ if is_float(result) => 0x07,
        table::LOADU if inst.imm < 8 => 0x4003,
        _ => 0x03,
    };
    immediate(word | size, result, base, offset)
}
