//! The lines of Go's own assembler tests get the bytes that their comments give.

use std::collections::HashMap;

use crate::support::*;

/// Those of `files` in the folder of tests, but for the lines that match one of `excepted`.
fn encodes(target: Target, files: &[&str], excepted: &[&[&str]]) {
    let folder = GOROOT.join("src/cmd/asm/internal/asm/testdata");
    let (mut checked, mut refused, mut wrong) = (0, Vec::new(), Vec::new());
    for name in files {
        let path = folder.join(name);
        let by_line: HashMap<u32, String> = with_ingot(&path, "p", target, "", &[]).bytes_by_line();
        for (number, line) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
            let Some((_, comment)) = line.rsplit_once("//").filter(|_| !line.trim_start().starts_with("//")) else {
                continue;
            };
            let choices: Vec<&str> = comment.trim().split(" or ").collect();
            let is_excepted = excepted.iter().any(|parts| parts.iter().all(|part| line.contains(part)));
            if !is_excepted
                && choices
                    .iter()
                    .all(|it| !it.is_empty() && it.len() % 2 == 0 && it.bytes().all(|it| it.is_ascii_hexdigit()))
            {
                checked += 1;
                match by_line.get(&number) {
                    Some(bytes) if choices.iter().any(|choice| bytes.starts_with(choice)) => {}
                    Some(bytes) => wrong.push(format!("{name}:{number}: {} gives {bytes}", line.trim())),
                    None => refused.push(format!("{name}:{number}: {}", line.trim())),
                }
            }
        }
    }
    assert!(checked > 5, "only {checked} lines have bytes");
    assert!(wrong.is_empty() && refused.is_empty(), "{}\n\nRefused:\n{}", wrong.join("\n"), refused.join("\n"));
}

#[test]
fn amd64() {
    let entries = std::fs::read_dir(GOROOT.join("src/cmd/asm/internal/asm/testdata/avx512enc")).unwrap();
    let vectors: Vec<String> = entries.map(|it| format!("avx512enc/{}", it.unwrap().file_name().display())).collect();
    let files: Vec<&str> = vectors.iter().map(String::as_str).chain(["amd64enc.s", "amd64enc_extra.s"]).collect();
    encodes(AMD64, &files, &[]);
}

#[test]
fn arm64() {
    // Go's assembler drops the distance of these.
    encodes(ARM64, &["arm64.s", "arm64enc.s"], &[&["ADR ", "(PC)"]]);
}

#[test]
fn mips() {
    encodes(MIPS64, &["mips64.s"], &[]);
    encodes(MIPS, &["mips.s"], &[]);
}

#[test]
fn loong64() {
    // Go's assembler takes F5 for R5 and FP for R0 in these, has two wrong opcodes, and drops a carry between offsets.
    let faulty: &[&[&str]] =
        &[&["(F5)"], &["VMOVQ", "(FP)"], &["XVSADDHU"], &["\tVADDWEVWHU"], &["32768(R"], &["-2145518592(R"]];
    // With an offset of over 32 bits, it overwrites the base.
    let faulty = [faulty, &[&["MOVWP", "81985529216486896("]]].concat();
    let files = [1, 2, 3, 4, 5, 6].map(|number| format!("loong64enc{number}.s"));
    encodes(LOONG64, &files.each_ref().map(String::as_str), &faulty);
}

/// The comments give the instructions before they are compressed, so Go's assembler is asked.
#[test]
fn riscv64() {
    let path = GOROOT.join("src/cmd/asm/internal/asm/testdata/riscv64.s");
    for variant in ["rva20u64", "rva23u64"] {
        assert_eq!(differences(&path, "p", Target("riscv64", "GORISCV64", variant), ""), [""; 0]);
    }
}

#[test]
fn ppc64() {
    let faulty: &[&[&str]] = &[&["RLDCLCC"], &["DMUL"], &["undefined_symbol"], &["4009806848"]];
    encodes(Target("ppc64", "GOPPC64", "power10"), &["ppc64.s", "ppc64_p10.s"], faulty);
}

#[test]
fn s390x() {
    // Go's assembler drops a bit of these operands.
    encodes(S390X, &["s390x.s"], &[&["VNOT", "V16"], &["CMPB", "$128"], &["CMPUB", "$256"]]);
}

/// Runs this module's other tests again.
#[test]
fn the_same_holds_with_go_1_27() {
    pass_with_go_1_27(&["oracle::", "--skip", "amd64"], 6);
}
