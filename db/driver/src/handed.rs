//! Which `.s` files of a build were left to `go tool asm`. A build says so even when all its code is from the cache.

use dashmap::DashMap;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, listed};
use ingot_queries::source_key::source_key;
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_toolchain::{Key, Toolchain};

use crate::define::{Errors, assembled};
use crate::plan::Plan;

#[derive(Default)]
pub(crate) struct Handed {
    by_package: DashMap<Key, Vec<String>>,
    /// From each unit's last build.
    by_unit: DashMap<Unit, Vec<String>>,
}

/// What Go's own packages import changes only with Go, so their answers can be left without a plan.
fn standard_key(db: &dyn Db, go: &Toolchain, package: Package) -> Option<Key> {
    let identities = (db.world().loader.cache.compiler_identity(), go.identity, package.config(db).setup(db).target);
    listed(db, package).standard.then(|| Key::of(&("handed", identities, source_key(db, package))))
}

fn store(db: &dyn Db, key: Key, handed: &[String]) {
    db.world().loader.cache.put(key, &postcard::to_stdvec(handed).expect("strings always serialize"));
}

/// Spares [`Handed::gather`] assembling the library again.
pub(crate) fn remember(db: &dyn Db, go: &Toolchain, package: Package, handed: &[String]) {
    if let Some(key) = standard_key(db, go, package) {
        store(db, key, handed);
    }
}

impl Handed {
    /// For a plan that has been carried out for `unit`.
    pub(crate) fn gather(&self, db: &dyn Db, plan: &Plan, unit: &Unit) -> Result<(), Errors> {
        let mut all = Vec::new();
        for &package in plan.packages.iter().filter(|&&package| !listed(db, package).s_files.is_empty()) {
            let key = standard_key(db, plan.go, package);
            let key = key.unwrap_or_else(|| Key::of(&("handed", plan.keys[&package.path(db)])));
            let on_disk = || postcard::from_bytes(&db.world().loader.cache.get(key)?).ok();
            let handed = match self.by_package.get(&key).map(|known| known.clone()).or_else(on_disk) {
                Some(handed) => handed,
                None => {
                    let handed = assembled(View::new(db, package.config(db)), plan.go, package)?.handed;
                    store(db, key, &handed);
                    handed
                }
            };
            all.extend_from_slice(&handed);
            self.by_package.insert(key, handed);
        }
        self.by_unit.insert(unit.clone(), all);
        Ok(())
    }

    pub(crate) fn of(&self, unit: &Unit) -> Vec<String> {
        self.by_unit.get(unit).map(|known| known.clone()).unwrap_or_default()
    }
}
