//! Simplifies the control-flow graph: decides branches on constants, sends edges past blocks whose outcome
//! they decide or that do nothing, and joins blocks that always follow one another.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId, eliminate_copies, evaluate, fold};
use smallvec::SmallVec;

use crate::pipeline::sweep;

/// Each round can expose more, but the gains soon dwindle.
const MOST_ROUNDS: usize = 4;

/// Also removes all dead code.
pub(crate) fn tidy(func: &mut Function) {
    sweep(func);
    if func.blocks.len() == 1 {
        return;
    }
    for _ in 0..MOST_ROUNDS {
        let order = func.reverse_postorder();
        let changed = thread_edges(func, &order) | decide_branches(func, &order);
        if changed {
            sweep(func);
        }
        join_blocks(func, &order);
        if !changed {
            break;
        }
    }
    eliminate_copies(func);
}

fn decide_branches(func: &mut Function, order: &[BlockId]) -> bool {
    let mut changed = false;
    for &block in order {
        let end = func.terminator(block);
        if !matches!(func[end].op, Op::If | Op::JumpTable) {
            continue;
        }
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

/// Past this many edges, finding one in a block's list of predecessors costs more than moving it gains.
const MOST_EDGES: usize = 256;

/// Sends each edge into a block without effects straight to where that block would send it, if that is known.
fn thread_edges(func: &mut Function, order: &[BlockId]) -> bool {
    let mut exports: Option<Vec<bool>> = None;
    let mut is_later = vec![false; func.blocks.len()];
    let mut changed = false;
    for &block in order[1..].iter().rev() {
        is_later[block.index()] = true;
        // Threading through a loop's header would give the loop a second way in.
        if !is_threadable(func, block) || func[block].preds.iter().any(|pred| is_later[pred.index()]) {
            continue;
        }
        if func[block].values.len() > 1 && exports.get_or_insert_with(|| exporting_blocks(func))[block.index()] {
            continue;
        }
        for pred in (0..func[block].preds.len()).rev() {
            changed |= thread_edge(func, block, pred).is_some();
        }
    }
    changed
}

/// Whether the block holds only phis, a jump or a branch, and what little that branch's condition needs.
fn is_threadable(func: &Function, block: BlockId) -> bool {
    let phis = func.phis(block).len();
    let is_small = |block: BlockId| func[block].preds.len() <= MOST_EDGES && func[block].succs.len() <= MOST_EDGES;
    let is_test = |&value: &ValueId| {
        matches!(func[value].op, Op::Const | Op::Not | Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe)
    };
    let fits = match func[block].values[phis..] {
        [end] if func[end].op == Op::Jump => true,
        [ref tests @ .., end] => phis > 0 && func[end].op == Op::If && tests.len() <= 3 && tests.iter().all(is_test),
        [] => false,
    };
    fits && is_small(block) && func[block].succs.iter().chain(&func[block].preds).all(|&other| is_small(other))
}

/// The blocks that define a value used elsewhere. A phi uses its operand at the end of the predecessor.
fn exporting_blocks(func: &Function) -> Vec<bool> {
    let mut exports = vec![false; func.blocks.len()];
    for value in func.listed().map(|value| &func[value]) {
        for (index, &arg) in value.args.iter().enumerate() {
            let user = if value.op == Op::Phi { func[value.block].preds[index] } else { value.block };
            exports[func[arg].block.index()] |= func[arg].block != user;
        }
    }
    exports
}

fn thread_edge(func: &mut Function, block: BlockId, pred: usize) -> Option<()> {
    let from = func[block].preds[pred];
    if func[func.terminator(from)].op == Op::Recoverable {
        return None;
    }
    let end = func.terminator(block);
    let taken = match func[end].op {
        Op::Jump => 0,
        _ => successor_for(func, block, constant_along(func, block, pred, func[end].args[0])?)?,
    };
    let incoming = |value: ValueId| match &func[value] {
        phi if phi.block == block => (phi.op == Op::Phi).then(|| phi.args[pred]),
        _ => Some(value),
    };
    let args: SmallVec<[ValueId; 8]> = phi_args(func, block, taken).into_iter().map(incoming).collect::<Option<_>>()?;
    let earlier = func[block].preds[..pred].iter().filter(|&&other| other == from).count();
    let (succ, _) = func[from].succs.iter().enumerate().filter(|&(_, &succ)| succ == block).nth(earlier)?;
    func.redirect_edge(from, succ, func[block].succs[taken], &args);
    Some(())
}

/// The constant that `value` is when `block` is entered from its predecessor number `pred`.
fn constant_along(func: &Function, block: BlockId, pred: usize, value: ValueId) -> Option<i64> {
    let own = &func[value];
    if own.block != block || own.op == Op::Const {
        return own.constant();
    }
    if own.op == Op::Phi {
        return func[own.args[pred]].constant();
    }
    let is_address = |&arg: &ValueId| {
        func[arg].op == Op::Phi && func[arg].block == block && func[func[arg].args[pred]].op == Op::Addr
    };
    // An error's type word, tested against nil.
    if matches!(own.op, Op::Eq | Op::Ne) && is_address(&own.args[0]) && func[own.args[1]].constant() == Some(0) {
        return Some(i64::from(own.op == Op::Ne));
    }
    let args: SmallVec<[i64; 2]> =
        own.args.iter().map(|&arg| constant_along(func, block, pred, arg)).collect::<Option<_>>()?;
    evaluate(own.op, Ty::Bool, func[own.args[0]].ty, &args)
}

/// Appends to each block the blocks that only it jumps to.
pub(crate) fn join_blocks(func: &mut Function, order: &[BlockId]) {
    for &block in order {
        while let [next] = func[block].succs[..]
            && func[next].preds.len() == 1
            && func[func.terminator(block)].op == Op::Jump
        {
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
            func.move_successors(next, block);
        }
    }
}
