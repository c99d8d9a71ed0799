//! What counts as an assertion, what it applies to, and what is refused.

use std::process::Command;

use ingot_check::{Expect, scan};

/// Each check as `line platforms source-text`.
fn checks(text: &str) -> Vec<String> {
    let found = scan(text);
    assert_eq!(found.errors, []);
    let describe = |check: &ingot_check::Check| {
        let platforms: Vec<_> = check.platforms.iter().map(ToString::to_string).collect();
        let line = check.subject.map_or(0, |subject| subject.line);
        format!("{line} {} {}", platforms.join(","), &text[check.range.clone()])
    };
    found.checks.iter().map(describe).collect()
}

fn holds(comment: &str, instructions: &[&str]) -> bool {
    let found = scan(&format!("x // arm64:{comment}"));
    assert!(found.errors.is_empty() && !found.checks.is_empty());
    found.checks.iter().all(|check| check.evaluate(instructions).is_ok())
}

#[test]
fn a_comment_applies_to_its_own_line_or_the_next_with_code() {
    let text = "\u{feff}// s390x:\"A\"\r\n\r\n// prose\r\nx := 1 // s390x:`B`\r\n/* s390x:\"C\"\n*/ y\n// s390x:\"D\"";
    assert_eq!(checks(text), ["4 s390x \"A\"", "4 s390x `B`", "6 s390x \"C\"", "0 s390x \"D\""]);
}

#[test]
fn strings_hold_no_comments() {
    let text =
        "a := \"// s390x:`A`\\\"\" + '\"'\nb := `\n// s390x:\"B\"\n` // s390x:\"C\"\nc := \"half\n// s390x:\"D\"\nd";
    assert_eq!(checks(text), ["4 s390x \"C\"", "7 s390x \"D\""]);
}

#[test]
fn names_expand_to_variants() {
    let platforms = |name: &str| checks(&format!("x // {name}:`A`"))[0].split(' ').nth(1).unwrap().to_owned();
    assert_eq!(platforms("arm64"), "arm64/v8.0,arm64/v8.1");
    assert_eq!(platforms("linux/amd64/v3"), "amd64/v3");
    assert_eq!(platforms("amd64/v1,amd64/v2"), "amd64/v1,amd64/v2");
    assert_eq!(platforms("ppc64x/power9"), "ppc64/power9,ppc64le/power9");
    assert_eq!(platforms("plan9/386/"), "plan9/386/softfloat,plan9/386/sse2");
    assert_eq!(platforms("wasm"), "js/wasm");
}

#[test]
fn commas_spaces_and_line_breaks_separate_checks() {
    let text = "// s390x:\"A\",-\"B\" 2`C`, loong64 : \"D\",\n// \"E\" (a \"remark\")\nx";
    assert_eq!(checks(text), ["3 s390x \"A\"", "3 s390x -\"B\"", "3 s390x 2`C`", "3 loong64 \"D\"", "3 loong64 \"E\""]);
    assert_eq!(scan(text).checks[2].expect, Expect::Exactly(2));
}

#[test]
fn prose_is_left_alone() {
    for prose in [
        "note: \"x\"",
        "was: \"x\"",
        "384: \"P-384\"",
        "int64: `x`",
        "arm64: this is slow",
        "as on amd64:",
        "see https://example.com/a/b: \"x\"",
        "\"quoted\" é",
    ] {
        assert_eq!(checks(&format!("x // {prose}")), [""; 0], "{prose}");
    }
}

#[test]
fn slips_are_errors_at_their_place() {
    for (comment, place, cause) in [
        ("arm46:\"ADD\"", "arm46", "did you mean `arm64`"),
        ("AMD64:\"ADD\"", "AMD64", "did you mean `amd64`"),
        ("aarch64:\"ADD\"", "aarch64", "did you mean `arm64`"),
        ("amd64/v5:\"ADD\"", "amd64/v5", "unknown variant `v5`"),
        ("linxu/amd64/v1:\"ADD\"", "linxu/amd64/v1", "unknown operating system"),
        ("arm64 \"ADD\"", "arm64", "colon"),
        ("arm64:ADD", "ADD", "expected a pattern"),
        ("arm64: 'ADD'", "'ADD'", "expected a pattern"),
        ("arm64:\"ADD", "\"ADD", "never closed"),
        ("arm64:\"\"", "\"\"", "empty"),
        ("arm64:\"ADD(\"", "\"ADD(\"", "bad regexp"),
        ("arm64:\"ADD \\$1\"", "\"ADD \\$1\"", "double the backslash"),
        ("arm64:0\"ADD\"", "0\"ADD\"", "cannot stand before"),
        ("arm64:-2\"ADD\"", "-2\"ADD\"", "cannot stand before"),
        ("arm64:99999999999\"ADD\"", "99999999999\"ADD\"", "cannot stand before"),
        ("arm64:\"ADD\" - \"SUB\"", "- \"SUB\"", "cannot stand before"),
        ("arm64:\"ADD\",SUB", "SUB", "another check"),
        ("arm64:\"ADD\" -SUB", "-SUB", "another check"),
        ("arm64:\"ADD\"; \"SUB\"", "; \"SUB\"", "another check"),
        ("arm64:\"ADD\" other:\"SUB\"", "other:\"SUB\"", "another check"),
    ] {
        let text = format!("x // {comment}");
        let errors = scan(&text).errors;
        assert_eq!(errors.len(), 1, "{comment}: {errors:?}");
        assert_eq!(&text[errors[0].range.clone()], place);
        assert!(errors[0].message.contains(cause), "{comment}: {}", errors[0].message);
    }
}

#[test]
fn checks_count_matches_from_the_start() {
    let line = ["ADDS R1, R0, R0", "ADC\tZR, ZR, R1", "FADDD F0, F1, F0"];
    assert!(holds(r#""ADDS","ADC",-"ADD\t""#, &line));
    assert!(holds(r#""ADDS\tR1" `ADDS\tR1` "ADC ZR" 2"AD" 3".*AD" -"X|DD""#, &line));
    assert!(!holds(r#""ADDS",-"ADC""#, &line));
    assert!(!holds(r#""SUB""#, &line));
    assert!(!holds(r#""X*""#, &line));
    let failure = scan("x // arm64:1\"AD\"").checks[0].evaluate(line).unwrap_err();
    assert_eq!(failure.to_string(), "2 instructions match `AD`, but exactly 1 should");
}

#[test]
fn any_text_scans_without_a_panic() {
    let pieces = ["//", "/*", "*/", "\n", "\"", "`", "'", "\\", "arm64", ":", ",", "-", "2", " ", "é", "/", "(", "x"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let found = scan(&text);
        let mut ranges = found.checks.iter().map(|check| &check.range).chain(found.errors.iter().map(|e| &e.range));
        assert!(ranges.all(|range| text.get(range.clone()).is_some()), "{text:?}");
    }
}

/// Go's own suite has a few slips that its harness passes over. Every other pattern must become a check.
#[test]
fn gos_codegen_suite_is_understood() {
    let goroot = Command::new("go").args(["env", "GOROOT"]).output().expect("go is on PATH").stdout;
    let suite = format!("{}/test/codegen", String::from_utf8(goroot).unwrap().trim());
    let (mut checks, mut errors) = (0, Vec::new());
    for path in std::fs::read_dir(suite).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "go") {
            let text = std::fs::read_to_string(&path).unwrap();
            let found = scan(&text);
            assert!(found.checks.iter().all(|check| check.subject.is_some()), "{path:?}");
            checks += found.checks.len();
            errors.extend(found.errors.iter().map(|e| format!("{path:?} {}: {}", &text[e.range.clone()], e.message)));
        }
    }
    println!("{}", errors.join("\n"));
    assert!(checks > 7000 && errors.len() < 40, "{checks} checks, {} errors", errors.len());
}
