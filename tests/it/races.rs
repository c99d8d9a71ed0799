//! `-race`: each kind of access is reported at its line, and what is in order is not.

use crate::cgo::FOR_ARM64;
use crate::support::{Project, finish};

/// What two goroutines do, and whether that is a race.
const PAIRS: [(&str, &str, bool); 22] = [
    ("n = 1", "use(n)", true),
    ("n = 1", "_ = n + 1; n = 2", true),
    ("pair = struct{ a, b int }{}", "use(pair.b)", true),
    ("pair.a = 1", "use(pair.b)", false),
    ("s[1] = 1", "copy(make([]byte, 4), s)", true),
    ("s[1] = 1", "use(s[2])", false),
    ("clear(s)", "use(s[3])", true),
    ("for i := range s { s[i] = 0 }", "use(s[3])", true),
    ("for i := range s { s[i]++ }", "use(s[63])", true),
    ("use(append(s[:1], 1))", "use(s[1])", true),
    ("use(append(s[:1], s[8:12]...))", "s[9] = 1", true),
    ("s[1] = 1", "use(string(s) == \"x\")", true),
    ("s[1] = 1", "use(m[string(s)])", true),
    ("m[\"a\"] = 1", "use(len(m))", true),
    ("set(&n)", "use(n)", true),
    ("func() { n = 1 }()", "use(n)", true),
    ("c <- 1", "close(c)", true),
    ("atomic.AddInt64(&wide, 1)", "use(wide)", true),
    ("atomic.AddInt64(&wide, 1)", "use(atomic.LoadInt64(&wide))", false),
    ("mu.Lock(); n = 1; mu.Unlock()", "mu.Lock(); use(n); mu.Unlock()", false),
    ("n = 1; c <- 1", "<-c; use(n)", false),
    ("hidden(&n)", "use(n)", false),
];

const PRELUDE: &str = "package main

import (\"os\"; \"sync\"; \"sync/atomic\"; \"time\")

//go:noinline
func use[T any](T) {}

func set[T ~int](p *T) { *p = 1 }

//go:norace
func hidden(p *int) { *p = 1 }

func main() {
	var (n int; wide int64; mu sync.Mutex; pair struct{ a, b int })
	s, m, c, done := make([]byte, 64), map[string]int{}, make(chan int, 1), make(chan int)
	switch os.Args[1] {
";

#[test]
fn races_are_reported_at_their_lines_and_nothing_else_is() {
    // Sleeping orders the two, which the detector does not take for a synchronization.
    let case = |(number, (first, second, _)): (usize, &(&str, &str, bool))| {
        format!("\tcase \"{number}\": go func() {{ {first}; done <- 1 }}()\n\t\ttime.Sleep(2e7); {second}\n")
    };
    let cases: String = PAIRS.iter().enumerate().map(case).collect();
    let project = Project::module(&[("main.go", &format!("{PRELUDE}{cases}\t}}\n\t<-done\n}}\n"))]);
    finish(&mut project.with_c("build -race -o program")).expect(0, &[]);
    for (number, (first, second, is_race)) in PAIRS.into_iter().enumerate() {
        let mut program = std::process::Command::new(project.path("program"));
        let finished = finish(program.arg(number.to_string()).env("GORACE", "atexit_sleep_ms=0"));
        assert_eq!(finished.status, Some(if is_race { 66 } else { 0 }), "{first} and {second}: {}", finished.stderr);
        let accesses = finished.stderr.split("\nGoroutine").next().unwrap();
        let has_line =
            |at: usize| accesses.contains(&format!("main.go:{} ", PRELUDE.lines().count() + 2 * number + at));
        // The detector's atomic operations hide their caller.
        assert!(!is_race || has_line(2) && (has_line(1) || first.contains("atomic")), "{first}: {accesses}");
    }
}

#[test]
fn a_race_fails_a_test_and_the_tag_is_set() {
    let body = "n, done := 0, make(chan int)\n\tgo func() { n++; close(done) }()\n\tn++\n\t<-done";
    let project = Project::module(&[
        ("p_test.go", &crate::test_results::test_file("p", "", body)),
        ("tagged.go", "//go:build race\n\npackage p\n\nfunc init() { println(\"tagged\") }\n"),
    ]);
    finish(&mut project.with_c("test .")).expect(0, &["ok"]);
    finish(&mut project.with_c("test -race .")).expect(1, &["tagged", "race detected during execution of test"]);
    finish(project.with_c("test -race .").env("CGO_ENABLED", "0")).expect(2, &["-race needs cgo"]);
}

#[test]
fn each_access_is_told_before_it_is_made() {
    let project = Project::module(&[("p.go", "package p\n\nfunc Copy(p, q *int) { *p = *q }\n")]);
    let printed = finish(project.with_c("ssa --func Copy --after races").env("GOFLAGS", "-race")).expect(0, &[]).stdout;
    crate::editing::shows(&printed, &["racefuncenter", "raceread", "Load", "racewrite", "Store", "racefuncexit"]);
}

#[test]
fn the_detector_is_linked_for_arm64() {
    let project = Project::module(&[("main.go", "package main\n\nvar n int\n\nfunc main() { n++; println(n) }\n")]);
    // The detector needs more address space than qemu gives it, so the program is only looked at.
    finish(project.with_c("build -race -o program").envs(FOR_ARM64)).expect(0, &[]);
    let mut listing = std::process::Command::new("aarch64-linux-gnu-objdump");
    let listing = finish(listing.arg("--disassemble=main.main").arg(project.path("program")));
    listing.expect(0, &["racefuncenter", "raceread", "racewrite", "racefuncexit"]);
}
