//! ppc64le and ppc64. A static executable has no TOC: before Power10, code holds absolute addresses.

use ingot_abi::Architecture;
use object::elf;

use super::{Arch, Site, Trampoline, fitting};
use crate::format::reloc::ppc64::{
    ADDRESS, ALIGNED_ADDRESS, CALL, PREFIXED_TLS_LOCAL_EXEC, RELATIVE_ADDRESS, TLS_LOCAL_EXEC,
};

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = -0x7000;

pub(super) const PPC64LE: Arch = Arch {
    // The version of the ELF ABI.
    elf_flags: 2,
    trampoline: Some(Trampoline { kinds: &[CALL], reach: 1 << 25, size: 16, write: trampoline }),
    ..Arch::usual(Architecture::PPC64LE, elf::EM_PPC64, &[CALL], relocate)
};

/// Its version depends on the release. Under version 1 the entry point is a function descriptor, which that release's
/// `_rt0_ppc64_linux` is.
pub(super) const PPC64: Arch = PPC64LE.twin(Architecture::PPC64);

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL => site.put_bits(0, fitting(site.distance(), 26)? >> 2, 24, 2),
        ADDRESS => in_halves(site, site.target, 0),
        ALIGNED_ADDRESS => in_halves(site, site.target, 2),
        RELATIVE_ADDRESS => with_prefix(site, site.distance()),
        TLS_LOCAL_EXEC => in_halves(site, THREAD_LOCAL, 0),
        PREFIXED_TLS_LOCAL_EXEC => with_prefix(site, THREAD_LOCAL),
        _ => None,
    }
}

/// An `ADDIS`, then an instruction that adds the signed lower half. Its lowest `kept` bits are part of its opcode.
fn in_halves(site: &mut Site, value: i64, kept: u32) -> Option<()> {
    let upper = fitting(value.wrapping_add(0x8000) >> 16, 16).filter(|_| value % (1 << kept) == 0)?;
    site.put_bits(0, upper, 16, 0)?;
    site.put_bits(4, value >> kept, 16 - kept, kept)
}

fn with_prefix(site: &mut Site, value: i64) -> Option<()> {
    site.put_bits(0, fitting(value, 34)? >> 16, 18, 0)?;
    site.put_bits(4, value, 16, 0)
}

/// `MOVD $callee, R12`, `MOVD R12, CTR` and `JMP CTR`.
fn trampoline(site: &mut Site) -> Option<()> {
    site.put_words(&[0x3d80_0000, 0x398c_0000, 0x7d89_03a6, 0x4e80_0420])?;
    in_halves(site, site.target, 0)
}
