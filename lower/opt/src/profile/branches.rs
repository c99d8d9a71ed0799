//! Finds the arms of branches that hardly ever run. They are laid out apart, and never become conditional moves.

use ingot_ssa::{BlockId, Dominators, Function, Likely, Op};

use super::Samples;

/// A branch must have this many samples for each of its arm's, and one more.
const ODDS: u64 = 32;

pub(super) fn mark_unlikely(func: &mut Function, samples: &dyn Samples) {
    let dominators = Dominators::new(func);
    let line_of_end = |block: BlockId| samples.line(func[func.terminator(block)].pos);
    let lines_in = |block: BlockId| {
        let values = func[block].values.iter().map(|&value| &func[value]);
        values.filter(|value| takes_time(value.op)).map(|value| samples.line(value.pos))
    };
    // By block, with all that it dominates. `None` without code on lines of its own, where no samples prove nothing:
    // the profiled program may have had a conditional move there.
    let mut below: Vec<Option<u64>> = vec![None; func.blocks.len()];
    for &block in dominators.order().iter().rev() {
        let Some(parent) = dominators.parent(block) else { continue };
        let own = lines_in(block).filter(|&line| line != line_of_end(parent)).map(|line| samples.on_line(line)[1]);
        below[block.index()] = own.max().max(below[block.index()]);
        below[parent.index()] = below[parent.index()].max(below[block.index()]);
    }

    let is_arm = |block: BlockId| func[block].preds.len() == 1;
    let verdict = |head: BlockId| {
        let [first, second] = func[head].succs[..] else { return None };
        let is_rare = |arm: BlockId, other: BlockId| {
            let around = lines_in(head).chain(is_arm(other).then(|| lines_in(other)).into_iter().flatten());
            let usual = around.map(|line| samples.on_line(line)[0]).max().unwrap_or_default();
            is_arm(arm) && below[arm.index()].is_some_and(|own| own < usual / ODDS)
        };
        match (is_rare(first, second), is_rare(second, first)) {
            (true, false) => Some((head, Likely::Second)),
            (false, true) => Some((head, Likely::First)),
            _ => None,
        }
    };
    let is_open = |&block: &BlockId| func[func.terminator(block)].op == Op::If && func[block].likely == Likely::Unknown;
    for (head, likely) in func.block_ids().filter(is_open).filter_map(verdict).collect::<Vec<_>>() {
        func[head].likely = likely;
    }
}

fn takes_time(op: Op) -> bool {
    let names_a_value = matches!(op, Op::Phi | Op::Pick | Op::EntryMemory | Op::Arg | Op::Context | Op::Const);
    !names_a_value && !matches!(op, Op::Addr | Op::SlotAddr | Op::OffPtr | Op::SlotDef | Op::Length | Op::Jump)
}
