//! Real numbers: exact fractions while they are small, and 512-bit floating point beyond that.

use std::cmp::Ordering;

use dashu_base::{BitTest, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

/// A numerator or denominator with more bits is rounded.
const EXACT_BITS: i64 = 4096;
const ROUNDED_BITS: i64 = 512;
/// gc's limit on a binary exponent.
const MAX_EXPONENT: i64 = i32::MAX as i64;

/// `ratio * 2^exponent`. The exponent is 0 unless the number is huge or tiny.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Real {
    ratio: RBig,
    exponent: i64,
}

fn bits(value: &IBig) -> i64 {
    value.unsigned_abs().bit_len() as i64
}

fn scale(ratio: &RBig, exponent: i64) -> RBig {
    let power = RBig::from(UBig::ONE << exponent.unsigned_abs() as usize);
    if exponent >= 0 { ratio * power } else { ratio / power }
}

impl From<IBig> for Real {
    fn from(value: IBig) -> Self {
        Real { ratio: value.into(), exponent: 0 }
    }
}

impl Real {
    pub(super) const ZERO: Real = Real { ratio: RBig::ZERO, exponent: 0 };

    fn new(mut ratio: RBig, mut exponent: i64) -> Real {
        let (above, below) = (bits(ratio.numerator()), ratio.denominator().bit_len() as i64);
        let magnitude = above - below + exponent;
        if ratio.is_zero() || magnitude < -MAX_EXPONENT {
            return Real::ZERO;
        }
        if above.max(below) > EXACT_BITS || magnitude.abs() > EXACT_BITS {
            let mantissa = scale(&ratio, ROUNDED_BITS - (above - below)).round();
            let zeros = mantissa.trailing_zeros().unwrap_or(0);
            (ratio, exponent) = ((mantissa >> zeros).into(), magnitude - ROUNDED_BITS + zeros as i64);
        }
        if exponent != 0 && magnitude.abs() <= EXACT_BITS {
            (ratio, exponent) = (scale(&ratio, exponent), 0);
        }
        Real { ratio, exponent }
    }

    /// Reads the spelling of a float or imaginary literal.
    pub(super) fn parse(text: &str) -> Option<Real> {
        let (radix, text) = match text.split_at_checked(2) {
            Some(("0x", rest)) => (16, rest),
            Some(("0o", rest)) => (8, rest),
            Some(("0b", rest)) => (2, rest),
            _ => (10, text),
        };
        let (mantissa, exponent) = text.split_once(if radix == 16 { 'p' } else { 'e' }).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = IBig::from_str_radix(&format!("{whole}{fraction}"), radix).ok()?;
        let exponent = exponent.parse::<i64>().ok()?.clamp(-4 * MAX_EXPONENT, 4 * MAX_EXPONENT);
        if radix != 10 {
            return Some(Real::new(digits.into(), exponent - 4 * fraction.len() as i64));
        }
        let exponent = exponent - fraction.len() as i64;
        let mut power = Real::from(IBig::ONE);
        for bit in (0..u64::BITS - exponent.unsigned_abs().leading_zeros()).rev() {
            power = power.mul(&power);
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                power = power.mul(&IBig::from(10).into());
            }
        }
        Some(if exponent >= 0 { Real::from(digits).mul(&power) } else { Real::from(digits).div(&power) })
    }

    pub(super) fn from_f64(value: f64) -> Option<Real> {
        Some(Real { ratio: RBig::try_from(value).ok()?, exponent: 0 })
    }

    pub(super) fn is_zero(&self) -> bool {
        self.ratio.is_zero()
    }

    pub(super) fn overflows(&self) -> bool {
        self.exponent + bits(self.ratio.numerator()) > MAX_EXPONENT
    }

    pub(super) fn as_integer(&self) -> Option<&IBig> {
        (self.exponent == 0 && self.ratio.is_int()).then(|| self.ratio.numerator())
    }

    pub(super) fn neg(&self) -> Real {
        Real { ratio: -&self.ratio, exponent: self.exponent }
    }

    pub(super) fn add(&self, other: &Real) -> Real {
        let (large, small) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        match large.exponent - small.exponent {
            _ if large.is_zero() => small.clone(),
            0 => Real::new(&large.ratio + &small.ratio, small.exponent),
            gap if gap > 4 * EXACT_BITS => large.clone(),
            gap => Real::new(scale(&large.ratio, gap) + &small.ratio, small.exponent),
        }
    }

    pub(super) fn sub(&self, other: &Real) -> Real {
        self.add(&other.neg())
    }

    pub(super) fn mul(&self, other: &Real) -> Real {
        Real::new(&self.ratio * &other.ratio, self.exponent + other.exponent)
    }

    /// Division by zero, which callers report, gives zero.
    pub(super) fn div(&self, other: &Real) -> Real {
        if other.is_zero() { Real::ZERO } else { Real::new(&self.ratio / &other.ratio, self.exponent - other.exponent) }
    }

    pub(super) fn compare(&self, other: &Real) -> Ordering {
        self.sub(other).ratio.cmp(&RBig::ZERO)
    }

    /// The nearest binary float with `precision` bits whose least step is `2^least_exponent`; ties go to even.
    pub(super) fn round(&self, precision: i64, least_exponent: i64) -> f64 {
        let sign = if self.ratio.sign() == Sign::Negative { -1.0 } else { 1.0 };
        if self.exponent != 0 || self.is_zero() {
            return if self.exponent > 0 { sign * f64::INFINITY } else { 0.0 };
        }
        let (numerator, denominator) = (self.ratio.numerator().unsigned_abs(), self.ratio.denominator());
        let divide = |step: i64| {
            let (above, below) = (&numerator << (-step).max(0) as usize, denominator << step.max(0) as usize);
            let half = ((&above % &below) << 1).cmp(&below);
            (u64::try_from(above / below).unwrap_or(u64::MAX), half)
        };
        let mut step = (numerator.bit_len() as i64 - denominator.bit_len() as i64 - precision).max(least_exponent);
        step += i64::from(divide(step).0 >> precision != 0);
        let (mantissa, half) = divide(step);
        let mantissa = mantissa + u64::from(half.then((mantissa & 1).cmp(&0)) == Ordering::Greater);
        // Two factors, since 2^step itself may be out of range.
        let power = |exponent: i64| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
        if mantissa == 0 { 0.0 } else { sign * mantissa as f64 * power(step / 2) * power(step - step / 2) }
    }
}
