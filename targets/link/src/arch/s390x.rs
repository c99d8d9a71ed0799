//! s390x. Code counts distances in halfwords, so it reaches 4 GiB either way, and only even addresses.

use super::{Arch, Order, Site};
use crate::format::reloc::{CALL, TLS_LOCAL_EXEC};

/// `R_PCRELDBL`.
const RELATIVE_ADDRESS: u16 = 76;
/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = -8;

pub const S390X: Arch = Arch {
    name: "s390x",
    order: Order::Big,
    pc_quantum: 2,
    function_align: 16,
    data_align: 2,
    padding: 0,
    return_address: 0,
    call_operand: 2,
    no_split_limit: 800,
    elf_machine: 22,
    elf_flags: 0,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[CALL],
    relocate,
    trampoline: None,
};

fn relocate(site: &mut Site) -> Option<()> {
    // It counts from the end of the field; the addend takes that back to the start of the instruction.
    let distance = site.distance().wrapping_sub(site.field.len() as i64);
    match site.kind {
        CALL | RELATIVE_ADDRESS if distance % 2 == 0 => site.put_signed(distance / 2),
        TLS_LOCAL_EXEC => site.put_signed(THREAD_LOCAL),
        _ => None,
    }
}
