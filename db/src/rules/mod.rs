//! Rule text as an input, and the queries that keep an edit of it away from the functions that it cannot affect.
//!
//! ```text
//! Overlay -> loaded -> usable ------------------------------------> rewrite, select
//!               `----> reach (for the operations that a run met) ---^
//! ```
//!
//! While rules are live, `usable` always compares equal, so a stage depends on the text only through `reach`.

mod files;
mod review;

use std::path::PathBuf;
use std::sync::OnceLock;

use ingot_ssa::{OpSet, RuleError, RuleName, RuleSet, Vocabulary};
use ingot_targets::Selector;
use rustc_hash::FxHashMap;
use salsa::{Durability, Setter};
use ustr::Ustr;

pub use files::RuleFiles;
pub(crate) use files::Stage;
pub(crate) use review::Verdicts;
pub use review::{Finding, Gravity};

use crate::cache::Key;
use crate::fault::internal;
use crate::{Database, Db, Failure, Result, Target};

#[salsa::input(singleton)]
pub(crate) struct Overlay {
    pub files: Result<RuleFiles>,
    /// They are being edited, so a rule with a mistake is only left out.
    #[returns(copy)]
    pub is_live: bool,
}

#[salsa::interned(revisions = usize::MAX)]
struct Set<'db> {
    #[returns(copy)]
    stage: Stage,
    #[returns(copy)]
    target: Target,
}

struct Loaded {
    rules: RuleSet,
    /// Empty unless the rules are live.
    errors: Vec<RuleError>,
    /// By file and text.
    lines: OnceLock<FxHashMap<(Ustr, Ustr), u32>>,
}

fn vocabulary(stage: Stage, target: Target) -> Vocabulary {
    match stage {
        Stage::Generic => ingot_opt::vocabulary(target.parts().optimizer),
        Stage::Selection => Selector::vocabulary(target.parts().back_end),
    }
}

impl RuleFiles {
    fn load(&self, stage: Stage, target: Target) -> (RuleSet, Vec<RuleError>) {
        let (base, extras) = self.layers(stage, target);
        RuleSet::load_layers(&base, &extras, &vocabulary(stage, target))
    }

    fn describe(&self, error: &RuleError) -> String {
        let file = self.texts.get(&error.file).map_or_else(|| error.file.clone(), |own| own.path.display().to_string());
        RuleError { file, ..error.clone() }.to_string()
    }
}

#[salsa::tracked(no_eq)]
fn loaded<'db>(db: &'db dyn Db, set: Set<'db>) -> Result<Loaded> {
    let (overlay, stage, target) = (Overlay::get(db), set.stage(db), set.target(db));
    let files = overlay.files(db).as_ref().map_err(Failure::clone)?;
    let (rules, errors) = if files.folders.is_empty() {
        let rules = RuleSet::load_all(&stage.built_in(target), &vocabulary(stage, target));
        (rules.map_err(|error| internal("the rules", &error))?, Vec::new())
    } else {
        files.load(stage, target)
    };
    match errors.first() {
        Some(error) if !overlay.is_live(db) => Err(Failure::setup(files.describe(error))),
        _ => Ok(Loaded { rules, errors, lines: OnceLock::new() }),
    }
}

struct Usable {
    rules: RuleSet,
    is_live: bool,
}

impl PartialEq for Usable {
    fn eq(&self, other: &Self) -> bool {
        self.is_live && other.is_live
    }
}

/// salsa keeps the newer of two equal results, so whatever does run again gets the new rules.
#[salsa::tracked]
fn usable<'db>(db: &'db dyn Db, set: Set<'db>) -> Result<Usable> {
    let rules = loaded(db, set).as_ref().map_err(Failure::clone)?.rules.clone();
    Ok(Usable { rules, is_live: Overlay::get(db).is_live(db) })
}

#[salsa::interned(revisions = usize::MAX)]
struct Among<'db> {
    #[returns(copy)]
    set: Set<'db>,
    ops: OpSet,
}

/// Changes when a rule does whose pattern has only these operations.
#[salsa::tracked(returns(copy))]
fn reach<'db>(db: &'db dyn Db, among: Among<'db>) -> Option<u64> {
    loaded(db, among.set(db)).as_ref().ok().map(|loaded| loaded.rules.digest_among(among.ops(db)))
}

/// Runs `work` with a set of rules, and makes the running query depend on those of them that could matter to it.
pub(crate) fn with_rules<T>(
    db: &dyn Db,
    stage: Stage,
    target: Target,
    work: impl FnOnce(&RuleSet) -> Result<T>,
) -> Result<T> {
    let set = Set::new(db, stage, target);
    let Usable { rules, is_live } = usable(db, set).as_ref().map_err(Failure::clone)?;
    if !is_live {
        return work(rules);
    }
    let rules = rules.watched();
    let outcome = work(&rules);
    match rules.met() {
        // The message may name rules by their lines.
        _ if outcome.is_err() => _ = loaded(db, set),
        ops if ops == OpSet::default() => {}
        ops => _ = reach(db, Among::new(db, set, ops)),
    }
    outcome
}

/// `name` with the line that it has now. A result that an edit could not affect still holds the old one.
pub(crate) fn locate(db: &dyn Db, target: Target, name: RuleName) -> RuleName {
    if !Overlay::get(db).is_live(db) {
        return name;
    }
    let line_in = |stage| {
        let Loaded { rules, lines, .. } = loaded(db, Set::new(db, stage, target)).as_ref().ok()?;
        let index = || {
            let mut lines = FxHashMap::default();
            rules.names().for_each(|name| _ = lines.entry((name.file, name.text)).or_insert(name.line));
            lines
        };
        lines.get_or_init(index).get(&(name.file, name.text)).copied()
    };
    RuleName { line: line_in(Stage::Selection).or_else(|| line_in(Stage::Generic)).unwrap_or(name.line), ..name }
}

/// Of the text that is put over the built-in rules, for the keys of the disk cache.
pub(crate) fn digest(db: &dyn Db) -> Key {
    let files = Overlay::get(db).files(db).iter().flat_map(|files| &files.texts);
    Key::of(&files.map(|(name, own)| (name, &own.text)).collect::<Vec<_>>())
}

impl Database {
    /// Puts rules that are being edited over the built-in ones. The database must be editable.
    pub fn set_live_rules(&mut self, files: RuleFiles) {
        let (overlay, is_live) = (Overlay::get(self), !files.folders.is_empty());
        let durability = if is_live { Durability::LOW } else { Durability::HIGH };
        if overlay.is_live(self) != is_live {
            overlay.set_is_live(self).to(is_live);
        }
        if overlay.files(self).as_ref() != Ok(&files) {
            _ = overlay.set_files(self).with_durability(durability).to(Ok(files));
        }
    }

    /// The mistakes for which live rules are left out on `target`, each with its place.
    pub fn rule_mistakes(&self, target: Target) -> Vec<String> {
        let overlay = Overlay::get(self);
        let (Ok(files), true) = (overlay.files(self), overlay.is_live(self)) else { return Vec::new() };
        let sets = [Stage::Generic, Stage::Selection].map(|stage| loaded(self, Set::new(self, stage, target)));
        sets.into_iter().flatten().flat_map(|set| &set.errors).map(|error| files.describe(error)).collect()
    }

    /// Where an editor can open the rule file with this name. A built-in one is written out for that.
    pub fn rule_path(&self, name: &str) -> Option<PathBuf> {
        let own = Overlay::get(self).files(self).as_ref().ok().and_then(|files| files.texts.get(name));
        match own {
            Some(own) => Some(own.path.clone()),
            None => self.exhibit(name, files::built_in(name)?),
        }
    }
}
