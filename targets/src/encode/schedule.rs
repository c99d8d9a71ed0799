//! Orders each block's instructions so that every reader of the flags finds the right ones.
//!
//! Source order is kept, with three exceptions. A comparison is placed just before each user that needs it.
//! A carry chain with other arithmetic between its links is put off, so that the links run back to back.
//! Where that fails, the carry is saved in a register and restored.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};

use super::order::Order;
use crate::{Machine, Traits};

const NONE: ValueId = ValueId(u32::MAX);

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Value(ValueId),
    /// Sets the carry flag from the saved carry of this tuple.
    RestoreCarry(ValueId),
}

pub(super) struct Schedule {
    /// Block by block. Leaves out whatever has no instruction of its own.
    pub entries: Vec<Entry>,
    /// Where each block ends among them.
    pub ends: Vec<u32>,
    /// By value: the tuple's carry must be saved right after it.
    pub saves_carry: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    PutOff,
    Placed,
}

/// Whether the value stands for an operand, a result or a variable, and not for an instruction.
pub(super) fn has_no_instruction(op: Op, machine: &Machine) -> bool {
    match op {
        Op::Phi | Op::Pick | Op::Arg | Op::Context | Op::EntryMemory => true,
        Op::Const | Op::Addr | Op::SlotAddr | Op::Copy | Op::Trunc | Op::FRounded => true,
        _ => machine.def(op).is_some_and(|def| def.has(Traits::FOLDED)),
    }
}

struct Scheduler<'a> {
    func: &'a Function,
    machine: &'a Machine,
    out: Schedule,
    state: Vec<State>,
    /// For a link of a carry chain: how many writers of the flags stand above it in its block.
    writers_above: Vec<u32>,
    /// A link whose chain goes on, and has something between two links.
    is_tangled: Vec<bool>,
    put_off: Vec<ValueId>,
    /// The comparison or tuple whose flags are current.
    flags: ValueId,
    stack: Vec<ValueId>,
}

impl Schedule {
    pub(super) fn new(func: &Function, order: &Order, machine: &Machine) -> Self {
        let count = func.values.len();
        let mut scheduler = Scheduler {
            func,
            machine,
            out: Schedule { entries: Vec::with_capacity(count / 2), ends: Vec::new(), saves_carry: vec![false; count] },
            state: vec![State::Unseen; count],
            writers_above: Vec::new(),
            is_tangled: vec![false; count],
            put_off: Vec::new(),
            flags: NONE,
            stack: Vec::new(),
        };
        let mut flags_at_end = vec![NONE; func.blocks.len()];
        for &block in &order.blocks {
            scheduler.flags = if let [pred] = func[block].preds[..] {
                flags_at_end[pred.index()]
            } else {
                flags_phi(func, block).unwrap_or(NONE)
            };
            scheduler.schedule(block);
            flags_at_end[block.index()] = scheduler.flags;
        }
        scheduler.out
    }
}

/// The carry that a loop keeps in the flags.
fn flags_phi(func: &Function, block: BlockId) -> Option<ValueId> {
    let phis = if func[block].preds.len() == 2 { func.phis(block) } else { &[] };
    phis.iter().copied().find(|&phi| func[phi].ty == Ty::Flags)
}

/// The comparison or tuple whose flags `id` reads, itself or through a folded condition.
pub(crate) fn flags_source(func: &Function, id: ValueId, machine: &Machine) -> Option<ValueId> {
    let mut args = &func[id].args[..];
    if func[id].op == Op::Jump
        && let Some(phi) = flags_phi(func, func[func[id].block].succs[0])
    {
        args = std::slice::from_ref(&func[phi].args[func.pred_index(func[id].block, 0)]);
    }
    args.iter().find_map(|&arg| match (func[arg].ty, func[arg].op) {
        (Ty::Flags, Op::Pick) => Some(func[arg].args[0]),
        (Ty::Flags, _) => Some(arg),
        (Ty::Bool, op) if machine.def(op).is_some_and(|def| def.has(Traits::FOLDED)) => {
            flags_source(func, arg, machine)
        }
        _ => None,
    })
}

pub(crate) fn writes_flags(func: &Function, id: ValueId, machine: &Machine) -> bool {
    let value = &func[id];
    let op = if matches!(value.op, Op::If | Op::Check | Op::CheckBounds) { func[value.args[0]].op } else { value.op };
    match machine.def(op) {
        Some(def) => value.ty == Ty::Flags || def.has(Traits::CLOBBERS_FLAGS),
        None => matches!(op, Op::Call | Op::CallClosure | Op::CallCode | Op::JumpTable) || !op.is_generic(),
    }
}

impl Scheduler<'_> {
    fn schedule(&mut self, block: BlockId) {
        let func = self.func;
        let values = &func[block].values;
        if values.iter().any(|&id| func[id].ty == Ty::Flags && func[id].op == Op::Pick) {
            self.find_tangles(block);
        }
        for &id in values {
            let value = &func[id];
            if matches!(value.aux, ingot_ssa::Aux::Call(_)) || id == func.terminator(block) {
                for waiting in std::mem::take(&mut self.put_off) {
                    self.place(waiting);
                }
            }
            if self.can_wait(id) {
                self.state[id.index()] = State::PutOff;
                self.put_off.push(id);
            } else {
                self.place(id);
                if value.ty == Ty::Tuple && !self.put_off.is_empty() && flags_source(func, id, self.machine).is_some() {
                    self.release_followers();
                }
            }
        }
        self.out.ends.push(self.out.entries.len() as u32);
    }

    /// Marks the links that must wait for a later link of their chain.
    fn find_tangles(&mut self, block: BlockId) {
        let func = self.func;
        self.writers_above.resize(func.values.len(), 0);
        let mut writers = 0;
        for &id in &func[block].values {
            // A comparison counts where its user stands.
            let compares = flags_source(func, id, self.machine).is_some_and(|source| func[source].ty == Ty::Flags);
            let is_writer = func[id].ty != Ty::Flags && writes_flags(func, id, self.machine);
            self.writers_above[id.index()] = writers;
            writers += u32::from(is_writer || compares && !has_no_instruction(func[id].op, self.machine));
        }
        for &id in func[block].values.iter().rev().filter(|&&id| func[id].ty == Ty::Tuple) {
            let Some(link) = flags_source(func, id, self.machine).filter(|&link| func[link].ty == Ty::Tuple) else {
                continue;
            };
            let is_broken = || self.writers_above[id.index()] > self.writers_above[link.index()] + 1;
            if func[link].block == block && (self.is_tangled[id.index()] || is_broken()) {
                self.is_tangled[link.index()] = true;
            }
        }
    }

    fn can_wait(&self, id: ValueId) -> bool {
        let value = &self.func[id];
        if self.put_off.is_empty() {
            return self.is_tangled[id.index()];
        }
        let is_pure = !matches!(value.ty, Ty::Mem | Ty::Void)
            && !value.args.last().is_some_and(|&arg| self.func[arg].ty == Ty::Mem);
        let ends_chain = value.ty == Ty::Tuple && flags_source(self.func, id, self.machine).is_some();
        self.is_tangled[id.index()]
            || is_pure && !ends_chain && value.args.iter().any(|arg| self.state[arg.index()] == State::PutOff)
    }

    /// After a chain has run, places what was waiting only for it.
    fn release_followers(&mut self) {
        for id in std::mem::take(&mut self.put_off) {
            if self.state[id.index()] != State::PutOff {
                continue;
            }
            let waits = |arg: &ValueId| self.state[arg.index()] == State::PutOff;
            if self.is_tangled[id.index()] || self.func[id].args.iter().any(waits) {
                self.put_off.push(id);
            } else {
                self.place(id);
            }
        }
    }

    /// Places a value after whatever it waits for. Flags come last, so a whole chain's operands precede its first link.
    fn place(&mut self, root: ValueId) {
        let func = self.func;
        self.stack.push(root);
        while let Some(&id) = self.stack.last() {
            let waiting = || func[id].args.iter().filter(|arg| self.state[arg.index()] == State::PutOff);
            let next = waiting().find(|&&arg| func[arg].ty != Ty::Flags).or_else(|| waiting().next());
            if let Some(&next) = next.filter(|_| func[id].op != Op::Phi) {
                self.stack.push(next);
                continue;
            }
            self.stack.pop();
            if std::mem::replace(&mut self.state[id.index()], State::Placed) != State::Placed
                && func[id].ty != Ty::Flags
                && !has_no_instruction(func[id].op, self.machine)
            {
                self.append(id);
            }
        }
    }

    /// Recurses only through comparisons that read flags themselves.
    fn append(&mut self, id: ValueId) {
        if let Some(source) = flags_source(self.func, id, self.machine).filter(|&source| source != self.flags) {
            if self.func[source].ty == Ty::Flags {
                self.append(source);
            } else {
                self.out.saves_carry[source.index()] = true;
                self.out.entries.push(Entry::RestoreCarry(source));
                self.flags = source;
            }
        }
        self.out.entries.push(Entry::Value(id));
        if writes_flags(self.func, id, self.machine) {
            self.flags = id;
        }
    }
}
