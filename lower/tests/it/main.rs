//! Tests of lowering alone. Those that run what it makes are in the workspace's tests/programs.

mod program;

use ingot_ssa::{DataFlags, Op, Section};
use program::{Lowered, Memory, references};

#[test]
fn real_packages_lower_to_valid_ssa() {
    let program = Memory::default();
    for (package, least) in [("fmt", 100), ("reflect", 400), ("context", 50), ("go/ast", 300), ("text/template", 150)] {
        assert!(program.lower(package).functions.len() >= least, "{package}");
    }
}

#[test]
fn symbols_are_spelled_as_gc_spells_them() {
    let lowered = Lowered::of(
        r#"package main
type G[T any] struct{ x T }
func (G[T]) M() {}
type u int
func (u) m() {}
type A = u
func seq(func() bool) {}
func main() {
	_ = func() { _ = func() {} }
	defer println(1)
	for range seq {}
	V = append(V, u(0).m)
}
var V = []any{G[[]byte]{}, struct{ A; *u; int; b string "x:\"y\"" }{}, make(chan (<-chan func(...int) (rune, error)))}
"#,
    );
    for name in ["main.main.func1.1", "main.main.deferwrap1", "main.main-range1", "main.u.m-fm", "main.(*G[[]uint8]).M"]
    {
        lowered.function(name);
    }
    lowered.datum(r#"type:struct { A = main.u; *main.u; main.int = int; main.b string "x:\"y\"" }"#);
    assert!(lowered.datum("type:chan (<-chan func(...int) (int32, error))").flags.contains(DataFlags::TYPE_LINK));
    assert!(!lowered.datum("type:main.u").flags.contains(DataFlags::DUPLICATE_OK));
}

#[test]
fn a_descriptor_has_the_hash_that_gc_gives_it() {
    // From `go build -gcflags=-S` on the same type.
    let lowered = Lowered::of("package main\nvar V any = [2]string{}\nfunc main() {}");
    assert_eq!(lowered.datum("type:[2]string").bytes[16..20], [0x56, 0x69, 0x2c, 0x22]);
}

#[test]
fn constant_tables_need_no_code() {
    let lowered = Lowered::of(
        "package main
type T struct { name string; next *T; f func(); v any }
var table = []T{{\"a\", &T{name: \"b\"}, main, 1.5}}
var sparse = [1 << 24]int{2: 7}
func main() {}",
    );
    assert!(lowered.functions.iter().all(|func| !func.symbol.name().starts_with("main.init")));
    assert_eq!(lowered.datum("main.table").section, Section::Pointers);
    assert_eq!((lowered.datum("main.sparse").size, lowered.datum("main.sparse").bytes.len()), (8 << 24, 24));
}

#[test]
fn a_variable_that_never_changes_is_captured_by_value() {
    let lowered = Lowered::of(
        "package main
func fixed(n int) func() int { n *= 2; return func() int { return n } }
func changing(n int) func() int { f := func() int { return n }; n++; return f }
func main() {}",
    );
    let allocations = |name| lowered.function(name).values.iter().filter(|value| value.op == Op::Alloc).count();
    assert_eq!((allocations("main.fixed"), allocations("main.changing")), (1, 2));
}

#[test]
fn bytes_that_are_only_compared_are_not_copied() {
    let lowered = Lowered::of(
        "package main
func look(m map[string]int, b []byte) bool { return m[string(b)] > 0 || string(b) == \"x\" }
func keep(m map[string]int, b []byte) { m[string(b)] = 1 }
func main() {}",
    );
    let copies = |name| references(lowered.function(name)).iter().any(|it| it.name() == "runtime.slicebytetostring");
    assert_eq!((copies("main.look"), copies("main.keep")), (false, true));
}
