//! Replaces a goal by one that implies it and is easier for the solver.
//!
//! - Two products are equal if what multiplies their common factor is.
//! - Two results of one operation are equal if their operands are.
//! - Two words made by shifts of unknown counts are equal if they agree at a bit whose number is a new variable.
//!   That is a question about small numbers, where the words would be one about all counts and all bits at once.

use rustc_hash::FxHashMap;

use crate::term::{Kind, Node, Role, Term, Terms, ones};

pub(super) fn strengthen(terms: &mut Terms, goal: Term) -> Term {
    let stronger = within(terms, goal, &mut FxHashMap::default());
    if stronger == goal {
        return goal;
    }
    // Several parts of the goal may have come to the same.
    let parts = terms.conjuncts(stronger);
    terms.all(parts)
}

/// `known` has what has become of each pair of terms that are to be equal.
fn within(terms: &mut Terms, goal: Term, known: &mut FxHashMap<(Term, Term), Term>) -> Term {
    let Node { kind, args, .. } = terms[goal].clone();
    match kind {
        Kind::And | Kind::Or => {
            let stronger = [args[0], args[1]].map(|arg| within(terms, arg, known));
            terms.make(kind, 1, &stronger)
        }
        Kind::Eq => same(terms, args[0], args[1], known),
        Kind::Not if terms[args[0]].kind == Kind::Xor => {
            same(terms, terms[args[0]].args[0], terms[args[0]].args[1], known)
        }
        _ => goal,
    }
}

/// The operands of a term that no shift has a part in, which tell what other term it is to be compared with.
fn landmarks(terms: &Terms, term: Term) -> Vec<Term> {
    let mut found = terms[term].args.to_vec();
    found.retain(|&arg| !terms.contains(&[arg], is_shift));
    found
}

fn is_shift(kind: Kind) -> bool {
    matches!(kind, Kind::Shl | Kind::LShr | Kind::AShr)
}

/// Whether each bit comes from single bits of variables.
fn only_moves_bits(terms: &Terms, term: Term, depth: u32) -> bool {
    let Node { kind, ref args, .. } = terms[term];
    let moved = match kind {
        _ if depth == 0 => return false,
        Kind::Ite => &args[1..],
        _ if is_shift(kind) => &args[..1],
        Kind::Const(_) | Kind::Var(_) | Kind::Not | Kind::And | Kind::Or | Kind::Xor => args,
        Kind::Extract(_) | Kind::Concat | Kind::SExt => args,
        _ => return false,
    };
    moved.iter().all(|&arg| only_moves_bits(terms, arg, depth - 1))
}

fn same(terms: &mut Terms, a: Term, b: Term, known: &mut FxHashMap<(Term, Term), Term>) -> Term {
    let (a, b) = (a.min(b), a.max(b));
    if let Some(&found) = known.get(&(a, b)) {
        return found;
    }
    let found = same_anew(terms, a, b, known);
    known.insert((a, b), found);
    found
}

fn same_anew(terms: &mut Terms, a: Term, b: Term, known: &mut FxHashMap<(Term, Term), Term>) -> Term {
    const DEEPEST: u32 = 14;
    let (width, equal) = (terms.width(a), terms.eq(a, b));
    if terms.value(equal).is_some() {
        return equal;
    }
    let is_product = |term: Term| terms[term].kind == Kind::Mul && terms.is_hard(term);
    if terms.parts(&[a, b]).into_iter().any(is_product)
        && let Some(rest) = terms.cofactor(a, b)
    {
        return terms.is_zero(rest);
    }
    if !terms.contains(&[a, b], is_shift) {
        return equal;
    }
    let (ours, mut theirs) = (terms[a].args.clone(), terms[b].args.clone());
    let are_alike =
        terms[a].kind == terms[b].kind && ours.iter().zip(&theirs).all(|(&x, &y)| terms.width(x) == terms.width(y));
    let are_moved = width > 1 && only_moves_bits(terms, a, DEEPEST) && only_moves_bits(terms, b, DEEPEST);
    if are_alike && !are_moved && !ours.is_empty() {
        let commutes = matches!(terms[a].kind, Kind::And | Kind::Or | Kind::Xor | Kind::Add | Kind::Mul | Kind::Eq);
        let likeness = |x: Term, y: Term| {
            4 * u8::from(x == y)
                + u8::from(terms[x].kind == terms[y].kind)
                + u8::from(landmarks(terms, x) == landmarks(terms, y))
        };
        let in_order = |first: usize| likeness(ours[0], theirs[first]) + likeness(ours[1], theirs[1 - first]);
        if commutes && in_order(1) > in_order(0) {
            theirs.swap(0, 1);
        }
        let pairs: Vec<Term> = ours.iter().zip(&theirs).map(|(&x, &y)| same(terms, x, y, known)).collect();
        let pairs: Vec<Term> = pairs.into_iter().flat_map(|pair| terms.conjuncts(pair)).collect();
        let operands = terms.all(pairs);
        return if operands == Term::FALSE { equal } else { operands };
    }
    if !are_moved || width > 64 {
        return equal;
    }
    let (place, limit) = (terms.variable(8, Role::Other), terms.constant(8, width.into()));
    let mut bits = FxHashMap::default();
    let [a, b] = [a, b].map(|word| bit(terms, word, place, &mut bits));
    let (is_inside, agree) = (terms.ult(place, limit), terms.eq(a, b));
    terms.implies(is_inside, agree)
}

/// The bit of `word` at `place`, a number of eight bits. It may be anything if there is no such bit.
fn bit(terms: &mut Terms, word: Term, place: Term, known: &mut FxHashMap<(Term, Term), Term>) -> Term {
    if let Some(&found) = known.get(&(word, place)) {
        return found;
    }
    let Node { kind, width, mut args } = terms[word].clone();
    let small = |terms: &mut Terms, number: u32| terms.constant(8, number.into());
    let found = match kind {
        _ if width == 1 => word,
        Kind::Const(bits) if bits == 0 || bits == ones(width) => terms.constant(1, bits),
        Kind::Not | Kind::And | Kind::Or | Kind::Xor | Kind::Ite => {
            for arg in &mut args[usize::from(kind == Kind::Ite)..] {
                *arg = bit(terms, *arg, place, known);
            }
            terms.make(kind, 1, &args)
        }
        Kind::Extract(low) => {
            let low = small(terms, low);
            let place = terms.add(place, low);
            bit(terms, args[0], place, known)
        }
        Kind::Concat | Kind::SExt => {
            let low = args[args.len() - 1];
            let seam = small(terms, terms.width(low));
            let (is_low, above) = (terms.ult(place, seam), terms.sub(place, seam));
            let high = if kind == Kind::SExt { terms.sign(low) } else { bit(terms, args[0], above, known) };
            let low = bit(terms, low, place, known);
            terms.ite(is_low, low, high)
        }
        _ if is_shift(kind) && width <= 64 => {
            let (count, limit, whole) = (terms.low(args[1], 8), small(terms, width), terms.word(width.into()));
            let source = if kind == Kind::Shl { terms.sub(place, count) } else { terms.add(place, count) };
            let bounds = [terms.ult(args[1], whole), terms.ult(source, limit)];
            let filling = if kind == Kind::AShr { terms.sign(args[0]) } else { Term::FALSE };
            let (is_inside, moved) = (terms.all(bounds), bit(terms, args[0], source, known));
            terms.ite(is_inside, moved, filling)
        }
        _ => {
            let count = terms.zext(place, 64);
            let shifted = terms.shift(Kind::LShr, word, count);
            terms.low(shifted, 1)
        }
    };
    known.insert((word, place), found);
    found
}
