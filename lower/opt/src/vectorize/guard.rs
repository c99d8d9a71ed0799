//! The tests before the vector loops. They work out the first trip's addresses, how many trips are sure to keep to
//! the path, and whether a store would harm another access.
//!
//! Invariant: the first trip's values are computed in the loop's own order, each after the tests that protect it.

use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::expressions::range_of;
use super::linear::{Limit, Order, Step};
use super::plan::Plan;
use super::scalars::Scalars;
use super::streams::{Overlap, Stream};

/// No machine has smaller pages.
const PAGE: i64 = 4096;

/// The loop's values on one trip.
pub(super) struct Trip<'a> {
    pub plan: &'a Plan<'a>,
    values: FxHashMap<ValueId, ValueId>,
}

impl<'a> Trip<'a> {
    /// `phis` has the header's phis, each with its value.
    pub(super) fn new(plan: &'a Plan<'a>, phis: &[(ValueId, ValueId)]) -> Self {
        Self { plan, values: phis.iter().copied().collect() }
    }

    pub(super) fn get(&self, code: &Scalars, value: ValueId) -> ValueId {
        let value = self.plan.shape.resolve(code.func, value);
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn compute(&mut self, code: &mut Scalars, value: ValueId) {
        // The tests show that no store changes what a load here gives.
        let operand =
            |&arg: &ValueId| self.get(code, if code.func[arg].ty == Ty::Mem { self.plan.memory } else { arg });
        let copy = code.copy(value, code.func[value].args.iter().map(operand).collect());
        self.values.insert(value, copy);
    }

    pub(super) fn address_of(&self, code: &Scalars, access: ValueId) -> ValueId {
        self.get(code, code.func[access].args[0])
    }

    /// Where the trip's element starts, as a number.
    fn start_of(&self, code: &mut Scalars, stream: &Stream) -> ValueId {
        let address = self.address_as_number(code, stream.access);
        code.with_constant(Op::Add, address, -stream.offset)
    }

    fn address_as_number(&self, code: &mut Scalars, access: ValueId) -> ValueId {
        let args = [self.address_of(code, access), self.get(code, self.plan.memory)];
        code.op(Op::PtrToInt, Ty::I64, &args)
    }
}

pub(super) struct Guard<'a, 'f> {
    pub code: &'a mut Scalars<'f>,
    pub trip: &'a mut Trip<'f>,
    /// Where a failed test leads.
    pub skip: BlockId,
    /// No run of the loop has more trips.
    pub most_trips: Option<u64>,
}

impl Guard<'_, '_> {
    fn require(&mut self, condition: ValueId, holds: bool) {
        self.code.go_on_if(condition, holds, self.skip, Likely::First);
    }

    /// Gives the number of trips that keep to the path unless an element says otherwise. It is at least `least`.
    pub(super) fn count_trips(&mut self, least: u32) -> ValueId {
        let plan = self.trip.plan;
        let mut is_filtered = plan.search.is_some();
        for &step in &plan.first_trip {
            match step {
                Step::Compute(value) => self.trip.compute(self.code, value),
                Step::Require(condition, holds) => {
                    is_filtered = is_filtered || self.filter_short_loops(condition, holds, least).is_some();
                    self.require(self.trip.get(self.code, condition), holds);
                }
                Step::RequireNotNil(value) | Step::RequireNegative(value) => {
                    let value = self.trip.get(self.code, value);
                    let zero = self.code.constant(self.code.func[value].ty, 0);
                    let op = if matches!(step, Step::RequireNotNil(_)) { Op::Ne } else { Op::SLt };
                    let holds = self.code.compare(op, value, zero);
                    self.require(holds, true);
                }
            }
        }
        let further: Vec<ValueId> = plan.limits.iter().map(|&limit| self.further_trips(limit)).collect();
        let known = further.iter().filter_map(|&trips| self.code.known(trips));
        self.most_trips = known.map(|trips| (trips as u64).saturating_add(1)).chain(self.most_trips).min();
        let further = further.into_iter().reduce(|a, b| self.code.min(a, b)).expect("a plan has a limit");
        // If this wraps around, the scalar loop runs. A gap above the last trip's fields may lie outside the slice.
        let trips = self.code.with_constant(Op::Add, further, (!plan.streams.iter().any(Stream::has_gap)).into());
        let is_enough = self.code.is_at_least(trips, least.into());
        self.require(is_enough, true);
        trips
    }

    /// Sends a short loop on its way with one comparison. That may overflow, so it proves nothing.
    fn filter_short_loops(&mut self, condition: ValueId, holds: bool, least: u32) -> Option<()> {
        let order = Order::of(self.code.func, condition, holds)?;
        let closing = self.trip.plan.limits.iter().find_map(|limit| match *limit {
            Limit::Order { order: own, closing } if own == order => Some(closing),
            _ => None,
        })?;
        let (low, high) = (self.trip.get(self.code, order.low), self.trip.get(self.code, order.high));
        let later = self.code.with_constant(Op::Add, low, closing * i64::from(least - 1));
        let is_long = self.code.compare(order.op(), later, high);
        // The vector code goes out of line, and its needs for registers count for little.
        self.code.go_on_if(is_long, true, self.skip, Likely::Second);
        Some(())
    }

    /// For how many trips after the first a limit holds, as an `I64` without a sign.
    fn further_trips(&mut self, limit: Limit) -> ValueId {
        let (code, trip) = (&mut *self.code, &*self.trip);
        let (room, closing) = match limit {
            Limit::Order { order, closing } => {
                let (low, high) = (trip.get(code, order.low), trip.get(code, order.high));
                if let Some(end) = code.known(high).filter(|&end| !order.is_signed && end >= 0) {
                    let most = (end as u64).saturating_sub(order.is_strict.into()) / closing as u64 + 1;
                    self.most_trips = Some(self.most_trips.map_or(most, |other| other.min(most)));
                }
                let gap = code.binary(Op::Sub, high, low);
                (code.with_constant(Op::Add, gap, -i64::from(order.is_strict)), closing)
            }
            Limit::Unequal { behind, ahead, closing } => {
                let gap = code.binary(Op::Sub, trip.get(code, ahead), trip.get(code, behind));
                (code.with_constant(Op::Add, gap, -1), closing)
            }
            Limit::Negative { value, closing } => (code.op(Op::Not, Ty::I64, &[trip.get(code, value)]), closing),
            Limit::InRange { value, step, is_signed } => {
                let value = trip.get(code, value);
                let ty = code.func[value].ty;
                let (lowest, highest) = range_of(ty, is_signed);
                let end = code.constant(ty, if step > 0 { highest } else { lowest } as i64);
                let [ahead, behind] = if step > 0 { [end, value] } else { [value, end] };
                (code.binary(Op::Sub, ahead, behind), step.abs())
            }
        };
        let room = code.resize(room, false, Ty::I64);
        code.divided(room, closing)
    }

    /// Keeps a search to the pages that the scalar loop is sure to read. With `unsafe`, a length may promise more
    /// than is there, and only the element that ends the search keeps the loop from a fault.
    pub(super) fn stay_on_pages(&mut self, mut trips: ValueId, has_side_path: bool) -> ValueId {
        let (code, trip) = (&mut *self.code, &*self.trip);
        for stream in &trip.plan.streams {
            // Either the first trip reads its element before it can leave, or the trip before has read its own.
            let (address, size) = (trip.start_of(code, stream), i64::from(stream.size));
            let bytes = if stream.descends {
                let end = code.with_constant(Op::Add, address, size);
                let start = code.with_constant(Op::And, if has_side_path { address } else { end }, -PAGE);
                code.binary(Op::Sub, end, start)
            } else {
                let read = code.with_constant(Op::Add, address, -i64::from(!has_side_path));
                let last = code.with_constant(Op::Or, read, PAGE - 1);
                let gap = code.binary(Op::Sub, last, address);
                code.with_constant(Op::Add, gap, 1)
            };
            let room = code.divided(bytes, size);
            trips = code.min(trips, room);
        }
        trips
    }

    pub(super) fn rule_out_overlaps(&mut self, trips: ValueId, lanes: u32) {
        let plan = self.trip.plan;
        for &overlap in &plan.overlaps {
            // Harmful is `low < distance < high`.
            let (distance, low, high) = match overlap {
                Overlap::Distance { stored, other, margin } => {
                    let stream = &plan.streams[stored];
                    let [a, b] = [stored, other].map(|it| self.trip.start_of(self.code, &plan.streams[it]));
                    let [ahead, behind] = if stream.descends { [b, a] } else { [a, b] };
                    let (low, high) = margin.harmful(stream.size, lanes);
                    let [low, high] = [low, high].map(|bytes| self.code.constant(Ty::I64, bytes));
                    (self.code.binary(Op::Sub, ahead, behind), low, high)
                }
                Overlap::Streams { stored, other } => {
                    let other = self.extent(other, trips);
                    self.against(stored, trips, other)
                }
                Overlap::Load { stored, load } => {
                    let size = self.code.constant(Ty::I64, self.code.func[load].ty.size().into());
                    let other = (self.trip.address_as_number(self.code, load), size);
                    self.against(stored, trips, other)
                }
            };
            let first = self.code.with_constant(Op::Add, low, 1);
            let [distance, count] = [distance, high].map(|it| self.code.binary(Op::Sub, it, first));
            let is_harmless = self.code.compare(Op::ULe, count, distance);
            self.require(is_harmless, true);
        }
    }

    /// The distance of a stream's extent from another, and the two distances between which they meet.
    fn against(&mut self, stream: usize, trips: ValueId, other: (ValueId, ValueId)) -> (ValueId, ValueId, ValueId) {
        let (start, size) = self.extent(stream, trips);
        (self.code.binary(Op::Sub, start, other.0), self.code.op(Op::Neg, Ty::I64, &[size]), other.1)
    }

    /// The lowest address and the number of bytes that so many trips touch.
    fn extent(&mut self, stream: usize, trips: ValueId) -> (ValueId, ValueId) {
        let stream = &self.trip.plan.streams[stream];
        let (first, size) = (self.trip.start_of(self.code, stream), i64::from(stream.size));
        let bytes = self.code.times(trips, size);
        if !stream.descends {
            return (first, bytes);
        }
        let end = self.code.with_constant(Op::Add, first, size);
        (self.code.binary(Op::Sub, end, bytes), bytes)
    }
}
