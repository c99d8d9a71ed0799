//! An importer is compiled again exactly when a fact that it read has changed, in a server and from the disk alone.

use crate::served::{Served, client};
use crate::support::{Project, finish};

const BASE: &str = "package base

type Item struct {
	Price int32
	Count int
}

func (it Item) Total() int { return it.Count }

type Sized interface{ Total() int }

const Limit = 10

var Stock int32

//go:noinline
func Rate(it *Item) int { return it.Count }

func Fee() int { return 5 }

func New(n int) *Item { return &Item{Count: n} }

//go:noinline
func Pick[T any](a, b T) T { return a }

type Unused struct{ a int }

type Embedded struct{}

var kept *Item

// The end.
";

const MID: &str = "package mid

import \"example.com/p/base\"

var first = base.New(4)

var sink any = struct{ base.Embedded }{}

//go:noinline
func Cost() int {
	var sized base.Sized = *first
	sink = &sized
	return base.Rate(&base.Item{Count: 2}) + base.Fee() + base.Limit + int(base.Stock) + base.Pick(100, 200)
}
";

const FILES: [(&str, &str); 3] = [
    ("base/base.go", BASE),
    ("mid/mid.go", MID),
    ("main.go", "package main\n\nimport \"example.com/p/mid\"\n\nfunc main() { println(mid.Cost()) }\n"),
];

/// An edit of `base`, and whether `mid` has read what it changes. `main` has read none of it.
const EDITS: &[(&str, &str, bool)] = &[
    ("// The end.", "func private() {}\n\n// The end.", false),
    ("// The end.", "func Public() {}\n\ntype Fresh int\n\nvar V = 1\n\nconst C = 2\n\n// The end.", false),
    ("Unused struct{ a int }", "Unused struct{ a, b string }", false),
    ("*Item) int { return it.Count }", "*Item) int { return it.Count + 1 }", false),
    ("Stock int32", "Stock int32 = 1000", false),
    ("*Item) int { return", "*Item) int { kept = it; return", true),
    ("Price int32", "Price [9]int", true),
    ("Limit = 10", "Limit = 11", true),
    ("Stock int32", "Stock int16", true),
    ("return 5", "return 6", true),
    ("&Item{Count: n}", "&Item{Count: 7}", true),
    ("T { return a }", "T { return b }", true),
    ("// The end.", "func (Item) Extra() {}\n\n// The end.", false),
    ("// The end.", "func (Embedded) Promoted() {}\n\n// The end.", true),
];

fn compiled(said: &str) -> Vec<String> {
    said.lines()
        .map(str::trim)
        .filter(|line| line.starts_with("example.com/"))
        .map(|line| line.replace("example.com/p", "p"))
        .collect()
}

/// `build` gives the packages that it compiled.
fn try_each_edit(project: &Project, build: impl Fn() -> Vec<String>) {
    build();
    let mut text = BASE.to_owned();
    for &(old, new, is_read) in EDITS {
        assert!(text.contains(old), "{old}");
        text = text.replacen(old, new, 1);
        project.write("base/base.go", &text);
        assert_eq!(build(), ["p/base", "p/mid"][..1 + usize::from(is_read)], "for {new}");
    }
    finish(&mut std::process::Command::new(project.path("p"))).expect(0, &["1220\n"]);
}

#[test]
fn a_server_revalidates_only_the_importers_that_read_a_change() {
    let served = Served::new(&FILES);
    try_each_edit(&served.project, || {
        served.ingot("build").expect(0, &[]);
        let status = served.ingot("serve --status").stdout;
        let lines = compiled(&status).into_iter();
        lines.map(|line| line.split(':').next().unwrap().to_owned()).collect()
    });
}

#[test]
fn the_disk_cache_alone_spares_the_same_importers() {
    let project = Project::module(&FILES);
    try_each_edit(&project, || compiled(&project.ingot("build -v").expect(0, &[]).stderr));
}

#[test]
fn a_restarted_server_spares_them_too() {
    let mut served = Served::new(&FILES);
    served.ingot("build").expect(0, &[]);
    served.server.terminate();
    served.edit("base/base.go", "// The end.", "func private() {}");
    served.server = crate::served::serve(&served.project);
    assert_eq!(compiled(&served.ingot("build -v").expect(0, &[]).stderr), ["p/base"]);
}

#[test]
fn a_new_name_reaches_an_importer_that_relied_on_its_absence() {
    let dotted = "package main\n\nimport . \"example.com/p/base\"\n\nfunc Own() {}\n\nfunc main() { println(Limit) }\n";
    let served = Served::new(&[("base/base.go", BASE), ("main.go", dotted)]);
    assert!(served.assert_equals_clean_build(""));
    served.edit("base/base.go", "// The end.", "func Own() {}");
    assert!(!served.assert_equals_clean_build(""));
}

#[test]
fn test_binaries_share_all_but_what_their_tests_change() {
    let test = |package: &str, body: &str| format!("package {package}\n\nimport \"testing\"\n{body}\n");
    let served = Served::new(&FILES);
    let external = "import \"example.com/p/mid\"\nfunc TestCost(*testing.T) { mid.Cost() }";
    served.project.write("mid/a_test.go", test("mid", "func TestCost(*testing.T) { Cost() }"));
    served.project.write("other/a_test.go", test("other", external));
    served.project.write("base/a_test.go", test("base_test", external));
    served.ingot("build -ldflags=-w").expect(0, &[]);
    let recompiled = |package: &str| {
        finish(&mut client(&served.project, &format!("test ./{package}"))).expect(0, &["ok"]);
        let status = served.ingot("serve --status").stdout;
        ["base", "mid"].into_iter().filter(|name| status.contains(&format!("p/{name}: "))).collect::<Vec<_>>()
    };
    assert_eq!(recompiled("other"), [""; 0]);
    assert_eq!(recompiled("base"), [""; 0]);
    assert_eq!(recompiled("mid"), ["mid"]);
    served.project.write("base/b_test.go", test("base", "func TestFee(*testing.T) { Fee() }"));
    assert_eq!(recompiled("base"), ["base"]);
    served.project.write("base/b_test.go", test("base", "func (Embedded) TestOnly(*testing.T) {}"));
    assert_eq!(recompiled("base"), ["base", "mid"]);
}

#[test]
fn files_that_trade_places_trade_their_initializers() {
    let says = |word| format!("package main\n\nfunc init() {{ println(\"{word}\") }}\n");
    let served =
        Served::new(&[("a.go", &says("a")), ("b.go", &says("b")), ("main.go", "package main\n\nfunc main() {}\n")]);
    served.ingot("run .").expect(0, &["a\nb\n"]);
    std::fs::rename(served.project.path("a.go"), served.project.path("c.go")).unwrap();
    assert!(served.assert_equals_clean_build(""));
    served.ingot("run .").expect(0, &["b\na\n"]);
}

#[test]
fn a_receiver_may_stop_being_a_pointer_and_become_one_again() {
    let base = "package base\n\ntype T struct{ X, Y int }\n\n//go:noinline\nfunc (t *T) Get() int { return t.Y }\n";
    let main = "package main\n\nimport \"example.com/p/base\"\n\nvar boxed any = &base.T{Y: 7}\n\n\
                func main() { println(boxed.(interface{ Get() int }).Get()) }\n";
    let served = Served::new(&[("base/base.go", base), ("main.go", main)]);
    for (old, new) in [("t *T", "t *T"), ("t *T", "t T"), ("t T", "t *T")] {
        served.edit("base/base.go", old, new);
        assert!(served.assert_equals_clean_build(""));
    }
}

#[test]
fn code_that_dies_with_the_last_use_of_a_type_leaves_the_executable() {
    let main = "package main\n\nvar boxed any\n\ntype T struct{ x int }\n\n//go:noinline\nfunc plain() { println(1) }\n\n\
                //go:noinline\nfunc boxes() { boxed = T{} }\n\nfunc main() { println() }\n";
    let served = Served::new(&[]);
    for calls in ["boxes(); plain()", "", "plain(); boxes()", ""] {
        served.project.write("main.go", main.replace("println()", calls));
        assert!(served.assert_equals_clean_build(""));
    }
}
