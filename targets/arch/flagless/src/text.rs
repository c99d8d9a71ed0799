//! The shared rows as `go build -gcflags=-S` spells them.

use ingot_isa::{self as isa, Mnemonic, Register, joined};
use ingot_ssa::Ty;
use ingot_targets::{Frame, Inst, Lines, Operand, Reg, spelling};
use smallvec::{SmallVec, smallvec};

use crate::{Conventions, ZERO, is_float, number, table};

/// Go's assembler for loong64 descends from the one for mips64, and spells most things alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Riscv,
    Mips,
}

/// A mnemonic, and operands in Go's order.
type Line = (Mnemonic, SmallVec<[Operand; 3]>);

/// As the assembler's tables know it.
pub fn register(reg: Reg) -> Register {
    Register { class: if is_float(reg) { 'F' } else { 'R' }, number: number(reg) as u16 }
}

/// Text by itself, for an [`Isa`](crate::Isa) that has no table of forms.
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
        self.line(mnemonic, self.atomic_operands(inst, stores_result))
    }

    /// Puts the letter of a float's precision in place of the `{}` in `mnemonic`.
    pub fn with_precision(&self, mnemonic: &str, ty: Ty) -> String {
        self.of_precision(mnemonic, ty).to_string()
    }

    pub fn shared_line(&self, inst: &Inst) -> String {
        let (mnemonic, operands) = self.shared(inst);
        let line = self.line(&mnemonic, operands);
        if takes_address(inst) { line.replacen(' ', " $", 1) } else { line }
    }
}

fn takes_address(inst: &Inst) -> bool {
    inst.op == table::MOVE && matches!(inst.operands[0], Operand::Folded(_))
}

impl Conventions {
    /// A shared row that is one machine instruction.
    pub fn put_shared(&self, inst: &Inst, out: &mut Lines) {
        let (mnemonic, operands) = self.shared(inst);
        match takes_address(inst) {
            true => {
                out.put_from(&mnemonic, [isa::Operand::AddressOf(out.address(operands[0].folded()))], inst.results[0])
            }
            false => out.put_from(&mnemonic, operands, Reg::NONE),
        }
    }

    /// A shared row that is listed in place of the lines that follow.
    pub fn show_shared(&self, inst: &Inst, out: &mut Lines) {
        if out.is_shown() {
            self.put_shared(inst, out);
        }
    }

    /// A load or a store, with `base` in place of its symbol.
    pub fn put_access(&self, inst: &Inst, base: Reg, out: &mut Lines) {
        let mut near = inst.clone();
        near.operands[0] = self.machine.at(base, 0).into();
        self.put_shared(&near, out);
    }

    /// As [`atomic_line`](Self::atomic_line).
    pub fn put_atomic(&self, mnemonic: &str, inst: &Inst, stores_result: bool, out: &mut Lines) {
        out.put_from(mnemonic, self.atomic_operands(inst, stores_result), Reg::NONE);
    }

    /// As [`with_precision`](Self::with_precision).
    pub fn of_precision(&self, mnemonic: &str, ty: Ty) -> Mnemonic {
        let single = if self.dialect == Dialect::Riscv { "S" } else { "F" };
        let letter = if ty.size() == 8 { "D" } else { single };
        mnemonic.split_once("{}").map_or_else(|| joined([mnemonic]), |(start, end)| joined([start, letter, end]))
    }

    fn atomic_operands(&self, inst: &Inst, stores_result: bool) -> SmallVec<[Operand; 3]> {
        let (address, result) = (self.machine.at(inst.operands[0].reg(), 0).into(), inst.results[0].into());
        if stores_result {
            return smallvec![result, address];
        }
        inst.operands.get(1).copied().into_iter().chain([address, result]).collect()
    }

    fn shared(&self, inst: &Inst) -> Line {
        let (first, result) = (inst.operands.first().copied(), inst.results[0]);
        let is_riscv = self.dialect == Dialect::Riscv;
        let line = |mnemonic, operands: &[Operand]| (joined([mnemonic]), operands.into());
        match (inst.op, first) {
            (table::ZEXT | table::SEXT, Some(from)) => {
                (self.mover(inst, inst.from.size().into(), result), smallvec![from, result.into()])
            }
            (table::LOADU | table::LOADS, Some(from)) => {
                (self.mover(inst, inst.imm, result), smallvec![from, result.into()])
            }
            (table::STORE, Some(to)) => {
                (self.mover(inst, inst.imm, inst.operands[1].reg()), smallvec![inst.operands[1], to])
            }
            (table::MOVE, Some(from)) => (self.move_mnemonic(inst, from), smallvec![from, result.into()]),
            (table::BRANCH, _) => self.branch(inst),
            (table::JUMP, Some(to @ Operand::Label(_))) if is_riscv => line("JAL", &[ZERO.into(), to]),
            (table::JUMP, Some(to @ Operand::Reg(_))) if is_riscv => line("JALR", &[ZERO.into(), to]),
            (table::CALL, Some(to @ Operand::Reg(_))) if is_riscv => line("JALR", &[result.into(), to]),
            (table::CALL, Some(to)) if result != self.link => line("JAL", &[result.into(), to]),
            (op, Some(to)) => {
                let to = if let Operand::Reg(reg) = to { self.machine.at(reg, 0).into() } else { to };
                line(if op == table::CALL { "CALL" } else { "JMP" }, &[to])
            }
            (_, None) if is_riscv => line("ADDI", &[0.into(), ZERO.into(), ZERO.into()]),
            (_, None) => line("NOOP", &[]),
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
    fn mover(&self, inst: &Inst, size: i64, reg: Reg) -> Mnemonic {
        let letters = match size {
            _ if is_float(reg) => ["F", "D"][usize::from(size == 8)],
            8 => ["V", ""][usize::from(self.dialect == Dialect::Riscv)],
            _ if matches!(inst.op, table::LOADU | table::ZEXT) => ["BU", "HU", "WU"][size.ilog2() as usize],
            _ => ["B", "H", "W"][size.ilog2() as usize],
        };
        joined(["MOV", letters])
    }

    fn move_mnemonic(&self, inst: &Inst, from: Operand) -> Mnemonic {
        let (to, size) = (inst.results[0], i64::from(inst.ty.size()));
        let letter = if size == 8 { "D" } else { "W" };
        match (is_float(from.reg()), is_float(to), self.dialect) {
            (true, false, Dialect::Riscv) => joined(["FMVX", letter]),
            (false, true, Dialect::Riscv) => joined(["FMV", letter, "X"]),
            (true, false, _) | (false, true, _) => self.mover(inst, size, ZERO),
            _ => self.mover(inst, 8, to),
        }
    }

    fn branch(&self, inst: &Inst) -> Line {
        let ([x, y, to], name) = ([0, 1, 2].map(|index| inst.operands[index]), table::CONDITIONS[inst.imm as usize]);
        match (inst.imm, x.reg(), y.reg()) {
            (table::EQ | table::NE, _, ZERO) if self.dialect == Dialect::Mips => {
                (joined(["B", name]), smallvec![x, to])
            }
            (table::EQ | table::NE | table::LT | table::GE, _, ZERO) => (joined(["B", name, "Z"]), smallvec![x, to]),
            (table::LT, ZERO, _) => (joined(["BGTZ"]), smallvec![y, to]),
            (table::GE, ZERO, _) => (joined(["BLEZ"]), smallvec![y, to]),
            _ => (joined(["B", name]), smallvec![x, y, to]),
        }
    }
}
