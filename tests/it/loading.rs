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

/// A program that prints the constant `K` of the package `path`.
fn printing(path: &str) -> String {
    format!("package main\n\nimport k \"{path}\"\n\nfunc main() {{ println(k.K) }}\n")
}

#[test]
fn a_module_that_appears_above_an_imported_folder_is_noticed() {
    let project =
        Project::module(&[("main.go", &printing("example.com/p/a/b")), ("a/b/b.go", "package b\n\nconst K = 1\n")]);
    for folder in ["a", "a/b"] {
        project.ingot("check").expect(0, &[]);
        project.write(&format!("{folder}/go.mod"), "module example.com/other\n");
        project.ingot("check").expect(1, &["cannot import"]);
        fs::remove_file(project.path(&format!("{folder}/go.mod"))).unwrap();
    }
}

#[test]
fn every_module_file_of_a_workspace_bears_on_a_build() {
    let library = "module example.com/k\n\ngo 1.26\n";
    let side = |folder| {
        format!("module example.com/side\n\ngo 1.26\n\nreplace (\n\texample.com/k => \"../{folder}\" // why\n)\n")
    };
    let project = Project::loose(&[
        ("app/go.mod", "module example.com/app\n\ngo 1.26\n\nrequire example.com/k v0.0.0\n"),
        ("app/main.go", &printing("example.com/k")),
        ("side/go.mod", &side("k one")),
        ("k one/go.mod", library),
        ("k one/k.go", "package k\n\nconst K = 111\n"),
        ("k two/go.mod", library),
        ("k two/k.go", "package k\n\nconst K = 222\n"),
        ("go.work", "go 1.26\n\nuse (\n\tapp\n\tside\n)\n"),
    ]);
    project.ingot("run ./app").expect(0, &["111"]);
    project.write("side/go.mod", side("k two"));
    project.ingot("run ./app").expect(0, &["222"]);

    // A nearer go.work hides the outer one, even from a folder below the module's root.
    project.write("app/deep/main.go", printing("example.com/k"));
    let deep = || finish(project.command("run .").current_dir(project.path("app/deep")));
    deep().expect(0, &["222"]);
    project.write("app/deep/go.work", "go 1.26\n\nuse ..\n\nreplace example.com/k => \"../../k one\"\n");
    deep().expect(0, &["111"]);
}

#[test]
fn a_vendor_folder_or_a_second_provider_that_appears_is_noticed() {
    let module =
        "module example.com/p\n\ngo 1.26\n\nrequire example.com/p/k v0.0.0\n\nreplace example.com/p/k => ./elsewhere\n";
    let project = Project::loose(&[
        ("go.mod", module),
        ("main.go", &printing("example.com/p/k")),
        ("elsewhere/go.mod", "module example.com/p/k\n\ngo 1.26\n"),
        ("elsewhere/k.go", "package k\n\nconst K = 1\n"),
    ]);
    project.ingot("check").expect(0, &[]);
    fs::create_dir(project.path("vendor")).unwrap();
    project.ingot("check").expect(2, &["inconsistent vendoring"]);
    project.ingot("check -mod=mod").expect(0, &[]);
    fs::remove_dir(project.path("vendor")).unwrap();
    project.ingot("check").expect(0, &[]);
    project.write("k/k.go", "package k\n\nconst K = 2\n");
    project.ingot("check").expect(1, &["ambiguous"]);
}

#[test]
fn a_modules_folder_keeps_its_language_version_from_outside() {
    let project = Project::loose(&[
        ("old/go.mod", "module example.com/old\n\ngo 1.21\n"),
        ("old/old.go", "package old\n\nfunc F() {\n\tfor range 3 {\n\t}\n}\n"),
    ]);
    project.ingot("check ./old").expect(1, &["1.22"]);
    project.write("go.work", "go 1.26\n\nuse ./old\n");
    project.ingot("check ./old").expect(1, &["1.22"]);
}

#[test]
fn a_folder_outside_any_module_has_its_constraints_read() {
    let project = Project::loose(&[
        ("a.go", "// +build linux\n\npackage p\n\nfunc A() {}\n"),
        ("b.go", "// +build !linux\n\npackage p\n\nfunc B() {}\n"),
        ("c_wasm.s", "TEXT ·c(SB), 0, $0\n\tI32Const $1\n"),
    ]);
    assert_eq!(project.ingot("asm --json").expect(0, &[]).names(), ["command-line-arguments.A"]);
    project.write("b.go", "//go:build linux | darwin\n\npackage p\n");
    project.ingot("check").expect(1, &["b.go", "malformed"]);
}
