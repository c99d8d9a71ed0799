//! Finds the instances of a generic function or method, for listings and assertions.

use ingot_lower::{Definer, declaration_of, definer, root_of};
use ingot_queries::imports::imports;
use ingot_queries::index::index;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Config, Package, files, listed};
use ingot_queries::source::{LOOSE, Source};
use ingot_queries::syntax::outline;
use ingot_queries::types::is_generic;
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_ssa::{Symbol, SymbolKind};
use ingot_syntax::DeclKind;
use ingot_types::DeclKey;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

/// By their generic declaration, in no order.
type Instances = FxHashMap<DeclKey, Vec<Symbol>>;

/// The instances of `generic` that its `home`, the `others` and the tests of all these make. Each comes with the
/// configuration that knows its type arguments.
pub(crate) fn instances<'db>(
    db: &'db dyn Db,
    home: &Unit,
    others: &[Unit],
    generic: DeclKey,
) -> Vec<(Config<'db>, Symbol)> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for unit in [home.clone()].into_iter().chain(importers(db, home, others)) {
        let packages = with_any_tests(db, &unit).packages(db);
        let (config, path) = (packages[0].config(db), packages[0].path(db));
        for symbol in made_by(db, &packages, generic) {
            // Two programs may each have a `main.T`.
            let is_private = (path == "main" || path == LOOSE) && symbol.name().contains(&format!("{path}."));
            if seen.insert((symbol, is_private.then_some(config))) {
                found.push((config, symbol));
            }
        }
    }
    found
}

fn with_any_tests(db: &dyn Db, unit: &Unit) -> Unit {
    if unit.has_tests(db) { unit.with_tests() } else { unit.clone() }
}

/// Those of the `others` that import it, however indirectly or only for their tests, on its target.
pub(crate) fn importers(db: &dyn Db, unit: &Unit, others: &[Unit]) -> Vec<Unit> {
    let Source::Listed(path) = &unit.source else { return Vec::new() };
    let others = others.iter().filter(|other| other.source != unit.source);
    let imports_it = |other: &Unit| {
        let packages = with_any_tests(db, other).packages(db);
        packages.into_iter().any(|package| depends_on(db, package, path.as_str().into()))
    };
    others.map(|other| other.with_target(unit.target())).filter(imports_it).collect()
}

fn depends_on(db: &dyn Db, package: Package, path: Ustr) -> bool {
    let (mut pending, mut seen) = (vec![package], FxHashSet::default());
    let is_standard = listed(db, package.sibling(db, path)).standard;
    while let Some(next) = pending.pop() {
        // The standard library imports nothing but itself.
        if is_standard || !listed(db, next).standard {
            pending.extend(imports(db, next).iter().filter(|&&it| seen.insert(it)).map(|&it| next.sibling(db, it)));
        }
        if seen.contains(&path) {
            return true;
        }
    }
    false
}

/// The instances that the code of a package and its external tests reaches.
fn made_by(db: &dyn Db, packages: &[Package], generic: DeclKey) -> Vec<Symbol> {
    let view = View::new(db, packages[0].config(db));
    // External tests may reach it through another package's generic code, without spelling its name.
    let has_detour = |&tests: &Package| {
        imports(db, tests).iter().any(|&other| depends_on(db, tests.sibling(db, other), generic.package))
    };
    let is_named = packages[0].path(db) == generic.package && !packages[1..].iter().any(has_detour);
    match is_named.then(|| users(view, packages, generic)).flatten() {
        Some(users) => reached_from(view, &users).remove(&generic).unwrap_or_default(),
        None => {
            packages.iter().filter_map(|&package| all_instances(db, package).get(&generic)).flatten().copied().collect()
        }
    }
}

/// The declarations that spell a generic function's name, or that of another that does. No others can instantiate
/// it, which spares lowering the whole package. `None` if a method is involved, since its uses need no name.
fn users(view: View, packages: &[Package], generic: DeclKey) -> Option<Vec<DeclKey>> {
    let db = view.db;
    let (mut users, mut seen, mut pending) = (Vec::new(), FxHashSet::from_iter([generic]), vec![generic]);
    while let Some(generic) = pending.pop() {
        if generic.kind == DeclKind::Method {
            return None;
        }
        for &package in packages {
            for (number, &file) in files(db, package).iter().enumerate() {
                let (chunks, keys) = (&outline(db, file).chunks, index(db, package).in_file(number));
                let offsets = memchr::memmem::find_iter(file.text(db), generic.name.as_str());
                let around =
                    offsets.filter_map(|at| keys.get(chunks.partition_point(|it| it.range.end as usize <= at)));
                for &key in around.filter(|&&key| seen.insert(key)) {
                    if is_generic(view, key) { pending.push(key) } else { users.push(key) }
                }
            }
        }
    }
    Some(users)
}

/// Re-runs when an edit names a new function or type.
#[salsa::tracked]
fn all_instances<'db>(db: &'db dyn Db, package: Package<'db>) -> Instances {
    reached_from(View::new(db, package.config(db)), &index(db, package).decls)
}

fn reached_from(view: View, decls: &[DeclKey]) -> Instances {
    let mut pending: Vec<Symbol> =
        decls.iter().flat_map(|&key| view.declared_symbols(key)).flatten().copied().collect();
    let mut seen: FxHashSet<Symbol> = pending.iter().copied().collect();
    let mut found = Instances::default();
    while let Some(symbol) = pending.pop() {
        let named: Vec<Symbol> = match symbol.kind() {
            SymbolKind::Func(_) => view.mentions(symbol).to_vec(),
            _ => view.data(symbol).iter().flat_map(|data| &data.relocs).map(|reloc| reloc.target).collect(),
        };
        for next in named.into_iter().filter(|next| next.origin().is_some()).map(root_of) {
            if definer(&view, next) == Definer::AnyObject && seen.insert(next) {
                pending.push(next);
                declaration_of(next).into_iter().for_each(|key| found.entry(key).or_default().push(next));
            }
        }
    }
    found
}
