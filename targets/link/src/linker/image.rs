//! The executable's bytes, of which a link writes only those whose content or place has changed.
//!
//! Invariants: a piece with bytes stands as far into the file as its address is from the base address. Each byte
//! belongs to one run, to one share of a table, or to what every link writes.

use std::ops::Range;

use ingot_abi::names::linker;

use super::debug::{self, Debug};
use super::fold::Folds;
use super::functions::{Table, Tables};
use super::identity::{self, Identity};
use super::layout::{Bin, Layout, Section};
use super::module::{self, Masks, Presets};
use super::relocate::Relocator;
use super::symbols::Sym;
use super::workers::map;
use super::{Program, Settings, elf, fips, init, listing};
use crate::Error;
use crate::arch::Arch;
use crate::piece::{own_flag, own_kind};

/// Hands out the file from its start, and notes what nothing has taken.
#[derive(Default)]
pub(super) struct Cursor {
    at: usize,
    gaps: Vec<Range<usize>>,
}

impl Cursor {
    pub(super) fn at(&self) -> usize {
        self.at
    }

    pub(super) fn take(&mut self, len: usize) -> Range<usize> {
        self.at += len;
        self.at - len..self.at
    }

    pub(super) fn skip(&mut self, len: usize) {
        let gap = self.take(len);
        self.gaps.extend((len > 0).then_some(gap));
    }

    pub(super) fn align(&mut self, step: usize) {
        self.skip(self.at.next_multiple_of(step) - self.at);
    }

    fn take_at(&mut self, start: usize, len: usize) -> Range<usize> {
        self.skip(start - self.at);
        self.take(len)
    }
}

enum Job {
    Run(Bin, usize),
    Piece(Bin, usize, Sym),
    Table(usize, Table),
    Listing(Bin, usize, listing::Part),
    Debug(debug::Job),
}

/// What the place of every piece depends on.
#[derive(PartialEq)]
struct Basis {
    presets: Vec<(Sym, Bin)>,
    goroot: String,
    strip: bool,
    call_reach: Option<u64>,
}

impl Basis {
    fn new(presets: &Presets, &Settings { goroot, strip, call_reach, .. }: &Settings) -> Self {
        Self { presets: presets.bins().to_vec(), goroot: goroot.to_owned(), strip, call_reach }
    }
}

pub(super) struct Image {
    basis: Basis,
    arch: Arch,
    bytes: Vec<u8>,
    layout: Layout,
    tables: Tables,
    masks: Option<Masks>,
    seal: fips::Seal,
    identity: Identity,
    debug: Option<Debug>,
    changed: Vec<Range<usize>>,
    /// As in [`Plain`].
    shift: u64,
    own_addresses: Vec<u64>,
}

/// A finished image, for those who make another kind of file from it.
#[derive(Clone, Copy)]
pub(super) struct Plain<'a> {
    pub bytes: &'a [u8],
    pub layout: &'a Layout,
    /// How much further the two last sections are from address zero than from the start of the file.
    pub shift: u64,
    /// Where the linker has written an address that no relocation of a piece asks for.
    pub own_addresses: &'a [u64],
}

impl Image {
    pub(super) fn new(program: Program, presets: &Presets, settings: &Settings, writes_dwarf: bool) -> Self {
        let mut arch = program.platform.arch;
        if let (Some(trampoline), Some(reach)) = (&mut arch.trampoline, settings.call_reach) {
            trampoline.reach = trampoline.reach.min(reach);
        }
        let (bytes, layout, tables, masks, seal, identity, changed) = Default::default();
        let debug = writes_dwarf.then(|| Debug::new(program.platform, settings.goroot));
        let (basis, shift, own_addresses) = (Basis::new(presets, settings), 0, Vec::new());
        Self { basis, arch, bytes, layout, tables, masks, seal, identity, debug, changed, shift, own_addresses }
    }

    pub(super) fn plain(&self) -> Plain<'_> {
        Plain { bytes: &self.bytes, layout: &self.layout, shift: self.shift, own_addresses: &self.own_addresses }
    }

    /// The debug sections, with each place in them that a later linker must relocate. Without DWARF there are none.
    #[allow(dead_code)]
    pub(super) fn debug_sections(&self, program: Program) -> Vec<debug::Relocatable> {
        self.debug.as_ref().map(|debug| debug.relocatable(program, &self.layout)).unwrap_or_default()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where trampolines stand depends on the whole program.
    pub(super) fn can_be_patched(&self, presets: &Presets, settings: &Settings) -> bool {
        !self.layout.is_far && self.basis == Basis::new(presets, settings)
    }

    /// Gives the bytes that may have changed, and how many pieces it wrote.
    pub(super) fn update(
        &mut self,
        program: Program,
        folds: &Folds,
        touched: &[Sym],
        presets: &Presets,
        init: &init::Order,
        settings: &Settings,
    ) -> Result<(Vec<Range<usize>>, usize), Error> {
        let (arch, old_rodata) = (self.arch, self.layout.section(Section::ReadOnly).start);
        let build_info = module::build_info(settings, &arch);
        let moved = self.layout.update(program, &arch, folds, touched, presets, build_info.len() as u64)?;
        // Descriptors hold offsets from there.
        let has_new_base = self.layout.section(Section::ReadOnly).start != old_rodata;
        let is_all_stale = has_new_base || self.layout.is_far || !program.symbols.knows_users();
        self.outdate_readers(program, touched);
        let mut jobs = self.loaded_jobs(program, if is_all_stale { None } else { Some(&moved) });
        self.tables.renew(program.symbols, &mut self.layout.bins[Bin::Text as usize], &arch, settings.goroot);

        let id = settings.strings.iter().rfind(|string| string.0 == linker::BUILD_ID).map(|string| string.1);
        if id.is_some_and(|id| id.len() > identity::LONGEST) {
            return Err(Error::TooLarge("the build ID".to_owned()));
        }
        let mut cursor = Cursor::default();
        cursor.take(elf::FRONT_SIZE);
        let mut common = vec![(self.in_file(self.layout.section(Section::BuildInfo)).start, build_info)];
        self.pass_loaded(&mut cursor);
        // The tables are loaded after the variables that take no room in the file.
        let first = (self.layout.section(Section::ScalarBss).end + 1).next_multiple_of(arch.page_size);
        let shift = first - cursor.at() as u64;
        let unwritten = self.tables.place(&mut self.layout, &mut cursor);
        jobs.extend(unwritten.into_iter().map(|(range, run, table)| (range, Job::Table(run, table))));
        common.extend(self.tables.common_parts(&self.layout, &arch));
        self.layout.sections[Section::Functions as usize] = first..cursor.at() as u64 + shift;

        let masks = self.masks.take().map_or_else(|| Masks::of(program, &self.layout), Ok)?;
        let described = module::describe(program, &self.layout, presets, init, &self.tables, &masks, shift);
        (self.masks, self.shift, self.own_addresses) = (Some(masks), shift, described.addresses);
        let own = cursor.take(described.tables.len());
        self.layout.sections[Section::Tables as usize] = own.start as u64 + shift..own.end as u64 + shift;
        common.push((own.start, described.tables));
        if let Some(debug) = &mut self.debug {
            debug.renew(program, &mut self.layout, folds, touched, &moved);
            let unwritten = debug.place(&mut self.layout, &mut cursor, &mut common).into_iter();
            jobs.extend(unwritten.map(|(range, job)| (range, Job::Debug(job))));
        }
        common.extend(self.place_trailer(program, shift, identity::size(id), &mut cursor, &mut jobs)?);
        let values = described.values.into_iter();
        common.extend(values.map(|(address, bytes)| ((address - arch.base_address) as usize, bytes)));

        self.resize(cursor.at());
        let pieces_written = self.perform(program, jobs, &moved)?;
        for gap in cursor.gaps {
            self.put(gap.start, &vec![0; gap.len()]);
        }
        for (at, bytes) in common {
            self.put(at, &bytes);
        }
        if let Some(record) = presets.fips {
            let (at, bytes) = self.seal.record(program, &self.layout, record, &self.bytes, &self.changed);
            self.put(at, &bytes);
            self.own_addresses.extend(fips::ADDRESSES.step_by(8).map(|offset| self.layout.address(record) + offset));
        }
        let notes = self.identity.notes(&self.bytes, &self.changed, id, arch.order);
        self.put(identity::NOTES.start, &notes);
        for run in self.layout.bins.iter_mut().flatten() {
            run.is_stale = false;
        }
        Ok((std::mem::take(&mut self.changed), pieces_written))
    }

    fn in_file(&self, range: Range<u64>) -> Range<usize> {
        (range.start - self.arch.base_address) as usize..(range.end - self.arch.base_address) as usize
    }

    /// Drops what was made from the content of pieces that have changed, rather than from their addresses.
    fn outdate_readers(&mut self, Program { symbols, .. }: Program, touched: &[Sym]) {
        let has_new_variables =
            [Bin::Data, Bin::Bss].iter().flat_map(|&bin| self.layout.runs(bin)).any(|it| it.is_stale);
        self.masks.take_if(|masks| has_new_variables || touched.iter().any(|&sym| masks.rest_on(sym)));
        for &sym in touched.iter().filter(|&&sym| symbols.get(sym).is_none_or(|piece| !piece.is_function())) {
            let is_anchor = symbols.get(sym).is_some_and(|piece| piece.kind() == own_kind::ANCHOR);
            for user in symbols.users(sym) {
                let Some((Bin::Text, run)) = self.layout.home(user) else { continue };
                let functions = &mut self.layout.bins[Bin::Text as usize][run].functions;
                if is_anchor {
                    functions.note_shift(user);
                } else if symbols.piece(user).has(own_flag::FOREIGN) {
                    // Assembly borrows its funcdata.
                    functions.outdate();
                }
            }
        }
    }

    /// For the runs that are stale, and for the pieces of others that refer to one that has `moved`. `None` means all.
    fn loaded_jobs(&mut self, Program { symbols, .. }: Program, moved: Option<&[Sym]>) -> Vec<(Range<usize>, Job)> {
        let moved = moved.filter(|moved| moved.len() < symbols.count() / 16);
        for run in self.layout.bins.iter_mut().flatten().filter(|_| moved.is_none()) {
            run.is_stale = true;
            run.functions.note_move(None);
        }
        let mut users = Vec::new();
        for &target in moved.unwrap_or_default() {
            let may_be_mask = matches!(self.layout.home(target), Some((Bin::ReadOnly, _)));
            for user in symbols.users(target) {
                let Some((bin, number)) = self.layout.home(user) else { continue };
                let run = &mut self.layout.bins[bin as usize][number];
                if may_be_mask && bin == Bin::Text {
                    run.functions.note_move(Some(target));
                }
                users.extend((!run.is_stale && bin.is_in_file()).then_some((user, bin, number)));
            }
        }
        users.sort_unstable_by_key(|user| user.0);
        users.dedup_by_key(|user| user.0);
        let mut jobs = Vec::new();
        for (user, bin, number) in users {
            let (address, size) = (self.layout.address(user), u64::from(symbols.piece(user).size()));
            jobs.push((self.in_file(address..address + size), Job::Piece(bin, number, user)));
        }
        for bin in Bin::ALL.into_iter().filter(|bin| bin.is_in_file()) {
            let stale = self.layout.runs(bin).iter().enumerate().filter(|(_, run)| run.is_stale);
            jobs.extend(stale.map(|(number, run)| (self.in_file(run.range()), Job::Run(bin, number))));
        }
        jobs
    }

    /// Moves the cursor past the code and the data.
    fn pass_loaded(&self, cursor: &mut Cursor) {
        for bin in Bin::ALL.into_iter().filter(|bin| bin.is_in_file()) {
            let info = (bin == Bin::ScalarData).then(|| self.layout.section(Section::BuildInfo));
            for range in info.into_iter().chain(self.layout.runs(bin).iter().map(|run| run.range())) {
                let range = self.in_file(range);
                cursor.take_at(range.start, range.len());
            }
        }
        cursor.take_at(self.in_file(self.layout.section(Section::Data)).end, 0);
        cursor.align(self.arch.page_size as usize);
    }

    /// Places what is not loaded, and gives the parts of it and of the headers that belong to no run.
    fn place_trailer(
        &mut self,
        program: Program,
        shift: u64,
        notes_size: usize,
        cursor: &mut Cursor,
        jobs: &mut Vec<(Range<usize>, Job)>,
    ) -> Result<Vec<(usize, Vec<u8>)>, Error> {
        let debug = self.debug.as_ref().map_or(&[][..], Debug::sections);
        let frame = elf::Frame::new(&self.layout, &self.arch, shift, notes_size, self.basis.strip, debug);
        // The entries come last, since they have no slack.
        let [names, entries] =
            [(listing::Part::Names, &frame.names), (listing::Part::Entries, &frame.entries)].map(|(part, own)| {
                cursor.align(8);
                let start = cursor.take(own.len()).start;
                if !self.basis.strip {
                    let unwritten = listing::place(&mut self.layout, part, start, cursor).into_iter();
                    jobs.extend(unwritten.map(|(range, bin, run, part)| (range, Job::Listing(bin, run, part))));
                }
                start..cursor.at()
            });
        let entry = self.layout.address(program.entry()?);
        let (front, back) = frame.headers(entry, names.clone(), entries.clone(), cursor.at());
        let back = (cursor.take(back.len()).start, back);
        Ok(vec![(0, front), (names.start, frame.names), (entries.start, frame.entries), back])
    }

    fn resize(&mut self, len: usize) {
        let old = self.bytes.len();
        self.changed.extend((old < len).then_some(old..len));
        if old == 0 {
            // With room to grow, and in memory that needs no clearing.
            self.bytes = vec![0; len + len / 32];
        }
        self.bytes.resize(len, 0);
    }

    /// Gives how many pieces it wrote.
    fn perform(&mut self, program: Program, mut jobs: Vec<(Range<usize>, Job)>, moved: &[Sym]) -> Result<usize, Error> {
        jobs.retain(|job| !job.0.is_empty());
        jobs.sort_unstable_by_key(|job| job.0.start);
        self.changed.extend(jobs.iter().map(|job| job.0.clone()));
        let (mut rest, mut at, mut total) = (&mut self.bytes[..], 0, 0);
        let mut carved = Vec::with_capacity(jobs.len());
        for (range, job) in jobs {
            let out;
            (out, rest) = rest[range.start - at..].split_at_mut(range.len());
            (at, total) = (range.end, total + range.len());
            carved.push((job, out));
        }
        let (layout, tables, debug) = (&self.layout, &self.tables, &self.debug);
        let relocator = Relocator::new(program, layout, &self.arch);
        let mut has_moved = vec![false; program.symbols.count()];
        for sym in moved {
            has_moved[sym.index()] = true;
        }
        let written = map(carved, total, |(job, out)| match job {
            Job::Run(bin, number) => {
                let run = &layout.runs(bin)[number];
                relocator.write_run(bin, run, out).map(|()| run.members.len())
            }
            Job::Piece(bin, run, sym) => relocator.patch(&layout.runs(bin)[run], sym, &has_moved, out).map(|()| 1),
            Job::Table(run, table) => {
                tables.write(&relocator, &layout.runs(Bin::Text)[run].functions, table, out);
                Ok(0)
            }
            Job::Debug(job) => {
                debug.iter().for_each(|debug| debug.write(program, layout, job, out));
                Ok(0)
            }
            Job::Listing(bin, run, part) => {
                listing::write(&relocator, bin, &layout.runs(bin)[run], part, out);
                Ok(0)
            }
        });
        written.into_iter().sum()
    }

    /// Notes only the blocks that differ.
    fn put(&mut self, at: usize, bytes: &[u8]) {
        const BLOCK: usize = 16 << 10;
        for (start, new) in (at..).step_by(BLOCK).zip(bytes.chunks(BLOCK)) {
            let old = &mut self.bytes[start..][..new.len()];
            if old != new {
                old.copy_from_slice(new);
                self.changed.push(start..start + new.len());
            }
        }
    }
}
