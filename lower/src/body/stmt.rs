//! Statements, other than assignments, switches, selects and ranges.

use ingot_ssa::{BlockId, Likely};
use ingot_syntax::{NodeId, Spec, Stmt};
use ingot_types::{LocalId, Meaning};

use super::range_func::Exit;
use super::{Body, Enclosing, Place};
use crate::emit::Emit;

impl Body<'_> {
    pub(super) fn stmts(&mut self, nodes: &[NodeId]) {
        self.cx.program.poll_cancellation();
        let mut rest = nodes;
        while let Some(&node) = rest.split_off_first() {
            if !self.s.keeps_variables && rest.first().is_some_and(|&next| self.make_and_copy(node, next)) {
                rest = &rest[1..];
            } else {
                self.stmt(node);
            }
        }
    }

    pub(super) fn optional_stmt(&mut self, node: Option<NodeId>) {
        node.into_iter().for_each(|node| self.stmt(node));
    }

    pub(super) fn stmt(&mut self, node: NodeId) {
        let (view, tree) = (self.s.view, self.s.view.tree);
        self.b.resume();
        self.at(node);
        self.stop_before(node);
        self.hand_over(node);
        match tree.stmt(node) {
            // A switch sees to `fallthrough` itself.
            Stmt::Empty | Stmt::Fallthrough => {}
            Stmt::Expr(expr) => drop(self.evaluate_all(&[expr])),
            Stmt::Send { channel, value } => {
                let ty = self.ty(channel);
                let operands = self.evaluate_as(&[channel, value], &[ty, self.cx.elem(ty)]);
                self.at(node);
                self.send(ty, operands[0].scalar(), &operands[1]);
            }
            Stmt::IncDec { op, target } => self.update(node, op, target, None),
            Stmt::OpAssign { op, target, value } => self.update(node, op, target, Some(value)),
            Stmt::Assign { targets, values, .. } => self.assignment(&tree[targets], &tree[values]),
            Stmt::Decl(specs) => tree[specs].iter().for_each(|&spec| self.spec(spec)),
            Stmt::Labeled { stmt, .. } => {
                if self.s.usage.goto_targets.contains(&node) {
                    let block = self.label(node);
                    self.b.enter_open(block);
                }
                self.stmt(stmt);
            }
            Stmt::Go(call) => self.go_stmt(node, call),
            Stmt::Defer(call) => self.defer_stmt(node, call),
            Stmt::Return(values) => self.return_stmt(node, &tree[values]),
            Stmt::Break(_) => self.branch(Exit::Break(view.branch_target(node))),
            Stmt::Continue(_) => self.branch(Exit::Continue(view.branch_target(node))),
            Stmt::Goto(_) => self.branch(Exit::Goto(view.branch_target(node))),
            Stmt::Block { stmts, .. } => self.stmts(&tree[stmts]),
            Stmt::If { init, cond, then, otherwise } => {
                self.optional_stmt(init);
                self.if_stmt(cond, then, otherwise);
            }
            Stmt::For { init, cond, post, body } => self.for_stmt(node, init, cond, post, body),
            Stmt::Range { targets, subject, body, .. } => self.range_stmt(node, &tree[targets], subject, body),
            Stmt::Switch { init, tag, clauses, .. } => {
                self.optional_stmt(init);
                self.switch_stmt(node, tag, &tree[clauses]);
            }
            Stmt::TypeSwitch { init, subject, clauses, .. } => {
                self.optional_stmt(init);
                self.type_switch(node, subject, &tree[clauses]);
            }
            Stmt::Select { clauses, .. } => self.select_stmt(node, &tree[clauses]),
        }
    }

    fn spec(&mut self, spec: NodeId) {
        let (view, tree) = (self.s.view, self.s.view.tree);
        let Spec::Var { names, values, .. } = tree.spec(spec) else { return };
        if !values.is_empty() {
            return self.assignment(&tree[names], &tree[values]);
        }
        for &name in &tree[names] {
            if let Meaning::NewLocal(local) = view.checked.meaning(name) {
                self.at(name);
                self.declare(local, None);
            }
        }
    }

    fn label(&mut self, labeled: NodeId) -> BlockId {
        *self.s.frame.labels.entry(labeled).or_insert_with(|| self.b.block())
    }

    pub(super) fn branch(&mut self, exit: Exit) {
        let enclosing = |node| self.s.frame.enclosing.iter().rfind(|enclosing| enclosing.node == node);
        let block = match exit {
            Exit::Return => return self.leave(),
            Exit::Break(node) => enclosing(node).map(|enclosing| enclosing.done),
            Exit::Continue(node) => enclosing(node).and_then(|enclosing| enclosing.next),
            Exit::Goto(node) => (self.s.usage.label_owners[&node] == self.s.frame.owner).then(|| self.label(node)),
        };
        match block {
            Some(block) => self.b.jump(block),
            None => self.leave_range_body(exit),
        }
    }

    /// Lowers `body`, in which `break` goes to `done`, and `continue` to `next` if this is a loop.
    pub(super) fn within(&mut self, node: NodeId, done: BlockId, next: Option<BlockId>, body: impl FnOnce(&mut Self)) {
        self.s.frame.enclosing.push(Enclosing { node, done, next });
        body(self);
        self.s.frame.enclosing.pop();
    }

    fn if_stmt(&mut self, cond: NodeId, then: NodeId, otherwise: Option<NodeId>) {
        let (yes, no) = (self.b.block(), self.b.block());
        let done = if otherwise.is_some() { self.b.block() } else { no };
        self.condition(cond, yes, no);
        for (block, arm) in [(yes, Some(then)), (no, otherwise)] {
            let Some(arm) = arm else { continue };
            self.b.enter(block);
            // No label in an arm can be reached from outside, so one that a constant rules out is left out.
            if !self.b.func[block].preds.is_empty() {
                self.stmt(arm);
            }
            self.b.jump(done);
        }
        self.b.enter(done);
    }

    fn for_stmt(
        &mut self,
        node: NodeId,
        init: Option<NodeId>,
        cond: Option<NodeId>,
        post: Option<NodeId>,
        body: NodeId,
    ) {
        self.optional_stmt(init);
        let mut shared = self.s.view.loop_variables(init);
        shared.retain(|&local| self.s.usage.var(local).shared);
        let carried: Vec<_> = shared.into_iter().map(|local| self.carrier(local)).collect();
        // Where iterations have their own variables, the post statement changes the next one's.
        let post_comes_first = (!carried.is_empty()).then(|| {
            let no = self.b.boolean(false);
            self.b.var_holding(no)
        });
        let [head, start, next, done] = [(); 4].map(|()| self.b.block());

        self.at(node);
        self.b.enter_open(head);
        for (local, carrier) in &carried {
            let value = self.read(self.s.view.local_type(*local), carrier);
            self.declare(*local, Some(value));
        }
        if let Some(has_run) = post_comes_first {
            let (repeating, yes) = (self.b.read(has_run), self.b.boolean(true));
            self.b.write(has_run, yes);
            self.when(repeating, Likely::First, |this| this.optional_stmt(post));
        }
        match cond {
            Some(cond) => self.condition(cond, start, done),
            None => self.b.jump(start),
        }
        self.b.enter(start);
        let outer = self.s.frame.in_benchmark;
        self.s.frame.in_benchmark |= cond.is_some_and(|cond| self.is_benchmark_loop(cond));
        self.within(node, done, Some(next), |this| this.stmt(body));
        self.s.frame.in_benchmark = outer;
        self.at(node);
        self.b.join(next);
        for (local, carrier) in &carried {
            let (ty, home) = (self.s.view.local_type(*local), self.home(*local));
            let value = self.read(ty, &home);
            self.write(ty, carrier, &value);
        }
        self.optional_stmt(post.filter(|_| post_comes_first.is_none()));
        self.b.jump(head);
        self.b.enter(done);
    }

    /// A place that carries a loop variable's value from one iteration's copy to the next.
    fn carrier(&mut self, local: LocalId) -> (LocalId, Place) {
        let (ty, home) = (self.s.view.local_type(local), self.home(local));
        let value = self.read(ty, &home);
        match self.detach(ty, value) {
            super::Val::Scalars(scalars) => (local, self.vars_holding(&scalars)),
            copy => (local, copy.into()),
        }
    }
}
