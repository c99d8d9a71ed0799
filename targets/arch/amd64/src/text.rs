//! Spells an instruction as `go build -gcflags=-S` does.

use ingot_ssa::Ty;
use ingot_targets::{Folded, Inst, Operand, Reg, spelling};

use crate::packed::{self, Shape};
use crate::regs::is_vector;
use crate::table::scale_of;
use crate::x86::{Encoding, Size, cc, is_byte_operand, row};

pub(crate) fn text(inst: &Inst) -> String {
    if let Some(row) = packed::row(inst.op) {
        return packed_text(row, inst);
    }
    let row = row(inst.op);
    let size = match (row.size, inst.ty) {
        (Size::Int, ty) => ["B", "W", "L", "Q"][ty.size().trailing_zeros() as usize],
        (Size::Scalar, Ty::F32) => "SS",
        (Size::Scalar, _) => "SD",
        _ => "",
    };
    let is_conditional = matches!(row.encoding, Encoding::ConditionalMove | Encoding::Set | Encoding::Branch);
    let mut text = [row.name, size, if is_conditional { cc::NAMES[inst.imm as usize] } else { "" }].concat();
    for (index, operand) in inst.operands.iter().enumerate() {
        text += if index == 0 { " " } else { ", " };
        text += &match *operand {
            Operand::Folded(folded) => address(folded),
            plain => spelling::operand(plain, |reg| register(reg, is_byte_operand(inst, index))),
        };
    }
    text
}

fn packed_text(row: &packed::Row, inst: &Inst) -> String {
    let spell = |(index, operand): (usize, &Operand)| match *operand {
        Operand::Folded(folded) => address(folded),
        Operand::Reg(reg) if is_vector(reg) && row.is_full(inst, index) => format!("Y{}", reg.0 - 16),
        plain => spelling::operand(plain, |reg| register(reg, false)),
    };
    let mut operands: Vec<String> = inst.operands.iter().enumerate().map(spell).collect();
    let name = match (inst.imm, row.shape) {
        (packed::VEX, Shape::Narrowing) => format!("V{}{}", row.name, if inst.ty == Ty::V256 { 'Y' } else { 'X' }),
        (packed::VEX, _) => format!("V{}", row.name),
        _ => row.sse_name.to_owned(),
    };
    // Go puts the predicate of these two last.
    if name.starts_with("CMPP") {
        operands.rotate_left(1);
    }
    format!("{name} {}", operands.join(", ")).trim_end().to_owned()
}

fn register(reg: Reg, is_byte: bool) -> String {
    const WORDS: [&str; 8] = ["AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"];
    const BYTES: [&str; 8] = ["AL", "CL", "DL", "BL", "SPB", "BPB", "SIB", "DIB"];
    match (reg.index(), is_byte) {
        (number, _) if is_vector(reg) => format!("X{}", number - 16),
        (number @ ..8, false) => WORDS[number].to_owned(),
        (number @ ..8, true) => BYTES[number].to_owned(),
        (number, false) => format!("R{number}"),
        (number, true) => format!("R{number}B"),
    }
}

fn address(folded: Folded) -> String {
    let Folded { op, regs: [base, index], symbol, .. } = folded;
    if symbol.is_none() && !base.is_some() {
        return "(TLS)".to_owned();
    }
    let mut text = spelling::address(folded, |reg| register(reg, false));
    if index.is_some() {
        text += &format!("({}*{})", register(index, false), scale_of(op));
    }
    text
}
