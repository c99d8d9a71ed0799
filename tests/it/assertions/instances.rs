//! Generic code is checked and listed with the instances that any named package makes; tests are found by name.

use crate::support::Project;

const COMPILERS: [&str; 2] = ["ingot", "gc"];

const STORE: &str = "package store

var Last any

//ingot:noalloc
//go:noinline
func Keep[T any](v T) { Last = v }

type Box[T any] struct{ V T }

//ingot:noalloc
//go:noinline
func (b *Box[T]) Keep() { Last = b.V }

func Pointers(b *Box[*int]) { Keep(b.V); b.Keep() }
";

const RELAY: &str = "package relay\n\nimport \"example.com/p/store\"\n\nfunc Pass[T any](v T) { store.Keep(v) }\n";

/// A file that imports one of the module's packages and has one function.
fn user(package: &str, import: &str, body: &str) -> String {
    format!("package {package}\n\nimport \"example.com/p/{import}\"\n\nfunc use(s string) {{ {body} }}\n")
}

#[test]
fn a_claim_fails_on_an_instance_of_another_package_or_of_its_tests() {
    for (name, text, packages) in [
        ("app/store.go", user("app", "store", "store.Keep(s)"), "./..."),
        ("top.go", user("p", "store", "(&store.Box[string]{s}).Keep()"), ". ./store"),
        ("app/app.go", user("app", "relay", "relay.Pass(s)"), "./store ./app"),
        ("app/app_test.go", user("app_test", "store", "store.Keep(s)"), "./..."),
        ("store/far_test.go", user("store_test", "relay", "relay.Pass(s)"), "./store"),
    ] {
        let project = Project::module(&[("store/store.go", STORE), ("relay/relay.go", RELAY), (name, &text)]);
        for compiler in COMPILERS {
            let check =
                |packages| project.ingot(&format!("codegen-test --target amd64/v1 --compiler {compiler} {packages}"));
            check(packages).expect(1, &["string]", "1 passed, 1 failed"]);
            if packages != "./store" {
                check("./store ./relay").expect(0, &["2 passed"]);
            }
        }
    }
}

#[test]
fn a_broken_test_cannot_hide_an_instance() {
    let test = user("app", "store", "store.Keep(s); absent()");
    let project = Project::module(&[("store/store.go", STORE), ("app/app_test.go", &test)]);
    for compiler in COMPILERS {
        project.ingot(&format!("codegen-test --compiler {compiler} ./...")).expect(1, &["app_test.go:5", "absent"]);
    }
}

#[test]
fn patterns_and_ordered_checks_hold_on_every_instance() {
    let twice = "package sum\n\n// CHECK: {{ADDQ|LEAQ}}\nfunc Twice[T int | float64](a, b T) T {\n\treturn a + b // amd64/v1:\"ADDQ|LEAQ\"\n}\n";
    let project = Project::module(&[("sum/sum.go", twice)]);
    for (instance, status, tally) in [("int", 0, "2 passed"), ("float64", 1, "2 failed")] {
        let text =
            format!("package p\n\nimport \"example.com/p/sum\"\n\nvar F, G = sum.Twice[int], sum.Twice[{instance}]\n");
        project.write("p.go", text);
        for compiler in COMPILERS {
            let command = format!("codegen-test --target amd64/v1 --compiler {compiler}");
            project.ingot(&format!("{command} ./...")).expect(status, &[tally]);
            project.ingot(&format!("{command} ./sum")).expect(1, &["instantiate it"]);
        }
    }
}

#[test]
fn two_programs_with_types_of_one_name_make_two_instances() {
    let library = "package p\n\n//ingot:noalloc\nfunc Call[T interface{ M() }](v T) { v.M() }\n";
    let program = |body: &str| {
        let types = format!("var kept *int\n\ntype T int\n\n//go:noinline\nfunc (T) M() {{ {body} }}");
        format!("package main\n\nimport \"example.com/p\"\n\n{types}\n\nfunc main() {{ p.Call(T(1)) }}\n")
    };
    let (frugal, wasteful) = (program("kept = nil"), program("kept = new(int)"));
    let project = Project::module(&[("p.go", library), ("a/main.go", &frugal), ("b/main.go", &wasteful)]);
    project.ingot("codegen-test --target amd64/v1 . ./a").expect(0, &["1 passed"]);
    project.ingot("codegen-test --target amd64/v1 ./...").expect(1, &["main.T.M"]);
}

#[test]
fn each_instance_is_listed_once() {
    let (first, second) = (user("a", "store", "store.Keep(s)"), user("b", "relay", "relay.Pass(s); relay.Pass(1.5)"));
    let project = Project::module(&[
        ("store/store.go", STORE),
        ("relay/relay.go", RELAY),
        ("a/a.go", &first),
        ("b/b.go", &second),
    ]);
    let names = project.ingot("asm --json --func Keep ./...").expect(0, &[]).names();
    assert_eq!(names, ["*int", "float64", "string"].map(|it| format!("example.com/p/store.Keep[{it}]")));
    project
        .ingot("asm --compiler gc --func Keep ./...")
        .expect(0, &["Keep[go.shape.float64]", "Keep[go.shape.string]"]);
    project.ingot("ssa --func Keep ./...").expect(0, &["Keep[float64]"]);
}

#[test]
fn the_functions_of_tests_are_found_by_name() {
    let inside =
        "package p\n\ntype fake int\n\nfunc (f *fake) Close() { *f = 4101 }\n\nfunc Twin() int { return 4102 }\n";
    let outside = "package p_test\n\nimport \"testing\"\n\nfunc Shared() int { return 4103 }\n\n\
                   func BenchmarkSum(b *testing.B) { b.Cleanup(func() { b.N = 4104 }) }\n";
    let project = Project::module(&[
        ("p.go", "package p\n\nfunc Shared() int { return 4105 }\n"),
        ("p_test.go", inside),
        ("x_test.go", outside),
        ("only/only_test.go", "package only\n\nfunc Example() { println(4106) }\n"),
    ]);
    for compiler in COMPILERS {
        let asm = |rest: &str| project.ingot(&format!("asm --target amd64 --compiler {compiler} {rest}"));
        asm("--func (*fake).Close").expect(0, &["$4101"]);
        asm("--func example.com/p.Twin").expect(0, &["$4102"]);
        asm("--func Shared").expect(0, &["$4103", "$4105"]);
        asm("--func BenchmarkSum").expect(0, &["$4104"]);
        asm("--func example.com/p_test.BenchmarkSum.func1").expect(0, &["$4104"]);
        asm("--func Example ./...").expect(0, &["$4106"]);
        assert_eq!(asm("--json").expect(0, &[]).names(), ["example.com/p.Shared"]);
    }
    project.ingot("ssa --func Twin").expect(0, &["4102"]);
}
