//! `ingot test --changed` skips what no edit has touched, and never a failure.

use crate::served::{Running, Served};
use crate::support::Project;
use crate::test_results::{let_the_clock_pass, test_file};

const LIBRARY: &str = "package lib

import (
	\"fmt\"
	\"runtime\"
)

const Limit = 1

var Table = []int{1, 2}

var Computed = compute()

var Started int

func init() { Started = 1 }

type Item struct{ Name int `tag:\"1\"` }

type Shape interface{ Area() int }

type Square struct{}

//go:noinline
func (Square) Area() int { return 1 /* area */ }

//go:noinline
func (Square) Reflected() int { return 1 /* reflected */ }

//go:noinline
func compute() int { return 1 /* computed */ }

func Small() int { return 1 /* small */ }

//go:noinline
func Generic[T any]() int { return 1 /* generic */ }

//go:noinline
func Closure() func() int { return func() int { return 1 /* closure */ } }

//go:noinline
func Text() string { return \"1\" }

//go:noinline
func Branch(rare bool) int {
	if rare {
		return seldom()
	}
	return 1 /* usual */
}

//go:noinline
func seldom() int { return len(fmt.Sprint(\"seldom\")) }

//go:noinline
func Line() int {
	_, _, line, _ := runtime.Caller(0)
	return line - 56
}
";

/// For each package, what its test takes for 1.
const USES: &[(&str, &str)] = &[
    ("constant", "lib.Limit * lib.Small()"),
    ("data", "lib.Table[0] * lib.Computed * lib.Started * int(lib.Text()[0]-'0')"),
    ("dynamic", "[]lib.Shape{lib.Square{}}[len(os.Args)/99].Area() * lib.Closure()() * lib.Generic[string]()"),
    ("input", "func() int { text, _ := os.ReadFile(\"in\"); return len(text) * lib.Branch(false) }()"),
    ("position", "lib.Line()"),
    (
        "reflected",
        "int(reflect.ValueOf(lib.Square{}).Method(1).Call(nil)[0].Int()) * len(reflect.TypeFor[lib.Item]().Field(0).Tag.Get(\"tag\"))",
    ),
];

/// Each breaks some test, but for the last three.
const EDITS: &[(&str, &str, &str)] = &[
    ("lib/lib.go", "Limit = 1", "Limit = 2"),
    ("lib/lib.go", "{1, 2}", "{2, 1}"),
    ("lib/lib.go", "Started = 1", "Started = 2"),
    ("lib/lib.go", "var Started int\n", "var Started int; var _ = func() int { Table[0]++; return 0 }()\n"),
    ("lib/lib.go", "tag:\"1\"", "tag:\"11\""),
    ("lib/lib.go", "type Square struct{}", "type Square struct{}; func (Square) B() int { return 2 }"),
    ("lib/lib.go", "1 /* area", "2 /* area"),
    ("lib/lib.go", "1 /* reflected", "2 /* reflected"),
    ("lib/lib.go", "1 /* computed", "2 /* computed"),
    ("lib/lib.go", "1 /* small", "2 /* small"),
    ("lib/lib.go", "1 /* generic", "2 /* generic"),
    ("lib/lib.go", "1 /* closure", "2 /* closure"),
    ("lib/lib.go", "return \"1\"", "return \"2\""),
    ("lib/lib.go", "if rare", "if !rare"),
    ("lib/lib.go", "package lib\n", "package lib\n\n"),
    ("input/in", "x", "xx"),
    ("lib/lib.go", "\"seldom\"", "\"rarely\", Table"),
    ("lib/lib.go", "const Limit", "type unused int; const Limit"),
    ("lib/lib.go", "func seldom() int {", "func seldom() int { println();"),
];

fn lay_out(project: &Project) {
    project.write("lib/lib.go", LIBRARY);
    project.write("input/in", "x");
    for (name, value) in USES {
        let body = format!("_, _ = os.Args, reflect.Int\n\tif {value} != 1 {{\n\t\tt.Fatal()\n\t}}");
        project
            .write(&format!("{name}/a_test.go"), test_file(name, "\"os\"; \"reflect\"; \"example.com/p/lib\"", &body));
    }
}

fn packages_with(said: &str, words: &str) -> Vec<String> {
    let lines = said.lines().filter(|line| line.contains(words));
    lines.filter_map(|line| Some(line.split('\t').nth(1)?.strip_prefix("example.com/p/")?.to_owned())).collect()
}

#[test]
fn it_says_what_it_skips_and_why_the_rest_runs() {
    let project = Project::module(&[(
        "child/a_test.go",
        &test_file("child", "\"os/exec\"; \"example.com/p/lib\"", "exec.Command(\"true\").Run(); lib.Branch(false)"),
    )]);
    lay_out(&project);
    let run = |words: &[&str]| {
        let_the_clock_pass();
        packages_with(&project.ingot("test --changed ./...").expect(0, words).stdout, "(cached)")
    };
    assert_eq!(run(&["they have not passed with --changed before"]), [""; 0]);
    assert_eq!(run(&[]).len(), USES.len() + 1);

    project.edit("lib/lib.go", "\"seldom\"", "\"rarely\"");
    assert_eq!(
        run(&["p/input\t(cached) [nothing that it ran", "p/child run, because they start another program"]).len(),
        USES.len()
    );

    project.edit("lib/lib.go", "package lib\n", "package lib\n\n");
    project.edit("position/a_test.go", "!= 1", "!= 2");
    assert_eq!(run(&[]), ["constant", "data", "dynamic", "input", "reflected"]);

    project.edit("lib/lib.go", "1 /* area */", "len(Text())");
    assert!(!run(&["p/dynamic run, because example.com/p/lib."]).contains(&"dynamic".into()));
    project.ingot("test --changed -count=1 ./data").expect(0, &["reuses no result, because of -count=1"]);
}

#[test]
fn no_failure_is_skipped_after_random_edits() {
    let served = Served::new(&[]);
    lay_out(&served.project);
    let run = |flags: &str| {
        let_the_clock_pass();
        served.ingot(&format!("test {flags} ./...")).stdout
    };
    assert_eq!(packages_with(&run("--changed"), "ok").len(), USES.len());
    let (mut random, mut order, mut skipped) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..EDITS.len()), 0);
    random.shuffle(&mut order);
    for number in order {
        let harmless = EDITS.len() - 3;
        let mut chosen = vec![EDITS[number], EDITS[random.usize(harmless..EDITS.len())]];
        chosen.dedup();
        chosen.iter().for_each(|(file, old, new)| served.edit(file, old, new));
        let (said, failing) = (run("--changed"), packages_with(&run("-count=1"), "FAIL"));
        assert_eq!((packages_with(&said, "FAIL"), failing.is_empty()), (failing, number >= harmless), "{chosen:?}");
        skipped += packages_with(&said, "(cached)").len();
        served.project.write("lib/lib.go", LIBRARY);
        if chosen[0].0 == "input/in" {
            served.project.write("input/in", "x");
        }
    }
    assert!(skipped > EDITS.len() * USES.len() / 3, "{skipped}");
}

#[test]
fn under_watch_only_what_an_edit_touches_runs_again() {
    let project = Project::module(&[]);
    lay_out(&project);
    let mut watch = Running::start(&mut project.command("test --changed --watch ./constant ./dynamic"));
    watch.wait_for("watching");
    project.edit("lib/lib.go", "1 /* area", "2 /* area");
    let said = watch.wait_for("failed; watching").concat();
    assert!(said.contains("p/dynamic run, because") && !said.contains("p/constant run"), "{said}");
}

#[test]
fn what_an_initializer_only_prepares_is_no_read() {
    let test = test_file("p", "\"net\"", "if net.ParseIP(\"x\") != nil {\n\t\tt.Fatal(F())\n\t}");
    let project =
        Project::module(&[("a.go", "package p\n\n//go:noinline\nfunc F() int { return 1 }\n"), ("a_test.go", &test)]);
    let_the_clock_pass();
    project.ingot("test --changed .").expect(0, &["ok"]);
    project.edit("a.go", "return 1", "return 2");
    project.ingot("test --changed .").expect(0, &["[nothing that it ran"]);
}

#[test]
fn a_module_whose_path_starts_like_the_runtimes_asks_for_positions_too() {
    let test = test_file("p", "\"runtime\"", "if _, _, line, _ := runtime.Caller(0); line > 20 {\n\t\tt.Fatal()\n\t}");
    let project = Project::loose(&[("go.mod", "module runtime.example/p\n\ngo 1.26\n"), ("a_test.go", &test)]);
    let_the_clock_pass();
    project.ingot("test --changed .").expect(0, &["ok"]);
    project.write("a_test.go", "\n".repeat(20) + &test);
    project.ingot("test --changed .").expect(1, &["asks for positions"]);
}

#[test]
fn what_reads_files_before_the_log_starts_runs_after_any_change() {
    let test = test_file("p", "\"bytes\"", "if !bytes.Contains(source, []byte(\"return 1\")) {\n\t\tt.Fatal(F())\n\t}");
    let code = "package p\n\n//go:noinline\nfunc F() int { return 1 }\n";
    let initializer = "package p\n\nimport \"os\"\n\nvar source, _ = os.ReadFile(\"a.go\")\n";
    let main = "package p\n\nimport (\"os\"; \"testing\")\n\nvar source []byte\n\n\
                func TestMain(m *testing.M) { source, _ = os.ReadFile(\"a.go\"); m.Run() }\n";
    for (reader, cause) in [(initializer, "an initializer reads files"), (main, "TestMain reads files")] {
        let project = Project::module(&[("a.go", code), ("a_test.go", &test), ("b_test.go", reader)]);
        let_the_clock_pass();
        project.ingot("test --changed .").expect(0, &["ok"]);
        project.edit("a.go", "return 1", "return 2");
        project.ingot("test --changed .").expect(1, &[cause]);
    }
}
