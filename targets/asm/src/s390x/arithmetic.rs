//! s390x's arithmetic that takes several instructions: what has only two operands, division, and constants.

use ingot_isa::{Operand, Register};

use super::{SECOND_TEMPORARY, TABLE, TEMPORARY, Writer};
use crate::emitter::{Outcome, put};
use crate::table::Put;

/// These leave a pair of results in the two temporaries.
pub(super) const PAIRED: &[&str] =
    &["DIVD", "DIVDU", "DIVW", "DIVWU", "MODD", "MODDU", "MODW", "MODWU", "MULHD", "MULHDU"];

impl Writer<'_> {
    pub(super) fn paired(&mut self, mnemonic: &str, second: Register, first: Register, to: Register) -> Outcome {
        let (high, low) = (TEMPORARY, SECOND_TEMPORARY);
        if [high, low].contains(&second) || first == high || first == low && mnemonic == "MULHD" {
            return Err(format!("{mnemonic} needs R10 and R11 for itself"));
        }
        let operation = match &mnemonic[3..] {
            "D" => "DSGR",
            "W" => "DSGFR",
            "DU" => "DLGR",
            "WU" => "DLR",
            _ => "MLGR",
        };
        if operation.starts_with("DL") {
            put!(self, "MOVD", 0, high);
        }
        put!(self, "MOVD", first, low);
        put!(self, operation, second, high);
        if mnemonic != "MULHD" {
            return self.instruction("MOVD", &[if mnemonic.starts_with("DIV") { low } else { high }.into(), to.into()]);
        }
        // The unsigned product is too large by each factor where the other is negative.
        put!(self, "SRAD", 63, second, low);
        put!(self, "AND", first, low);
        put!(self, "SUB", low, high);
        put!(self, "SRAD", 63, first, low);
        put!(self, "AND", second, low);
        put!(self, "SUB", low, high, to);
        Ok(())
    }

    /// For an operation that overwrites one of its operands. `None` if it has no such form either.
    pub(super) fn in_place(
        &mut self,
        mnemonic: &str,
        second: &Operand,
        first: Register,
        to: Register,
    ) -> Option<Outcome> {
        TABLE.encode(self.out, mnemonic, &[second.clone(), to.into()])?;
        let mut write = || {
            match *second {
                _ if first == to => {}
                Operand::Register(second) if second == to && mnemonic != "SUBE" => {
                    return self.instruction(mnemonic, &[first.into(), to.into()]);
                }
                Operand::Register(second) if second == to => {
                    put!(self, "MOVD", second, TEMPORARY);
                    put!(self, "MOVD", first, to);
                    return self.instruction(mnemonic, &[TEMPORARY.into(), to.into()]);
                }
                Operand::Integer(_) if mnemonic.ends_with('W') => put!(self, "LR", first, to),
                _ => put!(self, "MOVD", first, to),
            }
            self.instruction(mnemonic, &[second.clone(), to.into()])
        };
        Some(write())
    }

    /// `AND`, `OR` or `XOR`, with or without `W`. An instruction changes 16 or 32 bits of its register.
    pub(super) fn logical(&mut self, mnemonic: &str, value: i64, to: Register) -> Outcome {
        let (word, is_word) = (value & 0xffff_ffff, (-1 << 31..1 << 32).contains(&value));
        let (instruction, bits) = match (mnemonic, value) {
            ("AND", -0x8000..0) => ("NILL", word & 0xffff),
            ("AND", -0x8000_0000..0) => ("NILF", word),
            ("OR", 0..=0xffff) => ("OILL", word),
            ("OR", 0..=0xffff_ffff) => ("OILF", word),
            ("XOR", 0..=0xffff_ffff) => ("XILF", word),
            ("AND" | "OR" | "XOR", -0x8000_0000..=0x7fff_ffff) if to != TEMPORARY => {
                put!(self, "LGFI", value, TEMPORARY);
                return self.instruction(mnemonic, &[TEMPORARY.into(), to.into()]);
            }
            ("ANDW", _) if is_word && word >> 16 == 0xffff => ("NILL", word & 0xffff),
            ("ANDW", _) if is_word && word & 0xffff == 0xffff => ("NILH", word >> 16),
            ("ANDW", _) if is_word => ("NILF", word),
            ("ORW", _) if is_word && word >> 16 == 0 => ("OILL", word),
            ("ORW", _) if is_word && word & 0xffff == 0 => ("OILH", word >> 16),
            ("ORW", _) if is_word => ("OILF", word),
            ("XORW", _) if is_word => ("XILF", word),
            _ => return Err(self.out.mismatch(mnemonic, &[value.into(), to.into()])),
        };
        TABLE.put_as(self.out, (mnemonic, &[value.into(), to.into()]), instruction, &[bits.into(), to.into()])
    }
}
