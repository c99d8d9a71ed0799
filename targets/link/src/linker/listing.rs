//! The ELF symbol table: functions and variables, and a share of it for each run.

use std::ops::Range;

use super::elf::{self, SYMBOL_SIZE};
use super::image::Cursor;
use super::layout::{Bin, Layout, Run};
use super::relocate::Relocator;
use super::symbols::{Sym, Symbols};
use crate::piece::{Piece, own_flag};

/// The two tables.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Entries,
    Names,
}

/// What a run has in them.
#[derive(Default)]
pub(super) struct Filed {
    /// The bytes that it takes in each, slack included.
    room: [usize; 2],
    in_file: [usize; 2],
    /// Where its names start in their table.
    names_offset: usize,
}

fn listed<'a>(symbols: &'a Symbols, members: &'a [Sym]) -> impl Iterator<Item = (Sym, &'a Piece)> {
    members.iter().map(|&sym| (sym, symbols.piece(sym))).filter(|(_, piece)| piece.has(own_flag::LISTED))
}

/// With the zero that ends it.
fn spelled(piece: &Piece) -> [&[u8]; 2] {
    [piece.name(), if piece.has(own_flag::HAS_TWIN) { b".abi0\0" } else { b"\0" }]
}

fn name_size(piece: &Piece) -> usize {
    spelled(piece).iter().map(|part| part.len()).sum()
}

impl Filed {
    pub(super) fn of(symbols: &Symbols, members: &[Sym]) -> Self {
        let add = |(count, bytes), (_, piece)| (count + 1, bytes + name_size(piece));
        let (count, bytes): (usize, usize) = listed(symbols, members).fold((0, 0), add);
        Self { room: [count * SYMBOL_SIZE, bytes.next_multiple_of(256)], ..Self::default() }
    }
}

/// Puts each run's share of one table at the cursor. That of the names has started at `start`.
/// Gives the shares that must be written.
pub(super) fn place(
    layout: &mut Layout,
    part: Part,
    start: usize,
    cursor: &mut Cursor,
) -> Vec<(Range<usize>, Bin, usize, Part)> {
    let mut unwritten = Vec::new();
    for (bin, runs) in Bin::ALL.into_iter().zip(&mut layout.bins) {
        for (number, Run { listing: filed, is_stale, .. }) in runs.iter_mut().enumerate() {
            let range = cursor.take(filed.room[part as usize]);
            let has_moved = std::mem::replace(&mut filed.in_file[part as usize], range.start) != range.start;
            if let Part::Names = part
                && std::mem::replace(&mut filed.names_offset, range.start - start) != range.start - start
            {
                filed.in_file[Part::Entries as usize] = 0;
            }
            unwritten.extend((has_moved || *is_stale).then_some((range, bin, number, part)));
        }
    }
    unwritten
}

/// Fills all of `out`, which is the run's share of one table.
pub(super) fn write(relocator: &Relocator, bin: Bin, run: &Run, part: Part, mut out: &mut [u8]) {
    let symbols = relocator.program.symbols;
    let mut put = |bytes: &[u8]| out.split_off_mut(..bytes.len()).map(|start| start.copy_from_slice(bytes));
    let mut name = run.listing.names_offset;
    for (sym, piece) in listed(symbols, &run.members) {
        match part {
            Part::Names => _ = spelled(piece).map(&mut put),
            Part::Entries => {
                let (address, size) = (relocator.layout.address(sym), symbols.extent(sym).0);
                put(&elf::symbol(relocator.arch.order, name as u32, bin.section(), address, size));
                name += name_size(piece);
            }
        }
    }
    out.fill(0);
}
