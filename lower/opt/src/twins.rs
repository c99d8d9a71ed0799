//! Merges the phis of a loop that start equal and stay equal, such as the length and the capacity of a slice that is
//! consumed from its front. CSE cannot, since each is equal to the other only if it was on the trip before.

use ingot_ssa::{Function, Op, OpFlags, OpTable, Reach, Ty, ValueId, merge_equal_values};
use rustc_hash::FxHashSet;

use crate::context::Context;

/// A phi is compared with this many after it.
const FARTHEST: usize = 3;
/// How many pairs of values one proof may rest on.
const LARGEST_PROOF: usize = 128;

pub(crate) fn run(func: &mut Function, _: &Context) {
    // Keeps the whole search linear.
    let mut budget = 2 * func.values.len();
    let mut equal: Vec<(ValueId, ValueId)> = Vec::new();
    for block in func.block_ids().filter(|&block| func[block].preds.len() > 1) {
        let phis = func.phis(block);
        for (place, &first) in phis.iter().enumerate().filter(|&(_, &phi)| func[phi].ty != Ty::Mem) {
            let starts_equal = |&&second: &&ValueId| func[first].args[0] == func[second].args[0];
            for &second in phis[place + 1..].iter().take(FARTHEST).filter(starts_equal) {
                equal.extend(prove(func, (first, second), &mut budget).into_iter().flatten());
            }
        }
    }
    if equal.is_empty() {
        return;
    }
    for (first, second) in equal {
        let (first, second) = (func.resolve(first), func.resolve(second));
        if first != second {
            func.replace(first.max(second), first.min(second));
        }
    }
    merge_equal_values(func, OpTable::GENERIC, |_| Reach::Dominated);
}

/// The pairs of phis that are equal if `goal` is, where taking all of them to be equal shows that they are.
fn prove(func: &Function, goal: (ValueId, ValueId), budget: &mut usize) -> Option<Vec<(ValueId, ValueId)>> {
    let (mut work, mut assumed, mut phis) = (vec![goal], FxHashSet::default(), Vec::new());
    while let Some(pair) = work.pop() {
        let (first, second) = (&func[pair.0], &func[pair.1]);
        if pair.0 == pair.1 || !assumed.insert(pair) {
            continue;
        }
        *budget = budget.checked_sub(1 + first.args.len())?;
        let is_repeatable = match first.op {
            Op::Phi => first.block == second.block,
            op => !OpTable::GENERIC.info(op).flags.intersects(OpFlags::MEMORY | OpFlags::FIXED),
        };
        let is_alike = (first.op, first.ty, first.imm, first.aux) == (second.op, second.ty, second.imm, second.aux);
        if !is_repeatable || !is_alike || assumed.len() > LARGEST_PROOF {
            return None;
        }
        phis.extend((first.op == Op::Phi).then_some(pair));
        work.extend(first.args.iter().copied().zip(second.args.iter().copied()));
    }
    Some(phis)
}
