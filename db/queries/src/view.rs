//! The one gate through which the compiler's stages see the rest of the program, and the record of what passes it.
//!
//! A stage is given a [`View`], and nothing else of the database. Each of the view's methods notes its question, and
//! a query that runs a stage keeps those notes beside its result. `readings` follows them to facts.

use std::cell::RefCell;
use std::ops::Deref;

use ingot_ssa::Symbol;
use ingot_types::DeclKey;
use salsa::plumbing::AsId;
use ustr::Ustr;

use crate::inputs::Db;
use crate::package::{Config, Package, listed};
use crate::recent::recent;

#[salsa::interned(revisions = usize::MAX)]
pub struct Decl<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub key: DeclKey,
}

impl<'db> Decl<'db> {
    pub fn package(self, db: &'db dyn Db) -> Package<'db> {
        Package::new(db, self.config(db), self.key(db).package)
    }
}

/// A function or a datum in one configuration.
#[salsa::interned(revisions = usize::MAX)]
pub struct Item<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub symbol: Symbol,
}

impl<'db> Item<'db> {
    /// The package that alone decides it. Instances, wrappers and descriptors have none.
    pub fn owner(self, db: &'db dyn Db) -> Option<Package<'db>> {
        ingot_lower::plain_declaration_of(self.symbol(db)).map(|decl| Package::new(db, self.config(db), decl.package))
    }
}

/// What a question asks. The comments name the type of its key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    // A package.
    Package,
    Directives,
    Receivers,
    AliasReceivers,
    EarlyInitials,
    Initialization,
    /// Something for which there is no finer topic.
    Anything,
    // A name, or a name and a member.
    Lookup,
    Methods,
    Method,
    // A declaration.
    Scope,
    Tree,
    Check,
    References,
    LocalTypes,
    RuntimeNames,
    Placement,
    Symbols,
    // Keys of their own.
    Header,
    Repr,
    Callee,
    // An item.
    Data,
    Ssa,
    InlineBody,
    ParameterUses,
    Inline,
    FlowGraph,
    Solve,
    Summary,
    Rewrite,
    Code,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Read {
    pub topic: Topic,
    pub key: salsa::Id,
}

/// A result, with the questions that were asked on the way to it.
#[derive(PartialEq, Eq)]
pub struct Recorded<T> {
    pub value: T,
    pub reads: Box<[Read]>,
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The program in one configuration.
#[derive(Clone, Copy)]
pub struct View<'db> {
    pub db: &'db dyn Db,
    pub config: Config<'db>,
    log: Option<&'db RefCell<Vec<Read>>>,
}

impl<'db> View<'db> {
    /// It keeps no record, so nothing that goes into an object may come from it.
    pub fn new(db: &'db dyn Db, config: Config<'db>) -> Self {
        Self { db, config, log: None }
    }

    pub fn package_at(self, path: Ustr) -> Package<'db> {
        recent!(self, path => Ustr, self.config.package(self.db, path))
    }

    pub fn decl(self, key: DeclKey) -> Decl<'db> {
        recent!(self, key => DeclKey, Decl::new(self.db, self.config_of(Some(key)), key))
    }

    pub fn item(self, symbol: Symbol) -> Item<'db> {
        recent!(self, symbol => Symbol, Item::new(self.db, self.config_of(ingot_lower::plain_declaration_of(symbol)), symbol))
    }

    /// What no declaration owns may mention any of the packages that this view sees.
    pub fn config_of(self, owner: Option<DeclKey>) -> Config<'db> {
        owner.map_or(self.config, |decl| self.config.narrowed(self.db, decl.package))
    }

    /// Notes a question, and gives its key back.
    pub fn ask<K: AsId>(self, topic: Topic, key: K) -> K {
        if let Some(log) = self.log {
            log.borrow_mut().push(Read { topic, key: key.as_id() });
        }
        key
    }
}

/// Runs `work` on a view that notes what it is asked.
pub fn record<T>(db: &dyn Db, config: Config, work: impl FnOnce(View) -> T) -> Recorded<T> {
    let log = RefCell::default();
    let value = work(View { db, config, log: Some(&log) });
    let mut reads = log.into_inner();
    reads.sort_unstable();
    reads.dedup();
    Recorded { value, reads: reads.as_slice().into() }
}

/// As [`record`], for work that one package alone decides. Go's own are only ever taken whole, and need no notes.
pub fn record_in<T>(db: &dyn Db, package: Package, work: impl FnOnce(View) -> T) -> Recorded<T> {
    match is_taken_whole(db, package) {
        true => Recorded { value: work(View::new(db, package.config(db))), reads: Box::default() },
        false => record(db, package.config(db), work),
    }
}

pub fn record_for<T>(db: &dyn Db, item: Item, work: impl FnOnce(View, Symbol) -> T) -> Recorded<T> {
    let work = |view: View| work(view, item.symbol(db));
    match item.owner(db) {
        Some(package) => record_in(db, package, work),
        None => record(db, item.config(db), work),
    }
}

#[salsa::tracked(returns(copy))]
fn is_taken_whole<'db>(db: &'db dyn Db, package: Package<'db>) -> bool {
    package.config(db).subject(db).is_none() && listed(db, package).standard
}
