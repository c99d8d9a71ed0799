//! Marks hot calls for the inliner, and makes a hot indirect call direct for its usual callee.
//!
//! Each of the profile's calls is taken for the nearest one that it could be, so most edits change no decision.

use ingot_ssa::{Aux, CallFlags, CallInfo, Function, Intern, Op, Symbol, Ty, Value, ValueId, compact};

use super::{Samples, Target};
use crate::branches;
use crate::edit::{Cursor, memory_of};

/// An indirect call further than this from the profile's line is more likely another one.
const MOST_DRIFT: u64 = 3;

pub(super) fn mark_hot(func: &mut Function, samples: &dyn Samples) {
    let is_open = |info: &CallInfo| !info.flags.contains(CallFlags::NO_INLINE);
    let describe = |call: ValueId| Some((call, func[call].call_info().filter(|it| is_open(it))?, func[call].op));
    let calls: Vec<_> = func.listed().filter_map(describe).collect();
    let mut guesses: Vec<(ValueId, Symbol)> = Vec::new();
    for (line, name) in samples.hot_calls() {
        let distance = |call: ValueId| samples.line(func[call].pos).abs_diff(*line);
        let direct = calls.iter().filter(|it| it.1.callee.is_some_and(|callee| samples.is_named(callee, name)));
        let direct: Vec<_> = direct.map(|&(call, info, _)| (distance(call), call, info)).collect();
        if let Some(least) = direct.iter().map(|it| it.0).min() {
            for (_, call, info) in direct.into_iter().filter(|it| it.0 == least) {
                func[call].aux = hot(info, info.callee);
            }
            continue;
        }
        let mut near = calls.iter().filter(|it| it.1.callee.is_none() && distance(it.0) <= MOST_DRIFT).peekable();
        let Some(target) = near.peek().and_then(|_| samples.target(name)) else { continue };
        let nearest = near.filter(|it| could_reach(it.2, it.1, &target)).min_by_key(|it| distance(it.0));
        if let Some(&(call, ..)) = nearest.filter(|it| guesses.iter().all(|guess| guess.0 != it.0)) {
            guesses.push((call, target.code));
        }
    }
    for &(call, code) in &guesses {
        try_first(func, call, code);
    }
    if !guesses.is_empty() {
        branches::tidy(func);
        compact(func);
    }
}

fn hot(info: &CallInfo, callee: Option<Symbol>) -> Aux {
    Aux::Call(Intern::new(CallInfo { callee, flags: info.flags | CallFlags::HOT, ..info.clone() }))
}

fn could_reach(op: Op, call: &CallInfo, Target { signature, is_method, .. }: &Target) -> bool {
    let receivers = usize::from(*is_method);
    op == if *is_method { Op::CallCode } else { Op::CallClosure }
        && call.signature.params.get(receivers..) == signature.params.get(receivers..)
        && call.signature.results == signature.results
}

/// Calls `code` directly if that is where the call leads.
fn try_first(func: &mut Function, call: ValueId, code: Symbol) {
    let indirect = func[call].clone();
    let Value { block, pos, op, .. } = indirect;
    let (Some(info), Some(place)) = (indirect.call_info(), func[block].values.iter().position(|&it| it == call)) else {
        return;
    };
    let is_pick = |&value: &ValueId| func[value].op == Op::Pick && func[value].args[0] == call;
    let (picks, memory): (Vec<_>, _) = (func.listed().filter(is_pick).collect(), memory_of(func, call));
    let rest = func.split_block(block, place);
    let (arms, join) = ([func.add_block(), func.add_block()], func.add_block());

    let mut cursor = Cursor { func, block, pos };
    let actual = if op == Op::CallCode { indirect.args[0] } else { cursor.load(Ty::I64, indirect.args[0], 0, memory) };
    let expected = cursor.value_with(Op::Addr, Ty::I64, &[], 0, Aux::Symbol(code));
    let is_expected = cursor.value(Op::Eq, Ty::Bool, &[actual, expected]);
    cursor.value(Op::If, Ty::Void, &[is_expected]);

    let ways = [(Op::Call, &indirect.args[1..], hot(info, Some(code))), (op, &indirect.args[..], indirect.aux)];
    let [direct, other] = [0, 1].map(|side| {
        let ((op, args, aux), mut cursor) = (ways[side], Cursor { func, block: arms[side], pos });
        let mut results = vec![cursor.value_with(op, Ty::Mem, args, indirect.imm, aux)];
        for &pick in &picks {
            let (ty, number) = (cursor.func[pick].ty, cursor.func[pick].imm);
            results.push(cursor.value_with(Op::Pick, ty, &[results[0]], number, Aux::None));
        }
        cursor.value(Op::Jump, Ty::Void, &[]);
        func.add_edge(block, arms[side]);
        func.add_edge(arms[side], join);
        results
    });
    for ((old, direct), other) in [call].into_iter().chain(picks).zip(direct).zip(other) {
        let merged = func.append(join, pos, Op::Phi, func[old].ty, &[direct, other]);
        func.replace(old, merged);
    }
    func.append(join, pos, Op::Jump, Ty::Void, &[]);
    func.add_edge(join, rest);
}
