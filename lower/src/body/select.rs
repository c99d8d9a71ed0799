//! The `select` statement.

use ingot_ssa::{BlockId, Pos};
use ingot_syntax::{Expr, NodeId, Stmt};
use ingot_types::Type;

use super::{Body, Val};
use crate::values::SelectCase;

/// A clause whose channel, and value to send, have been evaluated.
struct Ready<'t> {
    case: SelectCase,
    elem: Type,
    /// What is assigned if it receives.
    targets: &'t [NodeId],
}

impl<'a> Body<'a> {
    pub(super) fn select_stmt(&mut self, node: NodeId, clauses: &[NodeId]) {
        let (tree, done) = (self.s.view.tree, self.b.block());
        let mut ready =
            |&clause: &NodeId| (tree[tree.clause(clause).cases].first().map(|&stmt| self.ready(stmt)), self.b.block());
        let prepared: Vec<(Option<Ready>, BlockId)> = clauses.iter().map(&mut ready).collect();
        let default = prepared.iter().find(|clause| clause.0.is_none()).map(|clause| clause.1);
        let mut sorted: Vec<_> =
            prepared.iter().filter_map(|(ready, block)| Some((ready.as_ref()?.case, *block))).collect();
        sorted.sort_by_key(|(case, _)| !case.sends);

        self.at(node);
        let (chosen, received) = self.select(&sorted.iter().map(|case| case.0).collect::<Vec<_>>(), default.is_none());
        let mut targets: Vec<_> = (0..).zip(&sorted).map(|(index, case)| (index, case.1)).collect();
        let otherwise = default.or_else(|| targets.pop().map(|last| last.1)).unwrap_or(done);
        self.b.dispatch(chosen, true, &targets, otherwise);

        for (&clause, (ready, block)) in clauses.iter().zip(prepared) {
            self.b.enter(block);
            self.at(clause);
            self.stop();
            if let Some(Ready { case, elem, targets }) = ready.filter(|ready| !ready.targets.is_empty()) {
                targets.iter().for_each(|&target| self.hoist(target));
                let value = self.load(elem, case.buffer);
                self.assign_all(targets, vec![(elem, value), (Type::UNTYPED_BOOL, Val::one(received))]);
            }
            self.within(node, done, None, |this| this.stmts(&tree[tree.clause(clause).body]));
            self.b.jump(done);
        }
        self.b.enter(done);
    }

    fn ready(&mut self, stmt: NodeId) -> Ready<'a> {
        let tree = self.s.view.tree;
        let (receive, targets) = match tree.stmt(stmt) {
            Stmt::Send { channel, value } => {
                let (ty, elem) = (self.ty(channel), self.cx.elem(self.ty(channel)));
                let mut operands = self.evaluate_as(&[channel, value], &[ty, elem]);
                let value = self.detach(elem, operands.remove(1));
                let case = SelectCase {
                    channel: operands[0].scalar(),
                    buffer: self.spill(elem, &value),
                    sends: true,
                    pos: Pos { node: stmt.0, frame: 0 },
                };
                return Ready { case, elem, targets: &[] };
            }
            Stmt::Assign { targets, values, .. } => (tree[values][0], &tree[targets]),
            Stmt::Expr(receive) => (receive, &[][..]),
            other => unreachable!("{other:?} is no communication"),
        };
        let Expr::Unary { operand, .. } = tree.expr(tree.unparen(receive)) else {
            unreachable!("the case receives nothing")
        };
        let (elem, channel) = (self.cx.elem(self.ty(operand)), self.evaluate(operand).scalar());
        let buffer = if targets.is_empty() { self.b.nil() } else { self.zeroed_temp(elem) };
        Ready { case: SelectCase { channel, buffer, sends: false, pos: Pos { node: stmt.0, frame: 0 } }, elem, targets }
    }
}
