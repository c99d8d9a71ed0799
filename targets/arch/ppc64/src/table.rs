//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Rows are named as Go's assembler names the instruction; an ending in lower case tells rows of one name apart.
//! The 64-bit instructions serve narrower types too, where the upper bits do not matter.
//!
//! The shared back end knows one set of flags. Here that is condition field 0 and the carry bit together.

use ingot_targets::rows::{ADDRESS, EMITTED, access, fits, is_zero, memory, part, test};
use ingot_targets::{Accepts, Input, InstDef, Traits, instructions, register_classes};

use crate::regs::{FLOATS, INTS};
use Form::*;

/// How an operation becomes bytes. A number is the instruction's word with all operand fields zero. Where there
/// are two, the second is for an immediate or an offset, and is zero if the hardware has no such form.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// Part of another instruction.
    Part,
    /// Stands for a choice or a sequence of other rows, and is never emitted itself.
    Expanded,
    /// The result comes first in the word, then up to three operands.
    Arithmetic(u32, u32),
    /// The same with the two operands exchanged. The immediate is what is subtracted from.
    Subtraction(u32, u32),
    /// The first operand comes first in the word, then the result.
    Logical(u32, u32),
    /// As `Logical`, where the immediate is a count of up to six bits.
    Shift(u32, u32),
    /// `value, count`, then the ends of the mask that the instruction has fields for.
    Rotate(u32, u32),
    Compare(u32, u32),
    /// `imm` is the bit of the condition field that it reads.
    Conditional(u32),
    /// One or two floats. With a type of `F32` it is the single-precision twin, if `true` says that there is one.
    Float(u32, bool),
    /// Two factors, and perhaps an addend.
    Product(u32),
    /// On one or two vector registers.
    Vector(u32),
    /// Between an integer register and a vector register.
    Transfer(u32),
    /// A register, a constant or an address, into a register.
    Move,
    /// A 32-bit float, into both halves of a vector register.
    Splat,
    /// An address, and a value if it stores.
    Access(u32, u32),
    /// To a label, under the condition in `imm`.
    Branch,
    /// To a label, a symbol, `LR` or `CTR`. The number is the link bit.
    Jump(u32),
    /// With its operands as Go spells them.
    Fixed(u32, &'static str),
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

/// A word with only its primary opcode.
const fn primary(opcode: u32) -> u32 {
    opcode << 26
}

/// A word with an extended opcode too.
const fn extended(opcode: u32, extension: u32) -> u32 {
    primary(opcode) | extension << 1
}

const fn x(extension: u32) -> u32 {
    extended(31, extension)
}

/// Makes a comparison one of 64 bits.
const WIDE: u32 = 1 << 21;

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

    ADD: commuting(&[R, ADDEND]), Arithmetic(x(266), primary(14)) => "a + b";
    ADDIS: EMITTED, Arithmetic(0, primary(15));
    SUB: int(&[R, R]), Subtraction(x(40), 0) => "a - b";
    NEG: UNARY, Arithmetic(x(104), 0) => "-a";

    /// These set the carry. A borrow is a clear carry.
    ADDC: flagging(&[R, SIGNED]), Arithmetic(x(10), primary(12)) => "[a + b, only_carry(carries(a, b, 0))]";
    SUBC: flagging(&[SIGNED, R_OR_ZERO]), Subtraction(x(8), primary(8)) => "[a - b, only_carry(!borrows(a, b, 0))]";
    ADDE: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Arithmetic(x(138), 0)
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SUBE: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Subtraction(x(136), 0)
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    ADDZE: flagging(&[R_OR_ZERO, FLAGS]), Arithmetic(x(202), 0)
        => "[a + carry(b), only_carry(carries(a, 0, carry(b)))]";
    /// The carry as 0 or 1, and back. Unlike `ADDZE`, this leaves the carry as it is.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    GetBorrow: int(&[FLAGS]), Expanded => "!carry(a)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    MULLD: commuting(&[R, SIGNED]), Arithmetic(x(233), primary(7)) => "a * b";
    MULLW: int(&[R, R]), Arithmetic(x(235), 0) => "sx(a, 32) * sx(b, 32)";
    MULHD: int(&[R, R]), Arithmetic(x(73), 0) => "signed_high(a, b, 64)";
    MULHDU: int(&[R, R]), Arithmetic(x(9), 0) => "unsigned_high(a, b, 64)";
    MULHW: int(&[R, R]), Arithmetic(x(75), 0) => "loose(signed_high(sx(a, 32), sx(b, 32), 32), 32)";
    MULHWU: int(&[R, R]), Arithmetic(x(11), 0) => "loose(unsigned_high(zx(a, 32), zx(b, 32), 32), 32)";
    /// The factors, then the addend. From Power9 on, like the remainders.
    MADDLD: int(&[R, R, R]), Arithmetic(primary(4) | 51, 0) => "expect(power9); a * b + c";
    DIVD: int(&[R, R]), Arithmetic(x(489), 0) => "signed_division(a / b, 64)";
    DIVDU: int(&[R, R]), Arithmetic(x(457), 0) => "unsigned_division(udiv(a, b), 64)";
    DIVW: int(&[R, R]), Arithmetic(x(491), 0) => "signed_division(sx(a, 32) / sx(b, 32), 32)";
    DIVWU: int(&[R, R]), Arithmetic(x(459), 0) => "unsigned_division(udiv(zx(a, 32), zx(b, 32)), 32)";
    MODSD: int(&[R, R]), Arithmetic(x(777), 0) => "expect(power9); signed_division(a % b, 64)";
    MODUD: int(&[R, R]), Arithmetic(x(265), 0) => "expect(power9); unsigned_division(urem(a, b), 64)";
    MODSW: int(&[R, R]), Arithmetic(x(779), 0) => "expect(power9); signed_division(sx(a, 32) % sx(b, 32), 32)";
    MODUW: int(&[R, R]), Arithmetic(x(267), 0) => "expect(power9); unsigned_division(urem(zx(a, 32), zx(b, 32)), 32)";

    /// With an immediate it always compares its result with zero, so rules select it as `AndImmediate`.
    AND: int(&[R, R]), Logical(x(28), primary(28)) => "a & b";
    AndImmediate: flagging(&[R, UNSIGNED]).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "a & b";
    OR: commuting(&[R, LOW_HALF]), Logical(x(444), primary(24)) => "a | b";
    ORIS: EMITTED, Logical(0, primary(25));
    XOR: commuting(&[R, LOW_HALF]), Logical(x(316), primary(26)) => "a ^ b";
    XORIS: EMITTED, Logical(0, primary(27));
    /// These two invert the second operand, and the next three the result.
    ANDN: int(&[R, R]), Logical(x(60), 0) => "a &^ b";
    ORN: int(&[R, R]), Logical(x(412), 0) => "a | ^b";
    NAND: int(&[R, R]), Logical(x(476), 0) => "^(a & b)";
    NOR: int(&[R, R]), Logical(x(124), 0) => "^(a | b)";
    EQV: int(&[R, R]), Logical(x(284), 0) => "^(a ^ b)";

    /// A count is taken modulo twice the instruction's width.
    SLD: int(&[R, R]), Logical(x(27), 0) => "a << (b & 127)";
    SLW: int(&[R, R]).with(Traits::CLEARS_UPPER_HALF), Logical(x(24), 0) => "zx(a << (b & 63), 32)";
    SRD: int(&[R, R]), Logical(x(539), 0) => "a >>> (b & 127)";
    SRW: int(&[R, R]).with(Traits::CLEARS_UPPER_HALF), Logical(x(536), 0) => "zx(a, 32) >>> (b & 63)";
    SRAD: flagging(&[R, R.or_imm(|count, _| count >> 6 == 0)]), Shift(x(794), x(826)) => "a >> (b & 127)";
    SRAW: flagging(&[R, R.or_imm(|count, _| count >> 5 == 0)]), Shift(x(792), x(824)) => "sx(a, 32) >> (b & 63)";
    EXTSWSLI: int(&[R, COUNT]), Shift(0, x(890)) => "expect(power9); need(is_const(b) && ult(b, 64)); sx(a, 32) << b";

    /// `imm` is a [`Rotation`](ingot_targets::Rotation): whichever one or two of the rows below give it.
    Rotated: CLEAN, Expanded => "rotated";
    /// `imm` is the operand's width.
    ZeroExtend: CLEAN.with(Traits::ZERO_EXTENSION), Expanded => "expect(imm == wa); ua";
    Rotate64: int(&[R, R]), Expanded => "rotl(a, b, 64)";
    /// Rotates the low half, and keeps the bits of `imm`.
    Rotate32: int(&[R, COUNT]).with(Traits::IMM), Expanded
        => "need(is_word_run(zx(imm, 32))); loose(rotl(a, b, 32) & imm, 32)";
    RLDICL: EMITTED, Rotate(primary(30) | 8 << 1, primary(30));
    RLDICR: EMITTED, Rotate(0, primary(30) | 1 << 2);
    RLDIC: EMITTED, Rotate(0, primary(30) | 2 << 2);
    RLWNM: EMITTED, Rotate(primary(23), primary(21));
    MOVB: UNARY, Logical(x(954), 0) => "sx(a, 8)";
    MOVH: UNARY, Logical(x(922), 0) => "sx(a, 16)";
    MOVW: UNARY, Logical(x(986), 0) => "sx(a, 32)";
    MOVD: EMITTED, Move;

    CNTLZD: UNARY, Logical(x(58), 0) => "clz(a)";
    CNTLZW: UNARY, Logical(x(26), 0) => "clz(zx(a, 32)) - 32";
    /// From Power9 on.
    CNTTZD: UNARY, Logical(x(570), 0) => "expect(power9); ctz(a)";
    CNTTZW: UNARY, Logical(x(538), 0) => "expect(power9); min(ctz(zx(a, 32)), 32)";
    /// The narrow ones count in each word, or byte, of the register.
    POPCNTD: UNARY, Logical(x(506), 0) => "popcount(a)";
    POPCNTW: UNARY, Logical(x(378), 0) => "popcount(a >>> 32) << 32 | zx(popcount(zx(a, 32)), 32)";
    POPCNTB: UNARY, Logical(x(122), 0) => "ones_by_byte(a)";
    /// From Power10 on.
    BRD: UNARY, Logical(x(187), 0) => "expect(power10); swapped(a, 64)";
    BRW: UNARY, Logical(x(155), 0) => "expect(power10); flip(a, 8, 32)";
    BRH: UNARY, Logical(x(219), 0) => "expect(power10); flip(a, 8, 16)";

    CMP: test(&[R, SIGNED]), Compare(x(0) | WIDE, primary(11) | WIDE) => "ordering(a < b, a == b)";
    CMPU: test(&[R, UNSIGNED]), Compare(x(32) | WIDE, primary(10) | WIDE) => "ordering(ult(a, b), a == b)";
    CMPW: test(&[R, SIGNED]), Compare(x(0), primary(11)) => "ordering(sx(a, 32) < sx(b, 32), zx(a, 32) == zx(b, 32))";
    CMPWU: test(&[R, UNSIGNED]), Compare(x(32), primary(10))
        => "ordering(zx(a, 32) < zx(b, 32), zx(a, 32) == zx(b, 32))";
    /// Compares the bits that both operands have with zero.
    Test: test(&[R, UNSIGNED]), Expanded => "only_equal(a & b == 0)";
    FCMPU: test(&[F, F]), Compare(primary(63), 0)
        => "floats(wa); flags_of(flt(wa, a, b) | flt(wa, b, a) << 1 | feq(wa, a, b) << 2, 7)";
    /// Sets `EQ` if the first operand is less than the second, or equal to it.
    CompareAtMost: test(&[F, F]), Expanded => "floats(wa); only_equal(fle(wa, a, b))";
    CROR: EMITTED, Fixed(extended(19, 449) | 2 << 21 | 2 << 11, "CR0EQ, CR0LT, CR0EQ");
    /// The first operand if the condition in `imm` holds, else the second.
    Choose: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Expanded => "if(holds(imm, c), a, b)";
    /// 1 if it holds, else 0.
    Set: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Expanded => "holds(imm, a)";
    ISEL: EMITTED, Conditional(x(15));
    SETBC: EMITTED, Conditional(x(384));
    SETBCR: EMITTED, Conditional(x(416));

    /// A register holds an `F32` in the format of an `F64`.
    FADD: float(&[F, F]), Float(extended(63, 21), true) => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float(extended(63, 20), true) => "scalar(fsub(w, a, b))";
    FDIV: float(&[F, F]), Float(extended(63, 18), true) => "scalar(fdiv(w, a, b))";
    FSQRT: float(&[F]), Float(extended(63, 22), true) => "scalar(fsqrt(w, a))";
    FMUL: float(&[F, F]), Product(extended(63, 25)) => "scalar(fmul(w, a, b))";
    /// `x*y + z` and `x*y - z`, each rounded once.
    FMADD: float(&[F, F, F]), Product(extended(63, 29)) => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Product(extended(63, 28)) => "scalar(fma(w, a, b, fneg(w, c)))";
    FMOVD: float(&[F]), Float(extended(63, 72), false) => "if(w == wa, scalar(a), widened)";
    FNEG: float(&[F]), Float(extended(63, 40), false) => "scalar(fneg(w, a))";
    FABS: float(&[F]), Float(extended(63, 264), false) => "scalar(fabs(w, a))";
    FNABS: float(&[F]), Float(extended(63, 136), false) => "scalar(fneg(w, fabs(w, a)))";
    /// The second operand with the sign of the first.
    FCPSGN: float(&[F, F]), Float(extended(63, 8), false) => "scalar(copysign(w, b, a))";
    FRIN: float(&[F]), Float(extended(63, 392), false) => "scalar(fround(w, a, AWAY))";
    FRIZ: float(&[F]), Float(extended(63, 424), false) => "scalar(fround(w, a, TO_ZERO))";
    FRIP: float(&[F]), Float(extended(63, 456), false) => "scalar(fround(w, a, UP))";
    FRIM: float(&[F]), Float(extended(63, 488), false) => "scalar(fround(w, a, DOWN))";
    FRSP: float(&[F]), Float(extended(63, 12), false) => "rounded_to_single";
    /// Integers are converted within the float registers.
    FCFID: float(&[F]), Float(extended(63, 846), true) => "floats(64); scalar_of(from_signed(w, a))";
    FCTIDZ: float(&[F]), Float(extended(63, 815), false) => "float_of(64, to_signed(wa, 64, a))";
    FCTIWZ: float(&[F]), Float(extended(63, 15), false) => "float_of(64, loose(to_signed(wa, 32, a), 32))";
    /// Rounds in the current mode, which Go leaves at nearest even.
    XSRDPIC: float(&[F]), Vector(primary(60) | 107 << 2) => "scalar(fround(w, a, TO_EVEN))";
    /// To and from the 32-bit format, in the register's upper half. A signalling NaN stays one.
    XSCVDPSPN: float(&[F]), Vector(primary(60) | 267 << 2) => "floats(32); float_of(64, a << 32 | zx(any(), 32))";
    XSCVSPDPN: float(&[F]), Vector(primary(60) | 331 << 2) => "floats(64); float_of(32, a >>> 32)";
    /// From Power9 on.
    XSMINJDP: float(&[F, F]), Vector(primary(60) | 152 << 3) => "expect(power9); scalar(fmin(w, a, b))";
    XSMAXJDP: float(&[F, F]), Vector(primary(60) | 144 << 3) => "expect(power9); scalar(fmax(w, a, b))";
    XXLXOR: EMITTED, Vector(primary(60) | 154 << 3);
    XXSPLTIDP: EMITTED, Splat;
    MTVSRD: float(&[R]), Transfer(x(179)) => "float_of(64, a)";
    MFVSRD: int(&[F]), Transfer(x(51)) => "floats(64); a";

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
    SYNC: EMITTED, Fixed(x(598), "");
    LWSYNC: EMITTED, Fixed(x(598) | 1 << 21, "");
    ISYNC: EMITTED, Fixed(extended(19, 150), "");

    MOVBZload: EMITTED, Access(x(87), primary(34));
    MOVHZload: EMITTED, Access(x(279), primary(40));
    MOVWZload: EMITTED, Access(x(23), primary(32));
    MOVDload: EMITTED, Access(x(21), primary(58));
    MOVHload: EMITTED, Access(x(343), primary(42));
    MOVWload: EMITTED, Access(x(341), primary(58) | 2);
    FMOVSload: EMITTED, Access(x(535), primary(48));
    FMOVDload: EMITTED, Access(x(599), primary(50));
    MOVHBRload: EMITTED, Access(x(790), 0);
    MOVWBRload: EMITTED, Access(x(534), 0);
    MOVDBRload: EMITTED, Access(x(532), 0);
    MOVBstore: EMITTED, Access(x(215), primary(38));
    MOVHstore: EMITTED, Access(x(407), primary(44));
    MOVWstore: EMITTED, Access(x(151), primary(36));
    MOVDstore: EMITTED, Access(x(149), primary(62));
    /// Also sets the base to the address.
    MOVDU: EMITTED, Access(x(181), primary(62) | 1);
    FMOVSstore: EMITTED, Access(x(663), primary(52));
    FMOVDstore: EMITTED, Access(x(727), primary(54));
    MOVHBRstore: EMITTED, Access(x(918), 0);
    MOVWBRstore: EMITTED, Access(x(662), 0);
    MOVDBRstore: EMITTED, Access(x(660), 0);
    /// These four move [`VS32`](crate::regs::VS32), whose sixth bit is in the word. The last two need Power9.
    LXVD2X: EMITTED, Access(x(844) | 1, 0);
    STXVD2X: EMITTED, Access(x(972) | 1, 0);
    LXV: EMITTED, Access(0, primary(61) | 9);
    STXV: EMITTED, Access(0, primary(61) | 13);
    /// Loads that reserve their place, and stores that succeed only if it is still reserved.
    LBAR: EMITTED, Access(x(52), 0);
    LHAR: EMITTED, Access(x(116), 0);
    LWAR: EMITTED, Access(x(20), 0);
    LDAR: EMITTED, Access(x(84), 0);
    STBCCC: EMITTED, Access(x(694) | 1, 0);
    STHCCC: EMITTED, Access(x(726) | 1, 0);
    STWCCC: EMITTED, Access(x(150) | 1, 0);
    STDCCC: EMITTED, Access(x(214) | 1, 0);

    BC: EMITTED, Branch;
    JMP: EMITTED, Jump(0);
    CALL: EMITTED, Jump(1);
}
