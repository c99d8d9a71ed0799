//! Instructions that not every riscv64 processor has, written with those that all have.

use ingot_isa::{Operand, Register};

use super::{TEMPORARY, Writer, ZERO};
use crate::emitter::{Outcome, put};

const EMULATED: &[&str] =
    &["ROL", "ROLW", "ROR", "RORW", "RORI", "RORIW", "ANDN", "ORN", "XNOR", "MIN", "MAX", "MINU", "MAXU"];

impl Writer<'_> {
    /// Whether the variant has the extensions for bit manipulation.
    fn has_bits(&self) -> bool {
        self.out.dialect.variant != "rva20u64"
    }

    pub(super) fn lacks(&self, mnemonic: &str) -> bool {
        !self.has_bits() && EMULATED.contains(&mnemonic)
    }

    pub(super) fn emulate(&mut self, mnemonic: &str, second: &Operand, first: Register, to: Register) -> Outcome {
        let (stem, width) = mnemonic.strip_suffix('W').map_or((mnemonic, ""), |stem| (stem, "W"));
        let (left, right) = (format!("SLL{width}"), format!("SRL{width}"));
        if [second, &first.into(), &to.into()].contains(&&TEMPORARY.into()) {
            return Err(format!("{mnemonic} needs X31 for itself on this variant"));
        }
        match (stem, second) {
            ("RORI", &Operand::Integer(count)) => {
                put!(self, &right, count, first, TEMPORARY);
                put!(self, &left, -count & if width.is_empty() { 63 } else { 31 }, first, to);
                put!(self, "OR", to, TEMPORARY, to);
            }
            ("ROL" | "ROR", _) => {
                let (along, against) = if stem == "ROL" { (&left, &right) } else { (&right, &left) };
                put!(self, "SUB", second, ZERO, TEMPORARY);
                put!(self, against, TEMPORARY, first, TEMPORARY);
                put!(self, along, second, first, to);
                put!(self, "OR", to, TEMPORARY, to);
            }
            ("ANDN" | "ORN", _) => {
                let inverse = if first == to { TEMPORARY } else { to };
                put!(self, "XORI", -1, second, inverse);
                put!(self, &stem[..stem.len() - 1], inverse, first, to);
            }
            ("XNOR", _) => {
                put!(self, "XOR", second, first, to);
                put!(self, "XORI", -1, to, to);
            }
            (_, &Operand::Register(second)) if second == first => put!(self, "MOV", first, to),
            (_, &Operand::Register(second)) => {
                // The one that is read last must not be overwritten.
                let (kept, other) = if first == to { (second, first) } else { (first, second) };
                let (less, greater) = if stem.starts_with("MIN") { (other, kept) } else { (kept, other) };
                put!(self, if stem.ends_with('U') { "SLTU" } else { "SLT" }, greater, less, TEMPORARY);
                put!(self, "SUB", TEMPORARY, ZERO, TEMPORARY);
                put!(self, "XOR", other, kept, to);
                put!(self, "AND", to, TEMPORARY, to);
                put!(self, "XOR", to, kept, to);
            }
            _ => return Err(self.out.mismatch(mnemonic, &[second.clone(), first.into(), to.into()])),
        }
        Ok(())
    }

    /// A move between general registers.
    pub(super) fn extend(&mut self, mnemonic: &str, from: Register, to: Register) -> Outcome {
        match mnemonic {
            "MOV" => put!(self, "ADDI", 0, from, to),
            "MOVW" => put!(self, "ADDIW", 0, from, to),
            "MOVBU" => put!(self, "ANDI", 255, from, to),
            "MOVB" if self.has_bits() => put!(self, "SEXTB", from, to),
            "MOVH" if self.has_bits() => put!(self, "SEXTH", from, to),
            "MOVHU" if self.has_bits() => put!(self, "ZEXTH", from, to),
            "MOVWU" if self.has_bits() => put!(self, "ADDUW", ZERO, from, to),
            "MOVB" | "MOVH" | "MOVHU" | "MOVWU" => {
                let count = match &mnemonic[3..4] {
                    "B" => 56,
                    "H" => 48,
                    _ => 32,
                };
                put!(self, "SLLI", count, from, to);
                put!(self, if mnemonic.ends_with('U') { "SRLI" } else { "SRAI" }, count, to, to);
            }
            _ => return Err(self.out.mismatch(mnemonic, &[from.into(), to.into()])),
        }
        Ok(())
    }
}
