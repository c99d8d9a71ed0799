//! riscv64.

use super::{Arch, Order, Site, Trampoline, fitting};

// `R_RISCV_JAL`, `R_RISCV_CALL`, `R_RISCV_PCREL_ITYPE`, `R_RISCV_PCREL_STYPE` and `R_RISCV_TLS_LE`.
const NEAR_CALL: u16 = 59;
const FAR_CALL: u16 = 61;
const LOAD: u16 = 62;
const STORE: u16 = 63;
const TLS_LOCAL_EXEC: u16 = 65;

/// Floats are passed in registers of 64 bits.
const DOUBLE_FLOAT_ABI: u32 = 0x4;

pub const RISCV64: Arch = Arch {
    name: "riscv64",
    order: Order::Little,
    pc_quantum: 2,
    function_align: 8,
    data_align: 1,
    padding: 0,
    return_address: 0,
    call_operand: 0,
    no_split_limit: 800,
    elf_machine: 243,
    elf_flags: DOUBLE_FLOAT_ABI,
    base_address: 0x1_0000,
    page_size: 0x1_0000,
    calls: &[NEAR_CALL, FAR_CALL],
    relocate,
    trampoline: Some(Trampoline { kinds: &[NEAR_CALL], reach: 1 << 20, size: 8, write: trampoline }),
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
