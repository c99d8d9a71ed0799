//! Carries out the verdicts: each `Alloc` becomes a slot or a call of the allocator.

use ingot_abi::WORD;
use ingot_ssa::{
    Aux, CallInfo, Function, Intern, OnHeap, Op, Slot, SlotKind, Symbol, Ty, ValueId, eliminate_copies, fold,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::allocators::{NEW_ARRAY, NEW_OBJECT, allocator};
use crate::context::Context;
use crate::edit::{Cursor, holds, memory_of, relist};

pub(super) fn run(func: &mut Function, on_heap: &FxHashSet<ValueId>, cx: &Context) {
    if !holds(func, |op| matches!(op, Op::Alloc | Op::Leak | Op::Hide | Op::CallClosure)) {
        return;
    }
    let mut addresses = FxHashMap::default();
    for block in func.block_ids() {
        relist(func, block, |cursor, value| {
            match cursor.func[value].op {
                Op::Alloc => {
                    addresses.extend(place(cursor, value, on_heap.contains(&value), cx).map(|address| (value, address)))
                }
                Op::Pick => {
                    if let Some(&address) = addresses.get(&cursor.func[value].args[0]) {
                        cursor.func.replace(value, address);
                    }
                }
                Op::Leak => cursor.func.replace(value, memory_of(cursor.func, value)),
                Op::Hide => cursor.func[value].op = Op::Copy,
                // Only this analysis needed to know the callee.
                Op::CallClosure => {
                    if let Some(call) = cursor.func[value].call_info().filter(|call| call.callee.is_some()) {
                        cursor.func[value].aux = Aux::Call(Intern::new(CallInfo { callee: None, ..call.clone() }));
                    }
                }
                _ => {}
            }
            true
        });
    }
    eliminate_copies(func);
}

/// Gives the object's address, unless that is now the result of a call.
fn place(cursor: &mut Cursor, alloc: ValueId, escapes: bool, cx: &Context) -> Option<ValueId> {
    let Aux::Allocation(allocation) = cursor.func[alloc].aux else { return None };
    let mut args = cursor.func[alloc].args.clone();
    let mut memory = args.pop()?;
    let is_box = matches!(allocation.on_heap, OnHeap::Boxed(_));
    let address = if escapes
        && is_box
        && let Some(constant) = constant_box(cursor.func, &args, cx)
    {
        cursor.value_with(Op::Addr, Ty::Ptr, &[], 0, Aux::Symbol(constant))
    } else if escapes {
        let call = match allocation.on_heap {
            OnHeap::New(descriptor) => {
                let (layout, descriptor) =
                    (allocation.layout, cursor.value_with(Op::Addr, Ty::I64, &[], 0, Aux::Symbol(descriptor)));
                let sized = cx.program.release().sized_allocator(layout.size, layout.has_pointers());
                // Those do not tell the race detector of a new object.
                if let Some(name) = sized.filter(|_| !cx.program.detects_races()) {
                    let (size, zeroes) = (cursor.constant(Ty::I64, layout.size as i64), cursor.constant(Ty::Bool, 1));
                    args.extend([size, descriptor, zeroes]);
                    Some(allocator(Symbol::func(name), &[Ty::I64, Ty::I64, Ty::Bool]))
                } else {
                    args.push(descriptor);
                    Some(*NEW_OBJECT)
                }
            }
            OnHeap::Array { elem, count } => {
                let count = cursor.constant(Ty::I64, count as i64);
                args.extend([cursor.value_with(Op::Addr, Ty::I64, &[], 0, Aux::Symbol(elem)), count, count]);
                Some(*NEW_ARRAY)
            }
            OnHeap::Boxed(callee) => {
                Some(allocator(callee, &args.iter().map(|&arg| cursor.func[arg].ty).collect::<Vec<_>>()))
            }
            OnHeap::Scratch { .. } => None,
        };
        if let Some(call) = call {
            args.push(memory);
            cursor.func.reset(alloc, Op::Call, &args);
            cursor.func[alloc].aux = Aux::Call(call);
            return None;
        }
        cursor.constant(Ty::Ptr, 0)
    } else {
        let layout = allocation.layout;
        let slot = cursor.func.add_slot(Slot { layout, kind: SlotKind::Local, name: "" });
        let address = cursor.slot_address(slot);
        memory = cursor.define_slot(slot, memory);
        if allocation.on_heap != (OnHeap::Scratch { zeroed: false }) && args.is_empty() || layout.has_pointers() {
            memory = cursor.bulk(Op::Zero, layout, &[address, memory]);
        }
        for (content, offset) in args.into_iter().zip((0..).step_by(WORD as usize)) {
            memory = cursor.store(address, offset, content, memory);
        }
        address
    };
    cursor.func.replace(alloc, memory);
    Some(address)
}

/// Read-only data for an interface to point to, if inlining has made the contents of its box constant.
fn constant_box(func: &Function, contents: &[ValueId], cx: &Context) -> Option<Symbol> {
    match *contents {
        [number] => {
            let ty = func[number].ty;
            let bits = ty.unsigned(func[func.resolve(number)].constant().or_else(|| fold(func, number))?);
            let mut bytes = bits.to_le_bytes()[..ty.size() as usize].to_vec();
            if cx.options.machine.big_endian {
                bytes.reverse();
            }
            Some(Symbol::constant(&format!("go:box.i{}.{bits:x}", ty.bits()), &bytes))
        }
        [start, len] => {
            let (start, len) = (&func[func.resolve(start)], func[func.resolve(len)].constant()?);
            let bytes = start.symbol().filter(|_| start.op == Op::Addr && start.imm == 0)?;
            (bytes.content()?.len() as i64 == len).then(|| cx.program.string_box(bytes))?
        }
        _ => None,
    }
}
