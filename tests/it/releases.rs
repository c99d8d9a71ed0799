//! Each supported release of Go from one ingot, and what is left with any other.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use xtask::Client;

use crate::language_server::at;
use crate::support::{Finished, Project, finish, ingot};

const RELEASES: [&str; 2] = ["1.26", "1.27"];
const HELLO: &str = "package main\n\nimport \"runtime\"\n\nfunc main() { println(runtime.Version()) }\n";

fn goroot(release: &str) -> PathBuf {
    let name = format!("GOROOT_{}", release.replace('.', "_"));
    std::env::var_os(&name).unwrap_or_else(|| panic!("{name} is not set: `cargo xtask test` sets it")).into()
}

/// Puts `folders` first on PATH.
fn before<'a>(command: &'a mut Command, folders: &[PathBuf]) -> &'a mut Command {
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(folders.iter().cloned().chain(std::env::split_paths(&path))).unwrap();
    command.env("PATH", path).env_remove("GOROOT")
}

fn with(release: &str, command: &mut Command) -> Finished {
    finish(before(command, &[goroot(release).join("bin")]))
}

fn module(version: &str, files: &[(&str, &str)]) -> Project {
    Project::loose(&[&[("go.mod", format!("module example.com/p\n\ngo {version}\n").as_str())], files].concat())
}

/// The program of tests/releases, whose two packages use all that Go 1.27 adds.
fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

#[test]
fn what_go_1_27_adds_runs_as_with_gc() {
    let scratch = Project::loose(&[]);
    let wanted = with("1.27", Command::new(goroot("1.27").join("bin/go")).args(["run", "."]).current_dir(sample()));
    let wanted = wanted.expect(0, &["promoted", "inferred"]).stdout;
    for flags in ["", "--linker=go", "--target arm64", "--target ppc64", "--target mips64", "--target loong64"] {
        let got = with("1.27", scratch.command(&format!("run {flags} .")).current_dir(sample()).env("GOGC", "10"));
        assert_eq!(got.expect(0, &[]).stdout, wanted, "{flags}");
    }
}

#[test]
fn new_forms_need_the_files_language_version() {
    let method = "package p\n\ntype T struct{}\n\nfunc (T) M[P any](P) {}\n";
    let key = "package p\n\ntype In struct{ x int }\ntype Out struct{ In }\n\nvar _ = Out{x: 1}\n";
    for (text, place) in [(method, "p.go:5"), (key, "p.go:6")] {
        with("1.27", &mut module("1.27", &[("p.go", text)]).command("check")).expect(0, &[]);
        let older = module("1.26", &[("p.go", text)]);
        with("1.27", &mut older.command("check")).expect(1, &[place, "go1.27"]);
        with("1.26", &mut older.command("check")).expect(1, &[place, "1.27"]);
        older.write("p.go", format!("//go:build go1.27\n\n{text}"));
        with("1.27", &mut older.command("check")).expect(0, &[]);
    }
}

#[test]
fn a_generic_method_is_listed_checked_and_shown_in_the_editor() {
    let text = "package p\n\ntype T struct{}\n\n//go:noinline\nfunc (T) Twice[N int | float64](n N) N {\n\
                \treturn n + n // arm64:\"RET\"\n}\n\nfunc Use() float64 { return float64(T{}.Twice(1)) + T{}.Twice(1.5) }\n";
    let project = module("1.27", &[("p.go", text)]);
    let names = with("1.27", &mut project.command("asm --json --func T.Twice")).expect(0, &[]).names();
    assert!(names.len() == 2 && names.iter().all(|name| name.contains("Twice[")), "{names:?}");
    with("1.27", &mut project.command("codegen-test")).expect(0, &["0 failed"]);

    let (mut server, path) = (ingot(), project.path("p.go"));
    before(&mut server, &[goroot("1.27").join("bin")]);
    let (mut client, _) = Client::start(server, json!({})).unwrap();
    client.open(&path, text).unwrap();
    assert_eq!(client.diagnostics().unwrap(), json!([]));
    assert!(client.request("textDocument/hover", at(&path, 6)).unwrap().to_string().contains("FADDD"));

    project.write("p.go", text.replace("RET", "FADDD"));
    with("1.27", &mut project.command("codegen-test")).expect(1, &["FADDD", "Twice[int]"]);
}

#[test]
fn one_cache_serves_both_releases_in_turn() {
    let project = module("1.26", &[("main.go", HELLO)]);
    for release in RELEASES.iter().cycle().take(4) {
        with(release, &mut project.command("run .")).expect(0, &[&format!("go{release}")]);
    }
}

#[test]
fn the_go_line_chooses_a_newer_release() {
    let version = fs::read_to_string(goroot("1.27").join("VERSION")).unwrap().lines().next().unwrap().to_owned();
    let project = module(&version[2..], &[("main.go", HELLO)]);
    let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", goroot("1.27").join("bin/go").display());
    project.write_program(&format!(".bin/{version}"), &script);
    let folders = [goroot("1.26").join("bin"), project.path(".bin")];
    finish(before(&mut project.command("run ."), &folders).env("GOTOOLCHAIN", "path")).expect(0, &[&version]);
    finish(before(&mut project.command("run ."), &folders)).expect(2, &["requires go >= 1.27"]);
}

/// A `go` that is Go 1.26, but whose settings `edit`, a script for sed, rewrites.
fn disguised(project: &Project, edit: &str) -> [PathBuf; 1] {
    let go = goroot("1.26").join("bin/go");
    let go = go.display();
    let script =
        format!("#!/bin/sh\nif [ $1 = env ]; then '{go}' \"$@\" | sed '{edit}'; else exec '{go}' \"$@\"; fi\n");
    project.write_program(".bin/go", &script);
    [project.path(".bin")]
}

#[test]
fn another_release_has_listings_with_a_note_and_no_builds() {
    let text = "package main\n\nfunc Add(a, b int) int {\n\treturn a + b // arm64:\"ADD\"\n}\n\nfunc main() {}\n";
    let project = module("1.22", &[("main.go", text)]);
    for version in ["go1.24.2", "go1.28rc1"] {
        let path = disguised(&project, &format!("/GOVERSION/s/go1[0-9.]*/{version}/"));
        let run = |arguments| finish(before(&mut project.command(arguments), &path));
        for arguments in ["asm", "check", "explain main.go:4", "codegen-test"] {
            run(arguments).expect(0, &["note: `go` is", version]);
        }
        assert_eq!(run("asm --compiler gc").expect(0, &["main.Add"]).stderr, "");
        run("build").expect(2, &[version, "Go 1.26 or 1.27", "GOTOOLCHAIN="]);
    }
}

#[test]
fn a_runtime_that_differs_from_its_release_is_refused() {
    let project = module("1.26", &[("main.go", HELLO)]);
    let path = disguised(&project, "/GOVERSION/s/go1[0-9.]*/go1.27.99/");
    let faults = ["go1.27.99", "runtime.moduledata has", "runtime.mallocgcTinySC2 is missing", "numbers other symbols"];
    finish(before(&mut project.command("build -o program"), &path)).expect(2, &faults);
    assert!(!project.path("program").exists());
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish"] {
        finish(ingot().args(["completions", shell])).expect(0, &["codegen-test", "target"]);
    }
}
