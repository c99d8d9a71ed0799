use ingot_syntax::{Decl, Expr, Literal, Node, NodeId, Parsed, Pragmas, Spec, parse};

use crate::error_lines;

fn first_spec(parsed: &Parsed) -> Spec {
    assert_eq!(parsed.errors, []);
    let Decl::Specs(specs) = parsed.tree.decl else { panic!("not a group of specs") };
    parsed.tree.spec(parsed.tree[specs][0])
}

#[test]
fn comments_and_blank_lines_leave_the_tree_equal() {
    let plain = parse(b"func f(a int) string { if a > 0 { return `x` }; return \"y\" }");
    let spaced = parse(b"func f(a int) string { // why\n\n if a /* b */ > 0 {\n return `x`\n }\n return \"y\"\n}");
    assert_eq!(plain.tree, spaced.tree);
    assert_ne!(plain.source_map, spaced.source_map);
}

#[test]
fn anchors_are_operators_and_precedence_shapes_the_tree() {
    let text = "var _ = a + b*c[i] - f(x)";
    let Parsed { tree, source_map, .. } = parse(text.as_bytes());
    let nodes = (0..tree.node_count() as u32).map(NodeId);
    let compound = nodes.filter(|&node| matches!(tree.node(node), Node::Expr(expr) if !matches!(expr, Expr::Name(_))));
    let describe = |node| {
        let range = source_map.range(node);
        (text.as_bytes()[source_map.anchor(node) as usize] as char, &text[range.start as usize..range.end as usize])
    };
    assert_eq!(
        compound.map(describe).collect::<Vec<_>>(),
        [('[', "c[i]"), ('*', "b*c[i]"), ('+', "a + b*c[i]"), ('(', "f(x)"), ('-', "a + b*c[i] - f(x)")]
    );
}

#[test]
fn type_parameters_are_told_from_array_lengths() {
    let generic = ["[P any]", "[P *C,]", "[P *[]int]", "[P, Q ~int | string]", "[P []E]", "[P *C | ~int]"];
    for brackets in generic.into_iter().chain(["[N]", "[P * C]", "[f(x)]", "[p.N + 1]", "[]"]) {
        let spec = first_spec(&parse(format!("type T{brackets} int").as_bytes()));
        let is_generic = matches!(spec, Spec::Type { type_params, .. } if !type_params.is_empty());
        assert_eq!(is_generic, generic.contains(&brackets), "{brackets}");
    }
}

#[test]
fn literals_are_decoded() {
    let parsed =
        parse(br#"var _ = 0x_ff, 0o17, 017, 0b11, '\377', '\u00e9', "a\n\x41\u00e9", 1_0.5E3, 18446744073709551616"#);
    let Spec::Var { values, .. } = first_spec(&parsed) else { panic!("not a variable") };
    let spell = |&node| match parsed.tree.expr(node) {
        Expr::Literal(Literal::Int(value)) => value.to_string(),
        Expr::Literal(Literal::Rune(value)) => value.to_string(),
        Expr::Literal(Literal::String(text) | Literal::Float(text) | Literal::BigInt(text)) => {
            String::from_utf8_lossy(&parsed.tree[text]).into()
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(
        parsed.tree[values].iter().map(spell).collect::<Vec<_>>(),
        ["255", "15", "15", "3", "255", "233", "a\nAé", "10.5e3", "18446744073709551616"]
    );
}

#[test]
fn malformed_literals_are_errors_that_leave_the_tree_whole() {
    for literal in ["08", "0x", "1__0", "1_", "1e", "0x1.8", "0b1.0", "''", "'ab'", r"'\400'", r#""\q""#, r#""\ud800""#]
    {
        let parsed = parse(format!("var _ = {literal}").as_bytes());
        assert_eq!((parsed.errors.len(), parsed.tree.broken), (1, false), "{literal}");
    }
}

#[test]
fn directives_attach_to_their_declaration() {
    let func = parse(b"//go:noinline\n//go:nosplit\nfunc f() {}").tree.func().unwrap();
    assert_eq!(func.pragmas, Pragmas::NOINLINE | Pragmas::NOSPLIT);
    assert_eq!(parse(b"//go:embed a \"b c\"\nvar s string").tree.embeds[0].patterns, ["a", "b c"]);
}

#[test]
fn parsing_resumes_after_an_error() {
    assert_eq!(
        error_lines(b"package p\nfunc f() {\n\ta b\n\tok()\n\tif x := 1 {\n\t}\n}\nx := 2\nvar y int\n"),
        [3, 5, 8]
    );
}
