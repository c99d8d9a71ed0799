//! Counted loops, and faster ways through them.
//!
//! A faster way runs ahead of the plain loop, over a stretch of trips that a few tests show to be free of panics. Then
//! the plain loop goes on from there. So every panic, and every store before one, is the plain loop's.

pub(crate) mod clears;
mod copy;
mod detour;
mod guard;
mod linear;
pub(crate) mod unroll;

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId, evaluate};
use smallvec::SmallVec;

use self::linear::Linear;
use crate::hoist::Loop;

/// Steps, offsets and slopes are below this in size, so that no product of one with a count of trips overflows.
const SMALL: i64 = 1 << 16;
/// How many operations deep an index is taken apart.
const DEEPEST: u32 = 5;

fn is_small(number: i64) -> bool {
    (1 - SMALL..SMALL).contains(&number)
}

/// A loop with one back edge, which it takes only while `counter + offset` has not reached `limit`.
struct Counted<'a> {
    each: &'a Loop,
    counter: ValueId,
    step: i64,
    /// The block that tests the counter, on every trip, and the number of its successor that leaves the loop.
    test: BlockId,
    exit: usize,
    /// In the counter's direction, and not negative.
    offset: i64,
    limit: Linear,
    /// How the two are compared: `SLt`, `SLe` or `Ne`.
    relation: Op,
}

/// The constant that each trip adds to a phi of the header, which is an `I64`.
fn step_of(func: &Function, each: &Loop, phi: ValueId) -> Option<i64> {
    if func[phi].op != Op::Phi || func[phi].block != each.header || func[phi].ty != Ty::I64 {
        return None;
    }
    let next = &func[func[phi].args[1 - each.entry]];
    let step = (next.op == Op::Add && next.args[0] == phi).then(|| func[next.args[1]].constant())??;
    (step != 0 && is_small(step)).then_some(step)
}

/// An `I64` in terms of values from outside the loop, and of phis that step by a constant.
fn decompose(func: &Function, each: &Loop, id: ValueId, depth: u32) -> Option<Linear> {
    let value = &func[id];
    let operand = |index: usize| decompose(func, each, value.args[index], depth.checked_sub(1)?);
    match value.op {
        _ if value.ty != Ty::I64 => None,
        Op::Const => Some(Linear::number(value.imm)),
        _ if !each.holds(func, id) || step_of(func, each, id).is_some() => Some(Linear::value(id)),
        Op::Add => Some(operand(0)?.plus_times(1, &operand(1)?)),
        Op::Sub => Some(operand(0)?.plus_times(-1, &operand(1)?)),
        Op::Neg => Some(operand(0)?.times(-1)),
        Op::Mul => Some(operand(0)?.times(func[value.args[1]].constant()?)),
        Op::ShlBounded => {
            Some(operand(0)?.times(1 << func[value.args[1]].constant().filter(|it| (0..63).contains(it))?))
        }
        _ => None,
    }
}

impl<'a> Counted<'a> {
    fn find(func: &Function, each: &'a Loop) -> Option<Self> {
        if func[each.header].preds.len() != 2 {
            return None;
        }
        each.spine.iter().find_map(|&test| Self::tested_in(func, each, test))
    }

    fn tested_in(func: &Function, each: &'a Loop, test: BlockId) -> Option<Self> {
        let end = &func[func.terminator(test)];
        let exit = func[test].succs.iter().position(|succ| !each.blocks.contains(succ)).filter(|_| end.op == Op::If)?;
        let condition = &func[end.args[0]];
        // What holds of the two while the loop goes on.
        let (relation, low, high) = match (condition.op, exit, &condition.args[..]) {
            (Op::SLt | Op::SLe | Op::Ne, 1, &[x, y]) => (condition.op, x, y),
            (Op::SLt, 0, &[x, y]) => (Op::SLe, y, x),
            (Op::SLe, 0, &[x, y]) => (Op::SLt, y, x),
            (Op::Eq, 0, &[x, y]) => (Op::Ne, x, y),
            _ => return None,
        };
        let (low, high) = (decompose(func, each, low, DEEPEST)?, decompose(func, each, high, DEEPEST)?);
        [(&low, &high, 1), (&high, &low, -1)].into_iter().find_map(|(moving, limit, direction)| {
            let [(counter, 1)] = moving.terms[..] else { return None };
            let step = step_of(func, each, counter)?;
            let offset = moving.constant.wrapping_mul(step.signum());
            let fits = (relation == Op::Ne || step.signum() == direction)
                && (0..SMALL).contains(&offset)
                && !limit.terms.iter().any(|term| each.holds(func, term.0));
            fits.then(|| Self { each, counter, step, test, exit, offset, limit: limit.clone(), relation })
        })
    }

    fn direction(&self) -> i64 {
        self.step.signum()
    }

    /// What a phi of the header is on the first trip.
    fn start_of(&self, func: &Function, phi: ValueId) -> Linear {
        let start = func[phi].args[self.each.entry];
        func[start].constant().map_or_else(|| Linear::value(start), Linear::number)
    }

    fn start(&self, func: &Function) -> Linear {
        self.start_of(func, self.counter)
    }

    /// An `I64` in terms of the counter and of values from outside the loop.
    fn linear(&self, func: &Function, value: ValueId) -> Option<Linear> {
        let mut sum = decompose(func, self.each, value, DEEPEST)?;
        let others = sum.terms.iter().map(|term| term.0).filter(|&it| it != self.counter && self.each.holds(func, it));
        for other in others.collect::<SmallVec<[_; 2]>>() {
            let step = step_of(func, self.each, other).filter(|step| step % self.step == 0)?;
            let progress = Linear::value(self.counter).plus_times(-1, &self.start(func));
            sum = sum.with(other, &self.start_of(func, other).plus_times(step / self.step, &progress));
        }
        is_small(sum.factor_of(self.counter)).then_some(sum)
    }

    /// How far from the limit the counter must be for the loop's test to pass, and for its next step not to
    /// overflow. With a long step it leaves out one trip, so that no trip is assumed that the loop would not make.
    fn margin(&self) -> i64 {
        (self.offset + i64::from(self.relation != Op::SLe)).max(1) + self.step.abs() - 1
    }

    /// The counter's value at this distance before the limit.
    fn before_limit(&self, distance: i64) -> Linear {
        self.limit.clone().plus(-distance * self.direction())
    }

    /// How often the loop's test passes, if that is a constant of at most `most`.
    fn constant_trips(&self, func: &Function, most: i64) -> Option<i64> {
        let (start, limit) = (self.start(func).as_number()?, self.limit.as_number()?);
        (0..=most).find(|trip| {
            let tested = start.wrapping_add(trip * self.step + self.offset * self.direction());
            let pair = if self.step > 0 { [tested, limit] } else { [limit, tested] };
            evaluate(self.relation, Ty::Bool, Ty::I64, &pair) == Some(0)
        })
    }
}
