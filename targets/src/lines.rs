//! Writes an emitted instruction as lines of Go's assembly, whose bytes and text come from the assembler's tables.

use std::sync::LazyLock;

use ingot_isa::{self as isa, Address, Base, Register, Registers, Scope, Table};
use ingot_ssa::Symbol;
use smallvec::SmallVec;

use crate::{Encoder, Folded, Inst, Operand, Reg, RelocKind};

/// How a target's lines are written.
pub struct Notation {
    pub registers: &'static Registers,
    pub table: &'static LazyLock<Table>,
    pub register: fn(Reg) -> Register,
}

enum Output<'a> {
    /// `start` is where the emitted instruction's bytes do.
    Bytes { out: &'a mut Encoder, start: usize, big_endian: bool },
    /// The first line stands for all.
    Text(&'a mut String),
}

/// Takes the lines of one emitted instruction. [`put!`](crate::put) and [`show!`](crate::show) convert the operands.
pub struct Lines<'a> {
    notation: &'static Notation,
    output: Output<'a>,
}

impl Notation {
    pub fn bytes<'a>(&'static self, out: &'a mut Encoder, big_endian: bool) -> Lines<'a> {
        Lines { notation: self, output: Output::Bytes { start: out.bytes.len(), out, big_endian } }
    }

    pub fn text(&'static self, write: impl FnOnce(&mut Lines)) -> String {
        let mut text = String::new();
        write(&mut Lines { notation: self, output: Output::Text(&mut text) });
        text
    }
}

impl Lines<'_> {
    /// One machine instruction. Whoever has emitted it has seen to it that the operands are in range.
    pub fn put(&mut self, mnemonic: &str, operands: &[isa::Operand]) {
        let number = |label| if let isa::Label::Offset(number) = label { number } else { 0 };
        let line = || self.notation.registers.line(mnemonic, operands, number);
        match &mut self.output {
            Output::Text(text) if text.is_empty() => **text = line(),
            Output::Text(_) => {}
            Output::Bytes { out, big_endian, .. } => {
                let word = self.notation.table.word(mnemonic, operands, &mut { number });
                out.bytes.extend(word.unwrap_or_else(|| panic!("no form takes {}", line())).bytes(*big_endian));
            }
        }
    }

    /// With the result last, if there is one.
    pub fn put_from(&mut self, mnemonic: &str, sources: impl IntoIterator<Item = impl Written>, result: Reg) {
        let mut operands: SmallVec<[isa::Operand; 4]> = sources.into_iter().map(|it| it.written(self)).collect();
        operands.extend(result.is_some().then(|| result.written(self)));
        self.put(mnemonic, &operands);
    }

    /// In Go's usual order: the sources from last to first, then the result.
    pub fn put_usual(&mut self, mnemonic: &str, inst: &Inst) {
        self.put_from(mnemonic, inst.operands.iter().rev().copied(), inst.results[0]);
    }

    /// Whether the next line is the one that a listing shows.
    pub fn is_shown(&self) -> bool {
        matches!(&self.output, Output::Text(text) if text.is_empty())
    }

    /// From the start of the next machine instruction to the emitted instruction's label.
    pub fn distance(&self) -> i64 {
        match &self.output {
            Output::Bytes { out, start, .. } => out.distance - (out.bytes.len() - start) as i64,
            Output::Text(_) => 0,
        }
    }

    /// Of `size` bytes, which start `at` so many from the start of the next machine instruction.
    pub fn relocate(&mut self, at: u32, size: u8, kind: RelocKind, target: Option<Symbol>, addend: i64) {
        if let Output::Bytes { out, .. } = &mut self.output {
            out.relocs.push(crate::Reloc { offset: out.bytes.len() as u32 + at, size, kind, target, addend });
        }
    }

    pub fn register(&self, reg: Reg) -> Register {
        (self.notation.register)(reg)
    }

    pub fn address(&self, address: Folded) -> Address {
        address.as_address(self.notation.register)
    }

    /// A target so many bytes from the start of the next machine instruction. The linker's are 0 away.
    pub const fn ahead(bytes: i64) -> isa::Operand {
        isa::Operand::Target(isa::Label::Offset(bytes))
    }
}

impl Folded {
    /// As a symbol or a base, with an offset, and with an index that is not scaled.
    pub fn as_address(self, register: fn(Reg) -> Register) -> Address {
        let [base, index] = self.regs;
        let base = match self.symbol {
            Some(symbol) => Base::Static(isa::Symbol { name: symbol.interned_name(), scope: Scope::Stack }),
            None => Base::Register(register(base)),
        };
        Address { base, offset: self.imm, index: index.is_some().then(|| register(index).into()) }
    }
}

/// What can be an operand of a line.
pub trait Written {
    fn written(self, lines: &Lines) -> isa::Operand;
}

impl<T: Into<isa::Operand>> Written for T {
    fn written(self, _: &Lines) -> isa::Operand {
        self.into()
    }
}

impl Written for Reg {
    fn written(self, lines: &Lines) -> isa::Operand {
        lines.register(self).into()
    }
}

impl Written for Folded {
    fn written(self, lines: &Lines) -> isa::Operand {
        lines.address(self).into()
    }
}

impl Written for Operand {
    fn written(self, lines: &Lines) -> isa::Operand {
        match self {
            Operand::Reg(reg) => reg.written(lines),
            Operand::Imm(value) => value.into(),
            Operand::Folded(address) => address.written(lines),
            // In a listing, a label's number is its offset.
            Operand::Label(label) => Lines::ahead(if lines.is_shown() { label.0.into() } else { lines.distance() }),
            Operand::Symbol(callee) => isa::Symbol { name: callee.interned_name(), scope: Scope::Stack }.into(),
        }
    }
}

/// [`Lines::put`], with operands that are [`Written`].
#[macro_export]
macro_rules! put {
    ($lines:expr, $mnemonic:expr $(, $operand:expr)*) => {{
        let operands = [$($crate::Written::written($operand, $lines)),*];
        $lines.put(&$mnemonic, &operands)
    }};
}

/// The same for a line that is only listed, in place of those that follow it.
#[macro_export]
macro_rules! show {
    ($lines:expr, $($line:tt)*) => {
        if $lines.is_shown() {
            $crate::put!($lines, $($line)*)
        }
    };
}
