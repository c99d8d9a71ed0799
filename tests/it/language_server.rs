//! Sessions with `ingot lsp`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use xtask::{Client, position, uri};

use crate::support::{Project, finish, ingot};

const ADD: &str = "package p\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n\nfunc Other() int { return 1 }\n";

/// A session in which `p.go` is open with `text`, while the disk has something else.
fn session(text: &str, capabilities: Value) -> (Project, PathBuf, Client) {
    let project = Project::module(&[("p.go", "package p\n")]);
    let (path, (mut client, _)) = (project.path("p.go"), Client::start(ingot(), capabilities).unwrap());
    client.open(&path, text).unwrap();
    (project, path, client)
}

pub(crate) fn at(path: &Path, line: usize) -> Value {
    json!({"textDocument": {"uri": uri(path)}, "position": position((line, 1))})
}

fn encoded(client: &mut Client) -> u64 {
    client.request("ingot/stats", json!({})).unwrap()["executed"]["encode"].as_u64().unwrap()
}

#[test]
fn hover_shows_a_lines_instructions_and_bytes_and_compiles_nothing_else() {
    let (_project, path, mut client) = session(ADD, json!({}));
    assert_eq!((client.diagnostics().unwrap(), encoded(&mut client)), (json!([]), 0));
    assert!(client.request("textDocument/hover", at(&path, 3)).unwrap().to_string().contains("RET"));
    assert_eq!(encoded(&mut client), 1);
    assert_eq!(client.request("textDocument/hover", at(&path, 1)).unwrap(), Value::Null);

    client.edit(&path, [(3, 13); 2], " // arm64:\"ADD\"").unwrap();
    assert!(
        client.request("textDocument/hover", at(&path, 3)).unwrap().to_string().contains("0000018b  ADD R1, R0, R0")
    );
}

#[test]
fn assertions_and_errors_are_checked_as_you_type() {
    let (_project, path, mut client) = session(ADD, json!({}));
    client.edit(&path, [(3, 13); 2], " // arm64:\"SUB\"").unwrap();
    let failed = client.diagnostics().unwrap();
    assert_eq!(failed[0]["range"], json!({"start": position((3, 23)), "end": position((3, 28))}));
    assert!(failed[0]["message"].as_str().unwrap().contains("ADD R1, R0, R0"), "{failed}");

    client.edit(&path, [(3, 10), (3, 11)], "-").unwrap();
    assert_eq!(client.diagnostics().unwrap(), json!([]));

    client.edit(&path, [(5, 0); 2], "func Half(a int) {\n\tif a").unwrap();
    assert_ne!(client.diagnostics().unwrap(), json!([]));
    let functions = client.assembly(&path, "arm64", None).unwrap();
    assert!(functions[0]["code"].is_string() && functions[1]["error"].is_string() && functions[2]["code"].is_string());

    client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri(&path)}})).unwrap();
    let cleared =
        client.wait_for(|message| message["params"]["uri"].is_string() && message["params"]["version"].is_null());
    assert_eq!(cleared.unwrap()["params"]["diagnostics"], json!([]));
}

#[test]
fn columns_count_in_the_negotiated_encoding() {
    let text = "package p\n\nvar s, n = \"😀\", absent\n";
    for (capabilities, column) in
        [(json!({}), 17), (json!({"general": {"positionEncodings": ["utf-16", "utf-8"]}}), 19)]
    {
        let (_project, path, mut client) = session(text, capabilities);
        assert_eq!(client.diagnostics().unwrap()[0]["range"]["start"], position((2, column)));
        client.edit(&path, [(2, column), (2, column + 6)], "1").unwrap();
        assert_eq!(client.diagnostics().unwrap(), json!([]));
    }
}

#[test]
fn changes_on_disk_are_seen_when_the_editor_reports_them() {
    let text = "package p\n\nimport \"example.com/p/q\"\n\nfunc F() int { return q.K }\n";
    let (project, path, mut client) = session(text, json!({}));
    assert!(client.diagnostics().unwrap().to_string().contains("cannot import"));
    for number in [12345, 23456] {
        project.write("q/q.go", format!("package q\n\nconst K = {number}\n"));
        client.notify("workspace/didChangeWatchedFiles", json!({"changes": []})).unwrap();
        assert!(client.assembly(&path, "amd64", None).unwrap().to_string().contains(&format!("${number}")));
    }
}

#[test]
fn a_file_of_gos_own_can_be_edited_after_it_was_read() {
    let root = finish(Command::new("go").args(["env", "GOROOT"])).expect(0, &[]).stdout;
    let library = Path::new(root.trim()).join("src/unicode/utf8/utf8.go");
    let (_project, path, mut client) =
        session("package p\n\nimport \"unicode/utf8\"\n\nfunc F() int { return utf8.UTFMax }\n", json!({}));
    assert!(client.assembly(&path, "amd64", None).unwrap().to_string().contains("$4,"));

    let text = std::fs::read_to_string(&library).unwrap();
    client.open(&library, &text.replace("UTFMax    = 4", "UTFMax    = 77")).unwrap();
    assert!(client.assembly(&path, "amd64", None).unwrap().to_string().contains("$77,"));
    assert!(client.assembly(&library, "arm64", None).unwrap().to_string().contains("TEXT unicode/utf8.RuneLen(SB)"));
}

#[test]
fn malformed_messages_are_answered_and_the_server_lives_on() {
    let (_project, path, mut client) = session(ADD, json!({}));
    for (body, code) in [
        (&b"{not json"[..], -32700),
        (b"", -32700),
        (b"\xff\xfe", -32700),
        (b"[{}]", -32600),
        (b"{\"method\": 1}", -32600),
    ] {
        client.send_raw(body).unwrap();
        assert_eq!(client.response(Value::Null).unwrap()["error"]["code"], code);
    }
    let requests = [
        ("no/such", json!({}), -32601),
        ("ingot/assembly", json!({"textDocument": 3}), -32602),
        ("ingot/assembly", json!({"textDocument": {"uri": "file:///not/open.go"}}), -32602),
        ("ingot/assembly", json!({"textDocument": {"uri": uri(&path)}, "target": "vax"}), -32602),
    ];
    for (method, params, code) in requests {
        let id = client.ask(method, params).unwrap();
        assert_eq!(client.response(id).unwrap()["error"]["code"], code);
    }
    client.notify("textDocument/didChange", json!({"textDocument": null})).unwrap();
    client.edit(&path, [(900, 900), (800, 0)], "// past the end").unwrap();

    let change = json!({"textDocument": {"uri": uri(&path), "version": 9}, "contentChanges": [{"text": format!("// LONE\n{ADD}")}]});
    let message = json!({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": change});
    client.send_raw(message.to_string().replace("LONE", "\\ud800").as_bytes()).unwrap();
    assert_eq!(client.assembly(&path, "arm64", Some(4)).unwrap()[0]["instructions"][0]["line"], 4);
}

#[test]
fn a_request_is_cancelled_by_the_client_or_by_an_edit() {
    let functions: String =
        (0..20_000).map(|number| format!("func f{number}(s []int) int {{ return s[{number}] }}\n")).collect();
    let (_project, path, mut client) = session(&format!("{ADD}{functions}"), json!({}));
    let whole_file = json!({"textDocument": {"uri": uri(&path)}});

    let ids: Vec<i64> = (0..8).map(|_| client.ask("ingot/assembly", whole_file.clone()).unwrap()).collect();
    for id in ids {
        client.notify("$/cancelRequest", json!({"id": id})).unwrap();
        assert_eq!(client.response(id).unwrap()["error"]["code"], -32800);
    }
    let id = client.ask("ingot/assembly", whole_file).unwrap();
    client.edit(&path, [(3, 10), (3, 11)], "-").unwrap();
    assert_eq!(client.response(id).unwrap()["error"]["code"], -32801);
    assert!(client.assembly(&path, "arm64", Some(3)).unwrap().to_string().contains("SUB"));
    assert!(encoded(&mut client) < 20_000);
}

#[test]
fn the_exit_status_tells_whether_a_shutdown_came_first() {
    for status in [0, 1] {
        let (mut client, _) = Client::start(ingot(), json!({})).unwrap();
        if status == 0 {
            assert_eq!(client.request("shutdown", Value::Null).unwrap(), Value::Null);
        }
        client.notify("exit", Value::Null).unwrap();
        assert_eq!(client.exit_status().unwrap(), Some(status));
    }
}
