//! Copies a symbol's bytes to their place, and fills in the addresses that they hold.

use super::image::Addresses;
use super::reach::Live;
use super::symbols::{Sym, Symbols, View};
use crate::Error;
use crate::format::{reloc, word_at};
use crate::unit::Reloc;

/// Where `g` is kept relative to the thread pointer: on amd64, and on arm64 when C code shares the thread.
const AMD64_THREAD_LOCAL: i64 = -8;
const ARM64_THREAD_LOCAL: i64 = 16;

pub struct Relocator<'s, 'a> {
    pub symbols: &'s Symbols<'a>,
    pub live: &'s Live,
    pub addresses: &'s Addresses,
    /// What four-byte offsets count from, for code and for read-only data.
    pub text: u64,
    pub rodata: u64,
}

impl Relocator<'_, '_> {
    /// `out` is the symbol's own part of the output, which is loaded at `address`.
    pub fn write(&self, view: View, address: u64, out: &mut [u8]) -> Result<(), Error> {
        let data = view.data();
        out.get_mut(..data.len())
            .ok_or(Error::Malformed("a symbol has more bytes than its size"))?
            .copy_from_slice(data);
        for reloc in view.relocs().filter(|reloc| reloc.size != 0) {
            let field = out.get_mut(reloc.offset as usize..).and_then(|rest| rest.get_mut(..reloc.size.into()));
            let site = (address + u64::from(reloc.offset)) as i64;
            field
                .and_then(|field| self.apply(reloc, view.follow(reloc.target), site, field))
                .ok_or_else(|| Error::Relocation { user: view.to_string(), kind: reloc.kind })?;
        }
        Ok(())
    }

    fn apply(&self, reloc: Reloc, target: Option<Sym>, site: i64, field: &mut [u8]) -> Option<()> {
        let is_dead =
            (reloc.is_weak || reloc.kind == reloc::METHOD_OFF) && !target.is_some_and(|sym| self.live.contains(sym));
        let target = match reloc.kind {
            reloc::TLS_LOCAL_EXEC => return put_signed(field, AMD64_THREAD_LOCAL),
            reloc::ARM64_TLS_LOCAL_EXEC => return put_bits(field, 0, ARM64_THREAD_LOCAL, 16, 5),
            _ if !is_dead => target?,
            reloc::METHOD_OFF => return put_signed(field, -1),
            reloc::ADDR_OFF => return put_signed(field, 0),
            reloc::ADDR => self.live.dead_method,
            _ => self.live.dead_initializer,
        };
        let address = (self.addresses.of(target) as i64).wrapping_add(reloc.addend);
        match reloc.kind {
            reloc::ADDR => put_signed(field, address),
            reloc::ADDR_OFF | reloc::METHOD_OFF => {
                let base = if self.addresses.of(target) < self.rodata { self.text } else { self.rodata };
                put_signed(field, address.wrapping_sub(base as i64))
            }
            reloc::CALL | reloc::PC_RELATIVE => put_signed(field, address.wrapping_sub(site + field.len() as i64)),
            reloc::CALL_ARM64 => put_bits(field, 0, fitting(address.wrapping_sub(site), 28)? >> 2, 26, 0),
            reloc::ADDR_ARM64 => page_and_offset(field, address, site, 0),
            reloc::ARM64_ACCESS..=reloc::ARM64_WIDEST_ACCESS => {
                page_and_offset(field, address, site, (reloc.kind - reloc::ARM64_ACCESS).into())
            }
            _ => None,
        }
    }
}

fn fitting(value: i64, bits: u32) -> Option<i64> {
    (value << (64 - bits) >> (64 - bits) == value).then_some(value)
}

fn put_signed(field: &mut [u8], value: i64) -> Option<()> {
    match field.len() {
        8 => field.copy_from_slice(&value.to_le_bytes()),
        4 => field.copy_from_slice(&i32::try_from(value).ok()?.to_le_bytes()),
        _ => return None,
    }
    Some(())
}

/// Puts the low `bits` of `value` into the instruction at `at`, from its bit `low` up.
fn put_bits(field: &mut [u8], at: usize, value: i64, bits: u32, low: u32) -> Option<()> {
    let word = word_at(field, at) | (value as u32 & ((1 << bits) - 1)) << low;
    field.get_mut(at..at + 4)?.copy_from_slice(&word.to_le_bytes());
    Some(())
}

/// An `ADRP`, then an instruction that takes the rest of the address in units of `1 << scale`.
fn page_and_offset(field: &mut [u8], address: i64, site: i64, scale: u32) -> Option<()> {
    let pages = fitting((address >> 12) - (site >> 12), 21).filter(|_| address % (1 << scale) == 0)?;
    put_bits(field, 0, pages, 2, 29)?;
    put_bits(field, 0, pages >> 2, 19, 5)?;
    put_bits(field, 4, (address & 0xfff) >> scale, 12, 10)
}
