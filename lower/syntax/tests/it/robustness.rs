use ingot_syntax::{MAX_CHAIN, MAX_NESTING, parse};

use crate::error_lines;

const SAMPLE: &str = "//go:build go1.22\npackage p\nimport (\"a\"; b `c`)\n//go:embed \"x\"\nvar s, t = 'é', 0x1p-2i\n\
    type T[P *C | ~int, Q any] struct { a, b [3]P `t`; *q.E[P]; f func(...int) (x <-chan chan<- P) }\n\
    /*line f:1:2*/ func (r *T[P, Q]) m(i interface{ m(); int }) {\nL: for k := range r.a[1:2:3] { switch v := i.(type) {\n\
    case int: continue L\ndefault: go func() {}() } }\nif x := (T{a: {1}}); !x { select { case c <- 1: } } else {} }\n";

#[test]
fn mutated_and_truncated_sources_give_errors_inside_the_file() {
    assert_eq!(error_lines(SAMPLE.as_bytes()), []);
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut text = SAMPLE.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=text.len());
            match random.u8(..8) {
                0 => text.truncate(at),
                1 => text.insert(at, random.u8(..)),
                2..5 => drop(text.drain(at..text.len().min(at + random.usize(..6)))),
                _ => text.insert(at, SAMPLE.as_bytes()[random.usize(..SAMPLE.len())]),
            }
        }
        let line_count = text.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
        let lines = error_lines(&text);
        assert!(lines.iter().all(|&line| line <= line_count));
        refused += usize::from(!lines.is_empty());
    }
    assert!(refused > 10_000);
}

#[test]
fn nesting_is_limited_but_long_chains_are_not_nesting() {
    let is_refused = |text: String| {
        let parser = std::thread::Builder::new().stack_size(256 << 20).spawn(move || parse(text.as_bytes()).errors);
        parser.unwrap().join().unwrap().iter().any(|error| error.message.contains("nests too deeply"))
    };
    let parens = |count: u32| format!("var _ = {}1{}", "(".repeat(count as usize), ")".repeat(count as usize));
    assert!(!is_refused(parens(MAX_NESTING - 1)));
    assert!(is_refused(parens(MAX_NESTING)));
    assert!(!is_refused(format!("var _ = 1{}", "+1".repeat(100_000))));
    assert!(!is_refused(format!("func f() {{ {} {{}} }}", "if x {} else ".repeat(100_000))));
    for opener in ["1+", "-^", "[]", "f(", "T{", "{", "func(){", "x.y().", "func(", "G["] {
        assert!(is_refused(format!("func f() {{ {}", opener.repeat(MAX_CHAIN as usize + 1))), "{opener}");
    }
}
