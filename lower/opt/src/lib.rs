//! The target-independent passes and rules: plain functions from SSA to SSA.
//!
//! A function goes through [`prepare`], [`inline`] and [`optimize`]. Its callers need only two small
//! summaries of it: its [`inline_body`], and the [`Summary`] that [`solve_component`] makes of its [`flow_graph`].

mod address;
mod allocators;
mod altering;
mod branches;
mod combine;
mod context;
mod counted;
mod edit;
mod escape;
mod expand;
pub mod explain;
mod hoist;
mod inline;
mod memory;
mod pipeline;
#[doc(hidden)]
pub mod profile;
mod promote;
mod races;
mod ranges;
mod readers;
mod select;
mod simplify;
mod summaries;
mod sums;
mod trail;
mod twins;
mod variables;
mod vectorize;

pub use ingot_ssa::Features as Machine;

#[doc(hidden)]
pub use self::altering::{drop_bounds_checks, mark_entry};
pub use self::context::{Observer, Options, Program, Summaries};
#[doc(hidden)]
pub use self::escape::unwritten_allocation;
pub use self::escape::{FlowGraph, flow_graph, solve_component};
pub use self::inline::inline_body;
#[doc(hidden)]
pub use self::inline::{ParameterUses, hot_inline_body, parameter_uses};
#[doc(hidden)]
pub use self::pipeline::optimize_least;
pub use self::pipeline::{Fault, inline, optimize, pass_names, prepare};
pub use self::simplify::{GENERIC_RULES, RULE_PHASES, load_rules, vocabulary};
pub use self::summaries::{InlineBody, Summary};
