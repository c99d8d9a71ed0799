//! Proves one rule: each of its alternatives, on each variant, in each case.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::PoisonError;

use ingot_ssa::RuleName;
use rustc_hash::FxHashSet;

use crate::case::Case;
use crate::decide::{Decider, Decision, NO_SOLVER, Sampler, Solvers, is_counterexample};
use crate::example::{self, Counterexample};
use crate::subject::Subject;
use crate::symbolic::{Choices, Stop};
use crate::term::{Model, Term};

/// Of one rule on one family.
const MOST_CASES: u32 = 100_000;
/// To show that a rule can apply, before the solver is asked.
const SAMPLES: u32 = 400;

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Verdict {
    Proved {
        /// It would be wrong on some of what the rules before it take.
        leans_on_order: bool,
    },
    Refuted(Box<Counterexample>),
    /// With the reason.
    Unproved(String),
    /// No well-typed and defined match meets its conditions.
    NeverApplies,
}

impl Verdict {
    /// Of the built-in rule with this file and text, as a test of the project finds it.
    pub fn of_built_in(file: &str, text: &str) -> Self {
        let mut lines = include_str!("../unproved.txt").lines();
        let reason = lines.find(|line| line.split_once(": ") == Some((file, text))).and_then(|_| lines.next());
        reason.map_or(Self::Proved { leans_on_order: false }, |reason| Self::Unproved(reason.trim().into()))
    }

    /// For a rule that several families have: it is as good as on the worst of those on which it can apply.
    pub fn and(self, other: Self) -> Self {
        let rank = |verdict: &Self| match verdict {
            Self::NeverApplies => 0,
            Self::Proved { leans_on_order } => 1 + u8::from(*leans_on_order),
            Self::Unproved(_) => 3,
            Self::Refuted(_) => 4,
        };
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// Keeps solver processes, and their answers, from one proof to the next. Threads can share it.
pub struct Prover {
    solvers: Solvers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    /// The rules before it count, where it is wrong without them.
    Counts,
    Ignored,
}

struct Proof<'p> {
    prover: &'p Prover,
    decider: Decider<'p>,
    order: Order,
    cases: u32,
    can_apply: bool,
    /// Why it is not known whether it can.
    may_apply: Option<String>,
    /// Some case has been left to an earlier rule.
    has_met_order: bool,
    leans_on_order: bool,
    gap: Option<String>,
}

impl Prover {
    /// `solver` is z3's executable. Without it rules are only tried on samples, and none is proved.
    pub fn new(solver: Option<PathBuf>) -> Self {
        Self { solvers: Solvers::new(solver) }
    }

    pub fn has_solver(&self) -> bool {
        self.solvers.program.is_some()
    }

    /// An error unless the solver gives the right answers to two questions.
    pub fn check_solver(&self) -> Result<(), String> {
        self.solvers.check()
    }

    /// `variants` are of one family. Once `is_wanted` says no, the verdict means nothing.
    pub fn prove(&self, variants: &[&Subject], name: RuleName, is_wanted: &dyn Fn() -> bool) -> Verdict {
        let is_built_in = variants.iter().all(|it| it.is_as_built_in(name) != Some(false));
        // The built-in rules are many, and share one budget of time.
        let effort = if is_built_in { 1 } else { 3 };
        let attempt = |order| {
            let decider = Decider { solvers: &self.solvers, is_wanted, failures: 0, effort };
            let (cases, can_apply, may_apply, has_met_order, leans_on_order, gap) = Default::default();
            let mut proof =
                Proof { prover: self, decider, order, cases, can_apply, may_apply, has_met_order, leans_on_order, gap };
            (proof.run(variants, name), proof.has_met_order)
        };
        let prove = || match attempt(Order::Counts) {
            // Earlier rules take all that it matches. A shared file has rules for other targets, but a user's rule is
            // meant to fire.
            (Verdict::NeverApplies, true) => match attempt(Order::Ignored).0 {
                Verdict::Refuted(_) | Verdict::Unproved(_) if is_built_in => Verdict::Proved { leans_on_order: true },
                verdict => verdict,
            },
            (verdict, _) => verdict,
        };
        match catch_unwind(AssertUnwindSafe(prove)) {
            Ok(verdict @ Verdict::Refuted(_)) => verdict,
            Ok(_) if !self.has_solver() => Verdict::Unproved(NO_SOLVER.into()),
            Ok(verdict) => verdict,
            Err(_) => Verdict::Unproved("the prover, or one of the rule's helpers, has panicked".into()),
        }
    }

    /// A refuted rule is going to be removed, so no other may lean on it.
    fn is_reliable(&self, subject: &Subject, index: usize, is_wanted: &dyn Fn() -> bool) -> bool {
        let (name, known) =
            (subject.rules.checked()[index].name, || subject.is_refuted.lock().unwrap_or_else(PoisonError::into_inner));
        if subject.is_built_in(index) {
            return true;
        }
        let earlier = known().get(&name).copied();
        let is_refuted =
            earlier.unwrap_or_else(|| matches!(self.prove(&[subject], name, is_wanted), Verdict::Refuted(_)));
        if is_wanted() {
            known().insert(name, is_refuted);
        }
        !is_refuted
    }
}

impl Proof<'_> {
    fn run(&mut self, variants: &[&Subject], name: RuleName) -> Verdict {
        let mut done = FxHashSet::default();
        for (subject, index) in variants.iter().flat_map(|it| it.alternatives(name).map(move |index| (it, index))) {
            let mut choices = Choices::default();
            // An alternative's proof serves all variants, unless it has looked at what tells them apart.
            let key = (subject.fingerprints[index], subject.theory.types().members().count());
            while !done.contains(&key) {
                self.cases += 1;
                if !(self.decider.is_wanted)() {
                    return Verdict::Unproved("the proof was called off".into());
                }
                if self.cases > MOST_CASES {
                    return Verdict::Unproved(format!("it has more than {MOST_CASES} cases"));
                }
                match Case::new(&subject.theory, &subject.rules.checked()[index], &mut choices) {
                    Ok(mut case) if case.is_for_all_widths => self.take_shortcut(subject, index, &mut case),
                    Ok(mut case) => {
                        if let Some(example) = self.check(subject, index, &mut case) {
                            return Verdict::Refuted(example.into());
                        }
                    }
                    Err(Stop::Impossible) => {}
                    Err(Stop::Fault(reason) | Stop::Unknown(reason)) => _ = self.gap.get_or_insert(reason),
                }
                if !choices.advance() {
                    done.extend((!choices.depends_on_variant).then_some(key));
                    break;
                }
            }
        }
        match (self.gap.take(), self.may_apply.take()) {
            (Some(reason), _) => Verdict::Unproved(reason),
            _ if self.can_apply => Verdict::Proved { leans_on_order: self.leans_on_order },
            (_, Some(reason)) => Verdict::Unproved(format!("its conditions may never hold: {reason}")),
            _ => Verdict::NeverApplies,
        }
    }

    fn take_shortcut(&mut self, subject: &Subject, index: usize, case: &mut Case) {
        let (state, failures) = (&mut case.state, self.decider.failures);
        if matches!(self.decider.decide(&mut state.terms, state.premise, case.goal.whole), Decision::Holds) {
            if subject.is_built_in(index) {
                self.see_whether_it_applies(case);
            }
            if self.can_apply {
                case.state.choices.close_shortcut();
            }
        }
        self.decider.failures = failures;
    }

    /// Says whether anything is left of the case.
    fn pass_over_earlier(&mut self, subject: &Subject, index: usize, case: &mut Case) -> bool {
        let (rules, premise) = (subject.rules.checked(), case.state.premise);
        let mut earlier = subject.before(index).filter(|_| self.order == Order::Counts);
        let is_left = earlier.all(|earlier| {
            let is_own = rules[earlier].name == rules[index].name;
            let is_reliable = || is_own || self.prover.is_reliable(subject, earlier, self.decider.is_wanted);
            case.assume_passed_over(&rules[earlier], is_reliable).is_ok()
        });
        let is_left = is_left && case.assume_well_formed().is_ok();
        self.has_met_order |= !is_left || case.state.premise != premise;
        is_left
    }

    fn check(&mut self, subject: &Subject, index: usize, case: &mut Case) -> Option<Counterexample> {
        let (premise, goal, failures) = (case.state.premise, case.goal.whole, self.decider.failures);
        let mut decision = self.decider.decide(&mut case.state.terms, premise, goal);
        let holds_alone = matches!(decision, Decision::Holds);
        if !holds_alone || !self.can_apply && !subject.is_built_in(index) {
            let open_failures = std::mem::replace(&mut self.decider.failures, failures);
            if !self.pass_over_earlier(subject, index, case) {
                self.leans_on_order |= !holds_alone;
                return None;
            }
            let state = &mut case.state;
            match &decision {
                Decision::Holds => {}
                _ if state.premise == premise => self.decider.failures = open_failures,
                Decision::Fails(model) if is_counterexample(&state.terms, state.premise, goal, model) => {}
                _ => decision = self.decider.decide(&mut state.terms, state.premise, goal),
            }
        }
        match decision {
            Decision::Holds => {
                self.leans_on_order |= !holds_alone;
                self.see_whether_it_applies(case);
                None
            }
            Decision::Open(reason) => {
                self.gap.get_or_insert(reason);
                None
            }
            Decision::Fails(model) => self.weigh(case, model),
        }
    }

    fn see_whether_it_applies(&mut self, case: &mut Case) {
        let (premise, terms) = (case.state.premise, &mut case.state.terms);
        if self.can_apply || Sampler::new(terms, premise).search(terms, SAMPLES).is_some() {
            self.can_apply = true;
            return;
        }
        let failures = self.decider.failures;
        match self.decider.decide(terms, premise, Term::FALSE) {
            Decision::Holds => {}
            Decision::Fails(_) => self.can_apply = true,
            Decision::Open(reason) => self.may_apply = Some(reason),
        }
        self.decider.failures = failures;
    }

    /// The goal fails on `model`. That refutes the rule, unless only the part fails that the prover is unsure of.
    fn weigh(&mut self, case: &mut Case, model: Model) -> Option<Counterexample> {
        if let Some(Stop::Unknown(reason)) = &case.stop {
            self.gap.get_or_insert(reason.clone());
            return None;
        }
        let (state, firm) = (&mut case.state, case.goal.firm);
        if is_counterexample(&state.terms, state.premise, firm, &model) {
            return Some(example::describe(case, model, &mut self.decider));
        }
        if let Decision::Fails(model) = self.decider.decide(&mut state.terms, state.premise, firm) {
            return Some(example::describe(case, model, &mut self.decider));
        }
        let broken = state.obligations.iter().find(|it| state.terms.evaluate(it.holds, &model) == 0);
        let otherwise = "its sides differ only in the bits of a NaN, or where the pattern depends on undefined bits";
        self.gap.get_or_insert(broken.map_or(otherwise, |broken| &broken.message).into());
        None
    }
}
