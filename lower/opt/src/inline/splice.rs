//! Copies a callee's body in the place of one call.

use std::ops::Range;

use ingot_abi::Runtime;
use ingot_ssa::{
    Args, Aux, Block, BlockId, CallFlags, CallInfo, FuncFlags, Function, InlineFrame, Intern, Op, Param, Pos, Slot,
    SlotId, SlotKind, Ty, Value, ValueId,
};

use crate::edit::Cursor;

pub(super) struct Spliced {
    /// The copies of the callee's blocks.
    pub blocks: Range<u32>,
    /// Where the caller goes on. It has no terminator yet.
    pub after: BlockId,
    pub results: Args,
}

fn scalars(params: &[Param]) -> impl Iterator<Item = Ty> + '_ {
    params.iter().flat_map(|param| param.parts.iter().flatten().map(|part| part.ty))
}

/// Whether the call passes just what the callee takes. Through `go:linkname` or `unsafe` it need not.
pub(super) fn fits(func: &Function, call: ValueId, callee: &Function) -> bool {
    let Some(info) = func[call].call_info() else { return false };
    let alike = |ours: &[Param], theirs: &[Param]| {
        let is_same = |(a, b): (&Param, &Param)| a.parts == b.parts && a.layout.size == b.layout.size;
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same)
    };
    let (ours, theirs) = (&info.signature, &callee.signature);
    let has_context = func[call].op == Op::CallClosure || !callee.values.iter().any(|value| value.op == Op::Context);
    has_context && (ours == theirs || alike(&ours.params, &theirs.params) && alike(&ours.results, &theirs.results))
}

/// `call` belongs to an unfinished block that does not list it. It becomes a copy of the memory after the body.
pub(super) fn splice(func: &mut Function, call: ValueId, callee: &Function) -> Spliced {
    let Value { block, pos, op, args, aux, .. } = func[call].clone();
    let first_slot = func.slots.len() as u32;
    func.slots.extend(callee.slots.iter().map(|&slot| Slot { kind: SlotKind::Local, ..slot }));
    let slot_of =
        |kind| callee.slots.iter().position(|slot| slot.kind == kind).map(|at| SlotId(first_slot + at as u32));

    let mut cursor = Cursor { func, block, pos };
    let mut memory = args[args.len() - 1];
    let mut operands = args.iter().copied();
    let context = if op == Op::CallClosure { operands.next() } else { None };
    let mut params = Vec::new();
    for (param, index) in callee.signature.params.iter().zip(0..) {
        if let Some(parts) = &param.parts {
            params.extend(operands.by_ref().take(parts.len()));
        } else if let (Some(from), Some(slot)) = (operands.next(), slot_of(SlotKind::Param(index))) {
            let (to, defined) = (cursor.slot_address(slot), cursor.define_slot(slot, memory));
            memory = cursor.bulk(Op::Move, param.layout, &[to, from, defined]);
        }
    }
    cursor.value(Op::Jump, Ty::Void, &[]);

    func.inlined.push(InlineFrame { callee: callee.symbol, flags: callee.flags, call: pos });
    func.markers.extend(&callee.markers);
    let (first_value, is_wrapper) = (func.values.len(), callee.flags.contains(FuncFlags::WRAPPER));
    let blocks = copy_body(func, callee, first_slot);
    func.add_edge(block, BlockId(blocks.start));
    let after = func.add_block();
    let types = scalars(&callee.signature.results).chain([Ty::Mem]);
    let mut results: Args = types.map(|ty| func.append(after, pos, Op::Phi, ty, &[])).collect();
    for id in (first_value..first_value + callee.values.len()).map(|index| ValueId(index as u32)) {
        match (func[id].op, context) {
            (Op::EntryMemory, _) => func.replace(id, memory),
            (Op::Arg, _) => func.replace(id, params[func[id].imm as usize]),
            (Op::Context, Some(closure)) => func.replace(id, closure),
            (Op::Return, _) => {
                for (&phi, value) in results.iter().zip(std::mem::take(&mut func[id].args)) {
                    func[phi].args.push(value);
                }
                func[id].op = Op::Jump;
                func.add_edge(func[id].block, after);
            }
            // The runtime finds the method's name in that of the frame, so the wrapper itself must panic.
            (Op::Call, _) if is_wrapper && func[id].runtime_callee() == Some(Runtime::PanicWrap) => {
                let before = func[id].args[0];
                func[id].args = args[..args.len() - 1].iter().copied().chain([before]).collect();
                (func[id].op, func[id].pos, func[id].aux) = (op, pos, panicking(aux));
            }
            _ => {}
        }
    }
    if func[after].preds.len() == 1 {
        results.iter().for_each(|&phi| func[phi].op = Op::Copy);
    }

    let mut cursor = Cursor { func, block: after, pos };
    let mut memory = results.pop().expect("the last phi is the memory");
    let by_address = callee.signature.results.iter().zip(0..).filter(|(result, _)| result.parts.is_none());
    for ((result, index), to) in by_address.zip(operands) {
        let Some(slot) = slot_of(SlotKind::Result(index)) else { continue };
        // The destination was defined before the call, but must not seem alive during the body's own calls.
        let home = &cursor.func[cursor.func.resolve(to)];
        let is_whole = |&slot: &SlotId| home.op == Op::SlotAddr && cursor.func[slot].layout.size == result.layout.size;
        if let Some(whole) = home.slot().filter(is_whole).filter(|&slot| cursor.func[slot].kind != SlotKind::Pinned) {
            memory = cursor.define_slot(whole, memory);
        }
        let from = cursor.slot_address(slot);
        memory = cursor.bulk(Op::Move, result.layout, &[to, from, memory]);
    }
    func.replace(call, memory);
    Spliced { blocks, after, results }
}

/// For the same call, where it is known to panic at once.
fn panicking(call: Aux) -> Aux {
    let Aux::Call(info) = call else { unreachable!("a call has its description") };
    let flags = CallFlags::NO_INLINE | CallFlags::NO_RETURN;
    Aux::Call(Intern::new(CallInfo { flags, leaks: Some(Box::default()), ..(*info).clone() }))
}

/// Appends the blocks and values of a compact function, as part of the newest inline frame.
fn copy_body(func: &mut Function, callee: &Function, first_slot: u32) -> Range<u32> {
    let (first_value, first_block) = (func.values.len() as u32, func.blocks.len() as u32);
    let frame = func.inlined.len() as u32;
    let value_id = |value: &ValueId| ValueId(first_value + value.0);
    let block_id = |block: &BlockId| BlockId(first_block + block.0);
    func.values.extend(callee.values.iter().map(|value| Value {
        block: block_id(&value.block),
        pos: Pos { frame, ..value.pos },
        args: value.args.iter().map(value_id).collect(),
        aux: value.slot().map_or(value.aux, |slot| Aux::Slot(SlotId(first_slot + slot.0))),
        ..*value
    }));
    func.blocks.extend(callee.blocks.iter().map(|block| Block {
        values: block.values.iter().map(value_id).collect(),
        preds: block.preds.iter().map(block_id).collect(),
        succs: block.succs.iter().map(block_id).collect(),
        likely: block.likely,
    }));
    func.take_over_bindings(callee, first_value);
    first_block..func.blocks.len() as u32
}
