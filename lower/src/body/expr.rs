//! Expressions: their values, and the places that they name.

use ingot_abi::cgo;
use ingot_ssa::{BoundsKind, Ty, ValueId, Watch};
use ingot_syntax::{Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Constant, Meaning, Type, TypeKind};

use super::{Body, Place, Val};
use crate::data::{Lifetime, constant_box};
use crate::emit::Scalars;
use crate::model::{Role, scalar_ty, string_symbol};
use crate::source::constant_bits;
use crate::values::{SliceBounds, Target};

/// A larger constant would cost the executable more than its allocation costs the program.
const BOXED_MOST_BYTES: u64 = 64 << 10;

impl Body<'_> {
    /// The value of an expression whose effects have been hoisted, or which is itself what is being hoisted.
    pub(super) fn expr(&mut self, node: NodeId) -> Val {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        if let Some(value) = self.take_hoisted(node) {
            return value;
        }
        match (view.checked.meaning(node), view.tree.expr(node)) {
            (Meaning::Constant(constant), _) => self.constant(constant, self.ty(node)),
            (_, Expr::Index { base, .. }) if view.checked.uninstantiated(view.tree, node) != node => self.expr(base),
            (Meaning::Nil, _) => self.zero_value(self.ty(node)),
            (Meaning::Func(func, _), _) if view.is_c_name(node, cgo::MACRO) => {
                self.at(node);
                let callee = view.callee(func, &[]);
                self.call(Target::Declared(callee), callee.ty, &[]).remove(0)
            }
            (Meaning::Func(func, args), _) => Val::one(self.func_value(view.callee(func, args).symbol)),
            (Meaning::MethodExpr(member), Expr::Selector { base, .. }) => {
                Val::one(self.method_expr(self.ty(base), member, view.own_args(node)))
            }
            (Meaning::Member(member), Expr::Selector { base, .. }) if member.method.is_some() => {
                Val::one(self.method_value(node, base, member))
            }
            (
                _,
                Expr::Name(_) | Expr::Selector { .. } | Expr::Index { .. } | Expr::Unary { op: UnaryOp::Deref, .. },
            ) => {
                let place = self.place(node);
                let value = self.read_operand(node, &place);
                self.lend(node, value)
            }
            (_, Expr::Composite { .. }) => self.composite(node),
            (_, Expr::FuncLit { ty, body }) => Val::one(self.func_literal(node, ty, body)),
            (_, Expr::Slice { base, low, high, max }) => self.slice_expr(node, base, [low, high, max]),
            (_, Expr::Assert { base, .. }) => {
                let value = self.evaluate(base);
                self.at(node);
                self.assert(&value, self.ty(base), self.ty(node))
            }
            (_, Expr::Call { .. }) => self.call_expr(node).pop().unwrap_or(Val::of(&[])),
            (_, Expr::Unary { op, operand }) => self.unary_expr(node, op, operand),
            (_, Expr::Binary { op, left, right }) => self.binary_expr(node, op, left, right),
            (_, other) => unreachable!("{other:?} has no value"),
        }
    }

    /// The value, converted for assignment to `to`.
    pub(super) fn expr_as(&mut self, node: NodeId, to: Type) -> Val {
        let (view, from) = (self.s.view, self.ty(node));
        if view.is_nil(node) {
            return self.zero_value(to);
        }
        let source = if self.cx.is_interface(to) { self.only_value(node) } else { node };
        match (view.checked.constant(source), self.cx.basic(from)) {
            (Some(constant), Some(basic)) if self.cx.is_interface(to) => {
                let data = if self.cx.size(from) == 1 {
                    let byte = self.constant(constant, from);
                    self.shared_byte(byte.scalar())
                } else {
                    self.b.address(constant_box(self.cx, constant, basic))
                };
                self.make_interface(from, to, data)
            }
            (Some(constant), _) => self.constant(constant, to),
            _ if self.cx.is_interface(to) && self.has_static_box(source, from) => {
                self.take_hoisted(view.unparen(node));
                let data = self.b.address(view.static_symbol(view.unparen(source), Role::Template));
                self.make_interface(from, to, data)
            }
            _ => {
                let value = self.expr(node);
                self.assignable(value, from, to)
            }
        }
    }

    /// The expression that a variable holds for good, or else the node itself.
    fn only_value(&self, node: NodeId) -> NodeId {
        let Meaning::Local(local) = self.s.view.checked.meaning(self.s.view.unparen(node)) else { return node };
        let var = self.s.usage.var(local);
        let is_fixed = !var.reassigned && !var.shared && !self.cx.is_interface(self.ty(node));
        // gc allocates for a captured literal, and Go's own tests count on that.
        let takes_literals = var.owner == self.s.frame.owner;
        let is_taken = |&value: &NodeId| takes_literals || self.s.view.checked.constant(value).is_some();
        var.initial.filter(|value| is_fixed && is_taken(value)).unwrap_or(node)
    }

    /// Whether an interface can point to read-only data for this value of type `ty`.
    fn has_static_box(&self, node: NodeId, ty: Type) -> bool {
        !self.cx.is_interface(ty)
            && !self.cx.repr(ty).is_direct()
            && (1..=BOXED_MOST_BYTES).contains(&self.cx.size(ty))
            && self.ty(node) == ty
            && self.s.view.is_static(node, Lifetime::Evaluation)
    }

    pub(super) fn constant(&mut self, constant: &Constant, ty: Type) -> Val {
        if let Some(bytes) = constant.as_bytes() {
            return self.string(bytes);
        }
        let basic = self.cx.basic(ty).unwrap_or(Basic::Int);
        Val::Scalars(
            constant_bits(constant, basic)
                .into_iter()
                .map(|bits| self.b.constant(scalar_ty(basic), bits as i64))
                .collect(),
        )
    }

    /// The value, where a string is only looked at before anything can change: `string(bytes)` then needs no copy.
    pub(super) fn glimpse(&mut self, node: NodeId) -> Val {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        let is_bytes = |&operand: &NodeId| matches!(*self.cx.kind(self.ty(operand)), TypeKind::Slice(elem) if self.cx.size(elem) == 1);
        let copies = view.checked.constant(node).is_none()
            && self.cx.is_string(self.ty(node))
            && !self.s.hoisted.contains_key(&node);
        match copies.then(|| view.converted(node).filter(is_bytes)).flatten() {
            Some(bytes) => {
                let text = Val::of(&self.expr(bytes).scalars()[..2]);
                self.b.watch(Watch::ReadRange, text.scalar(), text.scalars()[1], 1);
                text
            }
            None => self.expr(node),
        }
    }

    /// A key to look up or delete.
    pub(super) fn lookup_key(&mut self, node: NodeId, map: Type) -> Val {
        let key = self.cx.key(map);
        if self.cx.is_string(key) {
            return self.glimpse(node);
        }
        if !self.cx.is_interface(key) {
            self.glimpse_elements(node);
        }
        self.expr_as(node, key)
    }

    /// Glimpses the conversions to strings in a struct or array literal, for its evaluation to pick up.
    fn glimpse_elements(&mut self, literal: NodeId) {
        let (view, literal) = (self.s.view, self.s.view.unparen(literal));
        if !self.is_built_in_place(literal, self.ty(literal)) {
            return;
        }
        for element in view.elements(literal).filter(|element| !view.cx.is_interface(element.ty)) {
            let value = view.unparen(element.value);
            if self.cx.is_string(element.ty) && view.checked.constant(value).is_none() {
                let text = self.glimpse(value);
                self.s.hoisted.insert(value, text);
            } else {
                self.glimpse_elements(value);
            }
        }
    }

    /// The types and values of a call with no result or several, or of a comma-ok expression.
    pub(super) fn several_values(&mut self, node: NodeId) -> Vec<(Type, Val)> {
        let (view, node) = (self.s.view, self.s.view.tree.unparen(node));
        let ty = self.ty(node);
        if let TypeKind::Tuple(types) = ty.kind() {
            return types.iter().copied().zip(self.call_expr(node)).collect();
        }
        self.hoist_children(node);
        let (value, ok) = match view.tree.expr(node) {
            Expr::Index { base, indices } => {
                let found = self.lookup(node, base, view.tree[indices][0], true);
                (self.read(ty, &Place::Memory(found[0])), found[1])
            }
            Expr::Assert { base, .. } => {
                let value = self.expr(base);
                self.at(node);
                self.assert_ok(&value, self.ty(base), ty)
            }
            Expr::Unary { operand, .. } => {
                let channel = self.expr(operand).scalar();
                self.at(node);
                let (value, ok) = self.receive(self.ty(operand), channel, true);
                (value, ok.expect("asked for"))
            }
            other => unreachable!("{other:?} has one value"),
        };
        vec![(ty, value), (Type::UNTYPED_BOOL, Val::one(ok))]
    }

    fn lookup(&mut self, node: NodeId, map: NodeId, key: NodeId, with_ok: bool) -> Scalars {
        let ty = self.ty(map);
        let (map, key) = (self.expr(map).scalar(), self.lookup_key(key, ty));
        self.at(node);
        self.map_get(ty, map, &key, with_ok)
    }

    /// Where an expression's value is, with its checks done. An element of a map is only there to be read.
    pub(super) fn place(&mut self, node: NodeId) -> Place {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        if let Some(value) = self.take_hoisted(node) {
            return value.into();
        }
        match (view.checked.meaning(node), view.tree.expr(node)) {
            (Meaning::Local(local) | Meaning::NewLocal(local), _) => self.home(local),
            (Meaning::Global(var), _) if view.is_c_name(node, cgo::VARIABLE) => {
                let (ty, pointer) = (Type::pointer(self.ty(node)), self.b.address(self.cx.global_address(var)));
                Place::Memory(self.load(ty, pointer).scalar())
            }
            (Meaning::Global(var), _) => Place::Memory(self.b.address(self.cx.global_address(var))),
            (Meaning::Member(member), Expr::Selector { base, name }) if member.method.is_none() => {
                if let Some(pinned) = self.take_hoisted(name) {
                    let (steps, pointer) = self.cx.last_pointer(self.ty(base), &member.path).expect("it was pinned");
                    self.at(node);
                    return self.follow(pointer, pinned.into(), &member.path[steps..]).1;
                }
                let place = self.place(base);
                self.at(node);
                self.follow(self.ty(base), place, &member.path).1
            }
            (Meaning::Plain, Expr::Unary { op: UnaryOp::Deref, operand }) => {
                let pointer = self.place(operand);
                self.at(node);
                self.dereference(self.ty(operand), &pointer)
            }
            (Meaning::Plain, Expr::Index { base, indices }) => self.element_place(node, base, view.tree[indices][0]),
            _ => self.expr(node).into(),
        }
    }

    /// An index or size as an `I64`, and whether its type is signed.
    pub(super) fn index(&mut self, node: NodeId) -> (ValueId, bool) {
        if let Some(constant) = self.s.view.checked.constant(node) {
            return (self.b.int(constant.to_bits() as i64), true);
        }
        let (value, signed) = (self.expr(node).scalar(), self.cx.is_signed(self.ty(node)));
        (self.b.resize(value, signed, Ty::I64), signed)
    }

    fn element_place(&mut self, node: NodeId, base: NodeId, index: NodeId) -> Place {
        let mut ty = self.ty(base);
        if matches!(self.cx.kind(ty), TypeKind::Map(..)) {
            return Place::Memory(self.lookup(node, base, index, false)[0]);
        }
        let mut place = self.place(base);
        let (index, signed) = self.index(index);
        self.at(node);
        if let TypeKind::Pointer(array) = *self.cx.kind(ty) {
            (place, ty) = (self.dereference(ty, &place), array);
        }
        let (start, len) = match (self.cx.kind(ty), &place) {
            (&TypeKind::Array(len, _), &Place::Memory(address)) => (Some(address), self.b.int(len as i64)),
            (&TypeKind::Array(len, _), _) => (None, self.b.int(len as i64)),
            _ => {
                let whole = self.read(ty, &place);
                (Some(whole.scalar()), whole.scalars()[1])
            }
        };
        self.b.check_bounds(BoundsKind::Index, signed, index, len);
        let elem = self.cx.elem(ty);
        match start {
            Some(start) => Place::Memory(self.b.element(start, index, self.cx.size(elem))),
            // An array in scalars has one element, or else nothing to read.
            None if self.cx.size(ty) > 0 => place,
            None => Place::Memory(self.zeroed_temp(elem)),
        }
    }

    fn slice_expr(&mut self, node: NodeId, base: NodeId, bounds: [Option<NodeId>; 3]) -> Val {
        self.hoist_children(node);
        let (mut ty, mut place) = (self.ty(base), self.place(base));
        let [low, high, max] = bounds.map(|bound| bound.map(|bound| self.index(bound)));
        self.at(node);
        if let TypeKind::Pointer(array) = *self.cx.kind(ty) {
            (place, ty) = (self.dereference(ty, &place), array);
        }
        let whole = match *self.cx.kind(ty) {
            TypeKind::Array(len, _) => {
                let len = self.b.int(len as i64);
                Val::of(&[place.address(), len, len])
            }
            _ => self.read(ty, &place),
        };
        let fixed = !matches!(self.cx.kind(ty), TypeKind::Slice(_));
        let part = self.cut(whole.scalars(), self.cx.size(self.cx.elem(ty)), fixed, SliceBounds { low, high, max });
        self.retyped(self.ty(node), part)
    }

    /// `T(operand)`
    pub(super) fn conversion(&mut self, node: NodeId, operand: NodeId) -> Val {
        let (view, from, to) = (self.s.view, self.ty(operand), self.ty(node));
        let to_number = self.cx.basic(to).is_some_and(Basic::is_numeric);
        if view.is_nil(operand) || self.cx.is_interface(to) || (to_number && view.checked.constant(operand).is_some()) {
            return self.expr_as(operand, to);
        }
        if let Some(bytes) = view.constant_bytes(node) {
            self.at(node);
            let array = Type::array(bytes.len() as u64, Type::UINT8);
            let (copy, len) = (self.allocate(array, true), self.b.int(bytes.len() as i64));
            let original = self.b.address(string_symbol(bytes));
            self.b.copy(copy, original, self.cx.repr(array).layout());
            return Val::of(&[copy, len, len]);
        }
        if self.converts_at_once(node, operand) {
            self.hoist(operand);
        }
        if (self.cx.basic(from), self.cx.basic(to)) == (Some(Basic::Uintptr), Some(Basic::UnsafePointer)) {
            return self.pointer_from(node, operand);
        }
        let to_bytes = matches!(*self.cx.kind(to), TypeKind::Slice(elem) if self.cx.size(elem) == 1);
        if let terms @ [_, _, ..] = &if to_bytes { self.terms(operand) } else { Vec::new() }[..] {
            let strings: Vec<_> = terms.iter().map(|&term| self.glimpse(term)).collect();
            self.at(node);
            return self.concatenate(&strings, true);
        }
        let value = self.expr(operand);
        self.at(node);
        self.convert(value, from, to)
    }
}
