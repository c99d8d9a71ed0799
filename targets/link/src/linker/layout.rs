//! Gives every live piece an address, in such a way that most edits move few others.
//!
//! The pieces of a section stand in an order that follows from their names, and are cut into runs. Whether a piece
//! starts a run follows from its key and size alone. Each run is padded to a multiple of a fixed size, so growth
//! within that slack moves nothing outside it.

use std::ops::Range;

use ingot_abi::WORD;
use ingot_abi::names::linker;
use rustc_hash::FxHashSet;

use super::fold::Folds;
use super::functions::Filed;
use super::module::Presets;
use super::symbols::Sym;
use super::trampolines::{self, Island};
use super::{Program, debug, globals, listing};
use crate::Error;
use crate::arch::Arch;
use crate::format::{MAX_SIZE, abi, flag, kind};
use crate::piece::{Draft, Piece, Platform, own_flag, own_kind};
use crate::unit::Key;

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

/// Those that code may refer to, each with its section and whether it is the end.
fn bound_names() -> impl Iterator<Item = (&'static str, Section, bool)> {
    let loaded = BOUNDS.into_iter().filter(|bound| bound.0 != Section::Functions);
    let both = loaded.flat_map(|(section, [start, end])| [(start, section, false), (end, section, true)]);
    both.chain([(linker::END, Section::ScalarBss, true)])
}

/// The pieces that the linker itself defines.
pub(super) fn bounds(platform: &Platform) -> impl Iterator<Item = Piece> {
    bound_names().map(|(name, ..)| {
        let mut draft = Draft::new(platform.key_of(name, abi::STACK), name.as_bytes(), own_kind::BOUND, &[]);
        draft.flags = flag::DUPLICATE_OK.into();
        draft.finish_small()
    })
}

/// A stretch of a section, with runs of its own. In order of address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bin {
    Text,
    /// The descriptors that `reflect` finds by name, in the order in which it searches. The runtime may walk over these
    /// and over the itabs, so each are one run.
    LinkedTypes,
    Itabs,
    ReadOnly,
    ScalarData,
    Data,
    Bss,
    ScalarBss,
    Counters,
    /// It is not loaded. Its addresses are offsets among the debug entries.
    Descriptions,
}

impl Bin {
    pub(super) const ALL: [Self; 10] = {
        use Bin::*;
        [Text, LinkedTypes, Itabs, ReadOnly, ScalarData, Data, Bss, ScalarBss, Counters, Descriptions]
    };

    pub(super) fn section(self) -> Section {
        match self {
            Bin::Text => Section::Text,
            Bin::LinkedTypes | Bin::Itabs | Bin::ReadOnly => Section::ReadOnly,
            Bin::ScalarData => Section::ScalarData,
            Bin::Data => Section::Data,
            Bin::Bss => Section::Bss,
            Bin::ScalarBss | Bin::Counters => Section::ScalarBss,
            Bin::Descriptions => Section::Tables,
        }
    }

    pub(super) fn is_in_file(self) -> bool {
        !matches!(self, Bin::Bss | Bin::ScalarBss | Bin::Counters | Bin::Descriptions)
    }

    /// The mean size of a run. With its [`Bin::step`], a sixty-fourth of the bytes are slack.
    fn run_size(self) -> Option<u64> {
        match self {
            Bin::Text | Bin::Descriptions => Some(64 << 10),
            Bin::LinkedTypes | Bin::Itabs | Bin::Counters => None,
            _ => Some(16 << 10),
        }
    }

    /// What a run's size is a multiple of.
    pub(super) fn step(self) -> u64 {
        self.run_size().map_or(2048, |size| size / 32)
    }

    fn of(piece: &Piece, preset: Option<Bin>) -> Option<Self> {
        Some(match piece.kind() {
            kind::TEXT => Bin::Text,
            kind::READ_ONLY if piece.has(flag::TYPE_LINK) => Bin::LinkedTypes,
            kind::READ_ONLY if piece.has(flag::ITAB) => Bin::Itabs,
            kind::READ_ONLY => Bin::ReadOnly,
            kind::SCALAR_DATA => preset.unwrap_or(Bin::ScalarData),
            kind::DATA => preset.unwrap_or(Bin::Data),
            kind::BSS => preset.unwrap_or(Bin::Bss),
            kind::SCALAR_BSS if piece.has(own_flag::COUNTERS) => Bin::Counters,
            kind::SCALAR_BSS => preset.unwrap_or(Bin::ScalarBss),
            own_kind::DESCRIPTION => Bin::Descriptions,
            _ => return None,
        })
    }

    /// A piece starts a run with a chance in proportion to its size.
    fn is_started_by(self, piece: &Piece) -> bool {
        self.run_size().is_some_and(|size| piece.key().number() % size < u64::from(piece.size()))
    }
}

type Order = (u8, u64, Key);

#[derive(Default)]
pub(super) struct Run {
    /// Of the piece that starts it. A bin's first run has none, and may be empty.
    first: Option<Order>,
    pub members: Vec<Sym>,
    /// For each member.
    pub offsets: Vec<u32>,
    /// Where the last member ends.
    pub used: u64,
    pub align: u64,
    pub island: Island,
    pub address: u64,
    pub size: u64,
    /// Its members have changed or moved since it was written.
    pub is_stale: bool,
    pub functions: Filed,
    pub listing: listing::Filed,
    pub debug: debug::Share,
}

impl Run {
    fn new(program: Program, arch: &Arch, bin: Bin, first: Option<Order>, members: Vec<Sym>) -> Self {
        let mut run = Self { first, align: WORD, is_stale: true, ..Self::default() };
        for &sym in &members {
            let piece = program.symbols.piece(sym);
            let (size, align) = match (bin, program.symbols.extent(sym)) {
                (Bin::Text, _) => arch.code_extent((piece.size(), piece.align())),
                (Bin::LinkedTypes | Bin::Itabs, (size, _)) => (size, WORD as u32),
                (Bin::Descriptions, extent) => extent,
                (_, (size, align)) => (size, align.max(arch.data_align)),
            };
            let offset = run.used.next_multiple_of(align.into());
            run.offsets.push(offset as u32);
            (run.used, run.align) = (offset + u64::from(size), run.align.max(align.into()));
        }
        Self { listing: listing::Filed::of(program.symbols, &members), members, ..run }
    }

    pub(super) fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

#[derive(Default)]
pub(super) struct Layout {
    pub bins: [Vec<Run>; Bin::ALL.len()],
    /// By symbol: its bin and its run there.
    homes: Vec<Option<(Bin, u32)>>,
    /// By symbol. Zero if it is dead.
    pub addresses: Vec<u64>,
    pub sections: [Range<u64>; SECTION_COUNT],
    /// Some calls cannot reach their callees.
    pub is_far: bool,
}

impl Layout {
    pub(super) fn section(&self, section: Section) -> Range<u64> {
        self.sections[section as usize].clone()
    }

    pub(super) fn runs(&self, bin: Bin) -> &[Run] {
        &self.bins[bin as usize]
    }

    pub(super) fn members(&self, bin: Bin) -> impl DoubleEndedIterator<Item = Sym> {
        self.runs(bin).iter().flat_map(|run| &run.members).copied()
    }

    #[inline]
    pub(super) fn address(&self, sym: Sym) -> u64 {
        self.addresses[sym.index()]
    }

    /// `None` for what takes no room.
    pub(super) fn home(&self, sym: Sym) -> Option<(Bin, usize)> {
        self.homes[sym.index()].map(|(bin, run)| (bin, run as usize))
    }

    /// Gives the symbols whose address is new. `touched` are sorted.
    pub(super) fn update(
        &mut self,
        program: Program,
        arch: &Arch,
        folds: &Folds,
        touched: &[Sym],
        presets: &Presets,
        info_size: u64,
    ) -> Result<Vec<Sym>, Error> {
        self.homes.resize(program.symbols.count(), None);
        self.addresses.resize(program.symbols.count(), 0);
        let mut left: [FxHashSet<usize>; Bin::ALL.len()] = Default::default();
        let mut arrivals: [Vec<Sym>; Bin::ALL.len()] = Default::default();
        let mut moved = Vec::new();
        for &sym in touched {
            if let Some((bin, run)) = self.homes[sym.index()].take() {
                left[bin as usize].insert(run as usize);
            }
            if !program.reach.contains(sym) {
                self.move_to(sym, 0, &mut moved);
            } else if let Some(bin) = Bin::of(program.symbols.piece(sym), presets.bin(sym)) {
                arrivals[bin as usize].extend((!folds.is_folded(sym)).then_some(sym));
            }
        }
        for ((bin, left), arrivals) in Bin::ALL.into_iter().zip(left).zip(arrivals) {
            self.regroup(program, arch, bin, left, arrivals);
        }
        let mut place = |layout: &mut Self| layout.place(program, arch, folds, info_size, &mut moved);
        place(self)?;
        let text = self.section(Section::Text);
        if let Some(shape) = arch.trampoline.filter(|shape| text.end - text.start >= shape.reach) {
            self.is_far = true;
            self.shorten_text(program, arch, shape.reach / 2);
            // Each new trampoline may push other calls out of reach. Islands only grow, so this ends.
            place(self)?;
            while trampolines::add_missing(program, self, shape) {
                place(self)?;
            }
        }
        Ok(moved)
    }

    pub(super) fn move_to(&mut self, sym: Sym, address: u64, moved: &mut Vec<Sym>) {
        moved.extend((std::mem::replace(&mut self.addresses[sym.index()], address) != address).then_some(sym));
    }

    /// Makes anew the runs that pieces have `left` or arrive in. If that changes where runs start, it makes all anew.
    fn regroup(&mut self, program: Program, arch: &Arch, bin: Bin, left: FxHashSet<usize>, arrivals: Vec<Sym>) {
        let runs = &mut self.bins[bin as usize];
        if runs.is_empty() {
            return self.cut(program, arch, bin, arrivals);
        }
        let piece = |sym| program.symbols.piece(sym);
        let mut changed = left;
        for &number in &changed {
            // One that has left may have its new home by now.
            runs[number].members.retain(|sym| self.homes[sym.index()].is_some_and(|home| home.0 == bin));
        }
        for sym in arrivals {
            let number = runs.partition_point(|run| run.first <= Some(piece(sym).order())) - 1;
            runs[number].members.push(sym);
            changed.insert(number);
        }
        for &number in &changed {
            sort(program, bin, &mut runs[number].members);
        }
        let starts_as_before = |run: &Run| {
            let mut starts = run.members.iter().enumerate().filter(|&(_, &sym)| bin.is_started_by(piece(sym)));
            let found = starts.next().map(|(index, &sym)| (index, piece(sym).order()));
            found == run.first.map(|first| (0, first)) && starts.next().is_none()
        };
        if !changed.iter().all(|&number| starts_as_before(&runs[number])) {
            let members = self.members(bin).collect();
            return self.cut(program, arch, bin, members);
        }
        for number in changed {
            let Run { first, members, functions, .. } = std::mem::take(&mut runs[number]);
            for sym in &members {
                self.homes[sym.index()] = Some((bin, number as u32));
            }
            runs[number] = Run { functions: functions.outdated(), ..Run::new(program, arch, bin, first, members) };
        }
    }

    fn cut(&mut self, program: Program, arch: &Arch, bin: Bin, mut members: Vec<Sym>) {
        sort(program, bin, &mut members);
        let mut runs = vec![(None, Vec::new())];
        for sym in members {
            let piece = program.symbols.piece(sym);
            runs.extend(bin.is_started_by(piece).then(|| (Some(piece.order()), Vec::new())));
            runs.last_mut().expect("there is always a first run").1.push(sym);
        }
        self.set_runs(program, arch, bin, runs);
    }

    fn set_runs(&mut self, program: Program, arch: &Arch, bin: Bin, runs: Vec<(Option<Order>, Vec<Sym>)>) {
        for (number, (_, members)) in (0..).zip(&runs) {
            for sym in members {
                self.homes[sym.index()] = Some((bin, number));
            }
        }
        let runs = runs.into_iter().map(|(first, members)| Run::new(program, arch, bin, first, members));
        self.bins[bin as usize] = runs.collect();
    }

    /// Cuts the code into runs of at most `limit` bytes, so that each call can reach the end of its own.
    fn shorten_text(&mut self, program: Program, arch: &Arch, limit: u64) {
        let (mut runs, mut start) = (vec![(None, Vec::new())], self.section(Section::Text).start);
        for sym in self.members(Bin::Text) {
            if self.address(sym) + u64::from(program.symbols.piece(sym).size()) - start > limit {
                runs.push((None, Vec::new()));
                start = self.address(sym);
            }
            runs.last_mut().expect("there is always a first run").1.push(sym);
        }
        self.set_runs(program, arch, Bin::Text, runs);
    }

    fn place(
        &mut self,
        program: Program,
        arch: &Arch,
        folds: &Folds,
        info_size: u64,
        moved: &mut Vec<Sym>,
    ) -> Result<(), Error> {
        use Section::*;
        let mut next = arch.base_address + HEADERS_SIZE;
        for section in [Text, ReadOnly, BuildInfo, ScalarData, Data, Bss, ScalarBss] {
            let starts_segment = matches!(section, ReadOnly | BuildInfo);
            // With a gap, the end of one section cannot be taken for the start of the next.
            let start =
                (next + u64::from(section != Text)).next_multiple_of(if starts_segment { arch.page_size } else { 64 });
            // To the runtime, a descriptor or a name at offset zero is none.
            next = start + if section == BuildInfo { info_size } else { u64::from(section == ReadOnly) };
            for bin in Bin::ALL.into_iter().filter(|bin| bin.section() == section) {
                let mut runs = std::mem::take(&mut self.bins[bin as usize]);
                for run in &mut runs {
                    let address = next.next_multiple_of(run.align);
                    run.is_stale |= std::mem::replace(&mut run.address, address) != address;
                    run.size = run.island.end(run.used, arch).next_multiple_of(bin.step());
                    next = address + run.size;
                    for (&sym, &offset) in run.members.iter().zip(&run.offsets).take_while(|_| run.is_stale) {
                        self.move_to(sym, address + u64::from(offset), moved);
                    }
                }
                self.bins[bin as usize] = runs;
            }
            if matches!(section, Data | Bss) {
                next = start + (next - start).next_multiple_of(globals::MASK_SPAN);
            }
            if next - start > MAX_SIZE {
                return Err(Error::TooLarge("one section of the program".to_owned()));
            }
            self.sections[section as usize] = start..next;
        }
        for (sym, stand_in) in folds.stand_ins() {
            self.move_to(sym, self.address(stand_in), moved);
        }
        if let [Some(start), Some(end)] = linker::FUZZ_COUNTERS.map(|name| program.find_live(name, abi::STACK)) {
            self.move_to(end, self.address(start) + u64::from(program.symbols.extent(start).0), moved);
        }
        for (name, section, is_end) in bound_names() {
            let is_ours = |&sym: &Sym| program.symbols.piece(sym).kind() == own_kind::BOUND;
            if let Some(sym) = program.find_live(name, abi::STACK).filter(is_ours) {
                self.move_to(sym, if is_end { self.section(section).end } else { self.section(section).start }, moved);
            }
        }
        Ok(())
    }
}

fn sort(Program { symbols, .. }: Program, bin: Bin, members: &mut [Sym]) {
    match bin {
        Bin::LinkedTypes => members.sort_by_cached_key(|&sym| (globals::type_string(symbols, sym), symbols.key(sym))),
        _ => members.sort_by_cached_key(|&sym| symbols.piece(sym).order()),
    }
}
