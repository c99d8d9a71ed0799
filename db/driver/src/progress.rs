//! What a build says of itself while it runs.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    At {
        phase: String,
        done: usize,
        total: usize,
    },
    /// Some of this package was compiled.
    Compiled(String),
    Done,
}

pub type Reporter<'a> = &'a (dyn Fn(Progress) + Sync);

/// Counts the steps of one phase, and reports now and then.
pub(crate) struct Phase<'a> {
    report: Reporter<'a>,
    name: &'static str,
    total: usize,
    done: AtomicUsize,
}

impl<'a> Phase<'a> {
    pub(crate) fn new(report: Reporter<'a>, name: &'static str, total: usize) -> Self {
        Self { report, name, total, done: AtomicUsize::new(0) }
    }

    /// Passes on the `result` of a step.
    pub(crate) fn step<T>(&self, result: T) -> T {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of((self.total / 100).max(64)) {
            (self.report)(Progress::At { phase: self.name.into(), done, total: self.total.max(done) });
        }
        result
    }
}
