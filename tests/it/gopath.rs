//! With GO111MODULE=off, packages are what `go` makes of them.

use crate::support::{Finished, Project, finish};

fn ingot(project: &Project, folder: &str, arguments: &str) -> Finished {
    let gopath = std::env::join_paths([project.path("first"), project.path("second")]).unwrap();
    let mut command = project.command(arguments);
    command.env("GO111MODULE", "off").env("GOPATH", gopath);
    finish(command.current_dir(project.path(folder)).env("PWD", project.path(folder)))
}

fn named(name: &str) -> String {
    format!("package lib\n\nconst Name = \"{name}\"\n")
}

#[test]
fn an_import_means_the_nearest_package_that_there_is_now() {
    let main = "package main\n\nimport \"a.org/lib\"\n\nfunc main() { println(lib.Name) }\n";
    let project = Project::loose(&[("second/src/a.org/app/cmd/main.go", main), ("first/src/.keep", "")]);
    let app = "second/src/a.org/app";
    for folder in ["second/src", "first/src", &format!("{app}/vendor"), &format!("{app}/cmd/vendor")] {
        project.write(&format!("{folder}/a.org/lib/lib.go"), named(folder));
        for arguments in ["run ./cmd", "run cmd/main.go"] {
            assert_eq!(ingot(&project, app, arguments).expect(0, &[]).stderr.trim(), folder);
        }
    }
}

#[test]
fn a_folder_outside_gopath_may_import_by_relative_paths() {
    let main = "package main\n\nimport \"./lib\"\n\nfunc main() { println(lib.Name) }\n";
    let project = Project::loose(&[("out/main.go", main), ("out/lib/lib.go", &named("beside"))]);
    ingot(&project, "out", "run .").expect(0, &["beside"]);
}

#[test]
fn a_project_that_is_linked_into_gopath_has_its_path_there() {
    let project = Project::loose(&[("checkout/lib.go", "package lib\n\nfunc F() {}\n"), ("first/src/a.org/.keep", "")]);
    std::os::unix::fs::symlink(project.path("checkout"), project.path("first/src/a.org/lib")).unwrap();
    assert_eq!(ingot(&project, "first/src/a.org/lib", "asm --json").expect(0, &[]).names(), ["a.org/lib.F"]);
}

#[test]
fn tests_get_their_own_imports_old_constraints_and_old_defaults() {
    let test = "package app_test\n\nimport (\n\t\"testing\"\n\n\t\"a.org/app/v3\"\n\t\"a.org/lib\"\n)\n\n\
                func TestAll(t *testing.T) {\n\tdefer func() { t.Log(app.Era, lib.Name, recover()) }()\n\tpanic(nil)\n}\n";
    let project = Project::loose(&[
        ("first/src/a.org/app/go.mod", "module a.org/app/v3\n"),
        ("first/src/a.org/app/now.go", "// +build go1.12\n\npackage app\n\nconst Era = \"now\"\n"),
        ("first/src/a.org/app/then.go", "// +build !go1.12\n\npackage app\n\nconst Era = \"then\"\n"),
        ("first/src/a.org/app/vendor/a.org/lib/lib.go", &named("vendored")),
        ("first/src/a.org/app/app_test.go", test),
    ]);
    ingot(&project, "first/src/a.org/app", "test -v").expect(0, &["now vendored <nil>\n", "ok  \ta.org/app\t"]);
}
