//! Sums of multiples of values, in 64-bit arithmetic that wraps around as the program's does.

use ingot_ssa::{Op, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::edit::Cursor;

#[derive(Clone, PartialEq, Eq, Default)]
pub(super) struct Linear {
    /// Each value with its factor, which is not zero, in the order of the values.
    pub terms: SmallVec<[(ValueId, i64); 3]>,
    pub constant: i64,
}

impl Linear {
    pub(super) fn number(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    pub(super) fn value(value: ValueId) -> Self {
        Self { terms: smallvec![(value, 1)], constant: 0 }
    }

    pub(super) fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn factor_of(&self, value: ValueId) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    pub(super) fn plus(mut self, constant: i64) -> Self {
        self.constant = self.constant.wrapping_add(constant);
        self
    }

    /// `self + factor * other`.
    pub(super) fn plus_times(mut self, factor: i64, other: &Linear) -> Self {
        for &(value, own) in &other.terms {
            let added = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(added),
                Err(at) => self.terms.insert(at, (value, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.plus(other.constant.wrapping_mul(factor))
    }

    pub(super) fn times(&self, factor: i64) -> Self {
        Self::default().plus_times(factor, self)
    }

    /// With `replacement` in the place of `value`.
    pub(super) fn with(&self, value: ValueId, replacement: &Linear) -> Self {
        let factor = self.factor_of(value);
        self.clone().plus_times(factor.wrapping_neg(), &Self::value(value)).plus_times(factor, replacement)
    }

    pub(super) fn emit(&self, cursor: &mut Cursor) -> ValueId {
        let (added, subtracted) = (self.terms.iter().filter(|it| it.1 > 0), self.terms.iter().filter(|it| it.1 < 0));
        let (mut sum, mut constant) = (None, self.constant);
        for &(value, factor) in added.chain(subtracted) {
            let term = scaled(cursor, value, factor.wrapping_abs());
            sum = Some(match sum {
                None if factor > 0 => term,
                Some(sum) if factor > 0 => cursor.value(Op::Add, Ty::I64, &[sum, term]),
                _ => {
                    let sum = sum.unwrap_or_else(|| cursor.constant(Ty::I64, std::mem::take(&mut constant)));
                    cursor.value(Op::Sub, Ty::I64, &[sum, term])
                }
            });
        }
        match sum {
            Some(sum) if constant == 0 => sum,
            _ => {
                let constant = cursor.constant(Ty::I64, constant);
                sum.map_or(constant, |sum| cursor.value(Op::Add, Ty::I64, &[sum, constant]))
            }
        }
    }
}

fn scaled(cursor: &mut Cursor, value: ValueId, factor: i64) -> ValueId {
    let (op, operand) = match factor {
        1 => return value,
        _ if factor.count_ones() == 1 => (Op::ShlBounded, factor.trailing_zeros().into()),
        _ => (Op::Mul, factor),
    };
    let operand = cursor.constant(Ty::I64, operand);
    cursor.value(op, Ty::I64, &[value, operand])
}
