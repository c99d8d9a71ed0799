//! Clears and copies short blocks of memory by plain loads and stores, each aligned as the block is.
//!
//! A block that holds pointers is aligned to eight bytes, so each of them is written whole.

use ingot_ssa::Ty;

use crate::{Asm, Folded, Reg, Target};

/// Offsets and types that cover `size` bytes without overlap. None is wider than `align`.
pub fn pieces(size: i64, align: i64) -> impl Iterator<Item = (i64, Ty)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let fits = |ty: &Ty| i64::from(ty.size()) <= align.min(size - done);
        let (offset, ty) = (done, [Ty::I64, Ty::I32, Ty::I16, Ty::I8].into_iter().find(fits)?);
        done += i64::from(ty.size());
        Some((offset, ty))
    })
}

/// `zero` is a register that holds 0.
pub fn clear(target: &dyn Target, asm: &mut Asm, to: Folded, size: i64, align: i64, zero: Reg) {
    for (offset, ty) in pieces(size, align) {
        target.store(asm, ty, zero, to.plus(offset));
    }
}

pub fn copy(target: &dyn Target, asm: &mut Asm, [to, from]: [Folded; 2], size: i64, align: i64, through: Reg) {
    for (offset, ty) in pieces(size, align) {
        target.load(asm, ty, through, from.plus(offset));
        target.store(asm, ty, through, to.plus(offset));
    }
}
