//! arm64.

use ingot_abi::layout::Goroutine;
use ingot_abi::{Architecture, WORD};
use object::elf;

use super::{Arch, Site, Trampoline, fitting};
use crate::format::reloc::arm64::{ADDRESS, CALL, NARROWEST_ACCESS, TLS_LOCAL_EXEC, WIDEST_ACCESS};

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = 16;

pub(super) const ARM64: Arch = Arch {
    no_split_limit: Goroutine::NO_SPLIT_BYTES - WORD as u32,
    trampoline: Some(Trampoline { kinds: &[CALL], reach: 1 << 27, size: 12, write: trampoline }),
    ..Arch::usual(Architecture::ARM64, elf::EM_AARCH64, &[CALL], relocate)
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL => site.put_bits(0, fitting(site.distance(), 28)? >> 2, 26, 0),
        ADDRESS => page_and_offset(site, 0),
        NARROWEST_ACCESS..=WIDEST_ACCESS => page_and_offset(site, (site.kind - NARROWEST_ACCESS).into()),
        TLS_LOCAL_EXEC => site.put_bits(0, THREAD_LOCAL, 16, 5),
        _ => None,
    }
}

/// An `ADRP`, then an instruction that takes the rest of the address in units of `1 << scale`.
fn page_and_offset(site: &mut Site, scale: u32) -> Option<()> {
    let target = site.target;
    let pages = fitting((target >> 12) - (site.address >> 12), 21).filter(|_| target % (1 << scale) == 0)?;
    site.put_bits(0, pages, 2, 29)?;
    site.put_bits(0, pages >> 2, 19, 5)?;
    site.put_bits(4, (target & 0xfff) >> scale, 12, 10)
}

/// `MOVD $callee, R16` and `JMP (R16)`.
fn trampoline(site: &mut Site) -> Option<()> {
    site.put_words(&[0x9000_0010, 0x9100_0210, 0xd61f_0200])?;
    page_and_offset(site, 0)
}
