//! Finds how few shifts, additions and subtractions multiply by a constant.
//!
//! `loong64.rules` takes one step at a time, each to a factor that needs one step fewer.

/// More than this many are slower than a multiplication.
const MOST_STEPS: i64 = 3;

/// The least number of steps, or else one more than is worthwhile.
pub(crate) fn steps(factor: i64) -> i64 {
    (0..=MOST_STEPS).find(|&steps| is_within(factor, steps)).unwrap_or(MOST_STEPS + 1)
}

fn is_within(factor: i64, steps: i64) -> bool {
    if factor == 1 || factor == 0 || steps <= 0 {
        return factor == 1;
    }
    let from = |rest: i64| is_within(rest, steps - 1);
    let below = factor.wrapping_sub(1);
    let by_scaled_sum = |shift: u32| {
        let power = 1 << shift;
        below % power == 0 && from(below >> shift)
            || from(factor.wrapping_sub(power))
            || factor % (power + 1) == 0 && from(factor / (power + 1))
    };
    factor % 2 == 0 && from(factor >> factor.trailing_zeros())
        || [factor.wrapping_neg(), below.wrapping_neg(), below, factor.wrapping_add(1)].into_iter().any(from)
        || (1..=4).any(by_scaled_sum)
}
