//! Decides which of a loop's values are the same on every trip, may run earlier, and are worth a register.

use ingot_ssa::{BlockId, Function, Op, OpFlags, OpTable, Ty, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Loop;
use super::invert::first_of_body;
use crate::address::{Span, split_offset};

/// Each takes a register for the whole loop.
const MOST_RESULTS: usize = 5;

/// The values to move, each after its operands.
pub(super) struct Plan {
    pub ahead: Vec<ValueId>,
    /// These may run only once the header's test has passed.
    pub guarded: Vec<ValueId>,
}

/// What stands between the start of a trip and the value at hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passed {
    Nothing,
    Writes,
    Checks,
    Branches,
}

impl Plan {
    /// `is_checked` says whether a pointer has had a nil check before the loop.
    pub(super) fn new(
        func: &Function,
        each: &Loop,
        is_checked: &dyn Fn(ValueId) -> bool,
        must_invert: bool,
    ) -> Option<Self> {
        let values_of = |blocks: &[BlockId]| blocks.iter().flat_map(|&block| func[block].values.clone()).collect();
        let (all, spine): (Vec<ValueId>, Vec<ValueId>) = (values_of(&each.blocks), values_of(&each.spine));
        // No register outlives a call.
        if spine.iter().any(|&value| func[value].call_info().is_some()) {
            return None;
        }
        // A benchmark's loop is to do its work on every trip.
        if all.iter().any(|&value| func[value].op == Op::KeepAlive) {
            return None;
        }
        let needs_guard = invariants(func, each, &all, is_checked);
        // Such a loop waits for another goroutine. That is a race, but gc's code ends it, so ours should.
        let leaves = |block: BlockId| func[block].succs.iter().any(|succ| !each.blocks.contains(succ));
        let tests = each.blocks.iter().filter(|&&block| leaves(block)).map(|&block| &func[func.terminator(block)]);
        if tests.flat_map(|end| &end.args).any(|condition| needs_guard.contains_key(condition)) {
            return None;
        }

        let invariant: Vec<ValueId> = spine.into_iter().filter(|value| needs_guard.contains_key(value)).collect();
        let mut results = FxHashSet::default();
        for user in all.iter().filter(|user| !needs_guard.contains_key(user)).map(|&user| &func[user]) {
            let mut work: Vec<ValueId> = user.args.to_vec();
            while let Some(value) = work.pop() {
                match needs_guard.get(&value) {
                    Some(_) if is_work(func, &func[value], user) => _ = results.insert(value),
                    Some(_) => work.extend(&func[value].args),
                    None => {}
                }
            }
        }
        let mut wanted: FxHashSet<ValueId> =
            invariant.iter().copied().filter(|value| results.contains(value)).take(MOST_RESULTS).collect();
        // A nil check mostly costs nothing where it is.
        wanted.extend(invariant.iter().filter(|&&value| matches!(func[value].op, Op::Check | Op::CheckBounds)));
        if wanted.is_empty() && !must_invert {
            return None;
        }
        let inverts = must_invert || wanted.iter().any(|value| needs_guard[value]);
        for &value in invariant.iter().rev() {
            // What stayed in a header that is copied would become a phi.
            let is_in_header = func[value].block == each.header;
            let must_go = if func[value].ty == Ty::Void { inverts || is_in_header } else { inverts && is_in_header };
            if wanted.contains(&value) || must_go && func[value].ty != Ty::Bool {
                wanted.insert(value);
                wanted.extend(&func[value].args);
            }
        }
        let (guarded, ahead) = invariant.iter().filter(|value| wanted.contains(value)).partition(|it| needs_guard[it]);
        Some(Self { ahead, guarded })
    }
}

/// The values that could leave the loop, each with whether it must wait for the header's test.
fn invariants(
    func: &Function,
    each: &Loop,
    all: &[ValueId],
    is_checked: &dyn Fn(ValueId) -> bool,
) -> FxHashMap<ValueId, bool> {
    let writes = all.iter().filter(|&&value| func[value].ty == Ty::Mem && func[value].op != Op::Phi);
    let writes: Option<Vec<Span>> = writes.map(|&write| Span::written_by(func, write)).collect();
    let is_unchanged = |load| {
        let read = Span::read_by(func, load);
        writes.as_ref().is_some_and(|writes| !writes.iter().any(|written| written.may_overlap(&read, func)))
    };
    let body = first_of_body(func, each);
    let mut found: FxHashMap<ValueId, bool> = FxHashMap::default();
    for &block in &each.spine {
        let mut passed = if block == each.header || Some(block) == body { Passed::Nothing } else { Passed::Branches };
        for &id in &func[block].values {
            let (value, flags) = (&func[id], OpTable::GENERIC.info(func[id].op).flags);
            let base = || split_offset(func, value.args[0]).0;
            let is_variable = || {
                let address = &func[value.args[0]];
                matches!(address.op, Op::Addr | Op::SlotAddr) && address.imm == 0
            };
            // What such a pointer leads to is there, whatever a nil check of another says.
            let is_field = || {
                let is_known = matches!(func[base()].op, Op::Addr | Op::SlotAddr | Op::Context) || is_checked(base());
                passed < Passed::Branches && is_known
            };
            let (may_move, is_risky) = match value.op {
                Op::Load if !is_unchanged(id) => (false, false),
                Op::Load if is_variable() => (true, false),
                Op::Load | Op::OffPtr => (passed < Passed::Checks || is_field(), true),
                _ if flags.contains(OpFlags::CHECK) => (passed == Passed::Nothing, true),
                _ if flags.intersects(OpFlags::MEMORY | OpFlags::FIXED) || value.ty == Ty::Void => (false, false),
                _ if flags.contains(OpFlags::GUARDED) => (passed < Passed::Checks, true),
                _ => (true, false),
            };
            let operands = value.args.iter().filter(|&&arg| func[arg].ty != Ty::Mem && each.holds(func, arg));
            let inherited = operands.map(|arg| found.get(arg)).try_fold(false, |any, guarded| Some(any | guarded?));
            match inherited.filter(|_| may_move) {
                Some(inherited) => _ = found.insert(id, inherited || is_risky && block != each.header),
                // Like a branch, it may be all that keeps a later access within its object.
                None if value.op == Op::CheckBounds => passed = Passed::Branches,
                None if flags.contains(OpFlags::CHECK) => passed = passed.max(Passed::Checks),
                None if value.ty == Ty::Mem && value.op != Op::Phi => passed = passed.max(Passed::Writes),
                None => {}
            }
        }
    }
    found
}

/// Whether the value takes an instruction of its own, where `user` or something that `user` needs reads it.
fn is_work(func: &Function, value: &Value, user: &Value) -> bool {
    let has_constant = || value.args.iter().any(|&arg| func[arg].op == Op::Const);
    match value.op {
        _ if value.ty == Ty::Bool && value.op != Op::Load => false,
        Op::Const | Op::Addr | Op::SlotAddr | Op::OffPtr | Op::Trunc | Op::FRounded | Op::Copy => false,
        // These may become part of an address, or of another sum.
        Op::Add | Op::ShlBounded if has_constant() => !matches!(user.op, Op::Add | Op::AddPtr),
        _ => true,
    }
}
