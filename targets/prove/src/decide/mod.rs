//! Decides whether a goal follows from a premise, by the cheapest means that can.
//!
//! Invariant: a counterexample has been checked by computing both, whatever found it.

mod constants;
mod equations;
mod samples;
mod strengthen;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

pub(crate) use self::samples::{Sampler, shrink};
use crate::smt::{Answer, Precision, Question, Solver, TIMED_OUT, in_bits, in_integers};
use crate::term::{Kind, Model, Role, Term, Terms};

/// The solver's steps for one question. That is a few seconds.
const STEPS: u64 = 8_000_000;
/// For an attempt that others follow.
const STEPS_OF_ATTEMPT: u64 = 4_000_000;
const SAMPLES: u32 = 40;
/// When the solver is missing or has failed.
const MORE_SAMPLES: u32 = 1000;
/// Beyond this many, all answers are forgotten.
const MOST_ANSWERS: usize = 1 << 20;

pub(crate) const NO_SOLVER: &str = "no solver is installed, so it was only tried on samples";

pub(crate) enum Decision {
    Holds,
    Fails(Model),
    /// With the reason.
    Open(String),
}

/// What the proofs of all threads share.
#[derive(Default)]
pub(crate) struct Solvers {
    pub program: Option<PathBuf>,
    idle: Mutex<Vec<Solver>>,
    /// By the digest of a question: `None` if the answer is no, or else the steps that were too few.
    answers: Mutex<FxHashMap<u128, Option<u64>>>,
}

impl Solvers {
    pub(crate) fn new(program: Option<PathBuf>) -> Self {
        Self { program, ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let mut terms = Terms::new();
        let [x, y] = [(); 2].map(|()| terms.variable(8, Role::Operand));
        let (below, above) = (terms.ult(x, y), terms.ult(y, x));
        let both = terms.and(below, above);
        let [first, second] =
            [below, both].map(|term| self.ask(&terms, &in_bits(&terms, term, Precision::Exact), STEPS, &|| true));
        match (first?, second?) {
            (Answer::Yes(_), Answer::No) => Ok(()),
            _ => Err("the solver gives wrong answers".into()),
        }
    }

    pub(crate) fn ask(
        &self,
        terms: &Terms,
        question: &Question,
        steps: u64,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Answer, String> {
        let program = self.program.as_ref().ok_or(NO_SOLVER)?;
        let digest = xxhash_rust::xxh3::xxh3_128(question.text().as_bytes());
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        match answers().get(&digest) {
            Some(None) => return Ok(Answer::No),
            Some(&Some(tried)) if tried >= steps => return Ok(Answer::OutOfSteps),
            _ => {}
        }
        let start = || Solver::start(program).map_err(|error| format!("cannot run {}: {error}", program.display()));
        let waiting = idle().pop();
        let mut solver = waiting.map_or_else(start, Ok)?;
        let answer = solver.ask(terms, question, steps, is_wanted)?;
        idle().push(solver);
        let mut answers = answers();
        if answers.len() > MOST_ANSWERS {
            answers.clear();
        }
        if !matches!(answer, Answer::Yes(_)) {
            answers.insert(digest, matches!(answer, Answer::OutOfSteps).then_some(steps));
        }
        Ok(answer)
    }
}

pub(crate) struct Decider<'a> {
    pub solvers: &'a Solvers,
    pub is_wanted: &'a dyn Fn() -> bool,
    /// How many goals it has left open. After the first it tries less hard, since only a refutation would be news.
    pub failures: u32,
    /// A factor on the solver's steps.
    pub effort: u64,
}

/// `None` if an attempt has shown nothing.
type Attempt = Result<Option<Decision>, String>;

impl Decider<'_> {
    pub(crate) fn decide(&mut self, terms: &mut Terms, premise: Term, goal: Term) -> Decision {
        if goal == Term::TRUE || premise == Term::FALSE {
            return Decision::Holds;
        }
        let solved = equations::solve(terms, premise, goal);
        let mut decision = self.decide_solved(terms, solved.premise, solved.goal);
        if let Decision::Fails(model) = &mut decision {
            solved.complete(terms, model);
            if !is_counterexample(terms, premise, goal, model) {
                return Decision::Open("the prover has contradicted itself".into());
            }
        }
        decision
    }

    fn decide_solved(&mut self, terms: &mut Terms, premise: Term, goal: Term) -> Decision {
        let failure = failure(terms, premise, goal);
        if failure == Term::FALSE {
            return Decision::Holds;
        }
        let mut sampler = Sampler::new(terms, failure);
        if let Some(model) = sampler.search(terms, SAMPLES) {
            return Decision::Fails(model);
        }
        let reason = match self.ask_in_turn(terms, premise, goal) {
            Ok(Some(decision)) => return decision,
            Ok(None) => why_open(terms, failure),
            Err(reason) => reason,
        };
        let found = sampler.search(terms, MORE_SAMPLES / (1 + self.failures / 16));
        self.failures += u32::from(found.is_none());
        found.map_or(Decision::Open(reason), Decision::Fails)
    }

    fn ask_in_turn(&mut self, terms: &mut Terms, premise: Term, goal: Term) -> Attempt {
        const MOST_FAILURES: u32 = 8;
        if self.failures > MOST_FAILURES && self.solvers.program.is_some() {
            return Ok(None);
        }
        let (whole, stronger) = (failure(terms, premise, goal), strengthen::strengthen(terms, goal));
        let has = |terms: &Terms, is_wanted: fn(Kind) -> bool| terms.contains(&[whole], is_wanted);
        let is_hard = terms.parts(&[whole]).into_iter().any(|part| terms.is_hard(part));
        // Sums that are compared, and a reciprocal, which is right for whole ranges of divisors.
        let suits_integers = has(terms, |kind| kind == Kind::Reciprocal) || !is_hard && compares_sums(terms, whole);
        if suits_integers && let decided @ Some(_) = self.by_integers(terms, premise, goal)? {
            return Ok(decided);
        }
        if is_hard || stronger != goal {
            let weaker = failure(terms, premise, stronger);
            let steps = if is_hard { STEPS_OF_ATTEMPT } else { STEPS };
            if let decided @ Some(_) = self.ask(terms, whole, &in_bits(terms, weaker, Precision::Rough), steps)? {
                return Ok(decided);
            }
        }
        if has(terms, |kind| matches!(kind, Kind::Mul | Kind::UDiv))
            && !has(terms, |kind| matches!(kind, Kind::Float(_)))
        {
            for attempt in [Self::by_each_constant, Self::by_integers] {
                if let decided @ Some(_) = attempt(self, terms, premise, goal)? {
                    return Ok(decided);
                }
            }
        }
        // What was too hard in its easier form is asked only for the sake of a counterexample.
        let steps = if !is_hard && stronger != goal { STEPS / 4 } else { STEPS };
        self.ask(terms, whole, &in_bits(terms, whole, Precision::Exact), steps)
    }

    /// `question` allows each way for `failure` to be true.
    fn ask(&self, terms: &Terms, failure: Term, question: &Question, steps: u64) -> Attempt {
        let steps = if self.failures == 0 { steps * self.effort } else { steps / 16 };
        Ok(match self.solvers.ask(terms, question, steps, self.is_wanted)? {
            Answer::No => Some(Decision::Holds),
            Answer::Yes(model) if terms.evaluate(failure, &model) != 0 => Some(Decision::Fails(model)),
            _ => None,
        })
    }

    /// Where the premise leaves few values to a constant factor or divisor, each is a case.
    fn by_each_constant(&mut self, terms: &mut Terms, premise: Term, goal: Term) -> Attempt {
        let Some(few) = constants::few_values(terms, premise, goal) else { return Ok(None) };
        let others = in_bits(terms, few.is_another, Precision::Rough);
        if few.is_another != Term::FALSE && self.ask(terms, Term::FALSE, &others, STEPS)?.is_none() {
            return Ok(None);
        }
        for bits in few.values {
            let value = terms.constant(terms.width(few.variable), bits);
            let mut known = [(few.variable, value)].into_iter().collect();
            let [premise, goal] = [premise, goal].map(|term| terms.substitute(term, &mut known));
            match self.decide(terms, premise, goal) {
                Decision::Holds => {}
                Decision::Fails(mut model) => {
                    model.set(terms, few.variable, bits);
                    return Ok(Some(Decision::Fails(model)));
                }
                Decision::Open(reason) => return Err(reason),
            }
        }
        Ok(Some(Decision::Holds))
    }

    fn by_integers(&mut self, terms: &mut Terms, premise: Term, goal: Term) -> Attempt {
        let whole = failure(terms, premise, goal);
        for case in constants::by_size(terms, whole) {
            match self.by_integers_of_one_size(terms, whole, case)? {
                Some(Decision::Holds) => {}
                other => return Ok(other),
            }
        }
        Ok(Some(Decision::Holds))
    }

    fn by_integers_of_one_size(&self, terms: &Terms, failure: Term, case: Term) -> Attempt {
        const TRIES: u32 = 10;
        let mut steps = STEPS_OF_ATTEMPT;
        if terms.contains(&[case], |kind| kind == Kind::Reciprocal) {
            let mut question = in_integers(terms, case, Precision::Rough);
            for number in 0..TRIES {
                let steps = question.prepare_try(number);
                match self.solvers.ask(terms, &question, steps, self.is_wanted)? {
                    Answer::No => return Ok(Some(Decision::Holds)),
                    Answer::Yes(_) => break,
                    Answer::OutOfSteps => {}
                }
            }
            // A step takes long where unknowns are multiplied.
            steps /= 4;
        }
        match self.ask(terms, failure, &in_integers(terms, case, Precision::Exact), steps) {
            // These steps can be slow, and a busy machine must not cost the attempts that follow.
            Err(reason) if reason.starts_with(TIMED_OUT) => Ok(None),
            other => other,
        }
    }
}

fn failure(terms: &mut Terms, premise: Term, goal: Term) -> Term {
    let fails = terms.not(goal);
    terms.and(premise, fails)
}

pub(crate) fn is_counterexample(terms: &Terms, premise: Term, goal: Term, model: &Model) -> bool {
    terms.evaluate(premise, model) != 0 && terms.evaluate(goal, model) == 0
}

/// Whether it is nothing but that, on wide numbers.
fn compares_sums(terms: &Terms, root: Term) -> bool {
    let nodes = || terms.parts(&[root]).into_iter().map(|part| &terms[part]);
    let is_linear = |node: &crate::term::Node| match node.kind {
        Kind::And | Kind::Or | Kind::Xor => node.width == 1,
        _ => !matches!(node.kind, Kind::Shl | Kind::LShr | Kind::AShr | Kind::Clz | Kind::Ctz | Kind::Ones),
    };
    let compares_sum = |node: &crate::term::Node| {
        matches!(node.kind, Kind::ULt | Kind::SLt)
            && node.args.iter().any(|&it| terms[it].kind == Kind::Add && terms.width(it) > 8)
    };
    nodes().all(is_linear) && nodes().any(compares_sum)
}

fn why_open(terms: &Terms, failure: Term) -> String {
    let kinds = || terms.parts(&[failure]).into_iter().map(|part| terms[part].kind);
    if let Some(Kind::Helper(number)) = kinds().find(|kind| matches!(kind, Kind::Helper(_))) {
        return format!("it depends on the helper `{}`, which has no definition", terms.helpers[number as usize].name);
    }
    let subject = |kind| match kind {
        Kind::Float(_) => Some(" on the arithmetic of floats"),
        Kind::UDiv => Some(" on a division"),
        Kind::Mul => Some(" on a product"),
        _ => None,
    };
    format!("{TIMED_OUT}{}", kinds().find_map(subject).unwrap_or_default())
}
