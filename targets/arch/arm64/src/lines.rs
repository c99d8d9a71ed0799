//! An emitted instruction as lines of Go's assembly.

use ingot_abi::names;
use ingot_abi::object::reloc::arm64 as reloc;
use ingot_isa::{self as isa, Address, Mnemonic, Modified, arm64, joined};
use ingot_ssa::{Symbol, Ty};
use ingot_targets::{Folded, Inst, Lines, Notation, Operand, Reg, RelocKind, Written, put, show};

use crate::emit::at;
use crate::field::{self, Field};
use crate::regs::{FLOATS, LR, MACHINE, TMP, ZR, register};
use crate::table::{self, CONDITIONS, Form};
use crate::{immediate, neon};

pub(crate) static NOTATION: Notation = Notation { registers: &arm64::REGISTERS, table: &arm64::TABLE, register };

/// For `DMB`: earlier stores come before later ones.
const STORES: i64 = 14;

pub(crate) fn write(inst: &Inst, out: &mut Lines) {
    let (name, result, imm) = (MACHINE.mnemonic(inst.op), inst.results[0], inst.imm);
    let precise = || joined([name, if inst.ty == Ty::F64 { "D" } else { "S" }]);
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Part | Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
        // Adding a negative number is subtracting a positive one, flags included.
        (Form::Arithmetic, &[x, Operand::Imm(value @ ..0)]) if matches!(inst.op, table::ADDS | table::SUBS) => {
            show!(out, name, value, x, result);
            put!(out, if inst.op == table::ADDS { "SUBS" } else { "ADDS" }, -value, x, result);
        }
        (Form::Shift, &[x, Operand::Imm(count)]) if matches!(inst.op, table::LSL | table::LSLW) => {
            bit_field(name, &[count.into(), x.written(out), result.written(out)], out);
        }
        (Form::Arithmetic | Form::Logical | Form::Registers | Form::Shift, _) => first_last(name, inst, out),
        (Form::Float, &[x, Operand::Imm(_)]) => put!(out, precise(), isa::Operand::Float(0), x),
        (Form::Float, _) => first_last(&precise(), inst, out),
        (Form::Bitfield, operands) => {
            let Field { from, to, width } = Field::unpack(imm);
            bit_field(name, &[(from + to).into(), operands[0].written(out), width.into(), result.written(out)], out);
        }
        (Form::Extract, operands) => put!(out, name, imm, operands[1], operands[0], result),
        (Form::Conditional, &[x, y]) => put!(out, name, CONDITIONS[imm as usize], x, y, result),
        (Form::Conditional, _) => put!(out, name, CONDITIONS[imm as usize], result),
        (Form::CompareIf, operands) => {
            put!(out, name, CONDITIONS[imm as usize & 15], operands[0], operands[1], imm >> 4)
        }
        (Form::Vector, operands) => {
            let lanes = if inst.op == table::VCNT { "B8" } else { "" };
            put!(out, name, neon::vector(operands[0].reg(), "B8"), neon::vector(result, lanes));
        }
        (Form::Neon, _) => neon::write(inst, out),
        (Form::Move, &[Operand::Imm(value)]) if inst.op == table::MOVD => constant(result, value, out),
        (Form::Move, &[Operand::Imm(bits)]) => {
            let value = immediate::float_value(if inst.op == table::FMOVD { Ty::F64 } else { Ty::F32 }, bits);
            put!(out, name, isa::Operand::Float(value.to_bits()), result);
        }
        (Form::Move, &[Operand::Folded(address)]) => {
            show!(out, name, isa::Operand::AddressOf(out.address(address)), result);
            symbol_address(result, address, out);
        }
        (Form::Move, _) => out.put_usual(name, inst),
        (Form::Access | Form::Pair, _) => access(inst, out),
        (Form::Atomic, _) => atomic(name, inst, out),
        (Form::Branch, &[to]) => put!(out, joined([name, CONDITIONS[imm as usize]]), to),
        (Form::Branch, &[x, to]) if matches!(inst.op, table::TBZ | table::TBNZ) => put!(out, name, imm, x, to),
        (Form::Jump, &[to @ Operand::Symbol(callee)]) => {
            show!(out, name, to);
            out.relocate(0, 4, RelocKind::Machine(reloc::CALL), Some(callee), 0);
            put!(out, name, Lines::ahead(0));
        }
        (Form::Jump, &[Operand::Reg(to)]) => {
            if inst.op == table::CALL {
                out.relocate(0, 0, RelocKind::CallIndirect, None, 0);
            }
            put!(out, name, at(to, 0));
        }
        (Form::Branch | Form::Jump, operands) => out.put_from(name, operands.iter().copied(), Reg::NONE),
        (Form::Prefetch, operands) => {
            put!(out, name, at(operands[0].reg(), 0), ["PLDL1KEEP", "PLDL1STRM"][imm as usize])
        }
        (Form::Fixed, _) if inst.op == table::RET => put!(out, name, at(LR, 0)),
        (Form::Fixed, _) => put!(out, name, if inst.op == table::DMB { STORES } else { 0 }),
    }
}

/// Go writes the first source after the others.
fn first_last(name: &str, inst: &Inst, out: &mut Lines) {
    let (first, others) = inst.operands.split_at(1);
    out.put_from(name, others.iter().chain(first).map(|&operand| source(operand)), inst.results[0]);
}

fn source(operand: Operand) -> isa::Operand {
    let (op, reg, modifier) = match operand {
        Operand::Folded(Folded { op, regs, imm, .. }) => (op, regs[0], imm),
        Operand::Imm(value) => return value.into(),
        _ => return register(operand.reg()).into(),
    };
    let (kind, amount) = field::split_modifier(modifier);
    if op == table::Shifted {
        return Modified { operation: Some((["<<", ">>", "->", "@>"][kind as usize], amount)), ..register(reg).into() }
            .into();
    }
    let kinds = ["UXTB", "UXTH", "UXTW", "UXTX", "SXTB", "SXTH", "SXTW", "SXTX"];
    Modified { suffix: kinds[kind as usize], ..scaled(reg, amount) }.into()
}

fn scaled(reg: Reg, shift: i64) -> Modified {
    Modified { operation: (shift != 0).then_some(("<<", shift)), ..register(reg).into() }
}

fn bit_field(name: &str, operands: &[isa::Operand], out: &mut Lines) {
    if out.is_shown() {
        return out.put(name, operands);
    }
    let (general, operands) = arm64::bit_field(name, operands).expect("the field is within the register");
    out.put(&general, &operands);
}

/// One to four instructions: the first fills the register with its commonest halfword.
fn constant(to: Reg, value: i64, out: &mut Lines) {
    show!(out, "MOVD", value, to);
    let halves = [0, 1, 2, 3].map(|index| (index, value >> (16 * index) & 0xffff));
    let count = |half| halves.iter().filter(|other| other.1 == half).count();
    let (filler, first) = if count(0xffff) > count(0) { (0xffff, "MOVN") } else { (0, "MOVZ") };
    if count(filler) < 3 && immediate::is_mask(value, true) {
        return put!(out, "ORR", value, ZR, to);
    }
    let mut others = halves.into_iter().filter(|half| half.1 != filler);
    let (index, half) = others.next().unwrap_or((0, filler));
    put!(out, first, (half ^ filler) << (16 * index), to);
    for (index, half) in others {
        put!(out, "MOVK.AT", half, index, to);
    }
}

/// The first of two instructions that one relocation fills in.
fn page_of(address: Folded, kind: u16, to: Reg, out: &mut Lines) {
    out.relocate(0, 8, RelocKind::Machine(kind), address.symbol, address.imm);
    put!(out, "ADRP", Lines::ahead(0), to);
}

fn symbol_address(to: Reg, address: Folded, out: &mut Lines) {
    page_of(address, reloc::ADDRESS, to, out);
    put!(out, "ADD", 0, to);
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

fn size_letter(size: i64) -> &'static str {
    ["B", "H", "W", "D"][size.ilog2() as usize]
}

fn access_mnemonic(inst: &Inst, address: Folded, value: Reg) -> Mnemonic {
    let size = inst.imm;
    let precision = FLOATS.contains(value).then(|| ["S", "D", "Q"][size.ilog2() as usize - 2]);
    let pair = if inst.op == table::LDP { "LDP" } else { "STP" };
    let update = match address.op {
        table::AtNext => ".W",
        table::AtThenNext => ".P",
        _ => "",
    };
    joined(match (inst.op, precision) {
        (table::LDPSW, _) => ["LDPSW", "", "", update],
        (table::LDP | table::STP, Some(precision)) => ["F", pair, precision, update],
        (table::LDP | table::STP, None) => [pair, if size == 4 { "W" } else { "" }, "", update],
        (_, Some(precision)) => ["FMOV", precision, "", update],
        (table::LDR, None) if size < 8 => ["MOV", size_letter(size), "U", update],
        _ => ["MOV", size_letter(size), "", update],
    })
}

fn access(inst: &Inst, out: &mut Lines) {
    let (size, (address, [first, second])) = (inst.imm, transfer(inst));
    let place = match address.symbol {
        Some(symbol) if !out.is_shown() => {
            let page = page_register(inst);
            match is_aligned(symbol, address.imm, size) {
                true => page_of(address, reloc::NARROWEST_ACCESS + size.ilog2() as u16, page, out),
                false => symbol_address(page, address, out),
            }
            Address::at(register(page), 0)
        }
        _ if address.op == table::AtIndex => {
            Address { index: Some(scaled(address.regs[1], address.imm)), ..Address::at(register(address.regs[0]), 0) }
        }
        _ => out.address(address),
    };
    let name = access_mnemonic(inst, address, first);
    let values =
        if second.is_some() { isa::Operand::Pair(register(first), register(second)) } else { register(first).into() };
    match inst.op {
        table::STR | table::STP => put!(out, name, values, place),
        _ => put!(out, name, place, values),
    }
}

fn atomic(name: &str, inst: &Inst, out: &mut Lines) {
    // The older instructions have no letter for 64 bits.
    let is_bare = inst.imm == 8 && matches!(inst.op, table::LDAR | table::STLR | table::LDAXR | table::STLXR);
    let name = joined([name, if is_bare { "" } else { size_letter(inst.imm) }]);
    let (place, result) = (at(inst.operands[0].reg(), 0), inst.results[0]);
    match (inst.op, inst.operands.get(1).copied()) {
        (_, None) => put!(out, name, place, result),
        (table::STLR, Some(value)) => put!(out, name, value, place),
        (table::CASAL, Some(value)) => put!(out, name, result, place, value),
        (_, Some(value)) => put!(out, name, value, place, result),
    }
}
