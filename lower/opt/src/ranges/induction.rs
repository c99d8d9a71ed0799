//! Recognizes loop counters: phis that only ever step one way, under a test that keeps them from wrapping around.

use ingot_ssa::{BlockId, Dominators, Function, Op, ValueId};

use super::facts::Facts;
use super::interval::Interval;

/// How many dominators above a loop's last block its test is looked for.
const FARTHEST_TEST: usize = 64;

/// If `phi` is a counter: its first value, and whether it rises from there.
pub(super) fn counter(
    func: &Function,
    dominators: &Dominators,
    facts: &Facts,
    phi: ValueId,
) -> Option<(ValueId, bool)> {
    let header = func[phi].block;
    let (mut start, mut rises) = (None, None);
    for (&arg, &pred) in func[phi].args.iter().zip(&func[header].preds) {
        let arg = func.resolve(arg);
        if !dominators.dominates(header, pred) {
            start = Some(arg).filter(|&arg| start.is_none_or(|start| start == arg));
            start?;
        } else if arg != phi {
            let step =
                (func[arg].op == Op::Add && func[arg].args[0] == phi).then(|| func[func[arg].args[1]].constant())??;
            let above = std::iter::successors(Some(pred), |&block| dominators.parent(block));
            let mut guards =
                above.take(FARTHEST_TEST).take_while(|&block| block != header).filter_map(|block| guard(func, block));
            if *rises.get_or_insert(step > 0) != (step > 0)
                || !guards.any(|guard| leaves_room(func, facts, phi, step, guard))
            {
                return None;
            }
        }
    }
    start.zip(rises)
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
