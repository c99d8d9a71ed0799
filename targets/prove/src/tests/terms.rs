//! Holds the simplifier, and both spellings for the solver, against plain evaluation.

use fastrand::Rng;

use super::SOLVERS;
use crate::decide::Sampler;
use crate::smt::{Answer, Precision, in_bits, in_integers};
use crate::term::{Kind, Model, Role, Term, Terms, ones, signed};

/// Makes random terms, and computes each without them.
struct Maker {
    terms: Terms,
    model: Model,
    random: Rng,
    made: Vec<(Term, u128)>,
}

impl Maker {
    fn new(seed: u64) -> Self {
        Self { terms: Terms::new(), model: Model::default(), random: Rng::with_seed(seed), made: Vec::new() }
    }

    fn variable(&mut self, width: u32, bits: u128) -> Term {
        let variable = self.terms.variable(width, Role::Operand);
        self.model.set(&self.terms, variable, bits);
        variable
    }

    fn make(&mut self, width: u32, depth: u32) -> (Term, u128) {
        let earlier: Vec<_> = self.made.iter().copied().filter(|it| self.terms.width(it.0) == width).collect();
        let (term, bits) = match (self.random.u8(..8), Sampler::number(&mut self.random, width)) {
            (0..=2, _) if !earlier.is_empty() => earlier[self.random.usize(..earlier.len())],
            (3, bits) => (self.terms.constant(width, bits), bits),
            (_, bits) if depth == 0 => (self.variable(width, bits), bits),
            _ => self.operation(width, depth - 1),
        };
        self.made.push((term, bits & ones(width)));
        (term, bits & ones(width))
    }

    fn operation(&mut self, width: u32, depth: u32) -> (Term, u128) {
        let (choice, other) =
            (self.random.u8(..if width == 1 { 20 } else { 17 }), [1, 8, 16, 32, 64][self.random.usize(..5)]);
        let [(a, x), (b, y)] =
            [(); 2].map(|()| self.make(if width == 1 && choice > 3 { other.max(8) } else { width }, depth));
        let (c, z) = self.make(if (10..13).contains(&choice) { 64 } else { other }, depth);
        let (own, terms, count) = (self.terms.width(a), &mut self.terms, z.min(100) as u32);
        match choice {
            0 => (terms.not(a), !x),
            1 => (terms.and(a, b), x & y),
            2 => (terms.or(a, b), x | y),
            3 => (terms.xor(a, b), x ^ y),
            4..9 if width == 1 => (terms.eq(a, b), (x == y).into()),
            9..13 if width == 1 => (terms.ult(a, b), (x < y).into()),
            13..17 if width == 1 => (terms.slt(a, b), (signed(x, own) < signed(y, own)).into()),
            17.. => (terms.sign(a), x >> (own - 1)),
            4 => (terms.neg(a), x.wrapping_neg()),
            5 | 6 => (terms.add(a, b), x + y),
            7 => (terms.sub(a, b), x.wrapping_sub(y)),
            8 => (terms.mul(a, b), x * y),
            9 => (terms.udiv(a, b), x.checked_div(y).unwrap_or(0)),
            10 => (terms.shift(Kind::Shl, a, c), x << count),
            11 => (terms.shift(Kind::LShr, a, c), x >> count),
            12 => (terms.shift(Kind::AShr, a, c), (signed(x, width) >> count) as u128),
            _ if other == 1 => (terms.ite(c, a, b), if z != 0 { x } else { y }),
            _ if other >= width => {
                let from = self.random.u32(..=other - width);
                (terms.extract(c, from, width), z >> from)
            }
            13 => (terms.zext(c, width), z),
            14 => (terms.sext(c, width), signed(z, other) as u128),
            _ => {
                let high = terms.low(a, width - other);
                (terms.concat(high, c), x << other | z)
            }
        }
    }

    /// That `term` is `bits` where all variables have their values.
    fn claim(&mut self, term: Term, bits: u128) -> Term {
        let known = self.terms.variables.iter().map(|it| (it.0, self.terms.evaluate(it.0, &self.model)));
        let equations: Vec<_> = known.chain([(term, bits)]).collect();
        equations.into_iter().fold(Term::TRUE, |all, (term, bits)| {
            let constant = self.terms.constant(self.terms.width(term), bits);
            let equal = self.terms.eq(term, constant);
            self.terms.and(all, equal)
        })
    }

    fn allows(&self, question: &crate::smt::Question) -> bool {
        !matches!(SOLVERS.ask(&self.terms, question, 1_000_000, &|| true).unwrap(), Answer::No)
    }
}

#[test]
fn simplifying_keeps_values() {
    for seed in 0..30_000 {
        let mut maker = Maker::new(seed);
        maker.make([1, 8, 32, 64][seed as usize % 4], 3);
        assert!(maker.made.iter().all(|&(term, bits)| maker.terms.evaluate(term, &maker.model) == bits), "seed {seed}");
    }
}

#[test]
fn no_question_leaves_out_a_value() {
    for seed in 0..80 {
        let mut maker = Maker::new(seed);
        let (term, bits) = maker.make([1, 8, 32, 64][seed as usize % 4], 3);
        let claim = maker.claim(term, bits);
        for question in [Precision::Rough, Precision::Exact]
            .map(|it| [in_bits(&maker.terms, claim, it), in_integers(&maker.terms, claim, it)])
            .as_flattened()
        {
            assert!(maker.allows(question), "seed {seed}");
        }
    }
}

#[test]
fn the_facts_about_reciprocals_are_true() {
    for seed in 0..150 {
        let mut maker = Maker::new(seed);
        let width = [8, 32, 64][seed as usize % 3];
        let divisor = (Sampler::number(&mut maker.random, width) >> 1).max(1);
        let dividend = (ones(width) / divisor * divisor).saturating_sub(maker.random.u128(..2));
        let [a, c] = [dividend, divisor].map(|bits| maker.variable(width, bits));
        let (terms, random) = (&mut maker.terms, &mut maker.random);
        let (power, [a, c]) =
            (terms.word((width + divisor.ilog2() + random.u32(..3) - 1).into()), [a, c].map(|it| terms.zext(it, 64)));
        let (quotient, whole, one) = (terms.udiv(a, c), terms.plain(Kind::Reciprocal, 64, &[power, c]), terms.word(1));
        let (more, mut factor) =
            (terms.add(whole, one), [a, terms.neg(a), terms.shift_by(Kind::LShr, a, 1)][random.usize(..3)]);
        let mut reciprocal = if random.bool() { whole } else { terms.shift_by(Kind::LShr, more, 1) };
        [factor, reciprocal] = [factor, reciprocal].map(|it| terms.zext(it, 128));
        let mut claims = Vec::new();
        for term in [terms.mul(factor, reciprocal), quotient, whole] {
            claims.push(maker.claim(term, maker.terms.evaluate(term, &maker.model)));
        }
        let claim = maker.terms.all(claims);
        let mut question = in_integers(&maker.terms, claim, Precision::Rough);
        question.prepare_try(0);
        assert!(maker.allows(&question), "seed {seed}");
    }
}
