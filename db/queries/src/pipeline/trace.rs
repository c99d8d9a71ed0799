//! A function's code, with what it still does that hot code would rather not, and why.
//!
//! It lowers the function again, with the names of its variables, and watches the stages as they make the code.

use std::cell::RefCell;
use std::sync::Arc;

use ingot_opt::explain::{Control, Doubt, Hop, Reasons, Refusal, Trail};
use ingot_ssa::{CallFlags, Function, Op, OpTable, RuleName, Symbol};
use ingot_targets::{Annotated, Code, Fault, Note, Selected, Target};
use ingot_toolchain::Result;
use rustc_hash::FxHashMap;

use crate::inputs::Db;
use crate::pipeline::inlining::Inlinable;
use crate::pipeline::stages::{Run, Step, Watcher};
use crate::pipeline::stop::Stop;
use crate::view::{Item, View};

/// One function or closure.
#[derive(PartialEq, Eq)]
pub struct Traced {
    pub code: Arc<Code>,
    /// By instruction, after the `TEXT` line.
    pub rules: Vec<Vec<RuleName>>,
    pub notes: Vec<Note>,
    pub findings: Vec<(Trail, Finding)>,
    /// The parameters that leak, by number.
    pub leaks: Vec<(u32, Vec<Hop>)>,
    pub control: Control,
}

#[derive(PartialEq, Eq)]
pub enum Finding {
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
        variable: Option<&'static str>,
    },
}

impl<'db> View<'db> {
    /// A root, and then its closures.
    pub fn traced(self, root: Symbol) -> &'db Result<Vec<Traced>, Stop> {
        trace(self.db, self.item(root))
    }

    /// Why a function with a body offers none to inline.
    pub fn refusal_of_body(self, function: Symbol) -> Option<&'db Refusal> {
        refusal_of_body(self.db, self.item(function))
    }
}

/// Re-runs whenever the code would.
#[salsa::tracked]
fn trace<'db>(db: &'db dyn Db, root: Item<'db>) -> Result<Vec<Traced>, Stop> {
    let (view, tracer) = (View::new(db, root.config(db)), Tracer::default());
    let run = Run::starting_at(view, Step::Prepare).watched_by(&tracer);
    let trace_one = |&symbol: &Symbol| {
        let code = run.encoded(symbol)?.into();
        let Seen { rules, notes, findings } = tracer.seen.take();
        let leaks = tracer.reasons.take().map(|it| it.leaks).unwrap_or_default();
        Ok(Traced { code, rules, notes, findings, leaks, control: tracer.control.take() })
    };
    view.functions_of(root.symbol(db)).as_ref()?.iter().map(trace_one).collect()
}

#[derive(Default)]
struct Tracer {
    reasons: RefCell<Option<Reasons>>,
    control: RefCell<Control>,
    seen: RefCell<Seen>,
}

#[derive(Default)]
struct Seen {
    rules: Vec<Vec<RuleName>>,
    notes: Vec<Note>,
    findings: Vec<(Trail, Finding)>,
}

impl Watcher for Tracer {
    fn lower(&self, view: View, root: Symbol) -> Result<Vec<Function>, ingot_lower::Error> {
        ingot_lower::lower_with_names(&view, root)
    }

    fn optimize(
        &self,
        inlined: Function,
        view: View,
        options: &ingot_opt::Options,
    ) -> Result<Function, ingot_opt::Fault> {
        let (optimized, reasons, control) =
            ingot_opt::explain::explain_with_control(inlined, &Inlinable::all_small(view), &view, options)?;
        self.control.replace(control);
        self.reasons.replace(Some(reasons));
        Ok(optimized)
    }

    fn encode(
        &self,
        _: View,
        selected: &Selected,
        target: &'static dyn Target,
        options: &ingot_targets::Options,
    ) -> Result<Code, Fault> {
        let Annotated { trace, notes, spilled, .. } = ingot_targets::annotate(selected, target, options)?;
        let func = selected.function();
        let mut findings = self.reasons.borrow().as_ref().map(|reasons| findings(func, reasons)).unwrap_or_default();
        findings.extend(trace.spills.iter().zip(spilled).map(|(spill, variable)| {
            let across = spill.across.map(|call| Trail::of(func, call));
            (Trail::of(func, spill.pos), Finding::Spill { is_store: spill.is_store, across, variable })
        }));
        self.seen.replace(Seen { rules: trace.rules, notes, findings });
        Ok(trace.code)
    }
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
            Some((Some(callee), true)) if callee.name().starts_with(ingot_abi::names::RUNTIME) => {
                Finding::Helper { callee, escape: escapes.get(&trail).map(|&way| way.clone()) }
            }
            Some((callee, _)) => Finding::Call { callee, refusal: refusals.get(&trail).map(|&it| it.clone()) },
        };
        (trail, finding)
    };
    values.map(describe).collect()
}

#[salsa::tracked(returns(as_ref))]
fn refusal_of_body<'db>(db: &'db dyn Db, func: Item<'db>) -> Option<Refusal> {
    let run = Run::starting_at(View::new(db, func.config(db)), Step::Prepare);
    Some(ingot_opt::explain::refusal_of_body(&run.prepared(func.symbol(db)).ok()?))
}
