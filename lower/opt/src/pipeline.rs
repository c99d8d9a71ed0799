//! The order of the passes, and the three stages that run them.

use std::fmt;

use ingot_ssa::{Function, OpTable, Reach, RuleLoop, Symbol, compact, merge_equal_values, verify};

use crate::context::Context;
use crate::simplify::{self, Phase};
use crate::{
    InlineBody, Options, Program, Summaries, Summary, branches, combine, escape, expand, memory, promote, ranges,
    select,
};

struct Pass {
    name: &'static str,
    run: Run,
}

enum Run {
    Code(fn(&mut Function, &Context)),
    Rules(Phase),
    /// Code that applies the rules to what it makes.
    Both(fn(&mut Function, &Context) -> Result<(), RuleLoop>),
}

const fn code(name: &'static str, run: fn(&mut Function, &Context)) -> Pass {
    Pass { name, run: Run::Code(run) }
}

const fn rules(name: &'static str, phase: Phase) -> Pass {
    Pass { name, run: Run::Rules(phase) }
}

const PREPARE: &[Pass] = &[
    code("clean", |func, _| branches::tidy(func)),
    // Before the cost of inlining is measured.
    code("prepare", |func, cx| {
        promote::run(func, cx);
        compact(func);
    }),
];

const INLINE: &[Pass] = &[code("inline", crate::inline::run)];

const OPTIMIZE: &[Pass] = &[
    // First, so that it judges the very function that callers have a summary of.
    code("escape", escape::run),
    // Once it is known what stays in the frame, and before any access is merged or removed.
    code("races", crate::races::run),
    rules("simplify", Phase::Early),
    code("branches", |func, _| branches::tidy(func)),
    // Indices have become constants, and objects slots.
    code("promote", |func, cx| _ = promote::run(func, cx)),
    code("cse", cse),
    // After CSE, so that equal addresses are one value.
    code("loads", memory::forward_loads),
    rules("resimplify", Phase::Early),
    // After the rules, so that equal steps are spelled alike.
    code("twins", crate::twins::run),
    // After loads, so that equal lengths are one value.
    code("ranges", ranges::run),
    code("rebranch", |func, _| branches::tidy(func)),
    // Once only the checks that matter are left, and before a clear of constant size is expanded.
    code("clears", crate::counted::clears::run),
    // Before the readers of a few bytes become loads.
    code("readers", crate::readers::run),
    // After ranges, which learns sizes from comparisons, and once the branches that it decided are gone.
    code("expand", expand::run),
    // After ranges, which learns more from a branch than from a choice.
    code("choices", select::run),
    // Three steps, so that a quotient is shared with its remainder before a test of divisibility can drop it.
    rules("remainders", Phase::Remainders),
    rules("divisibility", Phase::Divisibility),
    rules("strength", Phase::Late),
    // These two need the checks between accesses gone.
    code("stores", memory::remove_dead_stores),
    code("combine", combine::run),
    code("late-cse", cse),
    // Before vectorize, which must know what the scalar loop fuses.
    code("sums", crate::sums::run),
    // After everything that simplifies a loop's body, and before its counters are hidden. No other pass knows vectors.
    code("vectorize", crate::vectorize::run),
    // Last, since it hides loop counters, and a value that it moves may be part of a pattern.
    code("hoist", crate::hoist::run),
    // After hoist, so that lengths and bases are outside their loops, and no invariant is copied.
    Pass { name: "unroll", run: Run::Both(crate::counted::unroll::run) },
    code("optimize", |func, _| {
        branches::tidy(func);
        compact(func);
    }),
];

fn cse(func: &mut Function, _: &Context) {
    merge_equal_values(func, OpTable::GENERIC, |_| Reach::Dominated);
}

/// The names that an [`Observer`](crate::Observer) is told, in order.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    [PREPARE, INLINE, OPTIMIZE].into_iter().flatten().map(|pass| pass.name)
}

/// A fault in a pass or in the rules, never in the user's code.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Fault {
    pub pass: &'static str,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "after pass {}: {}", self.pass, self.message)
    }
}

impl std::error::Error for Fault {}

/// Cleans up what lowering made, without looking at any other function.
pub fn prepare(func: Function, options: &Options) -> Result<Function, Fault> {
    run(PREPARE, func, &Context { options, program: &Unknown, summaries: &Unknown })
}

/// Inlines calls in a prepared function, and moves the objects whose address then stays at home to registers.
pub fn inline(func: Function, program: &dyn Program, options: &Options) -> Result<Function, Fault> {
    run(INLINE, func, &Context { options, program, summaries: &Unknown })
}

/// Puts each allocation of an inlined function on the stack or the heap, and runs all the other passes.
pub fn optimize(
    func: Function,
    program: &dyn Program,
    summaries: &dyn Summaries,
    options: &Options,
) -> Result<Function, Fault> {
    run(OPTIMIZE, func, &Context { options, program, summaries })
}

/// As [`optimize`], with only the passes that instruction selection relies on.
pub fn optimize_least(
    func: Function,
    program: &dyn Program,
    summaries: &dyn Summaries,
    options: &Options,
) -> Result<Function, Fault> {
    let is_needed = |pass: &&Pass| {
        ["escape", "races", "simplify", "branches", "ranges", "rebranch", "expand", "strength", "optimize"]
            .contains(&pass.name)
    };
    run(OPTIMIZE.iter().filter(is_needed), func, &Context { options, program, summaries })
}

fn run<'a>(passes: impl IntoIterator<Item = &'a Pass>, mut func: Function, cx: &Context) -> Result<Function, Fault> {
    for pass in passes {
        (cx.options.poll)();
        let fault = |message| Fault { pass: pass.name, message };
        match pass.run {
            Run::Code(run) => run(&mut func, cx),
            Run::Both(run) => run(&mut func, cx).map_err(|error| fault(error.to_string()))?,
            Run::Rules(phase) => {
                simplify::run(&mut func, cx, phase).map_err(|error: RuleLoop| fault(error.to_string()))?
            }
        }
        if let Some(observe) = cx.options.observe {
            observe(pass.name, &func);
        }
        if cx.options.verify {
            verify(&func, OpTable::GENERIC).map_err(|error| fault(error.to_string()))?;
        }
    }
    Ok(func)
}

/// For the stages that ask nothing.
struct Unknown;

impl Program for Unknown {
    fn inline_body(&self, _: Symbol) -> Option<&InlineBody> {
        None
    }

    fn static_word(&self, _: Symbol, _: u64) -> Option<Symbol> {
        None
    }
}

impl Summaries for Unknown {
    fn leaks(&self, _: Symbol) -> Option<&Summary> {
        None
    }
}
