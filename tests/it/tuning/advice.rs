//! What is said of checks and branches, and the fixes that are offered.

use std::path::Path;
use std::sync::Arc;

use ingot_db::{Database, MarkKind, Options, Unit, on_deep_stack};

use super::{go_source, module};
use crate::editing::shows;

fn explained(body: &str, line: u32, compiler: &str) -> String {
    module(body).ingot(&format!("explain p.go:{line} --target amd64 --compiler {compiler}")).expect(0, &[]).stdout
}

const TABLE: &str = "type H struct{ t []int }

func (h *H) at(j int) int { return h.t[j] }

func (h *H) last() int { n := len(h.t) - 1; return h.t[n] }

func Use(m *H, i int) int {
	return m.at(i+1)
}

func Last(m *H) int {
	return m.last()
}

func Each(h *H, visit func(int)) {
	for i := range h.t {
		visit(h.t[i])
	}
}

func Add(to, from []int) {
	for i := 0; i < len(from); i++ {
		to[i] += from[i]
	}
}";

#[test]
fn advice_speaks_in_the_callers_names_and_asks_for_nothing_that_is_stated() {
    for compiler in ["ingot", "gc"] {
        shows(&explained(TABLE, 5, compiler), &["on `h.t[j]`", "`j < len(h.t)`", "!local copy", "!This edit"]);
        shows(&explained(TABLE, 10, compiler), &["on `m.t[i+1]`", "`i+1 >= 0` and `i+1 < len(m.t)`", "!h.t"]);
        shows(&explained(TABLE, 14, compiler), &["on `m.t[last·n]`", "a variable of last's own"]);
        let each = explained(TABLE, 19, compiler);
        shows(
            &each,
            &["the loop states `i < len(h.t)`, but `h.t` is read from memory again", "!would go", "!This edit"],
        );
        shows(&explained(TABLE, 25, compiler), &["`i < len(to)` were known; `i >= 0` is", "`len(from) <= len(to)`"]);
    }
}

#[test]
fn a_fix_is_offered_only_where_it_changes_no_run_that_passed_the_check() {
    let offered = |code: &str| {
        let line = 3 + code.lines().position(|line| line.ends_with("// here")).unwrap() as u32;
        explained(code, line, "ingot").split_once("This edit").map(|it| it.1.to_owned()).unwrap_or_default()
    };
    let in_loop = |header: &str, body: &str| {
        offered(&format!("func F(a, b []int, n int, p *struct{{ s []int }}) {{\n\tfor {header} {{\n{body}\n\t}}\n}}"))
    };
    shows(&in_loop("i := range b", "a[i]++ // here"), &["+\taPart := a[:len(b):len(a)]", "+aPart[i]++"]);
    shows(&in_loop("i := 0; i < n; i++", "a[i]++ // here"), &["a[:max(n, 0):len(a)]", "i < len(aPart)"]);
    for (header, body) in [
        ("i := range b", "if b[i] > 0 {\na[i]++ // here\n}"),
        ("i := range b", "a[i]++ // here\nif b[i] > 0 { break }"),
        ("i := range b", "if b[i] > 0 { continue }\na[i]++ // here"),
        ("i := range b", "a[i]++ // here\na = append(a, 1)"),
        ("i := range b", "p.s[i]++ // here"),
        ("i := 1; i < n; i++", "a[i]++ // here"),
        ("i := 0; i < n; i++", "a[i]++ // here\nn--"),
    ] {
        assert_eq!(in_loop(header, body), "", "for {header} {{ {body} }}");
    }
    let straight = |body: &str| offered(&format!("func F(a []int, i int) (n int) {{\n{body}\n\treturn\n}}"));
    shows(&straight("\tn = a[0] // here\n\tn *= a[3]"), &["+\t_ = a[3]"]);
    shows(&straight("\tif i < len(a) {\n\t\tn = a[i] // here\n\t}"), &["+\tif uint(i) < uint(len(a)) {"]);
    for body in [
        "\tn = a[0] // here\n\tif n == 0 {\n\t\treturn\n\t}\n\tn *= a[3]",
        "\tn = a[0] // here\n\tif len(a) < 4 {\n\t\tF(nil, 0)\n\t}\n\tn *= a[3]",
        "\tn = a[0] // here\n\ta = a[:4]\n\tn *= a[3]",
        "\tif a[0] > 0 && a[3] > 0 { // here\n\t\tn++\n\t}",
        "\tif i < len(a) {\n\t\tn = 1\n\t\tif i&1 == 0 {\n\t\t\tn = a[i] // here\n\t\t}\n\t}",
    ] {
        assert_eq!(straight(body), "", "{body}");
    }
}

#[test]
fn branches_and_nil_checks_are_explained_and_claimed() {
    let project = module(
        "type Big struct {
	pad  [8192]byte
	last int
}

func F(p *Big, out *int, s []int, a, b int) int {
	// ingot:nobranch,nonilcheck
	if a < b {
		a = b
	}
	// ingot:nobranch,nonilcheck
	b = s[b] + *out
	// ingot:nobranch
	if b > 3 {
		*out = a
	}
	// ingot:nonilcheck
	return p.last
}",
    );
    let words = [
        "a branch remains",
        "writes memory",
        "a nil check remains for `p.last`",
        "within 4096 bytes",
        "4 passed, 2 failed",
    ];
    project.ingot("codegen-test --target amd64/v1").expect(1, &words);
    project.ingot("codegen-test --compiler both --target amd64/v1,arm64/v8.0").expect(1, &["16 passed, 8 failed"]);
    project.ingot("explain --json p.go:16").expect(0, &["\"kind\":\"branch\""]);
}

/// The checks that a line's own source spells.
fn checks_on(db: &Database, unit: &Unit, path: &Path, text: &[u8], offset: usize) -> (usize, Vec<String>) {
    let line = text[..offset].iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
    let listings = db.explain_file(unit, path, Some(line));
    let marks = listings.iter().flat_map(|it| &it.body.as_ref().unwrap_or_else(|errors| panic!("{errors:?}")).marks);
    let checks = marks.filter(|mark| mark.kind == MarkKind::BoundsCheck && mark.line == line);
    (listings.len(), checks.map(|mark| mark.message.clone()).collect())
}

#[test]
fn every_fix_in_the_standard_library_removes_its_check() {
    let test = || {
        let (mut db, mut taken) = (Database::new(Options { editable: true, ..Options::default() }), 0);
        let setup = ingot_db::Setup { target: "amd64".parse().unwrap(), tags: Vec::new(), folder: go_source() };
        for unit in db.units(&setup, &["std".into()]).unwrap() {
            let files = std::fs::read_dir(db.folder(&unit)).unwrap().map(|entry| entry.unwrap().path());
            for path in files.filter(|path| path.extension().is_some_and(|end| end == "go")) {
                let fixes = db.bounds_trial(&unit, &path, None).map(|trial| trial.run(|| true)).unwrap_or_default();
                let old: Arc<[u8]> = std::fs::read(&path).unwrap().into();
                for fix in &fixes {
                    db.set_text(&path, old.clone());
                    let (functions, before) = checks_on(&db, &unit, &path, &old, fix.offset);
                    let new = fix.applied_to(&old);
                    db.set_text(&path, new.clone().into());
                    let (still, after) = checks_on(&db, &unit, &path, &new, fix.moved(fix.offset));
                    assert!(
                        still == functions && after.len() < before.len(),
                        "{path:?}: {fix:?}: {before:?} became {after:?}"
                    );
                }
                fixes.first().inspect(|_| db.set_text(&path, old));
                taken += fixes.len();
            }
        }
        assert!(taken >= 200, "{taken}");
    };
    on_deep_stack(test);
}
