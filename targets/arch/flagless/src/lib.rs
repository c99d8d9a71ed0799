//! What riscv64, loong64 and mips64 share: no flags, a register that reads as zero, a link register, and
//! addresses of a base and a short offset.
//!
//! [`Flagless`] makes a whole target of an [`Isa`]. The rows of [`table`], `flagless.rules` and their expansions
//! are written once; an `Isa` adds its arithmetic, its atomics, and each instruction's bytes and spelling.

mod block;
mod emit;
mod frame;
pub mod table;
pub mod text;
mod vocabulary;

use ingot_ssa::{Symbol, Ty, Vocabulary};
use ingot_targets::{
    Asm, CheckStack, Definitions, Encoder, Folded, Frame, FrameShape, Inst, Label, Machine, Operand, PORTABLE_RULES,
    Reg, StackCheck, Target, barrier_flag,
};

pub use emit::Emitter;
pub use ingot_targets::rows::fits as fits_signed;
pub use text::Dialect;

/// Reads as 0. The other integer registers keep the hardware's numbers too, and the float registers follow them.
pub const ZERO: Reg = Reg(0);
pub const F0: Reg = Reg(32);
pub const FRAME: FrameShape = FrameShape { reserved: 8, return_address: 0, frame_pointer: false, align: 8 };

const RULES: (&str, &str) = ("flagless.rules", include_str!("flagless.rules"));
const WORD_RULES: (&str, &str) = ("words.rules", include_str!("words.rules"));

pub fn is_float(reg: Reg) -> bool {
    reg.is_some() && reg.0 >= F0.0
}

/// The five bits that name a register in an instruction.
pub fn number(reg: Reg) -> u32 {
    u32::from(reg.0 & 31)
}

/// The low bits of `value`, as the processor reads an immediate of that many.
pub fn low_signed(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

/// The facts about an architecture that shared code needs beyond its [`Machine`].
pub struct Conventions {
    pub machine: &'static Machine,
    pub core: table::Core,
    pub link: Reg,
    /// Never allocated. A preempted goroutine resumes through it, so it survives only in uninterruptible code.
    pub temp: Reg,
    pub g: Reg,
    /// The width of the signed number in an addition or an address.
    pub offset_bits: u32,
    /// Has the rows that `words.rules` names: 32-bit arithmetic that ignores the upper half of its operands.
    pub has_words: bool,
    pub unaligned_access: bool,
    pub dialect: Dialect,
}

/// One architecture at one variant. The methods that [`Target`] has too mean the same here.
pub trait Isa: Send + Sync {
    fn conventions(&self) -> &'static Conventions;
    fn rules(&self) -> (&'static str, &'static str);
    fn define(&self, _vocabulary: &mut Vocabulary) {}
    /// Without what the three targets share.
    fn definitions(&self) -> Definitions {
        Definitions::default()
    }

    /// Emits one of its own rows, an atomic operation or an `FTEST`.
    fn expand(&self, emit: &mut Emitter, inst: Inst);
    /// Whether a `MOVE` makes this number in few enough steps. If not, it is loaded from memory.
    fn builds_constant(&self, value: i64) -> bool;
    /// Jumps if the [condition](table::EQ) holds between two integer registers.
    fn branch_if(&self, emit: &mut Emitter, condition: i64, [x, y]: [Reg; 2], to: Label) {
        emit.inst(Inst::new(table::BRANCH, Ty::I64, &[x.into(), y.into(), to.into()]).with_imm(condition));
    }
    /// The same for a [condition](table::FEQ) between floats.
    fn branch_if_floats(&self, emit: &mut Emitter, condition: i64, ty: Ty, operands: [Reg; 2], to: Label);
    /// Adds eight times `index` to `base`.
    fn add_words(&self, emit: &mut Emitter, base: Reg, index: Reg) {
        let Conventions { core, temp, .. } = *self.conventions();
        emit.op(core.shift_left, temp, &[index.into(), 3.into()]);
        emit.op(core.add, base, &[base.into(), temp.into()]);
    }
    fn call_morestack(&self, emit: &mut Emitter, morestack: Symbol);

    /// The width of the signed distance in bytes that an emitted instruction with a label can span.
    fn reach(&self, inst: &Inst) -> u32;
    fn encode(&self, inst: &Inst, out: &mut Encoder);
    fn text(&self, inst: &Inst) -> String;
}

pub struct Flagless<I>(pub I);

impl<I: Isa> Flagless<I> {
    fn on<'a>(&'a self, asm: &'a mut Asm) -> Emitter<'a> {
        Emitter::new(asm, &self.0, self)
    }
}

impl<I: Isa> Target for Flagless<I> {
    fn machine(&self) -> &'static Machine {
        self.0.conventions().machine
    }

    fn rules(&self) -> (&'static str, &'static str) {
        self.0.rules()
    }

    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        if self.0.conventions().has_words { &[WORD_RULES, RULES, PORTABLE_RULES] } else { &[RULES, PORTABLE_RULES] }
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary::extend(vocabulary, self.0.conventions());
        self.0.define(vocabulary);
    }

    fn definitions(&self) -> Definitions {
        let mut definitions = self.0.definitions();
        definitions.shared.push(include_str!("definitions.txt"));
        definitions
    }

    fn expand(&self, asm: &mut Asm, inst: Inst) {
        self.on(asm).expand(inst);
    }

    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label) {
        let operands = [0, 1].map(|index| emit::register(condition.operands[index]));
        let (emit, holds) = (&mut self.on(asm), condition.imm ^ i64::from(!when));
        match condition.op {
            table::Holds => self.0.branch_if(emit, holds, operands, to),
            _ => self.0.branch_if_floats(emit, holds, condition.from, operands, to),
        }
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        self.on(asm).op(table::JUMP, Reg::NONE, &[to.into()]);
    }

    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg) {
        let emit = &mut self.on(asm);
        self.0.add_words(emit, table, index);
        emit.load(Ty::I64, table, self.machine().at(table, 0));
        emit.op(table::JUMP, Reg::NONE, &[table.into()]);
    }

    fn call(&self, asm: &mut Asm, callee: Operand) {
        self.on(asm).op(table::CALL, self.0.conventions().link, &[callee]);
    }

    fn filler(&self, asm: &mut Asm) {
        self.on(asm).op(table::NOP, Reg::NONE, &[]);
    }

    fn copy(&self, asm: &mut Asm, ty: Ty, to: Reg, from: Reg) {
        self.on(asm).inst(Inst::new(table::MOVE, ty, &[from.into()]).with_result(to));
    }

    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64) {
        match (ty.is_float(), bits) {
            (false, _) => self.on(asm).constant(to, bits),
            (true, 0) => self.copy(asm, ty, to, ZERO),
            (true, _) => self.load(asm, ty, to, self.machine().float_constant(ty, bits)),
        }
    }

    fn address(&self, asm: &mut Asm, to: Reg, address: Folded) {
        self.on(asm).address(to, address);
    }

    fn load(&self, asm: &mut Asm, ty: Ty, to: Reg, address: Folded) {
        self.on(asm).load(ty, to, address);
    }

    fn store(&self, asm: &mut Asm, ty: Ty, from: Reg, address: Folded) {
        self.on(asm).store(ty, from, address);
    }

    fn branch_on_barrier(&self, asm: &mut Asm, when: bool, to: Label) {
        let (emit, machine) = (&mut self.on(asm), self.machine());
        emit.load(Ty::I32, machine.scratch, machine.at_symbol(barrier_flag(), 0));
        emit.branch_if(if when { table::NE } else { table::EQ }, [machine.scratch, ZERO], to);
    }

    fn goroutine(&self) -> Option<Reg> {
        Some(self.0.conventions().g)
    }

    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label) {
        self.on(asm).check_stack(check, self.machine().stack_pointer, grow);
    }

    fn call_morestack(&self, asm: &mut Asm, morestack: Symbol) {
        self.0.call_morestack(&mut self.on(asm), morestack);
    }

    fn prologue(&self, asm: &mut Asm, frame: &Frame) {
        self.on(asm).enter(frame);
    }

    fn epilogue(&self, asm: &mut Asm, frame: &Frame) {
        self.on(asm).leave(frame);
    }

    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64) {
        // The link register is in the frame by now.
        let Conventions { machine, link, .. } = *self.0.conventions();
        self.on(asm).clear(machine.at(machine.stack_pointer, offset), size, 8, [machine.scratch, link]);
    }

    fn reaches(&self, inst: &Inst, distance: i64) -> bool {
        // A branch may count from the instruction after it, or be the second word of its own.
        [distance, distance - 4].into_iter().all(|distance| fits_signed(distance, self.0.reach(inst)))
    }

    fn widen(&self, asm: &mut Asm, inst: &Inst) {
        let (emit, last) = (&mut self.on(asm), inst.operands.len() - 1);
        if inst.op == table::JUMP {
            return emit.uninterruptible(|emit| emit.op(table::FARJUMP, Reg::NONE, &inst.operands));
        }
        let (mut inverted, next) = (inst.clone().with_imm(inst.imm ^ 1), emit.new_label());
        inverted.operands[last] = next.into();
        emit.inst(inverted);
        emit.op(table::JUMP, Reg::NONE, &inst.operands[last..]);
        emit.bind(next);
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        self.0.encode(inst, out);
    }

    fn text(&self, inst: &Inst) -> String {
        self.0.text(inst)
    }

    fn name_variable(&self, text: String, name: &str, offset: i64, frame: &Frame) -> String {
        self.0.conventions().name_variable(&text, name, offset, frame)
    }

    fn text_header(&self, frame: &Frame) -> (i64, bool, bool) {
        let least = if self.0.conventions().dialect == Dialect::Riscv { 0 } else { -8 };
        ((i64::from(frame.size) - 8).max(least), frame.is_leaf, frame.size == 0)
    }
}
