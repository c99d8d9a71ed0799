//! The vector instructions: their lines, and which of them does each vector operation.
//!
//! Operations of the table differ only in their operands. The instruction itself is in `imm`, as a [`Choice`].

use ingot_isa::{Modified, Operand, Register, joined};
use ingot_ssa::{Op, Site, Ty, VectorUnit, Vocabulary};
use ingot_targets::{Inst, Lines, Reg};

use crate::Arm64;
use crate::regs::register;

/// How the size of a lane shapes the operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    /// Lanes make no difference.
    Bytes,
    Int,
    Float,
    /// By the choice's number.
    Left,
    Right,
    /// Doubles the lanes of one half: the upper one if the name ends in 2.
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
    ($($id:ident $($name:literal)?: $shape:ident, $operands:literal => $definition:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Instruction { $($id,)* }

        /// With the name, the shape, and how many operands are read.
        pub(crate) const ROWS: &[(Instruction, &str, Shape, usize)] =
            &[$((Instruction::$id, [$($name,)? stringify!($id)][0], Shape::$shape, $operands),)*];

        /// What each computes, on lanes of `n` bits.
        const DEFINITIONS: &[&str] = &[$($definition,)*];
    };
}

rows! {
    AND: Bytes, 2 => "lanes(64, x & y)";
    BIC: Bytes, 2 => "lanes(64, x &^ y)";
    ORR: Bytes, 2 => "lanes(64, x | y)";
    EOR: Bytes, 2 => "lanes(64, x ^ y)";
    BSL: Bytes, 2 => "lanes(8, x & y | z &^ x)";
    CNT: Bytes, 1 => "lanes(8, ones(x))";
    TBL: Table, 2 => "lanes(8, if(y < 16, lane(a, 8, y & 15), 0))";
    EXT: Extract, 2 => "k = one_of(the_number, 0, 4, 8, 12); lanes(8, of_both(8, i + k))";
    MOVI: Zero, 0 => "lanes(64, 0)";
    DUP: FromInteger, 1 => "expect(!in_floats(type(a))); lanes(n, a)";
    DUP_LANE "DUP": FromLane, 1 => "lanes(n, lane(a, n, 0))";
    ADD: Int, 2 => "lanes(n, x + y)";
    SUB: Int, 2 => "lanes(n, x - y)";
    MUL: Int, 2 => "need(n < 64); lanes(n, x * y)";
    SQADD: Int, 2 => "lanes(n, signed_saturating(x, y, n, false))";
    UQADD: Int, 2 => "lanes(n, unsigned_saturating(x, y, n, false))";
    SQSUB: Int, 2 => "lanes(n, signed_saturating(x, y, n, true))";
    UQSUB: Int, 2 => "lanes(n, unsigned_saturating(x, y, n, true))";
    SMAX: Int, 2 => "need(n < 64); lanes(n, max(sx(x, n), sx(y, n)))";
    SMIN: Int, 2 => "need(n < 64); lanes(n, min(sx(x, n), sx(y, n)))";
    UMAX: Int, 2 => "need(n < 64); lanes(n, umax(x, y))";
    UMIN: Int, 2 => "need(n < 64); lanes(n, umin(x, y))";
    CMEQ: Int, 2 => "lanes(n, -(x == y))";
    CMGT: Int, 2 => "lanes(n, -(sx(x, n) > sx(y, n)))";
    CMHI: Int, 2 => "lanes(n, -ult(y, x))";
    USHL: Int, 2 => "lanes(n, by_signed_count(x, y, x >>> -sx(y, 8)))";
    SSHL: Int, 2 => "lanes(n, by_signed_count(x, y, sx(x, n) >> -sx(y, 8)))";
    ADDP: Int, 2 => "lanes(n, of_both(n, 2 * i) + of_both(n, 2 * i + 1))";
    UMAXP: Int, 2 => "need(n < 64); lanes(n, umax(of_both(n, 2 * i), of_both(n, 2 * i + 1)))";
    UZP1: Int, 2 => "lanes(n, of_both(n, 2 * i))";
    ZIP1: Int, 2 => "lanes(n, lane(if(i & 1, b, a), n, i / 2))";
    SHL: Left, 1 => "need(the_number < n); lanes(n, x << the_number)";
    USHR: Right, 1 => "need(ult(the_number - 1, n)); lanes(n, x >>> the_number)";
    SSHR: Right, 1 => "need(ult(the_number - 1, n)); lanes(n, sx(x, n) >> the_number)";
    UXTL: Extend, 1 => "lanes(2 * n, lane(a, n, i))";
    UXTL2: Extend, 1 => "lanes(2 * n, lane(a, n, i + 64 / n))";
    SXTL: Extend, 1 => "lanes(2 * n, sx(lane(a, n, i), n))";
    SXTL2: Extend, 1 => "lanes(2 * n, sx(lane(a, n, i + 64 / n), n))";
    SMULL: Long, 2 => "lanes(2 * n, sx(lane(a, n, i), n) * sx(lane(b, n, i), n))";
    SMULL2: Long, 2 => "k = 64 / n; lanes(2 * n, sx(lane(a, n, i + k), n) * sx(lane(b, n, i + k), n))";
    UMULL: Long, 2 => "lanes(2 * n, lane(a, n, i) * lane(b, n, i))";
    UADDLP: Pairs, 1 => "lanes(2 * n, zx(x, n) + x >>> n)";
    XTN: Narrow, 1 => "lanes(n / 2, if(i < 128 / n, lane(a, n, i), 0))";
    SQXTN: Narrow, 1 => "lanes(n / 2, if(i < 128 / n, clamp_signed(sx(lane(a, n, i), n), n / 2), 0))";
    FADD: Float, 2 => "lanes(n, fadd(n, x, y))";
    FSUB: Float, 2 => "lanes(n, fsub(n, x, y))";
    FMUL: Float, 2 => "lanes(n, fmul(n, x, y))";
    FDIV: Float, 2 => "lanes(n, fdiv(n, x, y))";
    FMAX: Float, 2 => "lanes(n, fmax(n, x, y))";
    FMIN: Float, 2 => "lanes(n, fmin(n, x, y))";
    FMLA: Float, 2 => "lanes(n, fma(n, y, z, x))";
    FCMEQ: Float, 2 => "lanes(n, -feq(n, x, y))";
    FCMGE: Float, 2 => "lanes(n, -fle(n, y, x))";
    FCMGT: Float, 2 => "lanes(n, -flt(n, y, x))";
    FSQRT: Float, 1 => "lanes(n, fsqrt(n, x))";
    FRINTN: Float, 1 => "lanes(n, fround(n, x, TO_EVEN))";
    FRINTM: Float, 1 => "lanes(n, fround(n, x, DOWN))";
    FRINTP: Float, 1 => "lanes(n, fround(n, x, UP))";
    FRINTZ: Float, 1 => "lanes(n, fround(n, x, TO_ZERO))";
    SCVTF: Float, 1 => "lanes(n, from_signed(n, sx(x, n)))";
    FCVTZS: Float, 1 => "lanes(n, to_signed(n, n, x))";
    FCVTL: FloatLong, 1 => "lanes(64, convert(32, 64, lane(a, 32, i)))";
    FCVTN: FloatNarrow, 1 => "lanes(32, if(i < 2, convert(64, 32, lane(a, 64, i)), 0))";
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
    let define = |&(instruction, name, shape, sources): &(Instruction, &'static str, Shape, usize)| {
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
fn sources(inst: &Inst) -> impl DoubleEndedIterator<Item = Reg> + ExactSizeIterator {
    let count = ROWS[Choice::unpack(inst.imm).instruction as usize].3;
    inst.operands[inst.operands.len() - count..].iter().map(|operand| operand.reg())
}

/// The vector register that holds a float register, with an arrangement or none.
pub(crate) fn vector(reg: Reg, lanes: &'static str) -> Modified {
    Modified { register: Register { class: 'V', ..register(reg) }, suffix: lanes, operation: None }
}

/// In the manner of Go's assembler, which does not know all of these.
pub(crate) fn write(inst: &Inst, out: &mut Lines) {
    let Choice { instruction, lane, number } = Choice::unpack(inst.imm);
    let (_, name, shape, _) = ROWS[instruction as usize];
    let whole = |lane: u32| ["B16", "H8", "S4", "D2"][lane.ilog2() as usize];
    let half = |lane: u32| ["B8", "H4", "S2"][lane.ilog2() as usize];
    let (from, to) = match shape {
        Shape::Bytes | Shape::Table | Shape::Extract | Shape::Zero => (whole(1), whole(1)),
        Shape::Extend | Shape::Long if !name.ends_with('2') => (half(lane), whole(2 * lane)),
        Shape::Extend | Shape::Long | Shape::Pairs => (whole(lane), whole(2 * lane)),
        Shape::Narrow => (whole(lane), half(lane / 2)),
        Shape::FloatLong => (half(4), whole(8)),
        Shape::FloatNarrow => (whole(8), half(4)),
        _ => (whole(lane), whole(lane)),
    };
    let source = |(index, reg)| match shape {
        Shape::FromInteger => register(reg).into(),
        Shape::FromLane => Modified { operation: Some(("[", 0)), ..vector(reg, &from[..1]) }.into(),
        Shape::Table if index == 0 => Operand::List(vec![vector(reg, from)]),
        _ => vector(reg, from).into(),
    };
    let constant = matches!(shape, Shape::Left | Shape::Right | Shape::Extract | Shape::Zero).then_some(number.into());
    let operands = constant.map(Operand::Integer).into_iter().chain(sources(inst).enumerate().rev().map(source));
    out.put_from(&joined(["V", name]), operands.chain([vector(inst.results[0], to).into()]), Reg::NONE);
}
