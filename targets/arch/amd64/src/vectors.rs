//! Which instruction does each vector operation at each level, and how a selected one is emitted.
//!
//! Selected operations differ only in their operands. The instruction itself is in `imm`, as a [`Choice`].

use ingot_ssa::{Op, Site, Ty, VectorUnit, Vocabulary};
use ingot_targets::{Emit, Inst, Operand};

use crate::emit::Emitter;
use crate::packed::{self, *};
use crate::regs::{G, MACHINE, SP};
use crate::{Amd64, table, x86};

/// An instruction, with its constant operand if it has one.
#[derive(Clone, Copy)]
struct Choice(Op, Option<u8>);

impl Choice {
    const HAS_BYTE: i64 = 1 << 16;
    const BYTE_SHIFT: u32 = 24;

    fn pack(self) -> i64 {
        i64::from(self.0.0) | self.1.map_or(0, Self::byte)
    }

    fn byte(byte: u8) -> i64 {
        Self::HAS_BYTE | i64::from(byte) << Self::BYTE_SHIFT
    }

    fn unpack(imm: i64) -> Self {
        Self(Op(imm as u16), (imm & Self::HAS_BYTE != 0).then_some((imm >> Self::BYTE_SHIFT) as u8))
    }
}

/// The instruction for an operation on lanes of this size. A shift's takes its count from a register.
fn choose(op: Op, lane: u32, level: u8) -> Option<Choice> {
    const NONE: Op = Op(0);
    let since = |first: u8, op: Op| if level >= first { op } else { NONE };
    let float = |single, double| [NONE, NONE, single, double];
    let by_lane = match op {
        Op::VSplat => [PBROADCASTB, PBROADCASTW, PBROADCASTD, PBROADCASTQ],
        Op::VShuffle => [since(2, PSHUFB); 4],
        Op::VZipLow => [PUNPCKLBW, PUNPCKLWD, PUNPCKLDQ, NONE].map(|op| if level < 3 { op } else { NONE }),
        Op::VZipHigh => [PUNPCKHBW, PUNPCKHWD, PUNPCKHDQ, NONE].map(|op| if level < 3 { op } else { NONE }),
        Op::VAnd => [PAND; 4],
        Op::VOr => [POR; 4],
        Op::VXor => [PXOR; 4],
        Op::VAndNot => [PANDN; 4],
        Op::VSelect => [since(3, PBLENDVB); 4],
        Op::VAdd => [PADDB, PADDW, PADDD, PADDQ],
        Op::VSub => [PSUBB, PSUBW, PSUBD, PSUBQ],
        Op::VMul => [NONE, PMULLW, since(2, PMULLD), NONE],
        Op::VMulHalves => [PMULUDQ; 4],
        Op::VSAddSat => [PADDSB, PADDSW, NONE, NONE],
        Op::VUAddSat => [PADDUSB, PADDUSW, NONE, NONE],
        Op::VSSubSat => [PSUBSB, PSUBSW, NONE, NONE],
        Op::VUSubSat => [PSUBUSB, PSUBUSW, NONE, NONE],
        Op::VSMin => [since(2, PMINSB), PMINSW, since(2, PMINSD), NONE],
        Op::VSMax => [since(2, PMAXSB), PMAXSW, since(2, PMAXSD), NONE],
        Op::VUMin => [PMINUB, since(2, PMINUW), since(2, PMINUD), NONE],
        Op::VUMax => [PMAXUB, since(2, PMAXUW), since(2, PMAXUD), NONE],
        Op::VShl => [NONE, PSLLW, PSLLD, PSLLQ],
        Op::VUShr => [NONE, PSRLW, PSRLD, PSRLQ],
        Op::VSShr => [NONE, PSRAW, PSRAD, NONE],
        Op::VEq => [PCMPEQB, PCMPEQW, PCMPEQD, since(2, PCMPEQQ)],
        Op::VSGt => [PCMPGTB, PCMPGTW, PCMPGTD, since(2, PCMPGTQ)],
        Op::VZExt => [PMOVZXBW, PMOVZXWD, PMOVZXDQ, NONE].map(|op| since(2, op)),
        Op::VSExt => [PMOVSXBW, PMOVSXWD, PMOVSXDQ, NONE].map(|op| since(2, op)),
        Op::VTrunc => [NONE, NONE, NONE, SHUFPS],
        Op::VPackSigned => [NONE, PACKSSWB, PACKSSDW, NONE],
        Op::VPackUnsigned => [NONE, PACKUSWB, since(2, PACKUSDW), NONE],
        Op::VSumBytes => [PSADBW; 4],
        Op::VDotPairs => [PMADDWD; 4],
        Op::VFAdd => float(ADDPS, ADDPD),
        Op::VFSub => float(SUBPS, SUBPD),
        Op::VFMul => float(MULPS, MULPD),
        Op::VFDiv => float(DIVPS, DIVPD),
        Op::VFMulAdd => float(since(3, FMADD231PS), since(3, FMADD231PD)),
        Op::VFLesser => float(MINPS, MINPD),
        Op::VFSqrt => float(SQRTPS, SQRTPD),
        Op::VFFloor | Op::VFCeil | Op::VFTrunc | Op::VFRoundEven => float(since(2, ROUNDPS), since(2, ROUNDPD)),
        Op::VFEq | Op::VFLt | Op::VFLe => float(CMPPS, CMPPD),
        Op::VSIntToFloat => float(CVTDQ2PS, NONE),
        Op::VFloatToSInt => float(CVTTPS2DQ, NONE),
        Op::VFloatToDouble => [CVTPS2PD; 4],
        Op::VSIntToDouble => [CVTDQ2PD; 4],
        Op::VDoubleToFloat => [CVTPD2PS; 4],
        Op::VDoubleToSInt => [CVTTPD2DQ; 4],
        Op::VStoreIf => [NONE, NONE, since(3, PMASKMOVD), since(3, PMASKMOVQ)],
        _ => return None,
    };
    let byte = match op {
        // The even lanes of both operands.
        Op::VTrunc => Some(0x88),
        Op::VFEq | Op::VFRoundEven => Some(0),
        Op::VFLt | Op::VFFloor => Some(1),
        Op::VFLe | Op::VFCeil => Some(2),
        Op::VFTrunc => Some(3),
        _ => None,
    };
    by_lane.get(lane.max(1).ilog2() as usize).filter(|&&row| row != NONE).map(|&row| Choice(row, byte))
}

impl VectorUnit for Amd64 {
    fn widest(&self) -> Ty {
        if self.level >= 3 { Ty::V256 } else { Ty::V128 }
    }

    fn has(&self, op: Op, lane: u32) -> bool {
        matches!(op, Op::VFirst | Op::VAny | Op::VUpper | Op::VJoin)
            || op == Op::VLower && self.level >= 3
            || choose(op, lane, self.level).is_some()
    }

    fn fused_operands(&self, op: Op) -> &'static [usize] {
        if op == Op::FAdd && self.level >= 3 { &[0, 1] } else { &[] }
    }

    /// Recent processors add in two cycles, and take four with a product.
    fn fusing_delays_sums(&self) -> bool {
        self.level >= 3
    }
}

pub(crate) fn extend(vocabulary: &mut Vocabulary, level: u8) {
    let named = [MOVQ, PMOVMSKB, PSHUFD, PERMQ, EXTRACTI128, INSERTI128, PUNPCKLBW, PUNPCKLWD, PUNPCKLQDQ];
    for (op, row) in named.into_iter().filter_map(|op| Some((op, packed::row(op)?))) {
        vocabulary.constant(row.name, Choice(op, None).pack());
    }
    vocabulary.constant("MOVQ_STORE", Choice(MOVQ_STORE, None).pack());
    vocabulary.helper("byte", |byte: i64| Choice::byte(byte as u8));
    vocabulary.helper("by_constant", |shift: i64| {
        let words = [(PSLLW, PSLLW_BY), (PSRLW, PSRLW_BY), (PSRAW, PSRAW_BY)];
        let others = [(PSLLD, PSLLD_BY), (PSRLD, PSRLD_BY), (PSRAD, PSRAD_BY), (PSLLQ, PSLLQ_BY), (PSRLQ, PSRLQ_BY)];
        let found = words.into_iter().chain(others).find(|forms| i64::from(forms.0.0) == shift);
        found.map_or(-1, |forms| Choice(forms.1, None).pack())
    });
    // For the root of the match. Negative if there is none.
    vocabulary.site_helper("instruction", move |site: &Site| {
        let root = &site.func[site.root];
        choose(root.op, root.imm as u32, level).map_or(-1, Choice::pack)
    });
}

/// Each instruction's definition, after what its encoding asks of the row that chooses it.
pub(crate) fn definitions(level: u8) -> Vec<(i64, &'static str, String)> {
    let define = |(op, row): (u16, &Row)| {
        let operands = match row.shape {
            _ if matches!(Op(op), FMADD231PS | FMADD231PD) => "operands == 3 && is_tied",
            Shape::Blend | Shape::StoreIf => "operands == 3 && !is_tied",
            Shape::Binary | Shape::WithHalf => "operands == 2 && is_tied != v3",
            Shape::Shift => "operands == 1 && is_tied != v3",
            _ => "operands == 1 && !is_tied",
        };
        let (is_there, has_byte) = (level >= row.level, row.has_byte);
        let text = format!("need({is_there}); need({operands}); need(has_byte == {has_byte}); {}", row.definition);
        (op.into(), row.name, text)
    };
    (FIRST..).zip(ROWS).filter(|(_, row)| !row.definition.is_empty()).map(define).collect()
}

pub(crate) fn expand(asm: &mut Emitter, inst: &Inst, has_avx: bool) {
    let width = if [inst.ty, inst.from].contains(&Ty::V256) { Ty::V256 } else { Ty::V128 };
    let to = Operand::Reg(inst.results[0]);
    let mut emit = |op, width, operands: &[Operand]| {
        asm.inst(Inst::new(op, width, operands).with_imm(if has_avx { VEX } else { 0 }));
    };
    match inst.op {
        table::CMPguard => asm.two(x86::CMP, Ty::I64, SP, MACHINE.at(G, ingot_targets::STACK_GUARD)),
        table::VZEROUPPER => emit(ZEROUPPER, Ty::V128, &[]),
        table::AVXstoreIf => emit(Choice::unpack(inst.imm).0, width, &[1, 2, 0].map(|index| inst.operands[index])),
        // Under VEX this clears the upper half too.
        table::PackedZero => emit(PXOR, Ty::V128, &[to; 3][..2 + usize::from(has_avx)]),
        _ => {
            let Choice(op, byte) = Choice::unpack(inst.imm);
            let mut operands: Vec<Operand> = byte.map(|byte| i64::from(byte).into()).into_iter().collect();
            let is_tied = MACHINE.def(inst.op).is_some_and(|def| def.traits.contains(table::TIED));
            operands.extend(inst.operands[usize::from(is_tied)..].iter().rev().copied());
            operands.push(to);
            emit(op, width, &operands);
        }
    }
}
