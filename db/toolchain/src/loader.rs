//! Finds packages: their files, imports and modules.
//!
//! `go list` has the last word, so modules, vendoring, workspaces and build tags agree with Go.
//! Its answers are kept, in memory and on disk, until a file's name, constraints or imports, a module file or
//! the toolchain changes. The standard library is listed once for all modules.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ingot_abi::Release;
use rustc_hash::FxHashMap;

use crate::cache::Cache;
use crate::failure::{Failure, Result};
use crate::flags::GoFlag;
use crate::go::{Toolchain, supported_releases};
use crate::listed::Listed;
use crate::listing::{Listing, Question, WITH_C_LIBRARY};
use crate::setup::Setup;
use crate::target::Target;
use crate::watch::Watch;
use crate::{library, settings};

type Packages = FxHashMap<String, Arc<Listed>>;

/// How far what was loaded is out of date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    Current,
    /// The files or imports of some packages.
    Listings,
    /// A library or a module file.
    Foundations,
    /// Go or its settings, which a loader takes as fixed.
    Toolchain,
}

#[derive(Default)]
struct Known {
    /// Each package is checked against the disk when it is first used, since few of them are.
    standard: FxHashMap<(Target, Vec<String>), Packages>,
    standard_in_use: Vec<Arc<Listed>>,
    others: FxHashMap<Setup, Packages>,
    listings: FxHashMap<Question, Result<Listing>>,
}

pub struct Loader {
    pub cache: Cache,
    use_go: bool,
    toolchain: OnceLock<Result<Option<Toolchain>>>,
    known: Mutex<Known>,
}

impl Loader {
    pub fn new(use_go: bool) -> Self {
        let toolchain = if use_go { OnceLock::new() } else { OnceLock::from(Ok(None)) };
        Self { cache: Cache::from_environment(), use_go, toolchain, known: Mutex::default() }
    }

    /// `None` if no Go is installed.
    pub fn toolchain(&self) -> Result<Option<&Toolchain>> {
        self.toolchain.get_or_init(|| Toolchain::find(&self.cache)).as_ref().map(Option::as_ref).map_err(Failure::clone)
    }

    /// The toolchain, for a build.
    pub fn required_toolchain(&self) -> Result<&Toolchain> {
        let missing = || {
            let releases = supported_releases();
            Failure::setup(format!(
                "a build needs the runtime of {releases}: install it from go.dev/dl, and put `go` on PATH"
            ))
        };
        let go = self.toolchain()?.ok_or_else(missing)?;
        go.supported_release().map(|_| go)
    }

    /// The `N` of the newest language version, `go1.N`, that a file may have.
    pub fn newest_version(&self) -> u32 {
        self.toolchain().ok().flatten().map_or(Release::LATEST.minor, |go| go.minor)
    }

    /// The release whose runtime compiled code calls.
    pub fn release(&self) -> &'static Release {
        self.toolchain().ok().flatten().map_or(Release::OLDEST, |go| Release::nearest(go.minor))
    }

    /// Why listings may differ from a build with a supported Go, if they may. It continues a sentence.
    pub fn caveat(&self) -> Result<Option<String>> {
        Ok(match self.toolchain()? {
            None => Some("no Go is on PATH, so imports come from ingot's embedded library".into()),
            Some(go) => go.supported_release().is_err().then(|| {
                let (version, minor, releases) = (go.version(), self.release().minor, supported_releases());
                format!(
                    "`go` is {version}, so ingot shows the code that it makes for Go 1.{minor}; builds need {releases}"
                )
            }),
        })
    }

    /// A setting as `go env` gives it. Without a Go that ingot can use, only the variable counts.
    pub fn setting(&self, name: &str) -> Option<String> {
        let value = match self.toolchain() {
            Ok(Some(go)) => Some(go.settings.get(name).to_owned()),
            _ => std::env::var(name).ok(),
        };
        value.filter(|value| !value.is_empty())
    }

    /// The flags in GOFLAGS that `go COMMAND` would take.
    pub fn go_flags(&self, command: &str) -> Result<Vec<GoFlag>> {
        GoFlag::read_goflags(command, self.toolchain()?.map_or("", |go| go.settings.get("GOFLAGS")))
    }

    /// The build tags in force: the set-up's, or else those of GOFLAGS.
    pub fn tags(&self, setup: &Setup) -> Vec<String> {
        self.toolchain().ok().flatten().map_or_else(|| setup.tags.clone(), |go| go.settings.tags(setup))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The package with this resolved import path. If there is none, the answer says why.
    pub fn find(&self, setup: &Setup, path: &str) -> Arc<Listed> {
        self.try_find(setup, path).unwrap_or_else(|failure| Arc::new(Listed::missing(path, failure.message)))
    }

    /// As [`Loader::find`], for a standard package that [would do without C](crate::Recipe::uses_c_library).
    pub fn find_with_c(&self, setup: &Setup, path: &str) -> Arc<Listed> {
        self.find(&Setup { tags: [self.tags(setup), vec![WITH_C_LIBRARY.into()]].concat(), ..setup.clone() }, path)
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
        let found = self.list(go, Question::new(setup, &[pattern_for(path)]))?.pop();
        found.ok_or_else(|| Failure::code("`go list` knows no such package"))
    }

    /// What the imports of the packages that `patterns` name mean, those of their tests included, where that is not
    /// what they say. Only GOPATH makes it depend on the importer.
    pub fn import_map(&self, setup: &Setup, patterns: &[String]) -> BTreeMap<String, String> {
        let Some(go) = self.toolchain().ok().flatten().filter(|go| !go.uses_modules(&setup.folder)) else {
            return BTreeMap::new();
        };
        let packages = self.list(go, Question { tests: true, ..Question::new(setup, patterns) }).unwrap_or_default();
        packages.iter().flat_map(|package| package.import_map.clone()).collect()
    }

    fn standard(&self, go: &Toolchain, setup: &Setup, path: &str) -> Result<Option<Arc<Listed>>> {
        let question = || Question::new(setup, &["std".to_owned()]);
        let index = |listing: Listing| -> Packages {
            listing.packages.into_iter().map(|package| (package.import_path.clone(), package)).collect()
        };
        let known = &mut *self.known();
        let packages = known.standard.entry((setup.target, setup.tags.clone())).or_default();
        if packages.is_empty() {
            *packages = index(question().recall(go, &self.cache).map_or_else(|| question().ask(go, &self.cache), Ok)?);
        }
        let Some(package) = packages.get(path) else { return Ok(None) };
        if !known.standard_in_use.iter().any(|used| Arc::ptr_eq(used, package)) {
            if !package.is_current() {
                *packages = index(question().ask(go, &self.cache)?);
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
        self.list(go, Question::new(setup, patterns))
    }

    fn list(&self, go: &Toolchain, question: Question) -> Result<Vec<Arc<Listed>>> {
        let mut known = self.known();
        if !known.listings.contains_key(&question) {
            let deaf = &mut Watch::default();
            let recalled = question.recall(go, &self.cache);
            let recalled = recalled.filter(|it| it.has_current_modules(deaf) && it.has_current_packages(deaf));
            let listing = recalled.map_or_else(|| question.ask(go, &self.cache), Ok);
            known.remember(question.clone(), listing);
        }
        let listing = known.listings[&question].as_ref().map_err(Failure::clone)?;
        Ok(listing.packages.iter().filter(|package| !package.dep_only).cloned().collect())
    }

    /// The standard packages that it has given out.
    pub fn standard_in_use(&self) -> Vec<Arc<Listed>> {
        self.known().standard_in_use.clone()
    }

    /// The files, beside sources, whose change would make a survey find something.
    pub fn settings_files(&self) -> Vec<PathBuf> {
        let known = self.known();
        let module_files = known.listings.values().flatten().flat_map(Listing::module_files);
        module_files.cloned().chain(settings::user_file()).collect()
    }

    /// Brings what it knows up to date with the disk, and says how far its earlier answers are now wrong.
    /// The caller has looked at [`Loader::standard_in_use`], which is most of the work.
    pub fn survey(&self, is_standard_current: bool, watch: &mut Watch) -> Staleness {
        let Some(toolchain) = self.toolchain.get().filter(|_| self.use_go) else { return Staleness::Current };
        if Toolchain::find(&self.cache) != *toolchain {
            return Staleness::Toolchain;
        }
        let Ok(Some(go)) = toolchain else { return Staleness::Current };
        let known = &mut *self.known();
        let mut staleness = Staleness::Current;
        if !is_standard_current || !known.listings.values().flatten().all(|it| it.has_current_modules(watch)) {
            *known = Known::default();
            return Staleness::Foundations;
        }
        let doubtful =
            known.listings.extract_if(|_, listing| !listing.as_ref().is_ok_and(|it| it.has_current_packages(watch)));
        for (question, old) in doubtful.collect::<Vec<_>>() {
            let new = question.ask(go, &self.cache);
            let is_same = match (&old, &new) {
                (Ok(old), Ok(new)) => {
                    old.packages.len() == new.packages.len()
                        && old.packages.iter().zip(&new.packages).all(|(a, b)| a.says(b))
                }
                _ => old.as_ref().err() == new.as_ref().err(),
            };
            staleness = staleness.max(if is_same { Staleness::Current } else { Staleness::Listings });
            known.remember(question, new);
        }
        if staleness == Staleness::Listings {
            // A package that no listing has any more would never be looked at again.
            known.others.clear();
            for (question, listing) in &known.listings {
                index_packages(&mut known.others, &question.setup, listing);
            }
        }
        staleness
    }
}

impl Target {
    /// What `GOARCH`, `GOAMD64` and their kin select, as `go env` gives them, or else the host's architecture at its
    /// lowest variant.
    pub fn from_environment() -> Result<Self> {
        Self::from_settings(&Loader::new(true))
    }

    #[doc(hidden)]
    pub fn from_settings(loader: &Loader) -> Result<Self> {
        let setting = |name: &str| loader.setting(name);
        let base: Self = match setting("GOARCH") {
            Some(arch) => arch.parse()?,
            None => Self::baselines().find(|target| target.emulator().is_none()).unwrap_or(Self::FALLBACK),
        };
        let variant = base.family().variable.and_then(setting);
        let target = variant.map_or(Ok(base), |variant| format!("{}/{variant}", base.arch()).parse())?;
        setting("GOOS").map_or(Ok(target), |os| target.on_system(&os))
    }
}

impl Known {
    fn remember(&mut self, question: Question, listing: Result<Listing>) {
        index_packages(&mut self.others, &question.setup, &listing);
        self.listings.insert(question, listing);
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

/// How to ask `go list` about an import path. Outside GOPATH a package is called `_/its/folder`, but not found so.
pub fn pattern_for(path: &str) -> String {
    path.strip_prefix('_').filter(|folder| folder.starts_with('/')).unwrap_or(path).to_owned()
}
