//! An emitted instruction as lines of Go's assembly.
//!
//! An operand that needs more than 16 bits takes a prefix where there are prefixes.

use ingot_abi::object::reloc::ppc64 as reloc;
use ingot_isa::ppc64::{self, PREFIXED, overlapping};
use ingot_isa::{self as isa, Register, joined};
use ingot_ssa::{Op, Ty};
use ingot_targets::rows::fits;
use ingot_targets::{Folded, Inst, Lines, Notation, Operand, Reg, RelocKind, Written, put, show};

use crate::emit::at;
use crate::regs::{LITTLE, TMP, ZERO, register};
use crate::table::{self, CONDITIONS, Form, RECORD};

pub(crate) static NOTATION: Notation = Notation { registers: &ppc64::REGISTERS, table: &ppc64::TABLE, register };

/// For `BC`: decrement `CTR`, and branch unless it is zero.
const WHILE_COUNTING: i64 = 16;

/// What the offset of a load or store must be a multiple of, unless it has a prefix.
pub(crate) fn offset_unit(op: Op) -> i64 {
    match op {
        table::MOVDload | table::MOVWload | table::MOVDstore | table::MOVDU => 4,
        table::LXV | table::STXV => 16,
        _ => 1,
    }
}

fn condition_bit(number: i64) -> Register {
    Register { class: 'B', number: number as u16 }
}

pub(crate) fn write(inst: &Inst, has_prefixes: bool, out: &mut Lines) {
    let name = LITTLE.mnemonic(inst.op).trim_end_matches(char::is_lowercase);
    let (result, imm, in_order) = (inst.results[0], inst.imm, inst.operands.iter().copied());
    let precise = || joined([name, if inst.ty == Ty::F32 { "S" } else { "" }]);
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Part | Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
        (Form::Integer, &[x, Operand::Imm(value)]) if inst.op == table::ADD && !fits(value, 16) => {
            show!(out, name, value, x, result);
            put!(out, "PADDI", x, value, 0, result);
        }
        (Form::Integer, [_, _, _]) | (Form::Compare, _) => out.put_from(name, in_order, result),
        (Form::Integer, _) => out.put_usual(&joined([name, if imm == RECORD { "CC" } else { "" }]), inst),
        (Form::Rotate, _) => rotation(name, inst, out),
        (Form::Conditional, &[x, y]) => put!(out, name, imm, x, y, result),
        (Form::Conditional, _) => put!(out, name, condition_bit(imm), result),
        (Form::Float, &[x, y, z]) => put!(out, precise(), x, z, y, result),
        (Form::Float, _) => out.put_usual(&precise(), inst),
        (Form::Double, _) => out.put_usual(name, inst),
        (form @ (Form::Vector | Form::Splat | Form::Transfer), _) => {
            if form == Form::Transfer {
                show!(out, name, inst.operands[0], result);
            }
            let operands: Vec<_> = in_order.chain([result.into()]).map(|it| overlapping(&it.written(out))).collect();
            out.put(name, &operands);
        }
        (Form::Move, &[Operand::Imm(value)]) => constant(result, value, has_prefixes, out),
        (Form::Move, &[Operand::Folded(address)]) => address_of(result, address, has_prefixes, out),
        (Form::Move, _) => out.put_usual(name, inst),
        (Form::Access | Form::Indexed, _) => access(name, inst, has_prefixes, out),
        (Form::Branch, operands) if imm == table::COUNTING => {
            put!(out, name, WHILE_COUNTING, condition_bit(0), operands[0])
        }
        (Form::Branch, operands) => put!(out, joined(["B", CONDITIONS[imm as usize]]), operands[0]),
        (Form::Jump, &[to @ Operand::Symbol(callee)]) => {
            show!(out, name, to);
            out.relocate(0, 4, RelocKind::Machine(reloc::CALL), Some(callee), 0);
            put!(out, name, Lines::ahead(0));
        }
        (Form::Jump, operands) => {
            assert!(
                inst.label().is_none() || fits(out.distance(), 26),
                "on ppc64, a function can have at most 32 MiB of code"
            );
            if inst.op == table::CALL {
                out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            }
            put!(out, name, operands[0]);
        }
        // `EQ` is set if either it or `LT` is.
        (Form::Fixed, _) if inst.op == table::CROR => {
            put!(out, name, condition_bit(2), condition_bit(0), condition_bit(2))
        }
        (Form::Fixed, _) => put!(out, name),
    }
}

fn rotation(name: &str, inst: &Inst, out: &mut Lines) {
    let number = |index: usize| if let Some(&Operand::Imm(value)) = inst.operands.get(index) { value } else { -1 };
    let (count, end, last) = (number(1), number(2), number(3));
    let (from, by, to, is_narrow) = (inst.operands[0], inst.operands[1], inst.results[0], inst.ty.size() < 8);
    // Most rotations have a plainer name.
    match (inst.op, count, end, last) {
        (table::RLDICL, _, 0, _) => show!(out, "ROTL", by, from, to),
        (table::RLDICL, ..) if count + end == 64 => show!(out, "SRD", end, from, to),
        (table::RLDICR, ..) if count + end == 63 => show!(out, "SLD", by, from, to),
        (table::RLDIC, 0, 32, _) => show!(out, "MOVWZ", from, to),
        (table::RLDIC, ..) if count + end < 64 => show!(out, "CLRLSLDI", count + end, from, by, to),
        (table::RLWNM, _, 0, 31) => show!(out, "ROTLW", by, from, to),
        (table::RLWNM, 0, 24, 31) => show!(out, "MOVBZ", from, to),
        (table::RLWNM, 0, 16, 31) => show!(out, "MOVHZ", from, to),
        (table::RLWNM, .., 31) if is_narrow && count + end == 32 => show!(out, "SRW", end, from, to),
        (table::RLWNM, _, 0, _) if is_narrow && count + last == 31 => show!(out, "SLW", by, from, to),
        (table::RLWNM, ..) if is_narrow && count + last == 31 && end <= last => {
            show!(out, "CLRLSLWI", count + end, from, by, to)
        }
        _ => {}
    }
    match (inst.op, by) {
        (table::RLWNM, _) => put!(out, name, by, from, end, last, to),
        (_, Operand::Reg(_)) => put!(out, "RLDCL.AT", by, from, end, to),
        _ => put!(out, name, by, from, end, to),
    }
}

fn constant(to: Reg, value: i64, has_prefixes: bool, out: &mut Lines) {
    let low = value & 0xffff;
    if fits(value, 16) || out.is_shown() {
        put!(out, "MOVD", value, to);
    } else if has_prefixes && (low != 0 || !fits(value, 32)) {
        put!(out, "PADDI", ZERO, value, 0, to);
    } else {
        put!(out, "ADDIS", value >> 16, ZERO, to);
        if low != 0 {
            put!(out, "OR", low, to);
        }
    }
}

/// For a prefixed instruction: its address, and whether that counts from the instruction.
fn prefixed(address: Folded, out: &mut Lines) -> (Folded, i64) {
    if address.symbol.is_none() {
        return (address, 0);
    }
    out.relocate(0, 8, RelocKind::Machine(reloc::RELATIVE_ADDRESS), address.symbol, address.imm);
    (at(ZERO, 0), 1)
}

/// The first of two instructions that one relocation fills in. Gives the address for the second.
fn upper_half(address: Folded, kind: u16, to: Reg, out: &mut Lines) -> Folded {
    out.relocate(0, 8, RelocKind::Machine(kind), address.symbol, address.imm);
    put!(out, "ADDIS", 0, ZERO, to);
    at(to, 0)
}

fn address_of(to: Reg, address: Folded, has_prefixes: bool, out: &mut Lines) {
    let near = match address.symbol {
        _ if out.is_shown() => address,
        None if fits(address.imm, 16) => address,
        Some(_) if !has_prefixes => upper_half(address, reloc::ADDRESS, to, out),
        _ => {
            let (address, is_relative) = prefixed(address, out);
            return put!(out, "PADDI", address.regs[0], address.imm, is_relative, to);
        }
    };
    put!(out, "MOVD", isa::Operand::AddressOf(out.address(near)), to);
}

fn access(name: &str, inst: &Inst, has_prefixes: bool, out: &mut Lines) {
    let (address, stored, unit) = (inst.operands[0].folded(), inst.operands.get(1).copied(), offset_unit(inst.op));
    let near = match address.symbol {
        _ if out.is_shown() => address,
        None if fits(address.imm, 16) && address.imm % unit == 0 => address,
        Some(_) if !has_prefixes => {
            upper_half(address, if unit == 1 { reloc::ADDRESS } else { reloc::ALIGNED_ADDRESS }, TMP, out)
        }
        _ => {
            let &(_, load, store) = PREFIXED.iter().find(|it| it.0 == name).expect("it has a prefixed form");
            let (address, is_relative) = prefixed(address, out);
            return match stored {
                Some(value) => put!(out, joined(["PST", store]), value, is_relative, address),
                None => put!(out, joined(["PL", load]), address, is_relative, inst.results[0]),
            };
        }
    };
    match stored {
        Some(value) => put!(out, name, value, near),
        None => put!(out, name, near, inst.results[0]),
    }
}
