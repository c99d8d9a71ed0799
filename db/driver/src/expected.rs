//! Nothing that ingot shares with the runtime is a stable interface, so even a patch release could change it.

use ingot_abi::object::BUILTINS_SOURCE;
use ingot_abi::runtime;
use ingot_lower::Program;
use ingot_queries::errors::{has_outer_errors, package_errors};
use ingot_queries::fault::contain;
use ingot_queries::gc_packages::runtime_packages;
use ingot_queries::includes::assembly_inputs;
use ingot_queries::program::linknames;
use ingot_queries::view::View;
use ingot_toolchain::{Failure, Key, Result, Toolchain};
use ingot_types::Env;

use crate::define::Errors;
use crate::plan::Plan;
use crate::workshop::Workshop;

/// For a runtime that ingot compiles. The disk cache remembers the sources that have passed.
pub(crate) fn check_runtime_source(plan: &Plan, workshop: &mut Workshop) -> Result<(), Errors> {
    let Some(sources) = plan.keys.get(&runtime::PACKAGE.into()) else { return Ok(()) };
    let key = Key::of(&("the runtime is as expected", sources));
    if workshop.db().world().loader.cache.get(key).is_some() {
        return Ok(());
    }
    workshop.prepare(1);
    let db = workshop.db();
    let package = plan.package_in(db, runtime::PACKAGE.into());
    if has_outer_errors(db, package) {
        return Err(package_errors(db, package));
    }
    let view = View::new(db, package.config(db));
    let renamed = |symbol: &str| {
        runtime_packages(db, view.config).iter().find_map(|&path| {
            let names = linknames(db, view.config.package(db, path)).iter();
            names.filter(|it| it.1.is_some_and(|name| name == symbol)).find_map(|it| view.lookup(path, *it.0))
        })
    };
    let mut faults = contain(db, "the check of the runtime", || ingot_lower::runtime_faults(&view, &renamed))?;
    faults.extend(hash_fault(view));
    refuse_faults(plan.go, faults)?;
    db.world().loader.cache.put(key, b"yes");
    Ok(())
}

/// The code of maps must hash a key in line as the assembly does, which it calls when a map grows.
fn hash_fault(view: View) -> Option<String> {
    let (db, hash) = (view.db, &view.release().word_hash);
    let files = assembly_inputs(db, view.config.package(db, hash.package.into())).iter();
    let text: String = files.map(|file| String::from_utf8_lossy(file.text(db))).collect();
    let [short, long] = hash.routines;
    (view.hashes_words() && !hash.is_known(&text))
        .then(|| format!("{}.{short} or {long} has other instructions", hash.package))
}

/// `faults` are the ways in which the runtime differs from its release.
pub(crate) fn refuse_faults(go: &Toolchain, mut faults: Vec<String>) -> Result<()> {
    let release = go.supported_release()?;
    if let Ok(table) = std::fs::read_to_string(go.root().join(BUILTINS_SOURCE)) {
        let listed = table.lines().filter_map(|line| line.trim().strip_prefix("{\"")?.split('"').next());
        if !listed.eq(release.builtins().map(|builtin| builtin.0)) {
            faults.push(format!("{BUILTINS_SOURCE} numbers other symbols"));
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    let (version, root, minor, faults) = (go.version(), go.root().display(), release.minor, faults.join("; "));
    Err(Failure::lacking(
        format!(
            "{version} in {root} is not what ingot expects of Go 1.{minor}, so its programs could go wrong ({faults})"
        ),
        "install another release of Go or a newer ingot",
    ))
}
