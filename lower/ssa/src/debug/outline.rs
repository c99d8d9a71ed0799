//! One function's variables and scopes, as its source has them.

use std::ops::RangeInclusive;

use super::Subject;
use crate::{Part, Symbol};

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Outline {
    /// Parameters and results come first, in their order.
    pub variables: Vec<Variable>,
    /// Only those with a variable. Each comes after the one around it.
    pub scopes: Vec<Scope>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Scope {
    pub nodes: RangeInclusive<u32>,
    pub outer: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// With its index in the signature.
    Parameter(usize),
    Result(usize),
    Local,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Variable {
    pub subject: Subject,
    pub name: String,
    pub role: Role,
    /// Where it is declared.
    pub node: u32,
    /// `None` for the function's own.
    pub scope: Option<usize>,
    /// The symbol of its type's description.
    pub ty: Symbol,
    pub size: u64,
    /// Its scalars, if it can be split into them.
    pub parts: &'static [Part],
    /// It is worth showing without its last scalar, as a slice is without its capacity.
    pub can_spare_last: bool,
    /// Its type differs between the function's instances.
    pub is_generic: bool,
}
