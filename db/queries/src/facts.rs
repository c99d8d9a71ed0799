//! The facts that cross from one package to another: their stable names, and digests of their values.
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
use crate::inputs::Db;
use crate::package::Package;
use crate::places::placement;
use crate::program::linknames;
use crate::syntax::chunk_text;
use crate::types::chunk;
use crate::view::View;

/// One thing to know about a package.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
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
    Of(Aspect, #[serde(with = "DeclKeyOnDisk")] DeclKey),
}

/// One thing to know about a declaration. Those that the others follow from come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub enum Aspect {
    /// Of one of its names: a type, a signature or a constant. The number is an index into `HEADER_PARTS`.
    Header(Ustr, u8),
    /// How to call a function that is not generic.
    Callee,
    Scope,
    LocalTypes,
    /// Its text, for one that is compiled or evaluated where it is used.
    Text,
    InlineBody,
    /// Where its parameters escape to.
    Summary,
    /// The file and lines of its nodes. Only line tables depend on it.
    Placement,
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
    /// A digest of its value now.
    pub fn digest(self, db: &dyn Db, package: Package) -> Key {
        fact_digest(db, package, self)
    }
}

/// Types and symbols hash by their addresses, but print all that they are.
fn printed(value: impl Debug) -> Key {
    Key::of(&format!("{value:?}"))
}

#[salsa::tracked(returns(copy))]
fn fact_digest<'db>(db: &'db dyn Db, package: Package<'db>, fact: Fact) -> Key {
    let (view, path) = (View::new(db, package.config(db)), package.path(db));
    let digest = || match fact {
        Fact::Package => printed(view.package(path)),
        Fact::Directives => {
            let uses = assembly_uses(db, package).as_ref().map(BTreeMap::from_iter);
            printed((BTreeMap::from_iter(linknames(db, package)), uses))
        }
        Fact::Name(name) => printed(view.lookup(path, name)),
        Fact::Methods { receiver } => printed(view.methods(path, receiver)),
        Fact::Method { receiver, name } => printed(view.method(path, receiver, name)),
        Fact::Receivers => printed(view.receivers(path)),
        Fact::AliasReceivers => printed(view.alias_receivers(path)),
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
        Aspect::InlineBody => printed(view.inline_body(symbol_of(view, key))),
        Aspect::Summary => printed(view.escape_summary(symbol_of(view, key))),
        Aspect::Placement => placement(db, decl),
    }
}

/// Of a function that is not generic.
pub fn symbol_of(view: View, function: DeclKey) -> Symbol {
    view.callee(Instance::plain(function)).symbol()
}
