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
    /// By a constant.
    Shift,
    /// From a register to 16 bytes, which may be memory.
    Extract,
    /// `value, mask, address`.
    StoreIf,
    Bare,
}

pub(crate) struct Row {
    /// Intel's, without the `V`.
    pub name: &'static str,
    /// Go's name for the SSE form.
    pub sse_name: &'static str,
    /// The `GOAMD64` level from which it is there. From 3 on, there is no SSE form.
    pub level: u8,
    /// Its first operand is a constant.
    pub has_byte: bool,
    pub shape: Shape,
    /// What it computes; empty if no rule can choose it.
    pub definition: &'static str,
}

macro_rules! rows {
    ($($id:ident $(= $name:literal)? $(/ $sse:literal)?: $level:literal, $shape:ident $($byte:ident)?
        $(=> $definition:literal)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Numbering { $($id,)* }
        $(pub(crate) const $id: Op = Op(FIRST + Numbering::$id as u16);)*
        pub(crate) static ROWS: &[Row] = {
            use Shape::*;
            &[$(Row {
                name: [$($name,)? stringify!($id)][0],
                sse_name: [$($sse,)? $($name,)? stringify!($id)][0],
                level: $level,
                has_byte: !stringify!($($byte)?).is_empty(),
                shape: $shape,
                definition: concat!($($definition)?),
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
    MOVDQU / "MOVOU": 1, Unary;
    PMASKMOVD: 3, StoreIf => "stored_if(32)";
    PMASKMOVQ: 3, StoreIf => "stored_if(64)";
    MOVQ: 1, Widening => "expect(w == 128 && !in_floats(type(a))); lanes(64, if(i == 0, a, 0))";
    MOVQ_STORE = "MOVQ": 1, Extract => "expect(wa == 128 && !in_floats(own)); a";
    PMOVMSKB: 1, Unary => "expect(wa >= 128 && !in_floats(own)); signs(wa / 8 - 1)";
    ZEROUPPER: 3, Bare;
    PBROADCASTB: 3, Widening => "lanes(8, lane(a, 8, 0))";
    PBROADCASTW: 3, Widening => "lanes(16, lane(a, 16, 0))";
    PBROADCASTD: 3, Widening => "lanes(32, lane(a, 32, 0))";
    PBROADCASTQ: 3, Widening => "lanes(64, lane(a, 64, 0))";
    EXTRACTI128: 3, Extract byte
        => "expect(wa == 256 && w == 128); lanes(64, lane(a, 64, i + 2 * (the_byte & 1)))";
    INSERTI128: 3, WithHalf byte
        => "expect(w == 256); lanes(64, if(i / 2 == the_byte & 1, lane(b, 64, i & 1), x))";
    PERMQ: 3, Unary byte => "expect(w == 256); lanes(64, lane(a, 64, the_byte >>> (2 * i) & 3))";
    PSHUFD / "PSHUFL": 1, Unary byte => "lanes(32, shuffled(a, i))";
    PSHUFB: 2, Binary => "lanes(8, if(y & 128, 0, lane(a, 8, i &^ 15 + y & 15)))";
    SHUFPS: 1, Binary byte => "lanes(32, shuffled(if(i & 2, b, a), i))";
    PUNPCKLBW: 1, Binary => "unpacked(8, false)";
    PUNPCKLWD / "PUNPCKLWL": 1, Binary => "unpacked(16, false)";
    PUNPCKLDQ / "PUNPCKLLQ": 1, Binary => "unpacked(32, false)";
    PUNPCKLQDQ: 1, Binary => "unpacked(64, false)";
    PUNPCKHBW: 1, Binary => "unpacked(8, true)";
    PUNPCKHWD / "PUNPCKHWL": 1, Binary => "unpacked(16, true)";
    PUNPCKHDQ / "PUNPCKHLQ": 1, Binary => "unpacked(32, true)";
    PACKSSWB: 1, Binary => "lanes(8, clamp_signed(packing(8, i), 8))";
    PACKSSDW / "PACKSSLW": 1, Binary => "lanes(16, clamp_signed(packing(16, i), 16))";
    PACKUSWB: 1, Binary => "lanes(8, clamp_unsigned(packing(8, i), 8))";
    PACKUSDW: 2, Binary => "lanes(16, clamp_unsigned(packing(16, i), 16))";
    PMOVZXBW: 2, Widening => "lanes(16, lane(a, 8, i))";
    PMOVZXWD: 2, Widening => "lanes(32, lane(a, 16, i))";
    PMOVZXDQ: 2, Widening => "lanes(64, lane(a, 32, i))";
    PMOVSXBW: 2, Widening => "lanes(16, sx(lane(a, 8, i), 8))";
    PMOVSXWD: 2, Widening => "lanes(32, sx(lane(a, 16, i), 16))";
    PMOVSXDQ: 2, Widening => "lanes(64, sx(lane(a, 32, i), 32))";

    PAND: 1, Binary => "lanes(64, x & y)";
    PANDN: 1, Binary => "lanes(64, y &^ x)";
    POR: 1, Binary => "lanes(64, x | y)";
    PXOR: 1, Binary => "lanes(64, x ^ y)";
    PBLENDVB: 3, Blend => "lanes(8, if(z & 128, y, x))";
    PADDB: 1, Binary => "lanes(8, x + y)";
    PADDW: 1, Binary => "lanes(16, x + y)";
    PADDD / "PADDL": 1, Binary => "lanes(32, x + y)";
    PADDQ: 1, Binary => "lanes(64, x + y)";
    PSUBB: 1, Binary => "lanes(8, x - y)";
    PSUBW: 1, Binary => "lanes(16, x - y)";
    PSUBD / "PSUBL": 1, Binary => "lanes(32, x - y)";
    PSUBQ: 1, Binary => "lanes(64, x - y)";
    PADDSB: 1, Binary => "lanes(8, clamp_signed(sx(x, 8) + sx(y, 8), 8))";
    PADDSW: 1, Binary => "lanes(16, clamp_signed(sx(x, 16) + sx(y, 16), 16))";
    PADDUSB: 1, Binary => "lanes(8, clamp_unsigned(x + y, 8))";
    PADDUSW: 1, Binary => "lanes(16, clamp_unsigned(x + y, 16))";
    PSUBSB: 1, Binary => "lanes(8, clamp_signed(sx(x, 8) - sx(y, 8), 8))";
    PSUBSW: 1, Binary => "lanes(16, clamp_signed(sx(x, 16) - sx(y, 16), 16))";
    PSUBUSB: 1, Binary => "lanes(8, clamp_unsigned(x - y, 8))";
    PSUBUSW: 1, Binary => "lanes(16, clamp_unsigned(x - y, 16))";
    PMULLW: 1, Binary => "lanes(16, x * y)";
    PMULLD: 2, Binary => "lanes(32, x * y)";
    PMULUDQ / "PMULULQ": 1, Binary => "lanes(64, zx(x, 32) * zx(y, 32))";
    PMADDWD / "PMADDWL": 1, Binary => "lanes(32, dot_pair(x, y))";
    PSADBW: 1, Binary => "lanes(64, distances(x, y))";
    PMINSB: 2, Binary => "lanes(8, min(sx(x, 8), sx(y, 8)))";
    PMINSW: 1, Binary => "lanes(16, min(sx(x, 16), sx(y, 16)))";
    PMINSD: 2, Binary => "lanes(32, min(sx(x, 32), sx(y, 32)))";
    PMAXSB: 2, Binary => "lanes(8, max(sx(x, 8), sx(y, 8)))";
    PMAXSW: 1, Binary => "lanes(16, max(sx(x, 16), sx(y, 16)))";
    PMAXSD: 2, Binary => "lanes(32, max(sx(x, 32), sx(y, 32)))";
    PMINUB: 1, Binary => "lanes(8, umin(x, y))";
    PMINUW: 2, Binary => "lanes(16, umin(x, y))";
    PMINUD: 2, Binary => "lanes(32, umin(x, y))";
    PMAXUB: 1, Binary => "lanes(8, umax(x, y))";
    PMAXUW: 2, Binary => "lanes(16, umax(x, y))";
    PMAXUD: 2, Binary => "lanes(32, umax(x, y))";
    PCMPEQB: 1, Binary => "lanes(8, -(x == y))";
    PCMPEQW: 1, Binary => "lanes(16, -(x == y))";
    PCMPEQD / "PCMPEQL": 1, Binary => "lanes(32, -(x == y))";
    PCMPEQQ: 2, Binary => "lanes(64, -(x == y))";
    PCMPGTB: 1, Binary => "lanes(8, -(sx(x, 8) > sx(y, 8)))";
    PCMPGTW: 1, Binary => "lanes(16, -(sx(x, 16) > sx(y, 16)))";
    PCMPGTD / "PCMPGTL": 1, Binary => "lanes(32, -(sx(x, 32) > sx(y, 32)))";
    PCMPGTQ: 2, Binary => "lanes(64, -(sx(x, 64) > sx(y, 64)))";
    PSLLW: 1, WithHalf => "lanes(16, x << lane(b, 64, 0))";
    PSLLD / "PSLLL": 1, WithHalf => "lanes(32, x << lane(b, 64, 0))";
    PSLLQ: 1, WithHalf => "lanes(64, x << lane(b, 64, 0))";
    PSRLW: 1, WithHalf => "lanes(16, x >>> lane(b, 64, 0))";
    PSRLD / "PSRLL": 1, WithHalf => "lanes(32, x >>> lane(b, 64, 0))";
    PSRLQ: 1, WithHalf => "lanes(64, x >>> lane(b, 64, 0))";
    PSRAW: 1, WithHalf => "lanes(16, sx(x, 16) >> lane(b, 64, 0))";
    PSRAD / "PSRAL": 1, WithHalf => "lanes(32, sx(x, 32) >> lane(b, 64, 0))";
    PSLLW_BY = "PSLLW": 1, Shift byte => "lanes(16, x << the_byte)";
    PSLLD_BY = "PSLLD" / "PSLLL": 1, Shift byte => "lanes(32, x << the_byte)";
    PSLLQ_BY = "PSLLQ": 1, Shift byte => "lanes(64, x << the_byte)";
    PSRLW_BY = "PSRLW": 1, Shift byte => "lanes(16, x >>> the_byte)";
    PSRLD_BY = "PSRLD" / "PSRLL": 1, Shift byte => "lanes(32, x >>> the_byte)";
    PSRLQ_BY = "PSRLQ": 1, Shift byte => "lanes(64, x >>> the_byte)";
    PSRAW_BY = "PSRAW": 1, Shift byte => "lanes(16, sx(x, 16) >> the_byte)";
    PSRAD_BY = "PSRAD" / "PSRAL": 1, Shift byte => "lanes(32, sx(x, 32) >> the_byte)";

    ADDPS: 1, Binary => "lanes(32, fadd(32, x, y))";
    ADDPD: 1, Binary => "lanes(64, fadd(64, x, y))";
    SUBPS: 1, Binary => "lanes(32, fsub(32, x, y))";
    SUBPD: 1, Binary => "lanes(64, fsub(64, x, y))";
    MULPS: 1, Binary => "lanes(32, fmul(32, x, y))";
    MULPD: 1, Binary => "lanes(64, fmul(64, x, y))";
    DIVPS: 1, Binary => "lanes(32, fdiv(32, x, y))";
    DIVPD: 1, Binary => "lanes(64, fdiv(64, x, y))";
    MINPS: 1, Binary => "lanes(32, if(flt(32, x, y), x, y))";
    MINPD: 1, Binary => "lanes(64, if(flt(64, x, y), x, y))";
    CMPPS: 1, Binary byte => "lanes(32, float_test(32, x, y))";
    CMPPD: 1, Binary byte => "lanes(64, float_test(64, x, y))";
    FMADD231PS: 3, Binary => "lanes(32, fma(32, y, z, x))";
    FMADD231PD: 3, Binary => "lanes(64, fma(64, y, z, x))";
    SQRTPS: 1, Unary => "lanes(32, fsqrt(32, x))";
    SQRTPD: 1, Unary => "lanes(64, fsqrt(64, x))";
    ROUNDPS: 2, Unary byte => "lanes(32, fround(32, x, rounding(the_byte)))";
    ROUNDPD: 2, Unary byte => "lanes(64, fround(64, x, rounding(the_byte)))";
    CVTDQ2PS / "CVTPL2PS": 1, Unary => "lanes(32, from_signed(32, sx(x, 32)))";
    CVTTPS2DQ / "CVTTPS2PL": 1, Unary => "lanes(32, to_signed(32, 32, x))";
    CVTPS2PD: 1, Widening => "lanes(64, convert(32, 64, lane(a, 32, i)))";
    CVTDQ2PD / "CVTPL2PD": 1, Widening => "lanes(64, from_signed(64, sx(lane(a, 32, i), 32)))";
    CVTPD2PS: 1, Narrowing => "lanes(32, if(i < narrowed, convert(64, 32, lane(a, 64, i)), 0))";
    CVTTPD2DQ / "CVTTPD2PL": 1, Narrowing => "lanes(32, if(i < narrowed, to_signed(64, 32, lane(a, 64, i)), 0))";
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
