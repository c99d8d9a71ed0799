//! Runs Go's own suites from GOROOT, where they lie, against a list of known failures that may only shrink.

mod cases;
mod module;
mod recipe;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

use crate::install::{Tools, USUAL_GO, architectures, go_releases};
use crate::process::{Profile, build_ingot, root};
use cases::{Case, Runner, Suite};

const KNOWN_FAILURES: &str = "tests/known-failures.txt";

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value = "amd64", value_parser = Vec::from_iter(architectures()))]
    target: String,
    /// The release of Go
    #[arg(long, default_value = USUAL_GO, value_parser = Vec::from_iter(go_releases()))]
    go: String,
    /// The suites to run
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "run,errorcheck,compile,std,rundir,compiledir,errorcheckdir,runoutput,types"
    )]
    suite: Vec<Suite>,
    /// Run only every Nth case of each suite: a fixed sample
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Use the quicker-built ingot of the tests
    #[arg(long)]
    dev: bool,
    /// Run only the cases whose names contain this
    filter: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let tools = Tools::with_go(&options.go)?;
    let runner =
        Runner::new(&tools, build_ingot(if options.dev { Profile::Dev } else { Profile::Release })?, &options.target)?;
    let mut cases: Vec<Case> = Vec::new();
    for &suite in &options.suite {
        let is_wanted = |case: &Case| options.filter.as_ref().is_none_or(|filter| case.name.contains(filter));
        cases.extend(runner.cases(suite)?.into_iter().filter(is_wanted).step_by(options.every.get()));
    }
    ensure!(!cases.is_empty(), "no case is selected");

    let list = fs::read_to_string(root().join(KNOWN_FAILURES))?;
    let known = known_failures(&list, [&options.target, &format!("go{}", options.go)]);
    let mut counts: BTreeMap<Suite, (usize, usize)> = BTreeMap::new();
    let mut surprises = 0;
    for (case, outcome) in in_parallel(&cases, |case| runner.run(case)) {
        let (passed, total) = counts.entry(case.suite).or_default();
        *total += 1;
        *passed += usize::from(outcome.is_ok());
        match (outcome, known.contains(case.name.as_str())) {
            (Ok(()), true) => println!("{} passes: remove it from {KNOWN_FAILURES}", case.name),
            (Err(error), false) => println!("{} fails: {error:#}", case.name),
            _ => continue,
        }
        surprises += 1;
    }
    for (suite, (passed, total)) in counts {
        println!("{} on {}: {passed} of {total} pass", format!("{suite:?}").to_lowercase(), options.target);
    }
    ensure!(surprises == 0, "{surprises} cases disagree with {KNOWN_FAILURES}");
    Ok(())
}

/// Each line is a case's name, then its architecture or release if it fails on one only, then `#` and the reason.
fn known_failures<'a>(list: &'a str, setting: [&str; 2]) -> BTreeSet<&'a str> {
    let entry = |line: &'a str| {
        let mut words = line.split('#').next()?.split_whitespace();
        words.next().filter(|_| words.all(|word| setting.contains(&word)))
    };
    list.lines().filter_map(entry).collect()
}

fn in_parallel(cases: &[Case], run: impl Fn(&Case) -> Result<()> + Sync) -> Vec<(&Case, Result<()>)> {
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        std::iter::from_fn(|| cases.get(next.fetch_add(1, Ordering::Relaxed))).map(|case| (case, run(case))).collect()
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a case does not panic")).collect()
    });
    outcomes.sort_by_key(|(case, _)| (case.suite, &case.name));
    outcomes
}
