//! ppc64le and ppc64. A static executable has no TOC: before Power10, code holds absolute addresses.

use super::{Arch, Order, Site, Trampoline, fitting};

// `R_ADDRPOWER`, `R_CALLPOWER`, `R_POWER_TLS_LE`, `R_POWER_TLS_LE_TPREL34`, `R_ADDRPOWER_DS` and `R_ADDRPOWER_PCREL34`.
const ADDRESS: u16 = 2;
const CALL: u16 = 11;
const TLS_LOCAL_EXEC: u16 = 46;
const PREFIXED_TLS_LOCAL_EXEC: u16 = 50;
const ALIGNED_ADDRESS: u16 = 51;
const RELATIVE_ADDRESS: u16 = 58;

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = -0x7000;

pub const PPC64LE: Arch = Arch {
    name: "ppc64le",
    order: Order::Little,
    pc_quantum: 4,
    function_align: 16,
    data_align: 1,
    padding: 0,
    return_address: 0,
    call_operand: 0,
    no_split_limit: 800,
    elf_machine: 21,
    // The version of the ELF ABI.
    elf_flags: 2,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[CALL],
    relocate,
    trampoline: Some(Trampoline { kinds: &[CALL], reach: 1 << 25, size: 16, write: trampoline }),
};

/// Under version 1 the entry point is a function descriptor, which the runtime's `_rt0_ppc64_linux` is.
pub const PPC64: Arch = Arch { name: "ppc64", order: Order::Big, elf_flags: 1, ..PPC64LE };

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
