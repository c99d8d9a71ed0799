//! An emitted instruction as lines of Go's assembly.

use ingot_abi::object::reloc::mips64 as reloc;
use ingot_flagless::{Conventions, ZERO, fits_signed};
use ingot_isa::mips::{self, HI};
use ingot_targets::{Inst, Lines, Notation, Operand, Reg, RelocKind, put};

use crate::regs::{LINK, STATIC_BASE, TEMP};
use crate::table::{self, Form, precision};

pub(crate) static NOTATION: Notation =
    Notation { registers: &mips::REGISTERS, table: &mips::WIDE, register: ingot_flagless::text::register };

pub(crate) fn write(inst: &Inst, conventions: &Conventions, out: &mut Lines) {
    let result = inst.results[0];
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Shared, _) => shared(inst, conventions, out),
        (Form::Shift(name), &[x, Operand::Imm(count)]) => put!(out, name, count & 63, x, result),
        (Form::Usual(name) | Form::Shift(name), _) => out.put_usual(name, inst),
        (Form::Float(name), _) => out.put_usual(&conventions.of_precision(name, precision(inst)), inst),
        (Form::Linked(names), _) => {
            conventions.put_atomic(names[usize::from(inst.imm == 8)], inst, inst.op == table::SC, out)
        }
        (Form::MoveFrom(name, from), _) => put!(out, name, from, result),
        (Form::Branch, _) => out.put_usual(["BFPT", "BFPF"][inst.imm as usize], inst),
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    }
    if matches!(inst.op, table::BRANCH | table::FBRANCH | table::JUMP | table::CALL) {
        put!(out, "NOOP");
    }
}

/// The instructions that build `value` in a register, each with its immediate.
pub(crate) fn constant_steps(value: i64) -> Vec<(&'static str, i64)> {
    let low = value & 0xffff;
    if value == low || fits_signed(value, 16) {
        return vec![(if value < 1 << 15 { "ADDVU" } else { "OR" }, value)];
    }
    let mut steps = match value - low {
        high if fits_signed(high, 32) => vec![("LUI", high >> 16)],
        // A run of low ones is -1 shifted right.
        _ if value & value.wrapping_add(1) == 0 => return vec![("ADDVU", -1), ("SRLV", value.leading_zeros().into())],
        high => {
            let shift = i64::from(high.trailing_zeros());
            [constant_steps(high >> shift), vec![("SLLV", shift)]].concat()
        }
    };
    steps.extend((low != 0).then_some(("OR", low)));
    steps
}

/// Without the delay slot of a branch, a jump or a call.
fn shared(inst: &Inst, conventions: &Conventions, out: &mut Lines) {
    let result = inst.results[0];
    conventions.show_shared(inst, out);
    match (inst.op, inst.operands.first().copied()) {
        (table::SEXT, Some(Operand::Reg(from))) if inst.from.bits() == 32 => put!(out, "SLL", 0, from, result),
        (table::ZEXT | table::SEXT, Some(Operand::Reg(from))) if inst.op == table::SEXT || inst.from.bits() == 32 => {
            let above = i64::from(64 - inst.from.bits());
            put!(out, "SLLV", above, from, result);
            put!(out, if inst.op == table::SEXT { "SRAV" } else { "SRLV" }, above, result);
        }
        (table::MOVE, Some(Operand::Imm(value))) => constant(result, value, out),
        (_, Some(Operand::Folded(address))) if address.symbol.is_some() => {
            let base = conventions.page_register(inst);
            out.relocate(0, 4, RelocKind::Machine(reloc::UPPER), address.symbol, address.imm);
            put!(out, "LUI", 0, base);
            put!(out, "ADDVU", STATIC_BASE, base);
            out.relocate(0, 4, RelocKind::Machine(reloc::LOWER), address.symbol, address.imm);
            if inst.op == table::MOVE { put!(out, "ADDVU", 0, base) } else { conventions.put_access(inst, base, out) }
        }
        (table::FARJUMP, _) => far_jump(conventions, out),
        (table::CALL, Some(Operand::Symbol(callee))) => {
            out.relocate(0, 4, RelocKind::Machine(reloc::CALL), Some(callee), 0);
            put!(out, "CALL", 0);
        }
        (table::CALL, _) => {
            out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            conventions.put_shared(inst, out);
        }
        _ => conventions.put_shared(inst, out),
    }
}

fn constant(to: Reg, value: i64, out: &mut Lines) {
    for (index, (name, value)) in constant_steps(value).into_iter().enumerate() {
        match name {
            "LUI" => put!(out, name, value, to),
            _ => put!(out, name, value, if index == 0 { ZERO } else { to }, to),
        }
    }
}

/// Only a call can read the program counter. The link register waits in HI, which is free between operations.
fn far_jump(conventions: &Conventions, out: &mut Lines) {
    let from_link = out.distance() - 12;
    put!(out, "MOVV", LINK, HI);
    put!(out, "BGEZAL", ZERO, Lines::ahead(8));
    put!(out, "LUI", from_link >> 16, TEMP);
    put!(out, "OR", from_link & 0xffff, TEMP);
    put!(out, "ADDVU", LINK, TEMP);
    put!(out, "JMP", conventions.machine.at(TEMP, 0));
    put!(out, "MOVV", HI, LINK);
}
