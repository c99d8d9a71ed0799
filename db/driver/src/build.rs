//! Builds and test builds, and what one leaves for the next.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ingot_abi::{cgo, race, runtime};
use ingot_queries::cgo::off::needed_by;
use ingot_queries::errors::check_units;
use ingot_queries::gc_packages::gc_packages;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::{Config, Package, Subject, test_main};
use ingot_queries::syntax::heads;
use ingot_queries::unit::Unit;
use ingot_syntax::DeclKind;
use ingot_toolchain::{Diagnostic, Failure, Key, Result, sort_diagnostics};

use crate::define::Errors;
use crate::demand::Demand;
use crate::gc::Runtimes;
use crate::handed::Handed;
use crate::host::{compile_c, refuse_unknown_c};
use crate::link::{Link, Linking, Provenance};
use crate::link_flags::LinkMode;
use crate::plan::Plan;
use crate::progress::Reporter;
use crate::rebuild::Rebuild;
use crate::resident::Residents;
use crate::shelf::Shelf;
use crate::workshop::Workshop;

/// What the builds of one database have made. It must not outlive the database.
#[derive(Default)]
pub struct Builds {
    shelf: Mutex<Shelf>,
    runtimes: Runtimes,
    residents: Residents,
    handed: Handed,
}

/// One build's turn to compile.
pub(crate) struct Bench<'a> {
    db: &'a dyn Db,
    pub shelf: MutexGuard<'a, Shelf>,
    pub workshop: Workshop<'a>,
}

impl Bench<'_> {
    pub(crate) fn note_libraries(&mut self, grown: usize) {
        if grown > 0 {
            self.shelf.report.insert(0, format!("{grown} library packages: compiled into the disk cache"));
        }
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        self.shelf.compiled_here = self.workshop.used();
        // A server saves the rest when it is idle.
        match self.db.world().options.editable {
            _ if std::thread::panicking() => {}
            true => self.shelf.save_stocks(&self.db.world().loader.cache),
            false => {
                self.shelf.save(&self.db.world().loader.cache);
                self.shelf.kept.clear();
            }
        }
    }
}

impl Builds {
    /// Compiles the units, and those of their imports that are not libraries. Gives their errors.
    pub fn compile(&self, db: &dyn Db, units: &[Unit], progress: Reporter) -> Vec<Diagnostic> {
        let mut groups: Vec<Vec<Package>> = Vec::new();
        for package in units.iter().map(|unit| unit.package(db)) {
            match groups.iter_mut().find(|group| group[0].config(db) == package.config(db)) {
                Some(group) => group.push(package),
                None => groups.push(vec![package]),
            }
        }
        let compile = |roots: &Vec<Package>| -> Result<(), Errors> {
            let plan = Plan::new(db, roots, &self.runtimes, progress)?;
            refuse_unknown_c(db, &plan)?;
            let (mut bench, mut demand) = (self.settle(db, &plan)?, Demand::new(&plan));
            let paths = roots.iter().map(|root| root.path(db));
            let libraries: Vec<_> =
                paths.filter(|path| plan.keys.contains_key(path) && plan.is_library(*path)).collect();
            demand.whole(&mut bench.shelf, &mut bench.workshop, &libraries)?;
            bench.note_libraries(demand.grown.len());
            compile_c(db, &plan)?;
            let first = units.iter().find(|unit| unit.package(db) == roots[0]);
            first.map_or(Ok(()), |unit| self.handed.gather(db, &plan, unit))
        };
        let mut errors: Vec<Diagnostic> = groups.iter().filter_map(|roots| compile(roots).err()).flatten().collect();
        sort_diagnostics(&mut errors);
        as_written(db, units, errors)
    }

    /// Builds the unit's program, or that of its tests if it has them with it.
    pub fn link(
        &self,
        db: &dyn Db,
        unit: &Unit,
        (linking, provenance): (&Linking, &Provenance),
        output: &Path,
        progress: Reporter,
    ) -> Result<(), Vec<Diagnostic>> {
        db.world().loader.required_toolchain()?;
        if !unit.tests && !unit.is_program(db) {
            let errors = check_units(db, std::slice::from_ref(unit));
            let not_main = Failure::setup(format!("{} is not a main package", unit.import_path()));
            return Err(if errors.is_empty() { not_main.into() } else { errors });
        }
        let link = || {
            let (plan, own) = self.plan(db, unit, linking, progress)?;
            let link = Link { db, plan: &plan, unit: &own, linking, provenance, residents: &self.residents };
            link.run(self.settle(db, &plan)?, output)?;
            self.handed.gather(db, &plan, unit)
        };
        link().map_err(|errors| as_written(db, std::slice::from_ref(unit), errors))
    }

    /// A digest of all that the unit's executable would follow from. It compiles no Go.
    pub fn identify(&self, db: &dyn Db, unit: &Unit, (linking, provenance): (&Linking, &Provenance)) -> Option<Key> {
        let (plan, unit) = self.plan(db, unit, linking, &|_| {}).ok()?;
        Link { db, plan: &plan, unit: &unit, linking, provenance, residents: &self.residents }.identity().ok()
    }

    /// With the unit as it is built: `net` and `os/user` use C if the program does anyway.
    fn plan<'a>(
        &self,
        db: &'a dyn Db,
        unit: &Unit,
        linking: &Linking,
        progress: Reporter<'a>,
    ) -> Result<(Plan<'a>, Unit), Errors> {
        let (settings, mode) = (&db.world().loader.required_toolchain()?.settings, unit.recipe.mode);
        let is_external = mode.is_library() || linking.mode()? == LinkMode::External;
        if is_external && !settings.uses_cgo(unit.target()) {
            let asker =
                if mode.is_library() { format!("-buildmode={}", mode.name()) } else { "-linkmode=external".into() };
            return Err(needed_by(&asker).into());
        }
        let main = if unit.tests { test_program(db, unit)? } else { unit.package(db) };
        // Every program needs the runtime, whether or not it imports it.
        let implied =
            [(runtime::PACKAGE, true), (cgo::SUPPORT, is_external), (race::PACKAGE, settings.detects_races())];
        let implied = implied.into_iter().filter(|it| it.1).map(|(path, _)| main.sibling(db, path.into()));
        let plan = Plan::new(db, &implied.chain([main]).collect::<Vec<_>>(), &self.runtimes, progress)?;
        refuse_unknown_c(db, &plan)?;
        let has = |path: &str| plan.package(path.into()).is_some();
        let does_without_c = settings.spares_c_library(unit.target()) && !unit.recipe.uses_c_library;
        if does_without_c && has(cgo::SUPPORT) && cgo::OPTIONAL_USERS.iter().any(|user| has(user.0)) {
            let mut unit = unit.clone();
            Arc::make_mut(&mut unit.recipe).uses_c_library = true;
            return self.plan(db, &unit, linking, progress);
        }
        Ok((plan, unit.clone()))
    }

    fn settle<'a>(&'a self, db: &'a dyn Db, plan: &Plan) -> Result<Bench<'a>, Errors> {
        let shelf = self.shelf();
        let mut bench = Bench { db, workshop: Workshop::new(db, shelf.compiled_here), shelf };
        bench.shelf.report.clear();
        Rebuild { db, plan, shelf: &mut bench.shelf, workshop: &mut bench.workshop }.run()?;
        Ok(bench)
    }

    /// An entry is put there only when it is complete, so a panic cannot spoil it.
    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For each file that the unit's last build left to `go tool asm`: the place that ingot could not assemble, and why.
    pub fn assembled_by_go(&self, unit: &Unit) -> Vec<String> {
        self.handed.of(unit)
    }

    /// Puts the code that only memory holds in the disk cache.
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

/// The errors of covered code stand in files that the user has not written.
fn as_written(db: &dyn Db, units: &[Unit], errors: Errors) -> Errors {
    let covered = units.iter().filter(|unit| !errors.is_empty() && unit.recipe.cover.is_some());
    let plain: Vec<Unit> = covered.map(|unit| Unit { recipe: Default::default(), ..unit.clone() }).collect();
    Some(plain).filter(|it| !it.is_empty()).map(|it| check_units(db, &it)).filter(|it| !it.is_empty()).unwrap_or(errors)
}

fn test_program<'db>(db: &'db dyn Db, unit: &Unit) -> Result<Package<'db>, Vec<Diagnostic>> {
    let (tested, path) = (unit.package(db), unit.import_path());
    if gc_packages(db, tested.config(db)).contains(&tested.path(db)) {
        let listed = unit.listed(db);
        let files = listed.test_go_files.iter().map(|name| file(db, &listed.dir.join(name)));
        if files.flat_map(|file| &heads(db, file).list).any(|(head, _)| head.kind != DeclKind::Const) {
            let lack = format!("gc builds {path}, so ingot cannot add its internal tests");
            return Err(Failure::lacking(lack, "leave that package out").into());
        }
    }
    let subject = Subject { source: unit.source.clone(), path: path.into(), tests: true, has_main: true };
    let config = Config::new(db, unit.setup.clone(), unit.recipe.clone(), Some(subject));
    test_main(db, config).clone()?;
    Ok(config.package(db, "main".into()))
}
