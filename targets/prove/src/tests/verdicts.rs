//! What becomes of right and wrong rules of each kind.

use super::{PROVER, subject};
use crate::{Confirmation, Prover, Verdict};

fn verdict_by(prover: &Prover, set: &str, rules: &str) -> Verdict {
    let subject = subject(set, rules).unwrap_or_else(|error| panic!("{rules}: {error}"));
    prover.prove(&[&subject], *subject.written().iter().rfind(|it| it.file == "mine.rules").unwrap(), &|| true)
}

/// Each line is a set and a rule.
fn check(lines: &str, is_expected: impl Fn(&Verdict) -> bool) {
    let rules = lines.lines().filter_map(|line| line.trim().split_once(' '));
    let verdicts = rules.map(|(set, rule)| (rule, verdict_by(&PROVER, set, rule)));
    let others: Vec<_> = verdicts.filter(|it| !is_expected(&it.1)).map(|it| format!("{it:?}")).collect();
    assert!(others.is_empty(), "{}", others.join("\n"));
}

#[test]
fn right_rules_are_proved() {
    let rules = "
        generic (Sub (Add x y) y) => x
        generic (Add (And x y) (Or x y)) => (Add x y)
        generic (Mul x (Add y z)) => (Add (Mul x y) (Mul x z))
        generic (URem <I32> x C(8)) => (And x C(7))
        generic (FNeg (FNeg x)) => x
        generic (Load <t> p (Store p x:<t> _)) => x
        generic (Store p y s:(Store p x mem)) && one_use(s) && type(x) == type(y) => (Store p y mem)
        amd64 (Mul <I64> x (Const [2])) => (Add x x)
        arm64 (Eq (Neg x) z:(Const [0])) => (Eq x z)
        riscv64 (Sub <I64> x y) => (ADD x (Neg y))
        s390x (Not <I32> x) => (XOR x (Const [-1]))";
    check(rules, |it| matches!(it, Verdict::Proved { .. }));
}

#[test]
fn wrong_generic_rules_are_refuted_and_the_interpreter_agrees() {
    let rules = "
        generic (Eq (And <I32> x C(m)) C(k)) && m == 0xFC00 && k == 0xD800 => (Eq (UShrBounded x C(10)) (Const <I32> [0x36]))
        generic (Eq <Bool> x:<I64> C(c)) && c == 0x123456789abc => (Const [0])
        generic (SDiv x C(2)) => (SShr x C(1))
        generic (SLt (Add x C(1)) x) => (Const [0])
        generic (UDiv <I32> x C(c)) && c > 2 && !is_pow2(c) => (Trunc (UShrBounded (Mul (ZExt <I64> x) C(reciprocal(32 + log2(c), c))) C(32 + log2(c))))
        generic (FAdd x (Const [0])) => x
        generic (FEq x x) => (Const [1])
        generic (Load <t> p (Store q x:<t> mem)) => x
        generic (Store p x mem) => mem";
    check(rules, |it| matches!(it, Verdict::Refuted(example) if example.confirmation == Ok(Confirmation::Interpreter)));
}

#[test]
fn wrong_selection_rules_are_refuted_and_the_processor_agrees() {
    let rules = "
        arm64 (SLt (Neg x) z:(Const [0])) => (SLt z x)
        arm64 (Add <I64> x y) => (SUB x y)
        amd64 (SShr <I64> x (Const [1])) => (UShr x (Const [1]))
        riscv64 (AND (FCLASS (FAbs x)) m) => (AND (FCLASS x) m)
        loong64 (ZExt <I64> x:<I32>) => (SExt x)
        mips64 (SLt x:<I8> y) => (SLTU x y)
        ppc64le (Sub <I64> x y) => (ADD x y)
        s390x (IfFlags [c] (TMLL (XOR b (Const [1])) (Const [1]))) => (IfFlags [c ^ ALWAYS] Truth(b))";
    check(rules, |it| matches!(it, Verdict::Refuted(example) if example.confirmation == Ok(Confirmation::Execution)));
}

#[test]
fn a_result_that_is_undefined_or_ill_typed_on_some_matches_is_refuted() {
    let rules = "
        generic (Shl x n) => (ShlBounded x n)
        generic (Select c (Or x C(1)) x) => (Or x (ZExt c))
        amd64 (SShr <t:I32,I64> x n) => (SShrBounded x n)
        s390x (Shl <I32> x (And n (Const [63]))) => (ShlBounded x n)";
    check(rules, |it| matches!(it, Verdict::Refuted(_)));
}

#[test]
fn a_rule_that_cannot_apply_is_not_proved() {
    check("generic (Add x C(c)) && c > 5 && c < 3 => x", |it| *it == Verdict::NeverApplies);
}

#[test]
fn a_rule_may_lean_on_one_before_it_that_is_not_refuted() {
    let second = "(UDiv <I8> x C(c)) && c >= 1 && c <= 2 => (UShrBounded x C(1))";
    let after = |first| verdict_by(&PROVER, "generic", &format!("(UDiv <I8> x C(1)) => {first}\n{second}"));
    assert_eq!(after("x"), Verdict::Proved { leans_on_order: true });
    assert!(matches!(after("(Neg x)"), Verdict::Refuted(_)));
}

#[test]
fn without_a_solver_nothing_is_proved_but_samples_still_refute() {
    let verdict = |rule| verdict_by(&Prover::new(None), "generic", rule);
    assert!(matches!(verdict("(Sub (Add x y) y) => x"), Verdict::Unproved(_)));
    assert!(matches!(verdict("(Sub (Add x y) y) => y"), Verdict::Refuted(_)));
}
