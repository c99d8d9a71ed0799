//! Makes the values that a pattern matches.
//!
//! A pattern may stand for several results: the bits above a narrow value are undefined, and Go lets a product be fused
//! with a sum. A rule may keep any one, so a few likely readings are tried. The upper bits of a value that the result
//! uses too are the same unknown bits on both sides.

use ingot_ssa::checked::{Datum, Expr, Operand, Outcome, Rule, TypeSet};
use ingot_ssa::{AuxKind, Op, OpFlags, Ty};
use ingot_targets::Traits;

use super::Case;
use crate::symbolic::{Id, Run, Stop, Upper};
use crate::term::Role;

#[derive(Clone, Copy)]
pub(super) enum Reading {
    Upper(Upper),
    /// A sum at the root is fused with the product that is this operand.
    Fused(usize),
}

fn children(rule: &Rule, parent: usize) -> impl Iterator<Item = usize> {
    (parent + 1..rule.nodes.len()).filter(move |&child| usize::from(rule.nodes[child].parent) == parent)
}

fn equations(rule: &Rule) -> impl Iterator<Item = [&Expr; 2]> {
    let sides = rule.conditions.iter().filter_map(|it| if let Expr::Equal(sides) = it { Some(sides) } else { None });
    sides.flat_map(|sides| [[&sides[0], &sides[1]], [&sides[1], &sides[0]]])
}

/// For each node, the one that it is another name for; mostly itself.
fn twins(rule: &Rule) -> Vec<usize> {
    let mut twins: Vec<usize> = (0..rule.nodes.len()).collect();
    for sides in equations(rule) {
        if let [&Expr::Node(a), &Expr::Node(b)] = sides {
            let [a, b] = [a, b].map(|node| twins[usize::from(node)]);
            if rule.nodes[b].op.is_none() && (a < b || rule.nodes[a].op.is_some()) {
                twins.iter_mut().filter(|twin| **twin == b).for_each(|twin| *twin = a);
            }
        }
    }
    twins
}

impl Case<'_> {
    pub(super) fn match_pattern(&mut self) -> Run<()> {
        let (rule, theory, twins) = (self.rule, self.state.theory, twins(self.rule));
        for node in &rule.nodes {
            let ty = self.state.new_type(theory.types());
            self.state.add(node.op, ty, &[]);
        }
        self.nodes = twins.iter().map(|&twin| Id(twin)).collect();
        for (number, node) in rule.nodes.iter().enumerate() {
            self.state.restrict(self.state[self.nodes[number]].ty, node.types)?;
            let Some(op) = node.op else {
                self.state[Id(number)].is_folded = (!theory.is_selection).then_some(false);
                continue;
            };
            self.state[Id(number)].operands = children(rule, number).map(|child| self.nodes[child]).collect();
            for _ in node.listed..theory.ops.info(op).arity.unwrap_or(0) {
                let ty = self.state.new_type(theory.types());
                let rest = self.state.add(None, ty, &[]);
                self.state[rest].is_folded = (!theory.is_selection).then_some(false);
                self.state[Id(number)].operands.push(rest);
            }
        }
        for sides in equations(rule) {
            match sides {
                [&Expr::TypeOf(a), &Expr::TypeOf(b)] => {
                    let [a, b] = [a, b].map(|node| self.state[self.nodes[usize::from(node)]].ty);
                    self.state.unify(a, b)?;
                }
                [&Expr::TypeOf(node), &Expr::Constant(Datum::Type(ty))] => {
                    self.state.restrict(self.state[self.nodes[usize::from(node)]].ty, TypeSet::of(&[ty]))?;
                }
                _ => {}
            }
        }
        let mut order = Vec::new();
        self.list_operations(self.root(), &mut order, 0)?;
        order.iter().rev().try_for_each(|&id| self.state.check_types(id))?;
        let kept = self.kept();
        for &id in &order {
            self.give_numbers(id, &order)?;
            let is_open = kept.contains(&id) && self.state[id].op.is_some_and(Op::is_generic) && !self.is_renamed(id);
            self.state.run(id, if is_open { Upper::Any } else { Upper::Natural })?;
        }
        self.state.root = Some(self.root());
        self.state.assume(self.state[self.root()].defined)?;
        self.add_other_readings(&order, &kept)
    }

    /// Operands first.
    fn list_operations(&self, id: Id, order: &mut Vec<Id>, depth: usize) -> Run<()> {
        if depth > self.nodes.len() {
            // It is its own operand.
            return Err(Stop::Impossible);
        }
        if self.state[id].op.is_some() && !order.contains(&id) {
            self.state[id].operands.iter().try_for_each(|&operand| self.list_operations(operand, order, depth + 1))?;
            order.push(id);
        }
        Ok(())
    }

    /// The matched values that the result depends on.
    fn kept(&self) -> Vec<Id> {
        let replacement = if let Outcome::Replaced { with, .. } = &self.rule.outcome { Some(with) } else { None };
        let mut kept = Vec::new();
        for operand in self.rule.steps.iter().flat_map(|step| &step.operands).chain(replacement) {
            match *operand {
                Operand::Matched(node) => kept.push(self.nodes[usize::from(node)]),
                Operand::Found(_) => kept.extend(&self.nodes),
                Operand::Made(_) | Operand::Rest(_) => {}
            }
        }
        let mut next = 0;
        while let Some(&id) = kept.get(next) {
            let new: Vec<Id> =
                self.state[id].operands.iter().copied().filter(|operand| !kept.contains(operand)).collect();
            kept.extend(new);
            next += 1;
        }
        kept
    }

    /// Whether the pattern has an operation that stands for this value's whole register.
    fn is_renamed(&self, id: Id) -> bool {
        let renames = |op| self.state.theory.has_trait(op, Traits::RENAMES);
        self.state.values.iter().any(|user| user.operands.contains(&id) && user.op.is_some_and(renames))
    }

    fn give_numbers(&mut self, id: Id, order: &[Id]) -> Run<()> {
        let (state, op) = (&mut self.state, self.rule.nodes[id.0].op.expect("it has an operation"));
        let info = state.theory.ops.info(op);
        if info.aux != AuxKind::None {
            state[id].aux = state.terms.variable(64, Role::Other);
        }
        let stated = equations(self.rule).find_map(|sides| match sides {
            [&Expr::ImmOf(node), &Expr::Constant(Datum::Number(number))] if usize::from(node) == id.0 => Some(number),
            _ => None,
        });
        let has_generic_user =
            order.iter().any(|&user| state[user].operands.contains(&id) && state[user].op.is_some_and(Op::is_generic));
        state[id].imm = match stated {
            Some(number) => state.terms.word(number),
            None if !info.flags.contains(OpFlags::IMM) => return Ok(()),
            // To an instruction, a narrow constant is one of the wide ones.
            None if op == Op::Const && (has_generic_user || state.possible(state[id].ty).single().is_some()) => {
                let ty = state.type_of(id);
                let bits = state.terms.variable(if ty == Ty::Bool { 1 } else { ty.bits() }, Role::Constant);
                let word = state.terms.zext(bits, 64);
                state.normalize(ty, word)
            }
            None => state.terms.variable(64, Role::Constant),
        };
        Ok(())
    }

    fn add_other_readings(&mut self, order: &[Id], kept: &[Id]) -> Run<()> {
        let (state, root) = (&self.state, self.root());
        if !state.theory.is_selection {
            return Ok(());
        }
        let is_fusable = |id: Id| state[id].op == Some(Op::FMul) && matches!(state[root].op, Some(Op::FAdd | Op::FSub));
        let fused = state[root].operands.iter().enumerate().filter(|(_, id)| is_fusable(**id));
        let mut readings: Vec<Reading> = fused.map(|(index, _)| Reading::Fused(index)).collect();
        let is_machine = |id: Id| state[id].op.is_some_and(|op| !op.is_generic());
        let mut read_whole = order.iter().filter(|&&user| is_machine(user)).flat_map(|&user| &state[user].operands);
        if read_whole.any(|&id| self.has_open_bits(id, kept)) {
            readings.extend([Upper::Zeros, Upper::Sign, Upper::Ones].map(Reading::Upper));
        }
        readings.into_iter().try_for_each(|reading| self.add_reading(reading))
    }

    fn has_open_bits(&self, id: Id, kept: &[Id]) -> bool {
        let is_computed = self.state[id].op.is_some_and(|op| op.is_generic() && op != Op::Const);
        let may_be_narrow = self.state.possible(self.state[id].ty).and(TypeSet::NARROW) != TypeSet::EMPTY;
        is_computed && may_be_narrow && !kept.contains(&id) && !self.is_renamed(id)
    }

    /// A copy of a matched value, under another reading.
    pub(super) fn read_again(&mut self, id: Id, reading: Reading) -> Run<Id> {
        let (kept, mut copy) = (self.kept(), self.state[id].clone());
        if copy.op.is_none_or(|op| op == Op::Const) || kept.contains(&id) && id != self.root() {
            return Ok(id);
        }
        let copied = |case: &mut Self, copy| {
            case.state.values.push(copy);
            Id(case.state.values.len() - 1)
        };
        match reading {
            Reading::Upper(upper) => {
                for operand in &mut copy.operands {
                    *operand = self.read_again(*operand, reading)?;
                }
                let (upper, copy) =
                    (if self.has_open_bits(id, &kept) { upper } else { Upper::Natural }, copied(self, copy));
                self.state.run(copy, upper).map(|()| copy)
            }
            Reading::Fused(index) => {
                let names = ["fused_product_less", "fused_less_product"];
                let name = if copy.op == Some(Op::FAdd) { "fused_sum" } else { names[index] };
                let factors = &self.state[copy.operands[index]].operands;
                copy.operands = [copy.operands[1 - index], factors[0], factors[1]][..].into();
                let (definition, copy) =
                    (self.state.theory.named(name.into(), 0).expect("it is defined"), copied(self, copy));
                self.state.run_definition(copy, &definition.body).map(|()| copy)
            }
        }
    }
}
