//! Follows the values that step by a constant on each trip, and finds for how many trips a test of them holds.
//!
//! Nothing here assumes that a number does not overflow. Where one must not, that is a [`Limit`] on the trips.

use ingot_ssa::{Function, Op, Ty, ValueId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::shape::{Edge, Shape};

/// Larger steps would make the tests overflow.
const LONGEST_STEP: i64 = 1 << 24;
/// How many operations a sum, or a counter's step, is followed through.
const MOST_FOLLOWED: u32 = 64;

/// How a value changes from trip to trip.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Never,
    /// It follows from the counters.
    Counted,
    Varying,
}

/// A sum of multiples of values, in the arithmetic of its type.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Linear {
    /// In the order of the values.
    pub terms: SmallVec<[(ValueId, i64); 3]>,
    pub constant: i64,
    pub step: i64,
}

impl Linear {
    fn of(value: ValueId, step: i64) -> Self {
        Self { terms: smallvec![(value, 1)], constant: 0, step }
    }

    fn plus(mut self, factor: i64, other: &Linear) -> Self {
        for &(value, times) in &other.terms {
            let times = times.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (value, times)),
            }
        }
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self.step = self.step.wrapping_add(other.step.wrapping_mul(factor));
        self
    }
}

/// `low < high`, or `low <= high`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Order {
    pub low: ValueId,
    pub high: ValueId,
    pub is_signed: bool,
    pub is_strict: bool,
}

impl Order {
    pub(super) fn of(func: &Function, condition: ValueId, holds: bool) -> Option<Self> {
        let test = &func[condition];
        // The rules have made this of `x > 0` without a sign.
        if test.op == if holds { Op::Ne } else { Op::Eq }
            && func[test.args[0]].ty.is_int()
            && func[test.args[1]].constant() == Some(0)
        {
            return Some(Self { low: test.args[1], high: test.args[0], is_signed: false, is_strict: true });
        }
        let (Op::SLt | Op::SLe | Op::ULt | Op::ULe, &[low, high]) = (test.op, &test.args[..]) else { return None };
        let (is_signed, is_strict) = (matches!(test.op, Op::SLt | Op::SLe), matches!(test.op, Op::SLt | Op::ULt));
        let order = Self { low, high, is_signed, is_strict };
        Some(if holds { order } else { order.negated() })
    }

    pub(super) fn negated(self) -> Self {
        Self { low: self.high, high: self.low, is_strict: !self.is_strict, ..self }
    }

    pub(super) fn op(self) -> Op {
        [[Op::ULe, Op::ULt], [Op::SLe, Op::SLt]][usize::from(self.is_signed)][usize::from(self.is_strict)]
    }
}

/// Something that is so on the first trip, and must stay so. `closing` is by how much each trip nears its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Limit {
    Order {
        order: Order,
        closing: i64,
    },
    /// `behind` has not met `ahead`.
    Unequal {
        behind: ValueId,
        ahead: ValueId,
        closing: i64,
    },
    Negative {
        value: ValueId,
        closing: i64,
    },
    /// The value has not wrapped around.
    InRange {
        value: ValueId,
        step: i64,
        is_signed: bool,
    },
}

/// What the code before the vector loops does, in order, for the first of their trips.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Compute(ValueId),
    /// If one of these three fails, no vector loop runs.
    Require(ValueId, bool),
    RequireNotNil(ValueId),
    RequireNegative(ValueId),
}

pub(super) struct Counters<'a> {
    func: &'a Function,
    shape: &'a Shape,
    /// For the loop's values so far.
    changes: FxHashMap<ValueId, Change>,
    /// The header's phis that step by a constant, which may be 0.
    pub steps: SmallVec<[(ValueId, i64); 4]>,
    pub first_trip: Vec<Step>,
    pub limits: Vec<Limit>,
    budget: u32,
}

impl<'a> Counters<'a> {
    pub(super) fn new(func: &'a Function, shape: &'a Shape) -> Self {
        let (changes, steps) = (FxHashMap::default(), SmallVec::new());
        let mut this = Self { func, shape, changes, steps, first_trip: Vec::new(), limits: Vec::new(), budget: 0 };
        for &phi in func.phis(shape.header) {
            this.budget = MOST_FOLLOWED;
            let is_number = func[phi].ty != Ty::Mem;
            let step = is_number.then(|| this.common_offset(phi, Edge::Back, phi)).flatten();
            let step = step.map(|step| func[phi].ty.normalize(step)).filter(|&step| is_modest(step));
            this.steps.extend(step.map(|step| (phi, step)));
            this.note(
                phi,
                step.map_or(Change::Varying, |step| if step == 0 { Change::Never } else { Change::Counted }),
            );
        }
        this
    }

    /// The one constant that all the edges to `end` have added to `counter` in what they hand to `phi`.
    fn common_offset(&mut self, phi: ValueId, end: Edge, counter: ValueId) -> Option<i64> {
        let (func, shape) = (self.func, self.shape);
        let mut offsets = shape.edges_to(end).map(|edge| self.offset(shape.handed(func, phi, edge), counter));
        let first = offsets.next()??;
        offsets.all(|offset| offset == Some(first)).then_some(first)
    }

    fn offset(&mut self, value: ValueId, counter: ValueId) -> Option<i64> {
        let func = self.func;
        self.budget = self.budget.checked_sub(1)?;
        let added = match func[value].op {
            _ if value == counter => return Some(0),
            Op::Phi => {
                let place = self.shape.place_of(func[value].block).filter(|&place| place > 0)?;
                return self.common_offset(value, Edge::On(place), counter);
            }
            Op::Add => func[self.arg(value, 1)].constant()?,
            Op::OffPtr => func[value].imm,
            // That the mask keeps the step is seen to by `confirm_steps`.
            Op::AddPtr => func[self.unmasked(self.arg(value, 1))?.0].constant()?,
            _ => return None,
        };
        Some(self.offset(self.arg(value, 0), counter)?.wrapping_add(added))
    }

    /// Slicing masks its offset with the sign of the negated room that is left. Gives the offset, and that.
    fn unmasked(&self, value: ValueId) -> Option<(ValueId, ValueId)> {
        let func = self.func;
        let sides = if func[value].op == Op::And && func[value].ty == Ty::I64 { 0..2 } else { 0..0 };
        sides.into_iter().find_map(|side| {
            let mask = self.arg(value, side);
            let is_sign = func[mask].op == Op::SShrBounded && func[self.arg(mask, 1)].constant() == Some(63);
            is_sign.then(|| (self.arg(value, 1 - side), self.arg(mask, 0)))
        })
    }

    /// Once all values are known, makes sure that each pointer steps as it seemed to. Gives one that may not.
    pub(super) fn confirm_steps(&mut self) -> Result<(), ValueId> {
        let (func, shape) = (self.func, self.shape);
        for (phi, step) in self.steps.clone() {
            for edge in shape.edges_to(Edge::Back).filter(|_| matches!(func[phi].ty, Ty::Ptr | Ty::I64)) {
                let next = shape.handed(func, phi, edge);
                let stepped = Linear { constant: step, ..Linear::of(phi, step) };
                if self.is_masked(next, phi) && self.address(next) != Some(stepped) {
                    return Err(phi);
                }
            }
        }
        Ok(())
    }

    /// Whether an `AddPtr` is among the steps from `counter` to `value`.
    fn is_masked(&self, value: ValueId, counter: ValueId) -> bool {
        let (func, shape) = (self.func, self.shape);
        match (func[value].op, shape.place_of(func[value].block)) {
            _ if value == counter => false,
            (Op::Phi, Some(place)) => {
                shape.edges_to(Edge::On(place)).any(|edge| self.is_masked(shape.handed(func, value, edge), counter))
            }
            (op, _) => op == Op::AddPtr || self.is_masked(self.arg(value, 0), counter),
        }
    }

    pub(super) fn arg(&self, value: ValueId, index: usize) -> ValueId {
        self.shape.resolve(self.func, self.func[value].args[index])
    }

    pub(super) fn note(&mut self, value: ValueId, change: Change) {
        self.changes.insert(value, change);
    }

    pub(super) fn change(&self, value: ValueId) -> Change {
        self.changes.get(&value).copied().unwrap_or(Change::Never)
    }

    pub(super) fn step_of(&self, phi: ValueId) -> Option<i64> {
        self.steps.iter().find(|counter| counter.0 == phi).map(|counter| counter.1)
    }

    pub(super) fn address(&mut self, value: ValueId) -> Option<Linear> {
        self.budget = MOST_FOLLOWED;
        self.linear(value, true)
    }

    /// Only an address may lean on a mask: in any other number it could hide a secret, which must decide no branch.
    pub(super) fn number(&mut self, value: ValueId) -> Option<Linear> {
        self.budget = MOST_FOLLOWED;
        self.linear(value, false)
    }

    fn linear(&mut self, value: ValueId, is_address: bool) -> Option<Linear> {
        let (func, value) = (self.func, self.shape.resolve(self.func, value));
        self.budget = self.budget.checked_sub(1)?;
        let constant = |constant| Linear { constant, ..Linear::default() };
        let (op, ty) = (func[value].op, func[value].ty);
        let operand = |this: &mut Self, index| this.linear(func[value].args[index], is_address);
        let mut linear = match (self.change(value), op) {
            (Change::Varying, _) => return None,
            (_, Op::Const) => constant(func[value].imm),
            (_, Op::OffPtr) => operand(self, 0)?.plus(1, &constant(func[value].imm)),
            (Change::Never, _) => Linear::of(value, 0),
            (_, Op::Phi) => Linear::of(value, self.step_of(value)?),
            (_, Op::Add | Op::AddPtr) => operand(self, 0)?.plus(1, &operand(self, 1)?),
            (_, Op::Sub) => operand(self, 0)?.plus(-1, &operand(self, 1)?),
            (_, Op::Neg) => constant(0).plus(-1, &operand(self, 0)?),
            (_, Op::Not) if ty.is_int() => constant(-1).plus(-1, &operand(self, 0)?),
            (_, Op::Mul) => constant(0).plus(func[self.arg(value, 1)].constant()?, &operand(self, 0)?),
            (_, Op::ShlBounded) => {
                let count = func[self.arg(value, 1)].constant().filter(|count| (0..24).contains(count))?;
                constant(0).plus(1 << count, &operand(self, 0)?)
            }
            (_, Op::Trunc) => Linear::of(value, operand(self, 0)?.step),
            (_, Op::ZExt | Op::SExt) if func[self.arg(value, 0)].ty.is_int() => {
                let step = operand(self, 0)?.step;
                self.keep_in_range(self.arg(value, 0), step, op == Op::SExt);
                Linear::of(value, step)
            }
            (_, Op::And) if is_address => {
                let (offset, sign) = self.unmasked(value)?;
                match self.linear(sign, false)?.step {
                    0 => return None,
                    closing @ 1.. => self.limit(Limit::Negative { value: sign, closing }),
                    step => self.keep_in_range(sign, step, true),
                }
                if !self.first_trip.contains(&Step::RequireNegative(sign)) {
                    self.first_trip.push(Step::RequireNegative(sign));
                }
                self.linear(offset, true)?
            }
            _ => return None,
        };
        linear.step = ty.normalize(linear.step);
        is_modest(linear.step).then_some(linear)
    }

    fn limit(&mut self, limit: Limit) {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }

    fn keep_in_range(&mut self, value: ValueId, step: i64, is_signed: bool) {
        if step != 0 {
            self.limit(Limit::InRange { value, step, is_signed });
        }
    }

    /// Keeps the vector loops to trips on which `condition` comes out as `holds`. `None` if those cannot be counted.
    pub(super) fn assume(&mut self, condition: ValueId, holds: bool) -> Option<()> {
        self.limit_to(condition, holds)?;
        self.first_trip.push(Step::Require(condition, holds));
        Some(())
    }

    fn limit_to(&mut self, condition: ValueId, holds: bool) -> Option<()> {
        let (func, op) = (self.func, self.func[condition].op);
        match self.change(condition) {
            Change::Never => return Some(()),
            Change::Varying => return None,
            Change::Counted => {}
        }
        if op == Op::Not {
            return self.limit_to(self.arg(condition, 0), !holds);
        }
        let (x, y) = (self.arg(condition, 0), self.shape.resolve(func, *func[condition].args.get(1)?));
        if op == if holds { Op::And } else { Op::Or } {
            return self.limit_to(x, holds).and_then(|()| self.limit_to(y, holds));
        }
        let order = Order::of(func, condition, holds);
        if order.is_none() && op == if holds { Op::Ne } else { Op::Eq } && func[x].ty.is_int() {
            match self.number(x)?.step - self.number(y)?.step {
                0 => {}
                closing @ 1.. => self.limit(Limit::Unequal { behind: x, ahead: y, closing }),
                opening => self.limit(Limit::Unequal { behind: y, ahead: x, closing: -opening }),
            }
            return Some(());
        }
        let order = order?;
        let (low, high) = (self.number(order.low)?.step, self.number(order.high)?.step);
        if low > high {
            self.limit(Limit::Order { order, closing: low - high });
        }
        // Each side is kept from one end of the range by the other side.
        self.keep_in_range(order.low, low.min(0), order.is_signed);
        self.keep_in_range(order.high, high.max(0), order.is_signed);
        Some(())
    }
}

fn is_modest(step: i64) -> bool {
    (-LONGEST_STEP..=LONGEST_STEP).contains(&step)
}
