//! Each line that ends in `// ! text` must get an error that contains the text, and no other line may get one.

use ingot_types::testing::MemoryEnv;

#[track_caller]
fn expect_marked(source: &str) {
    let errors = MemoryEnv::with_package("p", source).errors("p");
    for (number, line) in (1..).zip(source.lines()) {
        let found: Vec<&String> = errors.iter().filter(|error| error.0 == number).map(|error| &error.1).collect();
        match line.split_once("// ! ") {
            Some((_, text)) => assert!(found.iter().any(|message| message.contains(text)), "{line}: {found:?}"),
            None => assert!(found.is_empty(), "{line}: {found:?}"),
        }
    }
}

#[test]
fn expressions() {
    expect_marked(
        r#"package p
        type T struct{ a, b int }
        func (*T) m() {}
        var s uint
        var _ int8 = 200 // ! does not fit
        var _ float64 = 1 << s // ! no integer
        var _ int = 1.0 << s
        var _ = s + int(1) // ! do not match
        var _ = s / 0 // ! division by zero
        var _ = [2]int{}[2] // ! out of range
        var _ = T{1} // ! too few
        var _ = map[any]int{1: 1, 1.0: 2, 1: 3} // ! already in the map
        var _ = T{}.m // ! needs a pointer
        var _ interface{ m() } = T{} // ! pointer receiver
        var _ = []int{} == []int{} // ! cannot be compared
        var _ = nil // ! no type
        var _ = missing + 1 // ! undefined
        var _ *int = new(3)
        var _ = append([]byte{}, "x"...)"#,
    );
}

#[test]
fn statements() {
    expect_marked(
        "package p
        func f(x any, n int) (r int) {
            unused := 1 // ! not used
            n := 2 // ! no new variable
            a, b := f(x, n) // ! 2 on the left
            n + 1 // ! not used
            goto L // ! jumps over
            y := n
        L:  for range y { break M } // ! not inside
            switch n { case 1, 1: } // ! already has
            switch v := x.(type) { case int: } // ! not used
            switch { default: fallthrough } // ! fallthrough
            for i, j := range 3 { _, _ = i, j } // ! that many
            if r := 1; r > 0 { return } // ! hidden
            for { break }
        } // ! missing return",
    );
}

#[test]
fn generics() {
    expect_marked(
        "package p
        type Setter[T any] interface{ *T; Set() }
        type S struct{}
        func (*S) Set() {}
        func build[T any, P Setter[T]]() (t T) { P(&t).Set(); return }
        func apply[L ~[]E, E, R any](list L, f func(E) R) R { return f(list[0]) }
        func same[T any](t T) T { return t }
        func pick[T ~int | ~float64](a, b T) T { return a }
        type Adder[A Adder[A]] interface{ Add(A) A }
        type Set[K comparable] = map[K]bool
        var _ S = build[S]()
        var _ string = apply([]string{}, same)
        var _ float64 = pick(1, 2.5)
        var _ func(int) int = same
        func assert[T any](e error) T { return e.(T) }
        var _ Set[any]
        var _ Set[[]int] // ! not comparable
        var _ = pick(S{}, S{}) // ! does not satisfy
        var _ = build() // ! cannot infer
        var _ = same // ! needs type arguments
        var _ = (same)(1) // ! needs type arguments
        var _ = (same[int])(1)
        var _ Setter[S] // ! only as a constraint
        type _ interface{ ~int | int } // ! overlaps",
    );
    expect_marked(
        "package p
        func grow[T any]() { shrink[*T]() }
        func shrink[U any]() { grow[U]() } // ! never ends",
    );
}

#[test]
fn each_cycle_is_reported_once_at_its_first_member() {
    expect_marked(
        "package p
        type User struct{ a A }
        type A [2]B // ! in terms of itself
        type B struct{ box Box[C] }
        type C A
        type Box[T any] struct{ value T }
        type Fine struct{ next *Fine; box Box[[]Fine]; nested Box[Box[int]] }
        type I interface{ J } // ! in terms of itself
        type J interface{ I }
        const c = d // ! in terms of itself
        const d = c
        var v int = f() // ! initialization cycle
        func f() int { return v }
        var first, second = g(), g() // ! initialization cycle
        func g() int { return second }
        func _() { type L struct{ l L } } // ! in terms of itself",
    );
}

#[test]
fn package_rules() {
    expect_marked(
        r#"package main
        import "unsafe" // ! not used
        var twice int
        func twice() {} // ! already declared
        var init int // ! must be a function
        func main(x int) {} // ! cannot have parameters
        type T struct{ f int }
        type Alias = T
        func (T) f() {} // ! already has a field
        func (T) m() {}
        func (Alias) m() {} // ! already has a method
        func (int) m() {} // ! defined in this package
        func hiddenByOtherErrors()"#,
    );
    expect_marked(
        "package p
        func f() // ! needs a body
        //go:linkname g other.g // ! takes a local name
        var g [1 << 50]byte // ! too large
        var c chan [1 << 16]byte // ! too large for a channel
        //go:embed a.txt // ! import
        var text string",
    );
}

#[test]
fn a_build_line_sets_the_language_version() {
    expect_marked(
        "//go:build go1.21
        package p
        var _ = min(1, 2)
        var _ = new(1) // ! go1.26
        func _() { for range 3 {} } // ! go1.22",
    );
}

#[test]
fn standard_packages_are_accepted() {
    let env = MemoryEnv::default();
    for path in ["slices", "maps", "strconv", "go/constant", "encoding/binary"] {
        assert!(env.decls(path).len() > 5);
        assert_eq!(env.errors(path), [], "{path}");
    }
}

#[test]
fn a_signature_may_measure_its_function_and_a_constant_may_not_name_itself() {
    expect_marked(
        "package p
        import \"unsafe\"
        func measured[T any]([unsafe.Sizeof(measured[int])]T) {}
        func _() { type C chan [unsafe.Sizeof(func(c C) { <-c })]byte }
        const own = unsafe.Sizeof(func() { _ = own }) // ! in terms of itself",
    );
}
