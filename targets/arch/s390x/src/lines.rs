//! An emitted instruction as lines of Go's assembly.

use ingot_abi::object::reloc::s390x as reloc;
use ingot_isa::{self as isa, Address, Modified, joined, s390x};
use ingot_targets::rows::fits;
use ingot_targets::{Folded, Inst, Lines, Notation, Operand, Reg, RelocKind, Rotation, put, show};

use crate::regs::{BASE, INTS, MACHINE, register};
use crate::table::{self, ALWAYS, Form};

pub(crate) static NOTATION: Notation = Notation { registers: &s390x::REGISTERS, table: &s390x::TABLE, register };

/// For a minimum or a maximum: Java's rules for zeros and NaNs, which are Go's.
const AS_IN_JAVA: i64 = 1;

pub(crate) fn write(inst: &Inst, out: &mut Lines) {
    let name = MACHINE.mnemonic(inst.op).trim_end_matches(char::is_lowercase);
    let (result, imm, in_order) = (inst.results[0], inst.imm, inst.operands.iter().copied());
    let low_half = |value: i64| value & 0xffff_ffff;
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Part | Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
        (Form::Updating, &[x, Operand::Imm(value)]) if inst.op == table::CMPWU => {
            show!(out, name, x, value);
            put!(out, name, x, low_half(value));
        }
        (Form::Updating, _) if !result.is_some() => out.put_from(name, in_order, result),
        (Form::Updating, &[.., x]) if matches!(inst.op, table::LOCGR | table::FIDBR | table::FIEBR) => {
            put!(out, name, imm, x, result)
        }
        // An operand that shares the result's register is not written.
        (Form::Updating, operands) => put!(out, name, operands.last().copied().unwrap_or(0.into()), result),
        (Form::Distinct, &[_, Operand::Imm(value)]) => {
            show!(out, name, value, result);
            let on_low_half = if inst.op == table::AND { "N" } else { &name[..1] };
            put!(out, joined([on_low_half, "ILF"]), low_half(value), result);
        }
        (Form::Addition, &[x, Operand::Imm(value)]) if x.reg() == result => put!(out, name, value, result),
        (Form::Distinct | Form::Addition | Form::Shift | Form::Jump | Form::Fixed, _) => out.put_usual(name, inst),
        (Form::Fused, _) => out.put_from(name, in_order.skip(1), result),
        (Form::Rotate, operands) => {
            let rotation = Rotation::unpack(imm);
            put!(out, name, rotation.ends().0, rotation.ends().1, i64::from(rotation.count), operands[0], result);
        }
        (Form::Extreme, operands) => put!(out, name, AS_IN_JAVA, operands[0], operands[1], result),
        (Form::Move, &[Operand::Imm(value)]) if !fits(value, 32) && value >> 32 != 0 && low_half(value) != 0 => {
            show!(out, name, value, result);
            put!(out, name, value - low_half(value), result);
            put!(out, "IILF", low_half(value), result);
        }
        (Form::Move, &[Operand::Folded(address)]) => address_of(result, address, out),
        (Form::Move, _) => out.put_usual(name, inst),
        (Form::Access, operands) => {
            let base = if INTS.contains(result) { result } else { BASE };
            let place = indexed(near(operands[0].folded(), base, out), out);
            match operands.get(1) {
                Some(&value) => put!(out, name, value, place),
                None => put!(out, name, place, result),
            }
        }
        (Form::Atomic, operands) if matches!(inst.op, table::CS | table::CSG) => {
            put!(out, name, result, operands[1], operands[0])
        }
        (Form::Atomic, operands) => put!(out, name, operands[1], result, operands[0]),
        (Form::Block, &[to, from]) => put!(out, name, imm, from, to),
        (Form::Block, operands) => {
            show!(out, name, imm, operands[0]);
            put!(out, "XC", imm, operands[0], operands[0]);
        }
        (Form::CompareAndBranch, operands) => {
            let kind = if matches!(operands[1], Operand::Imm(_)) { "IJ" } else { "RJ" };
            put!(out, joined([name.trim_end_matches("RJ"), kind]), imm, operands[0], operands[1], operands[2]);
        }
        (Form::Branch, &[counter, to]) => put!(out, name, counter, to),
        (Form::Branch, operands) => {
            if imm == ALWAYS {
                show!(out, "JMP", operands[0]);
            }
            show!(out, name, imm, operands[0]);
            put!(out, if inst.op == table::BRClong { "BRC.LONG" } else { name }, imm, operands[0]);
        }
        (Form::Call, &[to @ Operand::Symbol(callee)]) => {
            show!(out, name, to);
            relocate(RelocKind::Call, MACHINE.at_symbol(callee, 0), out);
            put!(out, name, Lines::ahead(0));
        }
        (Form::Call, _) => {
            out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            out.put_usual(name, inst);
        }
    }
}

/// For an instruction that holds the distance to an even offset from a symbol.
fn relocate(kind: RelocKind, place: Folded, out: &mut Lines) {
    // The linker counts from the instruction's end, and the hardware from its start.
    out.relocate(2, 4, kind, place.symbol, (place.imm & !1) + 6);
}

/// The address without a symbol, which `base` then stands for.
fn near(address: Folded, base: Reg, out: &mut Lines) -> Folded {
    if address.symbol.is_none() || out.is_shown() {
        return address;
    }
    relocate(RelocKind::Machine(reloc::RELATIVE_ADDRESS), address, out);
    put!(out, "LARL", Lines::ahead(0), base);
    MACHINE.at(base, address.imm & 1)
}

fn indexed(address: Folded, out: &Lines) -> Address {
    let plain = out.address(address);
    Address { index: plain.index.map(|index| Modified { operation: Some(("*", 1)), ..index }), ..plain }
}

fn address_of(to: Reg, address: Folded, out: &mut Lines) {
    show!(out, "MOVD", isa::Operand::AddressOf(indexed(address, out)), to);
    let address = near(address, to, out);
    if address != MACHINE.at(to, 0) {
        put!(out, if address.imm >> 12 == 0 { "LA" } else { "LAY" }, address, to);
    }
}
