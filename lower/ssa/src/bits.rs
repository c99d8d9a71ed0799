//! Which bits of a value are surely zero, judged from the few operations above it.

use crate::{Function, Op, Ty, ValueId};

/// A mask of the bits of `value`, within its width, that are zero whenever it is computed.
pub fn known_zeros(func: &Function, value: ValueId) -> u64 {
    let value = func.resolve(value);
    !possible_ones(func, value, 5) & func[value].ty.mask()
}

fn possible_ones(func: &Function, id: ValueId, depth: u32) -> u64 {
    let value = &func[id];
    let all = if value.ty == Ty::Bool { 1 } else { value.ty.mask() };
    if depth == 0 {
        return value.constant().map_or(all, |bits| bits as u64 & all);
    }
    let ones = |index| possible_ones(func, func.arg(id, index), depth - 1);
    let operand = |index| &func[func.arg(id, index)];
    let count = || operand(1).constant().and_then(|count| u32::try_from(count).ok());
    let up_to = |most: u64| u64::MAX.unbounded_shr(most.leading_zeros());
    let from_bit = |lowest: u32| u64::MAX.unbounded_shl(lowest);
    let sign = |ty: Ty| ty.mask() ^ ty.mask() >> 1;
    let ones = match value.op {
        Op::Const => value.imm as u64,
        Op::And => ones(0) & ones(1),
        Op::Or | Op::Xor => ones(0) | ones(1),
        Op::Select => ones(1) | ones(2),
        Op::ZExt | Op::Trunc => ones(0),
        Op::SExt => match ones(0) {
            low if low & sign(operand(0).ty) == 0 => low,
            low => low | !operand(0).ty.mask(),
        },
        Op::Add => {
            let (x, y) = (ones(0), ones(1));
            up_to(x.saturating_add(y)) & from_bit((x | y).trailing_zeros())
        }
        Op::Mul => {
            let (x, y) = (ones(0), ones(1));
            up_to(x.saturating_mul(y)) & from_bit(x.trailing_zeros() + y.trailing_zeros())
        }
        Op::Shl | Op::ShlBounded => match count() {
            Some(count) => ones(0).unbounded_shl(count),
            None => from_bit(ones(0).trailing_zeros()),
        },
        Op::UShr | Op::UShrBounded | Op::SShr | Op::SShrBounded => match ones(0) {
            x if matches!(value.op, Op::SShr | Op::SShrBounded) && x & sign(value.ty) != 0 => all,
            x => count().map_or(up_to(x), |count| x.unbounded_shr(count)),
        },
        Op::UDiv | Op::NatDiv => up_to(ones(0)),
        Op::URem | Op::NatRem => up_to(ones(0).min(ones(1).saturating_sub(1))),
        Op::CarryOut | Op::BorrowOut => 1,
        Op::TrailingZerosNonZero => u64::from(operand(0).ty.bits() - 1),
        Op::TrailingZeros | Op::BitLen | Op::PopCount => up_to(u64::from(operand(0).ty.bits())),
        _ => all,
    };
    ones & all
}
