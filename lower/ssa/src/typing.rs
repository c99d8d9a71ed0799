//! The types that each generic operation takes and gives. The verifier checks them, and rules infer from them.

use crate::{Op, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TypeSet(u16);

impl TypeSet {
    pub const EMPTY: Self = Self(0);
    pub const ANY: Self = Self(u16::MAX);
    pub const INT: Self = Self::of(&[Ty::I8, Ty::I16, Ty::I32, Ty::I64]);
    pub const NARROW: Self = Self::of(&[Ty::Bool, Ty::I8, Ty::I16, Ty::I32]);
    pub const WORD: Self = Self::of(&[Ty::I64, Ty::Ptr]);
    pub const FLOAT: Self = Self::of(&[Ty::F32, Ty::F64]);
    pub const VECTOR: Self = Self::of(&[Ty::V128, Ty::V256]);
    pub const IN_INT_REGISTERS: Self = Self::NARROW.or(Self::WORD);
    pub const IN_FLOAT_REGISTERS: Self = Self::FLOAT.or(Self::VECTOR);
    pub const DATA: Self = Self::IN_INT_REGISTERS.or(Self::IN_FLOAT_REGISTERS);

    pub const fn of(types: &[Ty]) -> Self {
        match types {
            [] => Self::EMPTY,
            [first, rest @ ..] => Self(1 << *first as u16).or(Self::of(rest)),
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// With all of each of these groups that it has a member of.
    pub fn widened(self, groups: &[Self]) -> Self {
        groups.iter().filter(|&&group| self.and(group) != Self::EMPTY).fold(self, |all, &group| all.or(group))
    }

    pub fn members(self) -> impl Iterator<Item = Ty> {
        Ty::WITH_VECTORS.iter().copied().filter(move |&ty| self.contains(ty))
    }

    #[inline]
    pub fn contains(self, ty: Ty) -> bool {
        self.0 >> ty as u16 & 1 != 0
    }

    /// The only member, if there is just one.
    pub fn single(self) -> Option<Ty> {
        self.0.is_power_of_two().then(|| Ty::WITH_VECTORS[self.0.trailing_zeros() as usize])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    /// The operation's own type.
    Own,
    /// One of these, and the same as the other peer's.
    Peer(TypeSet),
    Of(TypeSet),
}

pub struct Typing {
    pub result: TypeSet,
    /// Empty if their number varies.
    pub operands: &'static [Operand],
}

/// Whether an `I64` may stand for a `Ptr`: type and itab words are addresses that the collector need not see.
pub fn mixes_words(op: Op) -> bool {
    matches!(op, Op::OffPtr | Op::AddPtr | Op::Eq | Op::Ne)
}

pub fn typing(op: Op) -> Typing {
    use Operand::{Of, Own, Peer};
    const INT: TypeSet = TypeSet::INT;
    const FLOAT: TypeSet = TypeSet::FLOAT;
    const WORD: TypeSet = TypeSet::WORD;
    const BOOL: TypeSet = TypeSet::of(&[Ty::Bool]);
    const I64: TypeSet = TypeSet::of(&[Ty::I64]);
    const PTR: TypeSet = TypeSet::of(&[Ty::Ptr]);
    const MEM: TypeSet = TypeSet::of(&[Ty::Mem]);
    const VOID: TypeSet = TypeSet::of(&[Ty::Void]);
    const LOGIC: TypeSet = INT.or(BOOL);
    const NUMBER: TypeSet = INT.or(FLOAT);
    const EXACT: TypeSet = LOGIC.or(PTR);
    const SCALAR: TypeSet = EXACT.or(FLOAT);
    const VECTOR: TypeSet = TypeSet::VECTOR;
    const V128: TypeSet = TypeSet::of(&[Ty::V128]);
    const V256: TypeSet = TypeSet::of(&[Ty::V256]);
    const DATA: TypeSet = TypeSet::DATA;

    let (result, operands): (TypeSet, &'static [Operand]) = match op {
        Op::Phi => (DATA.or(MEM), &[]),
        Op::Copy => (TypeSet::ANY, &[Own]),
        Op::Pick => (TypeSet::ANY, &[Of(TypeSet::ANY)]),
        Op::EntryMemory | Op::Alloc | Op::Call | Op::CallClosure | Op::CallCode => (MEM, &[]),
        Op::Arg | Op::Const => (SCALAR, &[]),
        Op::Context | Op::SlotAddr => (PTR, &[]),
        Op::Addr => (WORD, &[]),
        Op::OffPtr | Op::Hide => (WORD, &[Own]),
        Op::AddPtr => (WORD, &[Own, Of(I64)]),
        Op::PtrToInt => (I64, &[Of(WORD), Of(MEM)]),
        Op::IntToPtr => (PTR, &[Of(I64), Of(MEM)]),
        Op::Add | Op::Sub | Op::Mul | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => (INT, &[Own, Own]),
        Op::NatDiv | Op::NatRem | Op::UMulHigh | Op::SMulHigh | Op::MulLow | Op::UAverage => (INT, &[Own, Own]),
        Op::Neg | Op::ByteSwap | Op::BitReverse => (INT, &[Own]),
        Op::And | Op::Or | Op::Xor => (LOGIC, &[Own, Own]),
        Op::Not => (LOGIC, &[Own]),
        Op::Shl | Op::UShr | Op::SShr | Op::ShlBounded | Op::UShrBounded | Op::SShrBounded | Op::Rotl => {
            (INT, &[Own, Of(I64)])
        }
        Op::AddCarry | Op::CarryOut | Op::SubBorrow | Op::BorrowOut | Op::WideDiv | Op::WideRem => {
            (I64, &[Own, Own, Own])
        }
        Op::TrailingZeros | Op::TrailingZerosNonZero | Op::BitLen | Op::PopCount => (I64, &[Of(INT)]),
        Op::ZExt | Op::SExt => (INT, &[Of(LOGIC)]),
        Op::Trunc => (INT, &[Of(INT)]),
        Op::Bitcast => (NUMBER, &[Of(NUMBER)]),
        Op::SIntToFloat | Op::UIntToFloat => (FLOAT, &[Of(INT)]),
        Op::FloatToSInt | Op::FloatToUInt => (INT, &[Of(FLOAT)]),
        Op::FloatToFloat => (FLOAT, &[Of(FLOAT)]),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FCopySign | Op::FMin | Op::FMax => (FLOAT, &[Own, Own]),
        Op::FNeg | Op::FAbs | Op::FSqrt | Op::FRounded => (FLOAT, &[Own]),
        Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound | Op::FRoundEven => (FLOAT, &[Own]),
        Op::FMulAdd => (FLOAT, &[Own, Own, Own]),
        Op::Eq | Op::Ne => (BOOL, &[Peer(EXACT), Peer(EXACT)]),
        Op::SLt | Op::SLe | Op::ULt | Op::ULe | Op::UMulOverflows => (BOOL, &[Peer(INT), Peer(INT)]),
        Op::FEq | Op::FNe | Op::FLt | Op::FLe => (BOOL, &[Peer(FLOAT), Peer(FLOAT)]),
        Op::Select => (SCALAR, &[Of(BOOL), Own, Own]),
        Op::Load => (DATA, &[Of(WORD), Of(MEM)]),
        Op::Store => (MEM, &[Of(WORD), Of(DATA), Of(MEM)]),
        Op::AtomicStore | Op::AtomicSwap | Op::AtomicAdd | Op::AtomicAnd | Op::AtomicOr => {
            (MEM, &[Of(WORD), Of(SCALAR), Of(MEM)])
        }
        Op::Zero | Op::Leak | Op::KeepAlive | Op::Prefetch | Op::AtomicLoad => (MEM, &[Of(WORD), Of(MEM)]),
        Op::Move => (MEM, &[Of(WORD), Of(WORD), Of(MEM)]),
        Op::Watch => (MEM, &[Of(WORD), Of(I64), Of(MEM)]),
        Op::SlotDef => (MEM, &[Of(MEM)]),
        Op::AtomicCas => (MEM, &[Of(WORD), Peer(EXACT), Peer(EXACT), Of(MEM)]),
        Op::NilCheck => (VOID, &[Of(WORD), Of(MEM)]),
        Op::CheckBounds => (VOID, &[Of(BOOL), Of(I64), Of(I64), Of(MEM)]),
        Op::Check => (VOID, &[Of(BOOL), Of(MEM)]),
        Op::Length => (VOID, &[Of(I64), Of(I64)]),
        Op::CallerPc => (I64, &[]),
        Op::CallerSp => (I64, &[Of(MEM)]),
        Op::Goroutine => (PTR, &[Of(MEM)]),
        Op::HashWord => (I64, &[Of(I64), Of(I64), Of(WORD), Of(MEM)]),
        Op::Publish | Op::Statement | Op::Waypoint => (MEM, &[Of(MEM)]),
        Op::VSplat => (VECTOR, &[Of(NUMBER)]),
        Op::VFirst => (I64, &[Of(V128)]),
        Op::VAny => (BOOL, &[Of(VECTOR)]),
        Op::VLower => (V128, &[Of(V256)]),
        Op::VUpper | Op::VDoubleToFloat | Op::VDoubleToSInt => (V128, &[Of(VECTOR)]),
        Op::VJoin => (VECTOR, &[Of(V128), Of(V128)]),
        Op::VZipLow | Op::VZipHigh => (V128, &[Own, Own]),
        Op::VZExt | Op::VSExt | Op::VFloatToDouble | Op::VSIntToDouble => (VECTOR, &[Of(VECTOR)]),
        Op::VShl | Op::VUShr | Op::VSShr => (VECTOR, &[Own, Of(I64)]),
        Op::VStoreIf => (MEM, &[Of(WORD), Peer(VECTOR), Peer(VECTOR), Of(MEM)]),
        Op::MustYield => (BOOL, &[]),
        Op::Jump | Op::Return | Op::VEnd => (VOID, &[]),
        _ if op.is_vector() => {
            let arity = op.generic_info().and_then(|info| info.arity).unwrap_or(0);
            (VECTOR, &[Own, Own, Own][..arity.into()])
        }
        Op::If => (VOID, &[Of(BOOL)]),
        Op::JumpTable => (VOID, &[Of(I64)]),
        Op::Recoverable | Op::Exit => (VOID, &[Of(MEM)]),
        _ => (TypeSet::ANY, &[]),
    };
    Typing { result, operands }
}
