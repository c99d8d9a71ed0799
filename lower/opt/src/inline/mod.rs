//! Inlining. Each round makes the calls whose targets are known direct, copies in the cheap callees, and
//! promotes objects to registers, which can reveal more targets.

mod body;
mod costs;
pub(crate) mod explain;
mod itabs;
mod specialize;
mod splice;

use ingot_abi::names;
use ingot_ssa::{
    Abi, Aux, BlockId, CallFlags, CallInfo, Dominators, FuncFlags, Function, Handover, Intern, Loops, Op, Symbol,
    SymbolKind, ValueId, compact,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::body::{BUDGET, CALL_COST, LITERAL_BUDGET, LOOP_BUDGET, ONLY_CALL_BUDGET};
pub use self::body::{hot_inline_body, inline_body};
use self::costs::Costs;
pub use self::specialize::{ParameterUses, parameter_uses};
use crate::address::{closure_code, known_symbol, word_at};
use crate::context::Context;
use crate::{Program, branches, promote};

/// Nested iterators take two rounds a level.
const MOST_ROUNDS: usize = 12;
/// A function with more values than this takes in only callees that cost next to nothing.
const HUGE: usize = 20_000;
const BUDGET_WHEN_HUGE: u32 = 20;
/// Hot calls are inlined until the function has this many values.
const MOST_WITH_HOT_CALLS: usize = 8000;
const DEEPEST: usize = 32;
/// What a chain of inlined calls may cost in all before its next large callee stays a call.
const CHAIN_BUDGET: u32 = 160;

pub(crate) fn run(func: &mut Function, cx: &Context) {
    let mut inliner = Inliner::new(func, cx);
    for round in 0..MOST_ROUNDS {
        while itabs::settle(func, cx.program, false) {
            branches::tidy(func);
        }
        let found_targets = inliner.find_targets(func);
        if round > 0 && !found_targets || !inliner.inline_calls(func) {
            break;
        }
        branches::tidy(func);
        promote::run(func, cx);
    }
    if itabs::settle(func, cx.program, true) {
        branches::tidy(func);
    }
    inliner.specialize(func);
    if !func.inlined.is_empty() {
        let mut seen = FxHashSet::default();
        func.markers.retain(|&marker| seen.insert(marker));
        compact(func);
    }
}

/// The code of package `runtime` counts on not being preempted, which holds only in the runtime's own functions.
fn stays_in_runtime(callee: Symbol, caller: &Function) -> bool {
    !caller.flags.contains(FuncFlags::RUNTIME) && callee.name().starts_with(names::RUNTIME)
}

struct Inliner<'a> {
    cx: &'a Context<'a>,
    costs: Costs<'a>,
    /// How many calls have turned out to reach each function.
    closure_calls: FxHashMap<Symbol, u32>,
    /// The calls in the function's own loops, if any of them needs the larger budget.
    in_loops: FxHashSet<ValueId>,
    /// The frames that hot calls have brought. Elsewhere a callee's hot calls are no reason to grow.
    hot_frames: FxHashSet<u32>,
    /// In a specialized function: the parameter whose code is known.
    promise: Option<(u16, Symbol)>,
}

/// The func values whose code is known.
struct KnownClosures {
    made: FxHashMap<ValueId, Option<Symbol>>,
    promise: Option<(u16, Symbol)>,
}

impl KnownClosures {
    fn of(func: &Function, promise: Option<(u16, Symbol)>) -> Self {
        let mut made: FxHashMap<ValueId, Option<Symbol>> = FxHashMap::default();
        for (object, code) in func.listed().filter_map(|value| closure_code(func, value)) {
            if func[object].op == Op::Pick && func[func[object].args[0]].op == Op::Alloc {
                made.entry(object).and_modify(|only| *only = None).or_insert(Some(code));
            }
        }
        Self { made, promise }
    }

    fn code_of(&self, func: &Function, closure: ValueId, program: &dyn Program) -> Option<Symbol> {
        let code = match self.promise {
            Some((number, code)) if func[closure].op == Op::Arg && func[closure].imm == number.into() => code,
            _ => self.made.get(&closure).copied().flatten().or_else(|| word_at(func, closure, program))?,
        };
        (code.kind() == SymbolKind::Func(Abi::Internal)).then_some(code)
    }
}

impl<'a> Inliner<'a> {
    fn new(func: &Function, cx: &'a Context<'a>) -> Self {
        let (closure_calls, in_loops, hot_frames) = Default::default();
        let (costs, promise) = (Costs::new(cx.program), cx.program.promise(func.symbol));
        let mut inliner = Self { cx, costs, closure_calls, in_loops, hot_frames, promise };
        // Blocks are in reverse postorder here.
        if func.block_ids().any(|block| func[block].succs.iter().any(|&succ| succ <= block)) {
            let mut is_middling = |&call: &ValueId| {
                let info = func[call].call_info().filter(|info| !info.flags.contains(CallFlags::NO_INLINE));
                let cost = info.and_then(|info| Some(inliner.costs.of(info.callee?)));
                cost.is_some_and(|cost| cost.is_leaf && cost.total > BUDGET)
            };
            let calls: Vec<_> = func.listed().filter(&mut is_middling).collect();
            if !calls.is_empty() {
                let loops = Loops::new(func, &Dominators::new(func));
                inliner.in_loops.extend(calls.into_iter().filter(|&call| loops.depth(func[call].block) > 0));
            }
        }
        inliner
    }

    /// Names the callee of each indirect call that can reach only one. A call that needs its closure stays a
    /// `CallClosure`. Says whether there were any.
    fn find_targets(&mut self, func: &mut Function) -> bool {
        let is_indirect = |&value: &ValueId| func[value].call_info().is_some_and(|info| info.callee.is_none());
        let calls: Vec<_> = func.listed().filter(is_indirect).collect();
        if calls.is_empty() {
            return false;
        }
        let closures = KnownClosures::of(func, self.promise);
        let mut found = false;
        for call in calls {
            let (target, program) = (func.arg(call, 0), self.cx.program);
            let callee = match func[call].op {
                Op::CallCode => known_symbol(func, target, program),
                _ => closures.code_of(func, target, program),
            };
            let (Some(callee), Some(info)) = (callee, func[call].call_info()) else { continue };
            if callee.kind() != SymbolKind::Func(Abi::Internal) {
                continue;
            }
            func[call].aux = Aux::Call(Intern::new(CallInfo { callee: Some(callee), ..info.clone() }));
            // A static func value holds nothing but the code's address.
            if func[call].op == Op::CallCode || func[target].op == Op::Addr {
                func[call].op = Op::Call;
                func[call].args.remove(0);
            }
            *self.closure_calls.entry(callee).or_default() += 1;
            found = true;
        }
        found
    }

    fn inline_calls(&mut self, func: &mut Function) -> bool {
        let (frames_before, mut handover) = (func.inlined.len(), Handover::default());
        let mut work: Vec<BlockId> = func.block_ids().rev().collect();
        while let Some(block) = work.pop() {
            let Some(first) = func[block].values.iter().position(|&value| self.body_for(func, value).is_some()) else {
                continue;
            };
            (self.cx.options.poll)();
            let rest = func[block].values.split_off(first);
            let edges = Handover::take(func, block);
            let (mut current, mut results) = (block, FxHashMap::default());
            for value in rest {
                func[value].block = current;
                if let Some(body) = self.body_for(func, value) {
                    if self.is_hot(func, value) {
                        self.hot_frames.insert(func.inlined.len() as u32 + 1);
                    }
                    let spliced = splice::splice(func, value, body);
                    work.extend(spliced.blocks.rev().map(BlockId));
                    results.insert(value, spliced.results);
                    current = spliced.after;
                } else if func[value].op == Op::Pick
                    && let Some(results) = results.get(&func[value].args[0])
                {
                    func.replace(value, results[func[value].imm as usize]);
                }
                func[value].block = current;
                func[current].values.push(value);
            }
            handover.give(func, block, edges, current);
        }
        handover.finish(func);
        func.inlined.len() != frames_before
    }

    /// The body to put in the place of `value`, if that is a call worth inlining.
    fn body_for(&mut self, func: &Function, value: ValueId) -> Option<&'a Function> {
        let info = func[value].call_info().filter(|info| !info.flags.contains(CallFlags::NO_INLINE))?;
        let callee = info.callee.filter(|&callee| !stays_in_runtime(callee, func))?;
        let body = &self.cx.program.inline_body(callee)?.func;
        let budget = match self.closure_calls.get(&callee) {
            _ if func.values.len() > HUGE => BUDGET_WHEN_HUGE,
            _ if !body.flags.contains(FuncFlags::LITERAL) => self.budget_for(value),
            None | Some(1) => ONLY_CALL_BUDGET,
            Some(_) => LITERAL_BUDGET,
        };
        let frame_at = |frame: u32| func.inlined.get((frame as usize).checked_sub(1)?);
        let frames = || std::iter::successors(frame_at(func[value].pos.frame), |frame| frame_at(frame.call.frame));
        let recurs =
            callee == func.symbol || frames().any(|frame| frame.callee == callee) || frames().count() >= DEEPEST;
        if recurs {
            return None;
        }
        let cost = self.costs.of(callee);
        let declared = frames().filter(|frame| !frame.flags.contains(FuncFlags::LITERAL));
        let chain = || declared.filter_map(|frame| self.costs.known.get(&frame.callee)).map(|it| it.own).sum::<u32>();
        let is_paid_for = cost.total <= CALL_COST || body.flags.contains(FuncFlags::LITERAL);
        let fits = cost.total <= budget && (is_paid_for || chain() + cost.own <= CHAIN_BUDGET);
        let has_room = || func.values.len() + body.values.len() <= MOST_WITH_HOT_CALLS;
        ((fits || self.is_hot(func, value) && has_room()) && splice::fits(func, value, body)).then_some(body)
    }

    fn is_hot(&self, func: &Function, call: ValueId) -> bool {
        let frame = func[call].pos.frame;
        func[call].call_info().is_some_and(|info| info.flags.contains(CallFlags::HOT))
            && (frame == 0 || self.hot_frames.contains(&frame))
    }

    /// For a callee that is no literal.
    fn budget_for(&self, call: ValueId) -> u32 {
        if self.in_loops.contains(&call) { LOOP_BUDGET } else { BUDGET }
    }
}
