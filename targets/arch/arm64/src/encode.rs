//! The bytes of an emitted instruction, by its form.
//!
//! Invariant: operands are in range. Whoever emits an instruction has seen to that.

use ingot_abi::names;
use ingot_ssa::{Symbol, Ty};
use ingot_targets::{Encoder, Folded, Inst, Operand, Reg, RelocKind};

use crate::field::{self, Field};
use crate::regs::{FLOATS, SP, TMP, ZR, number};
use crate::table::{self, Form, is_wide};
use crate::{immediate, neon};

/// `R_CALLARM64`.
const R_CALL: RelocKind = RelocKind::Machine(9);
/// `R_ADDRARM64`: an `ADRP` and an `ADD`.
const R_ADDRESS: RelocKind = RelocKind::Machine(3);
/// `R_ARM64_PCREL_LDST8`: an `ADRP` and a load or store of one byte. The kinds for 2, 4 and 8 bytes follow it.
const R_BYTE_ACCESS: u16 = 37;

const ADRP: u32 = 0x9000_0000;
const ADD_IMMEDIATE: u32 = 0x9100_0000;
const ORR_REGISTER: u32 = 0xaa00_0000;
const MOVN: u32 = 0x9280_0000;
const MOVZ: u32 = 0xd280_0000;
const MOVK: u32 = 0xf280_0000;
/// Selects double precision in a floating-point instruction.
const DOUBLE: u32 = 1 << 22;
/// Makes a load or store one of floats.
const VECTOR: u32 = 1 << 26;

pub(crate) fn encode(inst: &Inst, out: &mut Encoder) {
    let result = if inst.results[0].is_some() { inst.results[0] } else { ZR };
    let reg = |index: usize| inst.operands.get(index).map_or(0, |operand| operand_number(*operand));
    let registers = || reg(1) << 16 | reg(2) << 10 | reg(0) << 5 | number(result);
    let imm = inst.imm as u32;
    let word = match *table::form(inst.op) {
        Form::Part | Form::Expanded => unreachable!("{inst:?} is never emitted"),
        Form::Arithmetic(word) => arithmetic(word, result, two_operands(inst)),
        Form::Logical(word) => logical(word, result, two_operands(inst)),
        Form::Registers(word) | Form::Vector(word) => word | registers(),
        Form::Neon => neon::word(inst),
        Form::Float(word) => {
            let precision = if inst.ty == Ty::F64 { DOUBLE } else { 0 };
            match inst.operands[..] {
                [_, Operand::Imm(_)] => word | precision | reg(0) << 5 | 0b1000,
                _ if inst.op == table::FCMP => word | precision | registers() & !31,
                _ => word | precision | registers(),
            }
        }
        Form::Shift(word) => match inst.operands[1] {
            Operand::Imm(count) => constant_shift(word, reg(0), count as u32) | reg(0) << 5 | number(result),
            _ => word | registers(),
        },
        Form::Bitfield(word) => word | bitfield(Field::unpack(inst.imm), 64) | registers(),
        Form::Extract(word) => word | imm << 10 | registers(),
        Form::Conditional(word) if inst.operands.is_empty() => word | (imm ^ 1) << 12 | 0x001f_03e0 | number(result),
        Form::Conditional(word) => word | imm << 12 | registers(),
        Form::CompareIf(word) => {
            let second =
                if let Operand::Imm(small) = inst.operands[1] { (small as u32) << 16 | 1 << 11 } else { reg(1) << 16 };
            word | second | (imm & 15) << 12 | reg(0) << 5 | imm >> 4
        }
        Form::Move if inst.op == table::MOVD => return move_integer(result, inst.operands[0], out),
        Form::Move => move_float(if inst.op == table::FMOVD { Ty::F64 } else { Ty::F32 }, result, inst.operands[0]),
        Form::Access(opc) => access(opc, inst, out),
        Form::Pair(load) => pair(load, inst),
        Form::Atomic(word) => {
            // Which of the value and the result goes in the low field depends on who supplies it.
            let (low, high) = match inst.op {
                table::LDAR | table::LDAXR => (number(result), 0),
                table::STLR => (reg(1), 0),
                table::STLXR | table::CASAL => (reg(1), number(result)),
                _ => (number(result), reg(1)),
            };
            word | imm.ilog2() << 30 | high << 16 | reg(0) << 5 | low
        }
        Form::Branch(word) => {
            let words = (out.distance / 4) as u32;
            match inst.op {
                table::B => word | (words & 0x7ffff) << 5 | imm,
                table::TBZ | table::TBNZ => word | (imm >> 5) << 31 | (imm & 31) << 19 | (words & 0x3fff) << 5 | reg(0),
                _ => word | (words & 0x7ffff) << 5 | reg(0),
            }
        }
        Form::Jump(direct, indirect) => match inst.operands[0] {
            Operand::Symbol(callee) => {
                out.reloc(R_CALL, 4, Some(callee), 0);
                direct
            }
            Operand::Label(_) => direct | (out.distance / 4) as u32 & 0x3ff_ffff,
            _ => {
                if inst.op == table::CALL {
                    out.reloc(RelocKind::CallIndirect, 0, None, 0);
                }
                indirect | reg(0) << 5
            }
        },
        Form::Fixed(word) => word,
        Form::Prefetch(word) => word | reg(0) << 5 | imm,
    };
    put(out, word);
}

fn put(out: &mut Encoder, word: u32) {
    out.bytes.extend_from_slice(&word.to_le_bytes());
}

/// Where a register is due, an immediate is a zero.
fn operand_number(operand: Operand) -> u32 {
    number(if let Operand::Reg(reg) = operand { reg } else { ZR })
}

fn two_operands(inst: &Inst) -> (Reg, Operand) {
    match inst.operands[..] {
        [first, second] => (first.reg(), second),
        _ => (ZR, inst.operands[0]),
    }
}

fn arithmetic(word: u32, result: Reg, (first, second): (Reg, Operand)) -> u32 {
    let extended =
        |reg, kind: i64, amount: i64| word | 1 << 21 | number(reg) << 16 | (kind << 13 | amount << 10) as u32;
    let rest = match second {
        Operand::Imm(value) => {
            // Adding a negative number is subtracting a positive one, flags included.
            let direction = if value < 0 { 1 << 30 } else { 0 };
            let field = immediate::arithmetic(value.abs()).expect("the addend fits");
            (word ^ direction) & 0xe000_0000 | 0x1100_0000 | field << 10
        }
        Operand::Folded(Folded { op: table::Extended, regs, imm, .. }) => {
            let (kind, amount) = field::split_modifier(imm);
            extended(regs[0], kind, amount)
        }
        // In the shifted form, number 31 would be the zero register.
        Operand::Reg(reg) if first == SP || result == SP => extended(reg, 0b011, 0),
        _ => word | shifted(second),
    };
    rest | number(first) << 5 | number(result)
}

fn logical(word: u32, result: Reg, (first, second): (Reg, Operand)) -> u32 {
    let rest = match second {
        Operand::Imm(value) => {
            let field = immediate::logical(value, is_wide(word)).expect("the mask fits");
            word & 0xe000_0000 | 0x1200_0000 | field << 10
        }
        _ => word | shifted(second),
    };
    rest | number(first) << 5 | number(result)
}

fn shifted(operand: Operand) -> u32 {
    let Operand::Folded(Folded { regs, imm, .. }) = operand else { return operand_number(operand) << 16 };
    let (kind, amount) = field::split_modifier(imm);
    number(regs[0]) << 16 | (kind << 22 | amount << 10) as u32
}

/// The `immr` and `imms` fields.
fn bitfield(Field { from, to, width }: Field, bits: i64) -> u32 {
    (((from - to) & (bits - 1)) << 16 | (from + width - 1) << 10) as u32
}

/// A shift by a constant is a bitfield move, and a rotation extracts from a register paired with itself.
fn constant_shift(by_register: u32, operand: u32, count: u32) -> u32 {
    let (bits, size) = if is_wide(by_register) { (64, 0x8040_0000) } else { (32, 0) };
    let count = i64::from(count);
    let right = bitfield(Field { from: count, to: 0, width: bits - count }, bits);
    size | match i64::from(by_register >> 10 & 3) {
        field::LEFT => 0x5300_0000 | bitfield(Field { from: 0, to: count, width: bits - count }, bits),
        field::RIGHT => 0x5300_0000 | right,
        field::SIGNED_RIGHT => 0x1300_0000 | right,
        _ => 0x1380_0000 | operand << 16 | (count as u32) << 10,
    }
}

fn move_integer(to: Reg, from: Operand, out: &mut Encoder) {
    match from {
        Operand::Imm(value) => constant(to, value, out),
        Operand::Folded(Folded { symbol: Some(symbol), imm, .. }) => symbol_address(to, symbol, imm, out),
        _ if to == SP || from.reg() == SP => put(out, ADD_IMMEDIATE | operand_number(from) << 5 | number(to)),
        _ => put(out, logical(ORR_REGISTER, to, (ZR, from))),
    }
}

/// One to four instructions: the first fills the register with its commonest halfword.
fn constant(to: Reg, value: i64, out: &mut Encoder) {
    let halves = [0, 1, 2, 3].map(|index| (index, u32::from((value >> (16 * index)) as u16)));
    let count = |half| halves.iter().filter(|other| other.1 == half).count();
    let (filler, first) = if count(0xffff) > count(0) { (0xffff, MOVN) } else { (0, MOVZ) };
    if count(filler) < 3 && immediate::logical(value, true).is_some() {
        return put(out, logical(ORR_REGISTER, to, (ZR, value.into())));
    }
    let mut others = halves.into_iter().filter(|half| half.1 != filler);
    let (index, half) = others.next().unwrap_or((0, filler));
    put(out, first | index << 21 | (half ^ filler) << 5 | number(to));
    others.for_each(|(index, half)| put(out, MOVK | index << 21 | half << 5 | number(to)));
}

fn symbol_address(to: Reg, symbol: Symbol, offset: i64, out: &mut Encoder) {
    out.reloc(R_ADDRESS, 8, Some(symbol), offset);
    put(out, ADRP | number(to));
    put(out, ADD_IMMEDIATE | number(to) << 5 | number(to));
}

fn move_float(ty: Ty, to: Reg, from: Operand) -> u32 {
    let (precision, width) = if ty == Ty::F64 { (DOUBLE, 1 << 31) } else { (0, 0) };
    let rest = match from {
        Operand::Imm(bits) => 0x1e20_1000 | immediate::float(ty, bits).expect("the constant fits") << 13,
        _ if !FLOATS.contains(to) => 0x1e26_0000 | width | operand_number(from) << 5,
        _ if FLOATS.contains(from.reg()) => 0x1e20_4000 | operand_number(from) << 5,
        _ => 0x1e27_0000 | width | operand_number(from) << 5,
    };
    rest | precision | number(to)
}

/// The address of a load or store, and the registers that it moves.
pub(crate) fn transfer(inst: &Inst) -> (Folded, [Reg; 2]) {
    let Operand::Folded(address) = inst.operands[0] else { unreachable!("{inst:?} has no address") };
    let reg = |index: usize| inst.operands.get(index + 1).map_or(inst.results[index], |value| value.reg());
    (address, [reg(0), reg(1)])
}

/// The register that holds a symbol's page during an access. A load of an integer can use its own.
pub(crate) fn page_register(inst: &Inst) -> Reg {
    let result = inst.results[0];
    if result.is_some() && result != ZR && !FLOATS.contains(result) { result } else { TMP }
}

/// Whether the linker is sure to put this place at a multiple of `size`. It aligns a variable to its size.
fn is_aligned(symbol: Symbol, offset: i64, size: i64) -> bool {
    let symbol_is_aligned = match symbol.content() {
        Some(content) => content.len() as i64 % size == 0,
        None => !symbol.name().starts_with(names::STRING),
    };
    // No relocation serves an access of 16 bytes.
    size == 1 || symbol_is_aligned && offset % size == 0 && size <= 8
}

/// Writes what an access to a symbol needs first, and gives the access itself.
fn access(opc: u32, inst: &Inst, out: &mut Encoder) -> u32 {
    const SCALED: u32 = 1 << 24;
    let (size, (address, [value, _])) = (inst.imm, transfer(inst));
    let class = if FLOATS.contains(value) { VECTOR } else { 0 };
    let width = if size == 16 { 1 << 23 } else { size.ilog2() << 30 };
    let word = 0x3800_0000 | width | class | opc << 22 | number(value);
    if let Some(symbol) = address.symbol {
        let page = page_register(inst);
        if is_aligned(symbol, address.imm, size) {
            out.reloc(RelocKind::Machine(R_BYTE_ACCESS + size.ilog2() as u16), 8, Some(symbol), address.imm);
            put(out, ADRP | number(page));
        } else {
            symbol_address(page, symbol, address.imm, out);
        }
        return word | SCALED | number(page) << 5;
    }
    let unscaled = (address.imm as u32 & 0x1ff) << 12;
    let mode = match address.op {
        table::AtIndex => 0x0020_6800 | number(address.regs[1]) << 16 | u32::from(address.imm != 0) << 12,
        table::AtNext => unscaled | 0b11 << 10,
        table::AtThenNext => unscaled | 0b01 << 10,
        _ if immediate::is_scaled_offset(address.imm, size) => SCALED | ((address.imm / size) as u32) << 10,
        _ => unscaled,
    };
    word | mode | number(address.regs[0]) << 5
}

fn pair(load: u32, inst: &Inst) -> u32 {
    let (size, (address, [first, second])) = (inst.imm, transfer(inst));
    let class = match (FLOATS.contains(first), size) {
        (true, 16) => VECTOR | 1 << 31,
        (true, 8) => VECTOR | 1 << 30,
        (true, _) => VECTOR,
        (false, 8) => 1 << 31,
        (false, _) => u32::from(inst.op == table::LDPSW) << 30,
    };
    let mode = match address.op {
        table::AtThenNext => 0b01,
        table::AtNext => 0b11,
        _ => 0b10,
    };
    let operands = ((address.imm / size) as u32 & 0x7f) << 15 | number(second) << 10 | number(address.regs[0]) << 5;
    0x2800_0000 | class | mode << 23 | load << 22 | operands | number(first)
}
