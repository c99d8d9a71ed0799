//! The arm64 target, at ARMv8.0 and v8.1.
//!
//! `arm64.rules` picks rows of [`table`]; `expand` makes real instructions of them; `lines` writes each
//! as the assembler's tables take it. Knows nothing of allocation or frame layout, which all targets share.

mod atomic;
mod block;
mod chains;
mod emit;
mod expand;
mod field;
mod frame;
mod immediate;
mod lines;
mod neon;
mod pairs;
mod regs;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

use ingot_abi::Architecture;
use ingot_ssa::{Features, Function, Support, Symbol, Ty, VectorUnit, Vocabulary};
use ingot_targets::{
    Asm, CheckStack, Definitions, Emit, Encoder, Family, Folded, Frame, Inst, Label, Machine, Operand, Reg, StackCheck,
    Target, Variant, barrier_flag,
};

use crate::emit::Emitter;
use crate::lines::NOTATION;
use crate::regs::MACHINE;

/// One variant of the architecture.
struct Arm64 {
    /// The atomic instructions of the Large System Extensions are sure to be there.
    has_atomics: bool,
}

/// ARMv8.`minor`, for a `minor` of 0 or 1. Any later version runs the code of v8.1.
pub fn target(minor: u8) -> &'static dyn Target {
    ARM64.variants[usize::from(minor.min(1))].back_end
}

pub static ARM64: Family = Family::new(
    Architecture::ARM64,
    &[
        variant("v8.0", &Arm64 { has_atomics: false }, &[]),
        variant("v8.1", &Arm64 { has_atomics: true }, &["GOARM64_LSE"]),
    ],
);

const fn variant(name: &'static str, back_end: &'static Arm64, defines: &'static [&'static str]) -> Variant {
    let features = Features {
        integer_registers: 16,
        float_registers: 16,
        unsigned_floats: true,
        count_zeros: true,
        bit_reverse: Support::Yes,
        pop_count: Support::Yes,
        rounding: Support::Yes,
        round_away: Support::Yes,
        multiply_add: Support::Yes,
        unaligned_access: true,
        conditional_select: true,
        float_select: true,
        byte_swap: true,
        ..Features::BASELINE
    };
    Variant { name, back_end, features, defines, emulated_cpu: None }
}

impl Target for Arm64 {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("arm64.rules", include_str!("arm64.rules"))
    }

    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        &[("arm64-vectors.rules", include_str!("arm64-vectors.rules"))]
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary::extend(vocabulary);
        neon::extend(vocabulary);
    }

    fn vector_unit(&self) -> Option<&dyn VectorUnit> {
        Some(self)
    }

    fn refine(&self, func: &mut Function) {
        pairs::pair_loads(func);
        // A chain of comparisons keeps the line of its condition, rather than that of the choice that it decides.
        for index in 0..func.values.len() {
            if let (table::CCMP | table::CCMPW, Some(&flags)) = (func.values[index].op, func.values[index].args.last())
            {
                func.values[index].pos = func[flags].pos;
            }
        }
        chains::join_branches(func);
    }

    fn definitions(&self) -> Definitions {
        let mut definitions = Definitions::new(table::ROW_DEFINITIONS, &[include_str!("definitions.txt")]);
        definitions.choices = neon::definitions();
        definitions
    }

    fn expand(&self, asm: &mut Asm, inst: Inst) {
        expand::operation(&mut Emitter(asm), inst, self.has_atomics);
    }

    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label) {
        expand::branch(&mut Emitter(asm), condition, when, to);
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        Emitter(asm).jump(to.into());
    }

    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg) {
        let asm = &mut Emitter(asm);
        asm.load(8, table, Folded { regs: [table, index], ..emit::folded(table::AtIndex, table, 3) });
        asm.jump(table.into());
    }

    fn call(&self, asm: &mut Asm, callee: Operand) {
        Emitter(asm).effect(table::CALL, &[callee]);
    }

    fn filler(&self, asm: &mut Asm) {
        Emitter(asm).effect(table::HINT, &[]);
    }

    fn copy(&self, asm: &mut Asm, ty: Ty, to: Reg, from: Reg) {
        if ty.is_vector() {
            let both = neon::Choice { instruction: neon::Instruction::ORR, lane: 1, number: 0 };
            return Emitter(asm).op_imm(table::Neon2, both.pack(), to, &[from.into(); 2]);
        }
        Emitter(asm).op(if ty.is_float() { table::FMOVD } else { table::MOVD }, to, &[from.into()]);
    }

    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64) {
        let asm = &mut Emitter(asm);
        if ty.is_float() { asm.float_constant(ty, to, bits) } else { asm.constant(to, bits) }
    }

    fn address(&self, asm: &mut Asm, to: Reg, address: Folded) {
        Emitter(asm).address(to, address);
    }

    fn load(&self, asm: &mut Asm, ty: Ty, to: Reg, address: Folded) {
        Emitter(asm).load(ty.size().into(), to, address);
    }

    fn store(&self, asm: &mut Asm, ty: Ty, from: Reg, address: Folded) {
        Emitter(asm).store(ty.size().into(), from, address);
    }

    fn branch_on_barrier(&self, asm: &mut Asm, when: bool, to: Label) {
        let asm = &mut Emitter(asm);
        asm.load(4, MACHINE.scratch, emit::at_symbol(barrier_flag()));
        asm.effect(if when { table::CBNZW } else { table::CBZW }, &[MACHINE.scratch.into(), to.into()]);
    }

    fn has_runtime_operations(&self) -> bool {
        true
    }

    fn prefetch(&self, asm: &mut Asm, address: Reg, is_read_once: bool) {
        Emitter(asm).op_imm(table::PRFM, is_read_once.into(), Reg::NONE, &[address.into()]);
    }

    fn publish(&self, asm: &mut Asm) {
        Emitter(asm).effect(table::DMB, &[]);
    }

    fn goroutine(&self) -> Option<Reg> {
        Some(regs::G)
    }

    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label) {
        Emitter(asm).check_stack(check, MACHINE.stack_pointer, grow);
    }

    fn call_morestack(&self, asm: &mut Asm, morestack: Symbol) {
        Emitter(asm).op(table::MOVD, regs::R3, &[regs::LR.into()]);
        self.call(asm, morestack.into());
    }

    fn prologue(&self, asm: &mut Asm, frame: &Frame) {
        frame::enter(&mut Emitter(asm), frame);
    }

    fn epilogue(&self, asm: &mut Asm, frame: &Frame) {
        frame::leave(&mut Emitter(asm), frame);
    }

    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64) {
        frame::clear(&mut Emitter(asm), offset, size);
    }

    fn reaches(&self, inst: &Inst, distance: i64) -> bool {
        expand::reaches(inst, distance)
    }

    fn widen(&self, asm: &mut Asm, inst: &Inst) {
        expand::widen(&mut Emitter(asm), inst);
    }

    fn fetch_width(&self) -> Option<u32> {
        Some(32)
    }

    fn pad(&self, asm: &mut Asm, bytes: u32) {
        for _ in 0..bytes / 4 {
            self.filler(asm);
        }
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, &mut NOTATION.bytes(out, false));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, out))
    }

    fn further_mnemonics(&self) -> Vec<String> {
        neon::ROWS.iter().map(|row| format!("V{}", row.1)).collect()
    }

    fn name_variable(&self, text: String, name: &str, offset: i64, frame: &Frame) -> String {
        // Arguments count up from their start, and locals down from the word that holds the frame pointer.
        let named = match offset - i64::from(frame.size) {
            8 => format!(" {name}(FP)"),
            above @ 8.. => format!(" {name}+{}(FP)", above - 8),
            below => format!(" {name}{}(SP)", below + 8),
        };
        text.replace(&format!(" {offset}(RSP)"), &named)
    }
}
