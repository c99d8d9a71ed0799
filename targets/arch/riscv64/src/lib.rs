//! The riscv64 target, at the profiles rva20u64, rva22u64 and rva23u64.
//!
//! From rva22u64 on it uses the Zba and Zbb extensions. Nothing is compressed.

mod classes;
mod expand;
mod lines;
mod regs;
mod table;
#[cfg(test)]
mod tests;

use ingot_abi::{Architecture, names};
use ingot_flagless::table::CALL;
use ingot_flagless::{Conventions, Emitter, Flagless, Isa};
use ingot_ssa::{Features, Support, Symbol, Ty, Vocabulary};
use ingot_targets::{Definitions, Encoder, Family, Inst, Label, Reg, Variant};

use crate::lines::NOTATION;
use crate::regs::{CONVENTIONS, X5};

pub static RISCV64: Family = Family::new(
    Architecture::RISCV64,
    &[
        variant("rva20u64", &Flagless(Riscv64 { has_bit_ops: false }), &["GORISCV64_rva20u64"], None),
        variant("rva22u64", &Flagless(Riscv64 { has_bit_ops: true }), &["GORISCV64_rva22u64"], None),
        // The runtime's assembly uses vectors.
        variant(
            "rva23u64",
            &Flagless(Riscv64 { has_bit_ops: true }),
            &["GORISCV64_rva23u64"],
            Some("rv64,v=true,vext_spec=v1.0"),
        ),
    ],
);

const fn variant(
    name: &'static str,
    back_end: &'static Flagless<Riscv64>,
    defines: &'static [&'static str],
    emulated_cpu: Option<&'static str>,
) -> Variant {
    let has_bit_ops = back_end.0.has_bit_ops;
    let features = Features {
        integer_registers: 16,
        float_registers: 16,
        count_zeros: has_bit_ops,
        pop_count: if has_bit_ops { Support::Yes } else { Support::If(names::RISCV64_HAS_ZBB) },
        multiply_add: Support::Yes,
        conditional_select: has_bit_ops,
        select_delays_loads: true,
        byte_swap: has_bit_ops,
        ..Features::BASELINE
    };
    Variant { name, back_end, features, defines, emulated_cpu }
}

#[derive(Clone, Copy)]
struct Riscv64 {
    has_bit_ops: bool,
}

impl Isa for Riscv64 {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("riscv64.rules", include_str!("riscv64.rules"))
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary.constant("rva22", self.has_bit_ops);
        vocabulary.helper("classes", classes::classes);
        vocabulary.helper("without_sign", classes::without_sign);
    }

    fn definitions(&self) -> Definitions {
        Definitions::new(table::ROW_DEFINITIONS, &[include_str!("definitions.txt")])
    }

    fn expand(&self, emit: &mut Emitter, inst: Inst) {
        expand::operation(emit, inst, self.has_bit_ops);
    }

    fn builds_constant(&self, value: i64) -> bool {
        lines::constant_steps(value).len() <= 4
    }

    fn branch_if_floats(&self, emit: &mut Emitter, condition: i64, ty: Ty, operands: [Reg; 2], to: Label) {
        expand::branch_if_floats(emit, condition, ty, operands, to);
    }

    fn call_morestack(&self, emit: &mut Emitter, morestack: Symbol) {
        emit.op(CALL, X5, &[morestack.into()]);
    }

    fn reach(&self, inst: &Inst) -> u32 {
        match inst.op {
            table::BRANCH => 13,
            table::JUMP => 21,
            _ => 32,
        }
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, self.has_bit_ops, &mut NOTATION.bytes(out, false));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, self.has_bit_ops, out))
    }
}
