//! Library functions that become operations.

use ingot_abi::{Runtime, runtime};
use ingot_ssa::{Aux, CallInfo, Intern, Likely, Op, Symbol, Ty, ValueId};
use smallvec::smallvec;

use super::{Builder, Emit, Scalars};
use crate::{Program, Support};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Intrinsic {
    /// One operation on the arguments, which gives the result.
    Pure(Op),
    /// The same, on machines where the runtime has set this flag; elsewhere, the call.
    Guarded(Op, &'static str),
    /// Two operations on the arguments, which give the two results.
    Pair(Op, Op),
    WideDivide,
    Atomic(Op),
    /// An operation on a pointer that gives only the next memory state.
    KeepAlive,
    CallerSp,
    /// The closure that the function was called through, as a number.
    ClosureAddress,
    Goroutine,
    /// Takes a key and a seed. The round keys are in this variable.
    HashWord(&'static str),
    /// One that gives only the next memory state, with its `imm`.
    Effect(Op, i64),
    /// `Select(v, x, y)` of `crypto/internal/constanttime`.
    SelectNonZero,
}

impl Intrinsic {
    pub(crate) fn find(package: &str, name: &str, program: &dyn Program) -> Option<Self> {
        let target = program.target();
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let pure = |op| Some(Self::Pure(op));
        let for_runtime = |op, imm| program.has_runtime_operations().then_some(Self::Effect(op, imm));
        let given = |support, op| match support {
            Support::Yes => Some(Self::Pure(op)),
            Support::If(flag) => Some(Self::Guarded(op, flag)),
            Support::No => None,
        };
        match (package, name) {
            ("math/bits" | "internal/runtime/math", "Add" | "Add64") => Some(Self::Pair(Op::AddCarry, Op::CarryOut)),
            ("math/bits", "Sub" | "Sub64") => Some(Self::Pair(Op::SubBorrow, Op::BorrowOut)),
            ("math/bits" | "internal/runtime/math", "Mul" | "Mul64") => Some(Self::Pair(Op::UMulHigh, Op::MulLow)),
            ("math/bits", "Div" | "Div64") => (target.wide_divide == Support::Yes).then_some(Self::WideDivide),
            ("internal/runtime/math", "MulUintptr") => Some(Self::Pair(Op::Mul, Op::UMulOverflows)),
            ("internal/runtime/sys", "GetCallerPC") => pure(Op::CallerPc),
            ("internal/runtime/sys", "GetCallerSP") => Some(Self::CallerSp),
            ("internal/runtime/sys", "GetClosurePtr") => Some(Self::ClosureAddress),
            ("internal/runtime/sys", "Prefetch") => for_runtime(Op::Prefetch, 0),
            ("internal/runtime/sys", "PrefetchStreamed") => for_runtime(Op::Prefetch, 1),
            ("runtime", "publicationBarrier") => for_runtime(Op::Publish, 0),
            ("math/bits" | "internal/runtime/sys", _) => match family {
                "TrailingZeros" if target.count_zeros => pure(Op::TrailingZeros),
                "Len" if target.count_zeros => pure(Op::BitLen),
                "OnesCount" => given(target.pop_count, Op::PopCount),
                "RotateLeft" => pure(Op::Rotl),
                "ReverseBytes" | "Bswap" => pure(Op::ByteSwap),
                "Reverse" => given(target.bit_reverse, Op::BitReverse),
                _ => None,
            },
            ("math", "Sqrt" | "sqrt") => pure(Op::FSqrt),
            ("math", "Abs") => pure(Op::FAbs),
            ("math", "Copysign") => pure(Op::FCopySign),
            ("math", "Floor") => given(target.rounding, Op::FFloor),
            ("math", "Ceil") => given(target.rounding, Op::FCeil),
            ("math", "Trunc") => given(target.rounding, Op::FTrunc),
            ("math", "RoundToEven") => given(target.rounding, Op::FRoundEven),
            ("math", "Round") => given(target.round_away, Op::FRound),
            ("math", "FMA") => given(target.multiply_add, Op::FMulAdd),
            ("math", "Float32bits" | "Float64bits" | "Float32frombits" | "Float64frombits") => pure(Op::Bitcast),
            // The detector learns of them through its own versions.
            ("sync/atomic", _) if program.detects_races() => None,
            ("sync/atomic", _) => atomic(name).map(Self::Atomic),
            ("internal/runtime/atomic", _) if name.ends_with('8') && !program.has_runtime_operations() => None,
            ("internal/runtime/atomic", _) => runtime_atomic(family).map(Self::Atomic),
            // On mips64 their assembly does not link: gc never calls it.
            ("sync", "runtime_LoadAcquintptr") => Some(Self::Atomic(Op::AtomicLoad)),
            ("sync", "runtime_StoreReluintptr") => Some(Self::Atomic(Op::AtomicStore)),
            (runtime::MAPS, _) if program.hashes_words() => {
                let hash = &program.release().word_hash;
                (hash.package == package && hash.routines.contains(&name)).then_some(Self::HashWord(hash.keys))
            }
            ("runtime", "getg") => Some(Self::Goroutine),
            ("runtime", "KeepAlive") => Some(Self::KeepAlive),
            ("internal/abi", "NoEscape") => pure(Op::Hide),
            ("crypto/internal/constanttime", "boolToUint8") => pure(Op::ZExt),
            ("crypto/internal/constanttime", "Select") => Some(Self::SelectNonZero),
            _ => None,
        }
    }
}

/// Writes of pointers need the barrier that the runtime's versions have, so they stay calls.
fn atomic(name: &str) -> Option<Op> {
    if name == "LoadPointer" {
        return Some(Op::AtomicLoad);
    }
    let verb = ["Int32", "Int64", "Uint32", "Uint64", "Uintptr"].iter().find_map(|ty| name.strip_suffix(ty))?;
    Some(match verb {
        "Load" => Op::AtomicLoad,
        "Store" => Op::AtomicStore,
        "Swap" => Op::AtomicSwap,
        "Add" => Op::AtomicAdd,
        "And" => Op::AtomicAnd,
        "Or" => Op::AtomicOr,
        "CompareAndSwap" => Op::AtomicCas,
        _ => return None,
    })
}

/// `family` is a name without its width. Those that ask only for acquiring or releasing get the full order.
fn runtime_atomic(family: &str) -> Option<Op> {
    let verb = ["uintptr", "uint", "int"].iter().find_map(|ty| family.strip_suffix(ty)).unwrap_or(family);
    Some(match verb {
        "Load" | "Loadp" | "LoadAcq" => Op::AtomicLoad,
        "Store" | "StorepNoWB" | "StoreRel" => Op::AtomicStore,
        "Xchg" => Op::AtomicSwap,
        "Xadd" => Op::AtomicAdd,
        "And" => Op::AtomicAnd,
        "Or" => Op::AtomicOr,
        "Cas" | "Casp" | "CasRel" => Op::AtomicCas,
        _ => return None,
    })
}

impl Builder {
    /// What the runtime's assembly gives for a key of 4 or 8 bytes, if the processor has AES.
    pub(crate) fn hash_word(&mut self, key: ValueId, seed: ValueId, keys: &str) -> ValueId {
        let (key, keys) = (self.resize(key, false, Ty::I64), self.address(Symbol::variable(keys)));
        self.with_memory(Op::HashWord, Ty::I64, &[seed, key, keys], 0, Aux::None)
    }

    /// Does what the call `info` would do.
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, info: Intern<CallInfo>, args: &[ValueId]) -> Scalars {
        let first_result = info.signature.results.first().and_then(|result| result.parts.as_ref()?.first());
        let ty = first_result.map_or(Ty::Void, |part| part.ty);
        match intrinsic {
            Intrinsic::Pure(op) => smallvec![self.value(op, ty, args)],
            Intrinsic::Guarded(op, flag) => {
                let flag = self.address(Symbol::variable(flag));
                let present = self.load(Ty::Bool, flag, 0);
                self.choose(
                    present,
                    Likely::First,
                    |b| smallvec![b.value(op, ty, args)],
                    |b| b.call(Op::Call, info, args),
                )
            }
            Intrinsic::Pair(first, second) => {
                let second_ty = if second == Op::UMulOverflows { Ty::Bool } else { ty };
                smallvec![self.value(first, ty, args), self.value(second, second_ty, args)]
            }
            Intrinsic::WideDivide => {
                let not_zero = self.compare_imm(Op::Ne, args[2], 0);
                self.check(not_zero, Runtime::PanicDivide);
                let fits = self.compare(Op::ULt, args[0], args[2]);
                self.check(fits, Runtime::PanicOverflow);
                smallvec![self.value(Op::WideDiv, ty, args), self.value(Op::WideRem, ty, args)]
            }
            Intrinsic::Atomic(op) => {
                let width = args.get(1).map_or(ty, |&value| self.ty(value)).size();
                let done = self.with_memory(op, Ty::Mem, args, i64::from(width), Aux::None);
                if ty == Ty::Void { Scalars::new() } else { smallvec![self.pick(done, 0, ty)] }
            }
            Intrinsic::KeepAlive => {
                self.effect(Op::KeepAlive, &args[1..]);
                Scalars::new()
            }
            Intrinsic::CallerSp => smallvec![self.with_memory(Op::CallerSp, ty, &[], 0, Aux::None)],
            Intrinsic::Goroutine => smallvec![self.with_memory(Op::Goroutine, ty, &[], 0, Aux::None)],
            Intrinsic::HashWord(keys) => smallvec![self.hash_word(args[0], args[1], keys)],
            Intrinsic::Effect(op, imm) => {
                self.with_memory(op, Ty::Mem, args, imm, Aux::None);
                Scalars::new()
            }
            Intrinsic::ClosureAddress => {
                let closure = self.context();
                smallvec![self.pointer_to_int(closure)]
            }
            Intrinsic::SelectNonZero => {
                let chosen = self.compare_imm(Op::Ne, args[0], 0);
                smallvec![self.value(Op::Select, ty, &[chosen, args[1], args[2]])]
            }
        }
    }
}
