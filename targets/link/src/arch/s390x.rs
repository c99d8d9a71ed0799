//! s390x. Code counts distances in halfwords, so it reaches 4 GiB either way, and only even addresses.

use ingot_abi::Architecture;
use object::elf;

use super::{Arch, Site};
use crate::format::reloc::s390x::RELATIVE_ADDRESS;
use crate::format::reloc::{CALL, TLS_LOCAL_EXEC};

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = -8;

pub(super) const S390X: Arch = Arch {
    pc_quantum: 2,
    data_align: 2,
    call_operand: 2,
    ..Arch::usual(Architecture::S390X, elf::EM_S390, &[CALL], relocate)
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
