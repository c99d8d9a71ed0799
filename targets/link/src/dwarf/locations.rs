//! Joins the places of a variable's parts into expressions, each with the stretch of code that it holds for.

use std::ops::Range;

use gimli::constants::*;
use gimli::leb128::write::Leb128;
use ingot_ssa::debug::{Role, Variable};
use ingot_targets::debug::{Facts, Location, Scalar};

use super::registers::Registers;
use super::{FixupKind, Out};

pub(super) type Expression = Vec<u8>;

pub(super) enum Whereabouts {
    /// Empty if the variable is nowhere.
    Fixed(Expression),
    Moving(Vec<(Range<u32>, Expression)>),
}

pub(super) fn find(facts: &Facts, frame: u32, variable: &Variable, registers: Registers) -> Whereabouts {
    let spell = |locations: &[Location]| expression(variable, locations, registers);
    if variable.size == 0 {
        return Whereabouts::Fixed(vec![DW_OP_call_frame_cfa.0]);
    }
    let fixed = facts.fixed.iter().find(|it| frame == 0 && it.0 == variable.subject).and_then(|it| spell(&[it.1]));
    let on_entry = match variable.role {
        Role::Parameter(index) if frame == 0 => facts.arrivals.get(index).map(|it| (it, facts.arrival_end)),
        // To show what a function has returned, delve looks at its first byte. If it may also stop there, it must not.
        Role::Result(index) if frame == 0 && fixed.is_none() => facts.departures.get(index).map(|it| (it, 1)),
        _ => None,
    };
    let is_result = matches!(variable.role, Role::Result(_));
    let start = on_entry.map_or(0, |it| it.1);
    let on_entry = on_entry.filter(|it| it.1 > 0 && !(is_result && facts.prologue_end == 0));
    let mut list = Vec::from_iter(on_entry.and_then(|(locations, end)| Some((0..end, spell(locations)?))));
    match fixed {
        Some(fixed) if !matches!(variable.role, Role::Parameter(_)) => return Whereabouts::Fixed(fixed),
        Some(fixed) => list.push((facts.prologue_end.max(start)..facts.body_end, fixed)),
        None => sweep(facts, frame, variable, start, |range, locations| match (list.last_mut(), spell(locations)) {
            (Some(last), Some(new)) if last.0.end == range.start && last.1 == new => last.0.end = range.end,
            (_, new) => list.extend(new.map(|new| (range, new))),
        }),
    }
    if list.is_empty() { Whereabouts::Fixed(Expression::new()) } else { Whereabouts::Moving(list) }
}

/// Shows each stretch from `start` on in which none of the variable's parts moves.
fn sweep(facts: &Facts, frame: u32, variable: &Variable, start: u32, mut visit: impl FnMut(Range<u32>, &[Location])) {
    let all = facts.sightings_in(frame);
    let first = all.partition_point(|it| it.subject < variable.subject);
    let mut coming = all[first..].iter().take_while(|it| it.subject == variable.subject).peekable();
    let (mut at, mut ends, mut locations) = (start, Vec::new(), Vec::new());
    loop {
        while let Some(sighting) = coming.next_if(|it| it.range.start <= at) {
            ends.push(sighting.range.end);
            locations.push(sighting.location);
        }
        while let Some(over) = ends.iter().position(|&end| end <= at) {
            ends.swap_remove(over);
            locations.swap_remove(over);
        }
        let Some(next) = ends.iter().copied().chain(coming.peek().map(|it| it.range.start)).min() else { return };
        visit(at..next, &locations);
        at = next;
    }
}

/// `None` if a part is missing, since delve would show it as zero.
fn expression(variable: &Variable, locations: &[Location], registers: Registers) -> Option<Expression> {
    let mut out = Expression::new();
    match locations.iter().find(|it| !matches!(it, Location::Part(..))) {
        Some(&Location::Frame(offset)) => with_signed(&mut out, DW_OP_fbreg, offset),
        Some(&Location::AtRegister(reg, distance)) => match registers.number(reg) {
            number @ ..32 => with_signed(&mut out, DwOp(DW_OP_breg0.0 + number), distance.into()),
            _ => return None,
        },
        Some(&Location::AtPointer(offset, distance)) => {
            with_signed(&mut out, DW_OP_fbreg, offset);
            out.push(DW_OP_deref.0);
            if distance != 0 {
                with_signed(&mut out, DW_OP_consts, distance.into());
                out.push(DW_OP_plus.0);
            }
        }
        _ => return in_parts(variable, locations, registers),
    }
    Some(out)
}

fn in_parts(variable: &Variable, locations: &[Location], registers: Registers) -> Option<Expression> {
    let (mut out, mut end) = (Expression::new(), 0);
    let piece = |out: &mut Expression, size: u64| {
        if size != 0 && size != variable.size {
            out.push(DW_OP_piece.0);
            out.extend(Leb128::unsigned(size).bytes());
        }
    };
    for (index, part) in variable.parts.iter().enumerate() {
        let found = locations.iter().find_map(|location| match *location {
            Location::Part(offset, scalar) if offset == part.offset => Some(scalar),
            _ => None,
        });
        piece(&mut out, u64::from(part.offset) - end);
        match found {
            None if variable.can_spare_last && index + 1 == variable.parts.len() => {}
            None => return None,
            Some(Scalar::Register(reg)) => match registers.number(reg) {
                number @ ..32 => out.push(DW_OP_reg0.0 + number),
                number => out.extend([DW_OP_regx.0, number]),
            },
            Some(Scalar::Frame(offset)) => with_signed(&mut out, DW_OP_fbreg, offset),
            Some(Scalar::Constant(bits)) => with_signed(&mut out, DW_OP_consts, bits),
            Some(Scalar::FrameAddress(offset)) => with_signed(&mut out, DW_OP_fbreg, offset),
        }
        out.extend(matches!(found, Some(Scalar::Constant(_) | Scalar::FrameAddress(_))).then_some(DW_OP_stack_value.0));
        piece(&mut out, part.ty.size().into());
        end = u64::from(part.offset + part.ty.size());
    }
    piece(&mut out, variable.size - end);
    (!out.is_empty()).then_some(out)
}

fn with_signed(out: &mut Expression, op: DwOp, number: i64) {
    out.push(op.0);
    out.extend(Leb128::signed(number).bytes());
}

/// Gives the offset of the list, and that of its end from there.
pub(super) fn write_list(out: &mut Out, list: &[(Range<u32>, Expression)]) -> (u32, u32) {
    let start = out.len();
    out.byte(DW_LLE_base_address.0).fixup(FixupKind::Code, 0, 0);
    for (range, expression) in list {
        out.byte(DW_LLE_offset_pair.0).unsigned(range.start).unsigned(range.end);
        out.unsigned(expression.len() as u64).bytes(expression);
    }
    let length = out.len() - start;
    out.byte(DW_LLE_end_of_list.0);
    (start, length)
}
