//! One run of `go list`, kept on disk with the evidence that its answer still holds.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::cache::{Cache, Key};
use crate::failure::{Failure, Result};
use crate::go::{Toolchain, output};
use crate::listed::{Cgo, FIELDS, Listed};
use crate::paths::normalize;
use crate::setup::Setup;
use crate::stamp::{FolderState, changed_at, source_folders, sources};
use crate::surroundings::Surroundings;
use crate::watch::Watch;

/// A tag that changes nothing for `go`, since it sets it whenever cgo is on.
pub(super) const WITH_C_LIBRARY: &str = "cgo";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub packages: Vec<Arc<Listed>>,
    /// The module files that `go` read or looked for, with digests of their contents.
    module_files: Vec<(PathBuf, u64)>,
    trees: Vec<Tree>,
    /// Folders that gave no package, and would change the answer if they did.
    unmatched: Vec<(PathBuf, FolderState)>,
    /// The rest is evidence enough. Otherwise only `go` can tell whether the answer still holds.
    pub is_watched: bool,
}

/// What to ask `go list`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Question {
    pub setup: Setup,
    pub patterns: Vec<String>,
    /// The import maps must also cover the packages' tests.
    pub tests: bool,
}

impl Question {
    pub(crate) fn new(setup: &Setup, patterns: &[String]) -> Self {
        Self { setup: setup.clone(), patterns: patterns.into(), tests: false }
    }

    /// The standard library is the same from every folder.
    fn is_standard(&self) -> bool {
        self.patterns == ["std"]
    }

    fn key(&self, go: &Toolchain) -> Key {
        let Self { setup, patterns, tests } = self;
        let folder = (!self.is_standard()).then_some(&setup.folder);
        Key::of(&(FIELDS, go.identity, setup.target, &setup.tags, folder, patterns, tests))
    }

    /// The last answer, which the caller must check before using.
    pub(crate) fn recall(&self, go: &Toolchain, cache: &Cache) -> Option<Listing> {
        serde_json::from_slice(&cache.get(self.key(go))?).ok()
    }

    pub(crate) fn ask(&self, go: &Toolchain, cache: &Cache) -> Result<Listing> {
        let started = SystemTime::now();
        let mut listing = Listing { packages: self.packages(go)?, ..Listing::default() };
        let roots = self.wildcard_roots();
        if !self.is_standard() {
            listing.watch(Surroundings::of(go, &self.setup.folder, &listing.packages), roots.as_deref());
        }
        listing.is_watched = self.is_standard() || roots.is_some() && listing.is_complete(started);
        if listing.is_watched
            && let Ok(bytes) = serde_json::to_vec(&listing)
        {
            cache.put(self.key(go), &bytes);
        }
        Ok(listing)
    }

    /// Standard packages are left out of every answer but their own.
    fn packages(&self, go: &Toolchain) -> Result<Vec<Arc<Listed>>> {
        let Self { setup, patterns, tests } = self;
        let mut command = if self.is_standard() { go.go_without_module(setup.target) } else { go.go(setup.target) };
        if !self.is_standard() {
            command.current_dir(&setup.folder).env("PWD", &setup.folder);
        }
        // It ends soon, and would spend a fifth of its time on collecting garbage.
        if std::env::var_os("GOGC").is_none() {
            command.env("GOGC", "400");
        }
        command.args(["list", "-e", "-deps", "-pgo=off", FIELDS]).args(self.tags_flag(go));
        let answer = output(command.args(tests.then_some("-test")).arg("--").args(patterns))?;
        let halves = std::iter::zip(objects::<Listed>(&answer)?, objects::<Cgo>(&answer)?);
        let mut packages: Vec<Listed> = halves.map(|(package, cgo)| package.with_c(cgo)).collect();
        packages.retain(|package| !(package.standard && package.dep_only) || package.import_path.starts_with("cmd/"));
        if *tests {
            fold_test_variants(&mut packages);
        }
        let with_state = |package: Listed| {
            Arc::new(Listed { state: FolderState::of(&package.dir, !go.owns(&package.dir)), ..package })
        };
        Ok(packages.into_iter().map(with_state).collect())
    }

    /// Where cgo is on only by default, the standard library does without it, unless [`WITH_C_LIBRARY`] is among the tags.
    fn tags_flag(&self, go: &Toolchain) -> Option<String> {
        let setup = &self.setup;
        if !self.is_standard() || !go.settings.spares_c_library(setup.target) {
            return setup.tags_flag();
        }
        let mut tags = go.settings.tags(setup);
        if !tags.iter().any(|tag| tag == WITH_C_LIBRARY) {
            tags.extend(ingot_abi::cgo::OPTIONAL_USERS.map(|(_, tag)| tag.to_owned()));
        }
        Setup { tags, ..setup.clone() }.tags_flag()
    }

    /// The folders that the wildcards search. `None` if one of them is not a plain path.
    fn wildcard_roots(&self) -> Option<Vec<PathBuf>> {
        let is_wild =
            |pattern: &&String| pattern.contains("...") || ["all", "work", "tool"].contains(&pattern.as_str());
        let root = |pattern: &String| {
            let path =
                pattern.strip_suffix("/...").filter(|path| path.starts_with(['.', '/']) && !path.contains("..."))?;
            Some(normalize(&self.setup.folder.join(path)))
        };
        self.patterns.iter().filter(is_wild).map(root).collect()
    }
}

fn objects<T: serde::de::DeserializeOwned>(answer: &[u8]) -> Result<Vec<T>> {
    let objects = serde_json::Deserializer::from_slice(answer).into_iter().collect::<Result<_, _>>();
    objects.map_err(|error| Failure::setup(format!("cannot understand `go list`: {error}")))
}

/// Leaves only ordinary packages, of which those under test learn what the imports of their tests mean.
fn fold_test_variants(packages: &mut Vec<Listed>) {
    // `go` calls a variant `p [p.test]`.
    let plain = |path: &str| path.split(' ').next().unwrap_or(path).to_owned();
    let variants: Vec<Listed> = packages.extract_if(.., |package| !package.for_test.is_empty()).collect();
    for variant in variants {
        packages.retain(|package| package.import_path.strip_suffix(".test") != Some(&variant.for_test));
        let is_own =
            [variant.for_test.clone(), format!("{}_test", variant.for_test)].contains(&plain(&variant.import_path));
        if let Some(tested) = packages.iter_mut().find(|package| is_own && package.import_path == variant.for_test) {
            tested.import_map.extend(variant.import_map.into_iter().map(|(written, path)| (written, plain(&path))));
        }
    }
}

/// What a wildcard saw.
#[derive(Serialize, Deserialize)]
struct Tree {
    root: PathBuf,
    folders: Vec<PathBuf>,
}

impl Listing {
    fn watch(&mut self, surroundings: Surroundings, wildcard_roots: Option<&[PathBuf]>) {
        self.module_files = surroundings.files.into_iter().map(|file| (file.clone(), digest(&file))).collect();
        let tree = |root: &PathBuf| Tree { root: root.clone(), folders: source_folders(root) };
        self.trees = wildcard_roots.into_iter().flatten().map(tree).collect();
        let is_listed = |folder: &PathBuf| self.packages.iter().any(|package| package.dir == *folder);
        let passed_over = self.trees.iter().flat_map(|tree| &tree.folders).filter(|folder| !is_listed(folder));
        self.unmatched = passed_over
            .chain(&surroundings.rivals)
            .map(|folder| (folder.clone(), FolderState::of(folder, true)))
            .collect();
    }

    pub(crate) fn module_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.module_files.iter().map(|(file, _)| file)
    }

    /// Nothing watches for a missing package, and a file written while `go` ran may be newer than what it saw.
    fn is_complete(&self, started: SystemTime) -> bool {
        let was_written = |file: &PathBuf| file.metadata().is_ok_and(|file| changed_at(&file) >= started);
        let unmatched = self.unmatched.iter().map(|(folder, _)| folder);
        let mut folders = self.packages.iter().map(|package| &package.dir).chain(unmatched);
        self.packages.iter().all(|package| package.error.is_none())
            && !self.module_files().any(was_written)
            && !folders.any(|folder| sources(folder).iter().any(was_written))
    }

    pub(crate) fn has_current_modules(&self, watch: &mut Watch) -> bool {
        self.module_files.iter().all(|(file, old)| watch.is_quiet(file) || digest(file) == *old)
    }

    pub(crate) fn has_current_packages(&self, watch: &mut Watch) -> bool {
        let folders = self.packages.iter().map(|package| (&package.dir, &package.state));
        let mut folders = folders.chain(self.unmatched.iter().map(|(folder, state)| (folder, state)));
        self.is_watched
            && folders.all(|(folder, state)| watch.has_quiet_sources(folder) || state.still_holds(folder))
            && self
                .trees
                .iter()
                .all(|tree| watch.is_quiet_tree(&tree.root) || source_folders(&tree.root) == tree.folders)
    }
}

/// Of a folder, only that it exists.
pub fn digest(file: &Path) -> u64 {
    std::fs::read(file).map_or_else(|error| u64::from(error.kind() == ErrorKind::IsADirectory), |text| xxh3_64(&text))
}
