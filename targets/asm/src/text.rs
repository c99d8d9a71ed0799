//! One `TEXT` and its statements, parsed and without positions.

use ingot_isa::{Operand, Symbol};
use ustr::Ustr;

use crate::dialect::Dialect;

/// The flags of `TEXT` and `GLOBL`, as `textflag.h` numbers them.
pub(crate) mod flag {
    pub(crate) const DUPLICATE_OK: i64 = 1 << 1;
    pub(crate) const NO_SPLIT: i64 = 1 << 2;
    pub(crate) const READ_ONLY: i64 = 1 << 3;
    pub(crate) const NO_POINTERS: i64 = 1 << 4;
    pub(crate) const WRAPPER: i64 = 1 << 5;
    pub(crate) const NEEDS_CONTEXT: i64 = 1 << 6;
    pub(crate) const THREAD_LOCAL: i64 = 1 << 8;
    pub(crate) const NO_FRAME: i64 = 1 << 9;
    pub(crate) const REFLECT_METHOD: i64 = 1 << 10;
    pub(crate) const TOP_FRAME: i64 = 1 << 11;
    pub(crate) const ABI_WRAPPER: i64 = 1 << 12;
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Statement {
    /// With its suffixes, as in `MOVD.P`.
    pub mnemonic: Ustr,
    pub operands: Vec<Operand>,
}

impl Statement {
    pub(crate) fn nothing() -> Self {
        Self { mnemonic: "NOP".into(), operands: Vec::new() }
    }
}

/// All that a function's code follows from.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Text {
    pub(crate) dialect: Dialect,
    pub(crate) symbol: Symbol,
    pub(crate) flags: i64,
    /// As written: without the return address or the frame pointer.
    pub(crate) frame_size: i64,
    pub(crate) args_size: Option<u32>,
    /// The first stands for the `TEXT` line. One that could not be parsed is a `NOP`, which keeps `2(PC)` right.
    pub(crate) statements: Vec<Statement>,
    /// The flags and sizes of those variables that it names and that its file defines.
    pub(crate) variables: Vec<(Symbol, i64, u32)>,
}

impl Text {
    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    pub(crate) fn has(&self, flag: i64) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn uses(&self, mnemonics: &[&str]) -> bool {
        self.statements.iter().any(|statement| mnemonics.contains(&statement.mnemonic.as_str()))
    }

    pub(crate) fn is_thread_local(&self, symbol: Symbol) -> bool {
        self.variables.iter().any(|&(variable, flags, _)| variable == symbol && flags & flag::THREAD_LOCAL != 0)
    }

    /// Where a link register holds the return address: the bytes for locals, and whether the function has no frame.
    pub(crate) fn locals(&self, calls: &[&str]) -> (i64, bool) {
        let locals = self.frame_size.max(0);
        (locals, self.has(flag::NO_FRAME) || self.frame_size < 0 || locals == 0 && !self.uses(calls))
    }

    /// `frame` is what the prologue would take from the stack.
    pub(crate) fn check_frame(&self, frame: i64, alignment: i64) -> Result<(), String> {
        match self.frame_size {
            size @ 1.. if frame == 0 => Err(format!("a NOFRAME function cannot have a frame of {size} bytes")),
            size if size % alignment != 0 => Err(format!("a frame of {size} bytes is no multiple of {alignment}")),
            _ => Ok(()),
        }
    }

    /// Something that the compiler says of the function, such as where its arguments hold pointers.
    pub(crate) fn derived(&self, suffix: &str) -> Symbol {
        Symbol::global(&format!("{}{suffix}", self.symbol.name))
    }

    /// The routine that grows the stack.
    pub(crate) fn morestack(&self) -> Symbol {
        Symbol::global(if self.has(flag::NEEDS_CONTEXT) { "runtime.morestack" } else { "runtime.morestack_noctxt" })
    }
}
