//! Go's types and declarations as the machine and the linker see them: layouts, signatures and symbols.

mod callee;
mod entity;
mod names;
mod repr;

use std::cell::RefCell;

pub use callee::indirect_entry;
pub use callee::{Callee, compute_callee};
pub(crate) use callee::{Special, UintptrArgs};
pub use entity::{
    Definer, Instance, declaration_of, definer, has_visible_body, holds_files, plain_declaration_of, root_of,
};
pub(crate) use entity::{
    Entity, Func, InitialPlace, OwnArgs, Role, Site, bytes_symbol, func_value, instance_of, string_symbol,
};
pub use entity::{specialization, specialized, unspecialized};
use ingot_ssa::{Intern, Signature, Watch};
use ingot_types::{Basic, Type, TypeKind, Types};
pub use names::{count_local_types, path_prefix};
pub(crate) use names::{decl_label, digest, link_name, quoted, reflect_name};
pub use repr::{Repr, compute_repr};
pub(crate) use repr::{record, record_of, scalar_ty};
use rustc_hash::FxHashMap;

use crate::{Program, Target};

/// The program, with caches that last for one function or datum.
pub(crate) struct Context<'p> {
    pub program: &'p dyn Program,
    pub types: Types<'p>,
    pub target: Target,
    /// Each value is noted with the variable that holds it.
    pub names_values: bool,
    reprs: RefCell<FxHashMap<Type, &'static Repr>>,
    signatures: RefCell<FxHashMap<Type, Intern<Signature>>>,
}

impl<'p> Context<'p> {
    pub(crate) fn new(program: &'p dyn Program) -> Self {
        let (types, target) = (Types::new(program), program.target());
        Self { program, types, target, names_values: false, reprs: RefCell::default(), signatures: RefCell::default() }
    }

    pub(crate) fn repr(&self, ty: Type) -> &'static Repr {
        self.reprs.borrow_mut().entry(ty).or_insert_with(|| self.program.repr(ty).as_ref())
    }

    /// How the race detector is told of a package's functions.
    pub(crate) fn race_entry(&self, package: &str) -> Option<Watch> {
        let entry = if ingot_abi::race::is_exempt(package) { Watch::EnterQuietly } else { Watch::Enter };
        (self.program.detects_races() && !ingot_abi::runtime::is_runtime_package(package)).then_some(entry)
    }

    pub(crate) fn size(&self, ty: Type) -> u64 {
        self.repr(ty).layout().size
    }

    /// The structure of the underlying type.
    pub(crate) fn kind(&self, ty: Type) -> &'static TypeKind {
        match ty.kind() {
            TypeKind::Named(_) => self.repr(ty).underlying.kind(),
            kind => kind,
        }
    }

    pub(crate) fn basic(&self, ty: Type) -> Option<Basic> {
        if let TypeKind::Basic(basic) = self.kind(ty) { Some(*basic) } else { None }
    }

    pub(crate) fn is_string(&self, ty: Type) -> bool {
        self.basic(ty).is_some_and(Basic::is_string)
    }

    pub(crate) fn is_signed(&self, ty: Type) -> bool {
        self.basic(ty).is_some_and(|basic| basic.is_integer() && !basic.is_unsigned())
    }

    pub(crate) fn is_interface(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Interface(_))
    }

    /// Whether values of an interface type start with an itab rather than a descriptor.
    pub(crate) fn has_itab(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Interface(interface) if !interface.methods.is_empty())
    }

    /// What a pointer points to, or what a slice, array, channel or map holds.
    pub(crate) fn elem(&self, ty: Type) -> Type {
        match *self.kind(ty) {
            TypeKind::Pointer(elem)
            | TypeKind::Slice(elem)
            | TypeKind::Array(_, elem)
            | TypeKind::Chan(_, elem)
            | TypeKind::Map(_, elem) => elem,
            _ => Type::UINT8,
        }
    }

    pub(crate) fn key(&self, map: Type) -> Type {
        if let TypeKind::Map(key, _) = *self.kind(map) { key } else { unreachable!("only a map has keys") }
    }

    pub(crate) fn func(&self, ty: Type) -> &'static ingot_types::Signature {
        if let TypeKind::Func(func) = self.kind(ty) { func } else { unreachable!("only a function has a signature") }
    }

    /// The type and offset of a struct's field.
    pub(crate) fn field(&self, ty: Type, index: usize) -> (Type, u64) {
        self.repr(ty).fields[index]
    }

    /// The offset of a field within the structs that embed it, if no pointer lies between.
    pub(crate) fn path_offset(&self, outer: Type, path: &[u32]) -> u64 {
        let step = |(ty, total), &index: &u32| {
            let (field, offset) = self.field(ty, index as usize);
            (field, total + offset)
        };
        path.iter().fold((outer, 0), step).1
    }

    /// The last pointer that a path of fields goes through: how many steps lead to it, and its type.
    pub(crate) fn last_pointer(&self, mut ty: Type, path: &[u32]) -> Option<(usize, Type)> {
        let mut last = None;
        for (steps, &index) in path.iter().enumerate() {
            if let TypeKind::Pointer(elem) = *self.kind(ty) {
                (last, ty) = (Some((steps, ty)), elem);
            }
            ty = self.field(ty, index as usize).0;
        }
        last
    }

    /// The function type that takes the receiver as its first parameter.
    pub(crate) fn with_receiver(&self, receiver: Type, method: Type) -> Type {
        let method = self.func(method);
        Type::func(&[&[receiver], &method.params[..]].concat(), &method.results, method.variadic)
    }

    pub(crate) fn signature(&self, ty: Type) -> Intern<Signature> {
        *self.signatures.borrow_mut().entry(ty).or_insert_with(|| {
            let params = |types: &[Type]| types.iter().map(|&ty| self.param(ty)).collect();
            let func = self.func(ty);
            Intern::new(Signature { params: params(&func.params), results: params(&func.results) })
        })
    }
}
