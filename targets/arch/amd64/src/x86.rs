//! The instructions that are emitted, each with its name in Go's assembler and its encoding.
//!
//! In an emitted [`Inst`](ingot_targets::Inst), `ty` is the operand size, `imm` is a condition, and the operands
//! stand as Go writes them: sources first, except in a comparison.

use ingot_ssa::{Op, Ty};

/// The size of a jump whose distance is one byte.
pub(crate) const SHORT: Ty = Ty::I8;

/// Condition codes, as the processor numbers them. Flipping the lowest bit negates one.
pub(crate) mod cc {
    pub(crate) const NAMES: [&str; 16] =
        ["OS", "OC", "CS", "CC", "EQ", "NE", "LS", "HI", "MI", "PL", "PS", "PC", "LT", "GE", "LE", "GT"];
    pub(crate) const CS: i64 = 2;
    pub(crate) const EQ: i64 = 4;
    pub(crate) const NE: i64 = 5;
    pub(crate) const LS: i64 = 6;
    pub(crate) const PS: i64 = 10;
    /// Equal and ordered. Like its negation, it takes two instructions.
    pub(crate) const FLOAT_EQ: i64 = 16;
    pub(crate) const FLOAT_NE: i64 = 17;

    /// The condition that holds with the compared operands exchanged.
    pub(crate) fn mirrored(condition: i64) -> i64 {
        match condition {
            2 | 3 | 6 | 7 => condition ^ 5,
            12..=15 => condition ^ 3,
            _ => condition,
        }
    }
}

/// What the name says of the size, and what the size does to the bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    /// `B`, `W`, `L` or `Q`.
    Int,
    /// `SS` or `SD`, by a prefix.
    Scalar,
    /// Nothing; the operands are at most 32 bits.
    Plain,
    /// Nothing; they are 64 bits.
    Wide,
}

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Bytes(&'static [u8]),
    /// One of the eight classic two-operand instructions, by its number.
    Arithmetic(u8),
    Test,
    Move,
    /// One operand: the opcode for bytes, and its extension.
    Unary(u8, u8),
    Shift(u8),
    /// The opcode with a constant count.
    ShiftDouble(u8),
    /// The extension that goes with a constant bit number.
    Bit(u8),
    /// `register or memory, register`, perhaps after a constant byte: a prefix or 0, and the opcode.
    Load(u8, &'static [u8]),
    /// `register, register or memory`.
    Store(u8, &'static [u8]),
    MultiplyConstant,
    /// The register is part of the opcode's last byte.
    InOpcode(&'static [u8]),
    ConditionalMove,
    Set,
    Padding,
    /// The extension that tells how long the data is to stay.
    Prefetch(u8),
    Branch,
    Jump,
    Call,
    /// In VEX map 2: the prefix field, the opcode, and how the operands are placed.
    Vex(u8, u8, VexOrder),
}

#[derive(Clone, Copy)]
pub(crate) enum VexOrder {
    /// `register or memory, extra register, destination`.
    MemoryFirst,
    /// `extra register, register or memory, destination`.
    MemorySecond,
    /// `register or memory, destination`, with an opcode extension.
    Extended(u8),
}

pub(crate) struct Row {
    pub name: &'static str,
    pub size: Size,
    pub encoding: Encoding,
}

macro_rules! rows {
    ($($id:ident $($name:literal)?: $size:ident, $encoding:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Numbering { $($id,)* }
        $(pub(crate) const $id: Op = Op(Numbering::$id as u16);)*
        pub(crate) const ROWS: &[Row] = {
            use {Encoding::*, VexOrder::*};
            &[$(Row { name: [$($name,)? stringify!($id)][0], size: Size::$size, encoding: $encoding },)*]
        };
    };
}

pub(crate) fn row(op: Op) -> &'static Row {
    &ROWS[op.index()]
}

rows! {
    ADD: Int, Arithmetic(0);
    OR: Int, Arithmetic(1);
    ADC: Int, Arithmetic(2);
    SBB: Int, Arithmetic(3);
    AND: Int, Arithmetic(4);
    SUB: Int, Arithmetic(5);
    XOR: Int, Arithmetic(6);
    CMP: Int, Arithmetic(7);
    TEST: Int, Test;
    MOV: Int, Move;
    LEA: Int, Load(0, &[0x8d]);
    INC: Int, Unary(0xfe, 0);
    DEC: Int, Unary(0xfe, 1);
    NOT: Int, Unary(0xf6, 2);
    NEG: Int, Unary(0xf6, 3);
    MUL: Int, Unary(0xf6, 4);
    IMUL_WIDE "IMUL": Int, Unary(0xf6, 5);
    DIV: Int, Unary(0xf6, 6);
    IDIV: Int, Unary(0xf6, 7);
    IMUL: Int, Load(0, &[0x0f, 0xaf]);
    IMUL3: Int, MultiplyConstant;
    CDQ: Plain, Bytes(&[0x99]);
    CQO: Plain, Bytes(&[0x48, 0x99]);

    ROL: Int, Shift(0);
    ROR: Int, Shift(1);
    RCR: Int, Shift(3);
    SHL: Int, Shift(4);
    SHR: Int, Shift(5);
    SAR: Int, Shift(7);
    SHLD "SHL": Int, ShiftDouble(0xa4);
    SHRD "SHR": Int, ShiftDouble(0xac);
    BT: Int, Bit(4);
    BTS: Int, Bit(5);
    BTR: Int, Bit(6);
    BTC: Int, Bit(7);
    BSF: Int, Load(0, &[0x0f, 0xbc]);
    BSR: Int, Load(0, &[0x0f, 0xbd]);
    TZCNT: Int, Load(0xf3, &[0x0f, 0xbc]);
    LZCNT: Int, Load(0xf3, &[0x0f, 0xbd]);
    POPCNT: Int, Load(0xf3, &[0x0f, 0xb8]);
    BSWAP: Int, InOpcode(&[0x0f, 0xc8]);
    MOVBE_LOAD "MOVBE": Int, Load(0, &[0x0f, 0x38, 0xf0]);
    MOVBE_STORE "MOVBE": Int, Store(0, &[0x0f, 0x38, 0xf1]);
    ANDN: Int, Vex(0, 0xf2, MemoryFirst);
    BLSR: Int, Vex(0, 0xf3, Extended(1));
    BLSMSK: Int, Vex(0, 0xf3, Extended(2));
    BLSI: Int, Vex(0, 0xf3, Extended(3));
    SHLX: Int, Vex(1, 0xf7, MemorySecond);
    SARX: Int, Vex(2, 0xf7, MemorySecond);
    SHRX: Int, Vex(3, 0xf7, MemorySecond);

    MOVBLZX: Plain, Load(0, &[0x0f, 0xb6]);
    MOVWLZX: Plain, Load(0, &[0x0f, 0xb7]);
    MOVBLSX: Plain, Load(0, &[0x0f, 0xbe]);
    MOVWLSX: Plain, Load(0, &[0x0f, 0xbf]);
    MOVBQSX: Wide, Load(0, &[0x0f, 0xbe]);
    MOVWQSX: Wide, Load(0, &[0x0f, 0xbf]);
    MOVLQSX: Wide, Load(0, &[0x63]);

    CMOV: Int, ConditionalMove;
    SET: Plain, Set;
    J: Plain, Branch;
    JMP: Plain, Jump;
    CALL: Plain, Call;
    RET: Plain, Bytes(&[0xc3]);
    NOP "XCHGL AX, AX": Plain, Bytes(&[0x90]);
    LONG_NOP "NOP": Int, Padding;
    PUSHQ: Plain, InOpcode(&[0x50]);
    POPQ: Plain, InOpcode(&[0x58]);
    // The symbol-less address with no registers is the thread's slot for `g`.
    LOAD_G "MOVQ": Wide, Load(0x64, &[0x8b]);

    PREFETCHNTA: Plain, Prefetch(0);
    PREFETCHT0: Plain, Prefetch(1);
    LOCK: Plain, Bytes(&[0xf0]);
    XCHG: Int, Store(0, &[0x87]);
    XADD: Int, Store(0, &[0x0f, 0xc1]);
    CMPXCHG: Int, Store(0, &[0x0f, 0xb1]);
    REP: Plain, Bytes(&[0xf3]);
    MOVSQ: Plain, Bytes(&[0x48, 0xa5]);
    STOSQ: Plain, Bytes(&[0x48, 0xab]);

    MOVS_LOAD "MOV": Scalar, Load(0, &[0x0f, 0x10]);
    MOVS_STORE "MOV": Scalar, Store(0, &[0x0f, 0x11]);
    MOVUPS: Plain, Load(0, &[0x0f, 0x10]);
    MOVUPS_STORE "MOVUPS": Plain, Store(0, &[0x0f, 0x11]);
    MOV_TO_VECTOR "MOV": Int, Load(0x66, &[0x0f, 0x6e]);
    MOV_FROM_VECTOR "MOV": Int, Store(0x66, &[0x0f, 0x7e]);
    SQRTS "SQRT": Scalar, Load(0, &[0x0f, 0x51]);
    ADDS "ADD": Scalar, Load(0, &[0x0f, 0x58]);
    MULS "MUL": Scalar, Load(0, &[0x0f, 0x59]);
    SUBS "SUB": Scalar, Load(0, &[0x0f, 0x5c]);
    MINS "MIN": Scalar, Load(0, &[0x0f, 0x5d]);
    DIVS "DIV": Scalar, Load(0, &[0x0f, 0x5e]);
    XORPS: Plain, Load(0, &[0x0f, 0x57]);
    PAND: Plain, Load(0x66, &[0x0f, 0xdb]);
    POR: Plain, Load(0x66, &[0x0f, 0xeb]);
    PXOR: Plain, Load(0x66, &[0x0f, 0xef]);
    PINSRQ: Wide, Load(0x66, &[0x0f, 0x3a, 0x22]);
    AESENC: Plain, Load(0x66, &[0x0f, 0x38, 0xdc]);
    UCOMISS: Plain, Load(0, &[0x0f, 0x2e]);
    UCOMISD: Plain, Load(0x66, &[0x0f, 0x2e]);
    ROUNDSS: Plain, Load(0x66, &[0x0f, 0x3a, 0x0a]);
    ROUNDSD: Plain, Load(0x66, &[0x0f, 0x3a, 0x0b]);
    VFMADD231SS: Plain, Vex(1, 0xb9, MemoryFirst);
    VFMADD231SD: Wide, Vex(1, 0xb9, MemoryFirst);
    CVTSS2SD: Plain, Load(0xf3, &[0x0f, 0x5a]);
    CVTSD2SS: Plain, Load(0xf2, &[0x0f, 0x5a]);
    CVTSL2SS: Plain, Load(0xf3, &[0x0f, 0x2a]);
    CVTSL2SD: Plain, Load(0xf2, &[0x0f, 0x2a]);
    CVTSQ2SS: Wide, Load(0xf3, &[0x0f, 0x2a]);
    CVTSQ2SD: Wide, Load(0xf2, &[0x0f, 0x2a]);
    CVTTSS2SL: Plain, Load(0xf3, &[0x0f, 0x2c]);
    CVTTSD2SL: Plain, Load(0xf2, &[0x0f, 0x2c]);
    CVTTSS2SQ: Wide, Load(0xf3, &[0x0f, 0x2c]);
    CVTTSD2SQ: Wide, Load(0xf2, &[0x0f, 0x2c]);
}

/// Whether operand number `index`, if it is a register, is read or written as a byte.
pub(crate) fn is_byte_operand(inst: &ingot_targets::Inst, index: usize) -> bool {
    match (inst.op, row(inst.op).encoding) {
        (MOVBLZX | MOVBLSX | MOVBQSX, _) => index == 0,
        (_, Encoding::Set) => true,
        (_, Encoding::Shift(_)) if index == 0 => true,
        _ => row(inst.op).size == Size::Int && inst.ty.size() == 1,
    }
}
