//! One vector loop: it takes as many groups of trips as are left, and hands on how far it got.
//!
//! Invariant: no vector outlives it.

use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId, VectorUnit};

use super::code::Code;
use super::guard::Trip;
use super::scalars::Scalars;
use super::totals::{self, Total};
use super::translate::Translator;

#[derive(Clone)]
pub(super) struct Progress {
    /// How many trips are done.
    pub done: ValueId,
    pub memory: ValueId,
    /// By reduction. Within a vector loop they are vectors.
    pub totals: Vec<ValueId>,
}

impl Progress {
    /// Its phis, for a block with a predecessor for each of `incoming`.
    fn merged(code: &mut Scalars, block: BlockId, incoming: &[Progress]) -> Self {
        let mut phi = |of: &dyn Fn(&Progress) -> ValueId| code.phi(block, &incoming.iter().map(of).collect::<Vec<_>>());
        let totals = (0..incoming[0].totals.len()).map(|index| phi(&|it| it.totals[index])).collect();
        Self { done: phi(&|it| it.done), memory: phi(&|it| it.memory), totals }
    }

    fn values(&self) -> impl Iterator<Item = ValueId> {
        [self.done, self.memory].into_iter().chain(self.totals.iter().copied())
    }
}

pub(super) struct Stage<'a, 'f> {
    pub first: &'a Trip<'f>,
    pub unit: &'a dyn VectorUnit,
    pub width: Ty,
    /// How many groups go round together.
    pub copies: u32,
    /// How many trips may be done in all.
    pub trips: ValueId,
}

pub(super) struct Built {
    pub progress: Progress,
    /// That of one time round.
    pub cost: u32,
    pub missing: Option<Op>,
}

impl<'f> Stage<'_, 'f> {
    pub(super) fn build(&self, scalars: &mut Scalars<'f>, before: &Progress) -> Built {
        let plan = self.first.plan;
        let stride = i64::from(self.copies * plan.lanes(self.width));
        let left = scalars.binary(Op::Sub, self.trips, before.done);
        let is_enough = scalars.is_at_least(left, stride);
        let [after, ahead, head, exit] = [(); 4].map(|()| scalars.func.add_block());
        scalars.branch(is_enough, [ahead, after], Likely::Unknown);
        scalars.block = ahead;
        let last_start = scalars.with_constant(Op::Add, self.trips, -stride);

        let code = Code::new(scalars, self.unit, self.width, before.memory);
        let [done, memory] = [before.done, before.memory].map(|value| code.scalars.phi(head, &[value]));
        code.scalars.block = head;
        let translator = &mut Translator::new(code, self.first, [before.done, done], memory);
        let mut current = Progress { done, memory, totals: Vec::new() };
        let mut totals = Vec::new();
        for (reduction, &scalar) in plan.reductions.iter().zip(&before.totals) {
            let (total, start) = Total::new(translator, &reduction.fold, translator.code.scalars.func[scalar].ty);
            current.totals.push(translator.code.scalars.phi(head, &[start]));
            totals.push(total);
        }
        let mut leaving = vec![current.clone(); self.round(translator, &mut totals, exit)];

        let code = &mut translator.code;
        let totals = totals.into_iter().zip(&current.totals).map(|(total, &phi)| total.next(code, phi)).collect();
        let next =
            Progress { done: code.scalars.with_constant(Op::Add, done, stride), memory: translator.memory, totals };
        for counter in &translator.counters {
            let stepped = code.with_constant(Op::VAdd, counter.lane, counter.phi, counter.step * stride);
            code.scalars.func[counter.phi].args.push(stepped);
        }
        current.values().zip(next.values()).for_each(|(phi, value)| code.scalars.func[phi].args.push(value));
        code.ahead(|code| code.jump(head));
        let goes_on = code.scalars.compare(Op::ULe, next.done, last_start);
        code.scalars.branch(goes_on, [head, exit], Likely::First);
        leaving.push(next);
        let (cost, missing) = (code.cost, code.missing);

        scalars.block = exit;
        let (reached, lacking) = self.fold_totals(scalars, before, &leaving);
        scalars.jump(after);
        scalars.block = after;
        Built {
            progress: Progress::merged(scalars, after, &[before.clone(), reached]),
            cost,
            missing: missing.or(lacking),
        }
    }

    /// The work of one time round. Gives the number of edges to `exit`, all of which leave before any store.
    fn round(&self, translator: &mut Translator, totals: &mut [Total], exit: BlockId) -> usize {
        let plan = self.first.plan;
        if self.width == Ty::V256 {
            // A signal cannot preempt this loop. It makes way for the next, which a signal can.
            let must_yield = translator.code.scalars.op(Op::MustYield, Ty::Bool, &[]);
            translator.code.scalars.go_on_if(must_yield, false, exit, Likely::First);
        }
        let mut leaves = None;
        for copy in 0..self.copies {
            translator.start_group(copy);
            if let Some(search) = &plan.search {
                for part in translator.parts_of(plan.expressions[search.leaves].natural) {
                    let mask = translator.part(search.leaves, part);
                    leaves = leaves.map(|so_far| translator.code.op(Op::VOr, 1, &[so_far, mask])).or(Some(mask));
                }
            }
            if let Some(mask) = leaves.filter(|_| copy + 1 == self.copies) {
                let any = translator.code.typed(Op::VAny, Ty::Bool, 0, &[mask]);
                translator.code.scalars.go_on_if(any, false, exit, Likely::First);
            }
            totals.iter_mut().for_each(|total| total.take_in(translator));
            translator.store();
        }
        translator.code.scalars.func[exit].preds.len()
    }

    /// Also gives an operation that the machine lacks.
    fn fold_totals(&self, scalars: &mut Scalars, before: &Progress, leaving: &[Progress]) -> (Progress, Option<Op>) {
        let plan = self.first.plan;
        let mut reached = Progress::merged(scalars, scalars.block, leaving);
        let trips = scalars.binary(Op::Sub, reached.done, before.done);
        let code = &mut Code::outside_loops(scalars, self.unit, reached.memory);
        for ((total, reduction), &earlier) in reached.totals.iter_mut().zip(&plan.reductions).zip(&before.totals) {
            *total = totals::finish(code, (&reduction.fold, &plan.expressions), earlier, *total, trips);
        }
        if self.width == Ty::V256 {
            code.scalars.op(Op::VEnd, Ty::Void, &[]);
        }
        (reached, code.missing)
    }
}
