//! Operands as they are written, for every family.

use ingot_abi::object::abi;
use ustr::Ustr;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Register {
    /// A letter of the family's choice. `R` is for general registers.
    pub class: char,
    pub number: u16,
}

pub const fn general(number: u16) -> Register {
    Register { class: 'R', number }
}

/// Who can name a symbol, and under which calling convention.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Scope {
    /// Data, and functions that take their arguments on the stack.
    Stack,
    /// `<ABIInternal>`
    Internal,
    /// `<>`
    File,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Symbol {
    pub name: Ustr,
    pub scope: Scope,
}

impl Symbol {
    pub fn global(name: &str) -> Self {
        Self { name: name.into(), scope: Scope::Stack }
    }

    pub fn in_object(self) -> (&'static str, u16) {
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
pub enum Label {
    Statement(usize),
    /// One that the assembler adds, with a number where there are several of a kind.
    Own(&'static str, usize),
    /// Holds for one pass only.
    Offset(i64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Base {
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
pub struct Modified {
    pub register: Register,
    /// What follows the dot, or nothing.
    pub suffix: &'static str,
    /// `<<`, `>>`, `->`, `@>`, `*` or `[`, and the number after it.
    pub operation: Option<(&'static str, i64)>,
}

impl From<Register> for Modified {
    fn from(register: Register) -> Self {
        Self { register, suffix: "", operation: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
    pub index: Option<Modified>,
}

impl Address {
    pub fn at(base: Register, offset: i64) -> Self {
        Self { base: Base::Register(base), offset, index: None }
    }

    pub fn of(symbol: Symbol) -> Self {
        Self { base: Base::Static(symbol), offset: 0, index: None }
    }
}

/// An address of arm64's SVE. Its offset is written before its base, which may be a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ScalableAddress {
    pub base: Modified,
    pub offset: Offset,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Offset {
    Bytes(i64),
    /// `(VL*2)`
    Vectors(i64),
    /// `(Z1.S.UXTW<<2)`
    Index(Modified),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Operand {
    Register(Register),
    Modified(Modified),
    /// `(R1, R2)`
    Pair(Register, Register),
    /// `[V1.B16, V2.B16]`
    List(Vec<Modified>),
    /// `[Z0-Z3]`
    Range(Register, Register),
    /// `[Z0.B-Z3.B]`
    ArrangedRange(Register, Register, &'static str),
    Integer(i64),
    /// The bits of a float64.
    Float(u64),
    String(Vec<u8>),
    Memory(Address),
    /// Boxed, or it would make every operand larger.
    Scalable(Box<ScalableAddress>),
    /// `$8(R1)`
    AddressOf(Address),
    /// `*name(SB)`: where the word at that address points.
    Indirect(Address),
    /// A name that is no label, such as a condition.
    Word(&'static str),
    /// `2(PC)`, until it has become a target.
    Relative(i64),
    Target(Label),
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
operand_from!(Register => Register, Modified => Modified, i64 => Integer, Address => Memory, Label => Target, &'static str => Word);

impl From<ScalableAddress> for Operand {
    fn from(address: ScalableAddress) -> Self {
        Self::Scalable(address.into())
    }
}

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
