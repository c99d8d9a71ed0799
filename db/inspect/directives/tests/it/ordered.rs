//! Ordered checks, held against LLVM's FileCheck on chosen and on random cases.

use std::process::{Command, Stdio};

use ingot_check::{Ordered, scan};

fn llvm_accepts(directives: &str, input: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("checks", directives), ("input", input)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |program| {
        Command::new(program)
            .args(["checks", "--input-file", "input"])
            .current_dir(&folder)
            .stderr(Stdio::null())
            .status()
    };
    run("FileCheck-19").or_else(|_| run("FileCheck")).expect("LLVM's FileCheck is on PATH").success()
}

#[track_caller]
fn agreed(directives: &str, input: &str) -> bool {
    let holds = Ordered::parse(directives).is_ok_and(|group| group.run(input).is_ok());
    assert_eq!(holds, llvm_accepts(directives, input), "ingot's verdict is first, on\n{directives}\nagainst\n{input}");
    holds
}

#[test]
fn each_form_holds_and_fails_as_in_llvm() {
    let input = "TEXT f\nMOV  R1,\tR2\nADD R2, R2\nADD R3, R4\nTEXT g\nSUB a[[0]] (x)\nRET\n";
    for (directives, holds) in [
        ("CHECK: MOV R1, R2\nCHECK-NEXT: ADD", true),
        ("CHECK: ADD\nCHECK: MOV", false),
        ("CHECK: TEXT f\nCHECK-NEXT: ADD", false),
        ("CHECK: MOV\nCHECK-SAME: R2", true),
        ("CHECK: MOV\nCHECK-NOT: SUB\nCHECK: R4\nCHECK-NOT: ADD", true),
        ("CHECK: MOV\nCHECK-NOT: ADD\nCHECK: R4", false),
        ("CHECK-LABEL: TEXT f\nCHECK: SUB\nCHECK-LABEL: TEXT g", false),
        ("CHECK-LABEL: TEXT f\nCHECK-NOT: SUB\nCHECK-LABEL: TEXT g\nCHECK-NEXT: SUB", true),
        ("CHECK-DAG: ADD\nCHECK-DAG: MOV\nCHECK-DAG: ADD\nCHECK: RET", true),
        ("CHECK-DAG: MOV\nCHECK-DAG: MOV", false),
        ("CHECK-DAG: ADD\nCHECK-NOT: RET\nCHECK-DAG: MOV", false),
        ("CHECK-COUNT-2: ADD", true),
        ("CHECK-COUNT-3: ADD", false),
        ("CHECK: MOV R1, [[X:R[0-9]+]]\nCHECK-NEXT: ADD [[X]], [[X]]", true),
        ("CHECK: MOV [[X:R[0-9]+]]\nCHECK: ADD [[X]]", false),
        ("CHECK: ADD [[X:R.]], [[X]]\nCHECK: ADD [[Y:R.]], [[Y]]", false),
        ("CHECK: {{A|AD|ADD}}\nCHECK-SAME: {{^}} R2", true),
        ("CHECK: {{^RET$}}", true),
        ("CHECK: f{{[^x]*}}MOV", false),
        ("CHECK: f{{[[:space:]]}}MOV", true),
        ("CHECK: a{{\\[\\[0]]}} {{[(]}}x)", true),
        ("CHECK: {{(R[0-9],? ?){2}$}}", true),
    ] {
        assert_eq!(agreed(directives, input), holds, "{directives}");
    }
}

#[test]
fn random_groups_get_llvms_verdicts() {
    const KINDS: [&str; 10] = ["", "", "", "-NEXT", "-NOT", "-DAG", "-DAG", "-LABEL", "-SAME", "-COUNT-2"];
    const PIECES: [&str; 14] = [
        "a",
        "b",
        "c",
        "a",
        "b",
        " ",
        "{{[ab]+}}",
        "{{a|ab}}",
        "{{.*}}c",
        "{{^}}a",
        "b{{$}}",
        "[[X:[a-c]]]",
        "[[X:a+]]",
        "[[X]]",
    ];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..400 {
        let input: String =
            (0..40).map(|_| ['a', 'a', 'b', 'b', 'c', ' ', '\n'][random.usize(..7)]).chain(['\n']).collect();
        let mut directives = String::new();
        for _ in 0..random.usize(1..5) {
            let pattern: String = (0..random.usize(1..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let kind = KINDS[random.usize(..KINDS.len())];
            directives +=
                &format!("CHECK{}: {pattern}\n", if kind == "-NOT" && pattern.contains("X:") { "" } else { kind });
        }
        accepted += usize::from(agreed(&directives, &input));
    }
    assert!((60..340).contains(&accepted), "{accepted}");
}

#[test]
fn what_filecheck_would_misread_is_an_error() {
    for line in [
        "CHECK-NXT: a",
        "CHECK_NEXT: a",
        "CHECK NEXT: a",
        "CHECK-NOT a",
        "CHECK : a",
        "CHEKC: a",
        "check-not: a",
        "CHECK:",
        "CHECK-NEXT: a",
        "CHECK-NOT: {{\\d}}",
        "CHECK-NOT: {{a|}}",
        "CHECK-NOT: [[X:a]]",
        "CHECK: {{a",
        "CHECK: [[#N]]",
        "ingot:filecheck arm46\n// CHECK: a",
    ] {
        let found = scan(&format!("// {line}\nfunc f() {{}}\n"));
        assert_eq!((found.errors.len(), found.ordered.len()), (1, 0), "{line}");
    }
    assert_eq!(scan("// Check: twice\n// CHECK that: it works\n// CHECKSUM: none\n"), <_>::default());
}

#[test]
fn a_group_ends_at_a_header_or_with_its_declaration() {
    let text = "// CHECK: a\nfunc f(\n) {\n\t// CHECK: b\n\t// ingot:filecheck arm64 after=cse\n\t// CHECK: c\n}\n// CHECK: d\nvar x int\n";
    let groups = scan(text).ordered;
    let shapes: Vec<_> =
        groups.iter().map(|it| (it.directives.len(), it.platforms.len(), it.pass.as_deref())).collect();
    assert_eq!(shapes, [(2, 0, None), (1, 2, Some("cse")), (1, 0, None)]);
}
