//! What each vector operation computes, mostly as a scalar operation on every lane.

use crate::{Op, Ty, evaluate};

/// The result of `op`, of type `ty`. Every number and vector is its bytes, lowest first. `None` if the operation is
/// not defined on these operands.
pub(crate) fn evaluate_vector(op: Op, ty: Ty, imm: i64, args: &[Vec<u8>]) -> Option<Vec<u8>> {
    let size = ty.size() as usize;
    let [x, y, z] = [0, 1, 2].map(|index| args.get(index).map_or(&[][..], Vec::as_slice));
    let is_mask = |bytes: &[u8]| bytes.iter().all(|&byte| matches!(byte, 0 | 255));
    let int = || Ty::int_of_size(imm as u64);
    let half = || Ty::int_of_size(imm as u64 / 2);
    let mut result = match op {
        Op::VSplat => x.repeat(size / x.len()),
        Op::VFirst | Op::VLower => x.to_vec(),
        Op::VAny => vec![is_mask(x).then(|| x.contains(&255))?.into()],
        Op::VUpper => [&x[x.len() / 2..], x].concat(),
        Op::VJoin => [&x[..size / 2], &y[..size / 2]].concat(),
        Op::VShuffle => {
            let pick = |(at, &index): (usize, &u8)| (index < 16).then(|| x[at / 16 * 16 + usize::from(index)]);
            y.iter().enumerate().map(pick).collect::<Option<_>>()?
        }
        Op::VZipLow | Op::VZipHigh => {
            let (start, lane) = (if op == Op::VZipLow { 0 } else { 8 }, int()?.size() as usize);
            x[start..].chunks(lane).zip(y[start..].chunks(lane)).flat_map(|(x, y)| [x, y].concat()).collect()
        }
        Op::VSelect => is_mask(x).then(|| (0..size).map(|at| x[at] & y[at] | !x[at] & z[at]).collect())?,
        Op::VSumBytes => {
            x.chunks(8).flat_map(|group| group.iter().map(|&byte| u64::from(byte)).sum::<u64>().to_le_bytes()).collect()
        }
        Op::VDotPairs => {
            let products: Vec<i64> = lanes(x, Ty::I16).zip(lanes(y, Ty::I16)).map(|(x, y)| x * y).collect();
            join(products.chunks(2).map(|pair| Some(pair[0] + pair[1])), Ty::I32)?
        }
        Op::VZExt | Op::VSExt => {
            let scalar = if op == Op::VZExt { Op::ZExt } else { Op::SExt };
            convert(scalar, &x[..size / 2], int()?, Ty::int_of_size(2 * imm as u64)?)?
        }
        Op::VFloatToDouble => convert(Op::FloatToFloat, &x[..size / 2], Ty::F32, Ty::F64)?,
        Op::VSIntToDouble => convert(Op::SIntToFloat, &x[..size / 2], Ty::I32, Ty::F64)?,
        Op::VDoubleToFloat => convert(Op::FloatToFloat, x, Ty::F64, Ty::F32)?,
        Op::VDoubleToSInt => convert(Op::FloatToSInt, x, Ty::F64, Ty::I32)?,
        Op::VSIntToFloat => convert(Op::SIntToFloat, x, int()?, float(imm)?)?,
        Op::VFloatToSInt => convert(Op::FloatToSInt, x, float(imm)?, int()?)?,
        Op::VTrunc => convert(Op::Trunc, &[x, y].concat(), int()?, half()?)?,
        Op::VPackSigned | Op::VPackUnsigned => {
            let (from, to) = (int()?, half()?);
            join(lanes(&[x, y].concat(), from).map(|lane| Some(saturate(lane.into(), to, op == Op::VPackSigned))), to)?
        }
        Op::VShl | Op::VUShr | Op::VSShr => {
            let scalar = [Op::ShlBounded, Op::UShrBounded, Op::SShrBounded][op.index() - Op::VShl.index()];
            let (lane, count) = (int()?, lanes(y, Ty::I64).next()?);
            join(lanes(x, lane).map(|x| evaluate(scalar, lane, lane, &[x, count])), lane)?
        }
        _ => {
            let lane = match op {
                Op::VAnd | Op::VOr | Op::VXor | Op::VAndNot | Op::VPopCount => Ty::I8,
                Op::VMulHalves => Ty::I64,
                _ if op >= Op::VFAdd => float(imm)?,
                _ => int()?,
            };
            let padded = |bytes| lanes(bytes, lane).chain(std::iter::repeat(0));
            let operands = lanes(x, lane).zip(padded(y)).zip(padded(z));
            join(operands.map(|((x, y), z)| on_lane(op, lane, [x, y, z])), lane)?
        }
    };
    result.resize(size, 0);
    Some(result)
}

fn on_lane(op: Op, ty: Ty, [x, y, z]: [i64; 3]) -> Option<i64> {
    let scalar = |op| evaluate(op, ty, ty, &[x, y, z]);
    let holds = |op, x, y| evaluate(op, Ty::Bool, ty, &[x, y]);
    let first_if = |op, a, b| Some(if holds(op, a, b)? != 0 { x } else { y });
    let (signed, unsigned) = (i128::from, |bits| i128::from(ty.unsigned(bits)));
    match op {
        Op::VAnd => Some(x & y),
        Op::VOr => Some(x | y),
        Op::VXor => Some(x ^ y),
        Op::VAndNot => Some(x & !y),
        Op::VAdd => scalar(Op::Add),
        Op::VSub => scalar(Op::Sub),
        Op::VMul => scalar(Op::Mul),
        Op::VMulHalves => Some((Ty::I32.unsigned(x) * Ty::I32.unsigned(y)) as i64),
        Op::VSAddSat => Some(saturate(signed(x) + signed(y), ty, true)),
        Op::VUAddSat => Some(saturate(unsigned(x) + unsigned(y), ty, false)),
        Op::VSSubSat => Some(saturate(signed(x) - signed(y), ty, true)),
        Op::VUSubSat => Some(saturate(unsigned(x) - unsigned(y), ty, false)),
        Op::VSMin => first_if(Op::SLt, x, y),
        Op::VSMax => first_if(Op::SLt, y, x),
        Op::VUMin => first_if(Op::ULt, x, y),
        Op::VUMax => first_if(Op::ULt, y, x),
        Op::VPopCount => scalar(Op::PopCount),
        Op::VEq => Some(-holds(Op::Eq, x, y)?),
        Op::VSGt => Some(-holds(Op::SLt, y, x)?),
        Op::VUGt => Some(-holds(Op::ULt, y, x)?),
        Op::VFAdd => scalar(Op::FAdd),
        Op::VFSub => scalar(Op::FSub),
        Op::VFMul => scalar(Op::FMul),
        Op::VFDiv => scalar(Op::FDiv),
        Op::VFMulAdd => scalar(Op::FMulAdd),
        Op::VFMin => scalar(Op::FMin),
        Op::VFMax => scalar(Op::FMax),
        Op::VFLesser => first_if(Op::FLt, x, y),
        Op::VFSqrt => scalar(Op::FSqrt),
        Op::VFFloor => scalar(Op::FFloor),
        Op::VFCeil => scalar(Op::FCeil),
        Op::VFTrunc => scalar(Op::FTrunc),
        Op::VFRoundEven => scalar(Op::FRoundEven),
        Op::VFEq => Some(-holds(Op::FEq, x, y)?),
        Op::VFLt => Some(-holds(Op::FLt, x, y)?),
        Op::VFLe => Some(-holds(Op::FLe, x, y)?),
        _ => None,
    }
}

fn float(size: i64) -> Option<Ty> {
    [Ty::F32, Ty::F64].into_iter().find(|ty| i64::from(ty.size()) == size)
}

fn saturate(number: i128, ty: Ty, is_signed: bool) -> i64 {
    let all = i128::from(ty.mask());
    (if is_signed { number.clamp(-(all >> 1) - 1, all >> 1) } else { number.clamp(0, all) }) as i64
}

pub(crate) fn lanes(bytes: &[u8], ty: Ty) -> impl Iterator<Item = i64> {
    let number = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
    bytes.chunks(ty.size() as usize).map(move |lane| ty.normalize(number(lane)))
}

fn join(lanes: impl Iterator<Item = Option<i64>>, ty: Ty) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for lane in lanes {
        bytes.extend_from_slice(&lane?.to_le_bytes()[..ty.size() as usize]);
    }
    Some(bytes)
}

fn convert(op: Op, bytes: &[u8], from: Ty, to: Ty) -> Option<Vec<u8>> {
    join(lanes(bytes, from).map(|lane| evaluate(op, to, from, &[lane])), to)
}
