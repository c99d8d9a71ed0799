//! From a package to an executable on Go's real runtime: what to compile, what to keep and what to link.
//!
//! Every function and datum, the runtime's included, becomes a piece, and the linker joins them.
//!
//! ```text
//! arguments -> plan -> rebuild -> review -> tasks -> define     packages that people edit: whole, task by task
//!                         |          `-- entry, record: their pieces, and what each task read
//!                         `-> link <-> demand -> define          libraries: what the program reaches
//!                              |          `-- stock: their pieces so far
//!                              `-> resident -> executable
//! ```

mod arguments;
mod build;
mod code_map;
mod coverage;
mod define;
mod demand;
mod entry;
mod executable;
mod expected;
mod external;
mod gc;
mod handed;
mod host;
mod information;
mod link;
mod link_flags;
mod object;
mod pieces;
mod plan;
mod progress;
mod rebuild;
mod record;
mod resident;
mod review;
mod shelf;
mod stock;
mod tasks;
mod workshop;

pub use arguments::units;
pub use build::Builds;
pub use code_map::{CodeMap, Footprint};
pub use coverage::{Selection, select};
pub use executable::Executable;
pub use link::{Linking, Provenance};
pub use progress::{Progress, Reporter};
