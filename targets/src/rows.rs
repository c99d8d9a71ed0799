//! The pieces from which every family builds its [instruction table](crate::instructions).

use ingot_ssa::{Op, Ty};

use crate::{Input, InstDef, RegSet, Traits};

pub const ADDRESS: Input = Input::FOLDED;
/// For the rows that rules do not select.
pub const EMITTED: InstDef = InstDef::new(&[], &[]);

/// Whether an immediate of so many signed bits can hold `value`.
#[inline]
pub fn fits(value: i64, bits: u32) -> bool {
    value << (64 - bits) >> (64 - bits) == value
}

pub fn is_zero(value: i64, _: Ty) -> bool {
    value == 0
}

/// The one among the rows for 1, 2, 4 and 8 bytes.
#[inline]
pub fn by_size(size: i64, rows: [Op; 4]) -> Op {
    rows[size.ilog2() as usize]
}

/// Gives only flags.
pub const fn test(inputs: &'static [Input]) -> InstDef {
    InstDef::new(inputs, &[]).with(Traits::CLOBBERS_FLAGS).with(Traits::GIVES_FLAGS)
}

/// An operand of other instructions, with a number.
pub const fn part(inputs: &'static [Input]) -> InstDef {
    InstDef::new(inputs, &[]).with(Traits::FOLDED).with(Traits::IMM)
}

/// Takes the memory state, and has a number.
pub const fn memory(inputs: &'static [Input], results: &'static [RegSet]) -> InstDef {
    InstDef::new(inputs, results).with(Traits::MEMORY).with(Traits::IMM)
}

/// The same, and it can stand in for a nil check.
pub const fn access(inputs: &'static [Input], results: &'static [RegSet]) -> InstDef {
    memory(inputs, results).with(Traits::FAULTS_ON_NIL)
}

/// Declares the pieces of a table that depend on its integer and float registers: the set `ANY`, the inputs `R` and
/// `F`, and the rows `int` and `float`.
#[macro_export]
macro_rules! register_classes {
    ($ints:ident, $floats:ident) => {
        pub const ANY: $crate::RegSet = $ints.union($floats);
        pub const R: $crate::Input = $crate::Input::reg($ints);
        pub const F: $crate::Input = $crate::Input::reg($floats);

        /// Gives an integer, and leaves the flags alone.
        pub const fn int(inputs: &'static [$crate::Input]) -> $crate::InstDef {
            $crate::InstDef::new(inputs, &[$ints])
        }

        pub const fn float(inputs: &'static [$crate::Input]) -> $crate::InstDef {
            $crate::InstDef::new(inputs, &[$floats])
        }
    };
}
