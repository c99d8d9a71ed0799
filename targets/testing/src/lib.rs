//! The checks that every target's tests share: its instruction forms against independent tools, and its code,
//! run under qemu, against the definitions of the generic operations.

mod coverage;
mod form_table;
mod forms;
mod generate;
mod object_code;
mod program;
mod run;

pub use coverage::{RuleCoverage, Tested};
pub use form_table::samples_from;
pub use forms::{Sample, agree_with_go, agree_with_llvm, assert_covered, bytes, llvm};
pub use object_code::agree_with_llvms_bytes;
pub use program::{Driver, PACKAGE_FILE, addresses, compile, execute, libraries, tool};
pub use run::{check_long_branches, check_random_functions};
