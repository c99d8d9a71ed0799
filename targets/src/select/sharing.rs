//! Lets locals that are never needed at once be one slot.
//!
//! That keeps frames small, and stack maps too: each call has a bit for every pointer in the frame, so they would grow
//! with the square of a long function. Only a slot whose every access can be seen takes part.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_abi::Role;
use ingot_ssa::{Aux, BlockId, Function, Intern, Layout, Op, SlotId, SlotKind, Value, ValueId};
use rustc_hash::FxHashMap;

/// A smaller variable keeps a place of its own, so that listings can name it.
const LEAST_WORTH_A_NAME: u64 = 64;

#[derive(Clone, Copy)]
struct Access {
    place: u32,
    block: BlockId,
    /// What the slot held before is dead.
    starts_afresh: bool,
}

/// What two slots must have in common. The collector knows one layout for each place in the frame.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    pointers: Option<Intern<Layout>>,
    size: u64,
    name: &'static str,
}

pub(super) fn share(func: &mut Function) {
    if func.slots.iter().filter(|slot| slot.kind == SlotKind::Local).nth(1).is_none() {
        return;
    }
    let survey = Survey::new(func);
    let mut seen = vec![u32::MAX; func.blocks.len()];
    let mut lifetimes: Vec<_> = (0..func.slots.len() as u32)
        .map(SlotId)
        .filter_map(|slot| Some((survey.lifetime(func, slot, &mut seen)?, slot)))
        .collect();
    lifetimes.sort_unstable();

    let mut hosts: Vec<SlotId> = (0..func.slots.len() as u32).map(SlotId).collect();
    let mut in_use: FxHashMap<Class, BinaryHeap<Reverse<(u32, SlotId)>>> = FxHashMap::default();
    for ((first, last), slot) in lifetimes {
        let guest = func[slot];
        let class = Class {
            pointers: guest.layout.has_pointers().then_some(guest.layout),
            size: guest.layout.size.next_power_of_two(),
            name: if guest.layout.size < LEAST_WORTH_A_NAME { guest.name } else { "" },
        };
        let in_use = in_use.entry(class).or_default();
        if let Some(&Reverse((end, host))) = in_use.peek()
            && end < first
        {
            in_use.pop();
            hosts[slot.index()] = host;
            let host = &mut func.slots[host.index()];
            host.layout = std::cmp::max_by_key(host.layout, guest.layout, |layout| layout.size);
            host.name = if host.name == guest.name { host.name } else { "" };
        }
        in_use.push(Reverse((last, hosts[slot.index()])));
    }
    let mut is_shared = vec![false; hosts.len()];
    for (slot, host) in hosts.iter().enumerate().filter(|&(slot, host)| slot != host.index()) {
        (is_shared[slot], is_shared[host.index()]) = (true, true);
    }
    func.unbind(|func, value| func[value].slot().is_some_and(|slot| is_shared[slot.index()]));
    for value in &mut func.values {
        if let Aux::Slot(slot) = &mut value.aux {
            *slot = hosts[slot.index()];
        }
    }
}

/// Places count the values in reverse postorder.
struct Survey {
    /// By slot, in order. `None` if its address may be kept somewhere.
    accesses: Vec<Option<Vec<Access>>>,
    /// By block: its first and last place.
    bounds: Vec<(u32, u32)>,
}

impl Survey {
    fn new(func: &Function) -> Self {
        let mut accesses: Vec<_> =
            func.slots.iter().map(|slot| (slot.kind == SlotKind::Local).then(Vec::new)).collect();
        let mut bounds = vec![(0, 0); func.blocks.len()];
        let mut place = 0;
        for block in func.reverse_postorder() {
            let start = place + 1;
            for &id in &func[block].values {
                place += 1;
                let mut note = |slot: SlotId, usage| match (usage, &mut accesses[slot.index()]) {
                    (Usage::Keeps, known) => *known = None,
                    (Usage::Derives, _) | (_, None) => {}
                    (_, Some(known)) => known.push(Access { place, block, starts_afresh: usage == Usage::Defines }),
                };
                match (func[id].op, func[id].aux) {
                    (Op::SlotAddr, _) => {}
                    (Op::SlotDef, Aux::Slot(slot)) => note(slot, Usage::Defines),
                    (_, Aux::Slot(slot)) => note(slot, Usage::Keeps),
                    _ => {}
                }
                for (index, &arg) in func[id].args.iter().enumerate() {
                    if let Some(slot) = slot_behind(func, arg) {
                        note(slot, usage(&func[id], index));
                    }
                }
            }
            bounds[block.index()] = (start, place);
        }
        Self { accesses, bounds }
    }

    /// The first and the last place at which the slot is needed. `seen` has the last slot found live into each block.
    fn lifetime(&self, func: &Function, slot: SlotId, seen: &mut [u32]) -> Option<(u32, u32)> {
        let accesses = self.accesses[slot.index()].as_ref()?;
        let (mut first, mut last) = (accesses.first()?.place, accesses.last()?.place);
        let is_defined_in = |block: BlockId| {
            let (start, end) = self.bounds[block.index()];
            let later = &accesses[accesses.partition_point(|access| access.place < start)..];
            later.iter().take_while(|access| access.place <= end).any(|access| access.starts_afresh)
        };
        let by_block = accesses.chunk_by(|a, b| a.block == b.block);
        let mut live_into: Vec<_> = by_block.filter(|it| !it[0].starts_afresh).map(|it| it[0].block).collect();
        while let Some(block) = live_into.pop() {
            if block == BlockId::ENTRY {
                return None;
            }
            if std::mem::replace(&mut seen[block.index()], slot.0) != slot.0 {
                first = first.min(self.bounds[block.index()].0);
                for &pred in &func[block].preds {
                    last = last.max(self.bounds[pred.index()].1);
                    live_into.extend((!is_defined_in(pred)).then_some(pred));
                }
            }
        }
        Some((first, last))
    }
}

/// What an operation does with an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    Defines,
    Accesses,
    /// It makes another address, whose uses count in turn.
    Derives,
    Keeps,
}

fn slot_behind(func: &Function, address: ValueId) -> Option<SlotId> {
    let mut base = &func[address];
    while matches!(base.op, Op::OffPtr | Op::AddPtr | Op::Copy) {
        base = &func[base.args[0]];
    }
    base.slot().filter(|_| base.op == Op::SlotAddr)
}

fn usage(value: &Value, index: usize) -> Usage {
    match (value.op, index) {
        (Op::OffPtr | Op::AddPtr | Op::Copy, 0) => Usage::Derives,
        (Op::Load | Op::Store | Op::Zero | Op::NilCheck, 0) | (Op::Move, 0 | 1) => Usage::Accesses,
        _ if is_borrowed_by_call(value, index) => Usage::Accesses,
        _ => Usage::Keeps,
    }
}

/// Whether the call only copies what lies at this operand, or is done with it when it returns.
fn is_borrowed_by_call(call: &Value, index: usize) -> bool {
    let Aux::Call(info) = call.aux else { return false };
    let mut next = usize::from(call.op != Op::Call);
    for param in &info.signature.params {
        if param.parts.is_none() && index == next {
            return true;
        }
        next += param.parts.as_ref().map_or(1, |parts| parts.len());
    }
    index >= next || call.runtime_callee().is_some_and(|callee| callee.prototype().role == Some(Role::Borrows))
}
