//! Proposes edits that may remove the check of an index. Only compiling one tells whether it does.

use std::ops::Range;
use std::path::Path;

use ingot_queries::view::View;
use ingot_syntax::{BinaryOp, Expr, Node, NodeId, Stmt};
use ingot_types::{Checked, Meaning, Type, TypeKind, Types};

use super::Fix;
use crate::assertions::edit::Edit;
use crate::explain::excerpt::Excerpt;

pub(super) struct Proposer<'a> {
    pub excerpt: Excerpt<'a>,
    pub types: &'a Checked,
    pub view: View<'a>,
    pub path: &'a Path,
    /// Where the excerpt starts in its file.
    pub start: usize,
}

/// `base[index]`.
#[derive(Clone, Copy)]
struct Access {
    node: NodeId,
    base: NodeId,
    index: NodeId,
}

/// Bytes of the excerpt, and what replaces them.
type Change = (Range<u32>, String);
type Proposal = (String, Vec<Change>);

impl Proposer<'_> {
    pub(super) fn all(&self, node: NodeId) -> Vec<Fix> {
        let Some(access) = self.access(node) else { return Vec::new() };
        let finish = |(title, mut changes): Proposal| {
            changes.sort_by_key(|change| (change.0.start, change.0.end));
            let place = |range: Range<u32>| self.start + range.start as usize..self.start + range.end as usize;
            let edits =
                changes.into_iter().map(|(range, text)| Edit { path: self.path.into(), range: place(range), text });
            Fix { title, offset: self.start + self.excerpt.nodes.anchor(node) as usize, edits: edits.collect() }
        };
        let kinds = [Self::before_loop, Self::highest_first, Self::unsigned_test];
        kinds.iter().filter_map(|propose| propose(self, access)).map(finish).collect()
    }

    fn access(&self, node: NodeId) -> Option<Access> {
        let (base, index) = self.excerpt.indexing(node).filter(|_| self.types.meaning(node) == Meaning::Plain)?;
        (self.is_sequence(base) && self.underlying(index).as_basic().is_some_and(|it| it.is_integer()))
            .then_some(Access { node, base, index })
    }

    pub(super) fn is_sequence(&self, node: NodeId) -> bool {
        matches!(self.underlying(node).kind(), TypeKind::Slice(_) | TypeKind::Array(..)) || self.is_string(node)
    }

    pub(super) fn underlying(&self, node: NodeId) -> Type {
        Types::new(&self.view).underlying(self.types.type_of(node))
    }

    pub(super) fn is_int(&self, node: NodeId) -> bool {
        self.types.type_of(node).defaulted() == Type::INT
    }

    fn is_string(&self, node: NodeId) -> bool {
        self.underlying(node).as_basic().is_some_and(|basic| basic.is_string())
    }

    fn text(&self, node: NodeId) -> String {
        self.excerpt.spelling(node)
    }

    fn replace(&self, node: NodeId, text: impl Into<String>) -> Change {
        (self.excerpt.nodes.range(node), text.into())
    }

    /// The accesses in a region whose base is spelled as this one's.
    fn kin(&self, access: Access, region: NodeId) -> impl Iterator<Item = Access> {
        let base = self.text(access.base);
        self.excerpt.within(region).filter_map(|node| self.access(node)).filter(move |it| self.text(it.base) == base)
    }

    /// A line of its own above a statement. `None` unless that starts its line, and is one of a list.
    fn above(&self, statement: NodeId, code: &str) -> Option<Change> {
        let start = self.excerpt.nodes.range(statement).start;
        let before = &self.excerpt.text[..start as usize];
        let line = before.iter().rposition(|&byte| byte == b'\n')? + 1;
        let indent = std::str::from_utf8(&before[line..]).ok().filter(|it| it.trim().is_empty())?;
        // A comment just above is about the statement, and must stay next to it.
        let is_comment = |line: &&[u8]| line.trim_ascii_start().starts_with(b"//");
        let comments = before[..line].split_inclusive(|&byte| byte == b'\n').rev().take_while(is_comment);
        let at = (line - comments.map(<[u8]>::len).sum::<usize>()) as u32;
        let ending = if before[..line].ends_with(b"\r\n") { "\r\n" } else { "\n" };
        self.is_listed(statement).then(|| (at..at, format!("{indent}{code}{ending}")))
    }

    /// A name for a part of `base` that the declaration does not use.
    fn fresh_name(&self, base: NodeId) -> String {
        let (tree, text) = (self.excerpt.tree, self.text(base));
        let is_member = |node: NodeId| {
            let parent = self.excerpt.around(node).next().map(|parent| tree.node(parent));
            matches!(parent, Some(Node::Expr(Expr::Selector { name, .. })) if name == node)
        };
        let is_free = |name: &String| {
            const RESERVED: &str = "len cap max min new make copy append func type map range chan const var default";
            !RESERVED.split(' ').any(|it| it == name)
                && self.excerpt.all().all(|node| tree.name(node).is_none_or(|it| it != *name || is_member(node)))
        };
        let mut letters = text.rsplit('.').next().unwrap_or_default().chars();
        let stem: String = letters
            .next()
            .into_iter()
            .flat_map(char::to_lowercase)
            .chain(letters)
            .filter(|&it| it.is_alphanumeric() || it == '_')
            .collect();
        let numbered = (2..).map(|number| format!("{stem}Part{number}"));
        [stem.clone(), format!("{stem}Part")].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    /// It checks against the length, where a plain slice would reach into the capacity.
    fn part(&self, base: NodeId, low: &str, high: &str) -> String {
        let text = self.text(base);
        if self.is_string(base) { format!("{text}[{low}:{high}]") } else { format!("{text}[{low}:{high}:len({text})]") }
    }

    /// For a counter from 0 that every trip indexes with: slices to the number of trips once, before the loop.
    fn before_loop(&self, access: Access) -> Option<Proposal> {
        let (excerpt, tree, counter) = (self.excerpt, self.excerpt.tree, self.text(access.index));
        let is_loop = |&node: &NodeId| matches!(tree.node(node), Node::Stmt(Stmt::For { .. } | Stmt::Range { .. }));
        let statement = excerpt.around(access.node).find(is_loop).filter(|_| self.is_int(access.index))?;
        let (name, base) = (self.fresh_name(access.base), self.text(access.base));
        let (body, header, trips, mut changes) = match tree.node(statement) {
            Node::Stmt(Stmt::For { init: Some(init), cond: Some(cond), post: Some(post), body }) => {
                let Expr::Binary { op: BinaryOp::Lt, left, right } = tree.expr(cond) else { return None };
                let counts =
                    [(init, format!("{counter} := 0")), (left, counter.clone()), (post, format!("{counter}++"))];
                (counts.iter().all(|(node, text)| self.text(*node) == *text) && self.is_steady(right, &[statement]))
                    .then_some(())?;
                (body, cond, self.text(right), vec![self.replace(right, format!("len({name})"))])
            }
            Node::Stmt(Stmt::Range { targets, define: true, subject, body }) => {
                let is_counted = self.text(*tree[targets].first()?) == counter && self.is_steady(subject, &[]);
                (is_counted && !self.is_string(subject) && (self.is_int(subject) || self.is_sequence(subject)))
                    .then_some(())?;
                let trips =
                    if self.is_int(subject) { self.text(subject) } else { format!("len({})", self.text(subject)) };
                let replaces = (self.is_int(subject) || self.text(subject) == base) && !self.is_string(access.base);
                (body, subject, trips, Vec::from_iter(replaces.then(|| self.replace(subject, &name))))
            }
            _ => return None,
        };
        let is_whole = trips == format!("len({base})");
        let is_late_continue =
            |jump: NodeId| jump > access.node && matches!(tree.node(jump), Node::Stmt(Stmt::Continue(None)));
        let runs_each_trip = self.is_certain(body, access.node) && self.jumps(body).all(is_late_continue);
        let is_sound = (is_whole || runs_each_trip)
            && !excerpt.assigns(body, &counter)
            && self.is_steady(access.base, &[statement])
            && self.is_safe_before(access.base, statement, Some(header));
        let is_length =
            trips.strip_prefix("len(").and_then(|it| it.strip_suffix(')')).is_some_and(|it| !it.contains(['(', ')']));
        let (value, title) = match () {
            _ if !is_sound
                || is_whole
                    && tree.name(access.base).is_some()
                    && !matches!(self.types.meaning(access.base), Meaning::Global(_)) =>
            {
                return None;
            }
            _ if is_whole && !matches!(self.underlying(access.base).kind(), TypeKind::Array(..)) => {
                (base.clone(), format!("Read `{base}` once, before the loop"))
            }
            _ => {
                let high = if is_length || trips.parse::<u32>().is_ok() { trips } else { format!("max({trips}, 0)") };
                (self.part(access.base, "", &high), format!("Check the length of `{base}` once, before the loop"))
            }
        };
        changes.push(self.above(statement, &format!("{name} := {value}"))?);
        changes.extend(
            self.kin(access, body).filter(|it| self.text(it.index) == counter).map(|it| self.replace(it.base, &name)),
        );
        Some((title, changes))
    }

    /// An index as what varies, if anything does, and a constant that is added to that.
    fn split(&self, index: NodeId) -> (Option<NodeId>, u32) {
        let number = |node| self.text(node).parse::<u16>().ok().map(u32::from);
        match (self.excerpt.tree.node(index), number(index)) {
            (_, Some(constant)) => (None, constant),
            (Node::Expr(Expr::Binary { op: BinaryOp::Add, left, right }), _) if let Some(constant) = number(right) => {
                (Some(left), constant)
            }
            _ => (Some(index), 0),
        }
    }

    /// For neighbouring elements in a run of statements: checks them all at once, before the first.
    fn highest_first(&self, access: Access) -> Option<Proposal> {
        let (excerpt, tree, start) = (self.excerpt, self.excerpt.tree, self.split(access.index).0);
        let list = excerpt.around(access.node).find_map(|node| match tree.node(node) {
            Node::Stmt(Stmt::Block { stmts, .. }) => Some(stmts),
            Node::Clause(clause) => Some(clause.body),
            _ => None,
        })?;
        let (list, spelled) = (&tree[list], |it: Option<NodeId>| it.map(|it| self.text(it)));
        let in_statement = |statement: NodeId| {
            self.kin(access, statement).filter(move |it| {
                self.is_certain(statement, it.node) && spelled(self.split(it.index).0) == spelled(start)
            })
        };
        let is_plain = |run: &[NodeId]| {
            run.iter().all(|&it| self.jumps(it).all(|jump| jump == it))
                && [access.base].into_iter().chain(start).all(|it| self.is_steady(it, run))
        };
        let own = list.iter().position(|&statement| excerpt.holds(statement, access.node))?;
        let goes_on = |at: usize| self.jumps(list[at]).next().is_none();
        let first = (0..own)
            .rev()
            .take_while(|&at| goes_on(at) && is_plain(&list[at..=own]))
            .filter(|&at| in_statement(list[at]).next().is_some())
            .last();
        let first = first.unwrap_or(own);
        let last =
            (own..list.len()).take_while(|&at| (at == own || goes_on(at - 1)) && is_plain(&list[first..=at])).last()?;
        let mut all: Vec<Access> = list[first..=last].iter().flat_map(|&statement| in_statement(statement)).collect();
        all.sort_by_key(|it| it.node);
        let offsets: Vec<u32> = all.iter().map(|it| self.split(it.index).1).collect();
        let (highest, base) = (*offsets.iter().max()?, self.text(access.base));
        if highest == offsets[0] && start.is_none()
            || offsets.iter().all(|&it| it == highest)
            || all.iter().all(|it| it.node != access.node)
        {
            return None;
        }
        let Some(start) = start else {
            let title = format!("Check `{base}[{highest}]` first, for all {} elements", all.len());
            return Some((title, vec![self.above(list[first], &format!("_ = {base}[{highest}]"))?]));
        };
        (offsets.contains(&0) && self.is_int(start) && all.len() > 2).then_some(())?;
        let (name, low) = (self.fresh_name(access.base), self.text(start));
        let window = self.part(access.base, &low, &format!("{low}+{}", highest + 1));
        let mut changes = vec![self.above(list[first], &format!("{name} := {window}"))?];
        for (each, offset) in all.iter().zip(offsets) {
            changes.extend([self.replace(each.base, &name), self.replace(each.index, offset.to_string())]);
        }
        Some((format!("Slice `{base}` once, for all {} elements", all.len()), changes))
    }

    /// For an index that is tested against the length just before: has that test refuse a negative one too.
    fn unsigned_test(&self, access: Access) -> Option<Proposal> {
        let (excerpt, tree) = (self.excerpt, self.excerpt.tree);
        let (index, length) = (self.text(access.index), format!("len({})", self.text(access.base)));
        let is_test = |node: NodeId, wanted: BinaryOp| matches!(tree.node(node), Node::Expr(Expr::Binary { op, left, right }) if op == wanted && self.text(left) == index && self.text(right) == length);
        let last_if = |cond, chain, op| excerpt.chain(cond, chain).pop().filter(|&last| is_test(last, op));
        // Whether the statements lead to the access, with nothing that changes or jumps before it.
        let lead_to_it = |list: &[NodeId]| {
            let own = list.iter().position(|&it| excerpt.holds(it, access.node))?;
            let is_straight = list[..=own].iter().all(|&it| self.jumps(it).all(|jump| jump > access.node));
            (is_straight && self.is_certain(list[own], access.node) && self.is_steady(access.index, &list[..own]))
                .then_some(())
        };
        let statements = |block| if let Stmt::Block { stmts, .. } = tree.stmt(block) { &tree[stmts] } else { &[][..] };
        let test = excerpt.around(access.node).take(16).find_map(|outer| match tree.node(outer) {
            Node::Expr(Expr::Binary { op: chain @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right }) => {
                let op = if chain == BinaryOp::LogicalAnd { BinaryOp::Lt } else { BinaryOp::Ge };
                last_if(left, chain, op).filter(|_| self.is_certain(right, access.node))
            }
            Node::Stmt(Stmt::If { cond, then: body, .. } | Stmt::For { cond: Some(cond), body, .. }) => {
                last_if(cond, BinaryOp::LogicalAnd, BinaryOp::Lt).filter(|_| lead_to_it(statements(body)).is_some())
            }
            Node::Stmt(Stmt::Block { stmts, .. }) => tree[stmts].iter().enumerate().rev().find_map(|(at, &guard)| {
                let Stmt::If { init: None, cond, then, otherwise: None } = tree.stmt(guard) else { return None };
                let leaves = statements(then).last().is_some_and(|&last| self.jumps(last).next() == Some(last));
                last_if(cond, BinaryOp::LogicalOr, BinaryOp::Ge)
                    .filter(|_| leaves && lead_to_it(&tree[stmts][at + 1..]).is_some())
            }),
            _ => None,
        })?;
        let Expr::Binary { left, right, .. } = tree.expr(test) else { return None };
        let changes =
            vec![self.replace(left, format!("uint({index})")), self.replace(right, format!("uint({length})"))];
        let title =
            format!("Compare `{index}` without its sign, so that a negative one fails the test rather than panics");
        (self.is_int(access.index) && self.is_steady(access.index, &[])).then_some((title, changes))
    }
}
