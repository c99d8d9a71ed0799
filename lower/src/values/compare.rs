//! Equality and order.

use ingot_abi::Runtime;
use ingot_abi::layout::StringHeader;
use ingot_ssa::{BlockId, Likely, Op, ValueId};
use ingot_types::{StructField, Type, TypeKind};

use super::{Lowerer, Target, Val};
use crate::emit::Emit;
use crate::model::{Entity, Func};

/// An array of up to this many elements is compared in place.
const UNROLLED_MOST_ELEMENTS: u64 = 4;

impl<S> Lowerer<'_, S> {
    pub(crate) fn equal(&mut self, ty: Type, x: &Val, y: &Val) -> ValueId {
        if let Some(equal) = self.equal_without_branches(ty, x, y) {
            return equal;
        }
        if let (&Val::At(x), &Val::At(y), true) = (x, y, self.cx.repr(ty).plain) {
            return self.same_bytes(x, y, self.cx.size(ty));
        }
        self.boolean_from_jumps(|this, yes, no| {
            this.unless_equal_jump(ty, x, y, no);
            this.b.jump(yes);
        })
    }

    /// The `Bool` that says which of two blocks `decide` jumps to.
    pub(crate) fn boolean_from_jumps(&mut self, decide: impl FnOnce(&mut Self, BlockId, BlockId)) -> ValueId {
        let (yes, no, done) = (self.b.block(), self.b.block(), self.b.block());
        decide(self, yes, no);
        let result = self.b.var(ingot_ssa::Ty::Bool);
        for (block, value) in [(yes, true), (no, false)] {
            self.b.enter(block);
            let value = self.b.boolean(value);
            self.b.write(result, value);
            self.b.jump(done);
        }
        self.b.enter(done);
        self.b.read(result)
    }

    fn equal_without_branches(&mut self, ty: Type, x: &Val, y: &Val) -> Option<ValueId> {
        let numbers = self.cx.basic(ty).is_some_and(|basic| basic.is_float() || basic.is_complex());
        let (Val::Scalars(x), Val::Scalars(y)) = (x, y) else { return None };
        if self.cx.is_string(ty) && (self.b.known(x[1]) == Some(0) || self.b.known(y[1]) == Some(0)) {
            return Some(self.b.compare(Op::Eq, x[1], y[1]));
        }
        if !(numbers || (self.cx.repr(ty).plain && x.len() <= 2)) {
            return None;
        }
        let mut all = None;
        for (&x, &y) in x.iter().zip(y) {
            let equal = self.b.compare(if numbers { Op::FEq } else { Op::Eq }, x, y);
            all = Some(all.map_or(equal, |all| self.b.binary(Op::And, all, equal)));
        }
        Some(all.unwrap_or_else(|| self.b.boolean(true)))
    }

    /// Goes on only if the values are equal.
    pub(crate) fn unless_equal_jump(&mut self, ty: Type, x: &Val, y: &Val, unequal: BlockId) {
        let equal = match (self.equal_without_branches(ty, x, y), self.cx.kind(ty), x, y) {
            (Some(equal), ..) => equal,
            (_, TypeKind::Basic(_), Val::Scalars(x), Val::Scalars(y)) => {
                self.unless_same_jump(x[1], y[1], unequal);
                let len = if self.b.known(y[1]).is_some() { y[1] } else { x[1] };
                self.b.runtime(Runtime::MemoryEqual, &[x[0], y[0], len])[0]
            }
            (_, TypeKind::Interface(_), Val::Scalars(x), Val::Scalars(y)) => {
                self.unless_same_jump(x[0], y[0], unequal);
                let compare =
                    if self.cx.has_itab(ty) { Runtime::InterfacesEqual } else { Runtime::EmptyInterfacesEqual };
                self.b.runtime(compare, &[x[0], x[1], y[1]])[0]
            }
            (_, _, &Val::At(x), &Val::At(y)) if self.cx.repr(ty).plain => self.same_bytes(x, y, self.cx.size(ty)),
            (_, TypeKind::Array(0..=UNROLLED_MOST_ELEMENTS, _), ..) if self.cx.basic(self.cx.elem(ty)).is_some() => {
                return self.unless_parts_equal_jump(ty, x, y, unequal);
            }
            (_, _, &Val::At(x), &Val::At(y)) => {
                let compare = Target::Generated(Entity::Func(Func::Equal(ty)).symbol());
                let signature = Type::func(&[Type::UNSAFE_POINTER; 2], &[Type::BOOL], false);
                self.call(compare, signature, &[Val::one(x), Val::one(y)])[0].scalar()
            }
            _ => return self.unless_parts_equal_jump(ty, x, y, unequal),
        };
        self.b.unless_jump(equal, unequal, Likely::Unknown);
    }

    fn unless_same_jump(&mut self, x: ValueId, y: ValueId, different: BlockId) {
        let same = self.b.compare(Op::Eq, x, y);
        self.b.unless_jump(same, different, Likely::Unknown);
    }

    fn same_bytes(&mut self, x: ValueId, y: ValueId, size: u64) -> ValueId {
        let size = self.b.int(size as i64);
        self.b.runtime(Runtime::MemoryEqual, &[x, y, size])[0]
    }

    fn unless_part_equal_jump(&mut self, ty: Type, sides: [&Val; 2], (part, offset): (Type, u64), unequal: BlockId) {
        let [x, y] = sides.map(|side| self.project(ty, side, part, offset));
        self.unless_equal_jump(part, &x, &y, unequal);
    }

    /// Numbers and the lengths of strings go first, but nothing passes a field whose comparison may panic.
    fn unless_fields_equal_jump(&mut self, ty: Type, fields: &[StructField], sides: [&Val; 2], unequal: BlockId) {
        let cx = self.cx;
        let named = fields.iter().zip(&cx.repr(ty).fields).filter(|(field, _)| field.name.name != "_");
        let parts: Vec<_> = named.map(|(_, &part)| part).collect();
        let is_simple = |part| cx.repr(part).plain || cx.basic(part).is_some();
        for run in parts.split_inclusive(|&(part, _)| !is_simple(part)) {
            for &(part, offset) in run.iter().filter(|(part, _)| is_simple(*part)) {
                let cheap =
                    if cx.is_string(part) { (Type::INT, offset + StringHeader::LEN.offset) } else { (part, offset) };
                self.unless_part_equal_jump(ty, sides, cheap, unequal);
            }
            for &costly in run.iter().filter(|(part, _)| cx.is_string(*part) || !is_simple(*part)) {
                self.unless_part_equal_jump(ty, sides, costly, unequal);
            }
        }
    }

    /// Compares the fields or elements.
    pub(crate) fn unless_parts_equal_jump(&mut self, ty: Type, x: &Val, y: &Val, unequal: BlockId) {
        let cx = self.cx;
        match (cx.kind(ty), x, y) {
            (TypeKind::Struct(fields), ..) => self.unless_fields_equal_jump(ty, fields, [x, y], unequal),
            (&TypeKind::Array(len, elem), &Val::At(x), &Val::At(y)) if len > UNROLLED_MOST_ELEMENTS => {
                let len = self.b.int(len as i64);
                self.repeat(len, |this, index| {
                    let [x, y] = [x, y].map(|base| {
                        let address = this.b.element(base, index, cx.size(elem));
                        this.load(elem, address)
                    });
                    this.unless_equal_jump(elem, &x, &y, unequal);
                });
            }
            (&TypeKind::Array(len, elem), ..) if cx.size(ty) > 0 => {
                (0..len)
                    .for_each(|index| self.unless_part_equal_jump(ty, [x, y], (elem, index * cx.size(elem)), unequal));
            }
            _ => {}
        }
    }

    /// Goes on only if the interface holds a value of the concrete type that equals `y`.
    pub(crate) fn unless_holds_jump(&mut self, interface: Type, x: &Val, concrete: Type, y: &Val, unequal: BlockId) {
        let is_it = self.holds_type(interface, x, concrete);
        self.b.unless_jump(is_it, unequal, Likely::Unknown);
        let held = self.unbox(concrete, x.scalars()[1]);
        self.unless_equal_jump(concrete, &held, y, unequal);
    }

    /// `x < y`, or `x <= y` unless `strict`.
    pub(crate) fn less(&mut self, ty: Type, strict: bool, x: &Val, y: &Val) -> ValueId {
        let pick = |less, less_or_equal| if strict { less } else { less_or_equal };
        if self.cx.is_string(ty) {
            let order = self.b.runtime(Runtime::CompareStrings, &[x.scalars(), y.scalars()].concat())[0];
            return self.b.compare_imm(pick(Op::SLt, Op::SLe), order, 0);
        }
        let op = match self.b.ty(x.scalar()) {
            scalar if scalar.is_float() => pick(Op::FLt, Op::FLe),
            _ if self.cx.is_signed(ty) => pick(Op::SLt, Op::SLe),
            _ => pick(Op::ULt, Op::ULe),
        };
        self.b.compare(op, x.scalar(), y.scalar())
    }

    /// Go's `min` or `max` of two values.
    pub(crate) fn extreme(&mut self, ty: Type, max: bool, x: &Val, y: &Val) -> Val {
        if self.b.ty(x.scalar()).is_float() {
            return Val::one(self.b.binary(if max { Op::FMax } else { Op::FMin }, x.scalar(), y.scalar()));
        }
        let second_wins = if max { self.less(ty, true, x, y) } else { self.less(ty, true, y, x) };
        Val::Scalars(self.choose(second_wins, Likely::Unknown, |_| y.scalars().into(), |_| x.scalars().into()))
    }
}
