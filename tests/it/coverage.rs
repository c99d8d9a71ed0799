//! Coverage equals Go's, and counters guide the fuzzer.

use std::process::Command;

use crate::support::{Finished, Project, finish};
use crate::test_results::{let_the_clock_pass, test_file};

const LIBRARY: &str = "\u{feff}package lib\r
\r
import \"runtime\"\r
\r
var Early = Pick(1, 2, true)\r
\r
func Pick[T any](a, b T, first bool) T {\r
	if first {\r
		return a\r
	}\r
	return b\r
}\r
\r
func Line() int {\r
	for range 3 {\r
		defer func() { Early++ }()\r
	}\r
	_, _, line, _ := runtime.Caller(0)\r
	return line\r
}\r
";

fn project() -> Project {
    Project::module(&[
        ("lib/lib.go", &LIBRARY[3..]),
        ("lib/lib_test.go", &test_file("lib_test", "\"example.com/p/lib\"", "if lib.Line() != 18 { t.Fail() }")),
        (
            "cmd/main.go",
            "package main\n\nimport \"example.com/p/lib\"\n\nfunc main() { lib.Pick(\"\", \"\", false) }\n",
        ),
        ("cmd/main_test.go", &test_file("main", "", "main()")),
        ("untested/u.go", "package untested\n\nfunc F() { println() }\n"),
        ("empty/e.go", "package empty\n"),
    ])
}

#[test]
fn profiles_and_percentages_are_gos() {
    let project = project();
    let_the_clock_pass();
    let outcome = |finished: Finished| {
        let said = finished.expect(0, &[]).stdout;
        let said = said.split('\t').filter(|part| !part.starts_with(|c: char| c == '(' || c.is_ascii_digit()));
        let mut profile: Vec<String> = project.read(".out").lines().map(str::to_owned).collect();
        profile.sort();
        std::fs::remove_file(project.path(".out")).unwrap();
        (said.collect::<String>(), profile)
    };
    for flags in ["", "-covermode=count", "-covermode=atomic", "-covermode=count -coverpkg=./lib,./untested"] {
        let arguments = format!("test -vet=off -coverprofile=.out {flags} ./...");
        let wanted = outcome(project.go(&arguments));
        assert_eq!(outcome(project.ingot(&arguments)), wanted, "{flags}");
        assert_eq!(outcome(project.ingot(&arguments).expect(0, &["(cached)"])), wanted, "{flags}");
    }
    project.write("lib/lib.go", LIBRARY);
    project.ingot("test -cover ./lib").expect(0, &["coverage: 87.5% of statements"]);
    project.edit("lib/lib.go", "return b", "return c");
    project.ingot("test -cover ./lib").expect(1, &["--> lib/lib.go:11:9"]);
    project.ingot("test -coverpkg=runtime ./cmd").expect(2, &["cannot cover"]);
}

#[test]
fn a_covered_program_writes_what_gos_would() {
    let project = project();
    let profiles = [project.command("build -cover -o out ./cmd"), project.go_command("build -cover -o out ./cmd")];
    let [ours, theirs] = profiles.map(|mut build| {
        let data = tempfile::tempdir().unwrap();
        finish(&mut build).expect(0, &[]);
        finish(Command::new(project.path("out")).env("GOCOVERDIR", data.path())).expect(0, &[]);
        finish(project.go_command("tool covdata textfmt -o .out -i").arg(data.path())).expect(0, &[]);
        project.read(".out")
    });
    assert!(ours.contains("example.com/p/lib/lib.go:11.2,11.10 1 1"), "{ours}");
    assert_eq!(ours, theirs);
}

#[test]
fn the_fuzzer_finds_a_prefix_one_byte_at_a_time() {
    let door = "package p\n\nfunc Opens(b []byte) bool {\n\t\
                return len(b) > 3 && b[0] == 'o' && b[1] == 'p' && b[2] == 'e' && b[3] == 'n'\n}\n";
    let test = "package p\n\nimport \"testing\"\n\nfunc FuzzDoor(f *testing.F) {\n\tf.Add([]byte(\"....\"))\n\t\
                f.Fuzz(func(t *testing.T, b []byte) {\n\t\tif Opens(b) {\n\t\t\tt.Fatal(\"found\")\n\t\t}\n\t})\n}\n";
    let project = Project::module(&[("p.go", door), ("p_test.go", test)]);
    project.ingot("test -fuzz Door -fuzztime 3000000x .").expect(1, &["gathering baseline coverage", "found"]);
    project.ingot("test .").expect(1, &["FAIL: FuzzDoor/"]);
}
