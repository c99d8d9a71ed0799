//! An emitted instruction in the syntax of Go's assembler, which puts sources first and the destination last.

use ingot_ssa::Ty;
use ingot_targets::{Folded, Inst, Operand, Reg, spelling};

use crate::encode::transfer;
use crate::field::{self, Field};
use crate::regs::{FLOATS, MACHINE, name, number};
use crate::table::{self, CONDITIONS, Form};
use crate::{immediate, neon};

pub(crate) fn text(inst: &Inst) -> String {
    let mut mnemonic = MACHINE.mnemonic(inst.op).to_owned();
    let mut operands: Vec<String> = inst.operands.iter().map(|&operand| operand_text(operand)).collect();
    let result = inst.results[0].is_some().then(|| name(inst.results[0]));
    let constant = |value: i64| format!("${value}");
    match *table::form(inst.op) {
        Form::Part | Form::Expanded => unreachable!("{inst:?} is never emitted"),
        Form::Access(_) | Form::Pair(_) => return transfer_text(inst),
        Form::Neon => return neon::text(inst),
        Form::Arithmetic(_) | Form::Logical(_) | Form::Registers(_) | Form::Shift(_) => operands.rotate_left(1),
        Form::Float(_) => {
            mnemonic.push(if inst.ty == Ty::F64 { 'D' } else { 'S' });
            if let [_, Operand::Imm(_)] = inst.operands[..] {
                operands[1] = spelling::float(0.0);
            }
            operands.rotate_left(1);
        }
        Form::Bitfield(_) => {
            let Field { from, to, width } = Field::unpack(inst.imm);
            operands = vec![constant(from + to), operands.remove(0), constant(width)];
        }
        Form::Extract(_) => {
            operands.push(constant(inst.imm));
            operands.reverse();
        }
        Form::Conditional(_) => operands.insert(0, CONDITIONS[inst.imm as usize].to_owned()),
        Form::CompareIf(_) => {
            operands.insert(0, CONDITIONS[inst.imm as usize & 15].to_owned());
            operands.push(constant(inst.imm >> 4));
        }
        Form::Vector(_) => {
            let lanes = if inst.op == table::VCNT { ".B8" } else { "" };
            return format!("{mnemonic} V{}.B8, V{}{lanes}", number(inst.operands[0].reg()), number(inst.results[0]));
        }
        Form::Move => match inst.operands[0] {
            Operand::Imm(bits) if inst.op != table::MOVD => {
                let ty = if inst.op == table::FMOVD { Ty::F64 } else { Ty::F32 };
                operands[0] = spelling::float(immediate::float_value(ty, bits));
            }
            Operand::Folded(_) => operands[0].insert(0, '$'),
            _ => {}
        },
        Form::Atomic(_) => return atomic_text(&mnemonic, inst),
        Form::Branch(_) => match inst.op {
            table::B => mnemonic.push_str(CONDITIONS[inst.imm as usize]),
            table::TBZ | table::TBNZ => operands.insert(0, constant(inst.imm)),
            _ => {}
        },
        Form::Jump(..) if inst.operands[0].reg().is_some() => operands[0] = format!("({})", operands[0]),
        Form::Jump(..) => {}
        Form::Prefetch(_) => {
            operands = vec![format!("({})", operands[0]), ["PLDL1KEEP", "PLDL1STRM"][inst.imm as usize].into()]
        }
        Form::Fixed(_) if inst.op == table::DMB => operands.push(constant(14)),
        Form::Fixed(_) => operands.push(if inst.op == table::RET { "(R30)" } else { "$0" }.to_owned()),
    }
    operands.extend(result);
    format!("{mnemonic} {}", operands.join(", "))
}

fn operand_text(operand: Operand) -> String {
    match operand {
        Operand::Folded(folded) => folded_text(folded),
        _ => spelling::operand(operand, name),
    }
}

fn folded_text(folded: Folded) -> String {
    if !matches!(folded.op, table::Shifted | table::Extended | table::AtIndex) {
        return spelling::address(folded, name);
    }
    let Folded { op, regs: [first, second], imm, .. } = folded;
    let shift = |amount: i64| if amount == 0 { String::new() } else { format!("<<{amount}") };
    let (first, (kind, amount)) = (name(first), field::split_modifier(imm));
    match op {
        table::Shifted => format!("{first}{}{amount}", ["<<", ">>", "->", "@>"][kind as usize]),
        table::Extended => {
            let kinds = ["UXTB", "UXTH", "UXTW", "UXTX", "SXTB", "SXTH", "SXTW", "SXTX"];
            format!("{first}.{}{}", kinds[kind as usize], shift(amount))
        }
        _ => format!("({first})({}{})", name(second), shift(imm)),
    }
}

fn size_letter(size: i64) -> &'static str {
    ["B", "H", "W", "D"][size.ilog2() as usize]
}

fn transfer_text(inst: &Inst) -> String {
    let (size, (address, [first, second])) = (inst.imm, transfer(inst));
    let precision = FLOATS.contains(first).then(|| ['S', 'D', 'Q'][size.ilog2() as usize - 2]);
    let pair = if inst.op == table::LDP { "LDP" } else { "STP" };
    let mnemonic = match (inst.op, precision) {
        (table::LDPSW, _) => "LDPSW".to_owned(),
        (table::LDP | table::STP, Some(precision)) => format!("F{pair}{precision}"),
        (table::LDP | table::STP, None) => format!("{pair}{}", if size == 4 { "W" } else { "" }),
        (_, Some(precision)) => format!("FMOV{precision}"),
        (table::LDR, None) if size < 8 => format!("MOV{}U", size_letter(size)),
        _ => format!("MOV{}", size_letter(size)),
    };
    let update = match address.op {
        table::AtNext => ".W",
        table::AtThenNext => ".P",
        _ => "",
    };
    let values = if second == Reg::NONE { name(first) } else { format!("({}, {})", name(first), name(second)) };
    match (folded_text(address), inst.op) {
        (address, table::STR | table::STP) => format!("{mnemonic}{update} {values}, {address}"),
        (address, _) => format!("{mnemonic}{update} {address}, {values}"),
    }
}

fn atomic_text(mnemonic: &str, inst: &Inst) -> String {
    // The older instructions have no letter for 64 bits.
    let is_bare = inst.imm == 8 && matches!(inst.op, table::LDAR | table::STLR | table::LDAXR | table::STLXR);
    let mnemonic = format!("{mnemonic}{}", if is_bare { "" } else { size_letter(inst.imm) });
    let (base, result) = (name(inst.operands[0].reg()), name(inst.results[0]));
    match (inst.op, inst.operands.get(1).map(|value| name(value.reg()))) {
        (_, None) => format!("{mnemonic} ({base}), {result}"),
        (table::STLR, Some(value)) => format!("{mnemonic} {value}, ({base})"),
        (table::CASAL, Some(value)) => format!("{mnemonic} {result}, ({base}), {value}"),
        (_, Some(value)) => format!("{mnemonic} {value}, ({base}), {result}"),
    }
}
