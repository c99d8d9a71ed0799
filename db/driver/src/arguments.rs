//! Finds the packages that a command line names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ingot_queries::inputs::{Db, file};
use ingot_queries::source::{Source, go_files, is_test_file};
use ingot_queries::syntax::preamble;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Failure, Result, Setup, Toolchain, normalize};

/// The packages that `arguments` name, as on the command line of `go`.
pub fn units(db: &dyn Db, setup: &Setup, arguments: &[String]) -> Result<Vec<Unit>> {
    let go = db.world().loader.toolchain()?;
    let unit = |source| Unit { setup: setup.at_module_root(), source, tests: false, recipe: Default::default() };
    let absolute = |argument: &String| normalize(&setup.folder.join(argument));
    let names_file = |argument: &String| argument.ends_with(".go") && !absolute(argument).is_dir();
    if arguments.iter().any(names_file) {
        if let Some(other) = arguments.iter().find(|argument| !names_file(argument)) {
            return Err(Failure::setup(format!("cannot mix `.go` files with the package {other}")));
        }
        return file_units(db, setup, arguments.iter().map(absolute).collect());
    }

    let here = [".".to_owned()];
    let mut units = Vec::new();
    // By the folder that `go` runs in.
    let mut patterns: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for argument in if arguments.is_empty() { &here } else { arguments } {
        let folder = absolute(argument);
        let is_folder = folder.is_dir() && (argument.starts_with(['.', '/']) || go.is_none());
        let files = if is_folder { go_files(db, &folder) } else { Vec::new() };
        let (alone, together): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| stands_alone(db, path));
        if !alone.is_empty() {
            units.extend(alone.into_iter().map(|path| unit(Source::Files(vec![path]))));
            if together.is_empty() {
                continue;
            }
        }
        let is_listed_here =
            |go: &Toolchain| !is_folder || go.lists_folders(&setup.folder) || folder.starts_with(go.root().join("src"));
        match go {
            Some(go) if is_listed_here(go) => patterns.entry(setup.folder.clone()).or_default().push(argument.clone()),
            // From outside, a module's folder still needs its language version and its requirements.
            Some(go) if go.lists_folders(&folder) => patterns.entry(folder).or_default().push(".".into()),
            _ if is_folder => units.push(unit(Source::Folder(folder))),
            _ => {
                return Err(Failure::setup(format!(
                    "finding `{argument}` needs Go on PATH; name a folder or files instead"
                )));
            }
        }
    }
    for (folder, patterns) in patterns {
        let (Some(go), setup) = (go, &Setup { folder, ..setup.clone() }) else { break };
        let unit = |source| Unit { setup: setup.at_module_root(), source, tests: false, recipe: Default::default() };
        for listed in db.world().loader.matching(go, setup, &patterns)? {
            if let Some(error) = listed.error.as_ref().filter(|_| !listed.dir.is_dir()) {
                return Err(Failure::setup(error.err.trim()));
            }
            let paths = || listed.go_files.iter().map(|name| listed.dir.join(name));
            if !listed.standard && paths().next().is_some() && paths().all(|path| stands_alone(db, &path)) {
                units.extend(paths().map(|path| unit(Source::Files(vec![path]))));
            } else {
                units.push(unit(Source::Listed(listed.import_path.clone())));
            }
        }
    }
    if units.is_empty() {
        return Err(Failure::setup(format!("{} matched no packages", arguments.join(" "))));
    }
    Ok(units)
}

fn file_units(db: &dyn Db, setup: &Setup, mut paths: Vec<PathBuf>) -> Result<Vec<Unit>> {
    let mut seen = rustc_hash::FxHashSet::default();
    paths.retain(|path| seen.insert(path.clone()));
    for path in &paths {
        file(db, path).content(db).clone()?;
    }
    let (alone, together): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| stands_alone(db, path));
    let groups = alone.into_iter().map(|path| vec![path]).chain([together]).filter(|group| !group.is_empty());
    let unit = |paths: Vec<PathBuf>| {
        let tests = paths.iter().any(|path| is_test_file(path));
        Unit { setup: setup.at_module_root(), source: Source::Files(paths), tests, recipe: Default::default() }
    };
    Ok(groups.map(unit).collect())
}

fn stands_alone(db: &dyn Db, path: &Path) -> bool {
    preamble(db, file(db, path)).stands_alone
}
