//! Objects whose symbols are described outright, as an assembler knows them: names, bytes and finished tables.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::arch::Arch;
use crate::format::{self, Block, FuncInfo, abi, aux, flag, kind, put_words, table, word_at};
use crate::object::{Entry, Id, Linkage, Reloc};
use crate::tables::{decode_pc_table, encode_pc_table};
use crate::unit::{Reference, Scope, Unit};
use crate::{Error, Object, Package, write};

/// A symbol's name, and its ABI or [`abi::PRIVATE`].
pub type Name<'a> = (&'a str, u16);
/// Pairs of an offset and the value from there on.
pub type PcTable = Vec<(u32, i32)>;

pub struct Relocation<'a> {
    pub offset: u32,
    pub size: u8,
    pub kind: u16,
    pub addend: i64,
    pub target: Option<Name<'a>>,
}

pub struct Definition<'a> {
    pub name: Name<'a>,
    pub kind: u8,
    pub flags: u16,
    pub size: u32,
    pub align: u32,
    /// The leading bytes; the rest are zero.
    pub bytes: &'a [u8],
    pub relocations: Vec<Relocation<'a>>,
    pub function: Option<Function<'a>>,
}

pub struct Function<'a> {
    pub args_size: u32,
    pub frame_size: u32,
    pub id: u8,
    pub flags: u8,
    pub start_line: u32,
    pub frame_depth: &'a [(u32, i32)],
    /// The file and the line from each offset on.
    pub places: Vec<(u32, &'a str, u32)>,
    pub pcdata: &'a [PcTable],
    pub funcdata: Vec<Option<Name<'a>>>,
}

struct Builder<'a> {
    object: Object<'a>,
    ids: FxHashMap<Name<'a>, Id>,
}

/// One member of a package's archive. `header` is the first line of the release's objects for the target.
pub fn object<'a>(header: &'a str, definitions: &[Definition<'a>]) -> Result<Vec<u8>, Error> {
    let object = Object::new(Package { header, is_main: false, imports: &[], gc_itab: &|_| None })?;
    let mut builder = Builder { object, ids: FxHashMap::default() };
    // The linker lays symbols out in the order of their numbers.
    let ids: Vec<Id> = definitions.iter().map(|definition| builder.id(definition.name)).collect();
    for (id, definition) in ids.into_iter().zip(definitions) {
        builder.define(id, definition);
    }
    Ok([header.as_bytes(), format::END_OF_TEXT, &write::object(&builder.object)?].concat())
}

impl<'a> Builder<'a> {
    fn id(&mut self, (name, abi): Name<'a>) -> Id {
        let undefined =
            Entry { name, abi, linkage: Linkage::Undefined, flags: flag::LINKNAME, ..Entry::new(0, Vec::new()) };
        *self.ids.entry((name, abi)).or_insert_with(|| self.object.push(undefined))
    }

    fn define(&mut self, id: Id, definition: &Definition<'a>) {
        let Definition { name, kind, flags, size, align, bytes, .. } = *definition;
        let relocs = definition.relocations.iter().map(|&Relocation { offset, size, kind, addend, target }| Reloc {
            offset,
            size,
            kind,
            addend,
            target: target.map(|name| self.id(name)),
        });
        let relocs = relocs.collect();
        let aux = definition.function.as_ref().map(|function| self.tables(function, size)).unwrap_or_default();
        let linkage = if name.1 == abi::PRIVATE { Linkage::Private } else { Linkage::Named };
        let entry = Entry { flags: flags | flag::LINKNAME, size, align, relocs, aux, ..Entry::new(kind, bytes) };
        self.object.define(id, linkage, entry);
    }

    fn tables(&mut self, function: &Function<'a>, size: u32) -> Vec<(u8, Option<Id>)> {
        let files: PcTable =
            function.places.iter().map(|&(offset, path, _)| (offset, self.object.file_number(path) as i32)).collect();
        let lines: PcTable = function.places.iter().map(|&(offset, _, line)| (offset, line as i32)).collect();
        let mut numbers: Vec<u32> = files.iter().map(|&(_, number)| number as u32).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let (mut info, id_and_flags) = (Vec::new(), u32::from(function.id) | u32::from(function.flags) << 8);
        let file_count = numbers.len() as u32;
        put_words(&mut info, [function.args_size, function.frame_size, id_and_flags, function.start_line, file_count]);
        // Nothing is inlined.
        put_words(&mut info, numbers.into_iter().chain([0]));

        let mut tables = vec![(aux::FUNC_INFO, Some(self.object.push(Entry::new(kind::DATA, info))))];
        tables.extend(function.funcdata.iter().map(|name| (aux::FUNCDATA, name.map(|name| self.id(name)))));
        tables.push((aux::DWARF_INFO, Some(self.object.push(Entry::new(kind::DWARF_FUNCTION, Vec::new())))));
        let fixed: [(u8, &[_]); 4] =
            [(aux::PC_SP, function.frame_depth), (aux::PC_FILE, &files), (aux::PC_LINE, &lines), (aux::PC_INLINE, &[])];
        let mut bytes = Vec::new();
        for (role, table) in fixed.into_iter().chain(function.pcdata.iter().map(|table| (aux::PCDATA, &table[..]))) {
            encode_pc_table(table, size, self.object.arch.pc_quantum, &mut bytes);
            tables.push((role, Some(self.object.table(&bytes, 1))));
        }
        tables
    }
}

/// Each definition in an assembler's object, by name, as text that is equal wherever the linker would do the same.
pub fn dump(object: &[u8]) -> Result<Vec<(String, String)>, Error> {
    let unit = Unit::of_object(object)?;
    let dump = Dump { quantum: Arch::of(&unit.header)?.pc_quantum, unit };
    let defined = (0..).zip(&dump.unit.symbols).filter(|&(_, symbol)| {
        symbol.scope != Scope::Reference
            && (kind::TEXT..=kind::THREAD_LOCAL).contains(&symbol.kind)
            && !dump.is_anonymous(symbol)
    });
    let mut all: Vec<_> = defined.map(|(index, _)| (dump.name(index), dump.definition(index))).collect();
    all.sort();
    Ok(all)
}

struct Dump {
    unit: Unit,
    quantum: u32,
}

impl Dump {
    /// Whether only its content matters.
    fn is_anonymous(&self, symbol: &crate::unit::Symbol) -> bool {
        let name = self.unit.name(symbol);
        name.is_empty() || name.starts_with(b"$") || name.starts_with("gclocals·".as_bytes())
    }

    /// Whether it is a name within the file that nothing defines.
    fn is_void(&self, reference: Reference) -> bool {
        let symbol = self.unit.local(reference).map(|index| &self.unit.symbols[index as usize]);
        symbol.is_some_and(|symbol| symbol.scope == Scope::Private && symbol.size == 0)
    }

    fn name(&self, index: u32) -> String {
        let symbol = &self.unit.symbols[index as usize];
        if self.is_anonymous(symbol) {
            return format!("{:02x?}", self.unit.data(index));
        }
        format!("{}<{}>", String::from_utf8_lossy(self.unit.name(symbol)), symbol.abi as i16)
    }

    fn target(&self, reference: Reference) -> String {
        if let Reference(table::BUILTIN, index) = reference {
            let builtin = format::release_of(&self.unit.header).builtins().nth(index as usize);
            return builtin
                .map(|(name, abi)| format!("{name}<{}>", if self.unit.has_one_abi { abi::STACK } else { abi }))
                .unwrap_or_default();
        }
        self.unit.local(reference).map(|index| self.name(index)).unwrap_or_default()
    }

    fn definition(&self, index: u32) -> String {
        let symbol = &self.unit.symbols[index as usize];
        // ingot has no FIPS mode, whose kinds each follow the usual one.
        let is_fips = [kind::FIPS_TEXT, kind::FIPS_READ_ONLY, kind::FIPS_SCALAR_DATA, kind::FIPS_DATA];
        let kind = symbol.kind - u8::from(is_fips.contains(&symbol.kind));
        // That flag only permits, and Go's assembler has stopped setting it.
        let mut text = format!("kind {kind} flags {:#x} align {}\n", symbol.flags & !flag::LINKNAME, symbol.align);
        for (row, bytes) in self.unit.data(index).chunks(4).enumerate() {
            _ = writeln!(text, "{:#x}: {bytes:02x?}", 4 * row);
        }
        _ = writeln!(text, "size {}", symbol.size);
        let mut relocs: Vec<_> = self.unit.relocs(index).collect();
        relocs.sort_by_key(|reloc| (reloc.offset, reloc.kind));
        for it in relocs {
            let target = self.target(it.target);
            // One without bytes only marks the function.
            let offset = if it.size == 0 { 0 } else { it.offset };
            _ = writeln!(text, "relocation {offset:#x}+{} kind {} {target}{:+}", it.size, it.kind, it.addend);
        }
        if symbol.is_text() {
            self.tables(index, &mut text);
        }
        text
    }

    fn tables(&self, index: u32, text: &mut String) {
        let files: Vec<_> = self.unit.strings(Block::Files).map(String::from_utf8_lossy).collect();
        let (mut pcdata, mut funcdata) = (0.., 0..);
        for (role, reference) in self.unit.aux(index) {
            let content = self.unit.local(reference).map_or(&[][..], |index| self.unit.data(index));
            let runs: Vec<_> = decode_pc_table(content, self.quantum).collect();
            _ = match role {
                aux::FUNC_INFO => {
                    let fields = [FuncInfo::ARGS_SIZE, FuncInfo::FRAME_SIZE, FuncInfo::ID, FuncInfo::START_LINE];
                    writeln!(text, "info {:?}", fields.map(|field| word_at(content, field.offset as usize) as i32))
                }
                aux::FUNCDATA => match (funcdata.next(), self.target(reference)) {
                    (Some(number), name) if !name.is_empty() && !self.is_void(reference) => {
                        writeln!(text, "funcdata {number} {name}")
                    }
                    _ => Ok(()),
                },
                aux::PC_SP => writeln!(text, "frame depth {runs:?}"),
                aux::PC_LINE => writeln!(text, "lines {runs:?}"),
                aux::PC_FILE => {
                    let named: Vec<_> = runs.iter().map(|&(file, end)| (files.get(file as usize), end)).collect();
                    writeln!(text, "files {named:?}")
                }
                // The first table says where to preempt, which the runtime never does in assembly.
                aux::PCDATA => match pcdata.next() {
                    Some(number @ 1..) if runs.iter().any(|run| run.0 != -1) => {
                        writeln!(text, "pcdata {number} {runs:?}")
                    }
                    _ => Ok(()),
                },
                _ => Ok(()),
            };
        }
    }
}
