//! `switch`, type switch and `select`.

use ingot_syntax::{BinaryOp, Clause, Expr, NodeId, Stmt, UnaryOp};
use rustc_hash::FxHashSet;

use super::{Checker, Entity, Operand};
use crate::*;

impl Checker<'_> {
    fn forbid_second_default(&mut self, clauses: &[NodeId]) {
        let tree = self.tree;
        for &clause in clauses.iter().filter(|&&clause| tree.clause(clause).cases.is_empty()).skip(1) {
            self.error(clause, "there is already a default case");
        }
    }

    #[inline(never)]
    pub(super) fn switch(&mut self, node: NodeId, tag: Option<NodeId>, clauses: &[NodeId]) {
        let mut subject = tag.map_or(Operand::value(Type::BOOL, node), |tag| self.value(tag));
        if self.adopt_default(&mut subject, "a switch")
            && !self.types.comparable(subject.ty)
            && !self.types.has_nil(subject.ty)
        {
            subject = self.reject("cannot switch on", &subject, "");
        }
        self.forbid_second_default(clauses);
        let mut seen = FxHashSet::default();
        for &clause in clauses {
            let Clause { cases, body } = self.tree.clause(clause);
            for &case in &self.tree[cases] {
                let mut value = self.value(case);
                let (mut tag, is_nil) = (Operand::value(subject.ty, case), value.is_nil());
                if value.is_valid()
                    && tag.is_valid()
                    && self.match_operands(&mut value, &mut tag)
                    && self.comparison(case, BinaryOp::Eq, value.clone(), tag, is_nil).is_valid()
                    && let Some(constant) = value.as_constant()
                    && self.types.is(value.ty, Basic::is_ordered)
                    && !seen.insert((constant.clone(), value.ty))
                {
                    self.error(case, format!("the switch already has a case {constant}"));
                }
            }
            self.scoped(|checker| checker.stmts(&checker.tree[body]));
        }
    }

    #[inline(never)]
    pub(super) fn type_switch(&mut self, binding: Option<NodeId>, subject: NodeId, clauses: &[NodeId]) {
        let mut subject = self.value(subject);
        if !self.types.is_interface(subject.ty) {
            subject = self.reject("", &subject, "is not an interface");
        }
        if let Some(blank) = binding.filter(|&binding| self.name(binding) == "_") {
            self.error(blank, "there is no new variable on the left of :=");
        }
        let binding = binding.filter(|&binding| self.name(binding) != "_");
        self.forbid_second_default(clauses);
        let (mut seen, mut used) = (FxHashSet::default(), false);
        for &clause in clauses {
            let Clause { cases, body } = self.tree.clause(clause);
            let mut bound_type = subject.ty;
            for &case in &self.tree[cases] {
                let operand = self.any_expr(case);
                let ty = if operand.is_nil() { operand.ty } else { self.as_type(operand) };
                if ty != Type::INVALID && !seen.insert(ty) {
                    self.error(case, format!("the switch already has a case {ty}"));
                } else if ty != Type::UNTYPED_NIL {
                    self.forbid_constraint(case, ty);
                    self.check_assertable(case, subject.ty, ty);
                }
                if cases.len() == 1 && ty != Type::UNTYPED_NIL {
                    bound_type = ty;
                }
            }
            self.scoped(|checker| {
                let local = binding.map(|binding| {
                    let id = checker.new_local(clause, checker.name(binding), bound_type, false);
                    checker.declare(binding, Entity::Local(id));
                    id
                });
                checker.stmts(&checker.tree[body]);
                used |= local.is_some_and(|id| std::mem::replace(&mut checker.used_locals[id.0 as usize], true));
            });
        }
        if let Some(binding) = binding.filter(|_| !used) {
            self.error(binding, format!("{} is declared and not used", self.name(binding)));
        }
    }

    pub(super) fn select(&mut self, clauses: &[NodeId]) {
        self.forbid_second_default(clauses);
        let tree = self.tree;
        let is_receive = |expr| matches!(tree.expr(tree.unparen(expr)), Expr::Unary { op: UnaryOp::Receive, .. });
        let communicates = |stmt| match tree.stmt(stmt) {
            Stmt::Send { .. } => true,
            Stmt::Expr(expr) => is_receive(expr),
            Stmt::Assign { values, .. } => matches!(tree[values], [value] if is_receive(value)),
            _ => false,
        };
        for &clause in clauses {
            let Clause { cases, body } = tree.clause(clause);
            self.scoped(|checker| {
                for &case in &tree[cases] {
                    if !communicates(case) {
                        checker.error(case, "a case of select must send or receive");
                    }
                    checker.stmt(case);
                }
                checker.stmts(&tree[body]);
            });
        }
    }
}
