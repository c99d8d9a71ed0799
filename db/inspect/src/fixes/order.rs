//! What is sure to run, and what keeps its value, as far as the syntax and types of one declaration show it.

use ingot_syntax::{BinaryOp, Expr, Node, NodeId, Stmt};
use ingot_types::{CallKind, Meaning};

use super::proposals::Proposer;

impl Proposer<'_> {
    /// Whether `node` is evaluated whenever `outer` is, unless something jumps away or panics first.
    pub(super) fn is_certain(&self, outer: NodeId, node: NodeId) -> bool {
        let (excerpt, mut child) = (self.excerpt, node);
        for parent in excerpt.around(node).take_while(|&it| it <= outer) {
            // The parser leaves a statement around each condition.
            let is = |part: Option<NodeId>| {
                part.is_some_and(|part| part == child || excerpt.tree.node(child) == Node::Stmt(Stmt::Expr(part)))
            };
            let always = match excerpt.tree.node(parent) {
                Node::Expr(Expr::Binary { op: BinaryOp::LogicalAnd | BinaryOp::LogicalOr, left, .. }) => left == child,
                Node::Stmt(Stmt::If { init, cond, .. }) => is(init) || is(Some(cond)),
                Node::Stmt(Stmt::For { init, cond, .. }) => is(init) || is(cond),
                Node::Stmt(Stmt::Switch { init, tag, .. }) => is(init) || is(tag),
                Node::Stmt(Stmt::Range { .. } | Stmt::TypeSwitch { .. } | Stmt::Select { .. }) => false,
                Node::Expr(Expr::FuncLit { .. }) | Node::Clause(_) => false,
                _ => self.types.constant(parent).is_none(),
            };
            if !always {
                return false;
            }
            child = parent;
        }
        child == outer
    }

    /// Whether a statement is one of a block's or a case's.
    pub(super) fn is_listed(&self, statement: NodeId) -> bool {
        let parent = self.excerpt.around(statement).next().map(|parent| self.excerpt.tree.node(parent));
        matches!(parent, Some(Node::Stmt(Stmt::Block { .. }) | Node::Clause(_)))
    }

    /// The statements in `region` that may leave it, or that may be jumped to.
    pub(super) fn jumps(&self, region: NodeId) -> impl Iterator<Item = NodeId> {
        self.excerpt.within(region).filter(move |&node| match self.excerpt.tree.node(node) {
            Node::Stmt(Stmt::Break(_) | Stmt::Continue(_)) => {
                !matches!(self.types.meaning(node), Meaning::Branch(target) if self.excerpt.holds(region, target))
            }
            Node::Stmt(Stmt::Return(_) | Stmt::Goto(_) | Stmt::Labeled { .. }) => true,
            Node::Expr(Expr::Call { callee, .. }) => self.excerpt.quote(callee) == "panic",
            // A call that only some paths make, for no result, may be one that never returns.
            Node::Stmt(Stmt::Expr(_)) => self.is_listed(node) && !self.is_certain(region, node),
            _ => false,
        })
    }

    /// Whether an expression has no effect, and the same value all through the `regions`.
    pub(super) fn is_steady(&self, node: NodeId, regions: &[NodeId]) -> bool {
        let (excerpt, steady) = (self.excerpt, |part| self.is_steady(part, regions));
        let is_assigned = || regions.iter().any(|&region| excerpt.assigns(region, &excerpt.quote(node)));
        let is_quiet = || regions.iter().all(|&region| self.is_quiet(region, node));
        match (excerpt.tree.node(node), self.types.meaning(node)) {
            (_, Meaning::Constant(_)) => true,
            (Node::Expr(Expr::Name(_)), Meaning::Local(_)) => !is_assigned() && (!self.is_shared(node) || is_quiet()),
            (Node::Expr(Expr::Name(_) | Expr::Selector { .. }), Meaning::Global(_)) => !is_assigned() && is_quiet(),
            (Node::Expr(Expr::Selector { base, .. }), Meaning::Member(_)) => {
                steady(base) && !is_assigned() && is_quiet()
            }
            (Node::Expr(Expr::Paren(inner)), _) => steady(inner),
            (Node::Expr(Expr::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, left, right }), _) => {
                steady(left) && steady(right)
            }
            (Node::Expr(Expr::Call { callee, args, .. }), _) => {
                let is_plain = excerpt.quote(callee) == "len"
                    && self.types.call_kind(callee) != CallKind::Call
                    && self.is_sequence(excerpt.tree[args][0])
                    || self.types.call_kind(callee) == CallKind::Conversion
                        && self.types.type_of(node).as_basic().is_some_and(|it| it.is_integer());
                is_plain && excerpt.tree[args].iter().all(|&arg| steady(arg))
            }
            _ => false,
        }
    }

    /// Whether a function literal or a pointer may reach a local variable.
    fn is_shared(&self, name: NodeId) -> bool {
        let (excerpt, text) = (self.excerpt, self.excerpt.quote(name));
        excerpt.all().any(|node| match excerpt.tree.node(node) {
            Node::Expr(Expr::FuncLit { body, .. }) => excerpt.assigns(body, &text),
            Node::Expr(Expr::Unary { .. }) => excerpt.targets(node).iter().any(|&it| excerpt.quote(it) == text),
            Node::Expr(Expr::Selector { base, .. }) => {
                let is_method = matches!(self.types.meaning(node), Meaning::Member(member) if member.method.is_some());
                is_method && excerpt.quote(base) == text && self.underlying(base).as_pointer().is_none()
            }
            _ => false,
        })
    }

    /// Whether nothing in `region` can change `place` in memory: it has no call, and stores only numbers and strings
    /// of other types.
    fn is_quiet(&self, region: NodeId, place: NodeId) -> bool {
        let (excerpt, own) = (self.excerpt, self.underlying(place));
        let is_harmless = |target: NodeId| {
            matches!(self.types.meaning(target), Meaning::Local(_) | Meaning::NewLocal(_) | Meaning::Blank)
                || self.underlying(target).as_basic().is_some() && self.underlying(target) != own
        };
        excerpt.within(region).all(|node| match excerpt.tree.node(node) {
            Node::Expr(Expr::Call { callee, .. }) => {
                self.types.constant(node).is_some()
                    || self.types.call_kind(callee) == CallKind::Conversion
                    || self.types.call_kind(callee) != CallKind::Call
                        && ["len", "cap", "min", "max"].contains(&&*excerpt.quote(callee))
            }
            Node::Stmt(Stmt::Range { subject, .. }) if !self.is_sequence(subject) && !self.is_int(subject) => false,
            Node::Stmt(Stmt::Send { .. } | Stmt::Select { .. }) => false,
            Node::Expr(Expr::Unary { op, .. }) => op.symbol() != "<-",
            _ => excerpt.targets(node).into_iter().all(is_harmless),
        })
    }

    /// Whether reading a path just before `statement` cannot be the first to meet a nil pointer. `header` runs then.
    pub(super) fn is_safe_before(&self, path: NodeId, statement: NodeId, header: Option<NodeId>) -> bool {
        let excerpt = self.excerpt;
        let is_field =
            |node: &NodeId| matches!(self.types.meaning(*node), Meaning::Member(member) if member.method.is_none());
        let owner = |node: NodeId| match excerpt.tree.node(node) {
            Node::Expr(Expr::Selector { base, .. }) => Some(base),
            _ => None,
        };
        let Some(function) = excerpt.tree.func().and_then(|func| func.body) else { return false };
        let is_read_first = |pointer: NodeId| {
            let text = excerpt.quote(pointer);
            let mut others =
                excerpt.all().filter(is_field).filter(|&it| owner(it).is_some_and(|it| excerpt.quote(it) == text));
            others.any(|other| {
                header.is_some_and(|header| excerpt.holds(header, other))
                    || other < statement
                        && !excerpt.holds(statement, other)
                        && self.is_certain(function, other)
                        && !excerpt.assigns(function, &text)
            })
        };
        let mut pointers = excerpt.within(path).filter(is_field).filter_map(owner);
        pointers.all(|base| self.underlying(base).as_pointer().is_none() || is_read_first(base))
    }
}
