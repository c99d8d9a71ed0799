//! The tests ahead of a loop that stand for its own test, and for its checks, on a stretch of trips.
//!
//! The stretch runs from the counter's start to [`Counted::margin`] before its limit. It is short enough that no index
//! can wrap around on it, so an index that is linear in the counter is in range throughout if it is at both ends.

use ingot_ssa::{BlockId, Function, Likely, Op, Ty, ValueId, evaluate};

use super::linear::Linear;
use super::{Counted, is_small};
use crate::edit::Cursor;

const LONGEST_STRETCH: i64 = 1 << 30;

#[derive(PartialEq)]
enum Test {
    Compare(Op, Linear, Linear),
    NotNil(ValueId),
}

/// Checks of `index + offset` against one length, for offsets from `least` to `most`.
struct Family {
    relation: Op,
    index: Linear,
    length: Linear,
    least: i64,
    most: i64,
}

pub(super) struct Guard {
    /// The checks that cannot fail on the stretch.
    pub checks: Vec<ValueId>,
    /// The first few, as many as `of_length` says, are about the stretch's length.
    tests: Vec<Test>,
    of_length: usize,
}

impl Guard {
    /// The checks that run on every trip, and that tests ahead of the loop can stand for.
    pub(super) fn candidates(func: &Function, counted: &Counted) -> Vec<ValueId> {
        let values = counted.each.spine.iter().flat_map(|&block| func[block].values.iter().copied());
        let is_candidate = |&check: &ValueId| match func[check].op {
            Op::NilCheck => !counted.each.holds(func, func[check].args[0]),
            Op::CheckBounds => comparison(func, counted, check).is_some(),
            _ => false,
        };
        values.filter(is_candidate).collect()
    }

    /// The counter must start at least `room` before its limit, which is no less than the margin.
    /// `None` if the tests could never pass.
    pub(super) fn new(func: &Function, counted: &Counted, checks: Vec<ValueId>, room: i64) -> Option<Self> {
        let mut guard = Self { checks: Vec::new(), tests: Vec::new(), of_length: 0 };
        let (start, limit) = (counted.start(func), counted.limit.clone());
        let (low, high) = if counted.step > 0 { (start.clone(), limit) } else { (limit, start.clone()) };
        let needs_length = room > 1 || checks.iter().any(|&check| func[check].op == Op::CheckBounds);
        // Near 0 at one end, a short distance cannot be one that has wrapped around.
        if !needs_length || ![&low, &high].iter().any(|end| end.as_number().is_some_and(is_small)) {
            guard.require(Op::SLt, low.clone(), high.clone())?;
        }
        if needs_length {
            guard.require(Op::ULt, high.plus_times(-1, &low).plus(-room), Linear::number(LONGEST_STRETCH))?;
        }
        guard.of_length = guard.tests.len();

        let ends = [start, counted.before_limit(counted.margin())];
        let at = |sum: &Linear, end: usize| sum.with(counted.counter, &ends[end]);
        let mut families: Vec<Family> = Vec::new();
        for &check in &checks {
            let Some((relation, index, length)) = comparison(func, counted, check) else {
                guard.add(Test::NotNil(func[check].args[0]));
                continue;
            };
            if length.factor_of(counted.counter) == 0 {
                add_to_family(&mut families, relation, index, length);
                continue;
            }
            for end in 0..2 {
                guard.require(Op::SLe, Linear::number(0), at(&index, end))?;
                guard.require(
                    if relation == Op::ULt { Op::SLt } else { Op::SLe },
                    at(&index, end),
                    at(&length, end),
                )?;
            }
        }
        for Family { relation, index, length, least, most } in families {
            let highest = usize::from(index.factor_of(counted.counter) * counted.direction() > 0);
            guard.require(Op::SLe, Linear::number(0), at(&index, 1 - highest).plus(least))?;
            guard.require(relation, at(&index, highest).plus(most), length)?;
        }
        Some(Self { checks, ..guard })
    }

    fn require(&mut self, relation: Op, x: Linear, y: Linear) -> Option<()> {
        match (x.as_number(), y.as_number()) {
            (Some(x), Some(y)) => return (evaluate(relation, Ty::Bool, Ty::I64, &[x, y]) == Some(1)).then_some(()),
            _ => self.add(Test::Compare(relation, x, y)),
        }
        Some(())
    }

    fn add(&mut self, test: Test) {
        if !self.tests.contains(&test) {
            self.tests.push(test);
        }
    }

    pub(super) fn test_count(&self) -> usize {
        self.tests.len()
    }

    /// Leaves the cursor in an unfinished block that is reached if all tests pass. Gives another for the other case.
    pub(super) fn emit(&self, cursor: &mut Cursor) -> Option<BlockId> {
        let failed = (!self.tests.is_empty()).then(|| cursor.func.add_block())?;
        for (number, test) in self.tests.iter().enumerate() {
            let (relation, operands) = match test {
                Test::Compare(relation, x, y) => (*relation, [x.emit(cursor), y.emit(cursor)]),
                &Test::NotNil(pointer) => (Op::Ne, [pointer, cursor.constant(cursor.func[pointer].ty, 0)]),
            };
            let holds = cursor.value(relation, Ty::Bool, &operands);
            cursor.value(Op::If, Ty::Void, &[holds]);
            let passed = cursor.func.add_block();
            cursor.func.add_edge(cursor.block, passed);
            cursor.func.add_edge(cursor.block, failed);
            if number >= self.of_length {
                cursor.func[cursor.block].likely = Likely::First;
            }
            cursor.block = passed;
        }
        Some(failed)
    }
}

/// What a bounds check asks: `ULt` or `ULe`, of an index and a length.
fn comparison(func: &Function, counted: &Counted, check: ValueId) -> Option<(Op, Linear, Linear)> {
    let condition = &func[func[check].args[0]];
    let (relation, index, length) = match (func[check].op, condition.op, &condition.args[..]) {
        (Op::CheckBounds, Op::ULt | Op::ULe, &[x, y]) => (condition.op, x, y),
        (Op::CheckBounds, Op::Ne, &[y, zero]) if func[zero].constant() == Some(0) => (Op::ULt, zero, y),
        _ => return None,
    };
    let (index, length) = (counted.linear(func, index)?, counted.linear(func, length)?);
    is_small(index.constant).then_some((relation, index, length))
}

fn add_to_family(families: &mut Vec<Family>, relation: Op, mut index: Linear, length: Linear) {
    let offset = std::mem::take(&mut index.constant);
    match families.iter_mut().find(|it| it.relation == relation && it.index == index && it.length == length) {
        Some(family) => (family.least, family.most) = (family.least.min(offset), family.most.max(offset)),
        None => families.push(Family { relation, index, length, least: offset, most: offset }),
    }
}
