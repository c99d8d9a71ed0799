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

    At: part(&[R.or(Accepts::SlotOrSymbol)]), Form::Operand;
    /// `base + index + imm`. The next three scale the index.
    Idx1: INDEXED, Form::Operand;
    Idx2: INDEXED, Form::Operand;
    Idx4: INDEXED, Form::Operand;
    Idx8: INDEXED, Form::Operand;
    /// The condition `imm` holds of the flags.
    Cond: part(&[Input::FLAGS]).with(Traits::GIVES_BOOL), Form::Operand;
    /// The operand is not 1. Keeps the carry, which is all that a loop that ends so has in the flags.
    NotLast: InstDef::new(&[R.destroyed()], &[]).with(Traits::FOLDED).with(Traits::GIVES_BOOL), Form::Operand;

    LOAD: InstDef::new(&[ADDRESS], &[ANY]).with(READS).with(Traits::PLAIN_LOAD).with(Traits::CLEARS_ABOVE_WIDTH),
        Form::Special;
    STORE: write(&[ADDRESS, Input::reg(ANY).or_imm(fits_32_bits)]), Form::Special;
    LEA: int(&[ADDRESS]).with(CLEARS), Form::Separate(x86::LEA);
    Probe: InstDef::new(&[R], &[]).with(Traits::MEMORY).with(Traits::NIL_CHECK).with(FLAGS), Form::Special;
    LoadSwapped: int(&[ADDRESS]).with(READS).with(CLEARS), Form::Separate(x86::MOVBE_LOAD);
    StoreSwapped: write(&[ADDRESS, R]), Form::InPlace(x86::MOVBE_STORE);
    StoreSet: write(&[ADDRESS, Input::FOLDED]), Form::Special;

    /// Becomes `LEA` where the result is in a third register.
    ADD: int(&[R, SOURCE]).with(FLAGS).with(CLEARS).with(COMMUTES).with(Traits::PREFERS_TWO_ADDRESS), Form::Special;
    SUB: BINARY, Form::Binary(x86::SUB);
    AND: BINARY.with(COMMUTES), Form::Binary(x86::AND);
    OR: BINARY.with(COMMUTES), Form::Binary(x86::OR);
    XOR: BINARY.with(COMMUTES), Form::Binary(x86::XOR);
    IMUL: tied(&[R, R_OR_WIDE_MEM]).with(COMMUTES), Form::Binary(x86::IMUL);
    IMUL3: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS).with(IMM), Form::Special;
    NEG: tied(&[R]), Form::Unary(x86::NEG);
    NOT: int(&[R]).with(TIED).with(CLEARS), Form::Unary(x86::NOT);
    Average: tied(&[R, R]).with(COMMUTES), Form::Special;
    ADDmem: UPDATE, Form::Special;
    SUBmem: UPDATE, Form::InPlace(x86::SUB);
    ANDmem: UPDATE, Form::InPlace(x86::AND);
    ORmem: UPDATE, Form::InPlace(x86::OR);
    XORmem: UPDATE, Form::InPlace(x86::XOR);
    /// The bit's number is a constant, like the next two's.
    BTSmem: UPDATE, Form::InPlace(x86::BTS);
    BTRmem: UPDATE, Form::InPlace(x86::BTR);
    BTCmem: UPDATE, Form::InPlace(x86::BTC);

    /// Gives the low half, the high half, and a carry if the product overflows.
    MUL: wide(&[IN_AX, R_OR_MEM]).with(COMMUTES), Form::Wide(x86::MUL);
    IMULwide: wide(&[IN_AX, R_OR_MEM]).with(COMMUTES), Form::Wide(x86::IMUL_WIDE);
    /// Gives the quotient and the remainder, like the next three.
    DIV: wide(&[IN_AX, DIVISOR]), Form::Special;
    /// The quotient does not overflow.
    IDIV: wide(&[IN_AX, DIVISOR]), Form::Special;
    IDIVany: wide(&[IN_AX, DIVISOR.destroyed()]), Form::Special;
    /// `low, divisor, high`.
    DIVwide: wide(&[IN_AX, DIVISOR, Input::reg(only(DX))]), Form::Wide(x86::DIV);

    /// Gives the sum and the carry, like the next three.
    ADDcarry: BINARY.with(TUPLE).with(COMMUTES), Form::Binary(x86::ADD);
    ADC: tied(&[R, SOURCE, Input::FLAGS]).with(TUPLE).with(COMMUTES), Form::Binary(x86::ADC);
    SUBborrow: BINARY.with(TUPLE), Form::Binary(x86::SUB);
    SBB: tied(&[R, SOURCE, Input::FLAGS]).with(TUPLE), Form::Binary(x86::SBB);
    /// Leaves the carry flag as it was.
    CarryBit: int(&[Input::FLAGS]), Form::Special;
    CarryFlag: test(&[R.destroyed()]), Form::Special;
    /// All ones if the carry flag is set, else zero.
    CarryMask: int(&[Input::FLAGS]).with(FLAGS).with(CLEARS), Form::Special;

    SHLconst: BY_CONSTANT, Form::Binary(x86::SHL);
    SHRconst: BY_CONSTANT, Form::Exact(x86::SHR);
    SARconst: BY_CONSTANT, Form::Exact(x86::SAR);
    ROLconst: BY_CONSTANT, Form::Exact(x86::ROL);
    SHL: BY_CX, Form::Binary(x86::SHL);
    SHR: BY_CX, Form::Exact(x86::SHR);
    SAR: BY_CX, Form::Exact(x86::SAR);
    ROL: BY_CX, Form::Exact(x86::ROL);
    ROR: BY_CX, Form::Exact(x86::ROR);
    SHLX: BY_REGISTER, Form::Separate(x86::SHLX);
    SHRX: BY_REGISTER, Form::Separate(x86::SHRX);
    SARX: BY_REGISTER, Form::Separate(x86::SARX);
    /// `shifted, filling, count`.
    SHLD: DOUBLE_SHIFT, Form::Special;
    SHRD: DOUBLE_SHIFT, Form::Special;

    BTS: ON_BIT, Form::Binary(x86::BTS);
    BTR: ON_BIT, Form::Binary(x86::BTR);
    BTC: ON_BIT, Form::Binary(x86::BTC);
    /// `^x & y`.
    ANDN: int(&[R, R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::ANDN);
    BLSR: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSR);
    BLSI: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSI);
    BLSMSK: int(&[R_OR_WIDE_MEM]).with(FLAGS).with(CLEARS), Form::Separate(x86::BLSMSK);
    /// The operand is not zero, nor is the next one's.
    BSF: COUNT, Form::Count(x86::BSF);
    BSR: COUNT, Form::Count(x86::BSR);
    /// Gives `imm` for zero, like the next.
    BSFor: COUNT.with(IMM).temps(&[INTS]), Form::Special;
    BSRor: COUNT.with(IMM).temps(&[INTS]), Form::Special;
    TZCNT: COUNT, Form::Count(x86::TZCNT);
    LZCNT: COUNT, Form::Count(x86::LZCNT);
    POPCNT: COUNT, Form::Count(x86::POPCNT);
    BSWAP: int(&[R]).with(TIED).with(CLEARS), Form::Unary(x86::BSWAP);
    MOVZX: int(&[R_OR_MEM]).with(Traits::ZERO_EXTENSION).with(Traits::CLEARS_ABOVE_WIDTH), Form::Special;
    MOVSX: int(&[R_OR_MEM]).with(CLEARS), Form::Special;

    /// With an index, Intel's cores split the load off again, and may then not fuse the comparison with its branch.
    CMP: test(&[R.or(Accepts::UnindexedMemory), R_OR_IMM.or(Accepts::UnindexedMemory)]), Form::Special;
    TEST: test(&[R_OR_MEM, R_OR_IMM]), Form::InPlace(x86::TEST);
    /// Only for the zero flag, like the next.
    BLSRflags: test(&[R_OR_WIDE_MEM]).temps(&[INTS]), Form::Separate(x86::BLSR);
    ORflags: test(&[R.destroyed(), SOURCE]), Form::InPlace(x86::OR);
    /// `bits, number`. Sets the carry flag.
    BT: test(&[R, R_OR_IMM]), Form::InPlace(x86::BT);
    UCOMIS: test(&[F, F_OR_MEM]), Form::Special;
    SET: int(&[Input::FOLDED]).with(Traits::GIVES_BOOL), Form::Special;
    /// `otherwise, if so, condition`.
    CMOV: int(&[R, R_OR_WIDE_MEM, Input::FOLDED]).with(TIED).with(CLEARS), Form::Special;

    FADD: FLOAT_BINARY.with(COMMUTES), Form::Exact(x86::ADDS);
    FMUL: FLOAT_BINARY.with(COMMUTES), Form::Exact(x86::MULS);
    FSUB: FLOAT_BINARY, Form::Exact(x86::SUBS);
    FDIV: FLOAT_BINARY, Form::Exact(x86::DIVS);
    /// Gives the second operand unless the first is smaller.
    FMIN: FLOAT_BINARY, Form::Exact(x86::MINS);
    PAND: FLOAT_BITWISE, Form::Exact(x86::PAND);
    POR: FLOAT_BITWISE, Form::Exact(x86::POR);
    PXOR: FLOAT_BITWISE, Form::Exact(x86::PXOR);
    SQRT: float(&[F]), Form::Separate(x86::SQRTS);
    ROUND: float(&[F]).with(IMM), Form::Special;
    /// `addend, x, y`.
    FMADD: float(&[F, F, F_OR_MEM]).with(TIED), Form::Special;
    /// Between the two floats, or between a float and a signed integer.
    CVT: InstDef::new(&[Input::reg(ANY)], &[ANY]), Form::Special;
    MOVbits: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(CLEARS), Form::Special;

    /// `imm` says which vector instruction, here and in the next eight. This one has one operand.
    Packed: InstDef::new(&[Input::reg(ANY)], &[ANY]).with(IMM), Form::Vector;
    SSE: float(&[F, F]).with(TIED).with(IMM), Form::Vector;
    SSEcommuting: FLOAT_BITWISE.with(IMM), Form::Vector;
    SSEshift: float(&[F]).with(TIED).with(IMM), Form::Vector;
    AVX: float(&[F, F_OR_MEM]).with(IMM), Form::Vector;
    AVXcommuting: float(&[F, F_OR_MEM]).with(IMM).with(COMMUTES), Form::Vector;
    /// `otherwise, if so, mask`.
    AVXblend: float(&[F, F, F]).with(IMM), Form::Vector;
    /// `addend, x, y`.
    AVXfused: float(&[F, F, F_OR_MEM]).with(TIED).with(IMM), Form::Vector;
    /// `address, value, mask`.
    AVXstoreIf: InstDef::new(&[ADDRESS, F, F], &[]).with(WRITES).with(IMM), Form::Vector;
    PackedZero: float(&[]), Form::Vector;
    VZEROUPPER: InstDef::new(&[], &[]).with(Traits::ENDS_WIDE_VECTORS), Form::Vector;
    /// Compares the stack pointer with the goroutine's guard.
    CMPguard: test(&[]), Form::Vector;

    /// `imm` bytes, like the next seven.
    ZERO: write(&[ADDRESS]).with(IMM), Form::Special;
    ZEROloop: InstDef::new(&[R], &[]).with(WRITES).with(IMM).with(FLAGS).temps(&[INTS]), Form::Special;
    ZEROrep: InstDef::new(&[Input::reg(only(DI)).destroyed()], &[]).with(WRITES).with(IMM)
        .clobbers(RegSet::of(&[AX, CX])).with(FLAGS), Form::Special;
    /// Of less than 16 bytes.
    MOVEshort: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[INTS]), Form::Special;
    MOVE: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[FLOATS]), Form::Special;
    /// Of 16 to 64 bytes, which are all read before any is written, so the two blocks may overlap.
    MOVEheld: InstDef::new(&[ADDRESS, ADDRESS], &[]).with(WRITES).with(IMM).temps(&[FLOATS; 4]), Form::Special;
    MOVEloop: InstDef::new(&[R, R], &[]).with(WRITES).with(IMM).with(FLAGS).temps(&[FLOATS, INTS]), Form::Special;
    MOVErep: InstDef::new(&[Input::reg(only(DI)).destroyed(), Input::reg(only(SI)).destroyed()], &[]).with(WRITES)
        .with(IMM).clobbers(only(CX)).temps(&[FLOATS]), Form::Special;

    /// `imm` is the width in bytes, here and below.
    LOADatomic: atomic(&[ADDRESS]).with(READS).with(Traits::CLEARS_ABOVE_WIDTH), Form::Special;
    /// `value, address`.
    XCHG: atomic(&[R, ADDRESS]).with(READS).with(TIED), Form::Special;
    XADD: atomic(&[ADDRESS, R]).with(READS).with(FLAGS).with(Traits::EARLY_RESULTS), Form::Special;
    CMPXCHG: atomic(&[ADDRESS, IN_AX.destroyed(), NOT_AX]).with(READS).with(FLAGS), Form::Special;
    ANDlocked: UPDATE.with(IMM), Form::Special;
    ORlocked: UPDATE.with(IMM), Form::Special;
    ANDfetch: FETCH_AND_UPDATE, Form::Special;
    ORfetch: FETCH_AND_UPDATE, Form::Special;
}
