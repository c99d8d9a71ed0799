//! Moves work that is the same on every trip out of innermost loops.
//!
//! A loop that tests at its top may not run at all. If a load or a check is to leave it, the test is first copied
//! ahead of the loop, so that they run only where the first trip would have run them.

mod carries;
mod invert;
mod plan;

use ingot_ssa::{BlockId, Dominators, Function, Loops, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use self::carries::Chain;
use self::invert::Inverter;
use self::plan::Plan;
use crate::context::Context;

/// A larger loop has no registers to spare.
const MOST_VALUES: usize = 160;

/// An innermost loop with one way in.
pub(crate) struct Loop {
    pub header: BlockId,
    /// The header's predecessor number that is the way in.
    pub entry: usize,
    pub blocks: Vec<BlockId>,
    /// The blocks that run on every whole trip, in order.
    pub spine: Vec<BlockId>,
}

impl Loop {
    pub(crate) fn holds(&self, func: &Function, value: ValueId) -> bool {
        self.blocks.contains(&func[value].block)
    }

    /// The block before the header, which leads nowhere else.
    pub(crate) fn preheader(&self, func: &mut Function) -> BlockId {
        let before = func[self.header].preds[self.entry];
        match func[before].succs.iter().position(|&succ| succ == self.header) {
            Some(succ) if func[before].succs.len() > 1 => func.split_edge(before, succ),
            _ => before,
        }
    }
}

pub(crate) fn run(func: &mut Function, _: &Context) {
    if func.blocks.len() < 3 || !func.block_ids().any(|block| !func.phis(block).is_empty()) {
        return;
    }
    let dominators = Dominators::new(func);
    let loops = innermost(func, &dominators);
    if loops.is_empty() {
        return;
    }
    let mut nil_checks: FxHashMap<ValueId, Vec<BlockId>> = FxHashMap::default();
    for check in func.listed().map(|value| &func[value]).filter(|value| value.op == Op::NilCheck) {
        nil_checks.entry(check.args[0]).or_default().push(check.block);
    }
    let plan_for = |each: &Loop| {
        let is_above = |&block: &BlockId| block != each.header && dominators.dominates(block, each.header);
        let is_checked = |pointer| nil_checks.get(&pointer).is_some_and(|blocks| blocks.iter().take(8).any(is_above));
        let chain = Chain::find(func, each);
        Some((Plan::new(func, each, &is_checked, chain.is_some())?, chain))
    };
    let plans: Vec<_> = loops.iter().filter_map(|each| Some((each, plan_for(each)?))).collect();
    // All of these first, since one loop's way out may be the next one's way in.
    let preheaders: Vec<_> = plans.iter().map(|(each, _)| each.preheader(func)).collect();
    let mut inverter = Inverter::default();
    for ((each, (plan, chain)), preheader) in plans.into_iter().zip(preheaders) {
        move_values(func, each, &plan.ahead, preheader);
        if !plan.guarded.is_empty() || chain.is_some() {
            let left = chain.map(|chain| chain.count_down(func, each, preheader));
            let landing = inverter.invert(func, each, preheader);
            move_values(func, each, &plan.guarded, landing);
            left.into_iter().for_each(|left| carries::end_at_zero(func, each.header, left));
        }
    }
    inverter.finish(func);
}

pub(crate) fn innermost(func: &Function, dominators: &Dominators) -> Vec<Loop> {
    let loops = Loops::new(func, dominators);
    let mut members: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
    let mut headers = Vec::new();
    for &block in dominators.order().iter().filter(|_| !loops.is_irreducible()) {
        let Some(header) = loops.header(block) else { continue };
        members.entry(header).or_default().push(block);
        headers.extend((header == block).then_some(header));
    }
    headers.iter().filter_map(|&header| loops.outer(header)).for_each(|outer| _ = members.remove(&outer));
    let describe = |header: BlockId| {
        let blocks = members.remove(&header)?;
        if blocks.iter().map(|&block| func[block].values.len()).sum::<usize>() > MOST_VALUES {
            return None;
        }
        let (latches, entries): (Vec<_>, Vec<_>) =
            func[header].preds.iter().enumerate().partition(|(_, pred)| blocks.contains(pred));
        let [(entry, _)] = entries[..] else { return None };
        let is_on_spine = |&block: &BlockId| latches.iter().all(|&(_, &latch)| dominators.dominates(block, latch));
        Some(Loop { header, entry, spine: blocks.iter().copied().filter(is_on_spine).collect(), blocks })
    };
    headers.into_iter().filter_map(describe).collect()
}

/// Puts values of the loop at the end of a block before it.
fn move_values(func: &mut Function, from: &Loop, values: &[ValueId], to: BlockId) {
    let memory = func.phis(from.header).iter().find(|&&phi| func[phi].ty == Ty::Mem);
    let on_entry = memory.map(|&phi| func[phi].args[from.entry]);
    let end = func[to].values.pop().expect("a block has a terminator");
    for &value in values {
        let home = std::mem::replace(&mut func[value].block, to);
        func[home].values.retain(|&other| other != value);
        func[to].values.push(value);
        if let (Some(&last), Some(on_entry)) = (func[value].args.last(), on_entry)
            && func[last].ty == Ty::Mem
        {
            func[value].args.pop();
            func[value].args.push(on_entry);
        }
    }
    func[to].values.push(end);
}
