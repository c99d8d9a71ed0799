//! Appends values and blocks to a function, and puts variables into SSA form.
//!
//! A read of a variable walks back to the nearest join and leaves a phi there,
//! whose arguments are found when the function is finished. Needless phis and
//! unreachable blocks are left for the first pass to remove.

use ingot_ssa::{Aux, BlockId, Function, Likely, Op, Pos, RuleName, SlotId, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::tracker::Tracker;

/// A scalar that is assigned more than once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Var(pub u32);

#[derive(Clone, Copy)]
struct BlockState {
    /// More predecessors may come after the block is entered.
    open: bool,
    last_memory: ValueId,
}

pub(crate) struct Builder {
    pub func: Function,
    pub pos: Pos,
    /// Where the runtime finds the deferred calls that the function would make itself.
    pub defer_record: Option<SlotId>,
    pub counts_branches: bool,
    /// How the race detector is told of the function, if it is.
    pub entry: Option<ingot_ssa::Watch>,
    block: BlockId,
    memory: ValueId,
    entry_memory: ValueId,
    states: Vec<BlockState>,
    var_types: Vec<Ty>,
    /// Empty unless an explanation asks for names.
    pub var_names: FxHashMap<Var, RuleName>,
    /// Idle unless the build writes debug information.
    pub tracker: Tracker,
    /// Each variable's last value in each block that is known to have one.
    latest: FxHashMap<(BlockId, Var), ValueId>,
    /// Every phi, with the variable whose values it still has to collect. `None` stands for memory.
    phis: Vec<(ValueId, Option<Var>)>,
}

impl Builder {
    /// The entry block stays without a terminator until [`Builder::finish`], so that it can still grow.
    const BODY: BlockId = BlockId(1);

    pub(crate) fn new(mut func: Function) -> Self {
        func.values.reserve(64);
        func.blocks.reserve(16);
        let pos = func.pos;
        let memory = func.append(BlockId::ENTRY, pos, Op::EntryMemory, Ty::Mem, &[]);
        let mut builder = Self {
            func,
            pos,
            defer_record: None,
            counts_branches: false,
            entry: None,
            block: BlockId::ENTRY,
            memory,
            entry_memory: memory,
            states: vec![BlockState { open: false, last_memory: memory }],
            var_types: Vec::new(),
            var_names: FxHashMap::default(),
            tracker: Tracker::default(),
            latest: FxHashMap::default(),
            phis: Vec::new(),
        };
        let body = builder.block();
        builder.func.add_edge(BlockId::ENTRY, body);
        builder.block = body;
        builder
    }

    /// Runs `emit`, which must neither branch nor write memory, at the end of the entry block.
    pub(crate) fn at_entry<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.block, self.memory, self.pos);
        (self.block, self.memory, self.pos) = (BlockId::ENTRY, self.entry_memory, self.func.pos);
        let result = emit(self);
        (self.block, self.memory, self.pos) = saved;
        result
    }

    pub(crate) fn entry_memory(&self) -> ValueId {
        self.entry_memory
    }

    pub(crate) fn ty(&self, value: ValueId) -> Ty {
        self.func[value].ty
    }

    pub(crate) fn value(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.func.append(self.block, self.pos, op, ty, args)
    }

    pub(crate) fn value_with(&mut self, op: Op, ty: Ty, args: &[ValueId], imm: i64, aux: Aux) -> ValueId {
        let id = self.value(op, ty, args);
        let value = &mut self.func[id];
        (value.imm, value.aux) = (imm, aux);
        id
    }

    /// An operation that takes the current memory; if its type is `Mem`, it becomes the current memory.
    pub(crate) fn with_memory(&mut self, op: Op, ty: Ty, args: &[ValueId], imm: i64, aux: Aux) -> ValueId {
        let id = self.value_with(op, ty, args, imm, aux);
        self.func[id].args.push(self.memory);
        if ty == Ty::Mem {
            self.memory = id;
        }
        id
    }

    pub(crate) fn block(&mut self) -> BlockId {
        self.states.push(BlockState { open: false, last_memory: self.entry_memory });
        self.func.add_block()
    }

    /// Continues in a block whose predecessors are all known. The current block must have ended.
    pub(crate) fn enter(&mut self, block: BlockId) {
        self.block = block;
        let mut memories = self.func[block].preds.iter().map(|pred| self.states[pred.index()].last_memory);
        let first = memories.next().unwrap_or(self.entry_memory);
        self.memory = if memories.all(|memory| memory == first) { first } else { self.phi(block, Ty::Mem, None) };
    }

    /// Jumps to a block that later code may also jump to, and continues there.
    pub(crate) fn enter_open(&mut self, block: BlockId) {
        self.jump(block);
        self.states[block.index()].open = true;
        self.block = block;
        self.memory = self.phi(block, Ty::Mem, None);
    }

    /// Jumps to a block whose other predecessors are all known, and continues there.
    pub(crate) fn join(&mut self, block: BlockId) {
        self.jump(block);
        self.enter(block);
    }

    /// Ends the current block, if it has not ended.
    pub(crate) fn terminate(&mut self, op: Op, args: &[ValueId], successors: &[BlockId]) {
        if self.has_ended() {
            return;
        }
        self.value(op, Ty::Void, args);
        self.states[self.block.index()].last_memory = self.memory;
        if self.counts_branches && matches!(op, Op::If | Op::JumpTable) {
            return self.count_arms(self.block, successors);
        }
        for &successor in successors {
            self.func.add_edge(self.block, successor);
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        let last = self.func[self.block].values.last().map(|&last| self.func[last].op);
        matches!(last, Some(Op::Jump | Op::If | Op::JumpTable | Op::Return | Op::Exit))
    }

    /// Makes sure that there is a block to append to, unreachable if need be.
    pub(crate) fn resume(&mut self) {
        if self.has_ended() {
            let block = self.block();
            self.enter(block);
        }
    }

    pub(crate) fn jump(&mut self, to: BlockId) {
        self.terminate(Op::Jump, &[], &[to]);
    }

    pub(crate) fn branch(&mut self, condition: ValueId, yes: BlockId, no: BlockId, likely: Likely) {
        self.func[self.block].likely = likely;
        self.terminate(Op::If, &[condition], &[yes, no]);
    }

    /// Goes on in a new block if the condition holds, and otherwise jumps.
    pub(crate) fn unless_jump(&mut self, condition: ValueId, otherwise: BlockId, likely: Likely) {
        let next = self.block();
        self.branch(condition, next, otherwise, likely);
        self.enter(next);
    }

    /// Jumps if the condition holds, and otherwise goes on in a new block.
    pub(crate) fn if_jump(&mut self, condition: ValueId, to: BlockId, likely: Likely) {
        let next = self.block();
        self.branch(condition, to, next, likely);
        self.enter(next);
    }

    pub(crate) fn ret(&mut self, results: &[ValueId]) {
        let args = [results, &[self.memory]].concat();
        self.terminate(Op::Return, &args, &[]);
    }

    pub(crate) fn exit(&mut self) {
        self.terminate(Op::Exit, &[self.memory], &[]);
    }

    pub(crate) fn var(&mut self, ty: Ty) -> Var {
        self.var_types.push(ty);
        Var(self.var_types.len() as u32 - 1)
    }

    /// The variable that the next call of [`Builder::var`] gives.
    pub(crate) fn next_var(&self) -> Var {
        Var(self.var_types.len() as u32)
    }

    pub(crate) fn var_holding(&mut self, value: ValueId) -> Var {
        let var = self.var(self.ty(value));
        self.write(var, value);
        var
    }

    pub(crate) fn write(&mut self, var: Var, value: ValueId) {
        self.latest.insert((self.block, var), value);
        self.tracker.note(var, self.block, ValueId(self.func.values.len() as u32), value);
        self.func.fired.extend(self.var_names.get(&var).map(|&name| (value, name)));
    }

    pub(crate) fn read(&mut self, var: Var) -> ValueId {
        self.last_value(self.block, var)
    }

    fn last_value(&mut self, start: BlockId, var: Var) -> ValueId {
        let mut block = start;
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, var)) {
                break value;
            }
            match self.func[block].preds[..] {
                [pred] if !self.states[block.index()].open => block = pred,
                _ => {
                    let phi = self.phi(block, self.var_types[var.0 as usize], Some(var));
                    self.latest.insert((block, var), phi);
                    self.tracker.note(var, block, ValueId(0), phi);
                    break phi;
                }
            }
        };
        if block != start {
            self.latest.insert((start, var), value);
        }
        value
    }

    fn phi(&mut self, block: BlockId, ty: Ty, var: Option<Var>) -> ValueId {
        let phi = self.func.create(block, self.pos, Op::Phi, ty, &[]);
        self.phis.push((phi, var));
        // Before any other variable can be given its value, and with that a claim to the name.
        self.func.fired.extend(var.and_then(|var| self.var_names.get(&var)).map(|&name| (phi, name)));
        phi
    }

    /// Lets a recovered panic resume at `block`, which must not have been entered yet.
    pub(crate) fn recover_at(&mut self, block: BlockId) {
        self.func.add_edge(BlockId::ENTRY, block);
    }

    pub(crate) fn finish(mut self) -> Function {
        self.exit();
        let recovers = self.func[BlockId::ENTRY].succs.len() > 1;
        debug_assert_eq!(self.func[BlockId::ENTRY].succs[0], Self::BODY);
        let (op, args) = if recovers { (Op::Recoverable, &[self.entry_memory][..]) } else { (Op::Jump, &[][..]) };
        let end = self.func.append(BlockId::ENTRY, self.func.pos, op, Ty::Void, args);
        self.func[end].aux = self.defer_record.map_or(Aux::None, Aux::Slot);
        self.complete_phis();
        self.tracker.finish(&mut self.func);
        self.func
    }

    fn complete_phis(&mut self) {
        let mut next = 0;
        while let Some(&(phi, var)) = self.phis.get(next) {
            next += 1;
            let block = self.func[phi].block;
            self.pos = self.func[phi].pos;
            for index in 0..self.func[block].preds.len() {
                let pred = self.func[block].preds[index];
                let value = match var {
                    Some(var) => self.last_value(pred, var),
                    None => self.states[pred.index()].last_memory,
                };
                self.func[phi].args.push(value);
            }
            // A variable is read before it is written only on paths that never run.
            if self.func[phi].args.is_empty() && var.is_some() {
                self.func[phi].op = Op::Const;
            }
        }
        let mut phis: Vec<_> = self.phis.iter().map(|&(phi, _)| (self.func[phi].block, phi)).collect();
        phis.sort_unstable();
        for group in phis.chunk_by(|a, b| a.0 == b.0) {
            self.func[group[0].0].values.splice(0..0, group.iter().map(|&(_, phi)| phi));
        }
    }
}
