//! Frames, and the tables that the runtime reads.

use expect_test::expect;
use ingot_ssa::{FuncFlags, InlineFrame, OpTable, Symbol, parse};
use ingot_targets::{Fault, assembly_funcdata};

use crate::{Compiler, compile, listing};

/// A `runtime.stackmap` as one string of bits per map.
fn maps(bytes: &[u8]) -> Vec<String> {
    let (count, words) = (usize::from(bytes[0]), usize::from(bytes[4]));
    let bit = |map: usize, word: usize| bytes[8 + map * words.div_ceil(8) + word / 8] >> (word % 8) & 1;
    (0..count).map(|map| (0..words).map(|word| bit(map, word).to_string()).collect()).collect()
}

fn with_slot(layout: &str) -> String {
    format!(
        r#"func "f" () ()
  slot s0 local {layout} "x"
b0:
  v0 = EntryMemory <Mem>
  v1 = SlotAddr <Ptr> [0] {{s0}}
  v2 = Call <Mem> {{func "g" (Ptr) ()}} v1 v0
  Return v2
"#
    )
}

#[test]
fn a_pointer_is_in_the_map_only_while_it_is_live() {
    let code = compile(
        r#"func "f" (Ptr, I64) (I64)
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <Ptr> [0]
  v2 = Load <Ptr> v1 v0
  v3 = Call <Mem> {func "g" () ()} v0
  v4 = Call <Mem> {func "h" (Ptr) ()} v2 v3
  v5 = Call <Mem> {func "h" (Ptr) ()} v1 v4
  v6 = Arg <I64> [1]
  Return v6 v5
"#,
    );
    let at_calls: Vec<_> = code.tables.stack_map[1..4].iter().map(|entry| entry.1 as usize).collect();
    let (args, locals) = (maps(&code.args_maps), maps(&code.locals_maps));
    let seen: Vec<_> = at_calls.iter().map(|&map| format!("{} {}", args[map], locals[map])).collect();
    assert_eq!(seen, ["10 1", "10 0", "00 0"]);
    assert_eq!(args[0], "10", "the entry's map covers what is saved for morestack");
}

#[test]
fn a_slot_that_may_be_unwritten_is_cleared_and_listed() {
    let code = compile(&with_slot("24/8/101"));
    assert_eq!(code.stack_objects.iter().map(|object| object.offset).collect::<Vec<_>>(), [-24]);
    expect![[r#"
        TEXT f(SB), ABIInternal, $40-0
        CMPQ SP, 16(R14)
        JLS 45
        PUSHQ BP
        MOVQ SP, BP
        SUBQ $32, SP
        MOVUPS X15, .x+8(SP)
        MOVQ $0, .x+24(SP)
        LEAQ .x+8(SP), AX
        CALL g(SB)
        ADDQ $32, SP
        POPQ BP
        RET
        CALL runtime.morestack_noctxt(SB)
        JMP 0
    "#]]
    .assert_eq(&listing(&code));
}

#[test]
fn the_stack_check_follows_the_size_of_the_frame() {
    let first = |size: u32| listing(&compile(&with_slot(&format!("{size}/8")))).lines().nth(1).unwrap().to_owned();
    assert_eq!(
        [112, 120, 4080, 4088].map(first),
        ["CMPQ SP, 16(R14)", "LEAQ -8(SP), R12", "LEAQ -3968(SP), R12", "MOVQ SP, R12"]
    );
}

#[test]
fn a_huge_frame_is_the_programs_fault() {
    assert!(matches!(Compiler::new(1).try_compile(&with_slot("2000000000/8")), Err(Fault::FrameTooLarge(_))));
}

#[test]
fn neighbouring_stores_share_an_uninterruptible_barrier() {
    let code = compile(
        r#"func "f" (Ptr, Ptr) ()
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <Ptr> [0]
  v2 = Arg <Ptr> [1]
  v3 = Store <Mem> v1 v2 v0
  v4 = OffPtr <Ptr> [8] v1
  v5 = Const <Ptr> [0]
  v6 = Store <Mem> v4 v5 v3
  Return v6
"#,
    );
    let is_unsafe = |offset| code.tables.unsafe_points.iter().rfind(|entry| entry.0 <= offset).unwrap().1 == -2;
    let lines = code.instructions(ingot_amd64::target(1)).into_iter();
    let marked = lines.map(|line| format!("{} {}\n", if is_unsafe(line.offset) { '!' } else { '.' }, line.text));
    expect![[r#"
        ! TEXT f(SB), ABIInternal, $8-16
        ! CMPQ SP, 16(R14)
        ! JLS 57
        . PUSHQ BP
        . MOVQ SP, BP
        ! CMPL runtime.writeBarrier(SB), $0
        ! JNE 32
        ! MOVQ BX, (AX)
        ! MOVQ $0, 8(AX)
        . POPQ BP
        . RET
        ! CALL runtime.gcWriteBarrier3(SB)
        ! MOVQ (AX), R12
        ! MOVQ R12, (R11)
        ! MOVQ 8(AX), R12
        ! MOVQ R12, 8(R11)
        ! MOVQ BX, 16(R11)
        ! JMP 19
        ! MOVQ AX, 8(SP)
        ! MOVQ BX, 16(SP)
        ! CALL runtime.morestack_noctxt(SB)
        . MOVQ 8(SP), AX
        . MOVQ 16(SP), BX
        . JMP 0
    "#]]
    .assert_eq(&marked.collect::<String>());
}

#[test]
fn assembly_gets_maps_of_its_arguments() {
    let text = "func \"f\" (I8, Ptr+I64) (Ptr)\nb0:\n  v0 = EntryMemory <Mem>\n  Exit v0\n";
    let data = assembly_funcdata(&parse(text, OpTable::GENERIC).unwrap().signature, false);
    assert_eq!(maps(&data.args_stackmap), ["0100", "0101"]);
    assert_eq!(data.arg_info, [0, 1, 0xfe, 8, 8, 16, 8, 0xfd, 0xff]);
}

#[test]
fn the_first_instruction_belongs_to_the_function_itself() {
    for (operation, first) in [("OffPtr <Ptr> [8] v1", "ADDQ $8, AX"), ("Load <Ptr> v1 v0", "XCHGL AX, AX")] {
        let start = "func \"f\" (Ptr) (Ptr)\nb0:\n  v0 = EntryMemory <Mem>\n  v1 = Arg <Ptr> [0]";
        let mut func = parse(&format!("{start}\n  v2 = {operation}\n  Return v2 v0\n"), OpTable::GENERIC).unwrap();
        func.inlined.push(InlineFrame { callee: Symbol::func("g"), flags: FuncFlags::empty(), call: func.pos });
        func.values[2].pos.frame = 1;
        let code = Compiler::new(1).compile_function(func).unwrap();
        let line = code.instructions(ingot_amd64::target(1)).swap_remove(1);
        assert_eq!((&line.text[..], line.pos.frame), (first, 0));
    }
}
