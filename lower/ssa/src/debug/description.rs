//! The types, package variables and constants that a debugger is told of.

use crate::Symbol;

/// Starts the name of each symbol that stands for a [`Description`].
pub const DESCRIPTION_PREFIX: &str = "go:info.";

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Description {
    /// The type itself comes last, after those that exist only to describe it.
    Type {
        entries: Vec<TypeEntry>,
        descriptor: Symbol,
    },
    Variable {
        variable: Symbol,
        ty: Symbol,
    },
    /// Each integer constant of one declaration, with its name and type.
    Constants(Vec<(String, Symbol, i64)>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypeRef {
    Described(Symbol),
    /// An earlier entry of the same description.
    Earlier(usize),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct TypeEntry {
    pub name: String,
    pub size: u64,
    /// As `reflect` numbers them.
    pub kind: u8,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Number {
    Boolean,
    Signed,
    Unsigned,
    Float,
    Complex,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Field {
    pub name: &'static str,
    pub offset: u64,
    pub ty: TypeRef,
    pub is_embedded: bool,
}

/// `held` is what a value consists of.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shape {
    Number(Number),
    /// `None` for `unsafe.Pointer`.
    Pointer(Option<TypeRef>),
    Array {
        elem: TypeRef,
        len: u64,
    },
    Struct(Vec<Field>),
    String(Vec<Field>),
    Slice {
        elem: TypeRef,
        fields: Vec<Field>,
    },
    Func {
        params: Vec<TypeRef>,
        results: Vec<TypeRef>,
    },
    Interface {
        held: TypeRef,
    },
    Map {
        held: TypeRef,
        key: TypeRef,
        elem: TypeRef,
    },
    Chan {
        held: TypeRef,
        elem: TypeRef,
    },
}
