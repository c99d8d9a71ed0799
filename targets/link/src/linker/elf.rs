//! Wraps an image as an ELF executable: headers before it, and a symbol table and section headers after it.

use std::ops::Range;

use super::image::{Addresses, BOUNDS, Image, SECTION_COUNT, Section};
use super::symbols::{Sym, Symbols};
use crate::arch::Order;
use crate::format::abi;

const HEADER_SIZE: u16 = 64;
const SEGMENT_HEADER_SIZE: u16 = 56;
const SECTION_HEADER_SIZE: u16 = 64;
const SYMBOL_SIZE: u64 = 24;

// Segment types and permissions.
const LOAD: u32 = 1;
const GNU_STACK: u32 = 0x6474_e551;
const R: u32 = 4;
const W: u32 = 2;
const X: u32 = 1;

// Section types and flags.
const BITS: u32 = 1;
const SYMBOLS: u32 = 2;
const STRINGS: u32 = 3;
const NO_BITS: u32 = 8;
const READ_ONLY: u64 = 2;
const WRITABLE: u64 = READ_ONLY | 1;
const CODE: u64 = READ_ONLY | 4;

const GLOBAL_OBJECT: u8 = 0x11;
const GLOBAL_FUNCTION: u8 = 0x12;

/// In the order of [`Section`]. Go's tools look for two of these by name.
const SECTIONS: [(&str, u32, u64); SECTION_COUNT] = [
    (".text", BITS, CODE),
    (".rodata", BITS, READ_ONLY),
    (".go.buildinfo", BITS, WRITABLE),
    (".noptrdata", BITS, WRITABLE),
    (".data", BITS, WRITABLE),
    (".bss", NO_BITS, WRITABLE),
    (".noptrbss", NO_BITS, WRITABLE),
    (".gopclntab", BITS, READ_ONLY),
    (".go.tables", BITS, READ_ONLY),
];

/// Adds a name to a string table, and gives its offset.
fn intern(strings: &mut Vec<u8>, parts: &[&[u8]]) -> u32 {
    let offset = strings.len() as u32;
    parts.iter().for_each(|part| strings.extend_from_slice(part));
    strings.push(0);
    offset
}

pub fn finish(mut image: Image, entry: Sym) -> Vec<u8> {
    let (mut out, order) = (std::mem::take(&mut image.bytes), image.arch.order);
    let (entries, mut strings) = image.symbol_table.take().map_or((None, vec![0]), |it| (Some(it.entries), it.strings));
    let mut headers = vec![0; SECTION_HEADER_SIZE.into()];
    let mut describe = |name: u32, kind, flags, address, Range { start, end }: Range<u64>| {
        // The symbol table names the strings' section, which comes last, and its first global symbol.
        let (links, item_size) =
            if kind == SYMBOLS { ([SECTION_COUNT as u32 + 2, 1], SYMBOL_SIZE) } else { ([0, 0], 0) };
        order.put_words(&mut headers, [name, kind]);
        order.put_longs(&mut headers, [flags, address, start, end - start]);
        order.put_words(&mut headers, links);
        order.put_longs(&mut headers, [if kind == STRINGS { 1 } else { 8 }, item_size]);
    };
    for ((name, kind, flags), range) in SECTIONS.into_iter().zip(&image.sections) {
        let offset = file_offset(&image, range.start);
        describe(
            intern(&mut strings, &[name.as_bytes()]),
            kind,
            flags,
            range.start,
            offset..offset + range.end - range.start,
        );
    }
    if let Some(entries) = entries {
        let (name, start) = (intern(&mut strings, &[b".symtab"]), out.len() as u64);
        out.resize(out.len() + SYMBOL_SIZE as usize, 0);
        for (section, [first, last]) in BOUNDS {
            for (name, address) in [(first, image.section(section).start), (last, image.section(section).end)] {
                put_symbol(&mut out, order, intern(&mut strings, &[name.as_bytes()]), section as usize, address, 0);
            }
        }
        out.extend_from_slice(&entries);
        describe(name, SYMBOLS, 0, 0, start..out.len() as u64);
    }
    // Sections and symbols share one table of names.
    let (name, start) = (intern(&mut strings, &[b".strtab"]), out.len() as u64);
    out.extend_from_slice(&strings);
    describe(name, STRINGS, 0, 0, start..out.len() as u64);
    out.resize(out.len().next_multiple_of(8), 0);

    let section_count = (headers.len() / usize::from(SECTION_HEADER_SIZE)) as u16;
    let front = front(&image, image.addresses.of(entry), out.len() as u64, section_count);
    out[..front.len()].copy_from_slice(&front);
    out.extend_from_slice(&headers);
    out
}

fn file_offset(image: &Image, address: u64) -> u64 {
    let is_late = address >= image.section(Section::Functions).start;
    address - image.arch.base_address - if is_late { image.gap } else { 0 }
}

/// The file's header, and the segments for the kernel to load.
fn front(image: &Image, entry: u64, section_headers: u64, section_count: u16) -> Vec<u8> {
    let (start, end) = (|section| image.section(section).start, |section| image.section(section).end);
    // Permissions, the first address, the end of what the file holds, and the end in memory.
    let segments = [
        (R | X, image.arch.base_address, end(Section::Text), end(Section::Text)),
        (R, start(Section::ReadOnly), end(Section::ReadOnly), end(Section::ReadOnly)),
        (R | W, start(Section::BuildInfo), end(Section::Data), end(Section::ScalarBss)),
        (R, start(Section::Functions), end(Section::Tables), end(Section::Tables)),
    ];
    // 64 bits, the byte order, version 1; then an executable for this machine, version 1 again.
    let order = image.arch.order;
    let mut out =
        [b"\x7fELF\x02", &[1 + order as u8, 1][..], &[0; 9], &order.half(2), &order.half(image.arch.elf_machine)]
            .concat();
    order.put_words(&mut out, [1]);
    order.put_longs(&mut out, [entry, HEADER_SIZE.into(), section_headers]);
    order.put_words(&mut out, [image.arch.elf_flags]);
    let sizes = [HEADER_SIZE, SEGMENT_HEADER_SIZE, segments.len() as u16 + 1, SECTION_HEADER_SIZE];
    out.extend(sizes.into_iter().chain([section_count, section_count - 1]).flat_map(|half| order.half(half)));
    for (permissions, address, file_end, end) in segments {
        order.put_words(&mut out, [LOAD, permissions]);
        let offset = file_offset(image, address);
        order.put_longs(&mut out, [offset, address, address, file_end - address, end - address, image.arch.page_size]);
    }
    order.put_words(&mut out, [GNU_STACK, R | W]);
    order.put_longs(&mut out, [0, 0, 0, 0, 0, 8]);
    out
}

fn put_symbol(out: &mut Vec<u8>, order: Order, name: u32, section: usize, address: u64, size: u32) {
    let info = if section == Section::Text as usize { GLOBAL_FUNCTION } else { GLOBAL_OBJECT };
    let ([a, b, c, d], [e, f]) = (order.word(name), order.half(section as u16 + 1));
    out.extend_from_slice([[a, b, c, d, info, 0, e, f], order.long(address), order.long(size.into())].as_flattened());
}

/// Functions and variables. Descriptors, strings and the like are too many to be of use.
pub struct SymbolTable {
    entries: Vec<u8>,
    strings: Vec<u8>,
}

impl SymbolTable {
    pub fn of(symbols: &Symbols, members: &[Vec<Sym>], addresses: &Addresses, order: Order) -> Self {
        let room = 2 * members[Section::Text as usize].len();
        let (mut entries, mut strings) =
            (Vec::with_capacity(room * SYMBOL_SIZE as usize), Vec::with_capacity(room * 32));
        strings.push(0);
        for (section, members) in members.iter().enumerate() {
            for &sym in members {
                let view = symbols.view(sym);
                if !view.symbol.is_listed {
                    continue;
                }
                let name = view.name();
                let has_twin = || {
                    str::from_utf8(name)
                        .is_ok_and(|name| symbols.find(name, abi::INTERNAL).is_some_and(|twin| twin != sym))
                };
                let is_marked = view.is_text() && view.symbol.abi == abi::STACK && has_twin();
                let name = intern(&mut strings, &[name, if is_marked { b".abi0" } else { b"" }]);
                put_symbol(&mut entries, order, name, section, addresses.of(sym), symbols.extent(sym).0);
            }
        }
        Self { entries, strings }
    }
}
