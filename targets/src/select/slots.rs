//! Makes sure that the collector never reads an unwritten word of a slot.
//!
//! A slot may be in a stack map from its `SlotDef` on. The optimizer may have dropped the store to a field that
//! nothing reads, so a slot whose pointers are not all written by the next call or jump is cleared first.

use ingot_abi::WORD;
use ingot_ssa::{Aux, Function, Op, SlotId, Ty, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{rewrite, slot_place};
use crate::funcdata::pointer_words;

struct Unfinished {
    definition: ValueId,
    /// By word.
    is_missing: Vec<bool>,
}

pub(super) fn complete_definitions(func: &mut Function) {
    if !func.slots.iter().any(|slot| slot.layout.has_pointers()) {
        return;
    }
    let mut incomplete = FxHashSet::default();
    let mut open: FxHashMap<SlotId, Unfinished> = FxHashMap::default();
    for block in &func.blocks {
        for (index, &id) in block.values.iter().enumerate() {
            let value = &func[id];
            let written = match (value.op, value.aux) {
                (Op::SlotDef, Aux::Slot(slot)) if func[slot].layout.has_pointers() => {
                    let layout = &func[slot].layout;
                    let mut is_missing = vec![false; (layout.pointer_bytes.min(1 << 30) / WORD) as usize];
                    pointer_words(layout).for_each(|word| is_missing[word as usize] = true);
                    open.insert(slot, Unfinished { definition: id, is_missing });
                    continue;
                }
                _ if open.is_empty() => continue,
                (Op::Store, _) if u64::from(func[value.args[1]].ty.size()) == WORD => WORD,
                (Op::Zero | Op::Move, Aux::Layout(layout)) => layout.size,
                (_, aux) => {
                    if matches!(aux, Aux::Call(_)) || index + 1 == block.values.len() {
                        let unfinished = open.drain().filter(|(_, slot)| slot.is_missing.contains(&true));
                        incomplete.extend(unfinished.map(|(_, slot)| slot.definition));
                    }
                    continue;
                }
            };
            if let Some((slot, offset @ 0..)) = slot_place(func, value.args[0])
                && let Some(slot) = open.get_mut(&slot)
            {
                let first = (offset as u64).div_ceil(WORD) as usize;
                let end = ((offset as u64 + written) / WORD) as usize;
                slot.is_missing.iter_mut().take(end).skip(first).for_each(|word| *word = false);
            }
        }
    }
    if incomplete.is_empty() {
        return;
    }
    rewrite(
        func,
        |value| value.op == Op::SlotDef,
        |cursor, id| {
            if let (true, Aux::Slot(slot)) = (incomplete.contains(&id), cursor.func[id].aux) {
                let definition = cursor.func[id].clone();
                let memory = cursor.add_value(definition.clone());
                let args = [cursor.slot_address(slot, 0), memory][..].into();
                let aux = Aux::Layout(cursor.func[slot].layout);
                cursor.func[id] = Value { op: Op::Zero, ty: Ty::Mem, args, aux, ..definition };
            }
            cursor.keep(id);
        },
    );
}
