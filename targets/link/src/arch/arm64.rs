//! arm64.

use ingot_abi::layout::Goroutine;
use ingot_abi::{Architecture, WORD};
use object::elf::{self, RelocationType};

use super::{Arch, Host, Site, Trampoline, fitting};
use crate::format::reloc::arm64::{ADDRESS, CALL, NARROWEST_ACCESS, TLS_LOCAL_EXEC, WIDEST_ACCESS};

/// Where `g` is kept relative to the thread pointer, when C code shares the thread.
const THREAD_LOCAL: i64 = 16;

pub(super) const ARM64: Arch = Arch {
    no_split_limit: Goroutine::NO_SPLIT_BYTES - WORD as u32,
    trampoline: Some(Trampoline { kinds: &[CALL], reach: 1 << 27, size: 12, write: trampoline }),
    host: Some(&HOST),
    ..Arch::usual(Architecture::ARM64, elf::EM_AARCH64, &[CALL], relocate)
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
    page(site)?;
    offset_in_page(site, 4, scale)
}

fn page(site: &mut Site) -> Option<()> {
    let pages = fitting((site.target >> 12) - (site.address >> 12), 21)?;
    site.put_bits(0, pages, 2, 29)?;
    site.put_bits(0, pages >> 2, 19, 5)
}

fn offset_in_page(site: &mut Site, at: usize, scale: u32) -> Option<()> {
    let offset = Some(site.target & 0xfff).filter(|offset| offset % (1 << scale) == 0)?;
    site.put_bits(at, offset >> scale, 12, 10)
}

/// `MOVD $callee, R16` and `JMP (R16)`.
fn trampoline(site: &mut Site) -> Option<()> {
    site.put_words(&[0x9000_0010, 0x9100_0210, 0xd61f_0200])?;
    page_and_offset(site, 0)
}

const HOST: Host = Host {
    architecture: object::Architecture::Aarch64,
    loaders: ["/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"],
    absolute: elf::R_AARCH64_ABS64,
    relative: elf::R_AARCH64_RELATIVE,
    translate,
    apply,
    stub,
};

const PAGE: (u64, RelocationType, i64) = (0, elf::R_AARCH64_ADR_PREL_PG_HI21, 0);
/// By the logarithm of the size of the access.
static ACCESSES: [[(u64, RelocationType, i64); 2]; 5] = [
    [PAGE, (4, elf::R_AARCH64_LDST8_ABS_LO12_NC, 0)],
    [PAGE, (4, elf::R_AARCH64_LDST16_ABS_LO12_NC, 0)],
    [PAGE, (4, elf::R_AARCH64_LDST32_ABS_LO12_NC, 0)],
    [PAGE, (4, elf::R_AARCH64_LDST64_ABS_LO12_NC, 0)],
    [PAGE, (4, elf::R_AARCH64_LDST128_ABS_LO12_NC, 0)],
];

fn translate(kind: u16, is_thread_local: bool) -> Option<&'static [(u64, RelocationType, i64)]> {
    Some(match (kind, is_thread_local) {
        (CALL, false) => &[(0, elf::R_AARCH64_CALL26, 0)],
        (ADDRESS, false) => &[PAGE, (4, elf::R_AARCH64_ADD_ABS_LO12_NC, 0)],
        (NARROWEST_ACCESS..=WIDEST_ACCESS, false) => &ACCESSES[usize::from(kind - NARROWEST_ACCESS)],
        (WIDEST_ACCESS, true) => {
            &[(0, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, 0), (4, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, 0)]
        }
        (TLS_LOCAL_EXEC, _) => &[(0, elf::R_AARCH64_TLSLE_MOVW_TPREL_G0, 0)],
        _ => return None,
    })
}

fn apply(kind: RelocationType, site: &mut Site) -> Option<()> {
    match kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => site.put_bits(0, fitting(site.distance(), 28)? >> 2, 26, 0),
        elf::R_AARCH64_PREL32 => site.put_word(0, i32::try_from(site.distance()).ok()? as u32),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page(site),
        elf::R_AARCH64_ADD_ABS_LO12_NC => offset_in_page(site, 0, 0),
        _ => offset_in_page(site, 0, ACCESSES.iter().position(|access| access[1].1 == kind)? as u32),
    }
}

/// `MOVD slot, R16` and `JMP (R16)`.
fn stub(site: &mut Site) -> Option<()> {
    site.put_words(&[0x9000_0010, 0xf940_0210, 0xd61f_0200])?;
    page_and_offset(site, 3)
}
