//! The facts that cross from one declaration to another: their stable names, and digests of their values.
//!
//! Both mean the same to any database of this ingot, so they can be kept on disk.

use std::collections::BTreeMap;
use std::fmt::Debug;

use ingot_lower::{Instance, Program};
use ingot_ssa::Symbol;
use ingot_syntax::DeclKind;
use ingot_toolchain::Key;
use ingot_types::{DeclKey, Env, Header, HeaderKey, HeaderPart, Object};
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::assembly::assembly_uses;
use crate::fault::contain;
use crate::index::index;
use crate::inputs::Db;
use crate::package::Package;
use crate::pipeline::escape::component;
use crate::places::Frame;
use crate::program::{early_initials, initialization, linknames};
use crate::syntax::chunk_text;
use crate::types::chunk;
use crate::view::View;

/// One thing to know about a package.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Fact {
    /// Its name, and who compiles it.
    Package,
    /// Its `//go:linkname` lines, and what its assembly defines and calls.
    Directives,
    /// What a name means, if anything.
    Name(Ustr),
    Methods {
        receiver: Ustr,
    },
    Method {
        receiver: Ustr,
        name: Ustr,
    },
    Receivers,
    AliasReceivers,
    EarlyInitials,
    Of(Aspect, #[serde(with = "DeclKeyOnDisk")] DeclKey),
}

/// One thing to know about a declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Aspect {
    /// Of one of its names: a type, a signature or a constant. The number is an index into `HEADER_PARTS`.
    Header(Ustr, u8),
    /// How to call a function that is not generic.
    Callee,
    Scope,
    LocalTypes,
    /// Its text, for one that is compiled or evaluated where it is used.
    Text,
    /// All that checking it rests on. Each of a long group's symbols would otherwise have a record as long as the group.
    Grounds,
    /// The variables and functions of its package that a function mentions.
    References,
    InlineBody,
    /// Where its parameters flow within it.
    Flow,
    /// Where they escape to.
    Summary,
    /// The same for all the functions that are solved together, of which it is the first.
    Component,
    /// What programs call the functions of its initial values.
    RuntimeNames,
    /// The file of its nodes, and their lines. Those count from an anchor, if it has one.
    Placement,
}

/// One piece of the work on a package, which is done again or spared as a whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub enum Task {
    /// Checking it, and defining its symbols.
    Declaration(#[serde(with = "DeclKeyOnDisk")] DeclKey),
    /// A function's escape summary.
    Summary(#[serde(with = "DeclKeyOnDisk")] DeclKey),
    /// Defining a symbol that no declaration names, such as an instance. The linker knows it by these bytes.
    Shared([u8; ingot_link::resident::Key::BYTES]),
    /// The order of initialization.
    Start,
    Aliases,
    Assembly,
    /// The checks that need the whole package.
    Checks,
}

pub const HEADER_PARTS: [HeaderPart; 4] =
    [HeaderPart::Meaning, HeaderPart::TypeParams, HeaderPart::Definition, HeaderPart::Underlying];

#[derive(Serialize, Deserialize)]
#[serde(remote = "DeclKey")]
struct DeclKeyOnDisk {
    package: Ustr,
    #[serde(with = "DeclKindOnDisk")]
    kind: DeclKind,
    receiver: Option<Ustr>,
    name: Ustr,
    ordinal: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DeclKind")]
enum DeclKindOnDisk {
    Const,
    Var,
    Type,
    Func,
    Method,
    Bad,
}

impl Fact {
    /// The task whose reads, with its declaration's source, decide it. The others follow from the package's outline.
    pub fn task(self) -> Option<Task> {
        use Aspect::*;
        Some(match self {
            Fact::Package | Fact::Directives | Fact::Receivers | Fact::Of(LocalTypes, _) => return None,
            Fact::Name(_) | Fact::Methods { .. } | Fact::Method { .. } => return None,
            Fact::AliasReceivers => Task::Aliases,
            Fact::EarlyInitials | Fact::Of(RuntimeNames, _) => Task::Start,
            Fact::Of(Summary | Component, decl) => Task::Summary(decl),
            Fact::Of(
                Header(..) | Callee | Scope | Text | Grounds | References | InlineBody | Flow | Placement,
                decl,
            ) => Task::Declaration(decl),
        })
    }

    /// A digest of its value now.
    pub fn digest(self, db: &dyn Db, package: Package) -> Key {
        let methods = |receiver| index(db, package).methods.get(&receiver).map_or(&[][..], Vec::as_slice);
        // A new name has all these looked at again, which a query for each would make slow.
        match self {
            Fact::Name(name) => Key::of(&index(db, package).scope.get(&name).map(spelled)),
            Fact::Methods { receiver } => Key::of(&methods(receiver).iter().map(spelled).collect::<Vec<_>>()),
            Fact::Method { receiver, name } => {
                Key::of(&methods(receiver).iter().find(|it| it.name == name).map(spelled))
            }
            _ => fact_digest(db, package, self),
        }
    }
}

/// In a form that hashes by content.
pub(crate) fn spelled(decl: &DeclKey) -> (&'static str, DeclKind, Option<&'static str>, &'static str, u32) {
    (decl.package.as_str(), decl.kind, decl.receiver.map(|name| name.as_str()), decl.name.as_str(), decl.ordinal)
}

/// Types and symbols hash by their addresses, but print all that they are.
fn printed(value: impl Debug) -> Key {
    Key::of(&format!("{value:?}"))
}

#[salsa::tracked(returns(copy))]
fn fact_digest<'db>(db: &'db dyn Db, package: Package<'db>, fact: Fact) -> Key {
    let (view, path) = (View::new(db, package.config(db)), package.path(db));
    let digest = || match fact {
        Fact::Package => printed((view.package(path), view.knows_c_types(path))),
        Fact::Directives => {
            let uses = BTreeMap::from_iter(assembly_uses(db, package));
            printed((BTreeMap::from_iter(linknames(db, package)), uses))
        }
        Fact::Name(_) | Fact::Methods { .. } | Fact::Method { .. } => fact.digest(db, package),
        Fact::Receivers => printed(view.receivers(path)),
        Fact::AliasReceivers => printed(view.alias_receivers(path)),
        Fact::EarlyInitials => {
            let mut early: Vec<_> =
                early_initials(db, package).iter().map(|(key, node)| (spelled(key), node.0)).collect();
            early.sort_unstable();
            Key::of(&early)
        }
        Fact::Of(aspect, key) => aspect_digest(view, aspect, key),
    };
    // The declaration may have become something that the question does not fit.
    contain(db, "a fact", digest).unwrap_or_else(printed)
}

fn aspect_digest(view: View, aspect: Aspect, key: DeclKey) -> Key {
    let (db, decl) = (view.db, view.decl(key));
    let Some(chunk) = chunk(db, decl) else { return Key::of(&"deleted") };
    match aspect {
        Aspect::Header(name, part) => {
            match view.header(HeaderKey { object: Object { decl: key, name }, part: HEADER_PARTS[usize::from(part)] }) {
                // A long number prints with its middle left out.
                Header::Const(ty, value) => Key::of(&(printed(ty), value)),
                header => printed(header),
            }
        }
        Aspect::Callee => printed(view.callee(Instance::plain(key))),
        Aspect::Scope => printed(view.file_scope(key)),
        Aspect::LocalTypes => printed(view.earlier_local_types(key)),
        Aspect::Text => Key::of(&chunk_text(db, chunk)),
        Aspect::Grounds => crate::readings::digest_of_grounds(db, decl),
        Aspect::References => printed(view.references(key)),
        Aspect::InlineBody => printed(view.inline_body(symbol_of(view, key))),
        Aspect::Flow => printed(view.flow_graph(symbol_of(view, key))),
        Aspect::Summary => printed(view.escape_summary(symbol_of(view, key))),
        Aspect::Component => {
            let members = component(db, view.item(symbol_of(view, key))).iter();
            printed(members.map(|&member| (member, view.escape_summary(member))).collect::<Vec<_>>())
        }
        Aspect::RuntimeNames => {
            let (order, symbols) = (initialization(db, decl.package(db)).as_ref().ok(), view.declared_symbols(key));
            Key::of(&symbols.iter().flatten().map(|&it| order?.earlier_literals(it)).collect::<Vec<_>>())
        }
        Aspect::Placement => Frame::of(db, decl.package(db), chunk.file(db)).placement(chunk.range(db)),
    }
}

/// Of a function that is not generic.
pub fn symbol_of(view: View, function: DeclKey) -> Symbol {
    view.callee(Instance::plain(function)).symbol()
}
