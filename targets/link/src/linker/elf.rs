//! Wraps an image as an ELF executable: headers before it, and a symbol table and section headers after it.

use std::ops::Range;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{Endianness, U16, U32, U64};

use super::layout::{BOUNDS, Layout, SECTION_COUNT, Section};
use crate::arch::{Arch, Order};

pub(super) const SYMBOL_SIZE: usize = size_of::<Sym64<Endianness>>();
const SEGMENT_COUNT: usize = 6;
/// As many as an executable for the loader has.
const SEGMENT_ROOM: usize = 13;
/// The file's header, and those of its segments.
pub(super) const FRONT_SIZE: usize =
    size_of::<FileHeader64<Endianness>>() + SEGMENT_ROOM * size_of::<ProgramHeader64<Endianness>>();

/// The name, type and flags of each [`Section`], in its order. Go's tools look for two of these by name.
pub(super) fn sections() -> [(&'static str, elf::SectionType, elf::SectionFlags); SECTION_COUNT] {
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
fn intern(strings: &mut Vec<u8>, name: &str) -> u32 {
    strings.extend(name.bytes().chain([0]));
    (strings.len() - name.len() - 1) as u32
}

/// All of the ELF format that belongs to no run.
pub(super) struct Frame {
    arch: Arch,
    sections: [Range<u64>; SECTION_COUNT],
    /// How much further the two last sections are from address zero than from the start of the file.
    shift: u64,
    notes_size: u64,
    /// The start of the one table of names, which sections and symbols share.
    pub names: Vec<u8>,
    /// The offsets there of each section's name, and then of the two tables' own and of the notes'.
    section_names: Vec<u32>,
    /// The offset of each debug section's name, and its place in the file.
    debug: Vec<(u32, Range<usize>)>,
    /// The start of the symbol table. Empty if there is none.
    pub entries: Vec<u8>,
}

impl Frame {
    pub(super) fn new(
        layout: &Layout,
        arch: &Arch,
        shift: u64,
        notes_size: usize,
        strip: bool,
        debug: &[(&str, Range<usize>)],
    ) -> Self {
        let (mut names, mut entries) = (vec![0], Vec::new());
        let all = sections().map(|section| section.0).into_iter().chain([".symtab", ".strtab", ".note.go.buildid"]);
        let section_names = all.map(|name| intern(&mut names, name)).collect();
        let debug = debug.iter().map(|(name, range)| (intern(&mut names, name), range.clone())).collect();
        if !strip {
            entries.resize(SYMBOL_SIZE, 0);
            for (section, [first, last]) in BOUNDS {
                for (name, address) in [(first, layout.section(section).start), (last, layout.section(section).end)] {
                    entries.extend(symbol(arch.order, intern(&mut names, name), section, address, 0));
                }
            }
        }
        Self {
            arch: *arch,
            sections: layout.sections.clone(),
            shift,
            notes_size: notes_size as u64,
            names,
            section_names,
            debug,
            entries,
        }
    }

    fn section(&self, section: Section) -> Range<u64> {
        self.sections[section as usize].clone()
    }

    fn file_offset(&self, address: u64) -> u64 {
        address - if address >= self.section(Section::Functions).start { self.shift } else { self.arch.base_address }
    }

    /// The front of the file, and the sections' headers, which stand at `end`.
    pub(super) fn headers(
        &self,
        entry: u64,
        names: Range<usize>,
        entries: Range<usize>,
        end: usize,
    ) -> (Vec<u8>, Vec<u8>) {
        let endian = endianness(self.arch.order);
        let long = |range: Range<usize>| range.start as u64..range.end as u64;
        let mut headers = vec![section_header(endian, 0, elf::SHT_NULL, 0..0, 0)];
        for (((_, kind, flags), range), &name) in sections().into_iter().zip(&self.sections).zip(&self.section_names) {
            let offset = self.file_offset(range.start);
            headers.push(SectionHeader64 {
                sh_flags: U64::new(endian, flags),
                sh_addr: U64::new(endian, range.start),
                ..section_header(endian, name, kind, offset..offset + range.end - range.start, 8)
            });
        }
        let notes = FRONT_SIZE as u64..FRONT_SIZE as u64 + self.notes_size;
        headers.push(SectionHeader64 {
            sh_flags: U64::new(endian, elf::SHF_ALLOC),
            sh_addr: U64::new(endian, self.arch.base_address + notes.start),
            ..section_header(endian, self.section_names[SECTION_COUNT + 2], elf::SHT_NOTE, notes, 4)
        });
        for (name, range) in &self.debug {
            headers.push(section_header(endian, *name, elf::SHT_PROGBITS, long(range.clone()), 1));
        }
        if !entries.is_empty() {
            headers.push(SectionHeader64 {
                // Its names are in the next section, and every symbol but the null one is global.
                sh_link: U32::new(endian, headers.len() as u32 + 1),
                sh_info: U32::new(endian, 1),
                sh_entsize: U64::new(endian, SYMBOL_SIZE as u64),
                ..section_header(endian, self.section_names[SECTION_COUNT], elf::SHT_SYMTAB, long(entries), 8)
            });
        }
        headers.push(section_header(endian, self.section_names[SECTION_COUNT + 1], elf::SHT_STRTAB, long(names), 1));
        let header = file_header(&self.arch, entry, end as u64, headers.len() as u16);
        ([bytes_of(&header), bytes_of_slice(&segments(self))].concat(), bytes_of_slice(&headers).to_vec())
    }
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
fn file_header(arch: &Arch, entry: u64, section_headers: u64, section_count: u16) -> FileHeader64<Endianness> {
    let endian = endianness(arch.order);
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
        e_machine: U16::new(endian, arch.elf_machine),
        e_version: U32::new(endian, elf::EV_CURRENT.0.into()),
        e_entry: U64::new(endian, entry),
        e_phoff: U64::new(endian, own_size.into()),
        e_shoff: U64::new(endian, section_headers),
        e_flags: U32::new(endian, elf::FileFlags(arch.elf_flags)),
        e_ehsize: U16::new(endian, own_size),
        e_phentsize: U16::new(endian, size_of::<ProgramHeader64<Endianness>>() as u16),
        e_phnum: U16::new(endian, SEGMENT_COUNT as u16),
        e_shentsize: U16::new(endian, size_of::<SectionHeader64<Endianness>>() as u16),
        e_shnum: U16::new(endian, section_count),
        e_shstrndx: U16::new(endian, elf::SymbolSection(section_count - 1)),
    }
}

/// What the kernel loads, the notes, and the permissions of the stack.
fn segments(frame: &Frame) -> [ProgramHeader64<Endianness>; SEGMENT_COUNT] {
    let endian = endianness(frame.arch.order);
    let start = |section| frame.section(section).start;
    let end = |section| frame.section(section).end;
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
        segment(elf::PT_LOAD, permissions, frame.file_offset(first), addresses, frame.arch.page_size)
    };
    let notes = frame.arch.base_address + FRONT_SIZE as u64;
    [
        load(elf::PF_R | elf::PF_X, frame.arch.base_address, Section::Text, Section::Text),
        load(elf::PF_R, start(Section::ReadOnly), Section::ReadOnly, Section::ReadOnly),
        load(elf::PF_R | elf::PF_W, start(Section::BuildInfo), Section::Data, Section::ScalarBss),
        load(elf::PF_R, start(Section::Functions), Section::Tables, Section::Tables),
        segment(
            elf::PT_NOTE,
            elf::PF_R,
            FRONT_SIZE as u64,
            [0, frame.notes_size, frame.notes_size].map(|it| notes + it),
            4,
        ),
        segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, [0; 3], 8),
    ]
}

pub(super) fn symbol(order: Order, name: u32, section: Section, address: u64, size: u32) -> [u8; SYMBOL_SIZE] {
    let (endian, kind) = (endianness(order), if section == Section::Text { elf::STT_FUNC } else { elf::STT_OBJECT });
    let entry = Sym64 {
        st_name: U32::new(endian, name),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
        st_other: elf::SymbolOther(0),
        st_shndx: U16::new(endian, elf::SymbolSection(section as u16 + 1)),
        st_value: U64::new(endian, address),
        st_size: U64::new(endian, size.into()),
    };
    crate::format::bytes_at(bytes_of(&entry), 0)
}
