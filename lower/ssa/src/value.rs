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
    /// Sixteen bytes without pointers. Each operation says how it cuts them into lanes.
    V128,
    /// The same with 32 bytes. The runtime does not save them, so no goroutine is preempted while one is live.
    V256,
}

impl Ty {
    /// All but the vectors.
    pub const ALL: [Ty; 12] = *Ty::WITH_VECTORS.first_chunk().expect("the vectors come last");

    /// Each at the index of its number.
    pub const WITH_VECTORS: &[Ty] = {
        use Ty::*;
        &[Bool, I8, I16, I32, I64, Ptr, F32, F64, Mem, Flags, Tuple, Void, V128, V256]
    };

    /// As spelled in rules and in the text form.
    pub fn name(self) -> &'static str {
        ["Bool", "I8", "I16", "I32", "I64", "Ptr", "F32", "F64", "Mem", "Flags", "Tuple", "Void", "V128", "V256"]
            [self as usize]
    }

    pub fn named(name: &str) -> Option<Ty> {
        Ty::WITH_VECTORS.iter().copied().find(|ty| ty.name() == name)
    }

    /// The integer type of this many bytes.
    pub fn int_of_size(size: u64) -> Option<Ty> {
        [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(|ty| u64::from(ty.size()) == size)
    }

    pub fn is_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    /// Ones in all of the type's bits, up to 64.
    pub fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64u32.saturating_sub(self.bits()))
    }

    /// A constant of this type, read without a sign.
    pub fn unsigned(self, bits: i64) -> u64 {
        bits as u64 & self.mask()
    }

    /// The size in bytes; zero for the types that have no place in memory.
    pub fn size(self) -> u32 {
        match self {
            Ty::Bool | Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::Ptr | Ty::F64 => 8,
            Ty::V128 => 16,
            Ty::V256 => 32,
            Ty::Mem | Ty::Flags | Ty::Tuple | Ty::Void => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Ty::V128 | Ty::V256)
    }

    /// Whether it lives in the registers that floats and vectors share.
    pub fn in_float_register(self) -> bool {
        self.is_float() || self.is_vector()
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

impl Value {
    /// The callee and signature of a call.
    pub fn call_info(&self) -> Option<&'static CallInfo> {
        if let Aux::Call(info) = self.aux { Some(info.as_ref()) } else { None }
    }

    pub fn symbol(&self) -> Option<Symbol> {
        if let Aux::Symbol(symbol) = self.aux { Some(symbol) } else { None }
    }

    pub fn slot(&self) -> Option<SlotId> {
        if let Aux::Slot(slot) = self.aux { Some(slot) } else { None }
    }

    /// The layout that a `Move` or a `Zero` covers, or that an `Alloc` makes.
    pub fn layout(&self) -> Option<Intern<Layout>> {
        match self.aux {
            Aux::Layout(layout) => Some(layout),
            Aux::Allocation(allocation) => Some(allocation.layout),
            _ => None,
        }
    }

    /// The number that a `Const` holds.
    pub fn constant(&self) -> Option<i64> {
        (self.op == Op::Const).then_some(self.imm)
    }
}
