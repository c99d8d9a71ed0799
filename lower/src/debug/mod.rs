//! What a debugger is told of the source: scopes, variables, types and constants.

mod describe;
mod outline;
mod scopes;

pub(crate) use describe::Described;
pub use describe::{describe, description_of};
pub use outline::outline;
pub(crate) use scopes::Scopes;
