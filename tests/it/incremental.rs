//! What an edit makes the compiler do again, and that the result is always that of a clean compile.

use std::collections::BTreeMap;

use ingot_db::{Database, Diagnostic, Listing, Options, Setup, Target, on_deep_stack};

use crate::support::{Project, TARGETS};

/// A package in one file that exists only as unsaved text.
struct Editor {
    project: Project,
    db: Database,
    target: Target,
    text: String,
}

impl Editor {
    fn open(target: &str, text: &str) -> Self {
        let target = target.parse().unwrap();
        let mut editor = Self { project: Project::loose(&[]), db: database(true), target, text: String::new() };
        editor.set(text.into());
        editor
    }

    /// Gives what each stage worked on.
    fn set(&mut self, text: String) -> BTreeMap<&'static str, Vec<&'static str>> {
        self.db.take_runs();
        self.text = text;
        self.db.set_text(&self.project.path("p.go"), self.text.as_bytes().into());
        let edited = self.compile(self.db.clone());
        self.project.write("p.go", &self.text);
        assert_eq!(edited, self.compile(database(false)), "an edit differs from a clean compile of:\n{}", self.text);
        self.db.take_runs()
    }

    fn compile(&self, db: Database) -> (Vec<Listing>, Vec<Diagnostic>) {
        let setup = Setup { target: self.target, tags: Vec::new(), folder: self.project.path("") };
        on_deep_stack(move || db.list(&db.units(&setup, &["p.go".into()]).unwrap()[0], None))
    }

    #[track_caller]
    fn replace(&mut self, old: &str, new: &str) -> Rerun {
        assert!(self.text.contains(old));
        let runs = self.set(self.text.replacen(old, new, 1));
        assert_eq!(self.compile(self.db.clone()).1, []);
        let names = |stage| runs[stage].iter().map(|name| name.rsplit('.').next().unwrap()).collect();
        Rerun { parsed: names("parse"), checked: names("check"), lowered: names("ssa"), encoded: names("encode") }
    }
}

/// The declarations that each stage worked on after an edit.
#[derive(PartialEq, Debug, Default)]
struct Rerun {
    parsed: Vec<&'static str>,
    checked: Vec<&'static str>,
    lowered: Vec<&'static str>,
    encoded: Vec<&'static str>,
}

fn only(name: &'static str) -> Rerun {
    Rerun { parsed: vec![name], checked: vec![name], lowered: vec![name], encoded: vec![name] }
}

fn database(editable: bool) -> Database {
    Database::new(Options { editable, verify: true, without_go: true })
}

const SHOP: &str = "package p

const limit = 10

type item struct {
	price int32
	count int
}

//go:noinline
func rate() int { return 3 }

func fee() int { return 5 }

//go:noinline
func weigh(it *item) int { return it.count }

func cost(n int) int { return n * int(rate()) }

func total(n int) int { return n + fee() }

func capped(n int) bool { return n < limit }

func local(n int) int { return weigh(&item{count: n}) }

func bystander(a, b int) int { return a ^ b }

var kept *item
";

fn on_each_target(old: &str, new: &str) -> Rerun {
    let [first, second] = TARGETS.map(|target| Editor::open(target, SHOP).replace(old, new));
    assert_eq!(first, second);
    first
}

#[test]
fn another_target_parses_nothing_again() {
    let mut editor = Editor::open("amd64/v1", SHOP);
    let first = editor.db.executed();
    assert!(first["parse"] > 0 && first["encode"] > 0);
    for (target, count) in Target::all().zip(1..) {
        editor.target = target;
        assert_eq!(editor.compile(editor.db.clone()).1, []);
        let runs = editor.db.executed();
        assert_eq!([runs["parse"], runs["encode"]], [first["parse"], count * first["encode"]], "on {target}");
    }
}

#[test]
fn a_body_edit_spares_callers() {
    assert_eq!(on_each_target("return 3", "return 4"), only("rate"));
}

#[test]
fn a_signature_edit_reaches_callers_only() {
    let both = || vec!["cost", "rate"];
    let expected = Rerun { checked: both(), lowered: both(), encoded: both(), ..only("rate") };
    assert_eq!(on_each_target("rate() int", "rate() int32"), expected);
}

#[test]
fn a_constant_edit_reaches_its_users_only() {
    let expected = Rerun { parsed: vec!["limit"], checked: vec!["capped", "limit"], ..only("capped") };
    assert_eq!(on_each_target("limit = 10", "limit = 11"), expected);
}

#[test]
fn a_layout_edit_reaches_the_users_of_the_struct_only() {
    let Rerun { parsed, lowered, encoded, .. } = on_each_target("price int32", "price [4]int32");
    assert_eq!(parsed, ["item"]);
    assert_eq!([lowered, encoded], [["local", "weigh"]; 2]);
}

#[test]
fn an_inlined_callee_is_recompiled_with_its_caller_which_is_not_checked_again() {
    assert_eq!(on_each_target("return 5", "return 6"), Rerun { encoded: vec!["fee", "total"], ..only("fee") });
}

#[test]
fn a_changed_escape_summary_reaches_callers() {
    assert_eq!(on_each_target("return it.count", "return it.count + 1"), only("weigh"));
    assert_eq!(
        on_each_target("return it.count", "kept = it; return it.count"),
        Rerun { encoded: vec!["local", "weigh"], ..only("weigh") }
    );
}

#[test]
fn a_comment_recompiles_nothing() {
    assert_eq!(
        on_each_target("{ return 5 }", "{\n\t// Why.\n\treturn 5 }"),
        Rerun { parsed: vec!["fee"], ..Rerun::default() }
    );
    assert_eq!(on_each_target("package p\n", "// Moves every line.\npackage p\n"), Rerun::default());
}

#[test]
fn a_new_function_disturbs_no_other() {
    assert_eq!(on_each_target("func fee", "func fresh() int { return 1 }\n\nfunc fee"), only("fresh"));
}

/// For each declaration, the forms that it may take. Some are wrong, and some make others wrong.
const FORMS: &[&[&str]] = &[
    &["const k = 3", "const k = 1 << 20", "const (\n\tj = iota\n\tk\n)", "const k = len(table)", "const k = k + 1"],
    &["var table [8]int", "var table [k]int", "var table = [8]int{1, 2, leaf(3)}"],
    &[
        "type node struct {\n\tnext *node\n\tv int\n}",
        "type node struct {\n\tpad [3]byte\n\tv int\n\tnext *node\n}",
        "type node struct {\n\tnext node\n\tv int\n}",
    ],
    &["var sink *node", "var sink = &node{}"],
    &[
        "func leaf(x int) int { return x + k }",
        "//go:noinline\nfunc leaf(x int) int { return x * k }",
        "func leaf(x int) int { return bits.OnesCount(uint(x)) }",
        "func leaf(x int) int {\n\treturn x +",
        "",
    ],
    &[
        "func even(n *node) int {\n\tif n == nil {\n\t\treturn 0\n\t}\n\treturn odd(n.next)\n}",
        "//go:noinline\nfunc even(n *node) int { return odd(n) + 1 }",
        "func even(n *node) int { return n.v }",
    ],
    &[
        "//go:noinline\nfunc odd(n *node) int { return even(n) + n.v }",
        "//go:noinline\nfunc odd(n *node) int {\n\tsink = n\n\treturn even(n)\n}",
        "func odd(n *node) int { return n.size() }",
    ],
    &["func (n *node) size() int { return leaf(n.v) }", "func (n node) size() int { return table[n.v] }"],
    &[
        "func pick[T any](a, b T) T { return a }",
        "//go:noinline\nfunc pick[T int | uint8](a, b T) T { return a + b }",
        "func pick[T any](a, b T) T {\n\tpick(&a, &b)\n\treturn b\n}",
    ],
    &[
        "func top(x int) int { return even(&node{v: x}) + pick(x, 2) }",
        "func top(x int) int {\n\tf := func() int { return leaf(x) }\n\treturn f() + int(pick[uint8](1, 2))\n}",
        "func top(x int) any {\n\ttype own struct{ n node }\n\treturn own{node{v: x}}\n}",
    ],
    &["func init() { table[0] = bits.Len(7) }", "func init() {}\n\nfunc init() { table[0] = bits.Len(k) }"],
    &["// A remark.", "/* A longer\nremark. */", "", "func leaf() {}"],
];

#[test]
fn random_edits_equal_a_clean_compile() {
    for (seed, target) in (0..4).zip(TARGETS.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut chosen: Vec<(usize, usize)> = (0..FORMS.len()).map(|declaration| (declaration, 0)).collect();
        let text = |chosen: &[(usize, usize)]| {
            let forms: Vec<&str> = chosen.iter().map(|&(declaration, form)| FORMS[declaration][form]).collect();
            format!("package p\n\nimport \"math/bits\"\n\n{}\n", forms.join("\n\n"))
        };
        let mut editor = Editor::open(target, &text(&chosen));
        let mut encoded = 0;
        for _ in 0..40 {
            let at = random.usize(..chosen.len());
            match random.u8(..8) {
                0 => chosen.swap(at, random.usize(..FORMS.len())),
                1 => chosen.iter_mut().for_each(|choice| choice.1 = choice.1.min(1)),
                _ => chosen[at].1 = random.usize(..FORMS[chosen[at].0].len()),
            }
            encoded += editor.set(text(&chosen))["encode"].len();
        }
        assert!(encoded > 20, "the edits should reach code generation");
    }
}
