//! Finds the objects that may still be reachable when their `Alloc` runs again, and so cannot share one slot.
//!
//! A pointer gets from one iteration to the next only through a phi of the loop's header, or in an object that is
//! older than the iteration.

use ingot_ssa::{BlockId, Dominators, Function, Loops, Op, SlotKind};
use rustc_hash::FxHashMap;

use super::build::Flows;
use super::graph::{HEAP, Node, Walker};

/// One walk per holder could take quadratic time. Past this many steps a value, the search gives up.
const STEPS_PER_VALUE: usize = 64;

enum Holder {
    Phi {
        header: BlockId,
    },
    /// With the blocks in which its lifetimes start.
    Object(Vec<BlockId>),
}

/// The objects that may outlive an iteration, whatever the callees do. A function's summary rests on these.
pub(super) fn possibly_outliving(func: &Function, flows: &Flows) -> Vec<Node> {
    search(func, flows, || Walker::passing_through(&flows.graph)).unwrap_or_else(|all| all)
}

/// The same, given the callees' summaries in `new_walker`. Never more than [`possibly_outliving`] gives, or else an
/// object on the heap could hold a pointer that callers were told stays on the stack.
pub(super) fn outliving(func: &Function, flows: &Flows, new_walker: impl FnOnce() -> Walker) -> Vec<Node> {
    search(func, flows, new_walker).unwrap_or_else(|_| possibly_outliving(func, &Flows::new(func)))
}

/// If it gives up, the error has all objects that are made in loops.
fn search(func: &Function, flows: &Flows, new_walker: impl FnOnce() -> Walker) -> Result<Vec<Node>, Vec<Node>> {
    let mut later = flows.allocations.iter().filter(|&&(alloc, _)| func[alloc].block != BlockId::ENTRY).peekable();
    if later.peek().is_none() {
        return Ok(Vec::new());
    }
    let dominators = Dominators::new(func);
    let loops = Loops::new(func, &dominators);
    let repeated = later.filter(|&&(alloc, _)| loops.is_irreducible() || loops.depth(func[alloc].block) > 0);
    let all: Vec<_> = repeated.map(|&(alloc, object)| (object, func[alloc].block)).collect();
    let everything = || all.iter().map(|&(object, _)| object).collect();
    if all.is_empty() || loops.is_irreducible() {
        return Ok(everything());
    }

    let outlives = |holder: &Holder, made_in: BlockId| match holder {
        Holder::Phi { header } => loops.contains(*header, made_in),
        Holder::Object(starts) => {
            let is_inside = |start| loops.header(made_in).is_some_and(|header| loops.contains(header, start));
            starts.is_empty() || !starts.iter().all(|&start| is_inside(start) || dominators.dominates(made_in, start))
        }
    };
    let mut undecided: FxHashMap<Node, BlockId> = all.iter().copied().collect();
    let (mut walker, mut found, mut steps) = (new_walker(), Vec::new(), 0);
    for (node, holder) in holders(func, flows, &loops) {
        steps += walker.walk(&[node], |object| {
            if undecided.get(&object).is_some_and(|&made_in| outlives(&holder, made_in)) {
                undecided.remove(&object);
                found.push(object);
            }
        });
        if steps > STEPS_PER_VALUE * func.values.len() {
            return Err(everything());
        }
    }
    Ok(found)
}

fn holders(func: &Function, flows: &Flows, loops: &Loops) -> Vec<(Node, Holder)> {
    let mut holders = Vec::new();
    let mut starts = vec![Vec::new(); func.slots.len()];
    for id in func.listed() {
        let (value, node) = (&func[id], flows.nodes[id.index()]);
        match (value.op, value.slot()) {
            (Op::Phi, _) if node != HEAP && loops.header(value.block) == Some(value.block) => {
                holders.push((node, Holder::Phi { header: value.block }));
            }
            (Op::SlotDef, Some(slot)) if matches!(func[slot].kind, SlotKind::Local | SlotKind::Pinned) => {
                starts[slot.index()].push(value.block)
            }
            _ => {}
        }
    }
    holders.extend(flows.slots.iter().copied().zip(starts.into_iter().map(Holder::Object)));
    holders.extend(flows.allocations.iter().map(|&(alloc, object)| (object, Holder::Object(vec![func[alloc].block]))));
    holders
}
