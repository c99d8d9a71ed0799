//! The preprocessor, expressions, data and frames on cases that Go's library lacks, and the errors for bad input.

use crate::support::{agrees_on_text as agrees, *};

fn errors(text: &str) -> Vec<String> {
    Assembled::of(text, AMD64).errors()
}

#[test]
fn macros_expressions_and_data_mean_what_they_do_to_go() {
    let text = r#"#include "textflag.h"
#include "funcdata.h"
#define TWICE(op, n) op $(n), AX; \
	op $(n<<1|1), BX
#define NONE() NOP
#define PAREN (1+2<<3)
#ifndef PAREN
 this is 'not assembly
#else
#undef NONE
#define NONE(x)
#endif
DATA ·table+0(SB)/2, $'é'
DATA ·table+4(SB)/4, $-1.5
DATA ·table+8(SB)/8, $·f+1(SB)
DATA ·table+16(SB)/9, $"a\tb\x00\377·"
GLOBL ·table(SB), RODATA|DUPOK, $32
GLOBL local<>(SB), NOPTR, $(017*0b11%7-~0)
TEXT ·f(SB), NEEDCTXT|WRAPPER, $8200-16
	NO_LOCAL_POINTERS
top:	TWICE(ADDQ, PAREN) /* a comment
	of two lines */
	NONE((a, b))
	PUSHQ x+0(FP)
	MOVQ $y-8(SP), AX
	POPQ AX
	GO_RESULTS_INITIALIZED
	CMPB local<>+1(SB), $1
	SHLQ CX, AX:DX
	MOVSD $1e-3, X1
	JEQ 2(PC)
	LOOP top
#line 70 "other.s"
	PCALIGN $32
	CALL example·com∕q·g(SB)
	JMP top
	RET ·g(SB)
"#;
    agrees(AMD64, &text.replace("this is 'not assembly", "this is not assembly"));
    let dressed = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let [plain, dressed] = [text, &dressed].map(|text| Assembled::of(text, AMD64));
    assert_eq!(dressed.errors(), [""; 0]);
    assert_eq!(dressed.bytes_by_line(), plain.bytes_by_line());
}

#[test]
fn branches_that_do_not_reach_are_lengthened_as_go_does() {
    let cases = [
        (AMD64, "JEQ", "QUAD $0", 20),
        (ARM64, "TBZ $1, R1,", "DWORD $0", 4100),
        (MIPS64, "BEQ R1, R2,", "MOVB R1, R2", 16400),
        (LOONG64, "BLT R4, R5,", "MOVV $0x123456789abcdef, R4", 8200),
        (RISCV64, "BLT X5, X6,", "WORD $0", 1030),
        (PPC64LE, "BLT", "DWORD $0", 4100),
        (PPC64LE, "BC 16, LT,", "DWORD $0", 1),
        (S390X, "CMPBLT R1, $1,", "DWORD $0", 8200),
    ];
    for (target, branch, filler, count) in cases {
        let between = format!("{filler}\n").repeat(count);
        agrees(target, &format!("TEXT ·f(SB), 0, $200\nback: {branch} on\n{between}on: {branch} back\nRET\n"));
    }
}

#[test]
fn each_bad_line_has_its_error_and_the_others_their_code() {
    let text = "#define ZERO(r) XORQ r, r\nTEXT ·f(SB), 0, $0\nFROB AX\nADDQ X1, AX\nJMP nowhere\nZERO($1)\n\
                MOVQ $size, AX\nMOVQ 8(FP), AX\nMOVQ $(1/0), AX\nJMP 9(PC)\nRET\nTEXT ·f(SB), 0, $0\n";
    let assembled = Assembled::of(text, AMD64);
    let mut found = assembled.errors();
    found.sort_by_key(|error| error.split(':').next().unwrap().parse::<u32>().unwrap());
    let expected = [
        "3: unknown instruction FROB on amd64",
        "4: ADDQ cannot take `X1, AX`",
        "5: `nowhere` is no label or register",
        "6: XORQ cannot take `$1, $1`",
        "7: `size` is not defined",
        "8: an offset from FP needs a name before it, as in x+8(FP)",
        "9: division by zero",
        "10: the target is outside the function's instructions",
        "12: p.f is defined twice",
    ];
    assert_eq!(found, expected);
    assert_eq!(assembled.bytes_by_line().into_iter().collect::<Vec<_>>(), [(11, "c3".to_owned())]);
}

#[test]
fn what_has_no_end_is_refused_where_it_is_used() {
    assert_eq!(errors("#define A B\n#define B A\n\nA\n"), ["4: macro A expands without end"]);
    assert_eq!(errors("#define A(x) A(x x x x x x x x)\nA(1)\n"), ["2: macro A expands without end"]);
    assert_eq!(errors("\n#include \"gone.h\"\n"), ["2: cannot find gone.h to include"]);
    assert_eq!(errors("#ifdef A\n"), ["1: this condition has no #endif"]);
    assert_eq!(errors("/* open\n"), ["1: this comment has no end"]);
    let deep = format!("TEXT ·f(SB), 0, $0\nMOVQ ${}1, AX\n", "(".repeat(100_000));
    assert_eq!(errors(&deep), ["2: this expression is nested too deeply"]);

    let itself = ingot_asm::Source { path: "a.s".into(), text: b"#include \"a.s\"\n"[..].into() };
    let assembled = Assembled::new(itself.clone(), "p", AMD64, &[], &mut |_| Some(itself.clone()));
    assert_eq!(assembled.errors(), ["1: a.s is included without end"]);
}
