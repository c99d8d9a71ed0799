//! Notes what the runtime's rules on write barriers ask about one of its functions.

use ingot_abi::{Runtime, runtime};
use ingot_ssa::{Aux, CallInfo, FuncFlags, Function, Op, Pos, Symbol, SymbolKind, Value, ValueId};

use super::cursor::{slot_place, split_address};
use crate::table::{BARRIER, BULK_BARRIER};

#[derive(Clone, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct BarrierFacts {
    /// Where it first needs a write barrier.
    pub first: Option<Pos>,
    /// The functions that it runs on the system stack, which count as its callees.
    pub on_system_stack: Vec<Symbol>,
}

/// For a function that has its barriers, and whose calls are not expanded yet. Outside the runtime there are none.
pub(super) fn barrier_facts(func: &Function) -> BarrierFacts {
    if !func.flags.contains(FuncFlags::RUNTIME) {
        return BarrierFacts::default();
    }
    // The runtime's own calls of these have other descriptions, and are its own business.
    let in_bulk = [Runtime::CopyPointers, Runtime::ClearPointers].map(|it| Aux::Call(CallInfo::of_runtime(it)));
    let is_barrier = |value: &&Value| matches!(value.op, BARRIER | BULK_BARRIER) || in_bulk.contains(&value.aux);
    let switches = |&call: &ValueId| {
        func[call].call_info().and_then(|info| info.callee).is_some_and(|it| it.name() == runtime::SWITCH_STACK)
    };
    BarrierFacts {
        first: func.listed().map(|value| &func[value]).find(is_barrier).map(|value| value.pos),
        on_system_stack: func.listed().filter(switches).flat_map(|call| code_behind(func, call)).collect(),
    }
}

/// The code of the func value that a call is given: a static one, or one that was last made in that part of the frame.
fn code_behind(func: &Function, call: ValueId) -> Option<Symbol> {
    let closure = func.arg(call, 0);
    if func[closure].op == Op::Addr {
        return func[closure].symbol()?.name().strip_suffix("·f").map(Symbol::func);
    }
    let place = slot_place(func, closure)?;
    let stored_code = |store: ValueId| {
        let is_there = func[store].op == Op::Store && slot_place(func, func[store].args[0]) == Some(place);
        let word = &func[split_address(func, *func[store].args.get(1).filter(|_| is_there)?).0];
        word.symbol().filter(|code| word.op == Op::Addr && matches!(code.kind(), SymbolKind::Func(_)))
    };
    let block = &func[func[call].block].values;
    let earlier = block.iter().copied().rev().skip_while(|&value| value != call);
    earlier.chain(func.listed()).find_map(stored_code)
}
