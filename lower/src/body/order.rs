//! The order of evaluation within a statement.
//!
//! Go fixes only the order of calls, receives and logical operators. Programs lean on what gc does
//! with the rest, as in `return v, decode(&v)`: it reads variables after every call. So each statement
//! first computes, or hoists, the parts with effects, and then what remains, which changes nothing.

use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Builtin, CallKind, Meaning, Type, TypeKind};

use super::{Body, Val};
use crate::values::Vals;
use crate::walk::for_each_child;

impl Body<'_> {
    /// Computes the parts of an expression that must go first. [`Body::expr`] then picks their values up.
    pub(super) fn hoist(&mut self, node: NodeId) {
        let view = self.s.view;
        if matches!(view.checked.meaning(node), Meaning::Constant(_) | Meaning::Type | Meaning::Func(..)) {
            return;
        }
        let goes_first = match view.tree.expr(node) {
            Expr::Name(_) => return,
            Expr::Call { callee, args, .. } => match view.checked.call_kind(view.tree.unparen(callee)) {
                CallKind::Call => true,
                CallKind::Builtin(Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof) => return,
                CallKind::Builtin(builtin) => builtin < Builtin::Add,
                CallKind::Conversion => self.converts_at_once(node, view.tree[args][0]),
            },
            Expr::Unary { op, .. } => op == UnaryOp::Receive,
            Expr::Binary { op, .. } => matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr),
            Expr::Slice { .. } | Expr::Assert { .. } => true,
            Expr::Composite { .. } => matches!(self.cx.kind(view.literal_type(node)), TypeKind::Map(..)),
            _ => false,
        };
        if !goes_first {
            self.hoist_children(node);
        } else if !self.has_several_values(node) && !self.s.hoisted.contains_key(&node) {
            let value = self.expr(node);
            self.s.hoisted.insert(node, value);
        }
    }

    /// Whether a conversion is hoisted whole, as if it were a call.
    pub(super) fn converts_at_once(&self, node: NodeId, operand: NodeId) -> bool {
        let (tree, from) = (self.s.view.tree, self.ty(operand));
        match self.cx.kind(self.ty(node)) {
            TypeKind::Slice(_) => self.cx.is_string(from),
            // In `unsafe.Pointer(v.Pointer())`, the collector must see the pointer before any later call runs.
            TypeKind::Basic(Basic::UnsafePointer) if self.cx.basic(from) == Some(Basic::Uintptr) => {
                matches!(tree.expr(tree.unparen(operand)), Expr::Call { callee, .. }
                    if self.s.view.checked.call_kind(tree.unparen(callee)) == CallKind::Call)
            }
            _ => false,
        }
    }

    pub(super) fn hoist_children(&mut self, node: NodeId) {
        for_each_child(self.s.view.tree, node, |child| self.hoist(child));
    }

    /// Such an expression stands alone in its list, so nothing needs to wait for it.
    pub(super) fn has_several_values(&self, node: NodeId) -> bool {
        let checked = self.s.view.checked;
        let node = self.s.view.tree.unparen(node);
        matches!(checked.type_of(node).kind(), TypeKind::Tuple(_)) || checked.meaning(node) == Meaning::CommaOk
    }

    /// The value of an expression that stands by itself.
    pub(super) fn evaluate(&mut self, node: NodeId) -> Val {
        self.hoist(node);
        self.expr(node)
    }

    /// The types and values of a list of expressions, or of one that has several values.
    pub(super) fn evaluate_all(&mut self, nodes: &[NodeId]) -> Vec<(Type, Val)> {
        match *nodes {
            [node] if self.has_several_values(node) => self.several_values(node),
            _ => {
                nodes.iter().for_each(|&node| self.hoist(node));
                nodes.iter().map(|&node| (self.ty(node), self.expr(node))).collect()
            }
        }
    }

    /// The same, converted for assignment to `types`.
    pub(super) fn evaluate_as(&mut self, nodes: &[NodeId], types: &[Type]) -> Vals {
        if nodes.len() != types.len() {
            let values = self.several_values(nodes[0]).into_iter().zip(types);
            return values.map(|((from, value), &to)| self.assignable_result(value, from, to)).collect();
        }
        nodes.iter().for_each(|&node| self.hoist(node));
        nodes.iter().zip(types).map(|(&node, &ty)| self.expr_as(node, ty)).collect()
    }

    /// The second value of a comma-ok expression is an untyped `bool`.
    pub(super) fn assignable_result(&mut self, value: Val, from: Type, to: Type) -> Val {
        self.assignable(value, from.defaulted(), to)
    }

    /// Computes an operand now, for an expression that is lowered after some assignments.
    pub(super) fn pin(&mut self, node: NodeId) {
        let view = self.s.view;
        if view.checked.constant(node).is_none() && !view.is_nil(node) {
            let value = self.expr(node);
            let value = self.detach(self.ty(node), value);
            self.s.hoisted.insert(view.tree.unparen(node), value);
        }
    }

    pub(super) fn take_hoisted(&mut self, node: NodeId) -> Option<Val> {
        if self.s.hoisted.is_empty() { None } else { self.s.hoisted.remove(&node) }
    }
}
