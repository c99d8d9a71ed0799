//! The target-independent passes and rules: plain functions from SSA to SSA.
//!
//! A function goes through [`prepare`], [`inline`] and [`optimize`]. Its callers need only two small
//! summaries of it: its [`inline_body`], and the [`Summary`] that [`solve_component`] makes of its [`flow_graph`].

mod address;
mod branches;
mod combine;
mod edit;
mod escape;
mod expand;
pub mod explain;
mod hoist;
mod inline;
mod memory;
mod pipeline;
mod promote;
mod ranges;
mod readers;
mod select;
mod simplify;
mod variables;

use ingot_ssa::{Function, RuleSet, Symbol};

pub use ingot_ssa::Features as Machine;

pub use self::escape::{FlowGraph, Summary, flow_graph, solve_component};
pub use self::inline::{InlineBody, inline_body};
pub use self::pipeline::{Fault, inline, optimize, pass_names, prepare};
pub use self::simplify::{GENERIC_RULES, RULE_PHASES, load_rules, vocabulary};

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
    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody>;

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
