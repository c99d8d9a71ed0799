//! The type checker's queries, and the view of the program that it gets through them.
//!
//! Each answer is a query of its own, so a declaration is checked again only when a fact that it read has changed.

use std::sync::Arc;

use ingot_syntax::Tree;
use ingot_types::{AliasReceiver, Checked, DeclKey, Env, FileScope, Header, HeaderKey, Summary, Type};
use ustr::Ustr;

use crate::fault::contain;
use crate::package::{self, Config, Package, index};
use crate::syntax::{self, Chunk};
use crate::{Db, Result};

#[salsa::interned(revisions = usize::MAX)]
pub(crate) struct Decl<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub key: DeclKey,
}

#[salsa::interned(revisions = usize::MAX)]
struct Name<'db> {
    #[returns(copy)]
    config: Config<'db>,
    #[returns(copy)]
    package: Ustr,
    #[returns(copy)]
    name: Ustr,
}

#[salsa::interned(revisions = usize::MAX)]
struct Question<'db> {
    #[returns(copy)]
    config: Config<'db>,
    #[returns(copy)]
    key: HeaderKey,
}

impl<'db> Decl<'db> {
    pub fn package(self, db: &'db dyn Db) -> Package<'db> {
        Package::new(db, self.config(db), self.key(db).package)
    }
}

/// `None` once the declaration has been deleted.
#[salsa::tracked(returns(copy))]
pub(crate) fn chunk<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<Chunk<'db>> {
    let &(file, head) = index(db, decl.package(db)).homes.get(&decl.key(db))?;
    Some(Chunk::new(db, file, head))
}

#[salsa::tracked(returns(copy))]
fn lookup<'db>(db: &'db dyn Db, name: Name<'db>) -> Option<DeclKey> {
    index(db, Package::new(db, name.config(db), name.package(db))).scope.get(&name.name(db)).copied()
}

#[salsa::tracked]
fn methods<'db>(db: &'db dyn Db, receiver: Name<'db>) -> Arc<[DeclKey]> {
    let index = index(db, Package::new(db, receiver.config(db), receiver.package(db)));
    index.methods.get(&receiver.name(db)).map(|methods| methods[..].into()).unwrap_or_default()
}

/// Adding a method to a type stops here for the users of its other methods.
#[salsa::tracked(returns(copy))]
fn method<'db>(db: &'db dyn Db, receiver: Name<'db>, name: Ustr) -> Option<DeclKey> {
    methods(db, receiver).iter().copied().find(|method| method.name == name)
}

#[salsa::tracked]
fn receivers<'db>(db: &'db dyn Db, package: Package<'db>) -> Arc<[Ustr]> {
    let mut names: Vec<Ustr> = index(db, package).methods.keys().copied().collect();
    names.sort_unstable();
    names.into()
}

#[salsa::tracked(cycle_result = |_, _, _| Arc::default())]
fn alias_receivers<'db>(db: &'db dyn Db, package: Package<'db>) -> Arc<[AliasReceiver]> {
    ingot_types::alias_receivers(&View::new(db, package.config(db)), package.path(db))
}

/// A signature, a constant or an underlying type. Editing a function's body stops here for its callers.
#[salsa::tracked(cycle_result = |_, _, _| Header::Cycle)]
fn header<'db>(db: &'db dyn Db, question: Question<'db>) -> Header {
    ingot_types::compute_header(&View::new(db, question.config(db)), question.key(db))
}

/// Re-runs when the declaration's tree changes, or a header that it read.
#[salsa::tracked]
pub(crate) fn check<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Result<Arc<Checked>> {
    contain(db, "the type checker", || Arc::new(ingot_types::check(&View::new(db, decl.config(db)), decl.key(db))))
}

/// What the package-level checks need of a declaration, which most edits leave as it is.
#[salsa::tracked]
fn summary<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Arc<Summary> {
    check(db, decl).as_ref().map(|checked| checked.summary.clone()).unwrap_or_default()
}

#[salsa::tracked(returns(copy))]
fn local_type<'db>(db: &'db dyn Db, decl: Decl<'db>, ordinal: u32) -> Type {
    let local = check(db, decl).as_ref().ok().and_then(|checked| checked.local_types.get(ordinal as usize));
    local.map_or(Type::INVALID, |local| local.underlying)
}

/// The program in one configuration, as the compiler's stages see it.
#[derive(Clone, Copy)]
pub(crate) struct View<'db> {
    pub db: &'db dyn Db,
    pub config: Config<'db>,
}

impl<'db> View<'db> {
    pub fn new(db: &'db dyn Db, config: Config<'db>) -> Self {
        Self { db, config }
    }

    pub fn package_at(self, path: Ustr) -> Package<'db> {
        Package::new(self.db, self.config, path)
    }

    pub fn decl(self, key: DeclKey) -> Decl<'db> {
        Decl::new(self.db, self.config, key)
    }

    fn name(self, package: Ustr, name: Ustr) -> Name<'db> {
        Name::new(self.db, self.config, package, name)
    }
}

impl Env for View<'_> {
    fn lookup(&self, package: Ustr, name: Ustr) -> Option<DeclKey> {
        lookup(self.db, self.name(package, name))
    }

    fn methods(&self, package: Ustr, receiver: Ustr) -> Arc<[DeclKey]> {
        methods(self.db, self.name(package, receiver)).clone()
    }

    fn method(&self, package: Ustr, receiver: Ustr, name: Ustr) -> Option<DeclKey> {
        method(self.db, self.name(package, receiver), name)
    }

    fn receivers(&self, package: Ustr) -> Arc<[Ustr]> {
        receivers(self.db, self.package_at(package)).clone()
    }

    fn alias_receivers(&self, package: Ustr) -> Arc<[AliasReceiver]> {
        alias_receivers(self.db, self.package_at(package)).clone()
    }

    fn file_scope(&self, decl: DeclKey) -> Arc<FileScope> {
        match chunk(self.db, self.decl(decl)) {
            Some(chunk) => package::file_scope(self.db, self.package_at(decl.package), chunk.file(self.db)).clone(),
            None => Arc::new(FileScope { imports: Vec::new(), version: ingot_types::LATEST_VERSION }),
        }
    }

    fn tree(&self, decl: DeclKey) -> Arc<Tree> {
        chunk(self.db, self.decl(decl)).map(|chunk| syntax::tree(self.db, chunk).clone()).unwrap_or_default()
    }

    fn header(&self, key: HeaderKey) -> Header {
        header(self.db, Question::new(self.db, self.config, key)).clone()
    }

    fn checked(&self, decl: DeclKey) -> Arc<Checked> {
        match check(self.db, self.decl(decl)) {
            Ok(checked) => checked.clone(),
            Err(failure) => panic!("{failure}"),
        }
    }

    fn summary(&self, decl: DeclKey) -> Arc<Summary> {
        summary(self.db, self.decl(decl)).clone()
    }

    fn local_type(&self, decl: DeclKey, ordinal: u32) -> Type {
        local_type(self.db, self.decl(decl), ordinal)
    }

    fn poll_cancellation(&self) {
        self.db.unwind_if_revision_cancelled();
    }
}
