//! Finds the facts of other packages that a package's object rests on, by following recorded reads.
//!
//! A question to another package ends the trail if its answer is a fact. Any other question leads on to those that
//! its own query asked. So an instance of generic code rests on that code's text, and on all that the text uses.

use std::collections::BTreeMap;

use ingot_lower::{Instance, Program, plain_declaration_of};
use ingot_syntax::DeclKind;
use ingot_toolchain::Key;
use ingot_types::{DeclKey, Env, HeaderKey, Object};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::FromId;
use ustr::Ustr;

use crate::facts::{Aspect, Fact, HEADER_PARTS, symbol_of};
use crate::index::index;
use crate::inputs::Db;
use crate::package::Package;
use crate::package_check::check_package;
use crate::pipeline::escape::{flow_graph, solve, summary};
use crate::pipeline::inlining::inline_body;
use crate::pipeline::{data, declared_symbols, encode, inline, rewrite, ssa};
use crate::program::{CalleeOf, callee, early_initials, repr};
use crate::types::{HeaderOf, Member, Name, alias_receivers, check, header, is_generic};
use crate::view::{Decl, Item, Read, Topic, View, record};

/// What was read of one package, in the order of the facts. `None` if any change of it may matter.
pub type Reading = Option<Vec<(Fact, Key)>>;

/// What `reads` rest on outside `package`, by path. A package that `is_library` counts only as a whole.
pub fn readings(
    db: &dyn Db,
    package: Package,
    reads: &[Read],
    is_library: impl Fn(Ustr) -> bool,
) -> BTreeMap<Ustr, Reading> {
    let own = package.path(db);
    let mut found: FxHashMap<Package, Option<Vec<Fact>>> = FxHashMap::default();
    let mut pending = [reads, &record(db, package.config(db), |view| ask_everything(view, package)).reads].concat();
    let mut seen: FxHashSet<Read> = pending.iter().copied().collect();
    while let Some(read) = pending.pop() {
        let foreign = owner(db, read).filter(|owner| owner.path(db) != own);
        match foreign.map(|owner| (owner, if is_library(owner.path(db)) { Answer::Whole } else { answer(db, read) })) {
            Some((owner, Answer::Whole)) => _ = found.insert(owner, None),
            Some((owner, Answer::Fact(fact))) => {
                if let Some(facts) = found.entry(owner).or_insert_with(|| Some(Vec::new())) {
                    facts.push(fact);
                }
            }
            Some((_, Answer::Derived)) | None => pending.extend(behind(db, read).iter().filter(|&&it| seen.insert(it))),
        }
    }
    let with_digests = |(owner, facts): (Package, Option<Vec<Fact>>)| {
        let reading = facts.map(|mut facts| {
            facts.sort_unstable();
            facts.dedup();
            facts.into_iter().map(|fact| (fact, fact.digest(db, owner))).collect()
        });
        (owner.path(db), reading)
    };
    found.into_iter().map(with_digests).collect()
}

/// Asks for the package's checks, and for each of its facts that may rest on another package.
///
/// So while its sources and its readings are as before, it has no errors, and all its facts are as before too.
fn ask_everything(view: View, package: Package) {
    let (db, path) = (view.db, package.path(view.db));
    view.ask(Topic::PackageCheck, package);
    for &key in &index(db, package).decls {
        view.ask(Topic::Check, view.decl(key));
        if path != "main" {
            ask_facts_of(view, key);
        }
    }
}

fn ask_facts_of(view: View, key: DeclKey) {
    let ask_headers = |name, count: usize| {
        for &part in &HEADER_PARTS[..count] {
            view.header(HeaderKey { object: Object { decl: key, name }, part });
        }
    };
    match key.kind {
        DeclKind::Func | DeclKind::Method if is_generic(view, key) => ask_headers(key.name, 2),
        DeclKind::Func | DeclKind::Method => {
            ask_headers(key.name, 1);
            let symbol = view.callee(Instance::plain(key)).symbol();
            view.inline_body(symbol);
            view.escape_summary(symbol);
        }
        kind => {
            for declared in view.tree(key).declared_names().iter().filter(|declared| declared.name != "_") {
                ask_headers(declared.name, if kind == DeclKind::Type { HEADER_PARTS.len() } else { 1 });
            }
        }
    }
}

fn key_of<K: FromId>(read: Read) -> K {
    K::from_id(read.key)
}

/// The package that a question is put to, if there is just one.
fn owner(db: &dyn Db, read: Read) -> Option<Package<'_>> {
    use Topic::*;
    match read.topic {
        Package | Directives | Receivers | AliasReceivers | EarlyInitials | PackageCheck | Anything => {
            Some(key_of(read))
        }
        Lookup | Methods => Some(key_of::<Name>(read).package(db)),
        Method => Some(key_of::<Member>(read).receiver(db).package(db)),
        Scope | Tree | Check | LocalTypes | Placement | Symbols => Some(key_of::<Decl>(read).package(db)),
        Header => Some(key_of::<HeaderOf>(read).package(db)),
        Callee => {
            let of: CalleeOf = key_of(read);
            of.instance(db).as_plain().map(|decl| of.config(db).package(db, decl.package))
        }
        Repr => None,
        Data | Ssa | InlineBody | Inline | FlowGraph | Solve | Summary | Rewrite | Code => {
            key_of::<Item>(read).owner(db)
        }
    }
}

/// What kind of answer a package gives to a question.
enum Answer {
    Fact(Fact),
    /// It follows from the answers to other questions.
    Derived,
    Whole,
}

fn answer(db: &dyn Db, read: Read) -> Answer {
    let of_decl = |aspect| Answer::Fact(Fact::Of(aspect, key_of::<Decl>(read).key(db)));
    // A closure has no name of its own that an edit leaves alone.
    let of_function = |aspect| {
        let item: Item = key_of(read);
        let is_its_symbol = |&decl: &DeclKey| {
            matches!(decl.kind, DeclKind::Func | DeclKind::Method)
                && symbol_of(View::new(db, item.config(db)), decl) == item.symbol(db)
        };
        let decl = plain_declaration_of(item.symbol(db)).filter(is_its_symbol);
        decl.map_or(Answer::Derived, |decl| Answer::Fact(Fact::Of(aspect, decl)))
    };
    match read.topic {
        Topic::Package => Answer::Fact(Fact::Package),
        Topic::Directives => Answer::Fact(Fact::Directives),
        Topic::Receivers => Answer::Fact(Fact::Receivers),
        Topic::AliasReceivers => Answer::Fact(Fact::AliasReceivers),
        Topic::Lookup => Answer::Fact(Fact::Name(key_of::<Name>(read).name(db))),
        Topic::Methods => Answer::Fact(Fact::Methods { receiver: key_of::<Name>(read).name(db) }),
        Topic::Method => {
            let member: Member = key_of(read);
            Answer::Fact(Fact::Method { receiver: member.receiver(db).name(db), name: member.name(db) })
        }
        Topic::Scope => of_decl(Aspect::Scope),
        Topic::Tree => of_decl(Aspect::Text),
        Topic::LocalTypes => of_decl(Aspect::LocalTypes),
        Topic::Placement => of_decl(Aspect::Placement),
        Topic::Header => {
            let HeaderKey { object, part } = key_of::<HeaderOf>(read).key(db);
            let number = HEADER_PARTS.iter().position(|&known| known == part);
            number
                .map_or(Answer::Whole, |it| Answer::Fact(Fact::Of(Aspect::Header(object.name, it as u8), object.decl)))
        }
        Topic::Callee => {
            let decl = key_of::<CalleeOf>(read).instance(db).as_plain();
            decl.map_or(Answer::Derived, |decl| Answer::Fact(Fact::Of(Aspect::Callee, decl)))
        }
        Topic::InlineBody => of_function(Aspect::InlineBody),
        Topic::Summary => of_function(Aspect::Summary),
        // These read the package's files and index for themselves.
        Topic::Anything | Topic::EarlyInitials | Topic::PackageCheck => Answer::Whole,
        Topic::Check | Topic::Symbols | Topic::Repr | Topic::Data | Topic::Ssa | Topic::Inline => Answer::Derived,
        Topic::FlowGraph | Topic::Solve | Topic::Rewrite | Topic::Code => Answer::Derived,
    }
}

/// The questions that were asked to answer this one.
fn behind(db: &dyn Db, read: Read) -> &[Read] {
    use Topic::*;
    match read.topic {
        // These come straight from a package's sources.
        Package | Directives | Receivers | Anything | Lookup | Methods | Method => &[],
        Scope | Tree | LocalTypes | Placement => &[],
        AliasReceivers => &alias_receivers(db, key_of(read)).reads,
        EarlyInitials => &early_initials(db, key_of(read)).reads,
        PackageCheck => &check_package(db, key_of(read)).reads,
        Check => &check(db, key_of(read)).reads,
        Symbols => &declared_symbols(db, key_of(read)).reads,
        Header => &header(db, key_of(read)).reads,
        Repr => &repr(db, key_of(read)).reads,
        Callee => &callee(db, key_of(read)).reads,
        Data => &data(db, key_of(read)).reads,
        Ssa => &ssa(db, key_of(read)).reads,
        InlineBody => &inline_body(db, key_of(read)).reads,
        Inline => &inline(db, key_of(read)).reads,
        FlowGraph => &flow_graph(db, key_of(read)).reads,
        Solve => &solve(db, key_of(read)).reads,
        Summary => &summary(db, key_of(read)).reads,
        Rewrite => &rewrite(db, key_of(read)).reads,
        Code => &encode(db, key_of(read)).reads,
    }
}
