//! Tells the collector which words of the frame hold live pointers at each call.
//!
//! A slot is live from its `SlotDef` to the last mention of it. After that the collector reaches it only through
//! pointers, as a stack object. A slot that may be mentioned before any `SlotDef` is cleared on entry.

use ingot_abi::WORD;
use ingot_ssa::{Aux, Function, Op, SlotId, SlotKind, Ty};
use rustc_hash::FxHashMap;

use super::allocate::Loc;
use super::frame::{FrameLayout, mentioned_slots};
use super::liveness::{Lists, Liveness, SparseSet, Spread};
use super::program::{Node, Program, Var};
use crate::abi::Assignment;
use crate::funcdata::{mark, mark_params, pointer_maps, pointer_words};
use crate::{Machine, StackObject};

pub(super) struct StackMaps {
    pub args: Vec<u8>,
    pub locals: Vec<u8>,
    /// By place, for calls.
    pub at_call: Vec<i32>,
    /// For a failed check, after which only deferred calls can look at the frame.
    pub at_panic: i32,
    pub objects: Vec<StackObject>,
    /// Offsets and sizes.
    pub cleared_on_entry: Vec<(i64, i64)>,
    /// How many words a map of the arguments has, and one of the locals.
    words: [u32; 2],
}

/// The distinct maps so far. Each is the arguments' bits, then the locals'.
struct MapTable<'a> {
    func: &'a Function,
    frame: &'a FrameLayout,
    args_bytes: usize,
    always: Vec<u8>,
    bits: Vec<u8>,
    numbers: FxHashMap<Box<[u8]>, i32>,
}

impl MapTable<'_> {
    fn mark_word(&mut self, offset: i64) {
        let word = match offset - self.frame.args {
            within @ 0.. => within / WORD as i64,
            _ => 8 * self.args_bytes as i64 + (offset - self.frame.pointers.start) / WORD as i64,
        };
        mark(&mut self.bits, word as u64);
    }

    fn mark_slot(&mut self, slot: SlotId) {
        let (start, func) = (self.frame.slot(slot), self.func);
        for word in pointer_words(&func[slot].layout) {
            self.mark_word(start + (WORD * word) as i64);
        }
    }

    /// Numbers the map that has been marked, and starts the next.
    fn close(&mut self) -> i32 {
        let next = self.numbers.len() as i32;
        let number = self.numbers.get(&self.bits[..]).copied().unwrap_or(next);
        if number == next {
            self.numbers.insert(self.bits[..].into(), next);
        }
        self.bits.copy_from_slice(&self.always);
        number
    }
}

/// Which slots with pointers each instruction needs or kills.
struct SlotUses<'a> {
    func: &'a Function,
    program: &'a Program,
    results: Vec<SlotId>,
}

impl SlotUses<'_> {
    fn is_tracked(&self, slot: SlotId) -> bool {
        self.func[slot].layout.has_pointers() && self.func[slot].kind != SlotKind::Pinned
    }

    fn killed(&self, node: &Node) -> Option<SlotId> {
        match (node.op, self.func[node.value].aux) {
            (Op::SlotDef, Aux::Slot(slot)) if self.is_tracked(slot) => Some(slot),
            _ => None,
        }
    }

    fn needed<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = SlotId> + 'a {
        let results = if node.op == Op::Return { &self.results[..] } else { &[] };
        let mentioned = mentioned_slots(self.program, node).map(|(slot, _)| slot);
        mentioned.chain(results.iter().copied()).filter(|&slot| self.is_tracked(slot))
    }

    fn live_in(&self, liveness: &Liveness) -> Lists {
        let mut events = Vec::new();
        if self.func.slots.iter().any(|slot| slot.layout.has_pointers()) {
            for (node, place) in self.program.nodes.iter().zip(0..) {
                events.extend(self.needed(node).chain(self.killed(node)).map(|slot| (slot.0, place)));
            }
        }
        let events = Lists::new(self.func.slots.len(), &events);
        let mut spread = Spread::new(self.program);
        let block_of = |place: &u32| liveness.block_of[*place as usize];
        let kills = |place: &u32| self.program.nodes[*place as usize].op == Op::SlotDef;
        for slot in 0..self.func.slots.len() as u32 {
            let places = events.get(slot as usize);
            places.iter().filter(|place| kills(place)).for_each(|place| spread.defined_in(slot, block_of(place)));
            for in_block in places.chunk_by(|a, b| block_of(a) == block_of(b)).filter(|places| !kills(&places[0])) {
                spread.live_into(slot, block_of(&in_block[0]));
            }
        }
        spread.finish()
    }
}

impl StackMaps {
    /// Whether the word at this offset in the frame stays a valid pointer during the call at `place`.
    pub(super) fn keeps(&self, frame: &FrameLayout, place: u32, offset: i64) -> bool {
        let (maps, words, start) = match offset >= frame.args {
            true => (&self.args, self.words[0], frame.args),
            false => (&self.locals, self.words[1], frame.pointers.start),
        };
        let word = u32::try_from((offset - start).div_euclid(WORD as i64)).ok().filter(|&word| word < words);
        // Two counts come before the maps.
        let map = 8 + self.at_call[place as usize] as usize * words.div_ceil(8) as usize;
        word.is_some_and(|word| maps[map + word as usize / 8] >> (word % 8) & 1 != 0)
    }

    pub(super) fn new(
        func: &Function,
        program: &Program,
        liveness: &Liveness,
        frame: &FrameLayout,
        abi: &Assignment,
        machine: &Machine,
    ) -> Self {
        let placed = || (0..func.slots.len() as u32).map(SlotId).filter(|slot| frame.slots[slot.index()].is_some());
        let results = placed().filter(|&slot| matches!(func[slot].kind, SlotKind::Result(_))).collect();
        let slot_uses = SlotUses { func, program, results };
        let slots_in = slot_uses.live_in(liveness);

        let signature = &func.signature;
        let has_pointers = signature.params.iter().chain(&signature.results).any(|param| param.layout.has_pointers());
        let args_words = if has_pointers { frame.frame.args_size / WORD as u32 } else { 0 };
        let locals_words = ((frame.pointers.end - frame.pointers.start) / WORD as i64) as u32;
        let args_bytes = args_words.div_ceil(8) as usize;
        let bits = vec![0; args_bytes + locals_words.div_ceil(8) as usize];
        let mut table = MapTable { func, frame, args_bytes, always: bits.clone(), bits, numbers: FxHashMap::default() };
        mark_params(&mut table.bits, &signature.params, &abi.params.offsets);
        table.close();
        let pinned = || placed().filter(|&slot| func[slot].kind == SlotKind::Pinned);
        pinned().for_each(|slot| table.mark_slot(slot));
        table.always = table.bits.clone();

        let at_call = number_calls(&mut table, &slot_uses, &slots_in, liveness);
        let panics = program.nodes.iter().any(|node| matches!(node.op, Op::Check | Op::CheckBounds));
        let at_panic = if panics { table.close() } else { -1 };
        let mut maps: Vec<_> = table.numbers.into_iter().collect();
        maps.sort_unstable_by_key(|map| map.1);

        let unwritten = slots_in.get(0).iter().map(|&slot| SlotId(slot));
        let unwritten = unwritten.filter(|&slot| !matches!(func[slot].kind, SlotKind::Param(_)));
        let extents = unwritten.chain(pinned()).map(|slot| (frame.slot(slot), func[slot].layout.size));
        Self {
            args: pointer_maps(args_words, maps.iter().map(|map| &map.0[..args_bytes]), machine.big_endian),
            locals: pointer_maps(locals_words, maps.iter().map(|map| &map.0[args_bytes..]), machine.big_endian),
            at_call,
            at_panic,
            words: [args_words, locals_words],
            objects: stack_objects(func, program, frame),
            cleared_on_entry: merge_extents(
                extents.map(|(at, size)| (at, size.next_multiple_of(WORD) as i64)).collect(),
            ),
        }
    }
}

fn number_calls(table: &mut MapTable, slot_uses: &SlotUses, slots_in: &Lists, liveness: &Liveness) -> Vec<i32> {
    let program = slot_uses.program;
    let mut at_call = vec![-1; program.nodes.len()];
    let mut vars = SparseSet::new(program.vars.len());
    let mut slots = SparseSet::new(table.func.slots.len());
    let is_pointer = |&var: &u32| program.vars[var as usize].ty == Ty::Ptr && !program.vars[var as usize].is_remade();
    for (number, block) in program.blocks.iter().enumerate() {
        let Some(first_call) = block.nodes.clone().find(|&place| program.nodes[place as usize].is_call) else {
            continue;
        };
        vars.clear();
        slots.clear();
        for var in liveness.live_out(program, number).filter(is_pointer) {
            vars.insert(var);
        }
        for &slot in block.succs.iter().flat_map(|&succ| slots_in.get(succ as usize)) {
            slots.insert(slot);
        }
        for place in (first_call..block.nodes.end).rev() {
            let node = &program.nodes[place as usize];
            for def in program.defs_of(node).iter().filter(|def| def.var != Var::NONE) {
                vars.remove(def.var.0);
            }
            if node.is_call {
                vars.members().iter().for_each(|&var| table.mark_word(table.frame.offset_of(Loc::Home(Var(var)))));
                slots.members().iter().for_each(|&slot| table.mark_slot(SlotId(slot)));
                at_call[place as usize] = table.close();
            }
            for var in program.uses_of(node).iter().map(|used| used.var.0).filter(is_pointer) {
                vars.insert(var);
            }
            if let Some(slot) = slot_uses.killed(node) {
                slots.remove(slot.0);
            }
            for slot in slot_uses.needed(node) {
                slots.insert(slot.0);
            }
        }
    }
    at_call
}

fn stack_objects(func: &Function, program: &Program, frame: &FrameLayout) -> Vec<StackObject> {
    if !func.slots.iter().any(|slot| slot.layout.has_pointers()) {
        return Vec::new();
    }
    let mentions = program.nodes.iter().flat_map(|node| mentioned_slots(program, node));
    let taken = mentions.filter(|&(slot, is_taken)| is_taken && func[slot].layout.has_pointers());
    let mut objects: Vec<_> = taken
        .map(|(slot, _)| {
            let at = frame.slot(slot);
            let from = if at >= frame.args { frame.args } else { frame.pointers.end };
            StackObject { offset: (at - from) as i32, layout: func[slot].layout }
        })
        .collect();
    objects.sort_by_key(|object| object.offset);
    objects.dedup_by_key(|object| object.offset);
    objects
}

fn merge_extents(mut extents: Vec<(i64, i64)>) -> Vec<(i64, i64)> {
    extents.retain(|extent| extent.1 > 0);
    extents.sort_unstable();
    extents.dedup_by(|next, last| {
        let touches = last.0 + last.1 == next.0;
        last.1 += if touches { next.1 } else { 0 };
        touches
    });
    extents
}
