//! The readers that other crates use on pieces of Go: build constraints and string literals.

use ingot_syntax::{Constraint, string_literal};

fn holds(expression: &str) -> Option<bool> {
    Constraint::parse(expression).map(|constraint| constraint.holds(|tag| tag.starts_with("yes")))
}

#[test]
fn not_binds_closer_than_and_and_that_closer_than_or() {
    for expression in ["yes", "!no", "yes || no && no", "no && no || yes", "!yes || yes", "!(yes&&no)", "!(!yes.v2)"] {
        assert_eq!(holds(expression), Some(true), "{expression}");
    }
    for expression in ["no", "(yes || no) && no", "!no && no", "!(no || yes)", "yes && !yes || no"] {
        assert_eq!(holds(expression), Some(false), "{expression}");
    }
}

#[test]
fn a_malformed_constraint_is_refused() {
    for expression in ["", "a b", "a &&", "|| a", "a & b", "(a", "a)", "()", "!!a", "a!", "a, b", "é—"] {
        assert_eq!(holds(expression), None, "{expression}");
    }
}

#[test]
fn parentheses_nest_to_any_depth() {
    assert_eq!(holds(&format!("{}yes{}", "!(".repeat(100_001), ")".repeat(100_001))), Some(false));
}

#[test]
fn a_string_literal_has_a_length_and_a_value_or_a_wrong_escape() {
    let read = |text: &str| string_literal(text.as_bytes()).map(|literal| (literal.len, literal.value));
    assert_eq!(read(r#""a\"\x41\u00e9" rest"#), Some((15, Ok("a\"Aé".into()))));
    assert_eq!(read(r"`a\` rest"), Some((4, Ok(r"a\".into()))));
    assert_eq!(read(r#""a\d\q" rest"#), Some((7, Err(2))));
    assert_eq!(["", "a", "'a'", r#""a\""#, r#""\d"#, "`a"].map(read), [const { None }; 6]);
}
