//! Why a loop stays scalar.

use ingot_ssa::{Op, ValueId};

use crate::trail::Trail;

/// What became of one loop.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// That of the loop's test.
    pub place: Trail,
    /// How many trips run at once, or what stopped that.
    pub outcome: Result<u32, Obstacle>,
    /// The operation that the obstacle is about.
    pub culprit: Option<Trail>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Obstacle {
    NoVectorUnit,
    TurnedOff,
    /// No variable steps by a constant.
    NoCounter,
    /// No test of a counter tells how many trips are left.
    UnknownTrips,
    TooLarge,
    InnerLoop,
    Call,
    /// It reads and writes no element of anything.
    NoElements,
    Pointers,
    /// An address that does not follow from the counters.
    Scattered,
    /// An access that moves by this many bytes on each trip, and skips some that vectors cannot.
    Stride(i64),
    /// A check whose outcome depends on the elements.
    Check,
    ConditionalLoad,
    ConditionalStore,
    /// A store that a nearby trip reads or overwrites.
    Dependence,
    /// Too many accesses would have to be tested for overlap.
    ManyOverlaps,
    /// A variable that goes from trip to trip, and is neither a counter nor a total.
    Carried,
    /// A total of floats, whose order matters.
    FloatOrder,
    /// A scalar operation that has no vector form, or a vector one that the machine lacks.
    Operation(Op),
    /// The costs of the same trips, in operations.
    Unprofitable {
        vector: u32,
        scalar: u32,
    },
    Short {
        trips: u32,
        needed: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub obstacle: Obstacle,
    pub culprit: Option<ValueId>,
}

pub(super) type Outcome<T> = Result<T, Refusal>;

impl Obstacle {
    pub(super) fn at(self, culprit: ValueId) -> Refusal {
        Refusal { obstacle: self, culprit: Some(culprit) }
    }
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, culprit: None }
    }
}
