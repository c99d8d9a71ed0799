//! The rows with which each of the three instruction tables starts, and the pieces that they are built from.

use ingot_ssa::Op;
use ingot_targets::rows::is_zero;
pub use ingot_targets::rows::{EMITTED, access, memory, part};
use ingot_targets::{Accepts, Input, InstDef, Reg, RegSet, Traits, register_classes};

use crate::F0;

/// Conditions between integers. Flipping the lowest bit of a condition gives its opposite.
pub const EQ: i64 = 0;
pub const NE: i64 = 1;
pub const LT: i64 = 2;
pub const GE: i64 = 3;
pub const LTU: i64 = 4;
pub const GEU: i64 = 5;
pub const CONDITIONS: [&str; 6] = ["EQ", "NE", "LT", "GE", "LTU", "GEU"];
/// Conditions between floats. These are false for a NaN, and their opposites true.
pub const FEQ: i64 = 0;
pub const FLT: i64 = 2;
pub const FLE: i64 = 4;

/// The allocator keeps to those that the machine lets it use.
pub const INTS: RegSet = RegSet::range(Reg(0), Reg(31));
pub const FLOATS: RegSet = RegSet::range(F0, Reg(63));
register_classes!(INTS, FLOATS);

pub const R_OR_ZERO: Input = R.or_imm(is_zero);
/// Only a count's low bits are read.
pub const COUNT: Input = R.or_imm(|_, _| true);
pub const BASE: Input = R.or(Accepts::SlotOrSymbol);

pub const fn commuting(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::COMMUTES)
}

/// Works on 32 bits, and extends the result's sign. Rules must not give it a type below `I32`.
pub const fn word(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::FILLS_WITH_SIGN)
}

/// Gives 0 or 1.
pub const fn truth(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::CLEARS_ABOVE_WIDTH)
}

pub const fn update(inputs: &'static [Input]) -> InstDef {
    memory(inputs, &[INTS]).with(Traits::EARLY_RESULTS)
}

/// The rows of its own that each table has under the same names, as far as shared code emits or inspects them.
#[derive(Clone, Copy)]
pub struct Core {
    pub add: Op,
    pub sub: Op,
    pub and: Op,
    pub or: Op,
    pub xor: Op,
    pub shift_left: Op,
    pub shift_right: Op,
    pub less: Op,
    pub below: Op,
}

/// As [`ingot_targets::instructions`], after the shared rows, whose data is `$shared`. Also makes `CORE`.
/// The names of this module must be in scope.
#[macro_export]
macro_rules! instructions {
    (@with $form:ty, $shared:expr; $($rows:tt)*) => {
        ingot_targets::instructions! { $form;
            /// `offset(base)`, with any offset.
            At: part(&[BASE]), $shared => "[ADDRESS, a + imm]";
            /// Branch conditions: `imm` holds between all 64 bits of two integers, or between two floats.
            Holds: part(&[R_OR_ZERO, R_OR_ZERO]), $shared
                => "need(ule(imm, GEU)); [CONDITION, imm & 1 ^ nth(imm >>> 1, [a == b, a < b, ult(a, b)])]";
            FHolds: part(&[F, F]), $shared => "need(ule(imm, FLE + 1)); [CONDITION, imm & 1 ^ between_floats]";
            /// Whether `imm`, which is none of the opposites, holds between two floats.
            FTEST: truth(&[F, F]).with(Traits::IMM), $shared
                => "need(imm == FEQ || imm == FLT || imm == FLE); between_floats";

            /// From the width of the operand's type to all 64 bits.
            ZEXT: int(&[R]).with(Traits::ZERO_EXTENSION).with(Traits::CLEARS_ABOVE_WIDTH), $shared
                => "expect(wa < 64); ua";
            SEXT: int(&[R]).with(Traits::SIGN_EXTENSION).with(Traits::FILLS_WITH_SIGN), $shared
                => "expect(wa < 64); sa";
            /// An extension that would change no bit.
            Extended: int(&[R]).with(Traits::RENAMES), $shared => "a";
            /// Between any two registers. Once emitted, also from a number or from a symbol's address.
            MOVE: InstDef::new(&[Input::reg(ANY)], &[ANY]), $shared
                => "expect(w == wa && w >= 32 && is_float(own) != is_float(type(a))); loose(a, w)";

            /// `imm` is the size in bytes. A float is a `LOADU`.
            LOADU: access(&[Input::FOLDED], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), $shared
                => "load(any_address(a), size_for(own))";
            LOADS: access(&[Input::FOLDED], &[INTS]).with(Traits::FILLS_WITH_SIGN), $shared
                => "n = one_of(imm, 1, 2, 4, 8); sx(load(any_address(a), n), 8 * n)";
            STORE: access(&[Input::FOLDED, Input::reg(ANY).or_imm(ingot_targets::rows::is_zero)], &[]), $shared
                => "store(any_address(a), size_for(type(b)), b)";
            Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK), $shared => "nil_check";
            /// `imm` is sixteen times the size, plus the alignment.
            Clear: access(&[Input::FOLDED], &[]).temps(&[INTS, INTS]), $shared => "clear(address(a), block_size)";
            /// `to, from`.
            CopyBlock: memory(&[Input::FOLDED, Input::FOLDED], &[]).temps(&[INTS, INTS, INTS, INTS]), $shared
                => "move(address(a), address(b), block_size)";

            /// As the generic atomic operations, of 4 or 8 bytes.
            Fetch: memory(&[R], &[INTS]), $shared => "fetch(a)";
            Publish: memory(&[R, R_OR_ZERO], &[]), $shared => "exchange(a, b); []";
            Exchange: update(&[R, R_OR_ZERO]), $shared => "exchange(a, b)";
            AddThenFetch: update(&[R, R]), $shared => "add_then_fetch(a, b)";
            FetchThenAnd: update(&[R, R]), $shared => "fetch_then_and(a, b)";
            FetchThenOr: update(&[R, R]), $shared => "fetch_then_or(a, b)";
            /// The expected value is sign-extended.
            CompareAndSwap: update(&[R, R_OR_ZERO, R_OR_ZERO]).with(Traits::CLEARS_ABOVE_WIDTH), $shared
                => "expect(sx(b, 8 * atom) == b); compare_and_swap(a, zx(b, 8 * atom), c)";

            /// To a label, if `imm` holds between two registers.
            BRANCH: EMITTED, $shared;
            /// To a label or a register.
            JUMP: EMITTED, $shared;
            /// To a label anywhere in the function, through the temporary.
            FARJUMP: EMITTED, $shared;
            /// To a symbol or a register. The result is the return address.
            CALL: EMITTED, $shared;
            NOP: EMITTED, $shared;
            $($rows)*
        }
    };
    ($form:ty, $shared:expr; $($rows:tt)*) => {
        $crate::instructions! { @with $form, $shared; $($rows)* }

        pub const CORE: Core =
            Core { add: ADD, sub: SUB, and: AND, or: OR, xor: XOR, shift_left: SLL, shift_right: SRL, less: SLT, below: SLTU };
    };
}

instructions! { @with (), (); }

/// Whether a shared row is ever emitted as it stands.
pub fn is_emitted(op: Op) -> bool {
    matches!(op, ZEXT | SEXT | MOVE | LOADU | LOADS | STORE | BRANCH | JUMP | FARJUMP | CALL | NOP)
}
