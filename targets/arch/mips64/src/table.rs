//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Operands are in the order of the hardware's manual. A form has the name that Go's assembler uses.
//! No row works on 32 bits: those instructions are undefined unless their operands are sign-extended.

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
    /// Stands for a sequence of other rows, and is never emitted itself.
    Expanded,
    /// Up to two operands and a result, in their usual fields.
    Registers(&'static str, u32),
    /// The same, or with the second word if the last operand is an immediate.
    OrImmediate(&'static str, u32, u32),
    /// By a register, or with the second word by an immediate.
    Shift(&'static str, u32, u32),
    /// The precision sets the format, and its letter stands for the `{}` in the name.
    Float(&'static str, u32),
    /// The precision picks between two conversions from the format in the word.
    Conversion(&'static str, u32),
    /// A base register. `imm` is the size in bytes: the first name and the word are for 4.
    Linked([&'static str; 2], u32),
    /// Has no operand but a label, or the register in its text.
    Special(&'static str, u32),
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 16));
const MASK: Input = R.or_imm(|value, _| (0..1 << 16).contains(&value));

instructions! { Form, Shared;
    ADD: commuting(&[R, ADDEND]), OrImmediate("ADDVU", 0x2d, 0x6400_0000) => "a + b";
    SUB: int(&[R_OR_ZERO, R]), Registers("SUBVU", 0x2f) => "a - b";
    SLT: truth(&[R_OR_ZERO, ADDEND]), OrImmediate("SGT", 0x2a, 0x2800_0000) => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), OrImmediate("SGTU", 0x2b, 0x2c00_0000) => "ult(a, b)";
    AND: commuting(&[R, MASK]), OrImmediate("AND", 0x24, 0x3000_0000) => "a & b";
    OR: commuting(&[R, MASK]), OrImmediate("OR", 0x25, 0x3400_0000) => "a | b";
    XOR: commuting(&[R, MASK]), OrImmediate("XOR", 0x26, 0x3800_0000) => "a ^ b";
    NOR: int(&[R_OR_ZERO, R]), Registers("NOR", 0x27) => "^(a | b)";
    SLL: int(&[R, COUNT]), Shift("SLLV", 0x14, 0x38) => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift("SRLV", 0x16, 0x3a) => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift("SRAV", 0x17, 0x3b) => "a >> (b & 63)";

    /// Each is one of the four after them, then a move from LO or HI.
    MUL: commuting(&[R, R]), Expanded => "a * b";
    MULH: commuting(&[R, R]), Expanded => "signed_high(a, b, 64)";
    MULHU: commuting(&[R, R]), Expanded => "unsigned_high(a, b, 64)";
    DIV: int(&[R, R]), Expanded => "a / divisor(b)";
    DIVU: int(&[R, R]), Expanded => "udiv(a, divisor(b))";
    REM: int(&[R, R]), Expanded => "a % divisor(b)";
    REMU: int(&[R, R]), Expanded => "urem(a, divisor(b))";
    /// The high and the low half of an unsigned product.
    MULBOTH: InstDef::new(&[R, R], &[INTS, INTS]).with(Traits::COMMUTES).with(Traits::GIVES_TUPLE), Expanded
        => "[unsigned_high(a, b, 64), a * b]";
    DMULT: EMITTED, Registers("MULV", 0x1c);
    DMULTU: EMITTED, Registers("MULVU", 0x1d);
    DDIV: EMITTED, Registers("DIVV", 0x1e);
    DDIVU: EMITTED, Registers("DIVVU", 0x1f);
    MFHI: EMITTED, Special("MOVV HI,", 0x10);
    MFLO: EMITTED, Special("MOVV LO,", 0x12);

    FADD: float(&[F, F]), Float("ADD{}", 0) => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("SUB{}", 1) => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("MUL{}", 2) => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("DIV{}", 3) => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float("SQRT{}", 4) => "scalar(fsqrt(w, a))";
    FABS: float(&[F]), Float("ABS{}", 5) => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float("NEG{}", 7) => "scalar(fneg(w, a))";
    /// These three set the condition bit of the control register.
    FEQUAL: EMITTED, Float("CMPEQ{}", 0x32);
    FLESS: EMITTED, Float("CMPGT{}", 0x3c);
    FATMOST: EMITTED, Float("CMPGE{}", 0x3e);
    /// Taken if that bit is set, or with an `imm` of 1 if it is clear.
    FBRANCH: EMITTED, Special("BFP", 0x4501_0000);
    FCONTROL: EMITTED, Special("MOVW FCR31,", 0x4440_f800);

    FWIDEN: float(&[F]), Conversion("MOVF{}", 0x4600_0020) => "widened";
    FNARROW: float(&[F]), Conversion("MOVD{}", 0x4620_0020) => "rounded_to_single";
    /// The integer is in a float register, here and for the next two, which round toward zero.
    FROMW: float(&[F]), Conversion("MOVW{}", 0x4680_0020) => "scalar_of(from_signed(w, sx(a, 32)))";
    FROML: float(&[F]), Conversion("MOVV{}", 0x46a0_0020) => "scalar_of(from_signed(w, a))";
    TRUNCW: float(&[F]), Float("TRUNC{}W", 0x0d) => "loose(to_signed(wa, 32, a), 32)";
    TRUNCL: float(&[F]), Float("TRUNC{}V", 0x09) => "to_signed(wa, 64, a)";

    LL: EMITTED, Linked(["LL", "LLV"], 0xc000_0000);
    /// Stores its result register, and leaves 1 there if it succeeded.
    SC: EMITTED, Linked(["SC", "SCV"], 0xe000_0000);
    SYNC: EMITTED, Special("SYNC", 0x0f);
}

/// The type whose precision a float instruction has.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if matches!(inst.op, TRUNCW | TRUNCL) { inst.from } else { inst.ty }
}
