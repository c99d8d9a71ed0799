//! Wraps an image as an ELF executable: headers before it, and a symbol table and section headers after it.

use std::ops::Range;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{Endianness, U16, U32, U64};

use super::image::{Addresses, BOUNDS, Image, SECTION_COUNT, Section};
use super::symbols::{Sym, Symbols};
use crate::arch::Order;
use crate::format::abi;

const SYMBOL_SIZE: usize = size_of::<Sym64<Endianness>>();

/// The name, type and flags of each [`Section`], in its order. Go's tools look for two of these by name.
fn sections() -> [(&'static str, elf::SectionType, elf::SectionFlags); SECTION_COUNT] {
    let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
    [
        (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
        (".go.buildinfo", elf::SHT_PROGBITS, writable),
        (".noptrdata", elf::SHT_PROGBITS, writable),
        (".data", elf::SHT_PROGBITS, writable),
        (".bss", elf::SHT_NOBITS, writable),
        (".noptrbss", elf::SHT_NOBITS, writable),
        (".gopclntab", elf::SHT_PROGBITS, elf::SHF_ALLOC),
        (".go.tables", elf::SHT_PROGBITS, elf::SHF_ALLOC),
    ]
}

fn endianness(order: Order) -> Endianness {
    if order == Order::Big { Endianness::Big } else { Endianness::Little }
}

/// Adds a name to a string table, and gives its offset.
fn intern(strings: &mut Vec<u8>, parts: &[&[u8]]) -> u32 {
    let offset = strings.len() as u32;
    for part in parts {
        strings.extend_from_slice(part);
    }
    strings.push(0);
    offset
}

pub(super) fn finish(mut image: Image, entry: Sym) -> Vec<u8> {
    let mut out = std::mem::take(&mut image.bytes);
    let endian = endianness(image.arch.order);
    let (entries, mut strings) = image.symbol_table.take().map_or((None, vec![0]), |it| (Some(it.entries), it.strings));
    let mut headers = vec![section_header(endian, 0, elf::SHT_NULL, 0..0, 0)];
    for ((name, kind, flags), range) in sections().into_iter().zip(&image.sections) {
        let name = intern(&mut strings, &[name.as_bytes()]);
        let offset = file_offset(&image, range.start);
        headers.push(SectionHeader64 {
            sh_flags: U64::new(endian, flags),
            sh_addr: U64::new(endian, range.start),
            ..section_header(endian, name, kind, offset..offset + range.end - range.start, 8)
        });
    }
    if let Some(entries) = entries {
        let name = intern(&mut strings, &[b".symtab"]);
        let start = out.len() as u64;
        out.resize(out.len() + SYMBOL_SIZE, 0);
        for (section, [first, last]) in BOUNDS {
            for (name, address) in [(first, image.section(section).start), (last, image.section(section).end)] {
                put_symbol(&mut out, endian, intern(&mut strings, &[name.as_bytes()]), section as usize, address, 0);
            }
        }
        out.extend_from_slice(&entries);
        headers.push(SectionHeader64 {
            // Its names are in the next section, and every symbol but the null one is global.
            sh_link: U32::new(endian, headers.len() as u32 + 1),
            sh_info: U32::new(endian, 1),
            sh_entsize: U64::new(endian, SYMBOL_SIZE as u64),
            ..section_header(endian, name, elf::SHT_SYMTAB, start..out.len() as u64, 8)
        });
    }
    // Sections and symbols share one table of names.
    let name = intern(&mut strings, &[b".strtab"]);
    let start = out.len() as u64;
    out.extend_from_slice(&strings);
    headers.push(section_header(endian, name, elf::SHT_STRTAB, start..out.len() as u64, 1));
    out.resize(out.len().next_multiple_of(8), 0);

    let segments = segments(&image);
    let header = file_header(&image, entry, segments.len() as u16, out.len() as u64, headers.len() as u16);
    let front = [bytes_of(&header), bytes_of_slice(&segments)].concat();
    out[..front.len()].copy_from_slice(&front);
    out.extend_from_slice(bytes_of_slice(&headers));
    out
}

fn file_offset(image: &Image, address: u64) -> u64 {
    let is_late = address >= image.section(Section::Functions).start;
    address - image.arch.base_address - if is_late { image.gap } else { 0 }
}

/// For a section that is not loaded.
fn section_header(
    endian: Endianness,
    name: u32,
    kind: elf::SectionType,
    in_file: Range<u64>,
    align: u64,
) -> SectionHeader64<Endianness> {
    SectionHeader64 {
        sh_name: U32::new(endian, name),
        sh_type: U32::new(endian, kind),
        sh_flags: U64::new(endian, elf::SectionFlags(0)),
        sh_addr: U64::new(endian, 0),
        sh_offset: U64::new(endian, in_file.start),
        sh_size: U64::new(endian, in_file.end - in_file.start),
        sh_link: U32::new(endian, 0),
        sh_info: U32::new(endian, 0),
        sh_addralign: U64::new(endian, align),
        sh_entsize: U64::new(endian, 0),
    }
}

/// The segments' headers follow it, and the last section holds the sections' names.
fn file_header(
    image: &Image,
    entry: Sym,
    segment_count: u16,
    section_headers: u64,
    section_count: u16,
) -> FileHeader64<Endianness> {
    let endian = endianness(image.arch.order);
    let own_size = size_of::<FileHeader64<Endianness>>() as u16;
    FileHeader64 {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: if endian == Endianness::Big { elf::ELFDATA2MSB } else { elf::ELFDATA2LSB },
            version: elf::EV_CURRENT,
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(endian, elf::ET_EXEC),
        e_machine: U16::new(endian, image.arch.elf_machine),
        e_version: U32::new(endian, elf::EV_CURRENT.0.into()),
        e_entry: U64::new(endian, image.addresses.of(entry)),
        e_phoff: U64::new(endian, own_size.into()),
        e_shoff: U64::new(endian, section_headers),
        e_flags: U32::new(endian, elf::FileFlags(image.arch.elf_flags)),
        e_ehsize: U16::new(endian, own_size),
        e_phentsize: U16::new(endian, size_of::<ProgramHeader64<Endianness>>() as u16),
        e_phnum: U16::new(endian, segment_count),
        e_shentsize: U16::new(endian, size_of::<SectionHeader64<Endianness>>() as u16),
        e_shnum: U16::new(endian, section_count),
        e_shstrndx: U16::new(endian, elf::SymbolSection(section_count - 1)),
    }
}

/// What the kernel loads, and then the permissions of the stack.
fn segments(image: &Image) -> [ProgramHeader64<Endianness>; 5] {
    let endian = endianness(image.arch.order);
    let start = |section| image.section(section).start;
    let end = |section| image.section(section).end;
    // The addresses are the first, the end of what the file holds, and the end in memory.
    let segment = |kind, permissions, offset, [first, file_end, end]: [u64; 3], align| ProgramHeader64 {
        p_type: U32::new(endian, kind),
        p_flags: U32::new(endian, permissions),
        p_offset: U64::new(endian, offset),
        p_vaddr: U64::new(endian, first),
        p_paddr: U64::new(endian, first),
        p_filesz: U64::new(endian, file_end - first),
        p_memsz: U64::new(endian, end - first),
        p_align: U64::new(endian, align),
    };
    let load = |permissions, first, last_in_file, last| {
        let addresses = [first, end(last_in_file), end(last)];
        segment(elf::PT_LOAD, permissions, file_offset(image, first), addresses, image.arch.page_size)
    };
    [
        load(elf::PF_R | elf::PF_X, image.arch.base_address, Section::Text, Section::Text),
        load(elf::PF_R, start(Section::ReadOnly), Section::ReadOnly, Section::ReadOnly),
        load(elf::PF_R | elf::PF_W, start(Section::BuildInfo), Section::Data, Section::ScalarBss),
        load(elf::PF_R, start(Section::Functions), Section::Tables, Section::Tables),
        segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, [0; 3], 8),
    ]
}

fn put_symbol(out: &mut Vec<u8>, endian: Endianness, name: u32, section: usize, address: u64, size: u32) {
    let kind = if section == Section::Text as usize { elf::STT_FUNC } else { elf::STT_OBJECT };
    out.extend_from_slice(bytes_of(&Sym64 {
        st_name: U32::new(endian, name),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
        st_other: elf::SymbolOther(0),
        st_shndx: U16::new(endian, elf::SymbolSection(section as u16 + 1)),
        st_value: U64::new(endian, address),
        st_size: U64::new(endian, size.into()),
    }));
}

/// Functions and variables. Descriptors, strings and the like are too many to be of use.
pub(super) struct SymbolTable {
    entries: Vec<u8>,
    strings: Vec<u8>,
}

impl SymbolTable {
    pub(super) fn of(symbols: &Symbols, members: &[Vec<Sym>], addresses: &Addresses, order: Order) -> Self {
        let room = 2 * members[Section::Text as usize].len();
        let mut entries = Vec::with_capacity(room * SYMBOL_SIZE);
        let mut strings = Vec::with_capacity(room * 32);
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
                put_symbol(&mut entries, endianness(order), name, section, addresses.of(sym), symbols.extent(sym).0);
            }
        }
        Self { entries, strings }
    }
}
