//! The encoder and the listing, held against two independent tools: LLVM's disassembler and Go's assembler.

mod samples;

use std::fmt::Write as _;
use std::process::Command;

use ingot_ssa::{Op, Ty};
use ingot_targets::{Encoder, FIRST_TARGET_OP, Inst, Reg};

use crate::table::{self, Form};
use crate::{encode, immediate, text};

fn bytes(inst: &Inst, distance: i64) -> Vec<u8> {
    let mut out = Encoder { distance, ..Encoder::default() };
    encode::encode(inst, &mut out);
    out.bytes
}

/// Runs the first of `programs` that exists on a file holding `input`, and gives its output.
fn run(programs: &[&str], arguments: &[&str], input: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input.s"), input).unwrap();
    let start = |program| {
        let mut command = Command::new(program);
        command.args(arguments).arg("input.s").env("GOARCH", "arm64").current_dir(&folder).output().ok()
    };
    let output = programs.iter().find_map(start).unwrap_or_else(|| panic!("{} is not on PATH", programs[0]));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{errors}{}", String::from_utf8_lossy(&output.stdout));
    String::from_utf8(output.stdout).unwrap()
}

/// LLVM's own spelling of each instruction in `input`.
fn llvm(mode: &str, input: &str) -> Vec<String> {
    let output = run(&["llvm-mc-19", "llvm-mc"], &[mode, "-triple=aarch64", "-mattr=+lse"], input);
    let lines = output.lines().map(|line| line.split("//").next().unwrap().trim().replace('\t', " "));
    lines.filter(|line| !line.is_empty() && !line.starts_with('.')).collect()
}

fn disassemble(code: &[u8]) -> Vec<String> {
    llvm("--disassemble", &code.iter().map(|byte| format!("{byte:#x} ")).collect::<String>())
}

#[test]
fn every_form_disassembles_as_meant() {
    let samples = samples::all();
    let code: Vec<u8> = samples.iter().flat_map(|sample| bytes(&sample.inst, sample.distance)).collect();
    let meant = llvm("--assemble", &samples.iter().map(|sample| format!("{}\n", sample.meaning)).collect::<String>());
    assert_eq!(code.len(), 4 * meant.len());
    for ((actual, meant), sample) in disassemble(&code).iter().zip(&meant).zip(&samples) {
        assert_eq!(actual, meant, "{}", text::text(&sample.inst));
    }

    for (op, def) in (FIRST_TARGET_OP..).map(Op).zip(table::DEFS) {
        let is_emitted = !matches!(table::form(op), Form::Part | Form::Expanded);
        assert!(!is_emitted || samples.iter().any(|sample| sample.inst.op == op), "no sample of {}", def.name);
    }
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    // Labels are offsets in a listing, and Go's assembler takes neither those nor a few of the edge cases.
    let samples: Vec<_> = samples::all().into_iter().filter(|sample| sample.suits_go).collect();
    let mut source = "TEXT f(SB), 516, $0\n".to_owned();
    for sample in &samples {
        // Source files spell two registers differently.
        writeln!(source, "{}", text::text(&sample.inst).replace("R18", "R18_PLATFORM").replace("R28", "g")).unwrap();
    }
    let listing = run(&["go"], &["tool", "asm", "-p=p", "-S"], &source);
    let dump = listing.lines().filter(|line| line.starts_with("\t0x") && line.as_bytes().get(10) == Some(&b' '));
    let digits = dump.flat_map(|line| line[8..].split("  ").next().unwrap().split(' '));
    let code: Vec<u8> = digits.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    assert!(code.len() >= 4 * samples.len());
    for (sample, word) in samples.iter().zip(code.chunks(4)) {
        assert_eq!(bytes(&sample.inst, 0), word, "{}", text::text(&sample.inst));
    }
}

#[test]
fn constants_of_several_words_add_up() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut half = || [0, 0xffff, 0xff00, random.u64(..0x1_0000)][random.usize(..4)];
    let values: Vec<u64> = (0..2000).map(|_| (0..4).fold(0, |value, _| value << 16 | half())).collect();
    let moves =
        values.iter().map(|&value| Inst::new(table::MOVD, Ty::I64, &[(value as i64).into()]).with_result(Reg(1)));
    let mut built = Vec::new();
    for line in disassemble(&moves.flat_map(|inst| bytes(&inst, 0)).collect::<Vec<_>>()) {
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
        assert_eq!(immediate::logical(near, true).is_some(), masks.binary_search(&near).is_ok(), "{near:#x}");
    }
}
