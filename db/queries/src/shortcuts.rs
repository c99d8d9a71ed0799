//! What queries leave for each other outside salsa, to spare time and memory.
//!
//! Invariant: no answer depends on what is here. A query that finds nothing computes the same value for itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dashmap::DashMap;
use ingot_opt::Summary;
use ingot_ssa::{Function, Leak, Symbol};
use rustc_hash::FxBuildHasher;
use salsa::Id;
use ustr::Ustr;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default)]
pub struct Shortcuts {
    /// A function on its way to the next stage, by its configuration and whether it has been inlined into. Where
    /// files cannot change, each stage runs once, so results need not keep it nor stages copy it.
    pub in_transit: DashMap<(Id, Symbol, bool), Function, FxBuildHasher>,
    /// Code is made from an inlined function in one query, even though files can change.
    pub skips_late_forms: AtomicBool,
    /// By each member's item: a recursive component, and the function that a search found it from.
    pub components: DashMap<Id, (Arc<[Symbol]>, Symbol), FxBuildHasher>,
    /// By file.
    pub outliners: DashMap<Id, ingot_syntax::Outliner, FxBuildHasher>,
    /// By package, from its entry.
    pub summaries: DashMap<Id, Arc<StoredSummaries>, FxBuildHasher>,
    /// By the digest of an instance's or a wrapper's name: the packages whose stored summaries have it.
    pub holders: DashMap<u128, Vec<(Id, Ustr)>, FxBuildHasher>,
}

/// A [`Leak`]'s fields.
type StoredLeak = (u16, Option<u16>, u8);

/// A package's escape summaries as the disk cache holds them, so that its importers need not lower it.
///
/// It has a recursive component wholly or not at all, since part of one could be solved to another result.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct StoredSummaries {
    by_name: BTreeMap<u128, Vec<StoredLeak>>,
    /// The names of the members that are not the package's own functions.
    guests: BTreeSet<u128>,
}

impl StoredSummaries {
    pub fn name_of(function: Symbol) -> u128 {
        xxh3_128(function.name().as_bytes())
    }

    pub fn get(&self, function: Symbol) -> Option<Summary> {
        let leaks = self.by_name.get(&Self::name_of(function))?.iter();
        let leaks: Vec<Leak> = leaks.map(|&(param, result, derefs)| Leak { param, result, derefs }).collect();
        Some(Summary::from_leaks(&leaks))
    }

    pub fn names(&self) -> impl Iterator<Item = u128> {
        self.by_name.keys().copied()
    }

    pub(crate) fn guests(&self) -> impl Iterator<Item = u128> {
        self.guests.iter().copied()
    }

    pub fn holds(&self, part: &Self) -> bool {
        part.by_name.iter().all(|(name, leaks)| self.by_name.get(name) == Some(leaks))
    }

    pub fn remove(&mut self, name: u128) {
        self.by_name.remove(&name);
        self.guests.remove(&name);
    }

    pub fn extend(&mut self, more: Self) {
        self.by_name.extend(more.by_name);
        self.guests.extend(more.guests);
    }

    pub(crate) fn insert(&mut self, function: Symbol, summary: &Summary, is_guest: bool) {
        self.guests.extend(is_guest.then(|| Self::name_of(function)));
        let leaks = summary.leaks().iter().map(|leak| (leak.param, leak.result, leak.derefs));
        self.by_name.insert(Self::name_of(function), leaks.collect());
    }
}
