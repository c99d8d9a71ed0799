//! Finds each `C.name` in a declaration, and how it is used. As for cgo, any selector of a name `C` counts.

use ingot_syntax::{Expr, Node, NodeId, Spec, Stmt, Tree, Ustr};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum CUse {
    /// As a value or a type.
    Plain,
    /// Called, or converted to, with so many arguments.
    Call(usize),
    /// The same, for two results.
    CallWithErrno(usize),
}

/// Each with its selector, in the order of those.
pub fn c_uses(tree: &Tree) -> Vec<(NodeId, Ustr, CUse)> {
    let mut uses: Vec<(NodeId, Ustr, CUse)> = Vec::new();
    // A node is numbered after all that it holds.
    for node in (0..tree.node_count() as u32).map(NodeId) {
        let (call, has_two_results) = match tree.node(node) {
            Node::Expr(Expr::Selector { base, name })
                if tree.name(base).is_some_and(|it| it == ingot_abi::cgo::IMPORT) =>
            {
                uses.extend(tree.name(name).map(|name| (node, name, CUse::Plain)));
                continue;
            }
            Node::Expr(Expr::Call { .. }) => (node, false),
            Node::Stmt(Stmt::Assign { targets, values, .. }) | Node::Spec(Spec::Var { names: targets, values, .. })
                if targets.len() == 2 && values.len() == 1 =>
            {
                (tree.unparen(tree[values][0]), true)
            }
            _ => continue,
        };
        if let Node::Expr(Expr::Call { callee, args, .. }) = tree.node(call)
            && let Ok(at) = uses.binary_search_by_key(&tree.unparen(callee), |it| it.0)
        {
            uses[at].2 = if has_two_results { CUse::CallWithErrno(args.len()) } else { CUse::Call(args.len()) };
        }
    }
    uses
}
