//! The instructions that build a constant which fits no immediate.

use ingot_isa::arm64::Constant;
use ingot_isa::{Operand, Register};

use super::{TEMPORARY, Writer, ZR};
use crate::emitter::{Outcome, put};
use crate::table::Put;

/// Whether two additions are the shortest way to add it.
fn takes_two_additions(constant: Constant) -> bool {
    (0..1 << 24).contains(&constant.value())
        && !constant.fits_addition()
        && !constant.fits_move()
        && !constant.is_mask()
}

impl Writer<'_> {
    pub(super) fn load_constant(&mut self, constant: Constant, to: Register) -> Outcome {
        let name = |stem: &str| format!("{stem}{}", if constant.is_wide() { "" } else { "W" });
        let value = constant.value() as u64;
        let prefers_mask = to != ZR && (constant.fits_addition() || !constant.fits_move() || to.class == 'S');
        if prefers_mask && constant.is_mask() {
            put!(self, &name("ORR"), constant.value(), ZR, to);
            return Ok(());
        }
        let places = if constant.is_wide() { 0..4 } else { 0..2 };
        let halves: Vec<u64> = places.map(|place| 0xffff << (16 * place)).collect();
        let differing =
            |from: u64| -> Vec<u64> { halves.iter().copied().filter(|half| (value ^ from) & half != 0).collect() };
        let (from_zero, from_ones) = (differing(0), differing(u64::MAX));
        let starts_from_ones = from_ones.len() < from_zero.len() && from_zero.len() > 1;
        let mut missing = if starts_from_ones { from_ones } else { from_zero };
        if let Some((pattern, half)) = nearly_a_mask(value).filter(|_| missing.len() > 2) {
            put!(self, "ORR", pattern as i64, ZR, to);
            missing = vec![half];
        } else {
            let first = if missing.is_empty() { 0 } else { missing.remove(0) };
            let (stem, bits) = if starts_from_ones { ("MOVN", !value) } else { ("MOVZ", value) };
            put!(self, &name(stem), (bits & first) as i64, to);
        }
        for half in missing {
            let operands = [((value & half) as i64).into(), to.into()];
            let place = i64::from(half.trailing_zeros() / 16);
            let real = [((value >> (16 * place) & 0xffff) as i64).into(), place.into(), to.into()];
            super::TABLE.put_as(self.out, (&name("MOVK"), &operands), &(name("MOVK") + ".AT"), &real)?;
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
            && takes_two_additions(constant)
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
    candidates.into_iter().find(|candidate| Constant::new(candidate.0 as i64, true).is_mask())
}
