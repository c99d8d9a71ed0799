//! Where a value is, before it is read: so that a field of a large struct costs one load.

use ingot_ssa::{ValueId, Watch};
use ingot_types::{Member, MethodTarget, Type, TypeKind};

use super::{Lowerer, Val};
use crate::emit::{Scalars, Var};

#[derive(Clone)]
pub(crate) enum Place {
    /// Scalars that cannot be assigned to.
    Value(Scalars),
    /// Consecutive SSA variables, one for each scalar.
    Vars(Var),
    Memory(ValueId),
}

impl From<Val> for Place {
    fn from(value: Val) -> Self {
        match value {
            Val::Scalars(scalars) => Place::Value(scalars),
            Val::At(address) => Place::Memory(address),
        }
    }
}

impl Place {
    #[track_caller]
    pub(crate) fn address(&self) -> ValueId {
        if let Place::Memory(address) = self {
            *address
        } else {
            unreachable!("what has its address taken is in memory")
        }
    }
}

impl<S> Lowerer<'_, S> {
    pub(crate) fn read(&mut self, ty: Type, place: &Place) -> Val {
        match *place {
            Place::Value(ref scalars) => Val::Scalars(scalars.clone()),
            Place::Vars(Var(first)) => {
                let count = self.cx.repr(ty).scalars().map_or(0, <[_]>::len) as u32;
                Val::Scalars((first..first + count).map(|var| self.b.read(Var(var))).collect())
            }
            Place::Memory(address) => {
                self.watch(Watch::Read, ty, address);
                self.load(ty, address)
            }
        }
    }

    /// Notes for the race detector the `Read` or `Write` of a variable.
    pub(crate) fn watch(&mut self, access: Watch, ty: Type, address: ValueId) {
        if !self.b.is_watched() {
            return;
        }
        let access = match (self.cx.kind(ty), access) {
            (TypeKind::Struct(_) | TypeKind::Array(..), Watch::Read) => Watch::ReadRange,
            (TypeKind::Struct(_) | TypeKind::Array(..), _) => Watch::WriteRange,
            _ => access,
        };
        let one = self.b.int(1);
        self.b.watch(access, address, one, self.cx.size(ty));
    }

    pub(crate) fn write(&mut self, ty: Type, place: &Place, value: &Val) {
        match *place {
            Place::Vars(Var(first)) => {
                (first..).zip(value.scalars()).for_each(|(var, &new)| self.b.write(Var(var), new))
            }
            _ => {
                self.watch(Watch::Write, ty, place.address());
                self.store(ty, place.address(), value)
            }
        }
    }

    /// New SSA variables that hold the scalars.
    pub(crate) fn vars_holding(&mut self, scalars: &[ValueId]) -> Place {
        let first = self.b.next_var();
        for &scalar in scalars {
            self.b.var_holding(scalar);
        }
        Place::Vars(first)
    }

    pub(crate) fn place_within(&mut self, whole: Type, place: &Place, part: Type, offset: u64) -> Place {
        match *place {
            Place::Value(ref scalars) => Place::Value(scalars[self.scalar_range(whole, part, offset)].into()),
            Place::Vars(Var(first)) => Place::Vars(Var(first + self.scalar_range(whole, part, offset).start as u32)),
            Place::Memory(address) => Place::Memory(self.b.offset(address, offset)),
        }
    }

    /// What the pointer in `place` points to.
    pub(crate) fn dereference(&mut self, pointer: Type, place: &Place) -> Place {
        let address = self.read(pointer, place).scalar();
        self.b.nil_check(address);
        Place::Memory(address)
    }

    /// Goes through fields, and through the pointers between them.
    pub(crate) fn follow(&mut self, mut ty: Type, mut place: Place, path: &[u32]) -> (Type, Place) {
        for &index in path {
            if let TypeKind::Pointer(elem) = *self.cx.kind(ty) {
                (place, ty) = (self.dereference(ty, &place), elem);
            }
            let (field, offset) = self.cx.field(ty, index as usize);
            (place, ty) = (self.place_within(ty, &place, field, offset), field);
        }
        (ty, place)
    }

    /// The receiver that a method of the value in `place` takes, with its type.
    pub(crate) fn receiver(&mut self, ty: Type, place: Place, member: &Member) -> (Type, Val) {
        let (ty, place) = self.follow(ty, place, &member.path);
        let wants_pointer = matches!(member.method, Some(MethodTarget::Declared { pointer_receiver: true, .. }));
        match (self.cx.kind(ty), wants_pointer) {
            (&TypeKind::Pointer(elem), false) => {
                let place = self.dereference(ty, &place);
                (elem, self.read(elem, &place))
            }
            (TypeKind::Pointer(_), true) | (_, false) => (ty, self.read(ty, &place)),
            (_, true) => (Type::pointer(ty), self.retyped(Type::pointer(ty), Val::one(place.address()))),
        }
    }
}
