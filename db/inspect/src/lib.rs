//! What people can see of the code: listings, the reasons behind them, gc's output, and the checking of assertions.

mod assertions;
mod broken;
mod cycles;
mod declarations;
mod explain;
mod fixes;
mod flow;
mod gc;
mod handwritten;
mod instances;
mod list;
mod listing;
mod marks;
mod mnemonics;
mod reading;
mod samples;
mod sheet;
mod ssa_text;

pub use assertions::edit::Edit;
pub use assertions::pins::{pin, pin_line};
pub use assertions::{
    Checking, Outcome, Problem, Status, Verdict, asserted_targets, check_assertions, check_file_assertions,
    check_gc_assertions,
};
pub use broken::broken_callee;
pub use declarations::{Declaration, declarations, is_generic_at};
pub use fixes::bounds_trial;
pub use gc::listings::GcOutput;
pub use gc::{GcJob, gc_job, gc_job_among, platform_from_environment};
pub use handwritten::{assembly_platform, check_assembly, list_assembly, list_unit_assembly};
pub use ingot_check::Platform;
pub use list::{explain_among, explain_file, line_at, list_among, list_file, unit_for};
pub use listing::{Body, Compiler, Instruction, Labels, Listing};
pub use marks::{Inlined, Loop, Mark, MarkKind, Remark, RemarkKind, Rule};
pub use ssa_text::ssa_text_among;

/// What the command and the language server need to tune a loop. Any of it may change.
pub mod tuning {
    pub use crate::cycles::{Estimate, Simulator};
    pub use crate::fixes::{Fix, Trial};
    pub use crate::flow::{Cost, Counts, Trip};
    pub use crate::mnemonics::meaning_of;
    pub use crate::reading::with_short_paths;
    pub use crate::samples::{Fit, Samples, Share, Shares};
    pub use crate::sheet::{Estimator, LoopCost, Row, Sheet};
}
