//! s390x's addresses that fit no form: symbols, large offsets, and blocks of memory.

use ingot_abi::object::reloc;
use ingot_isa::{Address, Base, Operand, Register, Symbol};

use super::{SECOND_TEMPORARY, TABLE, TEMPORARY, Writer};
use crate::emitter::{Outcome, put};
use crate::operand::with_address;
use crate::table::Put;

const MAX_BLOCK: i64 = 256;
/// More would only be a slip, and a great deal of code.
const MAX_CLEARED: i64 = 1 << 24;

fn is_near(offset: i64) -> bool {
    (0..1 << 12).contains(&offset)
}

fn is_reachable(offset: i64) -> bool {
    (-1 << 19..1 << 19).contains(&offset)
}

impl Writer<'_> {
    /// An instruction of six bytes, whose last four count halfwords to the symbol in `operands`.
    pub(super) fn relative(
        &mut self,
        mnemonic: &str,
        operands: &[Operand],
        kind: u16,
        (symbol, offset): (Symbol, i64),
    ) -> Outcome {
        self.out.relocate(2, 4, kind, Some(symbol), offset.wrapping_add(6));
        TABLE.put_unlinked(self.out, mnemonic, operands)
    }

    /// Only an even address can be had. Gives what is left to add.
    fn even_address(&mut self, symbol: Symbol, offset: i64, to: Register) -> Outcome<i64> {
        let even = Address { offset: offset & !1, ..Address::of(symbol) };
        self.relative("LARL", &[even.into(), to.into()], reloc::s390x::RELATIVE_ADDRESS, (symbol, even.offset))?;
        Ok(offset & 1)
    }

    pub(super) fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        let near = match address {
            Address { base: Base::Static(symbol), offset, index: None } if !self.text.is_thread_local(symbol) => {
                match self.even_address(symbol, offset, to)? {
                    0 => return Ok(()),
                    rest => Address::at(to, rest),
                }
            }
            Address { base: Base::Register(base), offset, index: None } if base != TEMPORARY => {
                put!(self, "LGFI", offset, TEMPORARY);
                Address { index: Some(TEMPORARY.into()), ..Address::at(base, 0) }
            }
            _ => address,
        };
        TABLE.put(self.out, "MOVD", &[Operand::AddressOf(near), to.into()])
    }

    /// The distance from the thread pointer is put among the code, and jumped over.
    fn load_thread_offset(&mut self, symbol: Symbol, to: &Operand) -> Outcome {
        let (datum, past) = (self.out.ahead(16), self.out.ahead(24));
        put!(self, "LARL", datum, TEMPORARY);
        put!(self, "MOVD", Address { index: Some(TEMPORARY.into()), ..Address::at(ingot_isa::general(0), 0) }, to);
        put!(self, "JMP", past);
        self.out.relocate(0, 8, reloc::TLS_LOCAL_EXEC, Some(symbol), 0);
        self.instruction("DWORD", &[0.into()])
    }

    pub(super) fn far_access(&mut self, mnemonic: &str, operands: &[Operand], address: Address) -> Outcome {
        let at = |address| with_address(operands, address);
        let is_load = operands[0] == address.into() && mnemonic.contains("MOV");
        let is_free = (is_load || !operands.contains(&TEMPORARY.into())) && address.base != Base::Register(TEMPORARY);
        let fits = TABLE.encode(self.out, mnemonic, &at(Address::at(TEMPORARY, 0))).is_some();
        let indexed = |base| Address { index: Some(TEMPORARY.into()), ..Address::at(base, 0) };
        let near = match (address.base, address.index, operands) {
            _ if !fits => address,
            (Base::Static(symbol), None, [_, to]) if self.text.is_thread_local(symbol) => {
                if mnemonic == "MOVD" && operands[0] == Operand::from(symbol) {
                    return self.load_thread_offset(symbol, to);
                }
                address
            }
            (Base::Static(symbol), None, [Operand::Memory(_) | Operand::Register(_), _])
                if mnemonic.contains("MOV") =>
            {
                if address.offset % 2 == 0 && TABLE.fits_unlinked(self.out, mnemonic, operands) {
                    return self.relative(mnemonic, operands, reloc::s390x::RELATIVE_ADDRESS, (symbol, address.offset));
                } else if operands[0] == TEMPORARY.into() {
                    address
                } else {
                    Address::at(TEMPORARY, self.even_address(symbol, address.offset, TEMPORARY)?)
                }
            }
            (Base::Register(base), None, [Operand::Integer(_), _]) if is_free => {
                if is_reachable(address.offset) {
                    put!(self, "LAY", address, TEMPORARY);
                } else {
                    put!(self, "LGFI", address.offset, TEMPORARY);
                    put!(self, "LA", indexed(base), TEMPORARY);
                }
                Address::at(TEMPORARY, 0)
            }
            (Base::Register(base), index, _)
                if is_free && !is_reachable(address.offset) && index.is_none_or(|it| it.register != TEMPORARY) =>
            {
                put!(self, "LGFI", address.offset, TEMPORARY);
                if let Some(index) = index {
                    put!(self, "LA", indexed(index.register), TEMPORARY);
                }
                indexed(base)
            }
            _ => address,
        };
        TABLE.put(self.out, mnemonic, &at(near))
    }

    /// `MVC` and its like, each of whose addresses has only 12 bits.
    pub(super) fn block(&mut self, mnemonic: &str, length: &Operand, mut from: Address, mut to: Address) -> Outcome {
        let is_same = from == to;
        if !is_near(to.offset) && from.base != Base::Register(TEMPORARY) {
            to = self.move_into(to, TEMPORARY)?;
            from = if is_same { to } else { from };
        }
        if !is_near(from.offset) && to.base != Base::Register(SECOND_TEMPORARY) {
            from = self.move_into(from, SECOND_TEMPORARY)?;
        }
        TABLE.put(self.out, mnemonic, &[length.clone(), from.into(), to.into()])
    }

    fn move_into(&mut self, address: Address, spare: Register) -> Outcome<Address> {
        let Address { base: Base::Register(base), offset, index: None } = address else { return Ok(address) };
        if base != spare {
            put!(self, "MOVD", base, spare);
        }
        put!(self, "AGFI", offset, spare);
        Ok(Address::at(spare, 0))
    }

    pub(super) fn clear(&mut self, mut length: i64, mut at: Address) -> Outcome {
        if !(1..=MAX_CLEARED).contains(&length) || at.index.is_some() || !matches!(at.base, Base::Register(_)) {
            return Err(self.out.mismatch("CLEAR", &[length.into(), at.into()]));
        }
        while length > 0 {
            if !is_reachable(at.offset) {
                at = self.move_into(at, TEMPORARY)?;
            } else if !is_near(at.offset) {
                put!(self, "MOVD", Operand::AddressOf(at), TEMPORARY);
                at = Address::at(TEMPORARY, 0);
            }
            let size = length.min(MAX_BLOCK);
            match size {
                1 | 2 | 4 | 8 => put!(self, ["MOVB", "MOVH", "MOVW", "MOVD"][size.ilog2() as usize], 0, at),
                _ => put!(self, "XC", size, at, at),
            }
            (length, at.offset) = (length - size, at.offset + size);
        }
        Ok(())
    }
}
