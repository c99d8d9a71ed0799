//! What programs allocate, and that the collector and a moving stack find every pointer past an analysis's limits.

use crate::support::{Project, TARGETS};

const FREE: &str = r#"package main

import (
	"encoding/binary"
	"net/netip"
	"testing"
)

type record struct {
	name  string
	sizes [9]int32
	held  any
}

var (
	sink  any
	total int
)

func box[T any](v T) any { return v }

func words(a, b uint64) []byte {
	var out [16]byte
	binary.BigEndian.PutUint64(out[:], a)
	binary.LittleEndian.PutUint64(out[8:], b)
	return out[:]
}

func main() {
	address := netip.MustParseAddr("2001:db8::1")
	for name, f := range map[string]func(){
		"zero":        func() { sink = record{} },
		"constant":    func() { sink = record{"r", [9]int32{3: 1}, 2.5} },
		"array":       func() { sink = [2]string{"a", "b"} },
		"nil slice":   func() { sink = []int(nil) },
		"local":       func() { r := record{name: "r"}; sink = r },
		"number":      func() { sink = box(70000) },
		"float":       func() { sink = box(float32(0.1)) },
		"string":      func() { sink = box("text") },
		"byte orders": func() { total += int(words(uint64(total), 2)[total&7]) },
		"address":     func() { total += len(address.AsSlice()) },
	} {
		if testing.AllocsPerRun(10, f) != 0 {
			println("allocates:", name)
		}
	}
	r := record{name: "r"}
	kept := []any{box(-300), box(int16(-300)), box(0.5), box("text"), r}
	println(kept[0].(int), kept[1].(int16), kept[2].(float64) == 0.5, kept[3].(string), kept[4].(record).name)
}
"#;

#[test]
fn constants_in_interfaces_and_what_gc_inlines_allocate_nothing() {
    let project = Project::module(&[("main.go", FREE)]);
    for target in TARGETS.into_iter().chain(["s390x"]) {
        let ran = project.ingot(&format!("run --target {target} ."));
        assert_eq!(ran.expect(0, &[]).stderr, "-300 -300 true text r\n", "on {target}");
    }
}

/// An object made in a loop holds the caller's pointer, among `flows` flows that have nothing to do with it.
fn crowded(flows: usize) -> String {
    let steps = "\tl = either(l, l)\n".repeat(flows) + &"\tsee(&list{l})\n".repeat(flows);
    format!(
        "//go:noinline\nfunc crowded{flows}(p *int, n int) {{\n\tfor range n {{\n\t\tbump(&box{{p}})\n\t}}\n\
        \tl := &list{{}}\n{steps}}}\n\nfunc init() {{ check(func() (n int) {{ crowded{flows}(&n, 1); return }}) }}\n\n"
    )
}

#[test]
fn a_summary_agrees_with_the_placement_on_either_side_of_the_budget() {
    let common = "package main

type list struct{ next *list }
type box struct{ p *int }

//go:noinline
func either(a, b *list) *list {
	if a.next == nil {
		return a
	}
	return b.next
}

//go:noinline
func see(*list) {}

//go:noinline
func grow(n int) byte {
	var frame [256]byte
	if n > 0 {
		frame[n%256] = grow(n - 1)
	}
	return frame[1]
}

//go:noinline
func bump(b *box) {
	grow(500)
	*b.p++
}

func check(f func() int) {
	done := make(chan int)
	go func() { done <- f() }()
	print(<-done)
}

func main() { println() }

";
    let sizes = [1, 20, 40, 60, 90, 130, 200, 400, 800];
    let main = common.to_owned() + &sizes.map(crowded).concat();
    Project::module(&[("main.go", &main)]).ingot("run .").expect(0, &["111111111\n"]);
}

#[test]
fn the_last_pointer_of_a_huge_argument_is_seen() {
    let main = "package main

import \"runtime\"

type huge [1<<21 + 64]*[8]int

//go:noinline
func last(h huge, forget func()) int {
	forget()
	runtime.GC()
	return h[len(h)-1][0]
}

func main() {
	h := new(huge)
	h[len(h)-1] = &[8]int{42}
	println(last(*h, func() { clear(h[:]) }))
}
";
    let project = Project::module(&[("main.go", main)]);
    crate::support::finish(project.command("run .").env("GODEBUG", "clobberfree=1")).expect(0, &["42\n"]);
}
