//! The instruction table: each operation's operands, for the allocator, and its form, for its line.
//!
//! Rows are named as Go's assembler names the instruction; a `W` marks the 32-bit one. The plain ones serve
//! narrower types too, where the upper bits do not matter. Operands are in the order of the hardware's manual.

use ingot_ssa::Op;
use ingot_targets::rows::{ADDRESS, EMITTED, access, is_zero, memory, part, test};
use ingot_targets::{Accepts, Input, InstDef, Traits, instructions, register_classes};

use crate::immediate;
use crate::regs::{FLOATS, INTS, MACHINE};
use Form::*;

/// How an operation is written as a line.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// Part of another instruction.
    Part,
    /// Stands for a choice or a sequence of other rows, and is never emitted itself.
    Expanded,
    /// The last operand is a register, shifted or extended, or an immediate.
    Arithmetic,
    Logical,
    /// Up to three registers.
    Registers,
    /// As `Registers`, on floats: the type adds `S` or `D` to the name.
    Float,
    /// By a register, as `Registers`, or by an immediate.
    Shift,
    /// `imm` is a [`Field`](crate::field::Field).
    Bitfield,
    /// `imm` is the count by which the pair of registers is shifted right.
    Extract,
    /// `imm` is a condition.
    Conditional,
    /// A comparison, of a register with a register or five bits, under a condition.
    CompareIf,
    /// Counts bits in the vector unit.
    Vector,
    /// `imm` is a [`Choice`](crate::neon::Choice).
    Neon,
    /// A register, a constant or a symbol's address, into a register.
    Move,
    /// An address, and a value if it stores. `imm` is the size in bytes.
    Access,
    /// The same for two registers of `imm` bytes each.
    Pair,
    /// A base register, and perhaps a value. `imm` is the size in bytes.
    Atomic,
    /// To a label, after the register that it tests, if any. `imm` is its condition or its bit.
    Branch,
    /// To a label, a symbol or a register.
    Jump,
    Fixed,
    /// A base register. `imm` is 1 for data that is read only once.
    Prefetch,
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
const MASK: Input = R.or_imm(|value, _| immediate::is_mask(value, true));
const MASK_W: Input = R.or_imm(|value, _| immediate::is_mask(value, false));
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

    ADD: int(&[R, ADDEND]), Arithmetic => "a + addend(b, 64)";
    ADDW: word(&[R, ADDEND_W]), Arithmetic => "zx(a + addend(b, 32), 32)";
    SUB: int(&[R, ADDEND]), Arithmetic => "a - addend(b, 64)";
    SUBW: word(&[R, ADDEND_W]), Arithmetic => "zx(a - addend(b, 32), 32)";
    NEG: int(&[R]), Arithmetic => "-shifted(a, 64, false)";
    NEGW: word(&[R]), Arithmetic => "zx(-shifted(a, 32, false), 32)";
    CMP: test(&[R, ADDEND]), Arithmetic => "subtracted(a, addend(b, 64), 64)";
    CMPW: test(&[R, ADDEND_W]), Arithmetic => "subtracted(a, addend(b, 32), 32)";
    CMN: test(&[R, ADDEND]), Arithmetic => "added(a, addend(b, 64), 64)";
    CMNW: test(&[R, ADDEND_W]), Arithmetic => "added(a, addend(b, 32), 32)";
    /// Compares if the condition in the low four bits of `imm` holds, and else sets the flags to the next four.
    CCMP: test(&[R, SMALL, FLAGS]).with(Traits::IMM), CompareIf => "compared_if(64)";
    CCMPW: test(&[R, SMALL, FLAGS]).with(Traits::IMM), CompareIf => "compared_if(32)";

    ADDS: flagging(&[R, ADDEND]), Arithmetic => "[a + b, only_carry(carries(a, b, 0))]";
    SUBS: flagging(&[R, ADDEND]), Arithmetic => "[a - b, only_carry(!borrows(a, b, 0))]";
    NEGS: EMITTED, Arithmetic;
    ADCS: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers
        => "[a + b + carry(c), only_carry(carries(a, b, carry(c)))]";
    SBCS: flagging(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers
        => "[a - b - !carry(c), only_carry(!borrows(a, b, !carry(c)))]";
    ADC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers => "a + b + carry(c)";
    SBC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]), Registers => "a - b - !carry(c)";
    NGC: EMITTED, Arithmetic;
    /// The carry flag as 0 or 1, and back.
    GetCarry: int(&[FLAGS]), Expanded => "carry(a)";
    SetCarry: test(&[R]), Expanded => "only_carry(a != 0)";
    /// The same for a borrow, which the hardware keeps as a clear carry flag.
    GetBorrow: int(&[FLAGS]), Expanded => "!carry(a)";
    SetBorrow: test(&[R]), Expanded => "only_carry(a == 0)";

    AND: int(&[R, MASK]), Logical => "a & shifted(b, 64, true)";
    ANDW: word(&[R, MASK_W]), Logical => "zx(a & shifted(b, 32, true), 32)";
    ORR: int(&[R, MASK]), Logical => "a | shifted(b, 64, true)";
    ORRW: word(&[R, MASK_W]), Logical => "zx(a | shifted(b, 32, true), 32)";
    EOR: int(&[R, MASK]), Logical => "a ^ shifted(b, 64, true)";
    EORW: word(&[R, MASK_W]), Logical => "zx(a ^ shifted(b, 32, true), 32)";
    BIC: int(&[R, R]), Logical => "a &^ shifted(b, 64, true)";
    BICW: word(&[R, R]), Logical => "zx(a &^ shifted(b, 32, true), 32)";
    ORN: int(&[R, R]), Logical => "a | ^shifted(b, 64, true)";
    ORNW: word(&[R, R]), Logical => "zx(a | ^shifted(b, 32, true), 32)";
    EON: int(&[R, R]), Logical => "a ^ ^shifted(b, 64, true)";
    EONW: word(&[R, R]), Logical => "zx(a ^ ^shifted(b, 32, true), 32)";
    MVN: int(&[R]), Logical => "^shifted(a, 64, true)";
    MVNW: word(&[R]), Logical => "zx(^shifted(a, 32, true), 32)";
    TST: test(&[R, MASK]), Logical => "tested(a & shifted(b, 64, true), 64)";
    TSTW: test(&[R, MASK_W]), Logical => "tested(a & shifted(b, 32, true), 32)";

    /// The count is taken modulo the instruction's width.
    LSL: int(&[R, COUNT]), Shift => "a << (b & 63)";
    LSLW: word(&[R, COUNT]), Shift => "zx(a << (b & 31), 32)";
    LSR: int(&[R, COUNT]), Shift => "a >>> (b & 63)";
    LSRW: word(&[R, COUNT]), Shift => "zx(a, 32) >>> (b & 31)";
    ASR: int(&[R, COUNT]), Shift => "a >> (b & 63)";
    ASRW: word(&[R, COUNT]), Shift => "zx(sx(a, 32) >> (b & 31), 32)";
    ROR: int(&[R, COUNT]), Shift => "rotl(a, -b, 64)";
    RORW: word(&[R, COUNT]), Shift => "rotl(a, -b, 32)";
    EXTR: int(&[R, R]).with(Traits::IMM), Extract => "need(ult(imm, 64)); a << (64 - imm) | b >>> imm";
    EXTRW: word(&[R, R]).with(Traits::IMM), Extract
        => "need(ult(imm, 32)); zx(a << (32 - imm), 32) | zx(b, 32) >>> imm";

    /// An unsigned [`Field`](crate::field::Field): whichever shift, mask or bitfield move gives it.
    UField: int(&[R]).with(Traits::IMM), Expanded => "need(is_field(imm, true)); unsigned_field(a, imm)";
    SField: int(&[R]).with(Traits::IMM), Expanded => "need(is_field(imm, false)); signed_field(a, imm)";
    /// The first operand, with a field of the second put in.
    Insert: int(&[R, R]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Expanded
        => "need(is_field(imm, false)); a &^ field_mask(imm) | unsigned_field(b, imm)";
    UBFX: EMITTED, Bitfield;
    UBFIZ: EMITTED, Bitfield;
    SBFX: EMITTED, Bitfield;
    SBFIZ: EMITTED, Bitfield;
    BFXIL: EMITTED, Bitfield;
    BFI: EMITTED, Bitfield;
    MOVBU: ZERO_EXTEND, Registers => "zero_extension(8)";
    MOVHU: ZERO_EXTEND, Registers => "zero_extension(16)";
    MOVWU: ZERO_EXTEND, Logical => "zero_extension(32)";
    MOVB: EMITTED, Registers;
    MOVH: EMITTED, Registers;
    MOVW: EMITTED, Registers;
    MOVD: EMITTED, Move;

    MUL: int(&[R, R]), Registers => "a * b";
    MULW: word(&[R, R]), Registers => "zx(a * b, 32)";
    MNEG: int(&[R, R]), Registers => "-(a * b)";
    MNEGW: word(&[R, R]), Registers => "zx(-(a * b), 32)";
    /// The factors, then what their product is added to or taken from.
    MADD: int(&[R, R, R]), Registers => "c + a * b";
    MADDW: word(&[R, R, R]), Registers => "zx(c + a * b, 32)";
    MSUB: int(&[R, R, R]), Registers => "c - a * b";
    MSUBW: word(&[R, R, R]), Registers => "zx(c - a * b, 32)";
    SMULL: int(&[R, R]), Registers => "sx(a, 32) * sx(b, 32)";
    UMULL: int(&[R, R]), Registers => "zx(a, 32) * zx(b, 32)";
    SMULH: int(&[R, R]), Registers => "signed_high(a, b, 64)";
    UMULH: int(&[R, R]), Registers => "unsigned_high(a, b, 64)";
    SDIV: int(&[R, R]), Registers => "a / b";
    SDIVW: word(&[R, R]), Registers => "zx(sx(a, 32) / sx(b, 32), 32)";
    UDIV: int(&[R, R]), Registers => "udiv(a, b)";
    UDIVW: word(&[R, R]), Registers => "udiv(zx(a, 32), zx(b, 32))";

    CLZ: int(&[R]), Registers => "clz(a)";
    CLZW: word(&[R]), Registers => "clz(zx(a, 32)) - 32";
    RBIT: int(&[R]), Registers => "flip(a, 1, 64)";
    RBITW: word(&[R]), Registers => "zx(flip(a, 1, 32), 32)";
    REV: int(&[R]), Registers => "swapped(a, 64)";
    REVW: word(&[R]), Registers => "swapped(a, 32)";
    REV16: int(&[R]), Registers => "flip(a, 8, 16)";
    REV16W: word(&[R]), Registers => "zx(flip(a, 8, 16), 32)";
    VCNT: float(&[F]), Vector => "expect(w == 64); ones_by_byte(a)";
    VUADDLV: float(&[F]), Vector => "expect(w == 64); sum_of_bytes(a)";

    /// By their number of operands. The last overwrites its first.
    Neon0: float(&[]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon1: float(&[Input::reg(ANY)]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon2: float(&[F, F]).with(Traits::IMM), Neon => "chosen(imm & 255)";
    Neon3: float(&[F, F, F]).with(Traits::IMM).with(Traits::TWO_ADDRESS), Neon => "chosen(imm & 255)";

    /// The first operand if the condition holds; else the second, or that plus one, inverted or negated.
    CSEL: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional => "if(holds(imm, c), a, b)";
    CSINC: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional
        => "if(holds(imm, c), a, b + 1)";
    CSINV: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional
        => "if(holds(imm, c), a, ^b)";
    CSNEG: int(&[R_OR_ZERO, R_OR_ZERO, FLAGS]).with(Traits::IMM), Conditional
        => "if(holds(imm, c), a, -b)";
    CSET: int(&[FLAGS]).with(Traits::IMM).with(Traits::CLEARS_ABOVE_WIDTH), Conditional => "holds(imm, a)";
    CSETM: int(&[FLAGS]).with(Traits::IMM), Conditional => "-holds(imm, a)";
    FCSELD: float(&[F, F, FLAGS]).with(Traits::IMM), Conditional => "double(if(holds(imm, c), a, b))";
    FCSELS: float(&[F, F, FLAGS]).with(Traits::IMM), Conditional => "single(if(holds(imm, c), a, b))";

    FADD: float(&[F, F]), Float => "scalar(fadd(w, a, b))";
    FSUB: float(&[F, F]), Float => "scalar(fsub(w, a, b))";
    FMUL: float(&[F, F]), Float => "scalar(fmul(w, a, b))";
    FNMUL: float(&[F, F]), Float => "scalar(fneg(w, fmul(w, a, b)))";
    FDIV: float(&[F, F]), Float => "scalar(fdiv(w, a, b))";
    FMAX: float(&[F, F]), Float => "scalar(fmax(w, a, b))";
    FMIN: float(&[F, F]), Float => "scalar(fmin(w, a, b))";
    /// `z + x*y`, `z - x*y`, `-z - x*y` and `-z + x*y`, each rounded once.
    FMADD: float(&[F, F, F]), Float => "scalar(fma(w, a, b, c))";
    FMSUB: float(&[F, F, F]), Float => "scalar(fma(w, fneg(w, a), b, c))";
    FNMADD: float(&[F, F, F]), Float => "scalar(fma(w, fneg(w, a), b, fneg(w, c)))";
    FNMSUB: float(&[F, F, F]), Float => "scalar(fma(w, a, b, fneg(w, c)))";
    FABS: float(&[F]), Float => "scalar(fabs(w, a))";
    FNEG: float(&[F]), Float => "scalar(fneg(w, a))";
    FSQRT: float(&[F]), Float => "scalar(fsqrt(w, a))";
    FRINTN: float(&[F]), Float => "scalar(fround(w, a, TO_EVEN))";
    FRINTP: float(&[F]), Float => "scalar(fround(w, a, UP))";
    FRINTM: float(&[F]), Float => "scalar(fround(w, a, DOWN))";
    FRINTZ: float(&[F]), Float => "scalar(fround(w, a, TO_ZERO))";
    FRINTA: float(&[F]), Float => "scalar(fround(w, a, AWAY))";
    FCMP: test(&[F, F.or_imm(is_zero)]), Float => "compared_floats";
    /// Between any two registers of which one holds floats, or from a constant.
    FMOVD: InstDef::new(&[Input::reg(ANY)], &[ANY]), Move => "transferred(64)";
    FMOVS: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(Traits::CLEARS_UPPER_HALF), Move => "transferred(32)";

    FCVTSD: float(&[F]), Registers => "widened";
    FCVTDS: float(&[F]), Registers => "rounded_to_single";
    SCVTFD: float(&[R]), Registers => "float_of(64, from_signed(64, a))";
    SCVTFS: float(&[R]), Registers => "float_of(32, from_signed(32, a))";
    SCVTFWD: float(&[R]), Registers => "float_of(64, from_signed(64, sx(a, 32)))";
    SCVTFWS: float(&[R]), Registers => "float_of(32, from_signed(32, sx(a, 32)))";
    UCVTFD: float(&[R]), Registers => "float_of(64, from_unsigned(64, a))";
    UCVTFS: float(&[R]), Registers => "float_of(32, from_unsigned(32, a))";
    FCVTZSD: int(&[F]), Registers => "floats(64); to_signed(64, 64, a)";
    FCVTZSS: int(&[F]), Registers => "floats(32); to_signed(32, 64, a)";
    FCVTZSDW: word(&[F]), Registers => "floats(64); zx(to_signed(64, 32, a), 32)";
    FCVTZSSW: word(&[F]), Registers => "floats(32); zx(to_signed(32, 32, a), 32)";
    FCVTZUD: int(&[F]), Registers => "floats(64); to_unsigned(64, 64, a)";
    FCVTZUS: int(&[F]), Registers => "floats(32); to_unsigned(32, 64, a)";
    FCVTZUDW: word(&[F]), Registers => "floats(64); zx(to_unsigned(64, 32, a), 32)";
    FCVTZUSW: word(&[F]), Registers => "floats(32); zx(to_unsigned(32, 32, a), 32)";

    /// Zero-extends. Go spells these three `MOV`, with the size.
    LDR: access(&[ADDRESS], &[ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Access
        => "n = size_for(own); load(scaled(a, n), n)";
    /// Sign-extends.
    LDRS: access(&[ADDRESS], &[INTS]), Access => "n = one_of(imm, 1, 2, 4); sx(load(scaled(a, n), n), 8 * n)";
    STR: access(&[ADDRESS, ANY_OR_ZERO], &[]), Access => "n = size_for(type(b)); store(scaled(a, n), n, b)";
    /// Gives both values, like the next, which sign-extends them.
    LDP: access(&[ADDRESS], &[ANY, ANY]).with(Traits::CLEARS_ABOVE_WIDTH), Pair;
    LDPSW: access(&[ADDRESS], &[INTS, INTS]), Pair;
    STP: access(&[ADDRESS, ANY_OR_ZERO, ANY_OR_ZERO], &[]), Pair => "stored_pair";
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

    LDAR: memory(&[R], &[INTS]), Atomic => "fetch(a)";
    STLR: memory(&[R, R_OR_ZERO], &[]), Atomic => "exchange(a, b); []";
    /// With the instruction below where the processor has it, and else with a loop.
    Exchange: update(&[R, R]), Expanded => "exchange(a, b)";
    AddThenFetch: update(&[R, R]), Expanded => "add_then_fetch(a, b)";
    FetchThenAnd: update(&[R, R]).temps(&[INTS]), Expanded => "fetch_then_and(a, b)";
    FetchThenOr: update(&[R, R]).temps(&[INTS]), Expanded => "fetch_then_or(a, b)";
    CompareAndSwap: update(&[R, R, R]).with(Traits::CLOBBERS_FLAGS), Expanded
        => "compare_and_swap(a, zx(b, 8 * atom), c)";
    SWPAL: EMITTED, Atomic;
    LDADDAL: EMITTED, Atomic;
    LDCLRAL: EMITTED, Atomic;
    LDORAL: EMITTED, Atomic;
    CASAL: EMITTED, Atomic;
    LDAXR: EMITTED, Atomic;
    STLXR: EMITTED, Atomic;

    B: EMITTED, Branch;
    CBZ: EMITTED, Branch;
    CBNZ: EMITTED, Branch;
    CBZW: EMITTED, Branch;
    CBNZW: EMITTED, Branch;
    TBZ: EMITTED, Branch;
    TBNZ: EMITTED, Branch;
    JMP: EMITTED, Jump;
    CALL: EMITTED, Jump;
    RET: EMITTED, Fixed;
    HINT: EMITTED, Fixed;
    /// The one that orders stores.
    DMB: EMITTED, Fixed;
    PRFM: EMITTED, Prefetch;
}

/// Whether a row of integer arithmetic works on 64 bits.
pub(crate) fn is_wide(op: Op) -> bool {
    !MACHINE.mnemonic(op).ends_with('W')
}
