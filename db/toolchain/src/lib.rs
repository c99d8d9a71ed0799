//! The machine around the compiler: the installed Go and its packages, targets, files and the disk cache.
//!
//! It also has the errors that every crate under `db` gives. It knows nothing of salsa.

mod assembler;
pub mod c;
mod cache;
mod diagnostic;
mod embed;
mod failure;
mod flags;
mod go;
pub mod header;
pub mod library;
mod listed;
mod listing;
mod loader;
mod modules;
mod overlay;
mod paths;
#[doc(hidden)]
pub mod pprof;
mod profile;
mod recipe;
mod remote;
mod settings;
mod setup;
mod shim;
mod stamp;
mod surroundings;
pub mod system;
mod target;
mod watch;

pub use assembler::Assembler;
pub use cache::{Cache, Key, own_identity};
pub use diagnostic::{Diagnostic, Place, sort_diagnostics};
pub use embed::Embeds;
pub use failure::{Blame, Failure, Result};
pub use flags::{FlagRole, GoFlag, split_words};
pub use go::{Toolchain, choose_go_among, current_folder, find_program, output};
pub use listed::{Cgo, ListError, Listed, Module};
pub use listing::digest;
pub use loader::{Loader, Staleness, pattern_for};
pub use modules::module_root;
pub use paths::{normalize, scratch_folder, write_file};
#[doc(hidden)]
pub use profile::{FunctionProfile, Profile, ProfileFile};
pub use recipe::{BuildMode, Cover, Recipe, Selector, Tuning};
pub use remote::finish_sharing;
pub use setup::Setup;
pub use stamp::{Stamp, changed_at, sources};
pub use surroundings::Surroundings;
pub use target::Target;
pub use watch::Watch;
