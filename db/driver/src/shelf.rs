//! The entries and stocks that a database holds in memory.

use ingot_link::resident::Group;
use ingot_queries::inputs::Db;
use ingot_queries::pipeline::escape::offer_summaries;
use ingot_toolchain::{Cache, Key};
use rustc_hash::FxHashMap;
use salsa::plumbing::AsId;
use ustr::Ustr;

use crate::entry::Entry;
use crate::plan::Plan;
use crate::stock::Stock;

#[derive(Default)]
pub(crate) struct Shelf {
    /// By package.
    pub kept: FxHashMap<salsa::Id, Kept>,
    /// By their package's key.
    pub stocks: FxHashMap<Key, Stock>,
    /// The bytes of source that have been compiled in the database itself.
    pub compiled_here: usize,
    /// What the last build did to each package that it could not leave alone, and why.
    pub report: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Kept {
    pub entry: Entry,
    /// The last key of its package that the entry was known to be right for.
    pub key: Option<Key>,
    pub lineage: Key,
    /// Where it lies in the disk cache, and the last key that leads there.
    pub saved: Option<(Key, Option<Key>)>,
}

impl Kept {
    fn save(&mut self, cache: &Cache) {
        let Some(key) = self.key else { return };
        let (own, last) = *self.saved.get_or_insert_with(|| {
            self.entry.store(cache, key);
            (key, None)
        });
        if last != Some(key) {
            Entry::point(cache, key, own);
            cache.share(key);
        }
        if last.is_none() {
            Entry::point(cache, self.lineage, own);
        }
        self.saved = Some((own, Some(key)));
    }
}

impl Shelf {
    pub(crate) fn save(&mut self, cache: &Cache) {
        for kept in self.kept.values_mut() {
            kept.save(cache);
        }
        self.save_stocks(cache);
    }

    pub(crate) fn save_stocks(&mut self, cache: &Cache) {
        for (&key, stock) in &mut self.stocks {
            stock.save(cache, key);
        }
    }

    pub(crate) fn stock(&self, plan: &Plan, path: Ustr) -> &Stock {
        &self.stocks[&plan.keys[&path]]
    }

    pub(crate) fn stock_mut(&mut self, plan: &Plan, path: Ustr) -> &mut Stock {
        self.stocks.entry(plan.keys[&path]).or_default()
    }

    /// Only if it is right for the plan.
    pub(crate) fn entry(&self, plan: &Plan, path: Ustr) -> Option<&Entry> {
        let kept = self.kept.get(&plan.package(path)?.as_id())?;
        (kept.key == Some(plan.keys[&path])).then_some(&kept.entry)
    }

    /// All pieces of the plan's packages.
    pub(crate) fn groups(&self, plan: &Plan) -> Vec<Group> {
        let libraries = plan.libraries().flat_map(|path| self.stock(plan, path).groups());
        let others = plan.edited().filter_map(|path| self.entry(plan, path)).flat_map(Entry::groups);
        libraries.chain(others).cloned().collect()
    }

    /// Gives a database the summaries of the settled packages that cannot change in it.
    pub(crate) fn offer_summaries(&self, db: &dyn Db, plan: &Plan, only_libraries: bool) {
        for path in plan.libraries() {
            offer_summaries(db, plan.package_in(db, path), &self.stock(plan, path).summaries);
        }
        for path in plan.edited().filter(|_| !only_libraries && !db.world().options.editable) {
            self.entry(plan, path).inspect(|entry| offer_summaries(db, plan.package_in(db, path), &entry.summaries));
        }
    }
}
