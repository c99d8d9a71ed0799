use crate::*;
use smallvec::SmallVec;
use std::rc::Rc;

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
    /// `receiver` is the named type, never a pointer. Its `args` are the method's type arguments.
    Declared { decl: DeclKey, receiver: Type, pointer_receiver: bool },
    /// `index` is the method's place in the interface's sorted methods. `receiver` may be a type parameter.
    Interface { receiver: Type, index: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// The length of the prefix that holds all pointers; 0 if there are none.
    pub pointer_bytes: u64,
}

/// Answers questions about types, and caches the answers. Make one for each query run.
pub struct Types<'e> {
    pub env: &'e dyn Env,
}

impl<'e> Types<'e> {
    pub fn new(env: &'e dyn Env) -> Self {
        Self { env }
    }
    /// A type parameter is its own underlying type here.
    pub fn underlying(&self, _ty: Type) -> Type {
        todo!()
    }
    /// The underlying type that all types of a type parameter share; for other types, the underlying type.
    pub fn core(&self, _ty: Type) -> Option<Type> {
        todo!()
    }
    pub fn is_interface(&self, _ty: Type) -> bool {
        todo!()
    }
    /// The field or method `x.name` of an addressable `x`.
    pub fn member(&self, _ty: Type, _name: MemberName) -> Option<Member> {
        todo!()
    }
    /// Sorted by name, promoted methods included.
    pub fn method_set(&self, _ty: Type) -> Rc<[Member]> {
        todo!()
    }
    pub fn implements(&self, _ty: Type, _interface: Type) -> bool {
        todo!()
    }
    pub fn comparable(&self, _ty: Type) -> bool {
        todo!()
    }
    pub fn layout(&self, _ty: Type) -> Layout {
        todo!()
    }
    pub fn field_offsets(&self, _ty: Type) -> Rc<[u64]> {
        todo!()
    }
    /// The type of a package-level variable, or the signature of a function or method without its receiver.
    pub fn type_of(&self, _object: Object) -> Type {
        todo!()
    }
    /// How many type arguments an instance of a function or method takes.
    pub fn type_param_count(&self, _decl: DeclKey) -> usize {
        todo!()
    }
    /// The named type that a method is declared on, with its own parameters as arguments, and whether by pointer.
    pub fn receiver(&self, _method: DeclKey) -> Option<(Type, bool)> {
        todo!()
    }
}
