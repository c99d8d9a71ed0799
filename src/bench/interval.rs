//! The median of paired ratios, with an interval that assumes nothing of how they are distributed.

use std::fmt;

/// The chance that the true median lies outside the interval is at most this.
const RISK: f64 = 0.05;

pub(super) struct Ratio {
    median: f64,
    /// `None` for too few turns.
    interval: Option<(f64, f64)>,
}

pub(super) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
}

impl Ratio {
    /// Each ratio falls below the true median as a coin falls heads, which tells how many at each end may be left out.
    pub(super) fn of(mut ratios: Vec<f64>) -> Self {
        ratios.sort_by(f64::total_cmp);
        let count = ratios.len();
        let (mut log_chance, mut tail, mut interval) = (count as f64 * 0.5f64.ln(), 0.0, None);
        for left_out in 0..count / 2 {
            tail += log_chance.exp();
            if 2.0 * tail > RISK {
                break;
            }
            interval = Some((ratios[left_out], ratios[count - 1 - left_out]));
            log_chance += ((count - left_out) as f64 / (left_out + 1) as f64).ln();
        }
        Self { median: median(&ratios), interval }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((low, high)) = self.interval else {
            return write!(f, "{:.3} (too few turns for an interval)", self.median);
        };
        let verdict = match (high < 1.0, low > 1.0) {
            (true, _) => "faster",
            (_, true) => "slower",
            _ => "no difference shown",
        };
        write!(f, "{:.3} (95% within {low:.3} to {high:.3}), {verdict}", self.median)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_those_of_the_sign_test() {
        let of = |count: u32| Ratio::of((1..=count).rev().map(f64::from).collect()).interval;
        assert_eq!([of(5), of(6), of(10), of(20)], [None, Some((1.0, 6.0)), Some((2.0, 9.0)), Some((6.0, 15.0))]);
        assert_eq!(Ratio::of(vec![0.5; 6]).to_string(), "0.500 (95% within 0.500 to 0.500), faster");
    }
}
