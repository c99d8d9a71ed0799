//! Random Go programs that end, have fully defined results and print them, for comparing compilers.
//!
//! A program is a prelude and many independent [`Case`]s, each of which prints one line. `grammar.txt` says what
//! cases are made of. Knows nothing of any compiler: [`reduce`] is told which cases fail.

mod case;
mod generate;
mod grammar;
mod initialization;
mod loops;
mod packages;
mod source;

pub use case::{Case, reduce};
pub use loops::{loop_function, loop_program};
pub use packages::{module, program};
