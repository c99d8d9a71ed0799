//! Guesses which register would spare each variable a move.

use ingot_ssa::Op;

use crate::encode::liveness::Liveness;
use crate::encode::program::{Need, Program, Var};
use crate::{Reg, Traits};

/// How many variables a wish is followed through.
const LONGEST_CHAIN: usize = 12;

pub(super) struct Hints {
    /// By variable: the register that its next use demands, or that it got as a phi.
    pub reg: Vec<Reg>,
    /// By variable: the variable that could take over its register.
    heir: Vec<Var>,
    /// By place: the first call from there on, leaving out cold blocks ahead.
    pub next_call: Vec<u32>,
}

impl Hints {
    pub(super) fn new(program: &Program, liveness: &Liveness) -> Self {
        let vars = program.vars.len();
        let (mut reg, mut heir) = (vec![Reg::NONE; vars], vec![Var::NONE; vars]);
        let mut next_call = vec![u32::MAX; program.nodes.len()];
        let mut hot_call = u32::MAX;
        for block in program.blocks.iter().rev() {
            let mut call = if block.succs.is_empty() { u32::MAX } else { hot_call };
            for place in block.nodes.clone().rev() {
                let node = &program.nodes[place as usize];
                let (uses, defs) = (program.uses_of(node), program.defs_of(node));
                if node.op == Op::Jump {
                    let phis = program.defs_of(program.head(block.succs[0] as usize));
                    uses.iter().zip(phis).for_each(|(used, phi)| heir[used.var.index()] = phi.var);
                }
                if node.is_call {
                    call = place;
                }
                next_call[place as usize] = call;
                for (number, used) in uses.iter().enumerate().filter(|(_, used)| used.need != Need::Anywhere) {
                    let var = used.var.index();
                    let is_tied = node.has(Traits::TWO_ADDRESS | Traits::PREFERS_TWO_ADDRESS) || node.op == Op::Copy;
                    let is_first = number == 0 || number == 1 && node.has(Traits::COMMUTES);
                    if used.allowed.len() == 1 && (!block.is_cold || liveness.defined_at[var] > block.nodes.start) {
                        reg[var] = used.allowed.first().unwrap_or(Reg::NONE);
                    } else if let Some(def) = defs.first().filter(|_| used.is_last && is_first && is_tied) {
                        // Of two operands that may be swapped, a phi's register is the one to go on with.
                        let is_phi = |var: Var| program.nodes[liveness.defined_at[var.index()] as usize].op == Op::Phi;
                        let other = uses.get(number ^ 1).filter(|_| node.has(Traits::COMMUTES));
                        if !other.is_some_and(|other| other.is_last && (is_phi(other.var) || number == 1)) {
                            heir[var] = def.var;
                        }
                    }
                }
            }
            if !block.is_cold && !block.succs.is_empty() {
                hot_call = call;
            }
        }
        Self { reg, heir, next_call }
    }

    pub(super) fn wanted(&self, mut var: Var) -> Reg {
        for _ in 0..LONGEST_CHAIN {
            if var == Var::NONE {
                break;
            }
            if self.reg[var.index()].is_some() {
                return self.reg[var.index()];
            }
            var = self.heir[var.index()];
        }
        Reg::NONE
    }

    /// Asks the other operands of a phi to go where this one has gone.
    pub(super) fn suggest(&mut self, var: Var, reg: Reg) {
        let heir = self.heir[var.index()];
        if heir != Var::NONE && !self.wanted(heir).is_some() {
            self.reg[heir.index()] = reg;
        }
    }
}
