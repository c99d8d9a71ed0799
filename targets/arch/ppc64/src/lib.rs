//! The ppc64le and ppc64 targets, at Power8, Power9 and Power10. The two differ in their byte order alone.
//!
//! `ppc64.rules` picks rows of [`table`]; `expand` makes real instructions of them; `encode` and `text` give each
//! one's bytes and spelling. The code is not position-independent, so it leaves the TOC register alone.

mod atomic;
mod block;
mod emit;
mod expand;
mod frame;
mod lines;
mod regs;
mod rotate;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

use ingot_abi::Architecture;
use ingot_ssa::{Features, Support, Symbol, Ty, Vocabulary};
use ingot_targets::rows::fits;
use ingot_targets::{
    Asm, CheckStack, Definitions, Emit, Encoder, Family, Folded, Frame, Inst, Label, Machine, Operand, PORTABLE_RULES,
    Reg, Rotation, StackCheck, Target, Variant, barrier_flag,
};

use crate::emit::{Emitter, at, indexed};
use crate::lines::NOTATION;
use crate::regs::{BIG, CTR, LITTLE, LR, R12, SP, ZERO};

/// One variant of the architecture, in one byte order.
#[derive(Clone, Copy)]
struct Power {
    generation: u8,
    big_endian: bool,
}

pub static PPC64LE: Family = Family::new(Architecture::PPC64LE, &variants::<false>());
pub static PPC64: Family = Family::new(Architecture::PPC64, &variants::<true>());

const fn variants<const BIG_ENDIAN: bool>() -> [Variant; 3] {
    let features = Features {
        big_endian: BIG_ENDIAN,
        integer_registers: LITTLE.int_args.len() as u8,
        float_registers: LITTLE.float_args.len() as u8,
        count_zeros: true,
        pop_count: Support::Yes,
        rounding: Support::Yes,
        round_away: Support::Yes,
        multiply_add: Support::Yes,
        unaligned_access: true,
        conditional_select: true,
        byte_swap: true,
        ..Features::BASELINE
    };
    [
        Variant {
            name: "power8",
            back_end: &Power { generation: 8, big_endian: BIG_ENDIAN },
            features,
            defines: &["GOPPC64_power8"],
            emulated_cpu: Some("power8"),
        },
        Variant {
            name: "power9",
            back_end: &Power { generation: 9, big_endian: BIG_ENDIAN },
            features,
            defines: &["GOPPC64_power8", "GOPPC64_power9"],
            emulated_cpu: Some("power9"),
        },
        Variant {
            name: "power10",
            back_end: &Power { generation: 10, big_endian: BIG_ENDIAN },
            features,
            defines: &["GOPPC64_power8", "GOPPC64_power9", "GOPPC64_power10"],
            emulated_cpu: Some("power10"),
        },
    ]
}

impl Power {
    fn has_power9(self) -> bool {
        self.generation >= 9
    }

    /// Instructions of two words, with offsets and constants of 34 bits, came with Power10.
    fn has_prefixes(self) -> bool {
        self.generation >= 10
    }

    fn description(self) -> &'static Machine {
        if self.big_endian { &BIG } else { &LITTLE }
    }

    fn on(self, asm: &mut Asm) -> Emitter<'_> {
        Emitter { asm, power: self }
    }
}

impl Emitter<'_> {
    /// Jumps to, or calls, the address in a register.
    fn through_counter(&mut self, op: ingot_ssa::Op, address: Reg) {
        self.copy(CTR, address);
        self.uninterruptible(|emitter| emitter.effect(op, &[CTR.into()]));
    }
}

impl Target for Power {
    fn machine(&self) -> &'static Machine {
        self.description()
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("ppc64.rules", include_str!("ppc64.rules"))
    }

    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        &[PORTABLE_RULES]
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary::extend(vocabulary, *self);
    }

    fn definitions(&self) -> Definitions {
        Definitions::new(
            table::ROW_DEFINITIONS,
            &[include_str!("definitions.txt"), ingot_targets::Rotation::DEFINITIONS],
        )
    }

    fn expand(&self, asm: &mut Asm, inst: Inst) {
        self.on(asm).operation(inst);
    }

    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label) {
        self.on(asm).branch_if(condition.imm ^ i64::from(!when), to);
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        self.on(asm).effect(table::JMP, &[to.into()]);
    }

    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg) {
        let mut emitter = self.on(asm);
        emitter.rotated(Ty::I64, regs::TMP, index, Rotation { count: 3, mask: u64::MAX << 3 });
        emitter.load(8, table, indexed(table, regs::TMP));
        emitter.through_counter(table::JMP, table);
    }

    fn call(&self, asm: &mut Asm, callee: Operand) {
        match callee {
            Operand::Reg(address) => self.on(asm).through_counter(table::CALL, address),
            _ => self.on(asm).effect(table::CALL, &[callee]),
        }
    }

    fn filler(&self, asm: &mut Asm) {
        self.on(asm).op(table::OR, ZERO, &[ZERO.into(), 0.into()]);
    }

    fn copy(&self, asm: &mut Asm, _: Ty, to: Reg, from: Reg) {
        self.on(asm).copy(to, from);
    }

    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64) {
        if ty.is_float() { self.on(asm).float_constant(ty, to, bits) } else { self.on(asm).constant(to, bits) }
    }

    fn address(&self, asm: &mut Asm, to: Reg, address: Folded) {
        self.on(asm).address(to, address);
    }

    fn load(&self, asm: &mut Asm, ty: Ty, to: Reg, address: Folded) {
        self.on(asm).load(ty.size().into(), to, address);
    }

    fn store(&self, asm: &mut Asm, ty: Ty, from: Reg, address: Folded) {
        self.on(asm).store(ty.size().into(), from, address);
    }

    fn branch_on_barrier(&self, asm: &mut Asm, when: bool, to: Label) {
        let mut emitter = self.on(asm);
        emitter.load(4, R12, LITTLE.at_symbol(barrier_flag(), 0));
        emitter.effect(table::CMPW, &[R12.into(), 0.into()]);
        emitter.branch_if(if when { table::NE } else { table::EQ }, to);
    }

    fn goroutine(&self) -> Option<Reg> {
        Some(regs::G)
    }

    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label) {
        self.on(asm).check_stack(check, SP, grow);
    }

    fn call_morestack(&self, asm: &mut Asm, morestack: Symbol) {
        self.on(asm).copy(regs::R5, LR);
        self.call(asm, morestack.into());
    }

    fn prologue(&self, asm: &mut Asm, frame: &Frame) {
        self.on(asm).enter(frame);
    }

    fn epilogue(&self, asm: &mut Asm, frame: &Frame) {
        self.on(asm).leave(frame);
    }

    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64) {
        self.on(asm).clear(at(SP, offset), size, R12);
    }

    fn reaches(&self, inst: &Inst, distance: i64) -> bool {
        inst.op == table::JMP || fits(distance, 16)
    }

    /// A conditional branch that is too short skips a jump instead.
    fn widen(&self, asm: &mut Asm, branch: &Inst) {
        let (next, mut emitter) = (asm.new_label(), self.on(asm));
        emitter.branch_if(branch.imm ^ 1, next);
        emitter.effect(table::JMP, &branch.operands);
        asm.bind(next);
    }

    /// A prefix must share a block of 64 bytes with its instruction, but a function is aligned only to 16.
    fn boundary(&self) -> Option<u32> {
        self.has_prefixes().then_some(16)
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, self.has_prefixes(), &mut NOTATION.bytes(out, self.big_endian));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, self.has_prefixes(), out))
    }

    fn name_variable(&self, text: String, name: &str, offset: i64, frame: &Frame) -> String {
        // Arguments count up from their start, and locals down from the top of the frame.
        let place = match offset - i64::from(frame.size) {
            32 => String::new(),
            above @ 32.. => format!("+{}", above - 32),
            below => below.to_string(),
        };
        text.replace(&format!("{offset}(R1)"), &format!("{name}{place}(R1)"))
    }
}
