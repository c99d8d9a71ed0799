//! The debug sections, joined from the fragments of functions and descriptions.
//!
//! Each run of code has a share of each section, with slack, in which it has one unit for each package. The runs of
//! descriptions are units too, and come first. A link writes the shares that are new or have moved, and in the others
//! only the fragments of pieces whose targets have moved or have other lines.

mod fields;
mod share;

use std::ops::Range;

use gimli::SectionId;
use rustc_hash::FxHashSet;

pub(super) use self::fields::Relocatable;
pub(super) use self::share::Share;
use super::Program;
use super::fold::Folds;
use super::image::Cursor;
use super::layout::{Bin, Layout};
use super::symbols::Sym;
use super::workers::map;
use crate::dwarf::{Section, abbreviations};
use crate::piece::Platform;

/// Each section starts at a multiple of this in the file, so that it seldom moves when what is before it grows.
const ALIGN: usize = 16 << 10;
/// gdb loads this file of GOROOT, to print Go's values.
const GDB_SCRIPT: &str = "src/runtime/runtime-gdb.py";

/// One run's share of a section, or one member's fragment in it.
#[derive(Clone, Copy)]
pub(super) struct Job {
    bin: Bin,
    run: usize,
    section: Section,
    member: Option<usize>,
}

pub(super) struct Debug {
    platform: Platform,
    goroot: String,
    /// The instances that stand for others too.
    stand_ins: FxHashSet<Sym>,
    /// With their places in the file. Those of [`Section`] come last.
    sections: Vec<(&'static str, Range<usize>)>,
}

const BINS: [Bin; 2] = [Bin::Descriptions, Bin::Text];

impl Debug {
    pub(super) fn new(platform: &Platform, goroot: &str) -> Self {
        Self { platform: platform.clone(), goroot: goroot.to_owned(), stand_ins: <_>::default(), sections: Vec::new() }
    }

    pub(super) fn sections(&self) -> &[(&'static str, Range<usize>)] {
        &self.sections
    }

    /// Plans the shares that are out of date, and notes what must be written again in the others.
    pub(super) fn renew(
        &mut self,
        program: Program,
        layout: &mut Layout,
        folds: &Folds,
        touched: &[Sym],
        moved: &[Sym],
    ) {
        let symbols = program.symbols;
        let mut outdated = Vec::new();
        for &anchor in touched.iter().filter(|&&sym| symbols.get(sym).is_some_and(|piece| piece.is_place())) {
            outdated.extend(symbols.users(anchor).map(|user| (user, true)));
        }
        outdated.sort_unstable();
        outdated.dedup();
        for &(function, _) in &outdated {
            if let Some((Bin::Text, run)) = layout.home(function) {
                layout.bins[Bin::Text as usize][run].debug.check_files(symbols, function);
            }
        }
        for bin in BINS {
            let unplanned: Vec<_> =
                layout.bins[bin as usize].iter_mut().filter(|run| !run.debug.is_planned()).collect();
            let work = unplanned.iter().map(|run| run.used as usize).sum();
            map(unplanned, work, |run| run.debug = Share::plan(self, symbols, bin, run));
        }

        let (mut runs, mut offset) = (std::mem::take(&mut layout.bins[Bin::Descriptions as usize]), 0);
        let mut shifted = Vec::new();
        for run in &mut runs {
            run.is_stale |= std::mem::replace(&mut run.address, offset) != offset;
            for (sym, at) in run.debug.entries().take_while(|_| run.is_stale) {
                layout.move_to(sym, offset + u64::from(at + symbols.piece(sym).description().0), &mut shifted);
            }
            offset += u64::from(run.debug.room(Section::Entries));
        }
        layout.bins[Bin::Descriptions as usize] = runs;

        // A function refers to nothing that has an address, and a description to no function.
        let is_description = |sym: Sym| matches!(layout.home(sym), Some((Bin::Descriptions, _)));
        if layout.runs(Bin::Text).iter().chain(layout.runs(Bin::Descriptions)).any(|run| !run.is_stale) {
            for &sym in moved.iter().filter(|&&sym| !matches!(layout.home(sym), Some((Bin::Text, _)))) {
                let is_gone = layout.home(sym).is_none();
                outdated.extend(
                    symbols.users(sym).filter(|&user| is_gone || is_description(user)).map(|user| (user, false)),
                );
            }
            outdated.extend(shifted.iter().flat_map(|&sym| symbols.users(sym)).map(|user| (user, false)));
        }
        let stand_ins: FxHashSet<Sym> = folds.stand_ins().map(|pair| pair.1).collect();
        outdated.extend(stand_ins.symmetric_difference(&self.stand_ins).map(|&sym| (sym, false)));
        self.stand_ins = stand_ins;
        for (sym, has_new_lines) in outdated {
            if let Some((bin @ (Bin::Text | Bin::Descriptions), run)) = layout.home(sym) {
                layout.bins[bin as usize][run].debug.outdate(sym, has_new_lines);
            }
        }
    }

    /// Puts the sections at the cursor. Adds those that belong to no run to `common`, and gives the jobs for the rest.
    pub(super) fn place(
        &mut self,
        layout: &mut Layout,
        cursor: &mut Cursor,
        common: &mut Vec<(usize, Vec<u8>)>,
    ) -> Vec<(Range<usize>, Job)> {
        self.sections.clear();
        cursor.align(4 * ALIGN);
        // The first byte says that a file's name follows.
        let script = (!self.goroot.is_empty()).then(|| format!("\x01{}/{GDB_SCRIPT}\0", self.goroot).into_bytes());
        let whole = [(SectionId::DebugAbbrev.name(), Some(abbreviations())), (".debug_gdb_scripts", script)];
        for (name, bytes) in whole.into_iter().filter_map(|(name, bytes)| Some((name, bytes?))) {
            let range = cursor.take(bytes.len());
            common.push((range.start, bytes));
            self.sections.push((name, range));
        }
        let mut jobs = Vec::new();
        for section in Section::ALL {
            if section != Section::Frames {
                cursor.align(ALIGN);
            }
            let start = cursor.at();
            for bin in BINS {
                for (number, run) in layout.bins[bin as usize].iter_mut().enumerate() {
                    let range = cursor.take(run.debug.room(section) as usize);
                    let unwritten = run.debug.place(section, range.start - start, range, run.is_stale).into_iter();
                    jobs.extend(unwritten.map(|(range, member)| (range, Job { bin, run: number, section, member })));
                }
            }
            self.sections.push((section.name(), start..cursor.at()));
        }
        jobs
    }
}
