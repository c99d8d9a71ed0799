//! Bounds on an integer, read both with and without a sign, and how operations carry them.

use ingot_ssa::{Op, Ty};

/// Never empty. All four bounds are inclusive.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Interval {
    pub min: i64,
    pub max: i64,
    pub umin: u64,
    pub umax: u64,
}

impl Interval {
    pub(super) fn of(ty: Ty) -> Self {
        match ty {
            Ty::Bool => Self::natural(0, 1),
            _ => {
                let max = (ty.mask() >> 1) as i64;
                Self { min: !max, max, umin: 0, umax: ty.mask() }
            }
        }
    }

    pub(super) fn constant(ty: Ty, bits: i64) -> Self {
        Self { min: bits, max: bits, umin: ty.unsigned(bits), umax: ty.unsigned(bits) }
    }

    fn natural(min: u32, max: u32) -> Self {
        Self { min: min.into(), max: max.into(), umin: min.into(), umax: max.into() }
    }

    pub(super) fn only(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub(super) fn signed(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub(super) fn unsigned(self) -> (i128, i128) {
        (self.umin.into(), self.umax.into())
    }

    /// The part within these signed bounds.
    pub(super) fn clip(self, ty: Ty, min: i128, max: i128) -> Self {
        let (min, max) = (min.max(self.min.into()), max.min(self.max.into()));
        if min > max { self } else { self.meet(ty, Self { min: min as i64, max: max as i64, ..self }) }
    }

    /// The part within these unsigned bounds.
    pub(super) fn clip_unsigned(self, ty: Ty, min: i128, max: i128) -> Self {
        let (min, max) = (min.max(self.umin.into()), max.min(self.umax.into()));
        if min > max { self } else { self.meet(ty, Self { umin: min as u64, umax: max as u64, ..self }) }
    }

    /// What the two have in common. If that is nothing, the code cannot run, and any answer will do.
    pub(super) fn meet(self, ty: Ty, other: Self) -> Self {
        let (mut min, mut max) = (self.min.max(other.min), self.max.min(other.max));
        let (mut umin, mut umax) = (self.umin.max(other.umin), self.umax.min(other.umax));
        // Within one half of the type's values, the two readings have the same order.
        if (min < 0) == (max < 0) {
            (umin, umax) = (umin.max(ty.unsigned(min)), umax.min(ty.unsigned(max)));
        }
        let (low, high) = (ty.normalize(umin as i64), ty.normalize(umax as i64));
        if (low < 0) == (high < 0) {
            (min, max) = (min.max(low), max.min(high));
        }
        if min > max || umin > umax { self } else { Self { min, max, umin, umax } }
    }

    pub(super) fn join(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { min, max, umin: self.umin.min(other.umin), umax: self.umax.max(other.umax) }
    }

    /// Without one value, if that is at an end.
    pub(super) fn without(self, ty: Ty, other: Self) -> Self {
        if other.only().is_none() {
            return self;
        }
        let trim = |(min, max): (i128, i128), at: i128| (min + i128::from(min == at), max - i128::from(max == at));
        let ((min, max), (umin, umax)) =
            (trim(self.signed(), other.min.into()), trim(self.unsigned(), other.umin.into()));
        self.clip(ty, min, max).clip_unsigned(ty, umin, umax)
    }

    pub(super) fn holds(self, min: i128, max: i128) -> bool {
        i128::from(self.min) <= min && max <= self.max.into()
    }

    /// The values of a type that exact results in these bounds wrap around to.
    fn wrapped(ty: Ty, (min, max): (i128, i128)) -> Self {
        let all = Self::of(ty);
        if max.checked_sub(min).is_none_or(|width| width > all.umax.into()) {
            return all;
        }
        let (low, high) = (Self::constant(ty, ty.normalize(min as i64)), Self::constant(ty, ty.normalize(max as i64)));
        all.clip(ty, low.min.into(), high.min.into()).clip_unsigned(ty, low.umin.into(), high.umin.into())
    }

    /// Bounds on the result of an integer operation of type `ty`, whose first operand has type `from`.
    pub(super) fn after(op: Op, ty: Ty, from: Ty, x: Self, y: Self) -> Self {
        let all = Self::of(ty);
        let wrapped = |bounds| Self::wrapped(ty, bounds);
        let each_reading = |apply: &dyn Fn((i128, i128), (i128, i128)) -> (i128, i128)| {
            wrapped(apply(x.signed(), y.signed())).meet(ty, wrapped(apply(x.unsigned(), y.unsigned())))
        };
        let unsigned = |min: u64, max: u64| all.clip_unsigned(ty, min.into(), max.into());
        let (least_shift, most_shift) = (y.umin.min(64) as u32, y.umax.min(64) as u32);
        match op {
            Op::Add => each_reading(&|x, y| (x.0 + y.0, x.1 + y.1)),
            Op::Sub => each_reading(&|x, y| (x.0 - y.1, x.1 - y.0)),
            Op::Neg => wrapped((-x.signed().1, -x.signed().0)),
            Op::Not if ty != Ty::Bool => wrapped((!x.signed().1, !x.signed().0)),
            Op::Mul => {
                let ((a, b), (c, d)) = (x.signed(), y.signed());
                wrapped(((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)))
            }
            Op::And => unsigned(0, x.umax.min(y.umax)),
            Op::Or | Op::Xor => {
                let most = u64::MAX.unbounded_shr((x.umax | y.umax).leading_zeros());
                unsigned(if op == Op::Or { x.umin.max(y.umin) } else { 0 }, most)
            }
            Op::Shl | Op::ShlBounded if most_shift < 63 => {
                wrapped((x.unsigned().0 << least_shift, x.unsigned().1 << most_shift))
            }
            Op::UShr | Op::UShrBounded => unsigned(x.umin.unbounded_shr(most_shift), x.umax.unbounded_shr(least_shift)),
            Op::SShr | Op::SShrBounded => {
                let (min, max) = x.signed();
                wrapped(((min >> least_shift).min(min >> most_shift), (max >> least_shift).max(max >> most_shift)))
            }
            Op::UDiv | Op::NatDiv => unsigned(x.umin / y.umax.max(1), x.umax / y.umin.max(1)),
            Op::URem | Op::NatRem => unsigned(0, x.umax.min(y.umax.saturating_sub(1))),
            Op::SDiv if y.min > 0 => wrapped(((x.min / y.min).min(0).into(), (x.max / y.min).max(0).into())),
            Op::SRem => {
                let most = (y.signed().0.abs().max(y.signed().1.abs()) - 1).max(0);
                wrapped((x.signed().0.clamp(-most, 0), x.signed().1.clamp(0, most)))
            }
            Op::ZExt => wrapped(x.unsigned()),
            Op::SExt => wrapped(x.signed()),
            Op::Trunc => each_reading(&|x, _| x),
            Op::CarryOut | Op::BorrowOut => Self::natural(0, 1),
            Op::BitLen => Self::natural(64 - x.umin.leading_zeros(), 64 - x.umax.leading_zeros()),
            Op::PopCount => Self::natural(u32::from(x.umin > 0), 64 - x.umax.leading_zeros()),
            Op::TrailingZeros if x.umin == 0 => Self::natural(0, from.bits()),
            Op::TrailingZeros | Op::TrailingZerosNonZero => Self::natural(0, x.umax.max(1).ilog2()),
            _ => all,
        }
    }
}
