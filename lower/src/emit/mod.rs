//! Emits SSA from scalars. Knows the runtime's entry points, but nothing of Go's syntax or types.

mod builder;
mod dispatch;
mod intrinsics;
mod numbers;
mod ops;
mod runtime;

pub(crate) use builder::{Builder, Var};
pub(crate) use intrinsics::Intrinsic;
pub(crate) use numbers::Number;
pub(crate) use ops::{Emit, Scalars};
pub(crate) use runtime::{Runtime, runtime_variable, zero_base};
