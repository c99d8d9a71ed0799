//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Rows are named as Go's assembler names the instruction; an ending in lower case tells rows of one name apart.
//! The 64-bit instructions serve narrower types too, where the upper bits do not matter. The machine is a z13.

use ingot_targets::rows::{ADDRESS, EMITTED, access, fits, memory, part, test};
use ingot_targets::{Accepts, Input, InstDef, Traits, instructions, register_classes};

use crate::regs::{FLOATS, INTS};
use Form::*;

/// How an operation is written as a line.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// Part of another instruction.
    Part,
    /// Stands for a choice or a sequence of other rows, and is never emitted itself.
    Expanded,
    /// The result, and the last operand. Any other operand is in the result's register. Without a result, it is of
    /// two operands. `imm` is a mask or a mode.
    Updating,
    /// The result, and two operands. Beside a constant, the first is in the result's register.
    Distinct,
    /// The same, but a constant of 16 bits goes with any register.
    Addition,
    /// The result is the addend, and the operands after it are the factors.
    Fused,
    /// The result, the value and its count.
    Shift,
    /// `imm` is a [`Rotation`](ingot_targets::Rotation).
    Rotate,
    /// The minimum or the maximum, in the vector unit.
    Extreme,
    /// A register, a constant or an address, into a register.
    Move,
    /// An address, and a value if it stores. With a constant for the value, the offset is short.
    Access,
    /// An address and a value, with a result that is read too if it compares.
    Atomic,
    /// To an address with a short offset, from another. `imm` is the size, up to 256.
    Block,
    /// Compares a register with another or with a byte, and branches, under the mask in `imm`.
    CompareAndBranch,
    /// To a label, under the mask in `imm`, or counting down a register.
    Branch,
    /// To a symbol or a register.
    Call,
    /// To a register.
    Jump,
    Fixed,
}

/// A condition is a mask of the four condition codes.
pub(crate) const EQ: i64 = 8;
pub(crate) const LT: i64 = 4;
pub(crate) const GT: i64 = 2;
pub(crate) const ALWAYS: i64 = 15;
pub(crate) const NE: i64 = ALWAYS ^ EQ;
/// After a sum there is a carry under this mask, and after a difference there is no borrow.
pub(crate) const CARRY: i64 = 3;

register_classes!(INTS, FLOATS);

const SIGNED: Input = R.or_imm(|value, _| fits(value, 32));
const UNSIGNED: Input = R.or_imm(|value, _| value >> 32 == 0);
const SIGNED_BYTE: Input = R.or_imm(|value, _| fits(value, 8));
const UNSIGNED_BYTE: Input = R.or_imm(|value, _| value >> 8 == 0);
const COUNT: Input = R.or_imm(|count, _| count >> 6 == 0);
const FLAGS: Input = Input::FLAGS;

/// Most integer instructions set the condition code.
const fn flagging(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::CLOBBERS_FLAGS)
}

/// With a constant, it may need a copy first.
const fn commuting(inputs: &'static [Input]) -> InstDef {
    flagging(inputs).with(Traits::COMMUTES).with(Traits::PREFERS_TWO_ADDRESS)
}

const fn update(inputs: &'static [Input]) -> InstDef {
    memory(inputs, &[INTS]).with(Traits::EARLY_RESULTS).with(Traits::CLOBBERS_FLAGS)
}

const ZERO_EXTEND: InstDef = int(&[R]).with(Traits::ZERO_EXTENSION).with(Traits::CLEARS_ABOVE_WIDTH);
const QUOTIENT: InstDef = float(&[F, F]).with(Traits::TWO_ADDRESS);
const PRODUCT: InstDef = QUOTIENT.with(Traits::COMMUTES);
const DIFFERENCE: InstDef = QUOTIENT.with(Traits::CLOBBERS_FLAGS);
const SUM: InstDef = DIFFERENCE.with(Traits::COMMUTES);
const FUSED: InstDef = float(&[F, F, F]).with(Traits::TWO_ADDRESS);
const TO_INTEGER: InstDef = flagging(&[F]).with(Traits::IMM);

instructions! { Form;
    /// `offset(base)`, with any offset.
    At: part(&[R.or(Accepts::SlotOrSymbol)]), Part => "[ADDRESS, a + imm]";
    /// `offset(base)(index)`, with an offset of 20 bits.
    AtIndex: part(&[R, R]), Part => "need(fits_signed(imm, 20)); [INDEXED, a + b + imm]";
    /// The branch condition in `imm`.
    IfFlags: part(&[FLAGS]), Part => "[CONDITION, holds(imm, a)]";
    /// These are branch conditions too, and the instructions that test them.
    CGRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch => "branch(a < b, a == b)";
    CLGRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch => "branch(ult(a, b), a == b)";
    CRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch
        => "branch(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CLRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch
        => "branch(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";

    ADD: commuting(&[R, SIGNED]), Addition => "a + b";
    ADDW: commuting(&[R, SIGNED]), Addition => "loose(a + b, 32)";
    /// Shorter, where the operand is in the result's register.
    ADDshort: EMITTED, Updating;
    ADDWshort: EMITTED, Updating;
    SUB: flagging(&[R, R]), Distinct => "a - b";
    NEG: flagging(&[R]), Updating => "-a";
    /// A pointer plus `imm`.
    Offset: int(&[R]).with(Traits::IMM), Expanded => "a + imm";

    ADDC: flagging(&[R, R.or_imm(|value, _| fits(value, 16) && value != 0)]), Addition
        => "[a + b, only_carry(carries(a, b, 0))]";
    SUBC: flagging(&[R, R]), Distinct => "[a - b, only_carry(!borrows(a, b, 0))]";
    ADDE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Updating
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SUBE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Updating
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    /// The carry as 0 or 1, and back.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    MULLD: int(&[R, SIGNED]).with(Traits::TWO_ADDRESS).with(Traits::COMMUTES), Updating
        => "a * b";
    /// These go through the even and odd pair, by the rows after them. `imm` is the number of the result's half.
    WideProduct: int(&[R, R]).with(Traits::IMM), Expanded => "half(unsigned_high(a, b, 64), a * b)";
    /// Traps if the quotient does not fit. The remainder is half 0.
    SignedDivision: int(&[R, R]).with(Traits::IMM), Expanded
        => "need(b != 0 && !overflows(a, b, 64)); half(a % b, a / b)";
    /// `high, low, divisor`.
    WideDivision: int(&[R.or_imm(|value, _| value == 0), R, R]).with(Traits::IMM), Expanded
        => "need(ult(a, c)); half(wide_rem(a, b, c), wide_div(a, b, c))";
    LeadingZeros: flagging(&[R]), Expanded => "clz(a)";
    MLGR: EMITTED, Updating;
    DSGR: EMITTED, Updating;
    DLGR: EMITTED, Updating;
    FLOGR: EMITTED, Updating;
    /// Counts in each byte.
    POPCNT: flagging(&[R]), Updating => "ones_by_byte(a)";

    /// A constant changes only the lower half.
    AND: commuting(&[R, R.or_imm(|value, _| value >> 32 == -1)]), Distinct => "a & b";
    OR: commuting(&[R, UNSIGNED]), Distinct => "a | b";
    XOR: commuting(&[R, UNSIGNED]), Distinct => "a ^ b";

    /// A count is taken modulo 64, by the 32-bit instructions too.
    SLD: int(&[R, COUNT]), Shift => "a << (b & 63)";
    SLW: int(&[R, COUNT]), Shift => "loose(a << (b & 63), 32)";
    SRD: int(&[R, COUNT]), Shift => "a >>> (b & 63)";
    SRW: int(&[R, COUNT]), Shift => "loose(zx(a, 32) >>> (b & 63), 32)";
    SRAD: flagging(&[R, COUNT]), Shift => "a >> (b & 63)";
    SRAW: flagging(&[R, COUNT]), Shift => "loose(sx(a, 32) >> (b & 63), 32)";
    RLLG: int(&[R, COUNT]), Shift => "rotl(a, b, 64)";
    RLL: int(&[R, COUNT]), Shift => "loose(rotl(a, b, 32), 32)";
    /// `imm` is a [`Rotation`](ingot_targets::Rotation): whichever shift, extension or `RISBGZ` gives it.
    Rotated: flagging(&[R]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "rotated";
    RISBGZ: EMITTED, Rotate;

    MOVBZ: ZERO_EXTEND, Updating => "zero_extension(8)";
    MOVHZ: ZERO_EXTEND, Updating => "zero_extension(16)";
    MOVWZ: ZERO_EXTEND, Updating => "zero_extension(32)";
    MOVB: int(&[R]), Updating => "sx(a, 8)";
    MOVH: int(&[R]), Updating => "sx(a, 16)";
    MOVW: int(&[R]), Updating => "sx(a, 32)";
    MOVDBR: int(&[R]), Updating => "swapped(a, 64)";
    MOVWBR: int(&[R]), Updating => "loose(swapped(a, 32), 32)";
    MOVD: EMITTED, Move;

    CMP: test(&[R, SIGNED]), Updating => "ordering(a < b, a == b)";
    CMPU: test(&[R, UNSIGNED]), Updating => "ordering(ult(a, b), a == b)";
    CMPW: test(&[R, SIGNED]), Updating
        => "ordering(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CMPWU: test(&[R, SIGNED]), Updating => "ordering(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";
    /// `EQ` holds if none of the constant's 16 bits is set in the register.
    TMLL: test(&[R, R.or_imm(|_, _| true)]), Updating
        => "need(is_const(b) && fits_unsigned(b, 16)); flags_of((a & b != 0) << 2, 4)";
    FCMPU: test(&[F, F]), Updating => "compared_floats(64, b)";
    CEBR: test(&[F, F]), Updating => "compared_floats(32, b)";
    /// Comparisons with zero. They also copy their operand, and make a signalling NaN quiet in the copy.
    LTDBR: test(&[F]).temps(&[FLOATS]), Updating => "compared_floats(64, 0)";
    LTEBR: test(&[F]).temps(&[FLOATS]), Updating => "compared_floats(32, 0)";
    /// The second operand if the condition in `imm` holds, else the first.
    LOCGR: int(&[R, R, FLAGS]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Updating
        => "if(holds(imm, c), b, a)";
    /// 1 if it holds, else 0.
    Set: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "holds(imm, a)";

    /// A register holds an `F32` in its upper half.
    FADD: SUM, Updating => "double(fadd(64, a, b))";
    FADDS: SUM, Updating => "single(fadd(32, a, b))";
    FSUB: DIFFERENCE, Updating => "double(fsub(64, a, b))";
    FSUBS: DIFFERENCE, Updating => "single(fsub(32, a, b))";
    FMUL: PRODUCT, Updating => "double(fmul(64, a, b))";
    FMULS: PRODUCT, Updating => "single(fmul(32, a, b))";
    FDIV: QUOTIENT, Updating => "double(fdiv(64, a, b))";
    FDIVS: QUOTIENT, Updating => "single(fdiv(32, a, b))";
    FSQRT: float(&[F]), Updating => "double(fsqrt(64, a))";
    FSQRTS: float(&[F]), Updating => "single(fsqrt(32, a))";
    /// `z, x, y` give `x*y + z`, and `x*y - z`, rounded once.
    FMADD: FUSED, Fused => "double(fma(64, b, c, a))";
    FMADDS: FUSED, Fused => "single(fma(32, b, c, a))";
    FMSUB: FUSED, Fused => "double(fma(64, b, c, fneg(64, a)))";
    FMSUBS: FUSED, Fused => "single(fma(32, b, c, fneg(32, a)))";
    /// These four touch only the sign, and so serve both precisions.
    FNEG: float(&[F]), Updating => "scalar(fneg(w, a))";
    LPDFR: float(&[F]), Updating => "scalar(fabs(w, a))";
    LNDFR: float(&[F]), Updating => "scalar(fneg(w, fabs(w, a)))";
    /// The first operand with the sign of the second.
    CPSDR: float(&[F, F]), Distinct => "scalar(copysign(w, a, b))";
    /// `imm` is the rounding mode, as for the conversions to integers.
    FIDBR: float(&[F]).with(Traits::IMM), Updating => "double(fround(64, a, rounding))";
    FIEBR: float(&[F]).with(Traits::IMM), Updating => "single(fround(32, a, rounding))";
    /// These came with the z14, but gc's code has them on any machine.
    WFMINDB: float(&[F, F]), Extreme => "double(fmin(64, a, b))";
    WFMINSB: float(&[F, F]), Extreme => "single(fmin(32, a, b))";
    WFMAXDB: float(&[F, F]), Extreme => "double(fmax(64, a, b))";
    WFMAXSB: float(&[F, F]), Extreme => "single(fmax(32, a, b))";
    FMOVD: EMITTED, Updating;
    FMOVDzero: EMITTED, Updating;

    LDEBR: float(&[F]), Updating => "widened";
    LEDBR: float(&[F]), Updating => "rounded_to_single";
    LDGR: float(&[R]), Updating => "scalar_of(a >>> (64 - w))";
    LGDR: int(&[F]), Updating => "a << (64 - wa) | zx(any(), 64 - wa)";
    CDGBRA: float(&[R]), Updating => "float_of(64, from_signed(64, a))";
    CEGBRA: float(&[R]), Updating => "float_of(32, from_signed(32, a))";
    CDFBRA: float(&[R]), Updating => "float_of(64, from_signed(64, sx(a, 32)))";
    CEFBRA: float(&[R]), Updating => "float_of(32, from_signed(32, sx(a, 32)))";
    CDLGBR: float(&[R]), Updating => "float_of(64, from_unsigned(64, a))";
    CELGBR: float(&[R]), Updating => "float_of(32, from_unsigned(32, a))";
    CGDBRA: TO_INTEGER, Updating => "truncating(64); to_signed(64, 64, a)";
    CGEBRA: TO_INTEGER, Updating => "truncating(32); to_signed(32, 64, a)";
    CFDBRA: TO_INTEGER, Updating => "truncating(64); loose(to_signed(64, 32, a), 32)";
    CFEBRA: TO_INTEGER, Updating => "truncating(32); loose(to_signed(32, 32, a), 32)";
    CLGDBR: TO_INTEGER, Updating => "truncating(64); to_unsigned(64, 64, a)";
    CLGEBR: TO_INTEGER, Updating => "truncating(32); to_unsigned(32, 64, a)";

    /// `imm` is the size in bytes, here and down to the atomic operations.
    Read: access(&[ADDRESS], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded
        => "load(any_address(a), size_for(own))";
    ReadSigned: access(&[ADDRESS], &[INTS]), Expanded
        => "n = one_of(imm, 1, 2, 4, 8); sx(load(any_address(a), n), 8 * n)";
    ReadReversed: access(&[ADDRESS], &[INTS]), Expanded
        => "n = one_of(imm, 1, 2, 4, 8); loose(swapped(load(any_address(a), n), 8 * n), 8 * n)";
    Write: access(&[ADDRESS, Input::reg(ANY).or_imm(|value, _| fits(value, 16))], &[]), Expanded
        => "store(any_address(a), size_for(type(b)), b)";
    WriteReversed: access(&[ADDRESS, R], &[]), Expanded
        => "n = one_of(imm, 1, 2, 4, 8); store(any_address(a), n, swapped(b, 8 * n))";
    Clear: access(&[ADDRESS], &[]).with(Traits::CLOBBERS_FLAGS), Expanded => "expect(imm >= 0); clear(address(a), imm)";
    /// `to, from`.
    CopyBlock: memory(&[ADDRESS, ADDRESS], &[]).temps(&[INTS]), Expanded
        => "expect(imm >= 0); move(address(a), address(b), imm)";
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK), Expanded => "nil_check";

    /// Every load is in order with all earlier ones, and every store too. A later load may pass a store.
    ReadInOrder: memory(&[R], &[INTS]), Expanded => "fetch(a)";
    WriteInOrder: memory(&[R, R], &[]), Expanded => "exchange(a, b); []";
    Exchange: update(&[R, R]), Expanded => "exchange(a, b)";
    AddThenFetch: update(&[R, R]), Expanded => "add_then_fetch(a, b)";
    FetchThenAnd: update(&[R, R]), Expanded => "fetch_then_and(a, b)";
    FetchThenOr: update(&[R, R]), Expanded => "fetch_then_or(a, b)";
    CompareAndSwap: update(&[R, R, R]), Expanded => "compare_and_swap(a, zx(b, 8 * atom), c)";
    SYNC: EMITTED, Fixed;
    LAA: EMITTED, Atomic;
    LAAG: EMITTED, Atomic;
    LAN: EMITTED, Atomic;
    LANG: EMITTED, Atomic;
    LAO: EMITTED, Atomic;
    LAOG: EMITTED, Atomic;
    CS: EMITTED, Atomic;
    CSG: EMITTED, Atomic;

    MOVBZload: EMITTED, Access;
    MOVHZload: EMITTED, Access;
    MOVWZload: EMITTED, Access;
    MOVDload: EMITTED, Access;
    MOVBload: EMITTED, Access;
    MOVHload: EMITTED, Access;
    MOVWload: EMITTED, Access;
    MOVHBRload: EMITTED, Access;
    MOVWBRload: EMITTED, Access;
    MOVDBRload: EMITTED, Access;
    FMOVSload: EMITTED, Access;
    FMOVDload: EMITTED, Access;
    MOVBstore: EMITTED, Access;
    MOVHstore: EMITTED, Access;
    MOVWstore: EMITTED, Access;
    MOVDstore: EMITTED, Access;
    MOVHBRstore: EMITTED, Access;
    MOVWBRstore: EMITTED, Access;
    MOVDBRstore: EMITTED, Access;
    FMOVSstore: EMITTED, Access;
    FMOVDstore: EMITTED, Access;
    MOVBconstant: EMITTED, Access;
    MOVHconstant: EMITTED, Access;
    MOVWconstant: EMITTED, Access;
    MOVDconstant: EMITTED, Access;
    MVC: EMITTED, Block;
    /// An exclusive or of the block with itself.
    CLEAR: EMITTED, Block;

    BRC: EMITTED, Branch;
    BRClong: EMITTED, Branch;
    BRCTG: EMITTED, Branch;
    CALL: EMITTED, Call;
    JMP: EMITTED, Jump;
    NOPH: EMITTED, Fixed;
}
