//! Function bodies, simple statements and loops.

use ingot_syntax::{BinaryOp, Expr, NodeId, Stmt, UnaryOp};

use super::builtin::has_effect;
use super::{Checker, Entity, Function, Mode, Operand};
use crate::*;

impl Checker<'_> {
    /// Declares the parameters in the current scope, and checks the body there.
    pub(super) fn function_body(&mut self, literal: Option<NodeId>, type_node: NodeId, ty: Type, body: Option<NodeId>) {
        let Some(signature) = ty.as_func() else { return };
        let (params, result_fields) = self.tree.signature(type_node);
        let outer =
            std::mem::replace(&mut self.function, Function { literal, results: &signature.results, result_fields });
        for (&field, &ty) in params.iter().zip(&signature.params).chain(result_fields.iter().zip(&signature.results)) {
            self.declare_parameter(field, ty);
        }
        if let Some(body) = body
            && let Stmt::Block { stmts, close } = self.tree.stmt(body)
        {
            self.resolve_branches(&self.tree[stmts]);
            self.stmts(&self.tree[stmts]);
            if !result_fields.is_empty() && !self.terminates(body) {
                self.error(close, "missing return");
            }
        }
        self.function = outer;
    }

    pub(super) fn declare_parameter(&mut self, field: NodeId, ty: Type) {
        let name = self.tree.field(field).name;
        let id = self.new_local(field, name.map(|name| self.name(name)).unwrap_or_default(), ty, true);
        if let Some(name) = name {
            self.set_type(name, ty);
            self.declare(name, Entity::Local(id));
        }
    }

    pub(super) fn stmts(&mut self, stmts: &[NodeId]) {
        stmts.iter().for_each(|&stmt| self.stmt(stmt));
    }

    pub(super) fn optional_stmt(&mut self, stmt: Option<NodeId>) {
        self.stmts(stmt.as_slice());
    }

    pub(super) fn stmt(&mut self, node: NodeId) {
        let tree = self.tree;
        match tree.stmt(node) {
            Stmt::Empty | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Goto(_) | Stmt::Fallthrough => {}
            Stmt::Expr(expr) => self.expr_stmt(expr),
            Stmt::Go(call) | Stmt::Defer(call) if matches!(tree.expr(call), Expr::Call { .. }) => self.expr_stmt(call),
            Stmt::Go(other) | Stmt::Defer(other) => {
                if self.any_expr(other).is_valid() {
                    self.error(other, "a call must follow 'go' or 'defer'");
                }
            }
            Stmt::Send { channel, value } => self.send(channel, value),
            Stmt::IncDec { target, .. } => self.increment(target),
            Stmt::OpAssign { op, target, value } => self.update(node, op, target, value),
            Stmt::Assign { targets, values, define: true } => {
                self.short_declaration(node, &tree[targets], &tree[values])
            }
            Stmt::Assign { targets, values, define: false } => self.assignment(node, &tree[targets], &tree[values]),
            Stmt::Decl(specs) => tree[specs].iter().for_each(|&spec| self.local_spec(spec)),
            Stmt::Labeled { stmt, .. } => self.stmt(stmt),
            Stmt::Return(values) => self.return_stmt(node, &tree[values]),
            Stmt::Block { stmts, .. } => self.scoped(|checker| checker.stmts(&tree[stmts])),
            Stmt::If { init, cond, then, otherwise } => self.scoped(|checker| {
                checker.optional_stmt(init);
                checker.condition(cond);
                checker.stmt(then);
                checker.optional_stmt(otherwise);
            }),
            Stmt::For { init, cond, post, body } => self.scoped(|checker| {
                checker.optional_stmt(init);
                cond.into_iter().for_each(|cond| checker.condition(cond));
                checker.optional_stmt(post);
                checker.stmt(body);
            }),
            Stmt::Range { targets, define, subject, body } => self.scoped(|checker| {
                checker.range_clause(&tree[targets], define, subject);
                checker.stmt(body);
            }),
            Stmt::Switch { init, tag, clauses, .. } => self.scoped(|checker| {
                checker.optional_stmt(init);
                checker.switch(node, tag, &tree[clauses]);
            }),
            Stmt::TypeSwitch { init, binding, subject, clauses, .. } => self.scoped(|checker| {
                checker.optional_stmt(init);
                checker.type_switch(binding, subject, &tree[clauses]);
            }),
            Stmt::Select { clauses, .. } => self.select(&tree[clauses]),
        }
    }

    #[inline(never)]
    fn expr_stmt(&mut self, expr: NodeId) {
        let operand = self.any_expr(expr);
        let allowed = match self.tree.expr(self.tree.unparen(expr)) {
            Expr::Unary { op: UnaryOp::Receive, .. } => true,
            Expr::Call { callee, .. } => match self.out.call_kind(callee) {
                CallKind::Call => true,
                CallKind::Builtin(builtin) => has_effect(builtin),
                CallKind::Conversion => false,
            },
            _ => false,
        };
        if !allowed {
            let operand = self.single(operand);
            self.reject("", &operand, "is not used");
        }
    }

    #[inline(never)]
    fn condition(&mut self, node: NodeId) {
        let mut operand = self.value(node);
        if self.types.is(operand.ty, Basic::is_boolean) {
            self.adopt_default(&mut operand, "a condition");
        } else {
            self.reject("the condition", &operand, "is not a boolean");
        }
    }

    fn send(&mut self, channel: NodeId, value: NodeId) {
        let channel = self.value(channel);
        let elem = self.channel_elem(channel.ty, ChanDir::Send);
        let elem = elem.unwrap_or_else(|| self.reject("cannot send to", &channel, "").ty);
        self.assign_part(value, elem, "a send");
    }

    fn increment(&mut self, target: NodeId) {
        let operand = self.value(target);
        if self.types.is(operand.ty, Basic::is_numeric) {
            self.require_assignable(&operand);
        } else {
            self.reject("", &operand, "is not a number");
        }
    }

    fn update(&mut self, node: NodeId, op: BinaryOp, target: NodeId, value: NodeId) {
        let (left, right) = (self.value(target), self.value(value));
        // Never folded, so that a constant on the left is reported as such.
        if self.binary(node, op, Operand::value(left.ty, target), right).is_valid() {
            self.require_assignable(&left);
        }
    }

    fn return_stmt(&mut self, node: NodeId, values: &[NodeId]) {
        let Function { results, result_fields, .. } = self.function;
        let Some(&first) = values.first() else {
            for &field in result_fields {
                let Some(name) = self.tree.field(field).name.map(|name| self.name(name)) else {
                    return self.error(node, "the return statement needs values");
                };
                let is_result = |entity: &Entity| matches!(entity, Entity::Local(id) if result_fields.contains(&self.out.local(*id).node));
                if name != "_" && !self.scopes.local(name).is_some_and(is_result) {
                    self.error(node, format!("the result {name} is hidden by another {name} at this return"));
                }
            }
            return;
        };
        if results.is_empty() {
            self.use_all(values);
            return self.error(first, "the function has no results to return");
        }
        let mut operands = self.values(values);
        if operands.len() == results.len() {
            for (operand, &result) in operands.iter_mut().zip(results) {
                self.assign(operand, result, "a return");
            }
        } else if operands.iter().all(Operand::is_valid) {
            let at = operands[results.len().min(operands.len() - 1)].node;
            self.error(at, format!("the number of values to return is {}, not {}", results.len(), operands.len()));
        }
    }

    /// The types of the values that each iteration gives.
    fn range_types(&mut self, subject: &Operand) -> Option<Vec<Type>> {
        let core = self.types.core(subject.ty)?;
        let pointee = core.as_pointer().map(|array| self.types.underlying(array));
        Some(match *pointee.unwrap_or(core).kind() {
            TypeKind::Array(_, elem) => vec![Type::INT, elem],
            _ if pointee.is_some() => return None,
            TypeKind::Basic(basic) if basic.is_string() => vec![Type::INT, Type::INT32],
            TypeKind::Basic(basic) if basic.is_integer() => {
                self.require_version(subject.node, 22, "ranging over an integer");
                vec![subject.ty]
            }
            TypeKind::Slice(elem) => vec![Type::INT, elem],
            TypeKind::Map(key, elem) => vec![key, elem],
            TypeKind::Chan(ChanDir::Both | ChanDir::Receive, elem) => vec![elem],
            TypeKind::Func(Signature { ref params, ref results, .. }) if params.len() == 1 && results.is_empty() => {
                self.require_version(subject.node, 23, "ranging over a function");
                let yielder = self.types.core(params[0])?.as_func()?;
                let is_refused = yielder.variadic && self.types.env.newest_version() >= 27;
                (yielder.params.len() <= 2 && *yielder.results == [Type::BOOL] && !is_refused)
                    .then(|| yielder.params.to_vec())?
            }
            _ => return None,
        })
    }

    #[inline(never)]
    fn range_clause(&mut self, targets: &[NodeId], define: bool, subject: NodeId) {
        let mut subject = self.value(subject);
        let types = self.range_types(&subject);
        match types.as_ref().map(|types| targets.get(types.len())) {
            None => subject = self.reject("cannot range over", &subject, ""),
            Some(Some(&extra)) => self.error(extra, "this range does not give that many values"),
            Some(None) => {}
        }
        let first_new = self.out.locals.len();
        for (position, &target) in targets.iter().enumerate() {
            let ty = types.as_ref().and_then(|types| types.get(position)).copied().unwrap_or(Type::INVALID);
            if !define {
                let declared = self.target(target);
                // An untyped count takes the type of the variable.
                if ty.is_untyped() {
                    self.assign_to_target(target, declared, &mut subject);
                    if !self.types.is(subject.ty, Basic::is_integer) {
                        self.reject("cannot range over", &subject, "");
                    }
                } else {
                    self.assign_to_target(target, declared, &mut Operand::new(Mode::Value, ty, target));
                }
            } else if self.tree.name(target).is_some() {
                self.declare_variable(target, ty.defaulted(), false);
            } else {
                self.error(target, "only names can stand on the left of :=");
            }
        }
        if define && self.out.locals.len() == first_new {
            self.error(targets[0], "there is no new variable on the left of :=");
        }
        self.adopt_default(&mut subject, "a range clause");
    }
}
