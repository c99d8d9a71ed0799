//! Reads samples from a table, for the targets whose instructions have few shapes.
//!
//! A line is `rows | result and operands | values | meaning`, and ends in `| not go` where Go's assembler lacks the
//! form or picks other bytes. It makes a sample for each row, each value and two sets of registers.
//!
//! - A row is `NAME[imm].type.from=op`, where all but the name may be left out. The `imm` may be `#`.
//! - `d a b c` are integer registers and `D A B C` float registers; `r5` is that register, and `-` is no result.
//! - `#` is the value, `=5` that number, `L` a label that far away, `#(a)` an address, `NAME(a)(b)` an indexed one, `sym` a function
//!   and `&sym` a variable's address.
//! - In the meaning, `{op}`, `{#}` and `{a}` stand for those, and `;` starts another instruction.

use ingot_ssa::{Op, Symbol, SymbolKind, Ty};
use ingot_targets::{FIRST_TARGET_OP, Folded, Inst, Label, Machine, Operand, Reg};

use crate::Sample;

const LETTERS: &str = "dabcDABC";
/// Between them these set and clear every bit of every field.
const NUMBERS: [[u8; 4]; 2] = [[5, 26, 9, 22], [26, 5, 22, 9]];

#[derive(Clone, Copy)]
struct Case<'a> {
    machine: &'a Machine,
    regs: [Reg; 8],
    value: i64,
}

/// `name` spells a register as LLVM does. Float registers are numbered from 32.
pub fn samples_from(machine: &Machine, table: &str, name: impl Fn(Reg) -> String) -> Vec<Sample> {
    let mut samples = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let columns: Vec<&str> = line.split('|').map(str::trim).collect();
        let values: Vec<i64> =
            if columns[2].is_empty() { vec![0] } else { columns[2].split(' ').map(number).collect() };
        let cases = values.iter().flat_map(|&value| {
            NUMBERS.map(|numbers| Case {
                machine,
                regs: std::array::from_fn(|at| Reg(numbers[at % 4] + at as u8 / 4 * 32)),
                value,
            })
        });
        for (case, row) in cases.flat_map(|case| columns[0].split(' ').map(move |row| (case, row))) {
            let (row, op) = row.split_once('=').unwrap_or((row, ""));
            let mut meaning = columns[3].replace("{op}", op).replace("{#}", &case.value.to_string()).replace(';', "\n");
            for (letter, reg) in LETTERS.chars().zip(case.regs) {
                meaning = meaning.replace(&format!("{{{letter}}}"), &name(reg));
            }
            let mut sample = Sample::new(case.inst(row, columns[1]), meaning);
            sample.distance = case.value;
            sample.suits_go &= columns.len() == 4;
            samples.push(sample);
        }
    }
    samples
}

fn number(text: &str) -> i64 {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse().unwrap(), |digits| u64::from_str_radix(digits, 16).unwrap() as i64)
}

impl Case<'_> {
    fn op(&self, name: &str) -> Op {
        let row = self.machine.instructions.iter().position(|def| def.name == name);
        Op(FIRST_TARGET_OP + row.unwrap_or_else(|| panic!("no row is named {name}")) as u16)
    }

    fn inst(&self, row: &str, operands: &str) -> Inst {
        let (head, types) = row.split_once('.').unwrap_or((row, "I64"));
        let (name, imm) = head.trim_end_matches(']').split_once('[').unwrap_or((head, "0"));
        let scalars = [Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F32, Ty::F64];
        let ty = |name: &str| scalars.into_iter().find(|ty| format!("{ty:?}") == name).unwrap();
        let (own, from) = types.split_once('.').unwrap_or((types, types));
        let operands: Vec<Operand> = operands.split(' ').map(|word| self.operand(word)).collect();
        let inst = Inst::new(self.op(name), ty(own), &operands[1..]).with_from(ty(from)).with_result(operands[0].reg());
        inst.with_imm(if imm == "#" { self.value } else { number(imm) })
    }

    fn operand(&self, word: &str) -> Operand {
        match (word, &word.split(['(', ')']).collect::<Vec<_>>()[..]) {
            ("-", _) => Reg::NONE.into(),
            ("#", _) => self.value.into(),
            _ if word.starts_with('=') => number(&word[1..]).into(),
            ("L", _) => Label(0).into(),
            ("sym", _) => Symbol::func("callee").into(),
            ("&sym", _) => self.machine.at_symbol(Symbol::external("v", SymbolKind::Variable), 0).into(),
            (_, ["#", base, _]) => self.machine.at(self.operand(base).reg(), self.value).into(),
            (_, [name, base, _, index, _]) => {
                let regs = [base, index].map(|word| self.operand(word).reg());
                Folded { op: self.op(name), regs, imm: 0, symbol: None }.into()
            }
            _ => LETTERS.find(word).map_or_else(|| Reg(word[1..].parse().unwrap()), |at| self.regs[at]).into(),
        }
    }
}
