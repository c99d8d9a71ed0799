//! One run of `go list`, kept on disk with the evidence that its answer still holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Setup;
use super::stamp::{FolderState, changed_at, source_folders, sources};
use super::toolchain::{Toolchain, output};
use crate::cache::{Cache, Key};
use crate::{Failure, Result};

const FIELDS: &str = "-json=ImportPath,Name,Dir,Standard,DepOnly,GoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,\
                      SFiles,HFiles,SysoFiles,Imports,ImportMap,Module,DefaultGODEBUG,Error";

/// A package as `go list` describes it.
#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Listed {
    pub import_path: String,
    pub name: String,
    pub dir: PathBuf,
    pub standard: bool,
    pub dep_only: bool,
    pub go_files: Vec<PathBuf>,
    pub test_go_files: Vec<PathBuf>,
    pub x_test_go_files: Vec<PathBuf>,
    pub ignored_go_files: Vec<PathBuf>,
    pub s_files: Vec<PathBuf>,
    pub h_files: Vec<PathBuf>,
    pub syso_files: Vec<PathBuf>,
    pub imports: Vec<String>,
    pub import_map: BTreeMap<String, String>,
    pub module: Option<Module>,
    #[serde(rename = "DefaultGODEBUG")]
    pub godebug: String,
    pub error: Option<ListError>,
    /// Not Go's: added when the listing is made.
    pub state: FolderState,
}

#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Module {
    pub path: String,
    pub version: String,
    pub sum: String,
    pub go_version: String,
    pub go_mod: PathBuf,
    pub replace: Option<Box<Module>>,
}

#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct ListError {
    pub err: String,
}

impl Listed {
    pub fn missing(path: &str, reason: String) -> Self {
        Self { import_path: path.into(), error: Some(ListError { err: reason }), ..Self::default() }
    }

    /// Whether `go` said the same of both.
    pub fn says(&self, other: &Self) -> bool {
        Self { state: other.state.clone(), dep_only: other.dep_only, ..self.clone() } == *other
    }

    pub fn is_current(&self) -> bool {
        self.state.still_holds(&self.dir)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub packages: Vec<Arc<Listed>>,
    /// The module files that `go` read or looked for, with digests of their contents.
    module_files: Vec<(PathBuf, u64)>,
    trees: Vec<Tree>,
    /// The rest is evidence enough. Otherwise only `go` can tell whether the answer still holds.
    pub is_watched: bool,
}

/// What to ask `go list`.
pub(super) struct Question<'a> {
    pub go: &'a Toolchain,
    pub setup: &'a Setup,
    pub patterns: &'a [String],
}

impl Question<'_> {
    /// The standard library is the same from every folder.
    fn is_standard(&self) -> bool {
        self.patterns == ["std"]
    }

    fn folder(&self) -> &Path {
        if self.is_standard() { Path::new("/") } else { &self.setup.folder }
    }

    fn key(&self) -> Key {
        Key::of(&(FIELDS, self.go.identity, self.setup.target, &self.setup.tags, self.folder(), self.patterns))
    }

    /// The last answer, which the caller must check before using.
    pub fn recall(&self, cache: &Cache) -> Option<Listing> {
        serde_json::from_slice(&cache.get(self.key())?).ok()
    }

    /// Standard packages are left out of every answer but their own.
    pub fn ask(&self, cache: &Cache) -> Result<Listing> {
        let started = SystemTime::now();
        let mut command = self.go.go(self.setup.target);
        command.args(["list", "-e", "-deps", "-buildvcs=false", "-pgo=off", FIELDS]).args(self.setup.tags_flag());
        let answer =
            output(command.arg("--").args(self.patterns).current_dir(self.folder()).env("PWD", self.folder()))?;
        let mut listing = Listing::default();
        let mut watched = if self.is_standard() { Vec::new() } else { module_files(self.folder()) };
        for package in serde_json::Deserializer::from_slice(&answer).into_iter::<Listed>() {
            let mut package =
                package.map_err(|error| Failure::setup(format!("cannot understand `go list`: {error}")))?;
            if !(package.standard && package.dep_only) || package.import_path.starts_with("cmd/") {
                package.state = FolderState::of(&package.dir, !self.go.owns(&package.dir));
                watched.extend(package.module.iter().map(|module| module.go_mod.clone()));
                listing.packages.push(Arc::new(package));
            }
        }
        watched.sort_unstable();
        watched.dedup();
        listing.module_files = watched.into_iter().map(|file| (file.clone(), digest(&file))).collect();
        let is_listed = |folder: &PathBuf| listing.packages.iter().any(|package| package.dir == *folder);
        let trees: Vec<Tree> =
            self.wildcard_roots().into_iter().flatten().map(|root| Tree::new(root, is_listed)).collect();
        listing.trees = trees;
        listing.is_watched = self.is_standard() || self.wildcard_roots().is_some() && listing.is_complete(started);
        if listing.is_watched
            && let Ok(bytes) = serde_json::to_vec(&listing)
        {
            cache.put(self.key(), &bytes);
        }
        Ok(listing)
    }

    /// The folders that the wildcards search. `None` if one of them is not a plain path.
    fn wildcard_roots(&self) -> Option<Vec<PathBuf>> {
        let is_wild =
            |pattern: &&String| pattern.contains("...") || ["all", "work", "tool"].contains(&pattern.as_str());
        let root = |pattern: &String| {
            let path =
                pattern.strip_suffix("/...").filter(|path| path.starts_with(['.', '/']) && !path.contains("..."))?;
            Some(crate::unit::normalize(&self.folder().join(path)))
        };
        self.patterns.iter().filter(is_wild).map(root).collect()
    }
}

/// What a wildcard saw.
#[derive(Serialize, Deserialize)]
struct Tree {
    root: PathBuf,
    folders: Vec<PathBuf>,
    /// Those that gave no package, which a change of constraints would undo.
    unmatched: Vec<(PathBuf, FolderState)>,
}

impl Tree {
    fn new(root: PathBuf, is_listed: impl Fn(&PathBuf) -> bool) -> Self {
        let folders = source_folders(&root);
        let unmatched = folders
            .iter()
            .filter(|folder| !is_listed(folder))
            .map(|it| (it.clone(), FolderState::of(it, true)))
            .collect();
        Self { root, folders, unmatched }
    }

    fn still_holds(&self) -> bool {
        source_folders(&self.root) == self.folders
            && self.unmatched.iter().all(|(folder, state)| state.still_holds(folder))
    }
}

impl Listing {
    /// Nothing watches for a missing package, and a file written while `go` ran may be newer than what it saw.
    fn is_complete(&self, started: SystemTime) -> bool {
        let was_written = |file: &PathBuf| file.metadata().is_ok_and(|file| changed_at(&file) >= started);
        let unmatched = self.trees.iter().flat_map(|tree| &tree.unmatched).map(|(folder, _)| folder);
        let mut folders = self.packages.iter().map(|package| &package.dir).chain(unmatched);
        self.packages.iter().all(|package| package.error.is_none())
            && !self.module_files.iter().any(|(file, _)| was_written(file))
            && !folders.any(|folder| sources(folder).iter().any(was_written))
    }

    pub fn has_current_modules(&self) -> bool {
        self.module_files.iter().all(|(file, old)| digest(file) == *old)
    }

    pub fn has_current_packages(&self) -> bool {
        self.is_watched
            && self.packages.iter().all(|package| package.is_current())
            && self.trees.iter().all(Tree::still_holds)
    }
}

fn module_files(folder: &Path) -> Vec<PathBuf> {
    let names = ["go.mod", "go.sum", "go.work", "vendor/modules.txt"];
    let above = folder.ancestors().flat_map(|folder| names.map(|name| folder.join(name)));
    above.chain(std::env::var_os("GOWORK").map(PathBuf::from)).collect()
}

fn digest(file: &Path) -> u64 {
    std::fs::read(file).map_or(0, |content| xxh3_64(&content))
}
