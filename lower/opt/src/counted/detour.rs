//! Makes room for code between a loop's way in and its header.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};
use smallvec::SmallVec;

use crate::edit::Cursor;
use crate::hoist::Loop;

/// A value for each phi of a loop's header.
pub(super) type State = SmallVec<[ValueId; 8]>;

pub(super) struct Detour {
    /// Unfinished. It is where the way in now leads.
    pub first: BlockId,
    /// Leads to the header, and has a predecessor for each of `states`.
    last: BlockId,
    states: Vec<State>,
}

impl Detour {
    pub(super) fn open(func: &mut Function, each: &Loop) -> Self {
        let before = func[each.header].preds[each.entry];
        let succ = func[before].succs.iter().position(|&succ| succ == each.header).expect("an edge has two ends");
        let first = func.split_edge(before, succ);
        let last = func.split_edge(first, 0);
        func.remove_edge(first, 0);
        func[first].values.clear();
        Self { first, last, states: Vec::new() }
    }

    /// The state in which the loop was entered.
    pub(super) fn initial(func: &Function, each: &Loop) -> State {
        func.phis(each.header).iter().map(|&phi| func[phi].args[each.entry]).collect()
    }

    /// Ends the cursor's block, from which the loop goes on in this state.
    pub(super) fn rejoin(&mut self, cursor: &mut Cursor, state: State) {
        cursor.value(Op::Jump, Ty::Void, &[]);
        cursor.func.add_edge(cursor.block, self.last);
        self.states.push(state);
    }

    pub(super) fn close(self, func: &mut Function, each: &Loop) {
        // Then the loop may never run, and its header's values would pass for those of every trip before it.
        if self.states.len() == 1 {
            func.unbind(|func, value| func[value].block == each.header);
        }
        for (number, phi) in func.phis(each.header).to_vec().into_iter().enumerate() {
            let args: State = self.states.iter().map(|state| state[number]).collect();
            let merged = func.create(self.last, func[phi].pos, Op::Phi, func[phi].ty, &args);
            func[self.last].values.insert(number, merged);
            func[phi].args[each.entry] = merged;
        }
    }
}
