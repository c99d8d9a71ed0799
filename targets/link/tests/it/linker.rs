//! ingot's linker makes working programs of archives that gc alone has built.

use ingot_link::resident::{Linker, Platform};
use ingot_link::{Archive, Error, Library, Settings, link};
use ingot_targets_testing::{PACKAGE_FILE, execute, libraries, tool};
use tempfile::TempDir;

/// Each line of its output rests on another part of the linker's work.
const PROGRAM: &str = r#"package main

import ("fmt"; "reflect"; "runtime"; "runtime/debug")

type T struct{ n int }

func (t T) String() string { return fmt.Sprint("T", t.n) }
func (t T) Found() int { return t.n + 1 }
func (t T) neverCalled() {}

var version = "unset"
var count int
var ordered = fmt.Sprint(table["a"])
var table = map[string]int{"a": 7}

// Too large for its descriptor to carry a mask.
var huge struct { gap [3]int; cells [20000]struct{ n int; p *[8]int } }
var small = []*[8]int{nil}

func line() int { _, _, line, _ := runtime.Caller(1); return line }
func inlined() int { return line() }

func recovered() (text any) {
	defer func() { text = recover() }()
	panic("recovered")
}

func main() {
	fmt.Println(T{1}, reflect.ValueOf(T{2}).MethodByName("Found").Call(nil)[0])
	fmt.Println(reflect.SliceOf(reflect.TypeOf(T{})) == reflect.TypeOf([]T{}))
	_, isStringer := any(T{}).(fmt.Stringer)
	fmt.Println(isStringer, ordered, inlined(), recovered(), count)
	huge.cells[19999].p, small[0] = &[8]int{4}, &[8]int{5}
	runtime.GC()
	runtime.GC()
	fmt.Println(huge.cells[19999].p[0], small[0][0])
	info, _ := debug.ReadBuildInfo()
	fmt.Println(version, info.Path, runtime.Version()[:6])
}
"#;

fn build(arch: &str, source: &str) -> (TempDir, Vec<Library>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.go"), source).unwrap();
    let libraries = libraries_of(&folder, arch);
    (folder, libraries)
}

fn libraries_of(folder: &TempDir, arch: &str) -> Vec<Library> {
    let importcfg = tool(folder.path(), arch, "go", &["list", "-export", "-deps", "-f", PACKAGE_FILE, "main.go"]);
    libraries(folder.path(), &importcfg.replace("command-line-arguments=", "main="))
}

fn link_with(libraries: &[Library], strings: &[(&str, &[u8])]) -> Result<Vec<u8>, Error> {
    link(&libraries.iter().collect::<Vec<_>>(), &Settings { strings, ..Settings::default() })
}

fn information() -> Vec<u8> {
    let marks = [0x3077af0c9274080241e1c107e6d618e6_u128, 0xf932433186182072008242104116d8f2].map(u128::to_be_bytes);
    [&marks[0][..], b"path\texample.com/tool\n", &marks[1]].concat()
}

#[test]
fn programs_run_and_gos_tools_read_them() {
    let information = information();
    let strings: [(&str, &[u8]); 3] =
        [("main.version", b"0"), ("main.version", b"1.2"), ("runtime.modinfo", &information)];
    for family in [&ingot_amd64::AMD64, &ingot_arm64::ARM64, &ingot_mips64::MIPS64] {
        let arch = family.arch;
        let (folder, libraries) = build(arch, PROGRAM);
        let executable = link_with(&libraries, &strings).unwrap();
        assert!(executable == link_with(&libraries, &strings).unwrap());
        let run = |program, arguments: &[&str]| tool(folder.path(), arch, program, arguments);

        let output = execute(folder.path(), family, 0, &executable);
        assert_eq!(output, "T1 3\ntrue\ntrue 7 21 recovered 0\n4 5\n1.2 example.com/tool go1.26\n");
        assert!(run("go", &["version", "-m", "program"]).contains("path\texample.com/tool"));
        let names = run("go", &["tool", "nm", "program"]);
        assert!(names.contains(" T main.T.Found\n") && !names.contains("neverCalled"));
        // Go has no disassembler for mips64.
        if arch != "mips64" {
            assert!(run("go", &["tool", "objdump", "-s", "^main.recovered$", "program"]).contains("main.go:24"));
        }

        assert_eq!(link_with(&libraries, &[("main.count", b"1")]), Err(Error::NotAString("main.count".to_owned())));
        assert!(matches!(link_with(&libraries[1..], &[]), Err(Error::Undefined { .. })));
    }
}

#[test]
fn faults_of_the_whole_program_are_named() {
    let refusal = |declarations: &str| {
        let (_folder, libraries) = build("arm64", &format!("package main\nimport _ \"unsafe\"\n{declarations}"));
        link_with(&libraries, &[]).map(drop).unwrap_err().to_string()
    };
    assert_eq!(
        refusal("//go:linkname gone other.gone\nfunc gone()\nfunc main() { gone() }"),
        "main.main refers to other.gone, which nothing defines"
    );
    let fat = |name: &str, then: &str| {
        format!("//go:nosplit\n//go:noinline\nfunc {name}(i int) int {{ var a [60]int; a[i] = {then}; return a[1] }}\n")
    };
    assert_eq!(
        refusal(&format!("{}{}func main() {{ outer(0) }}", fat("outer", "inner(i)"), fat("inner", "i"))),
        "nosplit stack over 792 byte limit: main.outer calls main.inner calls runtime.panicBounds"
    );
}

#[test]
fn calls_that_cannot_reach_take_trampolines() {
    // The collector and a traceback must still find every function, with islands between them.
    for family in [&ingot_arm64::ARM64, &ingot_loong64::LOONG64, &ingot_ppc64::PPC64, &ingot_riscv64::RISCV64] {
        let (folder, libraries) = build(family.arch, PROGRAM);
        let libraries: Vec<&Library> = libraries.iter().collect();
        let strings: &[(&str, &[u8])] = &[("runtime.modinfo", &information())];
        let [near, far] = [None, Some(1 << 16)]
            .map(|call_reach| link(&libraries, &Settings { strings, call_reach, ..<_>::default() }).unwrap());
        let islands = |executable: &[u8]| executable.windows(19).filter(|name| name == b"runtime.trampolines").count();
        assert_eq!(islands(&near), 0);
        assert!(islands(&far) > 10);
        assert_eq!(execute(folder.path(), family, 0, &far), execute(folder.path(), family, 0, &near));
    }
}

#[test]
fn a_second_link_writes_little_and_gives_a_clean_links_bytes() {
    let grown = PROGRAM.replace("panic(\"recovered\")", "println(count, \"more\"); panic(\"recovered\")");
    let reaching = PROGRAM.replace("return t.n + 1", "return len(debug.Stack())");
    let (folder, _) = build("amd64", PROGRAM);
    let runtime = tool(folder.path(), "amd64", "go", &["list", "-export", "-f", "{{.Export}}", "runtime"]);
    let header = Archive::parse(&std::fs::read(runtime.trim()).unwrap()).unwrap().header;
    let platform = Platform::of(&header).unwrap();
    let (mut linker, mut last, mut written) = (Linker::new(platform.clone()), Vec::new(), Vec::new());
    for source in [PROGRAM, &PROGRAM.replace("t.n + 1", "t.n*t.n + 1"), &grown, &reaching, PROGRAM] {
        std::fs::write(folder.path().join("main.go"), source).unwrap();
        let libraries = libraries_of(&folder, "amd64");
        linker.set_pieces([platform.archives(&libraries.iter().collect::<Vec<_>>()).unwrap().into()]).unwrap();
        let linked = linker.link(&Settings::default()).unwrap();
        assert!(linked.bytes == link_with(&libraries, &[]).unwrap());
        last.resize(linked.bytes.len(), 0);
        for range in linked.changed {
            last[range.clone()].copy_from_slice(&linked.bytes[range]);
        }
        assert!(last == linked.bytes, "bytes changed outside the ranges that it gave");
        written.push(linked.pieces_written);
    }
    assert!(written[1] * 10 < written[0], "{written:?}");
}
