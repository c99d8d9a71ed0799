//! The type checker's queries, and its questions about the rest of the program.
//!
//! Each answer is a query of its own, so a declaration is checked again only when a fact that it read has changed.

use std::sync::Arc;

use ingot_syntax::{DeclKind, Tree};
use ingot_toolchain::Result;
use ingot_types::{AliasReceiver, Checked, DeclKey, Env, FileScope, Header, HeaderKey, Object, Summary, Type, Types};
use ustr::Ustr;

use crate::cgo::knows_c_types;
use crate::fault::contain;
use crate::imports::file_scope;
use crate::index::index;
use crate::inputs::Db;
use crate::package::{Config, Package};
use crate::recent::recent;
use crate::syntax::{Chunk, tree};
use crate::view::{Decl, Recorded, Topic, View, record_in};

#[salsa::interned(revisions = usize::MAX)]
pub struct Name<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub path: Ustr,
    #[returns(copy)]
    pub name: Ustr,
}

impl<'db> Name<'db> {
    pub fn package(self, db: &'db dyn Db) -> Package<'db> {
        Package::new(db, self.config(db), self.path(db))
    }
}

#[salsa::interned(revisions = usize::MAX)]
pub struct Member<'db> {
    #[returns(copy)]
    pub receiver: Name<'db>,
    #[returns(copy)]
    pub name: Ustr,
}

#[salsa::interned(revisions = usize::MAX)]
pub struct HeaderOf<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub key: HeaderKey,
}

impl<'db> HeaderOf<'db> {
    pub fn package(self, db: &'db dyn Db) -> Package<'db> {
        Package::new(db, self.config(db), self.key(db).object.decl.package)
    }
}

/// `None` once the declaration has been deleted.
#[salsa::tracked(returns(copy))]
pub fn chunk<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<Chunk<'db>> {
    let &(file, head) = index(db, decl.package(db)).homes.get(&decl.key(db))?;
    Some(Chunk::new(db, file, head))
}

#[salsa::tracked(returns(copy))]
fn lookup<'db>(db: &'db dyn Db, name: Name<'db>) -> Option<DeclKey> {
    index(db, name.package(db)).scope.get(&name.name(db)).copied()
}

#[salsa::tracked]
fn methods<'db>(db: &'db dyn Db, receiver: Name<'db>) -> Arc<[DeclKey]> {
    let methods = index(db, receiver.package(db)).methods.get(&receiver.name(db));
    methods.map(|methods| methods[..].into()).unwrap_or_default()
}

/// Adding a method to a type stops here for the users of its other methods.
#[salsa::tracked(returns(copy))]
fn method<'db>(db: &'db dyn Db, member: Member<'db>) -> Option<DeclKey> {
    let name = member.name(db);
    methods(db, member.receiver(db)).iter().copied().find(|method| method.name == name)
}

#[salsa::tracked]
fn receivers<'db>(db: &'db dyn Db, package: Package<'db>) -> Arc<[Ustr]> {
    let mut names: Vec<Ustr> = index(db, package).methods.keys().copied().collect();
    names.sort_unstable();
    names.into()
}

#[salsa::tracked(cycle_result = |_, _, _| Recorded { value: Arc::default(), reads: Box::default() })]
pub fn alias_receivers<'db>(db: &'db dyn Db, package: Package<'db>) -> Recorded<Arc<[AliasReceiver]>> {
    record_in(db, package, |view| ingot_types::alias_receivers(&view, package.path(db)))
}

/// A signature, a constant or an underlying type. Editing a function's body stops here for its callers.
#[salsa::tracked(cycle_result = |_, _, _| Recorded { value: Header::Cycle, reads: Box::default() })]
pub fn header<'db>(db: &'db dyn Db, of: HeaderOf<'db>) -> Recorded<Header> {
    record_in(db, of.package(db), |view| ingot_types::compute_header(&view, of.key(db)))
}

/// Re-runs when the declaration's tree changes, or a header that it read.
#[salsa::tracked]
pub fn check<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Recorded<Result<Arc<Checked>>> {
    let work = |view: View| contain(db, "the type checker", || Arc::new(ingot_types::check(&view, decl.key(db))));
    record_in(db, decl.package(db), work)
}

impl<'db> Decl<'db> {
    pub fn checked(self, db: &'db dyn Db) -> &'db Result<Arc<Checked>> {
        check(db, self)
    }
}

/// What the package-level checks need of a declaration, which most edits leave as it is.
#[salsa::tracked]
fn summary<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Arc<Summary> {
    check(db, decl).as_ref().map(|checked| checked.summary.clone()).unwrap_or_default()
}

#[salsa::tracked(returns(deref))]
fn references<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Vec<Object> {
    summary(db, decl).references.clone()
}

#[salsa::tracked(returns(copy))]
fn local_type<'db>(db: &'db dyn Db, decl: Decl<'db>, ordinal: u32) -> Type {
    let local = check(db, decl).as_ref().ok().and_then(|checked| checked.local_types.get(ordinal as usize));
    local.map_or(Type::INVALID, |local| local.underlying)
}

pub fn is_generic(view: View, key: DeclKey) -> bool {
    matches!(key.kind, DeclKind::Func | DeclKind::Method)
        && contain(view.db, "the type checker", || Types::new(&view).type_param_count(key) > 0).unwrap_or_default()
}

impl<'db> View<'db> {
    fn name(self, package: Ustr, name: Ustr) -> Name<'db> {
        recent!(self, (package, name) => (Ustr, Ustr), Name::new(self.db, self.config.narrowed(self.db, package), package, name))
    }
}

impl Env for View<'_> {
    fn lookup(&self, package: Ustr, name: Ustr) -> Option<DeclKey> {
        lookup(self.db, self.ask(Topic::Lookup, self.name(package, name)))
    }

    fn methods(&self, package: Ustr, receiver: Ustr) -> Arc<[DeclKey]> {
        methods(self.db, self.ask(Topic::Methods, self.name(package, receiver))).clone()
    }

    fn method(&self, package: Ustr, receiver: Ustr, name: Ustr) -> Option<DeclKey> {
        method(self.db, self.ask(Topic::Method, Member::new(self.db, self.name(package, receiver), name)))
    }

    fn receivers(&self, package: Ustr) -> Arc<[Ustr]> {
        receivers(self.db, self.ask(Topic::Receivers, self.package_at(package))).clone()
    }

    fn alias_receivers(&self, package: Ustr) -> Arc<[AliasReceiver]> {
        alias_receivers(self.db, self.ask(Topic::AliasReceivers, self.package_at(package))).value.clone()
    }

    fn file_scope(&self, decl: DeclKey) -> Arc<FileScope> {
        let (db, decl) = (self.db, self.ask(Topic::Scope, self.decl(decl)));
        match chunk(db, decl) {
            Some(chunk) => file_scope(db, decl.package(db), chunk.file(db)).clone(),
            None => Arc::new(FileScope { imports: Vec::new(), version: self.newest_version() }),
        }
    }

    fn tree(&self, decl: DeclKey) -> Arc<Tree> {
        let chunk = chunk(self.db, self.ask(Topic::Tree, self.decl(decl)));
        chunk.map(|chunk| tree(self.db, chunk).clone()).unwrap_or_default()
    }

    fn header(&self, key: HeaderKey) -> Header {
        let of = recent!(*self, key => HeaderKey, HeaderOf::new(self.db, self.config_of(Some(key.object.decl)), key));
        header(self.db, self.ask(Topic::Header, of)).value.clone()
    }

    fn checked(&self, decl: DeclKey) -> Arc<Checked> {
        match &check(self.db, self.ask(Topic::Check, self.decl(decl))).value {
            Ok(checked) => checked.clone(),
            Err(failure) => panic!("{failure}"),
        }
    }

    fn summary(&self, decl: DeclKey) -> Arc<Summary> {
        summary(self.db, self.ask(Topic::Check, self.decl(decl))).clone()
    }

    fn references(&self, decl: DeclKey) -> Vec<Object> {
        references(self.db, self.ask(Topic::References, self.decl(decl))).to_vec()
    }

    fn local_type(&self, decl: DeclKey, ordinal: u32) -> Type {
        local_type(self.db, self.ask(Topic::Check, self.decl(decl)), ordinal)
    }

    fn newest_version(&self) -> u32 {
        self.db.world().loader.newest_version()
    }

    fn knows_c_types(&self, package: Ustr) -> bool {
        knows_c_types(self.db, self.ask(Topic::Package, self.package_at(package)))
    }

    fn poll_cancellation(&self) {
        self.db.unwind_if_revision_cancelled();
    }
}
