//! The encoder and the listing against LLVM and Go's assembler, and compiled functions under qemu.

use ingot_flagless::{is_float, number};
use ingot_targets_testing::{
    Sample, agree_with_go, agree_with_llvm, assert_covered, check_long_branches, check_random_functions, samples_from,
};

use crate::LOONG64;
use crate::regs::MACHINE;
use crate::table::{self, Form};

fn samples() -> Vec<Sample> {
    samples_from(&MACHINE, include_str!("forms.txt"), |reg| {
        format!("${}{}", if is_float(reg) { 'f' } else { 'r' }, number(reg))
    })
}

#[test]
fn every_form_disassembles_as_meant() {
    agree_with_llvm(LOONG64.variants[0].back_end, &["-triple=loongarch64", "-mattr=+d,+lsx"], &samples());
    assert_covered(&MACHINE, &samples(), |op| {
        ingot_flagless::table::is_emitted(op) || !matches!(table::form(op), Form::Shared | Form::Expanded)
    });
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    agree_with_go(&LOONG64, 0, &[], &samples(), |text| text);
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    check_random_functions(&LOONG64, 0, 3000);
}

#[test]
fn branches_reach_across_long_functions() {
    // Around the reach of a branch that compares two registers.
    check_long_branches(&LOONG64, 16_380..16_386);
}
