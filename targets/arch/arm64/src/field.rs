//! Shifts, masks and extensions as one operation, so that a chain of them becomes one instruction.
//!
//! Rules handle a field as the number that [`Field::pack`] makes of it, and as -1 where no instruction gives
//! the result. A field says what becomes of all 64 bits of a register, whatever the value's type.

/// `width` bits of the operand, taken from bit `from` and put at bit `to`. The result is zero below them,
/// and above them too unless the field is used as a signed one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Field {
    pub from: i64,
    pub to: i64,
    pub width: i64,
}

/// How a register operand is shifted, in the order of the hardware's numbers.
pub(crate) const LEFT: i64 = 0;
pub(crate) const RIGHT: i64 = 1;
pub(crate) const SIGNED_RIGHT: i64 = 2;
pub(crate) const ROTATED: i64 = 3;

const NONE: i64 = -1;

/// The `imm` of a shifted or extended operand.
pub(crate) fn modifier(kind: i64, amount: i64) -> i64 {
    kind << 6 | amount
}

pub(crate) fn split_modifier(modifier: i64) -> (i64, i64) {
    (modifier >> 6, modifier & 63)
}

impl Field {
    pub(crate) fn pack(self) -> i64 {
        self.from << 16 | self.to << 8 | self.width
    }

    pub(crate) fn unpack(packed: i64) -> Self {
        Self { from: packed >> 16, to: packed >> 8 & 0xff, width: packed & 0xff }
    }

    /// The bits of the result that come from the operand.
    pub(crate) fn mask(self) -> i64 {
        ((u64::MAX >> (64 - self.width)) << self.to) as i64
    }

    /// The bitfield instructions move bits to or from the bottom. A field that stays in place is an `AND`.
    fn if_unsigned_fits(self) -> i64 {
        if self.width > 0 && (self.from == 0 || self.to == 0 || self.from == self.to) { self.pack() } else { NONE }
    }

    fn if_signed_fits(self) -> i64 {
        if self.width > 0 && (self.from == 0 || self.to == 0) { self.pack() } else { NONE }
    }

    /// The bits that pass through `inner` and then through `self`.
    fn after(self, inner: Self) -> Self {
        let low = self.from.max(inner.to);
        let high = (self.from + self.width).min(inner.to + inner.width);
        Self { from: inner.from + low - inner.to, to: self.to + low - self.from, width: high - low }
    }
}

pub(crate) fn new(from: i64, to: i64, width: i64) -> i64 {
    Field { from, to, width }.pack()
}

/// The field that keeps the bits of `mask`, if they are one run.
pub(crate) fn of_mask(mask: i64) -> i64 {
    let (low, width) = (i64::from(mask.trailing_zeros()), i64::from(mask.count_ones()));
    let field = Field { from: low, to: low, width };
    if mask != 0 && field.mask() == mask { field.pack() } else { NONE }
}

/// An unsigned field of an unsigned field.
pub(crate) fn unsigned_of_unsigned(outer: i64, inner: i64) -> i64 {
    Field::unpack(outer).after(Field::unpack(inner)).if_unsigned_fits()
}

/// A signed field of an unsigned one, which must supply its sign bit.
pub(crate) fn signed_of_unsigned(outer: i64, inner: i64) -> i64 {
    let (outer, inner) = (Field::unpack(outer), Field::unpack(inner));
    if outer.from + outer.width <= inner.to + inner.width { outer.after(inner).if_signed_fits() } else { NONE }
}

/// A signed field of a signed field. What it takes from above the inner field are copies of that one's sign.
pub(crate) fn signed_of_signed(outer: i64, inner: i64) -> i64 {
    let (outer, inner) = (Field::unpack(outer), Field::unpack(inner));
    let sign = inner.to + inner.width - 1;
    if outer.from > sign {
        return Field { from: inner.from + inner.width - 1, to: outer.to, width: 1 }.if_signed_fits();
    }
    outer.after(inner).if_signed_fits()
}

/// An unsigned field as a shifted operand of an instruction that is `bits` wide.
pub(crate) fn unsigned_shift(field: i64, bits: i64) -> i64 {
    let Field { from, to, width } = Field::unpack(field);
    match (from, to) {
        (0, 1..) if to < bits && to + width >= bits => modifier(LEFT, to),
        (1.., 0) if from + width == bits => modifier(RIGHT, from),
        _ => NONE,
    }
}

pub(crate) fn signed_shift(field: i64, bits: i64) -> i64 {
    let Field { from, to, width } = Field::unpack(field);
    match (from, to) {
        (0, 1..) => unsigned_shift(field, bits),
        (1.., 0) if from + width == bits => modifier(SIGNED_RIGHT, from),
        _ => NONE,
    }
}

/// A field as an extended operand: a byte, halfword or word, shifted left by up to four.
pub(crate) fn extension(field: i64, signed: bool) -> i64 {
    match Field::unpack(field) {
        Field { from: 0, to: to @ 0..=4, width: width @ (8 | 16 | 32) } => {
            modifier(i64::from(signed) << 2 | i64::from(width.ilog2() - 3), to)
        }
        _ => NONE,
    }
}

/// Whether `BFI` or `BFXIL` puts the field into a register of which an `AND` keeps `kept`, in the low `bits`.
pub(crate) fn fills(field: i64, kept: i64, bits: i64) -> bool {
    let field = Field::unpack(field);
    (field.from == 0 || field.to == 0) && (field.mask() ^ !kept) << (64 - bits) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(field: i64, signed: bool, value: u64) -> u64 {
        let Field { from, to, width } = Field::unpack(field);
        let top = value << (64 - from - width);
        let low = if signed { (top as i64 >> (64 - width)) as u64 } else { top >> (64 - width) };
        low << to
    }

    #[test]
    fn a_composed_field_equals_its_two_steps() {
        let edges = [0, 1, 7, 8, 31, 32, 33, 63];
        let widths = [1, 2, 8, 24, 31, 32, 56, 63, 64];
        let fields: Vec<i64> = (edges.iter().flat_map(|&at| widths.map(|width| (at, width))))
            .filter(|&(at, width)| at + width <= 64)
            .flat_map(|(at, width)| [new(at, 0, width), new(0, at, width), new(at, at, width)])
            .collect();
        let mut composed = 0;
        for (&outer, &inner) in fields.iter().flat_map(|outer| fields.iter().map(move |inner| (outer, inner))) {
            for (whole, outer_signed, inner_signed) in [
                (unsigned_of_unsigned(outer, inner), false, false),
                (signed_of_unsigned(outer, inner), true, false),
                (signed_of_signed(outer, inner), true, true),
            ] {
                for value in (0..64).map(|bit| 1 << bit).filter(|_| whole != NONE) {
                    let steps = apply(outer, outer_signed, apply(inner, inner_signed, value));
                    assert_eq!(apply(whole, outer_signed, value), steps, "{outer:x} of {inner:x} on {value:x}");
                    composed += 1;
                }
            }
        }
        assert!(composed > 100_000);
    }
}
