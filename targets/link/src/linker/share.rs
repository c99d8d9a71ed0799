//! One run's share of the runtime's function tables, with offsets that count from the share's own start.
//!
//! It follows from the run's functions and their anchors, and from no address.

use std::ops::Range;

use ingot_abi::layout::tables::{BARE_RECORD_SIZE, NO_FUNCDATA};
use ingot_abi::names::linker;
use rustc_hash::FxHashMap;

use super::layout::Run;
use super::symbols::{Sym, Symbols, natural_alignment};
use crate::arch::Arch;
use crate::format::take_varint;
use crate::piece::{Funcdata, Function, Piece, Place, Position};
use crate::tables::encode_pc_table;

/// The table that a word of a record is an offset into.
#[derive(Clone, Copy)]
pub(super) enum Base {
    None,
    Entry,
    Names,
    Files,
    PcTables,
    Funcdata,
}

#[derive(Default)]
pub(super) struct Share {
    /// The records. Each is a whole number of pairs of words.
    pub words: Vec<u32>,
    pub bases: Vec<Base>,
    /// For each function: its offset in the run, and that of its record.
    pub starts: Vec<[u32; 2]>,
    pub names: Vec<u8>,
    pub paths: Vec<Box<[u8]>>,
    /// The functions' lists of files, as indices into `paths`.
    pub files: Vec<u32>,
    pub pc_tables: Vec<u8>,
    pub funcdata: Vec<u8>,
    /// The places in `funcdata` that hold the offset of a name.
    pub name_fields: Vec<u32>,
    /// Those that hold the offset of a symbol in read-only data.
    pub mask_fields: Vec<(u32, Sym)>,
    /// For the functions whose lines count from anchors.
    anchored: FxHashMap<Sym, Anchored>,
}

/// Where a share holds what follows from a function's anchors.
struct Anchored {
    /// In `pc_tables`. No other function shares it.
    lines: Range<u32>,
    /// In `files`.
    files: u32,
    /// In `words`: its first line, and the offsets of its funcdata.
    start_line: u32,
    funcdata: u32,
}

/// An entry of an inline tree has four words, of which the callee's first line is the last.
const INLINED_CALL_SIZE: usize = 16;

impl Share {
    pub(super) fn of(symbols: &Symbols, run: &Run, arch: &Arch) -> Self {
        let count = run.members.len();
        let mut builder = Builder {
            symbols,
            arch,
            out: Self::default(),
            names: FxHashMap::with_capacity_and_hasher(2 * count, <_>::default()),
            pc_tables: FxHashMap::with_capacity_and_hasher(5 * count, <_>::default()),
            funcdata: FxHashMap::with_capacity_and_hasher(2 * count, <_>::default()),
            paths: FxHashMap::default(),
            lists: FxHashMap::default(),
            lines: Lines::new(symbols, arch),
        };
        for (&function, &offset) in run.members.iter().zip(&run.offsets) {
            builder.record(function, offset);
        }
        // The runtime neither preempts nor unwinds a function without tables.
        if let Some(offset) = run.island.start(run.used, arch) {
            let name = builder.name(linker::TRAMPOLINES.as_bytes());
            let rest = [(0, Base::None); BARE_RECORD_SIZE / 4 - 2];
            builder.add_record(offset as u32, [(name, Base::Names)].into_iter().chain(rest));
        }
        builder.out
    }

    /// Gives a function the lines that its anchors have now. `None` if that takes more than new numbers in the old
    /// places: then the share must be made anew.
    pub(super) fn renumber(&mut self, sym: Sym, lines: &mut Lines) -> Option<()> {
        let (at, function) = (self.anchored.get(&sym)?, lines.symbols.piece(sym).function());
        let old_paths = self.files[at.files as usize..].iter().map(|&number| &*self.paths[number as usize]);
        function.places.iter().zip(old_paths).all(|(&place, old)| lines.path(sym, place) == old).then_some(())?;
        let table = Some(lines.table(sym, &function)).filter(|table| table.len() == at.lines.len())?;
        self.pc_tables[at.lines.start as usize..at.lines.end as usize].copy_from_slice(table);
        self.words[at.start_line as usize] = lines.line(sym, function.start);
        for (funcdata, &start) in function.funcdata.iter().zip(&self.words[at.funcdata as usize..]) {
            let Funcdata::InlineTree(calls) = funcdata else { continue };
            for (call, entry) in calls.iter().zip(self.funcdata[start as usize..].chunks_mut(INLINED_CALL_SIZE)) {
                entry[INLINED_CALL_SIZE - 4..].copy_from_slice(&lines.arch.order.word(lines.line(sym, call.start)));
            }
        }
        Some(())
    }
}

/// Turns positions into files and lines, by what the anchors say.
pub(super) struct Lines<'a> {
    symbols: &'a Symbols,
    arch: &'a Arch,
    /// Scratch for a table.
    steps: Vec<(u32, i32)>,
    encoded: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(symbols: &'a Symbols, arch: &'a Arch) -> Self {
        Self { symbols, arch, steps: Vec::new(), encoded: Vec::new() }
    }

    #[inline]
    fn anchor(&self, function: Sym, number: u32) -> &'a Piece {
        self.symbols.piece(self.symbols.edges(function)[number as usize].sym())
    }

    #[inline]
    fn line(&self, function: Sym, Position { anchor, line }: Position) -> u32 {
        line + anchor.map_or(0, |number| self.anchor(function, number).size())
    }

    fn path(&self, function: Sym, place: Place<'a>) -> &'a [u8] {
        match place {
            Place::File(path) => path,
            Place::Anchor(number) => self.anchor(function, number).name(),
        }
    }

    /// Only for a function with anchors.
    fn table(&mut self, sym: Sym, function: &Function) -> &[u8] {
        let (mut runs, mut end) = (function.lines, 0);
        self.steps.clear();
        while let (Some(position), Some(length)) = (Position::take(&mut runs), take_varint(&mut runs)) {
            self.steps.push((end, self.line(sym, position) as i32));
            end += length;
        }
        encode_pc_table(&self.steps, end, self.arch.pc_quantum, &mut self.encoded);
        &self.encoded
    }
}

struct Builder<'a> {
    symbols: &'a Symbols,
    arch: &'a Arch,
    out: Share,
    /// Where each has been written.
    names: FxHashMap<&'a [u8], u32>,
    pc_tables: FxHashMap<&'a [u8], u32>,
    funcdata: FxHashMap<(&'a [u8], u32), u32>,
    paths: FxHashMap<&'a [u8], u32>,
    lists: FxHashMap<Vec<u32>, u32>,
    lines: Lines<'a>,
}

impl<'a> Builder<'a> {
    fn record(&mut self, sym: Sym, offset: u32) {
        let piece = self.symbols.piece(sym);
        let function = piece.function();
        let plain = |word| (word, Base::None);
        let counted = u32::from(function.id_and_flags) | (function.funcdata.len() as u32) << 24;
        let mut words = Vec::with_capacity(24);
        words.extend([
            (self.name(piece.name()), Base::Names),
            plain(function.args_size),
            plain(function.resume),
            self.pc_table(function.frame_depth),
            self.pc_table(function.files),
        ]);
        let lines_start = self.out.pc_tables.len() as u32;
        words.push(self.line_table(sym, &function));
        let lines = lines_start..self.out.pc_tables.len() as u32;
        let files = self.files(sym, &function.places);
        words.extend([plain(function.pcdata.len() as u32), (files, Base::Files)]);
        // The record will start with the function's entry.
        let first_word = self.out.words.len() + 1;
        let start_line = (first_word + words.len()) as u32;
        words.extend([plain(self.lines.line(sym, function.start)), plain(self.arch.order.packed(counted))]);
        words.extend(function.pcdata.iter().map(|table| self.pc_table(table)));
        if function.has_anchors() {
            let funcdata = (first_word + words.len()) as u32;
            self.out.anchored.insert(sym, Anchored { lines, files, start_line, funcdata });
        }
        for funcdata in &function.funcdata {
            words.push(self.funcdata(sym, funcdata).map_or(plain(NO_FUNCDATA), |offset| (offset, Base::Funcdata)));
        }
        self.add_record(offset, words);
    }

    fn add_record(&mut self, offset: u32, rest: impl IntoIterator<Item = (u32, Base)>) {
        let Share { words, bases, starts, .. } = &mut self.out;
        starts.push([offset, 4 * words.len() as u32]);
        for (word, base) in [(offset, Base::Entry)].into_iter().chain(rest) {
            words.push(word);
            bases.push(base);
        }
        words.resize(words.len().next_multiple_of(2), 0);
        bases.resize(words.len(), Base::None);
    }

    fn target(&self, function: Sym, number: u32) -> Sym {
        self.symbols.edges(function)[number as usize].sym()
    }

    fn name(&mut self, name: &'a [u8]) -> u32 {
        let names = &mut self.out.names;
        *self.names.entry(name).or_insert_with(|| {
            names.extend_from_slice(name);
            names.push(0);
            (names.len() - name.len() - 1) as u32
        })
    }

    fn pc_table(&mut self, table: &'a [u8]) -> (u32, Base) {
        if table.is_empty() {
            return (0, Base::None);
        }
        (*self.pc_tables.entry(table).or_insert_with(|| append(&mut self.out.pc_tables, table, 1)), Base::PcTables)
    }

    fn line_table(&mut self, sym: Sym, function: &Function<'a>) -> (u32, Base) {
        if !function.has_anchors() {
            return self.pc_table(function.lines);
        }
        (append(&mut self.out.pc_tables, self.lines.table(sym, function), 1), Base::PcTables)
    }

    /// Gives where the list starts.
    fn files(&mut self, function: Sym, places: &[Place<'a>]) -> u32 {
        let number = |&place: &Place<'a>| {
            let path = self.lines.path(function, place);
            *self.paths.entry(path).or_insert_with(|| {
                self.out.paths.push(path.into());
                self.out.paths.len() as u32 - 1
            })
        };
        let list = places.iter().map(number).collect();
        *self.lists.entry(list).or_insert_with_key(|list| {
            self.out.files.extend_from_slice(list);
            (self.out.files.len() - list.len()) as u32
        })
    }

    fn funcdata(&mut self, function: Sym, funcdata: &Funcdata<'a>) -> Option<u32> {
        match *funcdata {
            Funcdata::Absent | Funcdata::Bytes { bytes: [], .. } => None,
            Funcdata::Bytes { bytes, align, ref offsets } if offsets.is_empty() => Some(self.blob(bytes, align)),
            Funcdata::Bytes { bytes, ref offsets, .. } => {
                let start = append(&mut self.out.funcdata, bytes, 8);
                for &(field, target) in offsets {
                    self.out.mask_fields.push((start + field, self.target(function, target)));
                }
                Some(start)
            }
            // Assembly names the maps of its arguments whether or not the compiler has made any.
            Funcdata::Borrowed(target) => {
                let piece = self.symbols.get(self.target(function, target)).filter(|piece| piece.size() != 0)?;
                let start = append(&mut self.out.funcdata, piece.data(), 8);
                self.out.funcdata.resize((start + piece.size()) as usize, 0);
                Some(start)
            }
            Funcdata::InlineTree(ref calls) => {
                let (start, order) = (append(&mut self.out.funcdata, &[], 4), self.arch.order);
                for call in calls {
                    let (id, name) = (order.packed(call.id.into()), self.name(call.name));
                    let fields = [id, name, call.caller_offset, self.lines.line(function, call.start)];
                    self.out.name_fields.push(self.out.funcdata.len() as u32 + 4);
                    order.put_words(&mut self.out.funcdata, fields);
                }
                Some(start)
            }
        }
    }

    fn blob(&mut self, bytes: &'a [u8], align: u32) -> u32 {
        let align = if align == 0 { natural_alignment(bytes.len() as u32) } else { align }.min(8);
        *self.funcdata.entry((bytes, align)).or_insert_with(|| append(&mut self.out.funcdata, bytes, align))
    }
}

/// Gives where they start.
fn append(table: &mut Vec<u8>, bytes: &[u8], align: u32) -> u32 {
    let start = table.len().next_multiple_of(align as usize);
    table.resize(start, 0);
    table.extend_from_slice(bytes);
    start as u32
}
