//! Decides when a server's database must make way for a new one.
//!
//! Salsa never frees a key, such as a function's old name, nor what was computed for it. A new database does.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::inputs::Db;

const DEFAULT_BUDGET_MB: u64 = 2048;

/// Asking the system costs a tenth of a small edit.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// When the process's memory was last looked at, and its bytes when it last passed the budget.
static LAST: Mutex<(Option<Instant>, u64)> = Mutex::new((None, 0));

/// Whether the database holds much that edits have put out of use, or the process has passed its budget.
pub fn is_due_for_renewal(db: &dyn Db) -> bool {
    db.world().counts.has_much_garbage() || has_passed_budget()
}

fn has_passed_budget() -> bool {
    let (looked, excess) = &mut *LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if looked.is_some_and(|then| then.elapsed() < BETWEEN_LOOKS) {
        return false;
    }
    *looked = Some(Instant::now());
    let budget = memory_budget();
    let used = ingot_toolchain::system::memory_in_use();
    // The allocator keeps freed memory for a while, so only further growth shows that it is in use again.
    let has_grown = used > budget.max(*excess + budget / 8);
    if has_grown || used <= budget {
        *excess = if has_grown { used } else { 0 };
    }
    has_grown
}

/// `INGOT_MEMORY_MB`, in bytes.
pub fn memory_budget() -> u64 {
    let megabytes = std::env::var("INGOT_MEMORY_MB").ok().and_then(|text| text.parse().ok());
    megabytes.unwrap_or(DEFAULT_BUDGET_MB).saturating_mul(1 << 20)
}
