//! The dominator tree, by the Semi-NCA algorithm, which stays fast on the long chains of generated code.

use crate::{BlockId, Function};

const NONE: u32 = u32::MAX;

pub struct Dominators {
    order: Vec<BlockId>,
    parent: Vec<u32>,
    /// Each block's children are `children[first_child[b]..first_child[b + 1]]`.
    children: Vec<BlockId>,
    first_child: Vec<u32>,
    preorder: Vec<BlockId>,
    /// Each block's place in `preorder`, and the size of its subtree.
    span: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(func: &Function) -> Self {
        let count = func.blocks.len();
        let (order, parent) = (func.reverse_postorder(), immediate_dominators(func));

        let mut first_child = vec![0; count + 1];
        let mut span = vec![(NONE, 0); count];
        for block in order.iter().rev().map(|block| block.index()) {
            span[block].1 += 1;
            if block != 0 {
                span[parent[block] as usize].1 += span[block].1;
                first_child[parent[block] as usize + 1] += 1;
            }
        }
        for block in 0..count {
            first_child[block + 1] += first_child[block];
        }

        let mut children = vec![BlockId::ENTRY; order.len() - 1];
        let mut preorder = vec![BlockId::ENTRY; order.len()];
        // For each block, the next free place among its children and in its subtree.
        let mut next: Vec<_> = first_child[..count].iter().map(|&child| (child, 1)).collect();
        span[0].0 = 0;
        for &block in &order[1..] {
            let above = parent[block.index()] as usize;
            let (child, offset) = next[above];
            children[child as usize] = block;
            span[block.index()].0 = span[above].0 + offset;
            preorder[span[block.index()].0 as usize] = block;
            next[above] = (child + 1, offset + span[block.index()].1);
        }
        Self { order, parent, children, first_child, preorder, span }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// The reachable blocks, each followed at once by all that it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        Some(BlockId(self.parent[block.index()])).filter(|parent| parent.0 != NONE)
    }

    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[self.first_child[block.index()] as usize..self.first_child[block.index() + 1] as usize]
    }

    /// A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (start, size) = self.span[above.index()];
        self.span[below.index()].0.wrapping_sub(start) < size
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.span[block.index()].0 != NONE
    }
}

/// A block in the depth-first tree. All fields but `block` are preorder numbers.
#[derive(Clone, Copy)]
struct Vertex {
    block: BlockId,
    dominator: u32,
    /// The tree parent, until path compression moves it up.
    ancestor: u32,
    semi: u32,
    /// The least `semi` on the compressed path.
    least: u32,
}

fn immediate_dominators(func: &Function) -> Vec<u32> {
    let mut number = vec![NONE; func.blocks.len()];
    let mut tree: Vec<Vertex> = Vec::with_capacity(func.blocks.len());
    let mut stack = vec![(BlockId::ENTRY, 0)];
    while let Some((block, parent)) = stack.pop() {
        if number[block.index()] == NONE {
            let own = tree.len() as u32;
            number[block.index()] = own;
            tree.push(Vertex { block, dominator: parent, ancestor: parent, semi: own, least: own });
            stack.extend(func[block].succs.iter().map(|&succ| (succ, own)));
        }
    }

    let mut path = Vec::new();
    for own in (1..tree.len()).rev() {
        let mut semi = tree[own].semi;
        for pred in func[tree[own].block].preds.iter().map(|pred| number[pred.index()]).filter(|&pred| pred != NONE) {
            let mut at = pred as usize;
            while at > own && tree[at].ancestor as usize > own {
                path.push(at);
                at = tree[at].ancestor as usize;
            }
            while let Some(below) = path.pop() {
                tree[below].least = tree[below].least.min(tree[at].least);
                tree[below].ancestor = tree[at].ancestor;
                at = below;
            }
            semi = semi.min(tree[pred as usize].least);
        }
        (tree[own].semi, tree[own].least) = (semi, semi);
    }

    let mut parent = vec![NONE; func.blocks.len()];
    for own in 1..tree.len() {
        let mut dominator = tree[own].dominator;
        while dominator > tree[own].semi {
            dominator = tree[dominator as usize].dominator;
        }
        tree[own].dominator = dominator;
        parent[tree[own].block.index()] = tree[dominator as usize].block.0;
    }
    parent
}
