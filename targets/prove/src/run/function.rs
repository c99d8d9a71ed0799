//! Makes a function that computes one value from operands in memory, and stores what it finds.

use ingot_ssa::{Aux, BlockId, Function, Intern, Op, OpFlags, Pos, Signature, Symbol, Ty, ValueId};
use rustc_hash::FxHashMap;

use crate::symbolic::{Id, State};
use crate::term::{Model, Term};

/// Where an experiment's bytes lie: the memory that it may reach, then its operands, then its results.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub base: u64,
    pub reach: usize,
}

pub(crate) struct Experiment {
    pub func: Function,
    /// What the value has become in the function.
    #[cfg_attr(not(test), expect(dead_code))]
    pub root: ValueId,
    pub bytes: Vec<u8>,
    /// Where each result is stored, with its size and the words that the definitions give for it.
    pub results: Vec<(usize, usize, Vec<Term>)>,
}

/// The room for one operand or result.
const SLOT: usize = 32;

struct Builder<'s, 'a> {
    state: &'s mut State<'a>,
    model: &'s Model,
    layout: Layout,
    is_big_endian: bool,
    func: Function,
    bytes: Vec<u8>,
    results: Vec<(usize, usize, Vec<Term>)>,
    made: FxHashMap<Id, ValueId>,
    block: BlockId,
    memory: ValueId,
}

impl Experiment {
    /// `None` if it takes or gives something that cannot be put in memory, such as flags.
    pub(crate) fn new(state: &mut State, model: &Model, root: Id, layout: Layout, name: &str) -> Option<Self> {
        let mut func = Function::new(Symbol::func(name), Intern::new(Signature::default()), Pos::default());
        func.flags |= ingot_ssa::FuncFlags::NO_SPLIT;
        let memory = func.append(BlockId::ENTRY, Pos::default(), Op::EntryMemory, Ty::Mem, &[]);
        let mut bytes: Vec<u8> = (0..layout.reach).map(|at| (at * 37 + at / 256 + 11) as u8).collect();
        for (keys, answer) in state.facts.get(&"memory".into()).into_iter().flatten() {
            let offset = (state.terms.evaluate(keys[1], model) as u64).wrapping_sub(layout.base);
            if let Some(byte) = bytes.get_mut(offset as usize) {
                *byte = state.terms.evaluate(*answer, model) as u8;
            }
        }
        let is_big_endian = state.theory.is_selection && state.theory.variant().features.big_endian;
        let (results, made, block) = (Vec::new(), FxHashMap::default(), BlockId::ENTRY);
        let mut builder = Builder { state, model, layout, is_big_endian, func, bytes, results, made, block, memory };
        builder.load_operands(root)?;
        let value = builder.compute(root)?;
        builder.observe(root, value)?;
        builder.append(Op::Return, Ty::Void, &[builder.memory]);
        Some(Self { func: builder.func, root: value, bytes: builder.bytes, results: builder.results })
    }

    /// What counts of the bytes after a run.
    pub(crate) fn outcome(&self, after: &[u8], layout: Layout) -> Vec<u8> {
        let results = self.results.iter().flat_map(|&(start, size, _)| &after[start..][..size]);
        after[..layout.reach].iter().chain(results).copied().collect()
    }
}

impl Builder<'_, '_> {
    fn append(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.func.append(self.block, Pos::default(), op, ty, args)
    }

    fn constant(&mut self, ty: Ty, bits: i64) -> ValueId {
        let value = self.append(Op::Const, ty, &[]);
        self.func[value].imm = bits;
        value
    }

    /// A new slot's offset, and its address.
    fn slot(&mut self) -> (usize, ValueId) {
        let start = self.bytes.len();
        self.bytes.resize(start + SLOT, 0);
        (start, self.constant(Ty::I64, self.layout.base as i64 + start as i64))
    }

    /// No collector runs, and a pointer would bring its barriers.
    fn type_of(&self, id: Id) -> Ty {
        Some(self.state.example_type(id)).filter(|&ty| ty != Ty::Ptr).unwrap_or(Ty::I64)
    }

    fn is_operand(&self, id: Id) -> bool {
        matches!(self.state[id].op, None | Some(Op::Arg | Op::Context | Op::Addr | Op::SlotAddr))
    }

    fn load_operands(&mut self, id: Id) -> Option<()> {
        let ty = self.type_of(id);
        if !self.is_operand(id) {
            return self.state[id].operands.clone().into_iter().try_for_each(|operand| self.load_operands(operand));
        }
        if ty == Ty::Mem || self.made.contains_key(&id) {
            self.made.entry(id).or_insert(self.memory);
            return Some(());
        }
        (ty.size() != 0 && self.state[id].is_folded != Some(true)).then_some(())?;
        // A narrow integer comes with the bits above it.
        let (whole, (start, address)) = (if ty.in_float_register() { ty } else { Ty::I64 }, self.slot());
        let words: Vec<Term> =
            (0..whole.size().div_ceil(8) as usize).map(|number| self.state.part(id, number)).collect();
        let content = bytes_of(self.state, self.model, &words, whole.size() as usize, self.is_big_endian);
        self.bytes[start..][..content.len()].copy_from_slice(&content);
        let loaded = self.append(Op::Load, whole, &[address, self.memory]);
        let value = if whole == ty { loaded } else { self.append(Op::Trunc, ty, &[loaded]) };
        self.made.insert(id, value);
        Some(())
    }

    fn compute(&mut self, id: Id) -> Option<ValueId> {
        if let Some(&value) = self.made.get(&id) {
            return Some(value);
        }
        let (op, ty) = (self.state[id].op?, self.type_of(id));
        let args: Vec<ValueId> =
            self.state[id].operands.clone().into_iter().map(|it| self.compute(it)).collect::<Option<_>>()?;
        let info = self.state.theory.ops.info(op);
        (!info.flags.contains(OpFlags::MEMORY) || args.last() == Some(&self.memory)).then_some(())?;
        if op == Op::If {
            return Some(args[0]);
        }
        let number = |term| self.state.terms.evaluate(term, self.model) as i64;
        let (imm, aux) = match op {
            Op::Zero | Op::Move => {
                let sizes = self.state.facts.get(&"layout_size".into())?;
                let size = sizes.iter().find(|(keys, _)| keys[0] == self.state[id].aux)?.1;
                (0, Aux::Layout(Intern::new(ingot_ssa::Layout::scalar(number(size) as u64, 1))))
            }
            Op::Check => (0, Aux::Symbol(Symbol::func(&number(self.state[id].aux).to_string()))),
            _ => (number(self.state[id].imm), Aux::None),
        };
        let value = self.append(op, ty, &args);
        (self.func[value].imm, self.func[value].aux) = (imm, aux);
        self.memory = if ty == Ty::Mem { value } else { self.memory };
        self.made.insert(id, value);
        Some(value)
    }

    fn store(&mut self, value: ValueId, words: Vec<Term>) {
        let (start, address) = self.slot();
        self.memory = self.append(Op::Store, Ty::Mem, &[address, value, self.memory]);
        self.results.push((start, self.func[value].ty.size() as usize, words));
    }

    fn observe(&mut self, id: Id, value: ValueId) -> Option<()> {
        let (ty, op) = (self.type_of(id), self.state[id].op);
        if op == Some(Op::If) {
            let taken = self.state.part(id, 0);
            self.observe_branch(value, taken);
        } else if self.state[id].is_folded == Some(true) {
            let [kind, taken] = [0, 1].map(|number| self.state.part(id, number));
            let condition = self.state.call_helper("CONDITION".into(), Vec::new()).ok()?;
            let crate::symbolic::Item::Word(condition) = condition else { return None };
            let [kind, condition] = [kind, condition].map(|term| self.state.terms.evaluate(term, self.model) % 16);
            self.func[value].ty = Ty::Bool;
            (kind == condition).then(|| self.observe_branch(value, taken))?;
        } else if ty == Ty::Mem {
            // An atomic operation's result has as many bytes as its definition fills.
            if let Some(&result) = self.state[id].parts.first() {
                let size = (64 - self.state.terms.leading_zeros(result)).div_ceil(8).next_power_of_two();
                let picked = self.append(Op::Pick, Ty::int_of_size(size.into())?, &[value]);
                self.store(picked, vec![result]);
            }
        } else if ty.size() != 0 {
            let words = (0..ty.size().div_ceil(8) as usize).map(|number| self.state.part(id, number)).collect();
            self.store(value, words);
        } else {
            // The interpreter says how a check fails, where the machine would only trap.
            (ty == Ty::Void && !self.state.theory.is_selection).then_some(())?;
        }
        Some(())
    }

    /// Leaves 1 in a slot if the branch is taken.
    fn observe_branch(&mut self, condition: ValueId, taken: Term) {
        let ((start, address), one) = (self.slot(), self.constant(Ty::I8, 1));
        self.results.push((start, 1, vec![taken]));
        self.append(Op::If, Ty::Void, &[condition]);
        let [first, second] = [(); 2].map(|()| self.func.add_block());
        self.func.add_edge(self.block, first);
        self.func.add_edge(self.block, second);
        self.block = first;
        let stored = self.append(Op::Store, Ty::Mem, &[address, one, self.memory]);
        self.append(Op::Return, Ty::Void, &[stored]);
        self.block = second;
    }
}

/// As they lie in memory.
pub(crate) fn bytes_of(state: &State, model: &Model, words: &[Term], size: usize, is_big_endian: bool) -> Vec<u8> {
    let bytes = words.iter().flat_map(|&word| (state.terms.evaluate(word, model) as u64).to_le_bytes());
    let mut bytes: Vec<u8> = bytes.take(size).collect();
    if is_big_endian {
        bytes.reverse();
    }
    bytes
}
