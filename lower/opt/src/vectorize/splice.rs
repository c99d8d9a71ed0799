//! Puts the tests and the vector loops into the function.
//!
//! They come before the scalar loop. A search is different, since most end soon, however long their slice is. It
//! starts out scalar, with its limit lowered to a stop. If it gets there, the vector loops take it as far as they
//! can, and the scalar loop goes on to a new stop.

use ingot_ssa::{BlockId, Function, Likely, Op, Ty, ValueId, VectorUnit};

use super::guard::{Guard, Trip};
use super::linear::Order;
use super::obstacle::{Obstacle, Outcome};
use super::place_of;
use super::plan::{Plan, Search};
use super::scalars::Scalars;
use super::shape::Shape;
use super::stage::{Progress, Stage};
use super::survey::Bound;

/// How many trips a search does before it tries vectors. It tries them only if more than as many are left.
pub(super) const FIRST_STRETCH: u32 = 32;
/// How many it does before it tries again: enough to find what a vector saw, or to get onto the next page.
const NEXT_STRETCH: i64 = 16;
/// The same where trips leave the path so often that the vectors did fewer than [`WORTHWHILE`].
const LONG_STRETCH: i64 = 128;
const WORTHWHILE: i64 = 64;

pub(super) struct Schedule {
    /// With fewer, only the scalar loop runs.
    pub least_trips: u32,
    /// The width of each vector loop, and how many groups of trips it does at a time. The widest is first.
    pub stages: Vec<(Ty, u32)>,
}

impl Schedule {
    pub(super) fn widest(&self) -> Ty {
        self.stages[0].0
    }
}

pub(super) struct Costs {
    /// Of what runs once.
    pub entry: u32,
    /// Of one time round a loop of `V128`s.
    pub trip: u32,
    pub most_trips: Option<u64>,
}

/// Each of the header's phis, with a value.
type State = Vec<(ValueId, ValueId)>;

/// The tests and the vector loops. It is not connected to anything yet, and its last two blocks have no ends.
struct Section {
    start: BlockId,
    /// Reached if a test fails.
    skip: BlockId,
    end: BlockId,
    state: State,
    /// How many trips were done, and how many the tests allowed.
    done: ValueId,
    trips: ValueId,
    costs: Costs,
    missing: Option<Op>,
}

/// Builds the simplest section, and takes it away again.
pub(super) fn measure(func: &mut Function, plan: &Plan, unit: &dyn VectorUnit) -> Outcome<Costs> {
    let (values, blocks, header) = (func.values.len(), func.blocks.len(), plan.shape.header);
    let start = |&phi: &ValueId| match entries(func, plan.shape)[..] {
        [only] => (phi, func[phi].args[only]),
        _ => (phi, phi),
    };
    let state: State = func.phis(header).iter().map(start).collect();
    let schedule = Schedule { least_trips: plan.lanes(Ty::V128), stages: vec![(Ty::V128, 1)] };
    let Section { costs, missing, .. } = build(func, plan, unit, &schedule, &state);
    func.values.truncate(values);
    func.blocks.truncate(blocks);
    missing.map_or(Ok(costs), |op| Err(Obstacle::Operation(op).into()))
}

pub(super) fn insert(func: &mut Function, plan: &Plan, unit: &dyn VectorUnit, schedule: &Schedule) {
    let (header, pos) = (plan.shape.header, place_of(func, plan.shape.header));
    let (before, state) = gather_entries(func, plan.shape);
    let landing = func.add_block();
    let entering = match &plan.search {
        Some(search) => insert_search(func, plan, (unit, schedule), search, [before, landing], &state),
        None => {
            let section = build(func, plan, unit, schedule, &state);
            let code = &mut Scalars { func, block: before, pos, cost: 0 };
            code.jump(section.start);
            join(code, landing, &[(section.skip, &state), (section.end, &section.state)])
        }
    };
    Scalars { func, block: landing, pos, cost: 0 }.jump(header);
    entering.into_iter().for_each(|(phi, value)| func[phi].args.push(value));
}

/// The numbers of the header's predecessors that are outside the loop.
fn entries(func: &Function, shape: &Shape) -> Vec<usize> {
    (0..func[shape.header].preds.len()).filter(|&pred| !shape.contains(func[shape.header].preds[pred])).collect()
}

/// Leads the ways into the loop to a new block without an end. Gives it, and what the header's phis would have taken.
fn gather_entries(func: &mut Function, shape: &Shape) -> (BlockId, State) {
    let (header, entries, block) = (shape.header, entries(func, shape), func.add_block());
    let code = &mut Scalars { pos: place_of(func, header), func, block, cost: 0 };
    let mut state = State::new();
    for phi in code.func.phis(header).to_vec() {
        let args: Vec<ValueId> = entries.iter().map(|&pred| code.func[phi].args[pred]).collect();
        state.push((phi, if args.iter().all(|&arg| arg == args[0]) { args[0] } else { code.phi(block, &args) }));
    }
    for &pred in &entries {
        let from = func[header].preds[pred];
        *func[from].succs.iter_mut().find(|succ| **succ == header).expect("an edge is listed at both ends") = block;
        func[block].preds.push(from);
    }
    for &pred in entries.iter().rev() {
        func[header].preds.remove(pred);
        func.edit_phis(header, |args| _ = args.remove(pred));
    }
    (block, state)
}

/// Ends each block with a jump to `to`, and merges their states there.
fn join(code: &mut Scalars, to: BlockId, incoming: &[(BlockId, &State)]) -> State {
    for &(block, _) in incoming {
        code.block = block;
        code.jump(to);
    }
    let merge = |(index, &(phi, _)): (usize, &(ValueId, ValueId))| {
        (phi, code.phi(to, &incoming.iter().map(|(_, state)| state[index].1).collect::<Vec<_>>()))
    };
    incoming[0].1.iter().enumerate().map(merge).collect()
}

fn build(func: &mut Function, plan: &Plan, unit: &dyn VectorUnit, schedule: &Schedule, state: &State) -> Section {
    let (pos, [start, skip]) = (place_of(func, plan.shape.header), [(); 2].map(|()| func.add_block()));
    let (code, first) = (&mut Scalars { func, block: start, pos, cost: 0 }, &mut Trip::new(plan, state));
    let mut guard = Guard { code, trip: first, skip, most_trips: None };
    let trips = guard.count_trips(if plan.search.is_some() { FIRST_STRETCH + 1 } else { schedule.least_trips });
    let allowed = plan.search.as_ref().map_or(trips, |search| guard.stay_on_pages(trips, search.has_side_path));
    guard.rule_out_overlaps(allowed, plan.lanes(schedule.widest()));
    let most_trips = guard.most_trips;

    let totals = plan.reductions.iter().map(|reduction| first.get(code, reduction.phi)).collect();
    let mut progress = Progress { done: code.constant(Ty::I64, 0), memory: first.get(code, plan.memory), totals };
    let (mut trip, mut missing) = (0, None);
    for &(width, copies) in &schedule.stages {
        let built = Stage { first, unit, width, copies, trips: allowed }.build(code, &progress);
        (progress, trip, missing) = (built.progress, built.cost, missing.or(built.missing));
    }
    let after = |&(phi, value): &(ValueId, ValueId)| {
        let total = plan.reductions.iter().position(|reduction| reduction.phi == phi);
        match (plan.counters.iter().find(|counter| counter.0 == phi), total) {
            (Some(&(_, step)), _) => (phi, code.stepped(value, step, progress.done)),
            (_, Some(total)) => (phi, progress.totals[total]),
            _ => (phi, progress.memory),
        }
    };
    let state = state.iter().map(after).collect();
    let costs = Costs { entry: code.cost, trip, most_trips };
    Section { start, skip, end: code.block, state, done: progress.done, trips, costs, missing }
}

/// Gives the state in `landing`, which heads a loop around both the scalar loop and the vector ones.
fn insert_search(
    func: &mut Function,
    plan: &Plan,
    (unit, schedule): (&dyn VectorUnit, &Schedule),
    search: &Search,
    [before, landing]: [BlockId; 2],
    state: &State,
) -> State {
    let (header, pos) = (plan.shape.header, place_of(func, plan.shape.header));
    let Bound { test, stay, step, must_not_wrap } = search.bound;
    let (counter, limit) = if step > 0 { (test.low, test.high) } else { (test.high, test.low) };
    // Whether a value of the counter passes the test, with another limit.
    let with = |counter, limit| {
        if step > 0 { Order { low: counter, high: limit, ..test } } else { Order { low: limit, high: counter, ..test } }
    };
    let compare = |code: &mut Scalars, order: Order| code.compare(order.op(), order.low, order.high);

    let in_header: State = state.iter().map(|&(phi, _)| (phi, phi)).collect();
    let section = build(func, plan, unit, schedule, &in_header);
    let code = &mut Scalars { func, block: before, pos, cost: 0 };

    // The header runs next in any case, so a copy of it has no effect of its own.
    let mut first = Trip::new(plan, state);
    let values = code.func[header].values.clone();
    for &value in &values[state.len()..values.len() - 1] {
        first.compute(code, value);
    }
    let end = first.get(code, limit);
    // If this wraps around, the scalar loop stops at once. But then too few trips are left for a vector loop.
    let start = first.get(code, counter);
    let mut near = code.with_constant(Op::Add, start, step * i64::from(FIRST_STRETCH));
    if must_not_wrap {
        let is_ahead = compare(code, with(start, near));
        near = code.select(is_ahead, near, end);
    }
    let is_nearer = compare(code, with(near, end));
    let first_stop = code.select(is_nearer, near, end);

    code.block = section.end;
    let mut stretch = code.constant(Ty::I64, NEXT_STRETCH);
    if search.has_side_path {
        let (has_paid, long) = (code.is_at_least(section.done, WORTHWHILE), code.constant(Ty::I64, LONG_STRETCH));
        stretch = code.select(has_paid, stretch, long);
    }
    let until = code.binary(Op::Add, section.done, stretch);
    let (is_nearer, near) = (code.compare(Op::ULt, until, section.trips), code.stepped(counter, step, until));
    let next_stop = code.select(is_nearer, near, end);

    let entering = join(code, landing, &[(before, state), (section.skip, &in_header), (section.end, &section.state)]);
    let stop = code.phi(landing, &[first_stop, end, next_stop]);

    if stay == 1 {
        code.func.swap_successors(header);
    }
    let branch = code.func[header].values.pop().expect("a block has a terminator");
    code.block = header;
    code.func[branch].args[0] = compare(code, with(counter, stop));
    code.func[header].values.push(branch);
    code.block = code.func.split_edge(header, 1);
    let jump = code.func[code.block].values.pop().expect("a block has a terminator");
    let has_ended = compare(code, with(counter, end).negated());
    code.func.reset(jump, Op::If, &[has_ended]);
    code.func[code.block].values.push(jump);
    code.func.add_edge(code.block, section.start);
    code.func[code.block].likely = Likely::First;
    entering
}
