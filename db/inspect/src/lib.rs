//! What people can see of the code: listings, the reasons behind them, gc's output, and the checking of assertions.

mod assertions;
mod declarations;
mod explain;
mod gc;
mod handwritten;
mod instances;
mod list;
mod listing;
mod marks;
mod ssa_text;

pub use assertions::edit::{Edit, pin};
pub use assertions::{
    Checking, Outcome, Problem, Status, Verdict, asserted_targets, check_assertions, check_file_assertions,
    check_gc_assertions,
};
pub use declarations::{Declaration, declarations, is_generic_at};
pub use gc::listings::GcOutput;
pub use gc::{GcJob, gc_job, gc_job_among, platform_from_environment};
pub use handwritten::{assembly_platform, check_assembly, list_assembly, list_unit_assembly};
pub use ingot_check::Platform;
pub use list::{explain_file, line_at, list_among, list_file, unit_for};
pub use listing::{Body, Compiler, Instruction, Labels, Listing};
pub use marks::{Inlined, Loop, Mark, MarkKind, Rule};
pub use ssa_text::ssa_text_among;
