//! Questions about a function's shape, and edits that keep its edges and phis in step.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::{Args, Aux, Block, BlockId, Function, Likely, Op, Ty, ValueId};

impl Function {
    /// The last value of a block, which must be finished.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> ValueId {
        *self[block].values.last().expect("a finished block has a terminator")
    }

    pub fn phis(&self, block: BlockId) -> &[ValueId] {
        let values = &self[block].values;
        &values[..values.iter().take_while(|&&value| self[value].op == Op::Phi).count()]
    }

    /// Every value that a block lists.
    pub fn listed(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.blocks.iter().flat_map(|block| block.values.iter().copied())
    }

    /// The value behind any copies.
    #[inline]
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        while self[value].op == Op::Copy {
            value = self[value].args[0];
        }
        value
    }

    /// An operand, seen through copies.
    #[inline]
    pub fn arg(&self, value: ValueId, index: usize) -> ValueId {
        self.resolve(self[value].args[index])
    }

    /// Turns `value` into a copy of `with`, for [`eliminate_copies`](crate::eliminate_copies) to remove.
    pub fn replace(&mut self, value: ValueId, with: ValueId) {
        self.reset(value, Op::Copy, &[with]);
    }

    /// Makes `value` another operation of the same type, without `imm` or `aux`.
    pub fn reset(&mut self, value: ValueId, op: Op, args: &[ValueId]) {
        let value = &mut self[value];
        (value.op, value.args, value.imm, value.aux) = (op, Args::from_slice(args), 0, Aux::None);
    }

    /// How many operands of listed values refer to each value.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut uses = vec![0; self.values.len()];
        for value in self.listed() {
            for arg in &self[value].args {
                uses[arg.index()] += 1;
            }
        }
        uses
    }

    /// The reachable blocks, each before its successors except along back edges, and first successors first.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen: SmallVec<[bool; 256]> = smallvec![false; self.blocks.len()];
        let mut stack: SmallVec<[_; 64]> = smallvec![(BlockId::ENTRY, self[BlockId::ENTRY].succs.len())];
        seen[0] = true;
        while let Some((block, left)) = stack.last_mut() {
            if *left == 0 {
                order.push(*block);
                stack.pop();
                continue;
            }
            *left -= 1;
            let next = self[*block].succs[*left];
            if !std::mem::replace(&mut seen[next.index()], true) {
                stack.push((next, self[next].succs.len()));
            }
        }
        order.reverse();
        order
    }

    /// The memory state after each block's phis. `None` where states meet without a phi, as they may
    /// if nothing later takes memory, and at the entry. `order` is the reverse postorder.
    pub fn memory_on_entry(&self, order: &[BlockId]) -> Vec<Option<ValueId>> {
        let writes = |&&value: &&ValueId| self[value].ty == Ty::Mem && self[value].op != Op::Copy;
        let last_write: Vec<_> =
            self.blocks.iter().map(|block| block.values.iter().rev().find(writes).copied()).collect();
        let mut on_entry = vec![None; self.blocks.len()];
        let mut visited = vec![false; self.blocks.len()];
        let mut is_first_round = true;
        loop {
            let mut changed = false;
            for &block in order {
                let head = self[block].values.iter().take_while(|&&v| matches!(self[v].op, Op::Phi | Op::Copy));
                let state = head.into_iter().find(writes).copied().or_else(|| {
                    let preds = self[block].preds.iter().map(|pred| pred.index()).filter(|&pred| visited[pred]);
                    let mut states = preds.map(|pred| last_write[pred].or(on_entry[pred]));
                    let first = states.next()??;
                    states.all(|state| state == Some(first)).then_some(first)
                });
                changed |= std::mem::replace(&mut on_entry[block.index()], state) != state;
                visited[block.index()] = true;
            }
            if !changed && !is_first_round {
                return on_entry;
            }
            is_first_round = false;
        }
    }

    /// Where the edge to `from`'s successor number `succ` stands among that successor's predecessors.
    pub fn pred_index(&self, from: BlockId, succ: usize) -> usize {
        self.nth_edge(from, succ, self[from].succs[succ]).expect("every edge is listed at both ends")
    }

    /// The place in `to`'s predecessors that belongs to an edge at `from`'s successor number `succ`.
    fn nth_edge(&self, from: BlockId, succ: usize, to: BlockId) -> Option<usize> {
        let earlier = self[from].succs[..succ].iter().filter(|&&other| other == to).count();
        self[to].preds.iter().enumerate().filter(|&(_, &pred)| pred == from).nth(earlier).map(|(index, _)| index)
    }

    /// Calls `edit` on the operands of each phi of `block`, even those that stand behind a replaced one.
    pub fn edit_phis(&mut self, block: BlockId, mut edit: impl FnMut(&mut Args)) {
        for value in &self.blocks[block.index()].values {
            let value = &mut self.values[value.index()];
            match value.op {
                Op::Phi => edit(&mut value.args),
                Op::Copy => {}
                _ => break,
            }
        }
    }

    fn detach(&mut self, from: BlockId, succ: usize) {
        let (to, index) = (self[from].succs[succ], self.pred_index(from, succ));
        self[to].preds.remove(index);
        self.edit_phis(to, |args| {
            args.remove(index);
        });
    }

    /// Removes an edge and its phi operands. The caller mends `from`'s terminator.
    pub fn remove_edge(&mut self, from: BlockId, succ: usize) {
        self.detach(from, succ);
        self[from].succs.remove(succ);
        self[from].likely = Likely::Unknown;
    }

    /// Ends `block` with a jump to its successor number `succ`, and removes its other edges.
    pub fn keep_only_edge(&mut self, block: BlockId, succ: usize) {
        for other in (0..self[block].succs.len()).rev().filter(|&other| other != succ) {
            self.remove_edge(block, other);
        }
        self.reset(self.terminator(block), Op::Jump, &[]);
    }

    /// Points an edge at another block, whose phis take `phi_args` along it, in their order.
    pub fn redirect_edge(&mut self, from: BlockId, succ: usize, to: BlockId, phi_args: &[ValueId]) {
        self.detach(from, succ);
        let index = self.nth_edge(from, succ, to).unwrap_or(self[to].preds.len());
        self[from].succs[succ] = to;
        self[to].preds.insert(index, from);
        let mut phi_args = phi_args.iter();
        self.edit_phis(to, |args| args.insert(index, *phi_args.next().expect("an operand for each phi")));
    }

    /// Puts a new block, holding only a `Jump`, on an edge.
    pub fn split_edge(&mut self, from: BlockId, succ: usize) -> BlockId {
        self.split_edge_at(from, succ, self.pred_index(from, succ))
    }

    fn split_edge_at(&mut self, from: BlockId, succ: usize, pred: usize) -> BlockId {
        let (to, middle) = (self[from].succs[succ], self.add_block());
        self[from].succs[succ] = middle;
        self[to].preds[pred] = middle;
        self[middle].preds.push(from);
        self[middle].succs.push(to);
        self.append(middle, self[self.terminator(from)].pos, Op::Jump, Ty::Void, &[]);
        middle
    }

    /// Splits each edge from a block with several successors to one with several predecessors.
    pub fn split_critical_edges(&mut self) {
        const WIDE: usize = 16;
        // For the edges of wide blocks, their successor numbers, last first.
        let mut numbers: FxHashMap<(BlockId, BlockId), Vec<usize>> = FxHashMap::default();
        for from in self.block_ids().filter(|&from| self[from].succs.len() > WIDE) {
            let edges = self[from].succs.iter().enumerate().rev().filter(|&(_, &to)| self[to].preds.len() > 1);
            edges.for_each(|(succ, &to)| numbers.entry((from, to)).or_default().push(succ));
        }
        for to in self.block_ids() {
            if self[to].preds.len() < 2 {
                continue;
            }
            for pred in 0..self[to].preds.len() {
                let from = self[to].preds[pred];
                // Earlier edges between the two are split by now, so the first that is left is this one.
                let succ = match self[from].succs.len() {
                    ..2 => None,
                    2..=WIDE => self[from].succs.iter().position(|&succ| succ == to),
                    _ => numbers.get_mut(&(from, to)).and_then(Vec::pop),
                };
                succ.into_iter().for_each(|succ| _ = self.split_edge_at(from, succ, pred));
            }
        }
    }

    /// Exchanges the two successors of `block`. The caller negates its condition.
    pub fn swap_successors(&mut self, block: BlockId) {
        if self[block].succs[0] == self[block].succs[1] {
            let (first, second) = (self.pred_index(block, 0), self.pred_index(block, 1));
            self.edit_phis(self[block].succs[0], |args| args.swap(first, second));
        }
        let block = &mut self[block];
        block.succs.swap(0, 1);
        block.likely = match block.likely {
            Likely::Unknown => Likely::Unknown,
            Likely::First => Likely::Second,
            Likely::Second => Likely::First,
        };
    }

    /// Moves the values from number `at` on, and the successors, to a new block. `block` is left unfinished.
    pub fn split_block(&mut self, block: BlockId, at: usize) -> BlockId {
        let rest = self.add_block();
        let values = self[block].values.split_off(at);
        for &value in &values {
            self[value].block = rest;
        }
        self[rest].values = values;
        self.move_successors(block, rest);
        rest
    }

    /// Gives the outgoing edges of `from` to `to`, which has none.
    pub fn move_successors(&mut self, from: BlockId, to: BlockId) {
        let succs = std::mem::take(&mut self[from].succs);
        for &succ in &succs {
            if let Some(pred) = self[succ].preds.iter_mut().find(|pred| **pred == from) {
                *pred = to;
            }
        }
        self[to].succs = succs;
        self[to].likely = std::mem::take(&mut self[from].likely);
    }
}

/// Gives the outgoing edges of many blocks to others. The successors learn of it only at the end, all at once:
/// finding each edge among a join's thousands would take quadratic time.
#[derive(Default)]
pub struct Handover {
    heirs: FxHashMap<BlockId, BlockId>,
}

impl Handover {
    /// `to`, which has no successors, takes those that `edges` holds. They were `from`'s.
    pub fn give(&mut self, func: &mut Function, from: BlockId, edges: Block, to: BlockId) {
        (func[to].succs, func[to].likely) = (edges.succs, edges.likely);
        if from != to {
            self.heirs.insert(from, to);
        }
    }

    /// Leaves a block without successors, until they are given to another.
    pub fn take(func: &mut Function, from: BlockId) -> Block {
        Block {
            succs: std::mem::take(&mut func[from].succs),
            likely: std::mem::take(&mut func[from].likely),
            ..Block::default()
        }
    }

    pub fn finish(self, func: &mut Function) {
        let last_heir = |block| std::iter::successors(Some(block), |block| self.heirs.get(block).copied()).last();
        let heirs = self.heirs.values().filter_map(|&heir| last_heir(heir));
        let successors: FxHashSet<BlockId> = heirs.flat_map(|heir| func[heir].succs.clone()).collect();
        for succ in successors {
            func[succ].preds.iter_mut().for_each(|pred| *pred = last_heir(*pred).unwrap_or(*pred));
        }
    }
}
