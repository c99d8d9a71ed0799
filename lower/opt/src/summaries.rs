//! The two things that a function's callers see of it.

use ingot_ssa::{Function, Leak, Symbol};

/// A function that is not too big in itself. It holds no inlined callees.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct InlineBody {
    pub(crate) func: Function,
    /// Without the cost of `callees`.
    pub(crate) cost: u32,
    /// One for each direct call that might be inlined in turn.
    pub(crate) callees: Vec<Symbol>,
    /// It has no other calls, but for those that stand for operators.
    pub(crate) has_only_callees: bool,
    /// A hot call may inline it, whatever it costs.
    pub(crate) has_hot_caller: bool,
}

impl InlineBody {
    pub fn function(&self) -> &Function {
        &self.func
    }
}

/// Where a function may let its parameters flow.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Summary {
    leaks: Box<[Leak]>,
}

impl Summary {
    /// The number that stands for the function's closure among its parameters. That less `n` stands for the pointer
    /// in the closure's word `n`.
    pub const CONTEXT: u16 = u16::MAX;
    /// Later words count as part of the closure.
    pub(crate) const CLOSURE_WORDS: u16 = 256;

    /// The word of the closure that a parameter's number stands for, or 0 for the closure itself.
    pub(crate) fn closure_word(param: u16) -> Option<usize> {
        Some(Self::CONTEXT - param).filter(|&word| word < Self::CLOSURE_WORDS).map(usize::from)
    }

    pub fn from_leaks(leaks: &[Leak]) -> Self {
        Self { leaks: leaks.into() }
    }

    pub fn leaks(&self) -> &[Leak] {
        &self.leaks
    }
}
