//! Runs a copy of a small counted loop ahead of it, without the checks that one test can stand for, and with several
//! trips between two tests of the counter. A loop of a few constant trips becomes those trips.

use ingot_ssa::{
    BlockId, Dominators, Function, Likely, Op, OpFlags, OpTable, Reach, RuleLoop, Ty, ValueId, merge_equal_values,
};

use super::copy::Copier;
use super::detour::{Detour, State};
use super::guard::Guard;
use super::linear::Linear;
use super::{Counted, is_small};
use crate::context::Context;
use crate::edit::{Cursor, sweep};
use crate::hoist::{Loop, innermost};
use crate::simplify::{self, Phase};
use crate::{branches, combine, memory, promote};

/// Sizes count the values that take an instruction. This is the most that all copies of a loop have together.
const LARGEST_UNROLLED: usize = 48;
const LARGEST_FLATTENED: usize = 160;
const MOST_FLATTENED_TRIPS: i64 = 8;
/// A loop is copied for its checks alone if it has one for every so many values.
const SIZE_PER_CHECK: usize = 12;
const MOST_TESTS: usize = 10;
/// A shorter run would not pay for the tests, and for the second loop's mispredicted end.
const FEWEST_TRIPS: i64 = 8;
/// Each loop that leaves early costs a search through the blocks after it.
const MOST_LEAVING_EARLY: usize = 16;
/// Finding an edge among more than this many is not worth the time.
const MOST_PREDS: usize = 16;

enum Plan {
    /// The loop makes this many trips.
    Flatten(i64),
    /// A loop of this many copies runs ahead.
    Ahead(i64, Guard),
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Result<(), RuleLoop> {
    // The rules and the passes below know only scalars, and what follows a wider loop makes few trips.
    if !func.block_ids().any(|block| has_counter(func, block)) || func.listed().any(|it| func[it].ty.size() > 8) {
        return Ok(());
    }
    let loops = innermost(func, &Dominators::new(func));
    let mut is_in_loop = vec![false; func.blocks.len()];
    loops.iter().flat_map(|each| &each.blocks).for_each(|block| is_in_loop[block.index()] = true);
    let (mut plans, mut leaving_early) = (Vec::new(), Vec::new());
    for counted in loops.iter().filter_map(|each| Counted::find(func, each)) {
        let leaves_early = exits(func, counted.each).nth(1).is_some();
        // What goes on where another loop stopped has few trips left.
        let is_remainder = comes_from(func, func[counted.counter].args[counted.each.entry], &is_in_loop, 2);
        if is_remainder || leaves_early && leaving_early.len() == MOST_LEAVING_EARLY {
            continue;
        }
        if let Some(plan) = plan(func, &counted, leaves_early) {
            leaving_early.extend(leaves_early.then_some(counted.each));
            plans.push((counted, plan));
        }
    }
    if plans.is_empty() {
        return Ok(());
    }

    let mut copier = Copier::new(func, &leaving_early);
    // All of these first, since one loop's way out may be the next one's way in.
    let detours: Vec<_> = plans.iter().map(|(counted, _)| Detour::open(func, counted.each)).collect();
    for ((counted, plan), mut detour) in plans.iter().zip(detours) {
        let mut cursor = Cursor { pos: func[func.terminator(counted.test)].pos, func, block: detour.first };
        match plan {
            &Plan::Flatten(trips) => flatten(&mut cursor, counted, trips, &mut copier, &mut detour),
            Plan::Ahead(copies, guard) => run_ahead(&mut cursor, counted, (*copies, guard), &mut copier, &mut detour),
        }
        detour.close(func, counted.each);
        if matches!(plan, Plan::Flatten(_)) {
            func.keep_only_edge(counted.test, counted.exit);
        }
    }
    copier.finish(func);
    sweep(func);
    if plans.iter().any(|(_, plan)| matches!(plan, Plan::Flatten(_))) { use_constant_indices(func, cx) } else { Ok(()) }
}

fn use_constant_indices(func: &mut Function, cx: &Context) -> Result<(), RuleLoop> {
    simplify::run(func, cx, Phase::Late)?;
    branches::tidy(func);
    promote::run(func, cx);
    merge_equal_values(func, OpTable::GENERIC, |_| Reach::Dominated);
    memory::forward_loads(func, cx);
    simplify::run(func, cx, Phase::Late)?;
    memory::remove_dead_stores(func, cx);
    combine::run(func, cx);
    Ok(())
}

fn has_counter(func: &Function, block: BlockId) -> bool {
    let steps = |phi: ValueId| func[phi].args.iter().any(|&next| func[next].op == Op::Add && func[next].args[0] == phi);
    func[block].preds.len() == 2 && func.phis(block).iter().any(|&phi| steps(phi))
}

fn exits<'a>(func: &'a Function, each: &'a Loop) -> impl Iterator<Item = BlockId> + 'a {
    each.blocks.iter().flat_map(|&block| func[block].succs.iter().copied()).filter(|succ| !each.blocks.contains(succ))
}

/// Whether a value is made in one of the marked blocks, or is a choice among such values.
fn comes_from(func: &Function, id: ValueId, is_marked: &[bool], depth: u32) -> bool {
    let value = &func[id];
    let is_choice = value.op == Op::Phi && value.args.len() <= 3 && depth > 0;
    value.op != Op::Const && is_marked[value.block.index()]
        || is_choice && value.args.iter().any(|&arg| comes_from(func, arg, is_marked, depth - 1))
}

/// `None` if the loop cannot be copied, or would gain nothing by it.
fn size(func: &Function, each: &Loop) -> Option<usize> {
    let values = each.blocks.iter().flat_map(|&block| &func[block].values).map(|&value| &func[value]);
    let cost = values.map(|value| match value.op {
        Op::Phi | Op::Const | Op::Addr | Op::SlotAddr | Op::OffPtr | Op::AddPtr | Op::Trunc | Op::Jump => Some(0),
        // With its write barrier.
        Op::Store if func[value.args[1]].ty == Ty::Ptr => Some(8),
        Op::Move | Op::Zero | Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::FSqrt => Some(8),
        Op::Store => Some(1),
        // The comparison counts, and is one instruction with its branch.
        Op::If | Op::CheckBounds => Some(0),
        Op::JumpTable => None,
        op if value.ty == Ty::Mem || OpTable::GENERIC.info(op).flags.contains(OpFlags::FIXED) => None,
        _ => Some(1),
    });
    cost.sum()
}

fn plan(func: &Function, counted: &Counted, leaves_early: bool) -> Option<Plan> {
    let size = size(func, counted.each)?;
    if leaves_early && exits(func, counted.each).any(|exit| func[exit].preds.len() > MOST_PREDS) {
        return None;
    }
    if let Some(trips) = counted.constant_trips(func, MOST_FLATTENED_TRIPS) {
        return (trips as usize * size <= LARGEST_FLATTENED).then_some(Plan::Flatten(trips));
    }
    let checks = Guard::candidates(func, counted);
    let bounds_checks = checks.iter().filter(|&&check| func[check].op == Op::CheckBounds).count();
    // A loop that keeps to registers waits for its own results, however few tests it has.
    let mut values = counted.each.spine.iter().flat_map(|&block| &func[block].values);
    let walks_memory = values.any(|&value| matches!(func[value].op, Op::Load | Op::Store | Op::Move));
    let can_unroll = walks_memory && !leaves_early && counted.each.blocks.len() == counted.each.spine.len();
    let fits = |&copies: &i64| can_unroll && copies as usize * size.saturating_sub(checks.len()) <= LARGEST_UNROLLED;
    let copies = [4, 2].into_iter().find(fits).unwrap_or(1);
    if copies == 1 && size > bounds_checks * SIZE_PER_CHECK {
        return None;
    }
    let room = counted.margin() + (FEWEST_TRIPS - 1) * counted.step.abs();
    let guard = Guard::new(func, counted, checks, room).filter(|guard| guard.test_count() <= MOST_TESTS)?;
    Some(Plan::Ahead(copies, guard))
}

fn flatten(cursor: &mut Cursor, counted: &Counted, trips: i64, copier: &mut Copier, detour: &mut Detour) {
    let initial = Detour::initial(cursor.func, counted.each);
    let state = (0..trips).fold(initial, |state, _| copier.trip(cursor, counted, &[], &state));
    detour.rejoin(cursor, state);
}

fn run_ahead(
    cursor: &mut Cursor,
    counted: &Counted,
    (copies, guard): (i64, &Guard),
    copier: &mut Copier,
    detour: &mut Detour,
) {
    let initial = Detour::initial(cursor.func, counted.each);
    if let Some(block) = guard.emit(cursor) {
        detour.rejoin(&mut Cursor { func: cursor.func, block, pos: cursor.pos }, initial.clone());
    }
    // From this close to the limit on, not all copies would be on the stretch.
    let distance = counted.margin() + (copies - 1) * counted.step.abs() - 1;
    // Adding that to the counter instead saves a register. Near 0 the sum cannot overflow.
    let is_near_zero = counted.start(cursor.func).as_number().is_some_and(is_small);
    let lead = if is_near_zero && counted.limit.as_number().is_none() { distance } else { 0 };
    let end = counted.before_limit(distance - lead).emit(cursor);
    cursor.value(Op::Jump, Ty::Void, &[]);
    let top = cursor.func.add_block();
    cursor.func.add_edge(cursor.block, top);
    cursor.block = top;

    let phis: State = initial.iter().map(|&start| cursor.value(Op::Phi, cursor.func[start].ty, &[start])).collect();
    let state = (0..copies).fold(phis.clone(), |state, _| copier.trip(cursor, counted, &guard.checks, &state));
    let place = cursor.func.phis(counted.each.header).iter().position(|&phi| phi == counted.counter);
    let counter = state[place.expect("the counter is a phi of the header")];
    let counter = Linear::value(counter).plus(lead * counted.direction()).emit(cursor);
    let goes_on = cursor.value(Op::SLt, Ty::Bool, &if counted.step > 0 { [counter, end] } else { [end, counter] });
    cursor.value(Op::If, Ty::Void, &[goes_on]);
    let done = cursor.func.add_block();
    cursor.func.add_edge(cursor.block, top);
    cursor.func.add_edge(cursor.block, done);
    cursor.func[cursor.block].likely = Likely::First;
    for (&phi, &next) in phis.iter().zip(&state) {
        cursor.func[phi].args.push(next);
    }
    cursor.block = done;
    detour.rejoin(cursor, state);
}
