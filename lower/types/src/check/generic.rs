//! Type parameters, and the instantiation of generic types and functions.

use std::rc::Rc;
use std::sync::Arc;

use ingot_syntax::{Expr, NodeId, Ustr};

use super::{Checker, Deferred, Entity, Mode, Operand};
use crate::checked::{Packed, TypeFlow};
use crate::*;

/// A generic type, alias or function.
pub(super) struct Generic {
    pub name: Ustr,
    /// In terms of its own parameters.
    pub ty: Type,
    pub count: usize,
    pub params: ParamSource,
}

pub(super) enum ParamSource {
    Object(Object),
    /// The parameters of a local type, whose indices follow those of the enclosing function.
    Local(Vec<Type>),
}

pub(super) struct GenericFunc {
    pub object: Object,
    pub generic: Rc<Generic>,
    /// The leading type arguments, which were written out.
    pub given: Vec<Type>,
}

impl Checker<'_> {
    /// The parameters that a list of fields declares.
    pub(super) fn type_params_of(&self, owner: TypeName, fields: &[NodeId]) -> Vec<Type> {
        let names = fields.iter().filter_map(|&field| self.tree.field(field).name);
        let param = |(index, node)| Type::new(TypeKind::Param(TypeParam { owner, index, name: self.name(node) }));
        (owner.outer_args() as u32..).zip(names).map(param).collect()
    }

    /// Puts a list of type parameters in scope, without looking at their constraints.
    pub(super) fn declare_type_params(&mut self, owner: TypeName, fields: &[NodeId]) -> Vec<Type> {
        let (tree, params) = (self.tree, self.type_params_of(owner, fields));
        for (node, &param) in fields.iter().filter_map(|&field| tree.field(field).name).zip(&params) {
            self.declare(node, Entity::Type(param));
            self.set_type(node, param);
        }
        params
    }

    /// Pairs each parameter with its constraint.
    pub(super) fn constrain(&mut self, params: &[Type], fields: &[NodeId]) -> Arc<[(Type, Type)]> {
        if let Some(&first) = fields.first() {
            self.require_version(first, 18, "a type parameter");
        }
        let constrain = |(&param, &field): (&Type, &NodeId)| {
            let constraint = self.constraint(self.tree.field(field).ty);
            self.types.constraints.borrow_mut().insert(param, constraint);
            (param, constraint)
        };
        params.iter().zip(fields).map(constrain).collect()
    }

    pub(super) fn params_of(&self, generic: &Generic) -> Option<Arc<[(Type, Type)]>> {
        match &generic.params {
            ParamSource::Local(params) => {
                Some(params.iter().map(|&param| (param, self.types.constraint(param))).collect())
            }
            ParamSource::Object(object) => match self.types.header(*object, HeaderPart::TypeParams) {
                Header::TypeParams(params) => Some(params),
                _ => None,
            },
        }
    }

    /// The list to substitute in the generic's type and constraints.
    fn full_args(&self, generic: &Generic, args: &[Type]) -> Vec<Type> {
        let outer = if matches!(generic.params, ParamSource::Local(_)) { &self.type_params[..] } else { &[] };
        [outer, args].concat()
    }

    fn type_args(&mut self, node: NodeId, generic: &Generic, nodes: &[NodeId]) -> Option<Vec<Type>> {
        self.require_version(node, 18, "instantiation");
        let args: Vec<Type> = nodes.iter().map(|&node| self.value_type(node)).collect();
        if args.contains(&Type::INVALID) {
            return None;
        } else if let Some(&extra) = nodes.get(generic.count) {
            self.error(extra, format!("too many type arguments: {} takes {}", generic.name, generic.count));
            return None;
        }
        Some(args)
    }

    pub(super) fn instantiate_type(&mut self, node: NodeId, generic: &Rc<Generic>, nodes: &[NodeId]) -> Type {
        let Some(args) = self.type_args(node, generic, nodes) else { return Type::INVALID };
        if args.len() < generic.count {
            return self
                .invalid(node, format!("not enough type arguments: {} takes {}", generic.name, generic.count))
                .ty;
        }
        let ty = generic.ty.substitute(&self.full_args(generic, &args));
        self.defer(node, Deferred::Instance(generic.clone(), args));
        ty
    }

    /// `f[A, B]`, which may leave the last arguments to be inferred.
    pub(super) fn give_type_args(&mut self, node: NodeId, func: &GenericFunc, nodes: &[NodeId]) -> Operand {
        let Some(given) = self.type_args(node, &func.generic, nodes) else { return Operand::invalid(node) };
        if given.len() == func.generic.count {
            return self.instantiate_func(node, func, &given);
        }
        let partial = GenericFunc { object: func.object, generic: func.generic.clone(), given };
        Operand::new(Mode::GenericFunc(Rc::new(partial)), func.generic.ty, node)
    }

    /// Instantiates a function that is not called, perhaps to be assigned to `target`.
    pub(super) fn instantiate_alone(&mut self, node: NodeId, func: &Rc<GenericFunc>, target: Option<Type>) -> Operand {
        if let Some(signature) = target.map(|ty| self.types.underlying(ty)).filter(|ty| ty.as_func().is_some()) {
            let mut operands = [Operand::new(Mode::GenericFunc(func.clone()), func.generic.ty, node)];
            let inferred = self.infer(node, None, &[signature], &mut operands);
            let [operand] = operands;
            return if inferred.is_some() { operand } else { Operand::invalid(node) };
        }
        if func.given.is_empty() {
            return self.invalid(node, format!("the generic function {} needs type arguments here", func.generic.name));
        }
        match self.infer(node, Some(func), &[], &mut []) {
            Some(args) => self.instantiate_func(node, func, &args),
            None => Operand::invalid(node),
        }
    }

    pub(super) fn instantiate_func(&mut self, node: NodeId, func: &GenericFunc, args: &[Type]) -> Operand {
        self.require_version(node, 18, "instantiation");
        let signature = func.generic.ty.substitute(args);
        let index = self.add_object(func.object, args);
        let mut inner = Some(node);
        while let Some(part) = inner {
            self.set_type(part, signature);
            self.set_meaning(part, Packed::Func(index));
            inner = match self.tree.expr(part) {
                Expr::Paren(base) | Expr::Index { base, .. } => Some(base),
                _ => None,
            };
        }
        self.defer(node, Deferred::Instance(func.generic.clone(), args.to_vec()));
        Operand::value(signature, node)
    }

    /// Checks that the arguments satisfy their constraints, and notes how type parameters flow.
    pub(super) fn verify_instance(&mut self, node: NodeId, generic: &Generic, args: &[Type]) {
        let (Some(params), full_args) = (self.params_of(generic), self.full_args(generic, args)) else { return };
        let written = match self.tree.expr(self.tree.unparen(node)) {
            Expr::Index { indices, .. } => &self.tree[indices],
            _ => &[],
        };
        for (position, (&(param, constraint), &arg)) in params.iter().zip(args).enumerate() {
            let node = written.get(position).copied().unwrap_or(node);
            let constraint = constraint.substitute(&full_args);
            if let Some(mismatch) = self.types.mismatch(arg, constraint, self.file.version >= 20) {
                return self.error(node, format!("{arg} does not satisfy {constraint}: {mismatch}"));
            }
            if let Some(&to) = param.as_param().filter(|param| param.owner.package == self.decl.package) {
                self.note_flows(arg, to, false, node);
            }
        }
    }

    fn note_flows(&mut self, arg: Type, to: TypeParam, grows: bool, node: NodeId) {
        match arg.kind() {
            _ if !arg.has_params() => {}
            &TypeKind::Param(from) if from == to && !grows => {}
            &TypeKind::Param(from) => self.summary.flows.push(TypeFlow { from, to, grows, node }),
            kind => kind.for_each_part(|part| self.note_flows(part, to, true, node)),
        }
    }
}
