//! `ingot codegen-test`: checks that hold, checks that fail, and checks that would pass without checking.

mod bless;
mod claims;
mod gc;
mod guide;
mod instances;
mod ordered;
mod reports;
mod views;

use crate::support::{Finished, Project, finish, ingot};

fn checked(body: &str) -> Finished {
    Project::loose(&[("p.go", &format!("package p\n\n{body}\n"))]).ingot("codegen-test p.go")
}

#[test]
fn the_projects_own_suite_holds() {
    let root = env!("CARGO_MANIFEST_DIR");
    finish(ingot().args(["codegen-test", "./tests/codegen"]).current_dir(root))
        .expect(0, &["amd64/v4", " 0 failed, 0 skipped"]);
}

#[test]
fn the_example_holds_without_go() {
    let mut command = ingot();
    command.args(["codegen-test", "./examples/limbs"]).current_dir(env!("CARGO_MANIFEST_DIR")).env("PATH", "");
    finish(&mut command).expect(0, &["embedded library", "arm64/v8.0", " 0 failed, 0 skipped"]);
}

#[test]
fn a_failure_shows_the_pattern_the_target_and_the_instructions() {
    let words = ["p.go:4:", "arm64/v8.0, arm64/v8.1", "SUB", "ADD R1, R0, R0", "2 passed, 2 failed"];
    checked("func f(a, b int) int {\n\treturn a + b // arm64:\"ADD\",\"SUB\"\n}").expect(1, &words);
}

#[test]
fn a_check_without_code_fails_and_says_why() {
    checked("func f[T any](a T) T {\n\treturn a // arm64:-\"ADD\"\n}").expect(1, &["generic"]);
    checked("func f() int {\n\treturn x // arm64:-\"ADD\"\n}").expect(1, &["has no code", "0 passed"]);
    checked("func f() {}\n\n// arm64:-\"ADD\"").expect(1, &["no line of code follows"]);
    checked("type t int // arm64:-\"ADD\"").expect(1, &["has no code"]);
    checked("func f() {} // arm46:\"RET\"").expect(1, &["arm46"]);
}

#[test]
fn a_run_that_checks_nothing_fails() {
    checked("func f() {} // note: \"prose\"").expect(1, &["nothing was checked"]);
    checked("func f() {} // wasm:\"Return\"").expect(1, &["1 skipped", "nothing was checked"]);
}

#[test]
fn each_instance_must_satisfy_a_check() {
    let generic = "func f[T int | float64](a T) T {\n\treturn a + a // arm64:\"FADDD\"\n}\n\n";
    checked(&format!("{generic}var g = f[float64]")).expect(0, &["2 passed"]);
    checked(&format!("{generic}var g, h = f[float64], f[int]")).expect(1, &["2 failed"]);
}

#[test]
fn test_files_and_files_of_other_architectures_are_checked() {
    let project = Project::module(&[
        ("p.go", "package p\n"),
        ("p_arm64.go", "package p\n\nfunc f() {} // arm64:\"RET\"\n"),
        ("p_amd64.go", "package p\n\nfunc f() {} // amd64:\"RET\"\n"),
        ("x_test.go", "package p_test\n\nfunc g() {} // arm64/v8.1:\"RET\"\n"),
    ]);
    project.ingot("codegen-test").expect(0, &["\n7 passed"]);
    let summary = project.ingot("codegen-test --json --target arm64").expect(0, &[]).json_lines().remove(0);
    assert_eq!((&summary["passed"], &summary["targets"]["arm64/v8.1"]["passed"]), (&3.into(), &2.into()));

    project.write("p_arm64.go", "package p\n\nfunc f() {} // amd64:-\"ADD\"\n");
    project.ingot("codegen-test").expect(1, &["constraints leave it out"]);
}

#[test]
fn each_asmcheck_file_is_a_package_of_its_own() {
    let file = "// asmcheck\n\npackage codegen\n\nfunc same() {} // amd64/v1:\"RET\"\n";
    let project = Project::module(&[("suite/a.go", file), ("suite/b.go", file)]);
    for packages in ["./suite", "./...", "suite/a.go suite/b.go"] {
        project.ingot(&format!("codegen-test {packages}")).expect(0, &["\n2 passed"]);
    }
}
