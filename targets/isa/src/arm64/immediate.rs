//! arm64's immediates that are no plain field.

use crate::{Mnemonic, Operand, joined};

/// The fields of a logical immediate: a rotated run of ones, repeated.
pub(super) fn mask(value: u64) -> Option<u64> {
    let period = [2, 4, 8, 16, 32].into_iter().find(|&period| value.rotate_left(period) == value).unwrap_or(64);
    // Turn a run's lowest bit to bit 0. Then the first period must hold that run alone.
    let start = (value & !value.rotate_left(1)).trailing_zeros();
    let ones = value.rotate_right(start).trailing_ones();
    let size_tag = !(2 * period - 1) & 63;
    (start < 64 && value.count_ones() == ones * (64 / period))
        .then(|| u64::from((period / 64) << 22 | ((period - start) % period) << 16 | (size_tag | (ones - 1)) << 10))
}

/// A constant in an instruction of 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct Constant {
    value: u64,
    is_wide: bool,
}

impl Constant {
    pub fn new(value: i64, is_wide: bool) -> Self {
        Self { value: if is_wide { value as u64 } else { (value as u32).into() }, is_wide }
    }

    fn inverse(self) -> Self {
        Self::new(!self.value as i64, self.is_wide)
    }

    fn mask(self) -> Option<u64> {
        mask(if self.is_wide { self.value } else { self.value << 32 | self.value })
    }

    /// The fields of a move of 16 bits.
    fn half(self) -> Option<u64> {
        (0..4)
            .find(|place| self.value & !(0xffff << (16 * place)) == 0)
            .map(|it| it << 21 | self.value >> (16 * it) << 5)
    }

    pub fn fits_addition(self) -> bool {
        self.value & !0xfff == 0 || self.value & !0xfff000 == 0
    }

    pub fn fits_move(self) -> bool {
        self.half().or(self.inverse().half()).is_some()
    }

    /// Whether a logical instruction takes it.
    pub fn is_mask(self) -> bool {
        self.mask().is_some()
    }

    pub fn is_wide(self) -> bool {
        self.is_wide
    }

    pub fn value(self) -> i64 {
        self.value as i64
    }
}

/// Whether a float64 has only a sign, three bits of exponent and four of fraction.
pub fn is_float_immediate(bits: u64) -> bool {
    bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff)
}

pub(super) fn special(name: &str, operand: &Operand) -> Option<u64> {
    let constant = match *operand {
        Operand::Integer(value) => Constant::new(value, name.ends_with("64")),
        Operand::Float(bits) if name == "float" && is_float_immediate(bits) => {
            return Some((bits >> 63 << 7 | bits >> 48 & 0x7f) << 13);
        }
        _ => return None,
    };
    match name {
        "mask32" | "mask64" => constant.mask(),
        "inverse32" | "inverse64" => constant.inverse().mask(),
        "half32" | "half64" if *operand == constant.value().into() => constant.half(),
        _ => None,
    }
}

/// For `LSL`, `BFI`, `UBFX` and their like, the instruction that they are another way to write: a rotation and the
/// number of its top bit.
pub fn bit_field(mnemonic: &str, operands: &[Operand]) -> Option<(Mnemonic, [Operand; 4])> {
    let stem = mnemonic.strip_suffix('W').unwrap_or(mnemonic);
    let bits: i64 = if stem == mnemonic { 64 } else { 32 };
    let (low, from, width, to) = match (stem, operands) {
        ("LSL", [Operand::Integer(low), from, to] | [Operand::Integer(low), from @ to]) => {
            (*low, from, bits.wrapping_sub(*low), to)
        }
        ("LSL", _) => return None,
        (_, [Operand::Integer(low), from, Operand::Integer(width), to]) => (*low, from, *width, to),
        _ => return None,
    };
    ((0..bits).contains(&low) && (1..=bits - low).contains(&width)).then_some(())?;
    let (rotation, top) = if stem.contains('X') { (low, low + width - 1) } else { ((bits - low) % bits, width - 1) };
    let general = match &stem[..1] {
        "B" => "BFM",
        "S" => "SBFM",
        _ => "UBFM",
    };
    Some((joined([general, &mnemonic[stem.len()..]]), [rotation.into(), from.clone(), top.into(), to.clone()]))
}
