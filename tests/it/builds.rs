//! `ingot build` and `ingot run`: what real packages use, the disk cache, and the safety of the output.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::process::Command;

use crate::support::{Project, TARGETS, finish};

fn two_packages() -> Project {
    Project::module(&[
        ("main.go", "package main\n\nimport \"example.com/p/q\"\n\nfunc main() {\n\tn := 1\n\tprintln(q.Get(&n))\n}\n"),
        (
            "q/q.go",
            "package q\n\n//go:noinline\nfunc Get(p *int) int { return again(p, 2) + 40 }\n\nfunc again[T any](p *T, n int) T {\n\tif n == 0 {\n\t\treturn *p\n\t}\n\treturn again(p, n-1)\n}\n",
        ),
    ])
}

#[test]
fn only_changed_packages_and_those_that_read_the_change_are_compiled_again() {
    let project = two_packages();
    let compiled = || {
        let mut names: Vec<String> =
            project.ingot("build -v").expect(0, &[]).compiled().into_iter().map(str::to_owned).collect();
        names.sort();
        (names.join(" "), finish(&mut Command::new(project.path("p"))).stderr)
    };
    let edit = |name: &str, old: &str, new: &str| {
        project.write(name, fs::read_to_string(project.path(name)).unwrap().replace(old, new))
    };
    assert_eq!(compiled(), ("example.com/p example.com/p/q".into(), "41\n".into()));
    assert_eq!(compiled(), (String::new(), "41\n".into()));
    edit("main.go", "n := 1", "n := 2");
    assert_eq!(compiled(), ("example.com/p".into(), "42\n".into()));
    edit("q/q.go", "40", "50");
    assert_eq!(compiled(), ("example.com/p/q".into(), "52\n".into()));
    edit("q/q.go", "//go:noinline\n", "");
    assert_eq!(compiled(), ("example.com/p example.com/p/q".into(), "52\n".into()));
}

#[test]
fn the_executable_does_not_depend_on_the_cache_or_the_threads() {
    let project = two_packages();
    project.ingot("build ./q").expect(0, &[]);
    project.ingot("build -o warm").expect(0, &[]);
    let cold =
        || finish(project.command("build -o cold").env("INGOT_CACHE", project.path("cache")).env("INGOT_THREADS", "1"));
    cold().expect(0, &[]);
    assert!(fs::read(project.path("warm")).unwrap() == fs::read(project.path("cold")).unwrap());

    for entry in fs::read_dir(project.path("cache/entries")).unwrap() {
        fs::write(entry.unwrap().path(), "damaged, but long enough").unwrap();
    }
    cold().expect(0, &[]);
    assert!(fs::read(project.path("warm")).unwrap() == fs::read(project.path("cold")).unwrap());
}

#[test]
fn gos_linker_is_still_there_for_what_ingots_lacks() {
    let project = two_packages();
    project.ingot("run -ldflags=-B=gobuildid .").expect(2, &["-B=gobuildid", "--linker=go"]);
    for target in TARGETS {
        project.ingot(&format!("run -ldflags=-B=gobuildid --linker=go --target {target} .")).expect(0, &["41\n"]);
    }
}

#[test]
fn gc_can_be_given_more_packages() {
    let project = two_packages();
    let built = finish(project.command("build -v").env("INGOT_GC", "example.com/p/q")).expect(0, &[]);
    assert_eq!(built.stderr, "example.com/p\n");
    finish(&mut Command::new(project.path("p"))).expect(0, &["41\n"]);
}

#[test]
fn a_failed_build_leaves_the_old_output_and_a_device_is_written_to() {
    let project = two_packages();
    project.ingot("build -o /dev/null").expect(0, &[]);
    project.ingot("build -o main.go").expect(2, &["will not overwrite"]);
    project.ingot("build -o bin/").expect(0, &[]);
    let old = fs::read(project.path("bin/p")).unwrap();

    project.write("q/q.go", "package q\n\nfunc Get(p *int) int { return p }\n");
    project.ingot("build -o bin/p").expect(1, &["q/q.go:3:"]);
    project.ingot("build -o /dev/null").expect(1, &[]);
    assert!(fs::read(project.path("bin/p")).unwrap() == old);
    assert_eq!(fs::read_dir(project.path("bin")).unwrap().count(), 1);
    assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
}

#[test]
fn assembly_files_call_and_are_called_on_both_targets() {
    let project = Project::module(&[
        (
            "main.go",
            "package main\n\ntype pair struct{ a, b int }\n\nconst bonus = 100\n\nfunc second(p *pair) int\n\nfunc hello() { print(\"hello \") }\n\nfunc main() { println(second(&pair{1, 2})) }\n",
        ),
        (
            "a_amd64.s",
            "#include \"go_asm.h\"\n\nTEXT ·second(SB), 0, $0-16\n\tCALL ·hello(SB)\n\tMOVQ p+0(FP), AX\n\tMOVQ pair_b(AX), AX\n\tADDQ $const_bonus, AX\n\tMOVQ AX, ret+8(FP)\n\tRET\n",
        ),
        (
            "a_arm64.s",
            "#include \"go_asm.h\"\n\nTEXT ·second(SB), 0, $0-16\n\tCALL ·hello(SB)\n\tMOVD p+0(FP), R0\n\tMOVD pair_b(R0), R0\n\tADD $const_bonus, R0\n\tMOVD R0, ret+8(FP)\n\tRET\n",
        ),
    ]);
    for target in TARGETS {
        project.ingot(&format!("run --target {target} .")).expect(0, &["hello 102\n"]);
    }
    project.write("a_amd64.s", "TEXT ·second(SB), 0, $0-16\n\tFROB AX\n");
    project.ingot("build --target amd64").expect(1, &["a_amd64.s:2"]);
}

#[test]
fn embedded_files_are_part_of_the_build() {
    let main = "package main\n\nimport \"embed\"\n\n//go:embed one.txt\nvar one string\n\n//go:embed tree\nvar tree embed.FS\n\nfunc main() {\n\tentries, _ := tree.ReadDir(\"tree\")\n\ta, _ := tree.ReadFile(\"tree/a\")\n\tprintln(one, len(entries), string(a))\n}\n";
    let project = Project::module(&[("main.go", main), ("one.txt", "old"), ("tree/a", "A"), ("tree/.hidden", "")]);
    project.ingot("run .").expect(0, &["old 1 A\n"]);
    project.write("one.txt", "new");
    project.write("tree/b", "");
    project.ingot("run .").expect(0, &["new 2 A\n"]);
    fs::remove_file(project.path("one.txt")).unwrap();
    project.ingot("run .").expect(1, &["main.go:5:", "cannot embed one.txt"]);
}

#[test]
fn a_program_gets_its_arguments_flags_build_information_and_godebug() {
    let main = r#"package main

import (
	"fmt"
	"os"
	"runtime/debug"
)

var version = "unset"

func main() {
	info, _ := debug.ReadBuildInfo()
	defer func() {
		fmt.Println(os.Args[1:], version, info.Main.Path, recover())
		os.Exit(7)
	}()
	panic(nil)
}
"#;
    let project = Project::loose(&[("go.mod", "module example.com/old\n\ngo 1.20\n"), ("main.go", main)]);
    let ran = finish(project.command("run -ldflags").args(["-X 'main.version=1 2'", ".", "-v", "a.go"]));
    assert_eq!(ran.expect(1, &["exit status 7"]).stdout, "[-v a.go] 1 2 example.com/old <nil>\n");
    project.write("main.go", format!("//go:debug panicnil=0\n{main}"));
    project.ingot("run main.go").expect(1, &["[] unset  panic called with nil argument"]);
}

#[test]
fn tracebacks_follow_inlining_and_line_directives() {
    let main = "package main\n\nfunc at(s []int) int {\n\treturn s[1]\n}\n\nfunc main() {\n//line grammar.y:77\n\tprintln(at(nil))\n}\n";
    for target in TARGETS {
        let ran = Project::loose(&[("main.go", main)]).ingot(&format!("run --target {target} main.go"));
        ran.expect(1, &["main.at(...)", "/main.go:4\n", "\tgrammar.y:77 ", "exit status 2"]);
    }
}

#[test]
fn fips_mode_accepts_the_executable_and_refuses_a_changed_one() {
    let source = "package main\n\nimport (\n\t\"crypto/fips140\"\n\t\"crypto/sha256\"\n)\n\n\
                  func main() { println(fips140.Enabled(), sha256.Sum256(nil)[0]) }\n";
    let project = Project::module(&[("main.go", source)]);
    project.ingot("build -o app").expect(0, &[]);
    let run = || finish(Command::new(project.path("app")).env("GODEBUG", "fips140=on"));
    run().expect(0, &["true 227"]);

    let mut bytes = fs::read(project.path("app")).unwrap();
    let magic = b"\xff Go fipsinfo \xff\0";
    let record = bytes.windows(magic.len()).rposition(|window| window == magic).unwrap();
    let last_constant = u64::from_le_bytes(bytes[record + 80..][..8].try_into().unwrap()) - 0x40_0000 - 1;
    bytes[last_constant as usize] ^= 1;
    fs::write(project.path("app"), bytes).unwrap();
    run().expect(2, &["verification mismatch"]);
}

#[test]
fn only_an_executable_or_an_empty_file_is_replaced() {
    let project = two_packages();
    project.write("p", "#!/bin/sh\n");
    project.ingot("build").expect(2, &["will not overwrite p,"]);
    assert_eq!(fs::read(project.path("p")).unwrap(), b"#!/bin/sh\n");
    project.write("p", "");
    project.ingot("build").expect(0, &[]);
    project.ingot("build").expect(0, &[]);
    project.ingot("build -o bin/ ./q").expect(2, &["none of the packages is `main`"]);
}

#[test]
fn a_build_passes_over_tests() {
    let project = two_packages();
    project.write("a_test.go", "package main\n\nfunc init() { panic(0) }\n");
    project.write("checks/a_test.go", "package main\n");
    project.ingot("build a_test.go main.go").expect(0, &[]);
    finish(&mut Command::new(project.path("main"))).expect(0, &["41\n"]);
    project.ingot("run a_test.go main.go").expect(2, &["a_test.go"]);
    project.ingot("build -o bin/ ./...").expect(0, &[]);
    project.ingot("build ./checks").expect(1, &["only tests"]);
}

#[test]
fn an_edit_to_anything_that_assembly_includes_is_seen() {
    let main = "package main\n\nvar k int64\n\nfunc main() { println(k) }\n";
    let project = Project::module(&[("cmd/main.go", main), ("cmd/defs/outer.inc", "#include \"../shared/inner.h\"\n")]);
    let far = project.path("far.txt");
    project.write("cmd/k.s", "#include \"defs/outer.inc\"\nDATA ·k(SB)/8, $(NEAR+FAR)\nGLOBL ·k(SB), 16, $8\n");
    for (near, distant, sum) in [(1, 10, "11\n"), (2, 10, "12\n"), (2, 20, "22\n")] {
        project.write("shared/inner.h", format!("# include {far:?}\n#define NEAR {near}\n"));
        project.write("far.txt", format!("#define FAR {distant}\n"));
        project.ingot("run ./cmd").expect(0, &[sum]);
    }
}

#[test]
fn embed_patterns_select_and_refuse_what_gos_do() {
    let names = ["d/a", "d/b", "d/[x]", "d/!", "odd/a", "odd/it's", "dos/aux.txt", "skip/a", "skip/a:b/c"];
    let project = Project::module(&names.map(|name| (name, "")));
    std::os::unix::fs::symlink("d/a", project.path("link")).unwrap();
    for pattern in ["d/[!a]", "d/[^a]", r"d/\[x]", "d/[]]", "d/[a-]", "odd", "odd/a", "dos", "skip", "link", "d/**"] {
        let source = format!("package p\n\nimport \"embed\"\n\n//go:embed {pattern}\nvar F embed.FS\n");
        project.write("p.go", source);
        let by_go = finish(Command::new("go").args(["list", "-f", "{{.EmbedFiles}}"]).current_dir(project.path("")));
        project.ingot("check").expect(by_go.status.unwrap(), &[]);
    }
}
