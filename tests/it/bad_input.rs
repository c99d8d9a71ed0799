//! Input that is odd but valid works; input that is wrong gets a clear error and the right exit status.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Project, finish};

const EMPTY_MAIN: &str = "package main\n\nfunc main() {}\n";

fn listed(text: impl AsRef<[u8]>) -> crate::support::Finished {
    let project = Project::loose(&[]);
    project.write("p.go", text);
    project.ingot("asm --json p.go")
}

#[test]
fn crlf_a_byte_order_mark_and_unusual_names_work() {
    let text = "\u{feff}package p\r\n\r\nfunc Größe(数 int) int {\r\n\treturn 数 + 1 // arm64:\"ADD\"\r\n}\r\n";
    let project = Project::module(&[]);
    project.write("a földer/go.mod", "module example.com/q\r\n\r\ngo 1.26\r\n");
    project.write("a földer/my fïle.go", text);
    finish(project.command("codegen-test").arg("a földer/my fïle.go")).expect(0, &["2 passed"]);
    let inside = finish(project.command("asm --func Größe").current_dir(project.path("a földer")));
    inside.expect(0, &["example.com/q.Größe", "4  return 数 + 1"]);
}

#[test]
fn files_that_are_not_go_are_refused() {
    listed(b"package p\n\n// \xff\nfunc f() {}\n").expect(1, &["p.go:3:", "UTF-8"]);
    listed(b"package p\n\nfunc f() {\0}\n").expect(1, &["p.go:3:"]);
    listed("").expect(1, &["p.go", "package"]);
    listed((0..=255).collect::<Vec<u8>>()).expect(1, &["p.go"]);
}

#[test]
fn a_missing_import_is_an_error_at_the_import() {
    let text = "package p\n\nimport \"example.com/absent\"\n\nfunc f() { absent.F() }\n\nfunc g() {}\n";
    let functions = listed(text).expect(1, &["p.go:3:8", "example.com/absent"]).json_lines();
    assert!(functions[0]["error"].is_string() && functions[1]["code"].is_string());
    Project::module(&[("p.go", text)]).ingot("check --short").expect(1, &["p.go:3:8: cannot import"]);
    for path in ["all", "./q", "fmt/...", "-x", "main"] {
        listed(format!("package p\n\nimport _ \"{path}\"\n")).expect(1, &["p.go:3:10"]);
    }
    let project = Project::loose(&[("p.go", "package p\n\nimport _ \"fmt\"\n")]);
    finish(project.command("check p.go").env("PATH", "")).expect(1, &["the embedded library has only"]);
}

#[test]
fn imports_that_go_forbids_are_refused() {
    let project = Project::module(&[
        ("a/a.go", "package a\n\nimport _ \"example.com/p/b\"\n"),
        ("b/b.go", "package b\n\nimport _ \"example.com/p/a\"\n"),
        ("c/c.go", "package c\n\nimport _ \"internal/abi\"\n"),
        ("d/d.go", "package d\n\nimport _ \"example.com/p\"\n"),
        ("main.go", EMPTY_MAIN),
    ]);
    project.ingot("build ./a").expect(1, &["import cycle", "example.com/p/a imports example.com/p/b"]);
    project.ingot("check ./c").expect(1, &["internal"]);
    project.ingot("check ./d").expect(1, &["it is a program"]);
}

#[test]
fn a_half_typed_function_does_not_swallow_the_next() {
    let functions =
        listed("package p\n\nfunc f(a int) int {\n\tif a > \n\nfunc g() {}\n").expect(1, &["p.go:"]).json_lines();
    assert!(functions[0]["error"].is_string() && functions[1]["code"].is_string());
}

#[test]
fn cycles_among_declarations_are_errors() {
    for declarations in
        ["const a = b\nconst b = a", "type a struct{ b b }\ntype b [1]a", "var a = b\nvar b = a", "type a = a"]
    {
        listed(format!("package p\n{declarations}\n")).expect(1, &["p.go:2:"]);
    }
    listed("package p\nfunc f[T any](x *T) { f(&x); f(&[]T{*x}) }\nfunc g() { f(new(int)) }\n").expect(1, &["p.go:2:"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested =
        |depth| format!("package p\n\nfunc f(x int) int {{ return {}x{} }}\n", "(".repeat(depth), ")".repeat(depth));
    listed(nested(5_000)).expect(0, &[]);
    listed(nested(1_000_000)).expect(1, &["p.go:3:", "limit"]);

    let project = Project::loose(&[]);
    fs::File::create(project.path("huge.go")).unwrap().set_len(300 << 20).unwrap();
    project.ingot("check huge.go").expect(1, &["limit of 256 MiB"]);
}

#[test]
fn wrong_usage_has_status_two() {
    let project = Project::module(&[("p.go", "package p\n")]);
    project.ingot("asm absent.go").expect(2, &["absent.go"]);
    project.ingot("asm ./absent").expect(2, &["absent"]);
    project.ingot("asm p.go fmt").expect(2, &["cannot mix"]);
    project.ingot("asm --frobnicate").expect(2, &["--frobnicate"]);
    project.ingot("run .").expect(2, &["not a main package"]);
    project.ingot("").expect(2, &["Usage"]);
}

#[test]
fn what_ingot_lacks_is_named_with_the_way_out() {
    let project = Project::module(&[("main.go", EMPTY_MAIN)]);
    project.ingot("build -msan").expect(2, &["-msan", "use `go`"]);
    finish(project.command("build").env("GOFLAGS", "-msan")).expect(2, &["GOFLAGS holds -msan"]);
    finish(project.command("build").env("GOOS", "windows")).expect(2, &["only for Linux", "GOOS=linux"]);
    finish(project.command("build main.go").env("PATH", "")).expect(2, &["Go 1.26", "PATH"]);

    let cgo = "package main\n\nimport \"C\"\n\nfunc answer() int { return int(C.int(42)) }\n";
    project.write("c.go", cgo);
    project.write("main.go", "package main\n\nfunc main() { println(answer()) }\n");
    let build = |arguments, setting| finish(project.with_c(arguments).envs::<_, &str, &str>([setting]));
    build("build", ("CGO_ENABLED", "0")).expect(2, &["c.go:3:8", "needs cgo", "CGO_ENABLED=1"]);
    build("build main.go c.go", ("CGO_ENABLED", "0")).expect(2, &["needs cgo"]);
    build("build", ("GOARCH", "riscv64")).expect(2, &["only for amd64 and arm64", "`go` itself"]);
}

#[test]
fn a_program_without_main_is_the_codes_fault() {
    let project = Project::module(&[("main.go", "package main\n")]);
    for arguments in ["build", "run main.go", "build --linker=go"] {
        project.ingot(arguments).expect(1, &["declares no function main"]);
    }
}

#[test]
fn another_go_release_is_refused() {
    let answer =
        r#"{"GOROOT": "/", "GOVERSION": "go1.25.1", "GOTOOLDIR": "/", "GOMODCACHE": "", "GOENV": "", "GOFLAGS": ""}"#;
    let project = Project::loose(&[("main.go", EMPTY_MAIN), ("bin/go", &format!("#!/bin/sh\necho '{answer}'\n"))]);
    fs::set_permissions(project.path("bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    finish(project.command("build main.go").env("PATH", project.path("bin")))
        .expect(2, &["go1.25.1", "Go 1.26", "PATH"]);
}

#[test]
fn whatever_go_refuses_in_a_package_is_an_error_even_after_a_good_build() {
    let project = Project::module(&[("main.go", EMPTY_MAIN)]);
    for (name, text, words) in [
        ("b.go", "// Doc.\n\n//go:build (linux\n\npackage main\n", "b.go:3:1"),
        ("b.go", "//go:build linux\n//go:build unix\n\npackage main\n", "multiple //go:build"),
        ("b_test.go", "//go:build linux darwin\n\npackage main\n", "b_test.go:1:1"),
        ("b_test.go", "package other\n", "found packages"),
        ("MAIN.go", "package main\n", "collision"),
        ("-b.go", "package main\n", "invalid input file name"),
        ("b.go", "//go:debug nosuch=1\npackage main\n", "no setting called `nosuch`"),
        ("b.go", "//go:debug x509sha1=1\npackage main\n", "no setting called `x509sha1`"),
        ("b.go", "//go:debug panicnil\npackage main\n", "name=value"),
        ("b.go", "//go:debug default=go1.99\npackage main\n", "go1.99"),
        ("b.go", "//go:debug panicnil=1\n//go:debug panicnil=0\npackage main\n", "already set panicnil"),
    ] {
        project.ingot("build -o /dev/null").expect(0, &[]);
        project.write(name, text);
        project.ingot("build").expect(1, &[words]);
        project.ingot("check").expect(1, &[words]);
        fs::remove_file(project.path(name)).unwrap();
    }
}

#[test]
fn a_cgo_file_matters_only_where_go_would_build_it() {
    let project = Project::module(&[
        ("p.go", "package p\n\nfunc F() {}\n"),
        ("c_darwin.go", "package p\n\nimport \"C\"\n\nfunc absent() {}\n"),
        ("old.go", "// +build windows\n\npackage p\n\nimport \"C\"\n"),
    ]);
    let with_cgo = || finish(&mut project.with_c("build"));
    with_cgo().expect(0, &[]);
    project.write("c.go", "package p\n\nimport \"C\"\n\nfunc helper() { C.absent() }\n");
    with_cgo().expect(1, &["c.go:5:", "C.absent"]);
    let without = || finish(project.command("build").env("CGO_ENABLED", "0"));
    without().expect(0, &[]);
    project.write("p.go", "package p\n\nfunc F() { absent() }\n");
    without().expect(1, &["p.go:3:", "absent"]);
}
