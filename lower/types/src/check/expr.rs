//! Expressions: the dispatch, names, literals, selectors and assertions.

use std::rc::Rc;

use ingot_syntax::{Expr, Literal, NodeId};
use smallvec::SmallVec;

use super::generic::GenericFunc;
use super::{Checker, Entity, Mode, Operand};
use crate::checked::Packed;
use crate::query::Lookup;
use crate::query::with_receiver;
use crate::*;

pub(super) type Operands = SmallVec<[Operand; 4]>;

impl Checker<'_> {
    /// Anything that an expression node can be: a type, a builtin, several values.
    pub(super) fn any_expr(&mut self, node: NodeId) -> Operand {
        if node.0 % 4096 == 4095 {
            self.types.env.poll_cancellation();
        }
        let mut operand = match self.tree.expr(node) {
            Expr::Bad => {
                self.types.tainted.set(true);
                Operand::invalid(node)
            }
            Expr::Name(name) => {
                let entity = self.resolve(node, name);
                self.entity_operand(node, entity)
            }
            Expr::Literal(literal) => self.literal(node, literal),
            Expr::Composite { .. } => self.composite(node, None),
            Expr::FuncLit { ty, body } => self.func_literal(node, ty, body),
            Expr::Paren(inner) => match self.any_expr(inner) {
                // Inference does not reach through parentheses.
                generic @ Operand { mode: Mode::GenericFunc(_), .. } => self.single(generic),
                operand => operand,
            },
            Expr::Selector { base, name } => self.selector(node, base, name),
            Expr::Index { base, indices } => self.index(node, base, &self.tree[indices]),
            Expr::Slice { base, low, high, max } => self.slice(node, base, [low, high, max]),
            Expr::Assert { base, ty } => self.assertion(node, base, ty),
            Expr::Call { callee, args, spread } => self.call(node, callee, &self.tree[args], spread),
            Expr::Unary { op, operand } => self.unary(node, op, operand),
            Expr::Binary { .. } => self.binary_chain(node),
            Expr::KeyValue { .. } => self.invalid(node, "a key is not allowed here"),
            _ => {
                self.forbid_repeated_parameters(node);
                Operand::new(Mode::Type, self.type_literal(node), node)
            }
        };
        operand.node = node;
        self.record(&operand);
        operand
    }

    /// Exactly one value.
    pub(super) fn value(&mut self, node: NodeId) -> Operand {
        let operand = self.any_expr(node);
        self.single(operand)
    }

    /// One value, or a generic function whose type arguments the context may supply.
    pub(super) fn value_or_generic(&mut self, node: NodeId) -> Operand {
        let operand = self.any_expr(node);
        if matches!(operand.mode, Mode::GenericFunc(_)) { operand } else { self.single(operand) }
    }

    pub(super) fn single(&mut self, operand: Operand) -> Operand {
        match (&operand.mode, operand.ty.kind()) {
            (Mode::NoValue | Mode::Type | Mode::GenericType(_), _) => self.reject("", &operand, "is not a value"),
            (Mode::Builtin(_), _) => self.reject("", &operand, "must be called"),
            (Mode::GenericFunc(func), _) => self.instantiate_alone(operand.node, func, None),
            (_, TypeKind::Tuple(types)) => {
                self.invalid(operand.node, format!("the call gives {} values where one is needed", types.len()))
            }
            _ => operand,
        }
    }

    /// The values of a list, which may be one call with several results.
    pub(super) fn values(&mut self, nodes: &[NodeId]) -> Operands {
        let &[node] = nodes else { return nodes.iter().map(|&node| self.value_or_generic(node)).collect() };
        let operand = self.any_expr(node);
        match (&operand.mode, operand.ty.kind()) {
            (Mode::Value, TypeKind::Tuple(types)) => types.iter().map(|&ty| Operand::value(ty, node)).collect(),
            (Mode::GenericFunc(_), _) => [operand].into_iter().collect(),
            _ => [self.single(operand)].into_iter().collect(),
        }
    }

    /// Checks expressions whose context has an error, so that what they name counts as used.
    pub(super) fn use_all(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            match self.tree.expr(node) {
                Expr::Name(name) if name == "_" => {}
                Expr::Composite { ty: None, elements, .. } => self.use_all(&self.tree[elements]),
                Expr::KeyValue { key, value } => {
                    // The key may be a field's name, so it is no error if it is undefined.
                    let known_errors = self.out.diagnostics.len();
                    self.use_all(&[key]);
                    self.out.diagnostics.truncate(known_errors);
                    self.use_all(&[value]);
                }
                _ => drop(self.any_expr(node)),
            }
        }
    }

    pub(super) fn entity_operand(&mut self, node: NodeId, entity: Entity) -> Operand {
        let (mode, ty) = match entity {
            Entity::Invalid => return Operand::invalid(node),
            Entity::UnfinishedAlias(name) => {
                return self.invalid(name, format!("the alias {} refers to itself", self.name(name)));
            }
            Entity::Local(id) => {
                self.used_locals[id.0 as usize] = true;
                (Mode::Variable, self.use_local(node, id))
            }
            Entity::Const(ty, value) => (Mode::Constant(value), ty),
            Entity::Type(ty) => (Mode::Type, ty),
            Entity::GenericType(generic) => (Mode::GenericType(generic.clone()), generic.ty),
            Entity::Global(object, ty) => {
                let index = self.add_object(object, &[]);
                self.set_meaning(node, Packed::Global(index));
                (Mode::Variable, ty)
            }
            Entity::Func(object, signature) => {
                let index = self.add_object(object, &[]);
                self.set_meaning(node, Packed::Func(index));
                (Mode::Value, signature)
            }
            Entity::GenericFunc(object, generic) => {
                let ty = generic.ty;
                (Mode::GenericFunc(Rc::new(GenericFunc { object, generic, given: Vec::new() })), ty)
            }
            Entity::Builtin(builtin) => (Mode::Builtin(builtin), Type::func(&[], &[], false)),
            Entity::Package(_) => {
                return self.invalid(node, format!("the package {} needs a selector", self.name(node)));
            }
            Entity::Nil => {
                self.set_meaning(node, Packed::Nil);
                (Mode::Value, Type::UNTYPED_NIL)
            }
            Entity::Iota => match self.iota {
                Some(iota) => (Mode::Constant(u64::from(iota).into()), Type::UNTYPED_INT),
                None => return self.invalid(node, "iota can be used only in a constant declaration"),
            },
        };
        Operand::new(mode, ty, node)
    }

    pub(super) fn use_local(&mut self, node: NodeId, id: LocalId) -> Type {
        self.set_meaning(node, Packed::Local(id));
        let local = &mut self.out.locals[id.0 as usize];
        local.captured |= local.func_literal != self.function.literal;
        local.ty
    }

    fn literal(&mut self, node: NodeId, literal: Literal) -> Operand {
        let (value, ty) = match literal {
            Literal::Int(value) => return Operand::constant(value, Type::UNTYPED_INT, node),
            Literal::Rune(value) => return Operand::constant(u64::from(value), Type::UNTYPED_RUNE, node),
            Literal::String(text) => return Operand::constant(&self.tree[text], Type::UNTYPED_STRING, node),
            Literal::BigInt(text) => (Constant::parse_integer(&self.tree[text]), Type::UNTYPED_INT),
            Literal::Float(text) => (Constant::parse_float(&self.tree[text]), Type::UNTYPED_FLOAT),
            Literal::Imaginary(text) => {
                let imag = Constant::parse_float(&self.tree[text]);
                (imag.map(|imag| Constant::complex(&0.into(), &imag)), Type::UNTYPED_COMPLEX)
            }
        };
        match value {
            Some(value) => self.checked_constant(node, value, ty),
            None => self.invalid(node, "the number's exponent is too large"),
        }
    }

    fn func_literal(&mut self, node: NodeId, ty: NodeId, body: NodeId) -> Operand {
        let signature = self.type_literal(ty);
        self.set_type(ty, signature);
        if !self.types.in_header {
            if self.function.literal.is_none() {
                let literals = &mut self.out.outer_literals;
                if let Err(place) = literals.binary_search(&node) {
                    literals.insert(place, node);
                }
            }
            let (saw_call, error_node) = (self.saw_call, self.error_node.take());
            // In a local type's definition the literal is only measured, and its body may use that type.
            let (unfinished, tainted) = (self.types.unfinished.take(), self.types.tainted.get());
            self.scoped(|checker| checker.function_body(Some(node), ty, signature, Some(body)));
            if self.types.unfinished.replace(unfinished).is_some() {
                self.types.tainted.set(tainted);
            }
            (self.saw_call, self.error_node) = (saw_call, error_node);
        }
        Operand::value(signature, node)
    }

    fn selector(&mut self, node: NodeId, base: NodeId, name: NodeId) -> Operand {
        let operand = match self.tree.name(base).map(|prefix| self.resolve(base, prefix)) {
            Some(Entity::Package(import)) if self.file.imports[import as usize].is_c() => {
                return self.c_name(node, name);
            }
            Some(Entity::Package(import)) => {
                let entity = self.resolve_qualified(import, name);
                return self.entity_operand(node, entity);
            }
            Some(entity) => {
                let operand = self.entity_operand(base, entity);
                self.record(&operand);
                operand
            }
            None => self.any_expr(base),
        };
        let is_type = matches!(operand.mode, Mode::Type);
        let operand = if is_type { operand } else { self.single(operand) };
        if !operand.is_valid() {
            return operand;
        }
        let (ty, wanted) = (operand.ty, self.member_name(name));
        let (member, is_generic) = match self.types.lookup(ty, wanted) {
            Lookup::Found(member) => (member, false),
            Lookup::Generic(member) => (member, true),
            Lookup::Ambiguous => {
                return self.invalid(name, format!("{ty} has several members {} at one depth", wanted.name));
            }
            Lookup::Missing if self.types.has_unknown_members(ty) => return Operand::invalid(node),
            Lookup::Missing => return self.invalid(name, format!("{ty} has no field or method {}", wanted.name)),
        };
        if let Some(MethodTarget::Declared { decl, .. }) = member.method {
            self.mention(decl.into());
        }
        let index = self.out.members.len() as u32;
        let result = match member.method {
            None if is_type => return self.invalid(name, format!("{} is a field of {ty}, not a method", wanted.name)),
            None if member.indirect || operand.is_variable() => Operand::new(Mode::Variable, member.ty, node),
            Some(_) if member.needs_address() && !operand.is_variable() => {
                return self.invalid(name, format!("the method {} needs a pointer to {ty}", wanted.name));
            }
            Some(_) if is_generic => self.generic_method(node, ty, &member, is_type),
            Some(_) if is_type => Operand::value(with_receiver(ty, member.ty), node),
            _ => Operand::value(member.ty, node),
        };
        self.out.members.push(member);
        self.set_meaning(node, if is_type { Packed::MethodExpr(index) } else { Packed::Member(index) });
        result
    }

    fn assertion(&mut self, node: NodeId, base: NodeId, target: Option<NodeId>) -> Operand {
        let operand = self.value(base);
        let Some(target) = target else {
            return self.invalid(node, ".(type) can be used only as the subject of a switch");
        };
        let ty = self.value_type(target);
        if !self.types.is_interface(operand.ty) {
            return self.reject("", &operand, "is not an interface");
        }
        self.check_assertable(node, operand.ty, ty);
        Operand::new(Mode::CommaOk, ty, node)
    }

    pub(super) fn check_assertable(&mut self, node: NodeId, interface: Type, ty: Type) {
        if !self.types.in_header
            && self.types.type_set(ty).is_none()
            && let Some(mismatch) = self.types.mismatch(ty, interface, false)
        {
            self.error(node, format!("a value of type {interface} can never hold {ty}: {mismatch}"));
        }
    }
}
