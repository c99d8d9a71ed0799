//! `ingot prove`, and proofs in the editor.

use serde_json::json;

use crate::editing::{Editor, shows};
use crate::support::{Project, finish, ingot};

const SURROGATE: &str = "(Eq (And <I32> x C(m)) C(k)) && m == 0xFC00 && k == 0xD800\n    \
                         => (Eq (UShrBounded x C(10)) (Const <I32> [0x36]))\n";
const NEGATION: &str = "(SLt (Neg x) z:(Const [0])) => (SLt z x)\n";
const RIGHT: &str = "(Sub (Or x y) (And x y)) => (Xor x y)\n";

#[test]
fn wrong_rules_are_refuted_with_a_confirmed_counterexample() {
    let right = format!("\u{feff}// 😀\r\n{}", RIGHT.replace('\n', "\r\n"));
    let files = [("wrong/mine.rules", SURROGATE), ("wrong/arm64-mine.rules", NEGATION), ("right/a b.rules", &right)];
    let project = Project::loose(&files);
    project.ingot("prove --rules right").expect(0, &["1 rule: 1 proved, 0 refuted"]);
    project.ingot("prove --rules wrong --rules right").expect(
        1,
        &[
            "wrong/mine.rules:1:1",
            "confirmed by the interpreter",
            "confirmed by running",
            "3 rules: 1 proved, 2 refuted",
        ],
    );
    let lines = project.ingot("prove --json --rules wrong --target amd64").expect(1, &[]).json_lines();
    assert_eq!([&lines[0]["status"], &lines[0]["counterexample"]["confirmedBy"]], ["refuted", "interpreter"]);
    assert_eq!(lines.last(), Some(&json!({"rules": 1, "proved": 0, "refuted": 1, "unproved": 0})));
}

#[test]
fn what_cannot_be_proved_at_all_is_an_error_of_set_up() {
    let project = Project::loose(&[
        ("right/mine.rules", RIGHT),
        ("wrong/mine.rules", "(Add x y) => (Or x y)\n"),
        ("class/arm64-mine.rules", "\n(Add <I64> x y) => (FADD x y)\n"),
        ("none/notes.txt", ""),
    ]);
    project.ingot("prove --rules class").expect(2, &["arm64-mine.rules:2:", "ill-typed", "FADD"]);
    project.write("p.go", "package p\n");
    project.write("memory/mine.rules", "(Store p x mem) => mem\n");
    project.ingot("asm --rules memory p.go").expect(0, &["not tested by samples"]);
    project.ingot("prove --rules none").expect(2, &["no rules"]);
    let with_solver =
        |solver, rules| finish(project.command(&format!("prove --rules {rules}")).env("INGOT_Z3", solver));
    with_solver("", "right").expect(2, &["0 proved", "there is no solver"]);
    with_solver("", "wrong").expect(1, &["1 refuted", "there is no solver"]);
    with_solver("./absent", "right").expect(2, &["z3 does not work"]);
    project.write_program(
        "liar",
        "#!/bin/sh\nwhile read -r line; do case $line in *echo*) echo unsat; echo end of the answer; esac; done",
    );
    with_solver("./liar", "right").expect(2, &["wrong answers"]);
}

impl Editor {
    /// Asks until the proofs have ended.
    fn once_proved(&mut self, mut ask: impl FnMut(&mut Self) -> String) -> String {
        let mut answers =
            std::iter::repeat_with(|| ask(self)).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(50)));
        answers.by_ref().take(6000).find(|text| !text.contains("being proved")).expect("the proofs end")
    }
}

#[test]
fn the_editor_shows_each_rules_verdict() {
    let source = "package p\n\nfunc F(a, b int) int { return a | b - a&b }\n";
    let rules = format!("{RIGHT}{SURROGATE}(Add x C(c)) && c > 5 && c < 3 => x\n");
    let files = [("p.go", source), ("rules/mine.rules", &rules), ("rules/arm64-mine.rules", NEGATION)];
    let mut editor = Editor::with(&files, json!({"rules": "rules"}));
    let lenses = editor.once_proved(|editor| editor.lenses("rules/mine.rules"));
    shows(&format!("^{lenses}"), &["^proved", "refuted", "never applies"]);
    shows(&editor.once_proved(|editor| editor.hover("p.go", 2)), &["XORQ", "mine.rules:1", "(proved)", "!refuted"]);

    editor.once_proved(|editor| editor.lenses("rules/arm64-mine.rules"));
    editor.set_line("rules/arm64-mine.rules", 1, "// The verdict is known by now.");
    shows(&editor.problems(), &["this rule is refuted: (SLt <Bool> (Neg"]);
}

#[test]
fn without_a_solver_the_editor_says_so() {
    let mut command = ingot();
    command.env("INGOT_Z3", "");
    let project = Project::module(&[("rules/mine.rules", RIGHT)]);
    let mut editor = Editor::start(project, command, json!({}), json!({"rules": "rules"}));
    editor.open("rules/mine.rules");
    shows(&editor.once_proved(|editor| editor.lenses("rules/mine.rules")), &["unproved: no solver"]);
}
