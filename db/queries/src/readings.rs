//! Finds the facts that a task rests on, by following recorded reads.
//!
//! A question ends the trail if its answer is a fact that another task decides. Any other question leads on to those
//! that its own query asked. So an instance of generic code rests on that code's text, and on all that the text uses.

use std::sync::{Mutex, PoisonError};

use dashmap::DashMap;
use ingot_lower::{Instance, Program, plain_declaration_of};
use ingot_syntax::DeclKind;
use ingot_toolchain::Key;
use ingot_types::{DeclKey, Env, HeaderKey, Object};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use salsa::plumbing::FromId;
use ustr::Ustr;

use crate::facts::{Aspect, Fact, HEADER_PARTS, Task, symbol_of};
use crate::inputs::Db;
use crate::package::Package;
use crate::pipeline::escape::{flow_graph, solve, summary};
use crate::pipeline::inlining::{inline_body, parameter_uses};
use crate::pipeline::{data, declared_symbols, encode, inline, rewrite, ssa};
use crate::program::{CalleeOf, callee, early_initials, initialization, repr};
use crate::source_key::source_key;
use crate::types::{HeaderOf, Member, Name, alias_receivers, check, header, is_generic};
use crate::view::{Decl, Item, Read, Topic, View};

/// A package's path, and what was read of it. `None` if any change of it may matter.
pub type Reading = (Ustr, Option<Fact>);

/// Numbers the readings of the tasks that run in one database, with one version of the sources.
#[derive(Default)]
pub struct Readings {
    /// `None` for a question that leads on to others.
    answers: DashMap<Read, Option<Numbered>, FxBuildHasher>,
    numbers: Mutex<FxHashMap<Reading, u32>>,
}

#[derive(Clone, Copy)]
struct Numbered {
    number: u32,
    reading: Reading,
}

impl Readings {
    /// The numbers of all that a task's `reads` rest on. A package that `is_library` counts only as a whole.
    pub fn of(
        &self,
        db: &dyn Db,
        path: Ustr,
        task: Task,
        reads: &[Read],
        is_library: &dyn Fn(Ustr) -> bool,
    ) -> Vec<u32> {
        let (mut pending, mut found) = (reads.to_vec(), Vec::new());
        let mut seen = FxHashSet::with_capacity_and_hasher(256, FxBuildHasher);
        seen.extend(reads.iter().copied());
        while let Some(read) = pending.pop() {
            match self.answer(db, read, is_library) {
                // A summary is looked at again whenever its declaration is.
                Some(Numbered { reading: (_, Some(Fact::Of(Aspect::Flow, decl))), .. })
                    if task == Task::Summary(decl) => {}
                Some(Numbered { number, reading: (owner, fact) })
                    if owner != path || fact.and_then(Fact::task) != Some(task) =>
                {
                    found.push(number);
                }
                _ => pending.extend(behind(db, read).iter().filter(|&&it| seen.insert(it))),
            }
        }
        found.sort_unstable();
        found.dedup();
        found.as_slice().into()
    }

    fn answer(&self, db: &dyn Db, read: Read, is_library: &dyn Fn(Ustr) -> bool) -> Option<Numbered> {
        if let Some(known) = self.answers.get(&read) {
            return *known;
        }
        let reading = owner(db, read).map(|owner| owner.path(db)).and_then(|path| {
            match if is_library(path) { Answer::Whole } else { answer(db, read) } {
                Answer::Whole => Some((path, None)),
                Answer::Fact(fact) => Some((path, Some(fact))),
                Answer::Derived => None,
            }
        });
        let numbered = reading.map(|reading| {
            let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
            let next = numbers.len() as u32;
            Numbered { number: *numbers.entry(reading).or_insert(next), reading }
        });
        self.answers.insert(read, numbered);
        numbered
    }

    /// By number.
    pub fn into_list(self) -> Vec<Reading> {
        let mut list = Vec::from_iter(self.numbers.into_inner().unwrap_or_else(PoisonError::into_inner));
        list.sort_unstable_by_key(|&(_, number)| number);
        list.into_iter().map(|(reading, _)| reading).collect()
    }
}

/// Asks for each fact that the declaration's task decides.
///
/// So while its source and its readings are as before, it has no errors, and those facts are as before too.
pub fn ask_facts_of(view: View, key: DeclKey) {
    view.ask(Topic::Check, view.decl(key));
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
            view.flow_graph(symbol);
        }
        kind => {
            for declared in view.tree(key).declared_names().iter().filter(|declared| declared.name != "_") {
                ask_headers(declared.name, if kind == DeclKind::Type { HEADER_PARTS.len() } else { 1 });
            }
        }
    }
}

fn is_long_group(db: &dyn Db, decl: Decl) -> bool {
    decl.key(db).kind == DeclKind::Var && check(db, decl).reads.len() > 64
}

/// A digest of all the facts that checking a declaration has read, each with its value.
pub(crate) fn digest_of_grounds(db: &dyn Db, decl: Decl) -> Key {
    let mut pending = check(db, decl).reads.to_vec();
    let (mut seen, mut grounds): (FxHashSet<Read>, _) = (pending.iter().copied().collect(), Vec::new());
    while let Some(read) = pending.pop() {
        match owner(db, read).filter(|_| read.topic != Topic::Check).map(|owner| (owner, answer(db, read))) {
            Some((owner, Answer::Fact(fact))) => {
                grounds.push(format!("{} {fact:?} {}", owner.path(db), fact.digest(db, owner)))
            }
            Some((owner, Answer::Whole)) => grounds.push(source_key(db, owner).to_string()),
            _ => pending.extend(behind(db, read).iter().filter(|&&it| seen.insert(it))),
        }
    }
    grounds.sort_unstable();
    Key::of(&grounds)
}

fn key_of<K: FromId>(read: Read) -> K {
    K::from_id(read.key)
}

/// The package that a question is put to, if there is just one.
fn owner(db: &dyn Db, read: Read) -> Option<Package<'_>> {
    use Topic::*;
    match read.topic {
        Package | Directives | Receivers | AliasReceivers | EarlyInitials | Initialization | Anything => {
            Some(key_of(read))
        }
        Lookup | Methods => Some(key_of::<Name>(read).package(db)),
        Method => Some(key_of::<Member>(read).receiver(db).package(db)),
        Scope | Tree | Check | References | LocalTypes | RuntimeNames | Placement | Symbols => {
            Some(key_of::<Decl>(read).package(db))
        }
        Header => Some(key_of::<HeaderOf>(read).package(db)),
        Callee => {
            let of: CalleeOf = key_of(read);
            of.instance(db).as_plain().map(|decl| of.config(db).package(db, decl.package))
        }
        Repr => None,
        Data | Ssa | InlineBody | ParameterUses | Inline | FlowGraph | Solve | Summary | Rewrite | Code => {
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
        Topic::FlowGraph => of_function(Aspect::Flow),
        Topic::Solve => of_function(Aspect::Component),
        Topic::References => of_decl(Aspect::References),
        Topic::RuntimeNames => of_decl(Aspect::RuntimeNames),
        Topic::Check if is_long_group(db, key_of(read)) => of_decl(Aspect::Grounds),
        Topic::EarlyInitials => Answer::Fact(Fact::EarlyInitials),
        // It reads the package's files for itself.
        Topic::Anything => Answer::Whole,
        Topic::Check | Topic::Symbols | Topic::Repr | Topic::Data | Topic::Ssa | Topic::Inline => Answer::Derived,
        Topic::Initialization | Topic::ParameterUses | Topic::Rewrite | Topic::Code => Answer::Derived,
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
        Initialization => &initialization(db, key_of(read)).reads,
        RuntimeNames => &initialization(db, key_of::<Decl>(read).package(db)).reads,
        Check | References => &check(db, key_of(read)).reads,
        Symbols => &declared_symbols(db, key_of(read)).reads,
        Header => &header(db, key_of(read)).reads,
        Repr => &repr(db, key_of(read)).reads,
        Callee => &callee(db, key_of(read)).reads,
        Data => &data(db, key_of(read)).reads,
        Ssa => &ssa(db, key_of(read)).reads,
        InlineBody => &inline_body(db, key_of(read)).reads,
        ParameterUses => &parameter_uses(db, key_of(read)).reads,
        Inline => &inline(db, key_of(read)).reads,
        FlowGraph => &flow_graph(db, key_of(read)).reads,
        Solve => &solve(db, key_of(read)).reads,
        Summary => &summary(db, key_of(read)).reads,
        Rewrite => &rewrite(db, key_of(read)).reads,
        Code => &encode(db, key_of(read)).reads,
    }
}
