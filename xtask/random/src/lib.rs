//! Random Go programs that end, have fully defined results and print them, for comparing compilers.
//!
//! A program is a prelude and many independent [`Case`]s, each of which prints one line. `grammar.txt` says what
//! cases are made of. Knows nothing of any compiler: [`reduce`] is told which cases fail.

mod case;
mod generate;
mod grammar;

pub use case::{Case, reduce};

/// A `main` package that prints, on standard error, each case's index and a hash of its results.
pub fn program(cases: &[Case]) -> String {
    let mut text = format!("{}\nfunc main() {{\n", include_str!("prelude.go"));
    text.extend((0..cases.len()).map(|index| format!("\trun({index}, case{index})\n")));
    text.push_str("}\n");
    text.extend(cases.iter().enumerate().map(|(index, case)| format!("\n{}", case.function(&format!("case{index}")))));
    text
}
