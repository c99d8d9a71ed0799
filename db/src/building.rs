//! The methods that find packages, build them and link them.

use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_driver::Reporter;
use ingot_queries::inputs::Db;

use crate::internal::{Cache, Key, Listed, Provenance, Selection, Selector, Toolchain};
use crate::{Database, Diagnostic, Linking, Result, Setup, Unit};

impl Database {
    /// The packages that `arguments` name, as on the command line of `go`.
    pub fn units(&self, setup: &Setup, arguments: &[String]) -> Result<Vec<Unit>> {
        ingot_driver::units(self, setup, arguments)
    }

    pub fn is_program(&self, unit: &Unit) -> bool {
        unit.is_program(self)
    }

    pub fn has_tests(&self, unit: &Unit) -> bool {
        unit.has_tests(self)
    }

    /// Whether it has tests, and nothing for `go build` to compile.
    pub fn has_only_tests(&self, unit: &Unit) -> bool {
        unit.has_only_tests(self)
    }

    /// Where the unit's files are, and its tests run.
    pub fn folder(&self, unit: &Unit) -> PathBuf {
        unit.listed(self).dir.clone()
    }

    /// As `go tool NAME`, for the machine that ingot runs on.
    pub fn go_tool(&self, name: &str) -> Result<Command> {
        Ok(self.world().loader.required_toolchain()?.host_tool(name))
    }

    /// An error unless a Go that builds can use is installed.
    pub fn require_go(&self) -> Result<()> {
        self.world().loader.required_toolchain().map(drop)
    }

    /// Compiles the units, and those of their imports that are not libraries. Gives their errors.
    pub fn compile(&self, units: &[Unit], progress: Reporter) -> Vec<Diagnostic> {
        self.builds.compile(self, units, progress)
    }

    /// Builds the unit's program, or that of its tests if it has them with it. `output` is the path of an
    /// [`Executable`](crate::Executable).
    pub fn link(
        &self,
        unit: &Unit,
        linking: &Linking,
        output: &Path,
        progress: Reporter,
    ) -> Result<(), Vec<Diagnostic>> {
        self.builds.link(self, unit, (linking, &Provenance::default()), output, progress)
    }
}

/// For the command alone.
#[doc(hidden)]
impl Database {
    pub fn link_stamped(
        &self,
        unit: &Unit,
        linking: (&Linking, &Provenance),
        output: &Path,
        progress: Reporter,
    ) -> Result<(), Vec<Diagnostic>> {
        self.builds.link(self, unit, linking, output, progress)
    }

    /// A digest of all that the unit's executable would follow from. `None` if a build would fail at once.
    pub fn identify(&self, unit: &Unit, linking: (&Linking, &Provenance)) -> Option<Key> {
        self.builds.identify(self, unit, linking)
    }

    /// Those of the units and of their imports that any of `selectors` matches, for coverage in this `mode`.
    pub fn select_covered(&self, units: &[Unit], selectors: &[Selector], mode: &str) -> Result<Selection> {
        ingot_driver::select(self, units, selectors, mode)
    }

    /// What patterns go by, and its module.
    pub fn describe(&self, unit: &Unit) -> Listed {
        let Listed { import_path, dir, standard, module, .. } = Listed::clone(&unit.listed(self));
        Listed { import_path, dir, standard, module, ..Listed::default() }
    }

    pub fn toolchain(&self) -> Result<&Toolchain> {
        self.world().loader.required_toolchain()
    }

    pub fn cache(&self) -> &Cache {
        &self.world().loader.cache
    }
}
