//! Writes what a profile says of a prepared function into the function, so that it goes wherever that is inlined.
//!
//! A profile may be of other code than this. It only ever chooses among ways to do the same.

mod branches;
mod calls;

use ingot_ssa::{Function, Intern, Pos, Signature, Symbol};

/// What a profile says of one function. Lines count from its start.
pub trait Samples {
    fn line(&self, pos: Pos) -> i64;

    /// The samples of the line's own instructions, and those with what it calls.
    fn on_line(&self, line: i64) -> [u64; 2];

    /// Each line and callee, the heaviest first.
    fn hot_calls(&self) -> &[(i64, String)];

    fn is_named(&self, function: Symbol, name: &str) -> bool;

    /// What a func value or an itab would hold of a callee that the function can see.
    fn target(&self, name: &str) -> Option<Target>;
}

pub struct Target {
    pub code: Symbol,
    /// As declared, with any receiver first.
    pub signature: Intern<Signature>,
    pub is_method: bool,
}

pub fn follow_profile(func: &mut Function, samples: &dyn Samples) {
    branches::mark_unlikely(func, samples);
    calls::mark_hot(func, samples);
}
