//! The runtime's tables of functions (`pclntab`): names, files, records, pc tables and funcdata, joined from the
//! share of each unit.

use ingot_abi::WORD;
use ingot_abi::layout::tables::{BARE_RECORD_SIZE, BUCKET_SIZE, HEADER_SIZE, MAGIC};
use ingot_abi::names::linker;
use rustc_hash::FxHashMap;

use super::records::{Base, Records};
use super::relocate::Relocator;
use super::symbols::{Sym, View};
use crate::Error;
use crate::arch::{Arch, Order};
use crate::format::Block;

/// The parts, in the order in which the header and the module's data list them.
#[derive(Default)]
pub(super) struct Tables {
    names: Vec<u8>,
    file_index: Vec<u8>,
    files: Vec<u8>,
    pc_tables: Vec<u8>,
    /// Each function's entry and the offset of its record; the end of the code; then the records.
    records: Vec<u8>,
    funcdata: Vec<u8>,
    buckets: Vec<u8>,
    file_count: usize,
    /// Islands of trampolines count as functions.
    pub function_count: usize,
}

impl Tables {
    pub(super) fn parts(&self) -> [&[u8]; 7] {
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

    pub(super) fn header(&self, arch: Arch) -> Vec<u8> {
        let mut header = [arch.order.word(MAGIC), [0, 0, arch.pc_quantum as u8, WORD as u8]].concat();
        let counts = [self.function_count as u64, self.file_count as u64, 0];
        arch.order.put_longs(&mut header, counts.iter().chain(&self.offsets()[..5]).copied());
        header
    }
}

/// `functions` are in order of address, and the last one ends at `end`.
pub(super) fn build(
    relocator: &Relocator,
    functions: &[Sym],
    end: u64,
    arch: Arch,
    goroot: &str,
) -> Result<Tables, Error> {
    let (symbols, order) = (relocator.symbols, arch.order);
    let function_count = functions.len() + relocator.trampolines.islands().len();
    let offset = |address: u64| (address - relocator.text) as u32;
    let shares = functions.chunk_by(|&a, &b| symbols.home(a).0.serial == symbols.home(b).0.serial);
    let shares = shares.map(|share| Ok((symbols.view(share[0]), Records::of(symbols, share, arch)?)));
    let shares: Vec<_> = shares.collect::<Result<_, Error>>()?;

    let with_room = |first: usize, size: fn(&Records) -> usize| {
        let mut table = Vec::with_capacity(first + shares.iter().map(|(_, share)| size(share) + 8).sum::<usize>());
        table.resize(first, 0);
        table
    };
    // Each function's entry, and where its record starts.
    let mut index: Vec<[u32; 2]> = Vec::with_capacity(function_count);
    // Offset zero stands for no name, and for no table.
    let mut tables = Tables {
        names: with_room(1, |share| share.names.len()),
        pc_tables: with_room(1, |share| share.pc_tables.len()),
        records: with_room(8 * function_count + 8, |share| 4 * share.words.len()),
        funcdata: with_room(0, |share| share.funcdata.len()),
        function_count,
        ..Tables::default()
    };
    let mut file_offsets = FxHashMap::default();
    for (unit, share) in &shares {
        let files = tables.add_files(*unit, goroot, order, &mut file_offsets);
        let (names, pc_tables) = (tables.names.len() as u32, tables.pc_tables.len() as u32);
        let funcdata = tables.add_funcdata(share, *unit, relocator)?;
        tables.names.extend_from_slice(&share.names);
        tables.pc_tables.extend_from_slice(&share.pc_tables);
        for &(word, base) in &share.words {
            let base = match base {
                Base::None => 0,
                Base::Entry => {
                    let entry = offset(relocator.addresses.of(functions[index.len()]));
                    index.push([entry, tables.records.len() as u32]);
                    entry
                }
                Base::Names => names,
                Base::Files => files,
                Base::PcTables => pc_tables,
                Base::Funcdata => funcdata,
            };
            tables.records.extend_from_slice(&order.word(word + base));
        }
    }
    // The runtime neither preempts nor unwinds a function without tables.
    for (islands_before, (functions_before, address)) in relocator.trampolines.islands().enumerate() {
        let start = tables.records.len();
        index.insert(functions_before + islands_before, [offset(address), start as u32]);
        order.put_words(&mut tables.records, [offset(address), tables.names.len() as u32]);
        tables.records.resize(start + BARE_RECORD_SIZE, 0);
        tables.names.extend(linker::TRAMPOLINES.bytes().chain([0]));
    }
    let words = index.as_flattened().iter().copied().chain([offset(end)]);
    for (bytes, word) in tables.records.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = order.word(word);
    }
    tables.file_count = file_offsets.len();
    tables.buckets = buckets(&index, offset(end), order);
    Ok(tables)
}

impl Tables {
    /// Gives where it starts. The share's names must be the next to be added.
    fn add_funcdata(&mut self, share: &Records, unit: View, relocator: &Relocator) -> Result<u32, Error> {
        let start = self.funcdata.len().next_multiple_of(8);
        self.funcdata.resize(start, 0);
        self.funcdata.extend_from_slice(&share.funcdata);
        let (out, order) = (&mut self.funcdata[start..], relocator.arch.order);
        for at in share.name_fields.iter().map(|&at| at as usize) {
            let name = order.word_at(out, at) + self.names.len() as u32;
            out[at..at + 4].copy_from_slice(&order.word(name));
        }
        for &(at, index) in &share.relocated {
            relocator.write(unit.sibling(index), 0, &mut out[at as usize..])?;
        }
        Ok(start as u32)
    }

    /// Gives where the unit's file numbers start in the index.
    fn add_files<'a>(
        &mut self,
        unit: View<'_, 'a>,
        goroot: &str,
        order: Order,
        offsets: &mut FxHashMap<&'a [u8], u32>,
    ) -> u32 {
        let Tables { file_index, files, .. } = self;
        let start = file_index.len() as u32 / 4;
        for path in unit.unit.strings(Block::Files) {
            let offset = *offsets.entry(path).or_insert_with(|| {
                let offset = files.len() as u32;
                let path = path.strip_prefix(b"gofile..").unwrap_or(path);
                match path.strip_prefix(b"$GOROOT").filter(|_| !goroot.is_empty()) {
                    Some(rest) => files.extend(goroot.as_bytes().iter().chain(rest)),
                    None => files.extend_from_slice(path),
                }
                files.push(0);
                offset
            });
            order.put_words(file_index, [offset]);
        }
        start
    }
}

/// For each stretch of code, the first function in it, from which the runtime searches on.
fn buckets(index: &[[u32; 2]], end: u32, order: Order) -> Vec<u8> {
    let mut out = Vec::new();
    let mut function = 0;
    let mut function_at = |offset: u32| {
        while index.get(function + 1).is_some_and(|&[next, _]| next <= offset) {
            function += 1;
        }
        function as u32
    };
    for start in (0..end).step_by(BUCKET_SIZE as usize) {
        let first = function_at(start);
        order.put_words(&mut out, [first]);
        // Too low a number only makes the search longer.
        out.extend((0..16).map(|part| (function_at(start + part * BUCKET_SIZE / 16) - first).min(255) as u8));
    }
    out
}
