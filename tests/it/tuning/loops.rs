//! The loop view, names, and the syntax that llvm-mca takes.

use std::collections::BTreeSet;
use std::process::Command;

use ingot_db::find_program;
use ingot_db::tuning::meaning_of;
use serde_json::json;

use super::module;
use crate::editing::shows;
use crate::support::{TARGETS, finish};

const CALLING: &str = "//go:noinline
func far(x uint32) uint32 { return x }

func Sum(table []uint32, keys []byte, kept **uint32) (sum uint32, out []byte) {
	for _, k := range keys {
		if k > 9 {
			sum += far(table[k])
			*kept = &table[0]
			out = append(out, k)
		}
	}
	return sum, out
}

type node struct {
	next *node
	size int
}

func Total(n *node) (total int) {
	for ; n != nil; n = n.next {
		total += n.size
		n.size = 0
	}
	return total
}";

#[test]
fn a_trip_is_counted_on_every_family_and_for_gc() {
    let project = module(CALLING);
    for flags in ["amd64", "arm64", "riscv64", "loong64", "ppc64le", "s390x", "mips64", "amd64,arm64 --compiler gc"] {
        for function in project.ingot(&format!("asm --loops --json --target {flags}")).expect(0, &[]).json_lines() {
            let [only] = &function["loops"].as_array().unwrap()[..] else { panic!("{flags}: {function}") };
            let counts = json!([only["loads"], only["stores"], only["reloads"], only["calls"]]);
            match function["name"].as_str().unwrap() {
                "example.com/p.Total" => assert_eq!(counts, json!([[2, 2], [1, 1], [0, 0], [0, 0]]), "{flags}"),
                // Those of the barrier, of growing and of the panics do not count.
                _ => {
                    assert!(only["calls"] == json!([0, 1]) && only["reloads"][1].as_u64() > Some(0), "{flags}: {only}")
                }
            }
        }
    }
}

#[test]
fn the_hot_path_stands_apart_with_arrows_names_and_cycles() {
    let project = module(CALLING);
    let listed = project.ingot("asm --loops --func Sum --target amd64").expect(0, &[]).stdout;
    let (hot, cold) = listed.split_once("cold: ").unwrap();
    shows(
        hot,
        &[
            "=keys, spilled for the call on line 9",
            "loop L",
            "0 to 1 calls",
            "cycles on skylake, besides its calls",
            "╭",
        ],
    );
    shows(
        hot,
        &["→ k", "=k", "// to a failed check", "=sum, reloaded", "!panicBounds", "!growslice", "!gcWriteBarrier"],
    );
    shows(
        cold,
        &["a failed check", "panicBounds", "growing a slice", "growing the stack", "a write barrier", "padding"],
    );
    project
        .ingot("asm --loops --func Total --target arm64 --cpu cortex-a72")
        .expect(0, &["cycles on cortex-a72", "=total"]);
    project.ingot("asm --loops --target amd64 --cpu abacus").expect(2, &["abacus"]);
    finish(project.command("asm --loops --func Total p.go").env("PATH", ""))
        .expect(0, &["a trip:", "with llvm-mca on PATH"]);
    project
        .ingot("explain p.go:9 --target amd64")
        .expect(0, &["`sum` is read back from the frame", "across the call at p.go:9"]);
}

#[test]
fn the_copies_of_an_unrolled_loop_keep_their_names() {
    let project = module(
        "func F(s []int, t *[256]int) (n int) {\n\tfor i := range s {\n\t\tn = n*3 + t[byte(s[i])]\n\t}\n\treturn n\n}",
    );
    let listed = project.ingot("asm --loops --target amd64").expect(0, &[]).stdout;
    let loads: Vec<&str> = listed.lines().filter(|row| row.contains("(AX)(") && row.contains("MOVQ")).collect();
    assert!(loads.len() > 2 && loads.iter().all(|row| row.contains("AX=s, ") && row.contains("=i")), "{listed}");
}

#[test]
fn a_variable_that_inlining_brings_into_registers_is_named() {
    let project = module(
        "type W struct{ bits, n uint }\n\nfunc (w *W) put(x uint) { w.bits |= x << (w.n & 63); w.n += x }\n\n\
         func F(s []uint) uint {\n\tvar w W\n\tfor _, x := range s {\n\t\tw.put(x)\n\t}\n\treturn w.bits\n}",
    );
    let listed = project.ingot("asm --func F --target arm64").expect(0, &[]).stdout;
    let row = |mnemonic: &str| listed.lines().find(|row| row.contains(mnemonic)).unwrap();
    assert!(row(" ORR ").contains("=w.bits") && row(" LSL ").contains("=w.n"), "{listed}");
}

#[test]
fn long_paths_are_shortened_and_a_callee_is_named_once() {
    let project = crate::support::Project::loose(&[
        ("go.mod", "module example.com/a/rather/long/path\n\ngo 1.26\n"),
        (
            "p.go",
            "package p\n\n//go:noinline\nfunc far(int) {}\n\nfunc mix(x int) int { return x*x ^ x>>3 }\n\nfunc F(a int) {\n\tfar(mix(a))\n}\n",
        ),
    ]);
    let listed = project.ingot("asm --func F --target amd64").expect(0, &[]).stdout;
    shows(&listed, &["example.com/a/rather/long/path.F", "in path.mix at p.go:6", "CALL …/path.far(SB)"]);
    assert_eq!(listed.matches("path.mix").count(), 1, "{listed}");
}

#[test]
fn llvm_mca_takes_native_syntax() {
    let (project, mca) = (module(CALLING), find_program("llvm-mca-19").or_else(|| find_program("llvm-mca")).unwrap());
    for (target, machine) in
        [("amd64/v3", ["-mtriple=x86_64", "-mcpu=skylake"]), ("arm64/v8.0", ["-mtriple=aarch64", "-mcpu=neoverse-n1"])]
    {
        for packages in [". image/color slices math", "--compiler gc .", "--loops --func Sum"] {
            let listed =
                project.ingot(&format!("asm --syntax native --target {target} {packages}")).expect(0, &[]).stdout;
            project.write("code.txt", listed);
            let mut command = Command::new(&mca);
            command
                .args(machine)
                .args(["-iterations=1", "-all-views=false", "-summary-view"])
                .arg(project.path("code.txt"));
            let said = finish(&mut command).expect(0, &["Total Cycles"]).stderr;
            assert!(!said.contains("error"), "{said:.2000}");
        }
    }
}

#[test]
fn every_mnemonic_of_the_samples_has_a_meaning() {
    let project = module(CALLING);
    for target in
        TARGETS.into_iter().chain(["amd64/v3", "riscv64/rva22u64", "loong64", "ppc64le/power10", "s390x", "mips64"])
    {
        let mut command = project.command(&format!("asm --json --target {target} ./tests/codegen"));
        let functions = finish(command.current_dir(env!("CARGO_MANIFEST_DIR"))).expect(0, &[]).json_lines();
        let texts = functions
            .iter()
            .flat_map(|it| it["instructions"].as_array().unwrap())
            .map(|it| it["text"].as_str().unwrap());
        let mut mnemonics: BTreeSet<&str> = texts.filter_map(|text| text.split(' ').next()).collect();
        assert!(mnemonics.len() > 40);
        mnemonics.retain(|mnemonic| meaning_of(target.split('/').next().unwrap(), mnemonic).is_none());
        assert!(mnemonics.is_empty(), "{target}: {mnemonics:?}");
    }
}

#[test]
fn a_loops_variable_keeps_its_name_until_it_is_handed_on() {
    let text = "func Turn(older, newer uint) uint {\n\tfor older < 1000 {\n\
                \t\tnext := newer * newer\n\t\tolder, newer = newer, next\n\t}\n\treturn older\n}\n";
    let listed = module(text).ingot("asm --target arm64").expect(0, &[]).stdout;
    let product = listed.lines().find(|line| line.contains("MUL")).unwrap();
    assert!(product.contains("=newer → next"), "{listed}");
}
