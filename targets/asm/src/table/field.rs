//! Where a number goes in an instruction, and which numbers fit.

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Unsigned,
    Signed,
    /// Either reading of the bits.
    Any,
    /// From 1 to a power of two, as the difference from that power.
    Negated,
}

pub(super) struct Field {
    sign: Sign,
    /// Widths and positions, from the number's low bits up. Each list gets a copy.
    copies: Vec<Vec<(u32, u32)>>,
    scale: i64,
    /// Taken from the number first.
    bias: i64,
}

fn number<T: std::str::FromStr>(digits: &str) -> T {
    digits.parse().unwrap_or_else(|_| panic!("a table has `{digits}` for a number"))
}

impl Field {
    /// Such as `u12@10*8`, `s5@7+7@25`, `u5@11-1`, or `#4` for that one number. A register's is just a position.
    pub(super) fn parse(text: &str) -> Self {
        if let Some(only) = text.strip_prefix('#') {
            return Self { sign: Sign::Unsigned, copies: vec![Vec::new()], scale: 1, bias: number(only) };
        }
        let (sign, text) = match text.split_at(1) {
            ("u", rest) => (Sign::Unsigned, rest),
            ("s", rest) => (Sign::Signed, rest),
            ("x", rest) => (Sign::Any, rest),
            ("n", rest) => (Sign::Negated, rest),
            _ => (Sign::Unsigned, text),
        };
        let (text, bias) = text.split_once('-').map_or((text, 0), |(text, bias)| (text, number(bias)));
        let (text, scale) = text.split_once('*').map_or((text, 1), |(text, scale)| (text, number(scale)));
        let piece =
            |text: &str| text.split_once('@').map_or_else(|| (5, number(text)), |it| (number(it.0), number(it.1)));
        Self { sign, copies: text.split('&').map(|copy| copy.split('+').map(piece).collect()).collect(), scale, bias }
    }

    pub(super) fn fit(&self, value: i64) -> Option<u64> {
        let value = value.checked_sub(self.bias).filter(|value| value % self.scale == 0)? / self.scale;
        let limit = 1_i64 << self.copies[0].iter().map(|piece| piece.0).sum::<u32>();
        let range = match self.sign {
            Sign::Unsigned => 0..limit,
            Sign::Signed => -limit / 2..limit / 2,
            Sign::Any => -limit / 2..limit,
            Sign::Negated => 1..limit + 1,
        };
        range.contains(&value).then_some(())?;
        let mut bits = 0;
        for pieces in &self.copies {
            let mut rest = (if self.sign == Sign::Negated { -value } else { value }) as u64;
            for &(width, position) in pieces {
                bits |= (rest & ((1 << width) - 1)) << position;
                rest >>= width;
            }
        }
        Some(bits)
    }
}
