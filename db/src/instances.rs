//! Finds the instances that a package makes of its own generic functions and methods, for listings and assertions.

use ingot_lower::{Definer, declaration_of, definer, root_of};
use ingot_ssa::{Symbol, SymbolKind};
use ingot_syntax::DeclKind;
use ingot_types::{DeclKey, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Db;
use crate::fault::contain;
use crate::package::{Package, files, index};
use crate::pipeline::{data, declared_symbols, mentions};
use crate::syntax::outline;
use crate::types::View;

/// By their generic declaration, in no order.
type Instances = FxHashMap<DeclKey, Vec<Symbol>>;

pub(crate) fn is_generic(view: View, key: DeclKey) -> bool {
    matches!(key.kind, DeclKind::Func | DeclKind::Method)
        && contain(view.db, "the type checker", || Types::new(&view).type_param_count(key) > 0).unwrap_or_default()
}

/// The instances of `generic` that the code of `packages` reaches. They share a configuration.
pub(crate) fn instances(db: &dyn Db, packages: &[Package], generic: DeclKey) -> Vec<Symbol> {
    let view = View::new(db, packages[0].config(db));
    match users(view, packages, generic) {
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
    let db = view.db;
    let mut pending: Vec<Symbol> =
        decls.iter().flat_map(|&key| declared_symbols(db, view.decl(key))).flatten().copied().collect();
    let mut seen: FxHashSet<Symbol> = pending.iter().copied().collect();
    let mut found = Instances::default();
    while let Some(symbol) = pending.pop() {
        let named: Vec<Symbol> = match symbol.kind() {
            SymbolKind::Func(_) => mentions(db, view.item(symbol)).to_vec(),
            _ => data(db, view.item(symbol)).iter().flat_map(|data| &data.relocs).map(|reloc| reloc.target).collect(),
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
