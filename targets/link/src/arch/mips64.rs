//! mips64 and mips64le. Addresses are absolute, and lie in the lowest 2 GiB.

use ingot_abi::Architecture;
use object::elf;

use super::{Arch, Site, fitting};
use crate::format::reloc::mips64::{CALL, JUMP, LOWER, THREAD_LOCAL, UPPER};

/// The thread pointer is this far past the start of thread-local storage.
const THREAD_BIAS: i64 = 0x7000;
/// MIPS III, with the standard calling sequence.
const LEVEL: u32 = 0x2000_0004;

pub(super) const MIPS64LE: Arch = MIPS64.twin(Architecture::MIPS64LE);

pub(super) const MIPS64: Arch =
    Arch { function_align: 8, elf_flags: LEVEL, ..Arch::usual(Architecture::MIPS64, elf::EM_MIPS, &[CALL], relocate) };

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        // A call stays within the 256 MiB that its delay slot is in.
        CALL | JUMP if site.target >> 28 == (site.address + 4) >> 28 => site.put_bits(0, site.target >> 2, 26, 0),
        UPPER => site.put_bits(0, fitting(site.target.checked_add(0x8000)? >> 16, 16)?, 16, 0),
        LOWER => site.put_bits(0, site.target, 16, 0),
        THREAD_LOCAL => site.put_bits(0, fitting(site.target - THREAD_BIAS, 16)?, 16, 0),
        _ => None,
    }
}
