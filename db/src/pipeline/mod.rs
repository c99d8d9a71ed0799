//! The way from a checked declaration to machine code: one query for each stage of each function.
//!
//! ```text
//! check -> ssa -> inline -> rewrite -> select -> encode
//!           |       |  ^       ^
//!           |       |  |       `-- summary (of each callee) <- solve <- component
//!           |       `--|---------> flow_graph ------------------^---------^
//!           `----------`-- inline_body (of each callee)
//! ```
//!
//! Callers see a function only through `inline_body` and `summary`, so most edits stop there.
//! No result holds a line or an offset.

mod escape;
mod handoff;
mod show;
pub(crate) mod trace;

use std::cell::RefCell;
use std::sync::Arc;

use ingot_opt::{FlowGraph, InlineBody};
use ingot_ssa::{Aux, Data, Function, Marker, Symbol};
use ingot_targets::{Code, Fault, Selected, Selector};
use ingot_types::DeclKey;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use escape::{StoredSummaries, store_summaries, summary};
use handoff::Handoff;

use crate::errors::may_instantiate_forever;
use crate::fault::{contain, internal};
use crate::package::Config;
use crate::rules::{Stage, with_rules};
use crate::types::{Decl, View};
use crate::{Db, Failure, Result};

/// A function or a datum in one configuration.
#[salsa::interned(revisions = usize::MAX)]
pub(crate) struct Item<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub symbol: Symbol,
}

/// Why an item has no definition.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) enum Stop {
    /// This declaration, or something that it uses, has errors.
    Invalid(DeclKey),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<&Stop> for Stop {
    fn from(stop: &Stop) -> Self {
        stop.clone()
    }
}

impl From<ingot_lower::Error> for Stop {
    fn from(error: ingot_lower::Error) -> Self {
        match error {
            ingot_lower::Error::Invalid(decl) => Self::Invalid(decl),
            other => internal("lowering", &other).into(),
        }
    }
}

impl<'db> View<'db> {
    pub fn item(self, symbol: Symbol) -> Item<'db> {
        Item::new(self.db, self.config, symbol)
    }
}

impl<'db> Item<'db> {
    fn view(self, db: &'db dyn Db) -> View<'db> {
        View::new(db, self.config(db))
    }
}

/// What a package's object must define for one declaration.
#[salsa::tracked]
pub(crate) fn declared_symbols<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Result<Vec<Symbol>> {
    contain(db, "lowering", || ingot_lower::declared_symbols(&View::new(db, decl.config(db)), decl.key(db)))
}

#[salsa::tracked]
pub(crate) fn data<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Arc<Data>, Stop> {
    Ok(contain(db, "lowering", || ingot_lower::define_data(&item.view(db), item.symbol(db)))??.into())
}

/// A function and its closures, in the form that inlining starts from.
#[derive(PartialEq, Eq)]
pub(crate) struct Lowered {
    /// The root first.
    pub symbols: Vec<Symbol>,
    /// The symbols of the front end's that they name, before any is optimized away.
    mentions: Vec<Symbol>,
    bodies: FxHashMap<Symbol, (Handoff<Function>, Handoff<Option<InlineBody>>)>,
}

/// Re-runs when the declaration's tree or types change, or a layout or signature that it uses.
#[salsa::tracked]
pub(crate) fn ssa<'db>(db: &'db dyn Db, root: Item<'db>) -> Result<Lowered, Stop> {
    let view = root.view(db);
    let functions = lower(view, root.symbol(db))?;
    let mut lowered = Lowered { symbols: Vec::new(), mentions: mentioned(&functions), bodies: FxHashMap::default() };
    for function in functions {
        let function = optimizer(view, None, |options| ingot_opt::prepare(function, options))?;
        let body = contain(db, "the inliner", || ingot_opt::inline_body(&function))?;
        lowered.symbols.push(function.symbol);
        lowered.bodies.insert(function.symbol, (function.into(), body.into()));
    }
    Ok(lowered)
}

fn lower(view: View, root: Symbol) -> Result<Vec<Function>, Stop> {
    match ingot_lower::declaration_of(root) {
        Some(decl) if may_instantiate_forever(view, decl) => Err(Stop::Invalid(decl)),
        _ => Ok(contain(view.db, "lowering", || ingot_lower::lower_function(&view, root))??),
    }
}

fn mentioned(functions: &[Function]) -> Vec<Symbol> {
    let in_value = |aux| match aux {
        Aux::Symbol(symbol) => Some(symbol),
        Aux::Call(call) => call.callee,
        _ => None,
    };
    let in_marker = |marker: &Marker| if let Marker::UsesInInterface(ty) = *marker { Some(ty) } else { None };
    let mut seen = FxHashSet::default();
    let symbols = functions.iter().flat_map(|function| {
        function
            .values
            .iter()
            .filter_map(|value| in_value(value.aux))
            .chain(function.markers.iter().filter_map(in_marker))
    });
    symbols.filter(|symbol| symbol.origin().is_some() && seen.insert(*symbol)).collect()
}

/// Lets the search for instances ignore an edit that names nothing new.
#[salsa::tracked(returns(deref))]
pub(crate) fn mentions<'db>(db: &'db dyn Db, root: Item<'db>) -> Vec<Symbol> {
    ssa(db, root).as_ref().map(|lowered| lowered.mentions.clone()).unwrap_or_default()
}

fn body<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<&'db (Handoff<Function>, Handoff<Option<InlineBody>>), Stop> {
    let symbol = func.symbol(db);
    let lowered = ssa(db, func.view(db).item(ingot_lower::root_of(symbol))).as_ref()?;
    lowered.bodies.get(&symbol).ok_or_else(|| ingot_lower::Error::Undefined(symbol.interned_name()).into())
}

/// The body that callers may inline. Editing a function that is too large for that recompiles none of them.
#[salsa::tracked(returns(as_ref))]
fn inline_body<'db>(db: &'db dyn Db, func: Item<'db>) -> Option<InlineBody> {
    ingot_lower::has_visible_body(&func.view(db), func.symbol(db)).then(|| body(db, func).ok()?.1.take(db))?
}

impl ingot_opt::Program for View<'_> {
    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody> {
        callee.origin().and_then(|_| inline_body(self.db, self.item(callee)))
    }

    fn static_word(&self, symbol: Symbol, offset: u64) -> Option<Symbol> {
        ingot_lower::static_word(self, symbol, offset)
    }

    fn itab(&self, concrete: Symbol, interface: Symbol) -> Option<Symbol> {
        ingot_lower::itab(self, concrete, interface)
    }

    fn static_number(&self, symbol: Symbol, offset: u64, size: u32) -> Option<i64> {
        ingot_lower::static_number(self, symbol, offset, size)
    }

    fn string_box(&self, bytes: Symbol) -> Option<Symbol> {
        ingot_lower::string_box(bytes)
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Inlined {
    function: Handoff<Function>,
    graph: Handoff<FlowGraph>,
    /// The callees whose bodies the inliner asked for, each with whether it took it.
    pub considered: Vec<(Symbol, bool)>,
}

/// Notes what the inliner asks for.
struct Asking<'db> {
    view: View<'db>,
    asked: RefCell<Vec<Symbol>>,
}

impl ingot_opt::Program for Asking<'_> {
    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody> {
        self.asked.borrow_mut().extend(callee.origin().map(|_| callee));
        self.view.inline_body(callee)
    }

    fn static_word(&self, symbol: Symbol, offset: u64) -> Option<Symbol> {
        self.view.static_word(symbol, offset)
    }

    fn itab(&self, concrete: Symbol, interface: Symbol) -> Option<Symbol> {
        self.view.itab(concrete, interface)
    }
}

/// Re-runs when the function changes, or a body that it inlined or considered.
#[salsa::tracked]
pub(crate) fn inline<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Inlined, Stop> {
    let (view, function) = (func.view(db), body(db, func)?.0.take(db));
    let asking = Asking { view, asked: RefCell::default() };
    let function = optimizer(view, None, |options| ingot_opt::inline(function, &asking, options))?;
    let graph = contain(db, "escape analysis", || ingot_opt::flow_graph(&function))?;
    let (taken, mut seen) =
        (FxHashSet::from_iter(function.inlined.iter().map(|frame| frame.callee)), FxHashSet::default());
    let asked = asking.asked.into_inner().into_iter().filter(|&callee| seen.insert(callee));
    let considered = asked.map(|callee| (callee, taken.contains(&callee))).collect();
    Ok(Inlined { function: function.into(), graph: graph.into(), considered })
}

/// Escape analysis and the generic passes. Also re-runs when a callee's summary changes.
#[salsa::tracked]
fn rewrite<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Handoff<Function>, Stop> {
    let (view, function) = (func.view(db), inline(db, func).as_ref()?.function.take(db));
    Ok(optimizer(view, None, |options| ingot_opt::optimize(function, &view, &view, options))?.into())
}

#[salsa::tracked]
fn select<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Handoff<Selected>, Stop> {
    let function = rewrite(db, func).as_ref()?.take(db);
    let stage = |selector: &_, options: &ingot_targets::Options| ingot_targets::select(function, selector, options);
    Ok(back_end(func.view(db), "instruction selection", stage)?.into())
}

/// Scheduling, register allocation, the frame, the bytes and the runtime's tables.
#[salsa::tracked]
pub(crate) fn encode<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Arc<Code>, Stop> {
    let (view, target) = (func.view(db), func.config(db).setup(db).target.parts().back_end);
    select(db, func).as_ref()?.consume(db, |selected| {
        Ok(back_end(view, "code generation", |_, options| ingot_targets::encode(selected, target, options))?.into())
    })
}

type Observer<'a> = &'a dyn Fn(&'static str, &Function);

/// Runs one stage of the optimizer.
fn optimizer<T>(
    view: View,
    observe: Option<Observer>,
    stage: impl FnOnce(&ingot_opt::Options) -> Result<T, ingot_opt::Fault>,
) -> Result<T> {
    let (db, target) = (view.db, view.config.setup(view.db).target);
    with_rules(db, Stage::Generic, target, |rules| {
        let options = ingot_opt::Options {
            machine: target.parts().optimizer,
            rules,
            verify: db.world().options.verify,
            poll: &|| db.unwind_if_revision_cancelled(),
            observe,
        };
        contain(db, "the optimizer", || stage(&options))?.map_err(|fault| internal("the optimizer", &fault))
    })
}

/// Runs one stage of the back end.
fn back_end<T>(
    view: View,
    name: &str,
    stage: impl FnOnce(&Selector, &ingot_targets::Options) -> Result<T, Fault>,
) -> Result<T> {
    let (db, target) = (view.db, view.config.setup(view.db).target);
    let options =
        ingot_targets::Options { verify: db.world().options.verify, poll: &|| db.unwind_if_revision_cancelled() };
    with_rules(db, Stage::Selection, target, |rules| {
        let selector = Selector::with_rules(target.parts().back_end, rules.clone());
        contain(db, name, || stage(&selector, &options))?.map_err(|fault| match fault {
            Fault::FrameTooLarge { .. } => Failure::code(fault.to_string()),
            _ => internal(name, &fault),
        })
    })
}
