//! An emitted instruction as lines of Go's assembly.

use ingot_abi::object::reloc::riscv64 as reloc;
use ingot_flagless::{ZERO, fits_signed, is_float, low_signed};
use ingot_isa::{joined, riscv64};
use ingot_ssa::Op;
use ingot_targets::{Inst, Lines, Notation, Operand, Reg, RelocKind, put, show};

use crate::regs::{CONVENTIONS, MACHINE, TEMP};
use crate::table::{self, Form, precision};

pub(crate) static NOTATION: Notation =
    Notation { registers: &riscv64::REGISTERS, table: &riscv64::TABLE, register: ingot_flagless::text::register };

pub(crate) fn write(inst: &Inst, has_bit_ops: bool, out: &mut Lines) {
    let (name, result) = (MACHINE.mnemonic(inst.op), inst.results[0]);
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Shared, _) => shared(inst, has_bit_ops, out),
        (Form::Integer | Form::Shift, &[x, y]) if goes_through_temp(inst, has_bit_ops) => {
            if out.is_shown() {
                arithmetic(out, inst.op, result, x.reg(), y);
            }
            through_temp(inst.op, result, x.reg(), y, out);
        }
        (Form::Integer | Form::Shift, &[x, y]) => {
            match (inst.op, x.reg(), y) {
                (table::SUB, ZERO, _) => show!(out, "NEG", y, result),
                (table::SUBW, ZERO, _) => show!(out, "NEGW", y, result),
                (table::XOR, _, Operand::Imm(-1)) => show!(out, "NOT", x, result),
                (table::SLTU, _, Operand::Imm(1)) => show!(out, "SEQZ", x, result),
                (table::SLTU, ZERO, Operand::Reg(_)) => show!(out, "SNEZ", y, result),
                _ => {}
            }
            arithmetic(out, inst.op, result, x.reg(), y);
        }
        (Form::Integer | Form::Shift, _) => out.put_usual(name, inst),
        (Form::Float(name), &[x, y, z]) => put!(out, CONVENTIONS.of_precision(name, inst.ty), x, y, z, result),
        (Form::Float(name), _) => out.put_usual(&CONVENTIONS.of_precision(name, precision(inst)), inst),
        (Form::Atomic, _) => {
            CONVENTIONS.put_atomic(&joined([name, if inst.imm == 8 { "D" } else { "W" }]), inst, false, out)
        }
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    }
}

/// For a row with an `Integer` or a `Shift` form, and two operands.
fn arithmetic(out: &mut Lines, op: Op, result: Reg, first: Reg, second: impl Into<Operand>) {
    let name = MACHINE.mnemonic(op);
    match second.into() {
        Operand::Imm(value) => {
            let (stem, ending) = name.split_at(name.trim_end_matches(['W', 'U']).len());
            let value = if *table::form(op) == Form::Shift { value & (width(op) - 1) } else { value };
            put!(out, joined([stem, "I", ending]), value, first, result);
        }
        second => put!(out, name, second, first, result),
    }
}

/// The number of bits that a shift works on.
fn width(op: Op) -> i64 {
    if MACHINE.mnemonic(op).ends_with('W') { 32 } else { 64 }
}

/// The part of a number that `LUI` or `AUIPC` gives, for an instruction that then adds twelve signed bits.
fn upper(value: i64) -> i64 {
    low_signed(value.wrapping_sub(low_signed(value, 12)) >> 12, 20)
}

/// The instructions that build `value` in a register, each with its immediate.
pub(crate) fn constant_steps(value: i64) -> Vec<(&'static str, i64)> {
    let direct = by_steps(value);
    if direct.len() <= 2 || value < 0 {
        return direct;
    }
    // A number that starts with zeros may be a simple one shifted right.
    let zeros = i64::from(value.leading_zeros());
    let mut shifted = by_steps(value << zeros | !(-1 << zeros));
    shifted.push(("SRLI", zeros));
    if shifted.len() < direct.len() { shifted } else { direct }
}

fn by_steps(value: i64) -> Vec<(&'static str, i64)> {
    let low = low_signed(value, 12);
    let high = value.wrapping_sub(low);
    let (mut steps, add) = match high {
        0 => return vec![("ADDI", low)],
        _ if fits_signed(value, 32) => (vec![("LUI", upper(value))], "ADDIW"),
        _ => {
            let zeros = i64::from(high.trailing_zeros());
            ([by_steps(high >> zeros), vec![("SLLI", zeros)]].concat(), "ADDI")
        }
    };
    steps.extend((low != 0).then_some((add, low)));
    steps
}

fn constant(to: Reg, value: i64, out: &mut Lines) {
    for (index, (name, value)) in constant_steps(value).into_iter().enumerate() {
        match name {
            "LUI" => put!(out, name, value, to),
            _ => put!(out, name, value, if index == 0 { ZERO } else { to }, to),
        }
    }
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

fn through_temp(op: Op, result: Reg, x: Reg, y: Operand, out: &mut Lines) {
    let (left, right) = if width(op) == 32 { (table::SLLW, table::SRLW) } else { (table::SLL, table::SRL) };
    match (op, y) {
        (table::XNOR, _) => {
            arithmetic(out, table::XOR, result, x, y);
            arithmetic(out, table::XOR, result, result, -1);
        }
        (table::ANDN | table::ORN, _) => {
            arithmetic(out, table::XOR, TEMP, y.reg(), -1);
            arithmetic(out, if op == table::ANDN { table::AND } else { table::OR }, result, x, TEMP);
        }
        (table::ROR | table::RORW, Operand::Imm(count)) => {
            arithmetic(out, right, TEMP, x, count);
            arithmetic(out, left, result, x, count.wrapping_neg());
            arithmetic(out, table::OR, result, TEMP, result);
        }
        (_, Operand::Imm(mask)) => {
            constant(TEMP, mask, out);
            arithmetic(out, op, result, x, TEMP);
        }
        _ => {
            let (forth, back) = if matches!(op, table::ROL | table::ROLW) { (left, right) } else { (right, left) };
            arithmetic(out, table::SUB, TEMP, ZERO, y);
            arithmetic(out, back, TEMP, x, TEMP);
            arithmetic(out, forth, result, x, y);
            arithmetic(out, table::OR, result, TEMP, result);
        }
    }
}

fn shared(inst: &Inst, has_bit_ops: bool, out: &mut Lines) {
    let result = inst.results[0];
    CONVENTIONS.show_shared(inst, out);
    match (inst.op, inst.operands.first().copied()) {
        (table::ZEXT | table::SEXT, Some(from)) => extension(inst, from.reg(), has_bit_ops, out),
        (table::MOVE, Some(Operand::Imm(value))) => constant(result, value, out),
        (table::MOVE, Some(Operand::Reg(from))) if !is_float(from) && !is_float(result) => {
            put!(out, "ADDI", 0, from, result)
        }
        (table::MOVE | table::LOADU | table::LOADS | table::STORE, Some(Operand::Folded(_))) => access(inst, out),
        (table::FARJUMP, _) => {
            let distance = out.distance();
            put!(out, "AUIPC", upper(distance), TEMP);
            put!(out, "JALR", ZERO, MACHINE.at(TEMP, low_signed(distance, 12)));
        }
        // These two reach any function without a trampoline.
        (table::CALL, Some(Operand::Symbol(callee))) => {
            out.relocate(0, 8, RelocKind::Machine(reloc::FAR_CALL), Some(callee), 0);
            put!(out, "AUIPC", 0, result);
            put!(out, "JALR", result, result);
        }
        (table::CALL, _) => {
            out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            CONVENTIONS.put_shared(inst, out);
        }
        _ => CONVENTIONS.put_shared(inst, out),
    }
}

fn extension(inst: &Inst, from: Reg, has_bit_ops: bool, out: &mut Lines) {
    let (result, is_signed) = (inst.results[0], inst.op == table::SEXT);
    match (inst.from.bits(), is_signed) {
        (8, false) => put!(out, "ANDI", 0xff, from, result),
        (32, true) => put!(out, "ADDIW", 0, from, result),
        (8, true) if has_bit_ops => put!(out, "SEXTB", from, result),
        (16, true) if has_bit_ops => put!(out, "SEXTH", from, result),
        (16, false) if has_bit_ops => put!(out, "ZEXTH", from, result),
        (32, false) if has_bit_ops => put!(out, "ADDUW", ZERO, from, result),
        (bits, _) => {
            let above = i64::from(64 - bits);
            put!(out, "SLLI", above, from, result);
            put!(out, if is_signed { "SRAI" } else { "SRLI" }, above, result, result);
        }
    }
}

/// A load, a store, or a symbol's address.
fn access(inst: &Inst, out: &mut Lines) {
    let (mut address, result) = (inst.operands[0].folded(), inst.results[0]);
    if address.symbol.is_some() {
        let kind = if inst.op == table::STORE { reloc::STORE } else { reloc::LOAD };
        out.relocate(0, 8, RelocKind::Machine(kind), address.symbol, address.imm);
        address = MACHINE.at(CONVENTIONS.page_register(inst), 0);
        put!(out, "AUIPC", 0, address.regs[0]);
    }
    if inst.op == table::MOVE {
        return put!(out, "ADDI", address.imm, address.regs[0], result);
    }
    let size = ["B", "H", "W", "D"][inst.imm.ilog2() as usize];
    match inst.operands.get(1).map(|value| value.reg()) {
        Some(value) => put!(out, joined([if is_float(value) { "FS" } else { "S" }, size]), value, address),
        None if is_float(result) => put!(out, joined(["FL", size]), address, result),
        None => put!(
            out,
            joined(["L", size, if inst.op == table::LOADU && inst.imm < 8 { "U" } else { "" }]),
            address,
            result
        ),
    }
}
