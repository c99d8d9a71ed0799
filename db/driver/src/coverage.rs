//! Which packages a build covers, and what coverage tools must know of them.

use std::collections::BTreeMap;

use ingot_queries::cover::covered;
use ingot_queries::gc_packages::{gc_packages, runtime_packages};
use ingot_queries::imports::{import_order, imports};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, listed};
use ingot_queries::source::is_test_file;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Cover, Failure, Result, Selector};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Selection {
    /// By import path, what coverage tools must know of a package that nothing runs. Empty if it has no statements.
    pub packages: BTreeMap<String, Vec<u8>>,
    /// For each selector, whether it has matched any.
    pub has_matched: Vec<bool>,
}

/// Those of the units and of their imports that any of `selectors` matches.
pub fn select(db: &dyn Db, units: &[Unit], selectors: &[Selector], mode: &str) -> Result<Selection> {
    let mut selection = Selection { has_matched: vec![false; selectors.len()], ..Selection::default() };
    let roots: Vec<Package> = units.iter().flat_map(|unit| unit.packages(db)).collect();
    let mut chosen: BTreeMap<&str, Unit> = BTreeMap::new();
    for package in import_order(db, &roots, |package| imports(db, package).to_vec()) {
        let (listed, mut is_matched) = (listed(db, package), false);
        for (has_matched, _) in selection.has_matched.iter_mut().zip(selectors).filter(|it| it.1.matches(listed)) {
            (*has_matched, is_matched) = (true, true);
        }
        let path = listed.import_path.as_str();
        // Counters of that mode call this package.
        if !is_matched
            || listed.go_files.iter().all(|name| is_test_file(name))
            || mode == "atomic" && path == "sync/atomic"
        {
            continue;
        }
        let is_among = |paths: &[ustr::Ustr]| paths.contains(&package.path(db));
        if is_among(runtime_packages(db, package.config(db))) {
            let lack = format!("{path} is part of the runtime, which ingot cannot cover");
            return Err(Failure::lacking(lack, "choose other packages"));
        }
        if is_among(gc_packages(db, package.config(db))) {
            let lack = format!("gc builds {path}, so ingot cannot cover it");
            return Err(Failure::lacking(lack, "choose other packages"));
        }
        let source = ingot_queries::source::Source::Listed(path.into());
        let named = units.iter().find(|unit| unit.import_path() == path).cloned();
        chosen.insert(path, named.unwrap_or_else(|| Unit { source, ..units[0].clone() }).without_tests());
    }
    let mut recipe = ingot_toolchain::Recipe::default();
    let packages = Some(chosen.keys().map(|&path| path.into()).collect());
    recipe.cover = Some(Cover { mode: mode.into(), packages, remark: String::new() });
    let recipe = std::sync::Arc::new(recipe);
    let describe = |db: &dyn Db, unit: &&Unit| {
        // Its build reports what is wrong with a package.
        let package = Unit { recipe: recipe.clone(), ..(*unit).clone() }.package(db);
        covered(db, package).iter().flatten().map(|it| it.description.clone()).next().unwrap_or_default()
    };
    let descriptions = db.map(&chosen.values().collect::<Vec<_>>(), describe);
    selection.packages = chosen.keys().map(|&path| path.into()).zip(descriptions).collect();
    Ok(selection)
}
