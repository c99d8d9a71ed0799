//! Copies a symbol's bytes to their place, and fills in the addresses that they hold.

use super::image::Addresses;
use super::reach::Live;
use super::symbols::{Sym, Symbols, View};
use super::trampolines::Trampolines;
use crate::Error;
use crate::arch::{Arch, Site};
use crate::format::reloc;
use crate::unit::{Reference, Reloc};

pub(super) struct Relocator<'s, 'a> {
    pub symbols: &'s Symbols<'a>,
    pub live: &'s Live,
    pub addresses: &'s Addresses,
    pub arch: &'s Arch,
    pub trampolines: &'s Trampolines,
    /// What four-byte offsets count from, for code and for read-only data.
    pub text: u64,
    pub rodata: u64,
}

impl Relocator<'_, '_> {
    /// `out` is the symbol's own part of the output, which is loaded at `address`.
    pub(super) fn write(&self, view: View, address: u64, out: &mut [u8]) -> Result<(), Error> {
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

    fn apply(&self, reloc: Reloc, target: Option<Sym>, address: i64, field: &mut [u8]) -> Option<()> {
        let mut site = Site { kind: reloc.kind, field, address, target: reloc.addend, order: self.arch.order };
        let is_dead =
            (reloc.is_weak || reloc.kind == reloc::METHOD_OFF) && !target.is_some_and(|sym| self.live.contains(sym));
        let target = match (reloc.kind, reloc.target) {
            // Thread-local storage need not be named.
            (_, Reference(0, 0)) if !is_dead => return (self.arch.relocate)(&mut site),
            _ if !is_dead => target?,
            (reloc::METHOD_OFF, _) => return site.put_signed(-1),
            (reloc::ADDR_OFF, _) => return site.put_signed(0),
            (reloc::ADDR, _) => self.live.dead_method,
            _ => self.live.callee(&reloc, target)?,
        };
        site.target = (self.addresses.of(target) as i64).wrapping_add(reloc.addend);
        match reloc.kind {
            reloc::ADDR => site.put_signed(site.target),
            reloc::ADDR_OFF | reloc::METHOD_OFF => {
                let base = if self.addresses.of(target) < self.rodata { self.text } else { self.rodata };
                site.put_signed(site.target.wrapping_sub(base as i64))
            }
            _ => {
                if let Some(trampoline) = self.trampolines.detour(&site, (target, reloc.addend)) {
                    site.target = trampoline as i64;
                }
                (self.arch.relocate)(&mut site)
            }
        }
    }
}
