//! Tells which rules could have affected a function, so that an edit to the others need not run it again.
//!
//! Invariant: a rule can match only if every operation in its pattern has been in the function, from the start or
//! as another rule's result. So two sets that agree on those rules, and on their order, rewrite it alike.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use super::RuleSet;
use super::compile::Rule;
use super::source::Token;
use crate::{Function, Op};

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct OpSet(Vec<u64>);

impl OpSet {
    fn insert(&mut self, op: Op) {
        let word = op.index() / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (op.index() % 64);
    }

    fn contains(&self, op: Op) -> bool {
        self.0.get(op.index() / 64).is_some_and(|word| word >> (op.index() % 64) & 1 != 0)
    }
}

pub(super) fn digest(tokens: &[Token]) -> u64 {
    let mut hasher = DefaultHasher::new();
    tokens.iter().for_each(|token| (token.word, token.scope).hash(&mut hasher));
    hasher.finish()
}

impl RuleSet {
    /// The same rules, which note the operations that they meet from now on.
    pub fn watched(&self) -> Self {
        Self { met: Some(Arc::default()), ..self.clone() }
    }

    /// The operations that a [watched](Self::watched) set has met.
    pub fn met(&self) -> OpSet {
        self.notes().map(|met| met.clone()).unwrap_or_default()
    }

    /// A digest of the rules of a [layered](Self::load_layers) set that can match among `ops`, without their lines.
    pub fn digest_among(&self, ops: &OpSet) -> u64 {
        let mut hasher = DefaultHasher::new();
        let can_match = |rule: &&Rule| rule.nodes.iter().filter_map(|node| node.op).all(|op| ops.contains(op));
        for rule in self.rules.iter().filter(can_match) {
            (rule.digest, rule.name.file, rule.name.text).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// The numbers of the rules that `earlier` lacks. Both sets are layered.
    pub fn new_since(&self, earlier: &Self) -> Vec<usize> {
        let known: FxHashSet<u64> = earlier.rules.iter().map(|rule| rule.digest).collect();
        (0..self.rules.len()).filter(|&index| !known.contains(&self.rules[index].digest)).collect()
    }

    /// What a rule of a layered set says once it is expanded: equal for two that do the same.
    pub fn digest_of(&self, index: usize) -> u64 {
        self.rules[index].digest
    }

    #[inline]
    fn notes(&self) -> Option<MutexGuard<'_, OpSet>> {
        self.met.as_ref().map(|met| met.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn note_operations(&self, func: &Function) {
        if let Some(mut met) = self.notes() {
            func.values.iter().for_each(|value| met.insert(value.op));
        }
    }

    #[inline]
    pub(super) fn note_results(&self, rule: &Rule) {
        if let Some(mut met) = self.notes() {
            rule.steps.iter().for_each(|step| met.insert(step.op));
        }
    }
}
