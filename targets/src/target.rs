//! What a target supplies: a description, and hooks that emit or encode a few instructions each.

use std::sync::LazyLock;

use ingot_abi::layout::Goroutine;
use ingot_abi::names;
use ingot_ssa::{Function, Op, OpTable, Symbol, Ty, VectorUnit, Vocabulary};

use crate::table::SHARED;
use crate::{Asm, Definitions, Encoder, FIRST_TARGET_OP, Folded, Inst, InstDef, Label, Operand, Reg, RegSet};

/// The offset of `stackguard0` in a goroutine's `g`.
pub const STACK_GUARD: i64 = Goroutine::STACK_GUARD.offset as i64;

/// The 32-bit variable that is not zero while the collector needs write barriers.
pub fn barrier_flag() -> Symbol {
    static FLAG: LazyLock<Symbol> = LazyLock::new(|| Symbol::variable(names::BARRIER_FLAG));
    *FLAG
}

/// The fixed parts of a frame. From the stack pointer up: `reserved` bytes, the arguments of calls, locals,
/// a word for a frame pointer, `return_address` bytes, and the caller's frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameShape {
    /// Go's minimum frame size. The link register is saved in its first word.
    pub reserved: u32,
    /// 8 where a call pushes the return address, 0 where there is a link register.
    pub return_address: u32,
    pub frame_pointer: bool,
    pub align: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub big_endian: bool,
    pub instructions: &'static [InstDef],
    /// The registers that the allocator may use. It prefers low numbers.
    pub int_regs: RegSet,
    pub float_regs: RegSet,
    /// The argument registers of Go's ABI, in order; empty where it has none.
    pub int_args: &'static [Reg],
    pub float_args: &'static [Reg],
    pub stack_pointer: Reg,
    /// Holds the closure on entry to a function literal.
    pub context: Reg,
    /// An allocatable register that is no argument register, nor `context`, nor `barrier_buffer`.
    pub scratch: Reg,
    /// Where `runtime.gcWriteBarrierN` returns its buffer.
    pub barrier_buffer: Reg,
    /// What else that call, and the test before it, overwrite.
    pub barrier_clobbers: RegSet,
    /// The registers that `runtime.panicBounds` saves, by the number that it knows each as. Three are allocatable.
    pub bounds_regs: &'static [Reg],
    /// The folded operation `(At [offset] base)`. The shared stages build their own addresses from it.
    pub address: Op,
    /// Operations from the carry flag to an `I64` that is 0 or 1, and back. They mend a carry chain that
    /// cannot be kept whole. `None` on a machine without flags.
    pub carry: Option<(Op, Op)>,
    pub frame: FrameShape,
}

impl Machine {
    /// The table's row for one of the target's own operations.
    #[inline]
    pub fn def(&self, op: Op) -> Option<&'static InstDef> {
        self.instructions.get(usize::from(op.0.checked_sub(FIRST_TARGET_OP)?))
    }

    /// All operations that a function may hold on this machine, for the rule engine and the text form.
    /// The table is never freed: keep it.
    pub fn ops(&self) -> OpTable {
        let infos = SHARED.into_iter().chain(self.instructions.iter().map(InstDef::info));
        OpTable::new(infos.collect::<Vec<_>>().leak())
    }

    /// The address `offset(base)`.
    pub fn at(&self, base: Reg, offset: i64) -> Folded {
        Folded { op: self.address, regs: [base, Reg::NONE], imm: offset, symbol: None }
    }

    /// The address `symbol+offset(SB)`.
    pub fn at_symbol(&self, symbol: Symbol, offset: i64) -> Folded {
        Folded { symbol: Some(symbol), ..self.at(Reg::NONE, offset) }
    }

    /// The address of a float constant in read-only data, named as gc names it.
    pub fn float_constant(&self, ty: Ty, bits: i64) -> Folded {
        let size = ty.size() as usize;
        let name = format!("$f{}.{bits:0digits$x}", ty.bits(), digits = 2 * size);
        let (big, little) = (bits.to_be_bytes(), bits.to_le_bytes());
        self.at_symbol(Symbol::constant(&name, if self.big_endian { &big[8 - size..] } else { &little[..size] }), 0)
    }

    /// The name of a row of the table.
    pub fn mnemonic(&self, op: Op) -> &'static str {
        self.def(op).expect("it is a row of the table").name
    }

    /// The allocatable registers that can hold a value of this type.
    #[inline]
    pub fn regs_for(&self, ty: Ty) -> RegSet {
        if ty.in_float_register() { self.float_regs } else { self.int_regs }
    }
}

/// One function's frame.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Frame {
    /// How far the prologue lowers the stack pointer, saved registers included. Zero for no frame.
    pub size: u32,
    /// The size of the arguments, results and register spill area in the caller's frame.
    pub args_size: u32,
    /// Calls nothing, not even to panic.
    pub is_leaf: bool,
    /// Has a stack check; otherwise the function is NOSPLIT.
    pub checks_stack: bool,
}

/// How a prologue compares the stack pointer with the guard, at [`Asm::stack_guard`] in `g`. The stack must grow if the
/// stack pointer, less the amount here, is at or below the guard.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StackCheck {
    Small,
    Medium(u32),
    /// The subtraction may wrap, and then the stack must grow too.
    Large(u32),
}

/// One architecture at one variant.
///
/// Hooks that take an [`Asm`] emit real instructions, one per line of the listing. They may change no allocatable
/// register but those they are given, and may change the flags only where that is said.
pub trait Target: Send + Sync {
    fn machine(&self) -> &'static Machine;
    /// The file name and the text of the built-in selection rules.
    fn rules(&self) -> (&'static str, &'static str);
    /// The same for further files, such as those that several targets share. They come after the first, and may use
    /// its macros.
    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
    /// Adds the constants and helpers that the rules use.
    fn define(&self, _vocabulary: &mut Vocabulary) {}
    /// Without them, its rules are unproved.
    fn definitions(&self) -> Definitions {
        Definitions::default()
    }
    /// `None` if the rules select no vector operations.
    fn vector_unit(&self) -> Option<&dyn VectorUnit> {
        None
    }
    /// The register that holds the running goroutine. Without it the runtime cannot be compiled.
    fn goroutine(&self) -> Option<Reg> {
        None
    }
    /// Whether it has [`Self::prefetch`], [`Self::publish`] and atomic operations on single bytes. Without them the
    /// runtime calls its assembly.
    fn has_runtime_operations(&self) -> bool {
        false
    }
    fn prefetch(&self, _asm: &mut Asm, _address: Reg, _is_read_once: bool) {}
    /// Keeps the stores before it ahead of those after it. That takes nothing where stores are seen in order.
    fn publish(&self, _asm: &mut Asm) {}
    /// Whether it has [`Self::hash_word`].
    fn hashes_words(&self) -> bool {
        false
    }
    /// Emits a `HashWord`, with a float register to work in.
    fn hash_word(&self, _asm: &mut Asm, _operands: [Reg; 3], _state: Reg, _result: Reg) {}
    /// Improves on what the rules made, where that takes values that are no operands of one another.
    fn refine(&self, _func: &mut Function) {}

    /// Emits an operation of the table, after allocation.
    fn expand(&self, asm: &mut Asm, inst: Inst);
    /// Jumps to `to` if the folded `condition` comes out as `when`. Changes the flags only if its row says so.
    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label);
    fn jump(&self, asm: &mut Asm, to: Label);
    /// Jumps to entry `index` of the eight-byte addresses at `table`. May overwrite `table`.
    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg);
    /// Calls an [`Operand::Symbol`] or an [`Operand::Reg`]. The call is the last instruction.
    fn call(&self, asm: &mut Asm, callee: Operand);
    /// One instruction that does nothing. It follows a call that does not return, or holds a position.
    fn filler(&self, asm: &mut Asm);

    /// Copies a whole register to another of its class.
    fn copy(&self, asm: &mut Asm, ty: Ty, to: Reg, from: Reg);
    /// Makes a `Const`. May change the flags unless [`Asm::flags_live`].
    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64);
    /// Computes an address from [`Machine::at`] or [`Machine::at_symbol`].
    fn address(&self, asm: &mut Asm, to: Reg, address: Folded);
    /// `address` is from [`Machine::at`], with any offset; `to` may be its base.
    fn load(&self, asm: &mut Asm, ty: Ty, to: Reg, address: Folded);
    fn store(&self, asm: &mut Asm, ty: Ty, from: Reg, address: Folded);

    /// Jumps to `to` if whether `runtime.writeBarrier` is set comes out as `when`.
    /// May change the flags and [`Machine::scratch`].
    fn branch_on_barrier(&self, asm: &mut Asm, when: bool, to: Label);
    /// Jumps to `grow` if the stack is too small. May change the flags and [`Machine::scratch`], like the next four.
    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label);
    /// Calls `morestack`, with whatever that expects of the return address. The call is the last instruction.
    fn call_morestack(&self, asm: &mut Asm, morestack: Symbol) {
        self.call(asm, morestack.into());
    }
    /// Makes the frame, if it has a size, and tells [`Asm::set_frame_depth`] after each change of the stack pointer.
    fn prologue(&self, asm: &mut Asm, frame: &Frame);
    /// Undoes the prologue in the same way, and returns.
    fn epilogue(&self, asm: &mut Asm, frame: &Frame);
    /// Zeroes whole words at an offset from the stack pointer, just after the prologue.
    /// May also change [`Machine::barrier_buffer`], unless that is an argument register.
    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64);
    /// The back end to encode with if only the loader knows where `g` is in thread-local storage, unless it is this.
    fn for_library(&self) -> Option<&'static dyn Target> {
        None
    }
    /// Sets the registers that the register ABI fixes and assembly may have changed.
    fn restore_fixed_registers(&self, _asm: &mut Asm) {}

    /// Whether an emitted instruction can reach its label, `distance` bytes from its own start.
    fn reaches(&self, inst: &Inst, distance: i64) -> bool;
    /// Emits what replaces an instruction that does not reach.
    fn widen(&self, asm: &mut Asm, inst: &Inst);
    /// A number of bytes, no more than a function's alignment, such that no emitted instruction may cross a
    /// multiple of it. One [`Target::filler`] must be enough to move any that would.
    fn boundary(&self) -> Option<u32> {
        None
    }
    /// The size of the aligned blocks in which code is fetched, if short loops are to lie in as few as they can.
    /// A target has this or a [`Target::boundary`], but not both.
    fn fetch_width(&self) -> Option<u32> {
        None
    }
    /// Emits exactly this many bytes that do nothing. Only for a target with a [`Target::fetch_width`].
    fn pad(&self, _asm: &mut Asm, _bytes: u32) {}
    /// Writes an emitted instruction's bytes. Their number must not depend on [`Encoder::distance`].
    fn encode(&self, inst: &Inst, out: &mut Encoder);
    /// An emitted instruction as `go build -gcflags=-S` spells it, with a space after the mnemonic.
    /// By now a label's number is its offset in the function.
    fn text(&self, inst: &Inst) -> String;
    /// The mnemonics in its listings that Go's assembler may not know.
    fn further_mnemonics(&self) -> Vec<String> {
        Vec::new()
    }
    /// Puts the name of a variable into an instruction's text, for its operand at `offset` from the stack pointer.
    fn name_variable(&self, text: String, _name: &str, _offset: i64, _frame: &Frame) -> String {
        text
    }
    /// For the `TEXT` line: the frame size that gc would show, and whether it would say `LEAF` and `NOFRAME`.
    fn text_header(&self, frame: &Frame) -> (i64, bool, bool) {
        (frame.size.into(), frame.is_leaf, frame.size == 0)
    }
}
