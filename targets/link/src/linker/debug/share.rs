//! One run's share of each debug section: which fragments stand where, and the headers and padding between them.
//!
//! It follows from the run's pieces and the names of their files, and from no address or line.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Debug;
use crate::dwarf::{self, Described, Fragment, LEAST_PADDING, Out, Package, Section};
use crate::linker::layout::{Bin, Run};
use crate::linker::symbols::{Sym, Symbols};
use crate::piece::Place;

const COUNT: usize = Section::ALL.len();
/// What a share of each section is a multiple of. One that outgrows its slack moves all that follow.
const STEPS: [u32; COUNT] = [256, 1024, 1024, 4096, 4096];

pub(super) struct Member {
    pub sym: Sym,
    /// In each section's share.
    pub spans: [Range<u32>; COUNT],
    /// The unit's number for each of its files.
    pub files: Box<[u32]>,
    unit: usize,
    /// For a function whose piece has no debug information.
    made: Box<[u8]>,
}

#[derive(Default)]
pub(in crate::linker) struct Share {
    is_planned: bool,
    pub(super) members: Vec<Member>,
    /// By unit, as pieces spell them.
    paths: Vec<Vec<Box<[u8]>>>,
    /// For each section, what is no member's and no padding.
    pub(super) headers: [Vec<(u32, Out)>; COUNT],
    room: [u32; COUNT],
    /// Where it stands in each section.
    pub(super) offsets: [u32; COUNT],
    in_file: [usize; COUNT],
    /// A share that its entries refer to has moved.
    has_moved: bool,
    /// The members to write again, with whether their lines have changed.
    outdated: FxHashMap<Sym, bool>,
}

impl Member {
    fn described<'a>(&'a self, symbols: &'a Symbols) -> Described<'a> {
        let stored = if self.made.is_empty() { symbols.piece(self.sym).debug() } else { &self.made };
        Described::read(stored).expect("a function's debug information is whole")
    }

    pub(super) fn fragment<'a>(&'a self, symbols: &'a Symbols, section: Section) -> Fragment<'a> {
        match symbols.piece(self.sym) {
            _ if self.spans[section as usize].is_empty() => Fragment::default(),
            piece if piece.is_function() => self.described(symbols).fragments[section as usize],
            piece => piece.description().1,
        }
    }
}

fn path<'a>(symbols: &'a Symbols, function: Sym, place: Place<'a>) -> &'a [u8] {
    match place {
        Place::File(path) => path,
        Place::Anchor(number) => symbols.piece(symbols.edges(function)[number as usize].sym()).name(),
    }
}

/// A unit of code while it is being planned.
struct Unit<'a> {
    package: Package<'a>,
    paths: Vec<&'a [u8]>,
    /// In the run.
    code: Vec<Range<u32>>,
}

impl Share {
    pub(super) fn plan(debug: &Debug, symbols: &Symbols, bin: Bin, run: &Run) -> Self {
        let member = |&sym: &Sym| {
            let piece = symbols.piece(sym);
            let made = if piece.debug().is_empty() {
                dwarf::describe_foreign(piece, &debug.platform.arch)
            } else {
                Vec::new()
            };
            Member { sym, spans: Default::default(), files: Box::default(), unit: 0, made: made.into() }
        };
        let mut share = Self { is_planned: true, members: run.members.iter().map(member).collect(), ..Self::default() };
        match bin {
            _ if run.members.is_empty() => {}
            Bin::Text => share.plan_code(debug, symbols, run),
            _ => {
                for member in &mut share.members {
                    member.spans[Section::Entries as usize] = 0..symbols.piece(member.sym).size();
                }
                let runtime = ingot_abi::runtime::PACKAGE.as_bytes();
                let package = Package { path: runtime, name: runtime, ..Package::default() };
                share.add_entries(debug, 0, package, None, Some(bin.step() as u32));
            }
        }
        share
    }

    fn plan_code(&mut self, debug: &Debug, symbols: &Symbols, run: &Run) {
        let (mut units, mut found): (Vec<Unit>, _) = (Vec::new(), Vec::new());
        let members = std::mem::take(&mut self.members);
        for (index, member) in members.iter().enumerate() {
            let Described { package, files, fragments } = member.described(symbols);
            let number = units.iter().position(|unit| unit.package == package).unwrap_or_else(|| {
                units.push(Unit { package, paths: Vec::new(), code: Vec::new() });
                units.len() - 1
            });
            let Unit { paths, code, .. } = &mut units[number];
            let file_number = |place| {
                let path = path(symbols, member.sym, place);
                let known = paths.iter().position(|&known| known == path);
                paths.extend(known.is_none().then_some(path));
                known.map_or(paths.len(), |known| known + 1) as u32
            };
            let (start, files) = (run.offsets[index], files.into_iter().map(file_number).collect());
            let end = start + symbols.piece(member.sym).size().max(1);
            match code.last_mut() {
                Some(last) if found.last().is_some_and(|it: &Member| it.unit == number) => last.end = end,
                _ => code.push(start..end),
            }
            let spans = fragments.map(|fragment| 0..fragment.bytes.len() as u32);
            found.push(Member { sym: member.sym, spans, files, unit: number, made: member.made.clone() });
        }
        self.members = found;
        self.paths = units.iter().map(|unit| unit.paths.iter().map(|&path| path.into()).collect()).collect();

        let (arch, step) = (&debug.platform.arch, |section: Section| STEPS[section as usize]);
        let frames = dwarf::common_entry(arch, self.size_of(Section::Frames, None), step(Section::Frames));
        self.add(Section::Frames, frames, None, 0);
        let code: Vec<_> = units.iter().map(|unit| unit.code.clone()).collect();
        let [ranges, _] = [(Section::Ranges, &code[..]), (Section::Locations, &[])].map(|(section, code)| {
            let (size, mut padding) = (self.size_of(section, None), 0);
            let (header, offsets) = dwarf::lists_header(arch.order, code, |header| {
                padding = self.slack(section, header + size, step(section));
                size + padding
            });
            self.add(section, header, None, padding);
            offsets
        });
        for (number, unit) in units.iter().enumerate() {
            let is_last = number + 1 == units.len();
            let files: Vec<_> = unit.paths.iter().map(|path| debug.spelled(path)).collect();
            let (lines, size, mut padding) = (self.room(Section::Lines), self.size_of(Section::Lines, Some(number)), 0);
            let header = dwarf::line_header(arch.order, &files, |header| {
                padding = if is_last { self.slack(Section::Lines, header + size, step(Section::Lines)) } else { 0 };
                size + padding
            });
            self.add(Section::Lines, header, Some(number), padding);
            let step = is_last.then(|| step(Section::Entries));
            self.add_entries(debug, number, unit.package, Some([lines, ranges[number]]), step);
        }
    }

    /// With a `step`, the unit is padded to end at a multiple of that.
    fn add_entries(&mut self, debug: &Debug, unit: usize, package: Package, code: Option<[u32; 2]>, step: Option<u32>) {
        const ENTRIES: Section = Section::Entries;
        let (order, size, mut padding) = (debug.platform.arch.order, self.size_of(ENTRIES, Some(unit)), 0);
        let producer = dwarf::producer(debug.platform.version(), package, debug.platform.has_twins());
        // A zero ends the unit's children.
        let header = dwarf::unit_header(order, package, &producer, code, |header| {
            padding =
                step.map_or(0, |step| LEAST_PADDING + self.slack(ENTRIES, header + size + LEAST_PADDING + 1, step));
            size + padding + 1
        });
        self.add(ENTRIES, header, Some(unit), 0);
        let end = self.room(ENTRIES);
        self.headers[ENTRIES as usize].extend((padding > 0).then(|| (end, dwarf::end_unit(order, padding))));
        self.room[ENTRIES as usize] += padding + 1;
    }

    /// Of the fragments of one unit, or of all.
    fn size_of(&self, section: Section, unit: Option<usize>) -> u32 {
        let members = self.members.iter().filter(|member| unit.is_none_or(|unit| member.unit == unit));
        members.map(|member| member.spans[section as usize].len() as u32).sum()
    }

    /// What would be left up to a multiple of `step` after `more` bytes.
    fn slack(&self, section: Section, more: u32, step: u32) -> u32 {
        let end = self.room(section) + more;
        end.next_multiple_of(step) - end
    }

    /// Appends a header, the fragments of one unit or of all, and padding.
    fn add(&mut self, section: Section, header: Out, unit: Option<usize>, padding: u32) {
        let mut end = self.room(section) + header.len();
        self.headers[section as usize].push((self.room[section as usize], header));
        for member in self.members.iter_mut().filter(|member| unit.is_none_or(|unit| member.unit == unit)) {
            let span = &mut member.spans[section as usize];
            *span = end..end + span.len() as u32;
            end = span.end;
        }
        self.room[section as usize] = end + padding;
    }

    pub(super) fn is_planned(&self) -> bool {
        self.is_planned
    }

    pub(super) fn room(&self, section: Section) -> u32 {
        self.room[section as usize]
    }

    /// Each member, with where its entries start.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Sym, u32)> {
        self.members.iter().map(|member| (member.sym, member.spans[Section::Entries as usize].start))
    }

    /// Drops the plan if one of the function's anchors is in another file now.
    pub(super) fn check_files(&mut self, symbols: &Symbols, function: Sym) {
        let Some(member) = self.members.iter().find(|member| member.sym == function) else { return };
        let planned = member.files.iter().map(|&number| &*self.paths[member.unit][number as usize - 1]);
        self.is_planned &=
            member.described(symbols).files.into_iter().map(|it| path(symbols, function, it)).eq(planned);
    }

    pub(super) fn outdate(&mut self, member: Sym, has_new_lines: bool) {
        *self.outdated.entry(member).or_default() |= has_new_lines;
    }

    /// Gives what must be written of it: all, or some members. The entries are placed last.
    pub(super) fn place(
        &mut self,
        section: Section,
        offset: usize,
        in_file: Range<usize>,
        is_stale: bool,
    ) -> Vec<(Range<usize>, Option<usize>)> {
        let has_moved = std::mem::replace(&mut self.offsets[section as usize], offset as u32) != offset as u32;
        let is_elsewhere = std::mem::replace(&mut self.in_file[section as usize], in_file.start) != in_file.start;
        self.has_moved |= has_moved && !in_file.is_empty();
        let is_last = section == Section::Entries;
        let is_whole = is_stale || is_elsewhere || has_moved || is_last && std::mem::take(&mut self.has_moved);
        let mut unwritten = Vec::from_iter(is_whole.then(|| (in_file.clone(), None)));
        if !is_whole && !self.outdated.is_empty() && (is_last || section == Section::Lines) {
            for (number, member) in self.members.iter().enumerate() {
                let Range { start, end } = member.spans[section as usize];
                if self.outdated.get(&member.sym).is_some_and(|&has_new_lines| is_last || has_new_lines) {
                    unwritten.push((in_file.start + start as usize..in_file.start + end as usize, Some(number)));
                }
            }
        }
        if is_last {
            (self.outdated, self.has_moved) = Default::default();
        }
        unwritten
    }
}

impl Debug {
    fn spelled(&self, path: &[u8]) -> Vec<u8> {
        match path.strip_prefix(b"$GOROOT").filter(|_| !self.goroot.is_empty()) {
            Some(rest) => [self.goroot.as_bytes(), rest].concat(),
            None => path.to_vec(),
        }
    }
}
