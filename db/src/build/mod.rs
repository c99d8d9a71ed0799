//! From a package to an executable on Go's real runtime.
//!
//! gc builds `runtime` and its imports. Every other package becomes one object, and the linker joins them.

mod assemble;
mod driver;
mod executable;
mod face;
mod gc;
mod includes;
mod link;
mod object;
mod resident;
mod test_main;

use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_syntax::DeclKind;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use ustr::Ustr;

pub(crate) use assemble::symbol_abis;
use driver::Plan;
pub use executable::Executable;
pub(crate) use gc::gc_packages;
pub(crate) use link::Libraries;
pub use link::Linking;
pub(crate) use resident::Resident;

use crate::cache::Key;
use crate::database::{file, generated_file};
use crate::load::{Toolchain, user_setting};
use crate::package::{Config, Package, Subject};
use crate::syntax::heads;
use crate::{Database, Db, Diagnostic, Failure, Result, Unit, diagnostic};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    At {
        phase: String,
        done: usize,
        total: usize,
    },
    /// This package's object was made anew.
    Compiled(String),
    Done,
}

type Reporter<'a> = &'a (dyn Fn(Progress) + Sync);

impl From<Failure> for Vec<Diagnostic> {
    fn from(failure: Failure) -> Self {
        vec![failure.into()]
    }
}

impl Database {
    pub fn is_program(&self, unit: &Unit) -> bool {
        unit.listed(self).name == "main"
    }

    pub fn has_tests(&self, unit: &Unit) -> bool {
        unit.has_tests(self)
    }

    /// Whether it has tests, and nothing for `go build` to compile.
    pub fn has_only_tests(&self, unit: &Unit) -> bool {
        let listed = unit.listed(self);
        listed.go_files.is_empty() && listed.error.is_none() && unit.has_tests(self)
    }

    /// Where the unit's files are, and its tests run.
    pub fn folder(&self, unit: &Unit) -> PathBuf {
        unit.listed(self).dir.clone()
    }

    /// As `go tool NAME`, for the machine that ingot runs on.
    pub fn go_tool(&self, name: &str) -> Result<Command> {
        Ok(self.go()?.host_tool(name))
    }

    /// An error unless a Go that builds can use is installed.
    pub fn require_go(&self) -> Result<()> {
        self.go().map(drop)
    }

    fn go(&self) -> Result<&Toolchain> {
        const MISSING: &str = "a build needs the runtime of Go 1.26: install it from go.dev/dl, and put `go` on PATH";
        self.world().loader.toolchain()?.ok_or_else(|| Failure::setup(MISSING))
    }

    /// Compiles the units and all that they import. Gives their errors.
    pub fn compile(&self, units: &[Unit], progress: Reporter) -> Vec<Diagnostic> {
        let mut groups: Vec<Vec<Package>> = Vec::new();
        for package in units.iter().map(|unit| unit.package(self)) {
            match groups.iter_mut().find(|group| group[0].config(self) == package.config(self)) {
                Some(group) => group.push(package),
                None => groups.push(vec![package]),
            }
        }
        let compile = |roots: &Vec<Package>| Plan::new(self, roots, progress)?.objects(self);
        let mut errors: Vec<Diagnostic> = groups.iter().filter_map(|roots| compile(roots).err()).flatten().collect();
        diagnostic::sort(&mut errors);
        errors
    }

    /// Builds the unit's program, or that of its tests if it has them with it. `output` is an [`Executable`]'s path.
    pub fn link(
        &self,
        unit: &Unit,
        linking: &Linking,
        output: &Path,
        progress: Reporter,
    ) -> Result<(), Vec<Diagnostic>> {
        self.require_go()?;
        if !unit.tests && !self.is_program(unit) {
            let errors = self.check(std::slice::from_ref(unit));
            let not_main = Failure::setup(format!("{} is not a main package", unit.import_path()));
            return Err(if errors.is_empty() { not_main.into() } else { errors });
        }
        let main = if unit.tests { self.test_program(unit)? } else { unit.package(self) };
        let plan = Plan::new(self, &[main], progress)?;
        let objects = plan.objects(self)?;
        progress(Progress::At { phase: "linking".into(), done: 0, total: 1 });
        Ok(link::Link { db: self, plan: &plan, unit, objects: &objects, linking }.run(output)?)
    }

    fn test_program(&self, unit: &Unit) -> Result<Package<'_>, Vec<Diagnostic>> {
        let (tested, path) = (unit.package(self), unit.import_path());
        if gc_packages(self, tested.config(self)).contains(&tested.path(self)) {
            let listed = unit.listed(self);
            let files = listed.test_go_files.iter().map(|name| file(self, &listed.dir.join(name)));
            if files.flat_map(|file| &heads(self, file).list).any(|(head, _)| head.kind != DeclKind::Const) {
                let message = format!("gc builds {path}, so ingot cannot add its internal tests: use `go test`");
                return Err(Failure::ingot(message).into());
            }
        }
        let text = test_main::generate(self, unit)?;
        let main = generated_file(self, format!("/ingot-tests/{}/_testmain.go", Key::of(&text)).as_ref(), &text);
        let subject = Subject { source: unit.source.clone(), path: path.into(), tests: true, main: Some(main) };
        Ok(Package::new(self, Config::new(self, unit.setup.clone(), Some(subject)), Ustr::from("main")))
    }
}

/// `roots` and all that they import, each after its imports, unless they form a cycle.
pub(crate) fn import_order<'db>(
    db: &'db dyn Db,
    roots: &[Package<'db>],
    imports: impl Fn(Package<'db>) -> Vec<Ustr>,
) -> Vec<Package<'db>> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending: Vec<(Package, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((package, is_expanded)) = pending.pop() {
        if is_expanded {
            order.push(package);
        } else if seen.insert(package) {
            pending.push((package, true));
            pending.extend(imports(package).into_iter().rev().map(|path| (package.sibling(db, path), false)));
        }
    }
    order
}

fn scratch_folder() -> Result<TempDir> {
    // Programs run from here, and people set GOTMPDIR where /tmp forbids that.
    let parent = user_setting("GOTMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = std::path::absolute(&parent).and_then(|it| tempfile::Builder::new().prefix("ingot-").tempdir_in(it));
    folder.map_err(|error| Failure::io("make a folder in", &parent, &error))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| Failure::io("write", path, &error))
}
