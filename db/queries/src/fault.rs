//! Keeps a panic in one pass from reaching further than the function it was working on.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ingot_toolchain::{Failure, Result};
use salsa::Cancelled;

use crate::inputs::Db;

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs one stage, and turns its panic into an error. Cancellation passes through.
pub fn contain<T>(db: &dyn Db, stage: &str, work: impl FnOnce() -> T) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(quieten_contained_panics);
    let outer = CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(outer);
    outcome.map_err(|payload| {
        if matches!(payload.downcast_ref(), Some(Cancelled::Local | Cancelled::PendingWrite)) {
            panic::resume_unwind(payload);
        }
        let cause = LAST_PANIC.take().unwrap_or_else(|| "a query that it needed panicked".into());
        // A query that waited for one that a write cancelled is told only that the other one panicked.
        db.unwind_if_revision_cancelled();
        // What the panicking query had read is lost, so nothing else would make this one run again.
        db.report_untracked_read();
        internal(stage, &cause)
    })
}

pub fn internal(stage: &str, cause: &dyn std::fmt::Display) -> Failure {
    Failure::ingot(format!("internal error in {stage}: {cause}"))
}

fn quieten_contained_panics() {
    let report = panic::take_hook();
    let wants_backtrace = std::env::var("RUST_BACKTRACE").is_ok_and(|setting| setting != "0");
    panic::set_hook(Box::new(move |info| {
        if CONTAINED.get() {
            let place = info.location().map(|at| format!(" ({}:{})", at.file(), at.line())).unwrap_or_default();
            LAST_PANIC.set(Some(format!("{}{place}", info.payload_as_str().unwrap_or("a panic"))));
        }
        if wants_backtrace || !CONTAINED.get() {
            report(info);
        }
    }));
}

/// Runs `work` on a snapshot. `None` means that it should run again: an edit or a token cancelled it, or a query
/// that it waited for did not finish on another thread.
pub fn unless_cancelled<T>(work: impl FnOnce() -> T) -> Option<Result<T>> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => Some(Ok(value)),
        Err(payload) if payload.is::<Cancelled>() => None,
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            Some(Err(internal("a query", &text.unwrap_or("a panic"))))
        }
    }
}
