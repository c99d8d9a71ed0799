//! Lets a local slice that `append` builds start in a buffer in the frame.
//!
//! Invariant: only the variable itself ever points into its buffer, so escape analysis need not follow it. A statement
//! that could make another reference hands the slice over: it first moves the elements to the heap. A call that has
//! nowhere to keep a reference but the heap borrows the slice, and escape analysis takes the buffer away if it does.

use ingot_ssa::{Op, Ty};
use ingot_syntax::{BinaryOp, Expr, Node, NodeId, Spec, Stmt, UnaryOp};
use ingot_types::{Builtin, CallKind, LocalId, Meaning, Member, MethodTarget, Type, TypeKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Body, Val};
use crate::emit::Scalars;
use crate::source::View;
use crate::values::{Buffer, SMALL_ARRAY_BYTES};
use crate::walk::for_each_child;

/// Each costs a test and a call.
const MOST_HANDOVERS: usize = 3;

#[derive(Default)]
pub(super) struct Buffers {
    /// The variables that get one, with whether the program can see their capacity.
    planned: FxHashMap<LocalId, bool>,
    made: FxHashMap<LocalId, Buffer>,
    /// By statement.
    handovers: FxHashMap<NodeId, SmallVec<[LocalId; 2]>>,
    /// By argument.
    loans: FxHashMap<NodeId, LocalId>,
}

impl Body<'_> {
    /// Chooses the variables of a function body that get a buffer.
    pub(super) fn plan_buffers(&mut self, block: NodeId) {
        let (view, frame, usage) = (self.s.view, &self.s.frame, self.s.usage);
        let is_candidate = |&local: &LocalId| {
            let var = usage.var(local);
            let is_small = |elem| (1..=SMALL_ARRAY_BYTES).contains(&view.cx.size(elem));
            var.reassigned
                && !(var.shared || var.captured)
                && !(frame.results.contains(&local) && usage.deferring.contains_key(&frame.owner))
                && matches!(*view.cx.kind(view.local_type(local)), TypeKind::Slice(elem) if is_small(elem))
        };
        let candidates = usage.appended.get(&frame.owner).into_iter().flatten().copied().filter(is_candidate);
        let tallies: FxHashMap<_, _> = candidates.map(|local| (local, Tally::default())).collect();
        if tallies.is_empty() {
            return;
        }
        let mut survey = Survey { view, results: &frame.results, tallies, depth: 0, statement: None };
        survey.walk(block);
        let mut chosen: Vec<_> = survey.tallies.into_iter().filter(|(_, tally)| tally.is_worthwhile()).collect();
        chosen.sort_unstable_by_key(|(local, _)| local.0);
        let buffers = &mut self.s.buffers;
        for (local, tally) in chosen {
            buffers.planned.insert(local, tally.shows_capacity);
            buffers.loans.extend(tally.loans.into_iter().map(|argument| (argument, local)));
            tally.handovers.into_iter().for_each(|stmt| buffers.handovers.entry(stmt).or_default().push(local));
        }
    }

    /// Where the variable is declared.
    pub(super) fn make_buffer(&mut self, local: LocalId) {
        if let Some(&shows_capacity) = self.s.buffers.planned.get(&local) {
            let buffer = self.buffer(self.cx.elem(self.s.view.local_type(local)), shows_capacity);
            self.s.buffers.made.insert(local, buffer);
        }
    }

    pub(super) fn buffer_of(&self, node: NodeId) -> Option<Buffer> {
        let Meaning::Local(local) = self.s.view.checked.meaning(node) else { return None };
        self.s.buffers.made.get(&local).copied()
    }

    /// Moves the slices that the statement hands over out of their buffers.
    pub(super) fn hand_over(&mut self, stmt: NodeId) {
        for local in self.s.buffers.handovers.get(&stmt).cloned().unwrap_or_default() {
            let (ty, home) = (self.s.view.local_type(local), self.home(local));
            let slice = self.read(ty, &home);
            let moved = self.leave_buffer(self.cx.elem(ty), &slice, self.s.buffers.made[&local]);
            self.write(ty, &home, &moved);
        }
    }

    /// The value of a name. If a call borrows it, escape analysis is shown that it may be the buffer.
    pub(super) fn lend(&mut self, name: NodeId, value: Val) -> Val {
        let Some(local) = self.s.buffers.loans.get(&name) else { return value };
        let (buffer, mut scalars) = (self.s.buffers.made[local].address, Scalars::from(value.scalars()));
        let is_buffer = self.b.compare(Op::Eq, scalars[0], buffer);
        scalars[0] = self.b.value(Op::Select, Ty::Ptr, &[is_buffer, buffer, scalars[0]]);
        Val::Scalars(scalars)
    }
}

/// How one variable is used.
#[derive(Default)]
struct Tally {
    is_ruled_out: bool,
    /// How many loops are around its declaration.
    depth: u32,
    grows_in_loop: bool,
    shows_capacity: bool,
    /// A loop over it holds a second reference.
    is_ranged_over: bool,
    handovers: Vec<NodeId>,
    loans: Vec<NodeId>,
}

impl Tally {
    /// A slice that ends up on the heap anyway gains only if it would have been allocated several times.
    fn is_worthwhile(&self) -> bool {
        !self.is_ruled_out && self.handovers.len() <= if self.grows_in_loop { MOST_HANDOVERS } else { 0 }
    }
}

struct Survey<'a> {
    view: View<'a>,
    results: &'a [LocalId],
    tallies: FxHashMap<LocalId, Tally>,
    depth: u32,
    /// The statement being walked, if it can hand a slice over.
    statement: Option<NodeId>,
}

impl Survey<'_> {
    fn local(&self, node: NodeId) -> Option<LocalId> {
        match self.view.checked.meaning(self.view.tree.unparen(node)) {
            Meaning::Local(local) | Meaning::NewLocal(local) if self.tallies.contains_key(&local) => Some(local),
            _ => None,
        }
    }

    fn tally(&mut self, node: NodeId) -> Option<&mut Tally> {
        self.tallies.get_mut(&self.local(node)?)
    }

    /// Notes that the current statement may make another reference to the variable's elements.
    fn expose(&mut self, local: LocalId) {
        let Some(tally) = self.tallies.get_mut(&local) else { return };
        let runs_once = |&stmt: &NodeId| {
            matches!(self.view.tree.stmt(stmt), Stmt::Return(_)) || self.depth == tally.depth && !tally.is_ranged_over
        };
        match self.statement.filter(runs_once) {
            Some(stmt) if tally.handovers.last() == Some(&stmt) => {}
            Some(stmt) => tally.handovers.push(stmt),
            None => tally.is_ruled_out = true,
        }
    }

    /// Walks an operand whose elements are only read or written.
    fn look_at(&mut self, node: NodeId) {
        if self.local(node).is_none() {
            self.walk(node);
        }
    }

    fn children(&mut self, node: NodeId) {
        for_each_child(self.view.tree, node, |child| self.walk(child));
    }

    /// For the parts that are lowered in ways of their own.
    fn rule_out_all(&mut self, node: NodeId) {
        self.tally(node).into_iter().for_each(|tally| tally.is_ruled_out = true);
        for_each_child(self.view.tree, node, |child| self.rule_out_all(child));
    }

    fn walk(&mut self, node: NodeId) {
        match (self.view.checked.meaning(node), self.view.tree.node(node)) {
            (Meaning::Constant(_) | Meaning::Type, _) => {}
            (Meaning::Local(local), Node::Expr(Expr::Name(_))) => self.expose(local),
            (Meaning::NewLocal(local), _) => {
                self.tallies.remove(&local);
                self.children(node);
            }
            (_, Node::Expr(expr)) => self.expr(node, expr),
            (_, Node::Stmt(stmt)) => self.stmt(node, stmt),
            (_, Node::Spec(Spec::Var { names, values, .. })) => {
                self.assignment(&self.view.tree[names], &self.view.tree[values])
            }
            _ => self.children(node),
        }
    }

    fn stmt(&mut self, node: NodeId, stmt: Stmt) {
        let tree = self.view.tree;
        let is_simple = matches!(stmt, Stmt::Return(_) | Stmt::Assign { .. } | Stmt::Expr(_) | Stmt::Send { .. });
        self.statement = is_simple.then_some(node);
        match stmt {
            Stmt::Assign { targets, values, .. } => self.assignment(&tree[targets], &tree[values]),
            Stmt::Return(values) if values.is_empty() => self.results.iter().for_each(|&result| self.expose(result)),
            Stmt::Go(_) | Stmt::Defer(_) => self.rule_out_all(node),
            Stmt::Select { clauses, .. } => {
                for clause in tree[clauses].iter().map(|&clause| tree.clause(clause)) {
                    tree[clause.cases].iter().for_each(|&case| self.rule_out_all(case));
                    tree[clause.body].iter().for_each(|&stmt| self.walk(stmt));
                }
            }
            Stmt::For { .. } => {
                self.depth += 1;
                self.children(node);
                self.depth -= 1;
            }
            Stmt::Range { targets, subject, body, .. } => {
                self.look_at(subject);
                tree[targets].iter().for_each(|&target| self.rule_out_all(target));
                let was_ranged_over = self.tally(subject).map(|it| std::mem::replace(&mut it.is_ranged_over, true));
                self.depth += 1;
                self.walk(body);
                self.depth -= 1;
                self.tally(subject).into_iter().for_each(|it| it.is_ranged_over = was_ranged_over == Some(true));
            }
            _ => self.children(node),
        }
        self.statement = None;
    }

    fn assignment(&mut self, targets: &[NodeId], values: &[NodeId]) {
        let (view, depth) = (self.view, self.depth);
        for (index, &target) in targets.iter().enumerate() {
            let value = values.get(index).filter(|_| values.len() == targets.len()).map(|&value| view.unparen(value));
            let Some(local) = self.local(target) else {
                self.walk(target);
                value.into_iter().for_each(|value| self.walk(value));
                continue;
            };
            let is_itself = |node| targets.len() == 1 && self.local(node) == Some(local);
            let appended = value.and_then(|value| view.builtin_args(value, Builtin::Append)?.split_first());
            let (mut grows, mut shows_capacity, mut is_foreign) = (false, false, false);
            match (value.map(|value| (value, view.tree.expr(value))), appended) {
                (None, _) => is_foreign = !values.is_empty(),
                (_, Some((&slice, items))) if is_itself(slice) => {
                    grows = true;
                    items.iter().for_each(|&item| self.walk(item));
                }
                (Some((_, Expr::Slice { base, low, high, max: None })), _) if is_itself(base) => {
                    shows_capacity = true;
                    [low, high].into_iter().flatten().for_each(|bound| self.walk(bound));
                }
                (Some((value, expr)), _) => {
                    shows_capacity = matches!(expr, Expr::Composite { .. });
                    is_foreign = !shows_capacity && !view.is_nil(value);
                    self.walk(value);
                }
            }
            let is_new = matches!(view.checked.meaning(target), Meaning::NewLocal(_));
            if let Some(tally) = self.tally(target) {
                tally.depth = if is_new { depth } else { tally.depth };
                // A slice from elsewhere mostly has room of its own.
                tally.is_ruled_out |= is_foreign || tally.is_ranged_over;
                tally.grows_in_loop |= grows && depth > tally.depth;
                tally.shows_capacity |= shows_capacity;
            }
        }
        if values.len() != targets.len() {
            values.iter().for_each(|&value| self.walk(value));
        }
    }

    fn expr(&mut self, node: NodeId, expr: Expr) {
        let view = self.view;
        match (expr, view.checked.meaning(node)) {
            (Expr::Index { base, indices }, _) => {
                self.look_at(base);
                return view.tree[indices].iter().for_each(|&index| self.walk(index));
            }
            (Expr::Binary { op: BinaryOp::Eq | BinaryOp::Ne, left, right }, _) => {
                return [left, right].into_iter().for_each(|side| self.look_at(side));
            }
            (Expr::Call { callee, args, spread }, _) => {
                return self.call(node, view.tree.unparen(callee), &view.tree[args], spread);
            }
            (Expr::Unary { op: UnaryOp::Address, operand }, _) => self.take_address(operand),
            (Expr::Slice { base, .. }, _) if self.is_array(base) => self.take_address(base),
            (Expr::Selector { base, .. }, Meaning::Member(Member { method: Some(target), .. }))
                if matches!(target, MethodTarget::Declared { pointer_receiver: true, .. })
                    && !self.is_pointer(base) =>
            {
                self.take_address(base)
            }
            _ => {}
        }
        self.children(node);
    }

    fn is_array(&self, node: NodeId) -> bool {
        matches!(self.view.cx.kind(self.view.ty(node)), TypeKind::Array(..))
    }

    fn is_pointer(&self, node: NodeId) -> bool {
        matches!(self.view.cx.kind(self.view.ty(node)), TypeKind::Pointer(_))
    }

    fn take_address(&mut self, operand: NodeId) {
        let operand = self.view.tree.unparen(operand);
        match (self.view.tree.expr(operand), self.view.checked.meaning(operand)) {
            (Expr::Index { base, .. }, _) if self.is_array(base) => self.take_address(base),
            (Expr::Index { base, .. }, _) => self.local(base).into_iter().for_each(|local| self.expose(local)),
            (Expr::Selector { base, .. }, Meaning::Member(_)) if !self.is_pointer(base) => self.take_address(base),
            _ => {}
        }
    }

    fn call(&mut self, node: NodeId, callee: NodeId, args: &[NodeId], spread: bool) {
        let view = self.view;
        let kind = view.checked.call_kind(callee);
        if kind == CallKind::Call {
            self.walk(callee);
        }
        for (index, &arg) in args.iter().enumerate() {
            let Some(local) = self.local(arg) else {
                self.walk(arg);
                continue;
            };
            let (shows_capacity, loan) = match kind {
                CallKind::Builtin(Builtin::Len | Builtin::Copy | Builtin::Clear) => (false, None),
                CallKind::Builtin(Builtin::Append) if spread && index == 1 => (false, None),
                CallKind::Builtin(Builtin::Cap) => (true, None),
                CallKind::Conversion if view.cx.is_string(view.ty(node)) => (false, None),
                CallKind::Call if self.can_borrow(callee, index) => (true, Some(view.tree.unparen(arg))),
                _ => {
                    self.expose(local);
                    continue;
                }
            };
            if let Some(tally) = self.tally(arg) {
                tally.shows_capacity |= shows_capacity;
                tally.loans.extend(loan);
            }
        }
    }

    /// Whether the callee can neither return its parameter number `index` nor store it through another.
    fn can_borrow(&self, callee: NodeId, index: usize) -> bool {
        let (view, cx) = (self.view, self.view.cx);
        let is_flat = |ty: Type| !cx.repr(ty).layout().has_pointers();
        let is_harmless = |(other, &ty): (usize, &Type)| other == index || is_flat(ty) || cx.is_string(ty);
        matches!(view.checked.meaning(callee), Meaning::Func(..)) && {
            let func = cx.func(view.ty(callee));
            !func.variadic
                && func.results.iter().all(|&ty| is_flat(ty))
                && func.params.iter().enumerate().all(is_harmless)
        }
    }
}
