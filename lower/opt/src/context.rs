//! All that a pass may know besides its function.

use ingot_ssa::{Features as Machine, Function, RuleSet, Symbol, VectorUnit};

use crate::ParameterUses;
use crate::summaries::{InlineBody, Summary};

pub(crate) struct Context<'a> {
    pub options: &'a Options<'a>,
    pub program: &'a dyn Program,
    pub summaries: &'a dyn Summaries,
}

/// Told each pass's name, and shown the function after it.
pub type Observer<'a> = &'a dyn Fn(&'static str, &Function);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub machine: Machine,
    /// From [`load_rules`], for the same machine.
    pub rules: &'a RuleSet,
    /// Whether to run the verifier after every pass.
    pub verify: bool,
    /// Called often. It may unwind, to cancel the work.
    pub poll: &'a dyn Fn(),
    pub observe: Option<Observer<'a>>,
}

/// Facts about other functions and about static data.
pub trait Program {
    /// The Go release on whose runtime the code will run.
    fn release(&self) -> &'static ingot_abi::Release {
        ingot_abi::Release::OLDEST
    }

    /// That of the machine on which it will run. Without one, no loop is vectorized.
    fn vector_unit(&self) -> Option<&dyn VectorUnit> {
        None
    }

    /// Whether it is built with `-race`.
    fn detects_races(&self) -> bool {
        false
    }

    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody>;

    #[doc(hidden)]
    fn parameter_uses(&self, _function: Symbol) -> Option<&ParameterUses> {
        None
    }

    /// A copy of the function, for calls in which this parameter is a closure of `target`.
    #[doc(hidden)]
    fn specialized(&self, _function: Symbol, _parameter: u16, _target: Symbol) -> Option<Symbol> {
        None
    }

    /// The parameter and the target, if the function is such a copy.
    #[doc(hidden)]
    fn promise(&self, _function: Symbol) -> Option<(u16, Symbol)> {
        None
    }

    /// The symbol whose address is the word at this offset in a read-only symbol, such as a func value or an itab.
    fn static_word(&self, symbol: Symbol, offset: u64) -> Option<Symbol>;

    /// The itab for two descriptors, if the concrete type implements the interface.
    fn itab(&self, _concrete: Symbol, _interface: Symbol) -> Option<Symbol> {
        None
    }

    /// The number in `size` bytes at this offset in a read-only symbol, such as a descriptor.
    fn static_number(&self, _symbol: Symbol, _offset: u64, _size: u32) -> Option<i64> {
        None
    }

    /// A read-only header for the string with all of these constant bytes.
    fn string_box(&self, _bytes: Symbol) -> Option<Symbol> {
        None
    }
}

pub trait Summaries {
    /// `None` if nothing is known of the callee, so that every argument escapes.
    fn leaks(&self, callee: Symbol) -> Option<&Summary>;
}
