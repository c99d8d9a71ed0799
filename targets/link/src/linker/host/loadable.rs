//! Makes a static executable one that the loader relocates and binds to shared libraries, or adds C objects to it.
//!
//! What it adds follows the static file, in one segment of code and one of data.

use std::ops::Range;

use ingot_abi::WORD;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, U16, U32, U64, pod};
use rustc_hash::FxHashMap;

use super::super::layout::Section;
use super::dynamic::{Bindings, Tables};
use super::objects::Objects;
use super::{Destination, Laid};
use crate::Error;
use crate::arch::{Host, Site};
use crate::format::reloc;

/// The file as it grows.
pub(super) struct Output {
    pub bytes: Vec<u8>,
    /// How much further what is added is from address zero than from the start of the file.
    shift: u64,
    /// Those that have been added, by name.
    sections: Vec<(&'static str, SectionHeader64<LE>)>,
    /// How many the static file has.
    pub earlier_sections: usize,
}

impl Output {
    fn end(&self) -> u64 {
        self.bytes.len() as u64 + self.shift
    }

    fn align(&mut self, step: u64) -> u64 {
        self.bytes.resize((self.end().next_multiple_of(step) - self.shift) as usize, 0);
        self.end()
    }

    /// Gives their address.
    pub(super) fn add(&mut self, bytes: &[u8], align: u64) -> u64 {
        let address = self.align(align);
        self.bytes.extend_from_slice(bytes);
        address
    }

    pub(super) fn added(&mut self, range: Range<u64>) -> &mut [u8] {
        &mut self.bytes[(range.start - self.shift) as usize..(range.end - self.shift) as usize]
    }

    /// Names what has been added from `start` on, and gives that section's header and number.
    pub(super) fn name(
        &mut self,
        name: &'static str,
        kind: elf::SectionType,
        start: u64,
    ) -> (&mut SectionHeader64<LE>, u32) {
        let header = SectionHeader64 {
            sh_name: U32::new(LE, 0),
            sh_type: U32::new(LE, kind),
            sh_flags: U64::new(LE, elf::SHF_ALLOC | if name == CODE { elf::SHF_EXECINSTR } else { elf::SHF_WRITE }),
            sh_addr: U64::new(LE, start),
            sh_offset: U64::new(LE, start - self.shift),
            sh_size: U64::new(LE, self.end() - start),
            sh_link: U32::new(LE, 0),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, WORD),
            sh_entsize: U64::new(LE, 0),
        };
        let number = (self.earlier_sections + self.sections.len()) as u32;
        (&mut self.sections.push_mut((name, header)).1, number)
    }

    fn segment(
        &self,
        kind: elf::ProgramType,
        flags: elf::ProgramFlags,
        range: Range<u64>,
        align: u64,
    ) -> ProgramHeader64<LE> {
        segment(kind, flags, range.start - self.shift, range, align)
    }
}

const CODE: &str = ".host.text";
const UNREADABLE: Error = Error::Malformed("the linker cannot read its own executable");

fn segment(
    kind: elf::ProgramType,
    flags: elf::ProgramFlags,
    offset: u64,
    range: Range<u64>,
    align: u64,
) -> ProgramHeader64<LE> {
    let (address, size) = (U64::new(LE, range.start), U64::new(LE, range.end - range.start));
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, flags),
        p_offset: U64::new(LE, offset),
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align: U64::new(LE, align),
    }
}

pub(super) fn write(laid: Laid, objects: &[&[u8]], loader: &str) -> Result<Vec<u8>, Error> {
    let (Laid { program, image, arch, host, hosting }, fixups) = (laid, laid.fixups()?);
    let header = FileHeader64::<LE>::parse(image.bytes).map_err(|_| UNREADABLE)?;
    let (shift, earlier_sections) = (image.shift, header.e_shnum.get(LE).into());
    let mut out = Output { bytes: image.bytes.into(), shift, sections: Vec::new(), earlier_sections };

    let (imports, mut objects) = (hosting.imports_by_name(), Objects::parse(objects, host)?);
    let import_of = |destination| match destination {
        Destination::Host(sym) => Some(imports[program.symbols.piece(sym).name()]),
        _ => None,
    };
    let mut bindings = Bindings::new(host);
    for (name, library) in fixups.iter().filter_map(|fixup| import_of(fixup.destination)?.dynamic.as_ref()) {
        bindings.number(name, library);
    }

    let code = out.align(arch.page_size);
    let stubs = out.add(&vec![0; Host::STUB_SIZE * bindings.count()], 16);
    objects.place(&mut out, true);
    out.name(CODE, elf::SHT_PROGBITS, code);
    let code = code..out.end();
    let data = out.align(arch.page_size);
    let slots = out.add(&vec![0; WORD as usize * bindings.count()], WORD);
    objects.place(&mut out, false);
    out.name(".host.data", elf::SHT_PROGBITS, data);

    let stub_of = |number: usize| stubs + (Host::STUB_SIZE * number) as u64;
    for number in 0..bindings.count() {
        let (address, slot) = (stub_of(number), slots + WORD * number as u64);
        let field = out.added(address..stub_of(number + 1));
        let site = &mut Site { kind: 0, field, address: address as i64, target: slot as i64, order: arch.order };
        (host.stub)(site).ok_or_else(|| Error::TooLarge("the stubs for shared libraries".into()))?;
        bindings.bind(slot, number, 0);
    }
    let mut absolute = objects.relocate(&mut out)?;
    for fixup in &fixups {
        let is_word = fixup.kind == reloc::ADDR && u64::from(fixup.size) == WORD;
        let target = match (fixup.destination, import_of(fixup.destination).map(|it| (&it.name, &it.dynamic))) {
            (_, Some((_, Some((name, library))))) if is_word => {
                let number = bindings.number(name, library);
                bindings.bind(fixup.address, number, fixup.addend);
                continue;
            }
            (_, Some((_, Some((name, library))))) => stub_of(bindings.number(name, library)),
            (_, Some((name, None))) => objects.address(name.as_bytes()).ok_or_else(|| Error::Undefined {
                name: name.clone(),
                user: fixup.user.map(|user| program.symbols.name(user)).unwrap_or_default(),
            })?,
            (Destination::Own(_, address), _) if fixup.kind == reloc::ADDR => address,
            _ => continue,
        };
        let (target, field) = (target as i64 + fixup.addend, &mut out.bytes[laid.in_file(fixup.address)..]);
        let (field, address) = (&mut field[..fixup.size.into()], fixup.address as i64);
        let site = &mut Site { kind: fixup.kind, field, address, target, order: arch.order };
        let is_movable = is_word && laid.section_of(fixup.address) != Some(Section::Text);
        let applied = match fixup.kind {
            reloc::ADDR => site.put_signed(target).filter(|()| is_movable || !hosting.is_position_independent),
            _ => (arch.relocate)(site),
        };
        applied.ok_or_else(|| laid.cannot_apply(fixup))?;
        absolute.extend(is_word.then_some((fixup.address, target)));
    }

    for (address, target) in absolute.into_iter().filter(|_| hosting.is_position_independent) {
        bindings.rebase(address, target);
    }
    let is_dynamic = hosting.is_position_independent || bindings.count() > 0 || !hosting.libraries.is_empty();
    let tables = is_dynamic.then(|| bindings.write(&mut out, hosting, loader));
    let data = data..out.end();
    let segments = segments(laid, header, &out, [code, data], tables)?;
    finish(laid, header, out, &segments)
}

fn segments(
    laid: Laid,
    header: &FileHeader64<LE>,
    out: &Output,
    [code, data]: [Range<u64>; 2],
    tables: Option<Tables>,
) -> Result<Vec<ProgramHeader64<LE>>, Error> {
    let (Laid { image, arch, .. }, writable) = (laid, elf::PF_R | elf::PF_W);
    let earlier = header.program_headers(LE, image.bytes).map_err(|_| UNREADABLE)?.iter().copied();
    let (mut all, mut others): (Vec<_>, Vec<_>) = earlier.partition(|it| it.p_type(LE) == elf::PT_LOAD);
    if laid.hosting.is_position_independent {
        for load in all.iter_mut().filter(|load| load.p_flags(LE) == elf::PF_R) {
            load.p_flags = U32::new(LE, writable);
        }
        // The loader protects whole pages, once it has written to them.
        let constants = image.layout.section(Section::ReadOnly);
        let pages = constants.start..constants.end.next_multiple_of(arch.page_size);
        others.push(segment(elf::PT_GNU_RELRO, elf::PF_R, laid.in_file(pages.start) as u64, pages, 1));
        all[1].p_memsz = others[others.len() - 1].p_memsz;
        all[1].p_filesz = all[1].p_memsz;
    }
    let added = [(elf::PF_R | elf::PF_X, code), (writable, data)].into_iter().filter(|it| !it.1.is_empty());
    all.extend(added.map(|(flags, range)| out.segment(elf::PT_LOAD, flags, range, arch.page_size)));
    all.append(&mut others);
    if let Some(Tables { loader, dynamic }) = tables {
        all.push(out.segment(elf::PT_DYNAMIC, writable, dynamic, WORD));
        // The C library must leave room for `g` where the code expects it.
        all.push(ProgramHeader64 { p_memsz: U64::new(LE, WORD), ..segment(elf::PT_TLS, elf::PF_R, 0, 0..0, WORD) });
        all.insert(0, out.segment(elf::PT_INTERP, elf::PF_R, loader, 1));
        let offset = header.e_phoff.get(LE);
        let (start, size) = (arch.base_address + offset, (all.len() + 1) * size_of::<ProgramHeader64<LE>>());
        all.insert(0, segment(elf::PT_PHDR, elf::PF_R, offset, start..start + size as u64, WORD));
    }
    Ok(all)
}

/// Writes the headers anew, and a table of the sections' names.
fn finish(
    laid: Laid,
    header: &FileHeader64<LE>,
    mut out: Output,
    segments: &[ProgramHeader64<LE>],
) -> Result<Vec<u8>, Error> {
    let earlier = header.sections(LE, laid.image.bytes).map_err(|_| UNREADABLE)?;
    let mut all = Vec::new();
    for section in earlier.iter() {
        let (name, mut section) = (earlier.section_name(LE, section).map_err(|_| UNREADABLE)?, *section);
        let is_relocated = [Section::ReadOnly, Section::Functions, Section::Tables]
            .iter()
            .any(|&it| laid.image.layout.section(it).start == section.sh_addr.get(LE));
        if is_relocated && laid.hosting.is_position_independent {
            section.sh_flags = U64::new(LE, elf::SHF_ALLOC | elf::SHF_WRITE);
        }
        all.push((name, section));
    }
    let start = out.end();
    let names_header = out.name(".shstrtab", elf::SHT_STRTAB, start).0;
    (names_header.sh_flags, names_header.sh_addr) = (U64::new(LE, elf::SectionFlags(0)), U64::new(LE, 0));
    names_header.sh_addralign = U64::new(LE, 1);
    all.extend(out.sections.iter().map(|&(name, section)| (name.as_bytes(), section)));
    let mut offsets: FxHashMap<&[u8], u32> = FxHashMap::default();
    for (name, section) in &mut all {
        let add = || (out.add(&[name, &b"\0"[..]].concat(), 1) - start) as u32;
        section.sh_name = U32::new(LE, *offsets.entry(name).or_insert_with(add));
    }
    let mut all: Vec<SectionHeader64<LE>> = all.into_iter().map(|it| it.1).collect();
    all.last_mut().expect("the names have a section").sh_size = U64::new(LE, out.end() - start);
    let table = out.add(pod::bytes_of_slice(&all), WORD) - out.shift;
    let header = FileHeader64 {
        e_type: U16::new(LE, if laid.hosting.is_position_independent { elf::ET_DYN } else { elf::ET_EXEC }),
        e_phnum: U16::new(LE, segments.len() as u16),
        e_shoff: U64::new(LE, table),
        e_shnum: U16::new(LE, all.len() as u16),
        e_shstrndx: U16::new(LE, elf::SymbolSection(all.len() as u16 - 1)),
        ..*header
    };
    let front = [pod::bytes_of(&header), pod::bytes_of_slice(segments)].concat();
    out.bytes[..front.len()].copy_from_slice(&front);
    Ok(out.bytes)
}
