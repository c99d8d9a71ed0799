//! `.s` files in builds, in the command and in the editor.

use ingot_db::{Database, Options, Target, on_deep_stack};
use serde_json::json;

use crate::editing::{Editor, shows};
use crate::support::{Project, finish};

const MAIN: &str = "package main

const bonus = 100

func add(a, b int) int

func main() { println(add(1, 2)) }
";

const ADD: &str = "#include \"go_asm.h\"
#define LOAD MOVQ a+0(FP), AX; ADDQ b+8(FP), AX
TEXT ·add(SB), 0, $0-24
\tLOAD
\tADDQ $const_bonus, AX
\tMOVQ AX, ret+16(FP)
\tRET
";

const FILES: [(&str, &str); 2] = [("main.go", MAIN), ("add_amd64.s", ADD)];

#[test]
fn a_file_that_only_go_assembles_is_handed_over_with_a_note() {
    let project = Project::module(&FILES);
    assert_eq!(project.ingot("run --target amd64 .").expect(0, &[]).stderr, "103\n");

    // Go's assembler cuts this constant down to a byte.
    project.edit("add_amd64.s", "\tRET", "\tADDB $1000, BL\n\tRET");
    project.ingot("build --target amd64").expect(2, &["add_amd64.s:7", "INGOT_FALLBACK is off"]);
    // The second time, all code is from the cache.
    for _ in 0..2 {
        let finished = finish(project.command("run --target amd64 .").env_remove("INGOT_FALLBACK"));
        finished.expect(0, &["note: ingot hands a file to `go tool asm`, because of add_amd64.s:7", "103\n"]);
    }

    project.edit("add_amd64.s", "ADDB $1000, BL", "FROB BL");
    let finished = finish(project.command("build --target amd64").env_remove("INGOT_FALLBACK"));
    finished.expect(1, &["add_amd64.s:7:2", "unknown instruction FROB"]);
}

#[test]
fn a_constant_of_the_header_is_never_cut_down() {
    let project = Project::module(&[FILES[0], ("add_amd64.s", &ADD.replace("ADDQ $const", "MOVQ $const"))]);
    project.edit("main.go", "= 100", "uint64 = 1e19");
    project.ingot("run --target amd64 .").expect(0, &["-8446744073709551616"]);
    project.edit("main.go", "uint64 = 1e19", "= 1<<64 + 5");
    project.ingot("build --target amd64").expect(1, &["add_amd64.s:5", "18446744073709551621"]);
    project.edit("main.go", "1<<64", "1<<200");
    project.ingot("build --target amd64").expect(1, &["add_amd64.s:5"]);
}

#[test]
fn an_edit_of_an_included_file_reaches_the_program() {
    let project = Project::module(&[FILES[0], ("add_amd64.s", &ADD.replace("go_asm.h", "n.h"))]);
    project.ingot("build --target amd64").expect(1, &["add_amd64.s:1:", "cannot find n.h"]);
    for (bonus, sum) in [(10, "13\n"), (20, "23\n")] {
        project.write("n.h", format!("#define const_bonus {bonus}\n"));
        project.ingot("run --target amd64 .").expect(0, &[sum]);
    }
}

#[test]
fn the_command_lists_a_file_and_the_bodies_that_it_gives_a_package() {
    let project = Project::module(&FILES);
    let listed = project.ingot("asm --target amd64 add_amd64.s").expect(0, &[]);
    shows(&listed.stdout, &["main.add", "LOAD", "MOVQ", "ADDQ", "ADDQ $100, AX", "RET"]);
    assert_eq!(project.ingot("asm --target amd64 --json --func add .").expect(0, &[]).names(), ["main.add"]);

    project.edit("add_amd64.s", "ADDQ b+8(FP)", "ADDQ X1");
    project.ingot("asm --target amd64 add_amd64.s").expect(1, &["add_amd64.s:4:2", "ADDQ cannot take `X1, AX`"]);
}

#[test]
fn encodings_and_assertions_are_checked_and_blessed() {
    let text = "TEXT ·f(SB), 4, $0\r\n\tADD R1, R2 // ?\r\n\tSUB R1, R2 // 00000000\r\n\t// arm64:\"ORR\"\r\n\
                \tMOVD R1, R2 //\r\n\tRET // back to the caller\r\n";
    let project = Project::loose(&[("f.s", text)]);
    project.ingot("codegen-test --target arm64 f.s").expect(1, &["f.s:2:", "f.s:3:", "bytes are 420001cb"]);
    project.ingot("codegen-test --target arm64 --bless f.s");
    let blessed = text.replace('?', "4200018b").replace("00000000", "420001cb").replace("//\r", "// e20301aa\r");
    assert_eq!(project.read("f.s"), blessed);

    project.edit("f.s", "\"ORR\"", "\"MOVD R1\"");
    project.ingot("codegen-test --target arm64 f.s").expect(0, &[]);
    project.edit("f.s", "\"MOVD R1\"", "\"MUL\"");
    project.ingot("codegen-test --target arm64 f.s").expect(1, &["f.s:4:", "MUL"]);
}

#[test]
fn the_editor_shows_bytes_expansions_bodies_and_errors() {
    let mut editor = Editor::with(&FILES, json!({}));
    assert_eq!(editor.problems(), "");
    shows(&editor.hover("add_amd64.s", 3), &["main.add", "MOVQ", "ADDQ", "!RET"]);
    shows(&editor.hover("main.go", 4), &["amd64.s", "ADDQ $100, AX", "RET"]);

    editor.set_line("main.go", 2, "const bonus = 7");
    shows(&editor.hover("add_amd64.s", 4), &["ADDQ $7, AX"]);
    editor.set_line("add_amd64.s", 6, "\tRETT");
    shows(&editor.problems(), &["unknown instruction RETT"]);
}

#[test]
fn an_edit_assembles_only_the_functions_that_it_changes() {
    let path = Project::loose(&[]).path("f.s");
    let mut db = Database::new(Options { editable: true, verify: true, without_go: true });
    let mut encoded = |text: &str| {
        db.take_runs();
        db.set_text(&path, text.as_bytes().into());
        let (snapshot, path, target) = (db.clone(), path.clone(), "amd64".parse::<Target>().unwrap());
        assert_eq!(on_deep_stack(move || snapshot.list_assembly(&path, target.into(), None)).1, []);
        db.take_runs().remove("encode").unwrap()
    };
    let text = "#define N 1\nTEXT ·f(SB), 0, $0\nINCQ AX\nRET\nTEXT ·g(SB), 0, $0\nMOVQ $N, AX\nRET\n";
    assert_eq!(encoded(text), ["main.f", "main.g"]);
    assert_eq!(encoded(&text.replace("INCQ AX", "INCQ AX\nINCQ AX")), ["main.f"]);
    assert_eq!(encoded(&text.replace("INCQ AX", "INCQ AX\n\n// Again.\nINCQ AX").replace("N 1", "N 2")), ["main.g"]);
}

#[test]
fn the_generated_header_has_aliases_of_structs() {
    let types = "package main\n\ntype Pair[T any] struct{ a, b T }\ntype Narrow = Pair[int16]\ntype Plain = struct{ x, y int }\n";
    let assembly = ADD.replace("$const_bonus", "$(Narrow_b+Plain__size)");
    let project = Project::module(&[FILES[0], ("types.go", types), ("add_amd64.s", &assembly)]);
    project.ingot("run --target amd64 .").expect(0, &["21\n"]);
}
