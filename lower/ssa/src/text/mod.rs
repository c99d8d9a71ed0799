//! The text form of a function, for people and for tests. It leaves out positions and markers.
//!
//! ```text
//! func "p.f" (Ptr+I64, I64) (I64)
//!   slot s0 local 16/8/10 "x"
//! b0:
//!   v0 = EntryMemory <Mem>
//!   v1 = Arg <I64> [2]
//!   If v2 -> b1 b2 likely
//! b1: <- b0
//! ```
//!
//! A parameter is its scalars joined by `+`, `none` if it has none, or a layout if it travels by address.
//! A layout is `size/alignment`, then a digit for each word up to the last pointer: 1 for a pointer.

mod parse;
mod print;

pub use parse::{ParseError, parse};
pub use print::print;
