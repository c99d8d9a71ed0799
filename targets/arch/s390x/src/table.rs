//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Rows are named as Go's assembler names the instruction; an ending in lower case tells rows of one name apart.
//! The 64-bit instructions serve narrower types too, where the upper bits do not matter. The machine is a z13.

use ingot_targets::rows::{ADDRESS, EMITTED, access, fits, memory, part, test};
use ingot_targets::{Accepts, Input, InstDef, Traits, instructions, register_classes};

use crate::regs::{FLOATS, INTS};
use Form::*;

/// How an operation becomes bytes. A number is the opcode, with its two parts side by side; zero stands for none.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// Part of another instruction.
    Part,
    /// Stands for a choice or a sequence of other rows, and is never emitted itself.
    Expanded,
    /// The result, and the last operand. Any other operand is in the result's register. `imm` is a mask or a mode.
    Registers(u16),
    /// The result, and two operands. In place of the second there may be a constant of 16 bits, or one of 32 if the
    /// first is in the result's register: those are the next two opcodes.
    Distinct(u16, u16, u16),
    /// As `Registers`, or with a constant of 16 or 32 bits. Without a result, it is of two operands.
    Updating(u16, u16, u16),
    /// The result is the addend, and the operands after it are the factors.
    Fused(u16),
    /// The result, the value and its count.
    Shift(u16),
    /// `imm` is a [`Rotation`](ingot_targets::Rotation).
    Rotate,
    /// The minimum or the maximum, in the vector unit. The second number is the format of the floats.
    Extreme(u16, u8),
    /// A register, a constant or an address, into a register.
    Move,
    /// An address, and a value if it stores. The first opcode takes an offset of 20 bits, the second one of 12.
    Access(u16, u16),
    /// An address with a short offset, and the constant to store there.
    Immediate(u16),
    /// An address and a value, with a result that is read too if it compares.
    Atomic(u16),
    /// To an address with a short offset, from another. `imm` is the size, up to 256.
    Block(u8),
    /// Compares two operands and branches, under the mask in `imm`. The second opcode takes a byte as a constant.
    CompareAndBranch(u16, u16),
    /// To a label, under the mask in `imm`, or counting down a register.
    Branch(u16),
    /// To a symbol or a register.
    Call,
    /// To a register.
    Jump,
    Fixed(u16),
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
    CGRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch(0xec64, 0xec7c) => "branch(a < b, a == b)";
    CLGRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch(0xec65, 0xec7d) => "branch(ult(a, b), a == b)";
    CRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch(0xec76, 0xec7e)
        => "branch(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CLRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch(0xec77, 0xec7f)
        => "branch(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";

    ADD: commuting(&[R, SIGNED]), Distinct(0xb9e8, 0xecd9, 0xc208) => "a + b";
    ADDW: commuting(&[R, SIGNED]), Distinct(0xb9f8, 0xecd8, 0xc209) => "loose(a + b, 32)";
    /// Shorter, where the operand is in the result's register.
    ADDshort: EMITTED, Updating(0, 0xa70b, 0);
    ADDWshort: EMITTED, Updating(0, 0xa70a, 0);
    SUB: flagging(&[R, R]), Distinct(0xb9e9, 0, 0) => "a - b";
    NEG: flagging(&[R]), Registers(0xb903) => "-a";
    /// A pointer plus `imm`.
    Offset: int(&[R]).with(Traits::IMM), Expanded => "a + imm";

    ADDC: flagging(&[R, R.or_imm(|value, _| fits(value, 16) && value != 0)]), Distinct(0xb9ea, 0xecdb, 0)
        => "[a + b, only_carry(carries(a, b, 0))]";
    SUBC: flagging(&[R, R]), Distinct(0xb9eb, 0, 0) => "[a - b, only_carry(!borrows(a, b, 0))]";
    ADDE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Registers(0xb988)
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SUBE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Registers(0xb989)
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    /// The carry as 0 or 1, and back.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    MULLD: int(&[R, SIGNED]).with(Traits::TWO_ADDRESS).with(Traits::COMMUTES), Updating(0xb90c, 0xa70d, 0xc200)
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
    MLGR: EMITTED, Registers(0xb986);
    DSGR: EMITTED, Registers(0xb90d);
    DLGR: EMITTED, Registers(0xb987);
    FLOGR: EMITTED, Registers(0xb983);
    /// Counts in each byte.
    POPCNT: flagging(&[R]), Registers(0xb9e1) => "ones_by_byte(a)";

    /// A constant changes only the lower half.
    AND: commuting(&[R, R.or_imm(|value, _| value >> 32 == -1)]), Distinct(0xb9e4, 0, 0xc00b) => "a & b";
    OR: commuting(&[R, UNSIGNED]), Distinct(0xb9e6, 0, 0xc00d) => "a | b";
    XOR: commuting(&[R, UNSIGNED]), Distinct(0xb9e7, 0, 0xc007) => "a ^ b";

    /// A count is taken modulo 64, by the 32-bit instructions too.
    SLD: int(&[R, COUNT]), Shift(0xeb0d) => "a << (b & 63)";
    SLW: int(&[R, COUNT]), Shift(0xebdf) => "loose(a << (b & 63), 32)";
    SRD: int(&[R, COUNT]), Shift(0xeb0c) => "a >>> (b & 63)";
    SRW: int(&[R, COUNT]), Shift(0xebde) => "loose(zx(a, 32) >>> (b & 63), 32)";
    SRAD: flagging(&[R, COUNT]), Shift(0xeb0a) => "a >> (b & 63)";
    SRAW: flagging(&[R, COUNT]), Shift(0xebdc) => "loose(sx(a, 32) >> (b & 63), 32)";
    RLLG: int(&[R, COUNT]), Shift(0xeb1c) => "rotl(a, b, 64)";
    RLL: int(&[R, COUNT]), Shift(0xeb1d) => "loose(rotl(a, b, 32), 32)";
    /// `imm` is a [`Rotation`](ingot_targets::Rotation): whichever shift, extension or `RISBGZ` gives it.
    Rotated: flagging(&[R]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "rotated";
    RISBGZ: EMITTED, Rotate;

    MOVBZ: ZERO_EXTEND, Registers(0xb984) => "zero_extension(8)";
    MOVHZ: ZERO_EXTEND, Registers(0xb985) => "zero_extension(16)";
    MOVWZ: ZERO_EXTEND, Registers(0xb916) => "zero_extension(32)";
    MOVB: int(&[R]), Registers(0xb906) => "sx(a, 8)";
    MOVH: int(&[R]), Registers(0xb907) => "sx(a, 16)";
    MOVW: int(&[R]), Registers(0xb914) => "sx(a, 32)";
    MOVDBR: int(&[R]), Registers(0xb90f) => "swapped(a, 64)";
    MOVWBR: int(&[R]), Registers(0xb91f) => "loose(swapped(a, 32), 32)";
    MOVD: EMITTED, Move;

    CMP: test(&[R, SIGNED]), Updating(0xb920, 0xa70f, 0xc20c) => "ordering(a < b, a == b)";
    CMPU: test(&[R, UNSIGNED]), Updating(0xb921, 0, 0xc20e) => "ordering(ult(a, b), a == b)";
    CMPW: test(&[R, SIGNED]), Updating(0x19, 0xa70e, 0xc20d)
        => "ordering(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CMPWU: test(&[R, SIGNED]), Updating(0x15, 0, 0xc20f) => "ordering(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";
    /// `EQ` holds if none of the constant's 16 bits is set in the register.
    TMLL: test(&[R, R.or_imm(|_, _| true)]), Updating(0, 0xa701, 0)
        => "need(is_const(b) && fits_unsigned(b, 16)); flags_of((a & b != 0) << 2, 4)";
    FCMPU: test(&[F, F]), Registers(0xb319) => "compared_floats(64, b)";
    CEBR: test(&[F, F]), Registers(0xb309) => "compared_floats(32, b)";
    /// Comparisons with zero. They also copy their operand, and make a signalling NaN quiet in the copy.
    LTDBR: test(&[F]).temps(&[FLOATS]), Registers(0xb312) => "compared_floats(64, 0)";
    LTEBR: test(&[F]).temps(&[FLOATS]), Registers(0xb302) => "compared_floats(32, 0)";
    /// The second operand if the condition in `imm` holds, else the first.
    LOCGR: int(&[R, R, FLAGS]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Registers(0xb9e2)
        => "if(holds(imm, c), b, a)";
    /// 1 if it holds, else 0.
    Set: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "holds(imm, a)";

    /// A register holds an `F32` in its upper half.
    FADD: SUM, Registers(0xb31a) => "double(fadd(64, a, b))";
    FADDS: SUM, Registers(0xb30a) => "single(fadd(32, a, b))";
    FSUB: DIFFERENCE, Registers(0xb31b) => "double(fsub(64, a, b))";
    FSUBS: DIFFERENCE, Registers(0xb30b) => "single(fsub(32, a, b))";
    FMUL: PRODUCT, Registers(0xb31c) => "double(fmul(64, a, b))";
    FMULS: PRODUCT, Registers(0xb317) => "single(fmul(32, a, b))";
    FDIV: QUOTIENT, Registers(0xb31d) => "double(fdiv(64, a, b))";
    FDIVS: QUOTIENT, Registers(0xb30d) => "single(fdiv(32, a, b))";
    FSQRT: float(&[F]), Registers(0xb315) => "double(fsqrt(64, a))";
    FSQRTS: float(&[F]), Registers(0xb314) => "single(fsqrt(32, a))";
    /// `z, x, y` give `x*y + z`, and `x*y - z`, rounded once.
    FMADD: FUSED, Fused(0xb31e) => "double(fma(64, b, c, a))";
    FMADDS: FUSED, Fused(0xb30e) => "single(fma(32, b, c, a))";
    FMSUB: FUSED, Fused(0xb31f) => "double(fma(64, b, c, fneg(64, a)))";
    FMSUBS: FUSED, Fused(0xb30f) => "single(fma(32, b, c, fneg(32, a)))";
    /// These four touch only the sign, and so serve both precisions.
    FNEG: float(&[F]), Registers(0xb373) => "scalar(fneg(w, a))";
    LPDFR: float(&[F]), Registers(0xb370) => "scalar(fabs(w, a))";
    LNDFR: float(&[F]), Registers(0xb371) => "scalar(fneg(w, fabs(w, a)))";
    /// The first operand with the sign of the second.
    CPSDR: float(&[F, F]), Distinct(0xb372, 0, 0) => "scalar(copysign(w, a, b))";
    /// `imm` is the rounding mode, as for the conversions to integers.
    FIDBR: float(&[F]).with(Traits::IMM), Registers(0xb35f) => "double(fround(64, a, rounding))";
    FIEBR: float(&[F]).with(Traits::IMM), Registers(0xb357) => "single(fround(32, a, rounding))";
    /// These came with the z14, but gc's code has them on any machine.
    WFMINDB: float(&[F, F]), Extreme(0xe7ee, 3) => "double(fmin(64, a, b))";
    WFMINSB: float(&[F, F]), Extreme(0xe7ee, 2) => "single(fmin(32, a, b))";
    WFMAXDB: float(&[F, F]), Extreme(0xe7ef, 3) => "double(fmax(64, a, b))";
    WFMAXSB: float(&[F, F]), Extreme(0xe7ef, 2) => "single(fmax(32, a, b))";
    FMOVD: EMITTED, Registers(0x28);
    FMOVDzero: EMITTED, Registers(0xb375);

    LDEBR: float(&[F]), Registers(0xb304) => "widened";
    LEDBR: float(&[F]), Registers(0xb344) => "rounded_to_single";
    LDGR: float(&[R]), Registers(0xb3c1) => "scalar_of(a >>> (64 - w))";
    LGDR: int(&[F]), Registers(0xb3cd) => "a << (64 - wa) | zx(any(), 64 - wa)";
    CDGBRA: float(&[R]), Registers(0xb3a5) => "float_of(64, from_signed(64, a))";
    CEGBRA: float(&[R]), Registers(0xb3a4) => "float_of(32, from_signed(32, a))";
    CDFBRA: float(&[R]), Registers(0xb395) => "float_of(64, from_signed(64, sx(a, 32)))";
    CEFBRA: float(&[R]), Registers(0xb394) => "float_of(32, from_signed(32, sx(a, 32)))";
    CDLGBR: float(&[R]), Registers(0xb3a1) => "float_of(64, from_unsigned(64, a))";
    CELGBR: float(&[R]), Registers(0xb3a0) => "float_of(32, from_unsigned(32, a))";
    CGDBRA: TO_INTEGER, Registers(0xb3a9) => "truncating(64); to_signed(64, 64, a)";
    CGEBRA: TO_INTEGER, Registers(0xb3a8) => "truncating(32); to_signed(32, 64, a)";
    CFDBRA: TO_INTEGER, Registers(0xb399) => "truncating(64); loose(to_signed(64, 32, a), 32)";
    CFEBRA: TO_INTEGER, Registers(0xb398) => "truncating(32); loose(to_signed(32, 32, a), 32)";
    CLGDBR: TO_INTEGER, Registers(0xb3ad) => "truncating(64); to_unsigned(64, 64, a)";
    CLGEBR: TO_INTEGER, Registers(0xb3ac) => "truncating(32); to_unsigned(32, 64, a)";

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
    SYNC: EMITTED, Fixed(0x07e0);
    LAA: EMITTED, Atomic(0xebf8);
    LAAG: EMITTED, Atomic(0xebe8);
    LAN: EMITTED, Atomic(0xebf4);
    LANG: EMITTED, Atomic(0xebe4);
    LAO: EMITTED, Atomic(0xebf6);
    LAOG: EMITTED, Atomic(0xebe6);
    CS: EMITTED, Atomic(0xba);
    CSG: EMITTED, Atomic(0xeb30);

    MOVBZload: EMITTED, Access(0xe390, 0);
    MOVHZload: EMITTED, Access(0xe391, 0);
    MOVWZload: EMITTED, Access(0xe316, 0);
    MOVDload: EMITTED, Access(0xe304, 0);
    MOVBload: EMITTED, Access(0xe377, 0);
    MOVHload: EMITTED, Access(0xe315, 0);
    MOVWload: EMITTED, Access(0xe314, 0);
    MOVHBRload: EMITTED, Access(0xe31f, 0);
    MOVWBRload: EMITTED, Access(0xe31e, 0);
    MOVDBRload: EMITTED, Access(0xe30f, 0);
    FMOVSload: EMITTED, Access(0xed64, 0x78);
    FMOVDload: EMITTED, Access(0xed65, 0x68);
    MOVBstore: EMITTED, Access(0xe372, 0x42);
    MOVHstore: EMITTED, Access(0xe370, 0x40);
    MOVWstore: EMITTED, Access(0xe350, 0x50);
    MOVDstore: EMITTED, Access(0xe324, 0);
    MOVHBRstore: EMITTED, Access(0xe33f, 0);
    MOVWBRstore: EMITTED, Access(0xe33e, 0);
    MOVDBRstore: EMITTED, Access(0xe32f, 0);
    FMOVSstore: EMITTED, Access(0xed66, 0x70);
    FMOVDstore: EMITTED, Access(0xed67, 0x60);
    MOVBconstant: EMITTED, Immediate(0x92);
    MOVHconstant: EMITTED, Immediate(0xe544);
    MOVWconstant: EMITTED, Immediate(0xe54c);
    MOVDconstant: EMITTED, Immediate(0xe548);
    MVC: EMITTED, Block(0xd2);
    /// An exclusive or of the block with itself.
    CLEAR: EMITTED, Block(0xd7);

    BRC: EMITTED, Branch(0xa704);
    BRClong: EMITTED, Branch(0xc004);
    BRCTG: EMITTED, Branch(0xa707);
    CALL: EMITTED, Call;
    JMP: EMITTED, Jump;
    NOPH: EMITTED, Fixed(0x0700);
}
