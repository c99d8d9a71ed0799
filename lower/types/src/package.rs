use crate::*;
use ingot_syntax::{NodeId, Outline, Ustr};
use std::ops::Range;
use std::sync::Arc;

pub struct PackageOutline<'a> {
    pub path: Ustr,
    /// In the order given to the compiler.
    pub files: Vec<FileOutline<'a>>,
    /// It has `.s` files, or is one of the standard packages whose functions the runtime supplies.
    pub allows_missing_bodies: bool,
    /// It belongs to the standard library, which may use more directives.
    pub standard: bool,
}

pub struct FileOutline<'a> {
    pub outline: &'a Outline,
    pub scope: Arc<FileScope>,
    /// One for each of the outline's chunks.
    pub decls: &'a [DeclKey],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageError {
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Node(DeclKey, NodeId),
    /// An index into [`PackageOutline::files`], and offsets in that file.
    File(usize, Range<u32>),
}

/// One step of a package's initialization: evaluate `value` and assign it to `names`, which may be `_`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initializer {
    pub decl: DeclKey,
    pub names: Vec<NodeId>,
    pub value: NodeId,
}

/// The errors that no single declaration shows.
pub fn check_package(_env: &dyn Env, _package: &PackageOutline) -> Vec<PackageError> {
    todo!()
}

/// The initializers of a package's variables in the order they run. `decls` are its declarations in source order.
pub fn init_order(_env: &dyn Env, _decls: &[DeclKey]) -> Vec<Initializer> {
    todo!()
}
