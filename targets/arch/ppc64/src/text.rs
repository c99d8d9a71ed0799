//! An emitted instruction in the syntax of Go's assembler, which puts sources first and the destination last.

use ingot_ssa::Ty;
use ingot_targets::{Inst, Operand, Reg, spelling};

use crate::LITTLE;
use crate::regs::{FLOATS, name, vector_name};
use crate::table::{self, CONDITIONS, Form, RECORD};

pub(crate) fn text(inst: &Inst) -> String {
    let mut mnemonic = LITTLE.mnemonic(inst.op).trim_end_matches(char::is_lowercase).to_owned();
    let form = *table::form(inst.op);
    let is_vector = matches!(form, Form::Vector(_) | Form::Splat);
    let name = |reg: Reg| if is_vector && FLOATS.contains(reg) { vector_name(reg) } else { name(reg) };
    let operand_text = |&operand: &Operand| match operand {
        Operand::Folded(address) if address.op == table::AtIndex => {
            format!("({})({})", name(address.regs[0]), name(address.regs[1]))
        }
        _ => spelling::operand(operand, name),
    };
    let mut operands: Vec<String> = inst.operands.iter().map(operand_text).collect();
    match form {
        Form::Part | Form::Expanded => unreachable!("{inst:?} is never emitted"),
        Form::Arithmetic(..) | Form::Subtraction(..) | Form::Logical(..) | Form::Shift(..) => {
            if inst.op != table::MADDLD {
                operands.reverse();
            }
            if inst.imm == RECORD {
                mnemonic.push_str("CC");
            }
        }
        Form::Rotate(..) => return rotation_text(inst),
        Form::Conditional(_) if inst.op == table::ISEL => operands.insert(0, format!("${}", inst.imm)),
        Form::Conditional(_) => operands.push(format!("CR0{}", CONDITIONS[2 * inst.imm as usize])),
        Form::Float(..) | Form::Product(_) => {
            if inst.ty == Ty::F32 && !matches!(form, Form::Float(_, false)) {
                mnemonic.push('S');
            }
            if operands.len() == 3 { operands.swap(1, 2) } else { operands.reverse() }
        }
        Form::Move if matches!(inst.operands[0], Operand::Folded(_)) => operands[0].insert(0, '$'),
        Form::Access(..) => operands.reverse(),
        Form::Branch if inst.imm == table::COUNTING => operands.insert(0, "$16, CR0LT".to_owned()),
        Form::Branch => mnemonic = format!("B{}", CONDITIONS[inst.imm as usize]),
        Form::Fixed(_, "") => return mnemonic,
        Form::Fixed(_, fixed) => operands.push(fixed.to_owned()),
        Form::Compare(..) | Form::Vector(_) | Form::Transfer(_) | Form::Move | Form::Splat | Form::Jump(_) => {}
    }
    operands.extend(inst.results[0].is_some().then(|| name(inst.results[0])));
    format!("{mnemonic} {}", operands.join(", "))
}

/// Most rotations have a plainer name.
fn rotation_text(inst: &Inst) -> String {
    let number = |index: usize| if let Some(&Operand::Imm(value)) = inst.operands.get(index) { value } else { -1 };
    let (count, end, last) = (number(1), number(2), number(3));
    let (from, to) = (name(inst.operands[0].reg()), name(inst.results[0]));
    let (by, is_narrow) = (spelling::operand(inst.operands[1], name), inst.ty.size() < 8);
    match inst.op {
        table::RLDICL if end == 0 => format!("ROTL {by}, {from}, {to}"),
        table::RLDICL if count + end == 64 => format!("SRD ${end}, {from}, {to}"),
        table::RLDICR if count + end == 63 => format!("SLD {by}, {from}, {to}"),
        table::RLDIC if (count, end) == (0, 32) => format!("MOVWZ {from}, {to}"),
        table::RLDIC if count + end < 64 => format!("CLRLSLDI ${}, {from}, {by}, {to}", count + end),
        table::RLWNM => match (count, end, last) {
            (_, 0, 31) => format!("ROTLW {by}, {from}, {to}"),
            (0, 24, 31) => format!("MOVBZ {from}, {to}"),
            (0, 16, 31) => format!("MOVHZ {from}, {to}"),
            (_, _, 31) if is_narrow && count + end == 32 => format!("SRW ${end}, {from}, {to}"),
            (_, 0, _) if is_narrow && count + last == 31 => format!("SLW {by}, {from}, {to}"),
            _ if is_narrow && count + last == 31 && end <= last => {
                format!("CLRLSLWI ${}, {from}, {by}, {to}", count + end)
            }
            _ => format!("RLWNM {by}, {from}, ${end}, ${last}, {to}"),
        },
        op => format!("{} {by}, {from}, ${end}, {to}", LITTLE.mnemonic(op)),
    }
}
