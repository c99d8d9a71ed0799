//! The instructions that are emitted, each with its name in Go's assembler.
//!
//! In an emitted [`Inst`](ingot_targets::Inst), `ty` is the operand size, `imm` is a condition, and the operands
//! stand as Go writes them: sources first, except in a comparison.

use ingot_ssa::{Op, Ty};

/// The size of a jump whose distance is one byte.
pub(crate) const SHORT: Ty = Ty::I8;

/// Condition codes, as the processor numbers them. Flipping the lowest bit negates one.
pub(crate) mod cc {
    pub(crate) const CS: i64 = 2;
    pub(crate) const EQ: i64 = 4;
    pub(crate) const NE: i64 = 5;
    pub(crate) const LS: i64 = 6;
    pub(crate) const PS: i64 = 10;
    /// Equal and ordered. Like its negation, it takes two instructions.
    pub(crate) const FLOAT_EQ: i64 = 16;
    pub(crate) const FLOAT_NE: i64 = 17;

    /// The condition that holds with the compared operands exchanged.
    pub(crate) fn mirrored(condition: i64) -> i64 {
        match condition {
            2 | 3 | 6 | 7 => condition ^ 5,
            12..=15 => condition ^ 3,
            _ => condition,
        }
    }
}

/// What follows the stem of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// `B`, `W`, `L` or `Q`.
    Size,
    /// `SS` or `SD`.
    Precision,
    Condition,
    SizeAndCondition,
    Nothing,
}

macro_rules! rows {
    ($($ending:ident: $($id:ident $(= $stem:literal)?)*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Numbering { $($($id,)*)* }
        $($(pub(crate) const $id: Op = Op(Numbering::$id as u16);)*)*
        pub(crate) const ROWS: &[(&str, Ending)] = &[$($(([$($stem,)? stringify!($id)][0], Ending::$ending),)*)*];
    };
}

rows! {
    Size: ADD OR ADC SBB AND SUB XOR CMP TEST MOV LEA INC DEC NOT NEG MUL IMUL IMUL3 DIV IDIV;
    Size: ROL ROR RCR SHL SHR SAR BT BTS BTR BTC BSF BSR TZCNT LZCNT POPCNT BSWAP MOVBE;
    Size: ANDN BLSR BLSMSK BLSI SHLX SARX SHRX XCHG XADD CMPXCHG LONG_NOP = "NOP";
    Nothing: CDQ CQO MOVBLZX MOVWLZX MOVBLSX MOVWLSX MOVBQSX MOVWQSX MOVLQSX;
    SizeAndCondition: CMOV;
    Condition: SET J;
    Nothing: JMP CALL RET PUSHQ POPQ PREFETCHNTA PREFETCHT0 LOCK REP MOVSQ STOSQ;
    // Its address counts from the start of the thread's segment. One without registers is the thread's slot for `g`.
    Nothing: LOAD_G = "MOVQ";

    Precision: MOVS = "MOV" SQRTS = "SQRT" ADDS = "ADD" MULS = "MUL" SUBS = "SUB" MINS = "MIN" DIVS = "DIV";
    Nothing: MOVUPS XORPS PAND POR PXOR PINSRQ AESENC UCOMISS UCOMISD ROUNDSS ROUNDSD VFMADD231SS VFMADD231SD;
    Nothing: CVTSS2SD CVTSD2SS CVTSL2SS CVTSL2SD CVTSQ2SS CVTSQ2SD CVTTSS2SL CVTTSD2SL CVTTSS2SQ CVTTSD2SQ;
}
