//! Puts write barriers before the stores of pointers that may be outside the frame.
//!
//! A barrier is one operation, whose slow path is emitted out of line, so the control flow stays as it is.
//! Neighbouring stores share one. From it to its `BarrierEnd` the goroutine cannot be preempted.

use ingot_abi::{Runtime, WORD};
use ingot_ssa::{Aux, BlockId, CallInfo, Function, Layout, Op, SymbolKind, Ty, ValueId};
use rustc_hash::FxHashSet;

use super::cursor::{Cursor, is_in_frame, split_address};
use crate::funcdata::pointer_words;
use crate::table::{BARRIER, BARRIER_END, BULK_BARRIER};

/// The runtime hands out at most this many entries at once.
const MOST_RECORDS: usize = 8;
/// Bounds the time without preemption, in values.
const LONGEST_RANGE: usize = 48;

/// One pointer that the collector is told of.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Record {
    /// Which of the barrier's operands.
    pub operand: u8,
    /// If present, the pointer is the word at this offset from the operand.
    pub offset: Option<i64>,
}

type Pointer = (ValueId, Option<i64>);

/// The values from `first` to `last` of a block, and the barrier before them.
struct Group {
    first: usize,
    last: usize,
    /// `None` for a block of memory that the runtime goes through.
    pointers: Option<Vec<Pointer>>,
}

/// An object straight from the allocator, which holds nil wherever it has not been written.
struct Fresh {
    base: ValueId,
    written_words: u64,
}

/// Returns the records of each barrier.
pub(super) fn insert(func: &mut Function) -> Vec<Vec<Record>> {
    let mut barriers = Vec::new();
    for block in func.block_ids() {
        let groups = find_groups(func, block);
        if groups.is_empty() {
            continue;
        }
        let (mut cursor, old) = Cursor::open(func, block);
        let mut groups = groups.iter().peekable();
        for (index, id) in old.into_iter().enumerate() {
            let Some(group) = groups.peek().filter(|group| group.first <= index) else {
                cursor.keep(id);
                continue;
            };
            cursor.pos = cursor.func[id].pos;
            if index == group.first {
                let last = cursor.func[id].args.len() - 1;
                let memory = cursor.func[id].args[last];
                cursor.func[id].args[last] = match &group.pointers {
                    Some(pointers) => add_barrier(&mut cursor, pointers, memory, &mut barriers),
                    None => add_bulk_barrier(&mut cursor, id, memory),
                };
            }
            if index == group.last {
                let store = cursor.add_value(cursor.func[id].clone());
                cursor.func.reset(id, BARRIER_END, &[store]);
                groups.next();
            }
            cursor.keep(id);
        }
        cursor.close();
    }
    barriers
}

fn is_made_anywhere(op: Op) -> bool {
    matches!(op, Op::Const | Op::Addr | Op::SlotAddr)
}

fn find_groups(func: &Function, block: BlockId) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut fresh: Option<Fresh> = None;
    // While the last group can grow: the values made since its barrier.
    let mut since: Option<FxHashSet<ValueId>> = None;
    for (index, &id) in func[block].values.iter().enumerate() {
        let value = &func[id];
        let pointers = match (value.op, value.aux) {
            (Op::Store, _) if func[value.args[1]].ty != Ty::Ptr => continue,
            (Op::Store | Op::Zero | Op::Move, _) if is_in_frame(func, value.args[0]) => continue,
            (Op::Store, _) => Some(stored_pointers(func, id, &mut fresh)),
            (Op::Zero | Op::Move, Aux::Layout(layout)) if layout.has_pointers() => {
                block_pointers(func, id, &layout, &mut fresh)
            }
            (Op::Pick, _) if allocates(func, value.args[0]) && func[block].values[index - 1] == value.args[0] => {
                fresh = Some(Fresh { base: id, written_words: 0 });
                continue;
            }
            (Op::SlotDef, _) => continue,
            _ => {
                match (value.ty, &mut since) {
                    (Ty::Mem, _) => (fresh, since) = (None, None),
                    (Ty::Void, _) => since = None,
                    (_, Some(since)) if !is_made_anywhere(value.op) => drop(since.insert(id)),
                    _ => {}
                }
                continue;
            }
        };
        match (pointers, groups.last_mut(), &since) {
            (Some(pointers), ..) if pointers.is_empty() => {}
            // The source of a move must be read where the move is.
            (Some(more), Some(Group { first, last, pointers: Some(pointers) }), Some(since))
                if value.op != Op::Move
                    && index - *first <= LONGEST_RANGE
                    && pointers.len() + more.len() <= MOST_RECORDS
                    && !more.iter().any(|pointer| since.contains(&pointer.0)) =>
            {
                *last = index;
                for pointer in more {
                    if !pointers.contains(&pointer) {
                        pointers.push(pointer);
                    }
                }
            }
            (pointers, ..) => {
                since = pointers.is_some().then(FxHashSet::default);
                groups.push(Group { first: index, last: index, pointers });
            }
        }
    }
    groups
}

fn allocates(func: &Function, call: ValueId) -> bool {
    matches!(func[call].runtime_callee(), Some(Runtime::NewObject | Runtime::MakeSlice))
        || func[call]
            .call_info()
            .and_then(|call| call.callee)
            .is_some_and(|callee| ingot_abi::names::is_sized_allocator(callee.name()))
}

/// Notes a write, and says whether the words were nil until then.
fn overwrites_nil(fresh: &mut Option<Fresh>, base: ValueId, offset: i64, size: u64) -> bool {
    match fresh {
        Some(object) if object.base == base && offset >= 0 && offset as u64 + size <= 64 * WORD => {
            let words = (u64::MAX >> (64 - size.div_ceil(WORD))) << (offset as u64 / WORD);
            let was_nil = object.written_words & words == 0;
            object.written_words |= words;
            was_nil
        }
        _ => {
            *fresh = None;
            false
        }
    }
}

fn stored_pointers(func: &Function, store: ValueId, fresh: &mut Option<Fresh>) -> Vec<Pointer> {
    let (base, offset) = split_address(func, func[store].args[0]);
    let stored = func.arg(store, 1);
    let new = (!is_made_anywhere(func[stored].op) || func[stored].op == Op::Const && func[stored].imm != 0)
        .then_some((stored, None));
    let old = (!overwrites_nil(fresh, base, offset, WORD)).then_some((base, Some(offset)));
    new.into_iter().chain(old).collect()
}

fn block_pointers(func: &Function, id: ValueId, layout: &Layout, fresh: &mut Option<Fresh>) -> Option<Vec<Pointer>> {
    let (base, offset) = split_address(func, func[id].args[0]);
    let old = (!overwrites_nil(fresh, base, offset, layout.pointer_bytes)).then_some((base, offset));
    let new = (func[id].op == Op::Move)
        .then(|| split_address(func, func[id].args[1]))
        .filter(|&(from, _)| !matches!(func[from].aux, Aux::Symbol(symbol) if symbol.kind() == SymbolKind::ReadOnly));
    let words = |(base, offset): (ValueId, i64)| {
        pointer_words(layout).map(move |word| (base, Some(offset.wrapping_add((WORD * word) as i64))))
    };
    let pointers: Vec<_> = new.into_iter().chain(old).flat_map(words).take(MOST_RECORDS + 1).collect();
    let is_small = layout.pointer_bytes <= 512 && pointers.len() <= MOST_RECORDS;
    (is_small || new.or(old).is_none()).then_some(pointers)
}

fn add_barrier(cursor: &mut Cursor, pointers: &[Pointer], memory: ValueId, all: &mut Vec<Vec<Record>>) -> ValueId {
    let mut operands = Vec::new();
    let mut records = Vec::new();
    for &(value, offset) in pointers {
        let operand = operands.iter().position(|&other| other == value).unwrap_or(operands.len());
        if operand == operands.len() {
            operands.push(value);
        }
        records.push(Record { operand: operand as u8, offset });
    }
    for operand in &mut operands {
        if is_made_anywhere(cursor.func[*operand].op) {
            // It may stand below the barrier.
            *operand = cursor.add_value(cursor.func[*operand].clone());
        }
    }
    operands.push(memory);
    all.push(records);
    cursor.add_with(BARRIER, Ty::Mem, &operands, all.len() as i64 - 1, Aux::None)
}

fn add_bulk_barrier(cursor: &mut Cursor, write: ValueId, memory: ValueId) -> ValueId {
    let write = cursor.func[write].clone();
    let Aux::Layout(layout) = write.aux else { unreachable!("a Zero or a Move has a layout") };
    let descriptor = layout.descriptor.expect("a layout with pointers has a descriptor");
    let mut args = write.args.clone();
    args.insert(0, cursor.add_with(Op::Addr, Ty::I64, &[], 0, Aux::Symbol(descriptor)));
    *args.last_mut().expect("it takes memory") = memory;
    let barrier = if write.op == Op::Zero { Runtime::BeforeZero } else { Runtime::BeforeMove };
    cursor.add_with(BULK_BARRIER, Ty::Mem, &args, 0, Aux::Call(CallInfo::of_runtime(barrier)))
}
