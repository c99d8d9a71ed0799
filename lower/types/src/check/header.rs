//! Computes headers: what other declarations need to know of an object.
//!
//! Each part asks for as little as it can, so that only invalid programs form a cycle.

use ingot_syntax::{DeclKind, Expr, FuncDecl, NodeId, Spec, UnaryOp};

use super::{Checker, Entity, Operand};
use crate::env::receiver_base;
use crate::query::with_receiver;
use crate::*;

/// Works out what [`Env::header`] returns.
pub fn compute_header(env: &dyn Env, key: HeaderKey) -> Header {
    let HeaderKey { object, part } = key;
    if part == HeaderPart::Underlying {
        let mut types = Types::new(env);
        types.in_header = true;
        return match types.header(object, HeaderPart::Definition) {
            Header::Definition { ty, written } => finite(&types, ty, written),
            _ => Header::Invalid,
        };
    }
    let tree = env.tree(object.decl);
    let mut checker = Checker::new(env, object.decl, &tree, true);
    match (tree.func(), tree.declared(object.name)) {
        (Some(func), _) => checker.func_header(func, part),
        (_, Some(declared)) => checker.spec_header(object, declared.spec, declared.position as usize, part),
        _ => Header::Invalid,
    }
}

/// The [`Header::Underlying`] that goes with a [`Header::Definition`].
pub(super) fn finite(types: &Types, ty: Type, written: Type) -> Header {
    types
        .contained_params(written)
        .map_or(Header::Invalid, |contained| Header::Underlying { ty, contained: contained.into() })
}

impl Checker<'_> {
    fn func_header(&mut self, func: FuncDecl, part: HeaderPart) -> Header {
        if self.decl.kind == DeclKind::Method {
            return func.receiver.map_or(Header::Invalid, |receiver| self.method_header(func, receiver, part));
        }
        let fields = &self.tree[func.type_params];
        self.type_params = self.declare_type_params(Object::from(self.decl).type_name(), fields);
        match part {
            HeaderPart::TypeParams => Header::TypeParams(self.constrain(&self.type_params.clone(), fields)),
            _ => Header::Func { signature: self.type_literal(func.ty), type_params: fields.len() as u32 },
        }
    }

    fn method_header(&mut self, func: FuncDecl, receiver: NodeId, part: HeaderPart) -> Header {
        let (base, pointer_receiver) = self.receiver(receiver);
        let fields = &self.tree[func.type_params];
        if fields.is_empty() {
            return Header::Method { signature: self.type_literal(func.ty), pointer_receiver };
        }
        // The receiver's type has seen to the constraints of its own parameters.
        let shared: Vec<(Type, Type)> = self.type_params.iter().map(|&param| (param, Type::any())).collect();
        let own = self.declare_method_params(fields);
        if part == HeaderPart::TypeParams {
            return Header::TypeParams([&shared[..], &self.constrain(&own, fields)].concat().into());
        }
        let receiver = if pointer_receiver { Type::pointer(base) } else { base };
        let signature = with_receiver(receiver, self.type_literal(func.ty));
        Header::Func { signature, type_params: self.type_params.len() as u32 }
    }

    fn spec_header(&mut self, object: Object, spec: NodeId, position: usize, part: HeaderPart) -> Header {
        let tree = self.tree;
        match tree.spec(spec) {
            Spec::Type { type_params, alias, ty, .. } => {
                let params = self.declare_type_params(object.type_name(), &tree[type_params]);
                let count = params.len() as u32;
                match part {
                    HeaderPart::TypeParams => Header::TypeParams(self.constrain(&params, &tree[type_params])),
                    HeaderPart::Meaning if alias => Header::Type { ty: self.type_expr(ty), type_params: count },
                    HeaderPart::Meaning => {
                        Header::Type { ty: Type::named(object.type_name(), &params), type_params: count }
                    }
                    _ => {
                        let written = self.definition(ty);
                        Header::Definition { ty: self.types.underlying(written), written }
                    }
                }
            }
            _ if part != HeaderPart::Meaning => Header::Invalid,
            Spec::Const { ty, values, iota, .. } => {
                let Some(&value) = tree[values].get(position) else { return Header::Invalid };
                let operand = self.constant_value(ty, value, iota);
                operand.as_constant().map_or(Header::Invalid, |value| Header::Const(operand.ty, value.clone()))
            }
            Spec::Var { ty: Some(ty), .. } => Header::Var(self.type_expr(ty)),
            Spec::Var { names, values, .. } => {
                let mut operand = match tree[values].get(position) {
                    Some(&value) if names.len() == values.len() => self.value(value),
                    _ => self.assigned_values(spec, names.len(), &tree[values]).swap_remove(position),
                };
                Header::Var(self.initialize(&mut operand, None))
            }
        }
    }

    /// The right side of a type definition.
    pub(super) fn definition(&mut self, node: NodeId) -> Type {
        let ty = self.type_expr(node);
        if ty.as_param().is_some() {
            return self.invalid(node, "a type cannot be defined as a type parameter").ty;
        }
        ty
    }

    pub(super) fn constant_value(&mut self, type_node: Option<NodeId>, value: NodeId, iota: u32) -> Operand {
        let outer_iota = self.iota.replace(iota);
        let declared = type_node.map(|node| (node, self.type_expr(node)));
        let mut operand = self.value(value);
        self.iota = outer_iota;
        if let Some((node, ty)) = declared
            && self.types.underlying(ty).as_basic().is_none_or(|basic| basic == Basic::UnsafePointer)
        {
            return self.invalid(node, format!("a constant cannot have type {ty}"));
        } else if operand.as_constant().is_none() {
            return self.reject("", &operand, "is not constant");
        } else if let Some((_, ty)) = declared {
            self.assign(&mut operand, ty, "a constant declaration");
        }
        operand
    }

    /// Puts a receiver's type parameters in scope. Returns its base type, and whether it is a pointer.
    pub(super) fn receiver(&mut self, field: NodeId) -> (Type, bool) {
        let tree = self.tree;
        let whole = tree.unparen(tree.field(field).ty);
        let (node, starred) = match tree.expr(whole) {
            Expr::Unary { op: UnaryOp::Deref, operand } => (tree.unparen(operand), true),
            _ => (whole, false),
        };
        let (name_node, param_nodes) = match tree.expr(node) {
            Expr::Index { base, indices } => (base, &tree[indices]),
            _ => (node, &[][..]),
        };
        let base = tree.name(name_node).and_then(|name| receiver_base(self.types.env, self.decl.package, name));
        let ty = base.map_or(Type::INVALID, |(object, _)| self.types.type_of(object));
        let params = ty.as_named().map_or(&[][..], |named| &named.args);
        for (position, &param_node) in param_nodes.iter().enumerate() {
            if tree.name(param_node).is_none() {
                self.error(param_node, "a receiver's type parameter must be a name");
                continue;
            }
            self.declare(param_node, params.get(position).map_or(Entity::Invalid, |&param| Entity::Type(param)));
        }
        self.type_params = params.to_vec();
        if !param_nodes.is_empty() {
            self.require_version(node, 18, "instantiation");
        }
        let alias = tree.name(name_node).filter(|&name| base.is_some_and(|(object, _)| object.name != name));
        let alias = alias.and_then(|name| Some(Object { decl: self.types.env.lookup(self.decl.package, name)?, name }));
        let alias = alias.map(|alias| self.types.header(alias, HeaderPart::Meaning));
        if let Some(Header::Type { ty, .. }) = alias
            && ty == Type::INVALID
        {
            self.types.tainted.set(true);
            return (Type::INVALID, starred);
        }
        let fault = match base {
            None if self.types.in_header || !self.any_expr(name_node).is_valid() => return (Type::INVALID, starred),
            None => "a receiver's type must be a type defined in this package, or a pointer to one".into(),
            Some((_, true)) if starred => "a receiver cannot be a pointer to a pointer".into(),
            Some(_)
                if alias.is_some() && !params.is_empty()
                    || matches!(alias, Some(Header::Type { type_params: 1.., .. })) =>
            {
                "a method cannot be declared on an alias that is generic or names a generic type".into()
            }
            Some(_) if params.len() != param_nodes.len() => {
                format!("the receiver must list the {} type parameters of its type", params.len())
            }
            Some((_, through_alias)) => return (ty, starred || through_alias),
        };
        (self.invalid(whole, fault).ty, starred)
    }
}
