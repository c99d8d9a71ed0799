//! Listings and assertions for systems other than Linux.

use serde_json::json;
use xtask::Client;

use crate::language_server::at;
use crate::support::{Project, finish, ingot};

const DARWIN: &str = "package p\n\nimport \"syscall\"\n\nfunc Limit() int {\n\treturn syscall.EVFILT_READ * -4321\n}\n";
const WINDOWS: &str = "package p\n\nimport \"syscall\"\n\nfunc Limit() int {\n\treturn syscall.MAX_PATH\n}\n";

fn project() -> Project {
    let common = "package p\n\nfunc Twice() int {\n\treturn 2 * Limit() // darwin/arm64:\".*8642\" windows/amd64:\".*520\" amd64:\".*14\"\n}\n";
    let linux = "package p\n\nfunc Limit() int { return 7 }\n";
    Project::module(&[("p.go", common), ("p_darwin.go", DARWIN), ("p_windows.go", WINDOWS), ("p_linux.go", linux)])
}

#[test]
fn each_system_has_its_own_files_and_library() {
    let project = project();
    project.ingot("asm --target darwin/arm64").expect(0, &["darwin/arm64/v8.0", "$4321"]);
    finish(project.command("asm").env("GOOS", "windows")).expect(0, &["windows/", "$260"]);
    project
        .ingot("codegen-test")
        .expect(0, &["darwin/arm64/v8.0: 1 passed", "windows/amd64/v1: 1 passed", "0 skipped"]);
    project.write("p_windows.go", WINDOWS.replace("MAX_PATH", "MAX_PATH + 1"));
    project.ingot("codegen-test").expect(1, &["fails on windows/amd64"]);
    project.ingot("asm --target darwin/s390x").expect(2, &["darwin/s390x"]);
    project.ingot("build --target darwin/arm64").expect(2, &["only for Linux"]);
}

#[test]
fn a_file_of_another_system_is_listed_unasked() {
    let project = project();
    project.ingot("asm p_darwin.go").expect(0, &["darwin/", "$4321"]);
    project.ingot("explain p_windows.go:6").expect(0, &["windows/", "$260"]);

    let (path, (mut client, _)) = (project.path("p_darwin.go"), Client::start(ingot(), json!({})).unwrap());
    client.open(&path, DARWIN).unwrap();
    assert_eq!(client.diagnostics().unwrap(), json!([]));
    let hover = client.request("textDocument/hover", at(&path, 5)).unwrap().to_string();
    assert!(hover.contains("darwin/") && hover.contains("$4321"), "{hover}");
}
