//! One declaration's nodes, and apart from them their places in the chunk's text.
//!
//! Invariant: a node's id is greater than those of its children.

use std::ops::{Index, Range};

use crate::{Clause, Decl, Embed, Expr, Field, FuncDecl, Node, Spec, Stmt, Ustr};

/// A node of one [`Tree`]. Ids are dense, from 0 to [`Tree::node_count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of node ids: `&tree[list]` is a `&[NodeId]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct List {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl List {
    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

/// The bytes of a literal: `&tree[text]` is a `&[u8]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

/// A name that a `const`, `var` or `type` declaration gives to its package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeclaredName {
    pub name: Ustr,
    pub node: NodeId,
    pub spec: NodeId,
    /// Its place among the names of `spec`.
    pub position: u32,
}

/// One top-level declaration. The typed accessors panic on a node of another kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tree {
    pub decl: Decl,
    pub embeds: Vec<Embed>,
    /// The parser had to guess at the structure, so checking this tree gives no reliable errors.
    pub broken: bool,
    /// The numbers that are spelled in a way that Go 1.13 brought: `1_000`, `0b1`, `0o7`, `0x1p2`.
    pub modern_numbers: Vec<NodeId>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) lists: Vec<NodeId>,
    pub(crate) text: Vec<u8>,
    /// Sorted by name, then by node.
    pub(crate) names: Vec<DeclaredName>,
}

macro_rules! accessor {
    ($name:ident, $kind:ident) => {
        #[inline]
        #[track_caller]
        pub fn $name(&self, id: NodeId) -> $kind {
            match self.nodes[id.index()] {
                Node::$kind(node) => node,
                _ => panic!(concat!("the node is no ", stringify!($kind))),
            }
        }
    };
}

impl Tree {
    accessor!(expr, Expr);
    accessor!(stmt, Stmt);
    accessor!(field, Field);
    accessor!(clause, Clause);
    accessor!(spec, Spec);

    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.index()]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn func(&self) -> Option<FuncDecl> {
        match self.decl {
            Decl::Func(func) => Some(func),
            _ => None,
        }
    }

    /// The identifier, if `id` is an [`Expr::Name`].
    pub fn name(&self, id: NodeId) -> Option<Ustr> {
        match self.nodes[id.index()] {
            Node::Expr(Expr::Name(name)) => Some(name),
            _ => None,
        }
    }

    pub fn unparen(&self, mut id: NodeId) -> NodeId {
        while let Node::Expr(Expr::Paren(inner)) = self.nodes[id.index()] {
            id = inner;
        }
        id
    }

    /// The parameters and results of an [`Expr::FuncType`], as [`Field`] nodes.
    pub fn signature(&self, func_type: NodeId) -> (&[NodeId], &[NodeId]) {
        match self.expr(func_type) {
            Expr::FuncType { params, results } => (&self[params], &self[results]),
            _ => (&[], &[]),
        }
    }

    /// The names of a `const`, `var` or `type` declaration, sorted, without `_`.
    pub fn declared_names(&self) -> &[DeclaredName] {
        &self.names
    }

    /// The first of [`Tree::declared_names`] that is called `name`.
    pub fn declared(&self, name: Ustr) -> Option<DeclaredName> {
        let index = self.names.partition_point(|declared| declared.name < name);
        self.names.get(index).copied().filter(|declared| declared.name == name)
    }
}

impl Index<List> for Tree {
    type Output = [NodeId];

    fn index(&self, list: List) -> &[NodeId] {
        &self.lists[list.start as usize..][..list.len()]
    }
}

impl Index<Text> for Tree {
    type Output = [u8];

    fn index(&self, text: Text) -> &[u8] {
        &self.text[text.start as usize..][..text.len as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub anchor: u32,
    pub end: u32,
}

/// Where each node stands, in bytes from the start of its chunk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceMap {
    pub(crate) spans: Vec<Span>,
}

impl SourceMap {
    pub fn range(&self, id: NodeId) -> Range<u32> {
        let span = self.spans[id.index()];
        span.start..span.end
    }

    /// The offset whose line gc gives to the node: an operator, the `(` of a call, the `[` of an index.
    pub fn anchor(&self, id: NodeId) -> u32 {
        self.spans[id.index()].anchor
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SyntaxError {
    /// Relative to the text that was parsed.
    pub range: Range<u32>,
    pub message: String,
    /// The grammar was broken, not merely a literal or a directive. gc then reports no type errors in the package.
    pub fatal: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    pub tree: Tree,
    pub source_map: SourceMap,
    pub errors: Vec<SyntaxError>,
}
