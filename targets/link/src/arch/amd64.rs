//! amd64.

use ingot_abi::layout::Goroutine;
use ingot_abi::{Architecture, WORD};
use object::elf::{self, RelocationType};

use super::{Arch, Host, Site};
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
    host: Some(&HOST),
    ..Arch::usual(Architecture::AMD64, elf::EM_X86_64, &[CALL], relocate)
};

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        CALL | PC_RELATIVE => site.put_signed(site.distance().wrapping_sub(site.field.len() as i64)),
        TLS_LOCAL_EXEC => site.put_signed(THREAD_LOCAL),
        _ => None,
    }
}

const HOST: Host = Host {
    architecture: object::Architecture::X86_64,
    loaders: ["/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"],
    absolute: elf::R_X86_64_64,
    relative: elf::R_X86_64_RELATIVE,
    translate,
    apply,
    stub,
};

/// ELF counts from the start of a field, and Go from its end.
fn translate(kind: u16, is_thread_local: bool) -> Option<&'static [(u64, RelocationType, i64)]> {
    Some(match (kind, is_thread_local) {
        (CALL, false) => &[(0, elf::R_X86_64_PLT32, -4)],
        (PC_RELATIVE, false) => &[(0, elf::R_X86_64_PC32, -4)],
        (PC_RELATIVE, true) => &[(0, elf::R_X86_64_GOTTPOFF, -4)],
        (TLS_LOCAL_EXEC, _) => &[(0, elf::R_X86_64_TPOFF32, 0)],
        _ => return None,
    })
}

fn apply(kind: RelocationType, site: &mut Site) -> Option<()> {
    match kind {
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => site.put_word(0, i32::try_from(site.distance()).ok()? as u32),
        _ => None,
    }
}

/// `JMP *slot(PC)`.
fn stub(site: &mut Site) -> Option<()> {
    site.field.fill(0xcc);
    site.field[..2].copy_from_slice(&[0xff, 0x25]);
    site.put_word(2, i32::try_from(site.distance() - 6).ok()? as u32)
}
