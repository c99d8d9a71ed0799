//! Turns type expressions into types.
//!
//! Building a type looks inside no other type unless it must. Checks that do wait until the declaration is complete.

use std::rc::Rc;

use ingot_syntax::{Expr, Field, Literal, NodeId, UnaryOp};
use rustc_hash::FxHashSet;

use super::generic::Generic;
use super::{Checker, Mode, Operand};
use crate::*;

/// The runtime keeps a channel's element size in 16 bits.
const MAX_CHANNEL_ELEM_BYTES: u64 = 1 << 16;

pub(super) enum Deferred {
    /// The type of a value must not be a constraint.
    ValueType(Type),
    MapKey(Type),
    ChannelElem(Type),
    Embedded(Type),
    Size(Type),
    /// Go must find room for a value of this type.
    Allocated(Type),
    Instance(Rc<Generic>, Vec<Type>),
}

impl Checker<'_> {
    pub(super) fn type_expr(&mut self, node: NodeId) -> Type {
        let operand = match self.tree.expr(node) {
            // Read as an expression, a misplaced variable or call could start a needless cycle.
            Expr::Call { .. } | Expr::Composite { .. } | Expr::FuncLit { .. } if self.types.in_header => {
                Operand::invalid(node)
            }
            _ => self.any_expr(node),
        };
        self.as_type(operand)
    }

    pub(super) fn as_type(&mut self, operand: Operand) -> Type {
        match operand.mode {
            Mode::Type | Mode::Invalid => operand.ty,
            Mode::GenericType(ref generic) => {
                self.invalid(operand.node, format!("{} needs type arguments", generic.name)).ty
            }
            _ => self.reject("", &operand, "is not a type").ty,
        }
    }

    /// A type that values can have.
    pub(super) fn value_type(&mut self, node: NodeId) -> Type {
        let ty = self.type_expr(node);
        self.forbid_constraint(node, ty);
        ty
    }

    pub(super) fn forbid_constraint(&mut self, node: NodeId, ty: Type) {
        if matches!(ty.kind(), TypeKind::Named(_) | TypeKind::Interface(_)) {
            self.defer(node, Deferred::ValueType(ty));
        }
    }

    pub(super) fn check_size(&mut self, node: NodeId, ty: Type) {
        self.defer(node, Deferred::Size(ty));
    }

    pub(super) fn check_allocation(&mut self, node: NodeId, ty: Type) {
        if matches!(ty.kind(), TypeKind::Named(_) | TypeKind::Struct(_) | TypeKind::Array(..)) {
            self.defer(node, Deferred::Allocated(ty));
        }
    }

    pub(super) fn defer(&mut self, node: NodeId, check: Deferred) {
        if !self.types.in_header {
            self.deferred.push((node, check));
        }
    }

    pub(super) fn run_deferred(&mut self) {
        for (node, check) in std::mem::take(&mut self.deferred) {
            let types = &self.types;
            let message = match check {
                Deferred::ValueType(ty)
                    if types.underlying(ty).as_interface().is_some_and(Interface::is_constraint) =>
                {
                    format!("{ty} can be used only as a constraint")
                }
                Deferred::MapKey(ty) if !types.comparable(ty) => {
                    format!("{ty} cannot be a map's key, as it is not comparable")
                }
                Deferred::ChannelElem(ty) if types.layout(ty).size >= MAX_CHANNEL_ELEM_BYTES => {
                    self.late_error(
                        node,
                        format!("{ty} is too large for a channel, whose elements must be under 64 KiB"),
                    );
                    continue;
                }
                Deferred::Size(ty) if types.layout(ty).size >= Layout::TOO_LARGE => {
                    self.late_error(node, format!("the type {ty} is too large"));
                    continue;
                }
                Deferred::Allocated(ty) if types.is_not_in_heap(ty) => {
                    self.late_error(
                        node,
                        format!("Go cannot allocate {ty}, which is incomplete or stays off the heap"),
                    );
                    continue;
                }
                Deferred::Embedded(ty) => match types.underlying(ty.as_pointer().unwrap_or(ty)).kind() {
                    TypeKind::Pointer(_) | TypeKind::Basic(Basic::UnsafePointer) => {
                        "a pointer type cannot be embedded".into()
                    }
                    TypeKind::Param(_) => "a type parameter cannot be embedded".into(),
                    TypeKind::Interface(_) if ty.as_pointer().is_some() => {
                        "a pointer to an interface cannot be embedded".into()
                    }
                    _ => continue,
                },
                Deferred::Instance(generic, args) => {
                    if let Some(ty) = args.iter().find(|&&ty| types.is_not_in_heap(ty)) {
                        self.late_error(node, format!("{ty} cannot be a type argument, since Go cannot allocate it"));
                    }
                    self.verify_instance(node, &generic, &args);
                    continue;
                }
                _ => continue,
            };
            self.error(node, message);
        }
    }

    pub(super) fn type_literal(&mut self, node: NodeId) -> Type {
        let kind = match self.tree.expr(node) {
            Expr::SliceType(elem) => TypeKind::Slice(self.value_type(elem)),
            Expr::ArrayType { len: Some(len), elem } => match (self.array_len(len), self.value_type(elem)) {
                (Some(len), elem) => TypeKind::Array(len, elem),
                (None, _) => return Type::INVALID,
            },
            Expr::ArrayType { len: None, elem } => {
                self.value_type(elem);
                return self.invalid(node, "[...] can be used only as the type of a composite literal").ty;
            }
            Expr::MapType { key: key_node, value } => {
                let key = self.value_type(key_node);
                self.defer(key_node, Deferred::MapKey(key));
                let elem = self.value_type(value);
                self.check_allocation(key_node, key);
                self.check_allocation(value, elem);
                TypeKind::Map(key, elem)
            }
            Expr::ChanType { dir, elem } => {
                let elem = self.value_type(elem);
                self.defer(node, Deferred::ChannelElem(elem));
                self.check_allocation(node, elem);
                TypeKind::Chan(dir, elem)
            }
            Expr::FuncType { params, results } => {
                let (params, variadic) = self.parameter_list(&self.tree[params], true);
                TypeKind::Func(Signature {
                    params,
                    results: self.parameter_list(&self.tree[results], false).0,
                    variadic,
                })
            }
            Expr::StructType(fields) => self.struct_type(&self.tree[fields]),
            Expr::InterfaceType(elements) => return self.interface_type(&self.tree[elements]),
            _ => return self.invalid(node, "'...' can be used only on the last parameter").ty,
        };
        let ty = Type::new(kind);
        if matches!(ty.kind(), TypeKind::Array(..) | TypeKind::Struct(_)) {
            self.check_size(node, ty);
        }
        ty
    }

    /// A signature that has no body, and so no scope to find repeated names.
    pub(super) fn forbid_repeated_parameters(&mut self, func_type: NodeId) {
        let (params, results) = self.tree.signature(func_type);
        if !self.types.in_header && params.len() + results.len() > 1 {
            self.scoped(|checker| {
                for name in params.iter().chain(results).filter_map(|&field| checker.tree.field(field).name) {
                    checker.declare(name, super::Entity::Invalid);
                }
            });
        }
    }

    fn array_len(&mut self, node: NodeId) -> Option<u64> {
        let (skips_operands, saw_call) = (std::mem::take(&mut self.skips_operands), self.saw_call);
        let operand = self.value(node);
        (self.skips_operands, self.saw_call) = (skips_operands, saw_call);
        if operand.as_constant().is_none() {
            self.reject("the array length", &operand, "is not constant");
            return None;
        }
        self.index_operand(operand, None)
    }

    /// The types, and whether the last is `...T`.
    fn parameter_list(&mut self, fields: &[NodeId], may_be_variadic: bool) -> (Box<[Type]>, bool) {
        let (mut types, mut variadic) = (Vec::with_capacity(fields.len()), false);
        let mut previous = None;
        for (position, &field) in fields.iter().enumerate() {
            let node = self.tree.field(field).ty;
            let ty = match (previous, self.tree.expr(node)) {
                (Some((known, ty)), _) if known == node => ty,
                (_, Expr::Variadic(elem)) => {
                    variadic = may_be_variadic && position + 1 == fields.len();
                    if !variadic {
                        self.error(node, "'...' can be used only on the last parameter");
                    }
                    Type::slice(self.value_type(elem))
                }
                _ => self.value_type(node),
            };
            previous = Some((node, ty));
            types.push(ty);
        }
        (types.into(), variadic)
    }

    fn struct_type(&mut self, nodes: &[NodeId]) -> TypeKind {
        let mut fields: Vec<StructField> = Vec::with_capacity(nodes.len());
        let (mut seen, mut previous) = (FxHashSet::default(), None);
        for &node in nodes {
            let Field { name: written_name, ty: type_node, tag } = self.tree.field(node);
            let shared = previous.filter(|&(known, _)| known == type_node);
            let ty = shared.map_or_else(|| self.value_type(type_node), |(_, ty)| ty);
            previous = Some((type_node, ty));
            let Some(name_node) = written_name.or_else(|| self.embedded_name(type_node)) else { continue };
            if written_name.is_none() {
                self.defer(type_node, Deferred::Embedded(ty));
            }
            let name = self.member_name(name_node);
            if name.name != "_" && !seen.insert(name.name) {
                self.error(name_node, format!("the struct already has a field {}", name.name));
                continue;
            }
            let tag = match tag.map(|tag| self.tree.expr(tag)) {
                Some(Expr::Literal(Literal::String(text))) => ty::intern_tag(&self.tree[text]),
                _ => &[],
            };
            fields.push(StructField { name, ty, embedded: written_name.is_none(), tag });
        }
        TypeKind::Struct(fields.into())
    }

    fn embedded_name(&self, node: NodeId) -> Option<NodeId> {
        match self.tree.expr(node) {
            Expr::Name(_) => Some(node),
            Expr::Selector { name, .. } => Some(name),
            Expr::Unary { op: UnaryOp::Deref, operand: inner } | Expr::Index { base: inner, .. } => {
                self.embedded_name(inner)
            }
            _ => None,
        }
    }
}
