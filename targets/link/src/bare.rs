//! An executable of a few functions and one block of data, without a runtime. The prover runs instructions in it.

use ingot_ssa::Symbol;
use ingot_targets::Reloc;
use object::elf;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::arch::{Arch, Order, Site};
use crate::format::reloc;
use crate::tables::reloc_kind;

/// Where the data is loaded.
pub const DATA_ADDRESS: u64 = 0x2000_0000;
/// The headers come first, in a page of their own. The code follows the data.
const PAGE: usize = 0x1_0000;
const ALIGN: usize = 64;
const HEADER_SIZE: u16 = 64;
const SEGMENT_HEADER_SIZE: u16 = 56;

pub struct Routine<'a> {
    pub symbol: Symbol,
    pub bytes: &'a [u8],
    /// To other routines and to constants.
    pub relocs: &'a [Reloc],
}

/// It starts at the first routine.
pub fn executable(arch: &str, routines: &[Routine], data: &[u8]) -> Result<Vec<u8>, Error> {
    let arch = Arch::of(&format!("go object linux {arch}"))?;
    let base = DATA_ADDRESS - PAGE as u64;
    let mut image = [&vec![0; PAGE], data].concat();
    // An emulator translates code again whenever its page is written.
    image.resize(image.len().next_multiple_of(PAGE), 0);
    let entry = base + image.len() as u64;
    let referred = routines.iter().flat_map(|routine| routine.relocs).filter_map(|reloc| reloc.target);
    let constants = referred.filter_map(|symbol| Some((symbol, symbol.content()?)));
    let mut offsets = FxHashMap::default();
    for (symbol, bytes) in routines.iter().map(|routine| (routine.symbol, routine.bytes)).chain(constants) {
        offsets.entry(symbol).or_insert_with(|| {
            let offset = image.len();
            image.extend_from_slice(bytes);
            image.resize(image.len().next_multiple_of(ALIGN), 0);
            offset
        });
    }
    for routine in routines {
        for reloc in routine.relocs.iter().filter(|reloc| reloc.size != 0) {
            let (kind, start) = (reloc_kind(reloc.kind), offsets[&routine.symbol] + reloc.offset as usize);
            let field = &mut image[start..][..reloc.size.into()];
            let applied = reloc.target.and_then(|target| offsets.get(&target)).and_then(|&offset| {
                let (address, target) = (base as i64 + start as i64, base as i64 + offset as i64 + reloc.addend);
                let mut site = Site { kind, field, address, target, order: arch.order };
                if kind == reloc::ADDR { site.put_signed(target) } else { (arch.relocate)(&mut site) }
            });
            applied.ok_or_else(|| Error::Relocation { user: routine.symbol.name().into(), kind })?;
        }
    }
    let headers = headers(arch, base, entry, image.len() as u64);
    image[..headers.len()].copy_from_slice(&headers);
    Ok(image)
}

/// For one segment, which is the whole file.
fn headers(arch: &Arch, base: u64, entry: u64, size: u64) -> Vec<u8> {
    const IDENTITY_SIZE: usize = 16;
    const EXECUTABLE: u16 = 2;
    const LOADED: u32 = 1;
    const ALL_RIGHTS: u32 = 7;
    let (order, is_big) = (arch.order, arch.order == Order::Big);
    let halves = |halves: &[u16]| -> Vec<u8> {
        halves.iter().flat_map(|half| if is_big { half.to_be_bytes() } else { half.to_le_bytes() }).collect()
    };
    // 64 bits, the byte order, and the format's version.
    let mut out = [&elf::ELFMAG[..], &[2, 1 + u8::from(is_big), 1]].concat();
    out.resize(IDENTITY_SIZE, 0);
    out.extend(halves(&[EXECUTABLE, arch.elf_machine.0]));
    order.put_words(&mut out, [1]);
    order.put_longs(&mut out, [entry, HEADER_SIZE.into(), 0]);
    order.put_words(&mut out, [arch.elf_flags]);
    out.extend(halves(&[HEADER_SIZE, SEGMENT_HEADER_SIZE, 1, 0, 0, 0]));
    order.put_words(&mut out, [LOADED, ALL_RIGHTS]);
    order.put_longs(&mut out, [0, base, base, size, size, PAGE as u64]);
    out
}
