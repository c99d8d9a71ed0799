//! Says where each variable is at each instruction: where the value is that its binding for that node names.

use std::ops::Range;

use ingot_ssa::debug::{Binding, Relation, Subject};
use ingot_ssa::{Op, Pos, SlotId, SlotKind, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::Extent;
use super::contents::{Contents, Follower, Held};
use crate::Machine;
use crate::code::debug::{Facts, Location, Scalar, Sighting};
use crate::encode::allocate::Step;
use crate::encode::emit::Allocated;
use crate::encode::program::{Var, span};

/// Past this product of bindings and steps, a function's variables are given up, but for those that never move.
const MOST_WORK: usize = 1 << 27;

struct Bound {
    binding: Binding,
    value: ValueId,
    /// The number of its variable's part, or of the whole.
    track: usize,
}

struct Watcher<'a> {
    function: Allocated<'a>,
    big_endian: bool,
    /// Of the frame address, from the stack pointer.
    height: i64,
    by_var: Vec<Vec<Bound>>,
    by_slot: Vec<Vec<Bound>>,
    /// By frame.
    constants: Vec<Vec<Bound>>,
}

#[derive(Default)]
struct Log {
    sightings: Vec<Sighting>,
    /// By track: its latest sighting.
    latest: Vec<Option<usize>>,
}

pub(super) fn find(function: Allocated, extents: &[Option<Extent>], machine: &Machine, facts: &mut Facts) {
    let Allocated { program, allocation, frame, selected, .. } = function;
    fn lists(count: usize) -> Vec<Vec<Bound>> {
        (0..count).map(|_| Vec::new()).collect()
    }
    let func = &selected.func;
    let mut watcher = Watcher {
        function,
        big_endian: machine.big_endian,
        height: i64::from(frame.frame.size + machine.frame.return_address),
        by_var: lists(program.vars.len()),
        by_slot: lists(func.slots.len()),
        constants: lists(func.inlined.len() + 1),
    };
    let mut tracks: FxHashMap<(u32, Subject, Option<u32>), usize> = FxHashMap::default();
    for (value, binding) in func.bindings() {
        if let Some(binding) = watcher.unless_fixed(value, binding, facts) {
            let part = if let Relation::Part(offset) = binding.relation { Some(offset) } else { None };
            let next = tracks.len();
            let track = *tracks.entry((binding.frame, binding.subject, part)).or_insert(next);
            watcher.file(Bound { binding, value, track });
        }
    }
    if tracks.is_empty() || tracks.len() * allocation.steps.len() > MOST_WORK {
        return;
    }
    let follower = Follower {
        function,
        is_followed: &|var: Var| !watcher.by_var[var.index()].is_empty(),
        is_slot_followed: &|slot: SlotId| !watcher.by_slot[slot.index()].is_empty(),
    };
    let mut log = Log { latest: vec![None; tracks.len()], ..Log::default() };
    for (mut contents, steps) in follower.on_entry().into_iter().zip(&allocation.block_steps) {
        for (&step, extent) in allocation.steps[span(steps)].iter().zip(&extents[span(steps)]) {
            let Some(Extent { offsets: Range { start, end }, pos, has_several }) = extent.clone() else {
                follower.run(step, &mut contents, |_| {});
                continue;
            };
            // A debugger looks up a caller's variables at the last byte of the call.
            let is_call = matches!(step, Step::Node(place) if program.nodes[place as usize].is_call);
            let middle = if has_several || is_call { start + 1 } else { end };
            watcher.look(&contents, pos, start..middle, &mut log);
            follower.run(step, &mut contents, |contents| watcher.look(contents, pos, middle..end, &mut log));
        }
    }
    log.sightings.sort_by_key(|sighting| (sighting.frame, sighting.subject, sighting.range.start));
    facts.sightings = log.sightings;
}

impl Watcher<'_> {
    /// The slot that a value is an address in, and that address in the frame.
    fn in_frame(&self, value: ValueId) -> Option<(SlotId, i64)> {
        let value = &self.function.selected.func[value];
        let slot = value.slot().filter(|_| value.op == Op::SlotAddr)?;
        Some((slot, self.function.frame.slots[slot.index()]? + value.imm - self.height))
    }

    /// Adds to the facts a binding that holds throughout. Gives any other back.
    fn unless_fixed(&self, value: ValueId, binding: Binding, facts: &mut Facts) -> Option<Binding> {
        let pinned =
            self.in_frame(value).filter(|&(slot, _)| self.function.selected.func[slot].kind == SlotKind::Pinned);
        match (binding.relation, pinned, binding.frame) {
            (Relation::Captured(offset), _, 0) => facts.captured.push((binding.subject, offset)),
            (Relation::At(distance), Some((_, offset)), 0) => {
                facts.fixed.push((binding.subject, Location::Frame(offset + i64::from(distance))));
            }
            (Relation::Behind(distance), Some((_, offset)), 0) => {
                facts.fixed.push((binding.subject, Location::AtPointer(offset, distance)));
            }
            (Relation::Part(_) | Relation::At(_), None, _) => return Some(binding),
            _ => {}
        }
        None
    }

    fn file(&mut self, bound: Bound) {
        let Allocated { program, selected, .. } = self.function;
        let var = program.var_of[program.sources[bound.value.index()].index()];
        if let Some((slot, _)) = self.in_frame(bound.value) {
            self.by_slot[slot.index()].push(bound);
        } else if selected.func[bound.value].op == Op::Const && matches!(bound.binding.relation, Relation::Part(_)) {
            self.constants[bound.binding.frame as usize].push(bound);
        } else if var != Var::NONE {
            self.by_var[var.index()].push(bound);
        }
    }

    fn location(&self, Bound { binding, value, .. }: &Bound, held: Held) -> Option<Location> {
        let Allocated { program, selected, .. } = self.function;
        Some(match (binding.relation, held) {
            (Relation::Part(part), Held::Register(reg, _)) => Location::Part(part, Scalar::Register(reg)),
            (Relation::Part(part), Held::Frame(offset, var)) => {
                // Outside the arguments, an integer is spilled whole.
                let ty = program.var(var).ty;
                let stored = if offset >= self.function.frame.args || ty.in_float_register() { ty } else { Ty::I64 };
                let unused = stored.size().saturating_sub(selected.func[*value].ty.size());
                let start = offset - self.height + if self.big_endian { unused.into() } else { 0 };
                Location::Part(part, Scalar::Frame(start))
            }
            (Relation::Part(part), Held::Slot(_)) => {
                Location::Part(part, Scalar::FrameAddress(self.in_frame(*value)?.1))
            }
            (Relation::At(distance), Held::Register(reg, _)) => Location::AtRegister(reg, distance),
            (Relation::At(distance), Held::Frame(offset, _)) => Location::AtPointer(offset - self.height, distance),
            (Relation::At(distance), Held::Slot(_)) => Location::Frame(self.in_frame(*value)?.1 + i64::from(distance)),
            (Relation::Behind(_) | Relation::Captured(_), _) => return None,
        })
    }

    fn look(&self, contents: &Contents, pos: Pos, range: Range<u32>, log: &mut Log) {
        if range.is_empty() {
            return;
        }
        let func = &self.function.selected.func;
        let applies =
            |it: &&Bound| func.node_in(it.binding.frame, pos).is_some_and(|node| it.binding.nodes.contains(&node));
        // A place in the frame lasts longer than a register, which makes for shorter lists.
        for is_register in [false, true] {
            for &held in contents.iter().filter(|held| matches!(held, Held::Register(..)) == is_register) {
                let all = match held {
                    Held::Register(_, var) | Held::Frame(_, var) => &self.by_var[var.index()],
                    Held::Slot(slot) => &self.by_slot[slot.index()],
                };
                for bound in all.iter().filter(applies) {
                    self.location(bound, held).inspect(|&location| log.note(bound, &range, location));
                }
            }
        }
        let caller = |&frame: &u32| Some(func.inlined[frame.checked_sub(1)? as usize].call.frame);
        for frame in std::iter::successors(Some(pos.frame), caller) {
            for bound in self.constants[frame as usize].iter().filter(applies) {
                if let Relation::Part(part) = bound.binding.relation {
                    log.note(bound, &range, Location::Part(part, Scalar::Constant(func[bound.value].imm)));
                }
            }
        }
    }
}

impl Log {
    /// The first location for a range stands.
    fn note(&mut self, Bound { binding, track, .. }: &Bound, range: &Range<u32>, location: Location) {
        match self.latest[*track].map(|latest| &mut self.sightings[latest]) {
            Some(latest) if latest.range.contains(&range.start) => {}
            Some(latest) if latest.range.end == range.start && latest.location == location => {
                latest.range.end = range.end
            }
            _ => {
                self.latest[*track] = Some(self.sightings.len());
                self.sightings.push(Sighting {
                    frame: binding.frame,
                    subject: binding.subject,
                    range: range.clone(),
                    location,
                });
            }
        }
    }
}
