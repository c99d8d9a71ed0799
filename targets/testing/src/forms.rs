//! Holds an encoder against LLVM's assembler and disassembler, and a listing against Go's assembler.

use std::process::Command;

use ingot_ssa::Op;
use ingot_targets::{Encoder, FIRST_TARGET_OP, Family, Inst, Machine, Target};

/// An emitted instruction, and what it is meant to do.
pub struct Sample {
    pub inst: Inst,
    /// To its label.
    pub distance: i64,
    /// In LLVM's syntax, with a line for each machine instruction. Directives may stand between them.
    pub meaning: String,
    /// Go's assembler takes the text, and chooses the same bytes for it.
    pub suits_go: bool,
}

impl Sample {
    pub fn new(inst: Inst, meaning: impl Into<String>) -> Self {
        // A label is an offset in a listing, which Go's assembler does not take.
        Self { suits_go: inst.label().is_none(), inst, distance: 0, meaning: meaning.into() }
    }
}

pub fn bytes(target: &dyn Target, inst: &Inst, distance: i64) -> Vec<u8> {
    let mut out = Encoder { distance, ..Encoder::default() };
    target.encode(inst, &mut out);
    out.bytes
}

/// Runs the first of `programs` that exists on a file holding `input`, and gives its output.
fn run(programs: &[&str], arguments: &[&str], environment: &[(&str, &str)], input: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input.s"), input).unwrap();
    let start = |program| {
        let mut command = Command::new(program);
        command.args(arguments).arg("input.s").envs(environment.iter().copied()).current_dir(&folder).output().ok()
    };
    let output = programs.iter().find_map(start).unwrap_or_else(|| panic!("{} is not on PATH", programs[0]));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}{:.4000}", String::from_utf8_lossy(&output.stdout));
    assert!(errors.is_empty(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}

fn is_instruction(line: &str) -> bool {
    !line.is_empty() && !line.starts_with(['.', '#'])
}

/// LLVM's own spelling of each instruction in `input`: assembly, or hexadecimal bytes after `--disassemble`.
pub fn llvm(options: &[&str], input: &str) -> Vec<String> {
    let output = run(&["llvm-mc-19", "llvm-mc"], options, &[], input);
    let lines = output.lines().map(|line| line.split("//").next().unwrap().split("  #").next().unwrap());
    lines.map(|line| line.trim().replace('\t', " ")).filter(|line| is_instruction(line)).collect()
}

/// Each sample's bytes must disassemble as its meaning reads once LLVM has spelled it. `options` name the machine.
pub fn agree_with_llvm(target: &dyn Target, options: &[&str], samples: &[Sample]) {
    let code = samples.iter().flat_map(|sample| bytes(target, &sample.inst, sample.distance));
    let code: String = code.map(|byte| format!("{byte:#x} ")).collect();
    let actual = llvm(&[options, &["--disassemble"]].concat(), &code);
    let meant = llvm(options, &samples.iter().map(|sample| format!("{}\n", sample.meaning)).collect::<String>());
    let owners = samples.iter().flat_map(|sample| {
        sample.meaning.lines().filter(|line| is_instruction(line.trim())).map(move |_| &sample.inst)
    });
    let wrong = actual.iter().zip(&meant).zip(owners).filter(|((actual, meant), _)| actual != meant);
    report(wrong.map(|((actual, meant), inst)| format!("{} is {actual}, not {meant}", target.text(inst))));
    assert_eq!(actual.len(), meant.len());
}

/// `go tool asm`, with `flags`, must make the same bytes of each suitable sample's text.
/// `as_source` mends the places where source files are spelled otherwise than listings.
pub fn agree_with_go(
    family: &Family,
    level: usize,
    flags: &[&str],
    samples: &[Sample],
    as_source: impl Fn(String) -> String,
) {
    let (variant, samples) = (&family.variants[level], || samples.iter().filter(|sample| sample.suits_go));
    let target = variant.back_end;
    // NOSPLIT and NOFRAME.
    let mut source = "TEXT f(SB), 516, $0\n".to_owned();
    source.extend(samples().map(|sample| as_source(target.text(&sample.inst)) + "\n"));
    let mut environment = vec![("GOOS", "linux"), ("GOARCH", family.arch)];
    environment.extend(family.variable.map(|variable| (variable, variant.name)));
    let listing = run(&["go"], &[&["tool", "asm", "-p=p", "-S"], flags].concat(), &environment, &source);

    let dump = listing.lines().filter_map(|line| line.strip_prefix("\t0x")?.split_once(' '));
    let dump = dump.map(|(_, rest)| rest).filter(|rest| rest.as_bytes().get(2) == Some(&b' '));
    let digits = dump.flat_map(|rest| rest.split("  ").next().unwrap().split(' '));
    let mut code = digits.map(|byte| u8::from_str_radix(byte, 16).unwrap());
    report(samples().filter_map(|sample| {
        let ours = bytes(target, &sample.inst, 0);
        let theirs: Vec<u8> = code.by_ref().take(ours.len()).collect();
        (ours != theirs).then(|| format!("{} is {ours:02x?}, not {theirs:02x?}", target.text(&sample.inst)))
    }));
}

fn report(faults: impl Iterator<Item = String>) {
    let faults: Vec<String> = faults.take(30).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// There must be a sample of each row of the table that `is_emitted`.
pub fn assert_covered(machine: &Machine, samples: &[Sample], is_emitted: impl Fn(Op) -> bool) {
    let rows = (FIRST_TARGET_OP..).map(Op).take(machine.instructions.len());
    let missing = rows.filter(|&op| is_emitted(op) && !samples.iter().any(|sample| sample.inst.op == op));
    report(missing.map(|op| format!("no sample of {}", machine.mnemonic(op))));
}
