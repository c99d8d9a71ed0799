//! `ingot lsp` with clients of every kind: what each is sent, and the ways in which settings arrive.

use serde_json::{Value, json};
use xtask::{Client, position, uri};

use crate::editing::{Editor, shows};
use crate::language_server::at;
use crate::support::{Project, ingot};

const TEXT: &str = "package p\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n";

fn editor(capabilities: Value) -> Editor {
    let mut editor = Editor::start(Project::module(&[("p.go", TEXT)]), ingot(), capabilities, json!({}));
    editor.open("p.go");
    editor
}

impl Editor {
    fn target(&mut self) -> Value {
        self.ask("ingot/assembly", "p.go", 3)["functions"][0]["target"].take()
    }

    fn send_settings(&mut self, settings: Value) {
        self.client.notify("workspace/didChangeConfiguration", json!({"settings": settings})).unwrap();
    }

    fn answer(&mut self, question: &Value, section: Value) {
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": [section]});
        self.client.send_raw(answer.to_string().as_bytes()).unwrap();
    }

    fn error_of(&mut self, method: &str, params: Value) -> Value {
        let id = self.client.ask(method, params).unwrap();
        self.client.response(id).unwrap()["error"]["code"].take()
    }
}

#[test]
fn settings_that_are_sent_last_until_their_own_section_changes() {
    let mut editor = editor(json!({}));
    for (settings, target) in [
        (json!({"gopls": {"targets": "s390x"}}), "arm64/v8.0"),
        (Value::Null, "arm64/v8.0"),
        (json!({"ingot": {}, "gopls": {}}), "amd64/v1"),
        (json!({"ingot": null}), "amd64/v1"),
        (json!({"ingot": []}), "amd64/v1"),
        (json!({}), "amd64/v1"),
        (json!({"codeLens": false}), "amd64/v1"),
        (json!({"target": "amd64/v3", "path": "ingot"}), "amd64/v3"),
    ] {
        editor.configure(json!({"targets": "arm64"}));
        editor.send_settings(settings.clone());
        assert_eq!(editor.target(), target, "after {settings}");
    }
    editor.configure(json!("arm64"));
    shows(&editor.notification("window/showMessage").to_string(), &["must be an object"]);
}

#[test]
fn settings_that_are_asked_for_can_be_removed_and_the_latest_question_counts() {
    let workspace = json!({"configuration": true, "didChangeConfiguration": {"dynamicRegistration": true}});
    let mut editor = editor(json!({"workspace": workspace}));
    shows(&editor.notification("client/registerCapability").to_string(), &["didChangeConfiguration"]);
    for (section, target, next) in [
        (json!({"targets": "arm64"}), "arm64/v8.0", Value::Null),
        (Value::Null, "amd64/v1", json!({"gopls": {"verbose": true}})),
        (json!({"targets": "amd64/v2"}), "amd64/v2", json!({})),
        (json!({}), "amd64/v1", json!({"ingot": {}})),
    ] {
        let question = editor.notification("workspace/configuration");
        editor.answer(&question, section);
        assert_eq!(editor.target(), target);
        editor.send_settings(next);
        assert_eq!(editor.target(), target);
    }
    let earlier = editor.notification("workspace/configuration");
    editor.send_settings(Value::Null);
    let later = editor.notification("workspace/configuration");
    editor.answer(&later, json!({"targets": "amd64/v4"}));
    editor.answer(&earlier, json!({"targets": "arm64"}));
    assert_eq!(editor.target(), "amd64/v4");
}

#[test]
fn a_client_that_offers_nothing_gets_commands_and_is_asked_nothing() {
    let mut editor = editor(json!({}));
    let actions = editor.ask("textDocument/codeAction", "p.go", 3);
    let [command] = &actions.as_array().unwrap()[..] else { panic!("{actions}") };
    assert_eq!(command["command"], "ingot.openListing");
    editor.client.request("workspace/executeCommand", command.clone()).unwrap();
    shows(&editor.notification("window/showMessage").to_string(), &["The listing is in"]);

    editor.send_settings(Value::Null);
    editor.set_line("p.go", 3, "\treturn a - b");
    assert_eq!(editor.problems(), "");
    let last = editor.client.ask("shutdown", Value::Null).unwrap();
    let is_request = |message: &Value| message.get("method").is_some() && message.get("id").is_some();
    let first = editor.client.wait_for(|message| is_request(message) || message["id"] == last).unwrap();
    assert!(!is_request(&first), "{first}");
}

#[test]
fn without_action_literals_an_edit_is_a_command_that_is_refused_once_it_is_stale() {
    let mut editor = editor(json!({"workspace": {"applyEdit": true}}));
    let pin = editor.ask("textDocument/codeAction", "p.go", 3)[0].take();
    assert_eq!(pin["command"], "ingot.applyEdit");
    editor.client.request("workspace/executeCommand", pin.clone()).unwrap();
    let changes = editor.notification("workspace/applyEdit")["params"]["edit"]["changes"].take();
    shows(changes[uri(&editor.path("p.go"))][0]["newText"].as_str().unwrap(), &["// amd64", "ADDQ"]);

    editor.set_line("p.go", 1, "// Moved.\n");
    assert_eq!(editor.error_of("workspace/executeCommand", pin), -32801);
}

#[test]
fn actions_are_chosen_by_whole_parts_of_their_kind_and_hovers_by_the_preferred_format() {
    let formats = json!({"hover": {"contentFormat": ["plaintext", "markdown"]}});
    let mut editor = editor(json!({"workspace": {"applyEdit": true}, "textDocument": formats}));
    assert_eq!(editor.ask("textDocument/hover", "p.go", 3)["contents"]["kind"], "plaintext");
    for (kind, count) in [("refactor", 1), ("refactor.rewrite", 1), ("refactor.re", 0), ("quickfix", 0)] {
        let mut params = at(&editor.path("p.go"), 3);
        params["range"] = json!({"start": position((3, 0)), "end": position((3, 0))});
        params["context"] = json!({"diagnostics": [], "only": [kind]});
        let actions = editor.client.request("textDocument/codeAction", params).unwrap();
        assert_eq!(actions.as_array().unwrap().len(), count, "{kind}");
    }
}

#[test]
fn every_message_with_an_id_is_answered() {
    let mut editor = editor(json!({}));
    assert_eq!(editor.error_of("$/absent", json!({})), -32601);
    for method in ["$/cancelRequest", "$/setTrace", "textDocument/didChange", "textDocument/didSave"] {
        assert!(editor.error_of(method, json!({"id": 0})).is_i64(), "{method}");
    }
    shows(&editor.hover("p.go", 3), &["ADDQ"]);
}

#[test]
fn edits_that_cancel_requests_which_wait_for_each_other_cause_no_errors() {
    let lines: String = (1..300).map(|step| format!("\tif n > {step} {{ n ^= s[n%{step}] }}\n")).collect();
    let text = format!("package p\nfunc Small() {{}}\nfunc Large(s []int, n int) int {{\n{lines}\treturn n\n}}\n");
    let project = Project::module(&[("p.go", &text)]);
    let (path, (mut client, _)) = (project.path("p.go"), Client::start(ingot(), json!({})).unwrap());
    client.open(&path, &text).unwrap();
    let lowered = |client: &mut Client| client.request("ingot/stats", json!({})).unwrap()["executed"]["ssa"].take();
    for _ in 0..20 {
        let before = lowered(&mut client);
        let ids = [(); 2].map(|()| client.ask("ingot/assembly", at(&path, 5)).unwrap());
        // One of the two has started on the function, and the other waits for it.
        while lowered(&mut client) == before {}
        client.edit(&path, [(302, 9); 2], "+1").unwrap();
        for id in ids {
            let response = client.response(id).unwrap();
            let has_code = response["result"]["functions"][0]["code"].is_string();
            assert!(has_code || response["error"]["code"] == -32801, "{response}");
        }
    }
    assert_eq!(client.diagnostics().unwrap(), json!([]));
}
