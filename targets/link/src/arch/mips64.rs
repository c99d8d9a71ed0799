//! mips64 and mips64le. Addresses are absolute, and lie in the lowest 2 GiB.

use super::{Arch, Order, Site, fitting};

// `R_ADDRMIPS`, `R_CALLMIPS`, `R_JMPMIPS`, `R_ADDRMIPSU` and `R_ADDRMIPSTLS`.
const LOWER: u16 = 4;
const CALL: u16 = 12;
const JUMP: u16 = 30;
const UPPER: u16 = 93;
const THREAD_LOCAL: u16 = 94;

/// The thread pointer is this far past the start of thread-local storage.
const THREAD_BIAS: i64 = 0x7000;
/// MIPS III, with the standard calling sequence.
const LEVEL: u32 = 0x2000_0004;

pub const MIPS64LE: Arch = Arch { name: "mips64le", order: Order::Little, ..MIPS64 };

pub const MIPS64: Arch = Arch {
    name: "mips64",
    order: Order::Big,
    pc_quantum: 4,
    function_align: 8,
    data_align: 1,
    padding: 0,
    return_address: 0,
    call_operand: 0,
    no_split_limit: 800,
    elf_machine: 8,
    elf_flags: LEVEL,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[CALL],
    relocate,
    trampoline: None,
};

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
