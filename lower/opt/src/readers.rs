//! Saves work around the runtime's functions that only read strings: `string(bytes)` needs no copy if nothing else
//! sees the result, and two strings that have just been compared need not be compared again.

use ingot_abi::Runtime;
use ingot_ssa::{Function, Op, ValueId, eliminate_copies};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::edit::memory_of;

const CONVERT: Option<Runtime> = Some(Runtime::BytesToString);
const COMPARE: Option<Runtime> = Some(Runtime::CompareStrings);
/// How many readers may stand between a conversion and the last of its own.
const MOST_READERS: usize = 8;

/// Whether the value is a call that changes no memory.
pub(crate) fn only_reads(func: &Function, call: ValueId) -> bool {
    matches!(func[call].runtime_callee(), COMPARE | Some(Runtime::MemoryEqual))
}

/// Whether the value is a call that neither keeps the strings that it is given nor changes any slice of bytes.
fn is_reader(func: &Function, call: ValueId) -> bool {
    only_reads(func, call)
        || matches!(
            func[call].runtime_callee(),
            Some(Runtime::MapReadString | Runtime::MapGetString | Runtime::MapDeleteString)
        )
}

pub(crate) fn run(func: &mut Function, cx: &Context) {
    // The conversion is what tells the detector that the bytes are read.
    if cx.program.detects_races() {
        return;
    }
    let is_conversion =
        |call: ValueId| func[call].runtime_callee() == CONVERT && func[func[call].args[0]].op == Op::SlotAddr;
    let calls: Vec<_> =
        func.listed().filter(|&call| is_conversion(call) || func[call].runtime_callee() == COMPARE).collect();
    if calls.is_empty() {
        return;
    }
    let is_wanted = |&pick: &ValueId| {
        func[pick].op == Op::Pick && matches!(func[func[pick].args[0]].runtime_callee(), CONVERT | COMPARE)
    };
    let picks: Vec<_> = func.listed().filter(is_wanted).collect();
    let results: FxHashMap<_, _> = picks.iter().map(|&pick| ((func[pick].args[0], func[pick].imm), pick)).collect();
    if results.len() != picks.len() {
        return;
    }
    let other_uses = uses_besides_reading(func);
    for call in calls {
        let [first, second] = [0, 1].map(|number| results.get(&(call, number)).copied());
        let args = func[call].args.clone();
        let is_removed = if func[call].runtime_callee() == COMPARE {
            first.is_some_and(|order| reuse_comparison(func, call, order, &results))
        } else if first.is_none_or(|pointer| other_uses[pointer.index()] == 0) {
            for (pick, with) in [(first, args[1]), (second, args[2])] {
                if let Some(pick) = pick {
                    // The bytes may change while the string is still in scope.
                    func.unbind(|_, value| value == pick);
                    func.replace(pick, with);
                }
            }
            true
        } else {
            false
        };
        if is_removed {
            func.replace(call, memory_of(func, call));
        }
    }
    eliminate_copies(func);
}

/// Each value's uses, but for those of a converted string by readers that run before anything is written.
fn uses_besides_reading(func: &Function) -> Vec<u32> {
    let mut uses = func.use_counts();
    for reader in func.listed().filter(|&call| is_reader(func, call)) {
        let earlier = std::iter::successors(Some(reader), |&call| is_reader(func, call).then(|| memory_of(func, call)));
        let last_write = earlier.take(MOST_READERS).last();
        let is_its_result = |&&arg: &&ValueId| func[arg].op == Op::Pick && Some(func[arg].args[0]) == last_write;
        for arg in func[reader].args.iter().filter(is_its_result) {
            uses[arg.index()] -= 1;
        }
    }
    uses
}

/// If the call before compared the same strings, takes the `order` from that. Says whether it did.
fn reuse_comparison(
    func: &mut Function,
    call: ValueId,
    order: ValueId,
    results: &FxHashMap<(ValueId, i64), ValueId>,
) -> bool {
    let before = memory_of(func, call);
    let Some(&known) = results.get(&(before, 0)).filter(|_| func[before].runtime_callee() == COMPARE) else {
        return false;
    };
    let operands = |call, order: [usize; 4]| order.map(|index| func.arg(call, index));
    let op = match operands(before, [0, 1, 2, 3]) {
        same if same == operands(call, [0, 1, 2, 3]) => Op::Copy,
        swapped if swapped == operands(call, [2, 3, 0, 1]) => Op::Neg,
        _ => return false,
    };
    func.reset(order, op, &[known]);
    true
}
