//! Any mnemonic with any operands gives code or an error, and never a panic or a recursion without end.

use std::fmt::Write;

use crate::support::*;
use crate::sve;

const NUMBERS: &[&str] =
    &["0", "1", "-1", "4096", "-32769", "0x80000000", "0x7fffffffffffffff", "0x8000000000000000", "0x123456789abc"];
const LINES_FOR_EACH: usize = 25;

/// The mnemonics are those of Go's tests for the family.
fn survives(target: Target, tests: &str, registers: &[&str]) {
    let text = std::fs::read_to_string(GOROOT.join("src/cmd/asm/internal/asm/testdata").join(tests)).unwrap();
    let first_words =
        text.lines().filter(|line| line.starts_with('\t')).filter_map(|line| line.split_whitespace().next());
    let is_mnemonic = |word: &&str| word.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '.');
    let mut mnemonics: Vec<&str> =
        first_words.filter(is_mnemonic).chain(["ADJSP", "PCALIGN", "PCDATA", "RET", "GETCALLERPC", "PRELDX"]).collect();
    mnemonics.sort_unstable();
    mnemonics.dedup();
    let mut random = seeded();
    let mut source = String::from("GLOBL tls(SB), 256, $8\n");
    for (function, mnemonic) in mnemonics.iter().enumerate() {
        writeln!(source, "TEXT f{function}(SB), 0, $16\nhere:").unwrap();
        for _ in 0..if mnemonic.len() <= 5 { 8 * LINES_FOR_EACH } else { LINES_FOR_EACH } {
            let operands: Vec<String> =
                (0..[1, 2, 2, 2, 3, 3, 4][random.usize(..7)]).map(|_| operand(&mut random, registers)).collect();
            writeln!(source, "{mnemonic} {}", operands.join(", ")).unwrap();
        }
    }
    let assembled = Assembled::of(&source, target);
    assert!(assembled.codes.iter().map(|code| code.rows.len()).sum::<usize>() > 300);
    assert_eq!(assembled.errors().iter().find(|error| error.contains("settle")), None);
}

fn operand(random: &mut fastrand::Rng, registers: &[&str]) -> String {
    let [register, other] = [(); 2].map(|()| registers[random.usize(..registers.len())]);
    let number = NUMBERS[random.usize(..NUMBERS.len())];
    match random.u8(..20) {
        0..7 => register.into(),
        7..11 => format!("${number}"),
        11..13 => format!("{number}({register})"),
        13 => format!("{number}({register})({other}*1)"),
        14 => format!("${number}({register})"),
        15 => format!("{}x+{number}({})", ["", "$"][random.usize(..2)], ["SB", "FP", "SP"][random.usize(..3)]),
        16 => format!("({register}, {other})"),
        17 => ["here", "tls(SB)", "$tls(SB)", number][random.usize(..4)].into(),
        18 => ["$0.0", "$1.5", "$1e300"][random.usize(..3)].into(),
        _ => format!("{register}<<{number}"),
    }
}

#[test]
fn amd64() {
    survives(AMD64, "amd64enc.s", &["AX", "SP", "R9", "AH", "X1", "Y2", "K1", "TLS"]);
}

#[test]
fn arm64() {
    survives(ARM64, "arm64.s", &["R1", "R2", "R27", "ZR", "RSP", "F1", "V1"]);
}

/// Random operands would hardly ever have SVE's shapes, so good lines are damaged.
#[test]
fn arm64_sve() {
    let parts = ["", "(", ")", "[", "]", "-", ",", ".", "$", "*", "<<", "VL", "Z31", "P15", "PN0", "ZR", "RSP", "UXTW"];
    let mut random = seeded();
    let mut source = String::from("GLOBL tls(SB), 256, $8\nTEXT f(SB), 0, $16\nhere:\n");
    let samples = sve::samples("arm64sveenc.s");
    for (line, _) in samples.iter().flat_map(|sample| [sample; LINES_FOR_EACH]) {
        let mut tokens = sve::tokens(line);
        let place = random.usize(..tokens.len());
        tokens[place] = match random.u8(..4) {
            0 => operand(&mut random, &["R1", "Z1", "Z1.D", "P1.M", "V1"]),
            1 => NUMBERS[random.usize(..NUMBERS.len())].into(),
            _ => parts[random.usize(..parts.len())].into(),
        };
        writeln!(source, "{}", tokens.concat()).unwrap();
    }
    let assembled = Assembled::of(&source, ARM64);
    assert!(assembled.codes[0].rows.len() > 300);
    assert!(assembled.errors().len() > 10 * samples.len());
}

#[test]
fn mips() {
    survives(MIPS64, "mips64.s", &["R0", "R1", "R23", "R29", "F1", "LO"]);
    survives(MIPS, "mips.s", &["R0", "R1", "R23", "R29", "F1", "LO"]);
}

#[test]
fn loong64() {
    survives(LOONG64, "loong64enc1.s", &["R0", "R3", "R4", "R30", "F1", "V1"]);
}

#[test]
fn riscv64() {
    survives(RISCV64, "riscv64.s", &["X0", "X2", "X8", "X31", "F1", "V1"]);
}

#[test]
fn ppc64() {
    survives(PPC64LE, "ppc64.s", &["R0", "R1", "R3", "R31", "F1", "LR", "CR1"]);
    survives(Target("ppc64", "GOPPC64", "power10"), "ppc64.s", &["R0", "R1", "R3", "R31", "F1"]);
}

#[test]
fn s390x() {
    survives(S390X, "s390x.s", &["R1", "R2", "R10", "R11", "R15", "F1", "V1"]);
}
