//! `ingot test`. One test, since each case starts from the standard packages that the first compiles.

use std::process::Command;

use crate::support::{Project, finish};

const INTERNAL: &str = r#"package p

import (
	"os"
	"testing"
)

var Hidden = hidden
var ready bool

func TestMain(m *testing.M) {
	ready = true
	m.Run()
}

func TestReady(t *testing.T) {
	if _, err := os.Stat("p.go"); err != nil || !ready || !testing.Testing() {
		t.Fatal(err, ready)
	}
}

func TestLong(t *testing.T) {
	if !testing.Short() {
		t.Error("too long")
	}
}

func Testimony() {}

func BenchmarkHidden(b *testing.B) {
	for b.Loop() {
		hidden()
	}
}

func FuzzSeeds(f *testing.F) {
	f.Add(3)
	f.Fuzz(func(t *testing.T, n int) { t.Log("seed", n) })
}
"#;

const EXTERNAL: &str = r#"package p_test

import (
	"fmt"

	"example.com/p"
	"example.com/p/user"
)

func Example() {
	fmt.Println(p.Hidden(), user.Twice())
	// Output: 21 42
}

// Output: a comment above is not the function's own
func Example_neverRun() { panic("has no output comment") }

func Example_directives() {
	fmt.Println("a")
	//lint:ignore U1000 above
	// Output: a
	//revive:disable
}
"#;

#[test]
fn tests_examples_benchmarks_and_fuzz_seeds_run_as_with_go() {
    let project = Project::module(&[
        ("p.go", "package p\n\nfunc hidden() int { return 21 }\n\nfunc Open() int { return hidden() }\n"),
        ("p_test.go", INTERNAL),
        ("x_test.go", EXTERNAL),
        ("user/user.go", "package user\n\nimport \"example.com/p\"\n\nfunc Twice() int { return 2 * p.Open() }\n"),
        ("cmd/main.go", "package main\n\nfunc main() {}\n"),
        ("cmd/main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestCommand(t *testing.T) { main() }\n"),
    ]);
    project.ingot("test -short -v -count 2").expect(
        0,
        &["PASS: TestReady", "PASS: Example ", "PASS: Example_directives", "seed 3", "ok  \texample.com/p\t"],
    );
    let all = [
        "--- FAIL: TestLong",
        "FAIL\texample.com/p\t",
        "ok  \texample.com/p/cmd\t",
        "?   \texample.com/p/user\t[no test files]",
    ];
    project.ingot("test ./...").expect(1, &all);
    project.ingot("test -run None -bench . -benchtime 5x .").expect(0, &["BenchmarkHidden"]);

    let events = project.ingot("test -json -run Long").expect(1, &[]).json_lines();
    assert!(events.iter().any(|event| event["Action"] == "fail" && event["Test"] == "TestLong"), "{events:?}");
    assert_eq!(events.last().unwrap()["Package"], "example.com/p");

    let stopped = project.ingot("test -failfast -vet=off -p 1 ./...").expect(1, &["--- FAIL: TestLong"]);
    assert!(!stopped.stdout.contains("p/cmd"));
    finish(project.command("test -count=1 .").env("GOFLAGS", "-short -v -count=0")).expect(0, &["PASS: TestLong"]);
    project.ingot("test -memprofile mem.out ./...").expect(2, &["-memprofile takes one package"]);
    project.write("out/.keep", "");
    project.ingot("test -memprofile mem.out -outputdir out ./cmd").expect(0, &[]);
    assert!(project.path("out/mem.out").exists() && project.path("cmd.test").exists());
    project.write("user/cmd/a_test.go", "package cmd\n");
    project.ingot("test -c -o out ./...").expect(2, &["would both be written to cmd.test"]);

    project.ingot("test -c").expect(0, &[]);
    finish(Command::new(project.path("p.test")).arg("-test.short").current_dir(project.path(""))).expect(0, &["PASS"]);

    project.write("cmd/main_test.go", "package main\n\nfunc TestCommand() {}\n");
    project.ingot("test ./cmd").expect(1, &["main_test.go:3:6", "func(*testing.T)", "[build failed]"]);
    project.write("cmd/main_test.go", "package main\n\nfunc Example[T any]() {\n\t// Output:\n}\n");
    project.ingot("test ./cmd").expect(1, &["main_test.go:3:6", "type parameters"]);
}
