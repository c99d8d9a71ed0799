//! arm64's immediates, and the instructions that build a constant which fits none.

use super::{TEMPORARY, Writer, ZR};
use crate::emitter::{Outcome, put};
use crate::operand::{Operand, Register};

/// The fields of a logical immediate: a rotated run of ones, repeated.
fn mask(value: u64) -> Option<u64> {
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&period| value.rotate_left(period) == value)?;
    let ones = value.count_ones() * period / 64;
    let is_run = |turn: &u32| value.rotate_left(*turn).trailing_ones() == ones;
    let turn = (0..period).find(is_run).filter(|_| ones != 0 && ones != period)?;
    Some(u64::from((period / 64) << 22 | turn << 16 | ((!(2 * period - 1) & 63) | (ones - 1)) << 10))
}

/// A constant in an instruction of 32 or 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    value: u64,
    is_wide: bool,
}

impl Constant {
    pub(super) fn new(value: i64, is_wide: bool) -> Self {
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

    fn fits_addition(self) -> bool {
        self.value & !0xfff == 0 || self.value & !0xfff000 == 0
    }

    fn fits_move(self) -> bool {
        self.half().or(self.inverse().half()).is_some()
    }

    /// Whether two additions are the shortest way to add it.
    pub(super) fn takes_two_additions(self) -> bool {
        self.value < 1 << 24 && !self.fits_addition() && !self.fits_move() && self.mask().is_none()
    }

    pub(super) fn value(self) -> i64 {
        self.value as i64
    }
}

pub(super) fn special(name: &str, operand: &Operand) -> Option<u64> {
    let constant = match *operand {
        Operand::Integer(value) => Constant::new(value, name.ends_with("64")),
        // A sign, three bits of exponent and four of fraction.
        Operand::Float(bits) if name == "float" && bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff) => {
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

impl Writer<'_> {
    pub(super) fn load_constant(&mut self, constant: Constant, to: Register) -> Outcome {
        let name = |stem: &str| format!("{stem}{}", if constant.is_wide { "" } else { "W" });
        let prefers_mask = to != ZR && (constant.fits_addition() || !constant.fits_move() || to.class == 'S');
        if prefers_mask && constant.mask().is_some() {
            put!(self, &name("ORR"), constant.value(), ZR, to);
            return Ok(());
        }
        let places = if constant.is_wide { 0..4 } else { 0..2 };
        let halves: Vec<u64> = places.map(|place| 0xffff << (16 * place)).collect();
        let differing = |from: u64| -> Vec<u64> {
            halves.iter().copied().filter(|half| (constant.value ^ from) & half != 0).collect()
        };
        let (from_zero, from_ones) = (differing(0), differing(u64::MAX));
        let starts_from_ones = from_ones.len() < from_zero.len() && from_zero.len() > 1;
        let mut missing = if starts_from_ones { from_ones } else { from_zero };
        if let Some((pattern, half)) = nearly_a_mask(constant.value).filter(|_| missing.len() > 2) {
            put!(self, "ORR", pattern as i64, ZR, to);
            missing = vec![half];
        } else {
            let first = if missing.is_empty() { 0 } else { missing.remove(0) };
            let (stem, bits) = if starts_from_ones { ("MOVN", !constant.value) } else { ("MOVZ", constant.value) };
            put!(self, &name(stem), (bits & first) as i64, to);
        }
        for half in missing {
            let operands = [((constant.value & half) as i64).into(), to.into()];
            // A half of zeros does not say where it goes.
            let word =
                super::TABLE.encode(self.out, &name("MOVK"), &operands).ok_or("RSP cannot take this constant")?;
            let bits = word.bits | u64::from(half.trailing_zeros() / 16) << 21;
            crate::table::Word { bits, ..word }.put(self.out, &name("MOVK"), &operands);
        }
        Ok(())
    }

    /// An arithmetic or logical instruction whose constant fits no form of it. `rest` are its other operands.
    pub(super) fn with_large_constant(&mut self, mnemonic: &str, value: i64, rest: &[Operand]) -> Outcome {
        let stem = mnemonic.strip_suffix('W').unwrap_or(mnemonic);
        let constant = Constant::new(value, stem == mnemonic);
        let with = |first: Operand| [&[first], rest].concat();
        if super::TABLE.try_put(self.out, mnemonic, &with(constant.value().into())) {
            return Ok(());
        }
        if let ("ADD" | "SUB", [.., to]) = (stem, rest)
            && constant.takes_two_additions()
        {
            super::TABLE.put(self.out, mnemonic, &with((constant.value() & 0xfff).into()))?;
            return super::TABLE.put(self.out, mnemonic, &[(constant.value() & 0xfff000).into(), to.clone()]);
        }
        let operands = with(TEMPORARY.into());
        if rest.first() == Some(&TEMPORARY.into()) || super::TABLE.encode(self.out, mnemonic, &operands).is_none() {
            return Err(self.out.mismatch(mnemonic, &with(value.into())));
        }
        self.load_constant(constant, TEMPORARY)?;
        self.instruction(mnemonic, &operands)
    }
}

/// A logical immediate that differs from the value in one half only, and that half.
fn nearly_a_mask(value: u64) -> Option<(u64, u64)> {
    let candidates = (0..4)
        .map(|place| 0xffff << (16 * place))
        .flat_map(|half: u64| [16, 32].map(|period| (value & !half | value.rotate_left(period) & half, half)));
    candidates.into_iter().find(|candidate| mask(candidate.0).is_some())
}
