//! Reshapes a loop that hands a carry from trip to trip, so that nothing in it but the carry chain needs the flags.
//!
//! Its counters step by `OffPtr`, which no target makes with the flags, and it ends when a count of trips runs out.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};

use super::Loop;
use super::invert::first_of_body;
use crate::edit::Cursor;

/// A loop that runs while `counter < limit`.
pub(super) struct Chain {
    body: BlockId,
    counter: ValueId,
    limit: ValueId,
}

impl Chain {
    pub(super) fn find(func: &Function, each: &Loop) -> Option<Self> {
        let next = |phi: ValueId| &func[func[phi].args[1 - each.entry]];
        let (2, 2, phis) = (each.blocks.len(), func[each.header].preds.len(), func.phis(each.header)) else {
            return None;
        };
        phis.iter().find(|&&phi| matches!(next(phi).op, Op::CarryOut | Op::BorrowOut))?;
        let body = first_of_body(func, each).filter(|&body| func[each.header].succs[0] == body)?;
        let test = &func[func[func.terminator(each.header)].args[0]];
        let (Op::SLt, &[counter, limit]) = (test.op, &test.args[..]) else { return None };
        let is_counted = phis.contains(&counter) && func[counter].ty == Ty::I64 && step(func, counter, each) == Some(1);
        let is_fixed = !each.holds(func, limit) || func[limit].op == Op::Const;
        let spares_flags = |&value: &ValueId| match func[value].op {
            Op::Add | Op::ShlBounded => func[func[value].args[1]].op == Op::Const,
            Op::Const | Op::Addr | Op::SlotAddr | Op::OffPtr | Op::AddPtr | Op::Load | Op::Store | Op::Jump => true,
            op => matches!(op, Op::AddCarry | Op::CarryOut | Op::SubBorrow | Op::BorrowOut),
        };
        (is_counted && is_fixed && func[body].values.iter().all(spares_flags)).then_some(Self { body, counter, limit })
    }

    /// Adds a phi of the trips that are left, which is right once the loop has been entered.
    pub(super) fn count_down(&self, func: &mut Function, each: &Loop, preheader: BlockId) -> ValueId {
        for phi in func.phis(each.header).to_vec() {
            // An offset of -1 is how targets know the count of trips.
            if let Some(step) = step(func, phi, each).filter(|&step| step != -1 && func[phi].ty == Ty::I64) {
                let next = func[phi].args[1 - each.entry];
                func.reset(next, Op::OffPtr, &[phi]);
                func[next].imm = step;
            }
        }
        let (start, pos) = (func[self.counter].args[each.entry], func[self.counter].pos);
        let total = before_end(func, preheader, |cursor| {
            let limit = cursor.func[self.limit].constant().map_or(self.limit, |limit| cursor.constant(Ty::I64, limit));
            if cursor.func[start].constant() == Some(0) {
                limit
            } else {
                cursor.value(Op::Sub, Ty::I64, &[limit, start])
            }
        });
        let left = func.create(each.header, pos, Op::Phi, Ty::I64, &[total, total]);
        func[each.header].values.insert(0, left);
        func[left].args[1 - each.entry] = before_end(func, self.body, |cursor| cursor.offset(left, -1));
        left
    }
}

/// For a header whose test has been copied ahead of the loop.
pub(super) fn end_at_zero(func: &mut Function, header: BlockId, left: ValueId) {
    let end = func.terminator(header);
    func[end].args[0] = before_end(func, header, |cursor| {
        let zero = cursor.constant(Ty::I64, 0);
        cursor.value(Op::Ne, Ty::Bool, &[left, zero])
    });
}

/// The constant that each trip adds to a phi.
fn step(func: &Function, phi: ValueId, each: &Loop) -> Option<i64> {
    let next = &func[func[phi].args[1 - each.entry]];
    (next.op == Op::Add && next.args[0] == phi).then(|| func[next.args[1]].constant())?
}

fn before_end(func: &mut Function, block: BlockId, make: impl FnOnce(&mut Cursor) -> ValueId) -> ValueId {
    let end = func[block].values.pop().expect("a block has a terminator");
    let made = make(&mut Cursor { pos: func[end].pos, func, block });
    func[block].values.push(end);
    made
}
