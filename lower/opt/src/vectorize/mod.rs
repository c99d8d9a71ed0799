//! Runs several trips of a loop at once, in vectors.
//!
//! The scalar loop stays. Vector loops run ahead of it, on the trips for which tests at their start show that no
//! check fails and no store harms another access. They hand it its counters and totals, and it does the rest. So
//! every way out of the loop, panics included, is still the scalar loop's own.
//!
//! A loop's [`Shape`] gives the blocks of one trip, and its [`Plan`] what a trip does, as [`expressions`]. From those
//! [`guard`] makes the tests and [`stage`] the vector loops, and [`splice`] puts them in place.

mod code;
mod expressions;
mod guard;
mod linear;
mod narrowing;
mod obstacle;
mod plan;
mod reading;
mod reductions;
mod scalars;
mod shape;
mod splice;
mod stage;
mod streams;
mod survey;
mod totals;
mod translate;

use ingot_ssa::{BlockId, Dominators, FuncFlags, Function, Loops, Op, Pos, Ty, VectorUnit};

pub use self::obstacle::{Obstacle, Verdict};
use self::obstacle::{Outcome, Refusal};
use self::plan::Plan;
use self::shape::Shape;
use self::splice::{Costs, Schedule};
use crate::context::Context;
use crate::edit::sweep;
use crate::trail::Trail;

/// A vector loop is unrolled to at most this many operations, and at most [`MOST_COPIES`] times.
const UNROLLED_COST: u32 = 28;
const MOST_COPIES: u32 = 4;
/// How many times a loop is tried again without some of its blocks.
const MOST_DETOURS: u32 = 3;
/// Counting and branching, on each trip of a vector loop.
const TRIP_COST: u32 = 2;

pub(crate) fn run(func: &mut Function, cx: &Context) {
    each_counted_loop(func, cx, |_, _| {});
}

/// What [`run`] does with each innermost loop.
pub(crate) fn verdicts(func: &Function, cx: &Context) -> Vec<Verdict> {
    let mut outcomes = Vec::new();
    each_counted_loop(&mut func.clone(), cx, |header, outcome| outcomes.push((header, outcome)));
    let loops = Loops::new(func, &Dominators::new(func));
    let headers: Vec<BlockId> = func.block_ids().filter(|&block| loops.header(block) == Some(block)).collect();
    let describe = |&header: &BlockId| {
        let found = outcomes.iter().find(|outcome| outcome.0 == header);
        let outcome = found.map_or(Err(Obstacle::NoCounter.into()), |outcome| outcome.1);
        let is_innermost = headers.iter().all(|&other| loops.outer(other) != Some(header));
        (is_innermost || outcome.is_ok()).then(|| Verdict {
            place: Trail::of(func, place_of(func, header)),
            outcome: outcome.map_err(|refusal| refusal.obstacle),
            culprit: outcome.err().and_then(|refusal| refusal.culprit).map(|value| Trail::of(func, func[value].pos)),
        })
    };
    headers.iter().filter_map(describe).collect()
}

fn each_counted_loop(func: &mut Function, cx: &Context, mut note: impl FnMut(BlockId, Outcome<u32>)) {
    let mut has_changed = false;
    for header in func.block_ids() {
        if let Some(counter) = shape::likely_counter(func, header) {
            let outcome = Shape::find(func, header, counter).and_then(|shape| vectorize(func, &shape, cx));
            has_changed |= outcome.is_ok();
            note(header, outcome);
        }
    }
    if has_changed {
        sweep(func);
    }
}

fn place_of(func: &Function, header: BlockId) -> Pos {
    func[func.terminator(header)].pos
}

/// Gives how many trips the widest vector loop does at once.
fn vectorize(func: &mut Function, shape: &Shape, cx: &Context) -> Outcome<u32> {
    if is_turned_off(func, place_of(func, shape.header)) {
        return Err(Obstacle::TurnedOff.into());
    }
    let unit = cx.program.vector_unit().ok_or(Obstacle::NoVectorUnit)?;
    along_best_path(func, shape, unit, MOST_DETOURS)
}

/// What only some trips do may be rare. Then vectors can search for those trips, and leave them to scalar code.
fn along_best_path(func: &mut Function, shape: &Shape, unit: &dyn VectorUnit, detours: u32) -> Outcome<u32> {
    along(func, shape, unit).or_else(|refusal| {
        let narrower = match (refusal.obstacle, refusal.culprit) {
            _ if detours == 0 => None,
            (Obstacle::ConditionalStore, Some(store)) => shape.without_block(func, func[store].block),
            (Obstacle::Carried | Obstacle::FloatOrder, _) => shape.without_records(func),
            _ => None,
        };
        narrower.and_then(|shape| along_best_path(func, &shape, unit, detours - 1).ok()).ok_or(refusal)
    })
}

fn along(func: &mut Function, shape: &Shape, unit: &dyn VectorUnit) -> Outcome<u32> {
    let plan = Plan::new(func, shape, unit)?;
    let costs = splice::measure(func, &plan, unit)?;
    let schedule = schedule(&plan, &costs, unit)?;
    splice::insert(func, &plan, unit, &schedule);
    Ok(plan.lanes(schedule.widest()))
}

fn is_turned_off(func: &Function, pos: Pos) -> bool {
    let frame = |pos: Pos| pos.frame.checked_sub(1).map(|index| &func.inlined[index as usize]);
    let callees = std::iter::successors(frame(pos), |inner| frame(inner.call)).map(|frame| frame.flags);
    func.flags.contains(FuncFlags::RUNTIME)
        || callees.chain([func.flags]).any(|flags| flags.contains(FuncFlags::NO_VECTORS))
}

/// In simple operations. A vector costs as much as a scalar.
fn cost_of(op: Op) -> u32 {
    if matches!(op, Op::FDiv | Op::FSqrt | Op::VFDiv | Op::VFSqrt | Op::VStoreIf) { 4 } else { 1 }
}

/// The cost model. Costs count operations.
fn schedule(plan: &Plan, costs: &Costs, unit: &dyn VectorUnit) -> Result<Schedule, Refusal> {
    let lanes = plan.lanes(Ty::V128);
    let (scalar, vector) = (plan.scalar_cost * lanes, costs.trip + TRIP_COST);
    if 4 * vector > 3 * scalar {
        return Err(Obstacle::Unprofitable { vector, scalar }.into());
    }
    // The way in must pay for itself twice over, since the last trips are scalar all the same.
    let least_trips = lanes.max((2 * costs.entry * lanes).div_ceil(scalar - vector));
    let needed = if plan.search.is_some() { 2 * splice::FIRST_STRETCH } else { least_trips };
    if let Some(trips) = costs.most_trips.filter(|&trips| trips < needed.into()) {
        return Err(Obstacle::Short { trips: trips as u32, needed }.into());
    }

    let fits = |trips: u32| costs.most_trips.is_none_or(|most| u64::from(trips) <= most);
    let is_wide = plan.lanes(unit.widest()) <= plan.most_lanes && fits(plan.lanes(unit.widest()));
    let width = if is_wide { unit.widest() } else { Ty::V128 };
    // A search decides on all of its lanes before it stores any.
    let mut copies = if plan.search.is_some() && !plan.stores.is_empty() { 1 } else { MOST_COPIES };
    while copies > 1 && (copies * costs.trip > UNROLLED_COST || !fits(copies * plan.lanes(width))) {
        copies /= 2;
    }
    let mut stages = vec![(width, copies), (Ty::V128, 1)];
    stages.dedup();
    Ok(Schedule { least_trips, stages })
}
