//! What the shared stages add to the rules: fused operands, implicit nil checks, flags and layout.

use expect_test::expect;
use ingot_targets::{Fault, Selector};

use crate::{Compiler, compile, listing};

#[test]
fn a_load_is_fused_and_stands_for_its_nil_check_only_near_the_pointer() {
    let at = |offset: u32| {
        listing(&compile(&format!(
            r#"func "f" (I64, Ptr) (I64)
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <I64> [0]
  v2 = Arg <Ptr> [1]
  NilCheck v2 v0
  v3 = OffPtr <Ptr> [{offset}] v2
  v4 = Load <I64> v3 v0
  v5 = Xor <I64> v4 v1
  Return v5 v0
"#
        )))
    };
    expect![[r#"
        TEXT f(SB), NOSPLIT|NOFRAME|ABIInternal, $0-16
        XORQ 4088(BX), AX
        RET
        TEXT f(SB), NOSPLIT|NOFRAME|ABIInternal, $0-16
        TESTB AL, (BX)
        XORQ 4096(BX), AX
        RET
    "#]]
    .assert_eq(&(at(4088) + &at(4096)));
}

/// Two links of a carry chain, with `between` standing between them.
fn chain(between: &str) -> String {
    listing(&compile(&format!(
        r#"func "f" (I64, I64, I64) (I64, I64)
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <I64> [0]
  v2 = Arg <I64> [1]
  v3 = Arg <I64> [2]
  v4 = Const <I64> [0]
  v5 = AddCarry <I64> v1 v2 v4
  v6 = CarryOut <I64> v1 v2 v4
  v7 = {between}
  v8 = AddCarry <I64> v7 v2 v6
  Return v5 v8 v0
"#
    )))
}

#[test]
fn a_chain_waits_for_unrelated_arithmetic() {
    expect![[r#"
        TEXT f(SB), NOSPLIT|NOFRAME|ABIInternal, $0-24
        IMULQ CX, CX
        ADDQ BX, AX
        ADCQ CX, BX
        RET
    "#]]
    .assert_eq(&chain("Mul <I64> v3 v3"));
}

#[test]
fn a_chain_that_must_break_saves_its_carry() {
    expect![[r#"
        TEXT f(SB), NOSPLIT|NOFRAME|ABIInternal, $0-24
        ADDQ BX, AX
        SBBQ DX, DX
        NEGQ DX
        IMULQ AX, CX
        NEGL DX
        ADCQ CX, BX
        RET
    "#]]
    .assert_eq(&chain("Mul <I64> v5 v3"));
}

#[test]
fn a_loop_tests_at_the_bottom_and_keeps_its_constant_in_a_register() {
    let code = compile(
        r#"func "f" (I64, I64) (I64)
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <I64> [0]
  v2 = Arg <I64> [1]
  Jump -> b1
b1: <- b0 b2
  v3 = Phi <I64> v1 v6
  v4 = ULt <Bool> v3 v2
  If v4 -> b2 b3
b2: <- b1
  v5 = Const <I64> [1099511628211]
  v6 = Mul <I64> v3 v5
  Jump -> b1
b3: <- b1
  Return v3 v0
"#,
    );
    expect![[r#"
        TEXT f(SB), NOSPLIT|NOFRAME|ABIInternal, $0-16
        MOVQ $1099511628211, CX
        JMP 16
        IMULQ CX, AX
        CMPQ AX, BX
        JCS 12
        RET
    "#]]
    .assert_eq(&listing(&code));
}

#[test]
fn an_operation_that_no_rule_selects_is_a_fault_that_names_it() {
    let compiler = Compiler { level: 1, selector: Selector::new(ingot_amd64::target(1), "").unwrap() };
    let text = "func \"f\" (I8) (I8)\nb0:\n  v0 = EntryMemory <Mem>\n  v1 = Arg <I8> [0]\n  v2 = Neg <I8> v1\n  Return v2 v0\n";
    let fault = Fault::Internal("no rule selects an instruction for Neg <I8> of [I8]".into());
    assert_eq!(compiler.try_compile(text), Err(fault));
}
