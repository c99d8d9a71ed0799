//! amd64.

use ingot_abi::layout::Goroutine;
use ingot_abi::{Architecture, WORD};
use object::elf;

use super::{Arch, Site};
use crate::format::reloc::{CALL, PC_RELATIVE, TLS_LOCAL_EXEC};

/// Where `g` is kept relative to the thread pointer.
const THREAD_LOCAL: i64 = -8;

pub(super) const AMD64: Arch = Arch {
    pc_quantum: 1,
    function_align: 32,
    padding: 0xcc,
    return_address: 8,
    call_operand: 1,
    no_split_limit: Goroutine::NO_SPLIT_BYTES - WORD as u32,
    base_address: 0x40_0000,
    page_size: 0x1000,
    ..Arch::usual(Architecture::AMD64, elf::EM_X86_64, &[CALL], relocate)
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL | PC_RELATIVE => site.put_signed(site.distance().wrapping_sub(site.field.len() as i64)),
        TLS_LOCAL_EXEC => site.put_signed(THREAD_LOCAL),
        _ => None,
    }
}
