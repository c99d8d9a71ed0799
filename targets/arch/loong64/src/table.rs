//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Operands are in the order of the hardware's manual. A form has the name that Go's assembler uses.

use ingot_flagless::table::*;
use ingot_flagless::{fits_signed, instructions};
use ingot_ssa::Ty;
use ingot_targets::{Input, Inst, InstDef, Traits};

use Form::*;

/// How an operation becomes bytes. A number is an instruction's word with all operand fields zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// One of the rows that the targets without flags share.
    Shared,
    /// Part of another instruction, or a sequence of other rows.
    Expanded,
    /// Up to three registers in their usual fields.
    Registers(&'static str, u32),
    /// The same, or with the second word if the last operand is an immediate.
    OrImmediate(&'static str, u32, u32),
    /// The same, where an immediate is taken modulo the width that comes last.
    Shift(&'static str, u32, u32, i64),
    /// As `Registers`, in single and in double precision, whose letter stands for the `{}` in the name.
    Float(&'static str, u32, u32),
    /// A base register, and perhaps a value. `imm` is the size in bytes: the first name and word are for 4.
    Atomic([&'static str; 2], u32, u32),
    /// Has a layout of its own.
    Special(&'static str, u32),
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 12));
const MASK: Input = R.or_imm(|value, _| (0..1 << 12).contains(&value));

instructions! { Form, Shared;
    /// `(base)(index)`.
    AtIndex: part(&[R, R]), Expanded => "[INDEXED, a + b]";

    ADD: commuting(&[R, ADDEND]), OrImmediate("ADDVU", 0x0010_8000, 0x02c0_0000) => "a + b";
    ADDW: word(&[R, ADDEND]).with(Traits::COMMUTES), OrImmediate("ADD", 0x0010_0000, 0x0280_0000) => "word(a + b)";
    /// Adds `imm`, a multiple of 65,536.
    ADDHIGH: int(&[R]).with(Traits::IMM), Special("ADDV16", 0x1000_0000)
        => "need(fits_signed(imm, 32) && imm & 0xffff == 0); a + imm";
    /// The first operand, shifted left by an `imm` of 1 to 4, plus the second.
    ALSL: int(&[R, R]).with(Traits::IMM), Special("ALSLV", 0x002c_0000) => "a << one_of(imm, 1, 2, 3, 4) + b";
    SUB: int(&[R_OR_ZERO, R]), Registers("SUBVU", 0x0011_8000) => "a - b";
    SUBW: word(&[R_OR_ZERO, R]), Registers("SUB", 0x0011_0000) => "word(a - b)";
    SLT: truth(&[R_OR_ZERO, ADDEND]), OrImmediate("SGT", 0x0012_0000, 0x0200_0000) => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), OrImmediate("SGTU", 0x0012_8000, 0x0240_0000) => "ult(a, b)";
    /// The first operand, or 0 where the second is zero, and where it is not.
    MASKEQZ: int(&[R, R]), Registers("MASKEQZ", 0x0013_0000) => "if(b == 0, 0, a)";
    MASKNEZ: int(&[R, R]), Registers("MASKNEZ", 0x0013_8000) => "if(b == 0, a, 0)";

    AND: commuting(&[R, MASK]), OrImmediate("AND", 0x0014_8000, 0x0340_0000) => "a & b";
    OR: commuting(&[R, MASK]), OrImmediate("OR", 0x0015_0000, 0x0380_0000) => "a | b";
    XOR: commuting(&[R, MASK]), OrImmediate("XOR", 0x0015_8000, 0x03c0_0000) => "a ^ b";
    NOR: int(&[R_OR_ZERO, R]), Registers("NOR", 0x0014_0000) => "^(a | b)";
    ORN: int(&[R, R]), Registers("ORN", 0x0016_0000) => "a | ^b";
    ANDN: int(&[R, R]), Registers("ANDN", 0x0016_8000) => "a &^ b";
    /// The bits from the first number of `imm` down to the second.
    PICK: int(&[R]).with(Traits::IMM), Special("BSTRPICKV", 0x00c0_0000)
        => "high = sx(imm, 32); need(ult(high, 64) && ule(imm >> 32, high)); (a & mask(high + 1)) >>> (imm >> 32)";

    SLL: int(&[R, COUNT]), Shift("SLLV", 0x0018_8000, 0x0041_0000, 64) => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift("SRLV", 0x0019_0000, 0x0045_0000, 64) => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift("SRAV", 0x0019_8000, 0x0049_0000, 64) => "a >> (b & 63)";
    ROR: int(&[R, COUNT]), Shift("ROTRV", 0x001b_8000, 0x004d_0000, 64) => "rotl(a, -b, 64)";
    SLLW: word(&[R, COUNT]), Shift("SLL", 0x0017_0000, 0x0040_8000, 32) => "word(a << (b & 31))";
    SRLW: word(&[R, COUNT]), Shift("SRL", 0x0017_8000, 0x0044_8000, 32) => "word(zx(a, 32) >>> (b & 31))";
    SRAW: word(&[R, COUNT]), Shift("SRA", 0x0018_0000, 0x0048_8000, 32) => "word(a) >> (b & 31)";
    RORW: word(&[R, COUNT]), Shift("ROTR", 0x001b_0000, 0x004c_8000, 32) => "word(rotl(a, -b, 32))";

    MUL: commuting(&[R, R]), Registers("MULV", 0x001d_8000) => "a * b";
    MULW: word(&[R, R]), Registers("MUL", 0x001c_0000) => "word(a * b)";
    MULH: commuting(&[R, R]), Registers("MULHV", 0x001e_0000) => "signed_high(a, b, 64)";
    MULHU: commuting(&[R, R]), Registers("MULHVU", 0x001e_8000) => "unsigned_high(a, b, 64)";
    /// The whole product of two 32-bit numbers.
    MULWIDE: commuting(&[R, R]), Registers("MULWVW", 0x001f_0000) => "word(a) * word(b)";
    MULWIDEU: commuting(&[R, R]), Registers("MULWVWU", 0x001f_8000) => "zx(a, 32) * zx(b, 32)";
    DIV: int(&[R, R]), Registers("DIVV", 0x0022_0000) => "a / divisor(b)";
    REM: int(&[R, R]), Registers("REMV", 0x0022_8000) => "a % divisor(b)";
    DIVU: int(&[R, R]), Registers("DIVVU", 0x0023_0000) => "udiv(a, divisor(b))";
    REMU: int(&[R, R]), Registers("REMVU", 0x0023_8000) => "urem(a, divisor(b))";

    CLZ: int(&[R]), Registers("CLZV", 0x2400) => "clz(a)";
    CLZW: int(&[R]), Registers("CLZW", 0x1400) => "clz(zx(a, 32)) - 32";
    CTZ: int(&[R]), Registers("CTZV", 0x2c00) => "ctz(a)";
    CTZW: int(&[R]), Registers("CTZW", 0x1c00) => "min(ctz(zx(a, 32)), 32)";
    REVB: int(&[R]), Registers("REVBV", 0x3c00) => "swapped(a, 64)";
    REVB2W: int(&[R]), Registers("REVB2W", 0x3800) => "flip(a, 8, 32)";
    REVB4H: int(&[R]), Registers("REVB4H", 0x3400) => "flip(a, 8, 16)";
    REVB2H: int(&[R]), Registers("REVB2H", 0x3000) => "word(flip(a, 8, 16))";
    BITREV: int(&[R]), Registers("BITREVV", 0x5400) => "flip(a, 1, 64)";
    BITREVW: int(&[R]), Registers("BITREVW", 0x5000) => "word(flip(a, 1, 32))";
    BITREV4B: int(&[R]), Registers("BITREV4B", 0x4800) => "word(flip(a, 1, 8))";
    /// Count the ones in each lane of the vector register that holds a float register.
    VPCNT: float(&[F]), Special("VPCNTV", 0x729c_2c00) => "double(popcount(a))";
    VPCNTW: float(&[F]), Special("VPCNTW", 0x729c_2800) => "single(popcount(zx(a, 32)))";
    VPCNTH: float(&[F]), Special("VPCNTH", 0x729c_2400)
        => "single(popcount(zx(a >>> 16, 16)) << 16 | popcount(zx(a, 16)))";

    FADD: float(&[F, F]), Float("ADD{}", 0x0100_8000, 0x0101_0000) => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("SUB{}", 0x0102_8000, 0x0103_0000) => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("MUL{}", 0x0104_8000, 0x0105_0000) => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("DIV{}", 0x0106_8000, 0x0107_0000) => "scalar(fdiv(w, a, b))";
    FCOPYSIGN: float(&[F, F]), Float("FCOPYSG{}", 0x0112_8000, 0x0113_0000) => "scalar(copysign(w, a, b))";
    FABS: float(&[F]), Float("ABS{}", 0x0114_0400, 0x0114_0800) => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float("NEG{}", 0x0114_1400, 0x0114_1800) => "scalar(fneg(w, a))";
    FSQRT: float(&[F]), Float("SQRT{}", 0x0114_4400, 0x0114_4800) => "scalar(fsqrt(w, a))";
    /// `x*y + z` and `x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float("FMADD{}", 0x0810_0000, 0x0820_0000) => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float("FMSUB{}", 0x0850_0000, 0x0860_0000) => "scalar(fma(w, a, b, fneg(w, c)))";
    /// Go's `min` and `max`, where a NaN wins.
    Least: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmin(w, a, b))";
    Greatest: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded => "scalar(fmax(w, a, b))";
    FMIN: EMITTED, Float("FMIN{}", 0x010a_8000, 0x010b_0000);
    FMAX: EMITTED, Float("FMAX{}", 0x0108_8000, 0x0109_0000);
    /// These three set the condition register FCC0.
    FEQUAL: EMITTED, Float("CMPEQ{}", 0x0c12_0000, 0x0c22_0000);
    FLESS: EMITTED, Float("CMPGT{}", 0x0c11_8000, 0x0c21_8000);
    FATMOST: EMITTED, Float("CMPGE{}", 0x0c13_8000, 0x0c23_8000);
    /// Taken if FCC0 is set, or with an `imm` of 1 if it is clear.
    FBRANCH: EMITTED, Special("BFP", 0x4800_0100);
    FRESULT: EMITTED, Special("MOVV", 0x0114_dc00);

    FWIDEN: float(&[F]), Registers("MOVFD", 0x0119_2400) => "widened";
    FNARROW: float(&[F]), Registers("MOVDF", 0x0119_1800) => "rounded_to_single";
    /// The integer is in a float register, here and for the next two, which round toward zero.
    FROMW: float(&[F]), Float("MOVW{}", 0x011d_1000, 0x011d_2000) => "scalar_of(from_signed(w, sx(a, 32)))";
    FROML: float(&[F]), Float("MOVV{}", 0x011d_1800, 0x011d_2800) => "scalar_of(from_signed(w, a))";
    TRUNCW: float(&[F]), Float("TRUNC{}W", 0x011a_8400, 0x011a_8800) => "loose(to_signed(wa, 32, a), 32)";
    TRUNCL: float(&[F]), Float("TRUNC{}V", 0x011a_a400, 0x011a_a800) => "to_signed(wa, 64, a)";

    LL: EMITTED, Atomic(["LL", "LLV"], 0x2000_0000, 0x2200_0000);
    /// Stores its result register, and leaves 1 there if it succeeded.
    SC: EMITTED, Atomic(["SC", "SCV"], 0x2100_0000, 0x2300_0000);
    /// These four are full barriers too.
    AMSWAP: EMITTED, Atomic(["AMSWAPDBW", "AMSWAPDBV"], 0x3869_0000, 0x3869_8000);
    AMADD: EMITTED, Atomic(["AMADDDBW", "AMADDDBV"], 0x386a_0000, 0x386a_8000);
    AMAND: EMITTED, Atomic(["AMANDDBW", "AMANDDBV"], 0x386b_0000, 0x386b_8000);
    AMOR: EMITTED, Atomic(["AMORDBW", "AMORDBV"], 0x386c_0000, 0x386c_8000);
    /// `imm` says which accesses it orders.
    DBAR: EMITTED, Special("DBAR", 0x3872_0000);
}

/// The type whose precision picks a `Float` form's word and letter.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if matches!(inst.op, TRUNCW | TRUNCL) { inst.from } else { inst.ty }
}
