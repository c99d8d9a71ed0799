//! What lowering and the optimizer must know of a machine. Every target has 64-bit words.

use crate::{Op, Ty};

/// What the vectorizer must know of a machine, which is little-endian.
pub trait VectorUnit: Sync {
    /// `V128` or `V256`.
    fn widest(&self) -> Ty;

    /// Whether the rules select this vector operation, with this `imm`.
    fn has(&self, op: Op, lane: u32) -> bool;

    /// The operands of a scalar `FAdd` or `FSub` at which the rules fuse an `FMul`, in the order in which they try
    /// them. A vector loop must round as the scalar one does.
    fn fused_operands(&self, op: Op) -> &'static [usize];

    /// Whether a fused sum comes later after its addend than a plain one, and products are to stay out of running sums.
    fn fusing_delays_sums(&self) -> bool {
        false
    }
}

/// Whether the machine has an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Support {
    No,
    /// Where the runtime has set the boolean with this name.
    If(&'static str),
    Yes,
}

/// Each target's crate fills one in per variant. An operation that a machine lacks stays a call of the library.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Features {
    pub big_endian: bool,
    /// How many integer registers carry arguments.
    pub integer_registers: u8,
    pub float_registers: u8,
    /// Division of a 128-bit number.
    pub wide_divide: Support,
    /// Conversions between floats and unsigned integers.
    pub unsigned_floats: bool,
    /// Counting leading and trailing zeros.
    pub count_zeros: bool,
    pub bit_reverse: Support,
    pub pop_count: Support,
    /// Rounding a float down, up, toward zero and to even.
    pub rounding: Support,
    /// Rounding a float with ties away from zero.
    pub round_away: Support,
    pub multiply_add: Support,
    /// Loads and stores work at any address.
    pub unaligned_access: bool,
    /// `Select` on integers and pointers is cheaper than a branch.
    pub conditional_select: bool,
    pub float_select: bool,
    /// A predicted branch beats a `Select` whose result is part of a load's address.
    pub select_delays_loads: bool,
    /// `ByteSwap` is cheaper than moving each byte.
    pub byte_swap: bool,
}

impl Features {
    /// A little-endian machine with nothing optional, which passes all arguments on the stack.
    pub const BASELINE: Features = Features {
        big_endian: false,
        integer_registers: 0,
        float_registers: 0,
        wide_divide: Support::No,
        unsigned_floats: false,
        count_zeros: false,
        bit_reverse: Support::No,
        pop_count: Support::No,
        rounding: Support::No,
        round_away: Support::No,
        multiply_add: Support::No,
        unaligned_access: false,
        conditional_select: false,
        float_select: false,
        select_delays_loads: false,
        byte_swap: false,
    };
}
