//! Jump threading: sends an edge into a block without effects straight to where that block would send it.

use ingot_ssa::{BlockId, Function, Op, ValueId, evaluate};
use smallvec::SmallVec;

use super::{phi_args, successor_for};
use crate::variables::Variables;

/// Past this many edges, finding one in a block's list of predecessors costs more than moving it gains.
const MOST_EDGES: usize = 256;
const MOST_PHIS: usize = 16;
const MOST_TESTS: usize = 4;

#[derive(Default)]
struct Threader {
    /// The values of the blocks that have been copied. Each is a variable, numbered as the value is.
    copied: Vec<ValueId>,
    variables: Variables,
    /// Constants taken out of those blocks, so that they stay constants.
    constants: Vec<ValueId>,
}

/// Says whether anything changed that a sweep for dead code must follow up.
pub(super) fn run(func: &mut Function, order: &[BlockId]) -> bool {
    let mut threader = Threader::default();
    let mut is_later = vec![false; func.blocks.len()];
    let mut changed = false;
    for &block in order[1..].iter().rev() {
        is_later[block.index()] = true;
        let Some(&end) = func[block].values.last() else { continue };
        let is_empty = func[block].values.len() == 1 && func[end].op == Op::Jump;
        // Threading through a loop's header would give the loop a second way in.
        let is_header = || func[block].preds.iter().any(|pred| is_later.get(pred.index()) == Some(&true));
        if !is_empty && !only_tests(func, block) || is_header() || !has_few_edges(func, block) {
            continue;
        }
        let mut is_copied = false;
        for pred in (0..func[block].preds.len()).rev() {
            let Some((from, succ)) = edge_from(func, block, pred) else { continue };
            if is_empty {
                func.redirect_edge(from, succ, func[block].succs[0], &phi_args(func, block, 0));
            } else if let Some(taken) = outcome_along(func, block, pred) {
                if !std::mem::replace(&mut is_copied, true) {
                    threader.make_variables(func, block);
                }
                let copy = threader.copy(func, block, pred, taken);
                func.redirect_edge(from, succ, copy, &[]);
            }
        }
        if is_empty && func[block].preds.is_empty() {
            func.remove_edge(block, 0);
            func[block].values.clear();
        }
        changed |= is_copied;
    }
    if changed {
        threader.finish(func);
    }
    changed
}

/// Whether the block holds only phis, a branch, and what little that branch's condition needs.
fn only_tests(func: &Function, block: BlockId) -> bool {
    let phis = func.phis(block).len();
    let is_test = |&value: &ValueId| {
        matches!(func[value].op, Op::Const | Op::Not | Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe)
    };
    let [ref tests @ .., end] = func[block].values[phis..] else { return false };
    (1..=MOST_PHIS).contains(&phis) && func[end].op == Op::If && tests.len() <= MOST_TESTS && tests.iter().all(is_test)
}

fn has_few_edges(func: &Function, block: BlockId) -> bool {
    let is_small = |&block: &BlockId| func[block].preds.len() <= MOST_EDGES && func[block].succs.len() <= MOST_EDGES;
    is_small(&block) && func[block].succs.iter().chain(&func[block].preds).all(is_small)
}

/// The edge behind a block's predecessor number `pred`, as a block and a successor number, if it may be moved.
fn edge_from(func: &Function, block: BlockId, pred: usize) -> Option<(BlockId, usize)> {
    let from = func[block].preds[pred];
    let earlier = func[block].preds[..pred].iter().filter(|&&other| other == from).count();
    let (succ, _) = func[from].succs.iter().enumerate().filter(|&(_, &succ)| succ == block).nth(earlier)?;
    (func[func.terminator(from)].op != Op::Recoverable).then_some((from, succ))
}

fn outcome_along(func: &Function, block: BlockId, pred: usize) -> Option<usize> {
    successor_for(func, block, constant_along(func, block, pred, func[func.terminator(block)].args[0])?)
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
    evaluate(own.op, own.ty, func[own.args[0]].ty, &args)
}

impl Threader {
    fn make_variables(&mut self, func: &mut Function, block: BlockId) {
        let mut values = std::mem::take(&mut func[block].values);
        self.constants.extend(values.extract_if(.., |value| func[*value].op == Op::Const));
        for &value in &values[..values.len() - 1] {
            self.copied.push(value);
            self.variables.write(block, value.0, value);
        }
        func[block].values = values;
    }

    /// What `block` does when entered from its predecessor number `pred`, ending in a jump to successor `taken`.
    fn copy(&mut self, func: &mut Function, block: BlockId, pred: usize, taken: usize) -> BlockId {
        let copy = func.add_block();
        for value in func[block].values.clone() {
            let old = func[value].clone();
            let (op, args) = match old.op {
                Op::Phi => (Op::Copy, &old.args[pred..=pred]),
                Op::If => (Op::Jump, &[][..]),
                op => (op, &old.args[..]),
            };
            // The operands are put right with all the other uses.
            let new = func.append(copy, old.pos, op, old.ty, args);
            self.variables.write(copy, value.0, new);
        }
        let (to, mut args) = (func[block].succs[taken], phi_args(func, block, taken).into_iter());
        func.add_edge(copy, to);
        func.edit_phis(to, |operands| operands.extend(args.next()));
        copy
    }

    /// Points each use of a copied value at whichever of its versions reaches it.
    fn finish(self, func: &mut Function) {
        self.constants.iter().for_each(|&constant| func[constant].block = BlockId::ENTRY);
        func[BlockId::ENTRY].values.splice(0..0, self.constants);
        self.variables.mend(func, &self.copied);
    }
}
