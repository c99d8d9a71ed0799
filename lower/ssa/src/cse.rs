//! Common subexpressions: a value that equals one above it becomes that one.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::clean::resolve_operands;
use crate::{Aux, Dominators, Function, Op, OpFlags, OpTable, Ty, Value, ValueId, eliminate_copies};

/// How far from itself a value may serve in place of an equal one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reach {
    Dominated,
    Block,
    Never,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    ty: Ty,
    imm: i64,
    aux: Aux,
    args: [u32; 4],
}

/// Merges equal values, and drops each generic check of a condition that has been checked on the way to it.
pub fn merge_equal_values(func: &mut Function, ops: OpTable, reach: impl Fn(&Value) -> Reach) {
    let dominators = Dominators::new(func);
    let listed = func.blocks.iter().map(|block| block.values.len()).sum();
    let mut seen: FxHashMap<Key, ValueId> = FxHashMap::with_capacity_and_hasher(listed, Default::default());
    let mut strayed_picks = Vec::new();
    for &block in dominators.preorder() {
        for index in 0..func[block].values.len() {
            let id = func[block].values[index];
            resolve_operands(func, id);
            let Some(key) = key_of(&func[id], ops) else { continue };
            // A pick is as good as its tuple, which has been judged already.
            let reach = if func[id].op == Op::Pick { Reach::Dominated } else { reach(&func[id]) };
            match seen.entry(key) {
                _ if reach == Reach::Never => {}
                Entry::Occupied(mut entry) => {
                    let home = func[*entry.get()].block;
                    if home == block || reach == Reach::Dominated && dominators.dominates(home, block) {
                        func.replace(id, *entry.get());
                    } else {
                        // In preorder, a block that has stopped dominating never does again.
                        entry.insert(id);
                    }
                }
                Entry::Vacant(entry) => {
                    entry.insert(id);
                }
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
    eliminate_copies(func);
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
