//! Keeps a reduction's total in the lanes of a vector, and folds those into the scalar total after the loop.

use ingot_ssa::{Op, Ty, ValueId};

use super::code::Code;
use super::expressions::{Expressions, int_of};
use super::reductions::{Fold, Term, identity};
use super::translate::{Translator, vector_form};

/// Vectors whose lanes are to be summed, added up in the smallest lanes in which that cannot overflow.
struct Sum {
    /// Of the total.
    size: u32,
    /// By the logarithm of the lane's size, with the most that a lane may hold.
    partial: [Option<(ValueId, u64)>; 4],
    /// The same for sums of masks, which count downward.
    masks: [Option<(ValueId, u64)>; 4],
}

impl Sum {
    fn new(size: u32) -> Self {
        Self { size, partial: [None; 4], masks: [None; 4] }
    }

    fn add(&mut self, code: &mut Code, x: ValueId, lane: u32, most: u64) {
        // Lanes that are wider than the total's hold small numbers, so their upper parts are zero.
        let lane = lane.min(self.size);
        let slot = lane.ilog2() as usize;
        self.partial[slot] = Some(match self.partial[slot] {
            Some((earlier, sum)) if lane == self.size || sum + most <= int_of(lane).mask() => {
                (code.op(Op::VAdd, lane, &[earlier, x]), sum.saturating_add(most))
            }
            _ => {
                self.widen(code, lane);
                (x, most)
            }
        });
    }

    fn widen(&mut self, code: &mut Code, lane: u32) {
        let Some((x, most)) = self.partial[lane.ilog2() as usize].take() else { return };
        if lane == 1 {
            let sums = code.op(Op::VSumBytes, 1, &[x]);
            self.add(code, sums, 8, 8 * most);
        } else {
            let sums = code.add_pairs(lane, x);
            self.add(code, sums, 2 * lane, 2 * most);
        }
    }

    fn add_term(&mut self, translator: &mut Translator, term: Term) {
        let expressions = translator.expressions;
        let lane = match term {
            Term::Count(id) => expressions[id].natural,
            Term::Product { factors: [id, _], .. }
            | Term::Whole(id)
            | Term::Small { number: id, .. }
            | Term::Bits(id) => expressions[id].ty.size(),
        };
        for part in translator.parts_of(lane) {
            let (x, lane, offset, most) = match term {
                Term::Whole(id) => (translator.part(id, part), lane, 0, 0),
                Term::Small { number, offset, most } => (translator.part(number, part), lane, offset, most),
                Term::Product { factors, offset, most } => {
                    let factors = factors.map(|id| translator.part(id, part));
                    (translator.code.op(Op::VDotPairs, 2, &factors), 4, offset, most)
                }
                Term::Bits(id) => {
                    let bits = translator.part(id, part);
                    (translator.code.op(Op::VPopCount, 1, &[bits]), 1, 0, 8)
                }
                Term::Count(id) => {
                    let (mask, slot) = (translator.mask(id, lane, part), &mut self.masks[lane.ilog2() as usize]);
                    let added = slot.map(|(sum, count)| (translator.code.op(Op::VAdd, lane, &[sum, mask]), count + 1));
                    *slot = added.or(Some((mask, 1)));
                    continue;
                }
            };
            let code = &mut translator.code;
            let x = if offset == 0 { x } else { code.with_constant(Op::VAdd, lane, x, offset) };
            self.add(code, x, lane, most);
        }
    }

    /// Adds it all to `total`, or takes it away.
    fn apply(mut self, code: &mut Code, mut total: ValueId, is_subtracted: bool) -> ValueId {
        let [forward, backward] = if is_subtracted { [Op::VSub, Op::VAdd] } else { [Op::VAdd, Op::VSub] };
        for (lane, masks) in [1, 2, 4, 8].into_iter().zip(self.masks) {
            match masks {
                Some((masks, _)) if lane == self.size => total = code.op(backward, lane, &[total, masks]),
                Some((masks, count)) => {
                    let zero = code.constant(lane, 0);
                    let counts = code.op(Op::VSub, lane, &[zero, masks]);
                    self.add(code, counts, lane, count);
                }
                None => {}
            }
        }
        (0..self.size.ilog2()).for_each(|log| self.widen(code, 1 << log));
        let rest = self.partial[self.size.ilog2() as usize];
        rest.map_or(total, |(rest, _)| code.op(forward, self.size, &[total, rest]))
    }
}

/// One reduction, during one trip of a vector loop.
pub(super) struct Total<'a> {
    fold: &'a Fold,
    op: Op,
    lane: u32,
    /// What is added, and what is subtracted.
    sums: [Sum; 2],
    /// For any other fold. The total comes in last, so that trips wait for each other only once.
    shares: Option<ValueId>,
}

/// The operation on lanes, and their type.
fn lane_operation(fold: &Fold, ty: Ty, expressions: &Expressions) -> (Op, Ty) {
    match *fold {
        Fold::Sum { .. } => (Op::Add, ty),
        Fold::Flag { decides, .. } => (Op::Or, int_of(expressions[decides].natural)),
        Fold::Other { op: Op::VSMin, share, is_signed: false } => (Op::VUMin, expressions[share].ty),
        Fold::Other { op: Op::VSMax, share, is_signed: false } => (Op::VUMax, expressions[share].ty),
        Fold::Other { op, share, .. } => (op, expressions[share].ty),
    }
}

impl<'a> Total<'a> {
    /// Also gives the vector to start from.
    pub(super) fn new(translator: &mut Translator, fold: &'a Fold, ty: Ty) -> (Self, ValueId) {
        let (op, lanes) = lane_operation(fold, ty, translator.expressions);
        let lane = lanes.size();
        let total = Self { fold, lane, op, sums: [Sum::new(lane), Sum::new(lane)], shares: None };
        (total, translator.code.constant(lane, identity(op, lanes)))
    }

    /// Takes in the translator's group of trips.
    pub(super) fn take_in(&mut self, translator: &mut Translator) {
        match *self.fold {
            Fold::Sum { ref terms, .. } => {
                for &(term, is_subtracted) in terms {
                    self.sums[usize::from(is_subtracted)].add_term(translator, term);
                }
            }
            Fold::Other { share, .. } | Fold::Flag { decides: share, .. } => {
                for part in translator.parts_of(self.lane) {
                    let x = translator.part(share, part);
                    let joined =
                        self.shares.map(|so_far| translator.code.op(vector_form(self.op), self.lane, &[so_far, x]));
                    self.shares = joined.or(Some(x));
                }
            }
        }
    }

    /// The vector for the next trip.
    pub(super) fn next(self, code: &mut Code, total: ValueId) -> ValueId {
        let [added, subtracted] = self.sums;
        let total = added.apply(code, total, false);
        let total = subtracted.apply(code, total, true);
        self.shares.map_or(total, |shares| code.op(vector_form(self.op), self.lane, &[total, shares]))
    }
}

/// The scalar total after so many trips, whose shares are in the lanes of `vector`.
pub(super) fn finish(
    code: &mut Code,
    (fold, expressions): (&Fold, &Expressions),
    before: ValueId,
    mut vector: ValueId,
    trips: ValueId,
) -> ValueId {
    let ty = code.scalars.func[before].ty;
    if let Fold::Flag { value, .. } = *fold {
        let any = code.typed(Op::VAny, Ty::Bool, 0, &[vector]);
        let share = if value { any } else { code.scalars.op(Op::Not, Ty::Bool, &[any]) };
        return code.scalars.binary(if value { Op::Or } else { Op::And }, before, share);
    }
    let (op, lanes) = lane_operation(fold, ty, expressions);
    let (form, lane) = (vector_form(op), lanes.size());
    if code.scalars.func[vector].ty == Ty::V256 {
        let halves = [Op::VLower, Op::VUpper].map(|half| code.typed(half, Ty::V128, 0, &[vector]));
        vector = code.op(form, lane, &halves);
    }
    for bytes in [8, 4, 2, 1].into_iter().filter(|&bytes| bytes >= lane) {
        let upper = if bytes == 8 { code.half(vector, true) } else { code.shift_by(Op::VUShr, 8, vector, 8 * bytes) };
        vector = code.op(form, lane, &[vector, upper]);
    }
    let first = code.typed(Op::VFirst, Ty::I64, 0, &[vector]);
    let code = &mut *code.scalars;
    let bits = code.resize(first, false, int_of(lane));
    let (op, share) = match *fold {
        Fold::Sum { constant, .. } => (op, code.stepped(bits, constant, trips)),
        _ if ty.is_float() => (op, code.op(Op::Bitcast, ty, &[bits])),
        Fold::Other { op, is_signed, .. } => (op, code.resize(bits, is_signed, ty)),
        Fold::Flag { .. } => unreachable!("it has been dealt with"),
    };
    let after = match op {
        Op::VSMin | Op::VSMax | Op::VUMin | Op::VUMax => {
            let less = if matches!(op, Op::VSMin | Op::VSMax) { Op::SLt } else { Op::ULt };
            let is_less = code.compare(less, share, before);
            let [x, y] = if matches!(op, Op::VSMin | Op::VUMin) { [share, before] } else { [before, share] };
            code.select(is_less, x, y)
        }
        _ => code.binary(op, before, share),
    };
    if lanes == ty {
        return after;
    }
    // What leaves small lanes as they are may well change the total.
    let has_run = code.is_at_least(trips, 1);
    code.select(has_run, after, before)
}
