//! The sets of `FCLASS` bits for which a comparison with a constant holds.

use ingot_flagless::table::{FEQ, FLE, FLT};

const LEAST_SUBNORMAL: f64 = f64::from_bits(1);
const GREATEST_SUBNORMAL: f64 = f64::MIN_POSITIVE.next_down();

/// The two ends of each class, in the order of their bits.
const CLASSES: [[f64; 2]; 10] = [
    [f64::NEG_INFINITY; 2],
    [f64::MIN, -f64::MIN_POSITIVE],
    [-GREATEST_SUBNORMAL, -LEAST_SUBNORMAL],
    [-0.0; 2],
    [0.0; 2],
    [LEAST_SUBNORMAL, GREATEST_SUBNORMAL],
    [f64::MIN_POSITIVE, f64::MAX],
    [f64::INFINITY; 2],
    [f64::NAN; 2],
    [f64::NAN; 2],
];

/// The classes of `x` where `condition` holds between `x` and the constant, or the other way round if `is_first`.
/// -1 if the class does not decide it, or if the constant is zero, which is as cheap to compare with.
pub(crate) fn classes(condition: i64, bits: i64, is_first: bool) -> i64 {
    let constant = f64::from_bits(bits as u64);
    let holds = |x: f64| {
        let (x, y) = if is_first { (constant, x) } else { (x, constant) };
        match condition {
            FEQ => x == y,
            FLT => x < y,
            FLE => x <= y,
            _ => x != y,
        }
    };
    let is_decided = |&[low, high]: &[f64; 2]| holds(low) == holds(high) && !(low < constant && constant < high);
    if constant == 0.0 || !CLASSES.iter().all(is_decided) {
        return -1;
    }
    CLASSES.iter().zip(0..).map(|(ends, bit)| i64::from(holds(ends[0])) << bit).sum()
}

/// The classes of the numbers whose absolute value is in one of these.
pub(crate) fn without_sign(classes: i64) -> i64 {
    classes & !0xf | i64::from((classes as u8 & 0xf0).reverse_bits())
}
