//! The generic operations. A target numbers its own from [`Op::FIRST_MACHINE`].
//!
//! Widths are types, so there is one `Add`. Unless an operation says otherwise, its
//! operands have its own type. Every pure operation has one result.

use bitflags::bitflags;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Op(pub u16);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AuxKind {
    None,
    Symbol,
    Slot,
    /// A symbol, a slot or nothing: the base of a machine instruction's address.
    Place,
    Call,
    Layout,
    Allocation,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct OpFlags: u16 {
        /// The first two operands may be swapped.
        const COMMUTES = 1;
        /// Has a number in `imm`.
        const IMM = 1 << 1;
        /// Takes the memory state as its last operand. If its type is `Mem` it also makes the next one.
        const MEMORY = 1 << 2;
        /// May panic: it stays, in its place, though nothing uses it.
        const CHECK = 1 << 3;
        const TERMINATOR = 1 << 4;
        const CALL = 1 << 5;
        /// Pure, but may fault or make a wild pointer above the check that guards it.
        const GUARDED = 1 << 6;
        /// Has a value only at its own place: never merged with an equal value, nor moved.
        const FIXED = 1 << 7;
        /// These four fix a machine operation's type, so that rules need not state it.
        const GIVES_FLAGS = 1 << 8;
        const GIVES_TUPLE = 1 << 9;
        const GIVES_MEMORY = 1 << 10;
        const GIVES_BOOL = 1 << 11;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    pub name: &'static str,
    /// `None` if the number of operands varies.
    pub arity: Option<u8>,
    pub aux: AuxKind,
    pub flags: OpFlags,
}

macro_rules! generic_ops {
    (@arity _) => { None };
    (@arity $n:literal) => { Some($n) };
    (@aux) => { AuxKind::None };
    (@aux $aux:ident) => { AuxKind::$aux };
    ($($(#[$doc:meta])* $name:ident($arity:tt $(, $aux:ident)?) $($flag:ident)*;)*) => {
        #[repr(u16)]
        enum Numbering { $($name,)* End }

        // Spelled as in rules and in the text form.
        #[allow(non_upper_case_globals)]
        impl Op {
            $($(#[$doc])* pub const $name: Op = Op(Numbering::$name as u16);)*
            pub const FIRST_MACHINE: u16 = Numbering::End as u16;
        }

        const GENERIC: &[OpInfo] = &[$(OpInfo {
            name: stringify!($name),
            arity: generic_ops!(@arity $arity),
            aux: generic_ops!(@aux $($aux)?),
            flags: OpFlags::empty()$(.union(OpFlags::$flag))*,
        },)*];
    };
}

generic_ops! {
    Phi(_) FIXED;
    Copy(1);
    /// Result number `imm` of a call, an allocation, an atomic operation or a machine tuple.
    Pick(1) IMM FIXED;
    /// The memory state on entry.
    EntryMemory(0) FIXED;
    /// Scalar number `imm`, counting through the parts of all parameters that have parts. In the entry block.
    Arg(0) IMM FIXED;
    /// The closure that the function was called through. In the entry block.
    Context(0) FIXED;
    /// `imm`, as [`Ty::normalize`](crate::Ty::normalize) spells it. Floats are their bits; nil is 0.
    Const(0) IMM;

    /// A symbol's address plus `imm`. Of type `I64` where the collector need not see it: type and itab words, code.
    Addr(0, Symbol) IMM;
    /// A slot's address plus `imm`.
    SlotAddr(0, Slot) IMM;
    /// A pointer plus `imm`.
    OffPtr(1) IMM GUARDED;
    /// A pointer plus an `I64`.
    AddPtr(2) GUARDED;
    /// A pointer as an `I64`, at this state of memory: the stack may move at any call.
    PtrToInt(2) MEMORY;
    /// An `I64` as a pointer, at this state of memory. Escape analysis follows integer arithmetic back to a `PtrToInt`.
    IntToPtr(2) MEMORY;

    Add(2) COMMUTES;
    Sub(2);
    Mul(2) COMMUTES;
    Neg(1);
    /// The divisor is not zero. The most negative number divided by -1 is itself.
    SDiv(2) GUARDED;
    UDiv(2) GUARDED;
    SRem(2) GUARDED;
    URem(2) GUARDED;
    /// A division where neither operand is negative. The optimizer makes and removes it, like `NatRem`.
    NatDiv(2) GUARDED;
    NatRem(2) GUARDED;
    /// Also on `Bool`, like `Or`, `Xor` and `Not`.
    And(2) COMMUTES;
    Or(2) COMMUTES;
    Xor(2) COMMUTES;
    Not(1);
    /// Go's shift, by an unsigned `I64`: a count past the width shifts everything out.
    Shl(2);
    UShr(2);
    SShr(2);
    /// A shift by an `I64` that is known to be below the width.
    ShlBounded(2);
    UShrBounded(2);
    SShrBounded(2);
    /// Rotates left by an `I64`, modulo the width.
    Rotl(2);
    /// The high half of the double-width product.
    UMulHigh(2) COMMUTES;
    SMulHigh(2) COMMUTES;
    /// As `Mul`, where the `UMulHigh` of the same operands is wanted too and one instruction may give both.
    MulLow(2) COMMUTES;
    /// Whether the unsigned product overflows. A `Bool`.
    UMulOverflows(2) COMMUTES;
    /// The unsigned mean, rounded down, where the first operand is not the smaller.
    UAverage(2);
    /// `x + y + carry`, on `I64`s. The carry is 0 or 1.
    AddCarry(3) COMMUTES;
    /// The carry out of that sum, as an `I64`.
    CarryOut(3) COMMUTES;
    /// `x - y - borrow`, on `I64`s. The borrow is 0 or 1.
    SubBorrow(3);
    BorrowOut(3);
    /// `high:low / divisor`, where `high < divisor`. Only on targets that have the instruction.
    WideDiv(3) GUARDED;
    WideRem(3) GUARDED;

    /// The count of trailing zeros, or the width for 0. An `I64`, like the next three, whatever the operand's width.
    TrailingZeros(1);
    /// The same, where the operand is not zero.
    TrailingZerosNonZero(1);
    /// The number of bits needed to write the operand.
    BitLen(1);
    PopCount(1);
    ByteSwap(1);
    BitReverse(1);

    /// Widens an integer or a `Bool`.
    ZExt(1);
    SExt(1);
    Trunc(1);
    /// The same bits, between an integer and a float of one size.
    Bitcast(1);
    /// From an `I32` or `I64`.
    SIntToFloat(1);
    /// From an `I64`. Only on targets that have the instruction, like `FloatToUInt`.
    UIntToFloat(1);
    /// To an `I32` or `I64`, toward zero. Out of range, the result is the target's own, so it is never folded.
    FloatToSInt(1);
    FloatToUInt(1);
    /// Between `F32` and `F64`.
    FloatToFloat(1);

    FAdd(2) COMMUTES;
    FSub(2);
    FMul(2) COMMUTES;
    FDiv(2);
    FNeg(1);
    FAbs(1);
    /// The first operand with the sign of the second.
    FCopySign(2);
    FSqrt(1);
    FFloor(1);
    FCeil(1);
    FTrunc(1);
    /// To the nearest integer, with ties away from zero.
    FRound(1);
    FRoundEven(1);
    /// `x * y + z`, rounded once.
    FMulAdd(3) COMMUTES;
    /// Go's `min`: a NaN wins, and -0 is below +0.
    FMin(2) COMMUTES;
    FMax(2) COMMUTES;
    /// Its operand, rounded: an explicit conversion, across which no multiply and add may be fused.
    FRounded(1);

    /// Comparisons give a `Bool`. `Eq` and `Ne` take integers, pointers or `Bool`s.
    Eq(2) COMMUTES;
    Ne(2) COMMUTES;
    SLt(2);
    SLe(2);
    ULt(2);
    ULe(2);
    FEq(2) COMMUTES;
    FNe(2) COMMUTES;
    FLt(2);
    FLe(2);
    /// `condition, if true, if false`, without a branch.
    Select(3);

    /// `address, memory`.
    Load(2) MEMORY GUARDED;
    /// `address, value, memory`. The value's type gives the width; a `Ptr` gets a write barrier where needed.
    Store(3) MEMORY;
    /// `address, memory`. Clears a layout's worth of memory.
    Zero(2, Layout) MEMORY;
    /// `to, from, memory`. The two blocks are the same or disjoint.
    Move(3, Layout) MEMORY;
    /// The slot's content is dead here: all of it is written before any is read, or any call is made.
    SlotDef(1, Slot) MEMORY;
    /// `pointer, memory`. Keeps the object alive up to here.
    KeepAlive(2) MEMORY;
    /// `contents..., memory`. A new object, whose address is `Pick [0]`. Escape analysis replaces it.
    Alloc(_, Allocation) MEMORY;
    /// `pointer, memory`. The pointer escapes to the heap. Escape analysis removes it, like `Hide`.
    Leak(2) MEMORY;
    /// Its operand, a pointer, which escape analysis does not follow.
    Hide(1);

    /// `pointer, memory`. Panics if the pointer is nil.
    NilCheck(2) MEMORY CHECK;
    /// `ok, x, y, memory`. Unless `ok`, panics with the [`BoundsKind`] in `imm`, which reports the two `I64`s.
    CheckBounds(4) IMM MEMORY CHECK;
    /// `ok, memory`. Unless `ok`, calls the symbol, which takes nothing and panics.
    Check(2, Symbol) MEMORY CHECK;

    /// `length, capacity`. Promises that here `0 <= length <= capacity`. Range analysis reads and removes it.
    Length(2);

    /// The operands are: each parameter's parts, or else its address (the call copies it); then the address to
    /// write each result without parts to; then memory. `Pick [n]` is scalar `n` of the results with parts.
    Call(_, Call) MEMORY CALL;
    /// As `Call`, after a first operand: the closure, whose first word is the code's address.
    CallClosure(_, Call) MEMORY CALL;
    /// As `Call`, after a first operand: the code's address, an `I64`.
    CallCode(_, Call) MEMORY CALL;
    /// The return address, an `I64`.
    CallerPc(0) FIXED;
    /// The caller's stack pointer, an `I64`.
    CallerSp(1) MEMORY;
    /// The running goroutine's `g`, at this state of memory: the runtime switches it in calls.
    Goroutine(1) MEMORY;
    /// `address, memory`. Asks the processor to start reading there, and never faults. `imm` is 1 for data that is
    /// read only once.
    Prefetch(2) IMM MEMORY;
    /// Other threads see the stores before it no later than those after it.
    Publish(1) MEMORY;
    /// `seed, key, round keys, memory`. The first half of what three rounds of AES make of the two `I64`s.
    HashWord(4) MEMORY GUARDED;

    /// `address, memory`. Like every atomic operation it is sequentially consistent, makes a new memory
    /// state, gives its result as `Pick [0]` and has no write barrier. `imm` is the width in bytes.
    AtomicLoad(2) IMM MEMORY;
    /// `address, value, memory`.
    AtomicStore(3) IMM MEMORY;
    /// `address, value, memory`. Gives the old value.
    AtomicSwap(3) IMM MEMORY;
    /// `address, value, memory`. Gives the new value.
    AtomicAdd(3) IMM MEMORY;
    /// `address, value, memory`. Gives the old value, like `AtomicOr`.
    AtomicAnd(3) IMM MEMORY;
    AtomicOr(3) IMM MEMORY;
    /// `address, old, new, memory`. Gives a `Bool`.
    AtomicCas(4) IMM MEMORY;

    /// Every lane is the operand, a number of that size. Here and below, `imm` is the size of the operands' lanes
    /// in bytes, and the first lane is the one at the lowest address. `Load`, `Store` and `Phi` take vectors too.
    VSplat(1) IMM;
    /// The first eight bytes, as an `I64`.
    VFirst(1);
    /// Whether any byte is set, where each is 0 or 255. A `Bool`.
    VAny(1);
    /// The first 16 bytes of a `V256`.
    VLower(1);
    /// A `V128` that starts with the operand's second half. If that is only eight bytes, the first half follows.
    VUpper(1);
    /// Half of the result comes from the start of each operand, a `V128`.
    VJoin(2);
    /// `bytes, indices`. Each index, which is below 16, picks a byte from the same group of 16.
    VShuffle(2);
    /// The lanes of the first halves of two `V128`s, taken in turns. The next takes the second halves.
    VZipLow(2) IMM;
    VZipHigh(2) IMM;
    VAnd(2) COMMUTES;
    VOr(2) COMMUTES;
    VXor(2) COMMUTES;
    /// `x &^ y`.
    VAndNot(2);
    /// `mask, if set, if clear`, byte by byte. Each byte of the mask is 0 or 255.
    VSelect(3);
    VAdd(2) IMM COMMUTES;
    VSub(2) IMM;
    VMul(2) IMM COMMUTES;
    /// The unsigned product of the low halves of lanes of eight bytes.
    VMulHalves(2) COMMUTES;
    /// These four stop at the ends of the lane's range.
    VSAddSat(2) IMM COMMUTES;
    VUAddSat(2) IMM COMMUTES;
    VSSubSat(2) IMM;
    VUSubSat(2) IMM;
    VSMin(2) IMM COMMUTES;
    VSMax(2) IMM COMMUTES;
    VUMin(2) IMM COMMUTES;
    VUMax(2) IMM COMMUTES;
    /// Shifts every lane by an `I64` that is below the lane's width.
    VShl(2) IMM;
    VUShr(2) IMM;
    VSShr(2) IMM;
    /// Of each byte.
    VPopCount(1);
    /// Comparisons give all ones in a lane where they hold, and else zero.
    VEq(2) IMM COMMUTES;
    VSGt(2) IMM;
    VUGt(2) IMM;
    /// Doubles the size of as many of the operand's first lanes as fill the result.
    VZExt(1) IMM;
    VSExt(1) IMM;
    /// Halves the size of the first operand's lanes, and then of the second's.
    VTrunc(2) IMM;
    /// The same, but a signed number that does not fit becomes the nearest signed one, or unsigned one, that does.
    VPackSigned(2) IMM;
    VPackUnsigned(2) IMM;
    /// The unsigned sum of each eight bytes, in their place.
    VSumBytes(1);
    /// Multiplies signed lanes of two bytes, and adds each pair of products into four bytes.
    VDotPairs(2) COMMUTES;
    VFAdd(2) IMM COMMUTES;
    VFSub(2) IMM;
    VFMul(2) IMM COMMUTES;
    VFDiv(2) IMM;
    VFMulAdd(3) IMM COMMUTES;
    VFMin(2) IMM COMMUTES;
    VFMax(2) IMM COMMUTES;
    /// The second operand, unless the first is smaller.
    VFLesser(2) IMM;
    VFSqrt(1) IMM;
    VFFloor(1) IMM;
    VFCeil(1) IMM;
    VFTrunc(1) IMM;
    VFRoundEven(1) IMM;
    VFEq(2) IMM COMMUTES;
    VFLt(2) IMM;
    VFLe(2) IMM;
    /// Between integers and floats of one size.
    VSIntToFloat(1) IMM;
    VFloatToSInt(1) IMM;
    /// From `F32`s, and from `I32`s, to as many `F64`s as fill the result.
    VFloatToDouble(1);
    VSIntToDouble(1);
    /// From `F64`s to `F32`s, and to `I32`s, at the start of a `V128` that is otherwise zero.
    VDoubleToFloat(1);
    VDoubleToSInt(1);
    /// `address, value, mask, memory`. Stores the lanes whose mask is all ones. The others are zero, and not touched.
    VStoreIf(4) IMM MEMORY;
    /// Follows the last use of a stretch of `V256`s. None is live here.
    VEnd(0) FIXED;
    /// Whether the runtime wants to preempt the goroutine. A `Bool`, which may be true for no reason.
    MustYield(0) FIXED;
    /// `address, size, memory`. Something for the race detector to know, which `imm` tells as a [`Watch`](crate::Watch).
    /// After escape analysis it becomes a call, or nothing.
    Watch(3) IMM MEMORY;

    Jump(0) TERMINATOR;
    /// To the first successor if the `Bool` is true, else to the second.
    If(1) TERMINATOR;
    /// To the successor that the `I64` numbers, which is in range.
    JumpTable(1) TERMINATOR;
    /// Ends the entry block of a function that defers. Goes to its first successor. The second stands for
    /// recovery from a panic: it starts with the function's only call of `runtime.deferreturn`, and from there
    /// on only pinned slots hold anything. A slot is the record of open-coded defers: func values, then their bits.
    Recoverable(1, Place) MEMORY TERMINATOR;
    /// The scalars of the results with parts, then memory. The other results are in their slots.
    Return(_) MEMORY TERMINATOR;
    /// Never reached: follows a call that does not return.
    Exit(1) MEMORY TERMINATOR;

    /// Where a debugger stops in code that is not optimized: one instruction that does nothing.
    Statement(1) MEMORY;
    /// The same for a line that can hold a breakpoint or a return address, but that stepping passes over.
    Waypoint(1) MEMORY;
}

impl Op {
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    pub fn is_generic(self) -> bool {
        self.0 < Self::FIRST_MACHINE
    }

    /// Whether it is a generic operation that computes with vectors.
    pub fn is_vector(self) -> bool {
        (Op::VSplat..Op::VEnd).contains(&self)
    }

    /// The description of a generic operation.
    #[inline]
    pub fn generic_info(self) -> Option<&'static OpInfo> {
        GENERIC.get(self.index())
    }
}

/// Which bounds check failed. The runtime knows them by these numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BoundsKind {
    /// `s[x]`, with length `y`.
    Index,
    /// `s[:x]`, with length `y`.
    HighAboveLen,
    /// `s[:x]`, with capacity `y`.
    HighAboveCap,
    /// `s[x:y]`.
    LowAboveHigh,
    /// `s[::x]`, with length `y`.
    MaxAboveLen,
    /// `s[::x]`, with capacity `y`.
    MaxAboveCap,
    /// `s[:x:y]`.
    HighAboveMax,
    /// `s[x:y:]`.
    LowAboveHigh3,
    /// A slice of length `y` converted to an array of length `x`.
    Convert,
}

impl BoundsKind {
    /// The `imm` of a `CheckBounds`: the kind, doubled, plus one if `x` is signed.
    pub fn imm(self, signed: bool) -> i64 {
        (self as i64) << 1 | i64::from(signed)
    }
}
