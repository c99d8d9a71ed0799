//! What a Go release fixes: its architectures, the runtime's names and layouts, and the numbers in an object file.
//!
//! Invariant: this is plain data, and no other crate spells any of it. A fact that all supported releases share is a
//! constant. One in which they may differ is a field of [`Release`].
//!
//! Knows nothing of syntax, types or SSA.

mod architecture;
pub mod cgo;
mod expected;
mod functions;
pub mod layout;
pub mod names;
pub mod object;
pub mod race;
mod record;
mod release;
pub mod runtime;

pub use architecture::{
    Architecture, LINUX, OTHER_PORTS, SYSTEMS, UNPORTED_ARCHITECTURES, UNPORTED_SYSTEMS, implied_system_tags,
};
pub use functions::{Flow, Prototype, Role, Runtime, ValueKind};
pub use record::{Field, Record, Shape};
pub use release::{MapField, ModuleField, Release};

/// The size of a pointer, an `int` and a `uintptr` on every architecture that has a back end.
pub const WORD: u64 = 8;
