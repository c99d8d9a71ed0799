//! Keeps a product out of a loop's running sum, where a fused multiplication and addition is the slower to give its
//! result. Each trip waits for the last one's sum, while a product of its own can be computed ahead.
//!
//! Go allows either rounding. The choice is written into the function, so that vector and scalar code agree on it.

use ingot_ssa::{BlockId, Dominators, Function, Loops, Op, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::context::Context;
use crate::edit::{holds, relist};

/// A chain through more values than this does not hang on one addition.
const LONGEST_CHAIN: usize = 64;
const DEEPEST_ADDRESS: u32 = 5;

pub(crate) fn run(func: &mut Function, cx: &Context) {
    if !cx.program.vector_unit().is_some_and(|unit| unit.fusing_delays_sums()) || !holds(func, |op| op == Op::FMul) {
        return;
    }
    let loops = Loops::new(func, &Dominators::new(func));
    for block in func.block_ids() {
        let Some(header) = loops.header(block) else { continue };
        let body = Body { func, loops: &loops, header };
        let apart: Vec<_> = func[block].values.iter().filter_map(|&id| Some((id, body.early_product(id)?))).collect();
        let mut apart = apart.into_iter().peekable();
        relist(func, block, |cursor, id| {
            if let Some((_, side)) = apart.next_if(|&(sum, _)| sum == id) {
                let (ty, product) = (cursor.func[id].ty, cursor.func[id].args[side]);
                cursor.func[id].args[side] = cursor.value(Op::FRounded, ty, &[product]);
            }
            true
        });
    }
}

struct Body<'a> {
    func: &'a Function,
    loops: &'a Loops,
    header: BlockId,
}

impl Body<'_> {
    /// The operand of `sum` that is a product, if only the other one has to wait for the last trip's sum.
    fn early_product(&self, sum: ValueId) -> Option<usize> {
        let func = self.func;
        let waits = |side| self.waits_for(func.arg(sum, side), sum);
        let is_early = |&side: &usize| func[func.arg(sum, side)].op == Op::FMul && waits(1 - side) && !waits(side);
        if func[sum].op == Op::FAdd { (0..2).find(is_early) } else { None }
    }

    /// Whether `value` is computed from what `sum` was on an earlier trip.
    fn waits_for(&self, value: ValueId, sum: ValueId) -> bool {
        let func = self.func;
        let mut found: SmallVec<[ValueId; 16]> = smallvec![value];
        for next in 0..LONGEST_CHAIN {
            let Some(&id) = found.get(next) else { break };
            if id == sum || func[id].op == Op::Load && self.is_kept_at(sum, func.arg(id, 0)) {
                return true;
            }
            for &arg in func[id].args.iter().filter(|&&arg| func[arg].ty.is_float() && self.holds(arg)) {
                if found.len() < LONGEST_CHAIN && !found.contains(&arg) {
                    found.push(arg);
                }
            }
        }
        false
    }

    /// Whether each trip stores the sum at one and the same address.
    fn is_kept_at(&self, sum: ValueId, address: ValueId) -> bool {
        let func = self.func;
        let stores = |&id: &ValueId| func[id].op == Op::Store && func[id].args[..2] == [address, sum];
        self.looks_fixed(address, DEEPEST_ADDRESS) && func[func[sum].block].values.iter().any(stores)
    }

    /// Guesses that a load from a fixed address gives the same on each trip.
    fn looks_fixed(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.func[id];
        let has_fixed_operands = || value.args.iter().all(|&arg| self.looks_fixed(arg, depth - 1));
        value.ty == Ty::Mem || !self.holds(id) || depth > 0 && value.op != Op::Phi && has_fixed_operands()
    }

    fn holds(&self, id: ValueId) -> bool {
        self.loops.contains(self.header, self.func[id].block)
    }
}
