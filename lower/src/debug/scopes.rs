//! Finds the variables that one function declares, and the nodes at which each can be seen.
//!
//! A node is numbered after all that it holds and after all that comes before it, so a scope is a range of nodes.

use std::ops::RangeInclusive;

use ingot_ssa::debug::{Binding, Role, Scope};
use ingot_syntax::{Expr, Node, NodeId, Spec, Stmt};
use ingot_types::{LocalId, Meaning, TypeKind};

use crate::source::View;
use crate::walk::for_each_child;

pub(crate) struct Declared {
    pub local: LocalId,
    pub role: Role,
    pub scope: Option<usize>,
    /// From the end of its declaration to that of its scope.
    pub nodes: RangeInclusive<u32>,
}

/// Those of function literals, and of the bodies of ranges over functions, are not among them.
#[derive(Default)]
pub(crate) struct Scopes {
    pub variables: Vec<Declared>,
    /// Each comes after the one around it.
    pub scopes: Vec<Scope>,
}

struct Walker<'a> {
    view: View<'a>,
    found: Scopes,
    scope: Option<usize>,
    /// For the names that the statement being walked declares.
    visible: RangeInclusive<u32>,
}

impl Scopes {
    /// `start` is the function's own node: its name, its literal or its range statement.
    pub(crate) fn of(view: View, start: NodeId) -> Self {
        let tree = view.tree;
        let (receiver, (params, results), body) = match (tree.node(start), tree.func()) {
            (_, Some(func)) if func.name == start => (func.receiver, tree.signature(func.ty), func.body),
            (Node::Expr(Expr::FuncLit { ty, body }), _) => (None, tree.signature(ty), Some(body)),
            (Node::Stmt(Stmt::Range { targets, body, .. }), _) => (None, (&tree[targets], &[][..]), Some(body)),
            _ => return Self::default(),
        };
        let mut walker = Walker { view, found: Self::default(), scope: None, visible: Binding::ALL_NODES };
        for (index, &param) in receiver.iter().chain(params).enumerate() {
            walker.declare(param, Role::Parameter(index));
        }
        for (index, &result) in results.iter().enumerate() {
            walker.declare(result, Role::Result(index));
        }
        body.inspect(|&body| _ = walker.children(body));
        let Self { variables, scopes, .. } = &mut walker.found;
        for Declared { scope, nodes, .. } in variables {
            if let Some(within) = scope.map(|scope| &scopes[scope].nodes) {
                *nodes = *nodes.start().max(within.start())..=*nodes.end().min(within.end());
            }
        }
        walker.found
    }
}

impl Walker<'_> {
    fn declare(&mut self, node: NodeId, role: Role) {
        if let Meaning::NewLocal(local) = self.view.checked.meaning(node) {
            self.found.variables.push(Declared { local, role, scope: self.scope, nodes: self.visible.clone() });
        }
    }

    /// Gives the first node under this one that may have code.
    fn children(&mut self, node: NodeId) -> u32 {
        let mut first = node.0;
        for_each_child(self.view.tree, node, |child| first = first.min(self.walk(child)));
        first
    }

    fn walk(&mut self, node: NodeId) -> u32 {
        let opens_scope = match self.view.tree.node(node) {
            Node::Stmt(Stmt::Range { subject, body, .. }) => {
                if matches!(self.view.cx.kind(self.view.ty(subject)), TypeKind::Func(_)) {
                    return self.walk(subject);
                }
                self.visible = subject.0 + 1..=body.0;
                true
            }
            Node::Stmt(Stmt::Assign { .. }) | Node::Spec(Spec::Var { .. }) => {
                self.visible = node.0 + 1..=u32::MAX;
                false
            }
            Node::Clause(_) => {
                self.visible = Binding::ALL_NODES;
                true
            }
            Node::Stmt(stmt) => matches!(
                stmt,
                Stmt::Block { .. } | Stmt::If { .. } | Stmt::For { .. } | Stmt::Switch { .. } | Stmt::TypeSwitch { .. }
            ),
            _ => false,
        };
        let (outer, own) = (self.scope, self.found.scopes.len());
        if opens_scope {
            self.found.scopes.push(Scope { nodes: node.0..=node.0, outer });
            self.scope = Some(own);
        }
        self.declare(node, Role::Local);
        let first = self.children(node);
        if opens_scope {
            (self.found.scopes[own].nodes, self.scope) = (first..=node.0, outer);
        }
        first
    }
}
