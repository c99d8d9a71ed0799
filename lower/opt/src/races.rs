//! Turns what lowering has noted for the race detector into calls of it.
//!
//! None of these calls can move the stack or let the collector run, so one may stand between any two operations.

use ingot_abi::race;
use ingot_ssa::{
    Aux, CallFlags, CallInfo, Function, Intern, Op, Signature, Symbol, SymbolKind, Ty, ValueId, Watch, eliminate_copies,
};

use crate::allocators::param;
use crate::context::Context;
use crate::edit::{memory_of, relist};

pub(crate) fn run(func: &mut Function, cx: &Context) {
    if !cx.program.detects_races() {
        return;
    }
    let watches: Vec<ValueId> = func.listed().filter(|&value| func[value].op == Op::Watch).collect();
    let (entries, mut accesses): (Vec<_>, Vec<_>) =
        watches.iter().partition(|&&it| matches!(Watch::of(func[it].imm), Watch::Enter | Watch::EnterQuietly));
    let entry: Option<ValueId> = entries.into_iter().find(|&it: &ValueId| func[it].pos.frame == 0);
    accesses.retain(|&access| entry.is_some() && may_be_shared(func, func.arg(access, 0)));
    let entry =
        entry.filter(|&entry| !accesses.is_empty() || Watch::of(func[entry].imm) == Watch::Enter && calls(func));

    for access in accesses {
        let (args, watch) = (func[access].args.clone(), Watch::of(func[access].imm));
        let is_write = usize::from(matches!(watch, Watch::Write | Watch::WriteRange));
        match watch {
            Watch::Read | Watch::Write => turn_into_call(func, access, race::ACCESS[is_write], &[args[0], args[2]]),
            _ => turn_into_call(func, access, race::RANGE_ACCESS[is_write], &args),
        }
    }
    if let Some(entry) = entry {
        report_frame(func, entry);
    }
    for watch in watches {
        if func[watch].op == Op::Watch {
            func.replace(watch, memory_of(func, watch));
        }
    }
    eliminate_copies(func);
}

/// No other goroutine can write to this function's frame, to a constant or to a closure.
fn may_be_shared(func: &Function, mut address: ValueId) -> bool {
    while matches!(func[address].op, Op::OffPtr | Op::AddPtr) {
        address = func.arg(address, 0);
    }
    match func[address].op {
        Op::SlotAddr | Op::Context => false,
        Op::Addr => func[address].symbol().is_some_and(|symbol| symbol.kind() == SymbolKind::Variable),
        _ => true,
    }
}

fn calls(func: &Function) -> bool {
    func.listed().any(|value| func[value].call_info().is_some())
}

/// The detector keeps its own stack of return addresses.
fn report_frame(func: &mut Function, entry: ValueId) {
    for block in func.block_ids() {
        relist(func, block, |cursor, value| {
            if value == entry {
                let args = [cursor.value(Op::CallerPc, Ty::I64, &[]), memory_of(cursor.func, value)];
                turn_into_call(cursor.func, value, race::ENTER, &args);
            } else if cursor.func[value].op == Op::Return {
                let (memory, exit) = (memory_of(cursor.func, value), cursor.value(Op::Call, Ty::Mem, &[]));
                turn_into_call(cursor.func, exit, race::EXIT, &[memory]);
                *cursor.func[value].args.last_mut().expect("a return takes memory") = exit;
            }
            true
        });
    }
}

/// The last of `args` is memory.
fn turn_into_call(func: &mut Function, value: ValueId, callee: &str, args: &[ValueId]) {
    let params = args[..args.len() - 1].iter().map(|&arg| param(&[func[arg].ty])).collect();
    let signature = Intern::new(Signature { params, results: Vec::new() });
    let (callee, leaks) = (Some(Symbol::func(callee)), Some(Box::default()));
    func.reset(value, Op::Call, args);
    func[value].aux = Aux::Call(Intern::new(CallInfo { callee, signature, leaks, flags: CallFlags::NO_INLINE }));
}
