//! The fact that would remove a bounds check, in the words of the source. It serves for either compiler's checks.

use ingot_opt::explain::Doubt;
use ingot_ssa::BoundsKind;
use ingot_syntax::{BinaryOp, Expr, Node, NodeId, SourceMap, Stmt, Tree};
use ingot_types::Checked;

use crate::marks::{Mark, MarkKind};

const LONGEST_QUOTE: usize = 60;
/// How many nodes a search for context looks at, which keeps the marks of a huge function linear.
const FARTHEST: u32 = 4096;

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

    /// The mark for the check of an index, a slice or a conversion. Without `doubt`, it asks for the whole fact.
    pub(crate) fn bounds_check(self, node: NodeId, doubt: Option<Doubt>, types: Option<&Checked>) -> Mark {
        let mut mark = Mark::new(MarkKind::BoundsCheck, 0, "a bounds check remains".into());
        let Some((value, upper)) = self.comparison(node, doubt.map(|doubt| doubt.kind)) else { return mark };
        mark.message = format!("a bounds check remains on `{}`", self.quote(node));
        let is_unsigned = value.starts_with(|c: char| c.is_ascii_digit()) || doubt.is_some_and(|it| it.kind & 1 == 0);
        let (is_natural, is_within) = doubt.map_or((None, None), |doubt| (doubt.is_natural, doubt.is_within));
        let lacks_upper = is_unsigned || is_within.is_none() || is_natural.is_some();
        mark.reasons.push(match (is_natural, is_within) {
            (_, Some(false)) => format!("it always fails: `{value} {upper}` is false here"),
            (Some(false), _) if !is_unsigned => format!("it always fails: `{value}` is negative here"),
            _ if is_unsigned => format!("it would go if `{value} {upper}` were known"),
            (Some(true), _) => format!("it would go if `{value} {upper}` were known; `{value} >= 0` is"),
            (_, Some(true)) => format!("it would go if `{value} >= 0` were known; `{value} {upper}` is"),
            _ => format!("it would go if `{value} >= 0` and `{value} {upper}` were known"),
        });
        mark.reasons.extend(self.advice(node, types).filter(|_| lacks_upper && is_within != Some(false)));
        mark
    }

    /// What is checked, and the rest of its comparison with the limit. `kind` is the `imm` of a `CheckBounds`.
    fn comparison(self, node: NodeId, kind: Option<i64>) -> Option<(String, String)> {
        use BoundsKind::{HighAboveCap, HighAboveLen, HighAboveMax, LowAboveHigh, LowAboveHigh3, MaxAboveCap};
        let is = |wanted: BoundsKind| kind.is_some_and(|kind| kind | 1 == wanted.imm(true));
        let of = |measure: &str, base| format!("{measure}({})", self.quote(base));
        let (value, limit) = match self.tree.node(node) {
            Node::Expr(Expr::Index { base, indices }) => {
                return Some((self.quote(*self.tree[indices].first()?), format!("< {}", of("len", base))));
            }
            Node::Expr(Expr::Call { callee, args, .. }) if is(BoundsKind::Convert) => {
                let length = format!("len({}{{}})", self.quote(self.tree.unparen(callee)).trim_start_matches('*'));
                return Some((length, format!("<= {}", of("len", *self.tree[args].first()?))));
            }
            Node::Expr(Expr::Slice { base, low, high, max }) => match kind {
                _ if is(LowAboveHigh) || is(LowAboveHigh3) => (low?, high.map_or(of("len", base), |it| self.quote(it))),
                _ if is(HighAboveMax) => (high?, self.quote(max?)),
                _ if is(HighAboveLen) => (high?, of("len", base)),
                _ if is(HighAboveCap) => (high?, of("cap", base)),
                Some(_) => (max?, of(if is(MaxAboveCap) { "cap" } else { "len" }, base)),
                None => {
                    let mut bounds = [low, high, max].into_iter().flatten();
                    let first = bounds.next()?;
                    let limits = bounds.map(|bound| self.quote(bound)).chain([of("len", base)]);
                    (first, limits.collect::<Vec<_>>().join(" <= "))
                }
            },
            _ => return None,
        };
        Some((self.quote(value), format!("<= {limit}")))
    }

    /// How to make the upper bound of an index known.
    fn advice(self, node: NodeId, types: Option<&Checked>) -> Option<String> {
        let Node::Expr(Expr::Index { base, indices }) = self.tree.node(node) else { return None };
        let (index, slice) = (*self.tree[indices].first()?, self.quote(base));
        if self.tree.name(self.tree.unparen(base)).is_none() {
            return Some(format!(
                "what is known of `{slice}` is forgotten at a call or a store; a local copy keeps it"
            ));
        }
        let name = self.tree.name(index)?;
        let limit = self.around(node).find_map(|outer| self.loop_limit(outer, &name, types))?;
        Some(if limit == format!("len({slice})") {
            format!("the loop tests that, but `{name}` or `{slice}` may have changed since")
        } else {
            format!(
                "the loop keeps `{name} < {limit}`, so `{limit} <= len({slice})` would do, \
                 as after `{slice} = {slice}[:{limit}]` before the loop"
            )
        })
    }

    /// What a loop keeps its counter below.
    fn loop_limit(self, statement: NodeId, counter: &str, types: Option<&Checked>) -> Option<String> {
        let is_counter = |node| self.tree.name(node).is_some_and(|name| name == counter);
        match self.tree.node(statement) {
            Node::Stmt(Stmt::For { cond: Some(cond), .. }) => match self.tree.expr(cond) {
                Expr::Binary { op: BinaryOp::Lt, left, right } if is_counter(left) => Some(self.quote(right)),
                _ => None,
            },
            Node::Stmt(Stmt::Range { targets, subject, .. }) if is_counter(*self.tree[targets].first()?) => {
                let text = self.quote(subject);
                let is_number = match types.map(|types| types.type_of(subject)) {
                    Some(ty) if ty.as_slice().is_some() => false,
                    Some(ty) if ty.as_basic().is_some() => ty.as_basic()?.is_integer(),
                    _ => self.looks_like_number(subject)?,
                };
                Some(if is_number { text } else { format!("len({text})") })
            }
            _ => None,
        }
    }

    /// Whether something that a loop ranges over is a number or else a slice, where the text alone shows it.
    fn looks_like_number(self, subject: NodeId) -> Option<bool> {
        let text = self.quote(subject);
        let declared = self.all().take(FARTHEST as usize).find_map(|node| match self.tree.node(node) {
            Node::Field(field) if self.tree.name(field.name?)? == text => Some(self.quote(field.ty)),
            _ => None,
        });
        match declared {
            Some(ty) if ty.starts_with(['[', '.']) || ty == "string" => Some(false),
            Some(ty) => (ty == "int").then_some(true),
            None => text.starts_with("len(").then_some(true),
        }
    }
}
