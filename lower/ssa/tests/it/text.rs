//! The text form, and what the verifier says of functions written in it.

use expect_test::expect;
use ingot_ssa::{OpTable, parse, print, verify};

const SAMPLE: &str = r#"func "p.f[\"x\"]" (Ptr+I64, 24/8/101, none) (I64) NO_SPLIT
  slot s0 param 1 24/8/101 "big"
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <I64> [1]
  v2 = Alloc <Mem> {8/8 implicit new readonly "type:int"} v0
  v3 = Pick <Ptr> [0] v2
  v4 = SlotAddr <Ptr> [8] {s0}
  v5 = Addr <Ptr> [0] {bytes "hi" x6869}
  v6 = SLt <Bool> v1 v1
  If v6 -> b1 b2 unlikely
b1: <- b0
  v8 = Call <Mem> {func "g" (Ptr) (I64) NO_INLINE leaks 0/1/heap 0/0/0} v3 v2
  v9 = Pick <I64> [0] v8
  Jump -> b2
b2: <- b1 b0
  v11 = Phi <Mem> v8 v2
  v12 = Phi <I64> v9 v1
  v13 = Move <Mem> {2/1} v4 v5 v11
  Return v12 v13
"#;

#[test]
fn printing_undoes_parsing() {
    let func = parse(SAMPLE, OpTable::GENERIC).unwrap();
    verify(&func, OpTable::GENERIC).unwrap();
    assert_eq!(print(&func, OpTable::GENERIC), SAMPLE);
}

#[test]
fn faults_are_found() {
    let edits = [
        ("Return v12 v13", "Return v12 v11"),
        ("Return v12", "Return v9"),
        ("Return v12", "Return v6"),
        ("Phi <Mem> v8 v2", "Phi <Mem> v8 v0"),
        ("Phi <I64> v9 v1", "Phi <I64> v9"),
        ("SLt <Bool> v1 v1", "SLt <Bool> v1 v3"),
        ("<- b1 b0", "<- b1 b1"),
        ("Jump -> b2", "Exit v8 -> b2"),
        ("v9 = Pick <I64> [0] v8", "v9 = Pick <I64> [0] v2"),
        (" {s0}", ""),
        ("v3 v2", "v3 v99"),
        ("Move", "Shove"),
    ];
    let complaint = |&(old, new): &(&str, &str)| match parse(&SAMPLE.replace(old, new), OpTable::GENERIC) {
        Ok(func) => format!("{}\n", verify(&func, OpTable::GENERIC).unwrap_err()),
        Err(error) => format!("{error}\n"),
    };
    expect![[r#"
        v14 in b2: Return takes memory v11, but v13 is current
        v14 in b2: Return uses v9 before it is defined
        v14 in b2: Return <Void> [0] of (Bool, Mem) is ill-typed
        b2: its memory phi takes v0, which is not current at the end of b0
        v12 in b2: Phi cannot have 1 operands
        v6 in b0: SLt <Bool> cannot take a Ptr as operand 1
        b0: the edge to b2 is not listed at both ends
        b1: its terminator cannot have 1 successors
        v9 in b1: Pick is not in its operand's block
        v4 in b0: SlotAddr needs an aux of kind Slot
        line 13: v99 is undefined or out of place
        line 19: no operation is named Shove
    "#]]
    .assert_eq(&edits.iter().map(complaint).collect::<String>());
}
