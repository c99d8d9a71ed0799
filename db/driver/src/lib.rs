//! From a package to an executable on Go's real runtime: what to compile, what to keep and what to link.
//!
//! gc builds `runtime` and its imports. Every other package becomes one object, and the linker joins them.
//!
//! ```text
//! arguments -> plan -> rebuild -> compile -> object -> link -> executable
//!                       |   `-- record: what an object read of other packages
//!                       `------ shelf and entry: objects in memory and on disk
//! ```

mod arguments;
mod batches;
mod build;
mod compile;
mod entry;
mod executable;
mod gc;
mod link;
mod object;
mod plan;
mod progress;
mod rebuild;
mod record;
mod shelf;

pub use arguments::units;
pub use build::Builds;
pub use executable::Executable;
pub use link::Linking;
pub use progress::{Progress, Reporter};
