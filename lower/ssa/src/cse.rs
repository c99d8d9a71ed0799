//! Common subexpressions: a value that equals one above it becomes that one.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::clean::{copy_trivial_phis, resolve_operands};
use crate::{Aux, Dominators, Function, Op, OpFlags, OpTable, Ty, Value, ValueId, eliminate_copies};

/// How far from itself a value may serve in place of an equal one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reach {
    Dominated,
    Block,
    Never,
}

const VACANT: ValueId = ValueId(u32::MAX);

#[derive(PartialEq, Eq)]
struct Key {
    op: Op,
    ty: Ty,
    imm: i64,
    aux: Aux,
    args: [u32; 4],
}

impl std::hash::Hash for Key {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let [first, second, third, _] = self.args.map(u64::from);
        state.write_u64(first << 32 | second);
        state.write_u64((self.imm as u64).rotate_left(24) ^ third << 32 ^ u64::from(self.op.0) << 8 ^ self.ty as u64);
        if self.aux != Aux::None {
            self.aux.hash(state);
        }
    }
}

/// Merges equal values, and drops each generic check of a condition that has been checked on the way to it.
pub fn merge_equal_values(func: &mut Function, ops: OpTable, reach: impl Fn(&Value) -> Reach) {
    let dominators = Dominators::new(func);
    let listed: usize = func.blocks.iter().map(|block| block.values.len()).sum();
    // Open addressing, with the upper half of each hash. It holds no keys, so that it stays in the nearest cache.
    let mut seen: Vec<(u32, ValueId)> = vec![(0, VACANT); (2 * listed + 1).next_power_of_two()];
    let (mut strayed_picks, mut has_copies) = (Vec::new(), false);
    for &block in dominators.preorder() {
        for index in 0..func[block].values.len() {
            let id = func[block].values[index];
            resolve_operands(func, id);
            has_copies |= func[id].op == Op::Copy;
            let Some(key) = key_of(&func[id], ops) else { continue };
            // A pick is as good as its tuple, which has been judged already.
            let reach = if func[id].op == Op::Pick { Reach::Dominated } else { reach(&func[id]) };
            if reach == Reach::Never {
                continue;
            }
            let hash = FxBuildHasher.hash_one(&key);
            let (mark, mut place) = ((hash >> 32) as u32, hash as usize & (seen.len() - 1));
            let is_other =
                |(own, value): (u32, ValueId)| own != mark || key_of(&func[value], ops).as_ref() != Some(&key);
            while seen[place].1 != VACANT && is_other(seen[place]) {
                place = (place + 1) & (seen.len() - 1);
            }
            let serves = |earlier: &ValueId| {
                let home = func[*earlier].block;
                home == block || reach == Reach::Dominated && dominators.dominates(home, block)
            };
            match Some(seen[place].1).filter(|&earlier| earlier != VACANT).filter(serves) {
                Some(earlier) => {
                    func.replace(id, earlier);
                    has_copies = true;
                }
                // In preorder, a block that has stopped dominating never does again.
                None => seen[place] = (mark, id),
            }
            if func[id].op == Op::Pick && func[func[id].args[0]].block != block {
                func[id].block = func[func[id].args[0]].block;
                strayed_picks.push((block, id));
            }
        }
    }
    for (block, pick) in strayed_picks {
        func[block].values.retain(|&value| value != pick);
        let (home, tuple) = (func[pick].block, func[pick].args[0]);
        let place = func[home].values.iter().position(|&value| value == tuple).expect("a live tuple is listed");
        func[home].values.insert(place + 1, pick);
    }
    if has_copies || copy_trivial_phis(func) {
        eliminate_copies(func);
    }
}

#[inline]
fn key_of(value: &Value, ops: OpTable) -> Option<Key> {
    let mut key = Key { op: value.op, ty: value.ty, imm: value.imm, aux: value.aux, args: [u32::MAX; 4] };
    let flags = ops.info(value.op).flags;
    match value.op {
        Op::NilCheck | Op::Check | Op::CheckBounds => {
            key.op = if value.op == Op::NilCheck { Op::NilCheck } else { Op::Check };
            (key.imm, key.aux, key.args[0]) = (0, Aux::None, value.args[0].0);
            return Some(key);
        }
        Op::Length => {}
        _ if ops.has_effect(value) || value.args.len() > 4 => return None,
        Op::Phi => key.imm = i64::from(value.block.0),
        Op::Pick | Op::Arg | Op::Context => {}
        Op::Copy => return None,
        _ if flags.contains(OpFlags::FIXED) => return None,
        _ => {}
    }
    key.args.iter_mut().zip(&value.args).for_each(|(slot, arg)| *slot = arg.0);
    if flags.contains(OpFlags::COMMUTES) && key.args[0] > key.args[1] {
        key.args.swap(0, 1);
    }
    Some(key)
}
