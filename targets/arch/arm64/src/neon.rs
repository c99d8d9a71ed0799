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
    ($($id:ident $($name:literal)?: $word:literal, $shape:ident, $operands:literal => $definition:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Instruction { $($id,)* }

        /// With the name, the word, the shape, and how many operands are read.
        pub(crate) const ROWS: &[(Instruction, &str, u32, Shape, usize)] =
            &[$((Instruction::$id, [$($name,)? stringify!($id)][0], $word, Shape::$shape, $operands),)*];

        /// What each computes, on lanes of `n` bits.
        const DEFINITIONS: &[&str] = &[$($definition,)*];
    };
}

rows! {
    AND: 0x4e20_1c00, Bytes, 2 => "lanes(64, x & y)";
    BIC: 0x4e60_1c00, Bytes, 2 => "lanes(64, x &^ y)";
    ORR: 0x4ea0_1c00, Bytes, 2 => "lanes(64, x | y)";
    EOR: 0x6e20_1c00, Bytes, 2 => "lanes(64, x ^ y)";
    BSL: 0x6e60_1c00, Bytes, 2 => "lanes(8, x & y | z &^ x)";
    CNT: 0x4e20_5800, Bytes, 1 => "lanes(8, ones(x))";
    TBL: 0x4e00_0000, Table, 2 => "lanes(8, if(y < 16, lane(a, 8, y & 15), 0))";
    EXT: 0x6e00_0000, Extract, 2 => "k = one_of(the_number, 0, 4, 8, 12); lanes(8, of_both(8, i + k))";
    MOVI: 0x4f00_e400, Zero, 0 => "lanes(64, 0)";
    DUP: 0x4e00_0c00, FromInteger, 1 => "expect(!in_floats(type(a))); lanes(n, a)";
    DUP_LANE "DUP": 0x4e00_0400, FromLane, 1 => "lanes(n, lane(a, n, 0))";
    ADD: 0x4e20_8400, Int, 2 => "lanes(n, x + y)";
    SUB: 0x6e20_8400, Int, 2 => "lanes(n, x - y)";
    MUL: 0x4e20_9c00, Int, 2 => "need(n < 64); lanes(n, x * y)";
    SQADD: 0x4e20_0c00, Int, 2 => "lanes(n, signed_saturating(x, y, n, false))";
    UQADD: 0x6e20_0c00, Int, 2 => "lanes(n, unsigned_saturating(x, y, n, false))";
    SQSUB: 0x4e20_2c00, Int, 2 => "lanes(n, signed_saturating(x, y, n, true))";
    UQSUB: 0x6e20_2c00, Int, 2 => "lanes(n, unsigned_saturating(x, y, n, true))";
    SMAX: 0x4e20_6400, Int, 2 => "need(n < 64); lanes(n, max(sx(x, n), sx(y, n)))";
    SMIN: 0x4e20_6c00, Int, 2 => "need(n < 64); lanes(n, min(sx(x, n), sx(y, n)))";
    UMAX: 0x6e20_6400, Int, 2 => "need(n < 64); lanes(n, umax(x, y))";
    UMIN: 0x6e20_6c00, Int, 2 => "need(n < 64); lanes(n, umin(x, y))";
    CMEQ: 0x6e20_8c00, Int, 2 => "lanes(n, -(x == y))";
    CMGT: 0x4e20_3400, Int, 2 => "lanes(n, -(sx(x, n) > sx(y, n)))";
    CMHI: 0x6e20_3400, Int, 2 => "lanes(n, -ult(y, x))";
    USHL: 0x6e20_4400, Int, 2 => "lanes(n, by_signed_count(x, y, x >>> -sx(y, 8)))";
    SSHL: 0x4e20_4400, Int, 2 => "lanes(n, by_signed_count(x, y, sx(x, n) >> -sx(y, 8)))";
    ADDP: 0x4e20_bc00, Int, 2 => "lanes(n, of_both(n, 2 * i) + of_both(n, 2 * i + 1))";
    UMAXP: 0x6e20_a400, Int, 2 => "need(n < 64); lanes(n, umax(of_both(n, 2 * i), of_both(n, 2 * i + 1)))";
    UZP1: 0x4e00_1800, Int, 2 => "lanes(n, of_both(n, 2 * i))";
    ZIP1: 0x4e00_3800, Int, 2 => "lanes(n, lane(if(i & 1, b, a), n, i / 2))";
    SHL: 0x4f00_5400, Left, 1 => "need(the_number < n); lanes(n, x << the_number)";
    USHR: 0x6f00_0400, Right, 1 => "need(ult(the_number - 1, n)); lanes(n, x >>> the_number)";
    SSHR: 0x4f00_0400, Right, 1 => "need(ult(the_number - 1, n)); lanes(n, sx(x, n) >> the_number)";
    UXTL: 0x2f00_a400, Extend, 1 => "lanes(2 * n, lane(a, n, i))";
    UXTL2: 0x6f00_a400, Extend, 1 => "lanes(2 * n, lane(a, n, i + 64 / n))";
    SXTL: 0x0f00_a400, Extend, 1 => "lanes(2 * n, sx(lane(a, n, i), n))";
    SXTL2: 0x4f00_a400, Extend, 1 => "lanes(2 * n, sx(lane(a, n, i + 64 / n), n))";
    SMULL: 0x0e20_c000, Long, 2 => "lanes(2 * n, sx(lane(a, n, i), n) * sx(lane(b, n, i), n))";
    SMULL2: 0x4e20_c000, Long, 2 => "k = 64 / n; lanes(2 * n, sx(lane(a, n, i + k), n) * sx(lane(b, n, i + k), n))";
    UMULL: 0x2e20_c000, Long, 2 => "lanes(2 * n, lane(a, n, i) * lane(b, n, i))";
    UADDLP: 0x6e20_2800, Pairs, 1 => "lanes(2 * n, zx(x, n) + x >>> n)";
    XTN: 0x0e21_2800, Narrow, 1 => "lanes(n / 2, if(i < 128 / n, lane(a, n, i), 0))";
    SQXTN: 0x0e21_4800, Narrow, 1 => "lanes(n / 2, if(i < 128 / n, clamp_signed(sx(lane(a, n, i), n), n / 2), 0))";
    FADD: 0x4e20_d400, Float, 2 => "lanes(n, fadd(n, x, y))";
    FSUB: 0x4ea0_d400, Float, 2 => "lanes(n, fsub(n, x, y))";
    FMUL: 0x6e20_dc00, Float, 2 => "lanes(n, fmul(n, x, y))";
    FDIV: 0x6e20_fc00, Float, 2 => "lanes(n, fdiv(n, x, y))";
    FMAX: 0x4e20_f400, Float, 2 => "lanes(n, fmax(n, x, y))";
    FMIN: 0x4ea0_f400, Float, 2 => "lanes(n, fmin(n, x, y))";
    FMLA: 0x4e20_cc00, Float, 2 => "lanes(n, fma(n, y, z, x))";
    FCMEQ: 0x4e20_e400, Float, 2 => "lanes(n, -feq(n, x, y))";
    FCMGE: 0x6e20_e400, Float, 2 => "lanes(n, -fle(n, y, x))";
    FCMGT: 0x6ea0_e400, Float, 2 => "lanes(n, -flt(n, y, x))";
    FSQRT: 0x6ea1_f800, Float, 1 => "lanes(n, fsqrt(n, x))";
    FRINTN: 0x4e21_8800, Float, 1 => "lanes(n, fround(n, x, TO_EVEN))";
    FRINTM: 0x4e21_9800, Float, 1 => "lanes(n, fround(n, x, DOWN))";
    FRINTP: 0x4ea1_8800, Float, 1 => "lanes(n, fround(n, x, UP))";
    FRINTZ: 0x4ea1_9800, Float, 1 => "lanes(n, fround(n, x, TO_ZERO))";
    SCVTF: 0x4e21_d800, Float, 1 => "lanes(n, from_signed(n, sx(x, n)))";
    FCVTZS: 0x4ea1_b800, Float, 1 => "lanes(n, to_signed(n, n, x))";
    FCVTL: 0x0e61_7800, FloatLong, 1 => "lanes(64, convert(32, 64, lane(a, 32, i)))";
    FCVTN: 0x0e61_6800, FloatNarrow, 1 => "lanes(32, if(i < 2, convert(64, 32, lane(a, 64, i)), 0))";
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

/// Each instruction's definition, after what its encoding asks of the row that chooses it.
pub(crate) fn definitions() -> Vec<(i64, &'static str, String)> {
    let define = |&(instruction, name, _, shape, sources): &(Instruction, &'static str, u32, Shape, usize)| {
        let operands = sources + usize::from(matches!(instruction, Instruction::BSL | Instruction::FMLA));
        let lanes = match shape {
            Shape::Bytes | Shape::Table | Shape::Extract | Shape::Zero | Shape::FloatLong | Shape::FloatNarrow => "",
            Shape::Float => "n = lane_bits; need(n >= 32);",
            Shape::Extend => "n = lane_bits; need(n < 64); expect(the_number == 0);",
            Shape::Long | Shape::Pairs => "n = lane_bits; need(n < 64);",
            Shape::Narrow => "n = lane_bits; need(n > 8);",
            _ => "n = lane_bits;",
        };
        let text = format!("need(operands == {operands}); {lanes} {}", DEFINITIONS[instruction as usize]);
        (instruction as i64, name, text)
    };
    ROWS.iter().map(define).collect()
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
