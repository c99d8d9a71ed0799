//! Asks an SMT solver whether a term can be true.
//!
//! Invariant: a question never leaves out a way for its term to be true, so "no" can be trusted. It may allow more
//! ways, so the values that come with "yes" must be checked.

mod bits;
mod integers;
mod reciprocals;
mod solver;

use std::fmt::Write;

pub(crate) use self::bits::{Precision, in_bits};
pub(crate) use self::integers::in_integers;
pub(crate) use self::solver::{Answer, Solver, TIMED_OUT};
use crate::term::Term;

/// A question in SMT-LIB. Its names are numbered in the order of their making, so equal questions have equal texts.
#[derive(Default)]
pub(crate) struct Question {
    declarations: String,
    bindings: String,
    depth: usize,
    names: usize,
    constraints: Vec<String>,
    /// The names of the term's variables.
    variables: Vec<(Term, String)>,
    /// The command that asks.
    check: String,
}

impl Question {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    fn declare(&mut self, sort: &str) -> String {
        let name = self.name();
        _ = writeln!(self.declarations, "(declare-const {name} {sort})");
        name
    }

    fn bind(&mut self, expression: &str) -> String {
        let name = self.name();
        self.depth += 1;
        _ = writeln!(self.bindings, "(let (({name} {expression}))");
        name
    }

    /// Each is a list of conditions.
    fn imply(&mut self, premise: &str, consequence: &str) {
        self.constraints.push(format!("(=> (and {premise}) (and {consequence}))"));
    }

    /// The time for a linear question varies widely with z3's procedure and seed, so several short tries beat a long one.
    /// Gives the steps that this try deserves.
    pub(crate) fn prepare_try(&mut self, number: u32) -> u64 {
        let (procedure, steps) = [(2, 1_200_000), (6, 400_000)][number as usize % 2];
        let search = format!("(using-params smt :arith.solver {procedure} :random_seed {number})");
        self.check = format!("(check-sat-using (then simplify propagate-values solve-eqs {search}))");
        steps
    }

    pub(crate) fn text(&self) -> String {
        let Self { declarations, bindings, constraints, check, .. } = self;
        let (constraints, ends) = (constraints.join("\n"), ")".repeat(self.depth));
        format!("{declarations}(assert {bindings}(and true {constraints}){ends})\n{check}\n")
    }
}
