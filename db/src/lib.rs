//! The compiler's memory, as the command, the language server and the tests see it.
//!
//! ```text
//! text -> outline -> parse -> check -> ssa -> rewrite -> select -> encode -> listing -> assertions  (ingot-inspect)
//!        `------------------------ ingot-queries -----------------------'  \-> object -> executable  (ingot-driver)
//! ```
//!
//! The methods of [`Database`] take and give plain data, and hand their work to the crates below. They must be called
//! on a deep stack: see [`on_deep_stack`] and [`Pool`].
//!
//! Invariant: every answer equals that of a new database, whatever the edits, the disk cache and the threads.

mod assembling;
mod building;
mod database;
mod inspecting;
mod keeper;

pub use database::Database;
pub use ingot_driver::{Executable, Linking, Progress};
#[doc(hidden)]
pub use ingot_inspect::tuning;
pub use ingot_inspect::{
    Body, Checking, Compiler, Declaration, Edit, GcJob, GcOutput, Inlined, Instruction, Labels, Listing, Loop, Mark,
    MarkKind, Outcome, Platform, Problem, Remark, RemarkKind, Rule, Status, Verdict, pin, platform_from_environment,
};
pub use ingot_queries::fault::unless_cancelled;
pub use ingot_queries::inputs::Options;
pub use ingot_queries::pool::{Pool, on_deep_stack};
pub use ingot_queries::rule_files::RuleFiles;
pub use ingot_queries::rules::review::{Finding, Gravity};
pub use ingot_queries::unit::Unit;
pub use ingot_toolchain::{
    Blame, Diagnostic, Failure, FlagRole, GoFlag, Place, Result, Setup, Target, current_folder, find_program,
    module_root, own_identity,
};
#[doc(hidden)]
pub use ingot_toolchain::{choose_go_among, system};
pub use keeper::Keeper;
pub use salsa::CancellationToken;

/// Proofs of rules, for the command and the language server. Any of it may change.
#[doc(hidden)]
pub mod proofs {
    pub use ingot_queries::pool::thread_count;
    pub use ingot_queries::rules::proofs::{Claim, Confirmation, Counterexample, Prover, Verdict, find_solver};
}

/// What the command needs beyond the public interface. Any of it may change.
#[doc(hidden)]
pub mod internal {
    pub use ingot_driver::{CodeMap, Footprint, Provenance, Selection};
    pub use ingot_queries::pool::choose_thread_count;
    pub use ingot_toolchain::{
        BuildMode, Cache, Cover, Key, Listed, ProfileFile, Recipe, Selector, Toolchain, Tuning, changed_at,
        finish_sharing, normalize, output, scratch_folder, split_words, write_file,
    };
}
