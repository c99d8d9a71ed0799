//! The same work through `ingot lsp`.

use serde_json::{Value, json};
use xtask::uri;

use super::HOT_FILES;
use crate::editing::{Editor, joined, shows};
use crate::language_server::at;
use crate::support::{Project, ingot};

impl Editor {
    fn pane_with(&mut self, line: usize, more: Value) -> Value {
        let mut params = at(&self.path("p.go"), line);
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.client.request("ingot/pane", params).unwrap()
    }

    /// Runs the command of the lens or action with this title.
    fn obey(&mut self, method: &str, name: &str, line: usize, title: &str) -> Value {
        let all = self.ask(method, name, line);
        let found = all.as_array().unwrap().iter().map(|it| &it["command"]).find(|it| it["title"] == title);
        self.client.request("workspace/executeCommand", found.unwrap_or_else(|| panic!("{all}")).clone()).unwrap()
    }

    fn changes(&mut self, state: &str) -> Vec<String> {
        let pane = self.pane_with(3, json!({"sides": [{"state": state}, {}]}));
        let changed = pane["rows"].as_array().unwrap().iter().filter(|row| row["changed"] == true);
        changed.map(|row| row["text"].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }
}

#[test]
fn a_lens_profiles_a_benchmark_and_the_shares_show_until_the_code_changes() {
    let mut editor = Editor::with(&HOT_FILES, json!({}));
    shows(&editor.lenses("p_test.go"), &["profile\ncompare with gc\ncompare with HEAD"]);
    let said = editor.obey("textDocument/codeLens", "p_test.go", 0, "profile");
    assert_eq!(said["message"], "the profile of BenchmarkChurn is loaded");
    shows(&editor.hints("p.go", 6), &["◔ ", "%", "!other code"]);
    shows(&editor.hover("p.go", 6), &["DIVQ", "=by", "this line has ", "% of the profile"]);
    shows(&editor.lenses("p.go"), &["% of the profile"]);
    assert!(
        editor.pane_with(6, json!({}))["rows"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["kind"] == "instruction" && it["share"].is_f64())
    );

    editor.set_line("p.go", 5, "\t\tmixed := key + sum");
    shows(&editor.hints("p.go", 6), &["% (of other code)"]);
    shows(&editor.pane("p.go", 6), &["the profile is of other code"]);

    let load = |path: Value| json!({"command": "ingot.loadProfile", "arguments": [path]});
    editor.client.request("workspace/executeCommand", load(Value::Null)).unwrap();
    shows(&editor.hints("p.go", 6), &["!%"]);
    assert!(
        editor
            .client
            .request("workspace/executeCommand", load("p.go".into()))
            .unwrap_err()
            .to_string()
            .contains("pprof's format")
    );
    editor.configure(json!({"profile": "[a](command:x).pprof"}));
    let complaint =
        editor.client.wait_for(|it| it["params"]["message"].as_str().is_some_and(|it| it.contains(".pprof"))).unwrap();
    shows(complaint["params"]["message"].as_str().unwrap(), &["cannot read the profile", "!]("]);
    let other = json!({"command": "ingot.profileBenchmark", "arguments": [uri(&editor.path("p_test.go")), "-exec=x"]});
    assert!(
        editor
            .client
            .request("workspace/executeCommand", other)
            .unwrap_err()
            .to_string()
            .contains("no benchmark called")
    );
}

#[test]
fn the_loop_view_gets_its_cycles_later_and_mnemonics_have_meanings() {
    let capabilities = json!({"experimental": {"ingotPane": true}});
    let mut editor = Editor::start(Project::module(&HOT_FILES), ingot(), capabilities, json!({"cpu": "znver3"}));
    editor.open("p.go");
    while !joined(&editor.pane_with(6, json!({"view": "loops"}))["rows"], "/text").contains("cycles on znver3") {
        editor.notification("ingot/changed");
    }
    let pane = editor.pane_with(6, json!({"view": "loops"}));
    shows(&joined(&pane["rows"], "/text"), &["loop L", "a trip:", "╭", "DIVQ", "╰", "cold: a failed check"]);
    let division =
        pane["rows"].as_array().unwrap().iter().find(|row| row["text"].as_str().unwrap().contains("DIVQ")).unwrap();
    shows(pane["meanings"][division["meanings"][0].as_u64().unwrap() as usize].as_str().unwrap(), &["DIVQ: Divides"]);
    editor.set_line("p.go", 7, "//XORQ\n}");
    let params = json!({"textDocument": {"uri": uri(&editor.path("p.go"))}, "position": {"line": 7, "character": 4}});
    shows(
        &editor.client.request("textDocument/hover", params).unwrap().to_string(),
        &["XORQ", "exclusive or of 64 bits"],
    );
}

#[test]
fn the_pane_shows_what_an_edit_or_a_rule_changed() {
    let files = [
        ("p.go", "package p\n\nfunc F(a, b int) int {\n\ta ^= b\n\treturn a * a\n}\n"),
        ("rules/mine.rules", "// None.\n"),
    ];
    let mut editor = Editor::with(&files, json!({"rules": ["rules"]}));
    shows(
        &joined(&editor.pane_with(3, json!({"sides": [{"state": "beforeEdit"}, {}]}))["rows"], "/text"),
        &["not been edited"],
    );
    // Keys on one line are one edit.
    for text in ["\ta |= b", "\ta &= b"] {
        editor.set_line("p.go", 3, text);
        editor.pane("p.go", 3);
    }
    assert_eq!(editor.changes("beforeEdit"), ["* XORQ BX, AX | ANDQ BX, AX"]);
    editor.set_line("p.go", 4, "\treturn -a");
    assert_eq!(editor.changes("beforeEdit"), ["* IMULQ AX, AX | NEGQ AX"]);
    assert_eq!(editor.changes("builtInRules"), [""; 0]);
    editor.set_line("rules/mine.rules", 0, "(Neg x) => (Not x)");
    assert_eq!(editor.changes("builtInRules"), ["* NEGQ AX | NOTQ AX"]);
}

#[test]
fn a_fix_is_a_code_action() {
    let text = "package p\r\n\r\nfunc F(b []byte) byte {\r\n\t// About the sum.\r\n\treturn b[0] + b[1]*b[2]\r\n}\r\n";
    let mut editor = Editor::with(&[("p.go", text)], json!({}));
    assert_eq!(editor.act("p.go", 4, "Remove the bounds check"), "\t_ = b[2]\r\n");
    shows(&editor.hints("p.go", 5), &["MOVBLZX 2(", "!bounds check"]);
}

#[test]
fn a_generic_shows_the_workspaces_instances_and_one_can_be_picked() {
    let project = Project::module(&[
        ("p.go", "package p\n\nfunc Twice[T int | float64](a T) T {\n\treturn a * a // amd64:\"IMUL\"\n}\n"),
        ("one/one.go", "package one\n\nimport \"example.com/p\"\n\nvar F = p.Twice[int]\n"),
        ("two/main.go", "package main\n\nimport \"example.com/p\"\n\nfunc main() { println(p.Twice(1.5)) }\n"),
    ]);
    let capabilities =
        json!({"textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}}});
    let mut editor = Editor::start(project, ingot(), capabilities, json!({}));
    editor.open("p.go");
    shows(&editor.problems(), &["Twice[float64]"]);
    shows(&editor.pane("p.go", 3), &["Twice[float64]", "Twice[int]"]);
    editor.obey("textDocument/codeAction", "p.go", 3, "Show only the instance [int]");
    shows(&editor.pane("p.go", 3), &["Twice[int]", "!float64]\n", "!MULSD"]);
    shows(&editor.hints("p.go", 3), &["IMULQ", "!functions"]);
    editor.obey("textDocument/codeAction", "p.go", 3, "Show all instances");
    shows(&editor.pane("p.go", 3), &["MULSD"]);
}

#[test]
fn a_caller_shows_no_false_marks_while_a_callee_is_broken() {
    let text = "package p\n\nfunc low(x *int) int { return *x & 3 }\n\nfunc via(x *int) int { return low(x) }\n\n\
                func F(a [4]int, i int) int {\n\treturn a[via(&i)] // ingot:nobounds,noalloc,inline\n}\n";
    let mut editor = Editor::with(&[("p.go", text)], json!({}));
    editor.set_line("p.go", 2, "func low(x *int) int { return *x & }");
    shows(&editor.problems(), &["expected", "!assertion"]);
    shows(&[editor.hints("p.go", 6), editor.hints("p.go", 7)].concat(), &["!⚑"]);
    shows(&editor.pane("p.go", 7), &["p.low has errors", "!⚑"]);
    shows(&editor.lenses("p.go"), &["3 skipped"]);
    assert!(!editor.ask("textDocument/codeAction", "p.go", 7).to_string().contains("Pin"));
    editor.set_line("p.go", 2, "func low(x *int) int { return *x & 7 }");
    shows(&editor.hints("p.go", 7), &["⚑ bounds check"]);
}
