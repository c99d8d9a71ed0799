//! The encoder and the listing, held against two independent tools: LLVM's disassembler and Go's assembler.
//! Compiled functions run under qemu.

mod neon;
mod samples;

use ingot_ssa::Ty;
use ingot_targets::{Inst, Reg};
use ingot_targets_testing::{
    agree_with_go, agree_with_llvm, assert_covered, bytes, check_long_branches, check_random_functions, llvm,
};

use crate::regs::MACHINE;
use crate::table::{self, Form};
use crate::{ARM64, immediate, target};

#[test]
fn every_form_disassembles_as_meant() {
    let samples = samples::all();
    agree_with_llvm(target(1), &["-triple=aarch64", "-mattr=+lse"], &samples);
    assert_covered(&MACHINE, &samples, |op| !matches!(table::form(op), Form::Part | Form::Expanded));
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    agree_with_go(&ARM64, 1, &[], &samples::all(), |text| text.replace("R18", "R18_PLATFORM").replace("R28", "g"));
}

#[test]
fn constants_of_several_words_add_up() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut half = || [0, 0xffff, 0xff00, random.u64(..0x1_0000)][random.usize(..4)];
    let values: Vec<u64> = (0..2000).map(|_| (0..4).fold(0, |value, _| value << 16 | half())).collect();
    let moves =
        values.iter().map(|&value| Inst::new(table::MOVD, Ty::I64, &[(value as i64).into()]).with_result(Reg(1)));
    let mut built = Vec::new();
    let code: String = moves.flat_map(|inst| bytes(target(0), &inst, 0)).map(|byte| format!("{byte:#x} ")).collect();
    for line in llvm(&["-triple=aarch64", "--disassemble"], &code) {
        let numbers: Vec<&str> = line.split('#').skip(1).map(|rest| rest.split(',').next().unwrap()).collect();
        let number = match numbers[0].strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None => numbers[0].parse::<i64>().unwrap() as u64,
        };
        if line.starts_with("movk") {
            let shift = numbers.get(1).map_or(0, |shift| shift.parse().unwrap());
            let value = built.last_mut().unwrap();
            *value = *value & !(0xffff_u64 << shift) | number << shift;
        } else {
            built.push(number);
        }
    }
    assert_eq!(built, values);
}

#[test]
fn a_mask_is_an_immediate_only_if_it_is_a_repeated_run() {
    let masks = samples::masks(64);
    assert_eq!(masks.len(), 5334);
    for near in masks.iter().flat_map(|mask| [0, 1, 7, 32, 63].map(|bit| mask ^ 1 << bit)) {
        assert_eq!(immediate::is_mask(near, true), masks.binary_search(&near).is_ok(), "{near:#x}");
    }
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    for minor in [0, 1] {
        check_random_functions(&ARM64, minor, 3000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Past the reach of a test of one bit, and past that of any conditional branch.
    check_long_branches(&ARM64, [5_000, 150_000]);
}
