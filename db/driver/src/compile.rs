//! Checks and compiles packages in one database.
//!
//! Each phase spreads the declarations of all packages over the workers, so that one large package holds none up.

use std::sync::atomic::{AtomicUsize, Ordering};

use ingot_queries::errors::package_errors;
use ingot_queries::imports::imports;
use ingot_queries::index::index;
use ingot_queries::inputs::Db;
use ingot_queries::package::Package;
use ingot_queries::readings::readings;
use ingot_queries::view::{Decl, Recorded, View, record};
use ingot_toolchain::{Diagnostic, Result, sort_diagnostics};
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::entry::Entry;
use crate::object::{Contents, warm};
use crate::plan::Plan;
use crate::progress::Progress;
use crate::record::{Record, Versions};

/// Some of a plan's packages, each after its imports, in a database that need not be the plan's.
pub(crate) struct Compilation<'a> {
    db: &'a dyn Db,
    plan: &'a Plan<'a>,
    packages: Vec<Package<'a>>,
    decls: Vec<Decl<'a>>,
}

impl<'a> Compilation<'a> {
    pub(crate) fn new(db: &'a dyn Db, plan: &'a Plan<'a>, paths: &[Ustr]) -> Self {
        let packages: Vec<Package> = paths.iter().map(|&path| plan.package_in(db, path)).collect();
        let keys = db.map(&packages, |db, &package| index(db, package).decls.clone());
        let decls = packages.iter().zip(keys).flat_map(|(package, keys)| {
            let config = package.config(db);
            keys.into_iter().map(move |key| Decl::new(db, config, key))
        });
        Self { db, plan, decls: decls.collect(), packages }
    }

    /// As with `go build`, a package's errors hide those of its importers, which may only follow from them.
    /// `broken` has the packages that have errors or import one.
    pub(crate) fn errors(&self, broken: &mut FxHashSet<Ustr>) -> Vec<Diagnostic> {
        let db = self.db;
        self.phase("checking", &self.decls, |db, decl| _ = decl.checked(db));
        let mut reported = Vec::new();
        for (&package, errors) in self.packages.iter().zip(db.map(&self.packages, |db, &it| package_errors(db, it))) {
            let follows = imports(db, package).iter().any(|path| broken.contains(path));
            broken.extend((follows || !errors.is_empty()).then(|| package.path(db)));
            reported.extend(errors.into_iter().filter(|_| !follows));
        }
        reported
    }

    /// Compiles packages that have no errors. `keep` picks what the caller needs of each.
    pub(crate) fn entries<T: Send>(
        &self,
        versions: &Versions,
        keep: impl Fn(&dyn Db, Package, Contents, Entry) -> T + Sync,
    ) -> Result<Vec<T>, Vec<Diagnostic>> {
        self.phase("compiling", &self.decls, |db, &decl| warm(db, decl));
        let plan = self.plan;
        let outcomes = self.phase("writing objects", &self.packages, |db, &package| -> Result<T, Vec<Diagnostic>> {
            let (contents, entry) = entry(db, plan, package, versions)?;
            Ok(keep(db, package, contents, entry))
        });
        let mut errors: Vec<Diagnostic> =
            outcomes.iter().filter_map(|it| it.as_ref().err()).flatten().cloned().collect();
        sort_diagnostics(&mut errors);
        if errors.is_empty() { Ok(outcomes.into_iter().flatten().collect()) } else { Err(errors) }
    }

    fn phase<I: Sync, T: Send>(&self, name: &str, items: &[I], work: impl Fn(&dyn Db, &I) -> T + Sync) -> Vec<T> {
        let (finished, progress) = (AtomicUsize::new(0), self.plan.progress);
        self.db.map(items, |db, item| {
            let done = finished.fetch_add(1, Ordering::Relaxed);
            if done.is_multiple_of((items.len() / 100).max(16)) {
                progress(Progress::At { phase: name.into(), done, total: items.len() });
            }
            work(db, item)
        })
    }
}

fn entry(
    db: &dyn Db,
    plan: &Plan,
    package: Package,
    versions: &Versions,
) -> Result<(Contents, Entry), Vec<Diagnostic>> {
    let make = |view: View| -> Result<_, Vec<Diagnostic>> {
        let (contents, summaries) = Contents::gather(view, plan.go, package)?;
        let object = contents.write(view, package, &plan.archives)?;
        Ok((contents, summaries, object))
    };
    let (config, own_key) = (package.config(db), plan.own_key(db, package));
    let Recorded { value, reads } = match own_key {
        Some(_) => record(db, config, make),
        None => Recorded { value: make(View::new(db, config)), reads: Box::default() },
    };
    let (contents, summaries, object) = value?;
    let found = own_key.map(|_| readings(db, package, &reads, |path| plan.is_library(path))).unwrap_or_default();
    let (version, record) = (plan.keys[&package.path(db)], Record::new(found, versions));
    Ok((contents, Entry { version, own_key, record, summaries: summaries.into(), object }))
}
