//! `ingot asm`, `ssa` and `check`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Project, TARGETS, finish};

const SHAPES: &str = "package p

func Add(a, b int) int {
	return a + b
}

type T struct{ n int }

func (t *T) M() func() int {
	return func() int { return t.n }
}

func Twice[N int | uint8](n N) N { return n + n }

var Start = Twice(Add(1, 2))
";

fn shapes() -> Project {
    Project::module(&[("p.go", SHAPES), ("p_test.go", "package p\n\nvar small = Twice[uint8](1)\n")])
}

fn texts(function: &Value) -> Vec<&str> {
    function["instructions"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap()).collect()
}

#[test]
fn a_function_is_listed_in_the_documented_shape() {
    let project = shapes();
    let expected = json!({
        "name": "example.com/p.Add", "file": project.path("p.go"), "target": "arm64/v8.0", "code": "0000018bc0035fd6",
        "compiler": "ingot",
        "instructions": [
            {"offset": 0, "size": 0, "line": 3, "text": "TEXT example.com/p.Add(SB), LEAF|NOFRAME|ABIInternal, $0-16"},
            {"offset": 0, "size": 4, "line": 4, "text": "ADD R1, R0, R0"},
            {"offset": 4, "size": 4, "line": 4, "text": "RET (R30)"},
        ],
    });
    assert_eq!(project.ingot("asm --json --target arm64 --func Add").expect(0, &[]).json_lines(), [expected]);
    project.ingot("asm --target arm64 --func Add .").expect(0, &["4  return a + b\n", "0000018b  ADD R1, R0, R0 "]);
}

#[test]
fn a_name_includes_closures_and_the_instances_of_tests() {
    let project = shapes();
    let names = |name: &str| project.ingot(&format!("asm --json --func {name}")).expect(0, &[]).names();
    assert_eq!(names("T.M"), ["example.com/p.(*T).M", "example.com/p.(*T).M.func1"]);
    assert_eq!(names("example.com/p.(*T).M.func1"), ["example.com/p.(*T).M.func1"]);
    assert_eq!(names("Twice").len(), 2);
    assert_eq!(project.ingot("asm --json").expect(0, &[]).names().len(), 6);
    project.ingot("asm --func Absent").expect(2, &["no function called Absent"]);
}

#[test]
fn the_target_comes_from_the_flag_or_else_the_environment() {
    let project = shapes();
    let target = |arguments: &str| {
        let mut command = project.command(&format!("asm --json --func Add {arguments}"));
        finish(command.envs([("GOARCH", "amd64"), ("GOAMD64", "v3")])).expect(0, &[]).json_lines()[0]["target"].take()
    };
    assert_eq!(target(""), "amd64/v3");
    assert_eq!(target("--target arm64/v8.1"), "arm64/v8.1");
    project.ingot("asm --target vax").expect(2, &["no target `vax`", "arm64/v8.0"]);
}

#[test]
fn inlined_code_has_the_line_of_the_outermost_call() {
    let project = Project::module(&[
        (
            "q/q.go",
            "package q\n\nfunc Mix(a, b int) int { return xor(a, b) }\n\nfunc xor(a, b int) int { return a ^ b }\n",
        ),
        (
            "p.go",
            "package p\n\nimport \"example.com/p/q\"\n\n//line other.go:100\nfunc F(a, b int) int {\n\tc := q.Mix(a, b)\n\treturn c\n}\n",
        ),
    ]);
    let listed = project.ingot("asm --json --target arm64").expect(0, &[]).json_lines();
    assert!(texts(&listed[0])[1].starts_with("EOR"), "{listed:?}");
    assert_eq!(listed[0]["instructions"][1]["line"], 7);
}

#[test]
fn an_error_stays_in_its_function() {
    let project = Project::loose(&[(
        "p.go",
        "package p\n\nfunc bad() int { return \"one\" }\n\nfunc good() int { return bad() }\n",
    )]);
    let listed = project.ingot("asm --json p.go").expect(1, &["p.go:3:25", "func bad() int", "^^^^^"]).json_lines();
    assert!(listed[0]["error"].is_string() && listed[0].get("code").is_none());
    assert!(texts(&listed[1]).contains(&"CALL command-line-arguments.bad(SB)"));
    project.ingot("asm --func good p.go").expect(0, &["CALL"]);
}

#[test]
fn check_prints_one_line_for_each_error() {
    let project = Project::module(&[
        ("a.go", "package p\n\nvar a int = b\n"),
        ("b.go", "package p\n\nfunc f() {\n\tx := 1\n}\n"),
    ]);
    let output = project.ingot("check --short").expect(1, &[]).stdout;
    assert_eq!(
        output.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(),
        ["a.go:3:13:", "b.go:4:2:"]
    );
}

#[test]
fn check_finds_the_error_in_an_import_that_spoils_the_package() {
    let project = Project::module(&[
        ("q/q.go", "package q\n\nvar V missing\n"),
        ("p.go", "package p\n\nimport \"example.com/p/q\"\n\nvar W = q.V\n"),
    ]);
    project.ingot("check --short .").expect(1, &["q/q.go:3:7:"]);
}

#[test]
fn ssa_shows_a_function_after_any_pass() {
    let project = shapes();
    project.ingot("ssa --func Add").expect(0, &["example.com/p.Add", "Add "]);
    project.ingot("ssa --func Add --after select --target arm64").expect(0, &["ADD"]);
    project.ingot("ssa --func Add --after nothing").expect(2, &["the passes are lower, "]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(finish(shapes().command("asm").stdout(writer)).expect(0, &[]).stderr, "");
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    finish(shapes().command("asm").stdout(Stdio::from(full))).expect(2, &["cannot write to standard output"]);
}

#[test]
fn real_crypto_code_keeps_its_carry_chains() {
    for (target, link, end) in [("amd64", "ADC", "SBB"), ("arm64", "ADC", "CSET")] {
        let arguments = format!("asm --json --target {target} --func p384Mul crypto/internal/fips140/nistec/fiat");
        let listed = Project::loose(&[]).ingot(&arguments).expect(0, &[]).json_lines();
        let count = |start| texts(&listed[0]).iter().filter(|text| text.starts_with(start)).count();
        // The source has 137 additions in 23 chains, and 7 subtractions. Only a chain's end may leave the flags.
        assert!(count(link) > 100 && count(end) < 40, "{target}: {} and {}", count(link), count(end));
    }
}

/// Uses each package of the embedded library.
const HOT_CODE: &str = r#"package p

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

func add(x, y, c uint64) (uint64, uint64) { return bits.Add64(x, y, c) }
func mul(x, y uint64) (uint64, uint64)    { return bits.Mul64(x, y) }
func count(x uint64) int                  { return bits.Len64(x) + bits.TrailingZeros32(uint32(x)) }
func turn(x uint32) uint32                { return bits.ReverseBytes32(bits.RotateLeft32(x, 7)) }
func root(x float64) float64              { return math.Sqrt(math.Abs(x)) * math.Pi }
func raw(x float64) uint64                { return math.Float64bits(x) & math.MaxUint32 }
func load(b []byte) uint64                { return binary.LittleEndian.Uint64(b) }
func store(b []byte, v uint32)            { binary.BigEndian.PutUint32(b, v) }
func bump(p *atomic.Int64) int64          { return p.Add(1) }
func swap(p *uint32) bool                 { return atomic.CompareAndSwapUint32(p, 0, 1) }
func size(s string) *byte                 { return unsafe.StringData(s) }
"#;

#[test]
fn the_embedded_library_gives_the_instructions_of_the_real_one() {
    let project = Project::loose(&[("p.go", HOT_CODE)]);
    for target in TARGETS.into_iter().chain(["amd64/v3"]) {
        let arguments = format!("asm --json --target {target} p.go");
        let real = project.ingot(&arguments).expect(0, &[]);
        let embedded = finish(project.command(&arguments).env("PATH", "")).expect(0, &["embedded library"]);
        assert_eq!((real.stderr.as_str(), real.names().len()), ("", 11));
        for (real, embedded) in real.json_lines().iter().zip(embedded.json_lines()) {
            assert_eq!(texts(real), texts(&embedded), "on {target}");
        }
    }
}
