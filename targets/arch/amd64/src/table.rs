//! The operations that rules select. Integer arithmetic narrower than 32 bits is done in 32, where that gives
//! the same low bits.

use ingot_ssa::{Op, Ty};
use ingot_targets::rows::{ADDRESS, part, test};
use ingot_targets::{Accepts, Input, InstDef, RegSet, Traits, instructions, register_classes};

use crate::regs::{AX, CX, DI, DX, FLOATS, INTS, SI};
use crate::x86;

/// How an operation is emitted. An `Op` here is one of [`x86`]'s.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// Only ever an operand.
    Operand,
    /// By code of its own.
    Special,
    /// `op second, result`, in at least 32 bits.
    Binary(Op),
    /// The same, at the exact width; the second operand may be `imm`.
    Exact(Op),
    /// `op result`, in at least 32 bits.
    Unary(Op),
    /// `op second, first, result`, or with one operand less.
    Separate(Op),
    /// `op first, result`, at the operand's width.
    Count(Op),
    /// `op second, first`, for the flags or into memory.
    InPlace(Op),
    /// `op second`, on `AX` and `DX`.
    Wide(Op),
    /// By [`vectors`](crate::vectors).
    Vector,
}

pub(crate) fn scale_of(address: Op) -> u8 {
    1 << (address.0 - Idx1.0)
}

fn fits_32_bits(bits: i64, ty: Ty) -> bool {
    i32::try_from(bits).is_ok() && !ty.is_float()
}

const fn only(reg: ingot_targets::Reg) -> RegSet {
    RegSet::of(&[reg])
}

register_classes!(INTS, FLOATS);

const NOT_CX: RegSet = INTS.without(&[CX]);

const R_OR_IMM: Input = R.or_imm(fits_32_bits);
const R_OR_MEM: Input = R.or(Accepts::Memory);
/// For instructions that read at least 32 bits.
const R_OR_WIDE_MEM: Input = R.or(Accepts::WideMemory);
const SOURCE: Input = R_OR_IMM.or(Accepts::WideMemory);
const F_OR_MEM: Input = F.or(Accepts::Memory);
const IN_AX: Input = Input::reg(only(AX));
const IN_CX: Input = Input::reg(only(CX));
const DIVISOR: Input = Input::reg(INTS.without(&[AX, DX]));
const NOT_AX: Input = Input::reg(INTS.without(&[AX]));

const FLAGS: Traits = Traits::CLOBBERS_FLAGS;
pub(crate) const TIED: Traits = Traits::TWO_ADDRESS;
const CLEARS: Traits = Traits::CLEARS_UPPER_HALF;
const COMMUTES: Traits = Traits::COMMUTES;
const IMM: Traits = Traits::IMM;
const TUPLE: Traits = Traits::GIVES_TUPLE.union(FLAGS);
const READS: Traits = Traits::MEMORY.union(Traits::FAULTS_ON_NIL);
const WRITES: Traits = Traits::MEMORY.union(Traits::GIVES_MEMORY);

/// Overwrites its first operand, and the flags.
const fn tied(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(TIED).with(FLAGS).with(CLEARS)
}

const fn write(inputs: &'static [Input]) -> InstDef {
    InstDef::new(inputs, &[]).with(WRITES).with(READS)
}

const fn wide(inputs: &'static [Input]) -> InstDef {
    const RESULTS: &[RegSet] = &[only(AX), only(DX)];
    InstDef::new(inputs, RESULTS).with(TUPLE).with(CLEARS)
}

const fn atomic(inputs: &'static [Input]) -> InstDef {
    int(inputs).with(WRITES).with(IMM)
}

const INDEXED: InstDef = part(&[R.or(Accepts::Slot), R]);
const BINARY: InstDef = tied(&[R, SOURCE]);
const BY_CONSTANT: InstDef = tied(&[R]).with(IMM);
const BY_CX: InstDef = InstDef { results: &[NOT_CX], ..tied(&[Input::reg(NOT_CX), IN_CX]) };
const BY_REGISTER: InstDef = int(&[R_OR_WIDE_MEM, R]).with(CLEARS);
const DOUBLE_SHIFT: InstDef = InstDef { results: &[NOT_CX], ..tied(&[Input::reg(NOT_CX), R, IN_CX]) };
const ON_BIT: InstDef = tied(&[R, R_OR_IMM]);
const COUNT: InstDef = int(&[R_OR_MEM]).with(FLAGS);
const UPDATE: InstDef = write(&[ADDRESS, R_OR_IMM]).with(FLAGS);
const FLOAT_BINARY: InstDef = float(&[F, F_OR_MEM]).with(TIED);
const FLOAT_BITWISE: InstDef = float(&[F, F]).with(TIED).with(COMMUTES);
const FETCH_AND_UPDATE: InstDef = InstDef { results: &[only(AX)], ..atomic(&[NOT_AX, NOT_AX]) }
    .with(FLAGS)
    .with(Traits::EARLY_RESULTS)
    .temps(&[INTS]);

instructions! {
    Form;

    At: part(&[R.or(Accepts::SlotOrSymbol)]), Form::Operand => "displaced(a)";
    /// `base + index + imm`. The next three scale the index.
    Idx1: INDEXED, Form::Operand => "displaced(a + b)";
    Idx2: INDEXED, Form::Operand => "displaced(a + 2 * b)";
    Idx4: INDEXED, Form::Operand => "displaced(a + 4 * b)";
    Idx8: INDEXED, Form::Operand => "displaced(a + 8 * b)";
    /// The condition `imm` holds of the flags.
    Cond: part(&[Input::FLAGS]).with(Traits::GIVES_BOOL), Form::Operand
        => "[if(imm < FEQ, CONDITION, TWO_TESTS), holds(imm, flags(a))]";
    /// The operand is not 1. Keeps the carry, which is all that a loop that ends so has in the flags.
    NotLast: InstDef::new(&[R.destroyed()], &[]).with(Traits::FOLDED).with(Traits::GIVES_BOOL), Form::Operand
        => "[COUNTDOWN, a != 1]";

    LOAD: InstDef::new(&[ADDRESS], &[ANY]).with(READS).with(Traits::PLAIN_LOAD).with(Traits::CLEARS_ABOVE_WIDTH),
        Form::Special => "load(address(a), w / 8)";
    STORE: write(&[ADDRESS, Input::reg(ANY).or_imm(fits_32_bits)]), Form::Special => "store(address(a), wb / 8, b)";
    LEA: int(&[ADDRESS]).with(CLEARS), Form::Separate(x86::LEA) => "wide(address(a))";
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK).with(FLAGS), Form::Special
        => "nil_check";
    LoadSwapped: int(&[ADDRESS]).with(READS).with(CLEARS), Form::Separate(x86::MOVBE)
        => "expect(v3 && w >= 32); swapped(load(address(a), w / 8), w)";
    StoreSwapped: write(&[ADDRESS, R]), Form::InPlace(x86::MOVBE)
        => "expect(v3 && wb >= 16); store(address(a), wb / 8, swapped(b, wb))";
    StoreSet: write(&[ADDRESS, Input::FOLDED]), Form::Special => "store(address(a), 1, one_test(b))";

    /// Becomes `LEA` where the result is in a third register.
    ADD: int(&[R, SOURCE]).with(FLAGS).with(CLEARS).with(COMMUTES).with(Traits::PREFERS_TWO_ADDRESS), Form::Special
        => "wide(a + b)";
    SUB: BINARY, Form::Binary(x86::SUB) => "wide(a - b)";
    AND: BINARY.with(COMMUTES), Form::Binary(x86::AND) => "wide(a & b)";
    OR: BINARY.with(COMMUTES), Form::Binary(x86::OR) => "wide(a | b)";
    XOR: BINARY.with(COMMUTES), Form::Binary(x86::XOR) => "wide(a ^ b)";
    IMUL: tied(&[R, R_OR_WIDE_MEM]).with(COMMUTES), Form::Binary(x86::IMUL) => "wide(a * b)";
    IMUL3: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS).with(IMM), Form::Special
        => "need(fits_signed(imm, 32)); wide(a * imm)";
    NEG: tied(&[R]), Form::Unary(x86::NEG) => "wide(-a)";
    NOT: int(&[R]).with(TIED).with(CLEARS), Form::Unary(x86::NOT) => "wide(^a)";
    Average: tied(&[R, R]).with(COMMUTES), Form::Special => "exact((zx(a, w) & zx(b, w)) + (zx(a ^ b, w) >>> 1))";
    ADDmem: UPDATE, Form::Special => "update(in_memory + b)";
    SUBmem: UPDATE, Form::InPlace(x86::SUB) => "update(in_memory - b)";
    ANDmem: UPDATE, Form::InPlace(x86::AND) => "update(in_memory & b)";
    ORmem: UPDATE, Form::InPlace(x86::OR) => "update(in_memory | b)";
    XORmem: UPDATE, Form::InPlace(x86::XOR) => "update(in_memory ^ b)";
    /// The bit's number is a constant, like the next two's.
    BTSmem: UPDATE, Form::InPlace(x86::BTS) => "update(in_memory | constant_bit)";
    BTRmem: UPDATE, Form::InPlace(x86::BTR) => "update(in_memory &^ constant_bit)";
    BTCmem: UPDATE, Form::InPlace(x86::BTC) => "update(in_memory ^ constant_bit)";

    /// Gives the low half, the high half, and a carry if the product overflows.
    MUL: wide(&[IN_AX, R_OR_MEM]).with(COMMUTES), Form::Wide(x86::MUL) => "product(unsigned_high(ua, ub, wa), 0)";
    IMULwide: wide(&[IN_AX, R_OR_MEM]).with(COMMUTES), Form::Wide(x86::IMUL)
        => "product(signed_high(sa, sb, wa), sx(a * b, wa) >> 63)";
    /// Gives the quotient and the remainder, like the next three.
    DIV: wide(&[IN_AX, DIVISOR]), Form::Special => "divisor(wb); quotient(udiv(ua, ub), urem(ua, ub))";
    /// The quotient does not overflow.
    IDIV: wide(&[IN_AX, DIVISOR]), Form::Special
        => "divisor(wb); need(!overflows(sa, sb, wa)); quotient(sa / sb, sa % sb)";
    IDIVany: wide(&[IN_AX, DIVISOR.destroyed()]), Form::Special => "divisor(wb); quotient(sa / sb, sa % sb)";
    /// `low, divisor, high`.
    DIVwide: wide(&[IN_AX, DIVISOR, Input::reg(only(DX))]), Form::Wide(x86::DIV)
        => "expect(wa == 64); need(ult(c, b)); [wide_div(c, a, b), wide_rem(c, a, b)]";

    /// Gives the sum and the carry, like the next three.
    ADDcarry: BINARY.with(TUPLE).with(COMMUTES), Form::Binary(x86::ADD) => "sum(0)";
    ADC: tied(&[R, SOURCE, Input::FLAGS]).with(TUPLE).with(COMMUTES), Form::Binary(x86::ADC) => "sum(carry(c))";
    SUBborrow: BINARY.with(TUPLE), Form::Binary(x86::SUB) => "difference(0)";
    SBB: tied(&[R, SOURCE, Input::FLAGS]).with(TUPLE), Form::Binary(x86::SBB) => "difference(carry(c))";
    /// Leaves the carry flag as it was.
    CarryBit: int(&[Input::FLAGS]), Form::Special => "carry(a)";
    CarryFlag: test(&[R.destroyed()]), Form::Special => "only_carry(zx(a, 32) != 0)";
    /// All ones if the carry flag is set, else zero.
    CarryMask: int(&[Input::FLAGS]).with(FLAGS).with(CLEARS), Form::Special => "wide(-carry(a))";

    SHLconst: BY_CONSTANT, Form::Binary(x86::SHL) => "wide(a << constant_count)";
    SHRconst: BY_CONSTANT, Form::Exact(x86::SHR) => "exact(zx(a, w) >>> constant_count)";
    SARconst: BY_CONSTANT, Form::Exact(x86::SAR) => "exact(sx(a, w) >> constant_count)";
    ROLconst: BY_CONSTANT, Form::Exact(x86::ROL) => "exact(rotl(a, constant_count, w))";
    SHL: BY_CX, Form::Binary(x86::SHL) => "wide(a << count(b))";
    SHR: BY_CX, Form::Exact(x86::SHR) => "exact(zx(a, w) >>> count(b))";
    SAR: BY_CX, Form::Exact(x86::SAR) => "exact(sx(a, w) >> count(b))";
    ROL: BY_CX, Form::Exact(x86::ROL) => "exact(rotl(a, b, w))";
    ROR: BY_CX, Form::Exact(x86::ROR) => "exact(rotl(a, -b, w))";
    SHLX: BY_REGISTER, Form::Separate(x86::SHLX) => "expect(v3); wide(a << count(b))";
    SHRX: BY_REGISTER, Form::Separate(x86::SHRX) => "expect(v3); wide(a) >>> count(b)";
    SARX: BY_REGISTER, Form::Separate(x86::SARX) => "expect(v3); wide(sx(a, width) >> count(b))";
    /// `shifted, filling, count`.
    SHLD: DOUBLE_SHIFT, Form::Special => "expect(w == 64); a << count(c) | b >>> (64 - count(c))";
    SHRD: DOUBLE_SHIFT, Form::Special => "expect(w == 64); a >>> count(c) | b << (64 - count(c))";

    BTS: ON_BIT, Form::Binary(x86::BTS) => "wide(a | 1 << count(b))";
    BTR: ON_BIT, Form::Binary(x86::BTR) => "wide(a &^ (1 << count(b)))";
    BTC: ON_BIT, Form::Binary(x86::BTC) => "wide(a ^ 1 << count(b))";
    /// `^x & y`.
    ANDN: int(&[R, R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::ANDN) => "expect(v3); wide(b &^ a)";
    BLSR: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSR) => "expect(v3); wide(a & (a - 1))";
    BLSI: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSI) => "expect(v3); wide(a & -a)";
    BLSMSK: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSMSK)
        => "expect(v3); wide(a ^ (a - 1))";
    /// The operand is not zero, nor is the next one's.
    BSF: COUNT, Form::Count(x86::BSF) => "if(searched == 0, any(), ctz(ua))";
    BSR: COUNT, Form::Count(x86::BSR) => "if(searched == 0, any(), log2(ua))";
    /// Gives `imm` for zero, like the next.
    BSFor: COUNT.with(IMM).temps(&[INTS]), Form::Special
        => "need(fits_signed(imm, 32)); if(searched == 0, imm, ctz(ua))";
    BSRor: COUNT.with(IMM).temps(&[INTS]), Form::Special
        => "need(fits_signed(imm, 32)); if(searched == 0, imm, log2(ua))";
    TZCNT: COUNT, Form::Count(x86::TZCNT) => "expect(v3); min(ctz(searched), wa)";
    LZCNT: COUNT, Form::Count(x86::LZCNT) => "expect(v3); clz(searched) - (64 - wa)";
    POPCNT: COUNT, Form::Count(x86::POPCNT) => "popcount(searched)";
    BSWAP: int(&[R]).with(TIED).with(CLEARS), Form::Unary(x86::BSWAP) => "swapped(a, width)";
    MOVZX: int(&[R_OR_MEM]).with(Traits::ZERO_EXTENSION).with(Traits::CLEARS_ABOVE_WIDTH), Form::Special => "ua";
    MOVSX: int(&[R_OR_MEM]).with(CLEARS), Form::Special => "expect(wa < width); wide(sa)";

    /// With an index, Intel's cores split the load off again, and may then not fuse the comparison with its branch.
    CMP: test(&[R.or(Accepts::UnindexedMemory), R_OR_IMM.or(Accepts::UnindexedMemory)]), Form::Special
        => "expect(wa == wb || is_const(b) && sx(b, wa) == sb); compared(ua, zx(b, wa), wa)";
    TEST: test(&[R_OR_MEM, R_OR_IMM]), Form::InPlace(x86::TEST)
        => "expect(wa == wb || is_const(b) && sx(b, wa) == sb); compared(zx(a & b, wa), 0, wa)";
    /// Only for the zero flag, like the next.
    BLSRflags: test(&[R_OR_WIDE_MEM]).temps(&[INTS]), Form::Separate(x86::BLSR)
        => "expect(v3 && wa >= 32); only_zero(zx(a & (a - 1), wa) == 0)";
    ORflags: test(&[R.destroyed(), SOURCE]), Form::InPlace(x86::OR)
        => "expect(wa >= 32); only_zero(zx(a | b, wa) == 0)";
    /// `bits, number`. Sets the carry flag.
    BT: test(&[R, R_OR_IMM]), Form::InPlace(x86::BT) => "expect(wa >= 32); only_carry(a >>> (b & (wa - 1)) & 1)";
    UCOMIS: test(&[F, F_OR_MEM]), Form::Special => "compared_floats";
    SET: int(&[Input::FOLDED]).with(Traits::GIVES_BOOL), Form::Special => "loose(one_test(a), 8)";
    /// `otherwise, if so, condition`.
    CMOV: int(&[R, R_OR_WIDE_MEM, Input::FOLDED]).with(TIED).with(CLEARS), Form::Special
        => "r = if(moves_if(c), b, a); if(w == 16, exact(r), wide(r))";

    FADD: FLOAT_BINARY.with(COMMUTES), Form::Exact(x86::ADDS) => "scalar(fadd(w, a, b))";
    FMUL: FLOAT_BINARY.with(COMMUTES), Form::Exact(x86::MULS) => "scalar(fmul(w, a, b))";
    FSUB: FLOAT_BINARY, Form::Exact(x86::SUBS) => "scalar(fsub(w, a, b))";
    FDIV: FLOAT_BINARY, Form::Exact(x86::DIVS) => "scalar(fdiv(w, a, b))";
    /// Gives the second operand unless the first is smaller.
    FMIN: FLOAT_BINARY, Form::Exact(x86::MINS) => "scalar(if(flt(w, a, b), a, b))";
    PAND: FLOAT_BITWISE, Form::Exact(x86::PAND) => "expect(w <= 64); a & b";
    POR: FLOAT_BITWISE, Form::Exact(x86::POR) => "expect(w <= 64); a | b";
    PXOR: FLOAT_BITWISE, Form::Exact(x86::PXOR) => "expect(w <= 64); a ^ b";
    SQRT: float(&[F]), Form::Separate(x86::SQRTS) => "scalar(fsqrt(w, a))";
    ROUND: float(&[F]).with(IMM), Form::Special => "scalar(fround(w, a, rounding(imm)))";
    /// `addend, x, y`.
    FMADD: float(&[F, F, F_OR_MEM]).with(TIED), Form::Special => "scalar(fma(w, b, c, a))";
    /// Between the two floats, or between a float and a signed integer.
    CVT: InstDef::new(&[Input::reg(ANY)], &[ANY]), Form::Special => "converted";
    MOVbits: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(CLEARS), Form::Special
        => "expect(is_float(own) != is_float(type(a)) && w == wa); ua";

    /// `imm` says which vector instruction, here and in the next eight. This one has one operand.
    Packed: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(IMM), Form::Vector => "packed(false)";
    SSE: float(&[F, F]).with(TIED).with(IMM), Form::Vector => "packed(true)";
    SSEcommuting: FLOAT_BITWISE.with(IMM), Form::Vector => "packed(true)";
    SSEshift: float(&[F]).with(TIED).with(IMM), Form::Vector => "packed(true)";
    AVX: float(&[F, F_OR_MEM]).with(IMM), Form::Vector => "packed(false)";
    AVXcommuting: float(&[F, F_OR_MEM]).with(IMM).with(COMMUTES), Form::Vector => "packed(false)";
    /// `otherwise, if so, mask`.
    AVXblend: float(&[F, F, F]).with(IMM), Form::Vector => "packed(false)";
    /// `addend, x, y`.
    AVXfused: float(&[F, F, F_OR_MEM]).with(TIED).with(IMM), Form::Vector => "packed(true)";
    /// `address, value, mask`.
    AVXstoreIf: InstDef::new(&[ADDRESS, F, F], &[]).with(WRITES).with(IMM), Form::Vector => "packed(false)";
    PackedZero: float(&[]), Form::Vector => "lanes(64, 0)";
    VZEROUPPER: InstDef::new(&[], &[]).with(Traits::ENDS_WIDE_VECTORS), Form::Vector;
    /// Compares the stack pointer with the goroutine's guard.
    CMPguard: test(&[]), Form::Vector;

    /// `imm` bytes, like the next seven.
    ZERO: write(&[ADDRESS]).with(IMM), Form::Special => "expect(ule(imm, 256)); clear(address(a), imm)";
    ZEROloop: InstDef::new(&[R], &[]).with(WRITES).with(IMM).with(FLAGS).temps(&[INTS]), Form::Special
        => "expect(imm > 256 && imm < 1 << 30); clear(a, imm)";
    ZEROrep: InstDef::new(&[Input::reg(only(DI)).destroyed()], &[]).with(WRITES).with(IMM)
        .clobbers(RegSet::of(&[AX, CX])).with(FLAGS), Form::Special => "expect(imm > 1536); clear(a, imm)";
    /// Of less than 16 bytes.
    MOVEshort: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[INTS]), Form::Special
        => "expect(ult(imm, 16)); move(address(a), address(b), imm)";
    MOVE: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[FLOATS]), Form::Special
        => "expect(imm >= 16 && imm <= 192); move(address(a), address(b), imm)";
    /// Of 16 to 64 bytes, which are all read before any is written, so the two blocks may overlap.
    MOVEheld: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[FLOATS; 4]), Form::Special;
    MOVEloop: InstDef::new(&[R, R], &[]).with(WRITES).with(IMM).with(FLAGS).temps(&[FLOATS, INTS]), Form::Special
        => "expect(imm > 192 && imm < 1 << 30); move(a, b, imm)";
    MOVErep: InstDef::new(&[Input::reg(only(DI)).destroyed(), Input::reg(only(SI)).destroyed()], &[]).with(WRITES)
        .with(IMM).clobbers(only(CX)).temps(&[FLOATS]), Form::Special => "expect(imm > 1536); move(a, b, imm)";

    /// `imm` is the width in bytes, here and below.
    LOADatomic: atomic(&[ADDRESS]).with(READS).with(Traits::CLEARS_ABOVE_WIDTH), Form::Special => "fetch(address(a))";
    /// `value, address`.
    XCHG: atomic(&[R, ADDRESS]).with(READS).with(TIED), Form::Special => "exchange(address(b), a)";
    XADD: atomic(&[ADDRESS, R]).with(READS).with(FLAGS).with(Traits::EARLY_RESULTS), Form::Special
        => "add_then_fetch(address(a), b)";
    CMPXCHG: atomic(&[ADDRESS, IN_AX.destroyed(), NOT_AX]).with(READS).with(FLAGS), Form::Special
        => "compare_and_swap(address(a), zx(b, 8 * atom), c)";
    ANDlocked: UPDATE.with(IMM), Form::Special => "fetch_then_and(address(a), b); []";
    ORlocked: UPDATE.with(IMM), Form::Special => "fetch_then_or(address(a), b); []";
    ANDfetch: FETCH_AND_UPDATE, Form::Special => "fetch_then_and(address(a), b)";
    ORfetch: FETCH_AND_UPDATE, Form::Special => "fetch_then_or(address(a), b)";
}
