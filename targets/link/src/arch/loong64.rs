//! loong64.

use super::{Arch, Order, Site, Trampoline, fitting};

// `R_LOONG64_ADDR_HI` and `LO`, `R_LOONG64_TLS_LE_HI` and `LO`, `R_CALLLOONG64` and `R_JMPLOONG64`.
const PAGE: u16 = 77;
const IN_PAGE: u16 = 78;
const TLS_HIGH: u16 = 80;
const TLS_LOW: u16 = 81;
const CALL: u16 = 82;
const JUMP: u16 = 92;

/// Floats are passed in registers of 64 bits, and relocations are of the second generation.
const ABI: u32 = 0x43;

pub const LOONG64: Arch = Arch {
    name: "loong64",
    order: Order::Little,
    pc_quantum: 4,
    function_align: 16,
    data_align: 1,
    padding: 0,
    return_address: 0,
    call_operand: 0,
    no_split_limit: 800,
    elf_machine: 258,
    elf_flags: ABI,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[CALL],
    relocate,
    trampoline: Some(Trampoline { kinds: &[CALL, JUMP], reach: 1 << 27, size: 12, write: trampoline }),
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
