//! One SSA value: an operation, its operands and its place in the source.

use internment::Intern;
use smallvec::SmallVec;

use crate::{Allocation, BlockId, CallInfo, Layout, Op, SlotId, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Integers have no sign: operations do. In a register, the bits above a type's width are undefined.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    /// A byte that is 0 or 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    /// A word that the collector traces, and that moves with the stack.
    Ptr,
    F32,
    F64,
    /// The state of all memory.
    Mem,
    /// The condition flags. Only after selection.
    Flags,
    /// Several results, read with `Pick`. Only after selection.
    Tuple,
    /// No result: a check or a terminator.
    Void,
}

impl Ty {
    /// The size in bytes; zero for the types that have no place in memory.
    pub fn size(self) -> u32 {
        match self {
            Ty::Bool | Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::Ptr | Ty::F64 => 8,
            Ty::Mem | Ty::Flags | Ty::Tuple | Ty::Void => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    /// The one spelling of a constant of this type: integers sign-extended, `F32` bits zero-extended.
    pub fn normalize(self, bits: i64) -> i64 {
        match self {
            Ty::Bool => bits & 1,
            Ty::I8 => i64::from(bits as i8),
            Ty::I16 => i64::from(bits as i16),
            Ty::I32 => i64::from(bits as i32),
            Ty::F32 => i64::from(bits as u32),
            _ => bits,
        }
    }
}

/// A node in the tree of one declaration: the function's own, or that of a callee inlined into it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Pos {
    pub node: u32,
    /// 0 for the function itself; otherwise one more than an index into [`Function::inlined`](crate::Function).
    pub frame: u32,
}

/// The operand that is neither a value nor a number. The operation's [`AuxKind`](crate::AuxKind) says which.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Aux {
    #[default]
    None,
    Symbol(Symbol),
    Slot(SlotId),
    Call(Intern<CallInfo>),
    Layout(Intern<Layout>),
    Allocation(Intern<Allocation>),
}

pub type Args = SmallVec<[ValueId; 4]>;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Value {
    pub op: Op,
    pub ty: Ty,
    pub block: BlockId,
    pub pos: Pos,
    /// The memory state, if the operation takes one, comes last.
    pub args: Args,
    pub imm: i64,
    pub aux: Aux,
}
