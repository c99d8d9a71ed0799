//! Registers and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// A register, numbered by its target below 64. Integer registers keep the hardware's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Reg(pub u8);

impl Reg {
    pub const NONE: Reg = Reg(u8::MAX);

    /// `first` and the registers that follow it.
    pub const fn run<const N: usize>(first: Reg) -> [Reg; N] {
        let (mut regs, mut index) = ([first; N], 0);
        while index < N {
            regs[index].0 += index as u8;
            index += 1;
        }
        regs
    }

    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    pub fn is_some(self) -> bool {
        self != Reg::NONE
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(regs: &[Reg]) -> Self {
        let (mut bits, mut i) = (0, 0);
        while i < regs.len() {
            bits |= 1 << regs[i].0;
            i += 1;
        }
        Self(bits)
    }

    /// The registers from `first` to `last`, both included.
    pub const fn range(first: Reg, last: Reg) -> Self {
        Self((u64::MAX >> (63 - last.0)) & (u64::MAX << first.0))
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, regs: &[Reg]) -> Self {
        Self(self.0 & !Self::of(regs).0)
    }

    pub fn contains(self, reg: Reg) -> bool {
        reg.0 < 64 && self.0 >> reg.0 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let reg = self.first()?;
            self.0 &= self.0 - 1;
            Some(reg)
        })
    }
}

impl From<Reg> for RegSet {
    /// [`Reg::NONE`] gives the empty set.
    fn from(reg: Reg) -> Self {
        Self(1u64.checked_shl(reg.0.into()).unwrap_or(0))
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        self.union(other.into())
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}
