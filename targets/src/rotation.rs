//! Shifts by constants, masks and zero extensions as one operation, for machines that rotate and mask in one step.
//!
//! Rules handle a rotation as the number that [`Rotation::pack`] makes of it, and as -1 where the mask is not one
//! run of bits. It says what becomes of all 64 bits of a register, whatever the value's type.

use ingot_ssa::{Ty, Vocabulary};

/// Rotates left by `count`, then keeps the bits of `mask`: one run, which may wrap from the top to the bottom.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Rotation {
    pub count: u32,
    pub mask: u64,
}

const NONE: i64 = -1;

fn ones(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

impl Rotation {
    /// What a rotation does, and the helpers of [`Self::define`], for [`Definitions`](crate::Definitions).
    pub const DEFINITIONS: &str = include_str!("rotation.txt");

    /// The run's lowest bit, from which it goes upward and perhaps around.
    pub fn start(self) -> u32 {
        (self.mask & !self.mask.rotate_left(1)).trailing_zeros() % 64
    }

    pub fn width(self) -> u32 {
        self.mask.count_ones()
    }

    /// The run's first and last bits, counted from the top as IBM's manuals count.
    pub fn ends(self) -> (i64, i64) {
        ((63 - (self.start() + self.width() - 1) % 64).into(), (63 - self.start()).into())
    }

    pub fn pack(self) -> i64 {
        let is_run = ones(self.width()).rotate_left(self.start()) == self.mask;
        if is_run { (self.width() << 16 | self.start() << 8 | (self.count % 64)).into() } else { NONE }
    }

    pub fn unpack(packed: i64) -> Self {
        let [count, start, width, ..] = packed.to_le_bytes().map(u32::from);
        Self { count, mask: ones(width).rotate_left(start) }
    }

    fn after(self, inner: Self) -> Self {
        Self { count: self.count + inner.count, mask: self.mask & inner.mask.rotate_left(self.count) }
    }

    /// Adds the helpers with which rules make and join rotations. None of them sets a bit above the type's width.
    pub fn define(vocabulary: &mut Vocabulary) {
        let new = |count: i64, mask: u64| Rotation { count: count as u32 % 64, mask }.pack();
        vocabulary.helper("rotation", move |count: i64, mask: i64| new(count, mask as u64));
        vocabulary.helper("shift_left", move |ty: Ty, count: i64| new(count, ones(ty.bits() - count as u32) << count));
        vocabulary.helper("shift_right", move |ty: Ty, count: i64| new(-count, ones(ty.bits() - count as u32)));
        vocabulary.helper("after", |outer: i64, inner: i64| Self::unpack(outer).after(Self::unpack(inner)).pack());
        vocabulary.helper("masked", |inner: i64, mask: i64| {
            Rotation { count: 0, mask: mask as u64 }.after(Self::unpack(inner)).pack()
        });
        vocabulary.helper("kept_bits", |rotation: i64| Self::unpack(rotation).mask as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_rotation_equals_its_two_steps() {
        let apply = |rotation: Rotation, value: u64| value.rotate_left(rotation.count) & rotation.mask;
        let edges = [0, 1, 8, 31, 32, 63];
        let masks = edges.into_iter().flat_map(|start| [0, 1, 8, 32, 63, 64].map(|n| ones(n).rotate_left(start)));
        let all: Vec<_> = masks.flat_map(|mask| edges.map(|count| Rotation { count, mask })).collect();
        let mut joined = 0;
        for (&outer, &inner) in all.iter().flat_map(|outer| all.iter().map(move |inner| (outer, inner))) {
            assert_eq!(Rotation::unpack(outer.pack()), outer);
            let whole = outer.after(inner).pack();
            for value in [0x0123_4567_89ab_cdef, !0x0123_4567_89ab_cdef].into_iter().filter(|_| whole != NONE) {
                assert_eq!(apply(Rotation::unpack(whole), value), apply(outer, apply(inner, value)));
                joined += 1;
            }
        }
        assert!(joined > 50_000);
    }
}
