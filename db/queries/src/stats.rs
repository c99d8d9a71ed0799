//! Counts what salsa does, from its events: the runs of each query, and the names that it comes to know.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use dashmap::DashMap;
use salsa::{DatabaseKeyIndex, Event, EventKind, IngredientIndex};

/// The queries that clients can ask about.
pub(crate) const STAGES: [&str; 6] = ["parse", "check", "ssa", "rewrite", "select", "encode"];

/// The keys that stand for a declaration, a function or a datum, and so hold on to much memory.
const NAMES: [&str; 2] = ["Chunk", "Item"];
/// An edit that brings more new names than this has reached code that was not looked at before, which stays in use.
const MOST_NAMES_OF_AN_EDIT: u64 = 32;
/// Fewer names than this are never worth a new database.
const FEWEST_NAMES_TO_DROP: u64 = 128;
/// One name in this many may be out of use.
const SHARE_OUT_OF_USE: u64 = 8;

type ByIngredient = DashMap<IngredientIndex, u64, rustc_hash::FxBuildHasher>;

#[derive(Default)]
pub struct Counts {
    runs: ByIngredient,
    keys: ByIngredient,
    names_at_last_edit: AtomicU64,
    /// An edit that brings new names leaves about as many out of use.
    names_of_edits: AtomicU64,
    /// Each run, once somebody has asked for them.
    log: OnceLock<Mutex<Vec<DatabaseKeyIndex>>>,
}

fn total(db: &dyn salsa::Database, counts: &ByIngredient, ingredients: &[&str]) -> u64 {
    let wanted = counts.iter().filter(|entry| ingredients.contains(&&*db.ingredient_debug_name(*entry.key())));
    wanted.map(|entry| *entry.value()).sum()
}

impl Counts {
    pub fn listener(self: Arc<Self>) -> Box<dyn Fn(Event) + Send + Sync> {
        Box::new(move |event| match event.kind {
            EventKind::WillExecute { database_key: key } => {
                *self.runs.entry(key.ingredient_index()).or_default() += 1;
                if let Some(log) = self.log.get() {
                    log.lock().unwrap_or_else(PoisonError::into_inner).push(key);
                }
            }
            EventKind::DidInternValue { key, .. } => *self.keys.entry(key.ingredient_index()).or_default() += 1,
            _ => {}
        })
    }

    /// How often each stage has run since the start.
    pub fn executed(&self, db: &dyn salsa::Database) -> BTreeMap<&'static str, u64> {
        // For a hover, one query does the work of the last three stages.
        let traced = |stage: &str| if STAGES[3..].contains(&stage) { total(db, &self.runs, &["trace"]) } else { 0 };
        STAGES.into_iter().map(|stage| (stage, total(db, &self.runs, &[stage]) + traced(stage))).collect()
    }

    /// The runs since the last call.
    pub(crate) fn take_log(&self) -> Vec<DatabaseKeyIndex> {
        std::mem::take(&mut self.log.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn note_edit(&self, db: &dyn salsa::Database) {
        let names = total(db, &self.keys, &NAMES);
        let new = names.saturating_sub(self.names_at_last_edit.swap(names, Relaxed));
        self.names_of_edits.fetch_add(new.min(MOST_NAMES_OF_AN_EDIT), Relaxed);
    }

    /// Whether enough is likely to be out of use to pay for computing the rest again.
    pub fn has_much_garbage(&self) -> bool {
        let allowed = self.names_at_last_edit.load(Relaxed) / SHARE_OUT_OF_USE;
        self.names_of_edits.load(Relaxed) > allowed.max(FEWEST_NAMES_TO_DROP)
    }

    pub fn forget_names(&self) {
        self.keys.clear();
        if self.log.get().is_some() {
            self.take_log();
        }
        self.names_at_last_edit.store(0, Relaxed);
        self.names_of_edits.store(0, Relaxed);
    }
}
