//! Sends a call that passes a known function to a copy of the callee, in which that function is inlined.
//!
//! The copy takes the same arguments. It only has the promise that one of them is a closure of that code.

use ingot_ssa::{
    Aux, BlockId, CallFlags, CallInfo, Dominators, FuncFlags, Function, Intern, Loops, Op, Symbol, ValueId,
};
use rustc_hash::FxHashSet;

use super::body::{BUDGET, LITERAL_BUDGET};
use super::{Inliner, KnownClosures};

/// A larger function is not copied.
const MOST_VALUES: usize = 3000;
/// A function with more such calls is setting things up, and copies would only swell the program.
const MOST_CALLS: usize = 8;

/// What a function does with those of its parameters that may be func values. They are numbered as `Arg`s are.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ParameterUses {
    uses: Vec<Use>,
    is_instance: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Use {
    parameter: u16,
    /// The callee and its parameter, unless it is called.
    passed_to: Option<(Symbol, u16)>,
    repeats: bool,
}

/// For a prepared function. `None` if it must not be copied.
pub fn parameter_uses(func: &Function) -> Option<ParameterUses> {
    if func.values.len() > MOST_VALUES || func.flags.intersects(FuncFlags::NO_INLINE | FuncFlags::ABI_WRAPPER) {
        return None;
    }
    let loops = Loops::new(func, &Dominators::new(func));
    let recurs = func.listed().any(|value| func[value].call_info().is_some_and(|it| it.callee == Some(func.symbol)));
    let number = |value: ValueId| (func[value].op == Op::Arg).then(|| func[value].imm as u16);
    let mut uses = Vec::new();
    for call in func.listed() {
        let repeats = |block: BlockId| recurs || loops.depth(block) > 0;
        let mut note = |value, passed_to| {
            uses.extend(number(value).map(|parameter| Use {
                parameter,
                passed_to,
                repeats: repeats(func[call].block),
            }));
        };
        match direct_callee(func, call) {
            Some(callee) => scalars(func, call).for_each(|(index, value)| note(value, Some((callee, index)))),
            None if func[call].op == Op::CallClosure => note(func[call].args[0], None),
            None => {}
        }
    }
    Some(ParameterUses { uses, is_instance: func.flags.contains(FuncFlags::DUPLICATE_OK) })
}

fn direct_callee(func: &Function, call: ValueId) -> Option<Symbol> {
    let info = func[call].call_info().filter(|info| func[call].op == Op::Call && info.leaks.is_none())?;
    info.callee.filter(|callee| callee.origin().is_some() && !info.flags.contains(CallFlags::NO_INLINE))
}

/// The operands of a direct call that become the callee's `Arg`s, with their numbers.
fn scalars(func: &Function, call: ValueId) -> impl Iterator<Item = (u16, ValueId)> {
    let params = func[call].call_info().into_iter().flat_map(|info| &info.signature.params);
    let kinds =
        params.flat_map(|it| std::iter::repeat_n(it.parts.is_some(), it.parts.as_ref().map_or(1, |it| it.len())));
    (0..).zip(kinds.zip(&func[call].args).filter(|it| it.0).map(|it| func.resolve(*it.1)))
}

impl Inliner<'_> {
    pub(super) fn specialize(&mut self, func: &mut Function) {
        let may_be_known = |value: ValueId| match func[value].op {
            Op::Addr => func[value].symbol().is_some_and(|symbol| symbol.name().ends_with("·f")),
            Op::Arg => self.promise.is_some(),
            Op::Pick => func[func[value].args[0]].op == Op::Alloc,
            _ => false,
        };
        let calls = func.listed().filter_map(|call| Some((call, direct_callee(func, call)?)));
        let passed = |(call, callee)| scalars(func, call).map(move |(index, value)| (call, callee, index, value));
        let candidates: Vec<_> = calls.flat_map(passed).filter(|it| may_be_known(it.3)).collect();
        if candidates.is_empty() || func.flags.contains(FuncFlags::PACKAGE_INIT) {
            return;
        }
        let (closures, program) = (KnownClosures::of(func, self.promise), self.cx.program);
        let mut chosen: Vec<(ValueId, Symbol)> = Vec::new();
        for (call, callee, index, value) in candidates {
            let Some(target) = closures.code_of(func, value, program) else { continue };
            let is_hot = func[call].call_info().is_some_and(|info| info.flags.contains(CallFlags::HOT));
            if chosen.last().is_none_or(|last| last.0 != call)
                && self.calls_often((callee, index), false, is_hot, &mut FxHashSet::default())
                && self.would_inline(target)
            {
                chosen.extend(program.specialized(callee, index, target).map(|copy| (call, copy)));
            }
        }
        if chosen.len() > MOST_CALLS && self.promise.is_none() {
            return;
        }
        for (call, copy) in chosen {
            let Some(info) = func[call].call_info() else { continue };
            func[call].aux = Aux::Call(Intern::new(CallInfo { callee: Some(copy), ..info.clone() }));
        }
    }

    fn would_inline(&mut self, target: Symbol) -> bool {
        let Some(body) = self.cx.program.inline_body(target) else { return false };
        self.costs.of(target).total
            <= if body.func.flags.contains(FuncFlags::LITERAL) { LITERAL_BUDGET } else { BUDGET }
    }

    /// Whether the parameter ends up being called in a loop. Unless the call `is_hot`, the way there leads only through
    /// code that each user compiles anyway: instances, and what is inlined.
    fn calls_often(
        &self,
        (function, parameter): (Symbol, u16),
        repeats: bool,
        is_hot: bool,
        seen: &mut FxHashSet<(Symbol, u16, bool)>,
    ) -> bool {
        let (program, is_first) = (self.cx.program, seen.is_empty());
        let Some(all) = seen.insert((function, parameter, repeats)).then(|| program.parameter_uses(function)).flatten()
        else {
            return false;
        };
        let is_on_the_way = is_first || is_hot || all.is_instance || program.inline_body(function).is_some();
        is_on_the_way
            && all.uses.iter().filter(|it| it.parameter == parameter).any(|it| match it.passed_to {
                None => repeats || it.repeats,
                Some(next) => self.calls_often(next, repeats || it.repeats, is_hot, seen),
            })
    }
}
