//! The facts that lowering asks for beyond types, each a query of its own.

use std::sync::Arc;

use ingot_lower::{AssemblyUse, Callee, EmbeddedFile, Initialization, Instance, PackageFacts, Program, Repr};
use ingot_ssa::{Data, Intern, Symbol};
use ingot_syntax::{DeclKind, NodeId};
use ingot_toolchain::Result;
use ingot_types::{DeclKey, Env, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::assembly::assembly_uses;
use crate::fault::contain;
use crate::gc_packages::gc_packages;
use crate::imports::imports;
use crate::index::index;
use crate::inputs::{Db, file};
use crate::package::{Config, Package, embedded, files, listed};
use crate::recent::recent;
use crate::syntax::preamble;
use crate::view::{Decl, Recorded, Topic, View, record, record_in};

impl Program for View<'_> {
    fn release(&self) -> &'static ingot_abi::Release {
        self.db.world().loader.release()
    }

    fn target(&self) -> ingot_lower::Target {
        self.config.setup(self.db).target.parts().lowering
    }

    fn has_runtime_operations(&self) -> bool {
        self.config.setup(self.db).target.parts().back_end.has_runtime_operations()
    }

    fn hashes_words(&self) -> bool {
        self.config.setup(self.db).target.parts().back_end.hashes_words()
    }

    fn package(&self, path: Ustr) -> PackageFacts {
        package_facts(self.db, self.ask(Topic::Package, self.package_at(path)))
    }

    fn linkname(&self, package: Ustr, name: Ustr) -> Option<Ustr> {
        linknames(self.db, self.ask(Topic::Directives, self.package_at(package))).get(&name).copied().flatten()
    }

    fn is_linknamed(&self, package: Ustr, name: Ustr) -> bool {
        linknames(self.db, self.ask(Topic::Directives, self.package_at(package))).contains_key(&name)
    }

    fn is_early_initial(&self, decl: DeclKey, value: NodeId) -> bool {
        self.ask(Topic::EarlyInitials, self.package_at(decl.package));
        is_early_initial(self.db, self.decl(decl), value)
    }

    fn counts_branches(&self, package: Ustr) -> bool {
        self.treatment_at(package).counts_branches
    }

    fn describes(&self) -> bool {
        self.config.recipe(self.db).dwarf
    }

    fn keeps_variables(&self, package: Ustr) -> bool {
        self.treatment_at(package).tuning.no_optimizing
    }

    fn detects_races(&self) -> bool {
        matches!(self.db.world().loader.toolchain(), Ok(Some(go)) if go.settings.detects_races())
    }

    fn assembly(&self, package: Ustr, symbol: Ustr) -> AssemblyUse {
        let uses = assembly_uses(self.db, self.ask(Topic::Directives, self.package_at(package)));
        uses.get(&symbol).copied().unwrap_or_default()
    }

    fn embedded_files(&self, decl: DeclKey, spec: NodeId) -> Arc<[EmbeddedFile]> {
        let (db, tree) = (self.db, self.tree(decl));
        let package = self.ask(Topic::Anything, self.package_at(decl.package));
        let patterns = tree.embeds.iter().filter(|embed| embed.spec == spec).flat_map(|embed| &embed.patterns);
        let mut names: Vec<&String> =
            patterns.flat_map(|pattern| embedded(db, package, pattern.into())).flatten().collect();
        names.sort_unstable();
        names.dedup();
        let content = |name| file(db, &listed(db, package).dir.join(name)).content(db).clone().unwrap_or_default();
        names.into_iter().map(|name| EmbeddedFile { name: name.clone(), content: content(name) }).collect()
    }

    fn earlier_local_types(&self, decl: DeclKey) -> u32 {
        earlier_local_types(self.db, self.ask(Topic::LocalTypes, self.decl(decl)))
    }

    fn repr(&self, ty: Type) -> Intern<Repr> {
        repr(self.db, self.ask(Topic::Repr, recent!(*self, ty => Type, ReprOf::new(self.db, self.config, ty)))).value
    }

    fn callee(&self, instance: Instance) -> Intern<Callee> {
        let of =
            recent!(*self, instance => Instance, CalleeOf::new(self.db, self.config_of(instance.as_plain()), instance));
        callee(self.db, self.ask(Topic::Callee, of)).value
    }
}

#[salsa::tracked(returns(copy))]
pub(crate) fn package_facts<'db>(db: &'db dyn Db, package: Package<'db>) -> PackageFacts {
    let built_by_gc = gc_packages(db, package.config(db)).contains(&package.path(db));
    PackageFacts { name: listed(db, package).name.as_str().into(), built_by_gc }
}

#[salsa::tracked]
pub fn linknames<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashMap<Ustr, Option<Ustr>> {
    let mut targets: FxHashMap<Ustr, Option<Ustr>> = FxHashMap::default();
    for &(local, target) in files(db, package).iter().flat_map(|&file| &preamble(db, file).linknames) {
        let known = targets.entry(local).or_default();
        *known = target.or(*known);
    }
    targets
}

/// Re-runs with the order of initialization, but is asked only in a package where one variable copies another.
#[salsa::tracked]
pub fn early_initials<'db>(db: &'db dyn Db, package: Package<'db>) -> Recorded<FxHashSet<(DeclKey, NodeId)>> {
    record_in(db, package, |view| ingot_lower::early_initials(&view, &index(db, package).decls).into_iter().collect())
}

/// Re-runs when a variable changes, or what the functions that they reach refer to.
#[salsa::tracked]
pub fn initialization<'db>(db: &'db dyn Db, package: Package<'db>) -> Recorded<Result<Initialization>> {
    let (path, decls) = (package.path(db), &index(db, package).decls);
    record_in(db, package, |view| {
        contain(db, "lowering", || Initialization::of(&view, path, decls, imports(db, package)))
    })
}

impl<'db> View<'db> {
    /// The record through which the runtime starts a package.
    pub fn init_task(self, package: Package<'db>) -> Result<&'db Data> {
        Ok(initialization(self.db, self.ask(Topic::Initialization, package)).as_ref().map_err(Clone::clone)?.task())
    }

    /// What programs see as a function's name, if that is not its symbol's.
    pub fn runtime_name(self, function: Symbol) -> Option<Ustr> {
        if let Some((original, ..)) = ingot_lower::specialization(function) {
            return Some(original.interned_name());
        }
        let decl = ingot_lower::declaration_of(function).filter(|decl| decl.kind == DeclKind::Var)?;
        let package = self.ask(Topic::RuntimeNames, self.decl(decl)).package(self.db);
        initialization(self.db, package).as_ref().ok()?.runtime_name(function)
    }
}

#[salsa::tracked(returns(copy))]
fn is_early_initial<'db>(db: &'db dyn Db, decl: Decl<'db>, value: NodeId) -> bool {
    early_initials(db, decl.package(db)).contains(&(decl.key(db), value))
}

#[salsa::tracked(returns(copy))]
pub fn local_type_count<'db>(db: &'db dyn Db, decl: Decl<'db>) -> u32 {
    ingot_lower::count_local_types(&View::new(db, decl.config(db)).tree(decl.key(db)))
}

/// For each declaration that has local types, how many the earlier ones have.
#[salsa::tracked]
fn local_type_numbers<'db>(db: &'db dyn Db, package: Package<'db>) -> FxHashMap<DeclKey, u32> {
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

#[salsa::interned(revisions = usize::MAX)]
pub struct ReprOf<'db> {
    #[returns(copy)]
    config: Config<'db>,
    #[returns(copy)]
    ty: Type,
}

/// A type's layout and names. Editing a type reaches only the code that depends on what changed here.
#[salsa::tracked]
pub fn repr<'db>(db: &'db dyn Db, of: ReprOf<'db>) -> Recorded<Intern<Repr>> {
    record(db, of.config(db), |view| ingot_lower::compute_repr(&view, of.ty(db)))
}

#[salsa::interned(revisions = usize::MAX)]
pub struct CalleeOf<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    #[returns(copy)]
    pub instance: Instance,
}

/// A function's symbol and signature: all that a call needs. Editing its body stops here.
#[salsa::tracked]
pub fn callee<'db>(db: &'db dyn Db, of: CalleeOf<'db>) -> Recorded<Intern<Callee>> {
    let work = |view: View| ingot_lower::compute_callee(&view, of.instance(db));
    match of.instance(db).as_plain() {
        Some(decl) => record_in(db, Package::new(db, of.config(db), decl.package), work),
        None => record(db, of.config(db), work),
    }
}
