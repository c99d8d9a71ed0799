//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Operands are in the order of the hardware's manual. A form has the name that Go's assembler uses.
//! No row works on 32 bits: those instructions are undefined unless their operands are sign-extended.

use ingot_flagless::table::*;
use ingot_flagless::{fits_signed, instructions};
use ingot_isa::Register;
use ingot_isa::mips::{HI, LO};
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
    /// The operands from last to first, then the result.
    Usual(&'static str),
    /// The same, where an immediate is taken modulo 64.
    Shift(&'static str),
    /// As `Usual`, where the precision's letter stands for the `{}` in the name.
    Float(&'static str),
    /// A base register. `imm` is the size in bytes: the first name is for 4.
    Linked([&'static str; 2]),
    /// From a register that the allocator does not know.
    MoveFrom(&'static str, Register),
    Branch,
}

const ADDEND: Input = R.or_imm(|value, _| fits_signed(value, 16));
const MASK: Input = R.or_imm(|value, _| (0..1 << 16).contains(&value));

instructions! { Form, Shared;
    ADD: commuting(&[R, ADDEND]), Usual("ADDVU") => "a + b";
    SUB: int(&[R_OR_ZERO, R]), Usual("SUBVU") => "a - b";
    SLT: truth(&[R_OR_ZERO, ADDEND]), Usual("SGT") => "a < b";
    SLTU: truth(&[R_OR_ZERO, ADDEND]), Usual("SGTU") => "ult(a, b)";
    AND: commuting(&[R, MASK]), Usual("AND") => "a & b";
    OR: commuting(&[R, MASK]), Usual("OR") => "a | b";
    XOR: commuting(&[R, MASK]), Usual("XOR") => "a ^ b";
    NOR: int(&[R_OR_ZERO, R]), Usual("NOR") => "^(a | b)";
    SLL: int(&[R, COUNT]), Shift("SLLV") => "a << (b & 63)";
    SRL: int(&[R, COUNT]), Shift("SRLV") => "a >>> (b & 63)";
    SRA: int(&[R, COUNT]), Shift("SRAV") => "a >> (b & 63)";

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
    DMULT: EMITTED, Usual("MULV");
    DMULTU: EMITTED, Usual("MULVU");
    DDIV: EMITTED, Usual("DIVV");
    DDIVU: EMITTED, Usual("DIVVU");
    MFHI: EMITTED, MoveFrom("MOVV", HI);
    MFLO: EMITTED, MoveFrom("MOVV", LO);

    FADD: float(&[F, F]), Float("ADD{}") => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float("SUB{}") => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float("MUL{}") => "scalar(fmul(w, a, b))";
    FDIV: float(&[F, F]), Float("DIV{}") => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float("SQRT{}") => "scalar(fsqrt(w, a))";
    FABS: float(&[F]), Float("ABS{}") => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float("NEG{}") => "scalar(fneg(w, a))";
    /// These three set the condition bit of the control register.
    FEQUAL: EMITTED, Float("CMPEQ{}");
    FLESS: EMITTED, Float("CMPGT{}");
    FATMOST: EMITTED, Float("CMPGE{}");
    /// Taken if that bit is set, or with an `imm` of 1 if it is clear.
    FBRANCH: EMITTED, Branch;
    FCONTROL: EMITTED, MoveFrom("MOVW", Register { class: 'C', number: 31 });

    FWIDEN: float(&[F]), Float("MOVF{}") => "widened";
    FNARROW: float(&[F]), Float("MOVD{}") => "rounded_to_single";
    /// The integer is in a float register, here and for the next two, which round toward zero.
    FROMW: float(&[F]), Float("MOVW{}") => "scalar_of(from_signed(w, sx(a, 32)))";
    FROML: float(&[F]), Float("MOVV{}") => "scalar_of(from_signed(w, a))";
    TRUNCW: float(&[F]), Float("TRUNC{}W") => "loose(to_signed(wa, 32, a), 32)";
    TRUNCL: float(&[F]), Float("TRUNC{}V") => "to_signed(wa, 64, a)";

    LL: EMITTED, Linked(["LL", "LLV"]);
    /// Stores its result register, and leaves 1 there if it succeeded.
    SC: EMITTED, Linked(["SC", "SCV"]);
    SYNC: EMITTED, Usual("SYNC");
}

/// The type whose precision a float instruction has.
pub(crate) fn precision(inst: &Inst) -> Ty {
    if matches!(inst.op, TRUNCW | TRUNCL) { inst.from } else { inst.ty }
}
