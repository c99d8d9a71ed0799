//! What `codegen-test` prints for CI: JSON, annotations, counts and warnings.

use serde_json::json;

use crate::support::Project;

fn with_checks(checks: &str) -> Project {
    let file = format!("package p\n\nfunc f(a, b int) int {{\n\treturn a + b // {checks}\n}}\n");
    Project::module(&[("sub,dir/p.go", &file), (".git/HEAD", "")])
}

#[test]
fn json_has_each_problem_and_the_counts_for_each_compiler_and_target() {
    let project = with_checks("arm64/v8.0:\"SUB\" -\"ADQ\" 386/sse2:\"ADDL\"");
    let rows = project.ingot("codegen-test --json --compiler both sub,dir/p.go").expect(1, &[]).json_lines();
    let describe =
        |row: &serde_json::Value| json!([row["severity"], row["compiler"], row["targets"], row["line"], row["column"]]);
    let expected = json!([
        ["error", "ingot", ["arm64/v8.0"], 4, 29],
        ["error", "gc", ["arm64/v8.0"], 4, 29],
        ["warning", null, [], 4, 35],
    ]);
    assert_eq!(json!(rows[..3].iter().map(describe).collect::<Vec<_>>()), expected);
    assert_eq!(rows[3]["targets"]["386/sse2"], json!({"checked": 1, "passed": 1, "failed": 0, "skipped": 1}));
    assert_eq!(rows[3]["compilers"]["gc"]["arm64/v8.0"], json!({"checked": 2, "passed": 1, "failed": 1, "skipped": 0}));
    assert_eq!(json!(["checked", "failed", "skipped", "warnings"].map(|key| &rows[3][key])), json!([5, 2, 1, 1]));
}

#[test]
fn annotations_are_one_escaped_line_each_with_a_path_from_the_repository() {
    let project = with_checks("arm64/v8.0:\"100%\" -\"ADQ\"");
    let mut command = project.command("codegen-test --github p.go");
    let printed = crate::support::finish(command.current_dir(project.path("sub,dir"))).expect(1, &[]).stdout;
    let lines: Vec<&str> = printed.lines().collect();
    assert!(
        lines[0].starts_with("::error file=sub%2Cdir/p.go,line=4,col=29::assertion fails on arm64/v8.0"),
        "{printed}"
    );
    assert!(lines[0].contains("`100%25` [ingot]%0Aline 4") && lines[1].starts_with("::warning file="), "{printed}");
}

#[test]
fn a_negative_pattern_that_could_never_match_gets_a_warning() {
    let hopeless = ["ADDQ", "MOVQ |LEAQ", "memmove", "CALL runtime.growslise", ".*panicIndex", "ADDX\\t.*"];
    let possible = [
        "SUB",
        "SUB ",
        "F?MUL[SD]",
        "MOVD.P",
        "CALL",
        "BEQ",
        ".*memmove",
        "CALL runtime.growslice",
        "RETX|NOP$",
        "(?i)udiv",
    ];
    let checks: String = hopeless.iter().chain(&possible).map(|pattern| format!(" -`{pattern}`")).collect();
    let rows =
        with_checks(&format!("arm64:{checks}")).ingot("codegen-test --json sub,dir/p.go").expect(0, &[]).json_lines();
    let warnings: Vec<&str> = rows.iter().filter_map(|row| row["message"].as_str()).collect();
    assert_eq!(warnings.len(), hopeless.len(), "{warnings:#?}");
    warnings.iter().zip(hopeless).for_each(|(warning, pattern)| assert!(warning.contains(pattern), "{warning}"));
}
