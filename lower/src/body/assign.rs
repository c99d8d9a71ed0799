//! Assignments and declarations of variables.

use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use ingot_types::{Meaning, Type, TypeKind};

use super::{Body, Place, Val};

impl Body<'_> {
    /// `targets = values`, where some targets may be new variables.
    pub(super) fn assignment(&mut self, targets: &[NodeId], values: &[NodeId]) {
        if let (&[target], &[value]) = (targets, values) {
            return self.single_assignment(self.s.view.tree.unparen(target), self.s.view.unparen(value));
        }
        targets.iter().for_each(|&target| self.hoist(target));
        let values = if targets.len() == values.len() {
            let types: Vec<_> =
                targets.iter().zip(values).map(|(&target, &value)| self.target_type(target, value)).collect();
            let converted = self.evaluate_as(values, &types);
            types.into_iter().zip(converted).map(|(ty, value)| (ty, self.detach(ty, value))).collect()
        } else {
            self.several_values(values[0])
        };
        self.assign_all(targets, values);
    }

    fn target_type(&self, target: NodeId, value: NodeId) -> Type {
        self.ty(if self.s.view.is_blank(target) { value } else { target })
    }

    /// Assigns values that no assignment can change to targets that have been hoisted.
    pub(super) fn assign_all(&mut self, targets: &[NodeId], values: Vec<(Type, Val)>) {
        if targets.len() > 1 {
            targets.iter().for_each(|&target| self.pin_operands(target));
        }
        for (&target, (from, value)) in targets.iter().zip(values) {
            if self.s.view.is_blank(target) {
                self.keep_for_benchmark(&[value]);
            } else {
                let value = self.assignable_result(value, from, self.ty(target));
                self.assign(target, value);
            }
        }
    }

    /// The pointers and indices in a target are evaluated before any assignment; its checks wait for its turn.
    pub(super) fn pin_operands(&mut self, target: NodeId) {
        let (view, target) = (self.s.view, self.s.view.tree.unparen(target));
        match (view.checked.meaning(target), view.tree.expr(target)) {
            (Meaning::Member(member), Expr::Selector { base, name }) => {
                let Some((steps, _)) = self.cx.last_pointer(self.ty(base), &member.path) else {
                    return self.pin_operands(base);
                };
                // The pointer may be an embedded field, which has no node, so it is filed under the field's name.
                let outer = self.place(base);
                self.at(target);
                let (ty, place) = self.follow(self.ty(base), outer, &member.path[..steps]);
                let pointer = self.read(ty, &place);
                self.s.hoisted.insert(name, pointer);
            }
            (_, Expr::Unary { op: UnaryOp::Deref, operand }) => self.pin(operand),
            (_, Expr::Index { base, indices }) => {
                if matches!(self.cx.kind(self.ty(base)), TypeKind::Array(..)) {
                    self.pin_operands(base)
                } else {
                    self.pin(base)
                }
                self.pin(view.tree[indices][0]);
            }
            _ => {}
        }
    }

    fn single_assignment(&mut self, target: NodeId, value: NodeId) {
        let (view, ty) = (self.s.view, self.target_type(target, value));
        if self.append_in_place(target, value) {
            return;
        }
        self.hoist(target);
        self.hoist(value);
        if view.is_blank(target) {
            if !view.is_nil(value) {
                let dropped = self.expr(value);
                self.keep_for_benchmark(&[dropped]);
            }
            return;
        }
        if self.is_built_in_place(value, ty) && self.cx.repr(ty).scalars().is_none() {
            if let Meaning::NewLocal(local) = view.checked.meaning(target) {
                self.at(target);
                let address = self.declare_in_memory(local, true);
                self.fill(address, value, ty);
                return self.keep_for_benchmark(&[Val::At(address)]);
            }
            if view.elements(value).next().is_none() && self.map_element(target).is_none() {
                let address = self.place(target).address();
                self.watch(ingot_ssa::Watch::Write, ty, address);
                return self.b.zero(address, self.cx.repr(ty).layout());
            }
        }
        let mut computed = self.expr_as(value, ty);
        // Arrays made from slices can overlap in part, which a plain copy does not allow.
        if matches!(self.cx.kind(ty), TypeKind::Array(..)) && self.is_indirection(target) && self.is_indirection(value)
        {
            computed = self.detach(ty, computed);
        }
        self.assign(target, computed);
    }

    /// Whether the node is `*p`, under any number of conversions.
    fn is_indirection(&self, node: NodeId) -> bool {
        match self.s.view.converted(node) {
            Some(operand) => self.is_indirection(operand),
            None => matches!(self.s.view.tree.expr(node), Expr::Unary { op: UnaryOp::Deref, .. }),
        }
    }

    /// The map and the key, if the node is an element of a map.
    pub(super) fn map_element(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let Expr::Index { base, indices } = self.s.view.tree.expr(node) else { return None };
        matches!(self.cx.kind(self.ty(base)), TypeKind::Map(..)).then(|| (base, self.s.view.tree[indices][0]))
    }

    /// As [`Body::place`], but an element of a map is added if it is missing.
    pub(super) fn assignable_place(&mut self, target: NodeId) -> Place {
        let Some((map, key)) = self.map_element(target) else { return self.place(target) };
        let ty = self.ty(map);
        let (map, key) = (self.expr(map).scalar(), self.expr_as(key, self.cx.key(ty)));
        self.at(target);
        Place::Memory(self.map_entry(ty, map, &key))
    }

    pub(super) fn assign(&mut self, target: NodeId, mut value: Val) {
        let (ty, target) = (self.ty(target), self.s.view.tree.unparen(target));
        self.keep_for_benchmark(std::slice::from_ref(&value));
        if let Meaning::NewLocal(local) = self.s.view.checked.meaning(target) {
            self.at(target);
            return self.declare(local, Some(value));
        }
        if self.map_element(target).is_some() {
            // Adding a key can move the element that the value is.
            value = self.detach(ty, value);
        }
        let (ty, value) = self.stored_form(target, value);
        let place = self.assignable_place(target);
        self.at(target);
        self.write(ty, &place, &value);
    }

    /// `target op= value`, or with no value `++` or `--`.
    pub(super) fn update(&mut self, node: NodeId, op: BinaryOp, target: NodeId, value: Option<NodeId>) {
        let (ty, target) = (self.ty(target), self.s.view.tree.unparen(target));
        self.hoist_children(node);
        let joined = value.filter(|_| self.cx.is_string(ty));
        self.at(node);
        let element = self.map_element(target);
        // A sum of strings is joined in one call, unless a panic in it would leave a new key behind.
        let operand = match value {
            Some(_) if joined.is_some() && element.is_none() => None,
            Some(value) => Some(self.right_operand(op, value)),
            None => Some(self.one(ty)),
        };
        if let (BinaryOp::Div | BinaryOp::Rem, Some(divisor), Some(_)) = (op, &operand, element) {
            // Division by zero must panic before the key is added.
            self.arithmetic(op, ty, divisor, divisor);
        }
        let place = self.assignable_place(target);
        self.at(node);
        let old = self.read_operand(target, &place);
        let new = match (operand, joined) {
            (Some(operand), None) => self.arithmetic(op, ty, &old, &operand),
            (Some(operand), Some(_)) => self.concatenate(&[old, operand], false),
            (None, sum) => self.concatenation(node, Some(old), sum.expect("only a sum of strings is left")),
        };
        let (ty, new) = self.stored_form(target, new);
        self.write(ty, &place, &new);
        self.keep_for_benchmark(&[new]);
    }
}
