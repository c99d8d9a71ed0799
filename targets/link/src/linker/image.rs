//! Gives every live symbol an address, and fills the program's memory: code, data, and the runtime's view of both.
//!
//! Invariant: a symbol with bytes stands as far into the file as its address is from the base address.

use std::ops::Range;

use ingot_abi::names::linker;
use ingot_abi::{ModuleField, Record, Release, WORD};

use super::elf::SymbolTable;
use super::functions::{self, Tables};
use super::links::Links;
use super::pieces::Pieces;
use super::reach::Live;
use super::relocate::Relocator;
use super::symbols::{Sym, Symbols, natural_alignment};
use super::trampolines::{self, Trampolines};
use super::{Settings, fips, globals, init, stack};
use crate::Error;
use crate::arch::Arch;
use crate::format::{MAX_SIZE, abi, aux, kind, put_varint};

/// In order of address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Text,
    ReadOnly,
    BuildInfo,
    ScalarData,
    Data,
    Bss,
    ScalarBss,
    /// The linker's own read-only tables. They come last, since their sizes follow from all other addresses.
    Functions,
    Tables,
}

pub(super) const SECTION_COUNT: usize = Section::Tables as usize + 1;
/// Room for the ELF header and the program headers.
const HEADERS_SIZE: u64 = 4096;

pub(super) struct Addresses(Vec<u64>);

impl Addresses {
    pub(super) fn of(&self, sym: Sym) -> u64 {
        self.0[sym.index()]
    }
}

pub(super) struct Image {
    pub arch: Arch,
    pub bytes: Vec<u8>,
    pub sections: [Range<u64>; SECTION_COUNT],
    pub members: [Vec<Sym>; SECTION_COUNT],
    pub addresses: Addresses,
    /// How much further the two last sections are from the base address than from the start of the file.
    pub gap: u64,
    pub symbol_table: Option<SymbolTable>,
    trampolines: Trampolines,
    /// Set where the runtime walks over them, so that they had to be laid out together.
    gathered: Option<Links>,
}

/// The symbols that mark where sections start and end.
pub(super) const BOUNDS: [(Section, [&str; 2]); 8] = [
    (Section::Text, linker::TEXT),
    (Section::ReadOnly, linker::READ_ONLY),
    (Section::ReadOnly, linker::TYPES),
    (Section::ScalarData, linker::SCALAR_DATA),
    (Section::Data, linker::DATA),
    (Section::Bss, linker::BSS),
    (Section::ScalarBss, linker::SCALAR_BSS),
    (Section::Functions, linker::FUNCTION_TABLES),
];

/// The variables that the runtime declares and the linker gives a value.
struct Presets<'s> {
    module: Sym,
    module_layout: Record<ModuleField>,
    last_module: Option<Sym>,
    runtime_tasks: Option<Sym>,
    /// Set if nothing can read a memory profile.
    no_profile: Option<Sym>,
    fips: Option<Sym>,
    strings: Vec<(Sym, &'s [u8])>,
}

impl<'s> Presets<'s> {
    fn find(symbols: &Symbols, live: &Live, release: &Release, settings: &Settings<'s>) -> Result<Self, Error> {
        let variable = |name| symbols.find(name, abi::STACK).filter(|&sym| live.contains(sym));
        let mut strings = Vec::new();
        for &(name, value) in settings.strings {
            let Some(sym) = symbols.find(name, abi::STACK) else { continue };
            match symbols.view(sym).first_aux(aux::GO_TYPE).map(|descriptor| descriptor.name()) {
                Some(b"type:string") => strings.extend(live.contains(sym).then_some((sym, value))),
                Some(_) => return Err(Error::NotAString(name.to_owned())),
                None => {}
            }
        }
        let profiles = symbols.find(linker::READ_MEMORY_PROFILE, abi::INTERNAL).is_none_or(|sym| live.contains(sym));
        let module =
            variable(linker::FIRST_MODULE).filter(|&sym| u64::from(symbols.extent(sym).0) == release.module.bytes());
        Ok(Self {
            module: module.ok_or(Error::Malformed("the runtime's module data is not that of its release"))?,
            module_layout: release.module,
            last_module: variable(linker::LAST_MODULE),
            runtime_tasks: variable(linker::RUNTIME_TASKS),
            no_profile: variable(linker::NO_MEMORY_PROFILE).filter(|_| !profiles),
            fips: variable(linker::FIPS_RECORD),
            strings,
        })
    }

    fn section(&self, sym: Sym) -> Option<Section> {
        if [Some(self.module), self.last_module, self.runtime_tasks, self.no_profile, self.fips].contains(&Some(sym)) {
            return Some(Section::ScalarData);
        }
        self.strings.iter().any(|string| string.0 == sym).then_some(Section::Data)
    }
}

pub(super) fn build(
    symbols: &Symbols,
    live: &Live,
    init: &init::Order,
    arch: Arch,
    release: &Release,
    settings: &Settings,
) -> Result<Image, Error> {
    let presets = Presets::find(symbols, live, release, settings)?;
    let build_info = build_info(settings, arch);
    let mut image = Image::lay_out(symbols, live, &presets, arch, build_info.len() as u64)?;
    image.put(image.section(Section::BuildInfo).start, &build_info);

    let gathered = image.gathered.take();
    let (text, rodata) = (image.section(Section::Text), image.section(Section::ReadOnly).start);
    let (addresses, trampolines) = (&image.addresses, &image.trampolines);
    let relocator = Relocator { symbols, live, addresses, arch: &arch, trampolines, text: text.start, rodata };
    let members = &image.members;
    let functions = &members[Section::Text as usize];
    let in_file =
        |range: Range<u64>| (range.start - arch.base_address) as usize..(range.end - arch.base_address) as usize;
    image.bytes[in_file(text.clone())].fill(arch.padding);
    let pieces = Pieces::cut(&members[..Section::Bss as usize], &mut image.bytes, &relocator);
    // These share nothing that they write. Each thread goes on with the pieces that are left.
    let (checked, tables, links, symbol_table) = std::thread::scope(|scope| {
        let tables = scope.spawn(|| {
            let tables = functions::build(&relocator, functions, text.end, arch, settings.goroot);
            pieces.fill(&relocator);
            tables
        });
        let links = gathered.unwrap_or_else(|| Links::among(symbols, &members[Section::ReadOnly as usize]));
        let listed = (!settings.strip).then(|| SymbolTable::of(symbols, members, addresses, arch.order));
        let checked = stack::check(symbols, functions, arch);
        pieces.fill(&relocator);
        (checked, tables.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), links, listed)
    });
    let filled = checked.and(pieces.finish());
    let code = &mut image.bytes[..in_file(text.clone()).end];
    let filled = filled.and_then(|()| trampolines.write(code, |sym| addresses.of(sym), &arch));
    let tables = tables?;
    filled?;
    image.symbol_table = symbol_table;
    image.describe(symbols, &presets, init, &tables, &links)?;
    Ok(image)
}

/// What `go version -m` reads.
fn build_info(settings: &Settings, arch: Arch) -> Vec<u8> {
    // The size of a pointer, and flags: that the strings follow in place, and the byte order.
    let mut info = b"\xff Go buildinf:".to_vec();
    info.extend([WORD as u8, 2 | arch.order as u8]);
    info.resize(32, 0);
    for name in [linker::BUILD_VERSION, linker::BUILD_INFO] {
        let value = settings.strings.iter().rfind(|string| string.0 == name).map_or(&[][..], |string| string.1);
        put_varint(&mut info, value.len() as u64);
        info.extend_from_slice(value);
    }
    info.resize(info.len().next_multiple_of(16), 0);
    info
}

impl Image {
    pub(super) fn section(&self, section: Section) -> Range<u64> {
        self.sections[section as usize].clone()
    }

    fn lay_out(symbols: &Symbols, live: &Live, presets: &Presets, arch: Arch, info_size: u64) -> Result<Self, Error> {
        let mut members: [Vec<Sym>; SECTION_COUNT] = Default::default();
        for sym in live.iter() {
            let section = match symbols.view(sym).symbol.kind {
                kind::TEXT | kind::FIPS_TEXT => Section::Text,
                kind::READ_ONLY | kind::FIPS_READ_ONLY => Section::ReadOnly,
                kind::SCALAR_DATA | kind::FIPS_SCALAR_DATA => presets.section(sym).unwrap_or(Section::ScalarData),
                kind::DATA | kind::FIPS_DATA => presets.section(sym).unwrap_or(Section::Data),
                kind::BSS => presets.section(sym).unwrap_or(Section::Bss),
                kind::SCALAR_BSS => presets.section(sym).unwrap_or(Section::ScalarBss),
                _ => continue,
            };
            members[section as usize].push(sym);
        }
        let is_walked = presets.module_layout.field(ModuleField::TypeLinks).is_none();
        let gathered = is_walked.then(|| Links::gather(symbols, &mut members[Section::ReadOnly as usize]));
        let gathered_count = gathered.as_ref().map_or(0, Links::count);

        let mut addresses = vec![0; symbols.count()];
        let mut sections: [Range<u64>; SECTION_COUNT] = Default::default();
        let mut next = arch.base_address + HEADERS_SIZE;
        let mut trampolines = Trampolines::default();
        use Section::*;
        for section in [Text, ReadOnly, BuildInfo, ScalarData, Data, Bss, ScalarBss] {
            let starts_segment = matches!(section, ReadOnly | BuildInfo);
            let start = next.next_multiple_of(if starts_segment { arch.page_size } else { 64 });
            // To the runtime, a descriptor or a name at offset zero is none.
            next = start + if section == BuildInfo { info_size } else { u64::from(section == ReadOnly) };
            for (index, &sym) in members[section as usize].iter().enumerate() {
                let (size, align) = match (section, symbols.extent(sym)) {
                    (ReadOnly, (size, _)) if index < gathered_count => (size, WORD as u32),
                    (Text, extent) => arch.code_extent(extent),
                    (_, (size, 0)) => (size, natural_alignment(size).max(arch.data_align)),
                    (_, (size, align)) => (size, align.max(arch.data_align)),
                };
                addresses[sym.index()] = next.next_multiple_of(align.into());
                next = addresses[sym.index()] + u64::from(size);
            }
            if section == Text {
                let text = trampolines::Text { symbols, live, functions: &members[Text as usize], span: start..next };
                (trampolines, next) = Trampolines::plan(&text, &mut addresses, &arch);
            }
            if matches!(section, Data | Bss) {
                next = start + (next - start).next_multiple_of(globals::MASK_SPAN);
            }
            if next - start > MAX_SIZE {
                return Err(Error::TooLarge("one section of the program".to_owned()));
            }
            sections[section as usize] = start..next;
        }

        let bound = |name: &[u8]| {
            let ends = BOUNDS[..BOUNDS.len() - 1].iter().flat_map(|&(section, [start, end])| {
                [(start, sections[section as usize].start), (end, sections[section as usize].end)]
            });
            ends.chain([(linker::END, next)]).find(|bound| bound.0.as_bytes() == name).map(|bound| bound.1)
        };
        for &(sym, user) in &live.undefined {
            let (view, user) = (symbols.view(sym), symbols.view(user));
            let undefined = || Error::Undefined { name: view.to_string(), user: user.to_string() };
            addresses[sym.index()] = bound(view.name()).ok_or_else(undefined)?;
        }
        let loaded = sections[Data as usize].end - arch.base_address;
        // With room for the tables that follow, so that adding them moves nothing.
        let size = loaded.next_multiple_of(arch.page_size) as usize;
        let mut bytes = Vec::with_capacity(size * 5 / 2);
        bytes.resize(size, 0);
        let gap = next.next_multiple_of(arch.page_size) - arch.base_address - bytes.len() as u64;
        Ok(Self {
            arch,
            bytes,
            sections,
            members,
            addresses: Addresses(addresses),
            gap,
            symbol_table: None,
            trampolines,
            gathered,
        })
    }

    /// Writes the checksum of the symbols from `first` on into `record`.
    pub(super) fn seal(&mut self, record: Sym, first: Sym) {
        let covered = [Section::Text, Section::ReadOnly].map(|section| {
            let (members, end) = (&self.members[section as usize], self.section(section).end);
            let own = members.iter().rev().take_while(|&&sym| sym >= first);
            own.last().map_or(end, |&sym| self.addresses.of(sym))..end
        });
        let address = self.addresses.of(record);
        self.put(address, &fips::record(address, covered, &self.bytes, self.arch.base_address, self.arch.order));
    }

    fn put(&mut self, address: u64, bytes: &[u8]) {
        self.bytes[(address - self.arch.base_address) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The address of the next table.
    fn end(&self) -> u64 {
        self.arch.base_address + self.gap + self.bytes.len() as u64
    }

    /// Adds a table after all else, and gives its address.
    fn append(&mut self, bytes: &[u8]) -> u64 {
        let address = self.end();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        address
    }

    /// Adds a table of `count` items, and gives a Go slice of it.
    fn append_slice(&mut self, bytes: &[u8], count: usize) -> [u64; 3] {
        [self.append(bytes), count as u64, count as u64]
    }

    fn append_addresses(&mut self, targets: &[Sym]) -> [u64; 3] {
        self.append_slice(&self.arch.order.longs(targets.iter().map(|&sym| self.addresses.of(sym))), targets.len())
    }

    fn append_pointer_program(&mut self, symbols: &Symbols, section: Section) -> Result<u64, Error> {
        let (Range { start, end }, variables) = (self.section(section), &self.members[section as usize]);
        Ok(self.append(&globals::pointer_program(
            symbols,
            &self.addresses,
            variables,
            start,
            end - start,
            self.arch.order,
        )?))
    }

    /// Adds the runtime's tables, and sets the variables through which it finds them.
    fn describe(
        &mut self,
        symbols: &Symbols,
        presets: &Presets,
        init: &init::Order,
        tables: &Tables,
        Links { types, itabs }: &Links,
    ) -> Result<(), Error> {
        let order = self.arch.order;
        let header = self.append(&tables.header(self.arch));
        let [names, file_index, files, pc_tables, records, funcdata, buckets] =
            tables.parts().map(|part| self.append_slice(part, part.len()));
        let tables_start = self.end();
        self.sections[Section::Functions as usize] = header..tables_start;

        let (text, rodata) = (self.section(Section::Text), self.section(Section::ReadOnly));
        let offset_of = |&sym: &Sym| self.addresses.of(sym) - rodata.start;
        let end_of = |run: &[Sym]| run.last().map(|last| offset_of(last) + u64::from(symbols.extent(*last).0));
        let (types_end, itabs_start) = (end_of(types).unwrap_or_default(), itabs.first().map_or(0, offset_of));
        let itabs_size = end_of(itabs).unwrap_or_default() - itabs_start;
        let (mut type_links, mut itab_links) = Default::default();
        if presets.module_layout.field(ModuleField::TypeLinks).is_some() {
            let offsets: Vec<u8> = types.iter().flat_map(|sym| order.word(offset_of(sym) as u32)).collect();
            (type_links, itab_links) = (self.append_slice(&offsets, types.len()), self.append_addresses(itabs));
        }

        let bounds = |range: Range<u64>| [range.start, range.end];
        let end = self.section(Section::ScalarBss).end;
        let with_len = |[address, ..]: [u64; 3], len: u64| [address, len, len];
        let fields: &[(ModuleField, &[u64])] = &[
            (ModuleField::TablesHeader, &[header]),
            (ModuleField::FunctionNames, &names),
            (ModuleField::FileIndex, &with_len(file_index, file_index[1] / 4)),
            (ModuleField::Files, &files),
            (ModuleField::PcTables, &pc_tables),
            (ModuleField::FunctionRecords, &records),
            (ModuleField::FunctionIndex, &with_len(records, tables.function_count as u64 + 1)),
            (ModuleField::Buckets, &[buckets[0]]),
            (ModuleField::CodeBounds, &[text.start, text.end]),
            (ModuleField::Text, &[text.start, text.end]),
            (ModuleField::ScalarData, &bounds(self.section(Section::ScalarData))),
            (ModuleField::Data, &bounds(self.section(Section::Data))),
            (ModuleField::Bss, &bounds(self.section(Section::Bss))),
            (ModuleField::ScalarBss, &bounds(self.section(Section::ScalarBss))),
            (ModuleField::CoverageCounters, &[end, end]),
            (ModuleField::End, &[end]),
            (ModuleField::DataMaskProgram, &[self.append_pointer_program(symbols, Section::Data)?]),
            (ModuleField::BssMaskProgram, &[self.append_pointer_program(symbols, Section::Bss)?]),
            (ModuleField::TypesStart, &[rodata.start]),
            (ModuleField::LinkedTypesSize, &[types_end]),
            (ModuleField::TypesEnd, &[rodata.end]),
            (ModuleField::ItabSpan, &[itabs_start, itabs_size]),
            (ModuleField::ReadOnlyStart, &[rodata.start]),
            (ModuleField::FuncdataStart, &[funcdata[0]]),
            (ModuleField::TablesEnd, &[tables_start]),
            (ModuleField::TextSections, &self.append_slice(&order.longs([0, text.end - text.start, text.start]), 1)),
            (ModuleField::TypeLinks, &type_links),
            (ModuleField::ItabLinks, &itab_links),
            (ModuleField::InitTasks, &self.append_addresses(&init.program)),
            // A word whose first byte is 1.
            (ModuleField::HasMain, &[order.long_at(&[1], 0)]),
        ];
        let module = self.addresses.of(presets.module);
        for &(name, words) in fields {
            if let Some(field) = presets.module_layout.field(name) {
                self.put(module + field.offset, &order.longs(words.iter().copied())[..field.size as usize]);
            }
        }
        let mut values = Vec::new();
        values.push((presets.last_module, order.longs([module])));
        values.push((presets.runtime_tasks, order.longs(self.append_addresses(&init.runtime))));
        values.push((presets.no_profile, vec![1]));
        for &(sym, value) in &presets.strings {
            values.push((Some(sym), order.longs([self.append(value), value.len() as u64])));
        }
        for (sym, bytes) in values {
            if let Some(sym) = sym {
                self.put(self.addresses.of(sym), &bytes);
            }
        }
        self.sections[Section::Tables as usize] = tables_start..self.end();
        Ok(())
    }
}
