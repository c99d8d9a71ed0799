//! Why the passes left a bounds check, a heap allocation or a call where they did.
//!
//! Only explanations ask for this. It asks the passes' own analyses again, so it cannot disagree with them, and
//! ordinary compilation records nothing for it.

mod bounds;

use std::cell::RefCell;

use ingot_ssa::{Function, InlineFrame, Pos, Symbol};

pub use self::bounds::Doubt;
pub use crate::escape::explain::{Flow, Hop};
pub use crate::inline::explain::{Refusal, refusal_of_body};
use crate::pipeline::Context;
use crate::{Fault, Options, Program, Summaries, escape, inline, optimize, pass_names};

/// A position as a function and one of its nodes, for the function itself and then each inlined callee on the way.
/// Unlike a [`Pos`], it means the same after every pass.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Trail(pub Vec<(Symbol, u32)>);

impl Trail {
    pub fn new(function: Symbol, frames: &[InlineFrame], mut pos: Pos) -> Self {
        let mut steps = Vec::new();
        while let Some(frame) = pos.frame.checked_sub(1).map(|index| frames[index as usize]) {
            steps.push((frame.callee, pos.node));
            pos = frame.call;
        }
        steps.push((function, pos.node));
        steps.reverse();
        Self(steps)
    }

    pub fn of(func: &Function, pos: Pos) -> Self {
        Self::new(func.symbol, &func.inlined, pos)
    }
}

pub struct Reasons {
    /// For each bounds check that range analysis kept.
    pub doubts: Vec<(Trail, Doubt)>,
    /// For each object on the heap, the way from where it is made to what puts it there.
    pub escapes: Vec<(Trail, Vec<Hop>)>,
    /// The same for each parameter, by its number, that leaks.
    pub leaks: Vec<(u32, Vec<Hop>)>,
    /// For each call in the source that is not inlined.
    pub refusals: Vec<(Trail, Refusal)>,
}

/// As [`optimize`], with the reasons for what it leaves.
pub fn explain(
    inlined: Function,
    program: &dyn Program,
    summaries: &dyn Summaries,
    options: &Options,
) -> Result<(Function, Reasons), Fault> {
    let cx = Context { options, program, summaries };
    let (escapes, leaks) = escape::explain::paths(&inlined, &cx);
    let refusals = inline::explain::refusals(&inlined, &cx);

    let before_ranges = pass_names().take_while(|&name| name != "ranges").last();
    let doubts = RefCell::default();
    let observe = |pass: &'static str, func: &Function| {
        if Some(pass) == before_ranges {
            doubts.replace(bounds::doubts(func, &cx));
        }
    };
    let optimized = optimize(inlined, program, summaries, &Options { observe: Some(&observe), ..*options })?;
    Ok((optimized, Reasons { doubts: doubts.into_inner(), escapes, leaks, refusals }))
}
