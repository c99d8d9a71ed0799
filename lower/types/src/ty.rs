//! Types as hash-consed handles: two types are identical exactly when they are `==`.
//!
//! Invariant: a named type is only a name. Its underlying type and methods come through [`Types`](crate::Types),
//! so editing a declaration changes no handle. Hashes are addresses: never let their order reach a result.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};

pub use ingot_syntax::ChanDir;
use ingot_syntax::{Ustr, is_exported};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::DeclKey;

#[derive(Clone, Copy)]
pub struct Type(&'static Interned);

struct Interned {
    kind: TypeKind,
    has_params: bool,
    has_invalid: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Basic(Basic),
    Named(Named),
    Param(TypeParam),
    Pointer(Type),
    Slice(Type),
    Array(u64, Type),
    Map(Type, Type),
    Chan(ChanDir, Type),
    Func(Signature),
    Struct(Box<[StructField]>),
    Interface(Interface),
    /// The results of a call that has none or several.
    Tuple(Box<[Type]>),
}

macro_rules! basic_types {
    ($($variant:ident $constant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Basic { $($variant,)* }

        static BASICS: [Interned; [$($name,)*].len()] = [$(Interned {
            kind: TypeKind::Basic(Basic::$variant),
            has_params: false,
            has_invalid: matches!(Basic::$variant, Basic::Invalid),
        },)*];

        impl Type {
            $(pub const $constant: Type = Type(&BASICS[Basic::$variant as usize]);)*
        }

        impl Basic {
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

basic_types! {
    Invalid INVALID "invalid type",
    Bool BOOL "bool",
    Int INT "int",
    Int8 INT8 "int8",
    Int16 INT16 "int16",
    Int32 INT32 "int32",
    Int64 INT64 "int64",
    Uint UINT "uint",
    Uint8 UINT8 "uint8",
    Uint16 UINT16 "uint16",
    Uint32 UINT32 "uint32",
    Uint64 UINT64 "uint64",
    Uintptr UINTPTR "uintptr",
    Float32 FLOAT32 "float32",
    Float64 FLOAT64 "float64",
    Complex64 COMPLEX64 "complex64",
    Complex128 COMPLEX128 "complex128",
    String STRING "string",
    UnsafePointer UNSAFE_POINTER "unsafe.Pointer",
    UntypedBool UNTYPED_BOOL "untyped bool",
    UntypedInt UNTYPED_INT "untyped int",
    UntypedRune UNTYPED_RUNE "untyped rune",
    UntypedFloat UNTYPED_FLOAT "untyped float",
    UntypedComplex UNTYPED_COMPLEX "untyped complex",
    UntypedString UNTYPED_STRING "untyped string",
    UntypedNil UNTYPED_NIL "untyped nil",
}

impl Basic {
    pub fn is_boolean(self) -> bool {
        matches!(self, Self::Bool | Self::UntypedBool)
    }

    pub fn is_integer(self) -> bool {
        (Self::Int..=Self::Uintptr).contains(&self) || matches!(self, Self::UntypedInt | Self::UntypedRune)
    }

    pub fn is_unsigned(self) -> bool {
        (Self::Uint..=Self::Uintptr).contains(&self)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64 | Self::UntypedFloat)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128 | Self::UntypedComplex)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_float() || self.is_complex()
    }

    pub fn is_string(self) -> bool {
        matches!(self, Self::String | Self::UntypedString)
    }

    pub fn is_ordered(self) -> bool {
        self.is_integer() || self.is_float() || self.is_string()
    }

    pub fn is_untyped(self) -> bool {
        self >= Self::UntypedBool
    }

    /// In bytes.
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::UntypedBool | Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 | Self::UntypedRune => 4,
            Self::Complex128 | Self::UntypedComplex | Self::String | Self::UntypedString => 16,
            _ => 8,
        }
    }
}

/// The stable name of a defined type. `error` and `comparable` have an empty package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeName {
    pub package: Ustr,
    pub name: Ustr,
    pub local: Option<LocalName>,
}

impl TypeName {
    /// How many of a named type's arguments belong to the enclosing function.
    pub fn outer_args(&self) -> usize {
        self.local.map_or(0, |local| local.outer_args as usize)
    }
}

/// Tells apart the types that are declared inside functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalName {
    pub decl: DeclKey,
    /// Its index in the declaration's [`Checked::local_types`](crate::Checked::local_types).
    pub ordinal: u32,
    /// How many of [`Named::args`] belong to the enclosing function.
    pub outer_args: u32,
}

impl LocalName {
    /// The ordinal in the owner of a method's own type parameters.
    pub(crate) const METHOD: u32 = u32::MAX;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub name: TypeName,
    /// For a local type, the enclosing function's type arguments and then its own.
    pub args: Box<[Type]>,
}

/// A method shares the type parameters of its receiver's type, and numbers its own on from those. So one list of arguments serves a whole declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeParam {
    /// The generic function or type.
    pub owner: TypeName,
    /// Its place in the list that [`Type::substitute`] takes.
    pub index: u32,
    pub name: Ustr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// If `variadic`, the last is a slice.
    pub params: Box<[Type]>,
    pub results: Box<[Type]>,
    pub variadic: bool,
}

/// The name of a field or method. Ordered as the runtime wants methods: exported first, then by name and package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberName {
    pub name: Ustr,
    /// Present if the name is not exported.
    pub package: Option<Ustr>,
}

impl MemberName {
    /// `name` as written in `package`.
    pub fn new(name: Ustr, package: Ustr) -> Self {
        Self { name, package: (!is_exported(&name)).then_some(package) }
    }
}

impl Ord for MemberName {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.package.is_some(), self.name, self.package).cmp(&(other.package.is_some(), other.name, other.package))
    }
}

impl PartialOrd for MemberName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructField {
    pub name: MemberName,
    pub ty: Type,
    pub embedded: bool,
    pub tag: &'static [u8],
}

/// An interface with everything that it embeds flattened in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    /// Sorted by name.
    pub methods: Box<[InterfaceMethod]>,
    /// The union of types that a constraint admits; `None` admits all.
    pub terms: Option<Box<[Term]>>,
    /// It embeds `comparable`.
    pub comparable: bool,
}

impl Interface {
    /// Whether it may be used only as a constraint.
    pub fn is_constraint(&self) -> bool {
        self.comparable || self.terms.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InterfaceMethod {
    pub name: MemberName,
    pub signature: Type,
}

/// `ty`, or `~ty` if `tilde`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub tilde: bool,
    pub ty: Type,
}

const SHARD_COUNT: usize = 64;
static SHARDS: [Mutex<FxHashMap<&TypeKind, Type>>; SHARD_COUNT] =
    [const { Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; SHARD_COUNT];

/// Keeps one copy of each struct tag for the life of the process.
pub(crate) fn intern_tag(tag: &[u8]) -> &'static [u8] {
    static TAGS: Mutex<FxHashSet<&[u8]>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
    let mut tags = TAGS.lock().unwrap_or_else(PoisonError::into_inner);
    tags.get(tag).copied().unwrap_or_else(|| {
        let kept: &[u8] = Box::leak(tag.into());
        tags.insert(kept);
        kept
    })
}

impl Type {
    pub fn new(kind: TypeKind) -> Type {
        if let TypeKind::Basic(basic) = kind {
            return Type(&BASICS[basic as usize]);
        }
        let shard = (FxBuildHasher.hash_one(&kind) >> 32) as usize % SHARD_COUNT;
        let mut shard = SHARDS[shard].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = shard.get(&kind) {
            return known;
        }
        let (mut has_params, mut has_invalid) = (matches!(kind, TypeKind::Param(_)), false);
        kind.for_each_part(|part| {
            has_params |= part.has_params();
            has_invalid |= part.has_invalid();
        });
        let ty = Type(Box::leak(Box::new(Interned { kind, has_params, has_invalid })));
        shard.insert(ty.kind(), ty);
        ty
    }

    pub fn pointer(elem: Type) -> Type {
        Type::new(TypeKind::Pointer(elem))
    }

    pub fn slice(elem: Type) -> Type {
        Type::new(TypeKind::Slice(elem))
    }

    pub fn array(len: u64, elem: Type) -> Type {
        Type::new(TypeKind::Array(len, elem))
    }

    pub fn func(params: &[Type], results: &[Type], variadic: bool) -> Type {
        Type::new(TypeKind::Func(Signature { params: params.into(), results: results.into(), variadic }))
    }

    pub fn named(name: TypeName, args: &[Type]) -> Type {
        Type::new(TypeKind::Named(Named { name, args: args.into() }))
    }

    /// `interface{}`
    pub fn any() -> Type {
        Type::new(TypeKind::Interface(Interface::default()))
    }

    pub fn error() -> Type {
        Type::predeclared("error")
    }

    pub(crate) fn basic_named(name: &str) -> Option<Type> {
        BASICS.iter().map(Type).find(|ty| ty.as_basic().is_some_and(|basic| basic.name() == name))
    }

    pub(crate) fn predeclared(name: &str) -> Type {
        Type::named(TypeName { package: Ustr::default(), name: name.into(), local: None }, &[])
    }

    #[inline]
    pub fn kind(self) -> &'static TypeKind {
        &self.0.kind
    }

    /// Whether it mentions a type parameter.
    pub fn has_params(self) -> bool {
        self.0.has_params
    }

    /// Whether it mentions the type that stands for an error already reported.
    pub fn has_invalid(self) -> bool {
        self.0.has_invalid
    }

    /// Like the other `as_` methods, this does not look through a name.
    pub fn as_basic(self) -> Option<Basic> {
        if let TypeKind::Basic(basic) = self.kind() { Some(*basic) } else { None }
    }

    pub fn as_named(self) -> Option<&'static Named> {
        if let TypeKind::Named(named) = self.kind() { Some(named) } else { None }
    }

    pub fn as_param(self) -> Option<&'static TypeParam> {
        if let TypeKind::Param(param) = self.kind() { Some(param) } else { None }
    }

    pub fn as_pointer(self) -> Option<Type> {
        if let TypeKind::Pointer(elem) = self.kind() { Some(*elem) } else { None }
    }

    pub fn as_slice(self) -> Option<Type> {
        if let TypeKind::Slice(elem) = self.kind() { Some(*elem) } else { None }
    }

    pub fn as_func(self) -> Option<&'static Signature> {
        if let TypeKind::Func(signature) = self.kind() { Some(signature) } else { None }
    }

    pub fn as_struct(self) -> Option<&'static [StructField]> {
        if let TypeKind::Struct(fields) = self.kind() { Some(fields) } else { None }
    }

    pub fn as_interface(self) -> Option<&'static Interface> {
        if let TypeKind::Interface(interface) = self.kind() { Some(interface) } else { None }
    }

    pub fn is_untyped(self) -> bool {
        self.as_basic().is_some_and(Basic::is_untyped)
    }

    /// The type that an untyped value takes when nothing asks for another.
    pub fn defaulted(self) -> Type {
        match self.as_basic() {
            Some(Basic::UntypedBool) => Type::BOOL,
            Some(Basic::UntypedInt) => Type::INT,
            Some(Basic::UntypedRune) => Type::INT32,
            Some(Basic::UntypedFloat) => Type::FLOAT64,
            Some(Basic::UntypedComplex) => Type::COMPLEX128,
            Some(Basic::UntypedString) => Type::STRING,
            _ => self,
        }
    }

    /// Replaces each type parameter by the argument at its index. Free for a type without parameters.
    #[inline]
    pub fn substitute(self, args: &[Type]) -> Type {
        if !self.has_params() || args.is_empty() {
            return self;
        }
        self.replace_params(&|ty, param| args.get(param.index as usize).copied().unwrap_or(ty))
    }

    pub(crate) fn replace_params(self, replacement: &dyn Fn(Type, &TypeParam) -> Type) -> Type {
        match self.kind() {
            _ if !self.has_params() => self,
            TypeKind::Param(param) => replacement(self, param),
            kind => Type::new(kind.map_parts(|part| part.replace_params(replacement))),
        }
    }
}

impl TypeKind {
    /// Visits the types that this one is directly made of. Those of a named type are its arguments.
    pub fn for_each_part(&self, mut visit: impl FnMut(Type)) {
        match self {
            Self::Basic(_) | Self::Param(_) => {}
            Self::Named(Named { args: parts, .. }) | Self::Tuple(parts) => parts.iter().copied().for_each(visit),
            Self::Pointer(elem) | Self::Slice(elem) | Self::Array(_, elem) | Self::Chan(_, elem) => visit(*elem),
            Self::Map(key, value) => [*key, *value].into_iter().for_each(visit),
            Self::Func(signature) => signature.params.iter().chain(&signature.results).copied().for_each(visit),
            Self::Struct(fields) => fields.iter().for_each(|field| visit(field.ty)),
            Self::Interface(interface) => {
                interface.methods.iter().for_each(|method| visit(method.signature));
                interface.terms.iter().flatten().for_each(|term| visit(term.ty));
            }
        }
    }

    pub(crate) fn map_parts(&self, map: impl Fn(Type) -> Type) -> TypeKind {
        let mut kind = self.clone();
        let update = |part: &mut Type| *part = map(*part);
        match &mut kind {
            Self::Basic(_) | Self::Param(_) => {}
            Self::Named(Named { args: parts, .. }) | Self::Tuple(parts) => parts.iter_mut().for_each(update),
            Self::Pointer(elem) | Self::Slice(elem) | Self::Array(_, elem) | Self::Chan(_, elem) => update(elem),
            Self::Map(key, value) => [key, value].into_iter().for_each(update),
            Self::Func(signature) => signature.params.iter_mut().chain(&mut signature.results).for_each(update),
            Self::Struct(fields) => fields.iter_mut().for_each(|field| update(&mut field.ty)),
            Self::Interface(interface) => {
                interface.methods.iter_mut().for_each(|method| update(&mut method.signature));
                interface.terms.iter_mut().flatten().for_each(|term| update(&mut term.ty));
            }
        }
        kind
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(out)
    }
}
