//! `--compiler gc`: the installed Go's code, for any of its targets.

use std::path::PathBuf;
use std::process::Command;

use ingot_db::{Database, Options, Status, on_deep_stack};

use crate::support::{Project, finish, ingot};

const ADD: &str = "package p\n\nfunc Add(a, b int) int {\n\treturn a + b";

#[test]
fn each_result_says_whose_code_it_is_about() {
    let project = Project::loose(&[(
        "p.go",
        &format!("{ADD} // 386/sse2:\"ADDL\" wasm:\"I64Add\" amd64/v1:\"FUNCDATA|SUB\"\n}}\n"),
    )]);
    let words = ["matches `FUNCDATA|SUB` [ingot]", "js/wasm: 1 passed, 0 failed, 0 skipped (1 checked on gc's code)"];
    project.ingot("codegen-test --compiler both").expect(1, &words);
    project.ingot("codegen-test --compiler gc --target 386,wasm").expect(0, &["\n2 passed, 0 failed, 0 skipped"]);
    project.ingot("codegen-test --target 386").expect(2, &["no target `386`"]);

    let listed = project.ingot("asm --json --compiler both --target arm64 --func Add p.go").expect(0, &[]).json_lines();
    assert_eq!([&listed[0]["compiler"], &listed[1]["compiler"]], ["ingot", "gc"]);
    assert_eq!(listed[0]["name"], listed[1]["name"]);
    assert!(listed[1]["code"].as_str().unwrap().starts_with(listed[0]["code"].as_str().unwrap()));
    finish(project.command("asm --compiler gc").env("GOARCH", "arm").env("GOARM", "6"))
        .expect(0, &["arm/6  p.go  [gc]", "ADD "]);
    project.ingot("asm --compiler gc --func Absent").expect(2, &["no function called Absent"]);
    finish(project.command("asm --compiler gc").env("PATH", "")).expect(2, &["needs Go on PATH"]);
}

#[test]
fn a_check_without_code_fails() {
    for (code, reason) in [
        ("func f[T any](a T) T {\n\treturn a // amd64/v1:-\"ADD\"\n}", "generic"),
        ("func f() int {\n\treturn x // amd64/v1:-\"ADD\"\n}", "undefined: x"),
        ("func _() {} // amd64/v1:-\"ADD\"", "has no code"),
    ] {
        let project = Project::loose(&[("p.go", &format!("package p\n\n{code}\n"))]);
        project.ingot("codegen-test --compiler gc p.go").expect(1, &[reason, "0 passed, 1 failed"]);
    }
}

#[test]
fn a_variable_that_is_static_data_has_no_instructions() {
    let checked = |variable: &str| {
        let file = format!(
            "package p\n\n//go:noinline\nfunc f() int {{ return 1 }}\n\nvar x = {variable} // arm64/v8.0:-\"MOVD\"\n"
        );
        Project::loose(&[("p.go", &file)]).ingot("codegen-test --compiler both p.go")
    };
    checked("1").expect(0, &["\n2 passed"]);
    checked("f()").expect(1, &["\n0 passed, 2 failed"]);
    checked("missing").expect(1, &["\n0 passed, 2 failed"]);
}

#[test]
fn remarks_that_gos_cache_replays_for_another_folder_are_still_read() {
    let project = Project::loose(&[(
        "sub/p.go",
        "package p\n\nvar sink *int\n\n//gcassert:noescape\nfunc f(p *int) { sink = p }\n",
    )]);
    for folder in ["", "sub"] {
        let mut command = project.command("codegen-test --compiler gc");
        finish(command.arg(project.path("sub/p.go")).current_dir(project.path(folder)))
            .expect(1, &["leaking param: p"]);
    }
}

#[test]
fn tests_closures_instances_and_line_directives_are_checked() {
    let generic = "package main\n\nfunc twice[T int | float64](a T) T {\n\treturn a + a // amd64/v1:\"ADDSD\"\n}\n\n\
                   //line grammar.y:100\nfunc main() {\n\tf = func(x int) int { return x ^ 5 } // amd64/v1:1\"XORQ [$]5\"\n}\n\nvar f func(int) int\n";
    let test =
        "package main\n\nvar g = twice[float64]\n\nfunc h(a, b int) int { return a * b } // amd64/v1:1\"IMULQ\"\n";
    let project = Project::module(&[("p.go", generic), ("p_test.go", test)]);
    let checked = || finish(project.command("codegen-test --compiler both").env("GOARCH", "amd64"));
    checked().expect(0, &["\n6 passed, 0 failed"]);
    project.write("p_test.go", format!("{test}\nvar i = twice[int]\n"));
    checked().expect(1, &["twice[go.shape.int]", "twice[int]", "\n4 passed, 2 failed"]);
}

#[test]
fn an_asmcheck_files_flags_reach_gc_unless_they_could_run_a_program() {
    let checked = |flags: &str| {
        let file = format!(
            "// asmcheck {flags}\n\npackage p\n\nfunc f(s []int) int {{\n\treturn s[1] // amd64/v1:-\"CALL\"\n}}\n"
        );
        Project::loose(&[("p.go", &file)]).ingot("codegen-test --compiler gc p.go")
    };
    checked("").expect(1, &["1 failed"]);
    checked("-gcflags=-B").expect(0, &["1 passed"]);
    checked("-gcflags '-l -B'").expect(0, &["1 passed"]);
    checked("-toolexec=true").expect(1, &["does not pass `-toolexec=true`"]);
    checked("-gcflags=-cpuprofile=profile").expect(1, &["does not pass `-cpuprofile=profile`"]);
}

/// Go's harness passes on these files. They have flags, constraints, and a variable without code.
#[test]
fn a_sample_of_gos_own_suite_holds() {
    let root = finish(Command::new("go").args(["env", "GOROOT"])).expect(0, &[]).stdout;
    let suite = PathBuf::from(root.trim()).join("test/codegen");
    let files = [
        "addrcalc",
        "append_freegc",
        "issue66585",
        "clobberdead",
        "race",
        "retpoline",
        "simd",
        "spectre",
        "structs",
        "zerosize",
    ];
    let mut command = ingot();
    command.args([
        "codegen-test",
        "--compiler",
        "gc",
        "--json",
        "--target",
        "amd64/v1,arm64/v8.0,ppc64le/power9,386/sse2",
    ]);
    let mut rows = finish(command.args(files.map(|name| suite.join(format!("{name}.go"))))).json_lines();
    let summary = rows.pop().unwrap();
    assert!(summary["passed"].as_u64() > Some(40) && summary["skipped"].as_u64() > Some(50), "{summary}");
    assert!(rows.iter().all(|row| row["severity"] == "warning"), "{rows:?}");
}

#[test]
fn gc_compiles_unsaved_text_and_a_line_can_be_pinned_from_it() {
    let project = Project::module(&[("p.go", &format!("{ADD}\n}}\n"))]);
    let (path, unsaved) =
        (project.path("p.go"), "package p\r\n\r\nfunc Add(a, b int) int {\r\n\treturn a - b\r\n}\r\n");
    on_deep_stack(|| {
        let mut db = Database::new(Options { editable: true, ..Options::default() });
        let mut compile = |text: &str| {
            db.set_text(&path, text.as_bytes().into());
            let unit = db.unit_of(&path, Some("arm64".parse().unwrap())).unwrap();
            let job = db.gc_job(&unit, unit.target().into(), &[(path.clone(), text.as_bytes().into())]).unwrap();
            let output = job.run().unwrap();
            (ingot_db::pin(&output.list_file(&path, Some(4)), 4), db.check_gc_assertions(&unit, &path, &output))
        };
        let (edit, mut pinned) = (compile(unsaved).0.unwrap(), unsaved.to_owned());
        assert_eq!(edit.text, "\t// arm64/v8.0:\"SUB \"\r\n");
        pinned.replace_range(edit.range, &edit.text);
        let statuses: Vec<Status> = compile(&pinned).1.verdicts.iter().map(|verdict| verdict.status).collect();
        assert_eq!(statuses, [Status::Passed]);
    });
}
