use ingot_syntax::{LineMap, outline};

use crate::error_lines;

fn chunks(source: &str) -> Vec<&str> {
    let chunks = outline(source.as_bytes()).chunks;
    chunks.iter().map(|chunk| &source[chunk.range.start as usize..chunk.range.end as usize]).collect()
}

#[test]
fn chunks_have_kinds_and_names() {
    let source = "\u{feff}package p\r\nimport (f \"fmt\"; . \"os\")\r\nconst (\r\na = 1\r\n)\r\nvar é, c int\r\n\
                  func (l *List[K, V]) Push() {}\r\ntype T struct{}; func F() {}";
    let outline = outline(source.as_bytes());
    let chunks = outline.chunks.iter();
    let described = chunks.map(|c| format!("{:?} {} {} {}", c.kind, c.receiver.unwrap_or_default(), c.name, c.grouped));
    assert_eq!(
        described.collect::<Vec<_>>(),
        ["Const  a true", "Var  é true", "Method List Push false", "Type  T false", "Func  F false"]
    );
    assert_eq!(outline.imports.iter().map(|import| import.path.as_str()).collect::<Vec<_>>(), ["fmt", "os"]);
    assert_eq!(error_lines(source.as_bytes()), []);
}

#[test]
fn a_chunk_holds_its_directives_but_no_other_comments() {
    let source =
        "package p\n// about\n//go:noinline\nfunc f() { _ = \"}\" + `\nfunc g` /* } */ } // after\nvar x = 1.\n";
    assert_eq!(chunks(source), ["//go:noinline\nfunc f() { _ = \"}\" + `\nfunc g` /* } */ }", "var x = 1."]);
}

#[test]
fn an_unclosed_brace_spares_the_rest_of_the_file() {
    let source = "package p\nfunc f() {\n\tif x {\n}\n\nvar v int\nfunc (T) m() {}\nvar w =\nfunc g() {}\n";
    assert_eq!(chunks(source), ["func f() {\n\tif x {\n}", "var v int", "func (T) m() {}", "var w =", "func g() {}"]);
}

#[test]
fn keywords_at_column_zero_may_stand_inside_valid_code() {
    let body = "func f() {\nvar x int\ntype T int\nfunc () {}()\n}";
    assert_eq!(chunks(&format!("package p\n{body}\nvar g =\nfunc () {{}}")), [body, "var g =\nfunc () {}"]);
}

#[test]
fn line_directives_rename_what_follows() {
    let source = "package p\n//line a.go:10\nvar x,\ny /*line :7:1*/, z int\n";
    let lines = LineMap::new(source.as_bytes(), &outline(source.as_bytes()).line_directives);
    let at = |text| lines.adjusted(source.find(text).unwrap() as u32);
    let file = Some("a.go".into());
    assert_eq!([at("package"), at("x,"), at("y "), at("z ")], [(None, 1), (file, 10), (file, 11), (file, 7)]);
}

#[test]
fn a_build_line_implies_the_least_version_that_satisfies_it() {
    let version = |line| outline(format!("//go:build {line}\n\npackage p").as_bytes()).build_version;
    assert_eq!(version("linux && go1.21"), Some(21));
    assert_eq!(version("(go1.22 && amd64) || go1.23"), Some(22));
    assert_eq!(version("go1.22 || linux"), None);
    assert_eq!(version("!(!go1.20 || arm)"), Some(20));
}

#[test]
fn forbidden_bytes_and_misplaced_directives_are_reported() {
    assert_eq!(error_lines(b"package p\n// \xff\n// \0\n// \xef\xbb\xbf\n"), [2, 3, 4]);
    assert_eq!(
        error_lines(b"package p\n//go:noinline\nvar x int //go:embed a\n//line a:0\n//go:nosplit\n"),
        [2, 3, 4, 5]
    );
}
