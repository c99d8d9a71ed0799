//! The encoder and the listing against LLVM and Go's assembler, and compiled functions under qemu.

use ingot_targets_testing::{
    Sample, agree_with_go, agree_with_llvms_bytes, assert_covered, check_long_branches, check_random_functions,
    samples_from,
};

use crate::regs::MACHINE;
use crate::table::{self, Form};
use crate::{S390X, Z13, regs};

fn samples() -> Vec<Sample> {
    samples_from(&MACHINE, include_str!("forms.txt"), |reg| {
        format!("%{}", ingot_isa::s390x::REGISTERS.name(regs::register(reg)).to_lowercase())
    })
}

#[test]
fn every_form_disassembles_as_meant() {
    agree_with_llvms_bytes(&Z13, &["-triple=s390x", "-mcpu=z14"], &samples());
    assert_covered(&MACHINE, &samples(), |op| !matches!(table::form(op), Form::Part | Form::Expanded));
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    agree_with_go(&S390X, 0, &[], &samples(), |text| text);
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    check_random_functions(&S390X, 0, 4000);
}

#[test]
fn branches_reach_across_long_functions() {
    check_long_branches(&S390X, [6_000, 7_000, 8_000, 9_000, 30_000]);
}
