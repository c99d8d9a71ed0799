//! ingot compiles Go's runtime, and holds it to the runtime's own rules.

use serde_json::json;

use crate::support::{Finished, Project, TARGETS, finish};

/// Keeps the collector, the scheduler, the maps and the signal handler busy, and checks what they hold.
const STRESS: &str = r#"package main

import (
	"reflect"
	"runtime"
	"strconv"
	"sync"
)

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

func (n *node) size() int {
	if n == nil {
		return 0
	}
	return 1 + n.left.size() + n.right.size()
}

// Growing and reflect hash a key through the map's descriptor.
func fill[K comparable](key func(int) K) (found int) {
	m := map[K]*node{}
	for i := range 300 {
		m[key(i)] = tree(i % 5)
	}
	for i := range 400 {
		n, ok := m[key(i)]
		if ok && n.size() == 1<<(i%5)-1 && reflect.ValueOf(m).MapIndex(reflect.ValueOf(key(i))).IsValid() {
			found++
		}
	}
	return found
}

func faults(n *node) (did bool) {
	defer func() { did = recover() != nil }()
	return n.left == nil
}

func main() {
	runtime.SetCPUProfileRate(2000)
	var cells [400]int
	var found [4]int
	var group sync.WaitGroup
	group.Go(func() { found[0] = fill(func(i int) int32 { return int32(-i) }) })
	group.Go(func() { found[1] = fill(func(i int) int { return i << 33 }) })
	group.Go(func() { found[2] = fill(func(i int) *int { return &cells[i] }) })
	group.Go(func() { found[3] = fill(strconv.Itoa) })
	finalized := make(chan int)
	runtime.SetFinalizer(tree(3), func(n *node) { finalized <- n.size() })
	group.Wait()
	runtime.GC()
	// In one write, which the collector's trace cannot cut.
	print(strconv.Itoa(found[0]+found[1]+found[2]+found[3]) + " " + strconv.Itoa(<-finalized) + " " + strconv.FormatBool(faults(nil)))
}
"#;

#[test]
fn it_holds_under_a_busy_collector_and_a_profiling_signal() {
    let project = Project::module(&[("main.go", STRESS)]);
    for (target, hashing) in [(TARGETS[0], ""), (TARGETS[0], ",cpu.aes=off"), (TARGETS[1], "")] {
        let mut command = project.command(&format!("run --target {target} ."));
        command.env("GOGC", "1").env("GODEBUG", format!("clobberfree=1,gccheckmark=1,gctrace=1{hashing}"));
        // The trace shows that the table of settings was filled before any initializer ran.
        finish(&mut command).expect(0, &["1200 7 true", "gc 1 @"]);
    }
}

/// A program that prints what `added`, a further file of the runtime's, gives as `Added()`.
fn with_file(added: &str) -> Project {
    let main = "package main\n\nimport \"runtime\"\n\nfunc main() { println(runtime.Added()) }\n";
    let project = Project::module(&[("main.go", main), (".added.go", &format!("package runtime\n\n{added}"))]);
    let place = format!("{}/src/runtime/added.go", project.go("env GOROOT").stdout.trim());
    project.write(".overlay.json", json!({ "Replace": { place: project.path(".added.go") } }).to_string());
    project
}

/// Each edit compiles the runtime again, which the verifier would make slow.
fn overlaid(project: &Project, arguments: &str) -> Finished {
    finish(project.command(arguments).env("GOFLAGS", "-overlay=.overlay.json").env_remove("INGOT_VERIFY"))
}

#[test]
fn an_edit_is_built_unless_it_breaks_a_rule_that_follows_calls() {
    let project = with_file(
        "var added *g\n\n//go:nowritebarrierrec\nfunc Added() int {\n\tsystemstack(store)\n\treturn first(1)\n}\n\n\
         //go:yeswritebarrierrec\nfunc store() { added = getg() }\n\n\
         //go:nosplit\nfunc first(n int) int {\n\tvar room [20]int\n\troom[n] = 41\n\treturn room[gomaxprocs&0+1] + n\n}\n",
    );
    overlaid(&project, "run .").expect(0, &["42\n"]);
    project.edit(".added.go", "//go:yeswritebarrierrec", "//go:noinline");
    let chain = "runtime.Added is //go:nowritebarrierrec: runtime.Added calls runtime.store";
    overlaid(&project, "run .").expect(1, &["added.go:12: runtime.store needs a write barrier", chain]);
    project.edit(".added.go", "//go:nosplit", "//go:nosplit\n//go:noinline");
    project.edit(".added.go", "[20]int", "[200]int");
    project.edit(".added.go", "gomaxprocs&0+1", "gomaxprocs");
    overlaid(&project, "run .").expect(1, &["nosplit", "runtime.first"]);
}

#[test]
fn a_function_allocates_and_has_barriers_only_where_it_may() {
    let project = with_file(
        "var kept *int\nvar keptFunc func()\nvar keptSpan *mspan\n\n\
         func addedVariable() {\n\tn := 1\n\tkept = &n\n}\n\n\
         func addedClosure(n int) { keptFunc = func() { println(n) } }\n\n\
         //go:nowritebarrier\nfunc addedBarrier(p *int) { kept = p }\n\n\
         func addedWritten() { kept = new(int) }\n\n\
         //go:nowritebarrier\nfunc addedOutsideHeap(s *mspan) { keptSpan = s.next }\n",
    );
    let list = |function: &str| overlaid(&project, &format!("asm runtime --func {function}"));
    list("addedVariable").expect(1, &["a variable on line 8 escapes to the heap"]);
    list("addedClosure").expect(1, &["a closure on line 12 escapes to the heap"]);
    list("addedBarrier").expect(1, &["line 15 needs a write barrier"]);
    list("addedWritten").expect(0, &["runtime.mallocgc"]);
    list("addedOutsideHeap").expect(0, &["runtime.keptSpan"]);
}

#[test]
fn maps_hash_a_word_in_line() {
    let project = Project::module(&[]);
    project.ingot("asm --target amd64 internal/runtime/maps --func runtime_mapaccess1_fast64").expect(0, &["AESENC"]);
}

#[test]
fn its_functions_have_summaries_and_small_objects_have_a_size_class() {
    let text = "package p\n\nimport \"runtime\"\n\n\
                func Profile() int {\n\tvar records [2]runtime.StackRecord // amd64:-\".*newobject\"\n\
                \tn, _ := runtime.GoroutineProfile(records[:])\n\treturn n\n}\n\n\
                func Pair() *[2]*int {\n\treturn new([2]*int) // amd64:\".*ScanNoHeaderSC2\", \".*newobject\"\n}\n";
    let project = Project::module(&[("p.go", text)]);
    project.ingot("codegen-test").expect(0, &["0 failed"]);
    project.edit("p.go", ", \".*newobject", ", -\".*newobject");
    project.ingot("codegen-test").expect(1, &["1 failed"]);
}

/// Profiles name a call by its distance from this line.
#[test]
fn an_inlined_function_literal_starts_at_its_keyword() {
    let main = "package main

import (
\t\"reflect\"
\t\"runtime\"
)

//go:noinline
func start() int64 {
\tpcs := make([]uintptr, 4)
\tframe, _ := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)]).Next()
\tprint(frame.Func == nil, \" \")
\treturn reflect.ValueOf(frame).FieldByName(\"startLine\").Int()
}

func main() {
\tprintln(func() int64 {
\t\tunused := func() {}
\t\t_ = unused
\t\treturn start()
\t}())
}
";
    finish(&mut Project::module(&[("main.go", main)]).command("run .")).expect(0, &["true 17\n"]);
}
