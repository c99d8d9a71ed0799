//! Proves rewrite rules with an SMT solver. `docs/rules.md` says what a proof covers.
//!
//! ```text
//! notation -> symbolic -> case -> decide -> smt
//! (definitions) (their runs) (premise, goal)   `-> example -> run
//! ```
//!
//! Invariant: a rule is proved only if every case of it is, and one of them can occur.
//!
//! Knows nothing of files, of salsa, or of any one instruction set: the targets' tables hold their definitions.

mod case;
mod decide;
mod example;
mod notation;
mod prover;
mod run;
mod smt;
mod subject;
mod symbolic;
mod term;
#[cfg(test)]
mod tests;

pub use example::{Confirmation, Counterexample};
pub use prover::{Prover, Verdict};
pub use subject::Subject;
