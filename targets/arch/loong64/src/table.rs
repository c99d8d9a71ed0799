//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Operands are in the order of the hardware's manual. A form has the name that Go's assembler uses.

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
    /// Part of another instruction, or a sequence of other rows.
    Expanded,
    /// The operands from last to first, then the result.
    Usual(&'static str),
    /// The same, where an immediate is taken modulo this width.
    Shift(&'static str, i64),
    /// As `Usual`, where the precision's letter stands for the `{}` in the name.
    Float(&'static str),
    /// A base register, and perhaps a value. `imm` is the size in bytes: the first name is for 4.
    Atomic([&'static str; 2]),
    /// Has operands of its own.
    Special(&'static str),
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 12));
const MASK: Input = R.or_imm(|value, _| (0..1 << 12).contains(&value));

instructions! { Form, Shared;
    /// `(base)(index)`.
    AtIndex: part(&[R, R]), Expanded => "[INDEXED, a + b]";

    ADD: commuting(&[R, ADDEND]), Usual("ADDVU") => "a + b";
    ADDW: word(&[R, ADDEND]).with(Traits::COMMUTES), Usual("ADD") => "word(a + b)";
    /// Adds `imm`, a multiple of 65,536.
    ADDHIGH: int(&[R]).with(Traits::IMM), Special("ADDV16")
        => "need(fits_signed(imm, 32) && imm & 0xffff == 0); a + imm";
    /// The first operand, shifted left by an `imm` of 1 to 4, plus the second.
    ALSL: int(&[R, R]).with(Traits::IMM), Special("ALSLV") => "a << one_of(imm, 1, 2, 3, 4) + b";
    SUB: int(&[R_OR_ZERO, R]), Usual("SUBVU") => "a - b";
    SUBW: word(&[R_OR_ZERO, R]), Usual("SUB") => "word(a - b)";
    SLT: truth(&[R_OR_ZERO, ADDEND]), Usual("SGT") => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), Usual("SGTU") => "ult(a, b)";
    /// The first operand, or 0 where the second is zero, and where it is not.
    MASKEQZ: int(&[R, R]), Usual("MASKEQZ") => "if(b == 0, 0, a)";
    MASKNEZ: int(&[R, R]), Usual("MASKNEZ") => "if(b == 0, a, 0)";

    AND: commuting(&[R, MASK]), Usual("AND") => "a & b";
    OR: commuting(&[R, MASK]), Usual("OR") => "a | b";
    XOR: commuting(&[R, MASK]), Usual("XOR") => "a ^ b";
    NOR: int(&[R_OR_ZERO, R]), Usual("NOR") => "^(a | b)";
    ORN: int(&[R, R]), Usual("ORN") => "a | ^b";
    ANDN: int(&[R, R]), Usual("ANDN") => "a &^ b";
    /// The bits from the first number of `imm` down to the second.
    PICK: int(&[R]).with(Traits::IMM), Special("BSTRPICKV")
        => "high = sx(imm, 32); need(ult(high, 64) && ule(imm >> 32, high)); (a & mask(high + 1)) >>> (imm >> 32)";

    SLL: int(&[R, COUNT]), Shift("SLLV", 64) => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift("SRLV", 64) => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift("SRAV", 64) => "a >> (b & 63)";
    ROR: int(&[R, COUNT]), Shift("ROTRV", 64) => "rotl(a, -b, 64)";
    SLLW: word(&[R, COUNT]), Shift("SLL", 32) => "word(a << (b & 31))";
    SRLW: word(&[R, COUNT]), Shift("SRL", 32) => "word(zx(a, 32) >>> (b & 31))";
    SRAW: word(&[R, COUNT]), Shift("SRA", 32) => "word(a) >> (b & 31)";
    RORW: word(&[R, COUNT]), Shift("ROTR", 32) => "word(rotl(a, -b, 32))";

    MUL: commuting(&[R, R]), Usual("MULV") => "a * b";
    MULW: word(&[R, R]), Usual("MUL") => "word(a * b)";
    MULH: commuting(&[R, R]), Usual("MULHV") => "signed_high(a, b, 64)";
    MULHU: commuting(&[R, R]), Usual("MULHVU") => "unsigned_high(a, b, 64)";
    /// The whole product of two 32-bit numbers.
    MULWIDE: commuting(&[R, R]), Usual("MULWVW") => "word(a) * word(b)";
    MULWIDEU: commuting(&[R, R]), Usual("MULWVWU") => "zx(a, 32) * zx(b, 32)";
    DIV: int(&[R, R]), Usual("DIVV") => "a / divisor(b)";
    REM: int(&[R, R]), Usual("REMV") => "a % divisor(b)";
    DIVU: int(&[R, R]), Usual("DIVVU") => "udiv(a, divisor(b))";
    REMU: int(&[R, R]), Usual("REMVU") => "urem(a, divisor(b))";

    CLZ: int(&[R]), Usual("CLZV") => "clz(a)";
    CLZW: int(&[R]), Usual("CLZW") => "clz(zx(a, 32)) - 32";
    CTZ: int(&[R]), Usual("CTZV") => "ctz(a)";
    CTZW: int(&[R]), Usual("CTZW") => "min(ctz(zx(a, 32)), 32)";
    REVB: int(&[R]), Usual("REVBV") => "swapped(a, 64)";
    REVB2W: int(&[R]), Usual("REVB2W") => "flip(a, 8, 32)";
    REVB4H: int(&[R]), Usual("REVB4H") => "flip(a, 8, 16)";
    REVB2H: int(&[R]), Usual("REVB2H") => "word(flip(a, 8, 16))";
    BITREV: int(&[R]), Usual("BITREVV") => "flip(a, 1, 64)";
    BITREVW: int(&[R]), Usual("BITREVW") => "word(flip(a, 1, 32))";
    BITREV4B: int(&[R]), Usual("BITREV4B") => "word(flip(a, 1, 8))";
    /// Count the ones in each lane of the vector register that holds a float register.
    VPCNT: float(&[F]), Special("VPCNTV") => "double(popcount(a))";
    VPCNTW: float(&[F]), Special("VPCNTW") => "single(popcount(zx(a, 32)))";
    VPCNTH: float(&[F]), Special("VPCNTH")
        => "single(popcount(zx(a >>> 16, 16)) << 16 | popcount(zx(a, 16)))";

    FADD: float(&[F, F]), Float("ADD{}") => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("SUB{}") => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("MUL{}") => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("DIV{}") => "scalar(fdiv(w, a, b))";
    FCOPYSIGN: float(&[F, F]), Float("FCOPYSG{}") => "scalar(copysign(w, a, b))";
    FABS: float(&[F]), Float("ABS{}") => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float("NEG{}") => "scalar(fneg(w, a))";
    FSQRT: float(&[F]), Float("SQRT{}") => "scalar(fsqrt(w, a))";
    /// `x*y + z` and `x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float("FMADD{}") => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float("FMSUB{}") => "scalar(fma(w, a, b, fneg(w, c)))";
    /// Go's `min` and `max`, where a NaN wins.
    Least: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmin(w, a, b))";
    Greatest: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmax(w, a, b))";
    FMIN: EMITTED, Float("FMIN{}");
    FMAX: EMITTED, Float("FMAX{}");
    /// These three set the condition register FCC0.
    FEQUAL: EMITTED, Float("CMPEQ{}");
    FLESS: EMITTED, Float("CMPGT{}");
    FATMOST: EMITTED, Float("CMPGE{}");
    /// Taken if FCC0 is set, or with an `imm` of 1 if it is clear.
    FBRANCH: EMITTED, Special("BFP");
    FRESULT: EMITTED, Special("MOVV");

    FWIDEN: float(&[F]), Usual("MOVFD") => "widened";
    FNARROW: float(&[F]), Usual("MOVDF") => "rounded_to_single";
    /// The integer is in a float register, here and for the next two, which round toward zero.
    FROMW: float(&[F]), Float("MOVW{}") => "scalar_of(from_signed(w, sx(a, 32)))";
    FROML: float(&[F]), Float("MOVV{}") => "scalar_of(from_signed(w, a))";
    TRUNCW: float(&[F]), Float("TRUNC{}W") => "loose(to_signed(wa, 32, a), 32)";
    TRUNCL: float(&[F]), Float("TRUNC{}V") => "to_signed(wa, 64, a)";

    LL: EMITTED, Atomic(["LL", "LLV"]);
    /// Stores its result register, and leaves 1 there if it succeeded.
    SC: EMITTED, Atomic(["SC", "SCV"]);
    /// These four are full barriers too.
    AMSWAP: EMITTED, Atomic(["AMSWAPDBW", "AMSWAPDBV"]);
    AMADD: EMITTED, Atomic(["AMADDDBW", "AMADDDBV"]);
    AMAND: EMITTED, Atomic(["AMANDDBW", "AMANDDBV"]);
    AMOR: EMITTED, Atomic(["AMORDBW", "AMORDBV"]);
    /// `imm` says which accesses it orders.
    DBAR: EMITTED, Special("DBAR");
}

/// The type whose precision a `Float` form's letter stands for.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if matches!(inst.op, TRUNCW | TRUNCL) { inst.from } else { inst.ty }
}
