//! An emitted instruction as `go build -gcflags=-S` spells it.

use ingot_flagless::number;
use ingot_ssa::unpack_imm;
use ingot_targets::{Inst, Operand};

use crate::regs::CONVENTIONS;
use crate::table::{self, Form, precision};

pub(crate) fn text(inst: &Inst) -> String {
    let (spell, result) = (&CONVENTIONS, inst.results[0].into());
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Shared, _) => spell.shared_line(inst),
        (Form::Shift(name, .., width), &[x, Operand::Imm(count)]) => {
            spell.line(name, [(count & (width - 1)).into(), x, result])
        }
        (Form::Registers(name, _) | Form::OrImmediate(name, ..) | Form::Shift(name, ..), _) => {
            spell.usual_line(name, inst)
        }
        (Form::Float(name, ..), _) => {
            let line = spell.usual_line(&spell.with_precision(name, precision(inst)), inst);
            if inst.results[0].is_some() { line } else { line + ", FCC0" }
        }
        (Form::Atomic(names, ..), _) => {
            spell.atomic_line(names[usize::from(inst.imm == 8)], inst, inst.op == table::SC)
        }
        (Form::Special(name, _), operands) => match (inst.op, operands) {
            (table::ADDHIGH | table::ALSL, _) => {
                spell.line(name, [inst.imm.into()].into_iter().chain(operands.iter().copied()).chain([result]))
            }
            (table::PICK, &[x]) => {
                let (high, low) = unpack_imm(inst.imm);
                spell.line(name, [high.into(), x, low.into(), result])
            }
            (table::FBRANCH, _) => spell.usual_line(["BFPT", "BFPF"][inst.imm as usize], inst),
            (table::FRESULT, _) => format!("{name} FCC0, {}", spell.operand(result)),
            (table::DBAR, _) => spell.line(name, [inst.imm.into()]),
            _ => format!("{name} V{}, V{}", number(operands[0].reg()), number(inst.results[0])),
        },
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    }
}
