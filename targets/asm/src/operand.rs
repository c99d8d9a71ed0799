//! Operands as they are written, for every family, and their text.

use std::fmt;

use ingot_abi::object::abi;
use ustr::Ustr;

use crate::dialect::Family;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Register {
    /// A letter of the family's choice. `R` is for general registers.
    pub class: char,
    pub number: u16,
}

pub(crate) const fn general(number: u16) -> Register {
    Register { class: 'R', number }
}

/// Who can name a symbol, and under which calling convention.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Scope {
    /// Data, and functions that take their arguments on the stack.
    Stack,
    /// `<ABIInternal>`
    Internal,
    /// `<>`
    File,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Symbol {
    pub name: Ustr,
    pub scope: Scope,
}

impl Symbol {
    pub(crate) fn global(name: &str) -> Self {
        Self { name: name.into(), scope: Scope::Stack }
    }

    pub(crate) fn in_object(self) -> (&'static str, u16) {
        let abi = match self.scope {
            Scope::Stack => abi::STACK,
            Scope::Internal => abi::INTERNAL,
            Scope::File => abi::PRIVATE,
        };
        (self.name.as_str(), abi)
    }
}

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Label {
    Statement(usize),
    /// One that the assembler adds, with a number where there are several of a kind.
    Own(&'static str, usize),
    /// Holds for one pass only.
    Offset(i64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Base {
    Absolute,
    Register(Register),
    /// `name(SB)`
    Static(Symbol),
    /// `name(FP)`
    Arguments,
    /// `name(SP)`
    Locals,
}

/// A register with what is done to it: `R1<<2`, `R1.UXTW<<2`, `V1.B16`, `V1.S[2]`, or an index's `R1*4`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Modified {
    pub register: Register,
    /// What follows the dot, or nothing.
    pub suffix: Ustr,
    /// `<<`, `>>`, `->`, `@>`, `*` or `[`, and the number after it.
    pub operation: Option<(&'static str, i64)>,
}

impl From<Register> for Modified {
    fn from(register: Register) -> Self {
        Self { register, suffix: Ustr::default(), operation: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Address {
    pub base: Base,
    pub offset: i64,
    pub index: Option<Modified>,
}

impl Address {
    pub(crate) fn at(base: Register, offset: i64) -> Self {
        Self { base: Base::Register(base), offset, index: None }
    }

    pub(crate) fn of(symbol: Symbol) -> Self {
        Self { base: Base::Static(symbol), offset: 0, index: None }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Operand {
    Register(Register),
    Modified(Modified),
    /// `(R1, R2)`
    Pair(Register, Register),
    /// `[V1.B16, V2.B16]`
    List(Vec<Modified>),
    /// `[Z0-Z3]`
    Range(Register, Register),
    Integer(i64),
    /// The bits of a float64.
    Float(u64),
    String(Vec<u8>),
    Memory(Address),
    /// `$8(R1)`
    AddressOf(Address),
    /// `*name(SB)`: where the word at that address points.
    Indirect(Address),
    /// A name that is no label, such as a condition.
    Word(Ustr),
    /// `2(PC)`, until it has become a target.
    Relative(i64),
    Target(Label),
}

/// Replaces FP and the virtual SP with the real stack pointer, which they are `arguments` and `locals` above.
pub(crate) fn on_stack(operands: &[Operand], pointer: Register, arguments: i64, locals: i64) -> Vec<Operand> {
    let mut operands = operands.to_vec();
    for operand in &mut operands {
        if let Operand::Memory(address) | Operand::AddressOf(address) = operand
            && let Base::Arguments | Base::Locals = address.base
        {
            let above = if address.base == Base::Arguments { arguments } else { locals };
            (address.base, address.offset) = (Base::Register(pointer), address.offset.wrapping_add(above));
        }
    }
    operands
}

/// The operands of a load or a store, with another address.
pub(crate) fn with_address(operands: &[Operand], address: Address) -> Vec<Operand> {
    operands.iter().map(|it| if matches!(it, Operand::Memory(_)) { address.into() } else { it.clone() }).collect()
}

macro_rules! operand_from {
    ($($from:ty => $variant:ident),*) => {
        $(impl From<$from> for Operand {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}
operand_from!(Register => Register, Modified => Modified, i64 => Integer, Address => Memory, Label => Target, &str => Word);

impl From<Symbol> for Operand {
    fn from(symbol: Symbol) -> Self {
        Self::Memory(Address::of(symbol))
    }
}

impl From<&Operand> for Operand {
    fn from(operand: &Operand) -> Self {
        operand.clone()
    }
}

/// Prints an operand or a part of one with a family's names for registers.
pub(crate) struct Shown<'a, T>(pub &'a Family, pub &'a T);

impl fmt::Display for Shown<'_, Modified> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Modified { register, suffix, operation } = *self.1;
        write!(f, "{}{}{suffix}", self.0.register_name(register), if suffix.is_empty() { "" } else { "." })?;
        match operation {
            Some(("[", lane)) => write!(f, "[{lane}]"),
            Some((operator, amount)) => write!(f, "{operator}{amount}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Shown<'_, Address> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { base, offset, index } = *self.1;
        match base {
            Base::Absolute => write!(f, "{offset}")?,
            Base::Register(register) if offset == 0 => write!(f, "({})", self.0.register_name(register))?,
            Base::Register(register) => write!(f, "{offset}({})", self.0.register_name(register))?,
            Base::Static(Symbol { name, scope }) => {
                write!(f, "{name}{}", if scope == Scope::File { "<>" } else { "" })?;
                if offset == 0 { write!(f, "(SB)")? } else { write!(f, "{offset:+}(SB)")? }
            }
            Base::Arguments => write!(f, "{offset}(FP)")?,
            Base::Locals => write!(f, "{offset}(SP)")?,
        }
        index.map_or(Ok(()), |index| write!(f, "({})", Shown(self.0, &index)))
    }
}

impl fmt::Display for Shown<'_, Operand> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |register: &Register| self.0.register_name(*register);
        match self.1 {
            Operand::Register(register) => f.write_str(&name(register)),
            Operand::Modified(modified) => Shown(self.0, modified).fmt(f),
            Operand::Pair(first, second) => write!(f, "({}, {})", name(first), name(second)),
            Operand::List(all) => {
                write!(f, "[{}]", all.iter().map(|it| Shown(self.0, it).to_string()).collect::<Vec<_>>().join(", "))
            }
            Operand::Range(first, last) => write!(f, "[{}-{}]", name(first), name(last)),
            Operand::Integer(number) => write!(f, "${number}"),
            Operand::Float(bits) => write!(f, "$({:?})", f64::from_bits(*bits)),
            Operand::String(bytes) => write!(f, "$\"{}\"", bytes.escape_ascii()),
            Operand::Memory(address) => Shown(self.0, address).fmt(f),
            Operand::AddressOf(address) => write!(f, "${}", Shown(self.0, address)),
            Operand::Indirect(address) => write!(f, "*{}", Shown(self.0, address)),
            Operand::Word(word) => f.write_str(word),
            Operand::Relative(count) => write!(f, "{count}(PC)"),
            Operand::Target(_) => f.write_str("label"),
        }
    }
}
