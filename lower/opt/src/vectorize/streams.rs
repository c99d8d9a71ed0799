//! Sorts a loop's accesses into streams, and finds which of those a store might harm.

use ingot_ssa::{Function, Op, Ty, ValueId};

use super::linear::Linear;
use super::obstacle::{Obstacle, Outcome};
use crate::address::Span;

/// Sets of streams are masks of 32 bits.
const MOST_STREAMS: usize = 16;
const MOST_OVERLAP_TESTS: usize = 16;

/// Neighbouring elements, of which each trip reads or writes the next. Where trips take a few fields each, as they do
/// of a pixel, an element is all that lies between one trip's lowest field and the next one's.
pub(super) struct Stream {
    /// The first load or store of it, and how far into the element that is.
    pub access: ValueId,
    pub offset: i64,
    /// Of the element's start.
    linear: Linear,
    pub size: u32,
    pub descends: bool,
    pub has_fields: bool,
    /// How far from the element's start the accesses reach.
    reach: i64,
    pub is_stored: bool,
    /// The streams that a trip may have stored to before it loads from this one.
    loaded_after: u32,
}

impl Stream {
    /// Whether a vector takes in bytes above the last trip's fields.
    pub(super) fn has_gap(&self) -> bool {
        self.reach < self.size.into()
    }
}

pub(super) struct Access {
    pub value: ValueId,
    pub is_store: bool,
    /// What it reads or writes.
    pub ty: Ty,
    pub stream: usize,
    /// In the path.
    pub place: usize,
    /// That of its address.
    constant: i64,
}

/// What a store might harm.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    /// Two streams in step.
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

/// A store harms a stream that it is ahead of by less than a vector, or behind by less than this.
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

#[derive(Default)]
pub(super) struct Streams {
    pub all: Vec<Stream>,
    /// In the path's order.
    pub accesses: Vec<Access>,
}

impl Streams {
    /// Takes in a load or a store. `stored` has the streams that may have been stored to on the way there.
    pub(super) fn add(
        &mut self,
        func: &Function,
        value: ValueId,
        address: Linear,
        (place, is_on_spine): (usize, bool),
        stored: &mut u32,
    ) -> Outcome<()> {
        let is_store = func[value].op == Op::Store;
        let ty = if is_store { func[func[value].args[1]].ty } else { func[value].ty };
        let (size, constant, own) = (address.step.abs(), address.constant, i64::from(ty.size()));
        let has_fields = own < size;
        if ty == Ty::Ptr {
            return Err(Obstacle::Pointers.at(value));
        }
        if own > size || !matches!(size, 1 | 2 | 4 | 8) || has_fields && !is_on_spine {
            return Err(Obstacle::Stride(address.step).at(value));
        }
        let is_its = |stream: &Stream| {
            let offset = i128::from(constant) - i128::from(stream.linear.constant);
            (stream.linear.step, &stream.linear.terms, stream.has_fields) == (address.step, &address.terms, has_fields)
                && (offset + i128::from(own)).max(stream.reach.into()) - offset.min(0) <= size.into()
        };
        let number = self.all.iter().position(is_its).unwrap_or(self.all.len());
        if number == MOST_STREAMS {
            return Err(Obstacle::TooLarge.into());
        }
        if number == self.all.len() {
            self.all.push(Stream {
                access: value,
                offset: 0,
                size: size as u32,
                descends: address.step < 0,
                linear: address,
                has_fields,
                reach: 0,
                is_stored: false,
                loaded_after: 0,
            });
        }
        let stream = &mut self.all[number];
        let lowered = (stream.linear.constant - constant).max(0);
        stream.linear.constant -= lowered;
        stream.offset += lowered;
        stream.reach = (stream.reach + lowered).max(constant - stream.linear.constant + own);

        let meets = |earlier: &Access| {
            let distance = constant.wrapping_sub(earlier.constant);
            earlier.is_store && earlier.stream == number && -own < distance && distance < earlier.ty.size().into()
        };
        // A later store of a whole element simply wins.
        if *stored >> number & 1 != 0 && (has_fields || !is_store) && self.accesses.iter().any(meets) {
            return Err(Obstacle::Dependence.at(value));
        }
        if is_store {
            (stream.is_stored, *stored) = (true, *stored | 1 << number);
        } else {
            stream.loaded_after |= *stored;
        }
        self.accesses.push(Access { value, is_store, ty, stream: number, place, constant });
        Ok(())
    }

    pub(super) fn of(&self, stream: usize) -> impl DoubleEndedIterator<Item = &Access> + Clone {
        self.accesses.iter().filter(move |access| access.stream == stream)
    }

    /// How many bits of its element lie below an access.
    pub(super) fn bits_below(&self, access: &Access) -> u64 {
        8 * (access.constant - self.all[access.stream].linear.constant) as u64
    }

    /// The overlaps to test for, and the most trips that may run at once, which is at least `lanes`.
    pub(super) fn overlaps(
        &self,
        func: &Function,
        fixed_loads: &[ValueId],
        lanes: u32,
    ) -> Outcome<(Vec<Overlap>, u32)> {
        let may_meet = |a: ValueId, b: ValueId| {
            let [a, b] = [a, b].map(|access| Span::at(func, func[access].args[0], 1));
            a.base == b.base || a.may_overlap(&b, func)
        };
        let (mut overlaps, mut most_lanes) = (Vec::new(), u32::MAX);
        for (stored, first) in self.all.iter().enumerate().filter(|(_, stream)| stream.is_stored) {
            let loads = fixed_loads.iter().filter(|&&load| may_meet(first.access, load));
            overlaps.extend(loads.map(|&load| Overlap::Load { stored, load }));
            for (other, second) in self.all.iter().enumerate() {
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
