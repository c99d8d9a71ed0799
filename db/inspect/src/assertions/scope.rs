//! The source that a claim is about: a function, a statement or a line, and the calls that are written there.

use std::ops::RangeInclusive;

use ingot_queries::inputs::{Db, File};
use ingot_queries::syntax::{Chunk, chunks_on, heads, lines, outline, parse};
use ingot_syntax::{Expr, LineMap, Node, NodeId, Stmt};
use ingot_toolchain::Result;
use ingot_types::{CallKind, Checked, DeclKey, Meaning, MethodTarget};

use super::Complaint;
use crate::explain::excerpt::Excerpt;

/// Conversions, without their sizes, and builtins, that never call or allocate.
const PLAIN_CALLS: [&str; 10] = ["int", "uint", "uintptr", "byte", "rune", "float", "len", "cap", "min", "max"];

pub(super) fn chunk_on(db: &dyn Db, file: File, line: u32) -> Option<Chunk<'_>> {
    let number = chunks_on(&outline(db, file).chunks, lines(db, file), line).next()?;
    Some(Chunk::new(db, file, heads(db, file).list[number].0))
}

/// Judged by the syntax alone, which serves on any platform.
pub(super) fn is_generic(db: &dyn Db, chunk: Chunk) -> bool {
    let excerpt = Declaration::new(db, chunk).excerpt;
    let has_arguments = |receiver| excerpt.quote(receiver).contains('[');
    excerpt.tree.func().is_some_and(|func| !func.type_params.is_empty() || func.receiver.is_some_and(has_arguments))
}

#[derive(Clone, Copy)]
pub(super) struct Declaration<'db> {
    pub excerpt: Excerpt<'db>,
    start: u32,
    lines: &'db LineMap,
}

pub(super) struct Scope {
    pub lines: RangeInclusive<u32>,
    pub is_function: bool,
    /// It is in a function literal or in the body of a range loop, which may be compiled as a function of its own.
    pub is_nested: bool,
}

/// A call of a function, as opposed to a conversion or a builtin.
pub(super) struct Call {
    /// Those of its parenthesis.
    pub line: u32,
    pub column: u32,
    pub text: String,
    /// It is the call of a `defer` or `go` statement.
    pub is_postponed: bool,
    pub callee: Option<DeclKey>,
}

impl<'db> Declaration<'db> {
    pub(super) fn new(db: &'db dyn Db, chunk: Chunk<'db>) -> Self {
        let (parsed, file, start) = (parse(db, chunk), chunk.file(db), chunk.range(db).start);
        let excerpt = Excerpt { tree: &parsed.tree, nodes: &parsed.source_map, text: &file.text(db)[start as usize..] };
        Self { excerpt, start, lines: lines(db, file) }
    }

    fn span(self, node: NodeId) -> RangeInclusive<u32> {
        let range = self.excerpt.nodes.range(node);
        self.lines.line(self.start + range.start)..=self.lines.line(self.start + range.end.max(range.start + 1) - 1)
    }

    fn anchor(self, node: NodeId) -> u32 {
        self.start + self.excerpt.nodes.anchor(node)
    }

    /// What a comment about this line covers. For gcassert that stops where a block opens.
    pub(super) fn scope(self, line: u32, is_gcassert: bool) -> Result<Scope, Complaint> {
        let (tree, all) = (self.excerpt.tree, || self.excerpt.all());
        if let Some(func) = tree.func().filter(|func| line <= *self.span(func.name).start()) {
            let last = if is_gcassert { func.ty } else { func.body.unwrap_or(func.ty) };
            return Ok(Scope { lines: line..=*self.span(last).end(), is_function: true, is_nested: false });
        }
        let is_statement = |&node: &NodeId| match tree.node(node) {
            Node::Stmt(statement) => statement != Stmt::Empty && tree.func().is_none_or(|func| func.body != Some(node)),
            other => matches!(other, Node::Clause(_) | Node::Spec(_)),
        };
        let starting = all().filter(is_statement).map(|node| self.span(node)).filter(|span| *span.start() == line);
        let mut lines = match starting.map(|span| *span.end()).max() {
            Some(end) => line..=end,
            // The comment is inside a statement that goes on over several lines.
            None => {
                let is_part = |&node: &NodeId| {
                    matches!(tree.node(node), Node::Expr(_) | Node::Field(_)) && {
                        let span = self.span(node);
                        *span.start() == line || *span.end() == line
                    }
                };
                let part = all().find(is_part).ok_or_else(|| Complaint::new("no statement follows the comment"))?;
                let start = self.excerpt.nodes.range(part).start;
                let holds_it = |&node: &NodeId| node > part && self.excerpt.nodes.range(node).contains(&start);
                let statement = all().filter(is_statement).find(holds_it).or(tree.func().and_then(|func| func.body));
                match statement.map(|node| self.span(node)) {
                    Some(span) if !is_gcassert => line.min(*span.start())..=*span.end(),
                    _ => line..=line,
                }
            }
        };
        if is_gcassert {
            let opens_block =
                |&node: &NodeId| matches!(tree.node(node), Node::Stmt(Stmt::Block { .. }) | Node::Clause(_));
            let starts = all().filter(opens_block).map(|node| {
                let start = *self.span(node).start();
                if matches!(tree.node(node), Node::Clause(_)) && start > line { start - 1 } else { start }
            });
            lines = *lines.start()..=starts.filter(|start| lines.contains(start)).min().unwrap_or(*lines.end());
        }
        Ok(Scope { lines, is_function: false, is_nested: self.inner_body(line).is_some() })
    }

    /// The lines after the opening brace of the innermost function literal or range loop around a line.
    pub(super) fn inner_body(self, line: u32) -> Option<RangeInclusive<u32>> {
        self.excerpt.all().find_map(|node| match self.excerpt.tree.node(node) {
            Node::Expr(Expr::FuncLit { body, .. }) | Node::Stmt(Stmt::Range { body, .. }) => {
                Some(self.span(body).start() + 1..=*self.span(body).end()).filter(|lines| lines.contains(&line))
            }
            _ => None,
        })
    }

    fn expressions(self, lines: RangeInclusive<u32>) -> impl Iterator<Item = (NodeId, Expr)> {
        self.excerpt.all().filter_map(move |node| match self.excerpt.tree.node(node) {
            Node::Expr(expr) if lines.contains(&self.lines.line(self.anchor(node))) => Some((node, expr)),
            _ => None,
        })
    }

    /// Whether the lines have an index, a slice, or a call that might bring one in.
    pub(super) fn could_check_bounds(self, lines: RangeInclusive<u32>) -> bool {
        self.expressions(lines)
            .any(|(_, expr)| matches!(expr, Expr::Index { .. } | Expr::Slice { .. } | Expr::Call { .. }))
    }

    /// Whether the lines have an index, a call, and a choice between values: what a claim would guard there.
    pub(super) fn temptations(self, lines: RangeInclusive<u32>) -> (bool, bool, bool) {
        let (tree, has) =
            (self.excerpt.tree, |test: &dyn Fn(Expr) -> bool| self.expressions(lines.clone()).any(|it| test(it.1)));
        let is_named = |callee, names: &[&str]| tree.name(callee).is_some_and(|name| names.contains(&name.as_str()));
        let is_if =
            |node| matches!(tree.node(node), Node::Stmt(Stmt::If { .. })) && lines.contains(self.span(node).start());
        let is_basic = |callee| {
            tree.name(callee)
                .is_some_and(|name| PLAIN_CALLS.iter().any(|it| name.trim_end_matches(char::is_numeric) == *it))
        };
        (
            has(&|expr| matches!(expr, Expr::Index { .. } | Expr::Slice { .. })),
            has(&|expr| matches!(expr, Expr::Call { callee, .. } if !is_basic(callee))),
            has(&|expr| matches!(expr, Expr::Call { callee, .. } if is_named(callee, &["min", "max"])))
                || self.excerpt.all().any(is_if),
        )
    }

    pub(super) fn calls(self, lines: RangeInclusive<u32>, types: &Checked) -> Vec<Call> {
        let tree = self.excerpt.tree;
        let postponed = self.excerpt.all().filter_map(|node| match tree.node(node) {
            Node::Stmt(Stmt::Go(call) | Stmt::Defer(call)) => Some(call),
            _ => None,
        });
        let postponed: Vec<NodeId> = postponed.collect();
        let describe = |(node, expr)| {
            let Expr::Call { callee, .. } = expr else { return None };
            let callee = types.uninstantiated(tree, callee);
            let callee = Some(callee).filter(|&callee| types.call_kind(callee) == CallKind::Call)?;
            let callee = match types.meaning(callee) {
                Meaning::Func(func, _) => Some(func.decl),
                Meaning::Member(member) | Meaning::MethodExpr(member) => match member.method {
                    Some(MethodTarget::Declared { decl, .. }) => Some(decl),
                    _ => None,
                },
                _ => None,
            };
            let (line, column) = (self.lines.line(self.anchor(node)), self.lines.column(self.anchor(node)));
            Some(Call { line, column, text: self.excerpt.quote(node), is_postponed: postponed.contains(&node), callee })
        };
        if tree.broken { Vec::new() } else { self.expressions(lines).filter_map(describe).collect() }
    }
}
