//! What a profile, and a known function argument, change in a program's code.

use std::process::Command;

use prost::encoding::{bytes, uint64};

use crate::served::Served;
use crate::support::{Project, finish};

const LIBRARY: &str = "package lib

type Shape interface{ Area() int }

type Square struct{ Side, Spare int }

func (s Square) Area() int { return s.Side * s.Side }

type Line struct{}

func (*Line) Area() int { return 0 }

func Twice(n int) int { return 2 * n }

func Long(n int) int {
	return opaque(n) + opaque(n+1) + opaque(n+2)
}

//go:noinline
func opaque(n int) int { return n % 7 }
";

const MAIN: &str = "package main

import \"example.com/p/lib\"

//go:noinline
func hot(shapes []lib.Shape, f func(int) int) (sum int) {
	for i, shape := range shapes {
		sum += lib.Long(i)
		sum += shape.Area()
		sum += f(i)
	}
	return sum
}

//go:noinline
func cold(n int) int { return lib.Long(n) }

//go:noinline
func choose(a, b int) int {
	if a < b {
		a = a ^ b
	}
	return a
}

func main() {
	shapes := []lib.Shape{lib.Square{Side: 3}, &lib.Line{}, &lib.Square{Side: 2}}
	println(hot(shapes, lib.Twice), hot(shapes, cold), choose(1, 2), choose(2, 1))
}
";
const PRINTED: &str = "37 49 3 2\n";
const FILES: [(&str, &str); 2] = [("lib/lib.go", LIBRARY), ("main.go", MAIN)];

/// Each stack has 100 samples. It starts with its leaf, and its lines count from their function's first.
fn profile(stacks: &[&[(&str, u64)]]) -> Vec<u8> {
    let message = |numbers: &[(u32, u64)]| {
        let mut out = Vec::new();
        numbers.iter().for_each(|(tag, number)| uint64::encode(*tag, number, &mut out));
        out
    };
    let (mut out, mut strings) = (Vec::new(), vec!["", "samples", "count"]);
    bytes::encode(1, &message(&[(1, 1), (2, 2)]), &mut out);
    for stack in stacks {
        let mut sample = vec![(2, 100)];
        for &(name, line) in *stack {
            let id = strings.len() as u64;
            strings.push(name);
            let mut location = message(&[(1, id)]);
            bytes::encode(4, &message(&[(1, id), (2, 50 + line)]), &mut location);
            bytes::encode(4, &location, &mut out);
            bytes::encode(5, &message(&[(1, id), (2, id), (5, 50)]), &mut out);
            sample.push((1, id));
        }
        bytes::encode(2, &message(&sample), &mut out);
    }
    strings.into_iter().for_each(|text| bytes::encode(6, &Vec::from(text), &mut out));
    out
}

fn usual_profile() -> Vec<u8> {
    profile(&[
        &[("example.com/p/lib.Long", 1), ("main.hot", 2)],
        &[("example.com/p/lib.Square.Area", 0), ("main.hot", 3)],
        &[("example.com/p/lib.Twice", 0), ("main.hot", 4)],
        &[("main.choose", 1), ("main.main", 2)],
    ])
}

fn code_of(project: &Project, function: &str) -> String {
    project.go(&format!("tool objdump -s ^{function}$ p")).expect(0, &[]).stdout
}

#[test]
fn a_profile_guides_inlining_indirect_calls_branches_and_order() {
    let project = Project::module(&FILES);
    let decisions = |flags: &str| {
        project.ingot(&format!("build --target amd64 {flags}")).expect(0, &[]);
        finish(&mut Command::new(project.path("p"))).expect(0, &[PRINTED]);
        assert!(code_of(&project, "main.cold").contains("lib.Long(SB)"));
        let hot = code_of(&project, "main.hot");
        let names = project.go("tool nm -n p").stdout;
        [
            !hot.contains("lib.Long(SB)"),
            hot.contains("lib.go:7"),
            hot.contains("lib.go:13"),
            !code_of(&project, "main.choose").contains("CMOV"),
            project.go("version -m p").stdout.contains("-pgo="),
            ["main.hot", "main.cold", "main.main"].iter().all(|it| names.find("main.choose") < names.rfind(it)),
        ]
    };
    assert_eq!(decisions("")[..5], [false; 5]);
    project.write("default.pgo", usual_profile());
    assert_eq!(decisions(""), [true; 6]);
    assert_eq!(decisions("--linker=go")[..5], [true; 5]);
    assert_eq!(decisions("-pgo=off")[..5], [false; 5]);
    std::fs::rename(project.path("default.pgo"), project.path("cpu profile")).unwrap();
    finish(project.command("run").args(["-pgo=cpu profile", "."])).expect(0, &[PRINTED]);
}

#[test]
fn an_edit_is_as_small_with_a_profile_and_a_new_profile_is_never_missed() {
    let served = Served::new(&FILES);
    served.project.write("default.pgo", usual_profile());
    served.rebuild();
    served.edit("main.go", "return lib.Long(n)", "return lib.Long(n) + 1");
    assert_eq!(served.rebuild(), ["p: main.cold, because main.go changed"]);
    served.edit("lib/lib.go", "n % 7", "n % 8");
    assert_eq!(served.rebuild(), ["p/lib: p/lib.Long, p/lib.opaque, because lib.go changed"]);
    for (file, old, new) in [
        ("main.go", "\tfor i, shape", "\t// A comment.\n\tfor i, shape"),
        ("lib/lib.go", "opaque(n+2)", "opaque(n+3)"),
        ("lib/lib.go", "s.Side * s.Side", "s.Side"),
        ("lib/lib.go", "func Twice(n int) int {", "var Twice = twice\n\nfunc twice(n int) int {"),
    ] {
        served.edit(file, old, new);
        assert!(served.assert_equals_clean_build(""));
    }
    served.project.write("default.pgo", profile(&[&[("example.com/p/lib.(*Line).Area", 0), ("main.hot", 4)]]));
    assert!(served.assert_equals_clean_build(""));
}

#[test]
fn a_wrong_profile_is_named_and_one_of_another_program_changes_no_result() {
    let project = Project::module(&FILES);
    project.ingot("build -pgo=absent").expect(2, &["cannot read the profile", "absent"]);
    for (content, cause) in [(&b"\x1f\x8b\x08"[..], "it is damaged"), (b"package main", "not in pprof's format")] {
        project.write("default.pgo", content);
        project.ingot("build").expect(1, &["default.pgo", cause, "-pgo=off"]);
    }
    assert!(!project.path("p").exists());
    let callees = ["example.com/p/lib.Square", "example.com/p/lib.Line.Gone", "example.com/p/lib.opaque", "main.main"];
    let stacks = callees.map(|callee| [(callee, 0), ("main.hot", 3)]);
    for content in [profile(&stacks.each_ref().map(|it| &it[..])), Vec::new()] {
        project.write("default.pgo", content);
        project.ingot("run .").expect(0, &[PRINTED]);
    }
}

#[test]
fn a_profile_guides_gc_in_the_packages_that_it_builds() {
    let library = LIBRARY.to_owned() + "\n//go:noinline\nfunc Outer(n int) int {\n\treturn Long(n)\n}\n";
    let main = "package main\n\nimport \"example.com/p/lib\"\n\nfunc main() { println(lib.Outer(1)) }\n";
    let project = Project::module(&[("lib/lib.go", &library), ("main.go", main)]);
    let calls_long = || {
        finish(project.command("build --target amd64").env("INGOT_GC", "example.com/p/lib")).expect(0, &[]);
        code_of(&project, "example.com/p/lib.Outer").contains("lib.Long(SB)")
    };
    assert!(calls_long());
    project.write("default.pgo", profile(&[&[("example.com/p/lib.Long", 1), ("example.com/p/lib.Outer", 1)]]));
    assert!(!calls_long());
}

#[test]
fn a_sort_takes_in_its_comparison_and_follows_edits_of_it() {
    let main = "package main\n\nimport \"slices\"\n\nvar numbers = make([]int, 99)\n\nfunc main() {\n\
                \tfor i := range numbers {\n\t\tnumbers[i] = i * 37 % 99\n\t}\n\
                \tslices.SortFunc(numbers, func(a, b int) int { return a - b })\n\tprintln(numbers[0])\n}\n";
    let served = Served::new(&[("main.go", main)]);
    for linker in ["go", "ingot"] {
        served.ingot(&format!("build --linker={linker}")).expect(0, &[]);
        finish(&mut Command::new(served.project.path("p"))).expect(0, &["0\n"]);
    }
    let partition = code_of(&served.project, "slices.partitionCmpFunc.*");
    let calls = partition.lines().filter(|line| line.contains("CALL") && !line.contains("runtime."));
    assert_eq!((partition.contains("main.go:11"), calls.count()), (true, 0), "{partition}");
    for (old, new) in [("a - b", "b - a"), ("\tfor i", "\tfunc() { println() }()\n\tfor i")] {
        served.edit("main.go", old, new);
        assert!(served.assert_equals_clean_build(""));
        served.ingot("run .").expect(0, &["98\n"]);
    }
}

const LOOPS: &str = "package main

//go:noinline
func limit(s []int32) {
	for i, v := range s {
		if v > 1000 {
			v = v>>4 + 7
		}
		s[i] = v + 1
	}
}

func scramble(v int32) int32 {
	return SCRAMBLED
}

//go:noinline
func total(s []int32) (n int32) {
	for _, v := range s {
		n += scramble(v)
	}
	return n
}

func main() {
	var digest int32
	for length := range 200 {
		s := make([]int32, length)
		for i := range s {
			s[i] = int32(i * i * length % 1013)
		}
		limit(s)
		digest = 31*digest + total(s)
	}
	println(digest)
}
";

#[test]
fn loops_are_vectorized_around_a_profiles_rare_arms_and_hot_calls() {
    // Too long to inline without a profile.
    let terms: Vec<String> = (1..60).map(|term| format!("(v+{})>>{}", term % 8, term % 7)).collect();
    let project = Project::module(&[("main.go", &LOOPS.replace("SCRAMBLED", &terms.join(" ^ ")))]);
    let printed = project.go("run .").expect(0, &[]).stderr;
    let vectorized = || {
        project.ingot("build --target amd64/v1").expect(0, &[]);
        assert_eq!(finish(&mut Command::new(project.path("p"))).expect(0, &[]).stderr, printed);
        let [limit, total] = ["main.limit", "main.total"].map(|function| code_of(&project, function));
        // Vectors leave the trips through a rare arm to the scalar loop, and so must test their lanes.
        [limit.contains("PADD"), total.contains("PADD"), limit.contains("PMOVMSKB")]
    };
    assert_eq!(vectorized(), [true, false, false]);
    project.write("default.pgo", profile(&[&[("main.limit", 2)], &[("main.scramble", 1), ("main.total", 2)]]));
    assert_eq!(vectorized(), [true, true, true]);
}
