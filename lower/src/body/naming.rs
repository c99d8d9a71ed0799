//! Names the functions within a function as gc does, since loggers and routers show these names.

use ingot_ssa::Symbol;
use ingot_syntax::{Expr, Node, NodeId, Stmt};
use ingot_types::{Meaning, TypeKind};
use rustc_hash::FxHashSet;

use crate::source::View;
use crate::walk::for_each_child;

#[derive(Clone, Copy)]
pub(super) enum Inner {
    Literal,
    Defer,
    Go,
    Range,
}

pub(super) struct Namer {
    prefix: &'static str,
    literal_infix: &'static str,
    /// The body, until its literals have been listed.
    unlisted: Option<NodeId>,
    /// In source order, which is not the order in which they are lowered.
    literals: Vec<NodeId>,
    named_literals: FxHashSet<NodeId>,
    /// Those in code that cannot run, which come after all others.
    dead_literals: usize,
    wrappers: usize,
    ranges: usize,
}

impl Namer {
    pub(super) fn of_function(function: Symbol, body: NodeId) -> Self {
        Self { unlisted: Some(body), ..Self::of_initializer(function, &[]) }
    }

    pub(super) fn of_literal(function: Symbol, body: NodeId) -> Self {
        Self { literal_infix: ".", ..Self::of_function(function, body) }
    }

    pub(super) fn of_initializer(function: Symbol, literals: &[NodeId]) -> Self {
        Self {
            prefix: function.name(),
            literal_infix: ".func",
            unlisted: None,
            literals: literals.into(),
            named_literals: FxHashSet::default(),
            dead_literals: 0,
            wrappers: 0,
            ranges: 0,
        }
    }

    pub(super) fn has_named(&self, literal: NodeId) -> bool {
        self.named_literals.contains(&literal)
    }

    pub(super) fn name(&mut self, view: View, inner: Inner, node: NodeId) -> String {
        let (infix, number) = match inner {
            Inner::Literal => (self.literal_infix, self.literal_number(view, node)),
            Inner::Defer => (".deferwrap", advance(&mut self.wrappers)),
            Inner::Go => (".gowrap", advance(&mut self.wrappers)),
            Inner::Range => ("-range", advance(&mut self.ranges)),
        };
        format!("{}{infix}{number}", self.prefix)
    }

    fn literal_number(&mut self, view: View, literal: NodeId) -> usize {
        if let Some(body) = self.unlisted.take() {
            list_inner(view, body, true, &mut self.literals);
            self.literals.sort_unstable();
        }
        match self.literals.binary_search(&literal).ok().filter(|_| self.named_literals.insert(literal)) {
            Some(position) => position + 1,
            None => self.literals.len() + advance(&mut self.dead_literals),
        }
    }
}

fn advance(count: &mut usize) -> usize {
    *count += 1;
    *count
}

/// Adds the literals under a node that can run and stand in no other.
pub(super) fn list_literals(view: View, node: NodeId, found: &mut Vec<NodeId>) {
    list_inner(view, node, false, found);
}

/// The same, perhaps with the calls of C that cgo would put in a literal.
fn list_inner(view: View, node: NodeId, with_calls: bool, found: &mut Vec<NodeId>) {
    let passed_over = match view.tree.node(node) {
        _ if matches!(view.checked.meaning(node), Meaning::Constant(_) | Meaning::Type) => return,
        Node::Expr(Expr::FuncLit { .. }) => return found.push(node),
        Node::Expr(Expr::Call { callee, .. }) if with_calls => {
            found.extend(view.checked_arguments(view.tree.unparen(callee)).map(|_| node));
            None
        }
        Node::Stmt(Stmt::If { cond, then, otherwise, .. }) => {
            view.known_truth(cond).and_then(|holds| if holds { otherwise } else { Some(then) })
        }
        Node::Stmt(Stmt::Range { subject, body, .. }) if view.cx.program.release().range_bodies_name_closures => {
            matches!(view.cx.kind(view.ty(subject)), TypeKind::Func(_)).then_some(body)
        }
        _ => None,
    };
    for_each_child(view.tree, node, |child| {
        if Some(child) != passed_over {
            list_inner(view, child, with_calls, found);
        }
    });
}
