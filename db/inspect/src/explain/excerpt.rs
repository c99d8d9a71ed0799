//! One declaration's syntax, with the questions that explanations and fixes put to it.

use ingot_syntax::{BinaryOp, Expr, Node, NodeId, SourceMap, Spec, Stmt, Tree, UnaryOp};

const LONGEST_QUOTE: usize = 60;
/// How many nodes a search for context looks at, which keeps the marks of a huge function linear.
pub(crate) const FARTHEST: u32 = 4096;

/// One declaration's tree and text.
#[derive(Clone, Copy)]
pub(crate) struct Excerpt<'a> {
    pub tree: &'a Tree,
    pub nodes: &'a SourceMap,
    /// From the declaration's start on.
    pub text: &'a [u8],
}

impl Excerpt<'_> {
    pub(crate) fn all(self) -> impl DoubleEndedIterator<Item = NodeId> {
        (0..self.tree.node_count() as u32).map(NodeId)
    }

    /// The nodes around one, innermost first, as far as they end nearby.
    pub(crate) fn around(self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (at, end) = (self.nodes.range(node).start, (self.tree.node_count() as u32).min(node.0 + FARTHEST));
        (node.0 + 1..end).map(NodeId).filter(move |&outer| self.nodes.range(outer).contains(&at))
    }

    /// A node's text on one line, cut short if it is long.
    pub(crate) fn quote(self, node: NodeId) -> String {
        let range = self.nodes.range(node);
        let end = (range.end as usize).min(range.start as usize + 8 * LONGEST_QUOTE);
        let text = String::from_utf8_lossy(self.text.get(range.start as usize..end).unwrap_or_default());
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text.chars().count() > LONGEST_QUOTE { format!("{text:.LONGEST_QUOTE$}...") } else { text }
    }

    /// A node's whole text.
    pub(crate) fn spelling(self, node: NodeId) -> String {
        let range = self.nodes.range(node);
        String::from_utf8_lossy(self.text.get(range.start as usize..range.end as usize).unwrap_or_default())
            .into_owned()
    }

    /// A node and those in it, the last first.
    pub(crate) fn within(self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let start = self.nodes.range(node).start;
        (0..=node.0).rev().map(NodeId).take_while(move |&inner| self.nodes.range(inner).start >= start)
    }

    pub(crate) fn holds(self, outer: NodeId, inner: NodeId) -> bool {
        inner <= outer && self.nodes.range(outer).contains(&self.nodes.range(inner).start)
    }

    /// What one node assigns to, declares or takes the address of.
    pub(crate) fn targets(self, node: NodeId) -> Vec<NodeId> {
        match self.tree.node(node) {
            Node::Stmt(Stmt::Assign { targets, .. } | Stmt::Range { targets, .. }) => self.tree[targets].to_vec(),
            Node::Stmt(Stmt::IncDec { target, .. } | Stmt::OpAssign { target, .. }) => vec![target],
            Node::Expr(Expr::Unary { op: UnaryOp::Address, operand }) => vec![operand],
            Node::Spec(Spec::Var { names, .. }) => self.tree[names].to_vec(),
            _ => Vec::new(),
        }
    }

    /// Whether something in `region` assigns to what is spelled `path`, or to a struct that has it.
    pub(crate) fn assigns(self, region: NodeId, path: &str) -> bool {
        let covers = |target| {
            let target = self.quote(self.tree.unparen(target));
            path.strip_prefix(&target).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.within(region).take(FARTHEST as usize).flat_map(|node| self.targets(node)).any(covers)
    }

    /// The operands of a chain of `op`, in order.
    pub(crate) fn chain(self, node: NodeId, op: BinaryOp) -> Vec<NodeId> {
        let (mut pending, mut found) = (vec![node], Vec::new());
        while let Some(next) = pending.pop().map(|next| self.tree.unparen(next)) {
            match self.tree.node(next) {
                Node::Expr(Expr::Binary { op: own, left, right }) if own == op => pending.extend([right, left]),
                _ => found.push(next),
            }
        }
        found
    }
}
