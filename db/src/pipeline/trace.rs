//! What a function's code still does that hot code would rather not, and why. It runs the stages once more, since
//! the queries of ordinary compilation keep nothing for this.

use ingot_opt::explain::{Doubt, Hop, Reasons, Refusal, Trail};
use ingot_ssa::{CallFlags, Function, Op, OpTable, RuleName, Symbol};
use rustc_hash::FxHashMap;

use super::{Item, Stop, back_end, lower, optimizer};
use crate::Db;
use crate::types::View;

/// One function or closure.
#[derive(PartialEq, Eq)]
pub(crate) struct Traced {
    pub symbol: Symbol,
    /// By instruction, after the `TEXT` line.
    pub rules: Vec<Vec<RuleName>>,
    pub findings: Vec<(Trail, Finding)>,
    /// The parameters that leak, by number.
    pub leaks: Vec<(u32, Vec<Hop>)>,
    /// The names that its code refers to.
    pub references: Vec<Symbol>,
    pub inlined: Vec<Symbol>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Finding {
    BoundsCheck(Option<Doubt>),
    /// A call of the runtime that stands for an operator. `escape` is the way of an object made at the same place.
    Helper {
        callee: Symbol,
        escape: Option<Vec<Hop>>,
    },
    Call {
        callee: Option<Symbol>,
        refusal: Option<Refusal>,
    },
    Spill {
        is_store: bool,
        across: Option<Trail>,
    },
}

/// A root and its closures. Re-runs whenever their code would.
#[salsa::tracked]
pub(crate) fn trace<'db>(db: &'db dyn Db, root: Item<'db>) -> Result<Vec<Traced>, Stop> {
    let view = root.view(db);
    lower(view, root.symbol(db))?.into_iter().map(|function| trace_one(view, function)).collect()
}

fn trace_one(view: View, function: Function) -> Result<Traced, Stop> {
    let (optimized, reasons) = optimizer(view, None, |options| {
        let inlined = ingot_opt::inline(ingot_opt::prepare(function, options)?, &view, options)?;
        ingot_opt::explain::explain(inlined, &view, &view, options)
    })?;
    let target = view.config.setup(view.db).target.parts().back_end;
    let (selected, trace) = back_end(view, "code generation", |selector, options| {
        let selected = ingot_targets::select(optimized, selector, options)?;
        let trace = ingot_targets::trace(&selected, target, options)?;
        Ok((selected, trace))
    })?;
    let (func, mut findings) = (selected.function(), findings(selected.function(), &reasons));
    findings.extend(trace.spills.iter().map(|spill| {
        let across = spill.across.map(|call| Trail::of(func, call));
        (Trail::of(func, spill.pos), Finding::Spill { is_store: spill.is_store, across })
    }));
    let references = trace.code.references().collect();
    let inlined = func.inlined.iter().map(|frame| frame.callee).collect();
    Ok(Traced { symbol: func.symbol, rules: trace.rules, findings, leaks: reasons.leaks, references, inlined })
}

/// They are read off the selected function, so the reasons cannot hide one or make one up.
fn findings(func: &Function, reasons: &Reasons) -> Vec<(Trail, Finding)> {
    let doubts: FxHashMap<_, _> = reasons.doubts.iter().map(|(trail, doubt)| ((trail, doubt.kind), *doubt)).collect();
    let escapes: FxHashMap<_, _> = reasons.escapes.iter().map(|(trail, way)| (trail, way)).collect();
    let refusals: FxHashMap<_, _> = reasons.refusals.iter().map(|(trail, refusal)| (trail, refusal)).collect();
    let is_call = |op: Op| op.is_generic() && OpTable::GENERIC.info(op).flags.contains(ingot_ssa::OpFlags::CALL);
    let values =
        func.listed().map(|value| &func[value]).filter(|value| value.op == Op::CheckBounds || is_call(value.op));
    let describe = |value: &ingot_ssa::Value| {
        let trail = Trail::of(func, value.pos);
        let finding = match value.call_info().map(|call| (call.callee, call.flags.contains(CallFlags::NO_INLINE))) {
            None => Finding::BoundsCheck(doubts.get(&(&trail, value.imm)).copied()),
            Some((Some(callee), true)) if callee.name().starts_with("runtime.") => {
                Finding::Helper { callee, escape: escapes.get(&trail).map(|&way| way.clone()) }
            }
            Some((callee, _)) => Finding::Call { callee, refusal: refusals.get(&trail).map(|&it| it.clone()) },
        };
        (trail, finding)
    };
    values.map(describe).collect()
}

/// Why a function with a body offers none to inline.
#[salsa::tracked(returns(as_ref))]
pub(crate) fn refusal_of_body<'db>(db: &'db dyn Db, func: Item<'db>) -> Option<Refusal> {
    let (view, symbol) = (func.view(db), func.symbol(db));
    let function = lower(view, ingot_lower::root_of(symbol)).ok()?.into_iter().find(|it| it.symbol == symbol)?;
    let prepared = optimizer(view, None, |options| ingot_opt::prepare(function, options)).ok()?;
    Some(ingot_opt::explain::refusal_of_body(&prepared))
}
