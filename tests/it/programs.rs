//! Compiles each program in tests/programs, runs it on every target, and compares what it prints with gc's build.
//! Where gc is wrong, a `.out` file holds what the specification asks for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Project, finish};

/// amd64 twice, since its variants select different instructions.
const TARGETS: [(&str, Option<&str>); 3] =
    [("amd64/v1", None), ("amd64/v3", None), ("arm64/v8.0", Some("qemu-aarch64"))];

/// Runs with a collector that works all the time, checks its marks and overwrites what it frees.
fn output_of(name: &str, program: &Path, emulator: Option<&str>) -> String {
    // Checking marks turns preemption by signal off.
    let settings =
        if matches!(name, "preemption" | "vectors") { "clobberfree=1" } else { "clobberfree=1,gccheckmark=1" };
    let mut command = Command::new("timeout");
    command.arg("300").args(emulator).arg(program).envs([("GOGC", "1"), ("GODEBUG", settings)]);
    let finished = finish(&mut command).expect(0, &[]);
    finished.stdout + &finished.stderr
}

fn agrees_with_gc(name: &str) {
    let source = PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/programs", name]).with_extension("go");
    let scratch = Project::loose(&[]);
    for (target, emulator) in TARGETS {
        let ours = scratch.path("ours");
        finish(scratch.command(&format!("build --target {target} -o ours")).arg(&source)).expect(0, &[]);
        let wanted = fs::read_to_string(source.with_extension("out")).unwrap_or_else(|_| {
            // Without -N, gc gets some of the shifts wrong.
            let (mut gc, theirs) = (Command::new("go"), scratch.path("theirs"));
            gc.args(["build", "-gcflags=-N", "-o"]).args([&theirs, &source]).current_dir(scratch.path(""));
            finish(gc.envs([("GOARCH", &target[..5]), ("CGO_ENABLED", "0")])).expect(0, &[]);
            output_of(name, &theirs, emulator)
        });
        assert!(!wanted.is_empty() && !wanted.contains("wrong"), "gc's build of {name} printed:\n{wanted}");
        let got = output_of(name, &ours, emulator);
        let difference = got.lines().zip(wanted.lines()).find(|(got, wanted)| got != wanted);
        assert_eq!(difference, None, "{name} on {target}: ingot's line, then gc's");
        assert_eq!(got, wanted, "{name} on {target}");
    }
}

macro_rules! programs {
    ($($name:ident),*) => {
        $(#[test]
        fn $name() {
            agrees_with_gc(stringify!($name));
        })*

        #[test]
        fn every_program_has_a_test() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
            let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
            let programs = files.filter(|path| path.extension().is_some_and(|extension| extension == "go"));
            assert_eq!(programs.count(), [$(stringify!($name)),*].len());
        }
    };
}

programs!(
    aliasing,
    captures,
    carries,
    collector,
    control,
    counted,
    defers,
    floats,
    idioms,
    initialization,
    integers,
    known_functions,
    lifetimes,
    literals,
    loops,
    memory,
    merging,
    methods,
    names,
    preemption,
    pressure,
    ranges,
    sharing,
    shifts,
    types,
    vectors
);
