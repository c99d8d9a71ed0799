//! Finds fields and methods, through embedded fields.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Types, cached};
use crate::{DeclKey, Header, HeaderPart, MemberName, Named, Type, TypeKind};

/// A field or method of some type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: MemberName,
    /// The field's type, or the method's signature without its receiver.
    pub ty: Type,
    /// Field indices from the outer type inward; wherever the value so far is a pointer, follow it first.
    /// It ends at the field itself, or at the embedded field that has the method.
    pub path: SmallVec<[u32; 4]>,
    /// A pointer is followed on the way, the outer type included.
    pub indirect: bool,
    /// `None` for a field.
    pub method: Option<MethodTarget>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodTarget {
    /// `receiver` is the named type, never a pointer. Its `args` are the method's first type arguments.
    Declared { decl: DeclKey, receiver: Type, pointer_receiver: bool },
    /// `index` is the method's place in the interface's sorted methods. `receiver` may be a type parameter.
    Interface { receiver: Type, index: u32 },
}

#[derive(Clone, Debug)]
pub(crate) enum Lookup {
    Found(Member),
    /// A method with type parameters of its own, which is in no method set.
    Generic(Member),
    Missing,
    Ambiguous,
}

impl Member {
    /// Whether the method can be called only on an addressable value, and so is not in the method set.
    pub(crate) fn needs_address(&self) -> bool {
        matches!(self.method, Some(MethodTarget::Declared { pointer_receiver: true, .. })) && !self.indirect
    }
}

/// The outer type, or one embedded in it.
struct Embedded {
    ty: Type,
    path: SmallVec<[u32; 4]>,
    indirect: bool,
    /// Several paths of this length lead to it.
    repeated: bool,
}

impl Types<'_> {
    /// The field or method `x.name` of an addressable `x`.
    pub fn member(&self, ty: Type, name: MemberName) -> Option<Member> {
        if let Lookup::Found(member) | Lookup::Generic(member) = self.lookup(ty, name) { Some(member) } else { None }
    }

    /// The method of this name in the type's method set.
    pub(crate) fn listed_method(&self, ty: Type, name: MemberName) -> Option<Member> {
        match self.lookup(ty, name) {
            Lookup::Found(member) if member.method.is_some() && !member.needs_address() => Some(member),
            _ => None,
        }
    }

    pub(crate) fn lookup(&self, ty: Type, name: MemberName) -> Lookup {
        cached(&self.members, (ty, name), || {
            let mut result = Lookup::Missing;
            self.walk_embedded(ty, |level| {
                for embedded in level.iter().filter(|_| name.name != "_") {
                    if let Some(found) = self.direct_member(embedded, name) {
                        let is_first = matches!(result, Lookup::Missing) && !embedded.repeated;
                        result = if is_first { found } else { Lookup::Ambiguous };
                    }
                }
                matches!(result, Lookup::Missing)
            });
            match &result {
                // A defined pointer type has the fields of its element, but not the methods.
                Lookup::Found(Member { method: Some(_), .. }) | Lookup::Generic(_) if self.is_defined_pointer(ty) => {
                    Lookup::Missing
                }
                _ => result,
            }
        })
    }

    fn is_defined_pointer(&self, ty: Type) -> bool {
        ty.as_named().is_some() && self.underlying(ty).as_pointer().is_some()
    }

    /// Shows `visit` the types at each depth of embedding, for as long as it returns true.
    fn walk_embedded(&self, ty: Type, mut visit: impl FnMut(&[Embedded]) -> bool) {
        let pointee = self.underlying(ty).as_pointer();
        if pointee
            .is_some_and(|elem| elem.as_param().is_some() || self.is_interface(elem) || self.is_defined_pointer(elem))
        {
            return;
        }
        let outer =
            Embedded { ty: pointee.unwrap_or(ty), path: SmallVec::new(), indirect: pointee.is_some(), repeated: false };
        let mut level = vec![outer];
        // All instances of a type have the same member names, so a deeper one is wholly hidden.
        let mut seen = FxHashSet::default();
        while !level.is_empty() && visit(&level) {
            seen.extend(level.iter().filter_map(|embedded| Some(embedded.ty.as_named()?.name)));
            let mut next: Vec<Embedded> = Vec::new();
            for parent in &level {
                let fields = self.underlying(parent.ty).as_struct().unwrap_or_default();
                for (index, field) in (0..).zip(fields).filter(|(_, field)| field.embedded) {
                    let ty = field.ty.as_pointer().unwrap_or(field.ty);
                    if let Some(twin) = next.iter_mut().find(|embedded| embedded.ty == ty) {
                        twin.repeated = true;
                    } else if !ty.as_named().is_some_and(|named| seen.contains(&named.name)) {
                        let path = parent.path.iter().copied().chain([index]).collect();
                        next.push(Embedded {
                            ty,
                            path,
                            indirect: parent.indirect || ty != field.ty,
                            repeated: parent.repeated,
                        });
                    }
                }
            }
            level = next;
        }
    }

    fn direct_member(&self, embedded: &Embedded, name: MemberName) -> Option<Lookup> {
        let receiver = embedded.ty;
        let member = |ty, method| Member { name, ty, path: embedded.path.clone(), indirect: embedded.indirect, method };
        if let Some(interface) = self.type_set(receiver) {
            let index = interface.methods.iter().position(|method| method.name == name)?;
            let target = MethodTarget::Interface { receiver, index: index as u32 };
            return Some(Lookup::Found(member(interface.methods[index].signature, Some(target))));
        }
        if let TypeKind::Struct(fields) = self.underlying(receiver).kind()
            && let Some(index) = fields.iter().position(|field| field.name == name)
        {
            let mut field = member(fields[index].ty, None);
            field.path.push(index as u32);
            return Some(Lookup::Found(field));
        }
        let named =
            receiver.as_named().filter(|named| name.package.is_none_or(|package| package == named.name.package))?;
        let decl = self.declared_method(named, name)?;
        let method = |signature: Type, pointer_receiver| {
            member(signature.substitute(&named.args), Some(MethodTarget::Declared { decl, receiver, pointer_receiver }))
        };
        Some(match self.header(decl.into(), HeaderPart::Meaning) {
            Header::Method { signature, pointer_receiver } => Lookup::Found(method(signature, pointer_receiver)),
            Header::Func { signature, .. } => {
                let (receiver, signature) = super::split_receiver(signature);
                Lookup::Generic(method(signature, receiver.as_pointer().is_some()))
            }
            _ => Lookup::Found(method(Type::INVALID, false)),
        })
    }

    fn declared_method(&self, named: &Named, name: MemberName) -> Option<DeclKey> {
        let package = named.name.package;
        if named.name.local.is_some() || package.is_empty() {
            return None;
        }
        self.env.method(package, named.name.name, name.name).or_else(|| {
            let aliases = self.env.alias_receivers(package);
            let mut own = aliases.iter().filter(|alias| alias.target == named.name.name);
            own.find_map(|alias| self.env.method(package, alias.alias, name.name))
        })
    }

    /// The names of the methods that `ty` has without embedding.
    fn own_method_names(&self, ty: Type, names: &mut Vec<MemberName>) {
        if let Some(interface) = self.type_set(ty) {
            names.extend(interface.methods.iter().map(|method| method.name));
        } else if let Some(Named { name, .. }) = ty.as_named().filter(|named| named.name.local.is_none()) {
            let aliases = self.env.alias_receivers(name.package);
            let aliases = aliases.iter().filter(|alias| alias.target == name.name).map(|alias| alias.alias);
            for receiver in aliases.chain([name.name]) {
                let methods = self.env.methods(name.package, receiver);
                names.extend(methods.iter().map(|method| MemberName::new(method.name, name.package)));
            }
        }
    }

    /// Sorted by name, with promoted methods and without generic ones.
    pub fn method_set(&self, ty: Type) -> Rc<[Member]> {
        cached(&self.method_sets, ty, || {
            let mut names = Vec::new();
            self.walk_embedded(ty, |level| {
                level.iter().for_each(|embedded| self.own_method_names(embedded.ty, &mut names));
                true
            });
            names.sort_unstable();
            names.dedup();
            names.into_iter().filter_map(|name| self.listed_method(ty, name)).collect()
        })
    }

    /// Whether an embedded type has an error, so that a missing member proves nothing.
    pub(crate) fn has_unknown_members(&self, ty: Type) -> bool {
        let mut unknown = ty.as_param().is_some_and(|_| self.constraint(ty) == Type::INVALID);
        self.walk_embedded(ty, |level| {
            unknown |= level.iter().any(|embedded| self.underlying(embedded.ty) == Type::INVALID);
            !unknown
        });
        unknown
    }
}
