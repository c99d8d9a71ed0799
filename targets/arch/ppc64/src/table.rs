//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Rows are named as Go's assembler names the instruction; an ending in lower case tells rows of one name apart.
//! The 64-bit instructions serve narrower types too, where the upper bits do not matter.
//!
//! The shared back end knows one set of flags. Here that is condition field 0 and the carry bit together.

use ingot_targets::rows::{ADDRESS, EMITTED, access, fits, is_zero, memory, part, test};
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
    /// Up to three operands, one of which may be an immediate. `imm` may be [`RECORD`].
    Integer,
    /// `value, count`, then the ends of the mask that the instruction has fields for.
    Rotate,
    Compare,
    /// `imm` is the bit of the condition field that it reads.
    Conditional,
    /// Up to three floats. With a type of `F32` it is the single-precision twin.
    Float,
    /// The same, without a twin.
    Double,
    /// On one or two vector registers.
    Vector,
    /// Between an integer register and a vector register.
    Transfer,
    /// A register, a constant or an address, into a register.
    Move,
    /// A 32-bit float, into both halves of a vector register.
    Splat,
    /// An address, and a value if it stores.
    Access,
    /// The same, where the address has no offset.
    Indexed,
    /// To a label, under the condition in `imm`.
    Branch,
    /// To a label, a symbol, `LR` or `CTR`.
    Jump,
    /// Its operands, if it has any, never change.
    Fixed,
}

/// A condition is twice the number of a bit of the condition field, plus one if that bit must be clear.
pub(crate) const CONDITIONS: [&str; 6] = ["LT", "GE", "GT", "LE", "EQ", "NE"];
pub(crate) const LT: i64 = 0;
pub(crate) const LE: i64 = 3;
pub(crate) const EQ: i64 = 4;
pub(crate) const NE: i64 = 5;
/// Only for a branch: `CTR`, once decremented, is not zero.
pub(crate) const COUNTING: i64 = 8;

/// As the `imm` of an emitted integer instruction: it also compares its result with zero.
pub(crate) const RECORD: i64 = 1;

register_classes!(INTS, FLOATS);

const R_OR_ZERO: Input = R.or_imm(is_zero);
const SIGNED: Input = R.or_imm(|value, _| fits(value, 16));
const UNSIGNED: Input = R.or_imm(|value, _| value >> 16 == 0);
/// Takes at most two instructions, or one of Power10's.
const ADDEND: Input = R.or_imm(|value, _| fits(value, 34));
const LOW_HALF: Input = R.or_imm(|value, _| value >> 32 == 0);
const COUNT: Input = R.or_imm(|_, _| true);
const FLAGS: Input = Input::FLAGS;

const fn commuting(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::COMMUTES)
}

const fn flagging(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::CLOBBERS_FLAGS)
}

const fn update(inputs: &'static [Input]) -> InstDef {
    memory(inputs, &[INTS]).with(Traits::EARLY_RESULTS).with(Traits::CLOBBERS_FLAGS)
}

const UNARY: InstDef = int(&[R]);
const CLEAN: InstDef = int(&[R]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH);

instructions! { Form;
    /// `offset(base)`, with any offset.
    At: part(&[R.or(Accepts::SlotOrSymbol)]), Part => "[ADDRESS, a + imm]";
    /// `(base)(index)`.
    AtIndex: part(&[R, R]), Part => "expect(imm == 0); [INDEXED, a + b]";
    /// The branch condition in `imm`.
    IfFlags: part(&[FLAGS]), Part => "[CONDITION, holds(imm, a)]";

    ADD: commuting(&[R, ADDEND]), Integer => "a + b";
    ADDIS: EMITTED, Integer;
    SUB: int(&[R, R]), Integer => "a - b";
    NEG: UNARY, Integer => "-a";

    /// These set the carry. A borrow is a clear carry.
    ADDC: flagging(&[R, SIGNED]), Integer => "[a + b, only_carry(carries(a, b, 0))]";
    SUBC: flagging(&[SIGNED, R_OR_ZERO]), Integer => "[a - b, only_carry(!borrows(a, b, 0))]";
    ADDE: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Integer
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SUBE: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Integer
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    ADDZE: flagging(&[R_OR_ZERO, FLAGS]), Integer
        => "[a + carry(b), only_carry(carries(a, 0, carry(b)))]";
    /// The carry as 0 or 1, and back. Unlike `ADDZE`, this leaves the carry as it is.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    GetBorrow: int(&[FLAGS]), Expanded => "!carry(a)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    MULLD: commuting(&[R, SIGNED]), Integer => "a * b";
    MULLW: int(&[R, R]), Integer => "sx(a, 32) * sx(b, 32)";
    MULHD: int(&[R, R]), Integer => "signed_high(a, b, 64)";
    MULHDU: int(&[R, R]), Integer => "unsigned_high(a, b, 64)";
    MULHW: int(&[R, R]), Integer => "loose(signed_high(sx(a, 32), sx(b, 32), 32), 32)";
    MULHWU: int(&[R, R]), Integer => "loose(unsigned_high(zx(a, 32), zx(b, 32), 32), 32)";
    /// The factors, then the addend. From Power9 on, like the remainders.
    MADDLD: int(&[R, R, R]), Integer => "expect(power9); a * b + c";
    DIVD: int(&[R, R]), Integer => "signed_division(a / b, 64)";
    DIVDU: int(&[R, R]), Integer => "unsigned_division(udiv(a, b), 64)";
    DIVW: int(&[R, R]), Integer => "signed_division(sx(a, 32) / sx(b, 32), 32)";
    DIVWU: int(&[R, R]), Integer => "unsigned_division(udiv(zx(a, 32), zx(b, 32)), 32)";
    MODSD: int(&[R, R]), Integer => "expect(power9); signed_division(a % b, 64)";
    MODUD: int(&[R, R]), Integer => "expect(power9); unsigned_division(urem(a, b), 64)";
    MODSW: int(&[R, R]), Integer => "expect(power9); signed_division(sx(a, 32) % sx(b, 32), 32)";
    MODUW: int(&[R, R]), Integer => "expect(power9); unsigned_division(urem(zx(a, 32), zx(b, 32)), 32)";

    /// With an immediate it always compares its result with zero, so rules select it as `AndImmediate`.
    AND: int(&[R, R]), Integer => "a & b";
    AndImmediate: flagging(&[R, UNSIGNED]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "a & b";
    OR: commuting(&[R, LOW_HALF]), Integer => "a | b";
    ORIS: EMITTED, Integer;
    XOR: commuting(&[R, LOW_HALF]), Integer => "a ^ b";
    XORIS: EMITTED, Integer;
    /// These two invert the second operand, and the next three the result.
    ANDN: int(&[R, R]), Integer => "a &^ b";
    ORN: int(&[R, R]), Integer => "a | ^b";
    NAND: int(&[R, R]), Integer => "^(a & b)";
    NOR: int(&[R, R]), Integer => "^(a | b)";
    EQV: int(&[R, R]), Integer => "^(a ^ b)";

    /// A count is taken modulo twice the instruction's width.
    SLD: int(&[R, R]), Integer => "a << (b & 127)";
    SLW: int(&[R, R]).with(Traits::CLEARS_UPPER_HALF), Integer => "zx(a << (b & 63), 32)";
    SRD: int(&[R, R]), Integer => "a >>> (b & 127)";
    SRW: int(&[R, R]).with(Traits::CLEARS_UPPER_HALF), Integer => "zx(a, 32) >>> (b & 63)";
    SRAD: flagging(&[R, R.or_imm(|count, _| count >> 6 == 0)]), Integer => "a >> (b & 127)";
    SRAW: flagging(&[R, R.or_imm(|count, _| count >> 5 == 0)]), Integer => "sx(a, 32) >> (b & 63)";
    EXTSWSLI: int(&[R, COUNT]), Integer => "expect(power9); need(is_const(b) && ult(b, 64)); sx(a, 32) << b";

    /// `imm` is a [`Rotation`](ingot_targets::Rotation): whichever one or two of the rows below give it.
    Rotated: CLEAN, Expanded => "rotated";
    /// `imm` is the operand's width.
    ZeroExtend: CLEAN.with(Traits::ZERO_EXTENSION), Expanded => "expect(imm == wa); ua";
    Rotate64: int(&[R, R]), Expanded => "rotl(a, b, 64)";
    /// Rotates the low half, and keeps the bits of `imm`.
    Rotate32: int(&[R, COUNT]).with(Traits::IMM), Expanded
        => "need(is_word_run(zx(imm, 32))); loose(rotl(a, b, 32) & imm, 32)";
    RLDICL: EMITTED, Rotate;
    RLDICR: EMITTED, Rotate;
    RLDIC: EMITTED, Rotate;
    RLWNM: EMITTED, Rotate;
    MOVB: UNARY, Integer => "sx(a, 8)";
    MOVH: UNARY, Integer => "sx(a, 16)";
    MOVW: UNARY, Integer => "sx(a, 32)";
    MOVD: EMITTED, Move;

    CNTLZD: UNARY, Integer => "clz(a)";
    CNTLZW: UNARY, Integer => "clz(zx(a, 32)) - 32";
    /// From Power9 on.
    CNTTZD: UNARY, Integer => "expect(power9); ctz(a)";
    CNTTZW: UNARY, Integer => "expect(power9); min(ctz(zx(a, 32)), 32)";
    /// The narrow ones count in each word, or byte, of the register.
    POPCNTD: UNARY, Integer => "popcount(a)";
    POPCNTW: UNARY, Integer => "popcount(a >>> 32) << 32 | zx(popcount(zx(a, 32)), 32)";
    POPCNTB: UNARY, Integer => "ones_by_byte(a)";
    /// From Power10 on.
    BRD: UNARY, Integer => "expect(power10); swapped(a, 64)";
    BRW: UNARY, Integer => "expect(power10); flip(a, 8, 32)";
    BRH: UNARY, Integer => "expect(power10); flip(a, 8, 16)";

    CMP: test(&[R, SIGNED]), Compare => "ordering(a < b, a == b)";
    CMPU: test(&[R, UNSIGNED]), Compare => "ordering(ult(a, b), a == b)";
    CMPW: test(&[R, SIGNED]), Compare => "ordering(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CMPWU: test(&[R, UNSIGNED]), Compare
        => "ordering(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";
    /// Compares the bits that both operands have with zero.
    Test: test(&[R, UNSIGNED]), Expanded => "only_equal(a & b == 0)";
    FCMPU: test(&[F, F]), Compare
        => "floats(wa); flags_of(flt(wa, a, b) | flt(wa, b, a) << 1 | feq(wa, a, b) << 2, 7)";
    /// Sets `EQ` if the first operand is less than the second, or equal to it.
    CompareAtMost: test(&[F, F]), Expanded => "floats(wa); only_equal(fle(wa, a, b))";
    CROR: EMITTED, Fixed;
    /// The first operand if the condition in `imm` holds, else the second.
    Choose: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Expanded => "if(holds(imm, c), a, b)";
    /// 1 if it holds, else 0.
    Set: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "holds(imm, a)";
    ISEL: EMITTED, Conditional;
    SETBC: EMITTED, Conditional;
    SETBCR: EMITTED, Conditional;

    /// A register holds an `F32` in the format of an `F64`.
    FADD: float(&[F, F]), Float => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float => "scalar(fsub(w, a, b))";
    FDIV: float(&[F, F]), Float => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float => "scalar(fsqrt(w, a))";
    FMUL: float(&[F, F]), Float => "scalar(fmul(w, a, b))";
    /// `x*y + z` and `x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Float => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float => "scalar(fma(w, a, b, fneg(w, c)))";
    FMOVD: float(&[F]), Double => "if(w == wa, scalar(a), widened)";
    FNEG: float(&[F]), Double => "scalar(fneg(w, a))";
    FABS: float(&[F]), Double => "scalar(fabs(w, a))";
    FNABS: float(&[F]), Double => "scalar(fneg(w, fabs(w, a)))";
    /// The second operand with the sign of the first.
    FCPSGN: float(&[F, F]), Double => "scalar(copysign(w, b, a))";
    FRIN: float(&[F]), Double => "scalar(fround(w, a, AWAY))";
    FRIZ: float(&[F]), Double => "scalar(fround(w, a, TO_ZERO))";
    FRIP: float(&[F]), Double => "scalar(fround(w, a, UP))";
    FRIM: float(&[F]), Double => "scalar(fround(w, a, DOWN))";
    FRSP: float(&[F]), Double => "rounded_to_single";
    /// Integers are converted within the float registers.
    FCFID: float(&[F]), Float => "floats(64); scalar_of(from_signed(w, a))";
    FCTIDZ: float(&[F]), Double => "float_of(64, to_signed(wa, 64, a))";
    FCTIWZ: float(&[F]), Double => "float_of(64, loose(to_signed(wa, 32, a), 32))";
    /// Rounds in the current mode, which Go leaves at nearest even.
    XSRDPIC: float(&[F]), Vector => "scalar(fround(w, a, TO_EVEN))";
    /// To and from the 32-bit format, in the register's upper half. A signalling NaN stays one.
    XSCVDPSPN: float(&[F]), Vector => "floats(32); float_of(64, a << 32 | zx(any(), 32))";
    XSCVSPDPN: float(&[F]), Vector => "floats(64); float_of(32, a >>> 32)";
    /// From Power9 on.
    XSMINJDP: float(&[F, F]), Vector => "expect(power9); scalar(fmin(w, a, b))";
    XSMAXJDP: float(&[F, F]), Vector => "expect(power9); scalar(fmax(w, a, b))";
    XXLXOR: EMITTED, Vector;
    XXSPLTIDP: EMITTED, Splat;
    MTVSRD: float(&[R]), Transfer => "float_of(64, a)";
    MFVSRD: int(&[F]), Transfer => "floats(64); a";

    /// `imm` is the size in bytes, here and down to the atomic operations.
    Read: access(&[ADDRESS], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded
        => "load(any_address(a), size_for(own))";
    ReadSigned: access(&[ADDRESS], &[INTS]), Expanded => "n = one_of(imm, 2, 4); sx(load(any_address(a), n), 8 * n)";
    ReadReversed: access(&[ADDRESS], &[INTS]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded
        => "n = one_of(imm, 1, 2, 4, 8); swapped(load(any_address(a), n), 8 * n)";
    Write: access(&[ADDRESS, Input::reg(ANY).or_imm(is_zero)], &[]), Expanded
        => "store(any_address(a), size_for(type(b)), b)";
    WriteReversed: access(&[ADDRESS, R], &[]), Expanded
        => "n = one_of(imm, 1, 2, 4, 8); store(any_address(a), n, swapped(b, 8 * n))";
    Clear: access(&[ADDRESS], &[]).temps(&[INTS]), Expanded => "expect(imm >= 0); clear(address(a), imm)";
    /// `to, from`.
    CopyBlock: memory(&[ADDRESS, ADDRESS], &[]).temps(&[INTS, INTS]), Expanded
        => "expect(imm >= 0); move(address(a), address(b), imm)";
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK), Expanded => "nil_check";

    ReadInOrder: update(&[R]), Expanded => "fetch(a)";
    WriteInOrder: memory(&[R, R_OR_ZERO], &[]), Expanded => "exchange(a, b); []";
    Exchange: update(&[R, R]), Expanded => "exchange(a, b)";
    AddThenFetch: update(&[R, R]), Expanded => "add_then_fetch(a, b)";
    FetchThenAnd: update(&[R, R]), Expanded => "fetch_then_and(a, b)";
    FetchThenOr: update(&[R, R]), Expanded => "fetch_then_or(a, b)";
    CompareAndSwap: update(&[R, R, R]), Expanded => "compare_and_swap(a, zx(b, 8 * atom), c)";
    SYNC: EMITTED, Fixed;
    LWSYNC: EMITTED, Fixed;
    ISYNC: EMITTED, Fixed;

    MOVBZload: EMITTED, Access;
    MOVHZload: EMITTED, Access;
    MOVWZload: EMITTED, Access;
    MOVDload: EMITTED, Access;
    MOVHload: EMITTED, Access;
    MOVWload: EMITTED, Access;
    FMOVSload: EMITTED, Access;
    FMOVDload: EMITTED, Access;
    MOVHBRload: EMITTED, Indexed;
    MOVWBRload: EMITTED, Indexed;
    MOVDBRload: EMITTED, Indexed;
    MOVBstore: EMITTED, Access;
    MOVHstore: EMITTED, Access;
    MOVWstore: EMITTED, Access;
    MOVDstore: EMITTED, Access;
    /// Also sets the base to the address.
    MOVDU: EMITTED, Access;
    FMOVSstore: EMITTED, Access;
    FMOVDstore: EMITTED, Access;
    MOVHBRstore: EMITTED, Indexed;
    MOVWBRstore: EMITTED, Indexed;
    MOVDBRstore: EMITTED, Indexed;
    /// These four move [`VS32`](crate::regs::VS32). The last two need Power9.
    LXVD2X: EMITTED, Indexed;
    STXVD2X: EMITTED, Indexed;
    LXV: EMITTED, Access;
    STXV: EMITTED, Access;
    /// Loads that reserve their place, and stores that succeed only if it is still reserved.
    LBAR: EMITTED, Indexed;
    LHAR: EMITTED, Indexed;
    LWAR: EMITTED, Indexed;
    LDAR: EMITTED, Indexed;
    STBCCC: EMITTED, Indexed;
    STHCCC: EMITTED, Indexed;
    STWCCC: EMITTED, Indexed;
    STDCCC: EMITTED, Indexed;

    BC: EMITTED, Branch;
    JMP: EMITTED, Jump;
    CALL: EMITTED, Jump;
}
