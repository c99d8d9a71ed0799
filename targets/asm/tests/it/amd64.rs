//! amd64's instructions that Go's own tests of its assembler leave out.

use crate::support::*;

#[test]
fn ports_system_registers_and_old_spellings_get_gos_bytes() {
    let mut lines =
        vec!["FCOMDPP F0, F1".to_owned(), "FUCOMPP F0, F1".into(), "MOVHPS X9, X1".into(), "MOVLPS X1, X9".into()];
    lines.extend(["INB", "INW", "INL", "OUTB", "OUTW", "OUTL"].map(|name| format!("{name} $200")));
    for (name, places, registers) in [
        ("MOVQ", &["8(R9)"][..], &["GDTR", "IDTR"][..]),
        ("MOVW", &["8(R9)", "CX", "R9"], &["LDTR", "MSW", "TASK", "DS", "FS"]),
    ] {
        for (place, register) in places.iter().flat_map(|place| registers.iter().map(move |it| (place, it))) {
            lines.extend([format!("{name} {place}, {register}"), format!("{name} {register}, {place}")]);
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.s");
    std::fs::write(&path, format!("TEXT ·f(SB), $0\n{}\nRET\n", lines.join("\n"))).unwrap();
    assert_eq!(differences(&path, "p", AMD64, ""), [""; 0]);
}

/// Go takes it from 1.27 on.
#[test]
fn a_return_to_a_register_leaves_the_frame_and_jumps() {
    let assembled = Assembled::of("TEXT ·f(SB), 4, $8\nRET R9\n", AMD64);
    assert_eq!(assembled.bytes_by_line()[&2], "4883c4085d41ffe1");
}
