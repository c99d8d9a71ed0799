//! What a command or an open file asks ingot to work on, and the configuration that follows from it.

use std::sync::Arc;

use ingot_toolchain::{Listed, Recipe, Setup, Target};
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::inputs::Db;
use crate::package::{Config, Package, Subject};
use crate::source::{LOOSE, Source, is_test_file};

/// One package, with or without its tests, for one target.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Unit {
    #[doc(hidden)]
    pub setup: Setup,
    #[doc(hidden)]
    pub source: Source,
    #[doc(hidden)]
    pub tests: bool,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_usual")]
    pub recipe: Arc<Recipe>,
}

fn is_usual(recipe: &Recipe) -> bool {
    *recipe == Recipe::default()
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

    #[doc(hidden)]
    pub fn is_program(&self, db: &dyn Db) -> bool {
        self.listed(db).name == "main"
    }

    #[doc(hidden)]
    pub fn has_only_tests(&self, db: &dyn Db) -> bool {
        let listed = self.listed(db);
        listed.go_files.is_empty() && listed.error.is_none() && self.has_tests(db)
    }

    #[doc(hidden)]
    pub fn has_tests(&self, db: &dyn Db) -> bool {
        let listed = self.listed(db);
        !listed.test_go_files.is_empty() || !listed.x_test_go_files.is_empty()
    }

    #[doc(hidden)]
    pub fn with_target(&self, target: Target) -> Self {
        Self { setup: Setup { target, ..self.setup.clone() }, ..self.clone() }
    }

    #[doc(hidden)]
    pub fn listed(&self, db: &dyn Db) -> Arc<Listed> {
        self.source.listed(db, &self.setup)
    }

    /// The package itself. An ordinary one shares its configuration, and so all results, with its importers.
    #[doc(hidden)]
    pub fn package<'db>(&self, db: &'db dyn Db) -> Package<'db> {
        let is_main = self.is_program(db);
        let path = Ustr::from(if is_main { "main" } else { self.import_path() });
        let is_ordinary = !is_main && !self.tests && matches!(self.source, Source::Listed(_));
        let subject =
            (!is_ordinary).then(|| Subject { source: self.source.clone(), path, tests: self.tests, has_main: false });
        Package::new(db, Config::new(db, self.setup.clone(), self.recipe.clone(), subject), path)
    }

    /// The package, and its external tests if they are wanted.
    #[doc(hidden)]
    pub fn packages<'db>(&self, db: &'db dyn Db) -> Vec<Package<'db>> {
        let package = self.package(db);
        let has_external = self.tests && !self.listed(db).x_test_go_files.is_empty();
        [package].into_iter().chain(has_external.then(|| package.external_tests(db))).collect()
    }
}
