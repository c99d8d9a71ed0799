//! An emitted instruction as `go build -gcflags=-S` spells it.

use ingot_flagless::Conventions;
use ingot_targets::{Inst, Operand};

use crate::table::{self, Form, precision};

pub(crate) fn text(inst: &Inst, spell: &Conventions) -> String {
    match (*table::form(inst.op), &inst.operands[..]) {
        (Form::Shared, _) => spell.shared_line(inst),
        (Form::Shift(name, ..), &[x, Operand::Imm(count)]) => {
            spell.line(name, [(count & 63).into(), x, inst.results[0].into()])
        }
        (Form::Special(..), [_]) => spell.usual_line(["BFPT", "BFPF"][inst.imm as usize], inst),
        (
            Form::Registers(name, _) | Form::OrImmediate(name, ..) | Form::Shift(name, ..) | Form::Special(name, _),
            _,
        ) => spell.usual_line(name, inst),
        (Form::Float(name, _) | Form::Conversion(name, _), _) => {
            spell.usual_line(&spell.with_precision(name, precision(inst)), inst)
        }
        (Form::Linked(names, _), _) => spell.atomic_line(names[usize::from(inst.imm == 8)], inst, inst.op == table::SC),
        (Form::Expanded, _) => unreachable!("{inst:?} is never emitted"),
    }
}
