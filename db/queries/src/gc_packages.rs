//! Which packages gc builds: `runtime` and all that it imports.

use ustr::Ustr;

use crate::imports::import_order;
use crate::inputs::Db;
use crate::package::{Config, Package, listed};

/// Import paths, separated by commas, that gc builds too, with their imports. For bisecting a miscompile.
const MORE_FOR_GC: &str = "INGOT_GC";

pub fn gc_roots() -> Vec<Ustr> {
    let more = std::env::var(MORE_FOR_GC).unwrap_or_default();
    ["runtime"].into_iter().chain(more.split(',').filter(|path| !path.is_empty())).map(Ustr::from).collect()
}

/// The paths of the packages whose code is gc's, sorted.
#[salsa::tracked(returns(deref))]
pub fn gc_packages<'db>(db: &'db dyn Db, config: Config<'db>) -> Vec<Ustr> {
    if !matches!(db.world().loader.toolchain(), Ok(Some(_))) {
        return Vec::new();
    }
    // Tests and unsaved text do not change what gc is given.
    let plain = config.plain(db);
    let roots: Vec<Package> = gc_roots().into_iter().map(|path| Package::new(db, plain, path)).collect();
    let listed_imports = |package| listed(db, package).imports.iter().map(|path| Ustr::from(path)).collect();
    let mut paths: Vec<Ustr> =
        import_order(db, &roots, listed_imports).into_iter().map(|package| package.path(db)).collect();
    paths.sort_unstable();
    paths
}
