//! Where a number goes in an instruction, and which numbers fit.

use std::ops::Range;

/// Some adjacent bits of the number.
struct Piece {
    lowest: u32,
    mask: u64,
    position: u32,
}

pub(super) struct Field {
    /// Taken from the number first.
    bias: i64,
    /// What is left must end in so many zeros, which are dropped.
    zeros: u32,
    range: Range<i64>,
    is_negated: bool,
    pieces: Vec<Piece>,
}

fn number<T: std::str::FromStr>(digits: &str) -> T {
    digits.parse().unwrap_or_else(|_| panic!("a table has `{digits}` for a number"))
}

impl Field {
    /// Such as `u12@10*8`, `s5@7+7@25`, `u5@11-1`, or `#4` for that one number. A register's is just a position.
    pub(super) fn parse(text: &str) -> Self {
        if let Some(only) = text.strip_prefix('#') {
            return Self { bias: number(only), zeros: 0, range: 0..1, is_negated: false, pieces: Vec::new() };
        }
        let (sign, text) = text.split_at(usize::from(text.starts_with(['u', 's', 'x', 'n', 'm'])));
        let (text, bias) = text.split_once('-').map_or((text, 0), |(text, bias)| (text, number(bias)));
        let (text, scale) = text.split_once('*').map_or((text, 1_u64), |(text, scale)| (text, number(scale)));
        assert!(scale.is_power_of_two(), "a table has {scale} for a scale");
        let (mut pieces, mut lowest) = (Vec::new(), 0);
        for copy in text.split('&') {
            lowest = 0;
            for piece in copy.split('+') {
                let (width, position) = piece.split_once('@').map_or((5, piece), |it| (number(it.0), it.1));
                pieces.push(Piece { lowest, mask: (1 << width) - 1, position: number(position) });
                lowest += width;
            }
        }
        let limit = 1_i64 << lowest;
        let range = match sign {
            "s" => -limit / 2..limit / 2,
            "x" => -limit / 2..limit,
            "n" => 1..limit + 1,
            "m" => 1..limit,
            _ => 0..limit,
        };
        Self { bias, zeros: scale.ilog2(), range, is_negated: matches!(sign, "n" | "m"), pieces }
    }

    #[inline]
    pub(super) fn fit(&self, value: i64) -> Option<u64> {
        let value = value.checked_sub(self.bias).filter(|value| value.trailing_zeros() >= self.zeros)? >> self.zeros;
        self.range.contains(&value).then_some(())?;
        let value = (if self.is_negated { -value } else { value }) as u64;
        Some(self.pieces.iter().fold(0, |bits, piece| bits | (value >> piece.lowest & piece.mask) << piece.position))
    }
}
