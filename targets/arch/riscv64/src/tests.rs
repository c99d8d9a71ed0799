//! The encoder and the listing against LLVM and Go's assembler, and compiled functions under qemu.

use ingot_flagless::{is_float, number};
use ingot_targets_testing::{
    Sample, agree_with_go, agree_with_llvm, assert_covered, check_long_branches, check_random_functions, samples_from,
};

use crate::RISCV64;
use crate::regs::MACHINE;
use crate::table::{self, Form};

/// The forms that take several words before rva22u64.
const BEFORE_BIT_OPS: &str = "
ANDN=and ORN=or | d a b | | not x31, {b}; {op} {d}, {a}, x31 | not go
XNOR | d a b | | xor {d}, {a}, {b}; not {d}, {d}
ROL | d a b | | neg x31, {b}; srl x31, {a}, x31; sll {d}, {a}, {b}; or {d}, x31, {d}
ROLW | d a b | | neg x31, {b}; srlw x31, {a}, x31; sllw {d}, {a}, {b}; or {d}, x31, {d}
ROR | d a b | | neg x31, {b}; sll x31, {a}, x31; srl {d}, {a}, {b}; or {d}, x31, {d}
RORW | d a b | | neg x31, {b}; sllw x31, {a}, x31; srlw {d}, {a}, {b}; or {d}, x31, {d}
ROR | d a # | 1 63 | srli x31, {a}, {#}; slli {d}, {a}, 64-{#}; or {d}, x31, {d}
RORW | d a # | 1 31 | srliw x31, {a}, {#}; slliw {d}, {a}, 32-{#}; or {d}, x31, {d}
SEXT.I64.I8 | d a | | slli {d}, {a}, 56; srai {d}, {d}, 56
SEXT.I64.I16=srai ZEXT.I64.I16=srli | d a | | slli {d}, {a}, 48; {op} {d}, {d}, 48
ZEXT.I64.I32 | d a | | slli {d}, {a}, 32; srli {d}, {d}, 32
";

const WITH_BIT_OPS: &str = "
SH1ADD=sh1add SH2ADD=sh2add SH3ADD=sh3add MIN=min MINU=minu MAX=max MAXU=maxu | d a b | | {op} {d}, {a}, {b}
ANDN=andn ORN=orn XNOR=xnor ROL=rol ROLW=rolw ROR=ror RORW=rorw | d a b | | {op} {d}, {a}, {b}
ROR | d a # | 0 1 63 | rori {d}, {a}, {#}
RORW | d a # | 0 1 31 | roriw {d}, {a}, {#}
SEXT.I64.I8=sext.b SEXT.I64.I16=sext.h ZEXT.I64.I16=zext.h ZEXT.I64.I32=zext.w | d a | | {op} {d}, {a}
";

fn samples(level: usize) -> Vec<Sample> {
    let table = [include_str!("forms.txt"), [BEFORE_BIT_OPS, WITH_BIT_OPS][level]].concat();
    samples_from(&MACHINE, &table, |reg| format!("{}{}", if is_float(reg) { 'f' } else { 'x' }, number(reg)))
}

#[test]
fn every_form_disassembles_as_meant() {
    for level in [0, 1] {
        let options = ["-triple=riscv64", "-mattr=+m,+a,+d,+zba,+zbb"];
        agree_with_llvm(RISCV64.variants[level].back_end, &options, &samples(level));
    }
    assert_covered(&MACHINE, &samples(1), |op| {
        ingot_flagless::table::is_emitted(op) || !matches!(table::form(op), Form::Shared | Form::Expanded)
    });
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    for level in [0, 1] {
        agree_with_go(&RISCV64, level, &["-d=compressinstructions=0"], &samples(level), |text| text);
    }
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    for level in [0, 1] {
        check_random_functions(&RISCV64, level, 2000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Around the reach of a conditional branch, and past that of a jump.
    check_long_branches(&RISCV64, (505..515).chain([140_000]));
}
