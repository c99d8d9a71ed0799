//! An emitted instruction in the syntax of Go's assembler, which puts sources first and the destination last.

use ingot_targets::{Inst, Operand, Rotation, spelling};

use crate::regs::{MACHINE, name};
use crate::table::{self, ALWAYS, Form};

fn operand_text(operand: Operand) -> String {
    match operand {
        Operand::Folded(address) if address.op == table::AtIndex => {
            format!("{}({}*1)", spelling::address(address, name), name(address.regs[1]))
        }
        _ => spelling::operand(operand, name),
    }
}

pub(crate) fn text(inst: &Inst) -> String {
    let mut mnemonic = MACHINE.mnemonic(inst.op).trim_end_matches(char::is_lowercase);
    let mut operands: Vec<String> = inst.operands.iter().copied().map(operand_text).collect();
    let mut result = inst.results[0].is_some().then(|| name(inst.results[0]));
    let imm = format!("${}", inst.imm);
    match *table::form(inst.op) {
        Form::Part | Form::Expanded => unreachable!("{inst:?} is never emitted"),
        Form::Registers(_) | Form::Updating(..) if result.is_some() => {
            // An operand that shares the result's register is not written.
            operands = vec![operands.pop().unwrap_or_else(|| "$0".to_owned())];
            if matches!(inst.op, table::LOCGR | table::FIDBR | table::FIEBR) {
                operands.insert(0, imm);
            }
        }
        Form::Distinct(..) if inst.operands[0].reg() == inst.results[0] && !inst.operands[1].reg().is_some() => {
            operands.remove(0);
        }
        Form::Fused(_) => drop(operands.remove(0)),
        Form::Distinct(..) | Form::Shift(_) | Form::Access(..) | Form::Immediate(_) => operands.reverse(),
        Form::Rotate => {
            let rotation = Rotation::unpack(inst.imm);
            operands.insert(0, format!("${}, ${}, ${}", rotation.ends().0, rotation.ends().1, rotation.count));
        }
        Form::Extreme(..) => operands.insert(0, "$1".to_owned()),
        Form::Move if matches!(inst.operands[0], Operand::Folded(_)) => operands[0].insert(0, '$'),
        Form::Atomic(_) => {
            operands.extend(result.take());
            if matches!(inst.op, table::CS | table::CSG) { operands.reverse() } else { operands.rotate_left(1) }
        }
        Form::Block(_) => {
            operands.push(imm);
            operands.reverse();
        }
        Form::CompareAndBranch(..) => {
            let kind = if matches!(inst.operands[1], Operand::Imm(_)) { "I" } else { "R" };
            return format!("{} {imm}, {}", mnemonic.replace('R', kind), operands.join(", "));
        }
        Form::Branch(_) if inst.imm == ALWAYS => mnemonic = "JMP",
        Form::Branch(_) if inst.op != table::BRCTG => operands.insert(0, imm),
        Form::Fixed(_) => return mnemonic.to_owned(),
        Form::Registers(_) | Form::Updating(..) | Form::Move | Form::Branch(_) | Form::Call | Form::Jump => {}
    }
    operands.extend(result);
    format!("{mnemonic} {}", operands.join(", "))
}
