//! Simplifies the control-flow graph: decides branches on constants, sends edges past blocks whose outcome
//! they decide or that do nothing, and joins blocks that always follow one another.

mod thread;

use ingot_ssa::{BlockId, Function, Handover, Op, ValueId, fold};
use smallvec::SmallVec;

use crate::edit::sweep;

/// Each round can expose more, but the gains soon dwindle.
const MOST_ROUNDS: usize = 5;

/// Also removes all dead code.
pub(crate) fn tidy(func: &mut Function) {
    sweep(func);
    if func.blocks.len() == 1 {
        return;
    }
    for _ in 0..MOST_ROUNDS {
        let order = func.reverse_postorder();
        // A block with one predecessor has no phis left, so this makes no copies.
        join_blocks(func, &order);
        let threaded = thread::run(func, &order);
        if !(decide_branches(func, &order) | threaded) {
            return;
        }
        sweep(func);
    }
    join_blocks(func, &func.reverse_postorder());
}

fn decide_branches(func: &mut Function, order: &[BlockId]) -> bool {
    let mut changed = false;
    for &block in order {
        let Some(&end) = func[block].values.last().filter(|&&end| matches!(func[end].op, Op::If | Op::JumpTable))
        else {
            continue;
        };
        let condition = func.arg(end, 0);
        let taken = match func[condition].constant().or_else(|| fold(func, condition)) {
            Some(bits) => successor_for(func, block, bits),
            None => edges_are_alike(func, block).then_some(0),
        };
        if let Some(taken) = taken {
            func.keep_only_edge(block, taken);
            changed = true;
        }
    }
    changed
}

/// Which edge `block` takes if its terminator's operand is this constant.
fn successor_for(func: &Function, block: BlockId, bits: i64) -> Option<usize> {
    match func[func.terminator(block)].op {
        Op::If => Some(usize::from(bits == 0)),
        _ => usize::try_from(bits).ok().filter(|&succ| succ < func[block].succs.len()),
    }
}

fn edges_are_alike(func: &Function, block: BlockId) -> bool {
    let [first, second] = func[block].succs[..] else { return false };
    first == second && phi_args(func, block, 0) == phi_args(func, block, 1)
}

/// What the phis of a successor take along the edge to it.
pub(crate) fn phi_args(func: &Function, block: BlockId, succ: usize) -> SmallVec<[ValueId; 8]> {
    let phis = func.phis(func[block].succs[succ]);
    let pred = if phis.is_empty() { 0 } else { func.pred_index(block, succ) };
    phis.iter().map(|&phi| func[phi].args[pred]).collect()
}

/// Appends to each block the blocks that only it jumps to.
pub(crate) fn join_blocks(func: &mut Function, order: &[BlockId]) {
    let mut handover = Handover::default();
    order.iter().for_each(|&block| while join(func, block, &mut handover) {});
    handover.finish(func);
}

/// Appends to `block` the block that it jumps to, if nothing else does. Says whether it did.
pub(crate) fn join_successor(func: &mut Function, block: BlockId) -> bool {
    let mut handover = Handover::default();
    let joined = join(func, block, &mut handover);
    handover.finish(func);
    joined
}

fn join(func: &mut Function, block: BlockId, handover: &mut Handover) -> bool {
    let [next] = func[block].succs[..] else { return false };
    if func[next].preds.len() != 1 || func[func.terminator(block)].op != Op::Jump {
        return false;
    }
    func[block].values.pop();
    func[block].succs.clear();
    func[next].preds.clear();
    for value in std::mem::take(&mut func[next].values) {
        func[value].block = block;
        if func[value].op == Op::Phi {
            func[value].op = Op::Copy;
        }
        func[block].values.push(value);
    }
    if func[next].succs.iter().all(|&succ| func[succ].preds.len() < 32) {
        func.move_successors(next, block);
    } else {
        let edges = Handover::take(func, next);
        handover.give(func, next, edges, block);
    }
    true
}
