//! The choices that a run makes, of types and of numbers.

use ingot_ssa::Ty;
use ingot_ssa::checked::TypeSet;

use super::{Id, Run, Side, State, Stop};
use crate::term::Term;

/// Leads a series of runs through all their choices, depth first.
#[derive(Default)]
pub(crate) struct Choices {
    /// Each choice so far, and how many there were to choose from.
    trail: Vec<(usize, usize)>,
    made: usize,
    /// Which of them is the latest shortcut.
    shortcut: usize,
    /// Some run has looked at what differs between the variants of a family.
    pub depends_on_variant: bool,
    #[cfg(test)]
    random: Option<fastrand::Rng>,
}

impl Choices {
    #[cfg(test)]
    pub(crate) fn at_random(random: fastrand::Rng) -> Self {
        Self { random: Some(random), ..Self::default() }
    }

    fn choose(&mut self, count: usize) -> usize {
        #[cfg(test)]
        if let Some(random) = &mut self.random {
            return random.usize(..count);
        }
        if self.made == self.trail.len() {
            self.trail.push((0, count));
        }
        self.made += 1;
        self.trail[self.made - 1].0
    }

    /// Says yes first. If that run is a success, [`Self::close_shortcut`] spares those that would get no.
    pub(crate) fn choose_shortcut(&mut self) -> bool {
        self.shortcut = self.made;
        self.choose(2) == 0
    }

    pub(crate) fn close_shortcut(&mut self) {
        if self.made == self.shortcut + 1 {
            self.trail[self.shortcut].0 = 1;
        }
    }

    /// Prepares the next run, if there is one.
    pub(crate) fn advance(&mut self) -> bool {
        self.trail.truncate(std::mem::take(&mut self.made));
        while let Some((choice, count)) = self.trail.pop() {
            if choice + 1 < count {
                self.trail.push((choice + 1, count));
                return true;
            }
        }
        false
    }
}

/// A type that may not have been chosen yet.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct TypeVar(usize);

impl State<'_> {
    pub(crate) fn choose(&mut self, count: usize) -> usize {
        if count == 1 { 0 } else { self.choices.choose(count) }
    }

    pub(crate) fn new_type(&mut self, types: TypeSet) -> TypeVar {
        self.types.push(Ok(types));
        TypeVar(self.types.len() - 1)
    }

    pub(crate) fn fixed_type(&mut self, ty: Ty) -> TypeVar {
        self.new_type(TypeSet::of(&[ty]))
    }

    fn find(&self, ty: TypeVar) -> (usize, TypeSet) {
        self.types[ty.0].map_or_else(|other| self.find(other), |types| (ty.0, types))
    }

    pub(crate) fn possible(&self, ty: TypeVar) -> TypeSet {
        self.find(ty).1
    }

    pub(crate) fn restrict(&mut self, ty: TypeVar, allowed: TypeSet) -> Run<()> {
        let (number, types) = self.find(ty);
        self.types[number] = Ok(types.and(allowed));
        if types.and(allowed) == TypeSet::EMPTY { Err(Stop::Impossible) } else { Ok(()) }
    }

    pub(crate) fn unify(&mut self, a: TypeVar, b: TypeVar) -> Run<()> {
        let (number, types) = self.find(a);
        if number != self.find(b).0 {
            self.types[number] = Err(b);
        }
        self.restrict(b, types)
    }

    pub(crate) fn is_among(&mut self, ty: TypeVar, group: TypeSet) -> bool {
        let (number, types) = self.find(ty);
        let sides = [types.and(group), types.without(group)];
        let side = sides.iter().position(|&side| side == types).unwrap_or_else(|| self.choose(2));
        self.types[number] = Ok(sides[side]);
        side == 0
    }

    pub(crate) fn settle(&mut self, ty: TypeVar) -> Ty {
        let (number, types) = self.find(ty);
        let choice = self.choose(types.members().count());
        let chosen = types.members().nth(choice).expect("a type is possible");
        self.types[number] = Ok(TypeSet::of(&[chosen]));
        chosen
    }

    pub(crate) fn type_of(&mut self, id: Id) -> Ty {
        self.settle(self[id].ty)
    }

    pub(crate) fn are_same_type(&mut self, a: TypeVar, b: TypeVar) -> bool {
        if self.find(a).0 == self.find(b).0 {
            return true;
        }
        let (first, second) = if self.possible(a).single().is_some() { (a, b) } else { (b, a) };
        let chosen = self.settle(first);
        self.is_among(second, TypeSet::of(&[chosen]))
    }

    /// A type for an example, of a value whose type has not mattered.
    pub(crate) fn example_type(&self, id: Id) -> Ty {
        let types = self.possible(self[id].ty);
        let widest = [Ty::I64, Ty::F64].into_iter().find(|&ty| types.contains(ty));
        widest.or(types.members().filter(|ty| ty.size() != 0).last()).or(types.members().next()).unwrap_or(Ty::Void)
    }

    /// Assumes or shows that a value's type is among these. `describe` takes the type that is not.
    pub(super) fn require(&mut self, id: Id, allowed: TypeSet, describe: impl FnOnce(&str) -> String) -> Run<()> {
        if self.side == Side::Pattern {
            return self.restrict(self[id].ty, allowed);
        }
        if self.is_among(self[id].ty, allowed) {
            Ok(())
        } else {
            Err(Stop::Fault(describe(self.example_type(id).name())))
        }
    }

    /// The term, or the number that has been chosen for it.
    pub(crate) fn pinned(&self, term: Term) -> Term {
        self.pinned.get(&term).copied().unwrap_or(term)
    }

    /// Which of these numbers a word is. Each is a case, and so is none of them.
    pub(super) fn one_of(&mut self, word: Term, numbers: &[i64]) -> Run<Option<usize>> {
        if let Some(bits) = self.terms.value(self.pinned(word)) {
            return Ok(numbers.iter().position(|&number| number == bits as i64));
        }
        let choice = self.choose(numbers.len() + 1);
        for (index, &number) in numbers.iter().enumerate().filter(|it| it.0 == choice || choice == numbers.len()) {
            let number = self.terms.word(number);
            let is_it = self.terms.eq(word, number);
            if index == choice {
                self.pinned.insert(word, number);
                return self.assume(is_it).map(|()| Some(index));
            }
            let differs = self.terms.not(is_it);
            self.assume(differs)?;
        }
        Ok(None)
    }

    /// Makes a case of each truth value.
    pub(crate) fn decide(&mut self, condition: Term) -> Run<bool> {
        let condition = self.given(condition);
        let holds = self.terms.value(condition).map_or_else(|| self.choose(2) == 0, |bit| bit != 0);
        let assumed = if holds { condition } else { self.terms.not(condition) };
        self.assume(assumed).map(|()| holds)
    }

    pub(crate) fn is_folded(&mut self, id: Id) -> bool {
        let is_folded = self[id].is_folded.unwrap_or_else(|| self.choose(2) == 1);
        self[id].is_folded = Some(is_folded);
        is_folded
    }
}
