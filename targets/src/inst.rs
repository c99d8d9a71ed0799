//! An instruction with its registers. Both its text and its bytes come from this one value.

use ingot_ssa::{Op, Symbol, Ty};
use smallvec::SmallVec;

use crate::Reg;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(pub u32);

/// A [`Traits::FOLDED`](crate::Traits) operation, as an operand of its user.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Folded {
    pub op: Op,
    /// Its inputs, in order; [`Reg::NONE`] where there is none.
    pub regs: [Reg; 2],
    pub imm: i64,
    /// The base of an address that has no base register.
    pub symbol: Option<Symbol>,
}

impl Folded {
    /// The address that is `offset` bytes further on.
    pub fn plus(self, offset: i64) -> Self {
        Self { imm: self.imm + offset, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    Reg(Reg),
    Imm(i64),
    Folded(Folded),
    /// In an emitted instruction, at most one.
    Label(Label),
    Symbol(Symbol),
}

impl Operand {
    /// The register, or [`Reg::NONE`] for any other operand.
    pub fn reg(self) -> Reg {
        match self {
            Operand::Reg(reg) => reg,
            _ => Reg::NONE,
        }
    }

    /// The operand of an [`Input::FOLDED`](crate::Input::FOLDED).
    pub fn folded(self) -> Folded {
        let Operand::Folded(folded) = self else { unreachable!("{self:?} is not folded") };
        folded
    }
}

macro_rules! operand_from {
    ($($variant:ident($ty:ty)),*) => {$(
        impl From<$ty> for Operand {
            fn from(value: $ty) -> Self {
                Operand::$variant(value)
            }
        }
    )*};
}

operand_from!(Reg(Reg), Imm(i64), Folded(Folded), Label(Label), Symbol(Symbol));

/// The fields are described as the allocator fills them for [`Target::expand`](crate::Target::expand).
/// In the instructions that a target emits they mean what it likes, `op` included.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Inst {
    pub op: Op,
    /// The value's type; if that has no size (`Flags`, `Mem`, `Tuple`), the same as `from`.
    pub ty: Ty,
    /// The type of the first operand that is not a folded operation or flags; `I64` if there is none.
    pub from: Ty,
    pub imm: i64,
    /// The results, then the temporaries, then [`Reg::NONE`].
    pub results: [Reg; 4],
    /// In the order of the inputs, without flags and memory.
    pub operands: SmallVec<[Operand; 3]>,
}

impl Inst {
    pub fn new(op: Op, ty: Ty, operands: &[Operand]) -> Self {
        Self { op, ty, from: ty, imm: 0, results: [Reg::NONE; 4], operands: SmallVec::from_slice(operands) }
    }

    pub fn with_result(mut self, reg: Reg) -> Self {
        self.results[0] = reg;
        self
    }

    pub fn with_imm(mut self, imm: i64) -> Self {
        self.imm = imm;
        self
    }

    pub fn with_from(mut self, from: Ty) -> Self {
        self.from = from;
        self
    }

    pub fn label(&self) -> Option<Label> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Label(label) => Some(*label),
            _ => None,
        })
    }
}
