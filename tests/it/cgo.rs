//! Packages that import "C": what is built, what an edit builds again, and what goes wrong.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::editing::{Editor, shows};
use crate::served::{Running, Served, client};
use crate::support::{Project, finish, ingot};

pub(crate) const WITH_C: [(&str, &str); 3] = [("CGO_ENABLED", "1"), ("CC", "gcc"), ("CXX", "g++")];
pub(crate) const FOR_ARM64: [(&str, &str); 3] =
    [("GOARCH", "arm64"), ("CC", "aarch64-linux-gnu-gcc"), ("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu")];

impl Project {
    pub(crate) fn with_c(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command.envs(WITH_C);
        command
    }
}

const MAIN: &str = "package main

/*
#cgo CFLAGS: -DBONUS=100
#cgo LDFLAGS: -lm
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include \"sum.h\"
typedef struct { char small; double wide; int type; } mixed;
static mixed twice(mixed m) { m.small *= 2; m.wide *= 2; m.type *= 2; return m; }
static int fail(void) { errno = ENOENT; return -1; }
static void keep(void *p) {}
*/
import \"C\"

import \"unsafe\"

func main() {
	m := C.twice(C.mixed{small: 1, wide: 2, _type: 3})
	println(m.small, int(m.wide), m._type, C.sizeof_mixed, C.BONUS, int(C.sqrt(81)))
	_, err := C.fail()
	text := C.CString(err.Error())
	defer C.free(unsafe.Pointer(text))
	println(C.GoString(text), C.sum(3), C.from_assembly)
	list := [1]*C.char{&letters[0]}
	C.keep(unsafe.Pointer(&list[0]))
	defer func() { println(recover() != nil) }()
	held := &struct{ p *int }{new(int)}
	C.keep(unsafe.Pointer(held))
}

var letters [4]C.char
";

/// The callback grows the stack, which moves the frame that waits for C's result.
const BACK: &str = "package main

import \"C\"

func deep(n int) int {
	if n == 0 {
		return 0
	}
	return deep(n-1) + 1
}

//export back
func back(n C.int) C.int { return C.int(deep(int(n) * 1000)) }
";

const PROGRAM: [(&str, &str); 5] = [
    ("main.go", MAIN),
    ("back.go", BACK),
    ("sum.h", "#define STEP 1\nint sum(int);\nextern int from_assembly;\n"),
    ("sum.c", "#include \"sum.h\"\n#include \"_cgo_export.h\"\nint sum(int n) { return back(n) + STEP + BONUS; }\n"),
    ("data.S", "\t.data\n\t.globl from_assembly\nfrom_assembly:\n\t.long 7\n\t.section .note.GNU-stack,\"\"\n"),
];

const PRINTED: &str = "2 4 6 24 100 9\nno such file or directory 3101 7\ntrue\n";

#[test]
fn go_and_c_call_each_other_on_both_targets() {
    let project = Project::module(&PROGRAM);
    assert_eq!(finish(&mut project.with_c("run .")).stderr, PRINTED);
    assert_eq!(finish(project.with_c("run .").envs(FOR_ARM64)).stderr, PRINTED);
}

#[test]
fn cxx_and_pkg_config_take_part() {
    let project = Project::module(&[
        (
            "main.go",
            "package main\n\n// #cgo pkg-config: mine\n// int size(void);\nimport \"C\"\n\nfunc main() { println(C.size(), C.MINE) }\n",
        ),
        ("size.cc", "#include <string>\nextern \"C\" int size() { return std::string(MINE, 'x').size(); }\n"),
        (".pc/mine.pc", "Name: mine\nDescription:\nVersion: 1\nCflags: -DMINE=40\n"),
    ]);
    let run = || finish(project.with_c("run .").env("PKG_CONFIG_PATH", project.path(".pc")));
    run().expect(0, &["40 40\n"]);
    project.edit(".pc/mine.pc", "40", "50");
    run().expect(0, &["50 50\n"]);
    project.edit("main.go", "mine", "absent");
    run().expect(2, &["pkg-config", "absent"]);
}

#[test]
fn an_edit_of_go_compiles_no_c_and_an_edit_of_c_is_seen() {
    let mut served = Served::new(&PROGRAM);
    let project = &served.project;
    // It notes each run but the link's.
    let script =
        format!("#!/bin/sh\ncase \"$*\" in */go.o*) ;; *) echo >> '{}';; esac\n", project.path(".runs").display());
    project.write_program(".bin/cc", &format!("{script}exec gcc \"$@\"\n"));
    project.write(".far/far.h", "#define FAR 0\n");
    project.edit("sum.h", "#define STEP 1", "#include \".far/far.h\"\n#define STEP 1 + FAR");
    let compiles_c = |project: &Project, sum: &str| {
        project.write(".runs", "");
        finish(client(project, "run .").envs(WITH_C).env("CC", project.path(".bin/cc"))).expect(0, &[sum]);
        !project.read(".runs").is_empty()
    };
    assert!(compiles_c(project, "3101"));
    for (name, old, new, sum, is_c) in [
        ("main.go", "C.sum(3)", "C.sum(4)", "4101", false),
        ("back.go", "func deep", "\n\nfunc other() {}\n\nfunc deep", "4101", false),
        ("sum.c", "back(n)", "back(n + 1)", "5101", true),
        ("sum.h", "STEP 1", "STEP 2", "5102", true),
        (".far/far.h", "FAR 0", "FAR 5", "5107", true),
        ("main.go", "BONUS=100", "BONUS=200", "5207", true),
        ("data.S", "7", "8", "5207 8", true),
    ] {
        project.edit(name, old, new);
        assert_eq!(compiles_c(project, sum), is_c, "{name}: {new}");
    }
    served.server.terminate();
    served.edit("main.go", "C.sum(4)", "C.sum(5)");
    assert!(!compiles_c(&served.project, "6207"));
    served.edit(".far/far.h", "FAR 5", "FAR 6");
    assert!(compiles_c(&served.project, "6208"));
}

#[test]
fn watch_sees_an_edit_of_a_header() {
    let project = Project::module(&PROGRAM);
    let mut watch = Running::start(&mut project.with_c("run --watch ."));
    watch.wait_for("watching");
    project.edit("sum.h", "STEP 1", "STEP 2");
    watch.wait_for("3102");
}

#[test]
fn no_result_of_a_test_outlives_an_edit_of_c() {
    let project = Project::module(&[
        ("p.go", "package p\n\n// int one(void);\nimport \"C\"\n\nfunc One() int { return int(C.one()) }\n"),
        ("one.c", "int one(void) { return 1; }\n"),
        ("p_test.go", &crate::test_results::test_file("p", "", "if One() != 1 {\n\t\tt.Fatal()\n\t}")),
    ]);
    for arguments in ["test .", "test --changed .", "test -cover ."] {
        crate::test_results::let_the_clock_pass();
        let words = if arguments.contains("cover") { "coverage: 100.0%" } else { "ok" };
        finish(&mut project.with_c(arguments)).expect(0, &[words]);
        finish(&mut project.with_c(arguments)).expect(0, &["(cached)"]);
        project.edit("one.c", "1", "2");
        finish(&mut project.with_c(arguments)).expect(1, &["FAIL"]);
        project.edit("one.c", "2", "1");
    }
}

#[test]
fn a_fault_is_named_and_the_old_output_stays() {
    let project = Project::module(&PROGRAM);
    let build = || project.with_c("build -o program");
    finish(&mut build()).expect(0, &[]);
    let program = fs::read(project.path("program")).unwrap();
    for (name, old, new, status, words) in [
        ("sum.c", "STEP", "nonsense", 1, &["sum.c:3:35", "nonsense"][..]),
        ("main.go", "errno = ENOENT", "errno = NONSENSE", 1, &["main.go:12:33", "NONSENSE"]),
        ("main.go", "<math.h>", "<absent.h>", 1, &["main.go:7:10", "absent.h"]),
        ("main.go", "C.sqrt", "C.absent", 1, &["main.go:21:", "C.absent"]),
        ("main.go", "C.sum(3)", "C.sum(\"3\")", 1, &["main.go:25:34", "as C.int"]),
        ("main.go", "-lm", "-labsent", 2, &["needs the library absent", "CGO_LDFLAGS"]),
        ("main.go", "-DBONUS", "-fplugin=evil.so -DBONUS", 1, &["invalid flag in #cgo CFLAGS: -fplugin=evil.so"]),
        ("sum.c", "int sum", "int other", 1, &["cannot link", "sum"]),
    ] {
        project.edit(name, old, new);
        finish(&mut build()).expect(status, words);
        assert!(fs::read(project.path("program")).unwrap() == program);
        project.edit(name, new, old);
    }
    finish(build().env("CC", "absent-cc")).expect(2, &["absent-cc", "CGO_ENABLED=0"]);
    finish(build().env("CGO_ENABLED", "0")).expect(2, &["needs cgo, which is off"]);
}

#[test]
fn a_type_that_c_leaves_incomplete_cannot_be_allocated() {
    let text =
        "package p\n\n// struct opaque;\nimport \"C\"\n\ntype T struct{ o C.struct_opaque }\n\nfunc F(s []T) {\n";
    let refused =
        ["var t T; _ = t", "_ = new(T)", "_ = new([2]T)", "_ = make([]T, 1)", "_ = append(s, s...)", "_ = map[int]T{}"];
    let project = Project::module(&[("p.go", &format!("{text}{}\n_ = new(*T)\n_ = &s[0]\n}}\n", refused.join("\n")))]);
    let said = finish(&mut project.with_c("build")).expect(1, &["p.go:9:", "p.go:14:"]).stderr;
    assert_eq!(said.matches("Go cannot allocate").count(), refused.len(), "{said}");
}

#[test]
fn files_with_crlf_a_byte_order_mark_and_odd_names_work() {
    let project = Project::module(&[]);
    for (name, text) in PROGRAM {
        let mark = if name.ends_with(".go") || name.ends_with(".c") { "\u{feff}" } else { "" };
        let name = name.replace("sum.c", "sümme eins.c").replace("back.go", "zurück 2.go");
        project.write(&name, format!("{mark}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!(finish(&mut project.with_c("run .")).stderr, PRINTED);
}

const LISTED: &str = "package p

// typedef struct { long a, b; } pair;
// static long one(void) { return 1; }
import \"C\"

func Sum(p *C.pair) C.long {
	return p.a + p.b // amd64:\"ADDQ\"
}

func One() int {
	return int(C.one()) // amd64:\"CALL.*one\"
}
";

#[test]
fn listings_and_assertions_are_at_the_lines_that_were_written() {
    let project = Project::module(&[("p.go", LISTED)]);
    for compiler in ["ingot", "gc"] {
        finish(&mut project.with_c(&format!("asm --compiler {compiler} --func Sum")))
            .expect(0, &["8  return p.a + p.b", "ADDQ"]);
        finish(&mut project.with_c(&format!("codegen-test --compiler {compiler} ."))).expect(0, &["2 passed"]);
        project.edit("p.go", "a + p", "a - p");
        finish(&mut project.with_c(&format!("codegen-test --compiler {compiler} ."))).expect(1, &["p.go:8"]);
        project.edit("p.go", "a - p", "a + p");
    }
}

#[test]
fn the_editor_follows_unsaved_edits_of_go_and_of_the_preamble() {
    for compiler in ["ingot", "gc"] {
        let mut command = ingot();
        command.envs(WITH_C);
        let project = Project::module(&[("p.go", LISTED)]);
        let capabilities = json!({"experimental": {"ingotPane": true}});
        let mut editor = Editor::start(project, command, capabilities, json!({"compiler": compiler}));
        editor.open("p.go");
        for (line, text, shown) in
            [(7, "\treturn p.a ^ p.b", "XORQ"), (2, "// typedef struct { long unused, a, b; } pair;", "16(AX)")]
        {
            editor.set_line("p.go", line, text);
            while editor.hover("p.go", 7).contains("still compiling") {
                editor.notification("ingot/changed");
            }
            shows(&editor.hover("p.go", 7), &[shown, "!stale"]);
        }
        editor.set_line("p.go", 3, "// static long one(void) { return nonsense; }");
        let errors = editor.client.diagnostics().unwrap();
        assert_eq!(errors[0]["range"]["start"], json!({"line": 3, "character": 34}), "{errors}");
    }
}
