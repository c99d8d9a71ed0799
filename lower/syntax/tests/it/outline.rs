use ingot_syntax::{LineMap, Outliner, outline};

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

#[test]
fn an_outline_that_follows_edits_equals_a_fresh_one() {
    const INSERTS: [&str; 18] = [
        "x",
        "\n",
        "{",
        "}",
        "(",
        ")",
        "\"",
        "`",
        "/*",
        "*/",
        "//",
        ";",
        "\nfunc g() {}\n",
        "\nvar (\n\ta = 1\n)\n",
        "\n//go:noinline\n",
        "\n//line a.go:7\n",
        "\n//go:linkname a b\n",
        "\nimport \"os\"\n",
    ];
    let declaration = |n: usize| match n % 4 {
        0 => format!(
            "// About.\nfunc f{n}(s []int) int {{\n\tif len(s) > {n} {{\n\t\treturn 1\n\t}}\n\treturn 0\n}}\n\n"
        ),
        1 => format!("//go:noinline\nfunc (t *T) m{n}() string {{ return `a\nfunc b` }}\n\n"),
        2 => format!("const (\n\tc{n} = iota\n\td{n}\n)\n\n"),
        _ => format!("type T{n} struct{{ a int }}; var v{n} = func() {{}}\n"),
    };
    let whole = format!("package p\n\nimport \"fmt\"\n\n{}", (0..60).map(declaration).collect::<String>()).into_bytes();
    let (mut random, mut outliner, mut text) = (fastrand::Rng::with_seed(1), Outliner::default(), whole.clone());
    for _ in 0..4000 {
        if random.u8(..3) == 0 {
            text.clone_from(&whole);
        }
        let at = random.usize(..=text.len());
        let end = text.len().min(at + [0, 0, 1, 9, 400][random.usize(..5)]);
        text.splice(at..end, INSERTS.get(random.usize(..=INSERTS.len())).unwrap_or(&"").bytes());
        assert!(outliner.outline(&text[..].into()) == outline(&text), "{}", String::from_utf8_lossy(&text));
    }
}
