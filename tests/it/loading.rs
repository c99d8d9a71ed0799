//! The package graph agrees with Go's, and its cached form is never stale.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, finish};

#[test]
fn the_listing_follows_files_constraints_tags_and_go_mod() {
    let project = Project::module(&[("a.go", "package p\n\nfunc A() {\n\tfor range 3 {\n\t}\n}\n")]);
    let names = |tags: &str| {
        project.ingot(&format!("asm --json {tags}")).expect(0, &[]).names().join(" ").replace("example.com/", "")
    };
    assert_eq!(names(""), "p.A");
    project.write("b.go", "//go:build !x\n\npackage p\n\nfunc B() {}\n");
    assert_eq!(names(""), "p.A p.B");
    assert_eq!(names("-tags x"), "p.A");
    project.write("b.go", "//go:build  x\n\npackage p\n\nfunc B() {}\n");
    assert_eq!(names(""), "p.A");
    assert_eq!(names("-tags x"), "p.A p.B");
    fs::remove_file(project.path("b.go")).unwrap();
    assert_eq!(names("-tags x"), "p.A");
    project.write("go.mod", "module example.com/p\n\ngo 1.21\n");
    project.ingot("check").expect(1, &["1.22"]);
}

#[test]
fn replaced_and_vendored_packages_are_found() {
    let project = Project::loose(&[
        (
            "go.mod",
            "module example.com/p\n\ngo 1.26\n\nrequire example.com/q v0.0.0\n\nreplace example.com/q => ./elsewhere\n",
        ),
        ("elsewhere/go.mod", "module example.com/q\n\ngo 1.26\n"),
        ("elsewhere/q.go", "package named\n\nconst K = 12345\n"),
        ("p.go", "package p\n\nimport \"example.com/q\"\n\nfunc F() int { return named.K }\n"),
    ]);
    project.ingot("asm").expect(0, &["$12345"]);
    assert_eq!(project.ingot("check --short net/http/internal/httpcommon").expect(0, &[]).stdout, "");
}

#[test]
fn a_warm_build_starts_no_go_process() {
    let go = ingot_db::find_program("go").expect("Go 1.26 is on PATH");
    let main = "package main\n\nimport \"unicode/utf8\"\n\nfunc main() { println(utf8.RuneLen('é')) }\n";
    let project =
        Project::loose(&[("a.go", main), ("b.go", main), ("m/go.mod", "module m\n\ngo 1.26\n"), ("m/m.go", main)]);
    project.write(
        "bin/go",
        format!("#!/bin/sh\necho \"$1\" >> '{}'\nexec '{}' \"$@\"\n", project.path("log").display(), go.display()),
    );
    fs::set_permissions(project.path("bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let go_runs = |folder: &str, name: &str| {
        project.write("log", "");
        let mut command = project.command(&format!("build -o /dev/null {name}"));
        finish(command.env("PATH", &path).current_dir(project.path(folder))).expect(0, &[]);
        fs::read_to_string(project.path("log")).unwrap()
    };
    assert_ne!(go_runs("", "a.go"), "");
    assert_eq!(go_runs("", "b.go"), "");
    assert_eq!(go_runs("m", "."), "list\n");
    project.write("m/m.go", main.replace('é', "e"));
    assert_eq!(go_runs("m", "."), "");
}
