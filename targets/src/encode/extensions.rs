//! Finds the values that are another value under a new name: truncations, and extensions that change no bit.

use ingot_ssa::{Function, Op, Ty, ValueId};

use super::order::Order;
use crate::{InstDef, Machine, Traits};

/// After this many rounds without agreement, no phi counts as extended.
const MOST_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Extension {
    Zero,
    Sign,
}

impl Extension {
    fn of(def: &InstDef) -> Option<Self> {
        let kind = if def.has(Traits::ZERO_EXTENSION) { Self::Zero } else { Self::Sign };
        def.has(Traits::ZERO_EXTENSION | Traits::SIGN_EXTENSION).then_some(kind)
    }
}

/// For each value, the one whose register it shares; mostly itself.
pub(super) fn find_sources(func: &Function, order: &Order, machine: &Machine) -> Vec<ValueId> {
    let mut sources: Vec<_> = (0..func.values.len() as u32).map(ValueId).collect();
    let mut extended_phis = [None, None];
    for &id in order.blocks.iter().flat_map(|&block| &func[block].values) {
        let value = &func[id];
        let is_alias = match value.op {
            Op::Copy | Op::Trunc | Op::FRounded => true,
            op if machine.def(op).is_some_and(|def| def.has(Traits::RENAMES)) => true,
            op => match (machine.def(op).and_then(Extension::of), value.args.first()) {
                (Some(kind), Some(&phi)) if func[phi].op == Op::Phi => {
                    let extended = &mut extended_phis[kind as usize];
                    extended.get_or_insert_with(|| find_extended_phis(func, order, machine, kind))[phi.index()]
                }
                (Some(kind), Some(&operand)) => {
                    func[operand].op != Op::Const && is_extended(func, operand, machine, kind)
                }
                _ => false,
            },
        };
        if is_alias {
            sources[id.index()] = sources[value.args[0].index()];
        }
    }
    sources
}

fn is_extended(func: &Function, id: ValueId, machine: &Machine, kind: Extension) -> bool {
    let value = &func[id];
    let maker = if value.op == Op::Pick { func[value.args[0]].op } else { value.op };
    match machine.def(maker) {
        Some(def) if kind == Extension::Sign => def.has(Traits::FILLS_WITH_SIGN),
        Some(def) if value.ty == Ty::I32 => def.has(Traits::CLEARS_ABOVE_WIDTH | Traits::CLEARS_UPPER_HALF),
        Some(def) => def.has(Traits::CLEARS_ABOVE_WIDTH),
        None => value.op == Op::Const && (value.imm >= 0 || kind == Extension::Sign),
    }
}

fn find_extended_phis(func: &Function, order: &Order, machine: &Machine, kind: Extension) -> Vec<bool> {
    let phis = || order.blocks.iter().flat_map(|&block| func.phis(block)).filter(|&&phi| func[phi].ty.size() < 8);
    let mut extended = vec![false; func.values.len()];
    phis().for_each(|phi| extended[phi.index()] = true);
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        for &phi in phis() {
            let holds = |&arg: &ValueId| {
                func[arg].ty == func[phi].ty && (extended[arg.index()] || is_extended(func, arg, machine, kind))
            };
            if extended[phi.index()] && !func[phi].args.iter().all(holds) {
                extended[phi.index()] = false;
                changed = true;
            }
        }
        if !changed {
            return extended;
        }
    }
    vec![false; func.values.len()]
}
