//! A database that is kept from one command to the next, and never answers from files older than the command.
//!
//! Each refresh compares the stamps of the files that were read, but for those that its watch knows to be the same, and
//! the content of any that is too new for its stamp to prove anything.

use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use ingot_queries::budget::is_due_for_renewal;
use ingot_queries::pipeline::limit_intermediates_to_builds;
use ingot_queries::survey::{apply_changes, survey};
use ingot_toolchain::{Staleness, Watch};

use crate::{Database, Options};

pub struct Keeper {
    /// Held for reading while a snapshot is in use, so that a refresh waits for other clients and cancels none.
    gate: RwLock<()>,
    /// With the number of refreshes that found a change.
    state: Mutex<(Database, u64)>,
    /// Held for the whole of a refresh.
    watch: Mutex<Watch>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Default for Keeper {
    fn default() -> Self {
        let mut db = Database::new(Options { editable: true, ..Options::default() });
        limit_intermediates_to_builds(&mut db);
        Self { gate: RwLock::default(), state: Mutex::new((db, 0)), watch: Watch::listening().into() }
    }
}

impl Keeper {
    /// Runs `work` on a snapshot. Any number of threads may do so at once.
    pub fn read<T>(&self, work: impl FnOnce(&Database) -> T) -> T {
        let _gate = self.gate.read().unwrap_or_else(PoisonError::into_inner);
        let snapshot = lock(&self.state).0.clone();
        work(&snapshot)
    }

    /// Catches up with the disk. Gives a number that changes whenever anything that was read has.
    pub fn refresh(&self) -> u64 {
        let mut turn = lock(&self.watch);
        // If the survey panics, what the watch had heard is lost, so it must go too.
        let mut watch = std::mem::take(&mut *turn);
        let (changes, is_due) = self.read(|db| (survey(db, &mut watch), is_due_for_renewal(db)));
        *turn = watch;
        if changes.is_empty() && !is_due {
            return lock(&self.state).1;
        }
        let _gate = self.gate.write().unwrap_or_else(PoisonError::into_inner);
        let (db, generation) = &mut *lock(&self.state);
        // Builds take the toolchain and the libraries as fixed, so that they need not track them.
        if is_due || changes.staleness >= Staleness::Foundations {
            db.start_over();
            limit_intermediates_to_builds(db);
        } else {
            apply_changes(db, changes);
        }
        *generation += 1;
        *generation
    }

    /// Puts the code that only memory holds in the disk cache.
    pub fn save(&self) {
        self.read(|db| db.builds.save(db));
    }

    /// What the last build recompiled, and why: a line for each package. It waits for nothing.
    pub fn last_build(&self) -> Vec<String> {
        self.state.try_lock().map(|state| state.0.builds.report()).unwrap_or_default()
    }
}
