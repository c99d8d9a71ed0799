//! What each pure generic operation computes: the one definition that constant folding and the interpreter share.

use crate::{Function, Op, Ty, ValueId};

/// The result of `op`, of type `ty`, whose first operand has type `from`. Numbers are spelled as by
/// [`Ty::normalize`]. `None` if the operation is not pure arithmetic, or is not defined on these operands.
pub fn evaluate(op: Op, ty: Ty, from: Ty, args: &[i64]) -> Option<i64> {
    let arg = |index: usize| args.get(index).copied().unwrap_or(0);
    let (x, y, z) = (arg(0), arg(1), arg(2));
    let bits = if from.is_float() { on_floats(op, ty, from, [x, y, z]) } else { on_integers(op, ty, from, [x, y, z]) };
    bits.map(|bits| ty.normalize(bits))
}

/// The constant that `value` equals, if all its operands are constants and every target would agree.
pub fn fold(func: &Function, value: ValueId) -> Option<i64> {
    let (op, ty, count) = (func[value].op, func[value].ty, func[value].args.len());
    let mut args = [0; 3];
    for (index, slot) in args.get_mut(..count)?.iter_mut().enumerate() {
        *slot = func[func.arg(value, index)].constant()?;
    }
    let result = evaluate(op, ty, func[func.resolve(*func[value].args.first()?)].ty, &args)?;
    // Targets differ in which NaN arithmetic gives.
    let only_moves_bits = matches!(op, Op::Bitcast | Op::FNeg | Op::FAbs | Op::FCopySign | Op::FRounded);
    (!ty.is_float() || only_moves_bits || !to_float(ty, result).is_nan()).then_some(result)
}

fn on_integers(op: Op, ty: Ty, from: Ty, [x, y, z]: [i64; 3]) -> Option<i64> {
    let (ux, uy, width) = (from.unsigned(x), from.unsigned(y), from.bits());
    let count = (y as u64).min(u64::from(width)) as u32;
    let carry = || matches!(z, 0 | 1).then_some(i128::from(z));
    let wide = || (ux < z as u64).then(|| u128::from(ux) << 64 | u128::from(uy));
    Some(match op {
        Op::Add | Op::AddPtr => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul | Op::MulLow => x.wrapping_mul(y),
        Op::Neg => x.wrapping_neg(),
        Op::SDiv | Op::SRem if y == 0 => return None,
        Op::SDiv => x.wrapping_div(y),
        Op::SRem => x.wrapping_rem(y),
        Op::NatDiv | Op::NatRem if x < 0 || y < 0 => return None,
        Op::UDiv | Op::NatDiv => ux.checked_div(uy)? as i64,
        Op::URem | Op::NatRem => ux.checked_rem(uy)? as i64,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::ShlBounded | Op::UShrBounded | Op::SShrBounded if count == width => return None,
        Op::Shl | Op::ShlBounded => x.unbounded_shl(count),
        Op::UShr | Op::UShrBounded => ux.unbounded_shr(count) as i64,
        Op::SShr | Op::SShrBounded => x.unbounded_shr(count),
        Op::Rotl => {
            let count = y as u32 % width;
            (ux << count | ux.unbounded_shr(width - count)) as i64
        }
        Op::UMulHigh => ((u128::from(ux) * u128::from(uy)) >> width) as i64,
        Op::SMulHigh => ((i128::from(x) * i128::from(y)) >> width) as i64,
        Op::UMulOverflows => i64::from((u128::from(ux) * u128::from(uy)) >> width != 0),
        Op::UAverage => (ux.checked_sub(uy)? / 2 + uy) as i64,
        Op::AddCarry => (i128::from(ux) + i128::from(uy) + carry()?) as i64,
        Op::CarryOut => ((i128::from(ux) + i128::from(uy) + carry()?) >> 64) as i64,
        Op::SubBorrow => (i128::from(ux) - i128::from(uy) - carry()?) as i64,
        Op::BorrowOut => i64::from(i128::from(ux) - i128::from(uy) - carry()? < 0),
        Op::WideDiv => (wide()? / u128::from(z as u64)) as i64,
        Op::WideRem => (wide()? % u128::from(z as u64)) as i64,
        Op::TrailingZerosNonZero if x == 0 => return None,
        Op::TrailingZeros | Op::TrailingZerosNonZero => i64::from(ux.trailing_zeros().min(width)),
        Op::BitLen => i64::from(64 - ux.leading_zeros()),
        Op::PopCount => i64::from(ux.count_ones()),
        Op::ByteSwap => (ux.swap_bytes() >> (64 - width)) as i64,
        Op::BitReverse => (ux.reverse_bits() >> (64 - width)) as i64,
        Op::ZExt => ux as i64,
        Op::SExt | Op::Trunc | Op::Bitcast => x,
        // Straight to 32 bits: rounding twice can give another answer.
        Op::SIntToFloat if ty == Ty::F32 => i64::from((x as f32).to_bits()),
        Op::UIntToFloat if ty == Ty::F32 => i64::from((ux as f32).to_bits()),
        Op::SIntToFloat => from_float(ty, x as f64),
        Op::UIntToFloat => from_float(ty, ux as f64),
        Op::Eq => i64::from(x == y),
        Op::Ne => i64::from(x != y),
        Op::SLt => i64::from(x < y),
        Op::SLe => i64::from(x <= y),
        Op::ULt => i64::from(ux < uy),
        Op::ULe => i64::from(ux <= uy),
        Op::Select if x != 0 => y,
        Op::Select => z,
        _ => return None,
    })
}

fn on_floats(op: Op, ty: Ty, from: Ty, bits: [i64; 3]) -> Option<i64> {
    let [x, y, z] = bits.map(|bits| to_float(from, bits));
    let sign = 1 << (from.bits() - 1);
    let limit = 2f64.powi(ty.bits() as i32 - 1);
    // An `F32` result is rounded twice, which is harmless for all of these but the fused operation.
    let result = match op {
        Op::Bitcast | Op::FRounded => return Some(bits[0]),
        Op::FNeg => return Some(bits[0] ^ sign),
        Op::FAbs => return Some(bits[0] & !sign),
        Op::FCopySign => return Some(bits[0] & !sign | bits[1] & sign),
        Op::FloatToSInt => return (-limit..limit).contains(&x.trunc()).then_some(x as i64),
        Op::FloatToUInt => return (0.0..2.0 * limit).contains(&x.trunc()).then_some(x as u64 as i64),
        Op::FEq => return Some(i64::from(x == y)),
        Op::FNe => return Some(i64::from(x != y)),
        Op::FLt => return Some(i64::from(x < y)),
        Op::FLe => return Some(i64::from(x <= y)),
        Op::FloatToFloat => x,
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FSqrt => x.sqrt(),
        Op::FFloor => x.floor(),
        Op::FCeil => x.ceil(),
        Op::FTrunc => x.trunc(),
        Op::FRound => x.round(),
        Op::FRoundEven => x.round_ties_even(),
        Op::FMulAdd if ty == Ty::F32 => f64::from((x as f32).mul_add(y as f32, z as f32)),
        Op::FMulAdd => x.mul_add(y, z),
        Op::FMin | Op::FMax if x.is_nan() || y.is_nan() => f64::NAN,
        Op::FMin => std::cmp::min_by(x, y, f64::total_cmp),
        Op::FMax => std::cmp::max_by(x, y, f64::total_cmp),
        _ => return None,
    };
    Some(from_float(ty, result))
}

pub(crate) fn to_float(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits as u64) }
}

pub(crate) fn from_float(ty: Ty, value: f64) -> i64 {
    if ty == Ty::F32 { i64::from((value as f32).to_bits()) } else { value.to_bits() as i64 }
}
