//! Finds out how each local variable is used, which decides where it lives and how closures hold it.
//!
//! Invariant: the walk meets things in an order in which they can run, but for loops.
//!
//! The body of a range over a function counts as a function here, like a literal.

use ingot_syntax::{Expr, Node, NodeId, Spec, Stmt, UnaryOp};
use ingot_types::{Builtin, LocalId, Meaning, Member, MethodTarget, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::View;
use crate::walk::for_each_child;

/// A closure holds a larger variable by reference, even if nothing changes it.
const CAPTURED_MOST_BYTES: u64 = 128;
/// From this language version on, each iteration of a loop has its own variables.
pub(super) const OWN_LOOP_VARIABLES: u32 = 22;

/// A function within a declaration: the node of a literal or range statement, or `None` for the outermost.
pub(super) type Owner = Option<NodeId>;

#[derive(Clone, Copy, Default)]
pub(super) struct VarUse {
    pub owner: Owner,
    /// Its address is taken, or a closure shares it.
    pub shared: bool,
    pub reassigned: bool,
    pub captured: bool,
    /// The expression that it was declared with.
    pub initial: Option<NodeId>,
    is_result: bool,
    loop_depth: u32,
    literal_depth: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Defers {
    pub count: usize,
    /// One of them stands in a loop, or after a label.
    pub may_repeat: bool,
}

#[derive(Default)]
pub(super) struct Usage {
    vars: Vec<VarUse>,
    /// The functions and range bodies with a `defer` in them.
    pub deferring: FxHashMap<Owner, Defers>,
    /// The literals that mention a variable from outside.
    pub capturing: FxHashSet<NodeId>,
    pub label_owners: FxHashMap<NodeId, Owner>,
    pub goto_targets: FxHashSet<NodeId>,
    /// The variables that each function assigns the result of an `append` to, with repeats.
    pub appended: FxHashMap<Owner, Vec<LocalId>>,
}

impl Usage {
    pub(super) fn of_function(view: View, receiver: Option<NodeId>, ty: NodeId, body: NodeId) -> Self {
        let mut walker = Walker::new(view);
        receiver.into_iter().for_each(|receiver| walker.walk(receiver));
        walker.function(ty, body);
        walker.usage
    }

    pub(super) fn of_expression(view: View, expr: NodeId) -> Self {
        let mut walker = Walker::new(view);
        walker.walk(expr);
        walker.usage
    }

    pub(super) fn var(&self, local: LocalId) -> VarUse {
        self.vars[local.0 as usize]
    }
}

struct Walker<'a> {
    view: View<'a>,
    usage: Usage,
    /// The enclosing function, and then the range bodies within it.
    owners: Vec<Owner>,
    /// All that enclose the node.
    literals: Vec<NodeId>,
    results: &'a [NodeId],
    loop_depth: u32,
    /// The depth at the start of the enclosing function.
    first_depth: u32,
}

impl<'a> Walker<'a> {
    fn new(view: View<'a>) -> Self {
        let usage = Usage { vars: vec![VarUse::default(); view.checked.locals.len()], ..Usage::default() };
        Self { view, usage, owners: vec![None], literals: Vec::new(), results: &[], loop_depth: 0, first_depth: 0 }
    }

    fn owner(&self) -> Owner {
        self.owners[self.owners.len() - 1]
    }

    fn var(&mut self, local: LocalId) -> &mut VarUse {
        &mut self.usage.vars[local.0 as usize]
    }

    fn function(&mut self, ty: NodeId, body: NodeId) {
        let (params, results) = self.view.tree.signature(ty);
        params.iter().chain(results).for_each(|&field| self.walk(field));
        for &result in results {
            let var = self.var(self.view.new_local(result));
            (var.is_result, var.reassigned) = (true, true);
        }
        let outer = (std::mem::replace(&mut self.results, results), self.loop_depth, self.first_depth);
        self.first_depth = self.loop_depth;
        self.walk(body);
        (self.results, self.loop_depth, self.first_depth) = outer;
    }

    fn mention(&mut self, local: LocalId) {
        let (owner, depth, view) = (self.owner(), self.loop_depth, self.view);
        let var = self.var(local);
        if var.owner != owner {
            var.captured = true;
            // An assignment that comes earlier in the text runs again later only if a loop holds both.
            var.shared |= var.is_result
                || (var.reassigned && depth > var.loop_depth)
                || view.cx.size(view.local_type(local)) > CAPTURED_MOST_BYTES;
            let depth = var.literal_depth as usize;
            self.usage.capturing.extend(self.literals.iter().skip(depth));
        }
    }

    /// The variable that an expression is, or is a part of.
    fn root(&self, mut node: NodeId) -> Option<LocalId> {
        loop {
            node = self.view.tree.unparen(node);
            node = match (self.view.checked.meaning(node), self.view.tree.expr(node)) {
                (Meaning::Local(local), _) => return Some(local),
                (Meaning::Member(member), Expr::Selector { base, .. })
                    if self.stays_inside(self.view.ty(base), member).is_some() =>
                {
                    base
                }
                (_, Expr::Index { base, .. }) if self.is_array(base) => base,
                _ => return None,
            };
        }
    }

    fn is_array(&self, node: NodeId) -> bool {
        matches!(self.view.cx.kind(self.view.ty(node)), TypeKind::Array(..))
    }

    /// The type at the end of a member's path, unless the way there leads through a pointer.
    fn stays_inside(&self, ty: Type, member: &Member) -> Option<Type> {
        let cx = self.view.cx;
        member.path.iter().try_fold(ty, |ty, &index| {
            matches!(cx.kind(ty), TypeKind::Struct(_)).then(|| cx.field(ty, index as usize).0)
        })
    }

    fn assign(&mut self, target: NodeId) {
        if let Some(local) = self.root(target) {
            let var = self.var(local);
            var.reassigned = true;
            var.shared |= var.captured;
        }
    }

    fn take_address(&mut self, operand: NodeId) {
        if let Some(local) = self.root(operand) {
            self.var(local).shared = true;
        }
    }

    fn children(&mut self, node: NodeId) {
        for_each_child(self.view.tree, node, |child| self.walk(child));
    }

    fn walk(&mut self, node: NodeId) {
        match self.view.checked.meaning(node) {
            Meaning::Constant(_) | Meaning::Type => return,
            Meaning::Local(local) => self.mention(local),
            Meaning::NewLocal(local) => {
                let (loop_depth, literal_depth) = (self.loop_depth, self.literals.len() as u32);
                *self.var(local) = VarUse { owner: self.owner(), loop_depth, literal_depth, ..VarUse::default() };
            }
            _ => {}
        }
        match self.view.tree.node(node) {
            Node::Expr(expr) => self.expr(node, expr),
            Node::Stmt(stmt) => self.stmt(node, stmt),
            _ => self.children(node),
        }
    }

    fn expr(&mut self, node: NodeId, expr: Expr) {
        self.children(node);
        match (expr, self.view.checked.meaning(node)) {
            (Expr::FuncLit { ty, body }, _) => {
                let outer = std::mem::replace(&mut self.owners, vec![Some(node)]);
                self.literals.push(node);
                self.function(ty, body);
                self.literals.pop();
                self.owners = outer;
            }
            (Expr::Unary { op: UnaryOp::Address, operand }, _) => self.take_address(operand),
            (Expr::Slice { base, .. }, _) if self.is_array(base) => self.take_address(base),
            (Expr::Selector { base, .. }, Meaning::Member(member @ Member { method: Some(target), .. })) => {
                let by_pointer = matches!(target, MethodTarget::Declared { pointer_receiver: true, .. });
                if by_pointer
                    && self.stays_inside(self.view.ty(base), member).is_some_and(|ty| ty.as_pointer().is_none())
                {
                    self.take_address(base);
                }
            }
            _ => {}
        }
    }

    fn stmt(&mut self, node: NodeId, stmt: Stmt) {
        let tree = self.view.tree;
        match stmt {
            Stmt::For { init, cond, post, body } => return self.three_clause_loop(init, cond, post, body),
            Stmt::Range { targets, subject, body, .. } => return self.range(node, &tree[targets], subject, body),
            Stmt::Switch { init, tag, clauses, .. } => return self.switch(init, tag, &tree[clauses]),
            Stmt::Select { clauses, .. } => return self.select(&tree[clauses]),
            Stmt::Labeled { .. } => {
                self.usage.label_owners.insert(node, self.owner());
                // Any later `goto` makes a loop of what follows.
                self.loop_depth += 1;
            }
            _ => {}
        }
        self.children(node);
        match stmt {
            Stmt::Assign { targets, values, .. } => {
                tree[targets].iter().for_each(|&target| self.assign(target));
                self.note_initials(&tree[targets], &tree[values]);
                if let Meaning::Local(local) = self.view.checked.meaning(tree[targets][0])
                    && self.view.builtin_args(tree[values][0], Builtin::Append).is_some()
                {
                    self.usage.appended.entry(self.owner()).or_default().push(local);
                }
            }
            Stmt::IncDec { target, .. } | Stmt::OpAssign { target, .. } => self.assign(target),
            Stmt::Decl(specs) => {
                for &spec in &tree[specs] {
                    if let Spec::Var { names, values, .. } = tree.spec(spec) {
                        self.note_initials(&tree[names], &tree[values]);
                    }
                }
            }
            Stmt::Defer(_) => {
                for &owner in &self.owners {
                    let defers = self.usage.deferring.entry(owner).or_default();
                    defers.count += 1;
                    defers.may_repeat |= self.loop_depth > self.first_depth;
                }
            }
            Stmt::Return(_) => self.results.iter().for_each(|&result| self.mention(self.view.new_local(result))),
            Stmt::Goto(_) => drop(self.usage.goto_targets.insert(self.view.branch_target(node))),
            _ => {}
        }
    }

    fn note_initials(&mut self, targets: &[NodeId], values: &[NodeId]) {
        for (&target, &value) in targets.iter().zip(values).filter(|_| targets.len() == values.len()) {
            if let Meaning::NewLocal(local) = self.view.checked.meaning(target) {
                self.var(local).initial = Some(value);
            }
        }
    }

    /// Any case may be evaluated before any body, since `default` can stand first.
    fn switch(&mut self, init: Option<NodeId>, tag: Option<NodeId>, clauses: &[NodeId]) {
        let tree = self.view.tree;
        let cases = clauses.iter().flat_map(|&clause| &tree[tree.clause(clause).cases]);
        let bodies = clauses.iter().flat_map(|&clause| &tree[tree.clause(clause).body]);
        for &part in init.iter().chain(&tag).chain(cases).chain(bodies) {
            self.walk(part);
        }
    }

    /// The operands of all clauses are evaluated before the chosen one assigns anything.
    fn select(&mut self, clauses: &[NodeId]) {
        let tree = self.view.tree;
        let communication = |clause: NodeId| tree[tree.clause(clause).cases].first().copied();
        for stmt in clauses.iter().copied().filter_map(communication) {
            match tree.stmt(stmt) {
                Stmt::Assign { values, .. } => self.walk(tree[values][0]),
                _ => self.walk(stmt),
            }
        }
        for &clause in clauses {
            if let Some(Stmt::Assign { targets, .. }) = communication(clause).map(|stmt| tree.stmt(stmt)) {
                for &target in &tree[targets] {
                    self.walk(target);
                }
                for &target in &tree[targets] {
                    self.assign(target);
                }
            }
            for &stmt in &tree[tree.clause(clause).body] {
                self.walk(stmt);
            }
        }
    }

    fn three_clause_loop(&mut self, init: Option<NodeId>, cond: Option<NodeId>, post: Option<NodeId>, body: NodeId) {
        init.into_iter().for_each(|init| self.walk(init));
        self.loop_depth += 1;
        for local in self.view.loop_variables(init) {
            self.var(local).loop_depth = self.loop_depth;
        }
        // An iteration's own variables see the post statement before anything else.
        [post, cond, Some(body)].into_iter().flatten().for_each(|part| self.walk(part));
        self.loop_depth -= 1;
    }

    fn range(&mut self, node: NodeId, targets: &[NodeId], subject: NodeId, body: NodeId) {
        self.walk(subject);
        let over_function = matches!(self.view.cx.kind(self.view.ty(subject)), TypeKind::Func(_));
        if over_function {
            self.owners.push(Some(node));
        }
        self.loop_depth += 1;
        for &target in targets {
            self.walk(target);
            match self.view.checked.meaning(target) {
                Meaning::NewLocal(local) if self.view.checked.version < OWN_LOOP_VARIABLES => {
                    let var = self.var(local);
                    (var.reassigned, var.loop_depth) = (true, var.loop_depth - 1);
                }
                _ => self.assign(target),
            }
        }
        self.walk(body);
        self.loop_depth -= 1;
        if over_function {
            self.owners.pop();
        }
    }
}

impl View<'_> {
    #[track_caller]
    pub(super) fn new_local(&self, node: NodeId) -> LocalId {
        if let Meaning::NewLocal(local) = self.checked.meaning(node) {
            local
        } else {
            unreachable!("the node declares nothing")
        }
    }

    pub(super) fn local_type(&self, local: LocalId) -> Type {
        self.concrete(self.checked.local(local).ty)
    }

    pub(super) fn branch_target(&self, branch: NodeId) -> NodeId {
        if let Meaning::Branch(target) = self.checked.meaning(branch) {
            target
        } else {
            unreachable!("the node is no branch")
        }
    }

    /// The variables of a three-clause loop that each iteration has its own of.
    pub(super) fn loop_variables(&self, init: Option<NodeId>) -> Vec<LocalId> {
        let Some(Stmt::Assign { targets, .. }) = init.map(|init| self.tree.stmt(init)) else { return Vec::new() };
        let declared = |&target| match self.checked.meaning(target) {
            Meaning::NewLocal(local) if self.checked.version >= OWN_LOOP_VARIABLES => Some(local),
            _ => None,
        };
        self.tree[targets].iter().filter_map(declared).collect()
    }
}
