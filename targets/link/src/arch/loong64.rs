//! loong64.

use ingot_abi::Architecture;
use object::elf;

use super::{Arch, Site, Trampoline, fitting};
use crate::format::reloc::loong64::{CALL, IN_PAGE, JUMP, PAGE, TLS_HIGH, TLS_LOW};

/// Floats are passed in registers of 64 bits, and relocations are of the second generation.
const ABI: u32 = 0x43;

pub(super) const LOONG64: Arch = Arch {
    elf_flags: ABI,
    trampoline: Some(Trampoline { kinds: &[CALL, JUMP], reach: 1 << 27, size: 12, write: trampoline }),
    ..Arch::usual(Architecture::LOONG64, elf::EM_LOONGARCH, &[CALL], relocate)
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL | JUMP => {
            let distance = fitting(site.distance(), 28)?;
            site.put_bits(0, distance >> 2, 16, 10)?;
            site.put_bits(0, distance >> 18, 10, 0)
        }
        PAGE => page(site),
        IN_PAGE | TLS_LOW => site.put_bits(0, site.target, 12, 10),
        TLS_HIGH => site.put_bits(0, site.target >> 12, 20, 5),
        _ => None,
    }
}

/// A `PCALAU12I`. The instruction after it adds twelve bits with a sign.
fn page(site: &mut Site) -> Option<()> {
    site.put_bits(0, fitting((site.target.checked_add(0x800)? >> 12) - (site.address >> 12), 20)?, 20, 5)
}

/// `MOVV $callee, R30` and `JMP (R30)`.
fn trampoline(site: &mut Site) -> Option<()> {
    site.put_words(&[0x1a00_001e, 0x02c0_03de, 0x4c00_03c0])?;
    page(site)?;
    site.put_bits(4, site.target, 12, 10)
}
