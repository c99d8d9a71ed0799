//! ppc64's addresses that fit no form: symbols, and large offsets.

use ingot_abi::object::reloc::ppc64 as reloc;
use ingot_isa::ppc64::PREFIXED;
use ingot_isa::{Address, Base, Operand, Register};

use super::constant::split;
use super::{TABLE, TEMPORARY, THREAD, Writer, ZERO};
use crate::emitter::{Outcome, put};
use crate::operand::with_address;
use crate::table::Put;

/// The offsets that `ADDIS` and one more instruction reach.
const REACH: std::ops::Range<i64> = -1 << 31..0x7fff_8000;

impl Writer<'_> {
    /// For the instruction of eight bytes, or the two of four, that come next.
    fn link(&mut self, kind: u16, address: Address) -> Outcome {
        let Base::Static(symbol) = address.base else { return Err("expected a symbol".into()) };
        if self.has_prefixes() {
            self.keep_prefix_in_line()?;
        }
        self.out.relocate(0, 8, kind, Some(symbol), address.offset);
        Ok(())
    }

    fn upper_half(&mut self, address: Address, base: Register, to: Register) -> Outcome {
        let shown = [Operand::AddressOf(address), base.into(), to.into()];
        TABLE.put_as(self.out, ("ADDIS", &shown), "ADDIS", &[0.into(), base.into(), to.into()])
    }

    pub(super) fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        let (high, low) = split(address.offset.clamp(REACH.start, REACH.end));
        match address {
            Address { base: Base::Static(symbol), index: None, .. } if !self.text.is_thread_local(symbol) => {
                self.reach_symbol(address, (reloc::ADDRESS, reloc::RELATIVE_ADDRESS), ZERO, to)?;
            }
            Address { base: Base::Register(base), offset, index: None } if REACH.contains(&offset) && to != ZERO => {
                if self.has_prefixes() {
                    put!(self, "PADDI", base, offset, 0, to);
                } else {
                    put!(self, "ADDIS", high, base, to);
                    self.tabled("ADD", &[low.into(), to.into()])?;
                }
            }
            _ => return Err(self.out.mismatch("MOVD", &[Operand::AddressOf(address), to.into()])),
        }
        Ok(())
    }

    /// With the kinds of relocation for two instructions and for a prefixed one.
    fn reach_symbol(&mut self, address: Address, kinds: (u16, u16), base: Register, to: Register) -> Outcome {
        if self.has_prefixes() {
            self.link(kinds.1, address)?;
            let real = [base.into(), 0.into(), i64::from(base == ZERO).into(), to.into()];
            return TABLE.put_as(self.out, ("MOVD", &[Operand::AddressOf(address), to.into()]), "PADDI", &real);
        }
        self.link(kinds.0, address)?;
        self.upper_half(address, base, to)?;
        self.tabled("ADD", &[0.into(), to.into()])
    }

    pub(super) fn far_access(&mut self, mnemonic: &str, operands: &[Operand], address: Address) -> Outcome {
        let at = |base, offset| with_address(operands, Address::at(base, offset));
        let is_load = operands[0] == address.into();
        let (prefixed, value) = (PREFIXED.iter().find(|it| it.0 == mnemonic), &operands[usize::from(is_load)]);
        let (Some(&(_, load, store)), &Operand::Register(value), None) = (prefixed, value, address.index) else {
            return self.tabled(mnemonic, operands);
        };
        let (base, offset) = match address.base {
            Base::Absolute => return self.instruction(mnemonic, &at(ZERO, address.offset)),
            Base::Static(symbol) if self.text.is_thread_local(symbol) => {
                if (mnemonic, is_load, address.offset) != ("MOVD", true, 0) {
                    return Err(self.out.mismatch(mnemonic, operands));
                }
                return self.reach_symbol(
                    address,
                    (reloc::TLS_LOCAL_EXEC, reloc::PREFIXED_TLS_LOCAL_EXEC),
                    THREAD,
                    value,
                );
            }
            Base::Register(base) if REACH.contains(&address.offset) && i16::try_from(address.offset).is_err() => {
                (base, address.offset)
            }
            Base::Static(_) => (ZERO, 0),
            _ => return self.tabled(mnemonic, operands),
        };
        let is_symbol = matches!(address.base, Base::Static(_));
        if self.has_prefixes() {
            match is_symbol {
                true => self.link(reloc::RELATIVE_ADDRESS, address)?,
                false => self.keep_prefix_in_line()?,
            }
            let (mut real, name) =
                (at(base, offset), if is_load { format!("PL{load}") } else { format!("PST{store}") });
            real.insert(1, i64::from(is_symbol).into());
            return TABLE.put_as(self.out, (mnemonic, operands), &name, &real);
        }
        // R0 as a base would mean no base.
        let spare = if is_load && value.class == 'R' && value != ZERO { value } else { TEMPORARY };
        let (high, low) = split(offset);
        if !is_load && value == TEMPORARY || TABLE.encode(self.out, mnemonic, &at(spare, address.offset & 3)).is_none()
        {
            return Err(self.out.mismatch(mnemonic, operands));
        }
        if is_symbol {
            let is_aligned = TABLE.encode(self.out, mnemonic, &at(spare, 1)).is_none();
            self.link(if is_aligned { reloc::ALIGNED_ADDRESS } else { reloc::ADDRESS }, address)?;
            self.upper_half(address, ZERO, spare)?;
        } else {
            put!(self, "ADDIS", high, base, spare);
        }
        self.tabled(mnemonic, &at(spare, low))
    }
}
