//! Decides whether a function is small enough for callers to inline, and what that costs.
//!
//! The cost follows the source rather than the SSA: each expression that makes real work counts once, however many
//! values it took. That keeps the verdicts close to gc's, on which Go code relies to avoid allocating.

use ingot_abi::names;
use ingot_ssa::{CallFlags, FuncFlags, Function, Op, SlotKind, Symbol, Value};

use crate::InlineBody;

pub(super) const BUDGET: u32 = 78;
/// For a call in a loop, of a function that would leave no call behind.
pub(super) const LOOP_BUDGET: u32 = 120;
pub(super) const LITERAL_BUDGET: u32 = 160;
/// For a function literal that is called in one place, as the two halves of a range over a function are.
pub(super) const ONLY_CALL_BUDGET: u32 = 800;
const MOST_HOT_VALUES: usize = 1000;
/// A call that stays. Two are too many.
pub(super) const CALL_COST: u32 = 48;
/// Calling a parameter, which inlining is likely to make direct.
const PARAMETER_CALL_COST: u32 = 14;
/// The most values in a body, for each unit of its budget.
pub(super) const VALUES_PER_COST: u32 = 8;

pub(super) fn most_for(func: &Function) -> u32 {
    if func.flags.contains(FuncFlags::LITERAL) { ONLY_CALL_BUDGET } else { BUDGET }
}

/// What callers may inline of a prepared function.
pub fn inline_body(func: &Function) -> Option<InlineBody> {
    let most = most_for(func).max(LOOP_BUDGET);
    if func.values.len() > (most * VALUES_PER_COST) as usize {
        return None;
    }
    let (cost, callees) = measure(func)?;
    let has_only_callees = !func.values.iter().any(|value| matches!(value.op, Op::CallClosure | Op::CallCode));
    let fits = cost <= most_for(func) || cost <= LOOP_BUDGET && has_only_callees;
    fits.then(|| InlineBody { func: func.clone(), cost, callees, has_only_callees, has_hot_caller: false })
}

/// As [`inline_body`], for a function that a hot call reaches.
pub fn hot_inline_body(func: &Function) -> Option<InlineBody> {
    let large = || {
        let (cost, callees) = measure(func).filter(|_| func.values.len() <= MOST_HOT_VALUES)?;
        Some(InlineBody { func: func.clone(), cost, callees, has_only_callees: false, has_hot_caller: true })
    };
    Some(InlineBody { has_hot_caller: true, ..inline_body(func).or_else(large)? })
}

/// A function's own cost, and its direct callees. `None` if it needs a frame of its own.
pub(super) fn measure(func: &Function) -> Option<(u32, Vec<Symbol>)> {
    if func.flags.intersects(FuncFlags::NO_INLINE | FuncFlags::ABI_WRAPPER | FuncFlags::PACKAGE_INIT)
        || func.slots.iter().any(|slot| slot.kind == SlotKind::Pinned)
    {
        return None;
    }
    if func.flags.contains(FuncFlags::ONE_ACCESS) {
        return Some((weight(Op::Store), Vec::new()));
    }
    let (mut cost, mut callees, mut by_node) = (0, Vec::new(), Vec::new());
    for value in func.listed().map(|value| &func[value]) {
        let is_helper = |flags: CallFlags| flags.contains(CallFlags::NO_INLINE);
        match (value.op, value.call_info()) {
            (Op::Recoverable | Op::CallerPc | Op::CallerSp, _) => return None,
            (_, Some(call)) if call.flags.contains(CallFlags::DEFER) => return None,
            // Calls of the runtime stand for operators.
            (_, Some(call))
                if is_helper(call.flags) && call.callee.is_some_and(|it| it.name().starts_with(names::RUNTIME)) =>
            {
                by_node.push((value.pos.node, 2));
            }
            (Op::Call, Some(call)) if !is_helper(call.flags) => {
                callees.extend(call.callee);
                cost += 1;
            }
            (Op::CallClosure, _) if is_parameter(func, &func[value.args[0]]) => cost += PARAMETER_CALL_COST,
            (_, Some(_)) => cost += CALL_COST,
            (op, None) => by_node.push((value.pos.node, weight(op))),
        }
    }
    by_node.sort_unstable();
    cost += by_node.chunk_by(|a, b| a.0 == b.0).map(|node| node[node.len() - 1].1).sum::<u32>();
    Some((cost, callees))
}

/// Whether the value is a parameter, or a variable that the function captured.
fn is_parameter(func: &Function, value: &Value) -> bool {
    let is_captured = || func[crate::address::split_offset(func, value.args[0]).0].op == Op::Context;
    value.op == Op::Arg || value.op == Op::Load && is_captured()
}

fn weight(op: Op) -> u32 {
    match op {
        Op::Phi | Op::Pick | Op::EntryMemory | Op::Arg | Op::Context | Op::Const | Op::Addr | Op::SlotAddr => 0,
        Op::OffPtr | Op::Trunc | Op::Hide | Op::PtrToInt | Op::IntToPtr | Op::SlotDef | Op::KeepAlive => 0,
        Op::NilCheck | Op::Length | Op::Jump | Op::Return | Op::Exit | Op::FRounded | Op::Watch => 0,
        Op::Statement | Op::Waypoint => 0,
        Op::If | Op::Not | Op::Neg | Op::ZExt | Op::SExt | Op::Load | Op::Bitcast => 1,
        _ => 2,
    }
}
