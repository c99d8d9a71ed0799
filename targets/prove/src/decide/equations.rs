//! Puts what a premise says outright into its goal.

use crate::term::{Kind, Model, Substitution, Term, Terms};

pub(super) struct Solved {
    pub premise: Term,
    pub goal: Term,
    /// The variables that are gone, each with its value in terms of those after it.
    gone: Vec<(Term, Term)>,
}

pub(super) fn solve(terms: &mut Terms, mut premise: Term, mut goal: Term) -> Solved {
    let mut gone = Vec::new();
    while let Some(found) = terms.conjuncts(premise).into_iter().find_map(|fact| value_of_variable(terms, fact)) {
        let mut known = [found].into_iter().collect();
        [premise, goal] = [premise, goal].map(|term| terms.substitute(term, &mut known));
        gone.push(found);
    }
    let mut known = Substitution::default();
    for fact in terms.conjuncts(premise) {
        known.insert(fact, Term::TRUE);
        known.insert(terms.not(fact), Term::FALSE);
        if let (Kind::Eq, &[a, b]) = (terms[fact].kind, &terms[fact].args[..]) {
            known.extend([if terms.value(b).is_some() { (a, b) } else { (b, a) }]);
        }
    }
    // A premise that cannot hold says that false is true.
    let goal = if premise == Term::FALSE { Term::TRUE } else { terms.substitute(goal, &mut known) };
    Solved { premise, goal, gone }
}

fn value_of_variable(terms: &mut Terms, fact: Term) -> Option<(Term, Term)> {
    let sides = match (terms[fact].kind, &terms[fact].args[..]) {
        (Kind::Var(_), _) => return Some((fact, Term::TRUE)),
        (Kind::Not, &[inner]) => return terms.role(inner).map(|_| (inner, Term::FALSE)),
        (Kind::Eq, &[a, b]) => [(b, a), (a, b)],
        _ => return None,
    };
    sides.into_iter().find_map(|(side, other)| {
        let variable = match terms[side].kind {
            Kind::SExt | Kind::Concat => *terms[side].args.last()?,
            _ => side,
        };
        let is_free = terms.role(variable).is_some() && !terms.variables_of(other).contains(&variable);
        is_free.then(|| (variable, terms.low(other, terms.width(variable))))
    })
}

impl Solved {
    /// Gives values to the variables that are gone.
    pub(super) fn complete(&self, terms: &Terms, model: &mut Model) {
        for &(variable, value) in self.gone.iter().rev() {
            model.set(terms, variable, terms.evaluate(value, model));
        }
    }
}
