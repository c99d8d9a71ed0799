//! A big intermediate result on its way to the one query that consumes it.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use crate::Db;

const ONCE: &str = "only one query consumes a stage's result";

/// Where files can change, it stays for the sake of cutoff. Elsewhere its consumer runs once and takes it away,
/// so that a cold build neither copies nor keeps each function at each stage.
pub(super) struct Handoff<T>(RwLock<Option<T>>);

impl<T> From<T> for Handoff<T> {
    fn from(value: T) -> Self {
        Self(RwLock::new(Some(value)))
    }
}

impl<T> Handoff<T> {
    fn read(&self) -> RwLockReadGuard<'_, Option<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, db: &dyn Db) -> T
    where
        T: Clone,
    {
        if db.world().options.editable { self.read().clone().expect(ONCE) } else { self.remove() }
    }

    /// As [`Handoff::take`], for a consumer that only reads.
    pub fn consume<R>(&self, db: &dyn Db, consumer: impl FnOnce(&T) -> R) -> R {
        if db.world().options.editable { consumer(self.read().as_ref().expect(ONCE)) } else { consumer(&self.remove()) }
    }

    fn remove(&self) -> T {
        self.0.write().unwrap_or_else(PoisonError::into_inner).take().expect(ONCE)
    }
}

impl<T: PartialEq> PartialEq for Handoff<T> {
    fn eq(&self, other: &Self) -> bool {
        *self.read() == *other.read()
    }
}

impl<T: Eq> Eq for Handoff<T> {}
