//! The variables that the runtime declares and the linker gives a value, and the small tables behind them.

use std::ops::Range;

use ingot_abi::names::linker;
use ingot_abi::{ModuleField, WORD};
use rustc_hash::FxHashSet;

use super::functions::Tables;
use super::layout::{Bin, Layout, Section};
use super::symbols::Sym;
use super::{Program, Settings, globals, init};
use crate::Error;
use crate::arch::{Arch, Order};
use crate::format::{abi, put_blob};

pub(super) struct Presets<'s> {
    module: Sym,
    last_module: Option<Sym>,
    runtime_tasks: Option<Sym>,
    /// Set if nothing can read a memory profile.
    no_profile: Option<Sym>,
    pub fips: Option<Sym>,
    strings: Vec<(Sym, &'s [u8])>,
    /// They need room in the file, whatever their own kind.
    bins: Vec<(Sym, Bin)>,
}

impl<'s> Presets<'s> {
    pub(super) fn find(program: Program, settings: &Settings<'s>) -> Result<Self, Error> {
        let variable = |name| program.find_live(name, abi::STACK);
        let mut strings = Vec::new();
        for &(name, value) in settings.strings {
            let Some(sym) = variable(name) else { continue };
            match globals::type_of(program.symbols.piece(sym)) {
                Some(key) if key == program.platform.key_of("type:string", abi::STACK) => {
                    strings.retain(|&(earlier, _)| earlier != sym);
                    strings.push((sym, value));
                }
                Some(_) => return Err(Error::NotAString(name.to_owned())),
                None => {}
            }
        }
        let reader = program.find_live(linker::READ_MEMORY_PROFILE, abi::INTERNAL);
        let no_profile = variable(linker::NO_MEMORY_PROFILE).filter(|_| reader.is_none());
        let module = variable(linker::FIRST_MODULE)
            .filter(|&sym| u64::from(program.symbols.extent(sym).0) == program.platform.release.module.bytes())
            .ok_or(Error::Malformed("the runtime's module data is not that of its release"))?;
        let [last_module, runtime_tasks, fips] =
            [linker::LAST_MODULE, linker::RUNTIME_TASKS, linker::FIPS_RECORD].map(variable);
        let scalars = [Some(module), last_module, runtime_tasks, no_profile, fips].into_iter().flatten();
        let bins =
            scalars.map(|sym| (sym, Bin::ScalarData)).chain(strings.iter().map(|it| (it.0, Bin::Data))).collect();
        Ok(Self { module, last_module, runtime_tasks, no_profile, fips, strings, bins })
    }

    pub(super) fn bins(&self) -> &[(Sym, Bin)] {
        &self.bins
    }

    pub(super) fn bin(&self, sym: Sym) -> Option<Bin> {
        self.bins.iter().find(|preset| preset.0 == sym).map(|preset| preset.1)
    }
}

/// What `go version -m` reads.
pub(super) fn build_info(settings: &Settings, arch: &Arch) -> Vec<u8> {
    // The size of a pointer, and flags: that the strings follow in place, and the byte order.
    let mut info = b"\xff Go buildinf:".to_vec();
    info.extend([WORD as u8, 2 | arch.order as u8]);
    info.resize(32, 0);
    for name in [linker::BUILD_VERSION, linker::BUILD_INFO] {
        put_blob(&mut info, settings.strings.iter().rfind(|string| string.0 == name).map_or(&[], |string| string.1));
    }
    info.resize(info.len().next_multiple_of(16), 0);
    info
}

/// The programs from which the runtime makes the pointer masks of the two scanned sections.
pub(super) struct Masks {
    programs: [Vec<u8>; 2],
    descriptors: FxHashSet<Sym>,
}

impl Masks {
    pub(super) fn of(program: Program, layout: &Layout) -> Result<Self, Error> {
        let mut descriptors = FxHashSet::default();
        let [data, bss] =
            [Bin::Data, Bin::Bss].map(|bin| globals::pointer_program(program, layout, bin, &mut descriptors));
        Ok(Self { programs: [data?, bss?], descriptors })
    }

    pub(super) fn rest_on(&self, sym: Sym) -> bool {
        self.descriptors.contains(&sym)
    }
}

pub(super) struct Described {
    /// The bytes of the last section.
    pub tables: Vec<u8>,
    /// Each with its address.
    pub values: Vec<(u64, Vec<u8>)>,
    /// Where these two hold addresses.
    pub addresses: Vec<u64>,
}

struct Appendix<'a> {
    bytes: Vec<u8>,
    start: u64,
    layout: &'a Layout,
    order: Order,
    addresses: Vec<u64>,
}

impl Appendix<'_> {
    /// Gives their address.
    fn add(&mut self, bytes: &[u8]) -> u64 {
        let address = self.start + self.bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        address
    }

    /// Adds a table of `count` items, and gives a Go slice of it.
    fn add_slice(&mut self, bytes: &[u8], count: usize) -> [u64; 3] {
        [self.add(bytes), count as u64, count as u64]
    }

    fn add_addresses(&mut self, targets: &[Sym]) -> [u64; 3] {
        let slice =
            self.add_slice(&self.order.longs(targets.iter().map(|&sym| self.layout.address(sym))), targets.len());
        self.addresses.extend((slice[0]..).step_by(WORD as usize).take(targets.len()));
        slice
    }
}

/// The function tables are `shift` further from address zero than from the start of the file.
pub(super) fn describe(
    program: Program,
    layout: &Layout,
    presets: &Presets,
    init: &init::Order,
    tables: &Tables,
    masks: &Masks,
    shift: u64,
) -> Described {
    let (order, record) = (program.platform.arch.order, program.platform.release.module);
    // Nothing stands at its start, which is also the end of the function tables.
    let (bytes, start) = (vec![0; WORD as usize], layout.section(Section::Functions).end);
    let mut own = Appendix { bytes, start, layout, order, addresses: Vec::new() };
    let slice = |part: &Range<usize>| [part.start as u64 + shift, part.len() as u64, part.len() as u64];
    let [header, names, file_index, files, pc_tables, records, funcdata, buckets] = tables.parts.each_ref().map(slice);

    let (text, rodata) = (layout.section(Section::Text), layout.section(Section::ReadOnly));
    let [types, itabs, counters] = [Bin::LinkedTypes, Bin::Itabs, Bin::Counters].map(|bin| &layout.runs(bin)[0]);
    let (mut type_links, mut itab_links) = Default::default();
    if record.field(ModuleField::TypeLinks).is_some() {
        let mut offsets = Vec::new();
        order
            .put_words(&mut offsets, types.offsets.iter().map(|offset| (types.address - rodata.start) as u32 + offset));
        (type_links, itab_links) = (own.add_slice(&offsets, types.members.len()), own.add_addresses(&itabs.members));
    }

    let bounds = |section| [layout.section(section).start, layout.section(section).end];
    let end = layout.section(Section::ScalarBss).end;
    let with_len = |[address, ..]: [u64; 3], len: u64| [address, len, len];
    let text_sections = own.add_slice(&order.longs([0, text.end - text.start, text.start]), 1);
    own.addresses.push(text_sections[0] + 2 * WORD);
    let fields: &[(ModuleField, &[u64])] = &[
        (ModuleField::TablesHeader, &[header[0]]),
        (ModuleField::FunctionNames, &names),
        (ModuleField::FileIndex, &with_len(file_index, file_index[1] / 4)),
        (ModuleField::Files, &files),
        (ModuleField::PcTables, &pc_tables),
        (ModuleField::FunctionRecords, &records),
        (ModuleField::FunctionIndex, &with_len(records, tables.function_count as u64 + 1)),
        (ModuleField::Buckets, &[buckets[0]]),
        (ModuleField::CodeBounds, &[text.start, text.end]),
        (ModuleField::Text, &[text.start, text.end]),
        (ModuleField::ScalarData, &bounds(Section::ScalarData)),
        (ModuleField::Data, &bounds(Section::Data)),
        (ModuleField::Bss, &bounds(Section::Bss)),
        (ModuleField::ScalarBss, &bounds(Section::ScalarBss)),
        (ModuleField::CoverageCounters, &[counters.address, counters.address + counters.used]),
        (ModuleField::End, &[end]),
        (ModuleField::DataMaskProgram, &[own.add(&masks.programs[0])]),
        (ModuleField::BssMaskProgram, &[own.add(&masks.programs[1])]),
        (ModuleField::TypesStart, &[rodata.start]),
        (ModuleField::LinkedTypesSize, &[types.address + types.used - rodata.start]),
        (ModuleField::TypesEnd, &[rodata.end]),
        (ModuleField::ItabSpan, &[itabs.address - rodata.start, itabs.used]),
        (ModuleField::ReadOnlyStart, &[rodata.start]),
        (ModuleField::FuncdataStart, &[funcdata[0]]),
        (ModuleField::TablesEnd, &[own.start]),
        (ModuleField::TextSections, &text_sections),
        (ModuleField::TypeLinks, &type_links),
        (ModuleField::ItabLinks, &itab_links),
        (ModuleField::InitTasks, &own.add_addresses(&init.program)),
        // A word whose first byte is 1.
        (ModuleField::HasMain, &[order.long_at(&[1], 0)]),
    ];
    let (module, mut values) = (layout.address(presets.module), Vec::new());
    for &(name, words) in fields {
        if let Some(field) = record.field(name) {
            values.push((module + field.offset, order.longs(words.iter().copied())[..field.size as usize].to_vec()));
            let addresses = match (name, words.len()) {
                (ModuleField::LinkedTypesSize | ModuleField::ItabSpan | ModuleField::HasMain, _) => 0,
                // A slice.
                (_, 3) => 1,
                (_, all) => all,
            };
            own.addresses.extend((module + field.offset..).step_by(WORD as usize).take(addresses));
        }
    }
    let mut set = |sym: Option<Sym>, bytes: Vec<u8>| values.extend(sym.map(|sym| (layout.address(sym), bytes)));
    set(presets.last_module, order.longs([module]));
    set(presets.runtime_tasks, order.longs(own.add_addresses(&init.runtime)));
    set(presets.no_profile, vec![1]);
    for &(sym, value) in &presets.strings {
        set(Some(sym), order.longs([own.add(value), value.len() as u64]));
    }
    let pointers = presets.strings.iter().map(|it| it.0).chain(presets.last_module).chain(presets.runtime_tasks);
    own.addresses.extend(pointers.map(|sym| layout.address(sym)));
    // Slack, so that a new descriptor does not move the symbol table.
    own.bytes.resize(own.bytes.len().next_multiple_of(1024), 0);
    Described { tables: own.bytes, values, addresses: own.addresses }
}
