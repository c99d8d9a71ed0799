//! What an editor shows through `ingot lsp`: hovers, hints, lenses, actions and the pane, as the text changes.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use xtask::{Client, position, uri};

use crate::language_server::at;
use crate::support::{Project, finish, ingot};

const HOT: &str = "package p

func Add(a, b int) int {
	return a + b
}

//go:noinline
func far() {}

var kept *int

func Work(s []int, i int) int {
	kept = new(int)
	far()
	return s[i]
}
";

/// A project, and a server for amd64 with some of its files open.
pub(crate) struct Editor {
    pub project: Project,
    pub client: Client,
}

impl Editor {
    pub(crate) fn start(project: Project, command: Command, capabilities: Value, mut settings: Value) -> Self {
        settings.as_object_mut().unwrap().entry("targets").or_insert(json!(["amd64"]));
        let folders = json!([{"uri": uri(&project.path("")), "name": "project"}]);
        let params =
            json!({"capabilities": capabilities, "initializationOptions": settings, "workspaceFolders": folders});
        Self { project, client: Client::start_with(command, params).unwrap().0 }
    }

    /// A module in which all `files` are saved and open.
    pub(crate) fn with(files: &[(&str, &str)], settings: Value) -> Self {
        let capabilities = json!({"textDocument": action_literals()});
        let mut editor = Self::start(Project::module(files), ingot(), capabilities, settings);
        files.iter().for_each(|(name, _)| editor.open(name));
        editor
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.project.path(name)
    }

    pub(crate) fn open(&mut self, name: &str) {
        let path = self.path(name);
        self.client.open(&path, &std::fs::read_to_string(&path).unwrap()).unwrap();
    }

    /// Lines count from 0.
    pub(crate) fn set_line(&mut self, name: &str, line: usize, text: &str) {
        self.client.edit(&self.path(name), [(line, 0), (line, 9999)], text).unwrap();
    }

    pub(crate) fn configure(&mut self, settings: Value) {
        self.client.notify("workspace/didChangeConfiguration", json!({"settings": {"ingot": settings}})).unwrap();
    }

    pub(crate) fn ask(&mut self, method: &str, name: &str, line: usize) -> Value {
        let mut params = at(&self.path(name), line);
        params["range"] = json!({"start": position((line, 0)), "end": position((line, 9999))});
        params["context"] = json!({"diagnostics": []});
        self.client.request(method, params).unwrap()
    }

    pub(crate) fn hover(&mut self, name: &str, line: usize) -> String {
        self.ask("textDocument/hover", name, line)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    pub(crate) fn pane(&mut self, name: &str, line: usize) -> String {
        joined(&self.ask("ingot/pane", name, line)["rows"], "/text")
    }

    pub(crate) fn hints(&mut self, name: &str, line: usize) -> String {
        joined(&self.ask("textDocument/inlayHint", name, line), "/label")
    }

    pub(crate) fn lenses(&mut self, name: &str) -> String {
        joined(&self.ask("textDocument/codeLens", name, 0), "/command/title")
    }

    /// The messages for the text that was sent last.
    pub(crate) fn problems(&mut self) -> String {
        joined(&self.client.diagnostics().unwrap(), "/message")
    }

    /// Applies the code action whose title starts so, and gives the text that it put in.
    pub(crate) fn act(&mut self, name: &str, line: usize, title: &str) -> String {
        let actions = self.ask("textDocument/codeAction", name, line);
        let is_wanted = |action: &&Value| action["title"].as_str().unwrap().starts_with(title);
        let action = actions.as_array().unwrap().iter().find(is_wanted).unwrap_or_else(|| panic!("{actions}"));
        let edit = &action["edit"]["changes"][uri(&self.path(name))][0];
        let place = |end: &str| {
            let [line, column] = ["line", "character"].map(|part| edit["range"][end][part].as_u64().unwrap() as usize);
            (line, column)
        };
        let text = edit["newText"].as_str().unwrap();
        self.client.edit(&self.path(name), [place("start"), place("end")], text).unwrap();
        text.into()
    }

    pub(crate) fn notification(&mut self, method: &str) -> Value {
        self.client.wait_for(|message| message["method"] == method).unwrap()
    }
}

fn action_literals() -> Value {
    json!({"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}})
}

pub(crate) fn joined(items: &Value, field: &str) -> String {
    let texts = items.as_array().unwrap().iter().map(|item| item.pointer(field).unwrap().as_str().unwrap());
    texts.collect::<Vec<_>>().join("\n")
}

/// Asserts that `text` has each of `words` in order, and none of those that start with `!`.
#[track_caller]
pub(crate) fn shows(text: &str, words: &[&str]) {
    let mut rest = text;
    for word in words {
        match word.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "{absent:?} is in:\n{text}"),
            None => rest = rest.split_once(word).unwrap_or_else(|| panic!("{word:?} is not next in:\n{text}")).1,
        }
    }
}

fn pane_client(files: &[(&str, &str)], settings: Value) -> Editor {
    let capabilities = json!({"experimental": {"ingotPane": true}});
    let mut editor = Editor::start(Project::module(files), ingot(), capabilities, settings);
    editor.open(files[0].0);
    editor
}

#[test]
fn a_line_has_a_hover_hints_and_marks_and_a_function_has_a_lens() {
    let mut editor = Editor::with(&[("p.go", HOT)], json!({}));
    shows(&editor.hover("p.go", 3), &["p.Add` on amd64/v1", "4801d8  ADDQ BX, AX", "[amd64.rules:", "Add"]);
    assert_eq!(editor.hints("p.go", 3), "ADDQ BX, AX; RET");
    for (line, mark) in [(12, "⚑ allocation"), (13, "⚑ call"), (14, "⚑ bounds check")] {
        shows(&editor.hints("p.go", line), &[mark]);
    }
    shows(&editor.hover("p.go", 13), &["CALL", "noinline"]);
    shows(&editor.lenses("p.go"), &["amd64/v1: 4 bytes, frame 0\n", "1 bytes, frame 0\n", "bytes, frame ", "!checks"]);

    editor.configure(json!({"instructionHints": false, "codeLens": false}));
    assert_eq!((editor.hints("p.go", 14), editor.lenses("p.go")), ("⚑ bounds check".into(), String::new()));
}

#[test]
fn a_vectorized_loop_has_a_hint_and_a_hover_says_what_stopped_another() {
    let code = "package p

func Double(s []int32) {
	for i := range s {
		s[i] *= 2
	}
	for i := 1; i < len(s); i++ {
		s[i] += s[i-1]
	}
}
";
    let mut editor = Editor::with(&[("p.go", code)], json!({"instructionHints": false}));
    assert_eq!((editor.hints("p.go", 3), editor.hints("p.go", 6)), ("vectorized".into(), String::new()));
    shows(&editor.hover("p.go", 3), &["the loop is vectorized"]);
    shows(&editor.hover("p.go", 6), &["the loop is not vectorized", "what one trip stores is read"]);
}

#[test]
fn the_lenses_of_a_long_file_compile_only_when_they_are_resolved() {
    let functions: String = (0..200).map(|number| format!("func f{number}() int {{ return {number} }}\n")).collect();
    let mut editor = Editor::with(&[("p.go", &format!("package p\n{functions}"))], json!({}));
    let lenses = editor.ask("textDocument/codeLens", "p.go", 0);
    let resolved = editor.client.request("codeLens/resolve", lenses[70].clone()).unwrap();
    assert_eq!(resolved["command"]["title"], "amd64/v1: 6 bytes, frame 0");
    assert_eq!(editor.client.request("ingot/stats", json!({})).unwrap()["executed"]["encode"], 1);
}

#[test]
fn actions_pin_a_line_update_its_assertion_and_open_the_listing() {
    for (encoding, line_end) in [("utf-16", "\r\n"), ("utf-8", "\n")] {
        let text = HOT.replace("a + b", "/* 😀é */ a + b").replace('\n', line_end);
        let capabilities = json!({
            "general": {"positionEncodings": [encoding]},
            "window": {"showDocument": {"support": true}},
            "textDocument": action_literals(),
        });
        let mut editor = Editor::start(Project::module(&[("p.go", &text)]), ingot(), capabilities, json!({}));
        editor.open("p.go");
        let end = if encoding == "utf-8" { 26 } else { 23 };
        assert_eq!(editor.ask("textDocument/inlayHint", "p.go", 3)[0]["position"], position((3, end)));

        let pinned = editor.act("p.go", 3, "Pin");
        shows(&pinned, &["// amd64", "ADDQ"]);
        assert!(pinned.ends_with(line_end) && editor.problems().is_empty(), "{pinned:?}");
        shows(&editor.lenses("p.go"), &["checks: ", " passed", "!failed"]);

        editor.client.edit(&editor.path("p.go"), [(4, end - 3), (4, end - 2)], "&").unwrap();
        shows(&editor.problems(), &["assertion fails", "ANDQ"]);
        shows(&editor.lenses("p.go"), &["checks: ", " failed"]);
        shows(&editor.act("p.go", 3, "Update"), &["ANDQ"]);
        assert_eq!(editor.problems(), "");

        let actions = editor.ask("textDocument/codeAction", "p.go", 4);
        let command = actions.as_array().unwrap().last().unwrap()["command"].clone();
        editor.client.request("workspace/executeCommand", command).unwrap();
        let shown = editor.notification("window/showDocument")["params"]["uri"].take();
        let listing = std::fs::read_to_string(shown.as_str().unwrap().strip_prefix("file://").unwrap()).unwrap();
        let row = listing.lines().position(|row| row.contains("ANDQ")).unwrap();
        let params = json!({"textDocument": {"uri": shown}, "position": position((row, 14))});
        shows(&editor.client.request("textDocument/definition", params).unwrap().to_string(), &["/amd64.rules"]);
    }
}

#[test]
fn settings_take_effect_at_once() {
    let files = [
        ("p.go", "package p\n\nfunc F() int { return k }\n\nvar _ = absent\n"),
        ("plain.go", "//go:build !fast\n\npackage p\n\nconst k = 111\n"),
        ("fast.go", "//go:build fast\n\npackage p\n\nconst k = 222\n"),
    ];
    let capabilities = json!({"workspace": {"inlayHint": {"refreshSupport": true}, "configuration": true}});
    let mut editor = Editor::start(Project::module(&files), ingot(), capabilities, json!({}));
    editor.open("p.go");
    shows(&editor.problems(), &["absent"]);
    shows(&editor.hover("p.go", 2), &["amd64/v1", "$111", "!arm64"]);

    editor.configure(json!({"targets": ["arm64", "amd64/v3"], "tags": ["fast"], "typeErrors": false}));
    shows(&editor.hints("p.go", 2), &["arm64/v8.0: MOVD $222", "amd64/v3: MOVL $222"]);
    editor.client.wait_for(|message| message["params"]["diagnostics"] == json!([])).unwrap();
    editor.notification("workspace/inlayHint/refresh");

    let id = editor.notification("workspace/configuration")["id"].take();
    let answer = json!({"jsonrpc": "2.0", "id": id, "result": [{"targets": "vax", "tags": "fast"}]});
    editor.client.send_raw(answer.to_string().as_bytes()).unwrap();
    shows(&editor.notification("window/showMessage").to_string(), &["`targets`", "no target `vax`"]);
    shows(&editor.hover("p.go", 2), &["amd64/v1", "$222"]);
}

#[test]
fn gcs_results_come_later_are_labelled_and_are_of_the_unsaved_text() {
    let mut editor = pane_client(&[("p.go", HOT)], json!({"compiler": "both"}));
    for (number, earlier) in [("$4321", "!stale"), ("$8765", "stale")] {
        editor.set_line("p.go", 3, &format!("\treturn a ^ {} // amd64:\"XORQ\"", &number[1..]));
        shows(&editor.hover("p.go", 3), &["on amd64/v1\n", number, "by gc", earlier, "still compiling"]);
        while editor.hover("p.go", 3).contains("still compiling") {
            editor.notification("ingot/changed");
        }
        shows(&editor.hover("p.go", 3), &["on amd64/v1\n", number, "by gc\n", number, "!stale"]);
        shows(&editor.pane("p.go", 3), &["| gc amd64/v1", number, "| ", "XORQ", number]);
        shows(&editor.lenses("p.go"), &["gc amd64/v1: ", "| checks: 4 passed | gc's checks: 1 passed"]);
    }
}

#[test]
fn gc_compiles_a_lone_file_in_a_busy_folder_and_says_when_it_cannot() {
    let text = "package main\nfunc main() { println(4321) }\n";
    let (project, mut command) = (Project::loose(&[("main.go", text)]), ingot());
    command.env("TMPDIR", project.path(""));
    let capabilities = json!({"experimental": {"ingotPane": true}});
    let mut editor = Editor::start(project, command, capabilities, json!({"compiler": "gc"}));
    editor.open("main.go");
    for (line, words) in
        [("func main() { println(8765) }", ["by gc\n", "$8765"]), ("func main() { x }", ["gc cannot", "$8765"])]
    {
        editor.set_line("main.go", 1, line);
        while editor.hover("main.go", 1).contains("still compiling") {
            editor.notification("ingot/changed");
        }
        shows(&editor.hover("main.go", 1), &words);
    }
}

#[test]
fn a_broken_function_keeps_its_last_good_listing_and_the_others_their_own() {
    let mut editor = Editor::with(&[("p.go", HOT)], json!({}));
    editor.set_line("p.go", 3, "\treturn a - b");
    assert_eq!(editor.problems(), "");
    // Nobody has asked for this function's code yet.
    editor.set_line("p.go", 2, "// Moved.\nfunc Add(a, b int) int {\n\tif a {");
    let pane = editor.client.ask("ingot/pane", at(&editor.path("p.go"), 5)).unwrap();
    shows(&editor.hover("p.go", 5), &["stale", "SUBQ"]);
    assert_eq!(editor.client.response(pane).unwrap()["result"]["stale"], true);
    shows(&editor.hints("p.go", 5), &["stale: SUBQ"]);
    shows(&editor.lenses("p.go"), &["4 bytes, frame 0 (stale)\n"]);
    shows(&editor.pane("p.go", 4), &["stale", "   6  return a - b", "SUBQ"]);
    shows(&editor.ask("textDocument/codeAction", "p.go", 5).to_string(), &["!Pin"]);
    assert!(editor.client.assembly(&editor.path("p.go"), "amd64", Some(5)).unwrap()[0]["error"].is_string());
    shows(&editor.hover("p.go", 15), &["CALL", "!stale"]);

    editor.set_line("p.go", 4, "\ta *= 77");
    shows(&editor.pane("p.go", 4), &["$77", "!stale"]);
}

#[test]
fn instances_closures_methods_tests_and_other_architectures_have_code() {
    let text = "package p
func Twice[T int32 | int64](x T) T { return x + x }
func Unused[T any](x T) T { return x }
type Box struct{ n int }
func (b *Box) Adder() func(int) int {
	return func(x int) int { return x*b.n ^ 5150 }
}
var Used = Twice[int32]
";
    let files = [
        ("p.go", text),
        ("p_test.go", "package p\nvar wide = Twice[int64]\nfunc helper(b Box) int { return b.n | 6160 }\n"),
        ("x_test.go", "package p_test\nimport \"example.com/p\"\nfunc f() int32 { return p.Twice(int32(3535)) }\n"),
        ("p_arm64.go", "package p\nfunc Own(b Box) int { return b.n + 1 }\n"),
        ("p_386.go", "package p\nfunc Far(b Box) int { return b.n }\n"),
    ];
    let mut editor = Editor::with(&files, json!({}));
    shows(&editor.problems(), &["leave it out", "!undefined"]);
    shows(&editor.hover("p.go", 1), &["Twice[int32]", "Twice[int64]"]);
    shows(&editor.hover("p.go", 2), &["generic, and nothing in the workspace instantiates it"]);
    shows(&editor.lenses("p.go"), &["in 2 functions", "generic, no instance"]);
    assert_eq!(editor.hints("p.go", 2), "no instance");
    shows(&editor.hover("p.go", 5), &["(*Box).Adder`", "Adder.func1`", "$5150"]);
    shows(&editor.hover("p_test.go", 2), &["$6160"]);
    shows(&editor.hover("x_test.go", 2), &["$7070"]);
    shows(&editor.hover("p_arm64.go", 1), &["example.com/p.Own` on arm64", "ADD $1"]);

    editor.client.open(&editor.path("unsaved.go"), "package p\nfunc New(b Box) int { return b.n | 7170 }\n").unwrap();
    shows(&editor.hover("unsaved.go", 1), &["$7170"]);
}

#[test]
fn an_edit_reaches_the_files_that_inline_it_and_so_does_a_change_on_disk_that_nobody_reports() {
    let user = "package p\n\nimport \"example.com/p/q\"\n\nfunc F(x int) int {\n\treturn q.Rate(x) // amd64:`XORQ \\$111`\n}\n";
    let rate = |number: u32| format!("package q\nfunc Rate(x int) int {{ return x*x ^ {number} }}\n");
    let mut editor = pane_client(&[("p.go", user), ("q/q.go", &rate(111))], json!({}));
    assert_eq!(editor.problems(), "");
    let next_failure = |editor: &mut Editor, number: &str| {
        editor.client.wait_for(|message| message["params"]["diagnostics"].to_string().contains(number)).unwrap();
        shows(&editor.pane("p.go", 5), &[number, "in q.Rate at q.go"]);
    };
    editor.project.write("q/q.go", rate(222));
    next_failure(&mut editor, "$222");
    editor.open("q/q.go");
    editor.set_line("q/q.go", 1, "func Rate(x int) int { return x*x ^ 333 }");
    next_failure(&mut editor, "$333");
}

#[test]
fn workspaces_lone_files_and_the_module_cache_work() {
    let cached = "cache/example.com/!lib@v1.0.0";
    let project = Project::loose(&[
        ("work/go.work", "go 1.26\n\nuse ./a\nuse ./b\n"),
        ("work/a/go.mod", "module a\n\ngo 1.26\n"),
        ("work/a/a.go", "package a\nimport \"b\"\nfunc F() int { return b.K + 1 }\n"),
        ("work/b/go.mod", "module b\n\ngo 1.26\n"),
        ("work/b/b.go", "package b\nconst K = 1110\n"),
        ("lone/main.go", "package main\nfunc main() { println(2221) }\n"),
        ("lone/other.go", "package main\nfunc main() {}\n"),
        (
            "user/go.mod",
            "module user\n\ngo 1.26\n\nrequire example.com/Lib v1.0.0\nrequire dep v0.0.0\nreplace dep => ../dep\n",
        ),
        ("user/user.go", "package user\nimport \"example.com/Lib\"\nfunc F() int { return lib.G() }\n"),
        ("dep/go.mod", "module dep\n\ngo 1.26\n"),
        ("dep/dep.go", "package dep\nconst K = 3331\n"),
        // Its import can be resolved only from the module that requires it.
        ("source/example.com/Lib@v1.0.0/go.mod", "module example.com/Lib\n"),
        ("source/example.com/Lib@v1.0.0/lib.go", "package lib\nimport \"dep\"\nfunc G() int { return dep.K }\n"),
        ("proxy/example.com/!lib/@v/v1.0.0.mod", "module example.com/Lib\n"),
        ("proxy/example.com/!lib/@v/v1.0.0.info", "{\"Version\": \"v1.0.0\"}"),
        ("pack.go", PACK),
    ]);
    let cache = |command: &mut Command| _ = command.env("GOMODCACHE", project.path("cache"));
    let go = |folder: &str, arguments: &[&str]| {
        let mut go = Command::new("go");
        cache(go.args(arguments).current_dir(project.path(folder)).env("GOPROXY", uri(&project.path("proxy"))));
        finish(go.envs([("GOFLAGS", "-modcacherw"), ("GOSUMDB", "off"), ("GOTOOLCHAIN", "local")])).expect(0, &[]);
    };
    go("", &["run", "pack.go"]);
    go("user", &["mod", "download", "example.com/Lib"]);
    let mut command = ingot();
    cache(&mut command);

    let mut editor = Editor::start(project, command, json!({}), json!({}));
    let added = ["work", "user"].map(|name| json!({"uri": uri(&editor.path(name)), "name": name}));
    editor
        .client
        .notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": added, "removed": []}}))
        .unwrap();
    let library = format!("{cached}/lib.go");
    for (name, line, number) in [("work/a/a.go", 2, "$1111"), ("lone/main.go", 1, "$2221"), (&library, 2, "$3331")] {
        editor.open(name);
        assert_eq!(editor.problems(), "");
        shows(&editor.hover(name, line), &[number]);
    }
    editor.open("user/user.go");
    editor.set_line(&library, 2, "func G() int { return dep.K + 1110 }");
    shows(&editor.hover("user/user.go", 2), &["$4441"]);
}

const PACK: &str = r#"package main

import (
	"archive/zip"
	"io/fs"
	"os"
)

func main() {
	file, _ := os.Create("proxy/example.com/!lib/@v/v1.0.0.zip")
	archive := zip.NewWriter(file)
	names, _ := fs.Glob(os.DirFS("source"), "*/*/*")
	for _, name := range names {
		content, _ := os.ReadFile("source/" + name)
		member, _ := archive.Create(name)
		member.Write(content)
	}
	archive.Close()
}
"#;

#[test]
fn source_text_stays_text() {
    let text = "package p\nfunc Id[T any](x T) T { return x } // \u{1b}[2J\u{2028}.\n\
                var F = Id[struct{ a int \"``` [x](command:y) <b>\" }]\nfunc Bad() int { return \"[x](command:y) <b>\" }\n";
    let mut editor = Editor::with(&[("p.go", text)], json!({}));
    shows(&editor.hover("p.go", 1), &["```` example.com/p.Id[", "\n````asm\n", "\n````"]);
    shows(&editor.hover("p.go", 3), &[r"\[x\](command:y) \<b\>"]);
    shows(&editor.pane("p.go", 1), &["// \u{fffd}[2J\u{fffd}.\n"]);

    let plain = json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}});
    let mut editor = Editor::start(Project::module(&[("p.go", HOT)]), ingot(), plain, json!({}));
    editor.open("p.go");
    let hover = editor.ask("textDocument/hover", "p.go", 3);
    assert_eq!(hover["contents"]["kind"], "plaintext");
    shows(&hover.to_string(), &["ADDQ", "!`"]);
}

#[test]
fn after_a_burst_of_edits_no_answer_is_of_an_earlier_text() {
    let mut editor = Editor::with(&[("p.go", HOT)], json!({}));
    let mut asked = Vec::new();
    for number in 10_000..11_000 {
        editor.set_line("p.go", 3, &format!("\treturn a ^ {number} // amd64:`XORQ \\${number}`"));
        if number % 25 == 0 {
            asked.push((number, editor.client.ask("textDocument/hover", at(&editor.path("p.go"), 3)).unwrap()));
        }
    }
    for (number, id) in asked {
        let response = editor.client.response(id).unwrap();
        let is_right = response["result"].to_string().contains(&format!("XORQ ${number}"));
        assert!(is_right || response["error"]["code"] == -32801, "{response}");
    }
    assert_eq!(editor.problems(), "");
    shows(&editor.hints("p.go", 3), &["$10999"]);
}

#[test]
fn a_file_whose_edit_was_lost_has_no_answers_until_its_text_is_sent_whole() {
    let mut editor = Editor::with(&[("p.go", HOT)], json!({}));
    let change = |path: &Path, change: Value| json!({"textDocument": {"uri": uri(path), "version": 7}, "contentChanges": [change]});
    editor.client.notify("textDocument/didChange", change(&editor.path("p.go"), json!({"text": 5}))).unwrap();
    shows(&editor.notification("window/showMessage").to_string(), &["could not be read"]);
    assert_eq!(editor.hover("p.go", 3), "");
    editor.client.notify("textDocument/didChange", change(&editor.path("p.go"), json!({"text": HOT}))).unwrap();
    shows(&editor.hover("p.go", 3), &["ADDQ"]);
}

#[test]
fn requests_after_a_shutdown_are_refused() {
    let mut editor = Editor::with(&[("p.go", HOT)], json!({}));
    editor.client.request("shutdown", Value::Null).unwrap();
    for method in ["textDocument/hover", "ingot/pane", "shutdown"] {
        let id = editor.client.ask(method, at(&editor.path("p.go"), 3)).unwrap();
        assert_eq!(editor.client.response(id).unwrap()["error"]["code"], -32600);
    }
    editor.client.notify("exit", Value::Null).unwrap();
    assert_eq!(editor.client.exit_status().unwrap(), Some(0));
}
