//! The bytes of an emitted instruction, by its form.
//!
//! Invariant: operands are in range. One that needs more than 16 bits takes a prefix where there are prefixes.

use ingot_ssa::{Op, Ty};
use ingot_targets::rows::fits;
use ingot_targets::{Encoder, Folded, Inst, Operand, Reg, RelocKind};

use crate::Power;
use crate::regs::{CTR, FLOATS, LR, TMP, VS32, number};
use crate::table::{self, Form, RECORD};

// `R_ADDRPOWER`, `R_CALLPOWER`, `R_ADDRPOWER_DS` and `R_ADDRPOWER_PCREL34`.
const ADDRESS: RelocKind = RelocKind::Machine(2);
const CALL: RelocKind = RelocKind::Machine(11);
const ALIGNED_ADDRESS: RelocKind = RelocKind::Machine(51);
const RELATIVE_ADDRESS: RelocKind = RelocKind::Machine(58);

const ADDI: u32 = 14 << 26;
const ADDIS: u32 = 15 << 26;
const ORI: u32 = 24 << 26;
const OR: u32 = 31 << 26 | 444 << 1;
const MFSPR: u32 = 31 << 26 | 339 << 1;
const MTSPR: u32 = 31 << 26 | 467 << 1;
/// Turns the opcode of a double-precision instruction into that of its twin.
const SINGLE: u32 = (63 ^ 59) << 26;

/// The prefixes: for a word of the old instruction set, for a word that exists only after it, and for a splat.
const PREFIX_OF_OLD: u32 = 0x0600_0000;
const PREFIX_OF_NEW: u32 = 0x0400_0000;
const PREFIX_OF_SPLAT: u32 = 0x0500_0000;
/// In a prefix: the offset counts from the instruction.
const RELATIVE: u32 = 1 << 20;

/// What the offset of a load or store must be a multiple of, unless it has a prefix.
pub(crate) fn offset_unit(op: Op) -> i64 {
    match op {
        table::MOVDload | table::MOVWload | table::MOVDstore | table::MOVDU => 4,
        table::LXV | table::STXV => 16,
        _ => 1,
    }
}

/// The three register fields, from the top.
fn fields(first: u32, second: u32, third: u32) -> u32 {
    first << 21 | second << 16 | third << 11
}

fn low(value: i64) -> u32 {
    (value as u16).into()
}

struct Writer<'a> {
    out: &'a mut Encoder,
    power: Power,
}

pub(crate) fn encode(inst: &Inst, out: &mut Encoder, power: Power) {
    Writer { out, power }.instruction(inst);
}

impl Writer<'_> {
    fn put(&mut self, word: u32) {
        self.out.bytes.extend(if self.power.big_endian { word.to_be_bytes() } else { word.to_le_bytes() });
    }

    fn instruction(&mut self, inst: &Inst) {
        let (result, imm) = (number(inst.results[0]), inst.imm as u32);
        let field = |index: usize| match inst.operands.get(index) {
            Some(&Operand::Reg(reg)) => number(reg),
            Some(&Operand::Imm(value)) => low(value),
            _ => 0,
        };
        let [a, b, c] = [0, 1, 2].map(field);
        let constant = inst.operands.iter().take(2).find_map(|operand| match *operand {
            Operand::Imm(value) => Some(value),
            _ => None,
        });
        let single = if inst.ty == Ty::F32 { SINGLE } else { 0 };
        let word = match (*table::form(inst.op), constant) {
            (Form::Part | Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
            (Form::Arithmetic(_, word), Some(value)) if !fits(value, 16) => {
                return self.prefixed(PREFIX_OF_OLD, word | fields(result, a, 0), value);
            }
            // Among additions of an immediate, the one that records has the next opcode.
            (Form::Arithmetic(_, word), Some(_)) => {
                word | u32::from(inst.imm == RECORD) << 26 | fields(result, a, 0) | b
            }
            (Form::Arithmetic(word, _), None) => word | fields(result, a, b) | c << 6 | imm,
            (Form::Subtraction(_, word), Some(_)) => word | fields(result, b, 0) | a,
            (Form::Subtraction(word, _), None) => word | fields(result, b, a) | imm,
            (Form::Logical(_, word), Some(_)) => word | fields(a, result, 0) | b,
            (Form::Logical(word, _) | Form::Shift(word, _), None) => word | fields(a, result, b) | imm,
            (Form::Shift(_, word), Some(_)) => word | fields(a, result, b & 31) | b >> 5 << 1,
            (Form::Rotate(by_register, by_constant), _) => {
                let word = if constant.is_some() { by_constant } else { by_register };
                let mask = if inst.op == table::RLWNM { c << 6 | field(3) << 1 } else { (c & 31) << 6 | c & 32 };
                word | fields(a, result, b & 31) | b >> 5 << 1 | mask
            }
            (Form::Compare(_, word), Some(_)) => word | fields(0, a, 0) | b,
            (Form::Compare(word, _), None) => word | fields(0, a, b),
            (Form::Conditional(word), _) if inst.op == table::ISEL => word | fields(result, a, b) | imm << 6,
            (Form::Conditional(word), _) => word | fields(result, imm, 0),
            (Form::Float(word, has_twin), _) => {
                let (a, b) = if inst.operands.len() == 1 { (0, a) } else { (a, b) };
                (if has_twin { word ^ single } else { word }) | fields(result, a, b)
            }
            (Form::Product(word), _) => (word ^ single) | fields(result, a, c) | b << 6,
            (Form::Vector(word), _) if inst.operands.len() == 1 => word | fields(result, 0, a),
            // The last three bits are the sixth of each register's number.
            (Form::Vector(word), _) => word | fields(result, a, b) | if inst.results[0] == VS32 { 7 } else { 0 },
            (Form::Transfer(word), _) if FLOATS.contains(inst.results[0]) => word | fields(result, a, 0),
            (Form::Transfer(word), _) => word | fields(a, result, 0),
            (Form::Move, _) => return self.move_integer(inst.results[0], inst.operands[0]),
            (Form::Splat, bits) => {
                let bits = bits.expect("a splat has a constant");
                return self.prefixed(PREFIX_OF_SPLAT, 32 << 26 | fields(result, 4, 0), bits);
            }
            (Form::Access(indexed, with_offset), _) => return self.access(inst, indexed, with_offset),
            (Form::Branch, _) => {
                let (sense, bit) = match inst.imm {
                    table::COUNTING => (16, 0),
                    _ => (if imm & 1 == 0 { 12 } else { 4 }, imm / 2),
                };
                16 << 26 | fields(sense, bit, 0) | low(self.out.distance)
            }
            (Form::Jump(link), _) => self.jump(inst.operands[0], link) | link,
            (Form::Fixed(word, _), _) => word,
        };
        self.put(word);
    }

    fn prefixed(&mut self, prefix: u32, word: u32, value: i64) {
        self.put(prefix | (value >> 16) as u32 & 0x3ffff);
        self.put(word | low(value));
    }

    fn jump(&mut self, to: Operand, link: u32) -> u32 {
        match to {
            Operand::Symbol(callee) => {
                self.out.reloc(CALL, 4, Some(callee), 0);
                18 << 26
            }
            Operand::Label(_) => {
                assert!(fits(self.out.distance, 26), "on ppc64, a function can have at most 32 MiB of code");
                18 << 26 | self.out.distance as u32 & 0x3ff_fffc
            }
            _ => {
                if link != 0 {
                    self.out.reloc(RelocKind::CallIndirect, 0, None, 0);
                }
                19 << 26 | fields(20, 0, 0) | if to.reg() == LR { 16 << 1 } else { 528 << 1 }
            }
        }
    }

    fn move_integer(&mut self, to: Reg, from: Operand) {
        let result = number(to);
        match from {
            Operand::Imm(value) if fits(value, 16) => self.put(ADDI | fields(result, 0, 0) | low(value)),
            Operand::Imm(value) if self.power.has_prefixes() && (low(value) != 0 || !fits(value, 32)) => {
                self.prefixed(PREFIX_OF_OLD, ADDI | fields(result, 0, 0), value);
            }
            Operand::Imm(value) => {
                self.put(ADDIS | fields(result, 0, 0) | low(value >> 16));
                if low(value) != 0 {
                    self.put(ORI | fields(result, result, 0) | low(value));
                }
            }
            Operand::Folded(address) => self.with_offset(table::MOVD, ADDI, to, address),
            // The low bits of these two registers' own numbers are the hardware's.
            _ if to == LR || to == CTR => self.put(MTSPR | fields(number(from.reg()), result, 0)),
            Operand::Reg(LR) => self.put(MFSPR | fields(result, number(LR), 0)),
            _ => self.put(OR | fields(number(from.reg()), result, number(from.reg()))),
        }
    }

    fn access(&mut self, inst: &Inst, indexed: u32, with_offset: u32) {
        let (address, value) = (inst.operands[0].folded(), inst.operands.get(1).map_or(inst.results[0], |v| v.reg()));
        let [base, index] = address.regs.map(number);
        match address.op {
            // As in Go's assembler, the register that is written last is the one that `MOVDU` changes.
            table::AtIndex => self.put(indexed | fields(number(value), index, base)),
            _ if with_offset == 0 => self.put(indexed | fields(number(value), 0, base)),
            _ => self.with_offset(inst.op, with_offset, value, address),
        }
    }

    /// An instruction on `value` and a base with an offset, after whatever a symbol or a long offset needs.
    fn with_offset(&mut self, op: Op, word: u32, value: Reg, address: Folded) {
        let (unit, base) = (offset_unit(op), address.symbol.map_or(number(address.regs[0]), |_| 0));
        let operands = fields(number(value), base, 0);
        let (prefix, suffix) = match op {
            table::MOVDload => (PREFIX_OF_NEW, 57 << 26),
            table::MOVWload => (PREFIX_OF_NEW, 41 << 26),
            table::MOVDstore => (PREFIX_OF_NEW, 61 << 26),
            _ => (PREFIX_OF_OLD, word),
        };
        match address.symbol {
            None if fits(address.imm, 16) && address.imm % unit == 0 => self.put(word | operands | low(address.imm)),
            None => self.prefixed(prefix, suffix | operands, address.imm),
            symbol if self.power.has_prefixes() => {
                self.out.reloc(RELATIVE_ADDRESS, 8, symbol, address.imm);
                self.prefixed(prefix | RELATIVE, suffix | operands, 0);
            }
            symbol => {
                let upper = number(if op == table::MOVD { value } else { TMP });
                self.out.reloc(if unit == 1 { ADDRESS } else { ALIGNED_ADDRESS }, 8, symbol, address.imm);
                self.put(ADDIS | fields(upper, 0, 0));
                self.put(word | operands | fields(0, upper, 0));
            }
        }
    }
}
