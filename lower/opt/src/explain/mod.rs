//! Why the passes left a bounds check, a heap allocation, a call, a branch or a scalar loop where they did.
//!
//! Only explanations ask for this. It asks the passes' own analyses again, so it cannot disagree with them, and
//! ordinary compilation records nothing for it.

mod bounds;

use std::cell::RefCell;

use ingot_ssa::Function;

pub use self::bounds::Doubt;
use crate::context::Context;
pub use crate::escape::explain::{Flow, Hop};
pub use crate::inline::explain::{Refusal, refusal_of_body};
#[doc(hidden)]
pub use crate::select::Kept;
pub use crate::trail::Trail;
pub use crate::vectorize::{Obstacle, Verdict};
use crate::{Fault, Options, Program, Summaries, escape, inline, optimize, pass_names, select, vectorize};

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
    explain_with_control(inlined, program, summaries, options).map(|(optimized, reasons, _)| (optimized, reasons))
}

/// What became of each innermost loop, and why each branch stayed one.
#[doc(hidden)]
#[derive(Default, PartialEq, Eq)]
pub struct Control {
    pub loops: Vec<Verdict>,
    pub branches: Vec<(Trail, Kept)>,
}

#[doc(hidden)]
pub fn explain_with_control(
    inlined: Function,
    program: &dyn Program,
    summaries: &dyn Summaries,
    options: &Options,
) -> Result<(Function, Reasons, Control), Fault> {
    let cx = Context { options, program, summaries };
    let (escapes, leaks) = escape::explain::paths(&inlined, &cx);
    let refusals = inline::explain::refusals(&inlined, &cx);

    let before = |pass| pass_names().take_while(|&name| name != pass).last();
    let (before_ranges, before_vectors) = (before("ranges"), before("vectorize"));
    let (doubts, control) = (RefCell::default(), RefCell::<Control>::default());
    let observe = |pass: &'static str, func: &Function| {
        if Some(pass) == before_ranges {
            doubts.replace(bounds::doubts(func, &cx));
        }
        if Some(pass) == before_vectors {
            control.borrow_mut().loops = vectorize::verdicts(func, &cx);
        }
        if pass == "choices" {
            let kept = select::kept(func, &cx).into_iter();
            control.borrow_mut().branches = kept.map(|(end, why)| (Trail::of(func, func[end].pos), why)).collect();
        }
    };
    let optimized = optimize(inlined, program, summaries, &Options { observe: Some(&observe), ..*options })?;
    Ok((optimized, Reasons { doubts: doubts.into_inner(), escapes, leaks, refusals }, control.into_inner()))
}
