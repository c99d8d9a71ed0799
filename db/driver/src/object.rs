//! One package's object: what it declares, and every instance, descriptor and wrapper that this needs.

use std::collections::VecDeque;
use std::sync::Arc;

use ingot_link::{Import, Member, Object};
use ingot_lower::{Definer, Initialization, declaration_of, definer};
use ingot_queries::assembly::assemble;
use ingot_queries::errors::explain_stop;
use ingot_queries::fault::{contain, internal};
use ingot_queries::imports::imports;
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::{Package, listed};
use ingot_queries::pipeline::escape::store_summaries;
use ingot_queries::pipeline::stop::Stop;
use ingot_queries::places::RuntimePlaces;
use ingot_queries::shortcuts::StoredSummaries;
use ingot_queries::view::{Decl, View};
use ingot_ssa::{Data, DataFlags, Section, Signature, Symbol, SymbolKind};
use ingot_targets::{AssemblyFuncdata, Code};
use ingot_toolchain::{Diagnostic, Failure, Result, Toolchain};
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::gc::Archives;

/// Compiles a declaration's functions and their closures, so that [`Contents::gather`] finds them done.
pub(crate) fn warm(db: &dyn Db, decl: Decl) {
    let view = View::new(db, decl.config(db));
    let mut pending: Vec<Symbol> =
        view.declared_symbols(decl.key(db)).iter().flatten().copied().filter(|&it| is_function(it)).collect();
    let mut seen = FxHashSet::default();
    while let Some(symbol) = pending.pop() {
        let called = view.code(symbol).iter().flat_map(|code| code.references());
        pending.extend(
            called.filter(|&it| is_function(it) && definer(&view, it) == Definer::AnyObject && seen.insert(it)),
        );
    }
}

fn is_function(symbol: Symbol) -> bool {
    matches!(symbol.kind(), SymbolKind::Func(_))
}

/// All that goes into an object but the lines.
pub(crate) struct Contents {
    pub functions: Vec<Arc<Code>>,
    data: Vec<Arc<Data>>,
    /// The assembler's objects, and `.syso` files.
    foreign: Vec<Vec<u8>>,
    initialization: Initialization,
}

impl Contents {
    pub(crate) fn gather(
        view: View,
        go: &Toolchain,
        package: Package,
    ) -> Result<(Self, StoredSummaries), Vec<Diagnostic>> {
        let db = view.db;
        let (path, keys) = (package.path(db), &index(db, package).decls);
        let mut declared = Vec::new();
        for decl in keys.iter().map(|&key| view.decl(key)) {
            let symbols = view.declared_symbols(decl.key(db)).as_ref();
            let symbols =
                symbols.map_err(|failure| explain_stop(db, decl, &decl.key(db).name, &failure.clone().into()))?;
            declared.extend(symbols.iter().map(|&symbol| (symbol, decl)));
        }
        let Definitions { functions, data } = define(view, path, &declared)?;
        let initialization = contain(db, "lowering", || Initialization::of(&view, path, keys, imports(db, package)))?;
        let mut contents = Self { functions, data, foreign: Vec::new(), initialization };

        let listed = listed(db, package);
        if !listed.s_files.is_empty() {
            let big_endian = package.config(db).setup(db).target.parts().back_end.machine().big_endian;
            let header = contain(db, "lowering", || {
                for (symbol, signature) in keys.iter().filter_map(|&key| ingot_lower::assembly_function(&view, key)) {
                    contents.data.extend(assembly_funcdata(symbol, &signature, big_endian).map(Arc::new));
                }
                ingot_lower::assembly_header(&view, keys)
            })?;
            contents.foreign = assemble(db, go, package, &header)?;
        }
        for name in &listed.syso_files {
            contents.foreign.push(file(db, &listed.dir.join(name)).content(db).clone()?.to_vec());
        }
        // Nothing imports a program.
        let exported = declared.iter().map(|&(symbol, _)| symbol).filter(|&it| is_function(it) && path != "main");
        Ok((contents, store_summaries(view, exported)))
    }

    pub(crate) fn write(&self, view: View, package: Package, archives: &Archives) -> Result<Arc<[u8]>> {
        let (db, path) = (view.db, package.path(view.db));
        let import = |path: &str| {
            let fingerprint = archives.packages.get(path).map(|built| built.fingerprint).unwrap_or_default();
            Import { path: path.into(), fingerprint }
        };
        let others = imports(db, package).iter().map(Ustr::as_str).filter(|path| *path != "runtime");
        let imports: Vec<Import> = ["runtime"].into_iter().chain(others).map(import).collect();
        let gc_itab = |name: &str| archives.itabs.get(name).copied();
        let names: Vec<String> = (0..self.foreign.len()).map(|number| format!("{number}.o")).collect();
        let members: Vec<Member> =
            names.iter().zip(&self.foreign).map(|(name, bytes)| Member { name, bytes }).collect();
        let (header, is_main) = (&archives.header, path == "main");
        let bytes = contain(db, "the object writer", || {
            let mut object =
                Object::new(ingot_link::Package { header, is_main, imports: &imports, gc_itab: &gc_itab })?;
            object.reserve(self.functions.len(), self.data.len());
            for code in &self.functions {
                object.add_function(code, &RuntimePlaces::new(view, code, &self.initialization))?;
            }
            self.data.iter().try_for_each(|data| object.add_data(data))?;
            object.add_data(self.initialization.task())?;
            object.finish(&members)
        })?;
        bytes.map(Arc::from).map_err(|error| match error {
            ingot_link::Error::TooLarge(_) => Failure::code(error.to_string()),
            _ => internal(&format!("the object of {path}"), &error),
        })
    }
}

/// What the assembler expects the compiler to say of a function's arguments, under the names that it refers to.
fn assembly_funcdata(function: Symbol, signature: &Signature, big_endian: bool) -> [Data; 2] {
    let AssemblyFuncdata { args_stackmap, arg_info } = ingot_targets::assembly_funcdata(signature, big_endian);
    [("args_stackmap", args_stackmap), ("arginfo0", arg_info)].map(|(suffix, bytes)| Data {
        symbol: Symbol::external(&format!("{function}.{suffix}"), SymbolKind::ReadOnly),
        section: Section::ReadOnly,
        flags: DataFlags::empty(),
        size: bytes.len() as u64,
        align: 4,
        bytes,
        relocs: Vec::new(),
        go_type: None,
    })
}

#[derive(Default)]
struct Definitions {
    functions: Vec<Arc<Code>>,
    data: Vec<Arc<Data>>,
}

/// In an order that follows from the source alone. Each symbol comes with the declaration to blame for it.
fn define<'db>(
    view: View<'db>,
    package: Ustr,
    declared: &[(Symbol, Decl<'db>)],
) -> Result<Definitions, Vec<Diagnostic>> {
    let db = view.db;
    let identity = |symbol: Symbol| (symbol.interned_name(), symbol.kind());
    let mut seen = FxHashSet::default();
    let mut pending: VecDeque<_> =
        declared.iter().copied().filter(|&(symbol, _)| seen.insert(identity(symbol))).collect();
    let (mut definitions, mut errors) = (Definitions::default(), Vec::new());
    while let Some((symbol, user)) = pending.pop_front() {
        let mut follow = |next: Symbol| {
            let is_ours = || {
                next.content().is_none()
                    && [Definer::AnyObject, Definer::Package(package)].contains(&definer(&view, next))
            };
            if next.origin().is_some() && !seen.contains(&identity(next)) && is_ours() {
                seen.insert(identity(next));
                pending.push_back((next, user));
            }
        };
        let defined: Result<(), &Stop> = if is_function(symbol) {
            view.code(symbol).as_ref().map(|code| {
                code.references().for_each(&mut follow);
                definitions.functions.push(code.clone());
            })
        } else {
            view.data(symbol).as_ref().map(|data| {
                data.relocs.iter().map(|reloc| reloc.target).chain(data.go_type).for_each(&mut follow);
                definitions.data.push(data.clone());
            })
        };
        if let Err(stop) = defined {
            errors.extend(explain_stop(
                db,
                declaration_of(symbol).map_or(user, |key| view.decl(key)),
                symbol.name(),
                stop,
            ));
        }
    }
    if errors.is_empty() { Ok(definitions) } else { Err(errors) }
}
