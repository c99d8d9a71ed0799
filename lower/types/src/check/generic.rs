//! Type parameters, and the instantiation of generic types and functions.

use std::rc::Rc;
use std::sync::Arc;

use ingot_syntax::{Expr, NodeId, Ustr};

use super::{Checker, Deferred, Entity, Mode, Operand};
use crate::checked::{Packed, TypeFlow};
use crate::query::with_receiver;
use crate::*;
use crate::{LocalName, Member, MethodTarget};

/// A generic type, alias, function or method.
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
    /// A method that has been selected, which has given the first `bound` arguments: the type before the dot, and then
    /// the receiver's type arguments. So each of its declared parameters has moved up by one.
    Method {
        object: Object,
        bound: usize,
    },
}

impl Generic {
    /// How many of its arguments are never written out.
    fn bound(&self) -> usize {
        if let ParamSource::Method { bound, .. } = self.params { bound } else { 0 }
    }
}

fn moved_up(ty: Type) -> Type {
    ty.replace_params(&|_, &param| Type::new(TypeKind::Param(TypeParam { index: param.index + 1, ..param })))
}

pub(super) struct GenericFunc {
    pub object: Object,
    pub generic: Rc<Generic>,
    /// The leading type arguments, which need no inference.
    pub given: Vec<Type>,
}

impl GenericFunc {
    pub(super) fn has_written_args(&self) -> bool {
        self.given.len() > self.generic.bound()
    }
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

    /// Puts a method's own type parameters in scope, after those of its receiver.
    pub(super) fn declare_method_params(&mut self, fields: &[NodeId]) -> Vec<Type> {
        let Some(&first) = fields.first() else { return Vec::new() };
        self.require_version(first, 27, "a method with type parameters");
        let local =
            LocalName { decl: self.decl, ordinal: LocalName::METHOD, outer_args: self.type_params.len() as u32 };
        let owner = TypeName { local: Some(local), ..Object::from(self.decl).type_name() };
        let own = self.declare_type_params(owner, fields);
        self.type_params.extend(&own);
        own
    }

    /// What `x.M` is if `M` has type parameters. `outer` is the type of `x`, or `x` itself if that `is_type`.
    pub(super) fn generic_method(&self, node: NodeId, outer: Type, method: &Member, is_type: bool) -> Operand {
        let Some(MethodTarget::Declared { decl, receiver, .. }) = method.method else { return Operand::invalid(node) };
        let (object, count) = (Object::from(decl), self.types.type_param_count(decl) + 1);
        let mut ty = moved_up(self.types.type_of(object));
        if is_type {
            let first = TypeParam { owner: object.type_name(), index: 0, name: object.name };
            ty = with_receiver(Type::new(TypeKind::Param(first)), ty);
        }
        let given = [&[outer][..], receiver.as_named().map_or(&[][..], |named| &named.args)].concat();
        if ty.has_invalid() || given.len() >= count {
            return Operand::invalid(node);
        }
        let generic =
            Generic { name: object.name, ty, count, params: ParamSource::Method { object, bound: given.len() } };
        Operand::new(Mode::GenericFunc(Rc::new(GenericFunc { object, generic: generic.into(), given })), ty, node)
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
        let declared = |object| match self.types.header(object, HeaderPart::TypeParams) {
            Header::TypeParams(params) => Some(params),
            _ => None,
        };
        match generic.params {
            ParamSource::Local(ref params) => {
                Some(params.iter().map(|&param| (param, self.types.constraint(param))).collect())
            }
            ParamSource::Object(object) => declared(object),
            ParamSource::Method { object, .. } => {
                let params = declared(object)?;
                let moved = params.iter().map(|&(param, constraint)| (param, moved_up(constraint)));
                Some([(Type::any(), Type::any())].into_iter().chain(moved).collect())
            }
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
        let most = generic.count - generic.bound();
        if args.contains(&Type::INVALID) {
            return None;
        } else if let Some(&extra) = nodes.get(most) {
            self.error(extra, format!("too many type arguments: {} takes {most}", generic.name));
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
        let Some(written) = self.type_args(node, &func.generic, nodes) else { return Operand::invalid(node) };
        let given = [&func.given[..], &written].concat();
        if given.len() == func.generic.count {
            return self.instantiate_func(node, func, &given);
        }
        let partial = GenericFunc { object: func.object, generic: func.generic.clone(), given };
        Operand::new(Mode::GenericFunc(Rc::new(partial)), func.generic.ty, node)
    }

    /// Instantiates a function that is not called, perhaps to be assigned to `target`.
    pub(super) fn instantiate_alone(&mut self, node: NodeId, func: &Rc<GenericFunc>, target: Option<Type>) -> Operand {
        if let Some(signature) = target.and_then(|ty| self.types.core(ty)).filter(|ty| ty.as_func().is_some()) {
            let mut operands = [Operand::new(Mode::GenericFunc(func.clone()), func.generic.ty, node)];
            let inferred = self.infer(node, None, &[signature], &mut operands);
            let [operand] = operands;
            return if inferred.is_some() { operand } else { Operand::invalid(node) };
        }
        if target.is_some_and(|ty| self.types.is_invalid(ty)) {
            return Operand::invalid(node);
        }
        if !func.has_written_args() {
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
        let is_method = matches!(func.generic.params, ParamSource::Method { .. });
        let meaning = if is_method { Packed::MethodInstance } else { Packed::Func(self.add_object(func.object, args)) };
        let mut inner = Some(node);
        while let Some(part) = inner {
            self.set_type(part, signature);
            inner = match self.tree.expr(part) {
                Expr::Paren(base) | Expr::Index { base, .. } => Some(base),
                _ => None,
            };
            if is_method && inner.is_none() {
                self.out.method_args.insert(part, args[func.generic.bound()..].into());
            } else {
                self.set_meaning(part, meaning);
            }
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
        for (position, (&(param, constraint), &arg)) in params.iter().zip(args).skip(generic.bound()).enumerate() {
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
