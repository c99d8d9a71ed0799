//! The vector instructions: their bytes and their spelling, and which of them does each vector operation.
//!
//! Operations of the table differ only in their operands. The instruction itself is in `imm`, as a [`Choice`].

use ingot_ssa::{Op, Site, Ty, VectorUnit, Vocabulary};
use ingot_targets::Inst;

use crate::Arm64;
use crate::regs::{name, number};

/// What the size of a lane does to the word, and how the operands are spelled.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    /// Lanes make no difference.
    Bytes,
    Int,
    Float,
    /// By the choice's number.
    Left,
    Right,
    /// Doubles the lanes of one half: the upper one if the word says so.
    Extend,
    Long,
    /// Adds neighbours into lanes of twice the size.
    Pairs,
    /// Halves the lanes, into the lower half.
    Narrow,
    FloatLong,
    FloatNarrow,
    /// From an integer register, and from the first lane.
    FromInteger,
    FromLane,
    /// The first operand is a table of bytes.
    Table,
    /// The choice's number is the first byte.
    Extract,
    Zero,
}

macro_rules! rows {
    ($($id:ident $($name:literal)?: $word:literal, $shape:ident, $operands:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Instruction { $($id,)* }

        /// With the name, the word, the shape, and how many operands are read.
        pub(crate) const ROWS: &[(Instruction, &str, u32, Shape, usize)] =
            &[$((Instruction::$id, [$($name,)? stringify!($id)][0], $word, Shape::$shape, $operands),)*];
    };
}

rows! {
    AND: 0x4e20_1c00, Bytes, 2;
    BIC: 0x4e60_1c00, Bytes, 2;
    ORR: 0x4ea0_1c00, Bytes, 2;
    EOR: 0x6e20_1c00, Bytes, 2;
    BSL: 0x6e60_1c00, Bytes, 2;
    CNT: 0x4e20_5800, Bytes, 1;
    TBL: 0x4e00_0000, Table, 2;
    EXT: 0x6e00_0000, Extract, 2;
    MOVI: 0x4f00_e400, Zero, 0;
    DUP: 0x4e00_0c00, FromInteger, 1;
    DUP_LANE "DUP": 0x4e00_0400, FromLane, 1;
    ADD: 0x4e20_8400, Int, 2;
    SUB: 0x6e20_8400, Int, 2;
    MUL: 0x4e20_9c00, Int, 2;
    SQADD: 0x4e20_0c00, Int, 2;
    UQADD: 0x6e20_0c00, Int, 2;
    SQSUB: 0x4e20_2c00, Int, 2;
    UQSUB: 0x6e20_2c00, Int, 2;
    SMAX: 0x4e20_6400, Int, 2;
    SMIN: 0x4e20_6c00, Int, 2;
    UMAX: 0x6e20_6400, Int, 2;
    UMIN: 0x6e20_6c00, Int, 2;
    CMEQ: 0x6e20_8c00, Int, 2;
    CMGT: 0x4e20_3400, Int, 2;
    CMHI: 0x6e20_3400, Int, 2;
    USHL: 0x6e20_4400, Int, 2;
    SSHL: 0x4e20_4400, Int, 2;
    ADDP: 0x4e20_bc00, Int, 2;
    UMAXP: 0x6e20_a400, Int, 2;
    UZP1: 0x4e00_1800, Int, 2;
    ZIP1: 0x4e00_3800, Int, 2;
    SHL: 0x4f00_5400, Left, 1;
    USHR: 0x6f00_0400, Right, 1;
    SSHR: 0x4f00_0400, Right, 1;
    UXTL: 0x2f00_a400, Extend, 1;
    UXTL2: 0x6f00_a400, Extend, 1;
    SXTL: 0x0f00_a400, Extend, 1;
    SXTL2: 0x4f00_a400, Extend, 1;
    SMULL: 0x0e20_c000, Long, 2;
    SMULL2: 0x4e20_c000, Long, 2;
    UMULL: 0x2e20_c000, Long, 2;
    UADDLP: 0x6e20_2800, Pairs, 1;
    XTN: 0x0e21_2800, Narrow, 1;
    SQXTN: 0x0e21_4800, Narrow, 1;
    FADD: 0x4e20_d400, Float, 2;
    FSUB: 0x4ea0_d400, Float, 2;
    FMUL: 0x6e20_dc00, Float, 2;
    FDIV: 0x6e20_fc00, Float, 2;
    FMAX: 0x4e20_f400, Float, 2;
    FMIN: 0x4ea0_f400, Float, 2;
    FMLA: 0x4e20_cc00, Float, 2;
    FCMEQ: 0x4e20_e400, Float, 2;
    FCMGE: 0x6e20_e400, Float, 2;
    FCMGT: 0x6ea0_e400, Float, 2;
    FSQRT: 0x6ea1_f800, Float, 1;
    FRINTN: 0x4e21_8800, Float, 1;
    FRINTM: 0x4e21_9800, Float, 1;
    FRINTP: 0x4ea1_8800, Float, 1;
    FRINTZ: 0x4ea1_9800, Float, 1;
    SCVTF: 0x4e21_d800, Float, 1;
    FCVTZS: 0x4ea1_b800, Float, 1;
    FCVTL: 0x0e61_7800, FloatLong, 1;
    FCVTN: 0x0e61_6800, FloatNarrow, 1;
}

/// An instruction, with the size of its operands' lanes in bytes, and its constant if it has one.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub instruction: Instruction,
    pub lane: u32,
    pub number: u32,
}

impl Choice {
    pub(crate) fn pack(self) -> i64 {
        self.instruction as i64 | i64::from(self.lane << 8 | self.number << 16)
    }

    fn unpack(imm: i64) -> Self {
        Self { instruction: ROWS[imm as usize & 255].0, lane: imm as u32 >> 8 & 255, number: imm as u32 >> 16 }
    }
}

/// The one instruction for an operation, or the one that its rule is built around.
fn choose(op: Op, lane: u32) -> Option<Instruction> {
    use Instruction::*;
    Some(match op {
        Op::VMul | Op::VSMin | Op::VSMax | Op::VUMin | Op::VUMax | Op::VZExt | Op::VSExt if lane == 8 => return None,
        Op::VTrunc if lane == 1 => return None,
        Op::VShuffle => TBL,
        Op::VAnd => AND,
        Op::VOr => ORR,
        Op::VXor => EOR,
        Op::VAndNot => BIC,
        Op::VSelect => BSL,
        Op::VAdd => ADD,
        Op::VSub => SUB,
        Op::VMul => MUL,
        Op::VSAddSat => SQADD,
        Op::VUAddSat => UQADD,
        Op::VSSubSat => SQSUB,
        Op::VUSubSat => UQSUB,
        Op::VSMin => SMIN,
        Op::VSMax => SMAX,
        Op::VUMin => UMIN,
        Op::VUMax => UMAX,
        Op::VShl => SHL,
        Op::VUShr => USHR,
        Op::VSShr => SSHR,
        Op::VPopCount => CNT,
        Op::VEq => CMEQ,
        Op::VSGt => CMGT,
        Op::VUGt => CMHI,
        Op::VZExt => UXTL,
        Op::VSExt => SXTL,
        Op::VTrunc => UZP1,
        Op::VFloatToDouble => FCVTL,
        Op::VDoubleToFloat => FCVTN,
        _ if lane < 4 => return None,
        Op::VFAdd => FADD,
        Op::VFSub => FSUB,
        Op::VFMul => FMUL,
        Op::VFDiv => FDIV,
        Op::VFMulAdd => FMLA,
        Op::VFMin => FMIN,
        Op::VFMax => FMAX,
        Op::VFSqrt => FSQRT,
        Op::VFFloor => FRINTM,
        Op::VFCeil => FRINTP,
        Op::VFTrunc => FRINTZ,
        Op::VFRoundEven => FRINTN,
        Op::VFEq => FCMEQ,
        Op::VFLt => FCMGT,
        Op::VFLe => FCMGE,
        Op::VSIntToFloat => SCVTF,
        Op::VFloatToSInt => FCVTZS,
        _ => return None,
    })
}

impl VectorUnit for Arm64 {
    fn widest(&self) -> Ty {
        Ty::V128
    }

    fn has(&self, op: Op, lane: u32) -> bool {
        matches!(op, Op::VSplat | Op::VFirst | Op::VAny | Op::VUpper | Op::VJoin | Op::VMulHalves | Op::VSumBytes)
            || matches!(op, Op::VDotPairs | Op::VSIntToDouble | Op::VDoubleToSInt)
            || choose(op, lane).is_some()
    }

    fn fused_operands(&self, _: Op) -> &'static [usize] {
        &[1, 0]
    }
}

pub(crate) fn extend(vocabulary: &mut Vocabulary) {
    use Instruction::*;
    let named = [EXT, MOVI, DUP, DUP_LANE, USHL, SSHL, ADDP, UMAXP, UZP1, ZIP1, UXTL2, SXTL, SXTL2, SMULL, SMULL2];
    for instruction in named.into_iter().chain([UMULL, UADDLP, XTN, SQXTN, SCVTF, FCVTZS]) {
        vocabulary.constant(&format!("V{instruction:?}"), instruction as i64);
    }
    vocabulary.helper("lanes", |size: i64| size << 8);
    vocabulary.helper("number", |number: i64| number << 16);
    // For the root of the match, with its lanes. Negative if there is none.
    vocabulary.site_helper("instruction", |site: &Site| {
        let (op, lane) = (site.func[site.root].op, site.func[site.root].imm as u32);
        choose(op, lane).map_or(-1, |instruction| Choice { instruction, lane, number: 0 }.pack())
    });
}

/// The registers that an instruction names as its sources. One that it also overwrites is not among them.
fn sources(inst: &Inst) -> impl Iterator<Item = ingot_targets::Reg> {
    let count = ROWS[Choice::unpack(inst.imm).instruction as usize].4;
    inst.operands[inst.operands.len() - count..].iter().map(|operand| operand.reg())
}

pub(crate) fn word(inst: &Inst) -> u32 {
    let Choice { instruction, lane, number: constant } = Choice::unpack(inst.imm);
    let ((_, _, word, shape, _), bits) = (ROWS[instruction as usize], 8 * lane);
    let fields = match shape {
        Shape::Bytes | Shape::Table | Shape::Zero | Shape::FloatLong | Shape::FloatNarrow => 0,
        Shape::Int | Shape::Long | Shape::Pairs => lane.ilog2() << 22,
        Shape::Narrow => (lane / 2).ilog2() << 22,
        Shape::Float => (lane / 8) << 22,
        Shape::Left | Shape::Extend => (bits + constant) << 16,
        Shape::Right => (2 * bits - constant) << 16,
        Shape::FromInteger | Shape::FromLane => lane << 16,
        Shape::Extract => constant << 11,
    };
    let registers = sources(inst).zip([5, 16]).fold(0, |all, (reg, shift)| all | number(reg) << shift);
    word | fields | registers | number(inst.results[0])
}

/// In the manner of Go's assembler, which does not know all of these.
pub(crate) fn text(inst: &Inst) -> String {
    let Choice { instruction, lane, number: constant } = Choice::unpack(inst.imm);
    let (_, mnemonic, word, shape, _) = ROWS[instruction as usize];
    let letter = |lane: u32| ['B', 'H', 'S', 'D'][lane.ilog2() as usize];
    let lanes = |lane: u32, bytes: u32| format!("{}{}", letter(lane), bytes / lane);
    let (from, to) = match shape {
        Shape::Bytes | Shape::Table | Shape::Extract | Shape::Zero => (lanes(1, 16), lanes(1, 16)),
        Shape::Extend | Shape::Long | Shape::Pairs => (lanes(lane, 8 << (word >> 30 & 1)), lanes(2 * lane, 16)),
        Shape::Narrow => (lanes(lane, 16), lanes(lane / 2, 8)),
        Shape::FloatLong => (lanes(4, 8), lanes(8, 16)),
        Shape::FloatNarrow => (lanes(8, 16), lanes(4, 8)),
        Shape::FromLane => (format!("{}[0]", letter(lane)), lanes(lane, 16)),
        _ => (lanes(lane, 16), lanes(lane, 16)),
    };
    let spell = |(index, reg)| match shape {
        Shape::FromInteger => name(reg),
        Shape::Table if index == 0 => format!("[V{}.{from}]", number(reg)),
        _ => format!("V{}.{from}", number(reg)),
    };
    let mut operands: Vec<String> = sources(inst).enumerate().map(spell).collect();
    if matches!(shape, Shape::Left | Shape::Right | Shape::Extract | Shape::Zero) {
        operands.push(format!("${constant}"));
    }
    operands.reverse();
    format!("V{mnemonic} {}, V{}.{to}", operands.join(", "), number(inst.results[0]))
}
