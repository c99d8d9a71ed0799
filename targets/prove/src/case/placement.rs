//! Checks what depends on where a result's values stand: the state of memory there, and what is defined by then.

use ingot_ssa::checked::Outcome;
use ingot_ssa::{Op, OpFlags, Ty};

use super::Case;
use crate::symbolic::{Demand, Id, Run};
use crate::term::Term;

impl Case<'_> {
    fn memory_operand(&self, id: Id) -> Option<Id> {
        let takes_memory = self.state.theory.ops.info(self.state[id].op?).flags.contains(OpFlags::MEMORY);
        self.state[id].operands.last().copied().filter(|_| takes_memory)
    }

    fn gives_memory(&self, id: Id) -> bool {
        self.state.possible(self.state[id].ty).single() == Some(Ty::Mem)
    }

    fn depends_on(&self, user: Id, id: Id) -> bool {
        self.state[user].operands.iter().any(|&operand| operand == id || self.depends_on(operand, id))
    }

    pub(super) fn check_placement(&mut self, made: &[Id]) -> Run<()> {
        let (root, is_root_memory) = (self.root(), self.gives_memory(self.root()));
        let anchor = match self.rule.outcome {
            Outcome::Replaced { before, .. } => self.nodes[usize::from(before)],
            _ => root,
        };
        let mut last_write = None;
        for &id in made {
            let operands = self.state[id].operands.clone();
            let is_early = operands.iter().all(|it| made.contains(it) || self.depends_on(anchor, *it));
            if !is_early && (anchor != root || operands.contains(&root)) {
                self.caution(Term::FALSE, "the result uses a value that may not be defined yet where it stands")?;
            }
            match (self.memory_operand(id), last_write) {
                (Some(taken), None) => self.check_is_current(taken, anchor)?,
                (Some(taken), Some(current)) if taken != current => self.caution(Term::FALSE, STALE)?,
                _ => {}
            }
            last_write = if self.gives_memory(id) { Some(id) } else { last_write };
        }
        if last_write.is_some() && (!is_root_memory || anchor != root) {
            self.caution(Term::FALSE, "the result writes memory where the root does not")?;
        }
        if let (Some(kept), true, None) = (self.result, is_root_memory, last_write) {
            self.check_is_current(kept, root)?;
        }
        self.check_what_values_do_not_show(made)
    }

    fn check_is_current(&mut self, taken: Id, anchor: Id) -> Run<()> {
        let Some(mut current) = self.memory_operand(anchor) else {
            let mut may_move = Term::FALSE;
            for id in self.nodes.clone() {
                if anchor == self.root() && self.memory_operand(id) == Some(taken) {
                    let can_fuse = self.state.ask("can_fuse", id)?;
                    may_move = self.state.terms.or(may_move, can_fuse);
                }
            }
            let message = "it moves a read of memory past any stores in between; it needs `@` or `can_fuse`";
            return self.state.demand(may_move, Demand::Need, || message.into());
        };
        // A store that the root's pattern has matched goes with its last use.
        while current != taken {
            let earlier = self.memory_operand(current).filter(|_| self.gives_memory(self.root()));
            let Some(earlier) = earlier else { return self.caution(Term::FALSE, STALE) };
            let goes = self.state.ask("one_use", current)?;
            self.caution(goes, "the result skips a store that may have other users; it needs `one_use`")?;
            current = earlier;
        }
        Ok(())
    }

    fn check_what_values_do_not_show(&mut self, made: &[Id]) -> Run<()> {
        let (state, root) = (&self.state, self.root());
        let is_kept = |id: Id| self.result.is_some_and(|result| result == id || self.depends_on(result, id));
        let lost: Vec<Id> = self.nodes.iter().copied().filter(|&id| !is_kept(id)).collect();
        let has = |ids: &[Id], op| ids.iter().any(|&id| state[id].op == Some(op));

        let stays_atomic = self.result.is_some_and(|result| made.contains(&result) && state[result].is_ordered);
        let loses_order = lost.iter().any(|&id| state[id].is_ordered && (id != root || !stays_atomic));

        let rounded = lost.iter().filter(|&&id| state[id].op == Some(Op::FRounded));
        let may_be_product =
            |id: &Id| state[state[*id].operands[0]].op.is_none_or(|op| matches!(op, Op::FMul | Op::FNeg));
        let loses_rounding =
            rounded.clone().any(may_be_product) && !has(made, Op::FRounded) && !state.theory.is_selection;

        let converted = lost.iter().filter(|&&id| matches!(state[id].op, Some(Op::PtrToInt | Op::IntToPtr)));
        let states: Vec<_> = converted.map(|&id| self.memory_operand(id)).collect();
        let spans_states = states.windows(2).any(|pair| pair[0] != pair[1]);

        let doubts = [
            (loses_order, "it drops the order of an atomic operation"),
            (loses_rounding, "it drops a rounding that may keep a product from being fused"),
            (spans_states, "it converts a pointer at two states of memory, between which the stack may move"),
        ];
        doubts.into_iter().filter(|doubt| doubt.0).try_for_each(|(_, message)| self.caution(Term::FALSE, message))
    }
}

const STALE: &str = "the result takes a state of memory that is not the current one";
