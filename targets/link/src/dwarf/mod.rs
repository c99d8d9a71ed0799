//! Writes DWARF 5 for one function or one description at a time, as fragments that the linker joins into units.
//!
//! Invariant: a fragment's size depends on no address, no anchor and no other fragment. Whatever does is a field of
//! fixed width with a [`Fixup`], so the linker only copies and patches.

mod abbreviations;
mod descriptions;
mod fragment;
mod frames;
mod function;
mod lines;
mod locations;
mod registers;
mod scopes;
mod units;

pub(crate) use abbreviations::{Abbreviation, abbreviations};
pub(crate) use descriptions::{inlined_function, write_description};
pub(crate) use fragment::{Fixup, FixupKind, Fragment, Out, Section};
pub(crate) use frames::common_entry;
pub use function::Debugging;
pub(crate) use function::{Described, Package, Target, describe_compiled, describe_foreign};
pub(crate) use units::{LEAST_PADDING, LINE_PADDING, end_unit, line_header, lists_header, producer, unit_header};
