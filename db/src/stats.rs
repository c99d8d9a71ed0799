//! Counts query runs from salsa's events.

use std::collections::BTreeMap;
use std::sync::Arc;

use dashmap::DashMap;
use salsa::{Database as _, Event, EventKind, IngredientIndex};

use crate::{Database, Db};

/// The queries that clients can ask about.
const STAGES: [&str; 6] = ["parse", "check", "ssa", "rewrite", "select", "encode"];

#[derive(Default)]
pub(crate) struct Runs(DashMap<IngredientIndex, u64, rustc_hash::FxBuildHasher>);

impl Runs {
    pub fn listener(self: Arc<Self>) -> Box<dyn Fn(Event) + Send + Sync> {
        Box::new(move |event| {
            if let EventKind::WillExecute { database_key } = event.kind {
                *self.0.entry(database_key.ingredient_index()).or_default() += 1;
            }
        })
    }
}

impl Database {
    /// How often each stage has run since the start. Only an editable database counts.
    pub fn executed(&self) -> BTreeMap<&'static str, u64> {
        let count = |query: &str| {
            let runs = self.world().runs.0.iter();
            runs.filter(|entry| self.ingredient_debug_name(*entry.key()) == query).map(|entry| *entry.value()).sum()
        };
        STAGES.into_iter().map(|stage| (stage, count(stage))).collect()
    }
}
