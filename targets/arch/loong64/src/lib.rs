//! The loong64 target: the base instruction set, and a vector instruction to count bits where the runtime finds it.

mod expand;
mod lines;
mod multiply;
mod regs;
mod table;
#[cfg(test)]
mod tests;

use ingot_abi::{Architecture, names};
use ingot_flagless::table::{CALL, MOVE};
use ingot_flagless::{Conventions, Emitter, Flagless, Isa};
use ingot_ssa::{Features, Support, Symbol, Ty, Vocabulary};
use ingot_targets::{Definitions, Encoder, Family, Inst, Label, Reg, Variant};

use crate::lines::NOTATION;
use crate::regs::{CONVENTIONS, LINK, R31};

pub static LOONG64: Family = Family::new(
    Architecture::LOONG64,
    &[Variant { name: "", back_end: &Flagless(Loong64), features: FEATURES, defines: &[], emulated_cpu: None }],
);

const FEATURES: Features = Features {
    integer_registers: 16,
    float_registers: 16,
    count_zeros: true,
    bit_reverse: Support::Yes,
    pop_count: Support::If(names::LOONG64_HAS_LSX),
    multiply_add: Support::Yes,
    unaligned_access: true,
    conditional_select: true,
    select_delays_loads: true,
    byte_swap: true,
    ..Features::BASELINE
};

struct Loong64;

impl Isa for Loong64 {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("loong64.rules", include_str!("loong64.rules"))
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary.helper("steps", multiply::steps);
    }

    fn definitions(&self) -> Definitions {
        Definitions::new(table::ROW_DEFINITIONS, &[include_str!("definitions.txt")])
    }

    fn expand(&self, emit: &mut Emitter, inst: Inst) {
        expand::operation(emit, inst);
    }

    fn builds_constant(&self, _value: i64) -> bool {
        true
    }

    fn branch_if_floats(&self, emit: &mut Emitter, condition: i64, ty: Ty, operands: [Reg; 2], to: Label) {
        expand::compare_floats(emit, condition, ty, operands);
        emit.op_imm(table::FBRANCH, condition & 1, Reg::NONE, &[to.into()]);
    }

    fn add_words(&self, emit: &mut Emitter, base: Reg, index: Reg) {
        emit.op_imm(table::ALSL, 3, base, &[index.into(), base.into()]);
    }

    fn call_morestack(&self, emit: &mut Emitter, morestack: Symbol) {
        emit.op(MOVE, R31, &[LINK.into()]);
        emit.op(CALL, LINK, &[morestack.into()]);
    }

    fn reach(&self, inst: &Inst) -> u32 {
        match inst.op {
            table::BRANCH if !lines::tests_zero(inst) => 18,
            table::BRANCH | table::FBRANCH => 23,
            table::JUMP => 28,
            _ => 36,
        }
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, &mut NOTATION.bytes(out, false));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, out))
    }
}
