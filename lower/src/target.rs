//! What lowering must know of the machine. Every target has 64-bit words.

/// Whether the machine has an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Support {
    No,
    /// Where the runtime has set the boolean with this name.
    If(&'static str),
    Yes,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Target {
    pub big_endian: bool,
    /// How many integer registers carry arguments.
    pub integer_registers: u8,
    pub float_registers: u8,
    /// Division of a 128-bit number.
    pub wide_divide: Support,
    /// Conversions between floats and unsigned integers.
    pub unsigned_floats: bool,
    pub bit_reverse: Support,
    pub pop_count: Support,
    /// Rounding a float down, up, toward zero and to even.
    pub rounding: Support,
    /// Rounding a float with ties away from zero.
    pub round_away: Support,
    pub multiply_add: Support,
}

impl Target {
    /// amd64 at a `GOAMD64` level from 1 to 4.
    pub fn amd64(level: u8) -> Self {
        let from = |least, flag| if level >= least { Support::Yes } else { Support::If(flag) };
        Self {
            big_endian: false,
            integer_registers: 9,
            float_registers: 15,
            wide_divide: Support::Yes,
            unsigned_floats: false,
            bit_reverse: Support::No,
            pop_count: from(2, "runtime.x86HasPOPCNT"),
            rounding: from(2, "runtime.x86HasSSE41"),
            round_away: Support::No,
            multiply_add: from(3, "runtime.x86HasFMA"),
        }
    }

    pub fn arm64() -> Self {
        Self {
            big_endian: false,
            integer_registers: 16,
            float_registers: 16,
            wide_divide: Support::No,
            unsigned_floats: true,
            bit_reverse: Support::Yes,
            pop_count: Support::Yes,
            rounding: Support::Yes,
            round_away: Support::Yes,
            multiply_add: Support::Yes,
        }
    }
}
