//! Which constants fit in an instruction, and as which bits.

use ingot_ssa::Ty;

/// The `sh:imm12` field of an addition: twelve bits, perhaps shifted by twelve.
pub(crate) fn arithmetic(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some(value as u32),
        0x1000..0x100_0000 if value & 0xfff == 0 => Some(1 << 12 | value as u32 >> 12),
        _ => None,
    }
}

/// Whether one addition or subtraction can add `value`.
pub(crate) fn is_addend(value: i64) -> bool {
    arithmetic(value.wrapping_abs()).is_some()
}

/// The `N:immr:imms` field of a logical operation: a rotated run of ones, repeated to fill the register.
pub(crate) fn logical(value: i64, wide: bool) -> Option<u32> {
    let value = if wide { value as u64 } else { u64::from(value as u32) * 0x1_0000_0001 };
    if value == 0 || value == u64::MAX {
        return None;
    }
    let period = [2, 4, 8, 16, 32].into_iter().find(|&period| value.rotate_left(period) == value).unwrap_or(64);
    // Turn a run's lowest bit to bit 0. Then the first period must hold that run alone.
    let start = (value & !value.rotate_left(1)).trailing_zeros();
    let ones = value.rotate_right(start).trailing_ones();
    let size_tag = !(2 * period - 1) & 0x3f;
    (value.count_ones() == ones * (64 / period))
        .then(|| u32::from(period == 64) << 12 | ((period - start) % period) << 6 | size_tag | (ones - 1))
}

/// A 64-bit constant that agrees with `value` in the bits of `ty`, and is a logical immediate if any such is.
pub(crate) fn widen_logical(ty: Ty, value: i64) -> i64 {
    let low = u64::MAX >> (64 - ty.bits());
    let unsigned = value as u64 & low;
    let choices = [value, unsigned as i64, unsigned.wrapping_mul(u64::MAX / low) as i64];
    choices.into_iter().find(|&choice| logical(choice, true).is_some()).unwrap_or(value)
}

/// The `imm8` field of a floating-point move: a sign, three bits of exponent and four of fraction.
pub(crate) fn float(ty: Ty, bits: i64) -> Option<u32> {
    let bits = float_value(ty, bits).to_bits();
    let exponent = (bits >> 52 & 0x7ff) as u32;
    (bits << 16 == 0 && (0x3fc..=0x403).contains(&exponent)).then_some(((bits >> 63) << 7 | bits >> 48 & 0x7f) as u32)
}

pub(crate) fn float_value(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Whether a load or store of `size` bytes takes this offset as a multiple of its size.
pub(crate) fn is_scaled_offset(offset: i64, size: i64) -> bool {
    offset % size == 0 && (0..4096 * size).contains(&offset)
}

pub(crate) fn is_offset(offset: i64, size: i64) -> bool {
    (-256..256).contains(&offset) || is_scaled_offset(offset, size)
}

/// For a pair of registers of `size` bytes each.
pub(crate) fn is_pair_offset(offset: i64, size: i64) -> bool {
    offset % size == 0 && (-64..64).contains(&(offset / size))
}
