//! Orders the blocks for register allocation, and estimates how often each runs.
//!
//! A block comes after its predecessors, except along back edges, and each loop's blocks are together.

use ingot_ssa::{BlockId, Dominators, Function, Likely, Loops, Op};

/// How many times a loop is taken to go round.
const TRIPS: f32 = 8.0;
const UNLIKELY: f32 = 1.0 / 64.0;

pub(super) struct Order {
    pub blocks: Vec<BlockId>,
    /// By block id, like the next two.
    pub place: Vec<u32>,
    pub frequency: Vec<f32>,
    /// Reached only by an unlikely branch.
    pub is_cold: Vec<bool>,
    pub loops: Loops,
}

impl Order {
    pub(super) fn new(func: &Function) -> Self {
        let dominators = Dominators::new(func);
        let loops = Loops::new(func, &dominators);
        let count = func.blocks.len();
        let mut order = Self {
            blocks: Vec::with_capacity(count),
            place: vec![u32::MAX; count],
            frequency: vec![0.0; count],
            is_cold: vec![true; count],
            loops,
        };
        order.arrange(func, dominators.order());
        order
    }

    fn arrange(&mut self, func: &Function, reverse_postorder: &[BlockId]) {
        let count = func.blocks.len();
        let mut rank = vec![0; count];
        reverse_postorder.iter().enumerate().for_each(|(index, block)| rank[block.index()] = index);
        let is_forward = |from: BlockId, to: BlockId| rank[from.index()] < rank[to.index()];
        let mut waits_for = vec![0u32; count];
        let mut only_panics = vec![false; count];
        for &block in reverse_postorder.iter().rev() {
            let succs = &func[block].succs;
            succs.iter().filter(|&&succ| is_forward(block, succ)).for_each(|succ| waits_for[succ.index()] += 1);
            only_panics[block.index()] =
                func[func.terminator(block)].op != Op::Return && succs.iter().all(|succ| only_panics[succ.index()]);
        }

        // One list of ready blocks for each loop that has been entered and not finished.
        let mut ready = vec![vec![BlockId::ENTRY]];
        let mut entered: Vec<BlockId> = Vec::new();
        (self.frequency[0], self.is_cold[0]) = (1.0, false);
        while let Some(list) = ready.last_mut() {
            let Some(block) = list.pop() else {
                ready.pop();
                // Once the loop is rotated, its header's way out is the one to fall into.
                if let (Some(header), Some(list)) = (entered.pop(), ready.last_mut())
                    && let Some(exit) = list.iter().rposition(|block| func[header].succs.contains(block))
                {
                    list[exit..].rotate_left(1);
                }
                continue;
            };
            self.place[block.index()] = self.blocks.len() as u32;
            self.blocks.push(block);
            let mut frequency = self.frequency[block.index()].clamp(1e-12, 1e12);
            if self.loops.header(block) == Some(block) {
                frequency *= TRIPS;
                ready.push(Vec::new());
                entered.push(block);
            }
            self.frequency[block.index()] = frequency;

            let succs = &func[block].succs;
            let (first_share, unlikely) = self.guess(func, block, &only_panics);
            for step in 0..succs.len() {
                // The block pushed last is placed next.
                let index = if first_share < 0.5 && succs.len() == 2 { step } else { succs.len() - 1 - step };
                let succ = succs[index];
                if !is_forward(block, succ) {
                    continue;
                }
                let share = if succs.len() == 2 && index == 1 { 1.0 - first_share } else { first_share };
                self.frequency[succ.index()] += frequency * share;
                self.is_cold[succ.index()] &= self.is_cold[block.index()] || unlikely == Some(index);
                waits_for[succ.index()] -= 1;
                if waits_for[succ.index()] == 0 {
                    let depth = self.loops.depth(succ) as usize - usize::from(self.loops.header(succ) == Some(succ));
                    let innermost = ready.len() - 1;
                    ready[depth.min(innermost)].push(succ);
                }
            }
        }
    }

    /// Whether the block is reached only by leaving a deeper loop.
    fn is_outer_test(&self, func: &Function, block: BlockId) -> bool {
        matches!(func[block].preds[..], [pred] if self.loops.depth(pred) > self.loops.depth(block))
    }

    /// The share of the first successor, and which successor, if any, is hardly ever taken.
    fn guess(&self, func: &Function, block: BlockId, only_panics: &[bool]) -> (f32, Option<usize>) {
        let [first, second] = func[block].succs[..] else { return (1.0 / func[block].succs.len().max(1) as f32, None) };
        let leaves = |succ| self.loops.header(block).is_some_and(|header| !self.loops.contains(header, succ));
        let panics = |succ: BlockId| only_panics[succ.index()];
        let returns = |succ| func[func.terminator(succ)].op == Op::Return;
        match (panics(first), panics(second), leaves(first), leaves(second), func[block].likely) {
            _ if func[func.terminator(block)].op == Op::Recoverable => (1.0 - UNLIKELY, None),
            (true, false, ..) => (UNLIKELY, Some(0)),
            (false, true, ..) => (1.0 - UNLIKELY, Some(1)),
            // Most likely the loop ends here. The other way round it is long, and seldom taken.
            (_, _, true, false, Likely::First) if self.is_outer_test(func, block) => (1.0 - UNLIKELY, Some(1)),
            (_, _, true, false, _) => (1.0 / TRIPS, None),
            (_, _, false, true, _) => (1.0 - 1.0 / TRIPS, None),
            (.., Likely::Second) => (UNLIKELY, Some(0)),
            (.., Likely::First) => (1.0 - UNLIKELY, Some(1)),
            // An early return is usually the exception.
            _ if returns(first) && returns(second) => (0.5, None),
            _ if returns(first) => (0.4, None),
            _ if returns(second) => (0.6, None),
            _ => (0.5, None),
        }
    }
}
