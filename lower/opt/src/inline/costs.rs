//! What inlining a function would cost, with the calls that it makes in turn.

use ingot_ssa::Symbol;
use rustc_hash::FxHashMap;

use super::body::{CALL_COST, LOOP_BUDGET, most_for};
use crate::context::Program;
use crate::summaries::InlineBody;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub own: u32,
    /// With that of its callees, each counted at no more than the call that it replaces.
    pub total: u32,
    /// Nothing that it calls would stay a call.
    pub is_leaf: bool,
}

impl Cost {
    const NO_BODY: Cost = Cost { own: 0, total: u32::MAX, is_leaf: false };
}

pub(super) struct Costs<'a> {
    program: &'a dyn Program,
    pub known: FxHashMap<Symbol, Cost>,
}

/// The most that any call would pay for it.
fn budget_of(body: &InlineBody, cost: Cost) -> u32 {
    most_for(&body.func).max(if cost.is_leaf { LOOP_BUDGET } else { 0 })
}

impl InlineBody {
    /// Whether any call could afford it. If not, offering no body at all changes no caller's code.
    pub fn is_affordable(&self, program: &dyn Program) -> bool {
        let cost = Costs::new(program).add_up(self, u32::MAX);
        self.has_hot_caller || cost.total <= budget_of(self, cost)
    }
}

impl<'a> Costs<'a> {
    pub(super) fn new(program: &'a dyn Program) -> Self {
        Self { program, known: FxHashMap::default() }
    }

    pub(super) fn of(&mut self, callee: Symbol) -> Cost {
        let cost = self.within(callee, u32::MAX);
        self.known.insert(callee, cost);
        cost
    }

    /// Stops adding once the total is over `limit`, or over any budget. Each call costs something, so the search is
    /// short, and ends in recursive functions too.
    pub(super) fn within(&mut self, callee: Symbol, limit: u32) -> Cost {
        if let Some(&cost) = self.known.get(&callee) {
            return cost;
        }
        let Some(body) = self.program.inline_body(callee) else { return Cost::NO_BODY };
        let cost = self.add_up(body, limit);
        if cost.total <= limit.min(budget_of(body, cost)) {
            self.known.insert(callee, cost);
        }
        cost
    }

    fn add_up(&mut self, body: &InlineBody, limit: u32) -> Cost {
        let mut cost = Cost { own: body.cost, total: body.cost, is_leaf: body.has_only_callees };
        for &inner in &body.callees {
            let most = limit.min(budget_of(body, cost));
            let Some(room) = most.checked_sub(cost.total) else { return cost };
            let inner = self.within(inner, room.min(CALL_COST));
            cost.total += inner.total.min(CALL_COST);
            cost.is_leaf &= inner.is_leaf && inner.total <= CALL_COST;
        }
        cost
    }
}
