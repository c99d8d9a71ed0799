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
//! No result holds a line or an offset. What each stage does is in [`stages`].

pub mod escape;
pub mod inlining;
pub mod profile;
mod runtime_rules;
pub mod show;
mod stages;
pub mod stop;
pub mod trace;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ingot_opt::{FlowGraph, InlineBody};
use ingot_ssa::{Aux, Data, Function, Marker, Symbol};
use ingot_targets::{Code, Selected};
use ingot_toolchain::Result;
use ingot_types::DeclKey;
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;

use crate::fault::contain;
use crate::inputs::Db;
use crate::pipeline::stages::{Memos, Run, Step};
use crate::pipeline::stop::Stop;
use crate::view::{Decl, Item, Recorded, Topic, View, record_for, record_in};

/// How many functions a server's database keeps at each stage between source and code.
const KEPT_BY_A_SERVER: usize = 512;

/// From now on, each edit drops the forms between source and code of all but the functions that were used last.
/// Those that are needed again are computed again.
pub fn limit_intermediates(db: &mut dyn Db) {
    ssa::set_lru_capacity(db, KEPT_BY_A_SERVER);
    inline::set_lru_capacity(db, KEPT_BY_A_SERVER);
    rewrite::set_lru_capacity(db, KEPT_BY_A_SERVER);
    select::set_lru_capacity(db, KEPT_BY_A_SERVER);
}

/// As [`limit_intermediates`]. The late forms are not kept at all: a build's tasks stop most edits before them.
pub fn limit_intermediates_to_builds(db: &mut dyn Db) {
    limit_intermediates(db);
    db.world().shortcuts.skips_late_forms.store(true, Relaxed);
}

impl<'db> View<'db> {
    /// What a package's object must define for one declaration.
    pub fn declared_symbols(self, key: DeclKey) -> &'db Result<Vec<Symbol>> {
        declared_symbols(self.db, self.ask(Topic::Symbols, self.decl(key)))
    }

    pub fn data(self, symbol: Symbol) -> &'db Result<Arc<Data>, Stop> {
        data(self.db, self.ask(Topic::Data, self.item(symbol)))
    }

    pub fn code(self, function: Symbol) -> &'db Result<Arc<Code>, Stop> {
        encode(self.db, self.ask(Topic::Code, self.item(function)))
    }

    /// As [`View::code`], for a caller that asks once. Where nothing can be edited, the database does not keep it.
    pub fn code_once(self, function: Symbol) -> Result<Arc<Code>, Stop> {
        match self.db.world().options.editable {
            true => self.code(function).clone(),
            false => Ok(Run::starting_at(self, Step::Rewrite).encoded(function)?.into()),
        }
    }

    pub fn data_once(self, symbol: Symbol) -> Result<Arc<Data>, Stop> {
        if self.db.world().options.editable { self.data(symbol).clone() } else { define_data(self, symbol) }
    }

    /// A root, and then its closures.
    pub fn functions_of(self, root: Symbol) -> &'db Result<Vec<Symbol>, Stop> {
        functions_of(self.db, self.ask(Topic::Ssa, self.item(root)))
    }

    /// The symbols of the front end's that a root and its closures name, before any is optimized away.
    pub fn mentions(self, root: Symbol) -> &'db [Symbol] {
        mentions(self.db, self.ask(Topic::Ssa, self.item(root)))
    }

    fn prepared(self, function: Symbol) -> Result<&'db Prepared, Stop> {
        let lowered = ssa(self.db, self.ask(Topic::Ssa, self.item(ingot_lower::root_of(function)))).as_ref()?;
        lowered.bodies.get(&function).ok_or_else(|| Stop::undefined(function))
    }

    /// Looks at a prepared function, and leaves it for the next stage.
    fn with_prepared<T>(self, function: Symbol, look: impl Fn(&Function) -> T) -> Result<T, Stop> {
        let Prepared { function: kept, inline_body } = self.prepared(function)?;
        let key = (self.item(function).config(self.db).as_id(), function, false);
        let in_transit = || self.db.world().shortcuts.in_transit.get(&key).map(|it| look(&it));
        let known = kept.as_ref().or(inline_body.as_ref().map(|it| it.function())).map(&look).or_else(in_transit);
        known.map_or_else(|| Ok(look(&Run::starting_at(self, Step::Prepare).prepared(function)?)), Ok)
    }

    fn inlined(self, function: Symbol) -> Result<&'db Inlined, Stop> {
        Ok(inline(self.db, self.ask(Topic::Inline, self.item(function))).as_ref()?)
    }

    /// Gives the function back if results keep it, which they do where files can change, for the sake of cutoff.
    fn pass_on(self, function: Function, is_inlined: bool) -> Option<Function> {
        let world = self.db.world();
        if world.options.editable {
            return Some(function);
        }
        world.shortcuts.in_transit.insert((self.config.as_id(), function.symbol, is_inlined), function);
        None
    }

    fn receive(self, kept: &Option<Function>, symbol: Symbol, is_inlined: bool) -> Option<Function> {
        let key = || (self.item(symbol).config(self.db).as_id(), symbol, is_inlined);
        kept.as_ref()
            .map(Function::working_copy)
            .or_else(|| Some(self.db.world().shortcuts.in_transit.remove(&key())?.1))
    }
}

impl<'db> Memos<'db> for View<'db> {
    fn after_prepare(self, function: Symbol) -> Result<Option<Function>, Stop> {
        let Prepared { function: kept, inline_body } = self.prepared(function)?;
        Ok(inline_body
            .as_ref()
            .map(|body| body.function().working_copy())
            .or_else(|| self.receive(kept, function, false)))
    }

    fn after_inline(self, function: Symbol) -> Result<Option<Function>, Stop> {
        Ok(self.receive(&self.inlined(function)?.function, function, true))
    }

    fn after_rewrite(self, function: Symbol) -> Result<Function, Stop> {
        rewrite(self.db, self.ask(Topic::Rewrite, self.item(function)))
            .as_ref()
            .map(Function::working_copy)
            .map_err(Stop::from)
    }

    fn after_select(self, function: Symbol) -> Result<Cow<'db, Selected>, Stop> {
        // Selection asks nothing more of the program.
        Ok(Cow::Borrowed(select(self.db, self.ask(Topic::Rewrite, self.item(function))).as_ref()?))
    }
}

#[salsa::tracked]
pub fn declared_symbols<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Recorded<Result<Vec<Symbol>>> {
    let work = |view: View| contain(db, "lowering", || ingot_lower::declared_symbols(&view, decl.key(db)));
    record_in(db, decl.package(db), work)
}

#[salsa::tracked]
pub fn data<'db>(db: &'db dyn Db, item: Item<'db>) -> Recorded<Result<Arc<Data>, Stop>> {
    record_for(db, item, define_data)
}

fn define_data(view: View, symbol: Symbol) -> Result<Arc<Data>, Stop> {
    Ok(contain(view.db, "lowering", || ingot_lower::define_data(&view, symbol))??.into())
}

/// A function and its closures, in the form that inlining starts from.
#[derive(PartialEq, Eq)]
pub struct Lowered {
    symbols: Vec<Symbol>,
    mentions: Vec<Symbol>,
    bodies: FxHashMap<Symbol, Prepared>,
}

#[derive(PartialEq, Eq)]
struct Prepared {
    /// `None` too if the inline body holds it.
    function: Option<Function>,
    inline_body: Option<Arc<InlineBody>>,
}

/// Re-runs when the declaration's tree or types change, or a layout or signature that it uses.
#[salsa::tracked(lru = 0)]
pub fn ssa<'db>(db: &'db dyn Db, root: Item<'db>) -> Recorded<Result<Lowered, Stop>> {
    record_for(db, root, |view, root| {
        let run = Run::starting_at(view, Step::Prepare);
        let functions = run.lower(root)?;
        let mut lowered = Lowered { symbols: Vec::new(), mentions: mentioned(&functions), bodies: <_>::default() };
        for function in functions {
            let function = run.prepare(function)?;
            let has_hot_caller = view.profile_of(function.symbol).is_some_and(|it| it.has_hot_caller);
            let offer = if has_hot_caller { ingot_opt::hot_inline_body } else { ingot_opt::inline_body };
            let inline_body = contain(db, "the inliner", || offer(&function))?.map(Arc::new);
            lowered.symbols.push(function.symbol);
            let symbol = function.symbol;
            let function = inline_body.is_none().then(|| view.pass_on(function, false)).flatten();
            lowered.bodies.insert(symbol, Prepared { function, inline_body });
        }
        Ok(lowered)
    })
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

/// It outlasts the function's SSA, so that a listing of unchanged code lowers nothing.
#[salsa::tracked]
fn functions_of<'db>(db: &'db dyn Db, root: Item<'db>) -> Result<Vec<Symbol>, Stop> {
    Ok(ssa(db, root).as_ref()?.symbols.clone())
}

/// Lets the search for instances ignore an edit that names nothing new.
#[salsa::tracked(returns(deref))]
fn mentions<'db>(db: &'db dyn Db, root: Item<'db>) -> Vec<Symbol> {
    ssa(db, root).as_ref().map(|lowered| lowered.mentions.clone()).unwrap_or_default()
}

#[derive(PartialEq, Eq)]
pub struct Inlined {
    function: Option<Function>,
    graph: Arc<FlowGraph>,
}

/// Re-runs when the function changes, or a body that it inlined or considered.
#[salsa::tracked(lru = 0)]
pub fn inline<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Result<Inlined, Stop>> {
    record_for(db, func, |view, symbol| {
        let function = Run::starting_at(view, Step::Inline).inlined(symbol)?;
        let graph = contain(db, "escape analysis", || ingot_opt::flow_graph(&function))?.into();
        Ok(Inlined { function: view.pass_on(function, true), graph })
    })
}

/// Escape analysis and the generic passes. Also re-runs when a callee's summary changes.
#[salsa::tracked(lru = 0)]
pub fn rewrite<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Result<Function, Stop>> {
    record_for(db, func, |view, symbol| Run::starting_at(view, Step::Rewrite).rewritten(symbol))
}

#[salsa::tracked(lru = 0)]
fn select<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Selected, Stop> {
    let view = View::new(db, func.config(db));
    Run::starting_at(view, Step::Select).selected(func.symbol(db)).map(Cow::into_owned)
}

/// Scheduling, register allocation, the frame, the bytes and the runtime's tables.
#[salsa::tracked]
pub fn encode<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Result<Arc<Code>, Stop>> {
    // Where no edit can stop between them, the last three stages need no queries of their own.
    let is_staged = db.world().options.editable && !db.world().shortcuts.skips_late_forms.load(Relaxed);
    let first = if is_staged { Step::Encode } else { Step::Rewrite };
    record_for(db, func, |view, symbol| Ok(Run::starting_at(view, first).encoded(symbol)?.into()))
}
