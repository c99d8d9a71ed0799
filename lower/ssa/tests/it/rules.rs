//! The rule engine, on a small made-up machine.

use expect_test::{Expect, expect};
use ingot_ssa::{AuxKind, OpFlags, OpInfo, OpTable, Order, RuleSet, Vocabulary, compact, parse, print, verify};

const fn op(name: &'static str, arity: u8, flags: OpFlags) -> OpInfo {
    OpInfo { name, arity: Some(arity), aux: AuxKind::None, flags }
}

const ADDRESSED: OpFlags = OpFlags::MEMORY.union(OpFlags::IMM);

const MACHINE: OpTable = OpTable::new(&[
    op("ADDQ", 2, OpFlags::COMMUTES),
    op("ADDL", 2, OpFlags::COMMUTES),
    op("SUBQ", 2, OpFlags::empty()),
    op("SUBL", 2, OpFlags::empty()),
    op("ADDload", 3, OpFlags::MEMORY),
    op("LOAD", 2, ADDRESSED),
    op("STOREconst", 2, ADDRESSED),
    op("CMP", 2, OpFlags::GIVES_FLAGS),
    op("BRANCH", 1, OpFlags::TERMINATOR.union(OpFlags::IMM)),
]);

fn load(rules: &str) -> Result<RuleSet, String> {
    let mut vocabulary = Vocabulary::new(MACHINE);
    vocabulary.constant("LESS", 7_i64);
    vocabulary.constant("is_modern", false);
    vocabulary.helper("twice", |c: i64| 2 * c);
    RuleSet::load("t", rules, &vocabulary).map_err(|error| error.to_string())
}

const HEAD: &str = "func \"f\" (Ptr, I64, I32) (I64)
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  x = Arg <I64> [1]
";

fn check(rules: &str, body: &str, expected: Expect) {
    let mut func = parse(&format!("{HEAD}{body}"), MACHINE).unwrap();
    verify(&func, MACHINE).unwrap();
    load(rules).unwrap().rewrite(&mut func, Order::UsersFirst).unwrap();
    verify(&func, MACHINE).unwrap();
    compact(&mut func);
    let text = print(&func, MACHINE).replace("\n  ", "\n");
    expected.assert_eq(text.split_once("<Mem>\n").unwrap().1);
}

#[test]
fn alternation_goes_in_step_and_types_are_inferred() {
    check(
        "(Add x y) && is_modern => x
({Add|Sub} <(I64|Narrow)> x y) => ({ADD|SUB}(Q|L) x y)
(Mul x (Const [c])) && c > 1 => (Add (Mul x (Const [c - 1])) x)
(Mul x (Const [1])) => x",
        "y = Arg <I32> [2]
        c = Const <I32> [3]
        a = Mul <I32> c y
        w = ZExt <I64> a
        s = Sub <I64> x w
        Return s m",
        expect![[r#"
              v1 = Arg <I64> [1]
              v2 = Arg <I32> [2]
              v3 = ADDL <I32> v2 v2  // t:3 t:3 t:2
              v4 = ADDL <I32> v3 v2  // t:3 t:2
              v5 = ZExt <I64> v4
              v6 = SUBQ <I64> v1 v5  // t:2
              Return v6 v0
        "#]],
    );
}

#[test]
fn a_load_is_fused_only_if_no_store_comes_between() {
    check(
        "(Add x l:(Load p mem)) && can_fuse(l) => (ADDload x p mem)
(ZExt l:(Load p mem)) && one_use(l) => @l (LOAD p mem)",
        "early = Load <I64> p m
        byte = Load <I8> p m
        n = Store <Mem> p x m
        late = Load <I64> p n
        w = ZExt <I64> byte
        a = Add <I64> early w
        b = Add <I64> late a
        Return b n",
        expect![[r#"
              v1 = Arg <Ptr> [0]
              v2 = Arg <I64> [1]
              v3 = Load <I64> v1 v0
              v4 = LOAD <I64> [0] v1 v0  // t:2
              v5 = Store <Mem> v1 v2 v0
              v6 = Add <I64> v3 v4
              v7 = ADDload <I64> v6 v1 v5  // t:1
              Return v7 v5
        "#]],
    );
}

#[test]
fn macros_add_choices_and_conditions() {
    check(
        "macro small(c) = c < 100
macro Imm(c) = (Const [c]) && small(c)
macro Offset(p, off) = (OffPtr [off] p)
macro Offset(p, off) = p && off = 0
(Store Offset(p, off) Imm(c) mem) => (STOREconst [off, twice(c)] p mem)
(STOREconst [off, _] p s:(STOREconst [off, _] p mem)) && one_use(s) && off == 0
    => (STOREconst [0, -1] p mem)",
        "one = Const <I64> [1]
        big = Const <I64> [100]
        q = OffPtr <Ptr> [8] p
        m1 = Store <Mem> q one m
        m2 = Store <Mem> p one m1
        m3 = Store <Mem> p one m2
        m4 = Store <Mem> p big m3
        Return x m4",
        expect![[r#"
              v1 = Arg <Ptr> [0]
              v2 = Arg <I64> [1]
              v3 = Const <I64> [100]
              v4 = STOREconst <Mem> [8589934600] v1 v0  // t:5
              v5 = STOREconst <Mem> [-4294967296] v1 v4  // t:5 t:6
              v6 = Store <Mem> v1 v3 v5
              Return v2 v6
        "#]],
    );
}

#[test]
fn terminators_swap_and_checks_vanish() {
    check(
        "(If (Not c)) => swapped (If c)
(If (SLt ...)) => (BRANCH [LESS] (CMP ...))
(Check (Const [1]) _) => nothing",
        "yes = Const <Bool> [1]
        Check {func \"panic\"} yes m
        one = Const <I64> [1]
        c = SLt <Bool> x one
        n = Not <Bool> c
        If n -> b1 b1 likely
        b1:
        r = Phi <I64> x one
        Return r m",
        expect![[r#"
            v1 = Arg <I64> [1]
            v2 = Const <I64> [1]
            v3 = CMP <Flags> v1 v2  // t:2
            BRANCH [7] v3 -> b1 b1 unlikely  // t:1 t:2
            b1: <- b0 b0
            v5 = Phi <I64> v2 v1
            Return v5 v0
        "#]],
    );
}

#[test]
fn a_loop_names_its_rules() {
    let rules = load("(Neg x) => (Not x)\n(Arg) && false => (Context)\n(Not x) => (Neg x)").unwrap();
    let mut func = parse(&format!("{HEAD}n = Neg <I64> x\nReturn n m"), MACHINE).unwrap();
    let error = rules.rewrite(&mut func, Order::OperandsFirst).unwrap_err();
    assert_eq!(error.to_string(), "these rules never settle: t:1, t:3");
}

#[test]
fn mistakes_are_reported_with_their_place() {
    let rules = [
        "(Ad x y) => x",
        "(Add x) => x",
        "(Add x y) => z",
        "(Add x y) && x => y",
        "(Add [c] x y) => x",
        "(Add x (Const [x])) => x",
        "(Add <I65> x y) => x",
        "((Add|Sub) x y) => ((ADDQ|SUBQ|SUBL) x y)",
        "(Add x y)\n  && twice(1, 2) == 2 => x",
        "(Add x y) && true || false => x",
        "(If c) => c",
        "(Neg x) => nothing",
        "(Neg x) => (Addr)",
        "(Neg x) => (Neg x",
        "macro M = (Neg M)\nM => x",
        "(Neg x) => é",
    ];
    let errors: String = rules.iter().map(|rule| load(rule).unwrap_err() + "\n").collect();
    expect![[r#"
        t:1:2: no operation is named Ad
        t:1:2: Add takes 2 operands
        t:1:14: z is not defined
        t:1:14: expected a boolean, but this is a value
        t:1:6: Add has no number
        t:1:16: expected a number, but this is a value
        t:1:7: I65 is not defined
        t:1:21: 3 choices cannot go in step with 2
        t:2:6: twice takes 1 arguments
        t:1:19: put parentheses around a condition with ||
        t:1:11: a terminator must become a terminator, and nothing else may
        t:1:12: only a check can become nothing
        t:1:13: Addr needs an aux
        t:1:17: expected a value
        t:2:1: this rule is too long, or one of its macros uses itself
        t:1:12: this character has no meaning in a rule
    "#]]
    .assert_eq(&errors);
}

#[test]
fn damaged_rules_never_panic() {
    let text = "macro Imm(c) = (Const [c]) && c > 0\n({Add|Sub} <t:(I64|I32)> x:Imm(c) ...) && n = if(c < 1, 2, -c) \
        => @x (LOAD <t> [n, c / 0] k:(Neg x) k)";
    load(text).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(..bytes.len()), bytes[random.usize(..bytes.len())]);
            if random.bool() { bytes[at] = other } else { _ = bytes.remove(at) }
        }
        if let Err(message) = load(std::str::from_utf8(&bytes).unwrap()) {
            assert!(message.starts_with("t:"), "{message}");
        }
    }
}
