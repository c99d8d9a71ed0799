//! Recognizes loop counters: phis that only ever step one way, under a test that keeps them from wrapping around.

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

pub(super) struct Counter {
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
            let step =
                (func[arg].op == Op::Add && func[arg].args[0] == phi).then(|| func[func[arg].args[1]].constant())??;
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
    (has_room || ceiling.is_some()).then_some(Counter { start, rises: rises?, ceiling })
}

/// Whether the guard keeps `phi`, perhaps plus a constant, below a length.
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
    without_constant(low) == phi && lengths.contains(&without_constant(high))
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
