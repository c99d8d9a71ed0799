//! The instruction table: each operation's operands, for the allocator, and its form, for bytes and text.
//!
//! Rows are named as Go's assembler names the instruction; a `W` marks the 32-bit one. The plain ones serve
//! narrower types too, where the upper bits do not matter. Operands are in the order of the hardware's manual.

use ingot_targets::rows::{ADDRESS, EMITTED, access, is_zero, memory, part, test};
use ingot_targets::{Accepts, Input, InstDef, Traits, instructions, register_classes};

use crate::immediate;
use crate::regs::{FLOATS, INTS};
use Form::*;

/// How an operation becomes bytes. The number is the instruction's word with all operand fields zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// Part of another instruction.
    Part,
    /// Stands for a choice or a sequence of other rows, and is never emitted itself.
    Expanded,
    /// The last operand is a register, shifted or extended, or an immediate. A lone operand follows `ZR`.
    Arithmetic(u32),
    Logical(u32),
    /// Up to three registers in their usual fields. A field without an operand is set in the word.
    Registers(u32),
    /// As `Registers`, on floats: the type sets one bit and adds `S` or `D` to the name.
    Float(u32),
    /// By a register, as `Registers`, or by an immediate.
    Shift(u32),
    /// `imm` is a [`Field`](crate::field::Field).
    Bitfield(u32),
    /// `imm` is the count by which the pair of registers is shifted right.
    Extract(u32),
    /// `imm` is a condition. Operands that are left out are `ZR`, and invert it.
    Conditional(u32),
    /// A comparison, of a register with a register or five bits, under a condition.
    CompareIf(u32),
    /// Counts bits in the vector unit.
    Vector(u32),
    /// `imm` is a [`Choice`](crate::neon::Choice).
    Neon,
    /// A register, a constant or a symbol's address, into a register.
    Move,
    /// An address, and a value if it stores. `imm` is the size in bytes; the number is the `opc` field.
    Access(u32),
    /// The same for two registers of `imm` bytes each; the number is the `L` bit.
    Pair(u32),
    /// A base register, and perhaps a value. `imm` is the size in bytes.
    Atomic(u32),
    /// To a label, after the register that it tests, if any. `imm` is its condition or its bit.
    Branch(u32),
    /// To a label, a symbol or a register.
    Jump(u32, u32),
    Fixed(u32),
    /// A base register. `imm` is 1 for data that is read only once.
    Prefetch(u32),
}

pub(crate) const CONDITIONS: [&str; 14] =
    ["EQ", "NE", "HS", "LO", "MI", "PL", "VS", "VC", "HI", "LS", "GE", "LT", "GT", "LE"];
/// Flipping the lowest bit of a condition gives its opposite.
pub(crate) const EQ: i64 = 0;
pub(crate) const NE: i64 = 1;
pub(crate) const LO: i64 = 3;
pub(crate) const MI: i64 = 4;
pub(crate) const LS: i64 = 9;
pub(crate) const LE: i64 = 13;

register_classes!(INTS, FLOATS);

const R_OR_ZERO: Input = R.or_imm(is_zero);
const ANY_OR_ZERO: Input = Input::reg(ANY).or_imm(is_zero);
const ADDEND: Input = R.or_imm(|value, _| immediate::is_addend(value));
const ADDEND_W: Input = R.or_imm(|value, _| immediate::is_addend((value as i32).into()));
const MASK: Input = R.or_imm(|value, _| immediate::logical(value, true).is_some());
const MASK_W: Input = R.or_imm(|value, _| immediate::logical(value, false).is_some());
const COUNT: Input = R.or_imm(|_, _| true);
const SMALL: Input = R.or_imm(|value, _| (0..32).contains(&value));
const FLAGS: Input = Input::FLAGS;

const fn word(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::CLEARS_UPPER_HALF)
}

const fn flagging(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(Traits::CLOBBERS_FLAGS)
}

const fn update(inputs: &'static [Input]) -> InstDef {
    memory(inputs, &[INTS]).with(Traits::EARLY_RESULTS)
}

const ZERO_EXTEND: InstDef = int(&[R]).with(Traits::ZERO_EXTENSION).with(Traits::CLEARS_ABOVE_WIDTH);

instructions! { Form;
    /// `offset(base)`, with any offset.
    At: part(&[R.or(Accepts::SlotOrSymbol)]), Part => "[ADDRESS, a + imm]";
    /// `(base)(index<<imm)`.
    AtIndex: part(&[R, R]), Part => "need(ule(imm, 4)); [INDEXED, a + b << imm, imm]";
    /// Moves the base by `imm` before the access.
    AtNext: EMITTED, Part;
    /// Moves the base by `imm` after the access.
    AtThenNext: EMITTED, Part;
    /// `imm` is a [`modifier`](crate::field::modifier), as for the next.
    Shifted: part(&[R]), Part => "need(ult(imm, 256)); [SHIFTED, a, imm]";
    Extended: part(&[R]), Part => "need(ult(imm, 512) && imm & 63 <= 4 && imm >>> 6 & 3 != 3); [EXTENDED, a, imm]";

    /// Branch conditions. `imm` is the condition under which the flags, or the operand and zero, compare true.
    IfFlags: part(&[FLAGS]), Part => "[CONDITION, holds(imm, a)]";
    /// `LE` or `GT`, of a result that may have overflowed: by the sign and zero flags alone.
    IfSign: part(&[FLAGS]), Part => "need(imm | 1 == LE); [CONDITION, (told(flags(a), 12) & 12 != 0) == (imm == LE)]";
    IfZero: part(&[R]), Part => "need(ule(imm, NE)); [CONDITION, (a == 0) ^ imm]";
    IfZeroW: part(&[R]), Part => "need(ule(imm, NE)); [CONDITION, (zx(a, 32) == 0) ^ imm]";
    /// `imm` is the bit's number.
    IfBitSet: part(&[R]), Part => "need(ult(imm, 64)); [CONDITION, bit(a, imm)]";
    IfBitClear: part(&[R]), Part => "need(ult(imm, 64)); [CONDITION, !bit(a, imm)]";

    ADD: int(&[R, ADDEND]), Arithmetic(0x8b00_0000) => "a + addend(b, 64)";
    ADDW: word(&[R, ADDEND_W]), Arithmetic(0x0b00_0000) => "zx(a + addend(b, 32), 32)";
    SUB: int(&[R, ADDEND]), Arithmetic(0xcb00_0000) => "a - addend(b, 64)";
    SUBW: word(&[R, ADDEND_W]), Arithmetic(0x4b00_0000) => "zx(a - addend(b, 32), 32)";
    NEG: int(&[R]), Arithmetic(0xcb00_0000) => "-shifted(a, 64, false)";
    NEGW: word(&[R]), Arithmetic(0x4b00_0000) => "zx(-shifted(a, 32, false), 32)";
    CMP: test(&[R, ADDEND]), Arithmetic(0xeb00_0000) => "subtracted(a, addend(b, 64), 64)";
    CMPW: test(&[R, ADDEND_W]), Arithmetic(0x6b00_0000) => "subtracted(a, addend(b, 32), 32)";
    CMN: test(&[R, ADDEND]), Arithmetic(0xab00_0000) => "added(a, addend(b, 64), 64)";
    CMNW: test(&[R, ADDEND_W]), Arithmetic(0x2b00_0000) => "added(a, addend(b, 32), 32)";
    /// Compares if the condition in the low four bits of `imm` holds, and else sets the flags to the next four.
    CCMP: test(&[R, SMALL, FLAGS]).with(Traits::IMM), CompareIf(0xfa40_0000) => "compared_if(64)";
    CCMPW: test(&[R, SMALL, FLAGS]).with(Traits::IMM), CompareIf(0x7a40_0000) => "compared_if(32)";

    ADDS: flagging(&[R, ADDEND]), Arithmetic(0xab00_0000) => "[a + b, only_carry(carries(a, b, 0))]";
    SUBS: flagging(&[R, ADDEND]), Arithmetic(0xeb00_0000) => "[a - b, only_carry(!borrows(a, b, 0))]";
    NEGS: EMITTED, Arithmetic(0xeb00_0000);
    ADCS: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers(0xba00_0000)
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SBCS: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers(0xfa00_0000)
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    ADC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers(0x9a00_0000) => "a + b + carry(c)";
    SBC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers(0xda00_0000) => "a - b - !carry(c)";
    NGC: EMITTED, Arithmetic(0xda00_0000);
    /// The carry flag as 0 or 1, and back.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    /// The same for a borrow, which the hardware keeps as a clear carry flag.
    GetBorrow: int(&[FLAGS]), Expanded => "!carry(a)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    AND: int(&[R, MASK]), Logical(0x8a00_0000) => "a & shifted(b, 64, true)";
    ANDW: word(&[R, MASK_W]), Logical(0x0a00_0000) => "zx(a & shifted(b, 32, true), 32)";
    ORR: int(&[R, MASK]), Logical(0xaa00_0000) => "a | shifted(b, 64, true)";
    ORRW: word(&[R, MASK_W]), Logical(0x2a00_0000) => "zx(a | shifted(b, 32, true), 32)";
    EOR: int(&[R, MASK]), Logical(0xca00_0000) => "a ^ shifted(b, 64, true)";
    EORW: word(&[R, MASK_W]), Logical(0x4a00_0000) => "zx(a ^ shifted(b, 32, true), 32)";
    BIC: int(&[R, R]), Logical(0x8a20_0000) => "a &^ shifted(b, 64, true)";
    BICW: word(&[R, R]), Logical(0x0a20_0000) => "zx(a &^ shifted(b, 32, true), 32)";
    ORN: int(&[R, R]), Logical(0xaa20_0000) => "a | ^shifted(b, 64, true)";
    ORNW: word(&[R, R]), Logical(0x2a20_0000) => "zx(a | ^shifted(b, 32, true), 32)";
    EON: int(&[R, R]), Logical(0xca20_0000) => "a ^ ^shifted(b, 64, true)";
    EONW: word(&[R, R]), Logical(0x4a20_0000) => "zx(a ^ ^shifted(b, 32, true), 32)";
    MVN: int(&[R]), Logical(0xaa20_0000) => "^shifted(a, 64, true)";
    MVNW: word(&[R]), Logical(0x2a20_0000) => "zx(^shifted(a, 32, true), 32)";
    TST: test(&[R, MASK]), Logical(0xea00_0000) => "tested(a & shifted(b, 64, true), 64)";
    TSTW: test(&[R, MASK_W]), Logical(0x6a00_0000) => "tested(a & shifted(b, 32, true), 32)";

    /// The count is taken modulo the instruction's width.
    LSL: int(&[R, COUNT]), Shift(0x9ac0_2000) => "a << (b & 63)";
    LSLW: word(&[R, COUNT]), Shift(0x1ac0_2000) => "zx(a << (b & 31), 32)";
    LSR: int(&[R, COUNT]), Shift(0x9ac0_2400) => "a >>> (b & 63)";
    LSRW: word(&[R, COUNT]), Shift(0x1ac0_2400) => "zx(a, 32) >>> (b & 31)";
    ASR: int(&[R, COUNT]), Shift(0x9ac0_2800) => "a >> (b & 63)";
    ASRW: word(&[R, COUNT]), Shift(0x1ac0_2800) => "zx(sx(a, 32) >> (b & 31), 32)";
    ROR: int(&[R, COUNT]), Shift(0x9ac0_2c00) => "rotl(a, -b, 64)";
    RORW: word(&[R, COUNT]), Shift(0x1ac0_2c00) => "rotl(a, -b, 32)";
    EXTR: int(&[R, R]).with(Traits::IMM), Extract(0x93c0_0000) => "need(ult(imm, 64)); a << (64 - imm) | b >>> imm";
    EXTRW: word(&[R, R]).with(Traits::IMM), Extract(0x1380_0000)
        => "need(ult(imm, 32)); zx(a << (32 - imm), 32) | zx(b, 32) >>> imm";

    /// An unsigned [`Field`](crate::field::Field): whichever shift, mask or bitfield move gives it.
    UField: int(&[R]).with(Traits::IMM), Expanded => "need(is_field(imm, true)); unsigned_field(a, imm)";
    SField: int(&[R]).with(Traits::IMM), Expanded => "need(is_field(imm, false)); signed_field(a, imm)";
    /// The first operand, with a field of the second put in.
    Insert: int(&[R, R]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Expanded
        => "need(is_field(imm, false)); a &^ field_mask(imm) | unsigned_field(b, imm)";
    UBFX: EMITTED, Bitfield(0xd340_0000);
    UBFIZ: EMITTED, Bitfield(0xd340_0000);
    SBFX: EMITTED, Bitfield(0x9340_0000);
    SBFIZ: EMITTED, Bitfield(0x9340_0000);
    BFXIL: EMITTED, Bitfield(0xb340_0000);
    BFI: EMITTED, Bitfield(0xb340_0000);
    MOVBU: ZERO_EXTEND, Registers(0xd340_1c00) => "zero_extension(8)";
    MOVHU: ZERO_EXTEND, Registers(0xd340_3c00) => "zero_extension(16)";
    MOVWU: ZERO_EXTEND, Logical(0x2a00_0000) => "zero_extension(32)";
    MOVB: EMITTED, Registers(0x9340_1c00);
    MOVH: EMITTED, Registers(0x9340_3c00);
    MOVW: EMITTED, Registers(0x9340_7c00);
    MOVD: EMITTED, Move;

    MUL: int(&[R, R]), Registers(0x9b00_7c00) => "a * b";
    MULW: word(&[R, R]), Registers(0x1b00_7c00) => "zx(a * b, 32)";
    MNEG: int(&[R, R]), Registers(0x9b00_fc00) => "-(a * b)";
    MNEGW: word(&[R, R]), Registers(0x1b00_fc00) => "zx(-(a * b), 32)";
    /// The factors, then what their product is added to or taken from.
    MADD: int(&[R, R, R]), Registers(0x9b00_0000) => "c + a * b";
    MADDW: word(&[R, R, R]), Registers(0x1b00_0000) => "zx(c + a * b, 32)";
    MSUB: int(&[R, R, R]), Registers(0x9b00_8000) => "c - a * b";
    MSUBW: word(&[R, R, R]), Registers(0x1b00_8000) => "zx(c - a * b, 32)";
    SMULL: int(&[R, R]), Registers(0x9b20_7c00) => "sx(a, 32) * sx(b, 32)";
    UMULL: int(&[R, R]), Registers(0x9ba0_7c00) => "zx(a, 32) * zx(b, 32)";
    SMULH: int(&[R, R]), Registers(0x9b40_7c00) => "signed_high(a, b, 64)";
    UMULH: int(&[R, R]), Registers(0x9bc0_7c00) => "unsigned_high(a, b, 64)";
    SDIV: int(&[R, R]), Registers(0x9ac0_0c00) => "a / b";
    SDIVW: word(&[R, R]), Registers(0x1ac0_0c00) => "zx(sx(a, 32) / sx(b, 32), 32)";
    UDIV: int(&[R, R]), Registers(0x9ac0_0800) => "udiv(a, b)";
    UDIVW: word(&[R, R]), Registers(0x1ac0_0800) => "udiv(zx(a, 32), zx(b, 32))";

    CLZ: int(&[R]), Registers(0xdac0_1000) => "clz(a)";
    CLZW: word(&[R]), Registers(0x5ac0_1000) => "clz(zx(a, 32)) - 32";
    RBIT: int(&[R]), Registers(0xdac0_0000) => "flip(a, 1, 64)";
    RBITW: word(&[R]), Registers(0x5ac0_0000) => "zx(flip(a, 1, 32), 32)";
    REV: int(&[R]), Registers(0xdac0_0c00) => "swapped(a, 64)";
    REVW: word(&[R]), Registers(0x5ac0_0800) => "swapped(a, 32)";
    REV16: int(&[R]), Registers(0xdac0_0400) => "flip(a, 8, 16)";
    REV16W: word(&[R]), Registers(0x5ac0_0400) => "zx(flip(a, 8, 16), 32)";
    VCNT: float(&[F]), Vector(0x0e20_5800) => "expect(w == 64); ones_by_byte(a)";
    VUADDLV: float(&[F]), Vector(0x2e30_3800) => "expect(w == 64); sum_of_bytes(a)";

    /// By their number of operands. The last overwrites its first.
    Neon0: float(&[]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon1: float(&[Input::reg(ANY)]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon2: float(&[F, F]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon3: float(&[F, F, F]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Neon => "chosen(imm & 255)";

    /// The first operand if the condition holds; else the second, or that plus one, inverted or negated.
    CSEL: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional(0x9a80_0000) => "if(holds(imm, c), a, b)";
    CSINC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional(0x9a80_0400)
        => "if(holds(imm, c), a, b + 1)";
    CSINV: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional(0xda80_0000)
        => "if(holds(imm, c), a, ^b)";
    CSNEG: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional(0xda80_0400)
        => "if(holds(imm, c), a, -b)";
    CSET: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Conditional(0x9a80_0400) => "holds(imm, a)";
    CSETM: int(&[FLAGS]).with(Traits::IMM), Conditional(0xda80_0000) => "-holds(imm, a)";
    FCSELD: float(&[F, F, FLAGS]).with(Traits::IMM), Conditional(0x1e60_0c00) => "double(if(holds(imm, c), a, b))";
    FCSELS: float(&[F, F, FLAGS]).with(Traits::IMM), Conditional(0x1e20_0c00) => "single(if(holds(imm, c), a, b))";

    FADD: float(&[F, F]), Float(0x1e20_2800) => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float(0x1e20_3800) => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float(0x1e20_0800) => "scalar(fmul(w, a, b))";
    FNMUL: float(&[F, F]), Float(0x1e20_8800) => "scalar(fneg(w, fmul(w, a, b)))";
    FDIV: float(&[F, F]), Float(0x1e20_1800) => "scalar(fdiv(w, a, b))";
    FMAX: float(&[F, F]), Float(0x1e20_4800) => "scalar(fmax(w, a, b))";
    FMIN: float(&[F, F]), Float(0x1e20_5800) => "scalar(fmin(w, a, b))";
    /// `z + x*y`, `z - x*y`, `-z - x*y` and `-z + x*y`, each rounded once.
    FMADD: float(&[F, F, F]), Float(0x1f00_0000) => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float(0x1f00_8000) => "scalar(fma(w, fneg(w, a), b, c))";
    FNMADD: float(&[F, F, F]), Float(0x1f20_0000) => "scalar(fma(w, fneg(w, a), b, fneg(w, c)))";
    FNMSUB: float(&[F, F, F]), Float(0x1f20_8000) => "scalar(fma(w, a, b, fneg(w, c)))";
    FABS: float(&[F]), Float(0x1e20_c000) => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float(0x1e21_4000) => "scalar(fneg(w, a))";
    FSQRT: float(&[F]), Float(0x1e21_c000) => "scalar(fsqrt(w, a))";
    FRINTN: float(&[F]), Float(0x1e24_4000) => "scalar(fround(w, a, TO_EVEN))";
    FRINTP: float(&[F]), Float(0x1e24_c000) => "scalar(fround(w, a, UP))";
    FRINTM: float(&[F]), Float(0x1e25_4000) => "scalar(fround(w, a, DOWN))";
    FRINTZ: float(&[F]), Float(0x1e25_c000) => "scalar(fround(w, a, TO_ZERO))";
    FRINTA: float(&[F]), Float(0x1e26_4000) => "scalar(fround(w, a, AWAY))";
    FCMP: test(&[F, F.or_imm(is_zero)]), Float(0x1e20_2000) => "compared_floats";
    /// Between any two registers of which one holds floats, or from a constant.
    FMOVD: InstDef::new(&[Input::reg(ANY)], &[ANY]), Move => "transferred(64)";
    FMOVS: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(Traits::CLEARS_UPPER_HALF), Move => "transferred(32)";

    FCVTSD: float(&[F]), Registers(0x1e22_c000) => "widened";
    FCVTDS: float(&[F]), Registers(0x1e62_4000) => "rounded_to_single";
    SCVTFD: float(&[R]), Registers(0x9e62_0000) => "float_of(64, from_signed(64, a))";
    SCVTFS: float(&[R]), Registers(0x9e22_0000) => "float_of(32, from_signed(32, a))";
    SCVTFWD: float(&[R]), Registers(0x1e62_0000) => "float_of(64, from_signed(64, sx(a, 32)))";
    SCVTFWS: float(&[R]), Registers(0x1e22_0000) => "float_of(32, from_signed(32, sx(a, 32)))";
    UCVTFD: float(&[R]), Registers(0x9e63_0000) => "float_of(64, from_unsigned(64, a))";
    UCVTFS: float(&[R]), Registers(0x9e23_0000) => "float_of(32, from_unsigned(32, a))";
    FCVTZSD: int(&[F]), Registers(0x9e78_0000) => "floats(64); to_signed(64, 64, a)";
    FCVTZSS: int(&[F]), Registers(0x9e38_0000) => "floats(32); to_signed(32, 64, a)";
    FCVTZSDW: word(&[F]), Registers(0x1e78_0000) => "floats(64); zx(to_signed(64, 32, a), 32)";
    FCVTZSSW: word(&[F]), Registers(0x1e38_0000) => "floats(32); zx(to_signed(32, 32, a), 32)";
    FCVTZUD: int(&[F]), Registers(0x9e79_0000) => "floats(64); to_unsigned(64, 64, a)";
    FCVTZUS: int(&[F]), Registers(0x9e39_0000) => "floats(32); to_unsigned(32, 64, a)";
    FCVTZUDW: word(&[F]), Registers(0x1e79_0000) => "floats(64); zx(to_unsigned(64, 32, a), 32)";
    FCVTZUSW: word(&[F]), Registers(0x1e39_0000) => "floats(32); zx(to_unsigned(32, 32, a), 32)";

    /// Zero-extends. Go spells these three `MOV`, with the size.
    LDR: access(&[ADDRESS], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Access(1)
        => "n = size_for(own); load(scaled(a, n), n)";
    /// Sign-extends.
    LDRS: access(&[ADDRESS], &[INTS]), Access(2) => "n = one_of(imm, 1, 2, 4); sx(load(scaled(a, n), n), 8 * n)";
    STR: access(&[ADDRESS, ANY_OR_ZERO], &[]), Access(0) => "n = size_for(type(b)); store(scaled(a, n), n, b)";
    /// Gives both values, like the next, which sign-extends them.
    LDP: access(&[ADDRESS], &[ANY, ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Pair(1);
    LDPSW: access(&[ADDRESS], &[INTS, INTS]), Pair(1);
    STP: access(&[ADDRESS, ANY_OR_ZERO, ANY_OR_ZERO], &[]), Pair(0) => "stored_pair";
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK), Expanded => "nil_check";
    /// `imm` is the size in bytes, here and for all that follow.
    Clear: access(&[ADDRESS], &[]).temps(&[INTS]), Expanded => "expect(ule(imm, MAX_UNROLLED)); clear(address(a), imm)";
    ClearLoop: memory(&[ADDRESS], &[]).temps(&[INTS, INTS]), Expanded
        => "expect(imm > MAX_UNROLLED); clear(address(a), imm)";
    /// `to, from`.
    CopyBlock: memory(&[ADDRESS, ADDRESS], &[]).temps(&[INTS, INTS, INTS, INTS]), Expanded
        => "expect(ule(imm, MAX_UNROLLED)); move(address(a), address(b), imm)";
    CopyLoop: memory(&[R.destroyed(), R.destroyed()], &[]).temps(&[INTS, INTS, INTS]), Expanded
        => "expect(imm > MAX_UNROLLED); move(a, b, imm)";

    LDAR: memory(&[R], &[INTS]), Atomic(0x08df_fc00) => "fetch(a)";
    STLR: memory(&[R, R_OR_ZERO], &[]), Atomic(0x089f_fc00) => "exchange(a, b); []";
    /// With the instruction below where the processor has it, and else with a loop.
    Exchange: update(&[R, R]), Expanded => "exchange(a, b)";
    AddThenFetch: update(&[R, R]), Expanded => "add_then_fetch(a, b)";
    FetchThenAnd: update(&[R, R]).temps(&[INTS]), Expanded => "fetch_then_and(a, b)";
    FetchThenOr: update(&[R, R]).temps(&[INTS]), Expanded => "fetch_then_or(a, b)";
    CompareAndSwap: update(&[R, R, R]).with(Traits::CLOBBERS_FLAGS), Expanded
        => "compare_and_swap(a, zx(b, 8 * atom), c)";
    SWPAL: EMITTED, Atomic(0x38e0_8000);
    LDADDAL: EMITTED, Atomic(0x38e0_0000);
    LDCLRAL: EMITTED, Atomic(0x38e0_1000);
    LDORAL: EMITTED, Atomic(0x38e0_3000);
    CASAL: EMITTED, Atomic(0x08e0_fc00);
    LDAXR: EMITTED, Atomic(0x085f_fc00);
    STLXR: EMITTED, Atomic(0x0800_fc00);

    B: EMITTED, Branch(0x5400_0000);
    CBZ: EMITTED, Branch(0xb400_0000);
    CBNZ: EMITTED, Branch(0xb500_0000);
    CBZW: EMITTED, Branch(0x3400_0000);
    CBNZW: EMITTED, Branch(0x3500_0000);
    TBZ: EMITTED, Branch(0x3600_0000);
    TBNZ: EMITTED, Branch(0x3700_0000);
    JMP: EMITTED, Jump(0x1400_0000, 0xd61f_0000);
    CALL: EMITTED, Jump(0x9400_0000, 0xd63f_0000);
    RET: EMITTED, Fixed(0xd65f_03c0);
    HINT: EMITTED, Fixed(0xd503_201f);
    /// The one that orders stores.
    DMB: EMITTED, Fixed(0xd503_3ebf);
    PRFM: EMITTED, Prefetch(0xf980_0000);
}

/// Whether the instruction with this word works on 64 bits.
pub(crate) fn is_wide(word: u32) -> bool {
    word >> 31 != 0
}
