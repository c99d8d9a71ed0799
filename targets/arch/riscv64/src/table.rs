//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Rows are named as in the hardware's manual, and have their operands in its order.

use ingot_flagless::table::*;
use ingot_flagless::{fits_signed, instructions};
use ingot_ssa::Ty;
use ingot_targets::{Input, Inst, InstDef, Traits};

use Form::*;

/// How an operation becomes bytes. The number is the instruction's word with all operand fields zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// One of the rows that the targets without flags share.
    Shared,
    /// Stands for a sequence of other rows, and is never emitted itself.
    Expanded,
    /// One or two registers, or a register and an immediate.
    Integer(u32),
    /// The same, where an immediate is taken modulo the width.
    Shift(u32),
    /// The precision sets one bit, and stands for the `{}` in the name.
    Float(&'static str, u32),
    /// The same, where the one operand fills both fields.
    Sign(&'static str, u32),
    /// A base register, and perhaps a value. `imm` is the size in bytes.
    Atomic(u32),
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 12));
/// A long one is built in the temporary, as Go's assembler does it.
const MASK: Input = R.or_imm(|value, _| fits_signed(value, 32));

instructions! { Form, Shared;
    ADD: commuting(&[R, ADDEND]), Integer(0x33) => "a + b";
    ADDW: word(&[R, ADDEND]).with(Traits::COMMUTES), Integer(0x3b) => "word(a + b)";
    SUB: int(&[R_OR_ZERO, R]), Integer(0x4000_0033) => "a - b";
    SUBW: word(&[R_OR_ZERO, R]), Integer(0x4000_003b) => "word(a - b)";
    /// The first operand, shifted left, plus the second.
    SH1ADD: int(&[R, R]), Integer(0x2000_2033) => "expect(rva22); 2 * a + b";
    SH2ADD: int(&[R, R]), Integer(0x2000_4033) => "expect(rva22); 4 * a + b";
    SH3ADD: int(&[R, R]), Integer(0x2000_6033) => "expect(rva22); 8 * a + b";
    SLT: truth(&[R_OR_ZERO, ADDEND]), Integer(0x2033) => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), Integer(0x3033) => "ult(a, b)";
    MIN: commuting(&[R, R]), Integer(0x0a00_4033) => "expect(rva22); min(a, b)";
    MINU: commuting(&[R, R]), Integer(0x0a00_5033) => "expect(rva22); umin(a, b)";
    MAX: commuting(&[R, R]), Integer(0x0a00_6033) => "expect(rva22); max(a, b)";
    MAXU: commuting(&[R, R]), Integer(0x0a00_7033) => "expect(rva22); umax(a, b)";

    AND: commuting(&[R, MASK]), Integer(0x7033) => "a & b";
    OR: commuting(&[R, MASK]), Integer(0x6033) => "a | b";
    XOR: commuting(&[R, MASK]), Integer(0x4033) => "a ^ b";
    /// Before rva22u64, these three and the rotations are several words each.
    ANDN: int(&[R, R]), Integer(0x4000_7033) => "a &^ b";
    ORN: int(&[R, R]), Integer(0x4000_6033) => "a | ^b";
    XNOR: int(&[R, R]), Integer(0x4000_4033) => "^(a ^ b)";

    SLL: int(&[R, COUNT]), Shift(0x1033) => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift(0x5033) => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift(0x4000_5033) => "a >> (b & 63)";
    SLLW: word(&[R, COUNT]), Shift(0x103b) => "word(a << (b & 31))";
    SRLW: word(&[R, COUNT]), Shift(0x503b) => "word(zx(a, 32) >>> (b & 31))";
    SRAW: word(&[R, COUNT]), Shift(0x4000_503b) => "word(a) >> (b & 31)";
    ROL: int(&[R, R]), Shift(0x6000_1033) => "rotl(a, b, 64)";
    ROLW: word(&[R, R]), Shift(0x6000_103b) => "word(rotl(a, b, 32))";
    ROR: int(&[R, COUNT]), Shift(0x6000_5033) => "rotl(a, -b, 64)";
    RORW: word(&[R, COUNT]), Shift(0x6000_503b) => "word(rotl(a, -b, 32))";

    MUL: commuting(&[R, R]), Integer(0x0200_0033) => "a * b";
    MULH: commuting(&[R, R]), Integer(0x0200_1033) => "signed_high(a, b, 64)";
    MULHU: commuting(&[R, R]), Integer(0x0200_3033) => "unsigned_high(a, b, 64)";
    DIV: int(&[R, R]), Integer(0x0200_4033) => "a / divisor(b)";
    DIVU: int(&[R, R]), Integer(0x0200_5033) => "udiv(a, divisor(b))";
    REM: int(&[R, R]), Integer(0x0200_6033) => "a % divisor(b)";
    REMU: int(&[R, R]), Integer(0x0200_7033) => "urem(a, divisor(b))";
    MULW: word(&[R, R]), Integer(0x0200_003b) => "word(a * b)";
    DIVW: word(&[R, R]), Integer(0x0200_403b) => "word(word(a) / divisor(word(b)))";
    DIVUW: word(&[R, R]), Integer(0x0200_503b) => "word(udiv(zx(a, 32), divisor(zx(b, 32))))";
    REMW: word(&[R, R]), Integer(0x0200_603b) => "word(word(a) % divisor(word(b)))";
    REMUW: word(&[R, R]), Integer(0x0200_703b) => "word(urem(zx(a, 32), divisor(zx(b, 32))))";

    CLZ: int(&[R]), Integer(0x6000_1013) => "expect(rva22); clz(a)";
    CLZW: int(&[R]), Integer(0x6000_101b) => "expect(rva22); clz(zx(a, 32)) - 32";
    CTZ: int(&[R]), Integer(0x6010_1013) => "expect(rva22); ctz(a)";
    CTZW: int(&[R]), Integer(0x6010_101b) => "expect(rva22); min(ctz(zx(a, 32)), 32)";
    CPOP: int(&[R]), Integer(0x6020_1013) => "popcount(a)";
    CPOPW: int(&[R]), Integer(0x6020_101b) => "popcount(zx(a, 32))";
    REV8: int(&[R]), Integer(0x6b80_5013) => "expect(rva22); swapped(a, 64)";

    FADD: float(&[F, F]), Float("FADD{}", 0x53) => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("FSUB{}", 0x0800_0053) => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("FMUL{}", 0x1000_0053) => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("FDIV{}", 0x1800_0053) => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float("FSQRT{}", 0x5800_0053) => "scalar(fsqrt(w, a))";
    FSGNJ: float(&[F, F]), Float("FSGNJ{}", 0x2000_0053) => "scalar(copysign(w, a, b))";
    FNEG: float(&[F]), Sign("FNEG{}", 0x2000_1053) => "scalar(fneg(w, a))";
    FABS: float(&[F]), Sign("FABS{}", 0x2000_2053) => "scalar(fabs(w, a))";
    /// `x*y + z`, `x*y - z`, `-x*y + z` and `-x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float("FMADD{}", 0x43) => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float("FMSUB{}", 0x47) => "scalar(fma(w, a, b, fneg(w, c)))";
    FNMSUB: float(&[F, F, F]), Float("FNMSUB{}", 0x4b) => "scalar(fma(w, fneg(w, a), b, c))";
    FNMADD: float(&[F, F, F]), Float("FNMADD{}", 0x4f) => "scalar(fma(w, fneg(w, a), b, fneg(w, c)))";
    /// Go's `min` and `max`, where a NaN wins.
    Least: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmin(w, a, b))";
    Greatest: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmax(w, a, b))";
    FMIN: EMITTED, Float("FMIN{}", 0x2800_0053);
    FMAX: EMITTED, Float("FMAX{}", 0x2800_1053);
    FEQUAL: EMITTED, Float("FEQ{}", 0xa000_2053);
    FLESS: EMITTED, Float("FLT{}", 0xa000_1053);
    FATMOST: EMITTED, Float("FLE{}", 0xa000_0053);
    /// Sets one of ten bits: for -∞, a normal, a subnormal and a zero below zero, the same four above it in
    /// the opposite order, and the two kinds of NaN.
    FCLASS: int(&[F]), Float("FCLASS{}", 0xe000_1053) => "class(wa, a)";

    FWIDEN: float(&[F]), Float("FCVT{}S", 0x4000_0053) => "widened";
    FNARROW: float(&[F]), Float("FCVT{}D", 0x4010_0053) => "rounded_to_single";
    FROMW: float(&[R]), Float("FCVT{}W", 0xd000_0053) => "scalar_of(from_signed(w, word(a)))";
    FROML: float(&[R]), Float("FCVT{}L", 0xd020_0053) => "scalar_of(from_signed(w, a))";
    /// Toward zero.
    TRUNCW: word(&[F]), Float("FCVTW{}", 0xc000_1053) => "word(to_signed(wa, 32, a))";
    TRUNCL: int(&[F]), Float("FCVTL{}", 0xc020_1053) => "to_signed(wa, 64, a)";

    /// Ordered as Go's assembler orders them: a load acquires, a store releases, and an update does both.
    LR: EMITTED, Atomic(0x1400_202f);
    SC: EMITTED, Atomic(0x1a00_202f);
    AMOSWAP: EMITTED, Atomic(0x0e00_202f);
    AMOADD: EMITTED, Atomic(0x0600_202f);
    AMOAND: EMITTED, Atomic(0x6600_202f);
    AMOOR: EMITTED, Atomic(0x4600_202f);
}

/// The type whose precision a float instruction has: its result's, unless that is no float.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if inst.ty.is_float() { inst.ty } else { inst.from }
}
