//! Salsa's inputs and queries, over the plain functions of the compiler's stages.
//!
//! ```text
//! inputs -> syntax -> package, imports, index -> types, program -> pipeline
//!                                                `---- view ----' -> readings -> facts
//! ```
//!
//! Invariant: a query's result follows from the inputs alone, and never changes once it is made.
//!
//! Its items serve the other crates under `db`. Clients use `ingot-db`, which keeps its promises to them.

pub mod assembly;
pub mod assembly_file;
pub mod budget;
pub mod cgo;
pub mod cover;
mod debugging;
pub mod errors;
pub mod facts;
pub mod fault;
pub mod gc_packages;
pub mod godebug;
pub mod host_directives;
pub mod imports;
pub mod includes;
pub mod index;
pub mod inputs;
pub mod lifetime;
pub mod package;
pub mod package_check;
pub mod pipeline;
pub mod places;
pub mod pool;
pub mod program;
pub mod readings;
mod recent;
pub mod rule_files;
pub mod rules;
pub mod runs;
pub mod shortcuts;
pub mod source;
pub mod source_key;
pub mod stats;
pub mod survey;
pub mod syntax;
pub mod test_main;
pub mod treatment;
pub mod types;
pub mod unit;
pub mod view;
pub mod workspace;
