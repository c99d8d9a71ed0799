//! Statements that mean something simpler than their parts.

use ingot_ssa::{Pos, Watch};
use ingot_syntax::{Expr, NodeId, Stmt, UnaryOp};
use ingot_types::{Basic, Builtin, Meaning, Type, TypeKind};

use super::{Body, Place};
use crate::source::constant_bits;
use crate::values::{Added, Growth};

impl Body<'_> {
    /// Whether two expressions are spelled alike from variables and constants, and so have no effects.
    fn are_same(&self, a: NodeId, b: NodeId) -> bool {
        let (view, tree) = (self.s.view, self.s.view.tree);
        let (a, b) = (view.unparen(a), view.unparen(b));
        match (view.checked.meaning(a), view.checked.meaning(b), tree.expr(a), tree.expr(b)) {
            (Meaning::Local(x) | Meaning::NewLocal(x), Meaning::Local(y), ..) => x == y,
            (x @ (Meaning::Global(_) | Meaning::Constant(_)), y, ..) => x == y && self.ty(a) == self.ty(b),
            (x, y, Expr::Selector { base: a, .. }, Expr::Selector { base: b, .. }) => x == y && self.are_same(a, b),
            (.., Expr::Unary { op: UnaryOp::Deref, operand: a }, Expr::Unary { op: UnaryOp::Deref, operand: b }) => {
                self.are_same(a, b)
            }
            (.., Expr::Index { base: a, indices: i }, Expr::Index { base: b, indices: j }) => {
                self.are_same(a, b) && self.are_same(tree[i][0], tree[j][0])
            }
            (Meaning::Plain, Meaning::Plain, x, y) if self.cx.basic(self.ty(a)).is_some_and(Basic::is_integer) => {
                match (x, y) {
                    (Expr::Unary { op, operand: a }, Expr::Unary { op: other, operand: b }) => {
                        op == other && op != UnaryOp::Receive && self.are_same(a, b)
                    }
                    (Expr::Binary { op, left, right }, Expr::Binary { op: other, left: a, right: b }) => {
                        op == other && self.are_same(left, a) && self.are_same(right, b)
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }

    /// `x = append(x, values...)`: `x` is found once, and mostly only its length changes.
    pub(super) fn append_in_place(&mut self, target: NodeId, value: NodeId) -> bool {
        let view = self.s.view;
        let Some([slice, items @ ..]) = view.builtin_args(value, Builtin::Append) else { return false };
        let is_spread = matches!(view.tree.expr(value), Expr::Call { spread: true, .. });
        if items.is_empty() || !self.are_same(target, *slice) {
            return false;
        }
        let (ty, elem) = (self.ty(target), self.cx.elem(self.ty(target)));
        // The elements go first, and `x` may lie among them. No pointer leads into a map.
        if self.map_element(target).is_none() && self.stores_may_change(elem, target) {
            return false;
        }
        let values: Vec<_>;
        let added = if is_spread {
            self.hoist(self.made_count(items[0]).unwrap_or(items[0]));
            self.spread(items[0])
        } else {
            let items = self.evaluate_as(items, &vec![elem; items.len()]);
            values = items.into_iter().map(|value| self.detach(elem, value)).collect();
            Added::Values(&values)
        };
        let place = self.assignable_place(target);
        self.at(value);
        let slice = self.read(ty, &place);
        if let Place::Memory(address) = place {
            self.append(elem, &slice, added, Growth::InPlace(address));
        } else {
            let longer =
                self.append(elem, &slice, added, self.buffer_of(target).map_or(Growth::Plain, Growth::Buffered));
            self.write(ty, &place, &longer);
            self.keep_for_benchmark(&[longer]);
        }
        true
    }

    /// `x = make([]T, n); copy(x, y)`, where both are variables.
    pub(super) fn make_and_copy(&mut self, first: NodeId, second: NodeId) -> bool {
        let (view, tree) = (self.s.view, self.s.view.tree);
        let (Stmt::Assign { targets, values, .. }, Stmt::Expr(copy)) = (tree.stmt(first), tree.stmt(second)) else {
            return false;
        };
        let (&[target], &[make], Some(&[to, from])) =
            (&tree[targets], &tree[values], view.builtin_args(copy, Builtin::Copy))
        else {
            return false;
        };
        let is_variable = |node| matches!(view.checked.meaning(node), Meaning::Local(_) | Meaning::Global(_));
        let is_idiom = is_variable(to) && is_variable(from) && self.are_same(target, to) && !self.are_same(from, to);
        let Some(count) = self.made_count(make).filter(|_| is_idiom) else { return false };
        let elem = self.cx.elem(self.ty(make));
        if self.cx.size(elem) == 0 || self.b.is_watched() {
            return false;
        }
        self.b.resume();
        self.at(first);
        self.hand_over(first);
        let is_as_long = matches!(view.builtin_args(count, Builtin::Len), Some(&[of]) if self.are_same(of, from));
        let count = (!is_as_long).then(|| {
            self.hoist(count);
            self.index(count).0
        });
        let from = self.expr(from);
        self.b.note_length(from.scalars());
        self.at(make);
        let slice = self.make_copy(elem, count.unwrap_or(from.scalars()[1]), &from, Pos { node: copy.0, frame: 0 });
        self.assign(target, slice);
        true
    }

    /// `for k := range m { delete(m, k) }`, unless a key may differ from itself, as a NaN does.
    fn clear_map_by_range(&mut self, node: NodeId, key: NodeId, subject: NodeId, only: NodeId) -> bool {
        let (view, ty) = (self.s.view, self.ty(subject));
        let (Stmt::Expr(call), &TypeKind::Map(key_ty, _)) = (view.tree.stmt(only), self.cx.kind(ty)) else {
            return false;
        };
        let Some(&[map, deleted]) = view.builtin_args(call, Builtin::Delete) else { return false };
        let is_clearing = (self.cx.repr(key_ty).plain || self.cx.is_string(key_ty))
            && self.are_same(key, deleted)
            && self.are_same(subject, map)
            && !self.deletes_may_change(ty, subject);
        if is_clearing {
            let map = self.expr(subject).scalar();
            self.at(node);
            self.map_clear(ty, map);
        }
        is_clearing
    }

    /// `p`, if the node is `*p` and an array, since indexing and ranging treat the two alike.
    fn without_array_deref(&self, node: NodeId) -> NodeId {
        match self.s.view.tree.expr(self.s.view.tree.unparen(node)) {
            Expr::Unary { op: UnaryOp::Deref, operand }
                if matches!(self.cx.kind(self.ty(node)), TypeKind::Array(..)) =>
            {
                operand
            }
            _ => node,
        }
    }

    /// `for i := range x { x[i] = zero }`, or the like for a map.
    pub(super) fn clear_by_range(&mut self, node: NodeId, targets: &[NodeId], subject: NodeId, block: NodeId) -> bool {
        let (view, tree) = (self.s.view, self.s.view.tree);
        let (&[index], Stmt::Block { stmts, .. }) = (targets, tree.stmt(block)) else { return false };
        let &[only] = &tree[stmts] else { return false };
        if !matches!(view.checked.meaning(index), Meaning::NewLocal(_)) {
            return false;
        }
        let Stmt::Assign { targets, values, .. } = tree.stmt(only) else {
            return self.clear_map_by_range(node, index, subject, only);
        };
        let (&[target], &[value]) = (&tree[targets], &tree[values]) else { return false };
        let Expr::Index { base, indices } = tree.expr(tree.unparen(target)) else { return false };
        let (subject, base) = (self.without_array_deref(subject), self.without_array_deref(base));
        let is_clearing = self.are_same(index, tree[indices][0])
            && self.are_same(subject, base)
            && self.is_zero(value, self.ty(target))
            && !self.stores_may_change(self.ty(target), subject);
        let ty = self.ty(subject);
        let array = if let TypeKind::Pointer(array) = *self.cx.kind(ty) { array } else { ty };
        match *self.cx.kind(array) {
            TypeKind::Slice(elem) if is_clearing => {
                let slice = self.expr(subject);
                self.at(node);
                self.clear_slice(elem, slice.scalar(), slice.scalars()[1]);
            }
            TypeKind::Array(2.., _) if is_clearing && self.cx.size(array) > 0 => {
                let place = self.place(subject);
                self.at(node);
                let place = if array == ty { place } else { self.dereference(ty, &place) };
                self.watch(Watch::Write, array, place.address());
                self.b.zero(place.address(), self.cx.repr(array).layout());
            }
            _ => return false,
        }
        true
    }

    fn is_zero(&self, node: NodeId, ty: Type) -> bool {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        match (view.checked.constant(node), self.cx.basic(ty)) {
            (Some(constant), Some(basic)) => match constant.as_bytes() {
                Some(text) => text.is_empty(),
                None => constant_bits(constant, basic).iter().all(|&bits| bits == 0),
            },
            _ => view.is_nil(node) || (self.is_built_in_place(node, ty) && view.elements(node).next().is_none()),
        }
    }
}
