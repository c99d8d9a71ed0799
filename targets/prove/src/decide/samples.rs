//! Looks for values that make a term true by trying some. The search is seeded, and starts with small numbers.

use fastrand::Rng;

use crate::term::{Evaluator, Kind, Model, Role, Term, Terms, ones, signed};

const SMALL_SAMPLES: u32 = 12;

pub(crate) struct Sampler {
    root: Term,
    evaluator: Evaluator,
    variables: Vec<Term>,
    /// The constants in the term. It is likeliest to change beside them.
    landmarks: Vec<i128>,
    random: Rng,
    drawn: u32,
}

impl Sampler {
    pub(crate) fn new(terms: &Terms, root: Term) -> Self {
        let landmark = |part: Term| Some(signed(terms.value(part)?, terms.width(part)));
        Self {
            root,
            evaluator: Evaluator::new(terms, &[root]),
            variables: terms.variables_of(root),
            landmarks: terms.parts(&[root]).into_iter().filter_map(landmark).collect(),
            random: Rng::with_seed(1),
            drawn: 0,
        }
    }

    pub(crate) fn search(&mut self, terms: &Terms, samples: u32) -> Option<Model> {
        let mut model = Model::default();
        for _ in 0..if self.variables.is_empty() { 1 } else { samples } {
            self.drawn += 1;
            let mut earlier = 0;
            for index in 0..self.variables.len() {
                let variable = self.variables[index];
                earlier = match self.drawn <= SMALL_SAMPLES {
                    true => self.random.i128(-3..=9) as u128,
                    false => number(&mut self.random, terms.width(variable), &self.landmarks, earlier),
                };
                model.set(terms, variable, earlier);
            }
            if self.evaluator.run(terms, &model).value(self.root) != 0 {
                return Some(model);
            }
        }
        None
    }

    /// One of the numbers at which operations tend to go wrong.
    #[cfg(test)]
    pub(crate) fn number(random: &mut Rng, width: u32) -> u128 {
        number(random, width, &[], 0) & ones(width)
    }
}

fn number(random: &mut Rng, width: u32, landmarks: &[i128], earlier: u128) -> u128 {
    const FLOATS: [f64; 12] = [0.0, 1.0, 2.0, 0.5, 0.1, 2.5, 3.0, 2147483648.0, 1e19, 1e-40, f64::INFINITY, f64::NAN];
    let (step, bit) = (random.i128(-1..=1), 1i128 << random.u32(..width.min(64)));
    let float = FLOATS[random.usize(..FLOATS.len())] * if random.bool() { 1.0 } else { -1.0 };
    let number = match random.u8(..14) {
        0 | 1 if !landmarks.is_empty() => landmarks[random.usize(..landmarks.len())].wrapping_add(step),
        0..=2 => random.i128(-3..=9),
        3 => random.i128(0..=66),
        4 => random.i128(-300..=300),
        5 => bit + step,
        6 => -bit,
        7 => (1 << ((8 << random.u32(..4)) - 1)) + step,
        8 => (random.i64(..) >> random.u32(..64)).into(),
        9 => earlier as i128,
        10 if width == 64 => float.to_bits().into(),
        10 | 11 => i128::from((float as f32).to_bits()) * 0x1_0000_0001,
        _ => random.i128(..),
    };
    number as u128
}

/// Makes the values simpler, as far as `root` stays true.
pub(crate) fn shrink(terms: &Terms, root: Term, model: &mut Model) {
    let mut evaluator = Evaluator::new(terms, &[root]);
    for &(variable, role) in &terms.variables {
        let Kind::Var(number) = terms[variable].kind else { continue };
        let old = model.get(number);
        let narrower = [8, 16, 32].into_iter().flat_map(|width| [signed(old, width) as u128, old & ones(width)]);
        let small = [0, 1, u128::MAX, 2, 3].into_iter().take(if role == Role::Other { 2 } else { 5 });
        for bits in small.chain(narrower).chain([old]) {
            model.set(terms, variable, bits);
            if evaluator.run(terms, model).value(root) != 0 {
                break;
            }
        }
    }
}
