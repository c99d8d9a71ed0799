//! What is known at one point of a walk down the dominator tree: an interval for each value, and orderings
//! between values. Facts can be taken back, to an earlier mark.

use ingot_ssa::{Function, Op, Ty, ValueId};

use super::interval::Interval;

/// How many orderings one question may look at.
const SEARCH_STEPS: u32 = 32;
/// How far an interval is worked out again from operands, of which more may be known by now.
const REFRESH_DEPTH: u32 = 2;
/// How many orderings a new lower bound is passed along.
const MOST_RAISED: usize = 4;
/// How many of a value's orderings are followed, where every sum or difference asks.
const MOST_FOLLOWED: usize = 4;
const NONE: u32 = u32::MAX;

/// `low <= high + slack`, between the exact signed numbers.
#[derive(Clone, Copy)]
struct Ordering {
    low: ValueId,
    high: ValueId,
    slack: i128,
    /// The previous ordering with the same `low`.
    older: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize, usize);

pub(super) struct Facts {
    intervals: Vec<Option<Interval>>,
    narrowed: Vec<(ValueId, Option<Interval>)>,
    orderings: Vec<Ordering>,
    newest: Vec<u32>,
    /// `x < y` or, if the flag is off, `x <= y`, without signs, where `y` may be too large for that to be an ordering.
    unsigned: Vec<(ValueId, ValueId, bool)>,
}

impl Facts {
    pub(super) fn new(func: &Function) -> Self {
        let count = func.values.len();
        Self {
            intervals: vec![None; count],
            narrowed: Vec::new(),
            orderings: Vec::new(),
            newest: vec![NONE; count],
            unsigned: Vec::new(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.narrowed.len(), self.orderings.len(), self.unsigned.len())
    }

    pub(super) fn rewind(&mut self, Mark(narrowed, orderings, unsigned): Mark) {
        self.narrowed.drain(narrowed..).rev().for_each(|(value, old)| self.intervals[value.index()] = old);
        self.orderings.drain(orderings..).rev().for_each(|ordering| self.newest[ordering.low.index()] = ordering.older);
        self.unsigned.truncate(unsigned);
    }

    /// The interval as last recorded.
    pub(super) fn recorded(&self, func: &Function, id: ValueId) -> Interval {
        match (&func[id], self.intervals.get(id.index())) {
            (value, _) if value.op == Op::Const => Interval::constant(value.ty, value.imm),
            (_, Some(&Some(interval))) => interval,
            (value, _) => Interval::of(value.ty),
        }
    }

    pub(super) fn interval(&self, func: &Function, value: ValueId) -> Interval {
        self.refreshed(func, value, REFRESH_DEPTH)
    }

    fn refreshed(&self, func: &Function, id: ValueId, depth: u32) -> Interval {
        let (value, recorded) = (&func[id], self.recorded(func, id));
        if depth == 0 || !matches!(value.op, Op::Add | Op::Sub | Op::ZExt | Op::SExt | Op::Trunc) {
            return recorded;
        }
        let x = self.refreshed(func, value.args[0], depth - 1);
        let y = value.args.get(1).map_or(x, |&y| self.recorded(func, y));
        recorded.meet(value.ty, Interval::after(value.op, value.ty, func[value.args[0]].ty, x, y))
    }

    /// Records what holds of a value wherever it can be used.
    pub(super) fn define(&mut self, value: ValueId, interval: Interval) {
        self.intervals[value.index()] = Some(interval);
    }

    pub(super) fn narrow(&mut self, func: &Function, id: ValueId, to: Interval) {
        let (value, old) = (&func[id], self.recorded(func, id));
        let new = old.meet(value.ty, to);
        if new == old || value.op == Op::Const {
            return;
        }
        self.narrowed.push((id, self.intervals[id.index()].replace(new)));
        if new.min > old.min {
            self.raise_those_above(func, id, new.min);
        }
        // One step back is enough for `x - 'a' < 26` and `int(b) < n`.
        let operand = match value.op {
            Op::Add if func[value.args[1]].op == Op::Const => {
                Interval::after(Op::Sub, value.ty, value.ty, new, self.recorded(func, value.args[1]))
            }
            Op::ZExt | Op::SExt if func[value.args[0]].ty != Ty::Bool => {
                Interval::after(Op::Trunc, func[value.args[0]].ty, value.ty, new, new)
            }
            _ => return,
        };
        let id = value.args[0];
        let narrower = self.recorded(func, id).meet(func[id].ty, operand);
        if func[id].op != Op::Const {
            self.narrowed.push((id, self.intervals[id.index()].replace(narrower)));
        }
    }

    /// What is learnt of a length holds for its capacity too.
    fn raise_those_above(&mut self, func: &Function, low: ValueId, least: i64) {
        let mut next = self.newest[low.index()];
        for _ in 0..MOST_RAISED {
            let Some(&Ordering { high, slack, older, .. }) = self.orderings.get(next as usize) else { return };
            let old = self.recorded(func, high);
            let new = old.clip(func[high].ty, i128::from(least) - slack, i128::MAX);
            if new != old && func[high].op != Op::Const {
                self.narrowed.push((high, self.intervals[high.index()].replace(new)));
            }
            next = older;
        }
    }

    /// A value as another plus a constant, exactly: nothing on the way wraps around.
    fn as_sum(&self, func: &Function, mut id: ValueId) -> (ValueId, i128) {
        let mut offset = 0;
        for _ in 0..3 {
            let value = &func[id];
            let added = match value.op {
                Op::Add => func[value.args[1]].constant().map(i128::from),
                Op::ZExt | Op::SExt | Op::Trunc => Some(0),
                _ => None,
            };
            let Some(added) = added else { break };
            let (min, max) = self.interval(func, value.args[0]).signed();
            if !Interval::of(value.ty).holds(min + added, max + added) || value.op == Op::ZExt && min < 0 {
                break;
            }
            (id, offset) = (value.args[0], offset + added);
        }
        (id, offset)
    }

    /// Records `x <= y + slack`.
    pub(super) fn order(&mut self, func: &Function, x: ValueId, y: ValueId, slack: i128) {
        let (of_x, of_y) = (self.interval(func, x), self.interval(func, y));
        self.narrow(func, x, of_x.clip(func[x].ty, i128::MIN, i128::from(of_y.max) + slack));
        self.narrow(func, y, of_y.clip(func[y].ty, i128::from(of_x.min) - slack, i128::MAX));
        if func[x].op == Op::Const || func[y].op == Op::Const {
            return;
        }
        let ((low, low_offset), (high, high_offset)) = (self.as_sum(func, x), self.as_sum(func, y));
        if func[low].op != Op::Const {
            let older = std::mem::replace(&mut self.newest[low.index()], self.orderings.len() as u32);
            self.orderings.push(Ordering { low, high, slack: slack + high_offset - low_offset, older });
        }
    }

    /// Whether surely `x <= y + slack`.
    pub(super) fn is_at_most(&self, func: &Function, x: ValueId, y: ValueId, slack: i128) -> bool {
        let ((x_min, x_max), (y_min, y_max)) = (self.interval(func, x).signed(), self.interval(func, y).signed());
        if x_max <= y_min + slack || x_min > y_max + slack {
            return x_max <= y_min + slack;
        }
        let ((low, low_offset), (high, high_offset)) = (self.as_sum(func, x), self.as_sum(func, y));
        let goal = (high, y_min - high_offset);
        self.search(func, low, goal, slack + high_offset - low_offset, &mut { SEARCH_STEPS })
    }

    /// Climbs from `from` to the goal: a value, and the least that it can be.
    fn search(&self, func: &Function, from: ValueId, goal: (ValueId, i128), slack: i128, steps: &mut u32) -> bool {
        if from == goal.0 && slack >= 0 || i128::from(self.recorded(func, from).max) <= goal.1 + slack {
            return true;
        }
        let orderings = || self.orderings_of(from);
        if orderings().any(|ordering| ordering.high == goal.0 && ordering.slack <= slack) {
            return true;
        }
        orderings().any(|ordering| {
            *steps = steps.saturating_sub(1);
            *steps > 0 && self.search(func, ordering.high, goal, slack - ordering.slack, steps)
        })
    }

    /// The newest orderings in which the value is the lower one.
    fn orderings_of(&self, low: ValueId) -> impl Iterator<Item = &Ordering> {
        let older = |ordering: &&Ordering| self.orderings.get(ordering.older as usize);
        let newest = self.newest.get(low.index()).and_then(|&newest| self.orderings.get(newest as usize));
        std::iter::successors(newest, older).take(SEARCH_STEPS as usize)
    }

    /// The least `slack` for which one ordering, or two in a row, show `x <= y + slack`.
    pub(super) fn least_slack(&self, func: &Function, x: ValueId, y: ValueId) -> Option<i128> {
        let ((low, low_offset), (high, high_offset)) = (self.as_sum(func, x), self.as_sum(func, y));
        let direct = |from| self.orderings_of(from).filter(|it| it.high == high).map(|it| it.slack).min();
        let indirect = self.orderings_of(low).take(MOST_FOLLOWED).filter_map(|it| Some(it.slack + direct(it.high)?));
        Some(indirect.chain(direct(low)).min()? + low_offset - high_offset)
    }

    /// The two operands of a subtraction that does not wrap around.
    pub(super) fn as_difference(&self, func: &Function, id: ValueId) -> Option<(ValueId, ValueId)> {
        let (Op::Sub, &[x, y]) = (func[id].op, &func[id].args[..]) else { return None };
        let ((x_min, x_max), (y_min, y_max)) = (self.interval(func, x).signed(), self.interval(func, y).signed());
        Interval::of(func[id].ty).holds(x_min - y_max, x_max - y_min).then_some((x, y))
    }

    /// An `n` and a `slack` with `x + y <= n + slack`, since `y` is known to be below `n - x`.
    pub(super) fn ceiling_of_sum(&self, func: &Function, x: ValueId, y: ValueId) -> Option<(ValueId, i128)> {
        self.orderings_of(y).take(MOST_FOLLOWED).find_map(|ordering| {
            let (whole, part) = self.as_difference(func, ordering.high)?;
            (part == x).then_some((whole, ordering.slack))
        })
    }

    /// What a test has shown of `len(b) - i` orders the two.
    fn order_operands(&mut self, func: &Function, tested: ValueId) {
        let has_offset = func[tested].op == Op::Add && func[func[tested].args[1]].op == Op::Const;
        let difference = if has_offset { func[tested].args[0] } else { tested };
        let Some((x, y)) = self.as_difference(func, difference) else { return };
        let least = i128::from(self.recorded(func, difference).min);
        if least >= 0 && !self.is_at_most(func, y, x, -least) {
            self.order(func, y, x, -least);
        }
    }

    fn order_unsigned(&mut self, func: &Function, x: ValueId, y: ValueId, is_strict: bool) {
        let (of_x, of_y, gap) = (self.interval(func, x), self.interval(func, y), i128::from(is_strict));
        self.narrow(func, x, of_x.clip_unsigned(func[x].ty, 0, i128::from(of_y.umax) - gap));
        self.narrow(func, y, of_y.clip_unsigned(func[y].ty, i128::from(of_x.umin) + gap, i128::MAX));
        if of_y.min >= 0 {
            self.order(func, x, y, -gap);
        } else {
            self.unsigned.push((x, y, is_strict));
        }
    }

    fn is_below_unsigned(&self, func: &Function, x: ValueId, y: ValueId, is_strict: bool) -> bool {
        let (of_x, of_y, gap) = (self.interval(func, x), self.interval(func, y), i128::from(is_strict));
        let mut recent = self.unsigned.iter().rev().take(SEARCH_STEPS as usize);
        i128::from(of_x.umax) + gap <= of_y.umin.into()
            || of_x.min >= 0 && self.is_at_most(func, x, y, -gap)
            || recent.any(|&(low, high, was_strict)| (low, high) == (x, y) && was_strict >= is_strict)
    }

    /// Records that a `Bool` has this value.
    pub(super) fn assume(&mut self, func: &Function, condition: ValueId, holds: bool) {
        self.assume_within(func, condition, holds, 3);
    }

    fn assume_within(&mut self, func: &Function, condition: ValueId, holds: bool, depth: u32) {
        self.narrow(func, condition, Interval::constant(Ty::Bool, holds.into()));
        let test = &func[condition];
        match (test.op, &test.args[..]) {
            (Op::Not, &[x]) if depth > 0 => self.assume_within(func, x, !holds, depth - 1),
            (Op::And | Op::Or, &[x, y]) if depth > 0 && holds == (test.op == Op::And) => {
                self.assume_within(func, x, holds, depth - 1);
                self.assume_within(func, y, holds, depth - 1);
            }
            (Op::Eq | Op::Ne, &[x, y]) => {
                self.assume_equality(func, x, y, holds == (test.op == Op::Eq));
                self.order_operands(func, x);
            }
            (Op::SLt | Op::SLe | Op::ULt | Op::ULe, &[x, y]) => {
                let is_strict = matches!(test.op, Op::SLt | Op::ULt) == holds;
                let (x, y) = if holds { (x, y) } else { (y, x) };
                match test.op {
                    Op::SLt | Op::SLe => self.order(func, x, y, -i128::from(is_strict)),
                    _ => self.order_unsigned(func, x, y, is_strict),
                }
                self.order_operands(func, y);
            }
            _ => {}
        }
    }

    fn assume_equality(&mut self, func: &Function, x: ValueId, y: ValueId, are_equal: bool) {
        // A pointer's number changes when the stack moves, so all that lasts is whether it is nil.
        let are_integers = func[x].ty.is_int() && func[y].ty.is_int();
        for (x, y) in [(x, y), (y, x)] {
            let (own, other) = (self.interval(func, x), self.interval(func, y));
            self.narrow(func, x, if are_equal { other } else { own.without(func[x].ty, other) });
            if are_integers
                && func[x].op != Op::Const
                && func[y].op != Op::Const
                && (are_equal || self.is_at_most(func, x, y, 0))
            {
                self.order(func, x, y, if are_equal { 0 } else { -1 });
            }
        }
    }

    /// The value of a `Bool`, if it is known.
    pub(super) fn decide(&self, func: &Function, condition: ValueId) -> Option<bool> {
        if let Some(bits) = self.recorded(func, condition).only() {
            return Some(bits != 0);
        }
        let test = &func[condition];
        let &[x, y] = &test.args[..] else { return None };
        let is_strict = matches!(test.op, Op::SLt | Op::ULt);
        let signed = |x, y, is_strict| self.is_at_most(func, x, y, -i128::from(is_strict));
        let (holds, fails) = match test.op {
            Op::SLt | Op::SLe if signed(x, y, is_strict) => (true, false),
            Op::SLt | Op::SLe => (false, signed(y, x, !is_strict)),
            Op::ULt | Op::ULe if self.is_below_unsigned(func, x, y, is_strict) => (true, false),
            Op::ULt | Op::ULe => (false, self.is_below_unsigned(func, y, x, !is_strict)),
            Op::Eq | Op::Ne => {
                let (of_x, of_y) = (self.interval(func, x), self.interval(func, y));
                let are_equal = of_x.only().is_some() && of_x.only() == of_y.only();
                let differ = of_x.umax < of_y.umin
                    || of_y.umax < of_x.umin
                    || func[x].ty.is_int() && (signed(x, y, true) || signed(y, x, true));
                if test.op == Op::Eq { (are_equal, differ) } else { (differ, are_equal) }
            }
            _ => return None,
        };
        (holds || fails).then_some(holds)
    }
}
