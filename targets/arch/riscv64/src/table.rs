//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Rows are named as in the hardware's manual, and have their operands in its order.

use ingot_flagless::table::*;
use ingot_flagless::{fits_signed, instructions};
use ingot_ssa::Ty;
use ingot_targets::{Input, Inst, InstDef, Traits};

use Form::*;

/// How an operation is written as a line.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// One of the rows that the targets without flags share.
    Shared,
    /// Stands for a sequence of other rows, and is never emitted itself.
    Expanded,
    /// One or two registers, or a register and an immediate.
    Integer,
    /// The same, where an immediate is taken modulo the width.
    Shift,
    /// The precision stands for the `{}` in the name.
    Float(&'static str),
    /// A base register, and perhaps a value. `imm` is the size in bytes.
    Atomic,
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 12));
/// A long one is built in the temporary, as Go's assembler does it.
const MASK: Input = R.or_imm(|value, _| fits_signed(value, 32));

instructions! { Form, Shared;
    ADD: commuting(&[R, ADDEND]), Integer => "a + b";
    ADDW: word(&[R, ADDEND]).with(Traits::COMMUTES), Integer => "word(a + b)";
    SUB: int(&[R_OR_ZERO, R]), Integer => "a - b";
    SUBW: word(&[R_OR_ZERO, R]), Integer => "word(a - b)";
    /// The first operand, shifted left, plus the second.
    SH1ADD: int(&[R, R]), Integer => "expect(rva22); 2 * a + b";
    SH2ADD: int(&[R, R]), Integer => "expect(rva22); 4 * a + b";
    SH3ADD: int(&[R, R]), Integer => "expect(rva22); 8 * a + b";
    SLT: truth(&[R_OR_ZERO, ADDEND]), Integer => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), Integer => "ult(a, b)";
    MIN: commuting(&[R, R]), Integer => "expect(rva22); min(a, b)";
    MINU: commuting(&[R, R]), Integer => "expect(rva22); umin(a, b)";
    MAX: commuting(&[R, R]), Integer => "expect(rva22); max(a, b)";
    MAXU: commuting(&[R, R]), Integer => "expect(rva22); umax(a, b)";

    AND: commuting(&[R, MASK]), Integer => "a & b";
    OR: commuting(&[R, MASK]), Integer => "a | b";
    XOR: commuting(&[R, MASK]), Integer => "a ^ b";
    /// Before rva22u64, these three and the rotations are several words each.
    ANDN: int(&[R, R]), Integer => "a &^ b";
    ORN: int(&[R, R]), Integer => "a | ^b";
    XNOR: int(&[R, R]), Integer => "^(a ^ b)";

    SLL: int(&[R, COUNT]), Shift => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift => "a >> (b & 63)";
    SLLW: word(&[R, COUNT]), Shift => "word(a << (b & 31))";
    SRLW: word(&[R, COUNT]), Shift => "word(zx(a, 32) >>> (b & 31))";
    SRAW: word(&[R, COUNT]), Shift => "word(a) >> (b & 31)";
    ROL: int(&[R, R]), Shift => "rotl(a, b, 64)";
    ROLW: word(&[R, R]), Shift => "word(rotl(a, b, 32))";
    ROR: int(&[R, COUNT]), Shift => "rotl(a, -b, 64)";
    RORW: word(&[R, COUNT]), Shift => "word(rotl(a, -b, 32))";

    MUL: commuting(&[R, R]), Integer => "a * b";
    MULH: commuting(&[R, R]), Integer => "signed_high(a, b, 64)";
    MULHU: commuting(&[R, R]), Integer => "unsigned_high(a, b, 64)";
    DIV: int(&[R, R]), Integer => "a / divisor(b)";
    DIVU: int(&[R, R]), Integer => "udiv(a, divisor(b))";
    REM: int(&[R, R]), Integer => "a % divisor(b)";
    REMU: int(&[R, R]), Integer => "urem(a, divisor(b))";
    MULW: word(&[R, R]), Integer => "word(a * b)";
    DIVW: word(&[R, R]), Integer => "word(word(a) / divisor(word(b)))";
    DIVUW: word(&[R, R]), Integer => "word(udiv(zx(a, 32), divisor(zx(b, 32))))";
    REMW: word(&[R, R]), Integer => "word(word(a) % divisor(word(b)))";
    REMUW: word(&[R, R]), Integer => "word(urem(zx(a, 32), divisor(zx(b, 32))))";

    CLZ: int(&[R]), Integer => "expect(rva22); clz(a)";
    CLZW: int(&[R]), Integer => "expect(rva22); clz(zx(a, 32)) - 32";
    CTZ: int(&[R]), Integer => "expect(rva22); ctz(a)";
    CTZW: int(&[R]), Integer => "expect(rva22); min(ctz(zx(a, 32)), 32)";
    CPOP: int(&[R]), Integer => "popcount(a)";
    CPOPW: int(&[R]), Integer => "popcount(zx(a, 32))";
    REV8: int(&[R]), Integer => "expect(rva22); swapped(a, 64)";

    FADD: float(&[F, F]), Float("FADD{}") => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("FSUB{}") => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("FMUL{}") => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("FDIV{}") => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float("FSQRT{}") => "scalar(fsqrt(w, a))";
    FSGNJ: float(&[F, F]), Float("FSGNJ{}") => "scalar(copysign(w, a, b))";
    FNEG: float(&[F]), Float("FNEG{}") => "scalar(fneg(w, a))";
    FABS: float(&[F]), Float("FABS{}") => "scalar(fabs(w, a))";
    /// `x*y + z`, `x*y - z`, `-x*y + z` and `-x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float("FMADD{}") => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float("FMSUB{}") => "scalar(fma(w, a, b, fneg(w, c)))";
    FNMSUB: float(&[F, F, F]), Float("FNMSUB{}") => "scalar(fma(w, fneg(w, a), b, c))";
    FNMADD: float(&[F, F, F]), Float("FNMADD{}") => "scalar(fma(w, fneg(w, a), b, fneg(w, c)))";
    /// Go's `min` and `max`, where a NaN wins.
    Least: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmin(w, a, b))";
    Greatest: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmax(w, a, b))";
    FMIN: EMITTED, Float("FMIN{}");
    FMAX: EMITTED, Float("FMAX{}");
    FEQUAL: EMITTED, Float("FEQ{}");
    FLESS: EMITTED, Float("FLT{}");
    FATMOST: EMITTED, Float("FLE{}");
    /// Sets one of ten bits: for -∞, a normal, a subnormal and a zero below zero, the same four above it in
    /// the opposite order, and the two kinds of NaN.
    FCLASS: int(&[F]), Float("FCLASS{}") => "class(wa, a)";

    FWIDEN: float(&[F]), Float("FCVT{}S") => "widened";
    FNARROW: float(&[F]), Float("FCVT{}D") => "rounded_to_single";
    FROMW: float(&[R]), Float("FCVT{}W") => "scalar_of(from_signed(w, word(a)))";
    FROML: float(&[R]), Float("FCVT{}L") => "scalar_of(from_signed(w, a))";
    /// Toward zero.
    TRUNCW: word(&[F]), Float("FCVTW{}") => "word(to_signed(wa, 32, a))";
    TRUNCL: int(&[F]), Float("FCVTL{}") => "to_signed(wa, 64, a)";

    /// Ordered as Go's assembler orders them: a load acquires, a store releases, and an update does both.
    LR: EMITTED, Atomic;
    SC: EMITTED, Atomic;
    AMOSWAP: EMITTED, Atomic;
    AMOADD: EMITTED, Atomic;
    AMOAND: EMITTED, Atomic;
    AMOOR: EMITTED, Atomic;
}

/// The type whose precision a float instruction has: its result's, unless that is no float.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if inst.ty.is_float() { inst.ty } else { inst.from }
}
