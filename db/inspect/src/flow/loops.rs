//! Finds the loops of the hot code, and counts what one trip does.

use std::fmt;

use serde::Serialize;

use super::Flow;

/// A loop of the machine's. One of the source's may become several: for vectors, unrolled, and for the rest.
pub(crate) struct MachineLoop {
    /// The header first, and each before those that it leads to within a trip.
    blocks: Vec<usize>,
    sorted: Vec<usize>,
    pub outer: Option<usize>,
    pub is_innermost: bool,
}

impl MachineLoop {
    pub(super) fn has(&self, block: usize) -> bool {
        self.sorted.binary_search(&block).is_ok()
    }
}

/// The least and the most, over the ways round a loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize)]
pub struct Counts(pub u32, pub u32);

/// Of one trip, with one trip of each inner loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cost {
    pub instructions: Counts,
    pub loads: Counts,
    pub stores: Counts,
    /// Those of the loads that read a spilled value.
    pub reloads: Counts,
    pub calls: Counts,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { instructions, loads, stores, reloads, calls } = *self;
        let all =
            [(instructions, "instruction"), (loads, "load"), (stores, "store"), (reloads, "reload"), (calls, "call")];
        let words = all.map(|(counts, noun)| match counts {
            Counts(1, 1) => format!("1 {noun}"),
            Counts(least, most) if least == most => format!("{most} {noun}s"),
            Counts(least, most) => format!("{least} to {most} {noun}s"),
        });
        f.write_str(&words.join(", "))
    }
}

/// The longest way round a loop, without its calls.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Trip {
    pub(crate) arch: &'static str,
    pub(crate) code: Vec<u8>,
}

type Tally = [Counts; 5];

fn combine(a: Tally, b: Tally, with: fn(Counts, Counts) -> Counts) -> Tally {
    std::array::from_fn(|at| with(a[at], b[at]))
}

impl Flow<'_> {
    /// The hot blocks, each before those that it leads to, but for the jumps that close loops.
    fn hot_order(&self) -> Vec<usize> {
        let mut is_seen: Vec<bool> = self.blocks.iter().map(|block| block.cold.is_some()).collect();
        let (mut order, mut stack) = (Vec::new(), vec![(0, 0)]);
        is_seen[0] = true;
        while let Some((block, next)) = stack.pop() {
            let Some(&succ) = self.blocks[block].succs.get(next) else {
                order.push(block);
                continue;
            };
            stack.push((block, next + 1));
            stack.extend((!std::mem::replace(&mut is_seen[succ], true)).then_some((succ, 0)));
        }
        order.reverse();
        order
    }

    pub(super) fn find_loops(&mut self) {
        let (order, preds, mut rank) = (self.hot_order(), self.preds(), vec![None; self.blocks.len()]);
        order.iter().enumerate().for_each(|(at, &block)| rank[block] = Some(at));
        let mut found_for = vec![usize::MAX; self.blocks.len()];
        for &header in &order {
            let mut pending: Vec<usize> =
                preds[header].iter().copied().filter(|&it| rank[it] >= rank[header]).collect();
            let mut blocks = Vec::from_iter(pending.first().map(|_| header));
            found_for[header] = header;
            while let Some(block) = pending.pop() {
                if rank[block] > rank[header] && std::mem::replace(&mut found_for[block], header) != header {
                    blocks.push(block);
                    pending.extend(&preds[block]);
                }
            }
            if !blocks.is_empty() {
                let mut sorted = blocks.clone();
                sorted.sort_unstable();
                blocks.sort_unstable_by_key(|&block| rank[block]);
                self.loops.push(MachineLoop { blocks, sorted, outer: None, is_innermost: true });
            }
        }
        self.loops.sort_by_key(|it| (it.sorted[0], rank[it.blocks[0]]));
        let mut outer_first: Vec<usize> = (0..self.loops.len()).collect();
        outer_first.sort_by_key(|&number| rank[self.loops[number].blocks[0]]);
        self.loop_of = vec![None; self.blocks.len()];
        for number in outer_first {
            let outer = self.loop_of[self.loops[number].blocks[0]];
            outer.into_iter().for_each(|outer| self.loops[outer].is_innermost = false);
            self.loops[number].outer = outer;
            self.loops[number].blocks.iter().for_each(|&block| self.loop_of[block] = Some(number));
        }
    }

    /// In the order of the code.
    pub(crate) fn places_in(&self, own: &MachineLoop) -> impl Iterator<Item = usize> {
        own.sorted.iter().flat_map(|&block| self.blocks[block].range.clone())
    }

    /// The place at which a trip starts.
    pub(crate) fn header(&self, own: &MachineLoop) -> usize {
        self.blocks[own.blocks[0]].range.start
    }

    fn tally(&self, block: usize, arch: &str) -> Tally {
        let mut sums = [0; 5];
        for instruction in &self.instructions[self.blocks[block].range.clone()] {
            let accesses = instruction.accesses(arch);
            // gc does not say which of its frame's words are spills.
            let guess = || accesses.is_in_frame && accesses.loads > 0;
            let is_reload = self.body.note(instruction).map_or_else(guess, |note| note.is_reload);
            let own = [1, accesses.loads, accesses.stores, is_reload.into(), instruction.callee().is_some().into()];
            sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        sums.map(|sum| Counts(sum, sum))
    }

    pub(crate) fn cost(&self, own: &MachineLoop, arch: &'static str) -> (Cost, Trip) {
        let end = own.blocks.len();
        let number: rustc_hash::FxHashMap<usize, usize> = own.blocks.iter().copied().zip(0..).collect();
        // By block, and then for the trip's end: what has run before it, and the block before it on the longest way.
        let mut before: Vec<Option<(Tally, usize)>> = vec![None; end + 1];
        before[0] = Some((Tally::default(), 0));
        for (at, &block) in own.blocks.iter().enumerate() {
            let Some((so_far, _)) = before[at] else { continue };
            let after = combine(so_far, self.tally(block, arch), |a, b| Counts(a.0 + b.0, a.1 + b.1));
            let succs = self.blocks[block].succs.iter().filter_map(|succ| number.get(succ));
            for next in succs.map(|&next| if next == 0 { end } else { next }).filter(|&next| next > at) {
                let (known, longest) = before[next].unwrap_or((after, at));
                let both = combine(known, after, |a, b| Counts(a.0.min(b.0), a.1.max(b.1)));
                before[next] = Some((both, if after[0].1 > known[0].1 { at } else { longest }));
            }
        }
        let ([instructions, loads, stores, reloads, calls], last) = before[end].unwrap_or_default();
        let back = std::iter::successors(Some(last), |&at| before[at].filter(|_| at > 0).map(|it| it.1));
        let way: Vec<usize> = back.map(|at| own.blocks[at]).collect();
        let run = way.iter().rev().flat_map(|&block| &self.instructions[self.blocks[block].range.clone()]);
        let code = run.filter(|it| it.callee().is_none()).flat_map(|it| self.body.bytes(it)).copied().collect();
        (Cost { instructions, loads, stores, reloads, calls }, Trip { arch, code })
    }
}
