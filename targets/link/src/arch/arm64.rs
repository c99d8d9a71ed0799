//! arm64.

use super::{Arch, Order, Site, Trampoline, fitting};

// `R_ADDRARM64`, `R_CALLARM64`, `R_ARM64_TLS_LE`, and `R_ARM64_PCREL_LDST8` to `LDST64`.
const ADDRESS: u16 = 3;
const CALL: u16 = 9;
const TLS_LOCAL_EXEC: u16 = 32;
const NARROWEST_ACCESS: u16 = 37;
const WIDEST_ACCESS: u16 = 40;

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = 16;

pub const ARM64: Arch = Arch {
    name: "arm64",
    order: Order::Little,
    pc_quantum: 4,
    function_align: 16,
    data_align: 1,
    padding: 0,
    return_address: 0,
    call_operand: 0,
    no_split_limit: 792,
    elf_machine: 183,
    elf_flags: 0,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[CALL],
    relocate,
    trampoline: Some(Trampoline { kinds: &[CALL], reach: 1 << 27, size: 12, write: trampoline }),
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
