//! Lays out the frame. Whatever holds pointers goes at the top, so that the stack maps are short.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_abi::WORD;
use ingot_abi::layout::Goroutine;
use ingot_ssa::{FuncFlags, Function, Op, SlotId, SlotKind, Ty};

use super::allocate::{Allocation, Loc};
use super::liveness::Liveness;
use super::program::{Base, Home, Node, Program, Shape};
use crate::abi::Assignment;
use crate::table::BARRIER;
use crate::{Fault, Frame, Machine, Selected, StackCheck};

/// Offsets count from the stack pointer, after the prologue.
pub(super) struct FrameLayout {
    pub frame: Frame,
    /// By slot; `None` for a local that nothing mentions.
    pub slots: Vec<Option<i64>>,
    /// By variable.
    homes: Vec<i64>,
    spare: i64,
    /// Of each spare place, and of each spilled vector.
    widest: i64,
    /// The locals that the stack maps cover.
    pub pointers: std::ops::Range<i64>,
    pub args: i64,
}

/// The slots that an instruction mentions, each with whether its address gets into a register.
pub(super) fn mentioned_slots<'a>(program: &'a Program, node: &'a Node) -> impl Iterator<Item = (SlotId, bool)> + 'a {
    let folded = program.shapes_of(node).iter().filter_map(|shape| match shape {
        Shape::Folded { base: Base::Slot(slot), .. } => Some((*slot, !node.has(crate::Traits::MEMORY))),
        _ => None,
    });
    folded.chain(program.uses_of(node).iter().filter_map(|used| match program.var(used.var).home {
        Home::Slot(slot, _) => Some((slot, true)),
        _ => None,
    }))
}

impl FrameLayout {
    pub(super) fn new(
        selected: &Selected,
        program: &Program,
        liveness: &Liveness,
        allocation: &Allocation,
        abi: &Assignment,
        machine: &Machine,
    ) -> Result<Self, Fault> {
        let (func, areas, shape) = (&selected.func, selected.areas, machine.frame);
        let mut is_mentioned = vec![false; func.slots.len()];
        let (mut calls, mut panics) = (false, false);
        for node in &program.nodes {
            mentioned_slots(program, node).for_each(|(slot, _)| is_mentioned[slot.index()] = true);
            calls |= node.is_call || node.op == BARRIER;
            panics |= matches!(node.op, Op::Check | Op::CheckBounds);
        }
        let is_area =
            |index: usize| [areas.outgoing, areas.incoming, areas.return_address].contains(&SlotId(index as u32));
        let mut locals: Vec<usize> = (0..func.slots.len())
            .filter(|&index| is_mentioned[index] && !is_area(index))
            .filter(|&index| matches!(func.slots[index].kind, SlotKind::Local | SlotKind::Pinned))
            .collect();
        // Small scalars get short offsets, and small pointers are near the top.
        locals.sort_by_key(|&index| {
            let layout = &func.slots[index].layout;
            (layout.has_pointers(), if layout.has_pointers() { !layout.size } else { layout.size })
        });

        let (words, word_counts) = share_spill_words(program, liveness, allocation);
        let spare = u64::from(shape.reserved) + areas.outgoing_size;
        let widest = WORD.max(program.vector_size.into());
        let scalar_words = spare + widest * u64::from(allocation.spare_words);
        let vectors = scalar_words + WORD * u64::from(word_counts[0]);
        let mut end = vectors + widest * u64::from(word_counts[2]);
        let mut slots = vec![None; func.slots.len()];
        let mut first_pointer = None;
        for &index in &locals {
            let layout = &func.slots[index].layout;
            // Whole words, so that the prologue can clear any of them.
            slots[index] = Some(end as i64);
            first_pointer = first_pointer.or(layout.has_pointers().then_some(end));
            end = end.saturating_add(layout.size.next_multiple_of(WORD));
        }
        let pointer_words = end;
        end = end.saturating_add(WORD * u64::from(word_counts[1]));
        Fault::unless_fits(end)?;

        let reads_link = shape.return_address == 0 && is_mentioned[areas.return_address.index()];
        let has_frame = calls || panics || reads_link || end > u64::from(shape.reserved);
        let saved = if shape.frame_pointer { WORD as u32 } else { 0 };
        let size = if has_frame { (end as u32 + saved).next_multiple_of(shape.align) } else { 0 };
        let args = i64::from(size + shape.return_address + shape.reserved);
        for (slot, offset) in func.slots.iter().zip(&mut slots) {
            match slot.kind {
                SlotKind::Param(index) => *offset = Some(args + abi.params.offsets[usize::from(index)] as i64),
                SlotKind::Result(index) => *offset = Some(args + abi.results.offsets[usize::from(index)] as i64),
                SlotKind::Local | SlotKind::Pinned => {}
            }
        }
        slots[areas.outgoing.index()] = Some(shape.reserved.into());
        slots[areas.incoming.index()] = Some(args);
        slots[areas.return_address.index()] = Some(if shape.return_address == 0 { 0 } else { size.into() });

        let homes = program.vars.iter().zip(words).map(|(info, word)| match (info.home, word) {
            (Home::Argument(offset), _) => args + i64::from(offset),
            (_, None) => i64::MIN,
            (_, Some(word)) if info.ty.is_vector() => (vectors + widest * u64::from(word)) as i64,
            (_, Some(word)) => {
                (if info.ty == Ty::Ptr { pointer_words } else { scalar_words }) as i64 + WORD as i64 * i64::from(word)
            }
        });
        let checks_stack = !func.flags.contains(FuncFlags::NO_SPLIT) && (calls || size >= Goroutine::SMALL_FRAME);
        let top = i64::from(size.saturating_sub(saved));
        let first_pointer = first_pointer.unwrap_or(pointer_words) as i64;
        Ok(Self {
            frame: Frame { size, args_size: abi.size as u32, is_leaf: !calls && !panics, checks_stack },
            slots,
            homes: homes.collect(),
            spare: spare as i64,
            widest: widest as i64,
            pointers: if first_pointer < end as i64 { first_pointer..top } else { top..top },
            args,
        })
    }

    pub(super) fn offset_of(&self, loc: Loc) -> i64 {
        match loc {
            Loc::Home(var) => self.homes[var.index()],
            Loc::Spare(word) => self.spare + self.widest * i64::from(word),
            Loc::Reg(_) => unreachable!("a register is not in the frame"),
        }
    }

    pub(super) fn slot(&self, slot: SlotId) -> i64 {
        self.slots[slot.index()].expect("a slot that is mentioned has a place")
    }

    /// How far below the top of the locals the bits and the func values of open-coded defers are, as varints.
    pub(super) fn open_defers(&self, func: &Function) -> Vec<u8> {
        let record = func[func.terminator(ingot_ssa::BlockId::ENTRY)].slot();
        let Some((record, start)) = record.and_then(|slot| Some((slot, self.slots[slot.index()]?))) else {
            return Vec::new();
        };
        let mut bytes = Vec::new();
        for offset in [start + func[record].layout.pointer_bytes as i64, start] {
            let mut rest = self.pointers.end - offset;
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
        }
        bytes
    }

    /// Where each slot with a name lies.
    pub(super) fn variables(&self, func: &Function) -> impl Iterator<Item = (std::ops::Range<i64>, &'static str)> {
        let named = func.slots.iter().zip(&self.slots).filter(|(slot, _)| !matches!(slot.name, "" | "_"));
        named.filter_map(|(slot, &start)| Some((start?..start? + slot.layout.size as i64, slot.name)))
    }

    pub(super) fn stack_check(&self) -> StackCheck {
        match self.frame.size {
            ..=Goroutine::SMALL_FRAME => StackCheck::Small,
            size @ ..=Goroutine::BIG_FRAME => StackCheck::Medium(size - Goroutine::SMALL_FRAME),
            size => StackCheck::Large(size - Goroutine::SMALL_FRAME),
        }
    }
}

/// Gives each spilled variable a place among the scalars, the pointers or the vectors, and counts all three.
/// Two variables share one if the last place where one is live comes before the first of the other.
fn share_spill_words(program: &Program, liveness: &Liveness, allocation: &Allocation) -> (Vec<Option<u32>>, [u32; 3]) {
    let mut words = vec![None; program.vars.len()];
    let is_spilled = |var: usize| allocation.uses_home[var] && program.vars[var].home == Home::Spill;
    let mut spilled: Vec<usize> = (0..program.vars.len()).filter(|&var| is_spilled(var)).collect();
    if spilled.is_empty() {
        return (words, [0; 3]);
    }
    let mut extents: Vec<(u32, u32)> = liveness.defined_at.iter().map(|&place| (place, place)).collect();
    let mut cover = |var: usize, place: u32| extents[var] = (extents[var].0.min(place), extents[var].1.max(place));
    for &var in &spilled {
        liveness.uses.get(var).last().into_iter().for_each(|&place| cover(var, place));
    }
    for (number, block) in program.blocks.iter().enumerate() {
        let ends = block.preds.iter().map(|&pred| program.blocks[pred as usize].nodes.end - 1);
        let (first, last) = ends.fold((block.nodes.start, block.nodes.start), |(a, b), end| (a.min(end), b.max(end)));
        let phis = program.defs_of(program.head(number)).iter().filter(|phi| !phi.reg.is_some()).map(|phi| phi.var.0);
        for var in liveness.live_in.get(number).iter().copied().chain(phis).filter(|&var| var != u32::MAX) {
            cover(var as usize, first);
            cover(var as usize, last);
        }
    }

    spilled.sort_by_key(|&var| extents[var].0);
    let mut counts = [0; 3];
    let mut in_use = [BinaryHeap::new(), BinaryHeap::new(), BinaryHeap::new()];
    for var in spilled {
        let (ty, (first, last)) = (program.vars[var].ty, extents[var]);
        let class = if ty.is_vector() { 2 } else { usize::from(ty == Ty::Ptr) };
        let word = match in_use[class].peek() {
            Some(&Reverse((end, word))) if end < first => {
                in_use[class].pop();
                word
            }
            _ => {
                counts[class] += 1;
                counts[class] - 1
            }
        };
        in_use[class].push(Reverse((last, word)));
        words[var] = Some(word);
    }
    (words, counts)
}
