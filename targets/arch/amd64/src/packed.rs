//! The vector instructions, each in its SSE and its AVX encoding.
//!
//! In an emitted [`Inst`], `ty` is the width, and `imm` is [`VEX`] or 0. The operands stand as Go writes them:
//! a constant or a mask, the one that may be memory, another source under VEX, and the destination.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Inst, Operand};

use crate::x86;

pub(crate) const VEX: i64 = 1;

/// How the operands are placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Without VEX, the destination is the first source too.
    Binary,
    /// The same, where the operand that may be memory is always 16 bytes.
    WithHalf,
    /// The same as `Binary`, after a mask.
    Blend,
    Unary,
    /// The source is at most 16 bytes.
    Widening,
    /// The destination is 16 bytes.
    Narrowing,
    /// By a constant, with this opcode extension.
    Shift(u8),
    /// From a register to the one that may be memory.
    Store,
    /// The same, to 16 bytes.
    Extract,
    /// `value, mask, address`.
    StoreIf,
    Bare,
}

pub(crate) struct Row {
    /// Intel's, without the `V`.
    pub name: &'static str,
    /// Go's name for the SSE form, or nothing if there is only the AVX one.
    pub sse_name: &'static str,
    /// Of the prefix: none, 0x66, 0xf3 or 0xf2.
    pub prefix: u8,
    /// Of the bytes before the opcode: 0x0f, 0x0f38 or 0x0f3a, from 1.
    pub map: u8,
    pub opcode: u8,
    pub is_wide: bool,
    pub shape: Shape,
}

macro_rules! rows {
    ($($id:ident $(= $name:literal)? $(/ $sse:literal)?: $prefix:literal $map:literal $opcode:literal $($wide:ident)?,
        $shape:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Numbering { $($id,)* }
        $(pub(crate) const $id: Op = Op(FIRST + Numbering::$id as u16);)*
        pub(crate) static ROWS: &[Row] = {
            use Shape::*;
            &[$(Row {
                name: [$($name,)? stringify!($id)][0],
                sse_name: [$($sse,)? $($name,)? stringify!($id)][0],
                prefix: $prefix,
                map: $map,
                opcode: $opcode,
                is_wide: !stringify!($($wide)?).is_empty(),
                shape: $shape,
            },)*]
        };
    };
}

/// These are numbered after the rows of [`x86`].
pub(crate) const FIRST: u16 = x86::ROWS.len() as u16;

pub(crate) fn row(op: Op) -> Option<&'static Row> {
    ROWS.get(usize::from(op.0.checked_sub(FIRST)?))
}

rows! {
    MOVDQU / "MOVOU": 2 1 0x6f, Unary;
    MOVDQU_STORE = "MOVDQU" / "MOVOU": 2 1 0x7f, Store;
    PMASKMOVD / "": 1 2 0x8e, StoreIf;
    PMASKMOVQ / "": 1 2 0x8e wide, StoreIf;
    MOVQ: 1 1 0x6e wide, Widening;
    MOVQ_STORE = "MOVQ": 1 1 0x7e wide, Extract;
    PMOVMSKB: 1 1 0xd7, Unary;
    ZEROUPPER / "": 0 1 0x77, Bare;
    PBROADCASTB / "": 1 2 0x78, Widening;
    PBROADCASTW / "": 1 2 0x79, Widening;
    PBROADCASTD / "": 1 2 0x58, Widening;
    PBROADCASTQ / "": 1 2 0x59, Widening;
    EXTRACTI128 / "": 1 3 0x39, Extract;
    INSERTI128 / "": 1 3 0x38, WithHalf;
    PERMQ / "": 1 3 0x00 wide, Unary;
    PSHUFD / "PSHUFL": 1 1 0x70, Unary;
    PSHUFB: 1 2 0x00, Binary;
    SHUFPS: 0 1 0xc6, Binary;
    PUNPCKLBW: 1 1 0x60, Binary;
    PUNPCKLWD / "PUNPCKLWL": 1 1 0x61, Binary;
    PUNPCKLDQ / "PUNPCKLLQ": 1 1 0x62, Binary;
    PUNPCKLQDQ: 1 1 0x6c, Binary;
    PUNPCKHBW: 1 1 0x68, Binary;
    PUNPCKHWD / "PUNPCKHWL": 1 1 0x69, Binary;
    PUNPCKHDQ / "PUNPCKHLQ": 1 1 0x6a, Binary;
    PACKSSWB: 1 1 0x63, Binary;
    PACKSSDW / "PACKSSLW": 1 1 0x6b, Binary;
    PACKUSWB: 1 1 0x67, Binary;
    PACKUSDW: 1 2 0x2b, Binary;
    PMOVZXBW: 1 2 0x30, Widening;
    PMOVZXWD: 1 2 0x33, Widening;
    PMOVZXDQ: 1 2 0x35, Widening;
    PMOVSXBW: 1 2 0x20, Widening;
    PMOVSXWD: 1 2 0x23, Widening;
    PMOVSXDQ: 1 2 0x25, Widening;

    PAND: 1 1 0xdb, Binary;
    PANDN: 1 1 0xdf, Binary;
    POR: 1 1 0xeb, Binary;
    PXOR: 1 1 0xef, Binary;
    PBLENDVB / "": 1 3 0x4c, Blend;
    PADDB: 1 1 0xfc, Binary;
    PADDW: 1 1 0xfd, Binary;
    PADDD / "PADDL": 1 1 0xfe, Binary;
    PADDQ: 1 1 0xd4, Binary;
    PSUBB: 1 1 0xf8, Binary;
    PSUBW: 1 1 0xf9, Binary;
    PSUBD / "PSUBL": 1 1 0xfa, Binary;
    PSUBQ: 1 1 0xfb, Binary;
    PADDSB: 1 1 0xec, Binary;
    PADDSW: 1 1 0xed, Binary;
    PADDUSB: 1 1 0xdc, Binary;
    PADDUSW: 1 1 0xdd, Binary;
    PSUBSB: 1 1 0xe8, Binary;
    PSUBSW: 1 1 0xe9, Binary;
    PSUBUSB: 1 1 0xd8, Binary;
    PSUBUSW: 1 1 0xd9, Binary;
    PMULLW: 1 1 0xd5, Binary;
    PMULLD: 1 2 0x40, Binary;
    PMULUDQ / "PMULULQ": 1 1 0xf4, Binary;
    PMADDWD / "PMADDWL": 1 1 0xf5, Binary;
    PSADBW: 1 1 0xf6, Binary;
    PMINSB: 1 2 0x38, Binary;
    PMINSW: 1 1 0xea, Binary;
    PMINSD: 1 2 0x39, Binary;
    PMAXSB: 1 2 0x3c, Binary;
    PMAXSW: 1 1 0xee, Binary;
    PMAXSD: 1 2 0x3d, Binary;
    PMINUB: 1 1 0xda, Binary;
    PMINUW: 1 2 0x3a, Binary;
    PMINUD: 1 2 0x3b, Binary;
    PMAXUB: 1 1 0xde, Binary;
    PMAXUW: 1 2 0x3e, Binary;
    PMAXUD: 1 2 0x3f, Binary;
    PCMPEQB: 1 1 0x74, Binary;
    PCMPEQW: 1 1 0x75, Binary;
    PCMPEQD / "PCMPEQL": 1 1 0x76, Binary;
    PCMPEQQ: 1 2 0x29, Binary;
    PCMPGTB: 1 1 0x64, Binary;
    PCMPGTW: 1 1 0x65, Binary;
    PCMPGTD / "PCMPGTL": 1 1 0x66, Binary;
    PCMPGTQ: 1 2 0x37, Binary;
    PSLLW: 1 1 0xf1, WithHalf;
    PSLLD / "PSLLL": 1 1 0xf2, WithHalf;
    PSLLQ: 1 1 0xf3, WithHalf;
    PSRLW: 1 1 0xd1, WithHalf;
    PSRLD / "PSRLL": 1 1 0xd2, WithHalf;
    PSRLQ: 1 1 0xd3, WithHalf;
    PSRAW: 1 1 0xe1, WithHalf;
    PSRAD / "PSRAL": 1 1 0xe2, WithHalf;
    PSLLW_BY = "PSLLW": 1 1 0x71, Shift(6);
    PSLLD_BY = "PSLLD" / "PSLLL": 1 1 0x72, Shift(6);
    PSLLQ_BY = "PSLLQ": 1 1 0x73, Shift(6);
    PSRLW_BY = "PSRLW": 1 1 0x71, Shift(2);
    PSRLD_BY = "PSRLD" / "PSRLL": 1 1 0x72, Shift(2);
    PSRLQ_BY = "PSRLQ": 1 1 0x73, Shift(2);
    PSRAW_BY = "PSRAW": 1 1 0x71, Shift(4);
    PSRAD_BY = "PSRAD" / "PSRAL": 1 1 0x72, Shift(4);

    ADDPS: 0 1 0x58, Binary;
    ADDPD: 1 1 0x58, Binary;
    SUBPS: 0 1 0x5c, Binary;
    SUBPD: 1 1 0x5c, Binary;
    MULPS: 0 1 0x59, Binary;
    MULPD: 1 1 0x59, Binary;
    DIVPS: 0 1 0x5e, Binary;
    DIVPD: 1 1 0x5e, Binary;
    MINPS: 0 1 0x5d, Binary;
    MINPD: 1 1 0x5d, Binary;
    CMPPS: 0 1 0xc2, Binary;
    CMPPD: 1 1 0xc2, Binary;
    FMADD231PS / "": 1 2 0xb8, Binary;
    FMADD231PD / "": 1 2 0xb8 wide, Binary;
    SQRTPS: 0 1 0x51, Unary;
    SQRTPD: 1 1 0x51, Unary;
    ROUNDPS: 1 3 0x08, Unary;
    ROUNDPD: 1 3 0x09, Unary;
    CVTDQ2PS / "CVTPL2PS": 0 1 0x5b, Unary;
    CVTTPS2DQ / "CVTTPS2PL": 2 1 0x5b, Unary;
    CVTPS2PD: 0 1 0x5a, Widening;
    CVTDQ2PD / "CVTPL2PD": 2 1 0xe6, Widening;
    CVTPD2PS: 1 1 0x5a, Narrowing;
    CVTTPD2DQ / "CVTTPD2PL": 1 1 0xe6, Narrowing;
}

impl Row {
    /// Whether operand number `index`, if it is a vector register, is one of 32 bytes.
    pub(crate) fn is_full(&self, inst: &Inst, index: usize) -> bool {
        let first_source = usize::from(matches!(inst.operands[0], Operand::Imm(_)));
        let is_half = match self.shape {
            Shape::WithHalf | Shape::Widening => index == first_source,
            Shape::Narrowing | Shape::Extract => index + 1 == inst.operands.len(),
            _ => false,
        };
        inst.ty == Ty::V256 && !is_half
    }
}
