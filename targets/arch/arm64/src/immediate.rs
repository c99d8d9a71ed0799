//! Which constants fit in an instruction.

use ingot_isa::arm64::{Constant, is_float_immediate};
use ingot_ssa::Ty;

/// Whether one addition or subtraction can add `value`.
pub(crate) fn is_addend(value: i64) -> bool {
    Constant::new(value.wrapping_abs(), true).fits_addition()
}

pub(crate) fn is_mask(value: i64, is_wide: bool) -> bool {
    Constant::new(value, is_wide).is_mask()
}

/// A 64-bit constant that agrees with `value` in the bits of `ty`, and is a logical immediate if any such is.
pub(crate) fn widen_logical(ty: Ty, value: i64) -> i64 {
    let low = u64::MAX >> (64 - ty.bits());
    let unsigned = value as u64 & low;
    let choices = [value, unsigned as i64, unsigned.wrapping_mul(u64::MAX / low) as i64];
    choices.into_iter().find(|&choice| is_mask(choice, true)).unwrap_or(value)
}

pub(crate) fn is_float(ty: Ty, bits: i64) -> bool {
    is_float_immediate(float_value(ty, bits).to_bits())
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
