//! Writes a program as one ELF object. Each section moves as a whole, so offsets within it stay as they are.

use ingot_abi::{WORD, cgo};
use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use rustc_hash::FxHashMap;

use super::super::layout::{BOUNDS, Bin, Section};
use super::super::symbols::Sym;
use super::super::{elf, identity};
use super::{Destination, Fixup, Laid, SECTIONS};
use crate::Error;
use crate::format::{abi, reloc};
use crate::piece::own_flag;

struct Writer<'a> {
    laid: Laid<'a>,
    object: Object<'a>,
    /// By [`Section`], each with the address in the image of its first byte.
    sections: Vec<(SectionId, u64)>,
    thread_local: SymbolId,
    imported: FxHashMap<Sym, SymbolId>,
}

pub(super) fn write(laid: Laid, has_symbols: bool) -> Result<Vec<u8>, Error> {
    let mut object = Object::new(BinaryFormat::Elf, laid.host.architecture, Endianness::Little);
    let sections = SECTIONS.map(|section| add_section(&mut object, laid, section)).into();
    // Without this, the stack would be executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    let notes = object.add_section(Vec::new(), b".note.go.buildid".into(), SectionKind::Note);
    object.section_mut(notes).flags =
        object::SectionFlags::Elf { sh_type: object::elf::SHT_NOTE, sh_flags: object::elf::SHF_ALLOC };
    object.append_section_data(notes, identity::go_note(laid.image.bytes), 4);
    let storage = object.add_section(Vec::new(), b".tbss".into(), SectionKind::UninitializedTls);
    object.append_section_bss(storage, WORD, WORD);
    let thread_local = object.add_symbol(Symbol {
        size: WORD,
        kind: SymbolKind::Tls,
        ..symbol(cgo::THREAD_G.as_bytes(), SymbolScope::Compilation, SymbolSection::Section(storage))
    });

    let mut writer = Writer { laid, object, sections, thread_local, imported: FxHashMap::default() };
    writer.add_exports()?;
    if has_symbols {
        writer.add_symbols();
    }
    let imports = laid.hosting.imports_by_name();
    for fixup in laid.fixups()? {
        writer.add_fixup(&fixup, &imports).ok_or_else(|| laid.cannot_apply(&fixup))?;
    }
    writer.object.write().map_err(|_| Error::TooLarge("the object for the system's linker".into()))
}

fn add_section<'a>(object: &mut Object<'a>, laid: Laid<'a>, section: Section) -> (SectionId, u64) {
    let (name, kind) = match (section, elf::sections()[section as usize].0) {
        (Section::Text, name) => (name, SectionKind::Text),
        // The loader must write their addresses before it makes them read-only.
        (Section::ReadOnly | Section::Tables, _) if laid.hosting.is_position_independent => {
            (".data.rel.ro", SectionKind::ReadOnlyDataWithRel)
        }
        (Section::ReadOnly | Section::Functions | Section::Tables, name) => (name, SectionKind::ReadOnlyData),
        (Section::Bss | Section::ScalarBss, name) => (name, SectionKind::UninitializedData),
        (_, name) => (name, SectionKind::Data),
    };
    let (id, range) = (object.add_section(Vec::new(), name.into(), kind), laid.image.layout.section(section));
    let runs = Bin::ALL.into_iter().filter(|bin| bin.section() == section).flat_map(|bin| laid.image.layout.runs(bin));
    // A trampoline counts in pages, and the last section starts at any word.
    let least = match section {
        Section::Text => 4096,
        Section::Tables => WORD,
        _ => 64,
    };
    let align = runs.map(|run| run.align).fold(least, u64::max);
    let first = range.start - range.start % align;
    if kind.is_bss() {
        object.append_section_bss(id, range.end - first, align);
    } else {
        let content = &laid.image.bytes[laid.in_file(range.start)..][..(range.end - range.start) as usize];
        object.set_section_data(id, [&vec![0; (range.start - first) as usize], content].concat(), align);
    }
    (id, first)
}

fn symbol(name: &[u8], scope: SymbolScope, section: SymbolSection) -> Symbol {
    let (kind, flags) = (SymbolKind::Unknown, SymbolFlags::None);
    Symbol { name: name.into(), value: 0, size: 0, kind, scope, weak: false, section, flags }
}

impl Writer<'_> {
    fn define(&mut self, name: &[u8], scope: SymbolScope, (section, address): (Section, u64), size: u32) -> SymbolId {
        let (id, first) = self.sections[section as usize];
        let kind = if section == Section::Text { SymbolKind::Text } else { SymbolKind::Data };
        let own = symbol(name, scope, SymbolSection::Section(id));
        self.object.add_symbol(Symbol { value: address - first, size: size.into(), kind, ..own })
    }

    fn add_exports(&mut self) -> Result<(), Error> {
        let Laid { program, image, hosting, arch, host } = self.laid;
        for (name, key) in hosting.exported(program.platform) {
            let sym = program.symbols.find(key).expect("an export is live");
            let place = (Section::Text, image.layout.address(sym));
            self.define(name.as_bytes(), SymbolScope::Dynamic, place, program.symbols.piece(sym).size());
        }
        if hosting.library_flag.is_some() {
            let entry = image.layout.address(program.require(&cgo::library_entry(arch.name), abi::STACK)?);
            let list = self.object.add_section(Vec::new(), b".init_array".into(), SectionKind::Data);
            let (sh_type, sh_flags) = (object::elf::SHT_INIT_ARRAY, object::elf::SHF_ALLOC | object::elf::SHF_WRITE);
            self.object.section_mut(list).flags = object::SectionFlags::Elf { sh_type, sh_flags };
            self.object.append_section_data(list, &[0; WORD as usize], WORD);
            let target = self.within(Section::Text, entry);
            self.relocate(list, 0, host.absolute, target);
        }
        Ok(())
    }

    /// They are local, so that a program may have other Go libraries beside this one.
    fn add_symbols(&mut self) {
        let Laid { program, image, .. } = self.laid;
        for (section, [start, end]) in BOUNDS {
            let range = image.layout.section(section);
            for (name, address) in [(start, range.start), (end, range.end)] {
                self.define(name.as_bytes(), SymbolScope::Compilation, (section, address), 0);
            }
        }
        for (bin, sym) in Bin::ALL.into_iter().flat_map(|bin| image.layout.members(bin).map(move |sym| (bin, sym))) {
            let piece = program.symbols.piece(sym);
            if piece.has(own_flag::LISTED) {
                let name = [piece.name(), if piece.has(own_flag::HAS_TWIN) { b".abi0" } else { b"" }].concat();
                let place = (bin.section(), image.layout.address(sym));
                self.define(&name, SymbolScope::Compilation, place, program.symbols.extent(sym).0);
            }
        }
    }

    /// A symbol and an addend.
    fn within(&mut self, section: Section, address: u64) -> (SymbolId, i64) {
        let (id, first) = self.sections[section as usize];
        (self.object.section_symbol(id), (address - first) as i64)
    }

    fn relocate(&mut self, section: SectionId, offset: u64, r_type: object::elf::RelocationType, to: (SymbolId, i64)) {
        let relocation = Relocation { offset, symbol: to.0, addend: to.1, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(section, relocation).expect("ELF takes any relocation of its own");
    }

    fn add_fixup(&mut self, fixup: &Fixup, imports: &FxHashMap<&[u8], &super::HostImport>) -> Option<()> {
        let Laid { program, image, host, .. } = self.laid;
        let (target, offset) = match fixup.destination {
            Destination::Own(section, address) => self.within(section, address),
            Destination::ThreadLocal => (self.thread_local, 0),
            Destination::Host(sym) => {
                let import = imports.get(program.symbols.piece(sym).name())?;
                let name = import.dynamic.as_ref().map_or(import.name.clone(), |(name, _)| name.replace('#', "@"));
                let undefined = symbol(name.as_bytes(), SymbolScope::Dynamic, SymbolSection::Undefined);
                (*self.imported.entry(sym).or_insert_with(|| self.object.add_symbol(undefined)), 0)
            }
        };
        let (id, first) = self.sections[self.laid.section_of(fixup.address)? as usize];
        let absolute = [(0, host.absolute, 0)];
        let parts = match fixup.kind {
            reloc::ADDR if u64::from(fixup.size) == WORD => &absolute,
            kind => (host.translate)(kind, matches!(fixup.destination, Destination::ThreadLocal))?,
        };
        for &(at, r_type, bias) in parts {
            self.relocate(id, fixup.address - first + at, r_type, (target, offset + fixup.addend + bias));
        }
        // Some linkers add to what a field holds.
        let original = fixup.user.map_or(&[][..], |user| {
            let data = program.symbols.piece(user).data();
            data.get((fixup.address - image.layout.address(user)) as usize..).unwrap_or_default()
        });
        let field =
            &mut self.object.section_mut(id).data_mut()[(fixup.address - first) as usize..][..fixup.size.into()];
        for (at, byte) in field.iter_mut().enumerate() {
            *byte = original.get(at).copied().unwrap_or(0);
        }
        Some(())
    }
}
