//! The ways through a listing: its blocks, which of them are cold, and its loops.
//!
//! It reads only the finished instructions, so it serves for either compiler.

mod loops;

use std::ops::Range;

use ingot_abi::names;

pub(crate) use self::loops::MachineLoop;
pub use self::loops::{Cost, Counts, Trip};
use crate::explain::helpers::Helper;
use crate::listing::{Body, Instruction};

/// Why code is off the hot path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Cold {
    /// A check that the compiler made has failed.
    Check,
    Panic,
    SliceGrowth,
    StackGrowth,
    Barrier,
    /// No jump leads there: the way out after a recovered panic, or data.
    Unreached,
    Padding,
}

impl Cold {
    fn of_callee(symbol: &str) -> Option<Self> {
        let name = symbol.strip_prefix(names::RUNTIME)?;
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        match Helper::named(symbol) {
            Helper::Aside if starts(&["morestack"]) => Some(Self::StackGrowth),
            Helper::Aside if starts(&["gcWriteBarrier", "wb"]) => Some(Self::Barrier),
            Helper::Aside if starts(&["gopanic", "throw"]) => Some(Self::Panic),
            Helper::Aside | Helper::Bounds => Some(Self::Check),
            _ => starts(&["growslice"]).then_some(Self::SliceGrowth),
        }
    }

    fn is_final(self) -> bool {
        self <= Self::Panic
    }

    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Check => "a failed check",
            Self::Panic => "a panic",
            Self::SliceGrowth => "growing a slice",
            Self::StackGrowth => "growing the stack",
            Self::Barrier => "a write barrier",
            Self::Unreached => "code that no jump leads to",
            Self::Padding => "padding",
        }
    }
}

struct Block {
    /// Places in [`Flow::instructions`].
    range: Range<usize>,
    succs: Vec<usize>,
    cold: Option<Cold>,
}

pub(crate) struct Flow<'a> {
    pub body: &'a Body,
    /// Those that take room.
    pub instructions: Vec<&'a Instruction>,
    blocks: Vec<Block>,
    /// By instruction.
    block_of: Vec<usize>,
    /// In order of their first instruction.
    pub loops: Vec<MachineLoop>,
    /// By block: the innermost loop around it.
    loop_of: Vec<Option<usize>>,
}

impl<'a> Flow<'a> {
    pub(crate) fn new(body: &'a Body) -> Self {
        let instructions: Vec<_> = body.instructions.iter().filter(|it| it.size > 0).collect();
        let (blocks, block_of, loops, loop_of) = Default::default();
        let mut flow = Self { body, instructions, blocks, block_of, loops, loop_of };
        if !flow.instructions.is_empty() {
            flow.cut_blocks();
            flow.join_tables();
            flow.find_cold();
            flow.find_loops();
        }
        flow
    }

    /// The place of the instruction that one jumps to.
    pub(crate) fn destination(&self, place: usize) -> Option<usize> {
        let offset = self.instructions[place].jump?;
        self.instructions.binary_search_by_key(&offset, |it| it.offset).ok()
    }

    /// Padding in a loop runs on each trip, and so is hot.
    pub(crate) fn cold(&self, place: usize) -> Option<Cold> {
        let (block, is_padding) = (self.block_of[place], self.instructions[place].is_padding());
        if is_padding && self.loop_of[block].is_none() { Some(Cold::Padding) } else { self.blocks[block].cold }
    }

    pub(crate) fn is_in_loop(&self, place: usize) -> bool {
        self.loop_of[self.block_of[place]].is_some()
    }

    /// For a branch: the cold code that one of its ways leads to.
    pub(crate) fn guarded(&self, place: usize) -> Option<Cold> {
        let succs = &self.blocks[self.block_of[place]].succs;
        succs.iter().filter(|_| self.instructions[place].is_branch()).find_map(|&succ| self.blocks[succ].cold)
    }

    /// Whether it is the branch of a test that the compiler added.
    pub(crate) fn is_check(&self, place: usize) -> bool {
        matches!(self.guarded(place), Some(Cold::Check | Cold::StackGrowth | Cold::Barrier))
    }

    /// Whether one way of a branch stays in its loop, and another does not.
    pub(crate) fn ends_loop(&self, place: usize) -> bool {
        let block = self.block_of[place];
        let leaves = |own: usize| self.blocks[block].succs.iter().any(|succ| !self.loops[own].has(*succ));
        self.loop_of[block].is_some_and(leaves)
    }

    fn cold_call(&self, place: usize) -> Option<Cold> {
        Cold::of_callee(self.instructions[place].callee()??)
    }

    fn stops(&self, place: usize) -> bool {
        self.instructions[place].always_leaves() || self.cold_call(place).is_some_and(Cold::is_final)
    }

    fn cut_blocks(&mut self) {
        let count = self.instructions.len();
        let mut starts = vec![0, count];
        for place in (0..count).filter(|&place| self.instructions[place].jump.is_some() || self.stops(place)) {
            starts.extend(self.destination(place).into_iter().chain([place + 1]));
        }
        starts.sort_unstable();
        starts.dedup();
        self.block_of =
            starts.windows(2).zip(0..).flat_map(|(ends, block)| (ends[0]..ends[1]).map(move |_| block)).collect();
        let block = |ends: &[usize]| {
            let next = Some(ends[1]).filter(|&next| next < count && !self.stops(next - 1));
            let succs = next.into_iter().chain(self.destination(ends[1] - 1)).map(|it| self.block_of[it]).collect();
            Block { range: ends[0]..ends[1], succs, cold: (ends[0]..ends[1]).find_map(|it| self.cold_call(it)) }
        };
        self.blocks = starts.windows(2).map(block).collect();
    }

    /// Marks what can be reached from `start`, through blocks that are not marked yet and that `may_enter`.
    fn reach(&self, start: usize, is_reached: &mut [bool], may_enter: impl Fn(&Block) -> bool) {
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            if may_enter(&self.blocks[block]) && !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(&self.blocks[block].succs);
            }
        }
    }

    /// A listing does not show jump tables, so what nothing else leads to is taken to be in the nearest above.
    fn join_tables(&mut self) {
        let is_table = |block: &Block| self.instructions[block.range.end - 1].is_table_jump();
        let tables: Vec<usize> = (0..self.blocks.len()).filter(|&block| is_table(&self.blocks[block])).collect();
        let mut is_reached = vec![false; self.blocks.len()];
        self.reach(0, &mut is_reached, |_| true);
        for block in 0..self.blocks.len() {
            let own = &self.instructions[self.blocks[block].range.clone()];
            let is_case = own.iter().any(|it| !it.is_padding() && !it.mnemonic().ends_with("WORD"))
                && own.iter().all(|it| it.callee() != Some(Some(ingot_abi::Runtime::DeferReturn.name())));
            let table = tables.iter().rfind(|&&table| table < block && is_reached[table]).or(tables.first());
            if let Some(&table) = table.filter(|_| is_case && !is_reached[block]) {
                self.blocks[table].succs.push(block);
                self.reach(block, &mut is_reached, |_| true);
            }
        }
    }

    fn find_cold(&mut self) {
        let (preds, own): (_, Vec<_>) = (self.preds(), self.blocks.iter().map(|block| block.cold).collect());
        // What leads only to panics.
        let mut pending: Vec<usize> =
            (0..self.blocks.len()).filter(|&it| own[it].is_some_and(Cold::is_final)).collect();
        while let Some(doomed) = pending.pop() {
            for &block in &preds[doomed] {
                let ends =
                    || self.blocks[block].succs.iter().map(|&succ| self.blocks[succ].cold.filter(|it| it.is_final()));
                if self.blocks[block].cold.is_none() && ends().all(|end| end.is_some()) {
                    self.blocks[block].cold = ends().max().flatten();
                    pending.push(block);
                }
            }
        }
        if self.blocks[0].cold.is_some() {
            self.blocks.iter_mut().zip(own).for_each(|(block, own)| block.cold = own);
            self.blocks[0].cold = None;
        }
        // What only cold code leads to is as cold as that.
        let mut is_known = vec![false; self.blocks.len()];
        self.reach(0, &mut is_known, |block| block.cold.is_none());
        let mut pending: Vec<usize> = (0..self.blocks.len()).filter(|&it| self.blocks[it].cold.is_some()).collect();
        while let Some(block) = pending.pop() {
            for succ in self.blocks[block].succs.clone() {
                if !is_known[succ] && self.blocks[succ].cold.is_none() {
                    self.blocks[succ].cold = self.blocks[block].cold;
                    pending.push(succ);
                }
            }
        }
        for (block, _) in self.blocks.iter_mut().zip(is_known).filter(|(_, is_hot)| !is_hot) {
            block.cold.get_or_insert(Cold::Unreached);
        }
    }

    fn preds(&self) -> Vec<Vec<usize>> {
        let mut preds = vec![Vec::new(); self.blocks.len()];
        for (number, block) in self.blocks.iter().enumerate() {
            block.succs.iter().for_each(|&succ| preds[succ].push(number));
        }
        preds
    }
}
