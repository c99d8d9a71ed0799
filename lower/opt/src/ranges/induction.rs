//! Recognizes loop counters: phis that only ever step one way, under a test that keeps them from wrapping around.
//! Also the phis that follow a counter and never pass it, as a write cursor follows a read cursor.

use ingot_ssa::{BlockId, Dominators, Function, Op, Ty, ValueId};
use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::interval::Interval;

/// How many dominators above a loop's last block its test is looked for.
const FARTHEST_TEST: usize = 64;

/// A 64-bit counter that starts below half its range, and takes steps no longer than this up to a length, is taken
/// never to come within [`MARGIN`] of overflow: that would need 2^54 trips over a slice larger than any memory.
const LONGEST_STRIDE: i64 = 256;
const MARGIN: i64 = 1 << 16;

/// How many values are looked at to find what one trip adds to a phi.
const MOST_VISITED: u32 = 24;

pub(super) struct Counter {
    pub phi: ValueId,
    pub start: ValueId,
    pub rises: bool,
    /// The most that it can be, where its test does not show that.
    pub ceiling: Option<i64>,
}

/// `lengths` are the values that are lengths of strings or slices.
pub(super) fn counter(
    func: &Function,
    dominators: &Dominators,
    facts: &Facts,
    lengths: &FxHashSet<ValueId>,
    phi: ValueId,
) -> Option<Counter> {
    let header = func[phi].block;
    let (mut start, mut rises) = (None, None);
    let (mut has_room, mut walks_a_length) = (true, func[phi].ty == Ty::I64);
    for (&arg, &pred) in func[phi].args.iter().zip(&func[header].preds) {
        let arg = func.resolve(arg);
        if !dominators.dominates(header, pred) {
            start = Some(arg).filter(|&arg| start.is_none_or(|start| start == arg));
            start?;
        } else if arg != phi {
            let (least, most) = advance(func, phi, arg, &mut { MOST_VISITED })?;
            let step = match (least, most) {
                (0.., _) => most,
                (_, ..=0) => least,
                _ => return None,
            };
            let above = std::iter::successors(Some(pred), |&block| dominators.parent(block));
            let guards =
                above.take(FARTHEST_TEST).take_while(|&block| block != header).filter_map(|block| guard(func, block));
            if *rises.get_or_insert(step > 0) != (step > 0) {
                return None;
            }
            walks_a_length &= (1..=LONGEST_STRIDE).contains(&step)
                && guards.clone().any(|guard| stops_at_length(func, lengths, phi, guard));
            has_room &= guards.clone().any(|guard| leaves_room(func, facts, phi, step, guard));
        }
    }
    let start = start?;
    let ceiling = (walks_a_length && facts.interval(func, start).max < 1 << 62).then_some(i64::MAX - MARGIN);
    (has_room || ceiling.is_some()).then_some(Counter { phi, start, rises: rises?, ceiling })
}

/// If `phi` starts at or behind the counter, and no trip takes it back or farther than the counter goes: its start,
/// and how far behind it stays. Since the counter does not wrap around, neither does it.
pub(super) fn follower(
    func: &Function,
    dominators: &Dominators,
    facts: &Facts,
    leader: &Counter,
    phi: ValueId,
) -> Option<(ValueId, i128)> {
    if func[phi].ty != func[leader.phi].ty {
        return None;
    }
    let header = func[phi].block;
    let mut start = None;
    for (index, &pred) in func[header].preds.iter().enumerate() {
        let arg = func.arg(phi, index);
        if !dominators.dominates(header, pred) {
            start = Some(arg).filter(|&arg| start.is_none_or(|start| start == arg));
            start?;
            continue;
        }
        let (least, most) = advance(func, phi, arg, &mut { MOST_VISITED })?;
        let lead = advance(func, leader.phi, func.arg(leader.phi, index), &mut { MOST_VISITED })?;
        let keeps_behind = if leader.rises { 0 <= least && most <= lead.0 } else { lead.1 <= least && most <= 0 };
        if !keeps_behind {
            return None;
        }
    }
    let start = start?;
    let (low, high) = if leader.rises { (start, leader.start) } else { (leader.start, start) };
    [1, 0].into_iter().find(|&gap| facts.is_at_most(func, low, high, -gap)).map(|gap| (start, gap))
}

/// The least and the most that `value` adds to `phi`, on any path through one trip.
fn advance(func: &Function, phi: ValueId, value: ValueId, budget: &mut u32) -> Option<(i64, i64)> {
    let value = func.resolve(value);
    if value == phi {
        return Some((0, 0));
    }
    *budget = budget.checked_sub(1)?;
    let choices = match (func[value].op, &func[value].args[..]) {
        (Op::Add, &[rest, added]) => {
            let is_flag = func[added].op == Op::ZExt && func[func[added].args[0]].ty == Ty::Bool;
            let added = func[added].constant().map(|step| (step, step)).or(is_flag.then_some((0, 1)))?;
            let (least, most) = advance(func, phi, rest, budget)?;
            return Some((least.checked_add(added.0)?, most.checked_add(added.1)?));
        }
        (Op::Phi, choices) if func[value].block != func[phi].block && choices.len() <= MOST_VISITED as usize => choices,
        (Op::Select, [_, choices @ ..]) => choices,
        _ => return None,
    };
    choices.iter().try_fold((i64::MAX, i64::MIN), |(least, most), &choice| {
        let own = advance(func, phi, choice, budget)?;
        Some((least.min(own.0), most.max(own.1)))
    })
}

/// Whether the guard keeps `phi`, perhaps plus a constant, below a length, or tests the room that is left.
fn stops_at_length(
    func: &Function,
    lengths: &FxHashSet<ValueId>,
    phi: ValueId,
    (test, holds): (ValueId, bool),
) -> bool {
    let (Op::SLt | Op::SLe, &[x, y]) = (func[test].op, &func[test].args[..]) else { return false };
    let without_constant = |value: ValueId| match func[value].args[..] {
        [rest, c]
            if func[value].op == Op::Add && func[c].constant().is_some_and(|c| c.unsigned_abs() < MARGIN as u64) =>
        {
            rest
        }
        _ => value,
    };
    let (low, high) = if holds { (x, y) } else { (y, x) };
    match func[high].args[..] {
        [length, used] if func[high].op == Op::Sub => {
            used == phi && lengths.contains(&length) && func[low].op == Op::Const
        }
        _ => without_constant(low) == phi && lengths.contains(&without_constant(high)),
    }
}

/// The condition under which a block with one predecessor is entered.
pub(super) fn guard(func: &Function, block: BlockId) -> Option<(ValueId, bool)> {
    let [pred] = func[block].preds[..] else { return None };
    let end = &func[func.terminator(pred)];
    (end.op == Op::If).then(|| (end.args[0], func[pred].succs[0] == block))
}

/// Whether the guard shows that `phi + step` does not overflow.
fn leaves_room(func: &Function, facts: &Facts, phi: ValueId, step: i64, (condition, holds): (ValueId, bool)) -> bool {
    let test = &func[condition];
    let (Op::SLt | Op::SLe | Op::ULt | Op::ULe, &[x, y]) = (test.op, &test.args[..]) else { return false };
    let (low, high) = if holds { (x, y) } else { (y, x) };
    let gap = i128::from(matches!(test.op, Op::SLt | Op::ULt) == holds);
    let is_signed = matches!(test.op, Op::SLt | Op::SLe);
    let limit = facts.interval(func, if step > 0 { high } else { low });
    let farthest = match step > 0 {
        true if low == phi && (is_signed || limit.min >= 0) => i128::from(limit.max) - gap + i128::from(step),
        false if high == phi && is_signed => i128::from(limit.min) + gap + i128::from(step),
        _ => return false,
    };
    Interval::of(func[phi].ty).holds(farthest, farthest)
}
