//! Which packages make up the runtime, and which gc builds. That is none, unless a fault is being bisected.

use ingot_abi::runtime;
use ustr::Ustr;

use crate::imports::import_order;
use crate::inputs::Db;
use crate::package::{Config, Package, listed};

/// Import paths, separated by commas, that gc builds with their imports.
const FOR_GC: &str = "INGOT_GC";

/// gc's code needs gc's runtime, which therefore comes first unless there are none.
pub fn gc_roots() -> Vec<Ustr> {
    let named = std::env::var(FOR_GC).unwrap_or_default();
    let named: Vec<&str> = named.split(',').filter(|path| !path.is_empty()).collect();
    let others = named.iter().copied().filter(|&path| path != runtime::PACKAGE);
    (!named.is_empty()).then_some(runtime::PACKAGE).into_iter().chain(others).map(Ustr::from).collect()
}

/// The paths of the packages whose code is gc's, sorted.
#[salsa::tracked(returns(deref))]
pub fn gc_packages<'db>(db: &'db dyn Db, config: Config<'db>) -> Vec<Ustr> {
    with_imports(db, config, gc_roots())
}

/// The paths of `runtime` and all that it imports, sorted.
#[salsa::tracked(returns(deref))]
pub fn runtime_packages<'db>(db: &'db dyn Db, config: Config<'db>) -> Vec<Ustr> {
    with_imports(db, config, vec![runtime::PACKAGE.into()])
}

fn with_imports(db: &dyn Db, config: Config, roots: Vec<Ustr>) -> Vec<Ustr> {
    if !matches!(db.world().loader.toolchain(), Ok(Some(_))) {
        return Vec::new();
    }
    // Tests and unsaved text have no say in this.
    let plain = config.plain(db);
    let roots: Vec<Package> = roots.into_iter().map(|path| Package::new(db, plain, path)).collect();
    let listed_imports = |package| listed(db, package).imports.iter().map(|path| Ustr::from(path)).collect();
    let mut paths: Vec<Ustr> =
        import_order(db, &roots, listed_imports).into_iter().map(|package| package.path(db)).collect();
    paths.sort_unstable();
    paths
}
