//! The facts that lowering asks for beyond types, each a query of its own.

use std::sync::Arc;

use ingot_lower::{AssemblyUse, Callee, EmbeddedFile, Instance, PackageFacts, Program, Repr};
use ingot_ssa::{Abi, Intern};
use ingot_syntax::NodeId;
use ingot_types::{DeclKey, Env, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::build::{gc_packages, symbol_abis};
use crate::database::file;
use crate::embed::embedded;
use crate::package::{Config, Package, files, index, listed};
use crate::syntax::preamble;
use crate::types::{Decl, View};
use crate::{Db, Result};

impl Program for View<'_> {
    fn target(&self) -> ingot_lower::Target {
        self.config.setup(self.db).target.parts().lowering
    }

    fn package(&self, path: Ustr) -> PackageFacts {
        facts(self.db, self.package_at(path))
    }

    fn linkname(&self, package: Ustr, name: Ustr) -> Option<Ustr> {
        linknames(self.db, self.package_at(package)).get(&name).copied().flatten()
    }

    fn is_linknamed(&self, package: Ustr, name: Ustr) -> bool {
        linknames(self.db, self.package_at(package)).contains_key(&name)
    }

    fn is_early_initial(&self, decl: DeclKey, value: NodeId) -> bool {
        is_early_initial(self.db, self.decl(decl), value)
    }

    fn assembly(&self, package: Ustr, symbol: Ustr) -> AssemblyUse {
        let uses = assembly(self.db, self.package_at(package)).as_ref().ok();
        uses.and_then(|uses| uses.get(&symbol).copied()).unwrap_or_default()
    }

    fn embedded_files(&self, decl: DeclKey, spec: NodeId) -> Arc<[EmbeddedFile]> {
        let (db, package, tree) = (self.db, self.package_at(decl.package), self.tree(decl));
        let patterns = tree.embeds.iter().filter(|embed| embed.spec == spec).flat_map(|embed| &embed.patterns);
        let mut names: Vec<&String> =
            patterns.flat_map(|pattern| embedded(db, package, pattern.into())).flatten().collect();
        names.sort_unstable();
        names.dedup();
        let content = |name| file(db, &listed(db, package).dir.join(name)).content(db).clone().unwrap_or_default();
        names.into_iter().map(|name| EmbeddedFile { name: name.clone(), content: content(name) }).collect()
    }

    fn earlier_local_types(&self, decl: DeclKey) -> u32 {
        earlier_local_types(self.db, self.decl(decl))
    }

    fn repr(&self, ty: Type) -> Intern<Repr> {
        repr(self.db, self.config, ty)
    }

    fn callee(&self, instance: Instance) -> Intern<Callee> {
        callee(self.db, self.config, instance)
    }
}

#[salsa::tracked(returns(copy))]
fn facts<'db>(db: &'db dyn Db, package: Package<'db>) -> PackageFacts {
    let built_by_gc = gc_packages(db, package.config(db)).contains(&package.path(db));
    PackageFacts { name: listed(db, package).name.as_str().into(), built_by_gc }
}

#[salsa::tracked]
pub(crate) fn linknames<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashMap<Ustr, Option<Ustr>> {
    let mut targets: FxHashMap<Ustr, Option<Ustr>> = FxHashMap::default();
    for &(local, target) in files(db, package).iter().flat_map(|&file| &preamble(db, file).linknames) {
        let known = targets.entry(local).or_default();
        *known = target.or(*known);
    }
    targets
}

/// Re-runs with the order of initialization, but is asked only in a package where one variable copies another.
#[salsa::tracked]
fn early_initials<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashSet<(DeclKey, NodeId)> {
    ingot_lower::early_initials(&View::new(db, package.config(db)), &index(db, package).decls).into_iter().collect()
}

#[salsa::tracked(returns(copy))]
fn is_early_initial<'db>(db: &'db dyn Db, decl: Decl<'db>, value: NodeId) -> bool {
    early_initials(db, decl.package(db)).contains(&(decl.key(db), value))
}

/// What the package's `.s` files define and call. The package's diagnostics report an error here.
#[salsa::tracked]
pub(crate) fn assembly<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<FxHashMap<Ustr, AssemblyUse>> {
    let mut uses: FxHashMap<Ustr, AssemblyUse> = FxHashMap::default();
    // Without argument registers the two ABIs are one, and need no bridges.
    let has_registers = package.config(db).setup(db).target.parts().lowering.integer_registers > 0;
    for line in symbol_abis(db, package)?.lines() {
        let Some(((verb, name), abi)) =
            line.rsplit_once(' ').and_then(|(start, abi)| Some((start.split_once(' ')?, abi)))
        else {
            continue;
        };
        let (entry, is_stack) = (uses.entry(name.into()).or_default(), has_registers && abi == "ABI0");
        match verb {
            "def" => entry.defined = Some(if is_stack { Abi::Stack } else { Abi::Internal }),
            _ => entry.called_with_stack_abi |= is_stack,
        }
    }
    Ok(uses)
}

#[salsa::tracked(returns(copy))]
fn local_type_count<'db>(db: &'db dyn Db, decl: Decl<'db>) -> u32 {
    ingot_lower::count_local_types(&View::new(db, decl.config(db)).tree(decl.key(db)))
}

/// For each declaration that has local types, how many the earlier ones have.
#[salsa::tracked]
pub(crate) fn local_type_numbers<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashMap<DeclKey, u32> {
    let (mut numbers, mut total) = (FxHashMap::default(), 0);
    for &key in &index(db, package).decls {
        let count = local_type_count(db, Decl::new(db, package.config(db), key));
        numbers.extend((count > 0).then_some((key, total)));
        total += count;
    }
    numbers
}

#[salsa::tracked(returns(copy))]
fn earlier_local_types<'db>(db: &'db dyn Db, decl: Decl<'db>) -> u32 {
    local_type_numbers(db, decl.package(db)).get(&decl.key(db)).copied().unwrap_or_default()
}

/// A type's layout and names. Editing a type reaches only the code that depends on what changed here.
#[salsa::tracked(returns(copy))]
fn repr<'db>(db: &'db dyn Db, config: Config<'db>, ty: Type) -> Intern<Repr> {
    ingot_lower::compute_repr(&View::new(db, config), ty)
}

/// A function's symbol and signature: all that a call needs. Editing its body stops here.
#[salsa::tracked(returns(copy))]
fn callee<'db>(db: &'db dyn Db, config: Config<'db>, instance: Instance) -> Intern<Callee> {
    ingot_lower::compute_callee(&View::new(db, config), instance)
}
