//! Relations between types: comparable, implements, satisfies, assignable, convertible.
//!
//! A type with an error relates to everything, so that one mistake gives one message.

use std::fmt;

use super::{Lookup, Types, cached};
use crate::{Basic, ChanDir, Interface, MemberName, Term, Type, TypeKind};

/// Why a type does not implement an interface.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mismatch {
    NoMethod(MemberName),
    PointerReceiver(MemberName),
    Generic(MemberName),
    Signature { name: MemberName, found: Type, wanted: Type },
    NotComparable,
    NotListed,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoMethod(method) => write!(out, "it has no method {}", method.name),
            Self::PointerReceiver(method) => write!(out, "its method {} has a pointer receiver", method.name),
            Self::Generic(method) => write!(out, "its method {} has type parameters", method.name),
            Self::Signature { name, found, wanted } => write!(out, "its method {} is {found}, not {wanted}", name.name),
            Self::NotComparable => write!(out, "it is not comparable"),
            Self::NotListed => write!(out, "it is not among the listed types"),
        }
    }
}

impl Types<'_> {
    /// Whether `==` compiles on values of the type.
    pub fn comparable(&self, ty: Type) -> bool {
        self.is_comparable(ty, false)
    }

    /// If `strictly`, `==` must also be unable to panic.
    fn is_comparable(&self, ty: Type, strictly: bool) -> bool {
        match ty.kind() {
            TypeKind::Basic(basic) => *basic != Basic::UntypedNil,
            TypeKind::Pointer(_) | TypeKind::Chan(..) => true,
            TypeKind::Slice(_) | TypeKind::Map(..) | TypeKind::Func(_) | TypeKind::Tuple(_) => false,
            TypeKind::Array(_, elem) => self.is_comparable(*elem, strictly),
            TypeKind::Interface(interface) => !strictly || self.all_comparable(interface),
            TypeKind::Named(_) => self.is_comparable(self.finite_underlying(ty), strictly),
            TypeKind::Struct(fields) => cached(&self.comparable, (ty, strictly), || {
                fields.iter().all(|field| self.is_comparable(field.ty, strictly))
            }),
            TypeKind::Param(_) => cached(&self.comparable, (ty, true), || {
                // A constraint may mention its own parameter.
                self.comparable.borrow_mut().insert((ty, true), true);
                self.type_set(ty).is_none_or(|set| self.all_comparable(set))
            }),
        }
    }

    fn all_comparable(&self, set: &Interface) -> bool {
        match set.terms.as_deref() {
            Some([]) => false,
            Some(terms) if !set.comparable => terms.iter().all(|term| self.is_strictly_comparable(term.ty)),
            _ => set.comparable,
        }
    }

    pub(crate) fn is_strictly_comparable(&self, ty: Type) -> bool {
        self.is_comparable(ty, true)
    }

    pub(crate) fn has_nil(&self, ty: Type) -> bool {
        use TypeKind::*;
        self.each_underlying(ty, |kind| match kind {
            Basic(basic) => matches!(basic, crate::Basic::UnsafePointer | crate::Basic::UntypedNil),
            Pointer(_) | Slice(_) | Map(..) | Chan(..) | Func(_) | Interface(_) => true,
            _ => false,
        })
    }

    pub(crate) fn is_invalid(&self, ty: Type) -> bool {
        ty.has_invalid()
            || self.underlying(if ty.as_param().is_some() { self.constraint(ty) } else { ty }) == Type::INVALID
    }

    pub fn implements(&self, ty: Type, interface: Type) -> bool {
        self.is_interface(interface) && self.mismatch(ty, interface, false).is_none()
    }

    /// Why `ty` does not implement `interface`. If `lenient`, as for type arguments, `comparable` admits interfaces.
    pub(crate) fn mismatch(&self, ty: Type, interface: Type, lenient: bool) -> Option<Mismatch> {
        let wanted = self.underlying(interface).as_interface()?;
        if wanted.methods.is_empty() && !wanted.is_constraint() {
            return None;
        }
        let own_set = self.type_set(ty);
        if self.is_invalid(ty) || own_set.is_some_and(|set| set.terms.as_deref() == Some(&[])) {
            return None;
        }
        if let Some(terms) = &wanted.terms {
            let is_listed = |own: &Term| terms.iter().any(|&term| self.covers(term, *own));
            let listed = match own_set {
                Some(set) => set.terms.as_ref().is_some_and(|own| own.iter().all(is_listed)),
                None => is_listed(&Term { tilde: false, ty }),
            };
            if !listed {
                return Some(Mismatch::NotListed);
            }
        }
        if wanted.comparable && !self.is_comparable(ty, !lenient || wanted.terms.is_some()) {
            return Some(Mismatch::NotComparable);
        }
        self.missing_method(ty, wanted, |found, wanted| found == wanted)
    }

    pub(crate) fn missing_method(
        &self,
        ty: Type,
        interface: &Interface,
        mut same: impl FnMut(Type, Type) -> bool,
    ) -> Option<Mismatch> {
        interface.methods.iter().find_map(|method| match self.lookup(ty, method.name) {
            Lookup::Generic(_) => Some(Mismatch::Generic(method.name)),
            Lookup::Found(found) if found.needs_address() => Some(Mismatch::PointerReceiver(method.name)),
            Lookup::Found(found) if found.method.is_some() => {
                let agrees =
                    same(found.ty, method.signature) || found.ty.has_invalid() || method.signature.has_invalid();
                (!agrees).then_some(Mismatch::Signature {
                    name: method.name,
                    found: found.ty,
                    wanted: method.signature,
                })
            }
            _ => (!self.has_unknown_members(ty)).then_some(Mismatch::NoMethod(method.name)),
        })
    }

    /// Whether every type of `inner` is one of `outer`.
    pub(crate) fn covers(&self, outer: Term, inner: Term) -> bool {
        if outer.tilde { self.underlying(inner.ty) == outer.ty } else { inner == outer }
    }

    /// For a value of a type that is not untyped.
    pub(crate) fn assignable(&self, from: Type, to: Type) -> bool {
        if from == to {
            return true;
        }
        let (source, target) = (self.underlying(from), self.underlying(to));
        let has_name = |ty: Type| matches!(ty.kind(), TypeKind::Basic(_) | TypeKind::Named(_) | TypeKind::Param(_));
        let one_unnamed = !has_name(from) || !has_name(to);
        match (source.kind(), target.kind()) {
            _ if source == target && one_unnamed => true,
            _ if source.has_invalid() && self.is_invalid(from) || target.has_invalid() && self.is_invalid(to) => true,
            (_, TypeKind::Interface(_)) if self.mismatch(from, to, false).is_none() => true,
            (TypeKind::Chan(ChanDir::Both, first), TypeKind::Chan(_, second)) => first == second && one_unnamed,
            (_, TypeKind::Param(_)) if !has_name(from) => self.each(to, |term| self.assignable(from, term)),
            (TypeKind::Param(_), _) if !has_name(to) => self.each(from, |term| self.assignable(term, to)),
            _ => false,
        }
    }

    /// For a value that is not constant, in language version `version`.
    pub(crate) fn convertible(&self, from: Type, to: Type, version: u32) -> bool {
        if self.assignable(from, to) {
            return true;
        }
        if from.as_param().is_some() || to.as_param().is_some() {
            return self.each(from, |from| self.each(to, |to| self.convertible(from, to, version)));
        }
        let (source, target) = (self.underlying(from), self.underlying(to));
        let is_text_unit = |elem: &Type| matches!(self.underlying(*elem).as_basic(), Some(Basic::Uint8 | Basic::Int32));
        let is_array_of = |array: Type, elem: &Type| matches!(array.kind(), TypeKind::Array(_, own) if own == elem);
        use TypeKind::{Array, Basic as Plain, Pointer, Slice};
        match (source.kind(), target.kind()) {
            (Plain(Basic::UnsafePointer), Plain(Basic::Uintptr | Basic::UnsafePointer) | Pointer(_)) => true,
            (Plain(Basic::Uintptr) | Pointer(_), Plain(Basic::UnsafePointer)) => true,
            (Plain(from), Plain(to)) => {
                let is_real = |basic: &Basic| basic.is_integer() || basic.is_float();
                let from = source.defaulted().as_basic().unwrap_or(*from);
                from == *to
                    || is_real(&from) && is_real(to)
                    || from.is_complex() && to.is_complex()
                    || from.is_integer() && to.is_string()
            }
            (Plain(text), Slice(elem)) | (Slice(elem), Plain(text)) => text.is_string() && is_text_unit(elem),
            (Slice(elem), Array(..)) => version >= 20 && is_array_of(target, elem),
            (Slice(elem), Pointer(array)) => version >= 17 && is_array_of(self.underlying(*array), elem),
            (Pointer(first), Pointer(second)) if from == source && to == target => {
                without_tags(self.underlying(*first)) == without_tags(self.underlying(*second))
            }
            _ => source == target || without_tags(source) == without_tags(target),
        }
    }
}

fn without_tags(ty: Type) -> Type {
    if matches!(ty.kind(), TypeKind::Basic(_) | TypeKind::Named(_) | TypeKind::Param(_)) {
        return ty;
    }
    let mut kind = ty.kind().map_parts(without_tags);
    if let TypeKind::Struct(fields) = &mut kind {
        fields.iter_mut().for_each(|field| field.tag = &[]);
    }
    Type::new(kind)
}
