//! Splits a question by the value, or the size, of a constant that a rule multiplies or divides by.

use std::collections::BTreeSet;

use crate::term::{Evaluator, Kind, Model, Role, Term, Terms, ones};

/// Enough for all numbers with one run of ones.
const MOST_VALUES: usize = 2100;
/// Up to this width every value is looked at.
const NARROW: u32 = 8;

pub(super) struct Few {
    pub variable: Term,
    pub values: Vec<u128>,
    /// True where the premise may hold of any other value.
    pub is_another: Term,
}

/// The one constant of the rule that the term is computed from.
fn sole_constant(terms: &Terms, term: Term) -> Option<Term> {
    match terms.variables_of(term)[..] {
        [variable] if terms.role(variable) == Some(Role::Constant) => Some(variable),
        _ => None,
    }
}

fn candidates(width: u32) -> BTreeSet<u128> {
    if width <= NARROW {
        return (0..=ones(width)).collect();
    }
    let powers = || (0..width).map(|bit| 1i128 << bit).flat_map(|power| [power, -power]);
    let pairs = powers().flat_map(|first| powers().chain([0]).map(move |second| first + second));
    pairs.chain(-128..128).map(|number| number as u128 & ones(width)).collect()
}

pub(super) fn few_values(terms: &mut Terms, premise: Term, goal: Term) -> Option<Few> {
    let products = terms.parts(&[goal]).into_iter().filter(|&part| matches!(terms[part].kind, Kind::Mul | Kind::UDiv));
    let variable = products.flat_map(|part| terms[part].args.clone()).find_map(|arg| sole_constant(terms, arg))?;
    let mut own = terms.conjuncts(premise);
    own.retain(|&fact| {
        sole_constant(terms, fact) == Some(variable) && !terms.contains(&[fact], |kind| matches!(kind, Kind::Helper(_)))
    });
    let (own, width) = (terms.all(own), terms.width(variable));
    let (mut evaluator, mut model) = (Evaluator::new(terms, &[own]), Model::default());
    let mut is_allowed = |&bits: &u128| {
        model.set(terms, variable, bits);
        evaluator.run(terms, &model).value(own) != 0
    };
    let mut random = fastrand::Rng::with_seed(1);
    if width > NARROW && (0..64).map(|_| random.u128(..)).filter(&mut is_allowed).count() > 1 {
        return None;
    }
    let values: Vec<u128> = candidates(width).into_iter().filter(is_allowed).take(MOST_VALUES + 1).collect();
    if values.len() > MOST_VALUES {
        return None;
    }
    let mut is_another = if width <= NARROW { Term::FALSE } else { own };
    for &bits in &values {
        let value = terms.constant(width, bits);
        let is_it = terms.eq(variable, value);
        let differs = terms.not(is_it);
        is_another = terms.and(is_another, differs);
    }
    Some(Few { variable, values, is_another })
}

/// Terms of which one is true whenever `root` is, with a number in place of the count of a constant's zeros.
pub(super) fn by_size(terms: &mut Terms, root: Term) -> Vec<Term> {
    let is_count =
        |&part: &Term| matches!(terms[part].kind, Kind::Clz | Kind::Ctz) && sole_constant(terms, part).is_some();
    let Some(count) = terms.parts(&[root]).into_iter().find(is_count) else { return vec![root] };
    let (word, from_top) = (terms[count].args[0], terms[count].kind == Kind::Clz);
    let repeated = if terms[word].kind == Kind::SExt { 64 - terms.width(terms[word].args[0]) } else { 0 };
    let mut cases = Vec::new();
    // The copies of a sign are all zeros, or none is.
    for zeros in (0..=64).filter(|zeros| !from_top || !(1..=repeated).contains(zeros)) {
        let has_size = match zeros {
            64 => terms.is_zero(word),
            _ if from_top => {
                let [least, most] = [1 << (63 - zeros), ones(64 - zeros)].map(|bits| terms.constant(64, bits));
                let bounds = [terms.ule(least, word), terms.ule(word, most)];
                terms.all(bounds)
            }
            _ => {
                let (low, lowest) = (terms.low(word, zeros + 1), terms.constant(zeros + 1, 1 << zeros));
                terms.eq(low, lowest)
            }
        };
        let number = terms.constant(8, zeros.into());
        let fixed = terms.substitute(root, &mut [(count, number)].into_iter().collect());
        cases.push(terms.and(has_size, fixed));
    }
    cases.retain(|&case| case != Term::FALSE);
    cases
}
