//! One set of rules on one target, with all that a proof of them needs.

use std::hash::{Hash, Hasher};
use std::sync::Mutex;

use ingot_ssa::checked::{Datum, Expr, Operand, Outcome, Rule};
use ingot_ssa::{RuleName, RuleSet, Vocabulary};
use ingot_targets::Family;
use rustc_hash::FxHashMap;

use crate::notation::Theory;

pub struct Subject {
    pub(crate) theory: Theory,
    pub(crate) rules: RuleSet,
    /// For each alternative: equal for two that say the same.
    pub(crate) fingerprints: Vec<u64>,
    /// For each built-in alternative, those that are tried before it.
    built_in: FxHashMap<u64, Vec<u64>>,
    /// Whether each of the user's rules that another has leaned on is refuted.
    pub(crate) is_refuted: Mutex<FxHashMap<RuleName, bool>>,
}

impl Subject {
    /// `rules` were loaded with `vocabulary`, for this variant. `built_in` is what the set holds without any user's files.
    pub fn new(
        rules: RuleSet,
        built_in: &RuleSet,
        vocabulary: Vocabulary,
        (family, level): (&'static Family, usize),
    ) -> Result<Self, String> {
        let own: Vec<u64> = built_in.checked().iter().map(fingerprint).collect();
        let earlier = |index| before(built_in.checked(), index).map(|earlier| own[earlier]).collect();
        Ok(Self {
            theory: Theory::new(vocabulary, rules.ops(), family, level)?,
            fingerprints: rules.checked().iter().map(fingerprint).collect(),
            built_in: (0..own.len()).rev().map(|index| (own[index], earlier(index))).collect(),
            rules,
            is_refuted: Mutex::default(),
        })
    }

    /// Each rule as it is written, also where its conditions are false on this target.
    pub fn written(&self) -> &[RuleName] {
        self.rules.written().unwrap_or_default()
    }

    pub(crate) fn alternatives(&self, name: RuleName) -> impl Iterator<Item = usize> {
        (0..self.fingerprints.len()).filter(move |&index| self.rules.checked()[index].name == name)
    }

    pub(crate) fn before(&self, index: usize) -> impl Iterator<Item = usize> {
        before(self.rules.checked(), index)
    }

    /// Whether it is built in, and still comes after all that it does there.
    pub(crate) fn is_built_in(&self, index: usize) -> bool {
        let is_before = |wanted: &u64| self.before(index).any(|earlier| self.fingerprints[earlier] == *wanted);
        self.built_in.get(&self.fingerprints[index]).is_some_and(|earlier| earlier.iter().all(is_before))
    }

    /// Whether the proof of the built-in rules holds for this one, if it has any alternative here.
    pub fn is_as_built_in(&self, name: RuleName) -> Option<bool> {
        self.alternatives(name).map(|index| self.is_built_in(index)).reduce(|all, next| all && next)
    }

    /// Covers all that a rule's verdict here depends on, which is not its line.
    pub fn hash_rule(&self, name: RuleName, state: &mut impl Hasher) {
        (self.theory.family.arch, self.theory.level, self.theory.is_selection).hash(state);
        for index in self.alternatives(name) {
            for each in self.before(index).chain([index]) {
                self.fingerprints[each].hash(state);
            }
            state.write_u8(0);
        }
    }
}

/// The alternatives that are tried before this one at its root.
fn before(rules: &[Rule], index: usize) -> impl Iterator<Item = usize> {
    (0..index).filter(move |&earlier| rules[earlier].nodes[0].op == rules[index].nodes[0].op)
}

fn fingerprint(rule: &Rule) -> u64 {
    let state = &mut std::hash::DefaultHasher::new();
    for node in &rule.nodes {
        (node.parent, node.op, node.types.members().collect::<Vec<_>>(), node.is_open).hash(state);
    }
    rule.conditions.len().hash(state);
    for condition in &rule.conditions {
        hash_expr(condition, state);
    }
    for step in &rule.steps {
        (step.op, step.operands.len()).hash(state);
        for part in [&step.ty, &step.imm, &step.aux] {
            part.is_some().hash(state);
            part.iter().for_each(|expr| hash_expr(expr, state));
        }
        step.operands.iter().for_each(|operand| hash_operand(operand, state));
    }
    std::mem::discriminant(&rule.outcome).hash(state);
    match &rule.outcome {
        Outcome::InPlace { swaps_successors } => swaps_successors.hash(state),
        Outcome::Replaced { with, before } => {
            before.hash(state);
            hash_operand(with, state);
        }
        Outcome::Removed => {}
    }
    state.finish()
}

fn hash_operand(operand: &Operand, state: &mut impl Hasher) {
    std::mem::discriminant(operand).hash(state);
    match operand {
        Operand::Matched(number) | Operand::Made(number) | Operand::Rest(number) => number.hash(state),
        Operand::Found(expr) => hash_expr(expr, state),
    }
}

fn hash_expr(expr: &Expr, state: &mut impl Hasher) {
    std::mem::discriminant(expr).hash(state);
    let args: &[Expr] = match expr {
        Expr::Constant(Datum::Number(number)) => return number.hash(state),
        Expr::Constant(other) => return format!("{other:?}").hash(state),
        Expr::Node(node) | Expr::TypeOf(node) | Expr::AuxOf(node) => return node.hash(state),
        Expr::ImmOf(node) | Expr::FirstImmOf(node) | Expr::SecondImmOf(node) => return node.hash(state),
        Expr::Arithmetic(mark, _, args) | Expr::Compare(mark, _, args) => {
            mark.hash(state);
            &args[..]
        }
        Expr::Equal(args) => &args[..],
        Expr::If(args) => &args[..],
        Expr::Call(helper, args) => {
            helper.name.as_str().hash(state);
            args
        }
    };
    args.iter().for_each(|arg| hash_expr(arg, state));
}
