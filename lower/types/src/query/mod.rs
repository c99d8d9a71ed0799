//! Answers questions about types by asking the [`Env`], and caches the answers for one query run.

mod layout;
mod member;
mod relation;

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use ingot_syntax::DeclKind;
pub use layout::Layout;
pub(crate) use member::Lookup;
pub use member::{Member, MethodTarget};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::LocalName;
use crate::env::receiver_base;
use crate::*;

type Cache<K, V> = RefCell<FxHashMap<K, V>>;

fn cached<K: Hash + Eq, V: Clone>(cache: &Cache<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(known) = cache.borrow().get(&key) {
        return known.clone();
    }
    let value = compute();
    cache.borrow_mut().insert(key, value.clone());
    value
}

/// Answers questions about types, and caches the answers. Make one for each query run.
pub struct Types<'e> {
    pub env: &'e dyn Env,
    /// The declaration being checked, whose local types the `Env` cannot know yet.
    pub(crate) current: Option<DeclKey>,
    /// A header is being computed, so it is too early to ask whether a type contains itself.
    pub(crate) in_header: bool,
    /// Some answer rested on a declaration that has an error.
    pub(crate) tainted: Cell<bool>,
    /// The finished local types of `current`, as [`Header::Underlying`].
    pub(crate) local_types: Cache<TypeName, Header>,
    /// A local type that was asked about before it was finished.
    pub(crate) unfinished: Cell<Option<TypeName>>,
    pub(crate) constraints: Cache<Type, Type>,
    underlying: Cache<Type, Type>,
    members: Cache<(Type, MemberName), Lookup>,
    method_sets: Cache<Type, Rc<[Member]>>,
    comparable: Cache<(Type, bool), bool>,
    layouts: Cache<Type, Layout>,
    offsets: Cache<Type, Rc<[u64]>>,
}

impl<'e> Types<'e> {
    pub fn new(env: &'e dyn Env) -> Self {
        Self {
            env,
            current: None,
            in_header: false,
            tainted: Cell::new(false),
            local_types: Cache::default(),
            unfinished: Cell::new(None),
            constraints: Cache::default(),
            underlying: Cache::default(),
            members: Cache::default(),
            method_sets: Cache::default(),
            comparable: Cache::default(),
            layouts: Cache::default(),
            offsets: Cache::default(),
        }
    }

    pub(crate) fn header(&self, object: Object, part: HeaderPart) -> Header {
        let header = self.env.header(HeaderKey { object, part });
        let has_error = match &header {
            Header::Cycle | Header::Invalid => true,
            Header::Const(ty, _) | Header::Var(ty) | Header::Definition { ty, .. } => ty.has_invalid(),
            Header::Type { ty, .. } | Header::Underlying { ty, .. } => ty.has_invalid(),
            Header::Func { signature, .. } | Header::Method { signature, .. } => signature.has_invalid(),
            Header::TypeParams(params) => params.iter().any(|(_, constraint)| constraint.has_invalid()),
        };
        self.tainted.set(self.tainted.get() || has_error);
        header
    }

    pub(crate) fn type_header(&self, name: TypeName, part: HeaderPart) -> Header {
        let plain = |ty| Header::Underlying { ty, contained: Arc::default() };
        match name.local {
            Some(local) if Some(local.decl) != self.current => plain(self.env.local_type(local.decl, local.ordinal)),
            Some(_) => self.local_types.borrow().get(&name).cloned().unwrap_or_else(|| {
                self.unfinished.set(Some(name));
                Header::Cycle
            }),
            None if name.package.is_empty() => plain(predeclared_interface(&name.name)),
            None => match self.env.lookup(name.package, name.name) {
                Some(decl) => self.header(Object { decl, name: name.name }, part),
                None => Header::Invalid,
            },
        }
    }

    fn expand(&self, named: &Named, part: HeaderPart) -> Type {
        match self.type_header(named.name, part) {
            Header::Definition { ty, .. } | Header::Underlying { ty, .. } => ty.substitute(&named.args),
            _ => Type::INVALID,
        }
    }

    /// A type parameter is its own underlying type here.
    #[inline]
    pub fn underlying(&self, ty: Type) -> Type {
        let TypeKind::Named(named) = ty.kind() else { return ty };
        let part = if self.in_header { HeaderPart::Definition } else { HeaderPart::Underlying };
        cached(&self.underlying, ty, || self.expand(named, part))
    }

    /// The underlying type, for walks that would never end on a type that contains itself.
    fn finite_underlying(&self, ty: Type) -> Type {
        match ty.as_named() {
            Some(named) if self.in_header => self.expand(named, HeaderPart::Underlying),
            _ => self.underlying(ty),
        }
    }

    /// The type parameters that `ty` stores in its own memory, or `None` if it stores a type without a size.
    pub(crate) fn contained_params(&self, ty: Type) -> Option<Vec<u32>> {
        let (mut params, mut finite) = (Vec::new(), true);
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        // The walk goes on after a failure, so that all members of a cycle learn of it.
        while let Some(ty) = pending.pop() {
            match ty.kind() {
                TypeKind::Basic(_) => {}
                _ if !seen.insert(ty) => {}
                TypeKind::Param(param) => params.push(param.index),
                TypeKind::Array(_, elem) => pending.push(*elem),
                TypeKind::Struct(fields) => pending.extend(fields.iter().map(|field| field.ty)),
                TypeKind::Interface(interface) => pending.extend(interface.terms.iter().flatten().map(|term| term.ty)),
                TypeKind::Named(named) => match self.type_header(named.name, HeaderPart::Underlying) {
                    Header::Underlying { contained, .. } => {
                        pending.extend(contained.iter().filter_map(|&index| named.args.get(index as usize)));
                    }
                    _ => finite = false,
                },
                _ => {}
            }
        }
        finite.then_some(params)
    }

    pub(crate) fn constraint(&self, param: Type) -> Type {
        let Some(&TypeParam { owner, index, .. }) = param.as_param() else { return Type::INVALID };
        cached(&self.constraints, param, || {
            let header = match owner.local {
                Some(LocalName { decl, ordinal: LocalName::METHOD, .. }) => {
                    self.header(decl.into(), HeaderPart::TypeParams)
                }
                None if !owner.package.is_empty() => self.type_header(owner, HeaderPart::TypeParams),
                _ => return Type::any(),
            };
            match header {
                Header::TypeParams(params) => params.get(index as usize).map_or(Type::INVALID, |param| param.1),
                _ => Type::INVALID,
            }
        })
    }

    /// The interface that `ty` is, or that constrains it.
    pub(crate) fn type_set(&self, ty: Type) -> Option<&'static Interface> {
        let set = self.underlying(if ty.as_param().is_some() { self.constraint(ty) } else { ty }).as_interface()?;
        let Some(terms) = set.terms.as_ref().filter(|_| set.comparable && !self.in_header) else { return Some(set) };
        let terms = terms.iter().copied().filter(|term| term.ty.has_params() || self.is_strictly_comparable(term.ty));
        Type::new(TypeKind::Interface(Interface { terms: Some(terms.collect()), ..set.clone() })).as_interface()
    }

    /// The types that a type parameter's constraint lists. Empty if it lists none.
    pub(crate) fn terms(&self, param: Type) -> &'static [Term] {
        self.type_set(param).and_then(|set| set.terms.as_deref()).unwrap_or_default()
    }

    /// Whether `test` holds for `ty`, or for a type parameter, for each of the types that it lists.
    pub(crate) fn each(&self, ty: Type, mut test: impl FnMut(Type) -> bool) -> bool {
        if ty.as_param().is_none() {
            return test(ty);
        }
        let terms = self.terms(ty);
        !terms.is_empty() && terms.iter().all(|term| test(term.ty))
    }

    pub(crate) fn each_underlying(&self, ty: Type, mut test: impl FnMut(&'static TypeKind) -> bool) -> bool {
        self.each(ty, |ty| test(self.underlying(ty).kind()))
    }

    #[inline]
    pub(crate) fn is(&self, ty: Type, class: fn(Basic) -> bool) -> bool {
        match ty.kind() {
            TypeKind::Basic(basic) => class(*basic),
            _ => self.each_underlying(ty, |kind| matches!(kind, TypeKind::Basic(basic) if class(*basic))),
        }
    }

    /// The underlying type that all types of a type parameter share; for other types, the underlying type.
    pub fn core(&self, ty: Type) -> Option<Type> {
        self.common(ty, |underlying| underlying)
    }

    /// Like [`Types::core`], after applying `view` to each underlying type.
    pub(crate) fn common(&self, ty: Type, view: impl Fn(Type) -> Type) -> Option<Type> {
        if ty.as_param().is_none() {
            return Some(view(self.underlying(ty)));
        }
        self.common_of(self.terms(ty).iter().map(|term| view(self.underlying(term.ty))))
    }

    /// The one type in `types`. Among channels of one element type, a direction wins over none.
    pub(crate) fn common_of(&self, mut types: impl Iterator<Item = Type>) -> Option<Type> {
        let first = types.next()?;
        types.try_fold(first, |known, next| match (known.kind(), next.kind()) {
            (TypeKind::Chan(ChanDir::Both, a), TypeKind::Chan(_, b)) => (a == b).then_some(next),
            (TypeKind::Chan(_, a), TypeKind::Chan(ChanDir::Both, b)) => (a == b).then_some(known),
            _ => (known == next).then_some(known),
        })
    }

    /// False for a type parameter.
    pub fn is_interface(&self, ty: Type) -> bool {
        self.underlying(ty).as_interface().is_some()
    }

    /// The type of a package-level variable, or the signature of a function or method without its receiver.
    pub fn type_of(&self, object: Object) -> Type {
        match self.header(object, HeaderPart::Meaning) {
            Header::Const(ty, _) | Header::Var(ty) | Header::Type { ty, .. } => ty,
            Header::Func { signature, .. } if object.decl.kind == DeclKind::Method => split_receiver(signature).1,
            Header::Func { signature, .. } | Header::Method { signature, .. } => signature,
            _ => Type::INVALID,
        }
    }

    /// How many type arguments an instance of a function or method takes.
    pub fn type_param_count(&self, decl: DeclKey) -> usize {
        if !matches!(decl.kind, DeclKind::Func | DeclKind::Method) {
            return 0;
        }
        match self.header(decl.into(), HeaderPart::Meaning) {
            Header::Func { type_params, .. } => type_params as usize,
            Header::Method { .. } => {
                self.receiver(decl).and_then(|(ty, _)| ty.as_named()).map_or(0, |named| named.args.len())
            }
            _ => 0,
        }
    }

    /// The named type that a method is declared on, with its own parameters as arguments, and whether by pointer.
    pub fn receiver(&self, method: DeclKey) -> Option<(Type, bool)> {
        let (base, _) = receiver_base(self.env, method.package, method.receiver?)?;
        let pointer_receiver = match self.header(method.into(), HeaderPart::Meaning) {
            Header::Method { pointer_receiver, .. } => pointer_receiver,
            Header::Func { signature, .. } => split_receiver(signature).0.as_pointer().is_some(),
            _ => return None,
        };
        Some((self.type_of(base), pointer_receiver))
    }
}

/// A signature's first parameter, and the signature without it.
pub(crate) fn split_receiver(signature: Type) -> (Type, Type) {
    let parts = signature.as_func().and_then(|func| Some((func, func.params.split_first()?)));
    parts.map_or((Type::INVALID, Type::INVALID), |(func, (&receiver, rest))| {
        (receiver, Type::func(rest, &func.results, func.variadic))
    })
}

/// The signature that takes `receiver` before the method's parameters.
pub(crate) fn with_receiver(receiver: Type, method: Type) -> Type {
    let join =
        |func: &crate::Signature| Type::func(&[&[receiver], &*func.params].concat(), &func.results, func.variadic);
    method.as_func().map_or(Type::INVALID, join)
}

/// The underlying type of `error` or `comparable`.
fn predeclared_interface(name: &str) -> Type {
    let mut interface = Interface { comparable: name == "comparable", ..Interface::default() };
    if name == "error" {
        let name = MemberName { name: "Error".into(), package: None };
        interface.methods = [InterfaceMethod { name, signature: Type::func(&[], &[Type::STRING], false) }].into();
    }
    Type::new(TypeKind::Interface(interface))
}
