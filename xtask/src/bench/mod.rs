//! Measures ingot beside Go's own toolchain, and prints tables in Markdown.

mod code;
mod compiler;
mod edit;
mod escapes;
mod live;
mod programs;
mod real;
mod rebuild;
mod server;
mod sizes;
mod testing;
mod usage;

use std::time::Duration;

use anyhow::Result;

use crate::install::Tools;
use crate::process::{Profile, build_ingot};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    /// From an edit in the editor to that function's new assembly
    Edit,
    /// From a key to the answer to a hover, during continuous typing
    Hover,
    /// From an edit of a rule to the new assembly
    Rules,
    /// From a saved edit to a new executable, for edits that reach all of a generated module
    Rebuild,
    /// The build server's memory over 2,000 edits
    Memory,
    /// Real programs: a build from empty caches, and from a saved edit to a new executable
    #[value(alias = "cold")]
    Programs,
    /// The same for a program that uses SQLite through cgo
    Cgo,
    /// Time and memory for a very long function, switch and table, and for ten times each
    Sizes,
    /// `test ./...` on a real module: from empty caches, unchanged, and after edits
    Tests,
    /// The run time of the compiled code
    Code,
    /// The run time of Go's compiler, built with and without its profile
    Compiler,
    /// The statements of the standard library for which only ingot, or only gc, puts an object on the heap
    Escapes,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(default_values = ["edit", "hover", "rules", "programs", "cgo", "rebuild", "tests", "sizes", "code", "compiler"])]
    measures: Vec<Measure>,
    /// For `edit`: the targets
    #[arg(long, value_delimiter = ',', default_value = "amd64,arm64")]
    target: Vec<String>,
    /// For `edit`: Go files, absolute or below GOROOT/src
    #[arg(long, default_values = ["crypto/internal/fips140/nistec/fiat/p384_fiat64.go", "net/http/h2_bundle.go"])]
    file: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (tools, ingot) = (Tools::go()?, build_ingot(Profile::Release)?);
    for measure in &options.measures {
        match measure {
            Measure::Edit => edit::run(&tools, &ingot, &options.file, &options.target)?,
            Measure::Hover => live::hover(&tools, &ingot)?,
            Measure::Rules => live::rules(&tools, &ingot)?,
            Measure::Rebuild => rebuild::times(&tools, &ingot)?,
            Measure::Programs => programs::run(&tools, &ingot, &real::PROGRAMS)?,
            Measure::Cgo => programs::run(&tools, &ingot, &[real::WITH_C])?,
            Measure::Sizes => sizes::run(&tools, &ingot)?,
            Measure::Tests => testing::run(&tools, &ingot)?,
            Measure::Code => code::run(&tools, &ingot)?,
            Measure::Compiler => compiler::run(&tools, &ingot)?,
            Measure::Escapes => escapes::run(&tools, &ingot)?,
            Measure::Memory => rebuild::memory(&tools, &ingot)?,
        }
        println!();
    }
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
