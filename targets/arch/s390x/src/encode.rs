//! The bytes of an emitted instruction, by its form. An instruction has two, four or six, as its first two bits say.
//!
//! Invariant: operands are in range. Whoever emits an instruction has seen to that.

use ingot_targets::rows::fits;
use ingot_targets::{Encoder, Folded, Inst, Operand, Reg, RelocKind, Rotation};

use crate::regs::{BASE, INTS, LR, MACHINE, number};
use crate::table::{self, ALWAYS, Form};

/// `R_PCRELDBL`.
const RELATIVE_ADDRESS: RelocKind = RelocKind::Machine(76);

const LGR: u16 = 0xb904;
const LGHI: u16 = 0xa709;
const LGFI: u16 = 0xc001;
const LLILF: u16 = 0xc00f;
const LLIHF: u16 = 0xc00e;
const IILF: u16 = 0xc009;
const LA: u16 = 0x41;
const LAY: u16 = 0xe371;
const LARL: u16 = 0xc000;
const BRASL: u16 = 0xc005;
const BASR: u16 = 0x0d;
const BCR: u16 = 0x07;
const RISBG: u16 = 0xec55;

/// Writes an instruction that is the low bytes of `bits`.
fn put(out: &mut Encoder, bits: u64) {
    let bytes = bits.to_be_bytes();
    out.bytes.extend_from_slice(&bytes[bits.leading_zeros() as usize / 16 * 2..]);
}

/// Two registers, after an opcode of one byte, or after one of two bytes and a third field.
fn registers(opcode: u16, third: u64, first: u64, second: u64) -> u64 {
    let opcode = u64::from(opcode);
    (if opcode >> 8 == 0 { opcode << 8 } else { opcode << 16 | third << 12 }) | first << 4 | second
}

/// A register within the opcode, then a constant of 16 bits, or of 32 where the opcode says so.
fn with_constant(opcode: u16, reg: u64, value: i64) -> u64 {
    let front = u64::from(opcode) | reg << 4;
    if opcode >> 14 == 3 { front << 32 | u64::from(value as u32) } else { front << 16 | u64::from(value as u16) }
}

/// Four bytes between the two of the opcode.
fn enclosed(opcode: u16, middle: u64) -> u64 {
    u64::from(opcode >> 8) << 40 | middle << 8 | u64::from(opcode & 0xff)
}

/// A base and an offset of 12 bits.
fn short_address(address: Folded) -> u64 {
    number(address.regs[0]) << 12 | address.imm as u64 & 0xfff
}

/// Two fields and an address, whose offset has 20 bits if the opcode has two bytes.
fn with_address(opcode: u16, first: u64, second: u64, address: Folded) -> u64 {
    let fields = first << 20 | second << 16 | short_address(address);
    match opcode >> 8 {
        0 => u64::from(opcode) << 24 | fields,
        _ => enclosed(opcode, fields << 8 | (address.imm >> 12) as u64 & 0xff),
    }
}

pub(crate) fn encode(inst: &Inst, out: &mut Encoder) {
    let (result, imm, operands) = (number(inst.results[0]), inst.imm as u64, &inst.operands[..]);
    let reg = |index: usize| number(operands[index].reg());
    let target = if inst.results[0].is_some() { result } else { operands.first().map_or(0, |_| reg(0)) };
    let last = operands.last().map_or(0, |operand| number(operand.reg()));
    let halfwords = out.distance / 2;
    let bits = match (*table::form(inst.op), operands.get(1).copied()) {
        (Form::Part | Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
        (Form::Distinct(_, short @ 1.., _), Some(Operand::Imm(value))) if fits(value, 16) => {
            enclosed(short, result << 28 | reg(0) << 24 | u64::from(value as u16) << 8)
        }
        (Form::Updating(_, short @ 1.., long), Some(Operand::Imm(value))) if long == 0 || fits(value, 16) => {
            with_constant(short, target, value)
        }
        (Form::Distinct(.., long) | Form::Updating(.., long), Some(Operand::Imm(value))) => {
            with_constant(long, target, value)
        }
        (Form::Distinct(opcode, ..), _) => registers(opcode, reg(1), result, reg(0)),
        (Form::Registers(opcode) | Form::Updating(opcode, ..), _) => registers(opcode, imm, target, last),
        (Form::Fused(opcode), _) => registers(opcode, result, reg(1), reg(2)),
        (Form::Shift(opcode), count) => {
            let constant = if let Some(Operand::Imm(count)) = count { count } else { 0 };
            with_address(opcode, result, reg(0), MACHINE.at(operands[1].reg(), constant))
        }
        (Form::Rotate, _) => {
            // The bit before the last position clears whatever is not selected.
            let rotation = Rotation::unpack(inst.imm);
            let positions = (rotation.ends().0 << 8 | 0x80 | rotation.ends().1) as u64;
            enclosed(RISBG, result << 28 | reg(0) << 24 | positions << 8 | u64::from(rotation.count))
        }
        // With Java's rules for zeros and NaNs, which are Go's, and on the first element only.
        (Form::Extreme(opcode, format), _) => {
            enclosed(opcode, result << 28 | reg(0) << 24 | reg(1) << 20 | 0x18 << 8 | u64::from(format) << 4)
        }
        (Form::Move, _) => return move_integer(inst.results[0], operands[0], out),
        (Form::Access(long, short), value) => {
            return access([long, short], value.map_or(inst.results[0], Operand::reg), inst, out);
        }
        (Form::Immediate(opcode), Some(Operand::Imm(value))) => match (u64::from(opcode), operands[0].folded()) {
            (opcode @ ..=0xff, address) => opcode << 24 | u64::from(value as u8) << 16 | short_address(address),
            (opcode, address) => opcode << 32 | short_address(address) << 16 | u64::from(value as u16),
        },
        (Form::Immediate(_), _) => unreachable!("{inst:?} has no constant"),
        (Form::Atomic(opcode), _) => with_address(opcode, result, reg(1), operands[0].folded()),
        (Form::Block(opcode), from) => {
            let [to, from] = [operands[0], from.unwrap_or(operands[0])].map(|side| short_address(side.folded()));
            u64::from(opcode) << 40 | (imm - 1) << 32 | to << 16 | from
        }
        (Form::CompareAndBranch(by_register, by_constant), second) => {
            let middle = reg(0) << 28 | u64::from(halfwords as u16) << 8;
            match second {
                Some(Operand::Imm(value)) => enclosed(by_constant, middle | imm << 24 | u64::from(value as u8)),
                _ => enclosed(by_register, middle | reg(1) << 24 | imm << 4),
            }
        }
        (Form::Branch(opcode), _) => with_constant(opcode, imm | target, halfwords),
        (Form::Call, _) => match operands[0] {
            Operand::Symbol(callee) => return relative(BRASL, LR, RelocKind::Call, MACHINE.at_symbol(callee, 0), out),
            _ => {
                out.reloc(RelocKind::CallIndirect, 0, None, 0);
                registers(BASR, 0, number(LR), last)
            }
        },
        (Form::Jump, _) => registers(BCR, 0, ALWAYS as u64, last),
        (Form::Fixed(bits), _) => bits.into(),
    };
    put(out, bits);
}

/// An instruction that holds the distance to an even offset from a symbol.
fn relative(opcode: u16, reg: Reg, kind: RelocKind, place: Folded, out: &mut Encoder) {
    put(out, u64::from(opcode) | number(reg) << 4);
    // The linker counts from the instruction's end, and the hardware from its start.
    out.reloc(kind, 4, place.symbol, (place.imm & !1) + 6);
    out.bytes.extend([0; 4]);
}

fn move_integer(to: Reg, from: Operand, out: &mut Encoder) {
    let mut constant = |opcode, value| put(out, with_constant(opcode, number(to), value));
    match from {
        Operand::Imm(value) if fits(value, 16) => constant(LGHI, value),
        Operand::Imm(value) if fits(value, 32) => constant(LGFI, value),
        Operand::Imm(value) if value >> 32 == 0 => constant(LLILF, value),
        Operand::Imm(value) => {
            constant(LLIHF, value >> 32);
            if value as u32 != 0 {
                constant(IILF, value);
            }
        }
        Operand::Folded(mut address) => {
            if address.symbol.is_some() {
                relative(LARL, to, RELATIVE_ADDRESS, address, out);
                address = MACHINE.at(to, address.imm & 1);
            }
            if address != MACHINE.at(to, 0) {
                put(out, indexed([LAY, LA], to, address));
            }
        }
        _ => put(out, registers(LGR, 0, number(to), number(from.reg()))),
    }
}

fn indexed([long, short]: [u16; 2], value: Reg, address: Folded) -> u64 {
    let opcode = if short != 0 && address.imm >> 12 == 0 { short } else { long };
    with_address(opcode, number(value), number(address.regs[1]), address)
}

fn access(opcodes: [u16; 2], value: Reg, inst: &Inst, out: &mut Encoder) {
    let mut address = inst.operands[0].folded();
    if address.symbol.is_some() {
        let base = if INTS.contains(inst.results[0]) { value } else { BASE };
        relative(LARL, base, RELATIVE_ADDRESS, address, out);
        address = MACHINE.at(base, address.imm & 1);
    }
    put(out, indexed(opcodes, value, address));
}
