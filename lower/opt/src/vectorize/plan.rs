//! Works out what one trip of a loop does, and what must be so for several to run at once.
//!
//! Invariant: vector code writes only what the scalar loop would write. It may read an element that the scalar loop
//! would skip, but only one that lies within its slice, and in a search only on a page that the scalar loop reads.

use ingot_ssa::{Function, Ty, ValueId, VectorUnit};

use super::expressions::{Expressions, Id};
use super::linear::{Limit, Step};
use super::obstacle::{Obstacle, Outcome};
use super::reading::Reader;
use super::reductions::Reduction;
use super::shape::Shape;
use super::streams::{Overlap, Stream};
use super::survey::{Bound, Survey};

/// What a trip leaves in a stream.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub stream: usize,
    pub value: Id,
    /// `None` if every trip stores.
    pub condition: Option<Id>,
}

/// A loop that may leave its path because of what it reads.
pub(super) struct Search {
    pub leaves: Id,
    pub bound: Bound,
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
    pub stores: Vec<Store>,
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

impl<'a> Plan<'a> {
    pub(super) fn new(func: &Function, shape: &'a Shape, unit: &dyn VectorUnit) -> Outcome<Self> {
        let mut survey = Survey::of(func, shape)?;
        let bound = survey.bound_of_search()?;
        let (phis, streams) = (func.phis(shape.header).iter().copied(), &survey.streams.all);
        let mut reader = Reader::new(&survey, unit);
        let carried = phis.clone().filter(|&phi| func[phi].ty != Ty::Mem && survey.counters.step_of(phi).is_none());
        let reductions = carried.map(|phi| Reduction::find(&mut reader, phi)).collect::<Outcome<Vec<_>>>()?;
        let stored = (0..streams.len()).filter(|&stream| streams[stream].is_stored);
        let stores = stored.map(|stream| reader.store(stream)).collect::<Outcome<Vec<_>>>()?;
        let search = match bound {
            Some(bound) => Some(Search { leaves: reader.leaves()?, bound, has_side_path: shape.has_side_path(func) }),
            None => None,
        };
        let expressions = reader.expressions;
        let results = stores.iter().flat_map(|store| store.condition.into_iter().chain([store.value]));
        let results = results.chain(search.as_ref().map(|search| search.leaves));
        if let Some(phi) = results.clone().find_map(|result| expressions[result].carried) {
            return Err(Obstacle::Carried.at(phi));
        }
        survey.check_reads(|stream| stores.iter().any(|store| store.stream == stream && store.condition.is_none()))?;

        let narrowest = expressions.narrowest(results.chain(reductions.iter().flat_map(Reduction::operands)));
        let (overlaps, most_lanes) = survey.streams.overlaps(func, &survey.fixed_loads, Ty::V128.size() / narrowest)?;
        let first = &func[streams[0].access];
        let memory = phis.clone().find(|&phi| func[phi].ty == Ty::Mem);
        Ok(Self {
            shape,
            counters: survey.counters.steps.to_vec(),
            first_trip: survey.counters.first_trip,
            limits: survey.counters.limits,
            streams: survey.streams.all,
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
