//! Removes loads whose result is known, copies of copies, and stores that change nothing or that nothing reads.

use std::ops::RangeInclusive;

use ingot_ssa::debug::{Binding, Relation};
use ingot_ssa::{
    Aux, Dominators, Function, Op, OpFlags, OpTable, Pos, Reach, SlotId, SlotKind, SymbolKind, Ty, ValueId,
    eliminate_copies, merge_equal_values,
};
use rustc_hash::FxHashMap;

use crate::address::{Base, Span, known_symbol};
use crate::allocators::is_new_object;
use crate::context::Context;
use crate::edit::{holds, memory_of};
use crate::promote;
use crate::readers::only_reads;

/// How many writes a search passes, and how many later writes are remembered. Keeps both passes linear.
const REACH: usize = 24;

/// The last write that may have changed the span, or the memory state at which the search gave up.
fn last_write(func: &Function, span: &Span, mut memory: ValueId) -> ValueId {
    for _ in 0..REACH {
        match Span::written_by(func, memory) {
            Some(written) if !written.may_overlap(span, func) => memory = memory_of(func, memory),
            Some(_) => break,
            None => match before_readers(func, memory, 3) {
                same if same == memory => break,
                earlier => memory = earlier,
            },
        }
    }
    memory
}

/// The state before any calls that only read, through at most `depth` joins, as a comparison of strings makes.
fn before_readers(func: &Function, memory: ValueId, depth: u32) -> ValueId {
    let earlier = |state| before_readers(func, state, depth - 1);
    match func[memory].op {
        _ if depth == 0 => memory,
        Op::Call if only_reads(func, memory) => earlier(memory_of(func, memory)),
        Op::Phi if func[memory].args.len() == 2 => {
            let first = earlier(func.arg(memory, 0));
            if first == earlier(func.arg(memory, 1)) { first } else { memory }
        }
        _ => memory,
    }
}

/// Whether `write` leaves the whole span zero.
fn clears(func: &Function, write: ValueId, span: &Span) -> bool {
    match (func[write].op, span.base) {
        (Op::Zero, _) => Span::written_by(func, write).is_some_and(|written| written.covers(span)),
        (Op::Call, Base::Pointer(object)) => is_new_object(func, object) && func[object].args[0] == write,
        _ => false,
    }
}

pub(crate) fn forward_loads(func: &mut Function, cx: &Context) {
    if !holds(func, |op| matches!(op, Op::Load | Op::Store | Op::Zero | Op::Move)) {
        return;
    }
    let dominators = Dominators::new(func);
    let mut earlier: FxHashMap<(Span, Ty, ValueId), ValueId> = FxHashMap::default();
    let (mut changed, mut skipped_copy) = (false, false);
    for &block in dominators.preorder() {
        for index in 0..func[block].values.len() {
            let value = func[block].values[index];
            match func[value].op {
                Op::Load => {
                    let (span, ty) = (Span::read_by(func, value), func[value].ty);
                    let write = last_write(func, &span, memory_of(func, value));
                    if !forward(func, value, &span, write, cx) {
                        let first = earlier.entry((span, ty, write)).or_insert(value);
                        if *first == value || !dominators.dominates(func[*first].block, block) {
                            *first = value;
                            continue;
                        }
                        func.replace(value, *first);
                    }
                    changed = true;
                }
                Op::Move => skipped_copy |= skip_copy(func, value),
                Op::Store if changes_nothing(func, value) => func.replace(value, memory_of(func, value)),
                Op::Store if func[func.arg(value, 1)].constant() != Some(0) => {}
                Op::Store | Op::Zero => {
                    let (span, memory) = (Span::written_by(func, value), memory_of(func, value));
                    if span.is_some_and(|span| clears(func, last_write(func, &span, memory), &span)) {
                        func.replace(value, memory);
                    }
                }
                _ => {}
            }
        }
    }
    if changed || skipped_copy {
        merge_equal_values(func, OpTable::GENERIC, |_| Reach::Dominated);
    }
    // A temporary that nothing reads any more goes, with the copy into it.
    if skipped_copy {
        promote::run(func, cx);
    }
}

/// Whether a store puts back what was loaded from the same place, as two of those of `x.s = x.s[:n]` do.
fn changes_nothing(func: &Function, store: ValueId) -> bool {
    let load = func.arg(store, 1);
    func[load].op == Op::Load && {
        let span = Span::read_by(func, load);
        let [then, now] = [load, store].map(|access| memory_of(func, access));
        Span::written_by(func, store) == Some(span) && last_write(func, &span, then) == last_write(func, &span, now)
    }
}

/// The number that a load of read-only data gives, if the front end knows it.
fn known_number(span: &Span, ty: Ty, cx: &Context) -> Option<i64> {
    let (Base::Symbol(symbol), None) = (span.base, span.index) else { return None };
    let offset = u64::try_from(span.offset).ok().filter(|_| symbol.kind() == SymbolKind::ReadOnly && ty.is_int())?;
    cx.program.static_number(symbol, offset, ty.size()).map(|bits| ty.normalize(bits))
}

/// Makes a copy of a copy read the original, if that is unchanged.
fn skip_copy(func: &mut Function, copy: ValueId) -> bool {
    let (Some(to), memory) = (Span::written_by(func, copy), memory_of(func, copy)) else { return false };
    let from = Span::at(func, func[copy].args[1], to.size as u64);
    let write = last_write(func, &from, memory);
    if clears(func, write, &from) {
        func[copy].op = Op::Zero;
        func[copy].args.remove(1);
        return true;
    }
    if func[write].op != Op::Move || Span::written_by(func, write) != Some(from) {
        return false;
    }
    let original = Span::at(func, func[write].args[1], to.size as u64);
    let between =
        std::iter::successors(Some(memory), |&later| Some(memory_of(func, later))).take_while(|&later| later != write);
    let mut changed = between.filter_map(|later| Span::written_by(func, later)).chain([to, from]);
    let is_intact = !changed.any(|span| span.may_overlap(&original, func));
    if is_intact {
        func[copy].args[1] = func[write].args[1];
    }
    is_intact
}

/// Replaces a load with what `write` or the linker put there, if that is known.
fn forward(func: &mut Function, load: ValueId, span: &Span, write: ValueId, cx: &Context) -> bool {
    if let Some(symbol) = known_symbol(func, load, cx.program) {
        func.reset(load, Op::Addr, &[]);
        func[load].aux = Aux::Symbol(symbol);
    } else if let Some(bits) = known_number(span, func[load].ty, cx).or_else(|| clears(func, write, span).then_some(0))
    {
        func.reset(load, Op::Const, &[]);
        func[load].imm = bits;
    } else if func[write].op == Op::Store && Span::written_by(func, write) == Some(*span) {
        let stored = func.arg(write, 1);
        match (func[stored].ty, func[load].ty) {
            (from, to) if from == to => func.replace(load, stored),
            (from, to) if from.is_int() && to.is_float() || from.is_float() && to.is_int() => {
                func.reset(load, Op::Bitcast, &[stored])
            }
            _ => return false,
        }
    } else {
        return false;
    }
    true
}

/// Removes each write that later ones in its block cover before anything could see it, a panic included.
pub(crate) fn remove_dead_stores(func: &mut Function, _: &Context) {
    let mut later: Vec<Span> = Vec::new();
    let (mut gaps, mut last_write) = (Vec::new(), None);
    for block in func.block_ids() {
        later.clear();
        for index in (0..func[block].values.len()).rev() {
            let value = func[block].values[index];
            let op = func[value].op;
            if later.is_empty() {
                last_write = (op != Op::Return).then_some(func[value].pos);
            }
            let read = match Span::written_by(func, value) {
                Some(written) if op != Op::SlotDef && !is_pinned(func, written) && is_covered(written, &later) => {
                    gaps.push(Gap { base: written.base, from: func[value].pos, to: last_write });
                    func.replace(value, memory_of(func, value));
                    continue;
                }
                Some(written) => {
                    if later.len() == REACH {
                        later.remove(0);
                    }
                    later.push(written);
                    (op == Op::Move).then(|| Span::at(func, func[value].args[1], written.size as u64))
                }
                None if op == Op::Load => Some(Span::read_by(func, value)),
                None => {
                    if OpTable::GENERIC.info(op).flags.contains(OpFlags::MEMORY) {
                        later.clear();
                    }
                    if op == Op::Return {
                        later.extend(dying_slots(func).take(REACH / 2));
                    }
                    None
                }
            };
            if let Some(read) = read {
                later.retain(|written| !written.may_overlap(&read, func));
            }
        }
    }
    if !gaps.is_empty() {
        hide_variables(func, &gaps);
        eliminate_copies(func);
    }
}

/// Where an object lacks a write that has been removed. Without an end, that is until the function returns.
struct Gap {
    base: Base,
    from: Pos,
    to: Option<Pos>,
}

/// Keeps a debugger from showing a variable in memory while that is behind its source.
fn hide_variables(func: &mut Function, gaps: &[Gap]) {
    let base_of = |func: &Function, address| Span::at(func, address, 1).base;
    let has_gap = |func: &Function, value: ValueId| {
        func[value].ty == Ty::Ptr && gaps.iter().any(|gap| gap.base == base_of(func, value))
    };
    for (address, binding) in func.unbind(has_gap) {
        // A pointer is right whatever it points to, but one into the frame is all that is left of its object.
        let is_pointer = matches!(binding.relation, Relation::Part(_)) && func[address].op != Op::SlotAddr;
        let (base, mut kept) = (base_of(func, address), vec![binding.nodes.clone()]);
        for gap in gaps.iter().filter(|gap| gap.base == base && !is_pointer) {
            let from = func.node_in(binding.frame, gap.from).unwrap_or(0);
            let to = gap.to.and_then(|to| func.node_in(binding.frame, to)).filter(|&to| to >= from);
            let around = |nodes: RangeInclusive<u32>| {
                let before = from.checked_sub(1).map(|last| *nodes.start()..=last.min(*nodes.end()));
                before.into_iter().chain(to.map(|to| (to + 1).max(*nodes.start())..=*nodes.end()))
            };
            kept = kept.into_iter().flat_map(around).filter(|nodes| !nodes.is_empty()).collect();
        }
        for nodes in kept {
            func.bind(address, &Binding { nodes, ..binding.clone() });
        }
    }
}

/// The slots that nothing can read once the function has returned.
fn dying_slots(func: &Function) -> impl Iterator<Item = Span> {
    let slots = func.slots.iter().zip(0..).take(REACH);
    slots.filter(|(slot, _)| matches!(slot.kind, SlotKind::Local | SlotKind::Param(_))).map(|(slot, index)| Span {
        base: Base::Slot(SlotId(index)),
        index: None,
        offset: 0,
        size: slot.layout.size as i64,
    })
}

/// Any access between two writes may fault, and a recovery then reads such a slot.
fn is_pinned(func: &Function, span: Span) -> bool {
    matches!(span.base, Base::Slot(slot) if func[slot].kind == ingot_ssa::SlotKind::Pinned)
}

fn is_covered(mut span: Span, later: &[Span]) -> bool {
    while span.size > 0 {
        let rest_of =
            |other: &Span| other.distance_to(&span).filter(|at| (0..other.size).contains(at)).map(|at| other.size - at);
        let Some(covered) = later.iter().find_map(rest_of) else { return false };
        (span.offset, span.size) = (span.offset.wrapping_add(covered), span.size - covered);
    }
    true
}
