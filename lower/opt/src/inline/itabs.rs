//! Answers assertions to an interface whose dynamic type has become known, so that calls through it can be direct.

use ingot_ssa::{Aux, CallFlags, Function, Op, ValueId};
use rustc_hash::FxHashMap;

use crate::Program;
use crate::address::known_symbol;
use crate::edit::memory_of;

/// Replaces the [`CallFlags::ASKS_ITAB`] calls that have an answer, or if this is the `last_time`, all of them.
/// Says whether there were any.
pub(super) fn settle(func: &mut Function, program: &dyn Program, last_time: bool) -> bool {
    let asks = |&value: &ValueId| func[value].call_info().is_some_and(|info| info.flags.contains(CallFlags::ASKS_ITAB));
    let answer = |call: ValueId| {
        let [concrete, interface] = [0, 1].map(|index| known_symbol(func, func.arg(call, index), program));
        let itab = concrete.zip(interface).and_then(|(concrete, interface)| program.itab(concrete, interface));
        (itab.is_some() || last_time).then_some((call, itab))
    };
    let answers: FxHashMap<_, _> = func.listed().filter(asks).filter_map(answer).collect();
    if answers.is_empty() {
        return false;
    }
    for value in func.listed().collect::<Vec<_>>() {
        let itab = func[value].args.first().and_then(|call| answers.get(call)).filter(|_| func[value].op == Op::Pick);
        match (itab, func[value].imm) {
            (Some(&Some(itab)), 0) => {
                func.reset(value, Op::Addr, &[]);
                func[value].aux = Aux::Symbol(itab);
            }
            (Some(itab), _) => {
                func.reset(value, Op::Const, &[]);
                func[value].imm = itab.is_some().into();
            }
            (None, _) if answers.contains_key(&value) => func.replace(value, memory_of(func, value)),
            (None, _) => {}
        }
    }
    true
}
