//! The vectorizer: random loops beside gc, and what it says of a loop. tests/codegen/vectors.go has the kinds of loop.

use std::process::Command;

use ingot_random::{loop_function, loop_program};

use crate::support::{Project, finish};

/// `cargo xtask random --loops` tries many more.
fn random_loops_agree_with_gc(target: &str, emulator: Option<&str>, seeds: std::ops::Range<u64>, instruction: &str) {
    let project = Project::module(&[("main.go", &loop_program(seeds.clone()))]);
    project.ingot(&format!("build --target {target} -o ours")).expect(0, &[]);
    let mut gc = project.go_command("build -o theirs");
    finish(gc.arg("-gcflags=-N -l").env("GOARCH", &target[..5])).expect(0, &[]);
    let [ours, theirs] = ["ours", "theirs"].map(|program| {
        finish(Command::new("timeout").arg("300").args(emulator).arg(project.path(program))).expect(0, &[]).stderr
    });
    assert_eq!([ours.lines().count(), theirs.lines().count()], [seeds.clone().count(); 2]);
    for (seed, (ours, theirs)) in seeds.clone().zip(ours.lines().zip(theirs.lines())) {
        assert_eq!(ours, theirs, "on {target}:{}", loop_function(seed));
    }
    let functions = project.ingot(&format!("asm --json --target {target}")).expect(0, &[]).json_lines();
    let loops = functions.iter().filter(|function| function["name"].as_str().unwrap().starts_with("main.loop"));
    let vectorized = loops.filter(|function| function["instructions"].to_string().contains(instruction)).count();
    assert!(3 * vectorized > seeds.count(), "only {vectorized} loops are vectorized");
}

#[test]
fn random_loops_agree_with_gc_under_sse2() {
    random_loops_agree_with_gc("amd64/v1", None, 0..150, "MOVUPS (");
}

#[test]
fn random_loops_agree_with_gc_under_avx2() {
    random_loops_agree_with_gc("amd64/v3", None, 150..300, "VZEROUPPER");
}

#[test]
fn random_loops_agree_with_gc_under_neon() {
    random_loops_agree_with_gc("arm64/v8.0", Some("qemu-aarch64"), 300..380, ", V");
}

const SUM: &str = "package p

func Sum(s []int32) (n int32) {
	for _, v := range s { // ingot:vectorized
		n += v
	}
	return n
}
";

#[test]
fn the_claim_holds_on_ingots_code_and_is_skipped_on_gcs() {
    let project = Project::module(&[("p.go", SUM)]);
    project.ingot("codegen-test --target amd64/v1,arm64/v8.0").expect(0, &["2 passed, 0 failed, 0 skipped"]);
    project.ingot("codegen-test --target amd64/v1 --compiler gc").expect(1, &["0 failed, 1 skipped"]);
    project.ingot("codegen-test --target riscv64").expect(1, &["only for amd64 and arm64"]);
    project.ingot("explain --target amd64/v3 p.go:4").expect(0, &["the loop is vectorized, 8 trips to a vector"]);
    let rows = project.ingot("explain --json --target arm64 p.go:4").expect(0, &[]).json_lines();
    assert_eq!(rows[0]["loops"][0]["vectorized"], true);
}

#[test]
fn nothing_is_vectorized_without_optimization() {
    let project = Project::module(&[("main.go", &(SUM.replace("package p", "package main") + MAIN))]);
    let has_vectors = |flags: &str| {
        project.ingot(&format!("build --target amd64/v1 {flags} -o program")).expect(0, &[]);
        let code = project.go("tool objdump -s main.Sum program").expect(0, &["main.Sum"]).stdout;
        code.contains("PADD")
    };
    assert!(has_vectors("-gcflags=-l"));
    assert!(!has_vectors("-gcflags=-N"));
}

const MAIN: &str = "
var sum = Sum

func main() { println(sum(nil)) }
";

#[test]
fn a_failed_claim_says_what_stopped_the_loop() {
    let cases = [
        ("", "for i := range s { s[i] = opaque(s[i]) }", "it makes a call (`opaque(s[i])` at p.go:"),
        ("", "for i := 1; i < len(s); i++ { s[i] += s[i-1] }", "what one trip stores is read or overwritten too soon"),
        ("", "for i, v := range s { s[i] = t[v] }", "whether a check fails does not follow from the counters"),
        ("", "for i, v := range s { s[i] = table[byte(v)] }", "an address does not step by a constant"),
        ("", "for i := 0; i < len(s); i += 3 { n += s[i] }", "an access moves by 12 bytes on each trip"),
        ("", "for _, v := range s { n = 31*n + v }", "a variable goes from trip to trip that is not a counter"),
        (
            "",
            "for _, v := range s { total += float32(v) }; n = int32(total)",
            "another order could give another result",
        ),
        ("", "for i := range p { p[i] = p[0] }", "it handles pointers"),
        ("", "for i := range s { s[i] /= n }", "there is no vector operation for integer division"),
        ("", "for i := range 3 { table[i] += n }", "it makes at most 3 trips"),
        ("", "for _, v := range wide { if v > 7 { n++ } }", "this target has no vector operation for comparing"),
        ("", "for i := 0; s[i] != 0; i++ { n++ }", "no test of a counter against a fixed limit"),
        ("", "for n > 1 { n = s[n] }", "no variable steps by a constant"),
        ("", "clear(s)", "the code has no loop here"),
        ("", "n = byHand(s)", "the loop inlined from example.com/p.byHand is not vectorized: its function is marked"),
        ("//go:novectorize", "func() { for _, v := range s { n += v } }()", "its function is marked"),
        ("//go:nosplit", "for _, v := range s { n += v }", "its function is marked"),
    ];
    let mut source = "package p

var table [256]int32

//go:noinline
func opaque(x int32) int32 { return x }

//go:novectorize
func byHand(s []int32) (n int32) {
	for _, v := range s {
		n += v
	}
	return n
}
"
    .to_owned();
    for (number, (directive, body, _)) in cases.iter().enumerate() {
        let header = format!("func f{number}(s, t []int32, wide []int64, p []*int, n int32, total float32) int32");
        source += &format!("\n{directive}\n{header} {{\n\t{body} // ingot:vectorized\n\treturn n\n}}\n");
    }
    let rows = Project::module(&[("p.go", &source)]).ingot("codegen-test --json --target amd64/v1").json_lines();
    for (_, body, reason) in cases {
        let line = 1 + source.lines().position(|line| line.contains(&format!("\t{body} //"))).unwrap();
        let row = rows.iter().find(|row| row["line"] == line).unwrap_or_else(|| panic!("no verdict on {body}"));
        assert!(row.to_string().contains(reason), "{body}: {row}");
    }
}
