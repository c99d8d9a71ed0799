//! Makes one branch of the two of `a && b` or `a || b`, with a conditional comparison for the second test.
//!
//! The rules cannot, since they see no blocks. It is done only where it takes no further instruction.

use ingot_ssa::{BlockId, Function, Likely, Op, ValueId};
use ingot_targets::Traits;

use crate::regs::MACHINE;
use crate::table;
use crate::vocabulary::flags_for;

/// Each comparison waits for the one before it, and runs even where the first has decided.
const MOST_JOINED: usize = 2;

pub(crate) fn join_branches(func: &mut Function) {
    let mut uses = None;
    for head in func.block_ids() {
        for _ in 0..MOST_JOINED {
            let Some(pair) = (0..2).find_map(|side| Pair::find(func, head, side)) else { break };
            let uses = uses.get_or_insert_with(|| func.use_counts());
            if [pair.first, pair.second, pair.comparison].iter().any(|id| uses[id.index()] != 1) {
                break;
            }
            pair.join(func);
        }
    }
}

/// Two branches, of which the second is reached only from the first, with a successor in common.
struct Pair {
    head: BlockId,
    inner: BlockId,
    /// Which successor of the head the inner block is.
    side: usize,
    /// Which successor of the inner block the common one is.
    exit: usize,
    /// The two conditions.
    first: ValueId,
    second: ValueId,
    /// What the second reads.
    comparison: ValueId,
}

impl Pair {
    fn find(func: &Function, head: BlockId, side: usize) -> Option<Self> {
        let first = condition(func, head)?;
        let (inner, common) = (func[head].succs[side], func[head].succs[1 - side]);
        let second = condition(func, inner).filter(|_| func[inner].preds.len() == 1)?;
        let exit = (0..2).find(|&exit| func[inner].succs[exit] == common && func[inner].succs[1 - exit] != common)?;
        let comparison = func[second].args[0];

        // A carry would lose the other flags if it were saved.
        let first_compares = func[func[first].args[0]].op != Op::Pick && func[func[first].args[0]].op != Op::Phi;
        let can_be_conditional = matches!(func[comparison].op, table::CMP | table::CMPW)
            && func[comparison].block == inner
            && is_plain_operand(func, func[comparison].args[1]);
        let is_part_of_test = |&id: &ValueId| {
            id == second || id == comparison || matches!(func[id].op, Op::If | Op::Const | Op::Trunc | Op::Copy)
        };
        // A known direction must not be lost, and a second test that is seldom made is best left so.
        let keeps_direction = match func[head].likely {
            Likely::Unknown => func[inner].likely == Likely::Unknown,
            likely => likely == [Likely::First, Likely::Second][side],
        };
        let phis_agree = || {
            let edges = || [func.pred_index(head, 1 - side), func.pred_index(inner, exit)];
            func.phis(common).iter().all(|&phi| matches!(edges().map(|edge| func[phi].args[edge]), [x, y] if x == y))
        };
        let fits = first_compares && can_be_conditional && keeps_direction;
        (fits && func[inner].values.iter().all(is_part_of_test) && phis_agree()).then_some(Self {
            head,
            inner,
            side,
            exit,
            first,
            second,
            comparison,
        })
    }

    fn join(self, func: &mut Function) {
        let Self { head, inner, side, exit, first, second, comparison } = self;
        // Where the head would not have gone on, the flags are set to lead to the common successor.
        let goes_on = func[first].imm ^ side as i64;
        let otherwise = flags_for(func[second].imm ^ exit as i64);
        let earlier_flags = func[first].args[0];
        let value = &mut func[comparison];
        value.op = if value.op == table::CMP { table::CCMP } else { table::CCMPW };
        value.imm = otherwise << 4 | goes_on;
        value.args.push(earlier_flags);

        func[head].values.pop();
        func[head].values.retain(|&id| id != first);
        for id in std::mem::take(&mut func[inner].values) {
            func[id].block = head;
            func[head].values.push(id);
        }
        func.remove_edge(head, 1);
        func.remove_edge(head, 0);
        func.move_successors(inner, head);
    }
}

/// The condition on the flags by which the block branches.
fn condition(func: &Function, block: BlockId) -> Option<ValueId> {
    let end = func[block].values.last().map(|&end| &func[end]).filter(|end| end.op == Op::If)?;
    Some(end.args[0]).filter(|&id| func[id].op == table::IfFlags && func[id].block == block)
}

/// A conditional comparison takes a register without a shift, or a number of five bits.
fn is_plain_operand(func: &Function, id: ValueId) -> bool {
    let is_folded = MACHINE.def(func[id].op).is_some_and(|def| def.traits.contains(Traits::FOLDED));
    !is_folded && func[id].constant().is_none_or(|number| (0..32).contains(&number))
}
