//! What a command or an open file asks ingot to work on, and the configuration that follows from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::database::{file, loader};
use crate::load::{self, ListError, Listed, Toolchain, header};
use crate::package::{Config, Package, Subject};
use crate::syntax::preamble;
use crate::{Database, Db, Failure, Result, Setup, Target};

/// Go's name for a package of files named directly.
pub(crate) const LOOSE: &str = "command-line-arguments";

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum Source {
    /// An import path that `go list` knows.
    Listed(String),
    /// Absolute paths, taken whatever their build constraints.
    Files(Vec<PathBuf>),
    /// A folder that `go list` cannot be asked about.
    Folder(PathBuf),
}

/// One package, with or without its tests, for one target.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub(crate) setup: Setup,
    pub(crate) source: Source,
    pub(crate) tests: bool,
}

impl Unit {
    pub fn target(&self) -> Target {
        self.setup.target
    }

    pub fn import_path(&self) -> &str {
        match &self.source {
            Source::Listed(path) => path,
            Source::Files(_) | Source::Folder(_) => LOOSE,
        }
    }

    pub fn with_tests(&self) -> Self {
        Self { tests: true, ..self.clone() }
    }

    /// As `go build` takes it, which passes over test files even if they are named.
    pub fn without_tests(&self) -> Self {
        Self { tests: false, ..self.clone() }
    }

    /// What `go build` and `go test -c` would call its executable.
    pub fn executable_name(&self) -> String {
        let is_major_version =
            |part: &str| part.strip_prefix('v').and_then(|number| number.parse::<u32>().ok()) > Some(1);
        let name = match &self.source {
            Source::Listed(path) => path
                .rsplit('/')
                .enumerate()
                .find(|&(at, part)| at > 0 || !is_major_version(part))
                .map_or(&**path, |it| it.1)
                .into(),
            Source::Files(paths) => {
                let first = paths.iter().find(|path| self.tests || !is_test_file(path)).unwrap_or(&paths[0]);
                first.file_stem().unwrap_or_default().to_string_lossy()
            }
            Source::Folder(folder) => folder.file_name().unwrap_or_default().to_string_lossy(),
        };
        format!("{name}{}", if self.tests { ".test" } else { "" })
    }

    pub(crate) fn has_tests(&self, db: &dyn Db) -> bool {
        let listed = self.listed(db);
        !listed.test_go_files.is_empty() || !listed.x_test_go_files.is_empty()
    }

    pub(crate) fn with_target(&self, target: Target) -> Self {
        Self { setup: Setup { target, ..self.setup.clone() }, ..self.clone() }
    }

    pub(crate) fn listed(&self, db: &dyn Db) -> Arc<Listed> {
        self.source.listed(db, &self.setup)
    }

    /// The package itself. An ordinary one shares its configuration, and so all results, with its importers.
    pub(crate) fn package<'db>(&self, db: &'db dyn Db) -> Package<'db> {
        let is_main = self.listed(db).name == "main";
        let path = Ustr::from(if is_main { "main" } else { self.import_path() });
        let is_ordinary = !is_main && !self.tests && matches!(self.source, Source::Listed(_));
        let subject =
            (!is_ordinary).then(|| Subject { source: self.source.clone(), path, tests: self.tests, main: None });
        Package::new(db, Config::new(db, self.setup.clone(), subject), path)
    }

    /// The package, and its external tests if they are wanted.
    pub(crate) fn packages<'db>(&self, db: &'db dyn Db) -> Vec<Package<'db>> {
        let package = self.package(db);
        let has_external = self.tests && !self.listed(db).x_test_go_files.is_empty();
        [package].into_iter().chain(has_external.then(|| package.external_tests(db))).collect()
    }
}

impl Source {
    pub(crate) fn listed(&self, db: &dyn Db, setup: &Setup) -> Arc<Listed> {
        match self {
            Source::Listed(path) => loader(db).find(setup, path),
            Source::Files(paths) => {
                let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
                Arc::new(Listed { import_map: loader(db).import_map(setup, &names), ..loose_package(db, paths) })
            }
            Source::Folder(folder) => {
                let tags = loader(db).tags(setup);
                // A Go file with a wrong constraint stays, so that it is reported.
                let is_built = |path: &PathBuf| {
                    let (name, header) = (path.file_name().unwrap_or_default(), header::scan(file(db, path).text(db)));
                    let name = name.to_string_lossy();
                    let is_wrong = is_go_file(path) && header.fault().is_some() && !name.starts_with(['.', '_']);
                    is_wrong || header::is_built(&name, &header, setup.target, &tags)
                };
                let (built, ignored_go_files): (Vec<_>, _) = go_files(db, folder).into_iter().partition(is_built);
                let listed = match built[..] {
                    [] => Listed::missing(LOOSE, format!("no Go files for {} in {}", setup.target, folder.display())),
                    _ => loose_package(db, &built),
                };
                let [s_files, syso_files] = ["s", "syso"].map(|wanted| {
                    let is_wanted = |path: &PathBuf| path.extension().is_some_and(|end| end == wanted);
                    load::sources(folder).into_iter().filter(is_wanted).filter(is_built).collect()
                });
                Arc::new(Listed { dir: folder.clone(), ignored_go_files, s_files, syso_files, ..listed })
            }
        }
    }
}

pub(crate) fn go_files(db: &dyn Db, folder: &Path) -> Vec<PathBuf> {
    loader(db);
    load::sources(folder).into_iter().filter(|path| is_go_file(path)).collect()
}

fn is_go_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "go")
}

pub(crate) fn is_test_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"_test.go")
}

fn loose_package(db: &dyn Db, paths: &[PathBuf]) -> Listed {
    let mut listed = Listed { import_path: LOOSE.into(), ..Listed::default() };
    for path in paths {
        let clause = preamble(db, file(db, path)).package.as_str();
        let (name, files) = match clause.strip_suffix("_test") {
            _ if !is_test_file(path) => (clause, &mut listed.go_files),
            Some(name) => (name, &mut listed.x_test_go_files),
            None => (clause, &mut listed.test_go_files),
        };
        files.push(path.clone());
        if let Some(fault) = header::scan(file(db, path).text(db)).fault() {
            listed.error = Some(ListError { pos: path.display().to_string(), err: fault.into() });
        }
        if listed.name.is_empty() {
            listed.name = name.into();
            listed.dir = path.parent().unwrap_or(path).into();
        }
    }
    listed
}

impl Database {
    /// The packages that `arguments` name, as on the command line of `go`.
    pub fn units(&self, setup: &Setup, arguments: &[String]) -> Result<Vec<Unit>> {
        let go = self.world().loader.toolchain()?;
        let unit = |source| Unit { setup: setup.at_module_root(), source, tests: false };
        let absolute = |argument: &String| normalize(&setup.folder.join(argument));
        let names_file = |argument: &String| argument.ends_with(".go") && !absolute(argument).is_dir();
        if arguments.iter().any(names_file) {
            if let Some(other) = arguments.iter().find(|argument| !names_file(argument)) {
                return Err(Failure::setup(format!("cannot mix `.go` files with the package {other}")));
            }
            return self.file_units(setup, arguments.iter().map(absolute).collect());
        }

        let here = [".".to_owned()];
        let mut units = Vec::new();
        // By the folder that `go` runs in.
        let mut patterns: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for argument in if arguments.is_empty() { &here } else { arguments } {
            let folder = absolute(argument);
            let is_folder = folder.is_dir() && (argument.starts_with(['.', '/']) || go.is_none());
            let files = if is_folder { go_files(self, &folder) } else { Vec::new() };
            let (alone, together): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| stands_alone(self, path));
            if !alone.is_empty() {
                units.extend(alone.into_iter().map(|path| unit(Source::Files(vec![path]))));
                if together.is_empty() {
                    continue;
                }
            }
            let is_listed_here = |go: &Toolchain| {
                !is_folder || go.lists_folders(&setup.folder) || folder.starts_with(go.root().join("src"))
            };
            match go {
                Some(go) if is_listed_here(go) => {
                    patterns.entry(setup.folder.clone()).or_default().push(argument.clone())
                }
                // From outside, a module's folder still needs its language version and its requirements.
                Some(go) if go.lists_folders(&folder) => patterns.entry(folder).or_default().push(".".into()),
                _ if is_folder => units.push(unit(Source::Folder(folder))),
                _ => {
                    return Err(Failure::setup(format!(
                        "finding `{argument}` needs Go 1.26 on PATH; name a folder or files instead"
                    )));
                }
            }
        }
        for (folder, patterns) in patterns {
            let (Some(go), setup) = (go, &Setup { folder, ..setup.clone() }) else { break };
            let unit = |source| Unit { setup: setup.at_module_root(), source, tests: false };
            for listed in self.world().loader.matching(go, setup, &patterns)? {
                if let Some(error) = listed.error.as_ref().filter(|_| !listed.dir.is_dir()) {
                    return Err(Failure::setup(error.err.trim()));
                }
                let paths = || listed.go_files.iter().map(|name| listed.dir.join(name));
                if !listed.standard && paths().next().is_some() && paths().all(|path| stands_alone(self, &path)) {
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

    fn file_units(&self, setup: &Setup, mut paths: Vec<PathBuf>) -> Result<Vec<Unit>> {
        let mut seen = rustc_hash::FxHashSet::default();
        paths.retain(|path| seen.insert(path.clone()));
        for path in &paths {
            file(self, path).content(self).clone()?;
        }
        let (alone, together): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| stands_alone(self, path));
        let groups = alone.into_iter().map(|path| vec![path]).chain([together]).filter(|group| !group.is_empty());
        let unit = |paths: Vec<PathBuf>| {
            let tests = paths.iter().any(|path| is_test_file(path));
            Unit { setup: setup.at_module_root(), source: Source::Files(paths), tests }
        };
        Ok(groups.map(unit).collect())
    }
}

fn stands_alone(db: &dyn Db, path: &Path) -> bool {
    preamble(db, file(db, path)).stands_alone
}

/// Removes `.` and `..`, so that each file has one path.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}
