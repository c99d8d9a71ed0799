//! `ingot explain`, and the forms of `ingot asm`: labels and origins, comparisons, the vendors' syntax, the page.

use std::process::Command;

use crate::support::{Project, finish};

const DOT: &str = "package p

func at(s []int, i int) int { return s[i] }

func Dot(a, b []int) (n int) {
	for i := range a {
		n += a[i] * at(b, i) // <b>&
	}
	return n
}

func Add(a, b int) int { return a + b }

func Unused[T any]() {}
";

fn dot() -> Project {
    Project::module(&[("p.go", DOT)])
}

#[test]
fn a_line_is_explained_with_its_rules_and_reasons() {
    let project = dot();
    let words = [
        "IMULQ",
        "amd64.rules:",
        ") => (IMUL",
        "inlined from p.at at p.go:3",
        "it would go if `i < len(b)` were known",
    ];
    project.ingot("explain --target amd64 p.go:7").expect(0, &words);
    project.ingot("explain p.go:12:3").expect(0, &["It has no bounds check, allocation or call, and no spill."]);
    let rows = project.ingot("explain --json --compiler both --target arm64 ./p.go:7").expect(0, &[]).json_lines();
    assert_eq!([&rows[0]["compiler"], &rows[1]["compiler"]], ["ingot", "gc"]);
    assert!(
        rows.iter().all(|row| row["marks"][0]["kind"] == "bounds-check" && row["marks"][0]["line"] == 7),
        "{rows:?}"
    );
    project
        .ingot("explain --compiler gc --target 386 p.go:7")
        .expect(0, &["386/sse2  p.go  [gc]", "a bounds check remains"]);

    for (place, error) in [
        ("p.go", "expected FILE.go:LINE"),
        ("p.go:99", "has no line 99"),
        ("q.go:1", "cannot read"),
        ("p.go:1", "no function"),
        ("p.go:14", "generic"),
    ] {
        project.ingot(&format!("explain {place}")).expect(2, &[error]);
    }
    project.write("p.go", DOT.replace("return n", "return m"));
    project.ingot("explain p.go:7").expect(1, &["undefined: m"]);
}

#[test]
fn every_jump_has_a_label_and_inlined_code_its_origin() {
    let project = dot();
    let own = ingot_db::Target::baselines().map(|target| ("ingot", target.to_string()));
    for (compiler, target) in own.chain(["amd64", "arm", "ppc64le", "riscv64", "s390x"].map(|name| ("gc", name.into())))
    {
        let run = project.ingot(&format!("asm --func Dot --compiler {compiler} --target {target}"));
        let listing = run.expect(0, &[" L1: ", " L2: ", "in p.at at p.go:3"]).stdout;
        let words: Vec<&str> = listing.split_whitespace().collect();
        for label in words.iter().filter_map(|word| word.strip_suffix(':')).filter(|word| word.starts_with('L')) {
            assert!(words.contains(&label), "nothing jumps to {label} in\n{listing}");
        }
    }
}

#[test]
fn native_syntax_is_the_vendors() {
    let project = dot();
    for compiler in ["ingot", "gc"] {
        let listed =
            |target: &str| project.ingot(&format!("asm --syntax native --compiler {compiler} --target {target}"));
        listed("amd64").expect(0, &["add rax, rbx", "call runtime.panicBounds", "jmp .L"]);
        listed("arm64").expect(0, &["add x0, x0, x1", "bl runtime.panicBounds", "\tb .L"]);
    }
    project.ingot("asm --syntax native --compiler gc --target s390x").expect(2, &["knows amd64 and arm64"]);
}

#[test]
fn targets_and_compilers_are_compared_line_by_line() {
    let project = dot();
    let printed =
        project.ingot("asm --func Add --target amd64 --diff arm64").expect(0, &["1 of 1 functions differ"]).stdout;
    assert!(
        printed.lines().any(|line| line.contains("ADDQ BX, AX") && line.ends_with("| ADD R1, R0, R0")),
        "{printed}"
    );
    project
        .ingot("asm --func Add --target amd64 --diff gc")
        .expect(0, &["0 of 1 functions differ between ingot amd64/v1 and gc amd64/v1"]);
    let row = project.ingot("asm --func Dot --target arm64 --diff gc --json").expect(0, &[]).json_lines().remove(0);
    assert_eq!(
        [&row["left"]["compiler"], &row["right"]["compiler"], &row["lines"][1]["source"]],
        ["ingot", "gc", "for i := range a {"]
    );
    project.ingot("asm --diff ingot").expect(2, &["both sides"]);
    project.ingot("asm --diff gc --compiler both").expect(2, &["one target and one compiler"]);
}

#[test]
fn the_working_tree_is_compared_with_a_revision_and_git_is_left_alone() {
    let project = Project::module(&[("sub/p.go", DOT)]);
    let git = |arguments: &str| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
        finish(command.args(arguments.split(' ')).current_dir(project.path(""))).expect(0, &[]).stdout
    };
    project.ingot("asm --diff HEAD ./sub").expect(2, &["`HEAD` is none of them"]);
    ["init", "add .", "commit -m first", "branch gc"].into_iter().for_each(|arguments| _ = git(arguments));
    let edited = DOT.replace("\tfor i", "\tb = b[:len(a)]\n\tfor i").replace("package p", "// Moved.\npackage p");
    project.write("sub/p.go", format!("{edited}\nfunc New() {{}}\n"));
    let status = git("status --porcelain");

    let words = ["2 of 4 functions differ", "at HEAD: none", "8  for i := range a {", "9  n += a[i]"];
    let printed = project.ingot("asm --target arm64 --diff HEAD ./sub").expect(0, &words).stdout;
    let loop_body = printed.split("9  n += a[i]").nth(1).unwrap();
    assert!(loop_body.lines().any(|line| line.contains("panicBounds") && line.ends_with('<')), "{printed}");
    let mut command = project.command("asm --func Add --compiler gc --diff git:gc");
    finish(command.arg(project.path("sub/p.go")).current_dir(project.path("sub")))
        .expect(0, &["0 of 1 functions differ"]);
    project.ingot("asm --diff nowhere ./sub").expect(2, &["`nowhere` is none of them"]);
    assert_eq!(git("status --porcelain"), status);
}

#[test]
fn the_page_stands_alone_and_gives_a_line_and_its_code_one_colour() {
    let page = dot()
        .ingot("asm --html --func Dot --target amd64 --compiler both")
        .expect(0, &["&lt;b&gt;&amp;", "<h3>gc for amd64/v1"])
        .stdout;
    assert!(!["<script", "src=", "<link", "url(", "<b>"].iter().any(|outside| page.contains(outside)), "{page}");
    let classes = |text: &str| -> Vec<&str> {
        page.split("<div class=\"").filter(|row| row.contains(text)).map(|row| row.split('"').next().unwrap()).collect()
    };
    // gc's, and one for each of ingot's copies of the loop's body.
    assert_eq!(classes("IMULQ"), vec![classes("n += a[i]")[0]; classes("IMULQ").len().max(2)]);
    assert_ne!(classes("n += a[i]"), classes("return n"));
    for anchor in page.split("href=\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(page.contains(&format!("id=\"{anchor}\"")), "{anchor}");
    }
}
