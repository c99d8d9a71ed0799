//! The first look at a loop: how each value changes, which tests can be made ahead, and what may be read early.

use ingot_ssa::{BoundsKind, FuncFlags, Function, Op, OpFlags, OpTable, Ty, ValueId};

use super::cost_of;
use super::linear::{Change, Counters, Order, Step};
use super::obstacle::{Obstacle, Outcome};
use super::shape::{Edge, Shape};
use super::streams::Streams;
use crate::address::{Base, Span};

/// The header's test for going on, through which a search can be stopped.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub test: Order,
    /// The successor that goes on.
    pub stay: usize,
    /// That of the side of the test that is not fixed: the low one if it rises.
    pub step: i64,
    /// The counter may well wrap around on the way to its first stop, or the vector code needs a trip to have run.
    pub must_not_wrap: bool,
}

pub(super) struct Survey<'a> {
    pub func: &'a Function,
    pub shape: &'a Shape,
    pub counters: Counters<'a>,
    pub streams: Streams,
    /// Those whose address never changes.
    pub fixed_loads: Vec<ValueId>,
    /// The first branch that leaves the path because of what the trip has read.
    exit: Option<ValueId>,
    /// The first operation that could fault, and that a trip may not come to.
    late_risk: Option<ValueId>,
    /// The tests themselves make such an operation.
    has_late_fixed_risk: bool,
    /// Of a scalar trip.
    pub cost: u32,
}

impl<'a> Survey<'a> {
    pub(super) fn of(func: &'a Function, shape: &'a Shape) -> Outcome<Self> {
        let (counters, (streams, fixed_loads)) = (Counters::new(func, shape), Default::default());
        let mut survey = Self {
            func,
            shape,
            counters,
            streams,
            fixed_loads,
            exit: None,
            late_risk: None,
            has_late_fixed_risk: false,
            cost: 0,
        };
        // By place: the streams that may have been stored to on the way there.
        let mut stored = vec![0; shape.path.len()];
        for (place, &block) in shape.path.iter().enumerate() {
            let skipped = if place == 0 { func.phis(block).len() } else { 0 };
            for &value in &func[block].values[skipped..] {
                survey.visit(value, place, &mut stored[place])?;
            }
            for &edge in &shape.edges[place] {
                if let Edge::On(next) = edge {
                    stored[next] |= stored[place];
                }
            }
        }
        survey.counters.confirm_steps().map_err(|phi| Obstacle::Carried.at(phi))?;
        if survey.streams.all.is_empty() {
            return Err(Obstacle::NoElements.into());
        }
        if survey.counters.limits.is_empty() {
            return Err(Obstacle::UnknownTrips.into());
        }
        Ok(survey)
    }

    fn visit(&mut self, id: ValueId, place: usize, stored: &mut u32) -> Outcome<()> {
        let value = &self.func[id];
        let operands = (0..value.args.len()).filter(|&index| self.func[value.args[index]].ty != Ty::Mem);
        let mut change = match value.op {
            Op::Phi => Change::Varying,
            _ => {
                operands.map(|index| self.counters.change(self.counters.arg(id, index))).max().unwrap_or(Change::Never)
            }
        };
        self.cost += self.cost_in_scalar_loop(id, change);
        let flags = OpTable::GENERIC.info(value.op).flags;
        match value.op {
            Op::Jump | Op::Copy => return Ok(()),
            Op::If => return self.branch(id, place, change),
            Op::Check | Op::CheckBounds => {
                return self.counters.assume(self.counters.arg(id, 0), true).ok_or(Obstacle::Check.at(id));
            }
            Op::NilCheck => {
                self.counters.address(value.args[0]).ok_or(Obstacle::Pointers.at(id))?;
                self.counters.first_trip.push(Step::RequireNotNil(value.args[0]));
                return Ok(());
            }
            Op::Load if change == Change::Never => {
                if !matches!(self.func[value.args[0]].op, Op::Addr | Op::SlotAddr) {
                    self.note_risk(id, place)?;
                }
                self.fixed_loads.push(id);
            }
            Op::Load | Op::Store => {
                let address = self.counters.address(value.args[0]).ok_or(Obstacle::Scattered.at(id))?;
                let is_on_spine = self.shape.is_on_spine(place);
                self.streams.add(self.func, id, address, (place, is_on_spine), stored)?;
                if value.op == Op::Load && (self.exit.is_some() || !is_on_spine) {
                    self.late_risk.get_or_insert(id);
                }
                change = Change::Varying;
            }
            Op::Phi | Op::OffPtr | Op::AddPtr => {}
            op if flags.intersects(OpFlags::MEMORY | OpFlags::FIXED) || value.ty == Ty::Void => {
                return Err(Obstacle::Operation(op).at(id));
            }
            _ if flags.contains(OpFlags::GUARDED) && change != Change::Varying => self.note_risk(id, place)?,
            _ => {}
        }
        self.counters.note(id, change);
        if change != Change::Varying {
            self.counters.first_trip.push(Step::Compute(id));
        }
        Ok(())
    }

    fn cost_in_scalar_loop(&self, id: ValueId, change: Change) -> u32 {
        match (change, self.func[id].op) {
            (_, Op::Load | Op::Store | Op::If | Op::Check | Op::CheckBounds) => 1,
            // These are hoisted, or are part of another instruction.
            (Change::Never, _) | (_, Op::Phi | Op::Trunc | Op::ZExt | Op::SExt | Op::FRounded) => 0,
            (Change::Counted, Op::AddPtr | Op::OffPtr | Op::ShlBounded) => 0,
            (Change::Counted, _) if self.func[id].ty == Ty::Bool => 0,
            (_, op) => cost_of(op),
        }
    }

    /// For what the tests compute once, though it could fault where the scalar loop would not have come to it.
    fn note_risk(&mut self, id: ValueId, place: usize) -> Outcome<()> {
        if self.exit.is_some() {
            self.late_risk.get_or_insert(id);
            self.has_late_fixed_risk = true;
        }
        match self.func[id].op {
            _ if self.shape.is_on_spine(place) => Ok(()),
            Op::Load => Err(Obstacle::ConditionalLoad.at(id)),
            op => Err(Obstacle::Operation(op).at(id)),
        }
    }

    fn branch(&mut self, id: ValueId, place: usize, change: Change) -> Outcome<()> {
        let Some(off) = self.shape.edges[place].iter().position(|&edge| edge == Edge::Off) else { return Ok(()) };
        if change == Change::Varying {
            self.exit.get_or_insert(id);
            return Ok(());
        }
        self.counters.assume(self.counters.arg(id, 0), off == 1).ok_or(Obstacle::UnknownTrips.at(id))
    }

    /// `None` if the loop is no search.
    pub(super) fn bound_of_search(&mut self) -> Outcome<Option<Bound>> {
        let Some(exit) = self.exit else { return Ok(None) };
        // After a trip along the path it is known to be safe. After any other it is not.
        if let Some(risk) = self.late_risk.filter(|_| self.shape.has_side_path(self.func)) {
            return Err(Obstacle::ConditionalLoad.at(risk));
        }
        self.bound().map(Some).ok_or(Obstacle::UnknownTrips.at(exit))
    }

    fn bound(&mut self) -> Option<Bound> {
        let (func, header) = (self.func, self.shape.header);
        let stay = 1 - self.shape.edges[0].iter().position(|&edge| edge == Edge::Off)?;
        let test = Order::of(func, func.arg(func.terminator(header), 0), stay == 0)?;
        let (step, limit) = match (self.counters.number(test.low)?.step, self.counters.number(test.high)?.step) {
            (step @ 1.., 0) => (step, test.high),
            (0, step @ ..0) => (step, test.low),
            _ => return None,
        };
        let writes = func[header].values.iter().any(|&value| func[value].ty == Ty::Mem && func[value].op != Op::Phi);
        let has_room = func[limit].ty.size() >= 4 && step.abs() <= 64;
        let leaves = !self.shape.contains(func[header].succs[1 - stay]);
        let must_not_wrap = !test.is_signed || self.has_late_fixed_risk;
        (self.is_fixed(limit, 8) && has_room && leaves && !writes).then_some(Bound { test, stay, step, must_not_wrap })
    }

    /// Whether the value is the same on all trips, even those that leave the path or store anywhere.
    fn is_fixed(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.func[id];
        !self.shape.contains(value.block)
            || value.op != Op::Phi && depth > 0 && value.args.iter().all(|&arg| self.is_fixed(arg, depth - 1))
    }

    /// Makes sure that vectors read nothing outside a slice. `is_filled` says whether every trip stores to a stream.
    pub(super) fn check_reads(&self, is_filled: impl Fn(usize) -> bool) -> Outcome<()> {
        for (number, stream) in self.streams.all.iter().enumerate() {
            // A gap is safe below the fields of a later trip, if that is sure to run.
            if stream.has_gap() && (stream.descends || self.exit.is_some()) {
                return Err(Obstacle::Stride(stream.size.into()).at(stream.access));
            }
            let mut accesses = self.streams.of(number);
            let is_certain = is_filled(number) || accesses.clone().any(|access| self.shape.is_on_spine(access.place));
            if let Some(load) = accesses.find(|access| !access.is_store && !is_certain)
                && (self.exit.is_some() || !self.has_own_check(load.value) && !self.checks_outlast_branches())
            {
                return Err(Obstacle::ConditionalLoad.at(load.value));
            }
        }
        Ok(())
    }

    /// Whether the load is from a slice that the loop does not make, and its check is among those that are assumed.
    fn has_own_check(&self, load: ValueId) -> bool {
        let (func, value) = (self.func, &self.func[load]);
        let is_outside = |id: ValueId| !self.shape.contains(func[id].block);
        let is_whole = matches!(Span::at(func, value.args[0], 1).base, Base::Pointer(base) if is_outside(base));
        let is_its_check = |&check: &ValueId| {
            let check = &func[check];
            // With a constant length, the pointer may be that of an array, and nil.
            let is_length = |length: ValueId| is_outside(length) && func[length].op != Op::Const;
            (check.op, check.pos, check.imm | 1) == (Op::CheckBounds, value.pos, BoundsKind::Index.imm(true))
                && is_length(check.args[2])
        };
        is_whole && func[value.block].values.iter().any(is_its_check)
    }

    /// Whether an access that has lost its check is safe whichever way the trip branches. It is not if range analysis
    /// may have learned from such a branch, or if there never was a check.
    fn checks_outlast_branches(&self) -> bool {
        let func = self.func;
        let mut flags = func.inlined.iter().map(|frame| frame.flags).chain([func.flags]);
        !flags.any(|flags| flags.contains(FuncFlags::RAW_POINTERS))
            && self.shape.forks(func).all(|condition| self.is_only_about_elements(condition, 6))
    }

    /// Whether the value is made of nothing but elements, constants and floats, none of which bounds an index.
    fn is_only_about_elements(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.func[id];
        match (self.counters.change(id), value.op) {
            (_, Op::Const) | (Change::Varying, Op::Load | Op::FEq | Op::FNe | Op::FLt | Op::FLe) => true,
            (Change::Varying, op) if op != Op::Phi && depth > 0 => {
                (0..value.args.len()).all(|index| self.is_only_about_elements(self.counters.arg(id, index), depth - 1))
            }
            _ => false,
        }
    }
}
