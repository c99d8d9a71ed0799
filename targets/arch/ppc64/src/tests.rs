//! The encoder and the listing against LLVM and Go's assembler, and compiled functions under qemu.

use ingot_targets::Operand;
use ingot_targets_testing::{
    Sample, agree_with_go, agree_with_llvms_bytes, assert_covered, check_long_branches, check_random_functions,
    samples_from,
};

use crate::table::{self, Form};
use crate::{LITTLE, PPC64, PPC64LE, regs};

const IN_TWO_STEPS: &str = "
MOVD | d # | -2147483647 -32769 | lis {d}, ({#} >> 16) & 65535; ori {d}, {d}, {#} & 65535
MOVD | d # | 32768 2147483647 | lis {d}, {#} >> 16; ori {d}, {d}, {#} & 65535 | not go
MOVD | d &sym | | lis {d}, 0; addi {d}, {d}, 0
MOVDload=ld MOVBZload=lbz | d &sym | | lis 31, 0; {op} {d}, 0(31) | not go
MOVDstore=std MOVWstore=stw | - &sym b | | lis 31, 0; {op} {b}, 0(31)
FMOVDload | D &sym | | lis 31, 0; lfd {D}, 0(31)
";

const WITH_PREFIXES: &str = "
MOVD | d # | -8589934592 -32769 8589934591 | paddi {d}, 0, {#}, 0
ADD | d a # | -8589934592 -32769 8589934591 | paddi {d}, {a}, {#}, 0
MOVD | d &sym | | paddi {d}, 0, 0, 1
MOVDload=pld MOVWload=plwa MOVBZload=plbz | d &sym | | {op} {d}, 0(0), 1
MOVDstore=pstd MOVWstore=pstw | - &sym b | | {op} {b}, 0(0), 1
MOVBZload=plbz MOVHZload=plhz MOVWZload=plwz MOVDload=pld MOVHload=plha MOVWload=plwa | d #(a) | -2147483648 32768 | {op} {d}, {#}({a}), 0
MOVDload=pld MOVWload=plwa | d #(a) | -8589934592 1 8589934591 | {op} {d}, {#}({a}), 0 | not go
MOVBstore=pstb MOVHstore=psth MOVWstore=pstw MOVDstore=pstd | - #(a) b | -32772 2147483644 | {op} {b}, {#}({a}), 0
FMOVSload=plfs FMOVDload=plfd | D #(a) | 32772 | {op} {D}, {#}({a}), 0
FMOVSstore=pstfs FMOVDstore=pstfd | - #(a) B | 32772 | {op} {B}, {#}({a}), 0
XXSPLTIDP | D # | 3212836864 8388608 2139095039 | xxspltidp {D}, {#}
";

fn samples(level: usize) -> Vec<Sample> {
    // Both assemblers move a prefix off the end of a block of 64 bytes, so those go first, where they stay aligned.
    let table = [if level == 2 { WITH_PREFIXES } else { IN_TWO_STEPS }, include_str!("forms.txt")].concat();
    let mut samples = samples_from(&LITTLE, &table, |reg| regs::register(reg).number.to_string());
    // Go's assembler takes the last few short offsets for long ones.
    let is_at_edge =
        |operand: &Operand| matches!(operand, Operand::Folded(at) if (32760..=32768).contains(&at.imm.abs()));
    samples.iter_mut().for_each(|sample| sample.suits_go &= !sample.inst.operands.iter().any(is_at_edge));
    samples
}

#[test]
fn every_form_disassembles_as_meant() {
    for (family, triple) in [(&PPC64LE, "-triple=powerpc64le"), (&PPC64, "-triple=powerpc64")] {
        for level in [0, 2] {
            agree_with_llvms_bytes(family.variants[level].back_end, &[triple, "-mcpu=pwr10"], &samples(level));
        }
    }
    assert_covered(&LITTLE, &samples(2), |op| !matches!(table::form(op), Form::Part | Form::Expanded));
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    let as_source =
        |text: String| text.replace("JMP LR", "JMP (LR)").replace("P CTR", "P (CTR)").replace("L CTR", "L (CTR)");
    agree_with_go(&PPC64, 0, &[], &samples(0), as_source);
    agree_with_go(&PPC64LE, 2, &[], &samples(2), as_source);
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    for (family, level) in [(&PPC64LE, 0), (&PPC64, 1), (&PPC64LE, 2)] {
        check_random_functions(family, level, 2000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Around the reach of a conditional branch.
    check_long_branches(&PPC64LE, (4090..4100).chain([20_000]));
}
