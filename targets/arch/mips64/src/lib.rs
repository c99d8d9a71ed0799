//! The mips64 and mips64le targets: MIPS III with hardware floats, as Go assumes. Arguments travel on the stack.
//!
//! A branch and the `NOP` in its delay slot are one emitted instruction, so nothing can come between them.

mod expand;
mod lines;
mod regs;
mod table;
#[cfg(test)]
mod tests;

use ingot_abi::Architecture;
use ingot_flagless::table::{CALL, MOVE};
use ingot_flagless::{Conventions, Emitter, Flagless, Isa};
use ingot_ssa::{Features, Symbol, Ty};
use ingot_targets::{Definitions, Encoder, Family, Inst, Label, Reg, Variant};

use crate::lines::NOTATION;
use crate::regs::{CONVENTIONS, LINK, R3};

pub static MIPS64: Family = Family::new(Architecture::MIPS64, &[variant(&Flagless(Mips64 { big_endian: true }))]);

pub static MIPS64LE: Family = Family::new(Architecture::MIPS64LE, &[variant(&Flagless(Mips64 { big_endian: false }))]);

const fn variant(back_end: &'static Flagless<Mips64>) -> Variant {
    let features = Features { big_endian: back_end.0.big_endian, ..Features::BASELINE };
    Variant { name: "hardfloat", back_end, features, defines: &["GOMIPS64_hardfloat"], emulated_cpu: None }
}

struct Mips64 {
    big_endian: bool,
}

impl Isa for Mips64 {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS[usize::from(self.big_endian)]
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("mips64.rules", include_str!("mips64.rules"))
    }

    fn definitions(&self) -> Definitions {
        Definitions::new(table::ROW_DEFINITIONS, &[include_str!("definitions.txt")])
    }

    fn expand(&self, emit: &mut Emitter, inst: Inst) {
        expand::operation(emit, inst, self.conventions().machine);
    }

    fn builds_constant(&self, value: i64) -> bool {
        lines::constant_steps(value).len() <= 3
    }

    fn branch_if(&self, emit: &mut Emitter, condition: i64, operands: [Reg; 2], to: Label) {
        expand::branch_if(emit, condition, operands, to);
    }

    fn branch_if_floats(&self, emit: &mut Emitter, condition: i64, ty: Ty, operands: [Reg; 2], to: Label) {
        expand::compare_floats(emit, condition, ty, operands);
        emit.op_imm(table::FBRANCH, condition & 1, Reg::NONE, &[to.into()]);
    }

    fn call_morestack(&self, emit: &mut Emitter, morestack: Symbol) {
        emit.op(MOVE, R3, &[LINK.into()]);
        emit.op(CALL, LINK, &[morestack.into()]);
    }

    fn reach(&self, inst: &Inst) -> u32 {
        if inst.op == table::FARJUMP { 32 } else { 18 }
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        lines::write(inst, self.conventions(), &mut NOTATION.bytes(out, self.big_endian));
    }

    fn text(&self, inst: &Inst) -> String {
        NOTATION.text(|out| lines::write(inst, self.conventions(), out))
    }
}
