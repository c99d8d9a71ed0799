//! Random cases of rules, with numbers for all their unknowns, and programs that run many of them at once.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use ingot_ssa::AuxKind;

use super::SOLVERS;
use crate::decide::{Decider, Decision, Sampler};
use crate::example::is_within_reach;
use crate::run::{Bench, Experiment, Layout};
use crate::symbolic::{Id, State};
use crate::term::{Evaluator, Model, Role, Term, Terms};

pub(super) const REACH: usize = 128;

/// Values that make a term true.
pub(super) fn solve(terms: &mut Terms, wanted: Term) -> Option<Model> {
    let mut decider = Decider { solvers: &SOLVERS, is_wanted: &|| true, failures: 0, effort: 1 };
    if let Decision::Fails(model) = decider.decide(terms, wanted, Term::FALSE) { Some(model) } else { None }
}

/// Numbers that meet the premise, with all accesses in reach. To insist is to start from the solver's.
pub(super) fn draw(state: &mut State, layout: Layout, random: &mut Rng, insists: bool) -> Option<Model> {
    let (is_reached, finished) = (is_within_reach(state, layout), state.terms.not(state.is_unfinished));
    let terms = &mut state.terms;
    let wanted = terms.all([state.premise, finished, if insists { is_reached } else { Term::TRUE }]);
    let mut model = if insists { solve(terms, wanted)? } else { Sampler::new(terms, wanted).search(terms, 120)? };
    let terms = &*terms;
    let mut evaluator = Evaluator::new(terms, &[wanted]);
    let mut holds = |model: &Model| evaluator.run(terms, model).value(wanted) != 0;
    let mut previous = 0;
    for &(variable, _) in terms.variables.iter().chain(&terms.variables) {
        let old = terms.evaluate(variable, &model);
        previous = if random.u8(..8) == 0 { previous } else { Sampler::number(random, terms.width(variable)) };
        model.set(terms, variable, previous);
        if !holds(&model) {
            model.set(terms, variable, old);
        }
    }
    for access in &state.accesses {
        let goal = u128::from(layout.base) + 16 * random.u128(..3);
        for variable in
            terms.variables_of(access.address).into_iter().filter(|&it| terms.role(it) == Some(Role::Operand))
        {
            let (old, address) = (terms.evaluate(variable, &model), terms.evaluate(access.address, &model));
            if (address as u64).wrapping_sub(layout.base) < 64 {
                break;
            }
            model.set(terms, variable, old.wrapping_add(goal).wrapping_sub(address));
            if terms.evaluate(access.address, &model) != goal {
                model.set(terms, variable, old);
            }
        }
    }
    (holds(&model) && terms.evaluate(is_reached, &model) != 0).then_some(model)
}

/// The value and all that it is computed from.
pub(super) fn tree(state: &State, root: Id) -> Vec<Id> {
    [root].into_iter().chain(state[root].operands.iter().flat_map(|&operand| tree(state, operand))).collect()
}

/// An experiment has no symbols, slots or callees.
pub(super) fn stands_alone(state: &State, root: Id) -> bool {
    let needs_aux = |op| state.theory.ops.info(op).aux != AuxKind::None && !ingot_ssa::Op::is_generic(op);
    !tree(state, root).into_iter().any(|id| state[id].op.is_some_and(needs_aux))
}

/// Where its bytes start, unless the back end refuses it.
pub(super) fn add(bench: &mut Bench, experiment: &Experiment) -> Option<usize> {
    quietly(|| bench.add(experiment))?.ok()
}

pub(super) fn quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// The models in which only what no definition gives is different: undefined bits, and those of a NaN.
pub(super) fn variations(state: &State, model: &Model, random: &mut Rng) -> Vec<Model> {
    let answers: Vec<Term> = state.facts.values().flatten().map(|fact| fact.1).collect();
    let (terms, known) = (&state.terms, state.terms.parts(&answers));
    let mut open: Vec<Term> =
        terms.variables.iter().filter(|it| it.1 == Role::Other && !known.contains(&it.0)).map(|it| it.0).collect();
    for (id, operand) in state.values.iter().enumerate().filter(|it| it.1.op.is_none()) {
        open.extend(operand.parts.iter().skip(state.example_type(Id(id)).size().div_ceil(8).max(1) as usize));
    }
    let vary = |round| {
        let mut number = || [0, u128::MAX].get(round).copied().unwrap_or_else(|| random.u128(..));
        let mut model = model.clone();
        open.iter().for_each(|&variable| model.set(terms, variable, number()));
        model.nan_bits = number() as u64;
        model
    };
    (0..if open.is_empty() && !state.values.iter().any(|it| it.inexact.is_some()) { 0 } else { 6 }).map(vary).collect()
}
