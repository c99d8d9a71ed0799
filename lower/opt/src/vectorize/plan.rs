//! Works out what one trip of a loop does, and what must be so for several to run at once.
//!
//! Invariant: vector code writes only what the scalar loop would write. It may read an element that the scalar loop
//! would skip, but only one that lies within its slice, and in a search only on a page that the scalar loop reads.

use ingot_ssa::{FuncFlags, Function, Op, OpFlags, OpTable, Ty, ValueId, VectorUnit};

use super::expressions::{Expressions, Id};
use super::linear::{Change, Counters, Limit, Linear, Order, Step};
use super::obstacle::{Obstacle, Outcome};
use super::reading::Reader;
use super::reductions::Reduction;
use super::shape::{Edge, Shape};
use crate::address::Span;

/// Sets of streams are masks of 32 bits.
const MOST_STREAMS: usize = 16;
const MOST_OVERLAP_TESTS: usize = 16;

/// Neighbouring elements, of which each trip reads or writes the next.
#[derive(Clone)]
pub(super) struct Stream {
    /// The first load or store of it.
    pub access: ValueId,
    linear: Linear,
    pub size: u32,
    pub descends: bool,
    is_stored: bool,
    /// Every whole trip reads or writes it.
    is_certain: bool,
    /// The streams that a trip may have stored to before it loads from this one.
    loaded_after: u32,
}

/// What a store might harm.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    /// Two streams in step. It is harmful if the stored one is ahead by less than a vector's trips, unless it is
    /// behind by at least `margin`.
    Distance {
        stored: usize,
        other: usize,
        margin: Margin,
    },
    Streams {
        stored: usize,
        other: usize,
    },
    /// A load that is taken to give the same on every trip.
    Load {
        stored: usize,
        load: ValueId,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Margin {
    /// The other is read before the store.
    Nothing,
    /// The other is read after the store, but vector code reads it first.
    Element,
    /// The other is stored too.
    Vector,
}

impl Margin {
    /// The harmful distances, in bytes, both ends left out.
    pub(super) fn harmful(self, size: u32, lanes: u32) -> (i64, i64) {
        let elements = [0, 1, lanes][self as usize];
        (-i64::from(elements * size), i64::from(lanes * size))
    }
}

/// A loop that may leave its path because of what it reads.
pub(super) struct Search {
    pub leaves: Id,
    /// The header's test for going on, and which of its successors does.
    pub test: Order,
    pub stay: usize,
    /// That of the side of the test that is not fixed: the low one if it rises.
    pub step: i64,
    /// The trip before the first may have gone another way, and read nothing.
    pub has_side_path: bool,
}

pub(super) struct Plan<'a> {
    pub shape: &'a Shape,
    pub counters: Vec<(ValueId, i64)>,
    pub first_trip: Vec<Step>,
    pub limits: Vec<Limit>,
    pub streams: Vec<Stream>,
    pub overlaps: Vec<Overlap>,
    pub expressions: Expressions,
    /// Each stream with what a trip leaves in it.
    pub stores: Vec<(usize, Id)>,
    pub reductions: Vec<Reduction>,
    pub search: Option<Search>,
    /// The state of memory in the header.
    pub memory: ValueId,
    /// The smallest size of anything that is kept in lanes.
    pub narrowest: u32,
    /// More trips at once would meet a store's effect too late.
    pub most_lanes: u32,
    pub scalar_cost: u32,
}

/// The first look at a loop: each value once, in order.
pub(super) struct Survey<'a> {
    pub func: &'a Function,
    pub shape: &'a Shape,
    pub counters: Counters<'a>,
    pub streams: Vec<Stream>,
    /// Each load and store of a stream, with the stream and its place in the path.
    pub accesses: Vec<(ValueId, usize, usize)>,
    fixed_loads: Vec<ValueId>,
    /// The first branch that leaves the path because of what the trip has read.
    exit: Option<ValueId>,
    /// The first operation that could fault, and that a trip may not come to.
    late_risk: Option<ValueId>,
    cost: u32,
}

impl<'a> Plan<'a> {
    pub(super) fn new(func: &Function, shape: &'a Shape, unit: &dyn VectorUnit) -> Outcome<Self> {
        let survey = &mut Survey::of(func, shape)?;
        let bound = survey.exit.map(|exit| survey.bound_of_search(exit)).transpose()?;
        let mut reader = Reader::new(survey, unit);
        let carried = func.phis(shape.header).iter().copied();
        let carried = carried.filter(|&phi| func[phi].ty != Ty::Mem && survey.counters.step_of(phi).is_none());
        let reductions = carried.map(|phi| Reduction::find(&mut reader, phi)).collect::<Outcome<Vec<_>>>()?;
        let stored = (0..survey.streams.len()).filter(|&stream| survey.streams[stream].is_stored);
        let stores = stored.map(|stream| Ok((stream, reader.stored(stream)?))).collect::<Outcome<Vec<_>>>()?;
        let has_side_path = shape.has_side_path(func);
        let search = match bound {
            Some((test, stay, step)) => Some(Search { leaves: reader.leaves()?, test, stay, step, has_side_path }),
            None => None,
        };
        let expressions = reader.finish();
        let results = || stores.iter().map(|store| store.1).chain(search.as_ref().map(|search| search.leaves));
        if let Some(phi) = results().find_map(|result| expressions[result].carried) {
            return Err(Obstacle::Carried.at(phi));
        }
        survey.check_uncertain_loads()?;

        let narrowest = expressions.narrowest(results().chain(reductions.iter().flat_map(Reduction::operands)));
        let (overlaps, most_lanes) = survey.overlaps(Ty::V128.size() / narrowest)?;
        let first = &func[survey.streams[0].access];
        let memory = func.phis(shape.header).iter().copied().find(|&phi| func[phi].ty == Ty::Mem);
        Ok(Self {
            shape,
            counters: survey.counters.steps.to_vec(),
            first_trip: std::mem::take(&mut survey.counters.first_trip),
            limits: std::mem::take(&mut survey.counters.limits),
            streams: std::mem::take(&mut survey.streams),
            overlaps,
            expressions,
            stores,
            reductions,
            search,
            memory: memory.unwrap_or_else(|| shape.resolve(func, first.args[first.args.len() - 1])),
            narrowest,
            most_lanes,
            scalar_cost: survey.cost,
        })
    }

    /// How many trips one vector of this type stands for.
    pub(super) fn lanes(&self, width: Ty) -> u32 {
        width.size() / self.narrowest
    }
}

impl<'a> Survey<'a> {
    fn of(func: &'a Function, shape: &'a Shape) -> Outcome<Self> {
        let mut survey = Self {
            func,
            shape,
            counters: Counters::new(func, shape),
            streams: Vec::new(),
            accesses: Vec::new(),
            fixed_loads: Vec::new(),
            exit: None,
            late_risk: None,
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
        if survey.streams.is_empty() {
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
        let change = match value.op {
            Op::Phi => Change::Varying,
            _ => {
                operands.map(|index| self.counters.change(self.counters.arg(id, index))).max().unwrap_or(Change::Never)
            }
        };
        let flags = OpTable::GENERIC.info(value.op).flags;
        let change = match value.op {
            Op::Jump | Op::Copy => return Ok(()),
            Op::If => return self.branch(id, place, change),
            Op::Check | Op::CheckBounds => {
                self.cost += 1;
                return self.counters.assume(self.counters.arg(id, 0), true).ok_or(Obstacle::Check.at(id));
            }
            Op::NilCheck => {
                self.counters.address(value.args[0]).ok_or(Obstacle::Pointers.at(id))?;
                self.counters.first_trip.push(Step::RequireNotNil(value.args[0]));
                return Ok(());
            }
            Op::Load if change == Change::Never => {
                let is_variable = matches!(self.func[value.args[0]].op, Op::Addr | Op::SlotAddr);
                if !is_variable {
                    self.note_risk(id, place)?;
                }
                self.fixed_loads.push(id);
                self.cost += 1;
                change
            }
            Op::Load | Op::Store => self.access(id, place, stored).map(|()| Change::Varying)?,
            Op::Phi => change,
            op if flags.intersects(OpFlags::MEMORY | OpFlags::FIXED) || value.ty == Ty::Void => {
                return Err(Obstacle::Operation(op).at(id));
            }
            Op::OffPtr | Op::AddPtr => change,
            _ if flags.contains(OpFlags::GUARDED) && change != Change::Varying => {
                self.note_risk(id, place).map(|()| change)?
            }
            _ => change,
        };
        self.counters.note(id, change);
        match (change, value.op) {
            (Change::Varying, Op::Phi | Op::Trunc | Op::ZExt | Op::SExt | Op::FRounded) => {}
            (Change::Varying, op) => self.cost += cost_of(op),
            _ => self.counters.first_trip.push(Step::Compute(id)),
        }
        Ok(())
    }

    /// For what the tests compute once, though it could fault where the scalar loop would not have come to it.
    fn note_risk(&mut self, id: ValueId, place: usize) -> Outcome<()> {
        if self.exit.is_some() {
            self.late_risk.get_or_insert(id);
        }
        match self.func[id].op {
            _ if self.shape.is_on_spine(place) => Ok(()),
            Op::Load => Err(Obstacle::ConditionalLoad.at(id)),
            op => Err(Obstacle::Operation(op).at(id)),
        }
    }

    fn branch(&mut self, id: ValueId, place: usize, change: Change) -> Outcome<()> {
        let off = self.shape.edges[place].iter().position(|&edge| edge == Edge::Off);
        match off {
            Some(off) if change != Change::Varying => {
                return self.counters.assume(self.counters.arg(id, 0), off == 1).ok_or(Obstacle::UnknownTrips.at(id));
            }
            Some(_) => _ = self.exit.get_or_insert(id),
            None => {}
        }
        self.cost += 1;
        Ok(())
    }

    fn access(&mut self, id: ValueId, place: usize, stored: &mut u32) -> Outcome<()> {
        let (value, is_store) = (&self.func[id], self.func[id].op == Op::Store);
        let ty = if is_store { self.func[value.args[1]].ty } else { value.ty };
        if ty == Ty::Ptr {
            return Err(Obstacle::Pointers.at(id));
        }
        let linear = self.counters.address(value.args[0]).ok_or(Obstacle::Scattered.at(id))?;
        let (size, descends) = (ty.size(), linear.step < 0);
        if linear.step.abs() != i64::from(size) {
            return Err(Obstacle::Stride(linear.step).at(id));
        }
        let known = self.streams.iter().position(|stream| stream.linear == linear);
        let number = known.unwrap_or(self.streams.len());
        if number == MOST_STREAMS {
            return Err(Obstacle::TooLarge.into());
        }
        if known.is_none() {
            let (is_stored, is_certain) = (false, false);
            self.streams.push(Stream { access: id, linear, size, descends, is_stored, is_certain, loaded_after: 0 });
        }
        if !is_store && (self.exit.is_some() || !self.shape.is_on_spine(place)) {
            self.late_risk.get_or_insert(id);
        }
        let stream = &mut self.streams[number];
        // A stream that some way does not store to is refused later.
        stream.is_certain |= is_store || self.shape.is_on_spine(place);
        if is_store {
            (stream.is_stored, *stored) = (true, *stored | 1 << number);
        } else if *stored >> number & 1 != 0 {
            return Err(Obstacle::Dependence.at(id));
        } else {
            stream.loaded_after |= *stored;
        }
        self.accesses.push((id, number, place));
        Ok(())
    }

    /// A search starts out scalar, and is stopped through the header's test. Gives that as [`Search`] has it.
    fn bound_of_search(&mut self, exit: ValueId) -> Outcome<(Order, usize, i64)> {
        let (func, header) = (self.func, self.shape.header);
        // After a trip along the path it is known to be safe. After any other it is not.
        if let Some(risk) = self.late_risk.filter(|_| self.shape.has_side_path(func)) {
            return Err(Obstacle::ConditionalLoad.at(risk));
        }
        let mut bound = || {
            let stay = 1 - self.shape.edges[0].iter().position(|&edge| edge == Edge::Off)?;
            let test = Order::of(func, func.arg(func.terminator(header), 0), stay == 0)?;
            let (step, limit) = match (self.counters.number(test.low)?.step, self.counters.number(test.high)?.step) {
                (step @ 1.., 0) => (step, test.high),
                (0, step @ ..0) => (step, test.low),
                _ => return None,
            };
            let writes =
                func[header].values.iter().any(|&value| func[value].ty == Ty::Mem && func[value].op != Op::Phi);
            let is_wide = func[limit].ty.size() >= 4 && step.abs() <= 64;
            (self.is_fixed(limit, 8) && is_wide && !writes).then_some((test, stay, step))
        };
        bound().ok_or(Obstacle::UnknownTrips.at(exit))
    }

    /// Whether the value is the same on all trips, even those that leave the path or store anywhere.
    fn is_fixed(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.func[id];
        !self.shape.contains(value.block)
            || value.op != Op::Phi && depth > 0 && value.args.iter().all(|&arg| self.is_fixed(arg, depth - 1))
    }

    /// A load that only some trips make has had its check assumed, or lost it to range analysis. That is as good,
    /// unless the analysis learned from a branch that vector code ignores.
    fn check_uncertain_loads(&self) -> Outcome<()> {
        let func = self.func;
        let Some(stream) = self.streams.iter().find(|stream| !stream.is_certain) else { return Ok(()) };
        let mut flags = func.inlined.iter().map(|frame| frame.flags).chain([func.flags]);
        let is_raw = flags.any(|flags| flags.contains(FuncFlags::RAW_POINTERS));
        let forks = self.shape.path.iter().zip(&self.shape.edges);
        let mut forks = forks.filter(|(_, edges)| edges.len() == 2 && !edges.contains(&Edge::Off));
        let is_ignorable = forks.all(|(&block, _)| self.is_only_about_elements(func.arg(func.terminator(block), 0), 6));
        if is_raw || self.exit.is_some() || !is_ignorable {
            return Err(Obstacle::ConditionalLoad.at(stream.access));
        }
        Ok(())
    }

    /// Whether the value is made of nothing but elements, constants and floats, none of which bounds an index.
    fn is_only_about_elements(&self, id: ValueId, depth: u32) -> bool {
        let value = &self.func[id];
        match (self.counters.change(id), value.op) {
            (_, Op::Const) => true,
            (Change::Varying, Op::Load | Op::FEq | Op::FNe | Op::FLt | Op::FLe) => true,
            (Change::Varying, op) if op != Op::Phi && depth > 0 => {
                (0..value.args.len()).all(|index| self.is_only_about_elements(self.counters.arg(id, index), depth - 1))
            }
            _ => false,
        }
    }

    /// The overlaps to test for, and the most trips that may run at once, which is at least `lanes`.
    fn overlaps(&self, lanes: u32) -> Outcome<(Vec<Overlap>, u32)> {
        let func = self.func;
        let may_meet = |a: ValueId, b: ValueId| {
            let [a, b] = [a, b].map(|access| Span::at(func, func[access].args[0], 1));
            a.base == b.base || a.may_overlap(&b, func)
        };
        let (mut overlaps, mut most_lanes) = (Vec::new(), u32::MAX);
        for (stored, first) in self.streams.iter().enumerate().filter(|(_, stream)| stream.is_stored) {
            let loads = self.fixed_loads.iter().filter(|&&load| may_meet(first.access, load));
            overlaps.extend(loads.map(|&load| Overlap::Load { stored, load }));
            for (other, second) in self.streams.iter().enumerate() {
                if second.is_stored && other <= stored || !may_meet(first.access, second.access) {
                    continue;
                }
                let margin = match second.loaded_after >> stored & 1 {
                    _ if second.is_stored => Margin::Vector,
                    0 => Margin::Nothing,
                    _ => Margin::Element,
                };
                if first.linear.step != second.linear.step {
                    overlaps.push(Overlap::Streams { stored, other });
                } else if first.linear.terms != second.linear.terms {
                    overlaps.push(Overlap::Distance { stored, other, margin });
                } else {
                    let distance = first.linear.constant.wrapping_sub(second.linear.constant);
                    let distance = if first.descends { distance.wrapping_neg() } else { distance };
                    let is_harmful = |lanes| {
                        let (low, high) = margin.harmful(first.size, lanes);
                        low < distance && distance < high
                    };
                    if is_harmful(lanes) {
                        return Err(Obstacle::Dependence.at(first.access));
                    }
                    most_lanes = if is_harmful(2 * lanes) { lanes } else { most_lanes };
                }
            }
        }
        if overlaps.len() > MOST_OVERLAP_TESTS {
            return Err(Obstacle::ManyOverlaps.into());
        }
        Ok((overlaps, most_lanes))
    }
}

/// In simple operations. A vector costs as much as a scalar.
pub(super) fn cost_of(op: Op) -> u32 {
    if matches!(op, Op::FDiv | Op::FSqrt | Op::VFDiv | Op::VFSqrt) { 4 } else { 1 }
}
