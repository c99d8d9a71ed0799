//! Finds the objects that can be promoted, and cuts each into fields.
//!
//! In a promoted object no access covers part of a field. The source of a copy has every field that its
//! destination has, and where the destination stays in memory, fields for every byte. The exception is an object
//! that nothing is copied into, such as a literal: it is zero between its fields.

use ingot_abi::WORD;
use ingot_ssa::{Aux, BlockId, Function, Intern, Layout, OnHeap, Op, SlotKind, Ty, Value, ValueId};

use crate::Machine;

const MOST_FIELDS: usize = 32;
/// A block copy beats more loads and stores than this of bytes that nothing else looks at.
const MOST_FILLERS: usize = 4;
const MOST_ROUNDS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: u64,
    pub ty: Ty,
    /// Unique in the function.
    pub variable: u32,
}

impl Field {
    pub(super) fn end(&self) -> u64 {
        self.offset + u64::from(self.ty.size())
    }
}

struct Object {
    layout: Intern<Layout>,
    /// In order of offset.
    fields: Vec<Field>,
    stays_in_memory: bool,
    is_used: bool,
    is_copied_into: bool,
    fillers: usize,
}

#[derive(Clone, Copy)]
struct Place {
    object: u32,
    offset: u64,
}

/// A `Move`, or with no source a `Zero`. A side that is no object's is `None`.
struct Bulk {
    to: Option<Place>,
    from: Option<Place>,
    size: u64,
}

pub(super) struct Plan {
    objects: Vec<Object>,
    /// Where each value points; for a `SlotDef` or an `Alloc`, the start of its object.
    places: Vec<Option<Place>>,
    variables: u32,
    /// Whether a promoted object holds pointers, which may be all that keeps another in memory.
    pub may_free_others: bool,
}

impl Plan {
    /// `None` if there is nothing to promote.
    pub(super) fn new(func: &Function, order: &[BlockId], machine: Machine) -> Option<Plan> {
        if func.slots.is_empty() && !crate::edit::holds(func, |op| op == Op::Alloc) {
            return None;
        }
        let objects = func.slots.iter().map(|slot| Object::new(slot.layout, slot.kind != SlotKind::Local)).collect();
        let mut plan = Plan { objects, places: vec![None; func.values.len()], variables: 0, may_free_others: false };
        let listed = || order.iter().flat_map(|&block| &func[block].values);
        for &value in listed() {
            plan.places[value.index()] = plan.place_of(func, &func[value]);
        }
        let mut bulks = Vec::new();
        for &value in listed() {
            plan.note_uses(func, value, &mut bulks);
        }
        plan.settle(&bulks, machine)?;
        let promoted = || plan.objects.iter().filter(|object| object.is_used && !object.stays_in_memory);
        promoted().next()?;
        let any_left = plan.objects.iter().any(|object| object.is_used && object.stays_in_memory);
        plan.may_free_others = any_left && promoted().any(|object| object.layout.has_pointers());
        Some(plan)
    }

    /// If `address` is in a promoted object: the fields in the `size` bytes there, and its offset.
    pub(super) fn fields(&self, address: ValueId, size: u64) -> Option<(&[Field], u64)> {
        let place = self.promoted(*self.places.get(address.index())?)?;
        Some((self.objects[place.object as usize].within(place.offset, size), place.offset))
    }

    fn promoted(&self, place: Option<Place>) -> Option<Place> {
        place.filter(|place| !self.objects[place.object as usize].stays_in_memory)
    }

    fn place_of(&mut self, func: &Function, value: &Value) -> Option<Place> {
        let base = || self.places[value.args[0].index()];
        let plus = |base: Place, offset: i64| Some(Place { offset: base.offset.checked_add_signed(offset)?, ..base });
        match (value.op, value.aux) {
            (Op::SlotAddr | Op::SlotDef, Aux::Slot(slot)) => {
                self.objects[slot.index()].is_used = true;
                let place = plus(Place { object: slot.0, offset: 0 }, value.imm);
                self.objects[slot.index()].stays_in_memory |= place.is_none();
                place
            }
            (Op::Alloc, Aux::Allocation(allocation)) if !matches!(allocation.on_heap, OnHeap::Scratch { .. }) => {
                self.objects.push(Object { is_used: true, ..Object::new(allocation.layout, false) });
                Some(Place { object: self.objects.len() as u32 - 1, offset: 0 })
            }
            (Op::Pick, _) => base(),
            (Op::OffPtr, _) => plus(base()?, value.imm),
            (Op::AddPtr, _) => plus(base()?, func[value.args[1]].constant()?),
            _ => None,
        }
    }

    fn note_uses(&mut self, func: &Function, id: ValueId, bulks: &mut Vec<Bulk>) {
        let value = &func[id];
        // `SlotDef` and `Alloc` have places, but as operands they are only memory.
        let place_of = |plan: &Plan, arg: ValueId| plan.places[arg.index()].filter(|_| func[arg].ty != Ty::Mem);
        let size = value.layout().map_or(0, |layout| layout.size);
        let addresses = match value.op {
            Op::Load | Op::Store => {
                let ty = if value.op == Op::Load { value.ty } else { func[value.args[1]].ty };
                if let Some(place) = place_of(self, value.args[0]) {
                    self.require(place, ty);
                }
                1
            }
            Op::Zero | Op::Move => {
                let (to, from) = (place_of(self, value.args[0]), place_of(self, value.args[1]));
                if let (Op::Move, Some(to)) = (value.op, to) {
                    self.objects[to.object as usize].is_copied_into = true;
                }
                bulks.extend(to.or(from).map(|_| Bulk { to, from, size }));
                2
            }
            Op::Alloc => {
                if let Some(start) = self.places[id.index()] {
                    for (&content, offset) in
                        value.args[..value.args.len() - 1].iter().zip((0..).step_by(WORD as usize))
                    {
                        self.require(Place { offset, ..start }, func[content].ty);
                    }
                }
                0
            }
            Op::NilCheck | Op::Watch => 1,
            Op::OffPtr | Op::AddPtr => usize::from(self.places[id.index()].is_some()),
            _ => 0,
        };
        for &arg in &value.args[addresses..] {
            if let Some(place) = place_of(self, arg) {
                self.objects[place.object as usize].stays_in_memory = true;
            }
        }
    }

    /// Gives the object a field, or leaves it in memory if it cannot have one there. Says whether that is news.
    fn require(&mut self, place: Place, ty: Ty) -> bool {
        let object = &mut self.objects[place.object as usize];
        let field = Field { offset: place.offset, ty, variable: self.variables };
        if object.stays_in_memory {
            return false;
        }
        let at = object.fields.partition_point(|other| other.end() <= field.offset);
        let is_inside = field.offset < object.layout.size && field.end() <= object.layout.size;
        match object.fields.get(at).filter(|other| is_inside && other.offset < field.end()) {
            Some(other) if other.offset == field.offset && are_convertible(other.ty, ty) => return false,
            None if is_inside && object.fields.len() < MOST_FIELDS && object.can_hold(&field) => {
                object.fields.insert(at, field);
                self.variables += 1;
            }
            _ => object.stays_in_memory = true,
        }
        true
    }

    /// Makes the fields agree with the block operations. `None` if that takes unreasonably long.
    fn settle(&mut self, bulks: &[Bulk], machine: Machine) -> Option<()> {
        for _ in 0..MOST_ROUNDS {
            // Copies usually run forward, so needs run backward. Gaps are filled only once all else is known.
            let changed = bulks.iter().rev().filter(|bulk| self.share_fields(bulk)).count() > 0
                || bulks.iter().filter(|bulk| self.fill_gaps(bulk, machine)).count() > 0;
            if !changed {
                return Some(());
            }
        }
        None
    }

    fn share_fields(&mut self, bulk: &Bulk) -> bool {
        let mut changed = false;
        for place in [self.promoted(bulk.to), self.promoted(bulk.from)].into_iter().flatten() {
            let object = &mut self.objects[place.object as usize];
            let end = place.offset.saturating_add(bulk.size);
            let is_cut = |field: &Field| [place.offset, end].iter().any(|&at| field.offset < at && at < field.end());
            if end > object.layout.size || object.fields.iter().any(is_cut) {
                (object.stays_in_memory, changed) = (true, true);
            }
        }
        if let (Some(to), Some(from)) = (self.promoted(bulk.to), self.promoted(bulk.from)) {
            for field in self.objects[to.object as usize].within(to.offset, bulk.size).to_vec() {
                changed |= self.require(Place { offset: field.offset - to.offset + from.offset, ..from }, field.ty);
            }
        }
        changed
    }

    fn fill_gaps(&mut self, bulk: &Bulk, machine: Machine) -> bool {
        let (None, Some(from)) = (self.promoted(bulk.to), self.promoted(bulk.from)) else { return false };
        let (mut at, end, mut changed) = (from.offset, from.offset + bulk.size, false);
        let object = &self.objects[from.object as usize];
        let covered: u64 = object.within(at, bulk.size).iter().map(|field| u64::from(field.ty.size())).sum();
        if !object.is_copied_into && bulk.size.saturating_sub(covered) > MOST_FILLERS as u64 * WORD {
            return false;
        }
        while at < end && self.promoted(bulk.from).is_some() {
            let object = &mut self.objects[from.object as usize];
            let next = object.within(at, end - at).first().copied();
            if let Some(field) = next.filter(|field| field.offset == at) {
                at = field.end();
                continue;
            }
            if !object.is_copied_into && object.fillers == MOST_FILLERS {
                break;
            }
            let room = next.map_or(end, |field| field.offset) - at;
            let widest = if machine.unaligned_access { 8 } else { object.layout.align };
            let size = 1 << room.ilog2().min(at.trailing_zeros()).min(widest.ilog2());
            let ty = if object.layout.is_pointer_at(at) { Ty::Ptr } else { Ty::int_of_size(size).unwrap_or(Ty::I64) };
            object.fillers += 1;
            object.stays_in_memory |= object.fillers > MOST_FILLERS;
            self.require(Place { offset: at, ..from }, ty);
            changed = true;
        }
        changed
    }
}

fn are_convertible(a: Ty, b: Ty) -> bool {
    a == b || a.size() == b.size() && (a.is_int() && b.is_float() || a.is_float() && b.is_int())
}

impl Object {
    fn new(layout: Intern<Layout>, stays_in_memory: bool) -> Self {
        // A huge layout's pointer mask is cut short.
        let stays_in_memory = stays_in_memory || layout.size > 1 << 20;
        Self { layout, fields: Vec::new(), stays_in_memory, is_used: false, is_copied_into: false, fillers: 0 }
    }

    /// The fields that start in these bytes.
    fn within(&self, offset: u64, size: u64) -> &[Field] {
        let before = |limit: u64| self.fields.partition_point(|field| field.offset < limit);
        &self.fields[before(offset)..before(offset.saturating_add(size))]
    }

    /// Pointers must be copied as pointers, for the collector's sake.
    fn can_hold(&self, field: &Field) -> bool {
        let is_pointer = |offset: u64| self.layout.is_pointer_at(offset & !7);
        match field.ty {
            Ty::Ptr => self.layout.is_pointer_at(field.offset),
            _ => !is_pointer(field.offset) && !is_pointer(field.end() - 1),
        }
    }
}
