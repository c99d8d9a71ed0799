//! Putting values in interfaces, and asking what an interface holds.

use ingot_abi::layout::{Descriptor, Itab, SiteCache};
use ingot_abi::{Runtime, WORD, names};
use ingot_ssa::{Allocation, Aux, BlockId, Likely, Marker, OnHeap, Op, Symbol, Ty, ValueId};
use ingot_types::{Type, TypeKind};

use super::{Lowerer, Val};
use crate::emit::Emit;
use crate::model::Entity;

impl<S> Lowerer<'_, S> {
    pub(crate) fn make_interface(&mut self, concrete: Type, interface: Type, data: ValueId) -> Val {
        self.b.mark(Marker::UsesInInterface(self.cx.repr(concrete).descriptor));
        Val::of(&[self.b.word(self.cx.interface_word(concrete, interface)), data])
    }

    /// The second word of an interface that holds the value.
    pub(super) fn data_word(&mut self, ty: Type, value: &Val) -> ValueId {
        let repr = self.cx.repr(ty);
        let boxed = |this: &mut Self, function: Runtime, contents: &[ValueId]| {
            let on_heap = OnHeap::Boxed(Symbol::func(function.name()));
            this.alloc(Allocation { layout: repr.layout(), on_heap, implicit: true }, contents)
        };
        match (value, self.cx.kind(ty)) {
            (Val::Scalars(scalars), _) if repr.is_direct() => scalars[0],
            (&Val::At(address), _) if repr.is_direct() => self.b.load(Ty::Ptr, address, 0),
            (Val::Scalars(scalars), TypeKind::Slice(_)) => boxed(self, Runtime::BoxSlice, scalars),
            (Val::Scalars(scalars), _) if self.cx.is_string(ty) => boxed(self, Runtime::BoxString, scalars),
            (Val::Scalars(scalars), _)
                if scalars.len() == 1 && u64::from(self.b.ty(scalars[0]).size()) == repr.layout().size =>
            {
                let (function, bits) = match self.b.ty(scalars[0]) {
                    Ty::Bool | Ty::I8 => return self.shared_byte(scalars[0]),
                    Ty::I16 => (Runtime::Box16, scalars[0]),
                    Ty::I32 => (Runtime::Box32, scalars[0]),
                    Ty::F32 => (Runtime::Box32, self.b.value(Op::Bitcast, Ty::I32, scalars)),
                    Ty::F64 => (Runtime::Box64, self.b.value(Op::Bitcast, Ty::I64, scalars)),
                    _ => (Runtime::Box64, scalars[0]),
                };
                boxed(self, function, &[bits])
            }
            _ => {
                let copy = self.allocate(ty, true);
                self.store_fresh(ty, copy, value);
                copy
            }
        }
    }

    /// The runtime has a word holding each number below 256.
    pub(crate) fn shared_byte(&mut self, byte: ValueId) -> ValueId {
        let table = self.b.address(Symbol::variable(names::SMALL_NUMBERS));
        let index = self.b.resize(byte, false, Ty::I64);
        let word = self.b.element(table, index, WORD);
        self.b.offset(word, if self.cx.target.big_endian { 7 } else { 0 })
    }

    /// The value behind an interface's second word.
    pub(crate) fn unbox(&mut self, ty: Type, data: ValueId) -> Val {
        let repr = self.cx.repr(ty);
        match (repr.is_direct(), repr.scalars()) {
            (false, _) => self.load(ty, data),
            (true, Some(_)) => Val::one(data),
            (true, None) => Val::At(self.temp_holding(Type::UNSAFE_POINTER, &Val::one(data))),
        }
    }

    /// The descriptor of what an interface that is not nil holds.
    pub(crate) fn dynamic_type(&mut self, interface: Type, value: &Val) -> ValueId {
        if self.cx.has_itab(interface) {
            self.b.load(Ty::I64, value.scalar(), Itab::TYPE.offset)
        } else {
            value.scalar()
        }
    }

    /// The hash of the type in an interface that is not nil. Itabs and descriptors hold it at the same offset.
    pub(crate) fn dynamic_hash(&mut self, value: &Val) -> ValueId {
        self.b.load(Ty::I32, value.scalar(), Descriptor::HASH.offset)
    }

    pub(crate) fn holds_type(&mut self, interface: Type, value: &Val, concrete: Type) -> ValueId {
        // In a generic function the type argument may be one that the interface cannot hold.
        if self.cx.has_itab(interface) && !self.cx.types.implements(concrete, interface) {
            return self.b.boolean(false);
        }
        let word = self.b.word(self.cx.interface_word(concrete, interface));
        self.b.compare(Op::Eq, value.scalar(), word)
    }

    pub(super) fn convert_interface(&mut self, value: &Val, from: Type, to: Type) -> Val {
        if !self.cx.has_itab(from) && !self.cx.has_itab(to) {
            return value.clone();
        }
        let is_set = self.b.compare_imm(Op::Ne, value.scalar(), 0);
        let first =
            self.choose_one(is_set, Likely::First, |this| this.first_word(value, from, to, false), |_| value.scalar());
        Val::of(&[first, value.scalars()[1]])
    }

    /// The first word of a `to` that holds what `value`, which is not nil, does. Zero if it lacks a method.
    fn first_word(&mut self, value: &Val, from: Type, to: Type, can_fail: bool) -> ValueId {
        let dynamic = self.dynamic_type(from, value);
        if self.cx.has_itab(to) { self.find_itab(dynamic, to, can_fail) } else { dynamic }
    }

    fn find_itab(&mut self, dynamic: ValueId, interface: Type, can_fail: bool) -> ValueId {
        let wanted = self.descriptor(interface);
        let known = self.b.runtime(Runtime::KnownItab, &[dynamic, wanted]);
        let cache = Entity::AssertCache { interface, can_fail };
        let look_up = |this: &mut Self| this.probe::<1>(cache, dynamic, Runtime::TypeAssert)[0];
        self.choose_one(known[1], Likely::Unknown, |_| known[0], look_up)
    }

    /// The number of the first of some interfaces with methods that a type implements, or else their count; and the itab.
    pub(crate) fn find_interface(&mut self, dynamic: ValueId, interfaces: &[Type]) -> [ValueId; 2] {
        let cases = Type::new(TypeKind::Tuple(interfaces.into()));
        self.probe(Entity::SwitchCache(cases), dynamic, Runtime::InterfaceSwitch)
    }

    /// Looks a descriptor up in one of the runtime's caches: an open hash table with `N` words after each key.
    fn probe<const N: usize>(&mut self, site: Entity, dynamic: ValueId, on_miss: Runtime) -> [ValueId; N] {
        let b = &mut self.b;
        let site = b.address(site.symbol());
        let loaded = b.with_memory(Op::AtomicLoad, Ty::Mem, &[site], 8, Aux::None);
        let cache = b.pick(loaded, 0, Ty::Ptr);
        let mask = b.load(Ty::I64, cache, SiteCache::INDEX_MASK.offset);
        let hash = b.load(Ty::I32, dynamic, Descriptor::HASH.offset);
        let hash = b.resize(hash, false, Ty::I64);
        let (probe, answers) = (b.var_holding(hash), [(); N].map(|()| b.var(Ty::I64)));
        let (head, hit, done) = (b.block(), b.block(), b.block());

        b.enter_open(head);
        let position = b.read(probe);
        let index = b.binary(Op::And, position, mask);
        let entry = b.element(cache, index, WORD * (1 + N as u64));
        let known = b.load(Ty::I64, entry, SiteCache::BYTES);
        let found = b.compare(Op::Eq, known, dynamic);
        b.if_jump(found, hit, Likely::First);
        let next = b.binary_imm(Op::Add, position, 1);
        b.write(probe, next);
        let occupied = b.compare_imm(Op::Ne, known, 0);
        b.if_jump(occupied, head, Likely::Unknown);
        for (answer, made) in answers.into_iter().zip(b.runtime(on_miss, &[site, dynamic])) {
            b.write(answer, made);
        }
        b.jump(done);

        b.enter(hit);
        for (answer, offset) in answers.into_iter().zip((SiteCache::BYTES + WORD..).step_by(WORD as usize)) {
            let cached = b.load(Ty::I64, entry, offset);
            b.write(answer, cached);
        }
        b.join(done);
        answers.map(|answer| b.read(answer))
    }

    /// `value.(to)`, jumping to `failed` if that does not hold.
    pub(crate) fn assert_or_jump(&mut self, value: &Val, from: Type, to: Type, failed: BlockId) -> Val {
        if !self.cx.is_interface(to) {
            let is_it = self.holds_type(from, value, to);
            self.b.unless_jump(is_it, failed, Likely::Unknown);
            return self.unbox(to, value.scalars()[1]);
        }
        let is_set = self.b.compare_imm(Op::Ne, value.scalar(), 0);
        self.b.unless_jump(is_set, failed, Likely::First);
        let first = self.first_word(value, from, to, true);
        if self.cx.has_itab(to) {
            let implements = self.b.compare_imm(Op::Ne, first, 0);
            self.b.unless_jump(implements, failed, Likely::Unknown);
        }
        Val::of(&[first, value.scalars()[1]])
    }

    /// `value.(to)`
    pub(crate) fn assert(&mut self, value: &Val, from: Type, to: Type) -> Val {
        let [first, data] = value.scalars()[..] else { unreachable!("an interface has two words") };
        if self.cx.is_interface(to) {
            let is_nil = self.b.compare_imm(Op::Eq, first, 0);
            self.when(is_nil, Likely::Second, |this| {
                let wanted = this.descriptor(to);
                this.b.runtime(Runtime::PanicAssertNil, &[wanted]);
            });
            return Val::of(&[self.first_word(value, from, to, false), data]);
        }
        let is_it = self.holds_type(from, value, to);
        let is_other = self.b.unary(Op::Not, is_it);
        self.when(is_other, Likely::Second, |this| {
            let panic = if this.cx.has_itab(from) { Runtime::PanicAssertMethods } else { Runtime::PanicAssertEmpty };
            let args = [first, this.descriptor(to), this.descriptor(from)];
            this.b.runtime(panic, &args);
        });
        self.unbox(to, data)
    }

    /// `v, ok := value.(to)`
    pub(crate) fn assert_ok(&mut self, value: &Val, from: Type, to: Type) -> (Val, ValueId) {
        let result = match self.zero_value(to) {
            Val::Scalars(zeros) => self.vars_holding(&zeros),
            Val::At(address) => super::Place::Memory(address),
        };
        let ok = self.boolean_from_jumps(|this, yes, no| {
            let held = this.assert_or_jump(value, from, to, no);
            this.write(to, &result, &held);
            this.b.jump(yes);
        });
        (self.read(to, &result), ok)
    }
}
