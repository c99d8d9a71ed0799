//! The compiler's memory: salsa inputs and queries over the plain functions of the other crates.
//!
//! ```text
//! text -> outline -> parse -> check -> ssa -> rewrite -> select -> encode -> listing -> assertions
//!        `------ syntax -----' types  `----------- pipeline -----------'  \-> object -> executable (build)
//! ```
//!
//! The command, the language server and the tests are thin clients of [`Database`]. Its methods take and give plain
//! data, and must be called on a deep stack: see [`on_deep_stack`] and [`Pool`].
//!
//! Invariant: every answer equals that of a new database, whatever the edits, the disk cache and the threads.

mod assertions;
mod build;
mod cache;
mod cgo;
mod database;
mod diagnostic;
mod editing;
mod embed;
mod errors;
mod explain;
mod failure;
mod fault;
mod gc;
mod godebug;
mod instances;
mod keeper;
mod listing;
mod load;
mod package;
mod pipeline;
mod places;
mod pool;
mod program;
mod rules;
mod stats;
mod syntax;
mod target;
mod types;
mod unit;

pub use assertions::{Checking, Edit, Outcome, Problem, Status, Verdict, pin};
pub use build::{Executable, Linking, Progress};
pub use cache::own_identity;
pub(crate) use database::Db;
pub use database::{Database, Options};
pub use diagnostic::{Diagnostic, Place};
pub use editing::Declaration;
pub use explain::{Inlined, Mark, MarkKind, Rule};
pub use failure::{Blame, Failure, Result};
pub use fault::unless_cancelled;
pub use gc::{GcJob, GcOutput, platform_from_environment};
pub use ingot_check::Platform;
pub use keeper::Keeper;
pub use listing::{Body, Compiler, Instruction, Labels, Listing};
pub use load::{FlagRole, GoFlag, Setup, current_folder, find_program, module_root};
pub use pool::{Pool, on_deep_stack};
pub use rules::{Finding, Gravity, RuleFiles};
pub use salsa::CancellationToken;
pub use target::Target;
pub use unit::Unit;
