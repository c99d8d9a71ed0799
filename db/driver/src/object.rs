//! One package as an object file for `go tool link`: what it declares, and every instance, descriptor and wrapper
//! that this needs. It is made whole, and shares only the compiled code with ingot's own way of linking.

use std::collections::VecDeque;
use std::sync::Arc;

use ingot_link::{Import, Member, Object};
use ingot_lower::{Definer, definer};
use ingot_queries::fault::contain;
use ingot_queries::imports::imports;
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::{Package, listed};
use ingot_queries::pipeline::stop::Stop;
use ingot_queries::places::RuntimePlaces;
use ingot_queries::view::View;
use ingot_ssa::{Data, Symbol};
use ingot_targets::Code;
use ingot_toolchain::Key;
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::define::{Assembled, Errors, assembled, declared_symbols, explain, is_function, refusal};
use crate::plan::Plan;
use crate::workshop::{Workshop, size_of};

/// One for each of the plan's packages. They are kept in the disk cache.
pub(crate) fn objects(db: &dyn Db, plan: &Plan, workshop: &mut Workshop) -> Result<Vec<Vec<u8>>, Errors> {
    let (cache, key) = (&db.world().loader.cache, |path: Ustr| Key::of(&("object", plan.keys[&path])));
    let mut objects: Vec<_> = plan.packages.iter().map(|package| cache.get_code(key(package.path(db)))).collect();
    let absent: Vec<usize> = (0..objects.len()).filter(|&number| objects[number].is_none()).collect();
    let header = absent.first().map(|_| plan.runtime.header(plan.go, plan.setup)).transpose()?.unwrap_or_default();
    for (batch, size) in workshop.batches(&absent, |&number| size_of(db, plan.packages[number])) {
        workshop.prepare(size);
        let paths: Vec<Ustr> = batch.iter().map(|&number| plan.packages[number].path(db)).collect();
        let made = workshop.db().map(&paths, |db, &path| {
            object(db, plan, plan.package_in(db, path), &header).inspect(|object| cache.put(key(path), object))
        });
        for (&number, object) in batch.iter().zip(made) {
            objects[number] = Some(object?);
        }
    }
    Ok(objects.into_iter().flatten().collect())
}

fn object<'db>(db: &'db dyn Db, plan: &Plan, package: Package<'db>, header: &str) -> Result<Vec<u8>, Errors> {
    let (view, path, archives) = (View::new(db, package.config(db)), package.path(db), &plan.runtime.archives);
    let Contents { functions, data } = Contents::of(view, package)?;
    let Assembled { objects: mut foreign, funcdata, .. } = assembled(view, plan.go, package)?;
    let (listed, task) = (listed(db, package), view.init_task(package)?);
    for name in &listed.syso_files {
        foreign.push(file(db, &listed.dir.join(name)).content(db).clone()?.to_vec());
    }
    let import = |path: &str| {
        let fingerprint = archives.packages.get(path).map(|built| built.fingerprint).unwrap_or_default();
        Import { path: path.into(), fingerprint }
    };
    // Go's linker loads the runtime by itself.
    let imports: Vec<Import> = imports(db, package).iter().map(Ustr::as_str).map(import).collect();
    let gc_itab = |name: &str| archives.itabs.get(name).copied();
    let names: Vec<String> = (0..foreign.len()).map(|number| format!("{number}.o")).collect();
    let members: Vec<Member> = names.iter().zip(&foreign).map(|(name, bytes)| Member { name, bytes }).collect();
    let is_main = path == "main";
    let bytes = contain(db, "the object writer", || {
        let mut object = Object::new(ingot_link::Package { header, is_main, imports: &imports, gc_itab: &gc_itab })?;
        object.reserve(functions.len(), data.len());
        for code in &functions {
            object.add_function(code, &RuntimePlaces::new(view, code))?;
        }
        data.iter().map(Arc::as_ref).chain(&funcdata).chain([task]).try_for_each(|data| object.add_data(data))?;
        object.finish(&members)
    })?;
    Ok(bytes.map_err(refusal)?)
}

#[derive(Default)]
struct Contents {
    functions: Vec<Arc<Code>>,
    data: Vec<Arc<Data>>,
}

impl Contents {
    /// In an order that follows from the source alone.
    fn of(view: View, package: Package) -> Result<Self, Errors> {
        let ours = [Definer::AnyObject, Definer::Package(package.path(view.db))];
        let identity = |symbol: Symbol| (symbol.interned_name(), symbol.kind());
        // Each symbol comes with the declaration to blame for it.
        let (mut pending, mut seen) = (VecDeque::new(), FxHashSet::default());
        for &decl in &index(view.db, package).decls {
            let symbols = declared_symbols(view, decl)?.iter().filter(|&&symbol| seen.insert(identity(symbol)));
            pending.extend(symbols.map(|&symbol| (symbol, decl)));
        }
        let mut contents = Self::default();
        while let Some((symbol, user)) = pending.pop_front() {
            let failed = |stop: &Stop| explain(view, symbol, Some(user), stop);
            let references: Vec<Symbol> = if is_function(symbol) {
                let code = view.code(symbol).as_ref().map_err(failed)?;
                contents.functions.push(code.clone());
                code.references().collect()
            } else {
                let data = view.data(symbol).as_ref().map_err(failed)?;
                contents.data.push(data.clone());
                data.relocs.iter().map(|reloc| reloc.target).chain(data.go_type).collect()
            };
            let is_ours = |&next: &Symbol| next.origin().is_some() && ours.contains(&definer(&view, next));
            let new = references.into_iter().filter(is_ours).filter(|&next| seen.insert(identity(next)));
            pending.extend(new.map(|next| (next, user)));
        }
        Ok(contents)
    }
}
