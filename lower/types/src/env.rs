//! Stable names for declarations, and the questions that the checker asks about the rest of the program.

use std::sync::Arc;

use ingot_syntax::{Chunk, DeclKind, Expr, Spec, Tree, UnaryOp, Ustr};
use rustc_hash::FxHashMap;

use crate::{Checked, Constant, Summary, Type, TypeName};

/// The `N` of the newest language version, `go1.N`.
pub const LATEST_VERSION: u32 = ingot_abi::Release::LATEST.minor;

/// One top-level declaration. It survives edits that keep the declaration's first name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeclKey {
    /// The package's path.
    pub package: Ustr,
    pub kind: DeclKind,
    /// As in [`Chunk::receiver`].
    pub receiver: Option<Ustr>,
    pub name: Ustr,
    /// How many earlier declarations of the package agree in all other fields.
    pub ordinal: u32,
}

impl DeclKey {
    /// The keys of all of a package's chunks, which must come in source order.
    pub fn for_chunks<'a>(package: Ustr, chunks: impl IntoIterator<Item = &'a Chunk>) -> Vec<DeclKey> {
        let mut seen = FxHashMap::default();
        let key = |&Chunk { kind, receiver, name, .. }| {
            let count = seen.entry((kind, receiver, name)).or_insert(0);
            *count += 1;
            DeclKey { package, kind, receiver, name, ordinal: *count - 1 }
        };
        chunks.into_iter().map(key).collect()
    }

    /// Whether it puts names in the package's scope. Methods and `init` functions do not.
    pub fn is_in_scope(self) -> bool {
        match self.kind {
            DeclKind::Const | DeclKind::Var | DeclKind::Type => true,
            DeclKind::Func => self.name != "init" && self.name != "_",
            DeclKind::Method | DeclKind::Bad => false,
        }
    }
}

/// A package-level constant, variable, type, function or method: one name of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object {
    pub decl: DeclKey,
    pub name: Ustr,
}

impl Object {
    pub(crate) fn type_name(self) -> TypeName {
        TypeName { package: self.decl.package, name: self.name, local: None }
    }
}

impl From<DeclKey> for Object {
    fn from(decl: DeclKey) -> Self {
        Object { decl, name: decl.name }
    }
}

/// What a declaration sees of its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileScope {
    /// One for each of the file's `Outline::imports`, in order.
    pub imports: Vec<Import>,
    /// The `N` of the language version `go1.N`: see [`FileScope::language_version`].
    pub version: u32,
}

impl FileScope {
    /// The version in force, given the module's `go` line and the file's `Outline::build_version`.
    pub fn language_version(module: Option<u32>, build_line: Option<u32>) -> u32 {
        // Build lines did not choose the language before Go 1.21, so they cannot ask for less.
        build_line.map(|version| version.max(21)).or(module).unwrap_or(LATEST_VERSION)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import {
    /// The name given in the import (or `.` or `_`), else the one in the imported package's clause.
    pub name: Ustr,
    /// The resolved path, or `None` if the loader reported it missing. `unsafe` is built into the checker.
    pub package: Option<Ustr>,
}

/// One small fact about an object. The parts are apart so that valid programs form no cycle of questions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeaderKey {
    pub object: Object,
    pub part: HeaderPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HeaderPart {
    /// What the name means.
    Meaning,
    /// A defined type's underlying type as written, even if the type contains itself.
    Definition,
    /// A defined type's underlying type, known to be of finite size.
    Underlying,
    /// The type parameters of a generic type, alias or function, with their constraints.
    TypeParams,
}

/// The answer to a [`HeaderKey`]. Types mention the object's own type parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Header {
    /// The question depends on its own answer. Every member of the cycle must get this value.
    Cycle,
    /// The declaration has an error, which its own check reports.
    Invalid,
    Const(Type, Constant),
    Var(Type),
    /// Also a method with type parameters of its own. Its receiver is then the first parameter, and the type
    /// parameters of that come first too.
    Func {
        signature: Type,
        type_params: u32,
    },
    /// `signature` leaves the receiver out.
    Method {
        signature: Type,
        pointer_receiver: bool,
    },
    /// A defined type, or what an alias stands for.
    Type {
        ty: Type,
        type_params: u32,
    },
    /// `written` is the type on the right of the declaration.
    Definition {
        ty: Type,
        written: Type,
    },
    /// `contained` lists the type parameters whose values are stored in the type's own memory.
    Underlying {
        ty: Type,
        contained: Arc<[u32]>,
    },
    /// Each parameter and its constraint.
    TypeParams(Arc<[(Type, Type)]>),
}

/// The rest of the program, in one configuration.
pub trait Env {
    /// The first declaration in source order that gives `name` to the package's scope: see [`DeclKey::is_in_scope`].
    fn lookup(&self, package: Ustr, name: Ustr) -> Option<DeclKey>;

    /// The package's methods whose [`DeclKey::receiver`] is `receiver`, in source order.
    fn methods(&self, package: Ustr, receiver: Ustr) -> Arc<[DeclKey]>;

    /// The first of [`Env::methods`] that is called `name`.
    fn method(&self, package: Ustr, receiver: Ustr, name: Ustr) -> Option<DeclKey>;

    /// The distinct [`DeclKey::receiver`]s of the package's methods, sorted. Memoize [`alias_receivers`] over it.
    fn receivers(&self, package: Ustr) -> Arc<[Ustr]>;

    /// [`alias_receivers`], memoized.
    fn alias_receivers(&self, package: Ustr) -> Arc<[AliasReceiver]>;

    fn file_scope(&self, decl: DeclKey) -> Arc<FileScope>;

    fn tree(&self, decl: DeclKey) -> Arc<Tree>;

    /// [`compute_header`](crate::compute_header), memoized, with [`Header::Cycle`] for all members of a cycle.
    fn header(&self, key: HeaderKey) -> Header;

    /// [`check`](crate::check), memoized. Neither `check` nor `compute_header` ever asks for it.
    fn checked(&self, decl: DeclKey) -> Arc<Checked>;

    /// Worth a query of its own, so that most edits leave the package-level checks alone.
    fn summary(&self, decl: DeclKey) -> Arc<Summary> {
        self.checked(decl).summary.clone()
    }

    /// [`Summary::references`]. Worth a query of its own, since only the order of initialization depends on them.
    fn references(&self, decl: DeclKey) -> Vec<Object> {
        self.summary(decl).references.clone()
    }

    /// The underlying type of a type declared inside `decl`. Worth a query of its own.
    fn local_type(&self, decl: DeclKey, ordinal: u32) -> Type {
        self.checked(decl).local_types.get(ordinal as usize).map_or(Type::INVALID, |local| local.underlying)
    }

    /// The `N` of the release `go1.N` that the program is built with.
    fn newest_version(&self) -> u32 {
        LATEST_VERSION
    }

    /// Whether the package imports "C" or `runtime/cgo`, and so may have types that C has left incomplete.
    fn knows_c_types(&self, _package: Ustr) -> bool {
        false
    }

    /// Called now and then in long checks, so that the implementor can unwind.
    fn poll_cancellation(&self) {}
}

/// Methods written on `alias` belong to the defined type `target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AliasReceiver {
    pub alias: Ustr,
    pub target: Ustr,
}

/// The aliases that methods of `package` use as receivers. Nearly always empty.
pub fn alias_receivers(env: &dyn Env, package: Ustr) -> Arc<[AliasReceiver]> {
    let resolve = |&alias: &Ustr| {
        let target = receiver_base(env, package, alias)?.0.name;
        (target != alias).then_some(AliasReceiver { alias, target })
    };
    env.receivers(package).iter().filter_map(resolve).collect()
}

/// Follows aliases from a receiver's type name to a defined type, and tells whether one of them adds a pointer.
///
/// It reads only syntax, so that looking for a method never starts a cycle.
pub(crate) fn receiver_base(env: &dyn Env, package: Ustr, mut name: Ustr) -> Option<(Object, bool)> {
    let (mut pointer, mut seen) = (false, Vec::new());
    while !seen.contains(&name) {
        seen.push(name);
        let decl = env.lookup(package, name).filter(|decl| decl.kind == DeclKind::Type)?;
        let tree = env.tree(decl);
        let Spec::Type { alias: true, mut ty, .. } = tree.spec(tree.declared(name)?.spec) else {
            return Some((Object { decl, name }, pointer));
        };
        if let Expr::Unary { op: UnaryOp::Deref, operand } = tree.expr(tree.unparen(ty)) {
            ty = operand;
            if std::mem::replace(&mut pointer, true) {
                return None;
            }
        }
        name = tree.name(tree.unparen(ty))?;
    }
    None
}

impl Import {
    pub(crate) fn is_c(&self) -> bool {
        self.package.is_some_and(|path| path == ingot_abi::cgo::IMPORT)
    }
}
