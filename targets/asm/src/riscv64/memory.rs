//! riscv64's constants, symbols and offsets that fit no immediate.

use ingot_abi::object::reloc::riscv64 as reloc;
use ingot_isa::{Address, Base, Operand, Register, Symbol};

use super::{SP, TABLE, TEMPORARY, THREAD, Writer, ZERO};
use crate::emitter::{Outcome, put};
use crate::operand::with_address;
use crate::table::Put;

/// Each move, with the load and the store that it stands for.
pub(super) const MOVES: &[(&str, &str, &str)] = &[
    ("MOV", "LD", "SD"),
    ("MOVB", "LB", "SB"),
    ("MOVH", "LH", "SH"),
    ("MOVW", "LW", "SW"),
    ("MOVBU", "LBU", "MOVBU"),
    ("MOVHU", "LHU", "MOVHU"),
    ("MOVWU", "LWU", "MOVWU"),
    ("MOVF", "FLW", "FSW"),
    ("MOVD", "FLD", "FSD"),
];

/// For `LUI`, and for an instruction that adds 12 signed bits in a word of 32.
fn split(value: i32) -> (i64, i64) {
    let low = value << 20 >> 20;
    ((value.wrapping_sub(low) >> 12).into(), low.into())
}

/// A constant of 32 bits, and the shifts left and then right that make the value of it.
fn as_shifted(value: i64) -> Option<(i32, u32, u32)> {
    let (zeros, right) = (value.trailing_zeros(), value.leading_zeros());
    if let Ok(small) = i32::try_from(value).or(i32::try_from(value >> (zeros % 64))) {
        return Some((small, if i64::from(small) == value { 0 } else { zeros }, 0));
    }
    // The ones above the lowest eleven bits are those of a negative number, whose top is then cleared.
    let small = (value >> zeros) as i32 & 0x7ff | !0x7ff;
    let left = if zeros == 0 && small == -1 { 0 } else { zeros + right };
    ((i64::from(small) << left) as u64 >> right == value as u64).then_some((small, left, right))
}

/// The same for 32 bits whose sign must not spread.
fn as_unsigned(value: i64) -> Option<(i32, u32, u32)> {
    let zeros = value.trailing_zeros() % 64;
    Some((u32::try_from(value >> zeros).ok()? as i32, 32, 32_u32.checked_sub(zeros)?))
}

impl Writer<'_> {
    pub(super) fn load_constant(&mut self, value: i64, to: Register) -> Outcome {
        let unsigned = || as_unsigned(value).filter(|_| self.out.dialect.is_tight);
        let Some((small, left, right)) = as_shifted(value).or_else(unsigned) else {
            let constant = self.out.integer(value, 8);
            return self.instruction("MOV", &[constant.into(), to.into()]);
        };
        let (high, low) = split(small);
        if high != 0 {
            put!(self, "LUI", high, to);
        }
        match (high, low) {
            (0, _) => put!(self, "ADDI", low, ZERO, to),
            (_, 0) => {}
            _ => put!(self, "ADDIW", low, to, to),
        }
        if (left, right) == (32, 32) && self.out.dialect.is_tight {
            return self.extend("MOVWU", to, to);
        }
        for (mnemonic, count) in [("SLLI", left), ("SRLI", right)].into_iter().filter(|shift| shift.1 > 0) {
            put!(self, mnemonic, i64::from(count), to, to);
        }
        Ok(())
    }

    /// `ADDI`, `ANDI`, `ORI` or `XORI`.
    pub(super) fn with_large_constant(&mut self, mnemonic: &str, value: i64, from: Register, to: Register) -> Outcome {
        // The stack pointer must move in one step.
        if mnemonic == "ADDI" && to != SP && (-4096..4095).contains(&value) {
            put!(self, "ADDI", value / 2, from, to);
            put!(self, "ADDI", value - value / 2, to, to);
        } else if i32::try_from(value).is_ok() && from != TEMPORARY {
            self.load_constant(value, TEMPORARY)?;
            put!(self, &mnemonic[..mnemonic.len() - 1], TEMPORARY, from, to);
        } else {
            return Err(self.out.mismatch(mnemonic, &[value.into(), from.into(), to.into()]));
        }
        Ok(())
    }

    /// The first of two instructions that one relocation fills in, and that therefore keep their four bytes.
    fn upper_half(&mut self, mnemonic: &str, kind: u16, (symbol, offset): (Symbol, i64), to: Register) -> Outcome {
        self.out.relocate(0, 8, kind, Some(symbol), offset);
        let shown = [Operand::AddressOf(Address { offset, ..Address::of(symbol) }), to.into()];
        TABLE.put_as(self.out, (mnemonic, &shown), mnemonic, &[0.into(), to.into()])
    }

    pub(super) fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        match address {
            Address { base: Base::Register(base), offset, index: None } => {
                self.instruction("ADDI", &[offset.into(), base.into(), to.into()])
            }
            Address { base: Base::Static(symbol), offset, index: None } if !self.text.is_thread_local(symbol) => {
                self.upper_half("AUIPC", reloc::LOAD, (symbol, offset), to)?;
                TABLE.put(self.out, "ADDI", &[0.into(), to.into(), to.into()])
            }
            _ => Err(self.out.mismatch("MOV", &[Operand::AddressOf(address), to.into()])),
        }
    }

    pub(super) fn far_access(&mut self, mnemonic: &str, operands: &[Operand], address: Address) -> Outcome {
        let at = |base, offset| with_address(operands, Address::at(base, offset));
        let is_possible = address.index.is_none() && operands[0] != TEMPORARY.into();
        match address.base {
            _ if !is_possible || TABLE.encode(self.out, mnemonic, &at(TEMPORARY, 0)).is_none() => {
                Err(self.out.mismatch(mnemonic, operands))
            }
            Base::Static(symbol) if self.text.is_thread_local(symbol) => {
                self.upper_half("LUI", reloc::TLS_LOCAL_EXEC, (symbol, address.offset), TEMPORARY)?;
                TABLE.put(self.out, "ADDIW", &[0.into(), TEMPORARY.into(), TEMPORARY.into()])?;
                TABLE.put(self.out, "ADD", &[THREAD.into(), TEMPORARY.into(), TEMPORARY.into()])?;
                TABLE.put(self.out, mnemonic, &at(TEMPORARY, 0))
            }
            Base::Static(symbol) => {
                let (kind, spare) = match operands[1] {
                    Operand::Register(to) => (reloc::LOAD, if to.class == 'R' { to } else { TEMPORARY }),
                    _ => (reloc::STORE, TEMPORARY),
                };
                self.upper_half("AUIPC", kind, (symbol, address.offset), spare)?;
                TABLE.put(self.out, mnemonic, &at(spare, 0))
            }
            Base::Register(base) if base != TEMPORARY && (-1 << 31..0x7fff_f800).contains(&address.offset) => {
                let (high, low) = split(address.offset as i32);
                put!(self, "LUI", high, TEMPORARY);
                put!(self, "ADD", base, TEMPORARY, TEMPORARY);
                self.instruction(mnemonic, &at(TEMPORARY, low))
            }
            _ => Err(self.out.mismatch(mnemonic, operands)),
        }
    }
}
