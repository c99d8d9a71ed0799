//! What ingot leaves to `go`.

use crate::support::{Project, finish};

#[test]
fn gos_own_commands_run_go() {
    let project = Project::module(&[("sub/a.go", "package sub\n")]);
    for arguments in ["version", "list ./...", "-C sub list .", "env GOMOD", "mod nonsense", "help gopath"] {
        let (ours, theirs) = (project.ingot(arguments), project.go(arguments));
        assert_eq!((ours.status, ours.stdout, ours.stderr), (theirs.status, theirs.stdout, theirs.stderr));
    }
}

#[test]
fn a_build_that_ingot_cannot_do_goes_to_go_unless_that_is_turned_off() {
    let project = Project::module(&[("main.go", "package main\n\nfunc main() { println(\"ran\") }\n")]);
    let go = ingot_db::find_program("go").unwrap();
    let script = "#!/bin/sh\ncase $1 in build|run) echo \"go $*\"; exit 7;; esac\nexec";
    project.write_program(".bin/go", &format!("{script} '{}' \"$@\"\n", go.display()));
    let cases = [
        ("GOOS=windows", "build -o x .", "go build -o=x ."),
        ("GOARCH=386", "build", "go build"),
        ("GOEXPERIMENT=fieldtrack", "build", "go build"),
        ("GOFLAGS=-msan", "run . -a b", "go run . -a b"),
        ("A=", "build -buildmode plugin", "go build -buildmode=plugin"),
        ("GOARCH=s390x", "build -buildmode=pie", "go build -buildmode=pie"),
        ("A=", "run example.com/tool@v1.0.0", "go run example.com/tool@v1.0.0"),
    ];
    for (setting, arguments, handed) in cases {
        let run = |fallback: &str| {
            let mut command = project.command(arguments);
            finish(
                command.envs(setting.split_once('=')).env("PATH", project.path(".bin")).env("INGOT_FALLBACK", fallback),
            )
        };
        let finished = run("").expect(7, &["note: ingot hands this build to go, because "]);
        assert_eq!((finished.stdout.trim(), finished.stderr.lines().count()), (handed, 1));
        assert_eq!(run("off").expect(2, &["or use `go` itself"]).stdout, "");
    }
    finish(project.command("build --target amd64 -msan").env("INGOT_FALLBACK", "")).expect(2, &["-msan"]);
}

#[test]
fn go_tests_only_the_packages_that_need_it() {
    let test = |name: &str| format!("package {name}\n\nimport \"testing\"\n\nfunc TestF(t *testing.T) {{ F() }}\n");
    let project = Project::module(&[
        ("a/a.go", "package a\n\n// int one(void) { return 1; }\nimport \"C\"\n\nfunc F() { C.one() }\n"),
        ("a/a.m", ""),
        ("a/a_test.go", &test("a")),
        ("b/b.go", "package b\n\nfunc F() {}\n"),
        ("b/b_test.go", &test("b")),
    ]);
    let go = ingot_db::find_program("go").unwrap();
    let script = "#!/bin/sh\ncase $1 in test) echo \"FAIL $2\"; exit 1;; esac\nexec";
    project.write_program(".bin/go", &format!("{script} '{}' \"$@\"\n", go.display()));
    let path = format!("{}:{}", project.path(".bin").display(), std::env::var("PATH").unwrap());
    let finished = finish(project.with_c("test ./...").envs([("INGOT_FALLBACK", ""), ("PATH", &path)]));
    let finished = finished.expect(1, &["hands example.com/p/a to go, because", "Objective-C"]);
    let lines: Vec<_> =
        finished.stdout.lines().map(|line| line.split_whitespace().take(2).collect::<String>()).collect();
    assert_eq!(lines, ["FAILexample.com/p/a", "okexample.com/p/b", "FAIL"]);
}
