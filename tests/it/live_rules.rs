//! Rule files over the built-in ones: from the command, and edited live.

use serde_json::{Value, json};
use xtask::{position, uri};

use crate::editing::{Editor, shows};
use crate::support::{Project, finish, ingot};

const SOURCE: &str = "package p

func Flip(a, b int) int { return a ^ b }
func Both(a, b int) int { return a & b }
func Mask(a, b, c int) int { return a ^ b&c }
func Less(a, b int) int { return a - b }
";

fn editor(name: &str, rules: &str) -> Editor {
    Editor::with(&[("p.go", SOURCE), (name, rules)], json!({"rules": "rules"}))
}

impl Editor {
    /// How often the generic passes and selection run to bring the whole file up to date.
    fn reruns(&mut self) -> [u64; 2] {
        let count = |editor: &mut Self| editor.client.request("ingot/stats", json!({})).unwrap()["executed"].take();
        let before = count(self);
        self.client.assembly(&self.path("p.go"), "amd64", None).unwrap();
        let after = count(self);
        assert_eq!(before["ssa"] == 0, before["ssa"] != after["ssa"], "a rule edit lowered something again");
        ["rewrite", "select"].map(|stage| after[stage].as_u64().unwrap() - before[stage].as_u64().unwrap())
    }

    fn definitions(&mut self, line: usize, column: usize) -> Value {
        let params = json!({"textDocument": {"uri": uri(&self.path("p.go"))}, "position": position((line, column))});
        self.client.request("textDocument/definition", params).unwrap()
    }
}

fn built_in(path: &str) -> String {
    std::fs::read_to_string(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
fn an_edit_reruns_only_the_functions_that_hold_all_of_a_patterns_operations() {
    let mut editor = editor("rules/mine.rules", "\n\n");
    assert_eq!(editor.reruns(), [4, 4]);
    editor.set_line("rules/mine.rules", 1, "(Xor x (And y z)) => (Or x (Sub y z))");
    assert_eq!(editor.reruns(), [1, 1]);
    shows(&editor.hover("p.go", 4), &["SUBQ", "ORQ", "mine.rules:2"]);

    // Mask has a subtraction only as another rule's result.
    editor.set_line("rules/mine.rules", 0, "// Two\n// lines.\n(Sub x y) => (Mul x y)");
    assert_eq!(editor.reruns(), [2, 2]);
    shows(&editor.hover("p.go", 4), &["IMULQ"]);

    editor.set_line("rules/mine.rules", 0, "\n\n(Neg oops");
    assert_eq!(editor.reruns(), [0, 0]);
    shows(&editor.hover("p.go", 4), &["IMULQ", "mine.rules:6]", "Rules with mistakes are left out", "mine.rules:3:"]);
    let own = json!({"uri": uri(&editor.path("rules/mine.rules")), "range": {"start": position((5, 0)), "end": position((5, 0))}});
    assert!(editor.definitions(4, 38).as_array().unwrap().contains(&own));
    assert_eq!(editor.definitions(4, 36), Value::Null, "a name is gopls's to answer for");
}

#[test]
fn a_selection_rule_leaves_the_generic_passes_alone() {
    let mut editor = editor("rules/amd64-mine.rules", "\n");
    editor.reruns();
    editor.set_line("rules/amd64-mine.rules", 0, "(And x y) => (Or x y)");
    assert_eq!(editor.reruns(), [0, 2]);
    shows(&editor.hover("p.go", 3), &[" ORQ"]);
    shows(&editor.client.assembly(&editor.path("p.go"), "arm64", Some(3)).unwrap().to_string(), &["AND R"]);
}

#[test]
fn an_instruction_leads_to_the_text_of_a_built_in_rule() {
    let mut editor = Editor::with(&[("p.go", SOURCE)], json!({}));
    let found = editor.definitions(2, 35)[0].take();
    let text = std::fs::read_to_string(found["uri"].as_str().unwrap().strip_prefix("file://").unwrap()).unwrap();
    shows(text.lines().nth(found["range"]["start"]["line"].as_u64().unwrap() as usize).unwrap(), &["Xor"]);
}

fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return ["a", "b"][random.usize(..2)].into();
    }
    let left = expression(random, depth - 1);
    match random.bool() {
        true => {
            format!("({left} {} {})", ["+", "-", "*", "&", "|", "^"][random.usize(..6)], expression(random, depth - 1))
        }
        false => format!("({left} {} {})", ["+", "*", "/", "%", "&", "<<", ">>"][random.usize(..7)], random.u32(1..17)),
    }
}

#[test]
fn random_edits_of_a_whole_file_give_what_a_new_server_does() {
    let mut random = fastrand::Rng::with_seed(7);
    let function = |number| format!("func f{number}(a, b uint32) uint32 {{ return {} }}\n", expression(&mut random, 3));
    let source = format!("package p\n{}", (0..60).map(function).collect::<String>());
    let rules = built_in("lower/opt/src/generic.rules");
    let files = [("p.go", source.as_str()), ("rules/generic.rules", &rules)];
    let mut live = Editor::with(&files, json!({"rules": "rules"}));
    let mut lines: Vec<&str> = rules.lines().collect();
    let (mut listings, continues) = (Vec::new(), |line: &&str| line.starts_with(' '));
    for _ in 0..12 {
        for _ in 0..15 {
            let line = random.usize(..lines.len());
            if lines[line].starts_with('(') && lines[line].contains("=>") && !lines.get(line + 1).is_some_and(continues)
            {
                live.client.edit(&live.path(files[1].0), [(line, 0), (line + 1, 0)], "").unwrap();
                lines.remove(line);
            }
        }
        live.project.write("copy/generic.rules", lines.join("\n"));
        let fresh = finish(live.project.command("asm --json --target amd64 p.go").env("INGOT_RULES", "copy"));
        let code = |functions: Vec<Value>| functions.iter().map(|it| it["code"].to_string()).collect::<Vec<_>>();
        // Without some rules, a function may have no code on either side.
        let fresh = code(fresh.json_lines());
        let edited = live.client.assembly(&live.path("p.go"), "amd64", None).unwrap();
        assert_eq!(code(edited.as_array().unwrap().clone()), fresh);
        listings.push(fresh);
    }
    assert_ne!(listings.first(), listings.last(), "no edit changed any code");
}

#[test]
fn a_rule_file_has_diagnostics_and_counterexamples() {
    let mut editor = editor("rules/mine.rules", "// 😀\r\n\r\n(Sub (Or x y) (And x y)) => (Xor x y)\r\n");
    assert_eq!(editor.problems(), "");
    editor.set_line("rules/mine.rules", 1, "(Add x y) => (Nope x)\r\n(Add x y) => q");
    let found = editor.client.diagnostics().unwrap();
    assert_eq!(found[0]["range"], json!({"start": position((1, 14)), "end": position((1, 18))}));
    shows(&found.to_string(), &["no operation is named Nope", "q is not defined"]);

    for (rule, verdict) in [
        ("(Add x y) => (Or x y)", &["changes results: (Add <", "but the rule makes it (Or <"][..]),
        ("(SDiv x C(2)) => (SShr x C(1))", &["changes results: (SDiv <", " -"]),
        ("(FAdd x C(0)) => x", &["changes results: (FAdd <F", "-0.0"]),
        ("(Eq <Bool> x:<I64> C(123456789)) => C(0)", &["123456789", "is true, but the rule makes it false"]),
        ("(Shl x n) => (ShlBounded x n)", &["which is undefined"]),
        ("(ZExt x) => x", &["not well typed"]),
        ("(Store p x mem) => x", &["ill-typed"]),
    ] {
        editor.client.edit(&editor.path("rules/mine.rules"), [(0, 0), (9, 0)], rule).unwrap();
        shows(&editor.problems(), verdict);
    }
}

#[test]
fn rules_that_loop_or_make_a_pass_panic_stop_only_their_functions() {
    let mut editor = editor("rules/amd64-mine.rules", "\n");
    shows(&editor.hover("p.go", 2), &["XORQ"]);
    for (rule, fault) in [
        ("(Xor x y) => (Xor y x)", "never settle: amd64-mine.rules:1"),
        ("(Xor x y) => (Pick [3] x)", "internal error"),
    ] {
        editor.set_line("rules/amd64-mine.rules", 0, rule);
        shows(&editor.hover("p.go", 2), &["stale", fault, "XORQ"]);
        shows(&editor.hover("p.go", 3), &["ANDQ", "!stale"]);
    }
    editor.set_line("rules/amd64-mine.rules", 0, "");
    shows(&editor.hover("p.go", 2), &["XORQ", "!stale"]);
}

#[test]
fn the_flag_puts_rules_over_the_built_in_ones_and_reports_what_is_wrong_with_them() {
    let replaced = built_in("targets/arch/amd64/src/amd64.rules").replacen("\n(", "\n(And x y) => (Sub x y)\n(", 1);
    let project = Project::module(&[
        ("p.go", SOURCE),
        ("whole/amd64.rules", &replaced),
        ("extra/mine.rules", "(Xor x y) => (Or x y)\n"),
        ("wrong/arm64-mine.rules", "\n(Xor x y) => (EOR x z)\n"),
    ]);
    project.ingot("asm --target amd64 --func Both --rules whole").expect(0, &["SUBQ"]);
    project
        .ingot("asm --target amd64 --rules whole --rules extra")
        .expect(0, &[" ORQ", "mine.rules:1", "changes results"]);
    project.ingot("asm --rules wrong").expect(2, &["arm64-mine.rules:2:21", "z is not defined"]);
    project.ingot("asm --rules absent").expect(2, &["cannot read the rules in absent"]);

    let mut command = ingot();
    command.arg("--rules").arg(project.path("extra"));
    let mut editor = Editor::start(project, command, json!({}), json!({}));
    editor.open("p.go");
    shows(&editor.hover("p.go", 2), &[" ORQ"]);
}
