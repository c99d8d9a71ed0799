//! One function's sequence in a line program, and which of its rows start statements.

use gimli::constants::*;
use ingot_ssa::Pos;
use ingot_targets::Code;
use ingot_targets::debug::{Facts, Stop};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FixupKind, Out};
use crate::piece::Position;

// What one byte can say: a change of line in this range, and a change of offset.
pub(super) const LEAST_STEP: i64 = -4;
pub(super) const STEP_COUNT: i64 = 12;
pub(super) const FIRST_SPECIAL: i64 = 13;

/// A line in one of the function's files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SourceLine {
    pub file: u32,
    pub position: Position,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub offset: u32,
    pub line: SourceLine,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

pub(super) fn rows(code: &Code, facts: &Facts, line_of: &mut dyn FnMut(Pos) -> SourceLine) -> Vec<Row> {
    let row = |offset, line, is_statement| Row { offset, line, is_statement, ends_prologue: false };
    // A debugger would put a breakpoint on an instruction that only holds a position, and never stop there.
    let positions = code.positions().take_while(|&(offset, _)| offset < facts.code_end);
    let mut rows: Vec<Row> = positions.map(|(offset, pos)| row(offset, line_of(pos), offset == 0)).collect();
    rows.dedup_by_key(|row| row.line);
    let line_at = |offset| rows[rows.partition_point(|row| row.offset <= offset).saturating_sub(1)].line;
    let mut marks: Vec<Row> = statements(facts, line_of).into_iter().map(|it| row(it, line_at(it), true)).collect();
    marks.push(Row { ends_prologue: true, ..row(facts.prologue_end, line_at(facts.prologue_end), true) });
    rows.append(&mut marks);
    rows.sort_by_key(|row| row.offset);
    rows.dedup_by(|later, first| {
        let is_same = later.offset == first.offset;
        first.is_statement |= is_same && later.is_statement;
        first.ends_prologue |= is_same && later.ends_prologue;
        is_same
    });
    rows
}

/// The offsets at which control comes to a line from another.
fn statements(facts: &Facts, line_of: &mut dyn FnMut(Pos) -> SourceLine) -> Vec<u32> {
    let has_marks = facts.stops.iter().any(|stop| stop.is_marked);
    let mut place = |pos: Pos| (pos.frame, line_of(pos));
    let mut deepest = FxHashMap::default();
    for stop in facts.stops.iter().filter(|_| !has_marks) {
        let depth = deepest.entry(place(stop.pos)).or_insert(0);
        *depth = stop.loop_depth.max(*depth);
    }
    let mut met = FxHashSet::default();
    let starts_statement = |stop: &&Stop| {
        let own = place(stop.pos);
        let comes_from_elsewhere = stop.after.iter().any(|&earlier| place(earlier) != own);
        match has_marks {
            true => stop.is_marked || comes_from_elsewhere,
            // Neither what has been moved out of a loop, nor a line that a block comes back to.
            false => {
                deepest[&own] == stop.loop_depth
                    && met.insert((stop.block, own))
                    && (comes_from_elsewhere || stop.loop_depth > 0)
            }
        }
    };
    facts.stops.iter().filter(starts_statement).map(|stop| stop.offset).collect()
}

pub(super) fn write(out: &mut Out, rows: &[Row], size: u32) {
    out.bytes(&[0, 9, DW_LNE_set_address.0]).fixup(FixupKind::Code, 0, 0);
    let start = SourceLine { file: u32::MAX, position: Position { anchor: None, line: 1 } };
    let mut last = Row { offset: 0, line: start, is_statement: true, ends_prologue: false };
    for &row in rows {
        if row.line.file != last.line.file {
            out.byte(DW_LNS_set_file.0).fixup(FixupKind::File, row.line.file, 0);
        }
        if row.is_statement != last.is_statement {
            out.byte(DW_LNS_negate_stmt.0);
        }
        if row.ends_prologue {
            out.byte(DW_LNS_set_prologue_end.0);
        }
        let (from, to) = (last.line.position, row.line.position);
        let mut step = i64::from(to.line) - i64::from(from.line);
        if from.anchor != to.anchor {
            let anchors = [from, to].map(|position| position.anchor.map_or(0, |anchor| anchor + 1));
            out.byte(DW_LNS_advance_line.0).fixup_with(FixupKind::LineStep, &anchors, std::mem::take(&mut step) as u32);
        } else if !(LEAST_STEP..LEAST_STEP + STEP_COUNT).contains(&step) {
            out.byte(DW_LNS_advance_line.0).signed(std::mem::take(&mut step));
        }
        let (distance, special) = (row.offset - last.offset, FIRST_SPECIAL + step - LEAST_STEP);
        match u8::try_from(special + STEP_COUNT * i64::from(distance)) {
            Ok(both) => out.byte(both),
            Err(_) => out.byte(DW_LNS_advance_pc.0).unsigned(distance).byte(special as u8),
        };
        last = row;
    }
    out.byte(DW_LNS_advance_pc.0).unsigned(size - last.offset).bytes(&[0, 1, DW_LNE_end_sequence.0]);
}
