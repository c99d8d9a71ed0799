//! riscv64.

use ingot_abi::Architecture;
use object::elf;

use super::{Arch, Site, Trampoline, fitting};
use crate::format::reloc::riscv64::{FAR_CALL, LOAD, NEAR_CALL, STORE, TLS_LOCAL_EXEC};

/// Floats are passed in registers of 64 bits.
const DOUBLE_FLOAT_ABI: u32 = 0x4;

pub(super) const RISCV64: Arch = Arch {
    pc_quantum: 2,
    function_align: 8,
    elf_flags: DOUBLE_FLOAT_ABI,
    trampoline: Some(Trampoline { kinds: &[NEAR_CALL], reach: 1 << 20, size: 8, write: trampoline }),
    ..Arch::usual(Architecture::RISCV64, elf::EM_RISCV, &[NEAR_CALL, FAR_CALL], relocate)
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        NEAR_CALL => {
            let distance = fitting(site.distance(), 21)?;
            let fields = [(20, 1, 31), (1, 10, 21), (11, 1, 20), (12, 8, 12)];
            fields.into_iter().try_for_each(|(from, bits, low)| site.put_bits(0, distance >> from, bits, low))
        }
        FAR_CALL | LOAD => upper_and_lower(site, site.distance()),
        STORE => {
            let distance = site.distance();
            upper(site, distance)?;
            site.put_bits(4, distance >> 5, 7, 25)?;
            site.put_bits(4, distance, 5, 7)
        }
        TLS_LOCAL_EXEC => upper_and_lower(site, site.target),
        _ => None,
    }
}

/// An `AUIPC` or a `LUI`. The instruction after it adds twelve bits with a sign.
fn upper(site: &mut Site, value: i64) -> Option<()> {
    site.put_bits(0, fitting(value.checked_add(0x800)? >> 12, 20)?, 20, 12)
}

fn upper_and_lower(site: &mut Site, value: i64) -> Option<()> {
    upper(site, value)?;
    site.put_bits(4, value, 12, 20)
}

/// `AUIPC` into X31, and a jump from there.
fn trampoline(site: &mut Site) -> Option<()> {
    site.put_words(&[0x0000_0f97, 0x000f_8067])?;
    upper_and_lower(site, site.distance())
}
