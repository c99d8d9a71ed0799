//! The IR as text after any pass. The queries keep no such states, so this watches a run of its own.

use std::cell::RefCell;

use ingot_opt::Observer;
use ingot_ssa::{Function, OpTable, Symbol};
use ingot_toolchain::Result;

use crate::pipeline::stages::{LOWERING, Run, Step, Watcher};
use crate::pipeline::stop::Stop;
use crate::view::View;

const SELECTION: &str = "select";

/// The passes that [`show`] knows, in the order of their first runs.
pub fn pass_names() -> Vec<&'static str> {
    let mut passes = Vec::new();
    for pass in [LOWERING].into_iter().chain(ingot_opt::pass_names()).chain([SELECTION]) {
        if !passes.contains(&pass) {
            passes.push(pass);
        }
    }
    passes
}

struct Passes<'a>(Observer<'a>);

impl Watcher for Passes<'_> {
    fn observer(&self) -> Option<Observer<'_>> {
        Some(self.0)
    }
}

/// The wanted ones of a root and its closures, after the last run of the pass `after`, or else before selection.
pub fn show(
    view: View,
    root: Symbol,
    after: Option<&str>,
    is_wanted: impl Fn(Symbol) -> bool,
) -> Result<Vec<String>, Stop> {
    let seen = RefCell::new(None);
    let observe = |pass: &'static str, function: &Function| {
        if Some(pass) == after {
            seen.replace(Some(ingot_ssa::print(function, OpTable::GENERIC)));
        }
    };
    let watcher = Passes(&observe);
    let run = Run::starting_at(view, Step::Prepare).watched_by(&watcher);
    let show_one = |symbol| {
        if after == Some(SELECTION) {
            let selected = run.selected(symbol)?;
            return run.back_end("printing", |selector, _| Ok(ingot_ssa::print(selected.function(), selector.ops())));
        }
        let rewritten = run.rewritten(symbol);
        // The state before a pass that fails is the one most worth seeing.
        seen.take().map_or_else(|| Ok(ingot_ssa::print(&rewritten?, OpTable::GENERIC)), Ok)
    };
    run.lower(root)?.iter().map(|function| function.symbol).filter(|&symbol| is_wanted(symbol)).map(show_one).collect()
}
