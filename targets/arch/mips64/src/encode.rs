//! An emitted instruction's bytes.
//!
//! Invariant: operands are in range. Whoever emits an instruction has seen to that.

use ingot_flagless::table::{EQ, GE, LT, NE};
use ingot_flagless::{Conventions, ZERO, fits_signed, is_float, number};
use ingot_ssa::{Op, Ty};
use ingot_targets::{Encoder, Inst, Operand, Reg, RelocKind};

use crate::regs::{LINK, STATIC_BASE, TEMP};
use crate::table::{self, Form, precision};

/// `R_ADDRMIPSU`, for a `LUI`, and `R_ADDRMIPS`, for the signed offset from that.
const R_UPPER: RelocKind = RelocKind::Machine(93);
const R_LOWER: RelocKind = RelocKind::Machine(4);
/// `R_CALLMIPS`.
const R_CALL: RelocKind = RelocKind::Machine(12);

const NOP: u32 = 0;
const JR: u32 = 0x08;
const JALR: u32 = 0x09;
const JAL: u32 = 0x0c00_0000;
const BAL: u32 = 0x0411_0000;
const BEQ: u32 = 0x1000_0000;
const LUI: u32 = 0x3c00_0000;
const MTHI: u32 = 0x11;
const MFHI: u32 = 0x10;
const SINGLE: u32 = 0x4600_0000;
const DOUBLE: u32 = 0x4620_0000;

fn registers(word: u32, result: Reg, first: Reg, second: Reg) -> u32 {
    word | number(result) << 11 | number(first) << 21 | number(second) << 16
}

fn immediate(word: u32, result: Reg, first: Reg, value: i64) -> u32 {
    registers(word, ZERO, first, result) | u32::from(value as u16)
}

fn floats(word: u32, result: Reg, first: Reg, second: Reg) -> u32 {
    word | number(result) << 6 | number(first) << 11 | number(second) << 16
}

/// One word for a row that works on integer registers.
fn arithmetic(op: Op, result: Reg, first: Reg, second: impl Into<Operand>) -> u32 {
    match (*table::form(op), second.into()) {
        (Form::OrImmediate(.., word), Operand::Imm(value)) => immediate(word, result, first, value),
        // A count of 32 or more has instructions of its own.
        (Form::Shift(.., word), Operand::Imm(count)) => {
            registers(word | (count as u32 & 32) >> 3 | (count as u32 & 31) << 6, result, ZERO, first)
        }
        (Form::Shift(_, word, _), count) => registers(word, result, count.reg(), first),
        (Form::Registers(_, word) | Form::OrImmediate(_, word, _), second) => {
            registers(word, result, first, second.reg())
        }
        (form, _) => unreachable!("{form:?} is no arithmetic"),
    }
}

/// The words that put `value` in a register.
pub(crate) fn constant(to: Reg, value: i64) -> Vec<u32> {
    let (low, zeros) = (value & 0xffff, i64::from(value.leading_zeros()));
    if value == low || fits_signed(value, 16) {
        return vec![arithmetic(if value < 1 << 15 { table::ADD } else { table::OR }, to, ZERO, value)];
    }
    let mut words = match value - low {
        high if fits_signed(high, 32) => vec![immediate(LUI, to, ZERO, high >> 16)],
        // A run of low ones is -1 shifted right.
        _ if value & value.wrapping_add(1) == 0 => {
            return vec![arithmetic(table::ADD, to, ZERO, -1), arithmetic(table::SRL, to, to, zeros)];
        }
        high => {
            let shift = i64::from(high.trailing_zeros());
            [constant(to, high >> shift), vec![arithmetic(table::SLL, to, to, shift)]].concat()
        }
    };
    words.extend((low != 0).then(|| arithmetic(table::OR, to, to, low)));
    words
}

struct Writer<'a> {
    out: &'a mut Encoder,
    conventions: &'a Conventions,
}

pub(crate) fn encode(inst: &Inst, conventions: &Conventions, out: &mut Encoder) {
    let mut writer = Writer { out, conventions };
    let result = if inst.results[0].is_some() { inst.results[0] } else { ZERO };
    let operand = |index: usize| inst.operands.get(index).copied().unwrap_or(ZERO.into());
    let (x, y, is_double) = (operand(0).reg(), operand(1).reg(), precision(inst) == Ty::F64);
    let word = match *table::form(inst.op) {
        Form::Shared => return writer.shared(inst),
        Form::Registers(..) | Form::OrImmediate(..) | Form::Shift(..) => arithmetic(inst.op, result, x, operand(1)),
        Form::Float(_, word) => floats(word | if is_double { DOUBLE } else { SINGLE }, result, x, y),
        Form::Conversion(_, word) => floats(word | u32::from(is_double), result, x, ZERO),
        Form::Linked(_, word) => immediate(word | u32::from(inst.imm == 8) << 28, result, x, 0),
        Form::Special(_, word) => match inst.op {
            table::FBRANCH => return writer.branch(word ^ (inst.imm as u32) << 16),
            table::FCONTROL => immediate(word, result, ZERO, 0),
            _ => registers(word, result, ZERO, ZERO),
        },
        Form::Expanded => unreachable!("{inst:?} is never emitted"),
    };
    writer.put([word]);
}

impl Writer<'_> {
    fn put(&mut self, words: impl IntoIterator<Item = u32>) {
        let bytes = if self.conventions.machine.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        self.out.bytes.extend(words.into_iter().flat_map(bytes));
    }

    /// A branch counts words from its delay slot.
    fn branch(&mut self, word: u32) {
        self.put([word | u32::from(((self.out.distance - 4) >> 2) as u16), NOP]);
    }

    fn shared(&mut self, inst: &Inst) {
        let result = inst.results[0];
        match (inst.op, inst.operands.first().copied()) {
            (table::ZEXT | table::SEXT, Some(Operand::Reg(from))) => self.extension(inst, from),
            (table::MOVE, Some(Operand::Imm(value))) => self.put(constant(result, value)),
            (table::MOVE, Some(Operand::Reg(from))) => {
                let double = u32::from(inst.ty.size() == 8) << 21;
                self.put([match (is_float(from), is_float(result)) {
                    (false, false) => arithmetic(table::OR, result, ZERO, from),
                    (false, true) => floats(0x4480_0000 | double, ZERO, result, from),
                    (true, false) => floats(0x4400_0000 | double, ZERO, from, result),
                    (true, true) => floats(DOUBLE | 6, result, from, ZERO),
                }]);
            }
            (table::MOVE | table::LOADU | table::LOADS | table::STORE, _) => self.access(inst),
            (table::BRANCH, Some(Operand::Reg(x))) => self.branch(match (inst.imm, inst.operands[1].reg()) {
                (EQ, y) => registers(BEQ, ZERO, x, y),
                (NE, y) => registers(0x1400_0000, ZERO, x, y),
                (LT, ZERO) => registers(0x0400_0000, ZERO, x, ZERO),
                (GE, ZERO) => registers(0x0401_0000, ZERO, x, ZERO),
                (LT, y) => registers(0x1c00_0000, ZERO, y, ZERO),
                (_, y) => registers(0x1800_0000, ZERO, y, ZERO),
            }),
            (table::JUMP, Some(Operand::Reg(to))) => self.put([registers(JR, ZERO, to, ZERO), NOP]),
            (table::JUMP, _) => self.branch(BEQ),
            (table::FARJUMP, _) => self.far_jump(),
            (table::CALL, Some(Operand::Symbol(callee))) => {
                self.out.reloc(R_CALL, 4, Some(callee), 0);
                self.put([JAL, NOP]);
            }
            (table::CALL, Some(callee)) => {
                self.out.reloc(RelocKind::CallIndirect, 0, None, 0);
                self.put([registers(JALR, LINK, callee.reg(), ZERO), NOP]);
            }
            (table::NOP, _) => self.put([NOP]),
            _ => unreachable!("{inst:?} is never emitted"),
        }
    }

    /// Only a call can read the program counter. The link register waits in HI, which is free between operations.
    fn far_jump(&mut self) {
        let from_link = self.out.distance - 12;
        self.put([
            registers(MTHI, ZERO, LINK, ZERO),
            BAL | 1,
            immediate(LUI, TEMP, ZERO, from_link >> 16),
            arithmetic(table::OR, TEMP, TEMP, from_link & 0xffff),
            arithmetic(table::ADD, TEMP, TEMP, LINK),
            registers(JR, ZERO, TEMP, ZERO),
            registers(MFHI, LINK, ZERO, ZERO),
        ]);
    }

    fn extension(&mut self, inst: &Inst, from: Reg) {
        let (result, bits) = (inst.results[0], i64::from(inst.from.bits()));
        match (inst.op, bits) {
            (table::ZEXT, ..32) => self.put([arithmetic(table::AND, result, from, (1 << bits) - 1)]),
            // A 32-bit shift by nothing.
            (table::SEXT, 32) => self.put([registers(0, result, ZERO, from)]),
            (op, _) => {
                let back = if op == table::SEXT { table::SRA } else { table::SRL };
                self.put([
                    arithmetic(table::SLL, result, from, 64 - bits),
                    arithmetic(back, result, result, 64 - bits),
                ]);
            }
        }
    }

    /// A load, a store, or a symbol's address.
    fn access(&mut self, inst: &Inst) {
        let address = inst.operands[0].folded();
        let (mut base, mut offset) = (address.regs[0], address.imm);
        if address.symbol.is_some() {
            (base, offset) = (self.conventions.page_register(inst), 0);
            self.out.reloc(R_UPPER, 4, address.symbol, address.imm);
            self.put([immediate(LUI, base, ZERO, 0), arithmetic(table::ADD, base, base, STATIC_BASE)]);
            self.out.reloc(R_LOWER, 4, address.symbol, address.imm);
        }
        let value = inst.operands.get(1).map_or(inst.results[0], |value| value.reg());
        let by_size = match (inst.op, is_float(value)) {
            (table::MOVE, _) => return self.put([arithmetic(table::ADD, value, base, 0)]),
            (table::STORE, true) => [0, 0, 0xe4, 0xf4],
            (table::STORE, false) => [0xa0, 0xa4, 0xac, 0xfc],
            (_, true) => [0, 0, 0xc4, 0xd4],
            (table::LOADU, _) => [0x90, 0x94, 0x9c, 0xdc],
            _ => [0x80, 0x84, 0x8c, 0xdc],
        };
        self.put([immediate(by_size[inst.imm.ilog2() as usize] << 24, value, base, offset)]);
    }
}
