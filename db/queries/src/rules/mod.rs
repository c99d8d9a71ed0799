//! Rule text as an input, and the queries that keep an edit of it away from the functions that it cannot affect.
//!
//! ```text
//! Overlay -> loaded ------------------------------------------> rewrite, select
//!               `----> reach (for the operations that a run met) ---^
//! ```
//!
//! While rules are live, a stage takes them from outside salsa, and then depends on the part that it used: `reach`.

pub mod proofs;
pub mod review;

use std::path::PathBuf;
use std::sync::{OnceLock, PoisonError};

use ingot_ssa::{OpSet, RuleError, RuleName, RuleSet};
use ingot_toolchain::{Failure, Key, Result, Target};
use rustc_hash::FxHashMap;
use salsa::{Durability, Setter};
use ustr::Ustr;

use crate::fault::internal;
use crate::inputs::Db;
use crate::rule_files::{LiveRules, RuleFiles, Stage, built_in, vocabulary};

#[salsa::input(singleton)]
pub struct Overlay {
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

#[salsa::tracked(no_eq)]
fn loaded<'db>(db: &'db dyn Db, set: Set<'db>) -> Result<Loaded> {
    let (overlay, stage, target) = (Overlay::get(db), set.stage(db), set.target(db));
    let files = overlay.files(db).as_ref().map_err(Failure::clone)?;
    let (rules, errors) = if files.folders.is_empty() {
        let rules = RuleSet::load_all(&stage.built_in(target), &vocabulary(stage, target));
        (rules.map_err(|error| internal("the rules", &error))?, Vec::new())
    } else if overlay.is_live(db) {
        db.world().live_rules().set(stage, target)
    } else {
        files.load(stage, target)
    };
    match errors.first() {
        Some(error) if !overlay.is_live(db) => Err(Failure::setup(files.describe(error))),
        _ => Ok(Loaded { rules, errors, lines: OnceLock::new() }),
    }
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
pub fn with_rules<T>(db: &dyn Db, stage: Stage, target: Target, work: impl FnOnce(&RuleSet) -> Result<T>) -> Result<T> {
    let set = Set::new(db, stage, target);
    if !Overlay::get(db).is_live(db) {
        return work(&loaded(db, set).as_ref().map_err(Failure::clone)?.rules);
    }
    let rules = db.world().live_rules().set(stage, target).0.watched();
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
pub fn locate_rule(db: &dyn Db, target: Target, name: RuleName) -> RuleName {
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

/// The files that are put over the built-in rules.
pub fn rule_files(db: &dyn Db) -> &Result<RuleFiles> {
    Overlay::get(db).files(db)
}

/// Of the text that is put over the built-in rules, for the keys of the disk cache.
pub fn rules_digest(db: &dyn Db) -> Key {
    let files = Overlay::get(db).files(db).iter().flat_map(|files| &files.texts);
    Key::of(&files.map(|(name, own)| (name, &own.text)).collect::<Vec<_>>())
}

/// Puts rules that are being edited over the built-in ones. The database must be editable.
pub fn set_live_rules(db: &mut dyn Db, files: RuleFiles) {
    let (overlay, is_live) = (Overlay::get(db), !files.folders.is_empty());
    let durability = if is_live { Durability::LOW } else { Durability::HIGH };
    let mut has_changed = overlay.is_live(db) != is_live;
    if has_changed {
        overlay.set_is_live(db).to(is_live);
    }
    if overlay.files(db).as_ref() != Ok(&files) {
        _ = overlay.set_files(db).with_durability(durability).to(Ok(files.clone()));
        has_changed = true;
    }
    // Only after a write, which has waited for every query that ran with the old ones.
    if has_changed {
        *db.world().live_rules.write().unwrap_or_else(PoisonError::into_inner) = LiveRules::new(files).into();
    }
}

/// The mistakes for which live rules are left out on `target`, each with its place.
pub fn rule_mistakes(db: &dyn Db, target: Target) -> Vec<String> {
    let overlay = Overlay::get(db);
    let (Ok(files), true) = (overlay.files(db), overlay.is_live(db)) else { return Vec::new() };
    let sets = [Stage::Generic, Stage::Selection].map(|stage| loaded(db, Set::new(db, stage, target)));
    sets.into_iter().flatten().flat_map(|set| &set.errors).map(|error| files.describe(error)).collect()
}

/// Where an editor can open the rule file with this name. A built-in one is written out for that.
pub fn rule_path(db: &dyn Db, name: &str) -> Option<PathBuf> {
    let own = Overlay::get(db).files(db).as_ref().ok().and_then(|files| files.texts.get(name));
    match own {
        Some(own) => Some(own.path.clone()),
        None => db.world().loader.cache.exhibit(name, built_in(name)?.as_bytes()),
    }
}
