//! ppc64's constants that fit no immediate.

use ingot_isa::{Operand, Register};

use super::{TEMPORARY, Writer, ZERO};
use crate::emitter::{Outcome, put};

pub(super) fn is_32_bits(value: i64) -> bool {
    (-1 << 31..1 << 32).contains(&value)
}

pub(super) fn is_34_bits(value: i64) -> bool {
    (-1 << 33..1 << 33).contains(&value)
}

/// For `ADDIS`, and for an instruction that then adds 16 signed bits.
pub(super) fn split(value: i64) -> (i64, i64) {
    let low = i64::from(value as i16);
    ((value - low) >> 16, low)
}

impl Writer<'_> {
    pub(super) fn load_constant(&mut self, value: i64, to: Register) -> Outcome {
        let zeros = i64::from(value.trailing_zeros());
        if is_32_bits(value) && value & 0xffff == 0 {
            put!(self, if value < 1 << 31 { "ADDIS" } else { "ORIS" }, value >> 16, ZERO, to);
        } else if self.has_prefixes() && is_34_bits(value) {
            put!(self, "PADDI", ZERO, value, 0, to);
        } else if is_32_bits(value) {
            self.load_halves(value, to)?;
        } else if matches!(value >> zeros >> 16, -1 | 0) {
            put!(self, "MOVD", value >> zeros, to);
            put!(self, "SLD", zeros, to);
        } else if let Some((first, last)) = super::rotate::run_of_ones(value as u64, 64) {
            put!(self, "MOVD", -1, to);
            put!(self, "RLDIC", 63 - last, to, first, to);
        } else {
            let constant = self.out.integer(value, 8);
            put!(self, "MOVD", constant, to);
        }
        Ok(())
    }

    fn load_halves(&mut self, value: i64, to: Register) -> Outcome {
        self.tabled(if value < 0 { "ADDIS" } else { "ORIS" }, &[(value >> 16).into(), ZERO.into(), to.into()])?;
        match value & 0xffff {
            0 => self.instruction("NOOP", &[]),
            low => self.tabled("OR", &[low.into(), to.into()]),
        }
    }

    /// The result is never seen half done, which the stack pointer must not be.
    pub(super) fn add_in_one_step(&mut self, value: i64, from: Register, to: Register) -> Outcome {
        match value {
            -0x8000..0x8000 => self.tabled("ADD", &[value.into(), from.into(), to.into()]),
            0x8000..=0xffff => self.through_temporary("ADD", value, from, to),
            _ if self.has_prefixes() => self.tabled("PADDI", &[from.into(), value.into(), 0.into(), to.into()]),
            _ => self.through_temporary("ADD", value, from, to),
        }
    }

    pub(super) fn with_large_constant(&mut self, mnemonic: &str, value: i64, from: Register, to: Register) -> Outcome {
        let (high, low) = split(value.clamp(-1 << 32, 1 << 32));
        match (mnemonic, value) {
            ("ADD", -0x8000_0000..0x8000_0000) if low == 0 => put!(self, "ADDIS", high, from, to),
            ("ADD", -0x8000_0000..0 | 0x1_0000..0x7fff_8000) if !self.has_prefixes() => {
                put!(self, "ADDIS", high, from, to);
                self.tabled("ADD", &[low.into(), to.into()])?;
            }
            ("ADD", _) => self.add_in_one_step(value, from, to)?,
            ("ANDCC", 0..=0xffff_ffff) if low == 0 => put!(self, "ANDISCC", value >> 16, from, to),
            ("OR" | "XOR", 0..=0xffff_ffff) => {
                put!(self, &format!("{mnemonic}IS"), value >> 16, from, to);
                if low != 0 {
                    put!(self, mnemonic, value & 0xffff, to);
                }
            }
            _ => self.through_temporary(mnemonic, value, from, to)?,
        }
        Ok(())
    }

    fn through_temporary(&mut self, mnemonic: &str, value: i64, from: Register, to: Register) -> Outcome {
        match (mnemonic, value) {
            _ if from == TEMPORARY || !is_32_bits(value) => {
                return Err(self.out.mismatch(mnemonic, &[value.into(), from.into(), to.into()]));
            }
            ("ADD", 0..=0xffff) | (_, -0x8000..0) => put!(self, "MOVD", value, TEMPORARY),
            _ => self.load_halves(value, TEMPORARY)?,
        }
        self.tabled(mnemonic, &[from.into(), TEMPORARY.into(), to.into()])
    }

    pub(super) fn subtract_from_constant(&mut self, subtrahend: Register, value: i64, to: Register) -> Outcome {
        if subtrahend == TEMPORARY || !is_32_bits(value) {
            return Err(self.out.mismatch("SUBC", &[subtrahend.into(), value.into(), to.into()]));
        }
        // `ADDIS` extends the sign, which a constant from 1<<31 up must not have.
        self.tabled(
            if value < 1 << 31 { "ADDIS" } else { "ORIS" },
            &[(value >> 16).into(), ZERO.into(), TEMPORARY.into()],
        )?;
        match value & 0xffff {
            0 => put!(self, "NOOP"),
            low => self.tabled("OR", &[low.into(), TEMPORARY.into()])?,
        }
        self.tabled("SUBC", &[subtrahend.into(), TEMPORARY.into(), to.into()])
    }

    pub(super) fn load_float(&mut self, mnemonic: &str, bits: u64, to: &Operand) -> Outcome {
        let value = f64::from_bits(bits);
        if mnemonic == "FMOVD" && value == 0.0 {
            put!(self, "XXLXOR", to, to, to);
            return if bits == 0 { Ok(()) } else { self.instruction("FNEG", std::slice::from_ref(to)) };
        }
        if self.out.dialect.variant == "power10" && f64::from(value as f32) == value && !(value as f32).is_subnormal() {
            return self.instruction("XXSPLTIDP", &[i64::from((value as f32).to_bits()).into(), to.clone()]);
        }
        let constant = self.out.float(bits, if mnemonic == "FMOVS" { 4 } else { 8 });
        self.instruction(mnemonic, &[constant.into(), to.clone()])
    }
}
