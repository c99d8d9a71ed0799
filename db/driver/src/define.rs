//! Makes the pieces of one symbol, and those of a package that no symbol stands for.

use std::cell::RefCell;
use std::sync::Arc;

use dashmap::DashMap;
use ingot_link::resident::{Home, Key, Piece, Platform};
use ingot_lower::{Definer, Program, declaration_of, definer, holds_files, path_prefix, plain_declaration_of};
use ingot_queries::assembly::{Objects, assemble};
use ingot_queries::errors::explain_stop;
use ingot_queries::fault::{contain, internal};
use ingot_queries::index::index;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, listed};
use ingot_queries::pipeline::stop::Stop;
use ingot_queries::places::RuntimePlaces;
use ingot_queries::program::linknames;
use ingot_queries::view::{Read, Recorded, Topic, View, record};
use ingot_ssa::{Data, DataFlags, Section, Signature, Symbol, SymbolKind};
use ingot_targets::AssemblyFuncdata;
use ingot_toolchain::{Diagnostic, Failure, Result, Toolchain};
use ingot_types::{DeclKey, Env};
use rustc_hash::FxBuildHasher;
use salsa::plumbing::AsId;
use ustr::Ustr;

pub(crate) type Errors = Vec<Diagnostic>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider {
    /// One of this package's declarations.
    Declaration(Ustr),
    /// This package, on request.
    Package(Ustr),
    /// Whoever refers to it.
    User,
}

/// What a piece refers to, if ingot must define that.
#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub symbol: Symbol,
    pub key: Key,
    pub provider: Provider,
    /// It is live whenever the piece is.
    pub is_strong: bool,
}

#[derive(Default)]
pub(crate) struct Definition {
    /// The symbol's own comes first.
    pub pieces: Vec<Piece>,
    pub references: Vec<Reference>,
    /// Kept only for a shared symbol. Those of another are noted by the view that asked.
    pub reads: Box<[Read]>,
}

/// It serves one version of the sources.
pub(crate) struct Definitions<'a> {
    pub platform: &'a Platform,
    /// By configuration.
    shared: DashMap<(salsa::Id, Symbol), Arc<Definition>, FxBuildHasher>,
}

pub(crate) fn is_function(symbol: Symbol) -> bool {
    matches!(symbol.kind(), SymbolKind::Func(_))
}

/// Names what it is that the linker cannot take.
pub(crate) fn refusal(error: ingot_link::Error) -> Failure {
    match error {
        ingot_link::Error::TooLarge(_) => Failure::code(error.to_string()),
        _ => internal("writing code for the linker", &error),
    }
}

/// Why a symbol has no definition. `user` is the declaration to blame if it has none of its own.
pub(crate) fn explain(view: View, symbol: Symbol, user: Option<DeclKey>, stop: &Stop) -> Errors {
    match (declaration_of(symbol).or(user), stop) {
        (Some(decl), _) | (None, &Stop::Invalid(decl)) => explain_stop(view.db, view.decl(decl), symbol.name(), stop),
        (None, Stop::Failed(failure)) => failure.clone().into(),
    }
}

/// A declaration's functions, variables and descriptors.
pub(crate) fn declared_symbols<'db>(view: View<'db>, decl: DeclKey) -> Result<&'db [Symbol], Errors> {
    let stop = |failure: &Failure| explain_stop(view.db, view.decl(decl), &decl.name, &failure.clone().into());
    view.declared_symbols(decl).as_deref().map_err(stop)
}

impl<'a> Definitions<'a> {
    pub(crate) fn new(platform: &'a Platform) -> Self {
        Self { platform, shared: DashMap::default() }
    }

    /// For a symbol that a declaration names.
    pub(crate) fn declared(&self, view: View, symbol: Symbol) -> Result<Definition, Stop> {
        let mut definition = self.define(view, symbol, true)?;
        // Nothing can refer to these, and a package may have many.
        if symbol.name().ends_with("._") {
            definition = Definition::default();
        }
        Ok(definition)
    }

    /// For a symbol that several packages may need.
    pub(crate) fn shared(&self, view: View, symbol: Symbol) -> Result<Arc<Definition>, Stop> {
        let key = (view.config.as_id(), symbol);
        if let Some(known) = self.shared.get(&key) {
            return Ok(known.clone());
        }
        let Recorded { value, reads } = record(view.db, view.config, |view| self.define(view, symbol, false));
        Ok(self.shared.entry(key).or_insert(Arc::new(Definition { reads, ..value? })).clone())
    }

    pub(crate) fn constant(&self, symbol: Symbol, content: &[u8]) -> Result<Piece, Stop> {
        Ok(self.platform.constant(symbol, content).map_err(refusal)?)
    }

    fn define(&self, view: View, symbol: Symbol, is_once: bool) -> Result<Definition, Stop> {
        let home = |file| match (plain_declaration_of(symbol), definer(&view, symbol)) {
            (Some(DeclKey { package, .. }), _) | (_, Definer::Package(package)) => {
                Home::Package { path: package.as_str(), file }
            }
            // A debugger must be able to tell its variables' types, so it is folded with no other.
            _ if view.tuning_of(symbol).no_optimizing => Home::Shared,
            _ if declaration_of(symbol).is_some() || is_value_of_instance(symbol) => Home::Instance,
            _ => Home::Shared,
        };
        if is_function(symbol) {
            let code = if is_once { view.code_once(symbol)? } else { view.code(symbol).clone()? };
            let places = contain(view.db, "finding lines and variables", || RuntimePlaces::new(view, &code))?;
            self.gather(view, |is_named| self.platform.function(&code, &places, home(places.file_name()), is_named))
        } else if let Some(description) = contain(view.db, "lowering", || ingot_lower::describe(&view, symbol))? {
            self.gather(view, |is_named| {
                Ok(vec![self.platform.description(symbol, Some(&description), home(""), is_named)?])
            })
        } else {
            let data = if is_once { view.data_once(symbol)? } else { view.data(symbol).clone()? };
            self.data(view, &data, home(""))
        }
    }

    fn data(&self, view: View, data: &Data, home: Home) -> Result<Definition, Stop> {
        let description = ingot_lower::description_of(&view, data.symbol);
        self.gather(view, |is_named| Ok(vec![self.platform.described_data(data, description, home, is_named)?]))
    }

    /// Notes the references that `make` asks about.
    fn gather(
        &self,
        view: View,
        make: impl FnOnce(&dyn Fn(Symbol, Key) -> bool) -> Result<Vec<Piece>, ingot_link::Error>,
    ) -> Result<Definition, Stop> {
        let references = RefCell::new(Vec::new());
        let is_named = |symbol, key| {
            let provider = match definer(&view, symbol) {
                Definer::Elsewhere => return true,
                Definer::AnyObject => Provider::User,
                Definer::Package(path) if holds_files(symbol) => Provider::Package(path),
                Definer::Package(path) => Provider::Declaration(path),
            };
            references.borrow_mut().push(Reference { symbol, key, provider, is_strong: false });
            provider != Provider::User
        };
        let pieces = contain(view.db, "writing code for the linker", || make(&is_named))?.map_err(refusal)?;
        let (mut references, mut targets) = (references.into_inner(), pieces[0].targets());
        for reference in &mut references {
            reference.is_strong = targets.find(|target| target.0 == reference.key).is_some_and(|target| target.1);
        }
        drop(targets);
        Ok(Definition { pieces, references, reads: Box::default() })
    }

    /// The record through which the runtime starts the package.
    pub(crate) fn start<'db>(&self, view: View<'db>, package: Package<'db>) -> Result<Definition, Errors> {
        let (task, path) = (view.init_task(package)?, package.path(view.db));
        let home = Home::Package { path: path.as_str(), file: "" };
        self.data(view, task, home).map_err(|stop| explain(view, task.symbol, None, &stop))
    }

    /// What the package's `.s` files define, and what the compiler must say of their functions.
    pub(crate) fn assembly(&self, view: View, go: &Toolchain, package: Package) -> Result<Vec<Piece>, Errors> {
        let (path, Assembled { objects, funcdata, .. }) =
            (package.path(view.db).as_str(), assembled(view, go, package)?);
        let mut pieces = self.platform.assembly(path, &objects).map_err(refusal)?;
        for data in funcdata {
            pieces.push(self.platform.data(&data, Home::Package { path, file: "" }, &|_, _| true).map_err(refusal)?);
        }
        Ok(pieces)
    }
}

/// Whether it is the func value of an instance, or of a closure in one.
fn is_value_of_instance(symbol: Symbol) -> bool {
    symbol.name().ends_with("·f") && symbol.name().contains('[')
}

/// The symbols of the package's declarations that have a `//go:linkname` line.
pub(crate) fn linknamed(view: View, package: Package) -> Result<Vec<Symbol>, Errors> {
    let (mut symbols, path) = (Vec::<Symbol>::new(), package.path(view.db));
    for &local in linknames(view.db, package).keys() {
        let name =
            view.linkname(path, local).map_or_else(|| format!("{}.{local}", path_prefix(path)), |it| it.to_string());
        let declared = view.lookup(path, local).map(|decl| declared_symbols(view, decl)).transpose()?;
        symbols.extend(declared.into_iter().flatten().filter(|symbol| symbol.name() == name));
    }
    symbols.sort_by_key(|symbol| symbol.name());
    Ok(symbols)
}

/// The names of those of `symbols` that seem to be another package's.
pub(crate) fn renamed(symbols: &[Symbol], path: Ustr) -> Vec<String> {
    let own = format!("{}.", path_prefix(path));
    symbols.iter().map(|symbol| symbol.name().to_owned()).filter(|name| !name.starts_with(&own)).collect()
}

#[derive(Default)]
pub(crate) struct Assembled {
    pub objects: Vec<Vec<u8>>,
    pub funcdata: Vec<Data>,
    /// See [`Objects::handed`].
    pub handed: Vec<String>,
}

pub(crate) fn assembled(view: View, go: &Toolchain, package: Package) -> Result<Assembled, Errors> {
    let db: &dyn Db = view.db;
    if listed(db, package).s_files.is_empty() {
        return Ok(Assembled::default());
    }
    let (keys, mut funcdata) = (&index(db, view.ask(Topic::Anything, package)).decls, Vec::new());
    let big_endian = package.config(db).setup(db).target.parts().back_end.machine().big_endian;
    let header = contain(db, "lowering", || {
        for (symbol, signature) in keys.iter().filter_map(|&key| ingot_lower::assembly_function(&view, key)) {
            funcdata.extend(assembly_funcdata(symbol, &signature, big_endian));
        }
        ingot_lower::assembly_header(&view, keys)
    })?;
    let Objects { objects, handed } = assemble(db, go, package, &header)?;
    crate::handed::remember(db, go, package, &handed);
    Ok(Assembled { objects, funcdata, handed })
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
