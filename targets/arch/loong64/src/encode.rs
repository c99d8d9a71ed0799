//! An emitted instruction's bytes.
//!
//! Invariant: operands are in range. Whoever emits an instruction has seen to that.

use ingot_flagless::table::NE;
use ingot_flagless::{ZERO, fits_signed, is_float, low_signed, number};
use ingot_ssa::{Ty, unpack_imm};
use ingot_targets::{Encoder, Inst, Operand, Reg, RelocKind};

use crate::regs::{CONVENTIONS, LINK, TEMP};
use crate::table::{self, Form, precision};

/// `R_LOONG64_ADDR_HI`, for a `PCALAU12I`, and `R_LOONG64_ADDR_LO`, for the offset in that page.
const R_PAGE: RelocKind = RelocKind::Machine(77);
const R_IN_PAGE: RelocKind = RelocKind::Machine(78);
/// `R_CALLLOONG64`.
const R_CALL: RelocKind = RelocKind::Machine(82);

const ADDI: u32 = 0x02c0_0000;
const ANDI: u32 = 0x0340_0000;
const ORI: u32 = 0x0380_0000;
const LU12I: u32 = 0x1400_0000;
const LU32I: u32 = 0x1600_0000;
const LU52I: u32 = 0x0300_0000;
const PCALAU12I: u32 = 0x1a00_0000;
const PCADDU18I: u32 = 0x1e00_0000;
const BSTRPICK: u32 = 0x00c0_0000;
const JIRL: u32 = 0x4c00_0000;

/// The low `count` bits of `value`, at bit `at`.
fn field(value: i64, count: u32, at: u32) -> u32 {
    (value as u32 & !(!0 << count)) << at
}

fn registers(word: u32, result: Reg, first: Reg, second: Reg) -> u32 {
    word | number(result) | number(first) << 5 | number(second) << 10
}

fn immediate(word: u32, result: Reg, first: Reg, value: i64) -> u32 {
    registers(word, result, first, ZERO) | field(value, 12, 10)
}

fn upper(word: u32, result: Reg, value: i64) -> u32 {
    word | number(result) | field(value, 20, 5)
}

/// A distance in words. The bits above the first sixteen go at the bottom.
fn offset(distance: i64, bits: u32) -> u32 {
    field(distance >> 2, 16, 10) | field(distance >> 18, bits - 16, 0)
}

fn put(out: &mut Encoder, word: u32) {
    out.bytes.extend(word.to_le_bytes());
}

/// Whether a `BRANCH` has the form with one register, which reaches further.
pub(crate) fn tests_zero(branch: &Inst) -> bool {
    branch.imm <= NE && branch.operands[1] == ZERO.into()
}

pub(crate) fn encode(inst: &Inst, out: &mut Encoder) {
    let result = if inst.results[0].is_some() { inst.results[0] } else { ZERO };
    let operand = |index: usize| inst.operands.get(index).copied().unwrap_or(ZERO.into());
    let [x, y, z] = [0, 1, 2].map(|index| operand(index).reg());
    let word = match (*table::form(inst.op), operand(1)) {
        (Form::Shared, _) => return shared(inst, out),
        (Form::OrImmediate(_, _, word), Operand::Imm(value)) => immediate(word, result, x, value),
        (Form::Shift(_, _, word, width), Operand::Imm(count)) => immediate(word, result, x, count & (width - 1)),
        (Form::Registers(_, word) | Form::OrImmediate(_, word, _) | Form::Shift(_, word, ..), _) => {
            registers(word, result, x, y)
        }
        (Form::Float(_, single, double), _) => {
            registers(if precision(inst) == Ty::F64 { double } else { single }, result, x, y) | number(z) << 15
        }
        (Form::Atomic(_, narrow, wide), _) => registers(if inst.imm == 8 { wide } else { narrow }, result, x, y),
        (Form::Special(_, word), _) => match inst.op {
            table::ADDHIGH => registers(word, result, x, ZERO) | field(inst.imm >> 16, 16, 10),
            table::ALSL => registers(word, result, x, y) | field(inst.imm - 1, 2, 15),
            table::PICK => pick(result, x, unpack_imm(inst.imm)),
            table::FBRANCH => word ^ field(inst.imm, 1, 8) | offset(out.distance, 21),
            table::DBAR => word | field(inst.imm, 15, 0),
            _ => registers(word, result, x, ZERO),
        },
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    };
    put(out, word);
}

fn pick(result: Reg, from: Reg, (high, low): (i64, i64)) -> u32 {
    registers(BSTRPICK, result, from, ZERO) | field(high, 6, 16) | field(low, 6, 10)
}

fn shared(inst: &Inst, out: &mut Encoder) {
    let (result, distance) = (inst.results[0], out.distance);
    let word = match (inst.op, inst.operands.first().copied()) {
        (table::ZEXT, Some(Operand::Reg(from))) => match inst.from.bits() {
            8 => immediate(ANDI, result, from, 0xff),
            bits => pick(result, from, (i64::from(bits) - 1, 0)),
        },
        (table::SEXT, Some(Operand::Reg(from))) => {
            registers([0x5c00, 0x5800, 0x0017_0000][inst.from.size().ilog2() as usize], result, from, ZERO)
        }
        (table::MOVE, Some(Operand::Imm(value))) => return constant(result, value, out),
        (table::MOVE, Some(Operand::Reg(from))) => {
            let double = if inst.ty.size() == 8 { 0x400 } else { 0 };
            let word = match (is_float(from), is_float(result)) {
                (false, false) => 0x0015_0000,
                (false, true) => 0x0114_a400 + double,
                (true, false) => 0x0114_b400 + double,
                (true, true) => 0x0114_9800,
            };
            registers(word, result, from, ZERO)
        }
        (table::MOVE | table::LOADU | table::LOADS | table::STORE, _) => access(inst, out),
        (table::BRANCH, Some(Operand::Reg(x))) if tests_zero(inst) => {
            registers(0x4000_0000 + field(inst.imm, 1, 26), ZERO, x, ZERO) | offset(distance, 21)
        }
        (table::BRANCH, Some(Operand::Reg(x))) => {
            registers(0x5800_0000 + field(inst.imm, 3, 26), inst.operands[1].reg(), x, ZERO) | offset(distance, 16)
        }
        (table::JUMP, Some(Operand::Reg(to))) => registers(JIRL, ZERO, to, ZERO),
        (table::JUMP, _) => 0x5000_0000 | offset(distance, 26),
        (table::FARJUMP, _) => {
            put(out, upper(PCADDU18I, TEMP, (distance - low_signed(distance, 18)) >> 18));
            registers(JIRL, ZERO, TEMP, ZERO) | offset(distance, 16)
        }
        (table::CALL, Some(Operand::Symbol(callee))) => {
            out.reloc(R_CALL, 4, Some(callee), 0);
            0x5400_0000
        }
        (table::CALL, Some(callee)) => {
            out.reloc(RelocKind::CallIndirect, 0, None, 0);
            registers(JIRL, LINK, callee.reg(), ZERO)
        }
        (table::NOP, _) => ANDI,
        _ => unreachable!("{inst:?} is never emitted"),
    };
    put(out, word);
}

/// Sets 12, 20, 20 and 12 bits from the bottom up, and leaves out each part that the sign has filled already.
fn constant(to: Reg, value: i64, out: &mut Encoder) {
    let low = low_signed(value, 32);
    if value << 12 == 0 && value != 0 {
        return put(out, immediate(LU52I, to, ZERO, value >> 52));
    }
    if (0..1 << 12).contains(&low) {
        put(out, immediate(ORI, to, ZERO, low));
    } else if fits_signed(low, 12) {
        put(out, immediate(ADDI, to, ZERO, low));
    } else {
        put(out, upper(LU12I, to, low >> 12));
        if low & 0xfff != 0 {
            put(out, immediate(ORI, to, to, low));
        }
    }
    if low_signed(value, 52) != low {
        put(out, upper(LU32I, to, value >> 32));
    }
    if !fits_signed(value, 52) {
        put(out, immediate(LU52I, to, to, value >> 52));
    }
}

/// The last word of a load, a store, or a symbol's address.
fn access(inst: &Inst, out: &mut Encoder) -> u32 {
    let address = inst.operands[0].folded();
    let ([mut base, index], mut offset) = (address.regs, address.imm);
    if address.symbol.is_some() {
        (base, offset) = (CONVENTIONS.page_register(inst), 0);
        out.reloc(R_PAGE, 4, address.symbol, address.imm);
        put(out, upper(PCALAU12I, base, 0));
        out.reloc(R_IN_PAGE, 4, address.symbol, address.imm);
    }
    let (value, stores) = inst.operands.get(1).map_or((inst.results[0], 0), |value| (value.reg(), 1));
    if inst.op == table::MOVE {
        return immediate(ADDI, value, base, 0);
    }
    // The two forms number their kinds alike, except among the floats.
    let size = inst.imm.ilog2();
    let (kind, indexed_kind) = match inst.op {
        _ if is_float(value) => (12 + 2 * (size - 2) + stores, 12 + (size - 2) + 2 * stores),
        table::LOADU if size < 3 => (8 + size, 8 + size),
        _ => (4 * stores + size, 4 * stores + size),
    };
    if index.is_some() {
        registers(0x3800_0000 | indexed_kind << 18, value, base, index)
    } else {
        immediate(0x2800_0000 | kind << 22, value, base, offset)
    }
}
