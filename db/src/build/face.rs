//! What one package's object depends on in others, in forms that are cheap to keep and to compare.
//!
//! Several queries here only read other queries and draw a new number. What they read stops an edit that leaves it
//! equal, so salsa runs them again, and the number changes, exactly when something that they read has.

use std::sync::atomic::{AtomicU64, Ordering};

use ingot_lower::{Definer, Program, declaration_of, definer, root_of};
use ingot_opt::Summary;
use ingot_ssa::{Symbol, SymbolKind};
use ingot_syntax::Pragmas;
use ingot_types::{DeclKey, Env, Header, HeaderKey, HeaderPart};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::driver::file_key;
use super::object::Contents;
use crate::cache::Key;
use crate::instances::is_generic;
use crate::package::{Package, file_scope, files, index};
use crate::pipeline::{Item, declared_symbols, inline, mentions, summary};
use crate::program::{assembly, linknames, local_type_numbers};
use crate::syntax::{lines, outline};
use crate::types::{Decl, View, chunk};
use crate::{Db, Result};

fn draw() -> u64 {
    static DRAWN: AtomicU64 = AtomicU64::new(0);
    DRAWN.fetch_add(1, Ordering::Relaxed)
}

/// Changes with all that importers can see of a package, except lines and the bodies of plain functions.
#[salsa::tracked(returns(copy))]
pub(super) fn face<'db>(db: &'db dyn Db, package: Package<'db>) -> u64 {
    let view = View::new(db, package.config(db));
    _ = (
        view.package(package.path(db)),
        linknames(db, package),
        assembly(db, package),
        local_type_numbers(db, package),
    );
    files(db, package).iter().for_each(|&file| _ = file_scope(db, package, file));
    for &key in &index(db, package).decls {
        match exterior(db, view.decl(key)) {
            Some((_, _, functions)) => functions.iter().for_each(|&function| _ = summary(db, view.item(function))),
            None => _ = view.tree(key),
        }
    }
    draw()
}

/// What callers see of a function that is not generic, unless they inline it. `None` for other declarations.
#[salsa::tracked]
fn exterior<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<(Header, Pragmas, Vec<Symbol>)> {
    let (view, key) = (View::new(db, decl.config(db)), decl.key(db));
    let func = view.tree(key).func().filter(|func| func.body.is_some() && !is_generic(view, key))?;
    let header = view.header(HeaderKey { object: key.into(), part: HeaderPart::Meaning });
    Some((header, func.pragmas, declared_symbols(db, decl).clone().ok()?))
}

#[salsa::tracked(returns(copy))]
fn tree_version<'db>(db: &'db dyn Db, decl: Decl<'db>) -> u64 {
    View::new(db, decl.config(db)).tree(decl.key(db));
    draw()
}

#[salsa::tracked(returns(copy))]
fn inlined_version<'db>(db: &'db dyn Db, func: Item<'db>) -> u64 {
    _ = inline(db, func);
    draw()
}

/// A digest of all that decides the files and lines of a declaration's nodes.
#[salsa::tracked(returns(copy))]
fn placement<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Key {
    Key::of(&chunk(db, decl).map(|chunk| {
        let (file, range) = (chunk.file(db), chunk.range(db));
        let (renamed, line) = lines(db, file).adjusted(range.start);
        let directives = (!outline(db, file).line_directives.is_empty()).then(|| file_key(db, file));
        let text = &file.text(db)[range.start as usize..range.end as usize];
        (file.path(db), renamed.map(|name| name.as_str()), line, directives, text)
    }))
}

/// The escape summary of an instance, wrapper or closure that an object's code may have asked for, but does not hold:
/// the call was inlined, or removed afterwards. No face has it, and no [`Borrowed`] follows the bodies behind it.
pub(super) struct Consulted {
    pub function: Symbol,
    summary: Result<Option<Summary>>,
}

impl Consulted {
    pub fn gather(view: View, contents: &Contents) -> Vec<Self> {
        let db = view.db;
        let mut seen: FxHashSet<Symbol> = contents.functions.iter().map(|code| code.symbol).collect();
        let is_faceless = |it: Symbol| {
            matches!(it.kind(), SymbolKind::Func(_)) && (root_of(it) != it || definer(&view, it) == Definer::AnyObject)
        };
        let (mut found, mut scanned) = (Vec::new(), FxHashSet::default());
        for function in contents.functions.iter().map(|code| code.symbol) {
            let considered = inline(db, view.item(function)).as_ref().map_or(&[][..], |inlined| &inlined.considered);
            let bodies =
                considered.iter().filter(|(_, is_taken)| *is_taken).map(|&(callee, _)| callee).chain([function]);
            let roots = bodies.map(root_of).filter(|&root| scanned.insert(root));
            let named = roots.flat_map(|root| mentions(db, view.item(root))).copied();
            for function in named.chain(considered.iter().map(|&(callee, _)| callee)) {
                if seen.insert(function) && is_faceless(function) {
                    found.push(Self { function, summary: summary(db, view.item(function)).clone() });
                }
            }
        }
        found
    }

    pub fn holds(&self, view: View) -> bool {
        *summary(view.db, view.item(self.function)) == self.summary
    }
}

/// A function of another package whose body mattered to an object.
pub(super) struct Borrowed {
    pub decl: DeclKey,
    tree: u64,
    /// Where it stood, if the object holds code from it.
    place: Option<Key>,
    /// The functions whose inliner looked at it.
    askers: Vec<(Symbol, u64)>,
}

impl Borrowed {
    /// All that `contents` borrowed from the packages that `matter`, in the order of their declarations' keys.
    pub fn gather(view: View, contents: &Contents, matters: impl Fn(Ustr) -> bool) -> Vec<Self> {
        let db = view.db;
        let mut found: FxHashMap<DeclKey, Self> = FxHashMap::default();
        for function in contents.functions.iter().map(|code| code.symbol) {
            let considered = inline(db, view.item(function)).iter().flat_map(|inlined| &inlined.considered);
            for &(callee, is_taken) in considered.chain([&(function, true)]) {
                let Some(decl) = declaration_of(callee).filter(|decl| matters(decl.package)) else { continue };
                let new = || Self { decl, tree: tree_version(db, view.decl(decl)), place: None, askers: Vec::new() };
                let borrowed = found.entry(decl).or_insert_with(new);
                if is_taken {
                    borrowed.place = Some(placement(db, view.decl(decl)));
                } else {
                    borrowed.askers.push((function, inlined_version(db, view.item(function))));
                }
            }
        }
        for &decl in contents.static_callees.iter().filter(|decl| matters(decl.package)) {
            let (tree, place) = (tree_version(db, view.decl(decl)), Some(placement(db, view.decl(decl))));
            found.insert(decl, Self { decl, tree, place, askers: Vec::new() });
        }
        let mut found: Vec<Self> = found.into_values().collect();
        found.sort_unstable_by_key(|borrowed| borrowed.decl);
        found
    }

    /// Whether the object's code is still right. After an edit it is only if the body is still not inlined.
    pub fn holds(&self, view: View) -> bool {
        let is_unmoved = |&(asker, version): &(Symbol, u64)| inlined_version(view.db, view.item(asker)) == version;
        tree_version(view.db, view.decl(self.decl)) == self.tree
            || self.place.is_none() && self.askers.iter().all(is_unmoved)
    }

    /// Whether the object's line tables are out of date. From now on they count as up to date.
    pub fn follow(&mut self, view: View) -> bool {
        let now = self.place.map(|_| placement(view.db, view.decl(self.decl)));
        std::mem::replace(&mut self.place, now) != now
    }
}
