//! Why a call was not inlined.

use ingot_ssa::{CallFlags, FuncFlags, Function, Symbol, ValueId};

use super::body::{CALL_COST, LITERAL_BUDGET, VALUES_PER_COST, measure, most_for};
use super::{BUDGET_WHEN_HUGE, HUGE, Inliner};
use crate::context::Context;
use crate::trail::Trail;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Refusal {
    /// The call is through an interface or a func value that could be any.
    UnknownCallee,
    /// The callee offers no body. If it has one, [`refusal_of_body`] says why.
    NoBody(Symbol),
    /// It is marked so, or it defers, recovers, starts a goroutine or looks at its caller, or it is the runtime's.
    NeedsFrame,
    /// `calls` is the part of the cost that comes from the functions that it calls.
    Costly {
        cost: u32,
        calls: u32,
        budget: u32,
    },
    /// It is cheap as source, but becomes too many operations.
    Bulky {
        operations: u32,
        most: u32,
    },
    HugeCaller {
        cost: u32,
        budget: u32,
    },
    Recursive,
    /// The nest of inlined calls is too deep, or the signatures differ.
    Unfit,
}

/// Why a prepared function has no [`InlineBody`](crate::InlineBody).
pub fn refusal_of_body(func: &Function) -> Refusal {
    let budget = most_for(func);
    match measure(func) {
        None => Refusal::NeedsFrame,
        Some((cost, _)) if cost > budget => Refusal::Costly { cost, calls: 0, budget },
        Some(_) => Refusal::Bulky { operations: func.values.len() as u32, most: budget * VALUES_PER_COST },
    }
}

/// For each call that is left in an inlined function, apart from those that stand for operators.
pub(crate) fn refusals(func: &Function, cx: &Context) -> Vec<(Trail, Refusal)> {
    let mut inliner = Inliner::new(func, cx);
    let refuse = |call: ValueId| {
        let info = func[call].call_info().filter(|info| !info.flags.contains(CallFlags::NO_INLINE))?;
        let trail = Trail::of(func, func[call].pos);
        let refusal = info.callee.map_or(Refusal::UnknownCallee, |callee| inliner.refusal(func, call, callee, &trail));
        Some((trail, refusal))
    };
    func.listed().filter_map(refuse).collect()
}

impl Inliner<'_> {
    fn refusal(&mut self, func: &Function, call: ValueId, callee: Symbol, trail: &Trail) -> Refusal {
        if trail.0.iter().any(|&(around, _)| around == callee) {
            return Refusal::Recursive;
        }
        let Some(body) = self.cx.program.inline_body(callee) else { return Refusal::NoBody(callee) };
        let budget = if body.func.flags.contains(FuncFlags::LITERAL) { LITERAL_BUDGET } else { self.budget_for(call) };
        if super::stays_in_runtime(callee, func) {
            return Refusal::NeedsFrame;
        }
        // The inliner itself stops adding once it is over the budget.
        let of_call = |&inner| self.costs.within(inner, CALL_COST).total.min(CALL_COST);
        let calls: u32 = body.callees.iter().map(of_call).sum();
        match body.cost + calls {
            cost if cost > budget => Refusal::Costly { cost, calls, budget },
            cost if func.values.len() > HUGE => Refusal::HugeCaller { cost, budget: BUDGET_WHEN_HUGE },
            _ => Refusal::Unfit,
        }
    }
}
