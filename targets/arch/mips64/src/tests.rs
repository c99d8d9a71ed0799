//! The encoder and the listing against LLVM and Go's assembler, and compiled functions under qemu.

use ingot_flagless::{is_float, number};
use ingot_targets_testing::{
    Sample, agree_with_go, agree_with_llvm, assert_covered, check_long_branches, check_random_functions, samples_from,
};

use crate::regs::MACHINES;
use crate::table::{self, Form};
use crate::{MIPS64, MIPS64LE};

fn samples() -> Vec<Sample> {
    samples_from(&MACHINES[0], include_str!("forms.txt"), |reg| {
        format!("${}{}", if is_float(reg) { "f" } else { "" }, number(reg))
    })
}

#[test]
fn every_form_disassembles_as_meant() {
    for family in [&MIPS64, &MIPS64LE] {
        agree_with_llvm(
            family.variants[0].back_end,
            &[&format!("-triple={}", family.processor), "-mcpu=mips3"],
            &samples(),
        );
    }
    assert_covered(&MACHINES[0], &samples(), |op| {
        ingot_flagless::table::is_emitted(op) || !matches!(table::form(op), Form::Shared | Form::Expanded)
    });
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    for family in [&MIPS64, &MIPS64LE] {
        agree_with_go(family, 0, &[], &samples(), |text| text);
    }
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    for family in [&MIPS64, &MIPS64LE] {
        check_random_functions(family, 0, 1500);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Around the reach of any branch.
    check_long_branches(&MIPS64, 10_918..10_924);
}
