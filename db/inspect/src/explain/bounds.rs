//! The fact that would remove a bounds check, in the words of the source. It serves for either compiler's checks.

use ingot_opt::explain::Doubt;
use ingot_ssa::BoundsKind;
use ingot_syntax::{BinaryOp, Expr, Node, NodeId, Stmt};
use ingot_types::Checked;

use crate::explain::excerpt::{Excerpt, FARTHEST};
use crate::marks::{Mark, MarkKind};

/// What a loop or an `if` around an index says of it.
struct Stated {
    /// The part in which that holds, unless something changes.
    body: NodeId,
    is_loop: bool,
    /// The index is below this.
    limit: String,
    is_natural: bool,
}

impl Excerpt<'_> {
    /// The mark for the check of an index, a slice or a conversion. Without `doubt`, it asks for the whole fact.
    pub(crate) fn bounds_check(self, node: NodeId, doubt: Option<Doubt>, types: Option<&Checked>) -> Mark {
        let mut mark = Mark::new(MarkKind::BoundsCheck, 0, "a bounds check remains".into());
        let Some((value, upper)) = self.comparison(node, doubt.map(|doubt| doubt.kind)) else { return mark };
        mark.message = format!("a bounds check remains on `{}`", self.quote(node));
        let access = self.indexing(node);
        let stated =
            access.and_then(|(base, index)| self.around(node).find_map(|it| self.stated(it, node, index, base, types)));
        let (mut is_natural, is_within) = doubt.map_or((None, None), |doubt| (doubt.is_natural, doubt.is_within));
        is_natural = is_natural.or(stated.as_ref().and_then(|it| it.is_natural.then_some(true)));
        let is_unsigned = value.starts_with(|c: char| c.is_ascii_digit())
            || doubt.map_or_else(|| access.is_some_and(|(_, index)| self.looks_unsigned(index)), |it| it.kind & 1 == 0);
        let lacks_upper = is_within.is_none() || is_within == Some(true) && (is_unsigned || is_natural.is_some());
        let advice = stated.zip(access).filter(|_| lacks_upper);
        if let Some((stated, (base, _))) = advice.as_ref().filter(|(stated, _)| upper == format!("< {}", stated.limit))
        {
            mark.reasons.push(self.why_forgotten(stated, &value, *base));
            let lacks_lower = !is_unsigned && is_natural.is_none();
            mark.reasons.extend(lacks_lower.then(|| format!("`{value} >= 0` must be known too")));
            return mark;
        }
        mark.reasons.push(match (is_natural, is_within) {
            (_, Some(false)) => format!("it always fails: `{value} {upper}` is false here"),
            (Some(false), _) if !is_unsigned => format!("it always fails: `{value}` is negative here"),
            _ if is_unsigned => format!("it would go if `{value} {upper}` were known"),
            (Some(true), _) => format!("it would go if `{value} {upper}` were known; `{value} >= 0` is"),
            (_, Some(true)) => format!("it would go if `{value} >= 0` were known; `{value} {upper}` is"),
            _ => format!("it would go if `{value} >= 0` and `{value} {upper}` were known"),
        });
        if let Some((Stated { limit, .. }, (base, _))) =
            advice.filter(|(it, _)| it.is_loop && !self.assigns(it.body, &value))
        {
            let length = format!("len({})", self.quote(base));
            mark.reasons.push(format!("the loop keeps `{value} < {limit}`, but nothing says `{limit} <= {length}`"));
        }
        mark
    }

    /// The base and the index.
    pub(crate) fn indexing(self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let Node::Expr(Expr::Index { base, indices }) = self.tree.node(node) else { return None };
        Some((base, *self.tree[indices].first()?))
    }

    /// For a check of the very fact that the source states.
    fn why_forgotten(self, Stated { body, is_loop, limit, .. }: &Stated, value: &str, base: NodeId) -> String {
        let (slice, whose) = (self.quote(base), if *is_loop { "the loop" } else { "the `if`" });
        let cause = match [value, &slice].into_iter().find(|path| self.assigns(*body, path)) {
            Some(changed) => format!("its body assigns to `{changed}`"),
            None if slice.contains(['.', '*', '[']) => {
                format!("`{slice}` is read from memory again, where a store or a call may have changed it")
            }
            None if value.contains(['.', '*', '[']) => {
                format!("`{value}` is read from memory again, where a store or a call may have changed it")
            }
            None => "the compiler loses that on the way here".into(),
        };
        format!("{whose} states `{value} < {limit}`, but {cause}")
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

    /// What a statement around `access` says of its index.
    fn stated(
        self,
        outer: NodeId,
        access: NodeId,
        index: NodeId,
        base: NodeId,
        types: Option<&Checked>,
    ) -> Option<Stated> {
        let value = self.quote(index);
        let is_index = |node| self.quote(node) == value;
        let limit_in = |cond| {
            self.chain(cond, BinaryOp::LogicalAnd).into_iter().find_map(|test| match self.tree.node(test) {
                Node::Expr(Expr::Binary { op: BinaryOp::Lt, left, right }) if is_index(left) => Some(self.quote(right)),
                Node::Expr(Expr::Binary { op: BinaryOp::Gt, left, right }) if is_index(right) => Some(self.quote(left)),
                _ => None,
            })
        };
        let Node::Stmt(statement) = self.tree.node(outer) else { return None };
        let (body, is_loop, limit, counts_up) = match statement {
            Stmt::If { cond, then, .. } => {
                (then, false, limit_in(cond).filter(|it| *it == format!("len({})", self.quote(base)))?, false)
            }
            Stmt::For { init, cond, post, body } => {
                let (start, step) = (init.map(|it| self.quote(it)), post.map(|it| self.quote(it)));
                let starts = start.as_ref().and_then(|it| it.strip_prefix(&format!("{value} := ")));
                let counts_up =
                    starts.is_some_and(|it| it.parse::<u32>().is_ok()) && step == Some(format!("{value}++"));
                (body, true, limit_in(cond?)?, counts_up)
            }
            Stmt::Range { targets, subject, body, .. } if is_index(*self.tree[targets].first()?) => {
                let text = self.quote(subject);
                let is_number = match types.map(|types| types.type_of(subject)) {
                    Some(ty) if ty.as_slice().is_some() => false,
                    Some(ty) if ty.as_basic().is_some() => ty.as_basic()?.is_integer(),
                    _ if text == self.quote(base) => false,
                    _ => self.looks_like_number(subject)?,
                };
                (body, true, if is_number { text } else { format!("len({text})") }, true)
            }
            _ => return None,
        };
        let is_natural = counts_up && !self.assigns(body, &value);
        self.holds(body, access).then_some(Stated { body, is_loop, limit, is_natural })
    }

    /// The type of a parameter, as it is written.
    fn declared_type(self, node: NodeId) -> Option<String> {
        let name = self.tree.name(node)?;
        self.all().take(FARTHEST as usize).find_map(|node| match self.tree.node(node) {
            Node::Field(field) if self.tree.name(field.name?)? == name => Some(self.quote(field.ty)),
            _ => None,
        })
    }

    fn looks_unsigned(self, index: NodeId) -> bool {
        let ty = match self.tree.node(index) {
            Node::Expr(Expr::Call { callee, .. }) => Some(self.quote(callee)),
            _ => self.declared_type(index),
        };
        ty.is_some_and(|ty| ["byte", "uint", "uint8", "uint16", "uint32", "uint64", "uintptr"].contains(&&*ty))
    }

    /// Whether something that a loop ranges over is a number or else a slice, where the text alone shows it.
    fn looks_like_number(self, subject: NodeId) -> Option<bool> {
        match self.declared_type(subject) {
            Some(ty) if ty.starts_with(['[', '.']) || ty == "string" => Some(false),
            Some(ty) => (ty == "int").then_some(true),
            None => self.quote(subject).starts_with("len(").then_some(true),
        }
    }
}
