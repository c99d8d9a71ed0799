//! Reads what a debugger needs off the finished code. Only builds with debug information ask for it.

mod contents;
mod sightings;
mod stops;

use std::ops::Range;

use ingot_ssa::{Param, Pos};
use smallvec::{SmallVec, smallvec};

use super::emit::Allocated;
use crate::Machine;
use crate::abi::{Assignment, Side};
use crate::asm::Assembled;
use crate::code::debug::{Facts, Location, Scalar};

/// The instructions of one of the allocator's steps.
#[derive(Clone)]
struct Extent {
    offsets: Range<u32>,
    pos: Pos,
    has_several: bool,
}

pub(super) fn facts(
    function: Allocated,
    assembled: &Assembled,
    [body_end, code_end]: [u32; 2],
    abi: &Assignment,
    machine: &Machine,
) -> Facts {
    let (func, depths) = (&function.selected.func, &assembled.tables.frame_depth);
    let mut extents: Vec<Option<Extent>> = vec![None; function.allocation.steps.len()];
    let (mut positions, mut pos) = (assembled.listing.positions().peekable(), func.pos);
    let (mut first_step, mut frame_start) = (None, 0);
    for ((offset, size, _), &step) in assembled.listing.insts().zip(&assembled.steps) {
        while let Some(change) = positions.next_if(|change| change.0 <= offset) {
            pos = change.1;
        }
        if depths.get(1).is_some_and(|change| change.0 == offset + size) {
            frame_start = offset;
        }
        let Some(step) = step else { continue };
        first_step.get_or_insert((offset, step));
        match &mut extents[step as usize] {
            Some(extent) => (extent.offsets.end, extent.has_several) = (offset + size, true),
            none => *none = Some(Extent { offsets: offset..offset + size, pos, has_several: false }),
        }
    }
    let stops = stops::find(function, &extents);
    let first_marked = stops.iter().find(|stop| stop.is_marked && stop.pos.frame == 0);
    // The first instruction of another block may be that of a loop.
    let is_in_entry = |step: u32| function.allocation.block_steps[0].contains(&step);
    let arguments = i64::from(machine.frame.reserved);
    let mut facts = Facts {
        prologue_end: first_marked.map_or(frame_start, |stop| stop.offset),
        body_end,
        code_end,
        stops,
        arrivals: locations(&func.signature.params, &abi.params, arguments),
        arrival_end: first_step.map_or(0, |(offset, step)| offset + u32::from(is_in_entry(step))),
        departures: locations(&func.signature.results, &abi.results, arguments),
        ..Facts::default()
    };
    sightings::find(function, &extents, machine, &mut facts);
    facts
}

/// `area` is where the arguments start in the frame.
fn locations(params: &[Param], side: &Side, area: i64) -> Vec<SmallVec<[Location; 2]>> {
    let mut scalars = side.scalars.iter();
    let locate = |(param, &offset): (&Param, &u64)| {
        let parts = param.parts.iter().flatten().zip(scalars.by_ref()).filter(|(_, scalar)| scalar.reg.is_some());
        let in_registers: SmallVec<_> =
            parts.map(|(part, it)| Location::Part(part.offset, Scalar::Register(it.reg))).collect();
        if in_registers.is_empty() { smallvec![Location::Frame(area + offset as i64)] } else { in_registers }
    };
    params.iter().zip(&side.offsets).map(locate).collect()
}
