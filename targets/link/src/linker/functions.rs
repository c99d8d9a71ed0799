//! The runtime's tables of functions (`pclntab`), joined from the share of each run.
//!
//! Each share has slack in each table, as its run has among the code.

use std::collections::BTreeMap;
use std::ops::Range;

use ingot_abi::WORD;
use ingot_abi::layout::tables::{BUCKET_SIZE, HEADER_SIZE, MAGIC};

use super::image::Cursor;
use super::layout::{Bin, Layout, Run, Section};
use super::relocate::Relocator;
use super::share::{Base, Lines, Share};
use super::symbols::{Sym, Symbols};
use super::workers::map;
use crate::arch::{Arch, Order};

/// The tables that shares have a part in, in their order in the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Table {
    Names,
    FileIndex,
    PcTables,
    /// Each function's entry and the offset of its record; the end of the code; then the records.
    Records,
    Funcdata,
}

const TABLES: [Table; 5] = [Table::Names, Table::FileIndex, Table::PcTables, Table::Records, Table::Funcdata];

impl Table {
    /// With the slack.
    fn room(self, share: &Share) -> usize {
        match self {
            Table::Names => share.names.len().next_multiple_of(512),
            Table::FileIndex => (4 * share.files.len()).next_multiple_of(128),
            Table::PcTables => share.pc_tables.len().next_multiple_of(512),
            Table::Records => (4 * share.words.len()).next_multiple_of(512),
            Table::Funcdata => share.funcdata.len().next_multiple_of(512),
        }
    }
}

/// Where a share stands.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
struct Placement {
    /// Of its run, in the code.
    entry: u32,
    /// In each table.
    offsets: [u32; TABLES.len()],
    in_file: [usize; TABLES.len()],
}

/// What a run of code has in the tables.
#[derive(Default)]
pub(super) struct Filed {
    share: Share,
    is_current: bool,
    /// The functions whose anchors have changed since the share was made.
    shifted: Vec<Sym>,
    placement: Placement,
    is_written: bool,
}

impl Filed {
    pub(super) fn outdated(self) -> Self {
        Self { is_current: false, ..self }
    }

    pub(super) fn outdate(&mut self) {
        self.is_current = false;
    }

    pub(super) fn note_shift(&mut self, function: Sym) {
        self.shifted.push(function);
    }

    /// Gives whether the share is current now.
    fn renumber(&mut self, symbols: &Symbols, arch: &Arch) -> bool {
        let (mut shifted, mut lines) = (std::mem::take(&mut self.shifted), Lines::new(symbols, arch));
        shifted.sort_unstable();
        shifted.dedup();
        self.is_written = false;
        self.is_current && shifted.into_iter().all(|sym| self.share.renumber(sym, &mut lines).is_some())
    }

    /// `None` stands for any symbol.
    pub(super) fn note_move(&mut self, moved: Option<Sym>) {
        self.is_written &= moved.is_some_and(|sym| self.share.mask_fields.iter().all(|field| field.1 != sym));
    }
}

#[derive(Default)]
pub(super) struct Tables {
    /// Each file's offset in `files`.
    paths: BTreeMap<Box<[u8]>, u32>,
    files: Vec<u8>,
    /// Where each part lies in the file: the header, the names, the index of files, the files, the pc tables, the
    /// records, the funcdata and the buckets.
    pub parts: [Range<usize>; 8],
    /// Islands of trampolines count as functions.
    pub function_count: usize,
}

impl Tables {
    /// Makes the shares that are out of date.
    pub(super) fn renew(&mut self, symbols: &Symbols, runs: &mut [Run], arch: &Arch, goroot: &str) {
        let is_outdated = |run: &&mut Run| !run.functions.is_current || !run.functions.shifted.is_empty();
        let outdated: Vec<&mut Run> = runs.iter_mut().filter(is_outdated).collect();
        let work = outdated.iter().map(|run| 4 * run.used as usize).sum();
        let has_new_paths = map(outdated, work, |run| {
            if run.functions.renumber(symbols, arch) {
                return false;
            }
            let share = Share::of(symbols, run, arch);
            // A run that is new may have taken the place of others.
            let is_same = !run.functions.share.words.is_empty() && run.functions.share.paths == share.paths;
            run.functions = Filed { share, is_current: true, ..Filed::default() };
            !is_same
        });
        if !has_new_paths.contains(&true) {
            return;
        }
        let mut paths: Vec<&[u8]> = runs.iter().flat_map(|run| &run.functions.share.paths).map(|it| &**it).collect();
        paths.sort_unstable();
        paths.dedup();
        if paths.iter().copied().eq(self.paths.keys().map(|path| &**path)) {
            return;
        }
        self.files.clear();
        self.paths.clear();
        for path in paths {
            self.paths.insert(path.into(), self.files.len() as u32);
            match path.strip_prefix(b"$GOROOT").filter(|_| !goroot.is_empty()) {
                Some(rest) => self.files.extend(goroot.as_bytes().iter().chain(rest)),
                None => self.files.extend_from_slice(path),
            }
            self.files.push(0);
        }
        for run in runs {
            run.functions.is_written = false;
        }
    }

    /// Gives the parts of shares that must be written, each with its run's number.
    pub(super) fn place(&mut self, layout: &mut Layout, cursor: &mut Cursor) -> Vec<(Range<usize>, usize, Table)> {
        let text = layout.section(Section::Text);
        let runs = &mut layout.bins[Bin::Text as usize];
        let entry = |run: &Run| Placement { entry: (run.address - text.start) as u32, ..Placement::default() };
        let mut placements: Vec<Placement> = runs.iter().map(entry).collect();
        self.function_count = runs.iter().map(|run| run.functions.share.starts.len()).sum();
        let mut parts = vec![cursor.take(HEADER_SIZE)];
        for table in TABLES {
            parts.extend((table == Table::PcTables).then(|| cursor.take(self.files.len())));
            cursor.align(8);
            let start = cursor.at();
            match table {
                // Offset zero stands for no name, and for no table.
                Table::Names | Table::PcTables => cursor.skip(8),
                Table::Records => {
                    cursor.take(8 * self.function_count + 4);
                    cursor.skip((cursor.at() - start).next_multiple_of(2048) - (cursor.at() - start));
                }
                Table::FileIndex | Table::Funcdata => {}
            }
            for (run, placement) in runs.iter().zip(&mut placements) {
                let at = cursor.take(table.room(&run.functions.share)).start;
                (placement.offsets[table as usize], placement.in_file[table as usize]) = ((at - start) as u32, at);
            }
            parts.push(start..cursor.at());
        }
        parts.push(cursor.take(20 * (text.end - text.start).div_ceil(BUCKET_SIZE.into()) as usize));
        cursor.align(8);
        self.parts = parts.try_into().expect("three parts belong to no share");

        let mut unwritten = Vec::new();
        for (number, (Run { functions: filed, .. }, placement)) in runs.iter_mut().zip(placements).enumerate() {
            if !std::mem::replace(&mut filed.is_written, true) | (filed.placement != placement) {
                let range = |table: Table, at: usize| at..at + table.room(&filed.share);
                unwritten.extend(TABLES.map(|table| (range(table, placement.in_file[table as usize]), number, table)));
            }
            filed.placement = placement;
        }
        unwritten
    }

    /// Fills all of `out`, which is the share's part of `table`.
    pub(super) fn write(&self, relocator: &Relocator, filed: &Filed, table: Table, out: &mut [u8]) {
        let (Filed { share, placement, .. }, order) = (filed, relocator.arch.order);
        let base = |table: Table| placement.offsets[table as usize];
        out.fill(0);
        match table {
            Table::Names => out[..share.names.len()].copy_from_slice(&share.names),
            Table::PcTables => out[..share.pc_tables.len()].copy_from_slice(&share.pc_tables),
            Table::FileIndex => {
                let offsets: Vec<u32> = share.paths.iter().map(|path| self.paths[path]).collect();
                fill_words(out, order, share.files.iter().map(|&number| offsets[number as usize]));
            }
            Table::Records => {
                let word = |(word, kind): (&u32, &Base)| match kind {
                    Base::None => *word,
                    Base::Entry => word + placement.entry,
                    Base::Names => word + base(Table::Names),
                    Base::Files => word + base(Table::FileIndex) / 4,
                    Base::PcTables => word + base(Table::PcTables),
                    Base::Funcdata => word + base(Table::Funcdata),
                };
                fill_words(out, order, share.words.iter().zip(&share.bases).map(word));
            }
            Table::Funcdata => {
                out[..share.funcdata.len()].copy_from_slice(&share.funcdata);
                for at in share.name_fields.iter().map(|&at| at as usize) {
                    let name = order.word_at(out, at) + base(Table::Names);
                    fill_words(&mut out[at..], order, [name]);
                }
                for &(at, mask) in &share.mask_fields {
                    fill_words(&mut out[at as usize..], order, [relocator.offset_of(mask) as u32]);
                }
            }
        }
    }

    /// The parts that belong to no share, each with its place in the file.
    pub(super) fn common_parts(&self, layout: &Layout, arch: &Arch) -> [(usize, Vec<u8>); 4] {
        let [header_at, names, file_index, files, pc_tables, records, _, buckets_at] =
            self.parts.clone().map(|it| it.start);
        let mut header = [arch.order.word(MAGIC), [0, 0, arch.pc_quantum as u8, WORD as u8]].concat();
        let offsets = [names, file_index, files, pc_tables, records].map(|start| start - header_at);
        let words = [self.function_count, self.paths.len(), 0].into_iter().chain(offsets);
        arch.order.put_longs(&mut header, words.map(|word| word as u64));

        let mut index: Vec<[u32; 2]> = Vec::with_capacity(self.function_count);
        for Run { functions: Filed { share, placement, .. }, .. } in layout.runs(Bin::Text) {
            let records = placement.offsets[Table::Records as usize];
            index.extend(share.starts.iter().map(|[entry, record]| [placement.entry + entry, records + record]));
        }
        let text = layout.section(Section::Text);
        let (end, mut bytes) = ((text.end - text.start) as u32, vec![0; 8 * index.len() + 4]);
        fill_words(&mut bytes, arch.order, index.as_flattened().iter().copied().chain([end]));
        let buckets = buckets(&index, end, arch.order);
        [(header_at, header), (files, self.files.clone()), (records, bytes), (buckets_at, buckets)]
    }
}

fn fill_words(out: &mut [u8], order: Order, words: impl IntoIterator<Item = u32>) {
    for (bytes, word) in out.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = order.word(word);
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
