//! Range analysis. One walk down the dominator tree learns from branches, checks and loop counters, and with that
//! removes checks, decides comparisons, and picks the cheaper forms of shifts and divisions.

mod facts;
mod induction;
mod interval;
mod windows;

use ingot_ssa::{BlockId, BoundsKind, Dominators, Function, Op, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::facts::{Facts, Mark};
use self::induction::Counter;
use self::interval::Interval;
use self::windows::Windows;
use crate::context::Context;
use crate::edit::{Cursor, relist};
use crate::simplify::is_never_nil;

/// Phis of more edges than this get no bounds.
const MOST_PREDS: usize = 16;
/// How many of a loop's counters its other phis are compared with.
const MOST_LEADERS: usize = 2;

pub(crate) fn run(func: &mut Function, cx: &Context) {
    let dominators = Dominators::new(func);
    let promises = func.listed().map(|value| &func[value]).filter(|value| value.op == Op::Length);
    let lengths = promises.filter(|_| func.blocks.len() > 1).map(|promise| promise.args[0]).collect();
    let mut analysis =
        Analysis { facts: Facts::new(func), dominators: &dominators, merges: FxHashMap::default(), lengths };
    let mut path: Vec<(BlockId, Mark)> = Vec::new();
    for (count, &block) in dominators.preorder().iter().enumerate() {
        if count % 1024 == 1023 {
            (cx.options.poll)();
        }
        while let Some((_, mark)) = path.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
            analysis.facts.rewind(mark);
        }
        path.push((block, analysis.facts.mark()));
        if let Some((condition, holds)) = induction::guard(func, block) {
            analysis.facts.assume(func, condition, holds);
        }
        // A phi's bounds may depend on the block's own branch, so this comes before the block is taken apart.
        analysis.define_phis(func, block);
        let mut windows = Windows::default();
        relist(func, block, |cursor, value| {
            windows.shorten_address(cursor, &analysis.facts, value);
            analysis.visit(cursor, value)
        });
        (0..func[block].succs.len()).for_each(|succ| analysis.follow_edge(func, block, succ));
    }
}

/// What the edges seen so far bring to a phi.
struct Merge {
    edges: usize,
    interval: Interval,
    /// For a phi of two: an operand that it never exceeds, and one that it never falls below.
    ceilings: [Option<ValueId>; 2],
    floors: [Option<ValueId>; 2],
}

struct Analysis<'a> {
    facts: Facts,
    dominators: &'a Dominators,
    merges: FxHashMap<ValueId, Merge>,
    lengths: FxHashSet<ValueId>,
}

fn is_tracked(ty: Ty) -> bool {
    ty.is_int() || matches!(ty, Ty::Bool | Ty::Ptr)
}

impl Analysis<'_> {
    fn follow_edge(&mut self, func: &Function, from: BlockId, succ: usize) {
        let (to, end) = (func[from].succs[succ], &func[func.terminator(from)]);
        let mut phis = func.phis(to).iter().filter(|&&phi| is_tracked(func[phi].ty)).peekable();
        if func[to].preds.len() > MOST_PREDS || phis.peek().is_none() || self.dominators.dominates(to, from) {
            return;
        }
        let (mark, pred) = (self.facts.mark(), func.pred_index(from, succ));
        if end.op == Op::If {
            self.facts.assume(func, end.args[0], succ == 0);
        }
        for &phi in phis {
            let arg = func[phi].args[pred];
            let interval = self.facts.interval(func, arg);
            let merge =
                self.merges.entry(phi).or_insert(Merge { edges: 0, interval, ceilings: [None; 2], floors: [None; 2] });
            (merge.edges, merge.interval) = (merge.edges + 1, merge.interval.join(interval));
            // `if n > limit { n = limit }`.
            if let (&[a, b], true) = (&func[phi].args[..], func[phi].ty.is_int()) {
                let other = [b, a][pred];
                if func[other].block != to && self.dominators.dominates(func[other].block, to) {
                    merge.ceilings[pred] = self.facts.is_at_most(func, arg, other, 0).then_some(other);
                    merge.floors[pred] = self.facts.is_at_most(func, other, arg, 0).then_some(other);
                }
            }
        }
        self.facts.rewind(mark);
    }

    fn define_phis(&mut self, func: &Function, block: BlockId) {
        let mut leaders: SmallVec<[Counter; MOST_LEADERS]> = SmallVec::new();
        let mut others: SmallVec<[ValueId; 8]> = SmallVec::new();
        for &phi in func.phis(block) {
            let Some(merge) = self.merges.remove(&phi) else { continue };
            if merge.edges == func[phi].args.len() {
                self.facts.define(phi, merge.interval);
                merge.ceilings.into_iter().flatten().for_each(|ceiling| self.facts.order(func, phi, ceiling, 0));
                merge.floors.into_iter().flatten().for_each(|floor| self.facts.order(func, floor, phi, 0));
            } else if let Some(counter) = induction::counter(func, self.dominators, &self.facts, &self.lengths, phi) {
                if let Some(ceiling) = counter.ceiling {
                    self.facts.define(phi, Interval::of(Ty::I64).clip(Ty::I64, i128::MIN, ceiling.into()));
                }
                self.order_along(func, &counter, counter.start, phi, 0);
                leaders.extend((leaders.len() < MOST_LEADERS).then_some(counter));
            } else {
                others.push(phi);
            }
        }
        for leader in &leaders {
            for &phi in &others {
                if let Some((start, gap)) = induction::follower(func, self.dominators, &self.facts, leader, phi) {
                    self.order_along(func, leader, start, phi, 0);
                    self.order_along(func, leader, phi, leader.phi, gap);
                }
            }
        }
    }

    /// Records that `ahead` is at least `gap` past `behind`, in the direction in which the counter goes.
    fn order_along(&mut self, func: &Function, counter: &Counter, behind: ValueId, ahead: ValueId, gap: i128) {
        let (low, high) = if counter.rises { (behind, ahead) } else { (ahead, behind) };
        self.facts.order(func, low, high, -gap);
    }

    /// Says whether the value stays.
    fn visit(&mut self, cursor: &mut Cursor, id: ValueId) -> bool {
        if matches!(cursor.func[id].op, Op::Phi | Op::Const) {
            return true;
        }
        self.use_constants(cursor, id);
        let func = &mut *cursor.func;
        let value = &func[id];
        match value.op {
            Op::Length => {
                self.assume_natural(func, value.args[0]);
                if value.args[0] != value.args[1] {
                    self.facts.order(func, value.args[0], value.args[1], 0);
                }
                return false;
            }
            Op::NilCheck => {
                let pointer = self.facts.recorded(func, value.args[0]);
                self.facts.narrow(func, value.args[0], pointer.clip_unsigned(Ty::Ptr, 1, i128::MAX));
                // The runtime asks for itself where a thread may have no goroutine.
                let is_trusted = is_never_nil(func, value.args[0]) || func[value.args[0]].op == Op::Goroutine;
                let (object, offset) = crate::address::split_offset(func, value.args[0]);
                let is_field = offset > 0 && self.facts.recorded(func, object).umin > 0;
                return pointer.umin == 0 && !is_trusted && !is_field && !windows::is_element(func, value.args[0]);
            }
            Op::Check | Op::CheckBounds => {
                if value.op == Op::CheckBounds && reports_length(value.imm) {
                    self.assume_natural(func, value.args[2]);
                }
                let stays = self.facts.decide(func, value.args[0]) != Some(true);
                self.facts.assume(func, value.args[0], true);
                return stays;
            }
            Op::If | Op::Select => {
                if let Some(holds) = self.facts.decide(func, value.args[0]) {
                    cursor.func[id].args[0] = cursor.constant(Ty::Bool, holds.into());
                }
                self.define_choice(cursor.func, id);
            }
            Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe => {
                if let Some(holds) = self.facts.decide(func, id) {
                    func.reset(id, Op::Const, &[]);
                    func[id].imm = holds.into();
                } else {
                    self.test_for_zero(func, id);
                }
            }
            _ if value.ty == Ty::Ptr && is_never_nil(func, id) => {
                self.facts.define(id, Interval::of(Ty::Ptr).clip_unsigned(Ty::Ptr, 1, i128::MAX));
            }
            _ if value.ty.is_int()
                && value.args.first().is_some_and(|&arg| func[arg].ty.is_int() || func[arg].ty == Ty::Bool) =>
            {
                self.define_arithmetic(func, id);
            }
            _ => {}
        }
        true
    }

    /// Replaces the operands that can have only one value here.
    fn use_constants(&self, cursor: &mut Cursor, id: ValueId) {
        for index in 0..cursor.func[id].args.len() {
            let arg = cursor.func[id].args[index];
            let (op, ty) = (cursor.func[arg].op, cursor.func[arg].ty);
            let is_handed_on = || matches!((cursor.func[id].op, index), (Op::Return, _) | (Op::Store, 1));
            if op != Op::Const
                && (ty.is_int() || ty == Ty::Bool || ty == Ty::Ptr && is_handed_on())
                && let Some(bits) = self.facts.recorded(cursor.func, arg).only()
            {
                cursor.func[id].args[index] = cursor.constant(ty, bits);
            }
        }
    }

    /// Asks whether a number that is never negative is zero, rather than how it is ordered with zero.
    fn test_for_zero(&self, func: &mut Function, id: ValueId) {
        let (op, number, zero) = match (func[id].op, &func[id].args[..]) {
            (Op::SLt, &[zero, number]) => (Op::Ne, number, zero),
            (Op::SLe, &[number, zero]) => (Op::Eq, number, zero),
            _ => return,
        };
        if func[zero].constant() == Some(0) && self.facts.interval(func, number).min >= 0 {
            func.reset(id, op, &[number, zero]);
        }
    }

    fn assume_natural(&mut self, func: &Function, value: ValueId) {
        self.facts.narrow(func, value, Interval::of(Ty::I64).clip(Ty::I64, 0, i128::MAX));
    }

    fn define_choice(&mut self, func: &Function, id: ValueId) {
        let (&[condition, x, y], true) = (&func[id].args[..], func[id].ty.is_int()) else { return };
        if let Some(holds) = func[condition].constant() {
            return self.facts.define(id, self.facts.interval(func, if holds != 0 { x } else { y }));
        }
        let [(of_x, x_is_less, x_is_more), (of_y, y_is_less, y_is_more)] =
            [(x, y, true), (y, x, false)].map(|(own, other, holds)| {
                let mark = self.facts.mark();
                self.facts.assume(func, condition, holds);
                let facts = &self.facts;
                let known = (
                    facts.interval(func, own),
                    facts.is_at_most(func, own, other, 0),
                    facts.is_at_most(func, other, own, 0),
                );
                self.facts.rewind(mark);
                known
            });
        self.facts.define(id, of_x.join(of_y));
        for (holds, low, high) in [(x_is_less, id, y), (y_is_less, id, x), (x_is_more, y, id), (y_is_more, x, id)] {
            if holds {
                self.facts.order(func, low, high, 0);
            }
        }
    }

    /// `from + i` is below `to` where `i` is below `to - from`. `least` is the least that the exact sum can be.
    fn bound_sum(&mut self, func: &Function, sum: ValueId, least: i128) {
        let (ty, x, y) = (func[sum].ty, func[sum].args[0], func[sum].args[1]);
        let ceiling = self.facts.ceiling_of_sum(func, x, y).or_else(|| self.facts.ceiling_of_sum(func, y, x));
        let Some((ceiling, slack)) = ceiling else { return };
        let most = i128::from(self.facts.interval(func, ceiling).max) + slack;
        if Interval::of(ty).holds(least, most) {
            self.facts.narrow(func, sum, Interval::of(ty).clip(ty, least, most));
            self.facts.order(func, sum, ceiling, slack);
        }
    }

    /// `len(b) - i` is at least 16 where `i + 16 <= len(b)`.
    fn bound_difference(&mut self, func: &Function, difference: ValueId) {
        let Some((x, y)) = self.facts.as_difference(func, difference) else { return };
        let least = self.facts.least_slack(func, y, x).map_or(i128::MIN, |slack| -slack);
        let most = self.facts.least_slack(func, x, y).unwrap_or(i128::MAX);
        let ty = func[difference].ty;
        self.facts.narrow(func, difference, Interval::of(ty).clip(ty, least, most));
    }

    fn define_arithmetic(&mut self, func: &mut Function, id: ValueId) {
        let (ty, x) = (func[id].ty, func[id].args[0]);
        let y = func[id].args.get(1).copied().unwrap_or(x);
        let (of_x, of_y) = (self.facts.interval(func, x), self.facts.interval(func, y));
        func[id].op = cheaper(func[id].op, ty, of_x, of_y);
        let (func, op) = (&*func, func[id].op);
        self.facts.define(id, Interval::after(op, ty, func[x].ty, of_x, of_y));

        let ((x_min, x_max), (y_min, y_max)) = (of_x.signed(), of_y.signed());
        if func[x].op != Op::Const && func[y].op != Op::Const {
            match op {
                Op::Add => self.bound_sum(func, id, x_min + y_min),
                Op::Sub => self.bound_difference(func, id),
                _ => {}
            }
        }
        match op {
            Op::Add if func[y].op != Op::Const && Interval::of(ty).holds(x_min + y_min, x_max + y_max) => {
                for (part, other_min) in [(x, y_min), (y, x_min)].into_iter().filter(|&(_, other_min)| other_min >= 0) {
                    self.facts.order(func, part, id, -other_min);
                }
            }
            Op::Sub if y_min >= 0 && x_min >= 0 => {
                self.facts.order(func, id, x, -y_min);
                if let Some(least) = [1, 0].into_iter().find(|&least| self.facts.is_at_most(func, y, x, -least)) {
                    self.facts.narrow(func, id, Interval::of(ty).clip(ty, least, i128::MAX));
                }
            }
            Op::And => {
                [(x, x_min), (y, y_min)]
                    .into_iter()
                    .filter(|&(_, min)| min >= 0)
                    .for_each(|(mask, _)| self.facts.order(func, id, mask, 0));
            }
            Op::URem | Op::NatRem if y_min >= 0 => self.facts.order(func, id, y, -1),
            Op::UDiv | Op::NatDiv | Op::UShr | Op::UShrBounded if x_min >= 0 => self.facts.order(func, id, x, 0),
            _ => {}
        }
    }
}

/// Whether a `CheckBounds` with this `imm` compares with a length or a capacity, rather than with an index.
fn reports_length(imm: i64) -> bool {
    use BoundsKind::{Convert, HighAboveCap, HighAboveLen, Index, MaxAboveCap, MaxAboveLen};
    [Index, HighAboveLen, HighAboveCap, MaxAboveLen, MaxAboveCap, Convert].iter().any(|kind| kind.imm(true) == imm | 1)
}

/// An operation that gives the same result on operands in these intervals.
fn cheaper(op: Op, ty: Ty, x: Interval, y: Interval) -> Op {
    let is_bounded = y.umax < ty.bits().into();
    match op {
        Op::SShr if x.min >= 0 => cheaper(Op::UShr, ty, x, y),
        Op::SShrBounded if x.min >= 0 => Op::UShrBounded,
        Op::Shl if is_bounded => Op::ShlBounded,
        Op::UShr if is_bounded => Op::UShrBounded,
        Op::SShr if is_bounded => Op::SShrBounded,
        Op::SDiv | Op::UDiv if x.min >= 0 && y.min >= 0 => Op::NatDiv,
        Op::SRem | Op::URem if x.min >= 0 && y.min >= 0 => Op::NatRem,
        Op::TrailingZeros if x.umin > 0 => Op::TrailingZerosNonZero,
        _ => op,
    }
}
