//! Finds which value a variable that is assigned more than once has at each node, and binds it to that.
//!
//! It only watches the builder. A read of its own would make phis, and so change the code.

use ingot_ssa::debug::{Binding, stretches};
use ingot_ssa::{BlockId, Function, Op, ValueId};
use rustc_hash::FxHashMap;

use super::Var;

/// Past this product of scalars and values, a function's reassigned variables are given up.
const MOST_WORK: usize = 1 << 24;

#[derive(Default)]
pub(crate) struct Tracker {
    /// In order.
    followed: Vec<(Var, Binding)>,
    writes: FxHashMap<Var, Vec<Write>>,
}

#[derive(Clone, Copy)]
struct Write {
    block: BlockId,
    /// The first value that sees it.
    from: ValueId,
    value: ValueId,
}

/// What a variable holds on entry to a block.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Unreached,
    Value(ValueId),
    Unknown,
}

impl Tracker {
    /// Comes before the variable's first write.
    pub(crate) fn follow(&mut self, var: Var, binding: Binding) {
        self.followed.push((var, binding));
        self.writes.insert(var, Vec::new());
    }

    /// A phi is a write that all of its block sees.
    pub(super) fn note(&mut self, var: Var, block: BlockId, from: ValueId, value: ValueId) {
        if let Some(writes) = self.writes.get_mut(&var) {
            writes.push(Write { block, from, value });
        }
    }

    pub(super) fn finish(mut self, func: &mut Function) {
        if self.followed.is_empty() || self.followed.len() * func.values.len() > MOST_WORK {
            return;
        }
        let order = func.reverse_postorder();
        let samples = samples(func, &order);
        for (var, binding) in self.followed {
            let mut writes = self.writes.remove(&var).unwrap_or_default();
            // A parameter has its value from the start.
            if let Some(&first) = writes.first().filter(|first| func[first.value].op == Op::Arg) {
                writes.push(Write { block: BlockId::ENTRY, from: ValueId(0), ..first });
            }
            writes.sort_by_key(|write| (write.block, write.from));
            let on_entry = on_entry(func, &order, &writes);
            let held_at = |&(node, user): &(u32, ValueId)| match last_write(&writes, func[user].block, user) {
                None => {
                    (node, if let Held::Value(value) = on_entry[func[user].block.index()] { Some(value) } else { None })
                }
                written => (node, written),
            };
            let start = samples.partition_point(|sample| sample.0 < *binding.nodes.start());
            let in_scope = samples[start..].iter().take_while(|sample| binding.nodes.contains(&sample.0));
            for (nodes, value) in stretches(&in_scope.map(held_at).collect::<Vec<_>>()) {
                func.bind(value, &Binding { nodes, ..binding.clone() });
            }
        }
    }
}

/// The values that tell the state at their nodes, in order of those. A jump has the node of the statement before it and
/// the state after that, so it counts only where its node has no other value.
fn samples(func: &Function, order: &[BlockId]) -> Vec<(u32, ValueId)> {
    let is_idle = |value: ValueId| matches!(func[value].op, Op::Jump | Op::Const | Op::Exit);
    let listed = order.iter().flat_map(|&block| &func[block].values).filter(|&&value| func[value].op != Op::Phi);
    let mut all: Vec<_> = listed.map(|&value| (func[value].pos.node, is_idle(value), value)).collect();
    all.sort_unstable();
    let telling = all.chunk_by(|a, b| a.0 == b.0).flat_map(|at_node| at_node.iter().filter(|it| it.1 == at_node[0].1));
    telling.map(|&(node, _, value)| (node, value)).collect()
}

fn last_write(writes: &[Write], block: BlockId, user: ValueId) -> Option<ValueId> {
    let earlier = &writes[..writes.partition_point(|write| (write.block, write.from) <= (block, user))];
    earlier.last().filter(|write| write.block == block).map(|write| write.value)
}

fn on_entry(func: &Function, order: &[BlockId], writes: &[Write]) -> Vec<Held> {
    let mut held = vec![Held::Unreached; func.blocks.len()];
    held[BlockId::ENTRY.index()] = Held::Unknown;
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &order[1..] {
            let reached = func[block].preds.iter().filter(|pred| held[pred.index()] != Held::Unreached);
            let at_end =
                |&pred: &BlockId| last_write(writes, pred, ValueId(u32::MAX)).map_or(held[pred.index()], Held::Value);
            let common = reached.map(at_end).reduce(|a, b| if a == b { a } else { Held::Unknown });
            let common = common.unwrap_or(Held::Unreached);
            has_changed |= std::mem::replace(&mut held[block.index()], common) != common;
        }
    }
    held
}
