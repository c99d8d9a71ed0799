//! `for range` over everything but functions.

use ingot_abi::Runtime;
use ingot_abi::layout::MapIterator;
use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId};
use ingot_syntax::NodeId;
use ingot_types::{Meaning, Type, TypeKind};
use smallvec::smallvec;

use super::usage::OWN_LOOP_VARIABLES;
use super::{Body, Place, Val};
use crate::emit::{Emit, Var};

/// The parts of a range statement that every kind shares.
#[derive(Clone, Copy)]
struct Loop<'t> {
    node: NodeId,
    /// Without a final `_`.
    targets: &'t [NodeId],
    body: NodeId,
}

type Values = Vec<(Type, Val)>;

impl Body<'_> {
    pub(super) fn range_stmt(&mut self, node: NodeId, targets: &[NodeId], subject: NodeId, body: NodeId) {
        let (view, ty) = (self.s.view, self.ty(subject));
        let used = targets.iter().rposition(|&target| !view.is_blank(target)).map_or(0, |last| last + 1);
        if !self.s.keeps_variables && self.clear_by_range(node, &targets[..used], subject, body) {
            return;
        }
        let this = Loop { node, targets: &targets[..used], body };
        let array = if let TypeKind::Pointer(array) = *self.cx.kind(ty) { array } else { ty };
        match *self.cx.kind(array) {
            TypeKind::Func(_) => self.range_over_func(node, targets, subject, body),
            TypeKind::Array(len, elem) => {
                let is_skipped = targets.len() < 2 && self.has_constant_length(subject);
                self.range_over_array(this, Some(subject).filter(|_| !is_skipped), len, elem);
            }
            TypeKind::Slice(elem) => {
                // The bytes of a string can be read where they are.
                let is_text = |&text: &NodeId| self.cx.is_string(self.ty(text)) && self.cx.size(elem) == 1;
                let whole = self.evaluate(view.converted(view.unparen(subject)).filter(is_text).unwrap_or(subject));
                self.b.note_length(whole.scalars());
                self.range_over_elements(this, elem, whole.scalars()[1], |_| whole.scalar());
            }
            TypeKind::Map(key, elem) => self.range_over_map(this, subject, [key, elem]),
            TypeKind::Chan(_, elem) => {
                let channel = self.evaluate(subject).scalar();
                let next = |body: &mut Self, done| {
                    let (value, ok) = body.receive(ty, channel, true);
                    body.b.unless_jump(ok.expect("asked for"), done, Likely::First);
                    vec![(elem, value)]
                };
                self.iterate(this, next, |_| {});
            }
            _ if self.cx.is_string(ty) => self.range_over_string(this, subject),
            _ => {
                let count = self.evaluate(subject).scalar();
                self.count(this, ty, count, |_, index| vec![(ty, Val::one(index))]);
            }
        }
    }

    /// `next` gives an iteration's values or jumps out; `advance` runs after the body.
    fn iterate(
        &mut self,
        this: Loop,
        next: impl FnOnce(&mut Self, BlockId) -> Values,
        advance: impl FnOnce(&mut Self),
    ) {
        let view = self.s.view;
        let declared =
            |&target| if let Meaning::NewLocal(local) = view.checked.meaning(target) { Some(local) } else { None };
        let shares_variables =
            view.checked.version < OWN_LOOP_VARIABLES && this.targets.iter().any(|target| declared(target).is_some());
        self.at(this.node);
        if shares_variables {
            this.targets.iter().filter_map(declared).for_each(|local| self.declare(local, None));
        }
        let [head, again, done] = [(); 3].map(|()| self.b.block());
        self.b.enter_open(head);
        let values = next(self, done);
        if shares_variables {
            for (local, (ty, value)) in this.targets.iter().map(declared).zip(values) {
                if let Some(home) = local.map(|local| self.home(local)) {
                    self.write(ty, &home, &value);
                }
            }
        } else {
            self.assign_iteration(this.targets, values);
        }
        self.within(this.node, done, Some(again), |body| body.stmt(this.body));
        self.at(this.node);
        self.b.join(again);
        advance(self);
        self.b.jump(head);
        self.b.enter(done);
    }

    pub(super) fn assign_iteration(&mut self, targets: &[NodeId], mut values: Values) {
        let view = self.s.view;
        let is_new =
            |&target: &NodeId| view.is_blank(target) || matches!(view.checked.meaning(target), Meaning::NewLocal(_));
        if !targets.iter().all(is_new) {
            values = values.into_iter().map(|(ty, value)| (ty, self.detach(ty, value))).collect();
            targets.iter().for_each(|&target| self.hoist(target));
        }
        self.assign_all(targets, values);
    }

    fn counter(&mut self, ty: Ty) -> Var {
        let zero = self.b.constant(ty, 0);
        self.b.var_holding(zero)
    }

    /// Iterates from zero up to `limit`, of the integer type `ty`.
    fn count(&mut self, this: Loop, ty: Type, limit: ValueId, values: impl FnOnce(&mut Self, ValueId) -> Values) {
        let counter = self.counter(self.b.ty(limit));
        let next = |body: &mut Self, done| {
            let index = body.b.read(counter);
            let more = body.less(ty, true, &Val::one(index), &Val::one(limit));
            body.b.unless_jump(more, done, Likely::First);
            values(body, index)
        };
        self.iterate(this, next, |body| {
            let index = body.b.read(counter);
            let next = body.b.binary_imm(Op::Add, index, 1);
            body.b.write(counter, next);
        });
    }

    fn range_over_elements(&mut self, this: Loop, elem: Type, len: ValueId, start: impl FnOnce(&mut Self) -> ValueId) {
        self.count(this, Type::INT, len, |body, index| {
            let mut values = vec![(Type::INT, Val::one(index))];
            if this.targets.len() == 2 {
                let start = start(body);
                let address = body.b.element(start, index, body.cx.size(elem));
                values.push((elem, body.read(elem, &Place::Memory(address))));
            }
            values
        });
    }

    /// Whether `len` of an array, or of a pointer to one, is a constant. That of a type parameter never is.
    fn has_constant_length(&self, array: NodeId) -> bool {
        let view = self.s.view;
        !matches!(view.checked.type_of(array).kind(), TypeKind::Param(_)) && !view.calls_or_receives(array)
    }

    /// `subject` is `None` if it is not to be evaluated.
    fn range_over_array(&mut self, this: Loop, subject: Option<NodeId>, len: u64, elem: Type) {
        let len = self.b.int(len as i64);
        let Some(subject) = subject.filter(|_| this.targets.len() == 2) else {
            if let Some(subject) = subject {
                self.hoist(subject);
                self.place(subject);
            }
            return self.range_over_elements(this, elem, len, |body| body.b.nil());
        };
        let ty = self.ty(subject);
        let whole = self.evaluate(subject);
        if matches!(self.cx.kind(ty), TypeKind::Pointer(_)) {
            return self
                .range_over_elements(this, elem, len, |body| body.dereference(ty, &Place::from(whole)).address());
        }
        let copy = self.detach(ty, whole);
        let copy = self.spill(ty, &copy);
        self.range_over_elements(this, elem, len, |_| copy);
    }

    fn range_over_string(&mut self, this: Loop, subject: NodeId) {
        let (text, position) = (self.evaluate(subject), self.counter(Ty::I64));
        self.b.note_length(text.scalars());
        let [start, len] = text.scalars()[..] else { unreachable!("a string has two words") };
        let next = |body: &mut Self, done| {
            let b = &mut body.b;
            let index = b.read(position);
            let more = b.compare(Op::SLt, index, len);
            b.unless_jump(more, done, Likely::First);
            let address = b.element(start, index, 1);
            let byte = b.load(Ty::I8, address, 0);
            let first = b.resize(byte, false, Ty::I32);
            let is_ascii = b.compare_imm(Op::ULt, first, 0x80);
            let decoded = b.choose(
                is_ascii,
                Likely::First,
                |b| smallvec![first, b.binary_imm(Op::Add, index, 1)],
                |b| b.runtime(Runtime::DecodeRune, &[start, len, index]),
            );
            b.write(position, decoded[1]);
            vec![(Type::INT, Val::one(index)), (Type::INT32, Val::one(decoded[0]))]
        };
        self.iterate(this, next, |_| {});
    }

    fn range_over_map(&mut self, this: Loop, subject: NodeId, types: [Type; 2]) {
        let map = self.evaluate(subject).scalar();
        self.at(this.node);
        let iterator = self.map_iterator(self.ty(subject), map);
        let next = |body: &mut Self, done| {
            let key = body.b.load(Ty::Ptr, iterator, MapIterator::KEY.offset);
            let more = body.b.compare_imm(Op::Ne, key, 0);
            body.b.unless_jump(more, done, Likely::First);
            let addresses = [key, body.b.load(Ty::Ptr, iterator, MapIterator::ELEMENT.offset)];
            types
                .into_iter()
                .zip(addresses)
                .take(this.targets.len())
                .map(|(ty, address)| (ty, body.read(ty, &Place::Memory(address))))
                .collect()
        };
        self.iterate(this, next, |body| drop(body.b.runtime(Runtime::MapIterNext, &[iterator])));
    }
}
