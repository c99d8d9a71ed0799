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
    At: part(&[R.or(Accepts::SlotOrSymbol)]), Part;
    /// `offset(base)(index)`, with an offset of 20 bits.
    AtIndex: part(&[R, R]), Part;
    /// The branch condition in `imm`.
    IfFlags: part(&[FLAGS]), Part;
    /// These are branch conditions too, and the instructions that test them.
    CGRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch(0xec64, 0xec7c);
    CLGRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch(0xec65, 0xec7d);
    CRJ: part(&[R, SIGNED_BYTE]), CompareAndBranch(0xec76, 0xec7e);
    CLRJ: part(&[R, UNSIGNED_BYTE]), CompareAndBranch(0xec77, 0xec7f);

    ADD: commuting(&[R, SIGNED]), Distinct(0xb9e8, 0xecd9, 0xc208);
    ADDW: commuting(&[R, SIGNED]), Distinct(0xb9f8, 0xecd8, 0xc209);
    /// Shorter, where the operand is in the result's register.
    ADDshort: EMITTED, Updating(0, 0xa70b, 0);
    ADDWshort: EMITTED, Updating(0, 0xa70a, 0);
    SUB: flagging(&[R, R]), Distinct(0xb9e9, 0, 0);
    NEG: flagging(&[R]), Registers(0xb903);
    /// A pointer plus `imm`.
    Offset: int(&[R]).with(Traits::IMM), Expanded;

    ADDC: flagging(&[R, R.or_imm(|value, _| fits(value, 16) && value != 0)]), Distinct(0xb9ea, 0xecdb, 0);
    SUBC: flagging(&[R, R]), Distinct(0xb9eb, 0, 0);
    ADDE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Registers(0xb988);
    SUBE: flagging(&[R, R, FLAGS]).with(Traits::TWO_ADDRESS), Registers(0xb989);
    /// The carry as 0 or 1, and back.
    GetCarry: int(&[FLAGS]), Expanded;
    SetCarry: test(&[R]), Expanded;
    SetBorrow: test(&[R]), Expanded;

    MULLD: int(&[R, SIGNED]).with(Traits::TWO_ADDRESS).with(Traits::COMMUTES), Updating(0xb90c, 0xa70d, 0xc200);
    /// These go through the even and odd pair, by the rows after them. `imm` is the number of the result's half.
    WideProduct: int(&[R, R]).with(Traits::IMM), Expanded;
    /// Traps if the quotient does not fit. The remainder is half 0.
    SignedDivision: int(&[R, R]).with(Traits::IMM), Expanded;
    /// `high, low, divisor`.
    WideDivision: int(&[R.or_imm(|value, _| value == 0), R, R]).with(Traits::IMM), Expanded;
    LeadingZeros: flagging(&[R]), Expanded;
    MLGR: EMITTED, Registers(0xb986);
    DSGR: EMITTED, Registers(0xb90d);
    DLGR: EMITTED, Registers(0xb987);
    FLOGR: EMITTED, Registers(0xb983);
    /// Counts in each byte.
    POPCNT: flagging(&[R]), Registers(0xb9e1);

    /// A constant changes only the lower half.
    AND: commuting(&[R, R.or_imm(|value, _| value >> 32 == -1)]), Distinct(0xb9e4, 0, 0xc00b);
    OR: commuting(&[R, UNSIGNED]), Distinct(0xb9e6, 0, 0xc00d);
    XOR: commuting(&[R, UNSIGNED]), Distinct(0xb9e7, 0, 0xc007);

    /// A count is taken modulo 64, by the 32-bit instructions too.
    SLD: int(&[R, COUNT]), Shift(0xeb0d);
    SLW: int(&[R, COUNT]), Shift(0xebdf);
    SRD: int(&[R, COUNT]), Shift(0xeb0c);
    SRW: int(&[R, COUNT]), Shift(0xebde);
    SRAD: flagging(&[R, COUNT]), Shift(0xeb0a);
    SRAW: flagging(&[R, COUNT]), Shift(0xebdc);
    RLLG: int(&[R, COUNT]), Shift(0xeb1c);
    RLL: int(&[R, COUNT]), Shift(0xeb1d);
    /// `imm` is a [`Rotation`](ingot_targets::Rotation): whichever shift, extension or `RISBGZ` gives it.
    Rotated: flagging(&[R]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded;
    RISBGZ: EMITTED, Rotate;

    MOVBZ: ZERO_EXTEND, Registers(0xb984);
    MOVHZ: ZERO_EXTEND, Registers(0xb985);
    MOVWZ: ZERO_EXTEND, Registers(0xb916);
    MOVB: int(&[R]), Registers(0xb906);
    MOVH: int(&[R]), Registers(0xb907);
    MOVW: int(&[R]), Registers(0xb914);
    MOVDBR: int(&[R]), Registers(0xb90f);
    MOVWBR: int(&[R]), Registers(0xb91f);
    MOVD: EMITTED, Move;

    CMP: test(&[R, SIGNED]), Updating(0xb920, 0xa70f, 0xc20c);
    CMPU: test(&[R, UNSIGNED]), Updating(0xb921, 0, 0xc20e);
    CMPW: test(&[R, SIGNED]), Updating(0x19, 0xa70e, 0xc20d);
    CMPWU: test(&[R, SIGNED]), Updating(0x15, 0, 0xc20f);
    /// `EQ` holds if none of the constant's 16 bits is set in the register.
    TMLL: test(&[R, R.or_imm(|_, _| true)]), Updating(0, 0xa701, 0);
    FCMPU: test(&[F, F]), Registers(0xb319);
    CEBR: test(&[F, F]), Registers(0xb309);
    /// Comparisons with zero. They also copy their operand, and make a signalling NaN quiet in the copy.
    LTDBR: test(&[F]).temps(&[FLOATS]), Registers(0xb312);
    LTEBR: test(&[F]).temps(&[FLOATS]), Registers(0xb302);
    /// The second operand if the condition in `imm` holds, else the first.
    LOCGR: int(&[R, R, FLAGS]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Registers(0xb9e2);
    /// 1 if it holds, else 0.
    Set: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded;

    /// A register holds an `F32` in its upper half.
    FADD: SUM, Registers(0xb31a);
    FADDS: SUM, Registers(0xb30a);
    FSUB: DIFFERENCE, Registers(0xb31b);
    FSUBS: DIFFERENCE, Registers(0xb30b);
    FMUL: PRODUCT, Registers(0xb31c);
    FMULS: PRODUCT, Registers(0xb317);
    FDIV: QUOTIENT, Registers(0xb31d);
    FDIVS: QUOTIENT, Registers(0xb30d);
    FSQRT: float(&[F]), Registers(0xb315);
    FSQRTS: float(&[F]), Registers(0xb314);
    /// `z, x, y` give `x*y + z`, and `x*y - z`, rounded once.
    FMADD: FUSED, Fused(0xb31e);
    FMADDS: FUSED, Fused(0xb30e);
    FMSUB: FUSED, Fused(0xb31f);
    FMSUBS: FUSED, Fused(0xb30f);
    /// These four touch only the sign, and so serve both precisions.
    FNEG: float(&[F]), Registers(0xb373);
    LPDFR: float(&[F]), Registers(0xb370);
    LNDFR: float(&[F]), Registers(0xb371);
    /// The first operand with the sign of the second.
    CPSDR: float(&[F, F]), Distinct(0xb372, 0, 0);
    /// `imm` is the rounding mode, as for the conversions to integers.
    FIDBR: float(&[F]).with(Traits::IMM), Registers(0xb35f);
    FIEBR: float(&[F]).with(Traits::IMM), Registers(0xb357);
    /// These came with the z14, but gc's code has them on any machine.
    WFMINDB: float(&[F, F]), Extreme(0xe7ee, 3);
    WFMINSB: float(&[F, F]), Extreme(0xe7ee, 2);
    WFMAXDB: float(&[F, F]), Extreme(0xe7ef, 3);
    WFMAXSB: float(&[F, F]), Extreme(0xe7ef, 2);
    FMOVD: EMITTED, Registers(0x28);
    FMOVDzero: EMITTED, Registers(0xb375);

    LDEBR: float(&[F]), Registers(0xb304);
    LEDBR: float(&[F]), Registers(0xb344);
    LDGR: float(&[R]), Registers(0xb3c1);
    LGDR: int(&[F]), Registers(0xb3cd);
    CDGBRA: float(&[R]), Registers(0xb3a5);
    CEGBRA: float(&[R]), Registers(0xb3a4);
    CDFBRA: float(&[R]), Registers(0xb395);
    CEFBRA: float(&[R]), Registers(0xb394);
    CDLGBR: float(&[R]), Registers(0xb3a1);
    CELGBR: float(&[R]), Registers(0xb3a0);
    CGDBRA: TO_INTEGER, Registers(0xb3a9);
    CGEBRA: TO_INTEGER, Registers(0xb3a8);
    CFDBRA: TO_INTEGER, Registers(0xb399);
    CFEBRA: TO_INTEGER, Registers(0xb398);
    CLGDBR: TO_INTEGER, Registers(0xb3ad);
    CLGEBR: TO_INTEGER, Registers(0xb3ac);

    /// `imm` is the size in bytes, here and down to the atomic operations.
    Read: access(&[ADDRESS], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded;
    ReadSigned: access(&[ADDRESS], &[INTS]), Expanded;
    ReadReversed: access(&[ADDRESS], &[INTS]), Expanded;
    Write: access(&[ADDRESS, Input::reg(ANY).or_imm(|value, _| fits(value, 16))], &[]), Expanded;
    WriteReversed: access(&[ADDRESS, R], &[]), Expanded;
    Clear: access(&[ADDRESS], &[]).with(Traits::CLOBBERS_FLAGS), Expanded;
    /// `to, from`.
    CopyBlock: memory(&[ADDRESS, ADDRESS], &[]).temps(&[INTS]), Expanded;
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK), Expanded;

    /// Every load is in order with all earlier ones, and every store too. A later load may pass a store.
    ReadInOrder: memory(&[R], &[INTS]), Expanded;
    WriteInOrder: memory(&[R, R], &[]), Expanded;
    Exchange: update(&[R, R]), Expanded;
    AddThenFetch: update(&[R, R]), Expanded;
    FetchThenAnd: update(&[R, R]), Expanded;
    FetchThenOr: update(&[R, R]), Expanded;
    CompareAndSwap: update(&[R, R, R]), Expanded;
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
