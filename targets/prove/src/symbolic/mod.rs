//! Runs operations on unknown operands, by their definitions.
//!
//! What is needed as a number, such as a type or the size of a lane, is chosen when it is first asked for. The caller
//! runs everything again for each series of [`Choices`], so nothing is told apart that no definition looks at.

mod choices;
mod functions;
mod interpret;
mod memory;
mod operation;

use ingot_ssa::checked::TypeSet;
use ingot_ssa::{Op, Ty};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use ustr::Ustr;

pub(crate) use self::choices::{Choices, TypeVar};
pub(crate) use self::interpret::Item;
pub(crate) use self::memory::{Access, Memory};
pub(crate) use self::operation::Upper;
use crate::notation::Theory;
use crate::term::{Role, Term, Terms};

/// Why a run has ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    /// Nothing matches with these choices.
    Impossible,
    /// The result is malformed, whatever the operands.
    Fault(String),
    /// The definitions do not say what happens.
    Unknown(String),
}

pub(crate) type Run<T> = Result<T, Stop>;

/// What a pattern's operations ask of their operands is assumed, and what a result's ask is to be shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Pattern,
    Result,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// Without it the code is wrong.
    Need,
    /// Without it a definition may not apply.
    Expectation,
    /// Without it the rule leans on something that the proof does not cover.
    Caution,
}

pub(crate) struct Obligation {
    pub holds: Term,
    pub demand: Demand,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Id(pub usize);

#[derive(Clone)]
pub(crate) struct Value {
    /// `None` for an operand of which nothing is known.
    pub op: Option<Op>,
    pub ty: TypeVar,
    pub imm: Term,
    pub aux: Term,
    pub operands: SmallVec<[Id; 4]>,
    /// The words of its register, or the results of a tuple. Any further ones are undefined.
    pub parts: SmallVec<[Term; 4]>,
    /// The state that it is, or that it leaves.
    pub memory: Option<Memory>,
    /// False where it, or something that it depends on, has no meaning.
    pub defined: Term,
    /// `None` until that matters.
    pub is_folded: Option<bool>,
    /// Two values with one identity are one value of the function.
    pub identity: usize,
    /// It is an atomic operation.
    pub is_ordered: bool,
    /// The width of the floats that it computes, if a NaN among them may have any bits.
    pub inexact: Option<u32>,
}

pub(crate) struct State<'a> {
    pub theory: &'a Theory,
    pub terms: Terms,
    pub choices: &'a mut Choices,
    /// Each is a set, or else stands for another.
    types: Vec<Result<TypeSet, TypeVar>>,
    pub values: Vec<Value>,
    pub side: Side,
    pub premise: Term,
    assumed: FxHashSet<Term>,
    pub obligations: Vec<Obligation>,
    /// The terms for which a number has been chosen, or that are known to equal a simpler one.
    pinned: FxHashMap<Term, Term>,
    /// What each unknown function has been asked, with its answers.
    pub facts: FxHashMap<Ustr, Vec<(Vec<Term>, Term)>>,
    memories: Vec<memory::Layer>,
    pub accesses: Vec<Access>,
    /// The pattern's root, once it has been run.
    pub root: Option<Id>,
    /// The last value of the result.
    pub replacement: Option<Id>,
    undefined_in_root: std::collections::VecDeque<Term>,
    /// That undefined bits are what the instructions happen to leave there.
    pub likely: Vec<Term>,
    /// A later rule must rewrite one of the operations before it can be emitted.
    pub is_unfinished: Term,
    /// The numbers of the instructions that an `imm` has chosen.
    pub chosen: Vec<i64>,
}

impl std::ops::Index<Id> for State<'_> {
    type Output = Value;

    fn index(&self, id: Id) -> &Value {
        &self.values[id.0]
    }
}

impl std::ops::IndexMut<Id> for State<'_> {
    fn index_mut(&mut self, id: Id) -> &mut Value {
        &mut self.values[id.0]
    }
}

impl<'a> State<'a> {
    pub(crate) fn new(theory: &'a Theory, choices: &'a mut Choices) -> Self {
        let (types, values, assumed, obligations, pinned, facts, memories, accesses, likely, chosen) =
            Default::default();
        Self {
            theory,
            terms: Terms::new(),
            choices,
            types,
            values,
            side: Side::Pattern,
            premise: Term::TRUE,
            assumed,
            obligations,
            pinned,
            facts,
            memories,
            accesses,
            root: None,
            replacement: None,
            undefined_in_root: Default::default(),
            likely,
            is_unfinished: Term::FALSE,
            chosen,
        }
    }

    /// A value that has not been run yet.
    pub(crate) fn add(&mut self, op: Option<Op>, ty: TypeVar, operands: &[Id]) -> Id {
        let zero = self.terms.word(0);
        self.values.push(Value {
            op,
            ty,
            imm: zero,
            aux: zero,
            operands: operands.into(),
            parts: SmallVec::new(),
            memory: None,
            defined: Term::TRUE,
            is_folded: Some(op.is_some_and(|op| self.theory.is_folded(op))),
            identity: self.values.len(),
            is_ordered: false,
            inexact: None,
        });
        Id(self.values.len() - 1)
    }

    pub(crate) fn part(&mut self, id: Id, number: usize) -> Term {
        while self[id].parts.len() <= number {
            let word = self.terms.variable(64, if self[id].op.is_none() { Role::Operand } else { Role::Other });
            self[id].parts.push(word);
        }
        self[id].parts[number]
    }

    pub(crate) fn name_of(&self, id: Id) -> &'static str {
        self[id].op.map_or("an operand", |op| self.theory.ops.info(op).name)
    }

    /// The condition, without what has been assumed.
    pub(crate) fn given(&mut self, condition: Term) -> Term {
        if self.terms.value(condition).is_some() {
            return condition;
        }
        let mut open = Vec::new();
        for fact in self.terms.conjuncts(condition) {
            if self.assumed.contains(&self.terms.not(fact)) {
                return Term::FALSE;
            }
            open.push((!self.assumed.contains(&fact)).then_some(fact));
        }
        if open.contains(&None) { self.terms.all(open.into_iter().flatten()) } else { condition }
    }

    pub(crate) fn assume(&mut self, condition: Term) -> Run<()> {
        let condition = self.given(condition);
        self.assumed.extend(self.terms.conjuncts(condition));
        self.premise = self.terms.and(self.premise, condition);
        if self.premise == Term::FALSE { Err(Stop::Impossible) } else { Ok(()) }
    }

    /// `message` says what is wrong if the condition fails.
    pub(crate) fn demand(&mut self, condition: Term, demand: Demand, message: impl FnOnce() -> String) -> Run<()> {
        match (self.side, self.given(condition), demand) {
            (_, Term::TRUE, _) => Ok(()),
            (Side::Pattern, condition, _) => self.assume(condition),
            (_, Term::FALSE, Demand::Need) => Err(Stop::Fault(message())),
            (_, holds, _) => {
                self.obligations.push(Obligation { holds, demand, message: message() });
                Ok(())
            }
        }
    }

    /// Ends the run for something that cannot be.
    pub(crate) fn malformed(&self, message: String) -> Stop {
        if self.side == Side::Pattern { Stop::Impossible } else { Stop::Fault(message) }
    }

    /// The answer of a function of which nothing is known.
    pub(crate) fn fact(&mut self, name: Ustr, args: Vec<Term>, width: u32) -> Term {
        let asked = self.facts.entry(name).or_default();
        if let Some(&(_, answer)) = asked.iter().find(|(earlier, _)| *earlier == args) {
            return answer;
        }
        let mut answer = self.terms.variable(width, Role::Other);
        for (earlier, their_answer) in asked.iter().rev() {
            let equal: Vec<Term> = earlier.iter().zip(&args).map(|(&a, &b)| self.terms.eq(a, b)).collect();
            let is_same = self.terms.all(equal);
            answer = self.terms.ite(is_same, *their_answer, answer);
        }
        asked.push((args, answer));
        answer
    }

    /// The word that spells a constant of this type, as [`Ty::normalize`] does.
    pub(crate) fn normalize(&mut self, ty: Ty, word: Term) -> Term {
        let low = self.terms.low(word, if ty == Ty::Bool { 1 } else { ty.bits().clamp(8, 64) });
        if ty.is_int() { self.terms.sext(low, 64) } else { self.terms.zext(low, 64) }
    }
}
