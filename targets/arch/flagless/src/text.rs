//! The shared rows as `go build -gcflags=-S` spells them.

use ingot_ssa::Ty;
use ingot_targets::{Frame, Inst, Operand, Reg, spelling};

use crate::{Conventions, ZERO, is_float, number, table};

/// Go's assembler for loong64 descends from the one for mips64, and spells most things alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Riscv,
    Mips,
}

impl Conventions {
    pub fn register_name(&self, reg: Reg) -> String {
        match self.dialect {
            _ if reg == self.g => "g".to_owned(),
            _ if is_float(reg) => format!("F{}", number(reg)),
            Dialect::Riscv if reg == self.machine.stack_pointer => "SP".to_owned(),
            Dialect::Riscv => format!("X{}", reg.0),
            Dialect::Mips => format!("R{}", reg.0),
        }
    }

    pub fn operand(&self, operand: Operand) -> String {
        let text = spelling::operand(operand, |reg| self.register_name(reg));
        match operand {
            Operand::Folded(address) if address.regs[1].is_some() => {
                format!("{text}({})", self.register_name(address.regs[1]))
            }
            _ => text,
        }
    }

    pub fn line(&self, mnemonic: &str, operands: impl IntoIterator<Item = Operand>) -> String {
        let operands: Vec<String> = operands.into_iter().map(|operand| self.operand(operand)).collect();
        format!("{mnemonic} {}", operands.join(", ")).trim_end().to_owned()
    }

    /// In Go's usual order: the sources from last to first, then the result.
    pub fn usual_line(&self, mnemonic: &str, inst: &Inst) -> String {
        let result = inst.results[0].is_some().then_some(inst.results[0].into());
        self.line(mnemonic, inst.operands.iter().rev().copied().chain(result))
    }

    /// An atomic instruction whose operands are a base register and perhaps a value, unless it `stores_result`.
    pub fn atomic_line(&self, mnemonic: &str, inst: &Inst, stores_result: bool) -> String {
        let (address, result) = (self.machine.at(inst.operands[0].reg(), 0).into(), inst.results[0].into());
        if stores_result {
            return self.line(mnemonic, [result, address]);
        }
        self.line(mnemonic, inst.operands.get(1).copied().into_iter().chain([address, result]))
    }

    /// Puts the letter of a float's precision in place of the `{}` in `mnemonic`.
    pub fn with_precision(&self, mnemonic: &str, ty: Ty) -> String {
        let single = if self.dialect == Dialect::Riscv { "S" } else { "F" };
        mnemonic.replace("{}", if ty.size() == 8 { "D" } else { single })
    }

    pub fn shared_line(&self, inst: &Inst) -> String {
        let (first, result) = (inst.operands.first().copied(), inst.results[0]);
        let is_riscv = self.dialect == Dialect::Riscv;
        match (inst.op, first) {
            (table::ZEXT | table::SEXT, _) => self.usual_line(&self.mover(inst, inst.from.size().into(), result), inst),
            (table::LOADU | table::LOADS, _) => self.usual_line(&self.mover(inst, inst.imm, result), inst),
            (table::STORE, _) => self.usual_line(&self.mover(inst, inst.imm, inst.operands[1].reg()), inst),
            (table::MOVE, Some(from)) => self.move_line(inst, from),
            (table::BRANCH, _) => self.branch_line(inst),
            (table::JUMP, Some(to @ Operand::Label(_))) if is_riscv => self.line("JAL", [ZERO.into(), to]),
            (table::JUMP, Some(to @ Operand::Reg(_))) if is_riscv => self.line("JALR", [ZERO.into(), to]),
            (table::CALL, Some(to @ Operand::Reg(_))) if is_riscv => self.line("JALR", [result.into(), to]),
            (table::CALL, Some(to)) if result != self.link => self.line("JAL", [result.into(), to]),
            (op, Some(to)) => {
                let to = if let Operand::Reg(reg) = to { self.machine.at(reg, 0).into() } else { to };
                self.line(if op == table::CALL { "CALL" } else { "JMP" }, [to])
            }
            (_, None) => if is_riscv { "ADDI $0, X0, X0" } else { "NOOP" }.to_owned(),
        }
    }

    /// `text`, with a variable's name in its operand at `offset` from the stack pointer.
    pub(crate) fn name_variable(&self, text: &str, name: &str, offset: i64, frame: &Frame) -> String {
        let named = match offset - i64::from(frame.size) {
            _ if self.dialect == Dialect::Riscv => format!(" {name}+{offset}(SP)"),
            // Arguments count up from their start, and locals down from the top of the frame.
            8 => format!(" {name}(FP)"),
            above @ 8.. => format!(" {name}+{}(FP)", above - 8),
            below => format!(" {name}{below}(SP)"),
        };
        text.replace(&format!(" {}", self.operand(self.machine.at(self.machine.stack_pointer, offset).into())), &named)
    }

    /// The `MOV` of `size` bytes to or from `reg`.
    fn mover(&self, inst: &Inst, size: i64, reg: Reg) -> String {
        let letters = match size {
            _ if is_float(reg) => ["F", "D"][usize::from(size == 8)],
            8 => ["V", ""][usize::from(self.dialect == Dialect::Riscv)],
            _ if matches!(inst.op, table::LOADU | table::ZEXT) => ["BU", "HU", "WU"][size.ilog2() as usize],
            _ => ["B", "H", "W"][size.ilog2() as usize],
        };
        format!("MOV{letters}")
    }

    fn move_line(&self, inst: &Inst, from: Operand) -> String {
        let (to, size) = (inst.results[0], i64::from(inst.ty.size()));
        let letter = if size == 8 { 'D' } else { 'W' };
        let mnemonic = match (is_float(from.reg()), is_float(to), self.dialect) {
            (true, false, Dialect::Riscv) => format!("FMVX{letter}"),
            (false, true, Dialect::Riscv) => format!("FMV{letter}X"),
            (true, false, _) | (false, true, _) => self.mover(inst, size, ZERO),
            _ => self.mover(inst, 8, to),
        };
        let dollar = if matches!(from, Operand::Folded(_)) { "$" } else { "" };
        format!("{mnemonic} {dollar}{}, {}", self.operand(from), self.register_name(to))
    }

    fn branch_line(&self, inst: &Inst) -> String {
        let ([x, y, to], name) = ([0, 1, 2].map(|index| inst.operands[index]), table::CONDITIONS[inst.imm as usize]);
        match (inst.imm, x.reg(), y.reg()) {
            (table::EQ | table::NE, _, ZERO) if self.dialect == Dialect::Mips => {
                self.line(&format!("B{name}"), [x, to])
            }
            (table::EQ | table::NE | table::LT | table::GE, _, ZERO) => self.line(&format!("B{name}Z"), [x, to]),
            (table::LT, ZERO, _) => self.line("BGTZ", [y, to]),
            (table::GE, ZERO, _) => self.line("BLEZ", [y, to]),
            _ => self.line(&format!("B{name}"), [x, y, to]),
        }
    }
}
