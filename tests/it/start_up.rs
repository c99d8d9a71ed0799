//! What a program has before any code runs, and the order in which its packages start.

use crate::support::Project;

/// Prints how many functions the package runs at start-up.
const COUNT: &str = r#"package main

import _ "unsafe"

//go:linkname task main..inittask
var task struct{ state, count uint32 }

func main() { println("functions:", task.count) }
"#;

fn expect_functions(declarations: &str, count: u32) {
    let values = format!("package main\n\nimport \"errors\"\n\nvar _ = errors.New\n\n{declarations}\n");
    let project = Project::module(&[("main.go", COUNT), ("values.go", &values)]);
    project.ingot("run .").expect(0, &[&format!("functions: {count}\n")]);
}

#[test]
fn copies_small_calls_and_literals_need_no_code() {
    let declarations = r#"
type T struct{ n int; next *T; run func() }
func (T) M() {}
func link(next *T) *T { return &T{next: next} }
func title(s string) string { return "The " + s }
func empty[E any]() []E { return []E{} }
var a, table = T{n: 1}, [3]T{}
var b, c any = a, []T{a}
var chain, part, method = link(link(nil)), &table[2].n, T.M
var hooks = []*T{{run: func() { println(a.n) }}}
var name, none, failure = title("End"), empty[T](), errors.New(title("fault"))
func init() { if false { println() } }"#;
    expect_functions(declarations, 0);
}

#[test]
fn a_copy_needs_code_if_something_may_have_changed_the_original() {
    expect_functions("var n = 1\nvar _ = bump()\nvar m = n\nfunc bump() int { n++; return n }", 2);
    expect_functions("var version = \"dev\"\nvar shown = version", 1);
    expect_functions("var unset int\nvar copied = unset", 1);
    expect_functions("//go:noinline\nfunc one() int { return 1 }\nvar n = one()", 1);
    expect_functions("type L struct{ next *L }\nfunc endless() *L { return &L{endless()} }\nvar _ = endless", 0);
}

#[test]
fn a_static_value_is_there_for_a_dependency_that_an_interface_hides() {
    let main = r#"package main

import "errors"

type source struct{}

func (source) Err() error { return hook() }

var early = interface{ Err() error }(source{}).Err()
var hook = func() error { return errLate }
var errLate = errors.New("late")

func main() { println(early.Error()) }
"#;
    Project::module(&[("main.go", main)]).ingot("run .").expect(0, &["late\n"]);
}

#[test]
fn a_package_in_which_nothing_runs_delays_no_other() {
    let announces =
        |name: &str, imports: &str| format!("package {name}\n{imports}\nfunc init() {{ print(\"{name} \") }}\n");
    let main = "package main\nimport (_ \"example.com/p/a\"; _ \"example.com/p/b\"; _ \"example.com/p/c\")\n\
        func main() { println() }\n";
    let project = Project::module(&[
        ("main.go", main),
        ("a/a.go", &announces("a", "import _ \"example.com/p/y\"")),
        ("b/b.go", &announces("b", "import _ \"example.com/p/z\"")),
        ("c/c.go", &announces("c", "")),
        ("y/y.go", &announces("y", "")),
        ("z/z.go", "package z\nvar Table = []int{1}\n"),
    ]);
    project.ingot("run .").expect(0, &["b c y a \n"]);
}

#[test]
fn a_traceback_names_the_initializer_as_gc_does_with_either_linker() {
    let main =
        "package main\n\nvar none map[int]*int\nvar first = len(none)\nvar second = *none[first]\n\nfunc main() {}\n";
    let project = Project::module(&[("main.go", main)]);
    for linker in ["ingot", "go"] {
        project.ingot(&format!("run --linker={linker} .")).expect(1, &["\nmain.init()\n", "main.go:5"]);
    }
}

#[test]
fn static_data_over_the_limit_is_refused_before_it_is_laid_out() {
    for value in
        ["[1 << 40]int16{1<<40 - 1: 1}", "[]string{1 << 38: \"far\"}", "&struct{ _ [1 << 42]byte; n int }{n: 1}"]
    {
        let main = format!("package main\n\nvar huge = {value}\n\nfunc main() {{ println(&huge) }}\n");
        Project::module(&[("main.go", &main)]).ingot("build .").expect(1, &["huge", "too large"]);
    }
}
