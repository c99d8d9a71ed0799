//! Finds where vectors are live. There a move of a float register must take all of it, and under a `V256`, whose
//! upper half the runtime would lose, the goroutine may not be preempted.

use ingot_ssa::Ty;

use super::liveness::Liveness;
use super::program::{Program, Var, span};
use crate::{Fault, Traits};

pub(super) struct LiveVectors {
    /// By place. Empty if the function has no vectors.
    widest: Vec<Ty>,
}

impl LiveVectors {
    pub(super) fn new(program: &Program, liveness: &Liveness) -> Result<Self, Fault> {
        if program.vector_size == 0 {
            return Ok(Self { widest: Vec::new() });
        }
        let mut widest = vec![Ty::F64; program.nodes.len()];
        let is_vector = |&var: &Var| var != Var::NONE && program.var(var).ty.is_vector();
        for (number, block) in program.blocks.iter().enumerate() {
            let mut live: Vec<Var> = liveness.live_out(program, number).map(Var).filter(is_vector).collect();
            for place in span(&block.nodes).rev() {
                let node = &program.nodes[place];
                live.extend(program.uses_of(node).iter().map(|used| used.var).filter(is_vector));
                widest[place] =
                    live.iter().map(|&var| program.var(var).ty).max_by_key(|ty| ty.size()).unwrap_or(Ty::F64);
                let loses_upper_halves = node.is_call || node.has(Traits::ENDS_WIDE_VECTORS);
                if loses_upper_halves && widest[place] == Ty::V256 {
                    return Err(Fault::Internal(format!("v{} would destroy a wide vector that is live", node.value.0)));
                }
                live.retain(|&var| program.defs_of(node).iter().all(|def| def.var != var));
            }
        }
        Ok(Self { widest })
    }

    /// How much of a float register matters at this place, and in the moves just before it.
    pub(super) fn width_at(&self, place: u32) -> Ty {
        self.widest.get(place as usize).copied().unwrap_or(Ty::F64)
    }
}
