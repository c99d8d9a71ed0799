//! The runtime's tables of functions (`pclntab`): names, files, records, pc tables and funcdata.

use rustc_hash::FxHashMap;

use super::relocate::Relocator;
use super::symbols::{Sym, Symbols, View, natural_alignment};
use crate::Error;
use crate::format::{Arch, Block, abi, aux, put_words, reloc, word_at};
use crate::unit::Reference;

const MAGIC: u32 = 0xffff_fff1;
const HEADER_SIZE: usize = 72;
/// The position of the inline tree's index among the pcdata, and of the tree itself among the funcdata.
const INLINE_PCDATA: usize = 2;
const INLINE_FUNCDATA: usize = 3;
const NO_FUNCDATA: u32 = u32::MAX;
/// `findfunctab` has one entry for this much code, in sixteen parts.
const BUCKET_SIZE: u32 = 4096;

// The offsets of a FuncInfo's fields.
const ARGS_SIZE: usize = 0;
const ID_AND_FLAGS: usize = 8;
const START_LINE: usize = 12;
const FILE_COUNT: usize = 16;
const INLINE_NODE_SIZE: usize = 24;

/// The parts, in the order in which the header and the module's data list them.
#[derive(Default)]
pub struct Tables {
    names: Vec<u8>,
    file_index: Vec<u8>,
    files: Vec<u8>,
    pc_tables: Vec<u8>,
    /// Each function's entry and the offset of its record; the end of the code; then the records.
    records: Vec<u8>,
    funcdata: Vec<u8>,
    buckets: Vec<u8>,
    file_count: usize,
}

impl Tables {
    pub fn parts(&self) -> [&[u8]; 7] {
        [&self.names, &self.file_index, &self.files, &self.pc_tables, &self.records, &self.funcdata, &self.buckets]
    }

    /// Where each part starts, counted from the header, and where the last one ends.
    fn offsets(&self) -> [u64; 8] {
        let mut offsets = [HEADER_SIZE as u64; 8];
        for (index, part) in self.parts().into_iter().enumerate() {
            offsets[index + 1] = (offsets[index] + part.len() as u64).next_multiple_of(8);
        }
        offsets
    }

    pub fn header(&self, arch: Arch, function_count: usize) -> Vec<u8> {
        let start = u64::from(MAGIC) | u64::from(arch.pc_quantum) << 48 | 8 << 56;
        let counts = [start, function_count as u64, self.file_count as u64, 0];
        counts.iter().chain(&self.offsets()[..5]).flat_map(|field| field.to_le_bytes()).collect()
    }
}

struct Builder<'r, 's, 'a> {
    relocator: &'r Relocator<'s, 'a>,
    symbols: &'s Symbols<'a>,
    arch: Arch,
    goroot: &'r str,
    deferreturn: Option<Sym>,
    tables: Tables,
    /// The offset of a function's name, or of a pc table; zero until it is written.
    placed: Vec<u32>,
    /// Funcdata may have the same bytes as a pc table, and so be the same symbol.
    placed_funcdata: FxHashMap<Sym, u32>,
    file_offsets: FxHashMap<&'a [u8], u32>,
    /// The last unit met, and where its files start in the index.
    current_unit: Option<(usize, u32)>,
}

/// `functions` are in order of address, and the last one ends at `end`.
pub fn build(relocator: &Relocator, functions: &[Sym], end: u64, arch: Arch, goroot: &str) -> Result<Tables, Error> {
    let symbols = relocator.symbols;
    let mut builder = Builder {
        relocator,
        symbols,
        arch,
        goroot,
        deferreturn: symbols.find("runtime.deferreturn", abi::INTERNAL),
        // Offset zero stands for no name, and for no table.
        tables: Tables { names: vec![0], pc_tables: vec![0], ..Tables::default() },
        placed: vec![0; symbols.count()],
        placed_funcdata: FxHashMap::default(),
        file_offsets: FxHashMap::default(),
        current_unit: None,
    };
    let offset = |address: u64| (address - relocator.text) as u32;
    let entries: Vec<u32> = functions.iter().map(|&sym| offset(relocator.addresses.of(sym))).collect();
    let mut index = Vec::with_capacity(8 * functions.len() + 8);
    builder.tables.records.resize(8 * functions.len() + 8, 0);
    for (&function, &entry) in functions.iter().zip(&entries) {
        put_words(&mut index, [entry, builder.tables.records.len() as u32]);
        builder.record(function, entry)?;
    }
    put_words(&mut index, [offset(end)]);
    let mut tables = builder.tables;
    tables.records[..index.len()].copy_from_slice(&index);
    tables.file_count = builder.file_offsets.len();
    tables.buckets = buckets(&entries, offset(end));
    Ok(tables)
}

impl<'a> Builder<'_, '_, 'a> {
    fn record(&mut self, function: Sym, entry: u32) -> Result<(), Error> {
        let view = self.symbols.view(function);
        let info = view.info().unwrap_or_default();
        let [frame_depth, file, line, inlined] =
            [aux::PC_SP, aux::PC_FILE, aux::PC_LINE, aux::PC_INLINE].map(|role| view.aux(role).next().flatten());
        let mut pcdata: Vec<u32> = view.aux(aux::PCDATA).map(|table| self.pc_table(table)).collect();
        let mut funcdata: Vec<u32> =
            view.aux(aux::FUNCDATA).map(|table| self.funcdata(table)).collect::<Result<_, _>>()?;
        if let Some(tree) = self.inline_tree(view, info)? {
            pcdata.resize(pcdata.len().max(INLINE_PCDATA + 1), 0);
            funcdata.resize(funcdata.len().max(INLINE_FUNCDATA + 1), NO_FUNCDATA);
            (pcdata[INLINE_PCDATA], funcdata[INLINE_FUNCDATA]) = (self.pc_table(inlined), tree);
        }
        // After a recovered panic, the runtime resumes at the first call of `deferreturn`.
        let mut calls = view.relocs().filter(|reloc| matches!(reloc.kind, reloc::CALL | reloc::CALL_ARM64));
        let resume = calls.find(|call| view.follow(call.target) == self.deferreturn);
        let fixed = [
            entry,
            self.name(function),
            word_at(info, ARGS_SIZE),
            resume.map_or(0, |call| call.offset.saturating_sub(self.arch.call_operand)),
            self.pc_table(frame_depth),
            self.pc_table(file),
            self.pc_table(line),
            pcdata.len() as u32,
            self.files(view),
            word_at(info, START_LINE),
            word_at(info, ID_AND_FLAGS) & 0xffff | (funcdata.len() as u32) << 24,
        ];
        let records = &mut self.tables.records;
        put_words(records, fixed.into_iter().chain(pcdata).chain(funcdata));
        records.resize(records.len().next_multiple_of(8), 0);
        Ok(())
    }

    fn name(&mut self, function: Sym) -> u32 {
        let (placed, names) = (&mut self.placed[function.index()], &mut self.tables.names);
        if *placed == 0 {
            *placed = names.len() as u32;
            names.extend_from_slice(self.symbols.view(function).name());
            names.push(0);
        }
        *placed
    }

    fn pc_table(&mut self, table: Option<Sym>) -> u32 {
        let Some(table) = table else { return 0 };
        let placed = &mut self.placed[table.index()];
        if *placed == 0
            && let bytes @ [_, ..] = self.symbols.view(table).data()
        {
            *placed = self.tables.pc_tables.len() as u32;
            self.tables.pc_tables.extend_from_slice(bytes);
        }
        *placed
    }

    fn funcdata(&mut self, table: Option<Sym>) -> Result<u32, Error> {
        // Assembly names the maps of its arguments whether or not the compiler has made any.
        let Some(table) = table.filter(|&table| self.symbols.view(table).symbol.size != 0) else {
            return Ok(NO_FUNCDATA);
        };
        if let Some(&offset) = self.placed_funcdata.get(&table) {
            return Ok(offset);
        }
        let (size, align) = self.symbols.extent(table);
        let align = if align == 0 { natural_alignment(size) } else { align };
        let out = &mut self.tables.funcdata;
        let offset = out.len().next_multiple_of(align.min(8) as usize);
        out.resize(offset + size as usize, 0);
        self.relocator.write(table, 0, &mut out[offset..])?;
        self.placed_funcdata.insert(table, offset as u32);
        Ok(offset as u32)
    }

    /// Writes the function's inline tree, if it has one, and gives its offset among the funcdata.
    fn inline_tree(&mut self, function: View<'_, 'a>, info: &[u8]) -> Result<Option<u32>, Error> {
        let count_at = FILE_COUNT + 4 + 4 * word_at(info, FILE_COUNT) as usize;
        let Some(nodes @ [_, ..]) = info.get(count_at + 4..) else { return Ok(None) };
        let offset = self.tables.funcdata.len().next_multiple_of(4);
        self.tables.funcdata.resize(offset, 0);
        for node in nodes.chunks_exact(INLINE_NODE_SIZE) {
            let callee = function.follow(Reference::at(node, 12));
            let Some((callee, info)) = callee.and_then(|callee| Some((callee, self.symbols.view(callee).info()?)))
            else {
                return Err(Error::Undefined { name: "an inlined function".to_owned(), user: function.to_string() });
            };
            let fields =
                [word_at(info, ID_AND_FLAGS) & 0xff, self.name(callee), word_at(node, 20), word_at(info, START_LINE)];
            put_words(&mut self.tables.funcdata, fields);
        }
        Ok(Some(offset as u32))
    }

    /// Where the file numbers of the function's unit start in the index. A unit's functions come together.
    fn files(&mut self, function: View<'_, 'a>) -> u32 {
        if let Some((_, start)) = self.current_unit.filter(|current| current.0 == function.unit_number) {
            return start;
        }
        let Tables { file_index, files, .. } = &mut self.tables;
        let start = file_index.len() as u32 / 4;
        for path in function.unit.strings(Block::Files) {
            let offset = *self.file_offsets.entry(path).or_insert_with(|| {
                let offset = files.len() as u32;
                let path = path.strip_prefix(b"gofile..").unwrap_or(path);
                match path.strip_prefix(b"$GOROOT").filter(|_| !self.goroot.is_empty()) {
                    Some(rest) => files.extend(self.goroot.as_bytes().iter().chain(rest)),
                    None => files.extend_from_slice(path),
                }
                files.push(0);
                offset
            });
            put_words(file_index, [offset]);
        }
        self.current_unit = Some((function.unit_number, start));
        start
    }
}

/// For each stretch of code, the first function in it, from which the runtime searches on.
fn buckets(entries: &[u32], end: u32) -> Vec<u8> {
    let mut out = Vec::new();
    let mut function = 0;
    let mut function_at = |offset: u32| {
        while entries.get(function + 1).is_some_and(|&next| next <= offset) {
            function += 1;
        }
        function as u32
    };
    for start in (0..end).step_by(BUCKET_SIZE as usize) {
        let first = function_at(start);
        put_words(&mut out, [first]);
        // Too low a number only makes the search longer.
        out.extend((0..16).map(|part| (function_at(start + part * BUCKET_SIZE / 16) - first).min(255) as u8));
    }
    out
}
