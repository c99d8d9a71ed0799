//! Assumes that the rules before this one have not matched, since the first that does is the one applied.

use ingot_ssa::checked::Rule;

use super::Case;
use crate::symbolic::{Id, Run, Stop};
use crate::term::Term;

impl Case<'_> {
    /// Does so for one rule, wherever the pattern shows enough of the function to tell.
    /// `is_reliable` is asked only if that comes to anything.
    pub(crate) fn assume_passed_over(&mut self, earlier: &Rule, mut is_reliable: impl FnMut() -> bool) -> Run<()> {
        let mut swaps = 0u64;
        loop {
            if let Some(nodes) = self.nodes_for(earlier, swaps) {
                self.state.choices.depends_on_variant = true;
                let applies = match self.applies(earlier, &nodes) {
                    Err(Stop::Unknown(_)) => Term::FALSE,
                    other => other?,
                };
                if applies != Term::FALSE && is_reliable() {
                    let fails = self.state.terms.not(applies);
                    self.state.assume(fails)?;
                }
            }
            swaps = swaps.wrapping_sub(earlier.commuting) & earlier.commuting;
            if swaps == 0 {
                return Ok(());
            }
        }
    }

    fn nodes_for(&self, earlier: &Rule, swaps: u64) -> Option<Vec<Id>> {
        let mut nodes: Vec<Id> = Vec::new();
        for node in &earlier.nodes {
            let operands = nodes.get(usize::from(node.parent)).map(|&parent| &self.state[parent].operands);
            let id = operands.map_or(Some(self.root()), |operands| operands.get(node.operand(swaps)).copied())?;
            let may_fit = self.state.possible(self.state[id].ty).members().any(|ty| node.types.contains(ty));
            (may_fit && (node.op.is_none() || node.op == self.state[id].op)).then_some(())?;
            nodes.push(id);
        }
        Some(nodes)
    }

    fn applies(&mut self, earlier: &Rule, nodes: &[Id]) -> Run<Term> {
        if !earlier.nodes.iter().zip(nodes).all(|(node, &id)| self.state.is_among(self.state[id].ty, node.types)) {
            return Ok(Term::FALSE);
        }
        let mut applies = Term::TRUE;
        for condition in &earlier.conditions {
            let holds = self.truth(condition, nodes)?;
            let holds = self.state.given(holds);
            applies = self.state.terms.and(applies, holds);
            if applies == Term::FALSE {
                break;
            }
        }
        Ok(applies)
    }
}
