//! `go`'s flags for builds, and `install`.

use std::process::Command;

use crate::support::{Project, finish};

const MAIN: &str = "package main

import \"example.com/p/lib\"

var version = \"unset\"

func own(n int) int { return n + 1 }

func main() { println(version, lib.At([]int{1, 2, 3}[:own(0)], own(1))) }
";

fn project() -> Project {
    Project::module(&[
        ("main.go", MAIN),
        ("lib/lib.go", "package lib\n\nfunc At(s []int, i int) int { return s[i] }\n"),
    ])
}

#[test]
fn gcflags_and_ldflags_go_by_package() {
    let project = project();
    let functions = |flags: &[&str]| {
        finish(project.command("build -o out").args(flags)).expect(0, &[]);
        let names = project.go("tool nm out").stdout;
        ["main.own", "lib.At"].map(|name| names.contains(name))
    };
    assert_eq!(functions(&[]), [false, false]);
    assert_eq!(functions(&["-gcflags=./lib=-l"]), [false, true]);
    assert_eq!(functions(&["-gcflags", "example.com/...=-N -l"]), [true, true]);
    assert_eq!(functions(&["-gcflags=example.com/...=-l", "-gcflags=.="]), [false, true]);

    project.ingot("run -gcflags=all=-N .").expect(1, &["index out of range"]);
    project.ingot("run -gcflags=./...=-B -ldflags=-X=main.version=1 -ldflags=./lib=-s .").expect(0, &["1 3\n"]);
    project.ingot("build -gcflags=all=-N sync math/big log").expect(0, &[]);
    project.ingot("build -gcflags=-m ./lib").expect(0, &["lib/lib.go:3: ", "bounds"]);
    project.ingot("build -gcflags=-S ./lib").expect(0, &["example.com/p/lib.At size=", "RET"]);
    project.ingot("build -gcflags=-spectre=all").expect(2, &["does not know gc's flag -spectre=all"]);
    project.ingot("build -gcflags=N").expect(2, &["PATTERN=flags"]);
}

#[test]
fn steps_are_printed_and_a_build_may_start_from_nothing() {
    let project = project();
    project.ingot("build -n").expect(0, &["# compile and link example.com/p"]);
    assert!(!project.path("p").exists());
    project.ingot("build -x -p 1").expect(0, &["# move it to p"]);
    assert_eq!(project.ingot("build -v").expect(0, &[]).compiled(), [""; 0]);
    assert_eq!(
        project.ingot("build -v -a").expect(0, &["\nruntime\n"]).compiled(),
        ["example.com/p/lib", "example.com/p"]
    );

    project.edit("lib/lib.go", "s[i]", "absent");
    let events = project.ingot("build -json ./lib").expect(1, &[]).json_lines();
    let actions: Vec<_> = events.iter().map(|event| event["Action"].as_str().unwrap()).collect();
    assert_eq!(actions, ["build-output", "build-output", "build-fail"]);
    assert!(events[1]["Output"].as_str().unwrap().starts_with("lib/lib.go:3:"), "{events:?}");
}

#[test]
fn an_overlay_replaces_adds_and_removes_files() {
    let project = project();
    project.write("gone.go", "this is no Go");
    project.write(".o/new", "package main\n\nfunc init() { version = \"new\" }\n");
    project.write("o.json", r#"{"Replace": {"lib/lib.go": ".o/lib", "new.go": ".o/new", "gone.go": ""}}"#);
    for n in [7, 8] {
        project.write(".o/lib", format!("package lib\n\nfunc At([]int, int) int {{ return {n} }}\n"));
        project.ingot("run -overlay o.json .").expect(0, &[&format!("new {n}\n")]);
    }
    project.write("o.json", "{");
    project.ingot("build -overlay o.json").expect(2, &["cannot understand the overlay", "o.json"]);
}

#[test]
fn installed_programs_have_gos_stamps_and_a_build_id() {
    let project = project();
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=n", "-c", "user.email=n@example.com"]).args(words.split(' '));
        finish(git.current_dir(project.path(""))).expect(0, &[]);
    };
    project.write(".gitignore", ".bin\n");
    let stamps = |mut command: Command| {
        finish(command.env("GOBIN", project.path(".bin"))).expect(0, &[]);
        let information = project.go("version -m .bin/p").stdout;
        information.lines().filter(|line| line.contains("vcs") || line.contains("\tmod\t")).collect::<String>()
    };
    let steps: [&[&str]; 5] = [
        &["init -q"],
        &["add .", "commit -qm first"],
        &["commit --allow-empty -qm tagged", "tag v1.2.3", "tag v2.0.0"],
        &["commit --allow-empty -qm second"],
        &["tag -am note v1.3.0-rc.1", "commit --allow-empty -qm third", "rm -q --cached .gitignore"],
    ];
    for step in steps {
        step.iter().for_each(|words| git(words));
        assert_eq!(stamps(project.command("install ./...")), stamps(project.go_command("install ./...")));
    }
    assert!(!stamps(project.command("install -buildvcs=false")).contains("vcs"));

    let id = |flags: &str| {
        project.ingot(&format!("build -o .bin/id {flags}")).expect(0, &[]);
        project.go("tool buildid .bin/id").expect(0, &[]).stdout
    };
    assert!(id("").len() > 16 && id("") == id("") && id("") != id("-ldflags=-X=main.version=2"));
    assert_eq!(id("-ldflags=-buildid=mine"), "mine\n");
}
