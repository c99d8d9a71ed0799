//! An emitted instruction as lines of Go's assembly.

use ingot_abi::object::reloc::loong64 as reloc;
use ingot_flagless::table::NE;
use ingot_flagless::{ZERO, fits_signed, low_signed};
use ingot_isa::{Register, joined, loong64};
use ingot_ssa::unpack_imm;
use ingot_targets::{Inst, Lines, Notation, Operand, Reg, RelocKind, put};

use crate::regs::{CONVENTIONS, MACHINE, TEMP};
use crate::table::{self, Form, precision};

pub(crate) static NOTATION: Notation =
    Notation { registers: &loong64::REGISTERS, table: &loong64::TABLE, register: ingot_flagless::text::register };

const FCC0: Register = Register { class: 'C', number: 0 };

/// Whether a `BRANCH` has the form with one register, which reaches further.
pub(crate) fn tests_zero(branch: &Inst) -> bool {
    branch.imm <= NE && branch.operands[1] == ZERO.into()
}

pub(crate) fn write(inst: &Inst, out: &mut Lines) {
    let result = inst.results[0];
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Shared, _) => shared(inst, out),
        (Form::Shift(name, width), &[x, Operand::Imm(count)]) => put!(out, name, count & (width - 1), x, result),
        (Form::Usual(name) | Form::Shift(name, _), _) => out.put_usual(name, inst),
        (Form::Float(name), &[x, y]) if !result.is_some() => {
            put!(out, CONVENTIONS.of_precision(name, inst.ty), y, x, FCC0)
        }
        (Form::Float(name), _) => out.put_usual(&CONVENTIONS.of_precision(name, precision(inst)), inst),
        (Form::Atomic(names), _) => {
            CONVENTIONS.put_atomic(names[usize::from(inst.imm == 8)], inst, inst.op == table::SC, out)
        }
        (Form::Special(name), operands) => match inst.op {
            table::ADDHIGH | table::ALSL | table::DBAR => {
                out.put_from(name, [Operand::Imm(inst.imm)].iter().chain(operands).copied(), result);
            }
            table::PICK => {
                let (high, low) = unpack_imm(inst.imm);
                put!(out, name, high, operands[0], low, result);
            }
            table::FBRANCH => put!(out, joined([name, ["T", "F"][inst.imm as usize]]), operands[0]),
            table::FRESULT => put!(out, name, FCC0, result),
            _ => {
                let [from, to] = [operands[0].reg(), result].map(|reg| Register { class: 'V', ..out.register(reg) });
                put!(out, name, from, to);
            }
        },
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    }
}

fn shared(inst: &Inst, out: &mut Lines) {
    CONVENTIONS.show_shared(inst, out);
    match (inst.op, inst.operands.first().copied()) {
        (table::MOVE, Some(Operand::Imm(value))) => constant(inst.results[0], value, out),
        (_, Some(Operand::Folded(address))) if address.symbol.is_some() => {
            let page = CONVENTIONS.page_register(inst);
            out.relocate(0, 4, RelocKind::Machine(reloc::PAGE), address.symbol, address.imm);
            put!(out, "PCALAU12I", 0, page);
            out.relocate(0, 4, RelocKind::Machine(reloc::IN_PAGE), address.symbol, address.imm);
            if inst.op == table::MOVE { put!(out, "ADDV", 0, page) } else { CONVENTIONS.put_access(inst, page, out) }
        }
        (table::FARJUMP, _) => {
            let low = low_signed(out.distance(), 18);
            put!(out, "PCADDU18I", (out.distance() - low) >> 18, TEMP);
            put!(out, "JIRL", ZERO, MACHINE.at(TEMP, low));
        }
        (table::CALL, Some(Operand::Symbol(callee))) => {
            out.relocate(0, 4, RelocKind::Machine(reloc::CALL), Some(callee), 0);
            put!(out, "CALL", Lines::ahead(0));
        }
        (table::CALL, _) => {
            out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            CONVENTIONS.put_shared(inst, out);
        }
        _ => CONVENTIONS.put_shared(inst, out),
    }
}

/// Sets 12, 20, 20 and 12 bits from the bottom up, and leaves out each part that the sign has filled already.
fn constant(to: Reg, value: i64, out: &mut Lines) {
    let low = low_signed(value, 32);
    if value << 12 == 0 && value != 0 {
        return put!(out, "LU52ID", value >> 52, ZERO, to);
    }
    if (0..1 << 12).contains(&low) {
        put!(out, "OR", low, ZERO, to);
    } else if fits_signed(low, 12) {
        put!(out, "ADDV", low, ZERO, to);
    } else {
        put!(out, "LU12IW", low >> 12, to);
        if low & 0xfff != 0 {
            put!(out, "OR", low & 0xfff, to);
        }
    }
    if low_signed(value, 52) != low {
        put!(out, "LU32ID", low_signed(value, 52) >> 32, to);
    }
    if !fits_signed(value, 52) {
        put!(out, "LU52ID", value >> 52, to);
    }
}
