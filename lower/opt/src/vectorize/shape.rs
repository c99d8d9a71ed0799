//! Finds the blocks of one trip round a loop. It looks at nothing outside the loop, so it needs no dominator tree.

use ingot_ssa::{BlockId, Function, Likely, Op, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use super::obstacle::{Obstacle, Outcome};

/// Sets of blocks are masks of 32 bits.
const MOST_BLOCKS: usize = 32;
const MOST_VALUES: usize = 200;

type Blocks = SmallVec<[BlockId; 8]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    /// To this place in the path.
    On(usize),
    Back,
    /// Out of the loop, or to a part of it that seldom runs.
    Off,
}

pub(super) struct Shape {
    pub header: BlockId,
    members: Blocks,
    /// Edges that the path keeps clear of, each as a block and a successor's number.
    avoided: Vec<(BlockId, usize)>,
    /// The blocks that vector code stands for, each after its predecessors. The header is first.
    pub path: Blocks,
    /// By place in the path, like the next.
    pub edges: SmallVec<[SmallVec<[Edge; 2]>; 8]>,
    dominators: SmallVec<[u32; 8]>,
    /// The places that every whole trip passes.
    spine: u32,
}

/// A phi that some edge hands its own value, stepped. This is all that a function without such loops pays for.
pub(super) fn likely_counter(func: &Function, block: BlockId) -> Option<ValueId> {
    let phis = if func[block].preds.len() < 2 { &[] } else { func.phis(block) };
    let is_counter =
        |&phi: &ValueId| func[phi].ty != Ty::Mem && func[phi].args.iter().any(|&arg| steps(func, arg, phi));
    phis.iter().copied().find(is_counter)
}

fn steps(func: &Function, value: ValueId, phi: ValueId) -> bool {
    let is_step = |&value: &ValueId| match func[value].op {
        Op::Add => func[value].args[0] == phi && func[func[value].args[1]].op == Op::Const,
        Op::OffPtr | Op::AddPtr => func[value].args[0] == phi,
        _ => false,
    };
    is_step(&value) || func[value].op == Op::Phi && value != phi && func[value].args.iter().any(is_step)
}

impl Shape {
    /// The loop is what leads to the edges on which `counter` has stepped.
    pub(super) fn find(func: &Function, header: BlockId, counter: ValueId) -> Outcome<Self> {
        let edges = func[header].preds.iter().zip(&func[counter].args);
        let mut work: Blocks = edges.filter(|&(_, &arg)| steps(func, arg, counter)).map(|(&pred, _)| pred).collect();
        let mut members: Blocks = smallvec![header];
        while let Some(block) = work.pop() {
            if members.contains(&block) {
                continue;
            }
            // Then there is a way into the loop that avoids its header.
            if func[block].preds.is_empty() || members.len() == MOST_BLOCKS {
                return Err(Obstacle::TooLarge.into());
            }
            members.push(block);
            work.extend_from_slice(&func[block].preds);
        }
        Self::within(func, members, Vec::new())
    }

    /// The same loop, along the ways that do not pass this block.
    pub(super) fn without_block(&self, func: &Function, block: BlockId) -> Option<Self> {
        self.without(func, self.edges_to(Edge::On(self.place_of(block)?)).collect())
    }

    /// The same loop, along the ways that change no variable which a branch compares with, as in `if v > best`.
    pub(super) fn without_records(&self, func: &Function) -> Option<Self> {
        let mut changing = Vec::new();
        for &record in func.phis(self.header) {
            let is_compared = |condition: ValueId| func[condition].args.contains(&record);
            let is_counter = func[record].args.iter().any(|&arg| steps(func, arg, record));
            if !is_counter && self.forks(func).any(is_compared) {
                self.find_changes(func, (record, record), Edge::Back, &mut changing);
            }
        }
        self.without(func, changing)
    }

    /// Finds the edges along which `phi`, which stands at `end`, comes to be anything but `record`.
    fn find_changes(
        &self,
        func: &Function,
        (record, phi): (ValueId, ValueId),
        end: Edge,
        found: &mut Vec<(usize, usize)>,
    ) {
        for edge in self.edges_to(end) {
            let value = self.handed(func, phi, edge);
            match (func[value].op, self.place_of(func[value].block)) {
                _ if value == record || found.len() > MOST_BLOCKS => {}
                (Op::Phi, Some(place @ 1..)) => self.find_changes(func, (record, value), Edge::On(place), found),
                _ => found.push(edge),
            }
        }
    }

    fn without(&self, func: &Function, mut edges: Vec<(usize, usize)>) -> Option<Self> {
        edges.first()?;
        // A block that leads nowhere else must not be entered either.
        for (place, own) in self.edges.iter().enumerate().rev() {
            if (0..own.len()).all(|succ| own[succ] == Edge::Off || edges.contains(&(place, succ))) {
                edges.extend(self.edges_to(Edge::On(Some(place).filter(|&place| place > 0)?)));
            }
        }
        let avoided = edges.into_iter().map(|(place, succ)| (self.path[place], succ));
        Self::within(func, self.members.clone(), avoided.chain(self.avoided.clone()).collect()).ok()
    }

    /// `members` starts with the header.
    fn within(func: &Function, members: Blocks, avoided: Vec<(BlockId, usize)>) -> Outcome<Self> {
        let (header, (path, edges, dominators)) = (members[0], Default::default());
        let mut shape = Self { header, members, avoided, path, edges, dominators, spine: !0 };
        shape.visit(func, header, &mut Blocks::new())?;
        shape.path.reverse();
        if shape.path.iter().map(|&block| func[block].values.len()).sum::<usize>() > MOST_VALUES {
            return Err(Obstacle::TooLarge.into());
        }
        shape.connect(func);
        Ok(shape)
    }

    fn follows(&self, func: &Function, block: BlockId, succ: usize) -> bool {
        let succs = &func[block].succs;
        let is_unlikely = func[block].likely == [Likely::Second, Likely::First][succ];
        self.members.contains(&succs[succ])
            && !self.avoided.contains(&(block, succ))
            && !(succs.len() == 2 && is_unlikely && self.members.contains(&succs[1 - succ]))
    }

    /// Lists the path in postorder.
    fn visit(&mut self, func: &Function, block: BlockId, open: &mut Blocks) -> Outcome<()> {
        if let Some(&call) = func[block].values.iter().find(|&&value| func[value].call_info().is_some()) {
            return Err(Obstacle::Call.at(call));
        }
        let end = func.terminator(block);
        if !matches!(func[end].op, Op::If | Op::Jump) {
            return Err(Obstacle::Operation(func[end].op).at(end));
        }
        open.push(block);
        for (succ, &next) in func[block].succs.iter().enumerate() {
            if next != self.header && self.follows(func, block, succ) && !self.path.contains(&next) {
                if open.contains(&next) {
                    return Err(Obstacle::InnerLoop.into());
                }
                self.visit(func, next, open)?;
            }
        }
        open.pop();
        self.path.push(block);
        Ok(())
    }

    fn connect(&mut self, func: &Function) {
        self.dominators = smallvec![!0; self.path.len()];
        self.dominators[0] = 0;
        for (place, &block) in self.path.iter().enumerate() {
            self.dominators[place] |= 1 << place;
            let edge = |(succ, &next): (usize, &BlockId)| match self.place_of(next) {
                Some(0) if self.follows(func, block, succ) => Edge::Back,
                Some(next) if self.follows(func, block, succ) => Edge::On(next),
                _ => Edge::Off,
            };
            let edges: SmallVec<[Edge; 2]> = func[block].succs.iter().enumerate().map(edge).collect();
            for &edge in &edges {
                match edge {
                    Edge::On(next) => self.dominators[next] &= self.dominators[place],
                    Edge::Back => self.spine &= self.dominators[place],
                    Edge::Off => {}
                }
            }
            self.edges.push(edges);
        }
    }

    pub(super) fn place_of(&self, block: BlockId) -> Option<usize> {
        self.path.iter().position(|&other| other == block)
    }

    pub(super) fn contains(&self, block: BlockId) -> bool {
        self.members.contains(&block)
    }

    pub(super) fn is_on_spine(&self, place: usize) -> bool {
        self.spine >> place & 1 != 0
    }

    /// Whether a trip can go round the loop without keeping to the path.
    pub(super) fn has_side_path(&self, func: &Function) -> bool {
        let mut edges =
            self.path.iter().zip(&self.edges).flat_map(|(&block, edges)| func[block].succs.iter().zip(edges));
        edges.any(|(&succ, &edge)| edge == Edge::Off && self.contains(succ))
    }

    /// The conditions of the branches whose both ways are on the path.
    pub(super) fn forks(&self, func: &Function) -> impl Iterator<Item = ValueId> {
        let places =
            self.path.iter().zip(&self.edges).filter(|(_, edges)| edges.len() == 2 && !edges.contains(&Edge::Off));
        places.map(|(&block, _)| func.arg(func.terminator(block), 0))
    }

    /// The last place that every way to this edge's end passes before it.
    pub(super) fn fork_before(&self, end: Edge) -> usize {
        let before = if let Edge::On(place) = end { self.dominators[place] & !(1 << place) } else { self.spine };
        before.ilog2() as usize
    }

    /// The edges of the path that lead to `end`, each as a place and a successor's number.
    pub(super) fn edges_to(&self, end: Edge) -> impl Iterator<Item = (usize, usize)> {
        let places = self.edges.iter().enumerate();
        places.flat_map(move |(place, edges)| {
            (0..edges.len()).filter(move |&succ| edges[succ] == end).map(move |succ| (place, succ))
        })
    }

    /// What a phi takes along an edge of the path.
    pub(super) fn handed(&self, func: &Function, phi: ValueId, (place, succ): (usize, usize)) -> ValueId {
        self.resolve(func, func[phi].args[func.pred_index(self.path[place], succ)])
    }

    /// The value behind copies, and behind the phis that the path reaches with only one.
    pub(super) fn resolve(&self, func: &Function, value: ValueId) -> ValueId {
        let value = func.resolve(value);
        let place = if func[value].op == Op::Phi { self.place_of(func[value].block) } else { None };
        let Some(place @ 1..) = place else { return value };
        let mut edges = self.edges_to(Edge::On(place));
        match (edges.next(), edges.next()) {
            (Some(only), None) => self.handed(func, value, only),
            _ => value,
        }
    }
}
