//! amd64.

use super::{Arch, Order, Site};
use crate::format::reloc::{CALL, PC_RELATIVE, TLS_LOCAL_EXEC};

/// Where `g` is kept relative to the thread pointer.
const THREAD_LOCAL: i64 = -8;

pub const AMD64: Arch = Arch {
    name: "amd64",
    order: Order::Little,
    pc_quantum: 1,
    function_align: 32,
    data_align: 1,
    padding: 0xcc,
    return_address: 8,
    call_operand: 1,
    no_split_limit: 792,
    elf_machine: 62,
    elf_flags: 0,
    base_address: 0x40_0000,
    page_size: 0x1000,
    calls: &[CALL],
    relocate,
    trampoline: None,
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL | PC_RELATIVE => site.put_signed(site.distance().wrapping_sub(site.field.len() as i64)),
        TLS_LOCAL_EXEC => site.put_signed(THREAD_LOCAL),
        _ => None,
    }
}
