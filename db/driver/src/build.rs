//! Builds and test builds, and what one leaves for the next.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ingot_queries::errors::check_units;
use ingot_queries::gc_packages::gc_packages;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::{Config, Package, Subject, test_main};
use ingot_queries::syntax::heads;
use ingot_queries::unit::Unit;
use ingot_syntax::DeclKind;
use ingot_toolchain::{Diagnostic, Failure, Result, sort_diagnostics};

use crate::link::{Libraries, Link, Linking};
use crate::plan::Plan;
use crate::progress::{Progress, Reporter};
use crate::rebuild::Rebuild;
use crate::shelf::Shelf;

/// What the builds of one database have made. It must not outlive the database.
#[derive(Default)]
pub struct Builds {
    shelf: Mutex<Shelf>,
    libraries: Libraries,
}

impl Builds {
    /// Compiles the units and all that they import. Gives their errors.
    pub fn compile(&self, db: &dyn Db, units: &[Unit], progress: Reporter) -> Vec<Diagnostic> {
        let mut groups: Vec<Vec<Package>> = Vec::new();
        for package in units.iter().map(|unit| unit.package(db)) {
            match groups.iter_mut().find(|group| group[0].config(db) == package.config(db)) {
                Some(group) => group.push(package),
                None => groups.push(vec![package]),
            }
        }
        let compile = |roots: &Vec<Package>| self.objects(db, &Plan::new(db, roots, progress)?);
        let mut errors: Vec<Diagnostic> = groups.iter().filter_map(|roots| compile(roots).err()).flatten().collect();
        sort_diagnostics(&mut errors);
        errors
    }

    /// Builds the unit's program, or that of its tests if it has them with it.
    pub fn link(
        &self,
        db: &dyn Db,
        unit: &Unit,
        linking: &Linking,
        output: &Path,
        progress: Reporter,
    ) -> Result<(), Vec<Diagnostic>> {
        db.world().loader.required_toolchain()?;
        if !unit.tests && !unit.is_program(db) {
            let errors = check_units(db, std::slice::from_ref(unit));
            let not_main = Failure::setup(format!("{} is not a main package", unit.import_path()));
            return Err(if errors.is_empty() { not_main.into() } else { errors });
        }
        let main = if unit.tests { test_program(db, unit)? } else { unit.package(db) };
        let plan = Plan::new(db, &[main], progress)?;
        let objects = self.objects(db, &plan)?;
        progress(Progress::At { phase: "linking".into(), done: 0, total: 1 });
        Ok(Link { db, plan: &plan, unit, objects: &objects, linking, libraries: &self.libraries }.run(output)?)
    }

    /// One for each of the plan's packages.
    fn objects(&self, db: &dyn Db, plan: &Plan) -> Result<Vec<Arc<[u8]>>, Vec<Diagnostic>> {
        Rebuild::new(db, plan, &mut self.shelf()).run()
    }

    /// An entry is put there only when it is complete, so a panic cannot spoil it.
    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts the objects that only memory holds in the disk cache.
    pub fn save(&self, db: &dyn Db) {
        self.shelf().save(&db.world().loader.cache);
    }

    /// What the last build recompiled, and why: a line for each package. It waits for nothing.
    pub fn report(&self) -> Vec<String> {
        match self.shelf.try_lock() {
            Ok(shelf) => shelf.report.clone(),
            Err(std::sync::TryLockError::Poisoned(shelf)) => shelf.into_inner().report.clone(),
            Err(std::sync::TryLockError::WouldBlock) => vec!["a build is running".into()],
        }
    }
}

fn test_program<'db>(db: &'db dyn Db, unit: &Unit) -> Result<Package<'db>, Vec<Diagnostic>> {
    let (tested, path) = (unit.package(db), unit.import_path());
    if gc_packages(db, tested.config(db)).contains(&tested.path(db)) {
        let listed = unit.listed(db);
        let files = listed.test_go_files.iter().map(|name| file(db, &listed.dir.join(name)));
        if files.flat_map(|file| &heads(db, file).list).any(|(head, _)| head.kind != DeclKind::Const) {
            let message = format!("gc builds {path}, so ingot cannot add its internal tests: use `go test`");
            return Err(Failure::ingot(message).into());
        }
    }
    let subject = Subject { source: unit.source.clone(), path: path.into(), tests: true, has_main: true };
    let config = Config::new(db, unit.setup.clone(), Some(subject));
    test_main(db, config).clone()?;
    Ok(config.package(db, "main".into()))
}
