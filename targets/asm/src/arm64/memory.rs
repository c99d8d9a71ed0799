//! arm64's addresses that fit no form: symbols, and large offsets.

use ingot_abi::object::reloc::arm64 as reloc;
use ingot_isa::{Address, Base, Label, Operand, Register, Symbol};

use super::{TABLE, TEMPORARY, Writer, ZR};
use crate::emitter::{Outcome, put};
use crate::operand::with_address;
use crate::table::Put;

const MAX_HIGH_PART: i64 = 0xfff000;

/// The bytes that a load or store of one register moves.
pub(super) fn access_size(mnemonic: &str) -> Option<i64> {
    match mnemonic {
        "MOVB" | "MOVBU" => Some(1),
        "MOVH" | "MOVHU" => Some(2),
        "MOVW" | "MOVWU" | "FMOVS" | "VMOVS" => Some(4),
        "MOVD" | "FMOVD" | "VMOVD" => Some(8),
        "FMOVQ" | "VMOVQ" => Some(16),
        _ => None,
    }
}

/// A load or store of vectors that moves its base on may say by how much, which is always what it transfers.
pub(super) fn without_stride(mnemonic: &str, operands: &[Operand]) -> Vec<Operand> {
    let element = |suffix: &str| "BHSD".find(suffix.get(..1)?).map(|place| 1_i64 << place);
    let stride = operands.iter().find_map(|operand| match operand {
        Operand::List(all) => {
            let lanes = if mnemonic.contains('R') { 1 } else { all[0].suffix.get(1..)?.parse::<u8>().ok()? };
            Some(element(all[0].suffix)? * i64::from(lanes) * all.len() as i64)
        }
        Operand::Modified(lane) => element(lane.suffix),
        _ => None,
    });
    let plain = |operand: &Operand| match *operand {
        Operand::Memory(address @ Address { index: None, .. }) if Some(address.offset) == stride => {
            Address { offset: 0, ..address }.into()
        }
        _ => operand.clone(),
    };
    operands.iter().map(plain).collect()
}

impl Writer<'_> {
    /// A load or store of one register or two, whose address is the operand at `place`.
    pub(super) fn far_access(
        &mut self,
        mnemonic: &str,
        operands: &[Operand],
        place: usize,
        address: Address,
    ) -> Outcome {
        let at = |address: Address| with_address(operands, address);
        let stores_temporary = match operands[0] {
            Operand::Register(register) => register == TEMPORARY,
            Operand::Pair(first, second) => [first, second].contains(&TEMPORARY),
            _ => false,
        };
        let near = at(Address::at(TEMPORARY, 0));
        if stores_temporary || address.index.is_some() || TABLE.encode(self.out, mnemonic, &near).is_none() {
            return Err(self.out.mismatch(mnemonic, operands));
        }
        let (size, offset) = (access_size(mnemonic), address.offset);
        let base = match address.base {
            Base::Register(base) if base != ZR && i32::try_from(offset).is_ok() => base,
            Base::Static(symbol)
                if self.text.is_thread_local(symbol) && (mnemonic, place, offset) == ("MOVD", 0, 0) =>
            {
                if self.out.dialect.is_for_library {
                    // The linker has it read the variable's offset.
                    self.page_of(symbol, 0, reloc::WIDEST_ACCESS, TEMPORARY)?;
                    return TABLE.put(self.out, mnemonic, &near);
                }
                self.out.relocate(0, 4, reloc::TLS_LOCAL_EXEC, Some(symbol), 0);
                return TABLE.put_as(self.out, (mnemonic, operands), "MOVZ", &[0.into(), operands[1].clone()]);
            }
            Base::Static(symbol) if !self.text.is_thread_local(symbol) => {
                match size
                    .filter(|&size| !mnemonic.starts_with('V') && size <= self.alignment(symbol) && offset % size == 0)
                {
                    Some(size) => {
                        self.page_of(symbol, offset, reloc::NARROWEST_ACCESS + size.ilog2() as u16, TEMPORARY)?
                    }
                    None => self.load_address(address, TEMPORARY)?,
                }
                return TABLE.put(self.out, mnemonic, &near);
            }
            _ => return Err(self.out.mismatch(mnemonic, operands)),
        };
        let reach = MAX_HIGH_PART + 0xfff * size.unwrap_or(1);
        let rest = match size {
            _ if offset.abs() < 4096 => {
                put!(self, if offset < 0 { "SUB" } else { "ADD" }, offset.abs(), base, TEMPORARY);
                Address::at(TEMPORARY, 0)
            }
            Some(size) if self.out.dialect.is_tight && (0..=0xfff + 0xfff * size).contains(&offset) => {
                let high = (offset - 0xfff * size).max(offset % size);
                put!(self, "ADD", high, base, TEMPORARY);
                Address::at(TEMPORARY, offset - high)
            }
            Some(size) if (0..=reach).contains(&offset) && offset % size == 0 => {
                let high = (offset - offset % (4096 * size)).min(MAX_HIGH_PART);
                put!(self, "ADD", high, base, TEMPORARY);
                Address::at(TEMPORARY, offset - high)
            }
            None if (0..=reach).contains(&offset) => {
                put!(self, "ADD", offset & 0xfff, base, TEMPORARY);
                put!(self, "ADD", offset & MAX_HIGH_PART, TEMPORARY);
                Address::at(TEMPORARY, 0)
            }
            Some(_) => {
                self.load_literal(offset, offset < 0, base)?;
                Address { index: Some(TEMPORARY.into()), ..Address::at(base, 0) }
            }
            None => {
                self.load_literal(offset, offset < 0, base)?;
                self.add_temporary(base, TEMPORARY)?;
                Address::at(TEMPORARY, 0)
            }
        };
        TABLE.put(self.out, mnemonic, &at(rest))
    }

    /// What the linker is sure to give a symbol, judged by its size where this file has it.
    fn alignment(&self, symbol: Symbol) -> i64 {
        let variable = self.text.variables.iter().find(|it| it.0 == symbol).map(|it| it.2 as usize);
        let constant = || self.out.code.constants.iter().rfind(|it| it.0 == symbol).map(|it| it.1.len());
        // Since 1.27 Go counts on the linker to align whatever is accessed.
        let size = variable.or_else(constant).filter(|_| !self.out.dialect.is_tight);
        1 << size.unwrap_or(0).trailing_zeros().min(3)
    }

    /// The first of two instructions that one relocation fills in.
    fn page_of(&mut self, symbol: Symbol, offset: i64, kind: u16, to: Register) -> Outcome {
        self.out.relocate(0, 8, kind, Some(symbol), offset);
        TABLE.put_unlinked(self.out, "ADRP", &[Address { offset, ..Address::of(symbol) }.into(), to.into()])
    }

    pub(super) fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        let offset = address.offset;
        match address {
            Address { base: Base::Static(symbol), index: None, .. } if !self.text.is_thread_local(symbol) => {
                self.page_of(symbol, offset, reloc::ADDRESS, to)?;
                put!(self, "ADD", 0, to);
            }
            Address { base: Base::Register(base), index: None, .. } if i32::try_from(offset).is_ok() => {
                let operands = [offset.abs().into(), base.into(), to.into()];
                if TABLE.try_put(self.out, if offset < 0 { "SUB" } else { "ADD" }, &operands) {
                } else if (0..1 << 24).contains(&offset) {
                    put!(self, "ADD", offset & MAX_HIGH_PART, base, to);
                    put!(self, "ADD", offset & 0xfff, to);
                } else {
                    self.load_literal(offset, true, base)?;
                    self.add_temporary(base, to)?;
                }
            }
            _ => return Err(self.out.mismatch("MOVD", &[Operand::AddressOf(address), to.into()])),
        }
        Ok(())
    }

    fn add_temporary(&mut self, base: Register, to: Register) -> Outcome {
        let extended = ingot_isa::Modified { suffix: "UXTX", ..TEMPORARY.into() };
        self.instruction("ADD", &[extended.into(), base.into(), to.into()])
    }

    /// Loads an offset from `base` out of the pool at the function's end.
    fn load_literal(&mut self, value: i64, is_wide: bool, base: Register) -> Outcome {
        if base == TEMPORARY {
            return Err("this offset needs R27, which is its base".into());
        }
        let number = self.pool.iter().position(|literal| literal.0 == value).unwrap_or_else(|| {
            self.pool.push((value, is_wide));
            self.pool.len() - 1
        });
        let mnemonic = if self.pool[number].1 { "MOVD" } else { "MOVWU" };
        TABLE.put(self.out, mnemonic, &[Label::Own("literal", number).into(), TEMPORARY.into()])
    }

    pub(super) fn write_pool(&mut self) -> Outcome {
        let ends = |row: &crate::Row| matches!(row.text.split(' ').next(), Some("JMP" | "RET" | "ERET"));
        if !self.pool.is_empty() && !self.out.code.rows.last().is_some_and(ends) {
            put!(self, "UNDEF");
        }
        for (number, (value, is_wide)) in std::mem::take(&mut self.pool).into_iter().enumerate() {
            self.out.bind(Label::Own("literal", number));
            put!(self, if is_wide { "DWORD" } else { "WORD" }, value);
        }
        Ok(())
    }
}
