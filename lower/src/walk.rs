//! The children of a node that run, in the order in which they start.

use ingot_syntax::{Expr, Node, NodeId, Spec, Stmt, Tree, UnaryOp};
use ingot_types::{CallKind, Meaning};

use crate::source::View;

impl View<'_> {
    /// Whether `test` holds of an expression, or of any part of it that is evaluated with it.
    pub(crate) fn any_part(&self, node: NodeId, test: &mut dyn FnMut(NodeId) -> bool) -> bool {
        if matches!(self.checked.meaning(node), Meaning::Constant(_) | Meaning::Type) {
            return false;
        }
        let mut found = test(node);
        for_each_child(self.tree, node, |child| found = found || self.any_part(child, test));
        found
    }

    /// Whether evaluating an expression receives from a channel or calls a function, be it a built-in one.
    pub(crate) fn calls_or_receives(&self, node: NodeId) -> bool {
        self.any_part(node, &mut |part| match self.tree.expr(part) {
            Expr::Call { callee, .. } => self.checked.call_kind(self.tree.unparen(callee)) != CallKind::Conversion,
            Expr::Unary { op, .. } => op == UnaryOp::Receive,
            _ => false,
        })
    }
}

/// Leaves out types, labels, selectors' names and the insides of function literals.
pub(crate) fn for_each_child(tree: &Tree, node: NodeId, mut visit: impl FnMut(NodeId)) {
    let mut all = |single: &[Option<NodeId>], lists: &[ingot_syntax::List]| {
        single.iter().flatten().chain(lists.iter().flat_map(|&list| &tree[list])).for_each(|&child| visit(child));
    };
    match tree.node(node) {
        Node::Expr(expr) => match expr {
            Expr::Composite { elements, .. } => all(&[], &[elements]),
            Expr::KeyValue { key: left, value: right } | Expr::Binary { left, right, .. } => {
                all(&[Some(left), Some(right)], &[])
            }
            Expr::Paren(base)
            | Expr::Selector { base, .. }
            | Expr::Assert { base, .. }
            | Expr::Unary { operand: base, .. } => {
                all(&[Some(base)], &[]);
            }
            Expr::Index { base, indices: list } | Expr::Call { callee: base, args: list, .. } => {
                all(&[Some(base)], &[list])
            }
            Expr::Slice { base, low, high, max } => all(&[Some(base), low, high, max], &[]),
            _ => {}
        },
        Node::Stmt(stmt) => match stmt {
            Stmt::Expr(inner) | Stmt::Go(inner) | Stmt::Defer(inner) => all(&[Some(inner)], &[]),
            Stmt::IncDec { target: inner, .. } | Stmt::Labeled { stmt: inner, .. } => all(&[Some(inner)], &[]),
            Stmt::Send { channel: left, value } | Stmt::OpAssign { target: left, value, .. } => {
                all(&[Some(left), Some(value)], &[])
            }
            Stmt::Assign { targets, values, .. } => all(&[], &[targets, values]),
            Stmt::Decl(list)
            | Stmt::Return(list)
            | Stmt::Block { stmts: list, .. }
            | Stmt::Select { clauses: list, .. } => {
                all(&[], &[list]);
            }
            Stmt::If { init, cond, then, otherwise } => all(&[init, Some(cond), Some(then), otherwise], &[]),
            Stmt::For { init, cond, post, body } => all(&[init, cond, Some(body), post], &[]),
            Stmt::Range { targets, subject, body, .. } => {
                all(&[Some(subject)], &[targets]);
                all(&[Some(body)], &[]);
            }
            Stmt::Switch { init, tag, clauses, .. } => all(&[init, tag], &[clauses]),
            Stmt::TypeSwitch { init, subject, clauses, .. } => all(&[init, Some(subject)], &[clauses]),
            Stmt::Empty | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Goto(_) | Stmt::Fallthrough => {}
        },
        Node::Clause(clause) => all(&[], &[clause.cases, clause.body]),
        Node::Spec(Spec::Var { names, values, .. }) => all(&[], &[values, names]),
        Node::Spec(_) | Node::Field(_) | Node::Brace => {}
    }
}
