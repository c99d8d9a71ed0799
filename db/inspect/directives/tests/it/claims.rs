//! Which comments are claims, which are errors, and which are prose.

use ingot_check::scan;

/// The claims of a comment, and then a `!` for each error.
fn read(comment: &str) -> String {
    let found = scan(&format!("{comment}\nx++\n"));
    let claims = found.claims.iter().map(|claim| claim.property.to_string());
    claims.chain(found.errors.iter().map(|_| "!".into())).collect::<Vec<_>>().join(" ")
}

#[test]
fn claims_stand_alone_in_lists_or_beside_checks() {
    for (comment, expected) in [
        ("//ingot:nobounds", "ingot:nobounds"),
        ("// ingot:nocall,nospill, noalloc inline", "ingot:nocall ingot:nospill ingot:noalloc ingot:inline"),
        ("// hot path; ingot:noalloc, or else", "ingot:noalloc"),
        ("// amd64:\"ADD\" ingot:nocall arm64:\"ADD\"", "ingot:nocall"),
        ("// ingot:nocall,amd64:\"ADD\"", "ingot:nocall"),
        ("/* ingot:inline */", "ingot:inline"),
        ("//gcassert:bce,inline", "gcassert:bce gcassert:inline"),
        ("// why //gcassert:noescape", "gcassert:noescape"),
    ] {
        assert_eq!(read(comment), expected, "{comment}");
    }
}

#[test]
fn a_slip_is_an_error() {
    let slips = [
        "ingot:nobound",
        "ingot:bce",
        "gcassert:noalloc",
        "ingot: noalloc",
        "Ingot:noalloc",
        "ignot:inline",
        "gcasert:bce",
    ];
    slips.iter().for_each(|slip| assert_eq!(read(&format!("// {slip}")), "!", "{slip}"));
    assert_eq!(read("// ingot:nocall,fast"), "ingot:nocall !");
    assert_eq!(read("// ingot:nocall noaloc"), "ingot:nocall !");
}

#[test]
fn prose_is_left_alone() {
    let prose = [
        "ingot: inline assembly is slow",
        "see `ingot:nobounds`",
        "the image ingot:latest",
        "as gcassert:bce does",
        "amd64:\".* ingot:inline\"",
    ];
    prose.iter().for_each(|prose| assert_eq!(read(&format!("// {prose}")), "", "{prose}"));
}
