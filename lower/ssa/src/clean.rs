//! Removes what does nothing: copies, trivial phis, unreachable blocks and unused values.

use bumpalo::Bump;
use bumpalo::collections::Vec as ScratchVec;
use smallvec::SmallVec;

use crate::scratch::with_scratch;
use crate::{Aux, Block, BlockId, Function, Op, OpTable, Pos, SlotId, SlotKind, ValueId};

/// Points every operand past copies and past phis that merge only one value, and unlists both.
pub fn eliminate_copies(func: &mut Function) {
    if !copy_trivial_phis(func) && !func.listed().any(|value| func[value].op == Op::Copy) {
        return;
    }
    for block in func.block_ids() {
        let mut values = std::mem::take(&mut func[block].values);
        values.retain(|&value| func[value].op != Op::Copy);
        for &value in &values {
            resolve_operands(func, value);
        }
        func[block].values = values;
    }
}

/// Turns each phi that merges only one value into a copy. Says whether there were any.
pub(crate) fn copy_trivial_phis(func: &mut Function) -> bool {
    let mut phis: SmallVec<[ValueId; 64]> = SmallVec::new();
    for block in &func.blocks {
        for &value in &block.values {
            match func[value].op {
                Op::Phi => phis.push(value),
                Op::Copy | Op::Const => {}
                _ => break,
            }
        }
    }
    let count = phis.len();
    loop {
        let before = phis.len();
        phis.retain(|&mut phi| only_input(func, phi).map(|input| func.replace(phi, input)).is_none());
        if phis.len() == before {
            return before < count;
        }
        // Alternating the direction settles a chain in two rounds, whichever way it runs.
        phis.reverse();
    }
}

/// Points a value's operands past copies.
#[inline]
pub(crate) fn resolve_operands(func: &mut Function, value: ValueId) {
    if func[value].args.iter().any(|&arg| func[arg].op == Op::Copy) {
        for index in 0..func[value].args.len() {
            func[value].args[index] = shorten(func, func[value].args[index]);
        }
    }
}

/// Resolves a chain of copies, and points each of them at its end.
#[inline]
fn shorten(func: &mut Function, mut value: ValueId) -> ValueId {
    let source = func.resolve(value);
    while value != source {
        value = std::mem::replace(&mut func[value].args[0], source);
    }
    source
}

fn only_input(func: &mut Function, phi: ValueId) -> Option<ValueId> {
    let mut only = None;
    for index in 0..func[phi].args.len() {
        let input = shorten(func, func[phi].args[index]);
        if input != phi && *only.get_or_insert(input) != input {
            return None;
        }
    }
    only
}

/// Empties the blocks that the entry cannot reach, and cuts their edges. Says whether there were any.
pub fn remove_unreachable(func: &mut Function) -> bool {
    with_scratch(|arena| empty_unreachable(func, arena))
}

fn empty_unreachable(func: &mut Function, arena: &Bump) -> bool {
    let reached = arena.alloc_slice_fill_copy(func.blocks.len(), false);
    let mut work = ScratchVec::with_capacity_in(func.blocks.len(), arena);
    work.push(BlockId::ENTRY);
    reached[0] = true;
    while let Some(block) = work.pop() {
        for &succ in &func[block].succs {
            if !std::mem::replace(&mut reached[succ.index()], true) {
                work.push(succ);
            }
        }
    }
    let mut changed = false;
    for block in func.block_ids() {
        if !reached[block.index()] {
            changed |= !func[block].values.is_empty();
            func[block] = Block::default();
        } else if func[block].preds.iter().any(|pred| !reached[pred.index()]) {
            let mut preds = std::mem::take(&mut func[block].preds);
            func.edit_phis(block, |args| {
                let mut preds = preds.iter();
                args.retain(|_| preds.next().is_some_and(|pred| reached[pred.index()]));
            });
            preds.retain(|pred| reached[pred.index()]);
            func[block].preds = preds;
        }
    }
    changed
}

/// Removes unreachable blocks, copies, and every value that no effect depends on.
pub fn remove_dead_code(func: &mut Function, ops: OpTable) {
    with_scratch(|arena| {
        empty_unreachable(func, arena);
        copy_trivial_phis(func);
        unlist_unused(func, ops, arena);
    });
}

/// From the end, nearly every value is met after its users. Only where a phi or a later block takes one must it be
/// looked at out of turn.
fn unlist_unused(func: &mut Function, ops: OpTable, arena: &Bump) {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unknown,
        Live,
        PassedOver,
    }
    let states = arena.alloc_slice_fill_copy(func.values.len(), State::Unknown);
    let has_unused = arena.alloc_slice_fill_copy(func.blocks.len(), false);
    let mut revived = ScratchVec::new_in(arena);
    for block in func.block_ids().rev() {
        for place in (0..func[block].values.len()).rev() {
            let mut value = func[block].values[place];
            if states[value.index()] != State::Live && (func[value].op == Op::Copy || !ops.has_effect(&func[value])) {
                (states[value.index()], has_unused[block.index()]) = (State::PassedOver, true);
                continue;
            }
            states[value.index()] = State::Live;
            loop {
                resolve_operands(func, value);
                for &arg in &func[value].args {
                    if std::mem::replace(&mut states[arg.index()], State::Live) == State::PassedOver {
                        revived.push(arg);
                    }
                }
                let Some(next) = revived.pop() else { break };
                value = next;
            }
        }
    }
    for (block, _) in func.blocks.iter_mut().zip(has_unused).filter(|(_, has_unused)| **has_unused) {
        block.values.retain(|value| states[value.index()] == State::Live);
    }
}

/// Drops unlisted values, unreachable blocks, unused local slots and unused inline frames, and numbers the
/// rest in order, blocks in reverse postorder. Functions that differ only in their history become equal.
pub fn compact(func: &mut Function) {
    remove_unreachable(func);
    with_scratch(|arena| renumber_all(func, arena));
}

fn renumber_all(func: &mut Function, arena: &Bump) {
    const GONE: u32 = u32::MAX;
    // What replaces a value takes over its names, but not its rules.
    for index in 0..func.fired.len() {
        if !func.fired[index].1.is_rule() {
            func.fired[index].0 = func.resolve(func.fired[index].0);
        }
    }
    let order = func.reverse_postorder();
    let block_number = arena.alloc_slice_fill_copy(func.blocks.len(), BlockId(GONE));
    let value_number = arena.alloc_slice_fill_copy(func.values.len(), ValueId(GONE));
    let slot_used = arena.alloc_slice_fill_iter(func.slots.iter().map(|slot| slot.kind != SlotKind::Local));
    let frame_used = arena.alloc_slice_fill_copy(func.inlined.len() + 1, false);
    let mut count = 0;
    for (number, &block) in order.iter().enumerate() {
        block_number[block.index()] = BlockId(number as u32);
        for &value in &func[block].values {
            value_number[value.index()] = ValueId(count);
            count += 1;
            frame_used[func[value].pos.frame as usize] = true;
            if let Aux::Slot(slot) = func[value].aux {
                slot_used[slot.index()] = true;
            }
        }
    }
    for (index, frame) in func.inlined.iter().enumerate().rev() {
        frame_used[frame.call.frame as usize] |= frame_used[index + 1];
    }
    frame_used[0] = true;
    func.rebind_slots(|value| value_number[value.index()].0 != GONE);
    let slot_number = keep_marked(&mut func.slots, slot_used);
    let frame_number = keep_marked(&mut func.inlined, &frame_used[1..]);
    let renumber = |pos: &mut Pos| pos.frame = pos.frame.checked_sub(1).map_or(0, |i| frame_number[i as usize] + 1);
    func.inlined.iter_mut().for_each(|frame| renumber(&mut frame.call));
    func.fired.retain_mut(|(_, note)| {
        let Some(frame @ 1..) = note.bound_frame() else { return true };
        *note = note.in_frame(frame_number[frame as usize - 1] + 1);
        frame_used[frame as usize]
    });

    let mut values = Vec::with_capacity(count as usize);
    let mut blocks = Vec::with_capacity(order.len());
    for &old in &order {
        let mut block = std::mem::take(&mut func[old]);
        for id in &mut block.values {
            let mut args = std::mem::take(&mut func[*id].args);
            args.iter_mut().for_each(|arg| *arg = value_number[arg.index()]);
            let mut value = crate::Value { args, block: block_number[old.index()], ..func[*id] };
            if let Aux::Slot(slot) = &mut value.aux {
                *slot = SlotId(slot_number[slot.index()]);
            }
            renumber(&mut value.pos);
            values.push(value);
            *id = value_number[id.index()];
        }
        block.preds.iter_mut().chain(&mut block.succs).for_each(|other| *other = block_number[other.index()]);
        blocks.push(block);
    }
    func.fired.retain_mut(|(value, _)| {
        *value = value_number[value.index()];
        value.0 != GONE
    });
    (func.values, func.blocks) = (values, blocks);
}

/// Keeps the marked items, and gives the new index of each.
fn keep_marked<T>(items: &mut Vec<T>, marked: &[bool]) -> Vec<u32> {
    let mut marks = marked.iter();
    items.retain(|_| marks.next() == Some(&true));
    marked.iter().scan(0, |next, &mark| Some(std::mem::replace(next, *next + u32::from(mark)))).collect()
}
