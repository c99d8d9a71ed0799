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
    ADD: commuting(&[R, ADDEND]), Integer(0x33);
    ADDW: word(&[R, ADDEND]).with(Traits::COMMUTES), Integer(0x3b);
    SUB: int(&[R_OR_ZERO, R]), Integer(0x4000_0033);
    SUBW: word(&[R_OR_ZERO, R]), Integer(0x4000_003b);
    /// The first operand, shifted left, plus the second.
    SH1ADD: int(&[R, R]), Integer(0x2000_2033);
    SH2ADD: int(&[R, R]), Integer(0x2000_4033);
    SH3ADD: int(&[R, R]), Integer(0x2000_6033);
    SLT: truth(&[R_OR_ZERO, ADDEND]), Integer(0x2033);
    SLTU: truth(&[R_OR_ZERO, ADDEND]), Integer(0x3033);
    MIN: commuting(&[R, R]), Integer(0x0a00_4033);
    MINU: commuting(&[R, R]), Integer(0x0a00_5033);
    MAX: commuting(&[R, R]), Integer(0x0a00_6033);
    MAXU: commuting(&[R, R]), Integer(0x0a00_7033);

    AND: commuting(&[R, MASK]), Integer(0x7033);
    OR: commuting(&[R, MASK]), Integer(0x6033);
    XOR: commuting(&[R, MASK]), Integer(0x4033);
    /// Before rva22u64, these three and the rotations are several words each.
    ANDN: int(&[R, R]), Integer(0x4000_7033);
    ORN: int(&[R, R]), Integer(0x4000_6033);
    XNOR: int(&[R, R]), Integer(0x4000_4033);

    SLL: int(&[R, COUNT]), Shift(0x1033);
    SRL: int(&[R, COUNT]), Shift(0x5033);
    SRA: int(&[R, COUNT]), Shift(0x4000_5033);
    SLLW: word(&[R, COUNT]), Shift(0x103b);
    SRLW: word(&[R, COUNT]), Shift(0x503b);
    SRAW: word(&[R, COUNT]), Shift(0x4000_503b);
    ROL: int(&[R, R]), Shift(0x6000_1033);
    ROLW: word(&[R, R]), Shift(0x6000_103b);
    ROR: int(&[R, COUNT]), Shift(0x6000_5033);
    RORW: word(&[R, COUNT]), Shift(0x6000_503b);

    MUL: commuting(&[R, R]), Integer(0x0200_0033);
    MULH: commuting(&[R, R]), Integer(0x0200_1033);
    MULHU: commuting(&[R, R]), Integer(0x0200_3033);
    DIV: int(&[R, R]), Integer(0x0200_4033);
    DIVU: int(&[R, R]), Integer(0x0200_5033);
    REM: int(&[R, R]), Integer(0x0200_6033);
    REMU: int(&[R, R]), Integer(0x0200_7033);
    MULW: word(&[R, R]), Integer(0x0200_003b);
    DIVW: word(&[R, R]), Integer(0x0200_403b);
    DIVUW: word(&[R, R]), Integer(0x0200_503b);
    REMW: word(&[R, R]), Integer(0x0200_603b);
    REMUW: word(&[R, R]), Integer(0x0200_703b);

    CLZ: int(&[R]), Integer(0x6000_1013);
    CLZW: int(&[R]), Integer(0x6000_101b);
    CTZ: int(&[R]), Integer(0x6010_1013);
    CTZW: int(&[R]), Integer(0x6010_101b);
    CPOP: int(&[R]), Integer(0x6020_1013);
    CPOPW: int(&[R]), Integer(0x6020_101b);
    REV8: int(&[R]), Integer(0x6b80_5013);

    FADD: float(&[F, F]), Float("FADD{}", 0x53);
    FSUB: float(&[F, F]), Float("FSUB{}", 0x0800_0053);
    FMUL: float(&[F, F]), Float("FMUL{}", 0x1000_0053);
    FDIV: float(&[F, F]), Float("FDIV{}", 0x1800_0053);
    FSQRT: float(&[F]), Float("FSQRT{}", 0x5800_0053);
    FSGNJ: float(&[F, F]), Float("FSGNJ{}", 0x2000_0053);
    FNEG: float(&[F]), Sign("FNEG{}", 0x2000_1053);
    FABS: float(&[F]), Sign("FABS{}", 0x2000_2053);
    /// `x*y + z`, `x*y - z`, `-x*y + z` and `-x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float("FMADD{}", 0x43);
    FMSUB: float(&[F, F, F]), Float("FMSUB{}", 0x47);
    FNMSUB: float(&[F, F, F]), Float("FNMSUB{}", 0x4b);
    FNMADD: float(&[F, F, F]), Float("FNMADD{}", 0x4f);
    /// Go's `min` and `max`, where a NaN wins.
    Least: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded;
    Greatest: float(&[F, F]).with(Traits::EARLY_RESULTS), Expanded;
    FMIN: EMITTED, Float("FMIN{}", 0x2800_0053);
    FMAX: EMITTED, Float("FMAX{}", 0x2800_1053);
    FEQUAL: EMITTED, Float("FEQ{}", 0xa000_2053);
    FLESS: EMITTED, Float("FLT{}", 0xa000_1053);
    FATMOST: EMITTED, Float("FLE{}", 0xa000_0053);
    /// Sets one of ten bits: for -∞, a normal, a subnormal and a zero below zero, the same four above it in
    /// the opposite order, and the two kinds of NaN.
    FCLASS: int(&[F]), Float("FCLASS{}", 0xe000_1053);

    FWIDEN: float(&[F]), Float("FCVT{}S", 0x4000_0053);
    FNARROW: float(&[F]), Float("FCVT{}D", 0x4010_0053);
    FROMW: float(&[R]), Float("FCVT{}W", 0xd000_0053);
    FROML: float(&[R]), Float("FCVT{}L", 0xd020_0053);
    /// Toward zero.
    TRUNCW: word(&[F]), Float("FCVTW{}", 0xc000_1053);
    TRUNCL: int(&[F]), Float("FCVTL{}", 0xc020_1053);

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
