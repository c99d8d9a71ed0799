//! The s390x target.
//!
//! `s390x.rules` picks rows of [`table`]; `expand` makes real instructions of them; `encode` and `text` give each
//! one's bytes and spelling. Knows nothing of allocation or frame layout, which all targets share.

mod atomic;
mod block;
mod emit;
mod expand;
mod frame;
mod lines;
mod regs;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

use ingot_abi::Architecture;
use ingot_ssa::{Features, Support, Symbol, Ty, Vocabulary};
use ingot_targets::rows::fits;
use ingot_targets::{
    Asm, CheckStack, Definitions, Emit, Encoder, Family, Folded, Frame, Inst, Label, Machine, Operand, PORTABLE_RULES,
    Reg, StackCheck, Target, Variant, barrier_flag,
};

use crate::emit::Emitter;
use crate::lines::NOTATION;
use crate::regs::{BASE, LR, MACHINE, R1, SP};

struct Z13;

pub static S390X: Family = Family::new(
    Architecture::S390X,
    &[Variant { name: "", back_end: &Z13, features: FEATURES, defines: &[], emulated_cpu: None }],
);

const FEATURES: Features = Features {
    big_endian: true,
    integer_registers: MACHINE.int_args.len() as u8,
    float_registers: MACHINE.float_args.len() as u8,
    wide_divide: Support::Yes,
    unsigned_floats: true,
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

impl Target for Z13 {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("s390x.rules", include_str!("s390x.rules"))
    }

    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        &[PORTABLE_RULES]
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary::extend(vocabulary);
    }

    fn definitions(&self) -> Definitions {
        Definitions::new(
            table::ROW_DEFINITIONS,
            &[include_str!("definitions.txt"), ingot_targets::Rotation::DEFINITIONS],
        )
    }

    fn expand(&self, asm: &mut Asm, inst: Inst) {
        expand::operation(&mut Emitter(asm), inst);
    }

    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label) {
        expand::branch(&mut Emitter(asm), condition, when, to);
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        Emitter(asm).branch_if(table::ALWAYS, to);
    }

    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg) {
        let asm = &mut Emitter(asm);
        asm.op(table::SLD, BASE, &[index.into(), 3.into()]);
        asm.load(8, table, Folded { op: table::AtIndex, regs: [table, BASE], imm: 0, symbol: None });
        asm.effect(table::JMP, &[table.into()]);
    }

    fn call(&self, asm: &mut Asm, callee: Operand) {
        Emitter(asm).effect(table::CALL, &[callee]);
    }

    fn filler(&self, asm: &mut Asm) {
        Emitter(asm).effect(table::NOPH, &[]);
    }

    fn copy(&self, asm: &mut Asm, _: Ty, to: Reg, from: Reg) {
        Emitter(asm).copy(to, from);
    }

    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64) {
        let asm = &mut Emitter(asm);
        match (ty.is_float(), bits) {
            (false, _) => asm.constant(to, bits),
            (true, 0) => asm.op(table::FMOVDzero, to, &[]),
            (true, _) => asm.load(ty.size().into(), to, MACHINE.float_constant(ty, bits)),
        }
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
        asm.load(4, R1, MACHINE.at_symbol(barrier_flag(), 0));
        expand::branch(asm, &Inst::new(table::CRJ, Ty::I32, &[R1.into(), 0.into()]).with_imm(table::NE), when, to);
    }

    fn goroutine(&self) -> Option<Reg> {
        Some(regs::G)
    }

    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label) {
        Emitter(asm).check_stack(check, MACHINE.stack_pointer, grow);
    }

    fn call_morestack(&self, asm: &mut Asm, morestack: Symbol) {
        Emitter(asm).copy(regs::R5, LR);
        self.call(asm, morestack.into());
    }

    fn prologue(&self, asm: &mut Asm, frame: &Frame) {
        frame::enter(&mut Emitter(asm), frame);
    }

    fn epilogue(&self, asm: &mut Asm, frame: &Frame) {
        frame::leave(&mut Emitter(asm), frame);
    }

    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64) {
        block::clear(&mut Emitter(asm), MACHINE.at(SP, offset), size);
    }

    fn reaches(&self, inst: &Inst, distance: i64) -> bool {
        inst.op == table::BRClong || fits(distance, 17)
    }

    fn widen(&self, asm: &mut Asm, inst: &Inst) {
        expand::widen(&mut Emitter(asm), inst);
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, &mut NOTATION.bytes(out, true));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, out))
    }

    fn name_variable(&self, text: String, name: &str, offset: i64, frame: &Frame) -> String {
        // Locals count down from the top of the frame, and arguments up from past the caller's return address.
        let from_top = offset - i64::from(frame.size);
        let (place, base) = if from_top < 0 { (from_top, "SP") } else { (from_top - 8, "FP") };
        let place = if place == 0 { String::new() } else { format!("{place:+}") };
        text.replace(&format!("{offset}(R15)"), &format!("{name}{place}({base})"))
    }
}
