//! Ordered checks: the project's tests of its passes, and LLVM's FileCheck as a second opinion on them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use crate::support::{Project, finish, ingot};

fn passes() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes"))
}

#[test]
fn each_pass_does_its_job() {
    finish(ingot().args(["codegen-test", "--target", "amd64/v1,amd64/v3,arm64/v8.0"]).arg(passes()))
        .expect(0, &[" 0 failed, 0 skipped"]);
}

/// The lines of a group, its pass and its function.
fn groups(lines: &[String]) -> Vec<(Range<usize>, &str, &str)> {
    let group = |(header, line): (usize, &'_ String)| {
        line.strip_prefix("// ingot:filecheck")?;
        let count = lines[header + 1..].iter().take_while(|line| line.starts_with("// CHECK")).count();
        let function = lines[header..].iter().find_map(|line| line.strip_prefix("func "))?.split('(').next()?;
        Some((header + 1..header + 1 + count, lines[header].split_once("after=")?.1, function))
    };
    lines.iter().enumerate().filter_map(group).collect()
}

/// Changes one directive of a group, so that about half of them stop holding.
fn damage(group: &mut [String], random: &mut fastrand::Rng) {
    let (at, other) = (random.usize(..group.len()), random.usize(..group.len()));
    let kind = ["CHECK", "CHECK-NEXT", "CHECK-NOT", "CHECK-DAG", "CHECK-SAME", "CHECK-COUNT-2"][random.usize(..6)];
    let pattern = group[at].split_once(':').unwrap().1;
    // FileCheck lets a `-NOT` define a variable, to no effect, and ingot does not.
    match random.bool() || kind == "CHECK-NOT" && pattern.contains("[[") {
        true => group.swap(at, other),
        false => group[at] = format!("// {kind}:{pattern}"),
    }
}

#[test]
fn llvm_gives_the_same_verdicts_on_the_pass_tests_and_on_damaged_ones() {
    let llvm = ["FileCheck-19", "FileCheck"]
        .into_iter()
        .find_map(ingot_db::find_program)
        .expect("LLVM's FileCheck is on PATH");
    let (mut random, mut verdicts) = (fastrand::Rng::with_seed(6), [0; 2]);
    let paths: BTreeSet<_> = fs::read_dir(passes()).unwrap().map(|entry| entry.unwrap().path()).collect();
    for path in paths {
        let original: Vec<String> = fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect();
        let (project, groups) = (Project::loose(&[("p.go", &original.join("\n"))]), groups(&original));
        let target_of =
            |group: &Range<usize>| if original[group.start - 1].contains("amd64/v3") { "amd64/v3" } else { "amd64/v1" };
        for (number, (range, pass, function)) in groups.iter().enumerate() {
            let target = target_of(range);
            let ssa = project
                .ingot(&format!("ssa --target {target} --after {pass} --func {function} p.go"))
                .expect(0, &[])
                .stdout;
            project.write(&format!("{number}.ssa"), ssa.replace("\n\n", "\n"));
        }
        for round in 0..5 {
            let mut lines = original.clone();
            groups.iter().filter(|_| round > 0).for_each(|group| damage(&mut lines[group.0.clone()], &mut random));
            project.write("p.go", lines.join("\n"));
            let mut rows_by_target = BTreeMap::new();
            for (number, (range, ..)) in groups.iter().enumerate() {
                let rows = rows_by_target.entry(target_of(range)).or_insert_with_key(|target| {
                    project.ingot(&format!("codegen-test --json --target {target} p.go")).json_lines()
                });
                let directives = lines[range.clone()].join("\n");
                project.write("checks", &directives);
                let mut command = Command::new(&llvm);
                command.args(["checks", "--input-file", &format!("{number}.ssa")]).current_dir(project.path(""));
                let holds = !rows
                    .iter()
                    .filter_map(|row| row["line"].as_u64())
                    .any(|line| range.contains(&(line as usize - 1)));
                assert_eq!(holds, finish(&mut command).status == Some(0), "ingot's verdict is first, on\n{directives}");
                verdicts[usize::from(holds)] += 1;
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
}

const SUM: &str = "func sum(s []int) (n int) {\n\tfor _, x := range s {\n\t\tn += x\n\t}\n\treturn n\n}\n";

fn checked(comments: &str, function: &str) -> crate::support::Finished {
    let comments: String = comments.lines().map(|line| format!("// {line}\n")).collect();
    Project::loose(&[("p.go", &format!("package p\n\n{comments}{function}"))])
        .ingot("codegen-test --compiler both --target arm64/v8.0 p.go")
}

#[test]
fn assembly_has_labels_to_capture_with_either_compiler() {
    let around = |inside: &str| {
        format!(
            "CHECK-LABEL: TEXT {{{{.*}}}}sum\nCHECK: [[LOOP:L[0-9]+]]:\n{inside}\nCHECK: {{{{B..}}}} [[LOOP]]\nCHECK: RET"
        )
    };
    checked(&around("CHECK-NOT: CALL"), SUM).expect(0, &["\n2 passed"]);
    checked(&around("CHECK-NOT: ADD"), SUM)
        .expect(1, &["p.go:5:4", "`ADD` is found, but should not be [gc]", "> ADD", "2 failed"]);
    checked("CHECK: [[SUM:R[0-9]+]]\nCHECK: SUB [[SUM]]", SUM).expect(1, &["is not found, with SUM as `R"]);
}

#[test]
fn no_group_passes_without_checking() {
    checked("CHECK-NOT: CALL", "func f[T any]() {}\n").expect(1, &["is generic", "2 failed"]);
    checked("CHECK-NOT: CALL", "").expect(1, &["no line of code follows"]);
    checked("CHECK-NOT: [[NEVER]]", SUM).expect(1, &["uses NEVER, which nothing has defined"]);
    checked("CHECK-NXT: RET", SUM).expect(1, &["unknown directive"]);
    checked("ingot:filecheck", SUM).expect(1, &["no CHECK line follows"]);
    checked("ingot:filecheck after=rangez\nCHECK-NOT: Call", SUM)
        .expect(1, &["no pass called rangez", "1 failed, 1 skipped"]);
    checked("ingot:filecheck amd64\nCHECK: RET", SUM).expect(1, &["nothing was checked"]);
    checked("CHECK-NOT: CALLQ", SUM).expect(0, &["warning: no mnemonic of arm64 can match `CALLQ`"]);
}
