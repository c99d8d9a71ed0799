//! Drops a nil check when an access through the same pointer follows, and nothing that matters comes between.

use ingot_ssa::Op;

use super::program::{Base, Node, Program, Shape, Var, span};
use crate::Traits;

/// The runtime turns a fault below this address into a nil panic.
const GUARD_PAGE: i64 = 4096;
const MOST_PENDING: usize = 8;

enum Access {
    /// To the frame or to a global, which cannot fault.
    Safe,
    /// Close to where this variable points.
    Near(Var),
    Unknown,
}

pub(super) fn make_implicit(program: &mut Program) {
    let mut defined_at = vec![0; program.vars.len()];
    // Checks that may yet be dropped: the pointer and the check's place.
    let mut pending: Vec<(Var, usize)> = Vec::new();
    for place in 0..program.nodes.len() {
        let node = &program.nodes[place];
        if node.op == Op::Phi {
            pending.clear();
        } else if node.has(Traits::NIL_CHECK) {
            // A pointer that was made from an unchecked one may be wild.
            let pointer = program.uses_of(node).first().map(|used| used.var);
            pending.retain(|&(_, check)| pointer.is_some_and(|var| defined_at[var.index()] < check));
            if pending.len() < MOST_PENDING {
                pending.extend(pointer.map(|var| (var, place)));
            }
        } else if !pending.is_empty() {
            let has_effect = node.has_effect;
            match access(program, node) {
                Access::Safe => {}
                Access::Near(base) => {
                    if let Some(found) = pending.iter().position(|&(pointer, _)| pointer == base) {
                        let (_, check) = pending.remove(found);
                        if !program.nodes[place].is_call {
                            program.nodes[place].pos = program.nodes[check].pos;
                        }
                        program.nodes[check].drop();
                    }
                    pending.retain(|&(_, check)| defined_at[base.index()] < check);
                }
                Access::Unknown => pending.clear(),
            }
            if has_effect {
                pending.clear();
            }
        }
        for def in &program.defs[span(&program.nodes[place].defs)] {
            if def.var != Var::NONE {
                defined_at[def.var.index()] = place;
            }
        }
    }
}

fn access(program: &Program, node: &Node) -> Access {
    let mut uses = program.uses_of(node).iter();
    if node.op == Op::CallClosure {
        return uses.next().map_or(Access::Unknown, |closure| Access::Near(closure.var));
    }
    if !node.has(Traits::MEMORY) {
        return Access::Safe;
    }
    for shape in program.shapes_of(node).iter().filter(|_| node.has(Traits::FAULTS_ON_NIL)) {
        match *shape {
            Shape::Use => drop(uses.next()),
            Shape::Imm(_) => {}
            Shape::Folded { base: Base::Slot(_) | Base::Symbol(_), uses: 0, .. } => return Access::Safe,
            Shape::Folded { is_address: true, imm: 0..GUARD_PAGE, .. } => {
                return uses.next().map_or(Access::Unknown, |used| Access::Near(used.var));
            }
            Shape::Folded { .. } => break,
        }
    }
    Access::Unknown
}
