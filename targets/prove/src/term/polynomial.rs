//! Reads sums, products and left shifts as polynomials, where the laws of a ring are plain to see.

use std::collections::BTreeMap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Kind, Node, Term, Terms, ones};

/// A larger polynomial counts as one unknown.
const MOST_MONOMIALS: usize = 32;
const HIGHEST_DEGREE: usize = 6;

/// From sorted factors to a coefficient that is not zero. A factor stands for its value without a sign.
#[derive(Clone, Default)]
pub(super) struct Polynomial(BTreeMap<SmallVec<[Term; 4]>, u128>);

impl Polynomial {
    fn of(factors: &[Term], coefficient: u128) -> Self {
        Self((coefficient != 0).then(|| (factors.into(), coefficient)).into_iter().collect())
    }

    /// Adds the product of two others, modulo two to the power of `width`.
    fn plus_product(mut self, a: &Self, b: &Self, width: u32) -> Self {
        for ((a_factors, a), (b_factors, b)) in a.0.iter().flat_map(|a| b.0.iter().map(move |b| (a, b))) {
            let mut factors: SmallVec<[Term; 4]> = a_factors.iter().chain(b_factors).copied().collect();
            factors.sort_unstable();
            let sum = self.0.entry(factors).or_default();
            *sum = sum.wrapping_add(a.wrapping_mul(*b)) & ones(width);
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    fn plus_multiple(self, other: &Self, times: u128, width: u32) -> Self {
        self.plus_product(other, &Self::of(&[], times), width)
    }
}

impl Terms {
    /// One that agrees with the term in the low `width` bits, which it has.
    fn polynomial(&mut self, term: Term, width: u32) -> Rc<Polynomial> {
        if let Some(known) = self.polynomials.get(&(term, width)) {
            return known.clone();
        }
        let is_small =
            |it: &Polynomial| it.0.len() <= MOST_MONOMIALS && it.0.keys().all(|it| it.len() <= HIGHEST_DEGREE);
        let found = Rc::new(self.expand(term, width).filter(is_small).unwrap_or_else(|| Polynomial::of(&[term], 1)));
        self.polynomials.insert((term, width), found.clone());
        found
    }

    fn expand(&mut self, term: Term, width: u32) -> Option<Polynomial> {
        let (Node { kind, args, .. }, zero) = (self[term].clone(), Polynomial::default());
        let widths: SmallVec<[u32; 4]> = args.iter().map(|&arg| self.width(arg)).collect();
        let is_zero = |index: usize| args.get(index).is_some_and(|&arg| self.value(arg) == Some(0));
        let (is_extension, is_shifted) = (is_zero(0), is_zero(1));
        let is_masked = is_shifted && self[args[0]].kind == Kind::Extract(widths[1]);
        let mut operand = |index: usize| Polynomial::clone(&self.polynomial(args[index], width));
        Some(match kind {
            Kind::Const(bits) => Polynomial::of(&[], bits & ones(width)),
            Kind::Neg => zero.plus_multiple(&operand(0), u128::MAX, width),
            Kind::Not => Polynomial::of(&[], ones(width)).plus_multiple(&operand(0), u128::MAX, width),
            Kind::Add => operand(0).plus_multiple(&operand(1), 1, width),
            Kind::Mul => zero.plus_product(&operand(0), &operand(1), width),
            Kind::Extract(0) => operand(0),
            Kind::SExt if width <= widths[0] => operand(0),
            Kind::Concat if width <= widths[1] => operand(1),
            Kind::Concat if is_extension => Polynomial::of(&[args[1]], 1),
            // A word without its lowest bits.
            Kind::Concat if is_masked => {
                let whole = self[args[0]].args[0];
                let lowest = Polynomial::of(&[self.low(whole, widths[1])], 1);
                Polynomial::clone(&self.polynomial(whole, width)).plus_multiple(&lowest, u128::MAX, width)
            }
            Kind::Concat => {
                let low = Polynomial::of(&[], self.value(args[1])?);
                low.plus_multiple(&self.polynomial(args[0], width - widths[1]), 1 << widths[1], width)
            }
            Kind::Shl if width <= 64 => {
                let (shifted, one) = (operand(0), self.word(1));
                let power = self.plain(Kind::Shl, 64, &[one, args[1]]);
                zero.plus_product(&shifted, &Polynomial::of(&[power], 1), width)
            }
            _ => return None,
        })
    }

    fn difference(&mut self, a: Term, b: Term) -> Polynomial {
        let width = self.width(a);
        Polynomial::clone(&self.polynomial(a, width)).plus_multiple(&self.polynomial(b, width), u128::MAX, width)
    }

    /// `a - b`, if the laws of a ring make that a constant, with at most one variable added.
    pub(crate) fn simple_difference(&mut self, a: Term, b: Term) -> Option<(Option<Term>, u128)> {
        let is_arithmetic = |term: Term| matches!(self[term].kind, Kind::Neg | Kind::Add | Kind::Mul | Kind::Shl);
        let is_shifted = |term: Term| self.halves(term).is_some_and(|[_, low]| self.value(low).is_some());
        if a != b && ![a, b].into_iter().any(|term| is_arithmetic(term) || is_shifted(term)) {
            return None;
        }
        let mut difference = self.difference(a, b).0;
        let constant = difference.remove(&[][..]).unwrap_or(0);
        let is_whole = |term: Term| self.role(term).is_some() && self.width(term) == self.width(a);
        match difference.pop_first() {
            None => Some((None, constant)),
            Some((factors, 1)) if difference.is_empty() && factors.len() == 1 && is_whole(factors[0]) => {
                Some((Some(factors[0]), constant))
            }
            Some(_) => None,
        }
    }

    /// What is left of `a - b` without a factor that all its monomials have. The two are equal if that is zero.
    pub(crate) fn cofactor(&mut self, a: Term, b: Term) -> Option<Term> {
        let (width, difference) = (self.width(a), self.difference(a, b).0);
        let is_common = |factor: &Term| difference.keys().all(|factors| factors.contains(factor));
        let common = difference.keys().next()?.iter().copied().find(is_common)?;
        let mut sum = self.constant(width, 0);
        for (mut factors, coefficient) in difference {
            factors.remove(factors.iter().position(|&factor| factor == common)?);
            let is_power =
                |factor: &Term| self[*factor].kind == Kind::Shl && self.value(self[*factor].args[0]) == Some(1);
            let (powers, others): (Vec<Term>, Vec<Term>) = factors.into_iter().partition(is_power);
            // A small negative coefficient would take an adder for each bit.
            let is_negative = coefficient >> (width - 1) != 0;
            let mut product = self.constant(width, if is_negative { coefficient.wrapping_neg() } else { coefficient });
            for factor in others {
                let factor = self.zext(factor, width);
                product = self.mul(product, factor);
            }
            for power in powers {
                product = self.shift(Kind::Shl, product, self[power].args[1]);
            }
            sum = if is_negative { self.sub(sum, product) } else { self.add(sum, product) };
        }
        Some(sum)
    }
}
