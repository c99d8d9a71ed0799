//! A small fixed sample of programs on each family that `programs` leaves out. They must print what gc's build for
//! this machine prints.

use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_db::Target;

use crate::support::{Project, TARGETS, finish};

fn other_families() -> impl Iterator<Item = Target> {
    Target::baselines().filter(|target| !TARGETS.contains(&target.arch()))
}

/// Runs with a collector that works all the time and overwrites what it frees.
fn output_of(program: &Path, emulator: Option<String>) -> String {
    let mut command = Command::new("timeout");
    command.arg("300").args(emulator).arg(program).envs([("GOGC", "1"), ("GODEBUG", "clobberfree=1")]);
    let finished = finish(&mut command).expect(0, &[]);
    finished.stdout + &finished.stderr
}

#[test]
fn programs_print_what_they_do_on_this_machine() {
    let scratch = Project::loose(&[]);
    let (ours, theirs) = (scratch.path("ours"), scratch.path("theirs"));
    for name in ["carries", "collector", "control", "preemption"] {
        let source = PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/programs", name]).with_extension("go");
        let mut gc = Command::new("go");
        finish(gc.args(["build", "-o"]).args([&theirs, &source]).current_dir(scratch.path(""))).expect(0, &[]);
        let wanted = output_of(&theirs, None);
        assert!(!wanted.is_empty());
        for target in other_families() {
            finish(scratch.command(&format!("build --target {target} -o ours")).arg(&source)).expect(0, &[]);
            assert_eq!(output_of(&ours, target.emulator()), wanted, "{name} on {target}");
        }
    }
}

/// Frames, fields and globals at offsets that no load or store reaches by itself.
const FAR: &str = "package main

type wide struct {
	first  int
	near   [300]*int
	middle int16
	far    [9000]*int
	last   float32
	odd    [70001]byte
}

var global wide

//go:noinline
func fill(w *wide, n *int) { w.near[299], w.middle, w.far[8999], w.last, w.odd[70000] = n, -2, n, 4, 8 }

//go:noinline
func sum(w *wide) int { return *w.near[299] + int(w.middle) + *w.far[8999] + int(w.last) + int(w.odd[70000]) + w.first }

//go:noinline
func large(depth int, n *int) int {
	var local [5000]*int
	local[4999-depth] = n
	if depth > 0 {
		return large(depth-1, local[4999-depth]) + *local[4999-depth]
	}
	return 0
}

//go:noinline
func medium(depth int, n *int) int {
	var local [255]*int
	local[254-depth] = n
	if depth > 0 {
		return medium(depth-1, local[254-depth]) + *local[254-depth]
	}
	return 0
}

//go:noinline
func faults(w *wide) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return w.middle > 0
}

func main() {
	n, one := 16, 1
	w := new(wide)
	fill(w, &n)
	global = *w
	*w = wide{}
	global.odd[70000]++
	println(sum(&global), w.odd[70000], w.far[8999] == nil, large(20, &one), medium(200, &one), faults(nil))
}
";

#[test]
fn large_offsets_work_at_every_variant_and_with_both_linkers() {
    let project = Project::loose(&[("main.go", FAR)]);
    let variants = Target::all().filter(|target| !TARGETS.contains(&target.arch())).map(|target| (target, "ingot"));
    for (target, linker) in variants.chain(other_families().map(|target| (target, "go"))) {
        project
            .ingot(&format!("run --target {target} --linker={linker} main.go"))
            .expect(0, &["43 0 true 20 200 true\n"]);
    }
}

#[test]
fn assembly_and_go_call_each_other_where_there_is_one_abi() {
    let main = "package main\n\nfunc first(n int) int\n\nfunc second(n int) int { return n + 1 }\n\n\
        func main() {\n\tf := first\n\tprintln(first(40), f(41))\n}\n";
    let assembly = "TEXT ·first(SB), 4, $0-16\n\tJMP ·second(SB)\n";
    let project = Project::module(&[("main.go", main), ("first.s", assembly)]);
    for linker in ["ingot", "go"] {
        project.ingot(&format!("run --target mips64 --linker={linker} .")).expect(0, &["41 42\n"]);
    }
}
