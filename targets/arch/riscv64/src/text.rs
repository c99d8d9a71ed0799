//! An emitted instruction as `go build -gcflags=-S` spells it.

use ingot_flagless::ZERO;
use ingot_targets::{Inst, Operand};

use crate::encode;
use crate::regs::{CONVENTIONS, MACHINE};
use crate::table::{self, Form, precision};

pub(crate) fn text(inst: &Inst) -> String {
    let (spell, name, result) = (&CONVENTIONS, MACHINE.mnemonic(inst.op), inst.results[0].into());
    match (*table::form(inst.op), inst.op, &inst.operands[..]) {
        (Form::Shared, ..) => spell.shared_line(inst),
        (_, table::SUB, &[Operand::Reg(ZERO), x]) => spell.line("NEG", [x, result]),
        (_, table::SUBW, &[Operand::Reg(ZERO), x]) => spell.line("NEGW", [x, result]),
        (_, table::XOR, &[x, Operand::Imm(-1)]) => spell.line("NOT", [x, result]),
        (_, table::SLTU, &[x, Operand::Imm(1)]) => spell.line("SEQZ", [x, result]),
        (_, table::SLTU, &[Operand::Reg(ZERO), x @ Operand::Reg(_)]) => spell.line("SNEZ", [x, result]),
        (form, op, &[x, Operand::Imm(value)]) => {
            let (stem, ending) = name.split_at(name.trim_end_matches(['W', 'U']).len());
            let value = if matches!(form, Form::Shift(_)) { value & (encode::width(op) - 1) } else { value };
            spell.line(&format!("{stem}I{ending}"), [value.into(), x, result])
        }
        (Form::Float(name, _), _, &[x, y, z]) => spell.line(&spell.with_precision(name, inst.ty), [x, y, z, result]),
        (Form::Float(name, _) | Form::Sign(name, _), ..) => {
            spell.usual_line(&spell.with_precision(name, precision(inst)), inst)
        }
        (Form::Atomic(_), ..) => {
            spell.atomic_line(&format!("{name}{}", if inst.imm == 8 { 'D' } else { 'W' }), inst, false)
        }
        _ => spell.usual_line(name, inst),
    }
}
