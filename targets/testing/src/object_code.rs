//! Holds an encoder against the bytes that LLVM's assembler makes, where its disassembler would spell them otherwise.

use std::process::Command;

use ingot_targets::Target;

use crate::{Sample, bytes};

/// An object's code comes right after its header.
const ELF_HEADER_SIZE: usize = 64;

/// Each sample's meaning must assemble to its bytes. `options` name the machine.
pub fn agree_with_llvms_bytes(target: &dyn Target, options: &[&str], samples: &[Sample]) {
    let folder = tempfile::tempdir().unwrap();
    let source: String = samples.iter().map(|sample| format!("{}\n", sample.meaning)).collect();
    std::fs::write(folder.path().join("input.s"), source).unwrap();
    let assemble = |program| {
        Command::new(program)
            .args(options)
            .args(["-filetype=obj", "-o=-", "input.s"])
            .current_dir(&folder)
            .output()
            .ok()
    };
    let output = ["llvm-mc-19", "llvm-mc"].into_iter().find_map(assemble).expect("llvm-mc is not on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut code = &output.stdout[ELF_HEADER_SIZE..];
    for sample in samples {
        let ours = bytes(target, &sample.inst, sample.distance);
        let theirs = code.split_off(..ours.len()).unwrap();
        assert!(
            ours == theirs,
            "{} is {ours:02x?}, but {} is {theirs:02x?}",
            target.text(&sample.inst),
            sample.meaning
        );
    }
}
