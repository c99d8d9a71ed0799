//! Finds packages: their files, imports and modules.
//!
//! `go list` has the last word, so modules, vendoring, workspaces and build tags agree with Go.
//! Its answers are kept, in memory and on disk, until a file's name, constraints or imports, a module file or
//! the toolchain changes. The standard library is listed once for all modules.
//!
//! Knows nothing of salsa.

pub(crate) mod header;
pub(crate) mod library;
mod listing;
mod stamp;
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub(crate) use listing::{Listed, Module};
use listing::{Listing, Question};
pub(crate) use stamp::{Stamp, changed_at, sources};
pub use toolchain::find_program;
pub(crate) use toolchain::{Toolchain, output};

use crate::cache::Cache;
use crate::{Failure, Result, Target};

/// The `N` of the one release, `go1.N`, whose library and runtime ingot works with.
pub(crate) const GO_MINOR: u32 = ingot_types::LATEST_VERSION;

/// What decides which package an import path means, and which files it has.
#[derive(Clone, PartialEq, Eq, Hash, Debug, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    pub target: Target,
    pub tags: Vec<String>,
    /// Where `go` runs, which decides the main module. Absolute.
    pub folder: PathBuf,
}

impl Setup {
    /// Import paths mean the same from anywhere in a module.
    pub(crate) fn at_module_root(&self) -> Self {
        Self { folder: module_root(&self.folder).unwrap_or(&self.folder).into(), ..self.clone() }
    }

    pub(crate) fn tags_flag(&self) -> Option<String> {
        (!self.tags.is_empty()).then(|| format!("-tags={}", self.tags.join(",")))
    }
}

type Packages = FxHashMap<String, Arc<Listed>>;

/// How far what was loaded is out of date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Staleness {
    Current,
    /// The files or imports of some packages.
    Listings,
    /// The toolchain, a library or a module file.
    Foundations,
}

#[derive(Default)]
struct Known {
    /// Each package is checked against the disk when it is first used, since few of them are.
    standard: FxHashMap<(Target, Vec<String>), Packages>,
    standard_in_use: Vec<Arc<Listed>>,
    others: FxHashMap<Setup, Packages>,
    /// By where `go list` ran, and its patterns.
    listings: FxHashMap<(Setup, Vec<String>), Result<Listing>>,
}

pub(crate) struct Loader {
    pub cache: Cache,
    toolchain: OnceLock<Result<Option<Toolchain>>>,
    known: Mutex<Known>,
}

impl Loader {
    pub fn new(use_go: bool) -> Self {
        let toolchain = if use_go { OnceLock::new() } else { OnceLock::from(Ok(None)) };
        Self { cache: Cache::from_environment(), toolchain, known: Mutex::default() }
    }

    /// `None` if no Go is installed.
    pub fn toolchain(&self) -> Result<Option<&Toolchain>> {
        self.toolchain.get_or_init(|| Toolchain::find(&self.cache)).as_ref().map(Option::as_ref).map_err(Failure::clone)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The package with this resolved import path. If there is none, the answer says why.
    pub fn find(&self, setup: &Setup, path: &str) -> Arc<Listed> {
        self.try_find(setup, path).unwrap_or_else(|failure| Arc::new(Listed::missing(path, failure.message)))
    }

    fn try_find(&self, setup: &Setup, path: &str) -> Result<Arc<Listed>> {
        if !is_import_path(path) {
            return Err(Failure::code("it is not the full path of a package"));
        }
        let Some(go) = self.toolchain()? else { return Ok(Arc::new(library::find(path))) };
        if let Some(package) = self.standard(go, setup, path)? {
            return Ok(package);
        }
        if let Some(package) = self.known().others.get(setup).and_then(|packages| packages.get(path)) {
            return Ok(package.clone());
        }
        self.list(go, setup, &[path.to_owned()])?.pop().ok_or_else(|| Failure::code("`go list` knows no such package"))
    }

    fn standard(&self, go: &Toolchain, setup: &Setup, path: &str) -> Result<Option<Arc<Listed>>> {
        let question = Question { go, setup, patterns: &["std".to_owned()] };
        let index = |listing: Listing| -> Packages {
            listing.packages.into_iter().map(|package| (package.import_path.clone(), package)).collect()
        };
        let known = &mut *self.known();
        let packages = known.standard.entry((setup.target, setup.tags.clone())).or_default();
        if packages.is_empty() {
            *packages = index(question.recall(&self.cache).map_or_else(|| question.ask(&self.cache), Ok)?);
        }
        let Some(package) = packages.get(path) else { return Ok(None) };
        if !known.standard_in_use.iter().any(|used| Arc::ptr_eq(used, package)) {
            if !package.is_current() {
                *packages = index(question.ask(&self.cache)?);
            }
            known.standard_in_use.extend(packages.get(path).cloned());
        }
        Ok(packages.get(path).cloned())
    }

    /// The packages that `patterns` name, as on the command line of `go`.
    pub fn matching(&self, go: &Toolchain, setup: &Setup, patterns: &[String]) -> Result<Vec<Arc<Listed>>> {
        if let [path] = patterns
            && let Some(package) = self.standard(go, setup, path)?
        {
            return Ok(vec![package]);
        }
        self.list(go, setup, patterns)
    }

    fn list(&self, go: &Toolchain, setup: &Setup, patterns: &[String]) -> Result<Vec<Arc<Listed>>> {
        let mut known = self.known();
        let key = (setup.clone(), patterns.to_vec());
        if !known.listings.contains_key(&key) {
            let question = Question { go, setup, patterns };
            let recalled =
                question.recall(&self.cache).filter(|it| it.has_current_modules() && it.has_current_packages());
            let listing = recalled.map_or_else(|| question.ask(&self.cache), Ok);
            known.remember(key.clone(), listing);
        }
        let listing = known.listings[&key].as_ref().map_err(Failure::clone)?;
        Ok(listing.packages.iter().filter(|package| !package.dep_only).cloned().collect())
    }

    /// The standard packages that it has given out.
    pub fn standard_in_use(&self) -> Vec<Arc<Listed>> {
        self.known().standard_in_use.clone()
    }

    /// Brings what it knows up to date with the disk, and says how far its earlier answers are now wrong.
    /// The caller has looked at [`Loader::standard_in_use`], which is most of the work.
    pub fn survey(&self, is_standard_current: bool) -> Staleness {
        let identity = |go: Option<&Toolchain>| go.map(|go| go.identity);
        let Ok(Some(go)) = self.toolchain() else { return Staleness::Current };
        let known = &mut *self.known();
        let mut staleness = Staleness::Current;
        if Toolchain::find(&self.cache).map(|now| identity(now.as_ref())) != Ok(identity(Some(go)))
            || !is_standard_current
            || !known.listings.values().flatten().all(Listing::has_current_modules)
        {
            *known = Known::default();
            return Staleness::Foundations;
        }
        let doubtful =
            known.listings.extract_if(|_, listing| !listing.as_ref().is_ok_and(Listing::has_current_packages));
        for (key, old) in doubtful.collect::<Vec<_>>() {
            let new = Question { go, setup: &key.0, patterns: &key.1 }.ask(&self.cache);
            let is_same = match (&old, &new) {
                (Ok(old), Ok(new)) => {
                    old.packages.len() == new.packages.len()
                        && old.packages.iter().zip(&new.packages).all(|(a, b)| a.says(b))
                }
                _ => old.as_ref().err() == new.as_ref().err(),
            };
            staleness = staleness.max(if is_same { Staleness::Current } else { Staleness::Listings });
            known.remember(key, new);
        }
        if staleness == Staleness::Listings {
            // A package that no listing has any more would never be looked at again.
            known.others.clear();
            for ((setup, _), listing) in &known.listings {
                index_packages(&mut known.others, setup, listing);
            }
        }
        staleness
    }
}

impl Known {
    fn remember(&mut self, key: (Setup, Vec<String>), listing: Result<Listing>) {
        index_packages(&mut self.others, &key.0, &listing);
        self.listings.insert(key, listing);
    }
}

/// The first answer about a package stands until a survey, which finds the listing that gave it out of date.
fn index_packages(others: &mut FxHashMap<Setup, Packages>, setup: &Setup, listing: &Result<Listing>) {
    let packages = others.entry(setup.at_module_root()).or_default();
    for package in listing.iter().flat_map(|listing| &listing.packages) {
        packages.entry(package.import_path.clone()).or_insert_with(|| package.clone());
    }
}

/// Whether `go list` would take `path` for one package's import path, rather than a pattern, a folder or a file.
fn is_import_path(path: &str) -> bool {
    !["", "all", "std", "cmd", "main", "tool", "work"].contains(&path)
        && !path.starts_with(['.', '/', '-'])
        && !path.contains("...")
        && !path.contains(|c: char| c.is_control() || c == '@')
}

/// The folder of the go.mod that governs `folder`.
pub fn module_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join("go.mod").is_file())
}
