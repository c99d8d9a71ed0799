//! Natural loops and how they nest. A loop is named by its header.

use crate::{BlockId, Dominators, Function};

pub struct Loops {
    header: Vec<Option<BlockId>>,
    outer: Vec<Option<BlockId>>,
    depth: Vec<u32>,
    irreducible: bool,
}

impl Loops {
    pub fn new(func: &Function, dominators: &Dominators) -> Self {
        let count = func.blocks.len();
        let mut loops =
            Self { header: vec![None; count], outer: vec![None; count], depth: vec![0; count], irreducible: false };
        let mut finished = vec![false; count];
        let mut work = Vec::new();
        // Inner headers come first, so each block is claimed by its innermost loop.
        for &header in dominators.order().iter().rev() {
            finished[header.index()] = true;
            for &pred in func[header].preds.iter().filter(|pred| finished[pred.index()]) {
                if dominators.dominates(header, pred) {
                    loops.header[header.index()] = Some(header);
                    work.push(pred);
                } else {
                    loops.irreducible = true;
                }
            }
            while let Some(mut block) = work.pop() {
                match loops.header[block.index()] {
                    None => loops.header[block.index()] = Some(header),
                    Some(inner) => {
                        block = loops.enclosing(inner).last().unwrap_or(inner);
                        if block == header {
                            continue;
                        }
                        loops.outer[block.index()] = Some(header);
                    }
                }
                work.extend(func[block].preds.iter().filter(|&&pred| dominators.is_reachable(pred)));
            }
        }
        for &block in dominators.order() {
            loops.depth[block.index()] = match loops.header(block) {
                None => 0,
                Some(header) if header == block => 1 + loops.outer(block).map_or(0, |outer| loops.depth(outer)),
                Some(header) => loops.depth(header),
            };
        }
        loops
    }

    /// How many loops hold the block.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.depth[block.index()]
    }

    /// The innermost loop that holds the block.
    pub fn header(&self, block: BlockId) -> Option<BlockId> {
        self.header[block.index()]
    }

    /// The loop around the loop with this header.
    pub fn outer(&self, header: BlockId) -> Option<BlockId> {
        self.outer[header.index()]
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.enclosing(block).any(|other| other == header)
    }

    /// Whether some cycle has two ways in, which takes a `goto`. Such cycles are not among the loops.
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    fn enclosing(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.header(block), |&header| self.outer(header))
    }
}
