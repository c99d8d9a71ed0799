//! Turns a loop that tests at its top into a test, and a loop that tests at its bottom.

use ingot_ssa::{BlockId, Function, Op, OpFlags, OpTable, Ty, Value, ValueId, eliminate_copies};
use rustc_hash::FxHashMap;

use super::Loop;
use crate::branches::phi_args;
use crate::variables::Variables;

const MOST_COPIED: usize = 16;

/// The block after the header, if the header is no more than a test.
pub(super) fn first_of_body(func: &Function, each: &Loop) -> Option<BlockId> {
    let header = &func[each.header];
    let [ref tests @ .., end] = header.values[func.phis(each.header).len()..] else { return None };
    let can_copy = |&value: &ValueId| {
        func[value].ty != Ty::Mem && !OpTable::GENERIC.info(func[value].op).flags.contains(OpFlags::FIXED)
    };
    let mut inside = header.succs.iter().copied().filter(|succ| each.blocks.contains(succ));
    let body = inside.next().filter(|&body| body != each.header && func[body].preds.len() == 1)?;
    let is_test = func[end].op == Op::If && tests.len() <= MOST_COPIED && tests.iter().all(can_copy);
    (is_test && inside.next().is_none()).then_some(body)
}

#[derive(Default)]
pub(super) struct Inverter {
    /// The values of the headers that have been copied. Each is a variable, numbered as the value is.
    copied: Vec<ValueId>,
    variables: Variables,
}

impl Inverter {
    /// Gives a new block that runs once, between the copy of the test and the loop. The header keeps its way in,
    /// from a block that nothing reaches, until [`Inverter::finish`].
    pub(super) fn invert(&mut self, func: &mut Function, each: &Loop, preheader: BlockId) -> BlockId {
        let header = each.header;
        let (guard, landing, stub) = (func.add_block(), func.add_block(), func.add_block());
        let pos = func[func.terminator(header)].pos;
        func[preheader].succs[0] = guard;
        func[guard].preds.push(preheader);
        func[header].preds[each.entry] = stub;
        func[stub].succs.push(header);
        func.append(stub, pos, Op::Jump, Ty::Void, &[]);

        let mut copies: FxHashMap<ValueId, ValueId> = FxHashMap::default();
        for value in func[header].values.clone() {
            let copy = if func[value].op == Op::Phi {
                func[value].args[each.entry]
            } else {
                let args = func[value].args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
                func.values.push(Value { block: guard, args, ..func[value] });
                let copy = ValueId(func.values.len() as u32 - 1);
                func[guard].values.push(copy);
                copy
            };
            copies.insert(value, copy);
            // Through a value of the guard's own, so that the first value is mended if another header made it.
            let (ty, end) = (func[value].ty, func[guard].values.len());
            if ty != Ty::Void {
                let own = func.create(guard, pos, Op::Copy, ty, &[copy]);
                func[guard].values.insert(end, own);
                self.copied.push(value);
                self.variables.write(header, value.0, value);
                self.variables.write(guard, value.0, own);
            }
        }
        func[guard].likely = func[header].likely;
        for (succ, to) in func[header].succs.clone().into_iter().enumerate() {
            let mut args = phi_args(func, header, succ).into_iter();
            if each.blocks.contains(&to) {
                func.add_edge(guard, landing);
                func.append(landing, pos, Op::Jump, Ty::Void, &[]);
                func.add_edge(landing, to);
            } else {
                func.add_edge(guard, to);
            }
            func.edit_phis(to, |operands| operands.extend(args.next()));
        }
        landing
    }

    /// Points each use of a header's value at whichever of its versions reaches it.
    pub(super) fn finish(self, func: &mut Function) {
        if !self.copied.is_empty() {
            self.variables.mend(func, &self.copied);
            eliminate_copies(func);
        }
    }
}
