//! Emits SSA from scalars. Knows nothing of Go's syntax or types.

mod builder;
mod counters;
mod dispatch;
mod intrinsics;
mod numbers;
mod ops;
mod tracker;
mod watch;

pub(crate) use builder::{Builder, Var};
pub use counters::FUZZ_COUNTERS;
pub(crate) use intrinsics::Intrinsic;
pub(crate) use numbers::Number;
pub(crate) use ops::{Emit, Scalars};
