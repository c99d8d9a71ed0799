//! Compiles the functions and data of libraries as a program reaches them.
//!
//! The linker says what it lacks, by key. To compile that, its symbol must be found: among the references of what was
//! compiled before, by its name among the declarations, or else by compiling its user again.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use dashmap::{DashMap, DashSet};
use ingot_abi::{names, runtime};
use ingot_link::resident::{Key, Linker, Piece};
use ingot_lower::{Program, path_prefix};
use ingot_queries::errors::{has_outer_errors, package_errors};
use ingot_queries::index::index;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, listed};
use ingot_queries::pipeline::escape::store_summaries;
use ingot_queries::program::linknames;
use ingot_queries::view::View;
use ingot_ssa::Symbol;
use ingot_ssa::debug::DESCRIPTION_PREFIX;
use ingot_syntax::DeclKind;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::define::{
    Definition, Definitions, Errors, Provider, Reference, declared_symbols, explain, is_function, linknamed, renamed,
};
use crate::plan::Plan;
use crate::progress::{Phase, Progress};
use crate::shelf::Shelf;
use crate::tasks::all_or_errors;
use crate::workshop::Workshop;

/// Each database takes on at least this many bytes of pieces, however little memory there is.
const LEAST_WORK: usize = 1 << 20;
/// About how many bytes of pieces one byte of source becomes.
const PIECES_FOR_A_BYTE: usize = 3;

/// A symbol, and the library that is to hold it.
#[derive(Clone, Copy)]
struct Wanted {
    reference: Reference,
    holder: Ustr,
}

enum Work {
    /// The pieces of a library that no reference would ask for.
    Start(Ustr),
    Whole(Ustr),
    /// The library's own definition of a name that another package defines too.
    Rival(Ustr, String),
    Missing(Key),
    /// With whether it is known to be live.
    Define(Wanted, bool),
}

/// What a piece of work adds to a library's stock.
enum Addition {
    Pieces(Vec<Piece>, Option<Symbol>),
    Started(Vec<Piece>, Vec<String>),
    Whole,
    Sought(String),
}

/// The demands of one build.
pub(crate) struct Demand<'a> {
    plan: &'a Plan<'a>,
    definitions: Definitions<'a>,
    /// The references that have not been followed.
    known: DashMap<Key, Wanted, FxBuildHasher>,
    claimed: DashSet<(Ustr, Key), FxBuildHasher>,
    /// The libraries, by how the names of their symbols start.
    prefixes: OnceLock<FxHashMap<String, Ustr>>,
    phase: Phase<'a>,
    /// The libraries that have grown.
    pub grown: FxHashSet<Ustr>,
}

/// What one round of work may look at.
#[derive(Clone, Copy)]
struct Round<'a> {
    demand: &'a Demand<'a>,
    shelf: &'a Shelf,
    linker: Option<&'a Linker>,
}

impl<'a> Demand<'a> {
    pub(crate) fn new(plan: &'a Plan<'a>) -> Self {
        let (known, claimed, prefixes, grown) = Default::default();
        let phase = Phase::new(plan.progress, "compiling libraries", 400 * plan.libraries().count());
        Self { plan, definitions: Definitions::new(&plan.runtime.platform), known, claimed, prefixes, phase, grown }
    }

    /// Compiles all of these libraries.
    pub(crate) fn whole(&mut self, shelf: &mut Shelf, workshop: &mut Workshop, paths: &[Ustr]) -> Result<(), Errors> {
        let partial = paths.iter().copied().filter(|&path| !shelf.stock(self.plan, path).is_whole);
        self.supply(partial.map(Work::Whole).collect(), None, shelf, workshop).map(drop)
    }

    /// Compiles what the linker needs before it can tell what is missing.
    pub(crate) fn start(&mut self, shelf: &mut Shelf, workshop: &mut Workshop) -> Result<(), Errors> {
        let plan = self.plan;
        let new = plan.libraries().filter(|&path| !shelf.stock(plan, path).is_started);
        self.supply(new.map(Work::Start).collect(), None, shelf, workshop)?;
        // A variable that `//go:linkname` only declares would stand in for the library's own.
        let of_others = plan.edited().filter_map(|path| shelf.entry(plan, path)).flat_map(|entry| &entry.renamed);
        let names = of_others.chain(plan.libraries().flat_map(|path| &shelf.stock(plan, path).renamed));
        let rival = |name: &String| {
            let library = self.library_of(name).filter(|&path| !shelf.stock(plan, path).sought.contains(name))?;
            Some(Work::Rival(library, name.clone()))
        };
        self.supply(names.filter_map(rival).collect(), None, shelf, workshop).map(drop)
    }

    /// Gives whether it has found anything that the linker lacks.
    pub(crate) fn missing(
        &mut self,
        linker: &Linker,
        shelf: &mut Shelf,
        workshop: &mut Workshop,
    ) -> Result<bool, Errors> {
        self.supply(linker.missing().into_iter().map(Work::Missing).collect(), Some(linker), shelf, workshop)
    }

    fn supply(
        &mut self,
        mut work: Vec<Work>,
        linker: Option<&Linker>,
        shelf: &mut Shelf,
        workshop: &mut Workshop,
    ) -> Result<bool, Errors> {
        let (plan, mut additions) = (self.plan, FxHashMap::<Ustr, Vec<Addition>>::default());
        while !work.is_empty() {
            let room = (PIECES_FOR_A_BYTE * workshop.prepare(1)).max(LEAST_WORK);
            let (db, made, round) = (workshop.db(), AtomicUsize::new(0), Round { demand: self, shelf, linker });
            shelf.offer_summaries(db, plan, true);
            let outcomes = db.work_off(std::mem::take(&mut work), |db, work, more| {
                if made.load(Ordering::Relaxed) > room {
                    return Ok(Err(work));
                }
                let addition = round.perform(db, work, more)?;
                if let Some((_, Addition::Pieces(pieces, _))) = &addition {
                    made.fetch_add(pieces.iter().map(|piece| piece.bytes().len()).sum(), Ordering::Relaxed);
                }
                Ok(Ok(addition))
            });
            let mut functions: FxHashMap<Ustr, Vec<Symbol>> = FxHashMap::default();
            for outcome in all_or_errors(outcomes)? {
                let Some((path, addition)) = outcome.map_err(|left| work.push(left)).ok().flatten() else { continue };
                if let Addition::Pieces(_, Some(function)) = addition {
                    functions.entry(path).or_default().push(function);
                }
                additions.entry(path).or_default().push(addition);
            }
            let summaries = db.map(&Vec::from_iter(functions), |db, (path, functions)| {
                (
                    *path,
                    store_summaries(View::new(db, plan.package_in(db, *path).config(db)), functions.iter().copied()),
                )
            });
            workshop.spend(made.into_inner() / PIECES_FOR_A_BYTE);
            for (path, summaries) in summaries {
                Arc::make_mut(&mut shelf.stock_mut(plan, path).summaries).extend(summaries);
            }
        }
        let has_grown = !additions.is_empty();
        for (path, additions) in additions {
            self.add(shelf, path, additions);
        }
        Ok(has_grown)
    }

    fn add(&mut self, shelf: &mut Shelf, path: Ustr, additions: Vec<Addition>) {
        let (stock, mut pieces) = (shelf.stock_mut(self.plan, path), Vec::new());
        for addition in additions {
            match addition {
                Addition::Pieces(more, _) => pieces.extend(more),
                Addition::Started(more, renamed) => {
                    pieces.extend(more);
                    (stock.is_started, stock.renamed) = (true, renamed);
                }
                Addition::Whole => (stock.is_whole, stock.is_checked) = (true, true),
                Addition::Sought(name) => stock.sought.push(name),
            }
        }
        if !pieces.is_empty() && self.grown.insert(path) {
            (self.plan.progress)(Progress::Compiled(path.to_string()));
        }
        stock.add(pieces);
    }

    /// The library whose declarations a name would come from, if no `//go:linkname` had a say.
    fn library_of(&self, name: &str) -> Option<Ustr> {
        let prefixes = self.prefixes.get_or_init(|| self.plan.libraries().map(|it| (path_prefix(it), it)).collect());
        prefixes.get(split_name(name)?.0).copied()
    }
}

/// The part that names a package, and the rest.
fn split_name(name: &str) -> Option<(&str, &str)> {
    let name = name.strip_prefix(DESCRIPTION_PREFIX).unwrap_or(name);
    let name = name.strip_prefix(names::DESCRIPTOR).map_or(name, |ty| ty.trim_start_matches('*'));
    let last = name.split(['(', '[']).next()?.rfind('/').unwrap_or(0);
    Some(name.split_at(last + name[last..].find('.')?))
}

impl<'a> Round<'a> {
    fn view<'db>(self, db: &'db dyn Db, path: Ustr) -> (View<'db>, Package<'db>)
    where
        'a: 'db,
    {
        let package = self.demand.plan.package_in(db, path);
        (View::new(db, package.config(db)), package)
    }

    fn perform(self, db: &dyn Db, work: Work, more: &mut Vec<Work>) -> Result<Option<(Ustr, Addition)>, Errors> {
        Ok(match work {
            Work::Start(path) => Some((path, self.start(db, path, more)?)),
            Work::Whole(path) => {
                let (view, package) = self.view(db, path);
                Some(package_errors(db, package)).filter(|errors| !errors.is_empty()).map_or(Ok(()), Err)?;
                for &decl in &index(db, package).decls {
                    for &symbol in declared_symbols(view, decl)? {
                        self.want(self.declared(symbol, path), false, more);
                    }
                }
                Some((path, Addition::Whole))
            }
            Work::Rival(path, name) => {
                for symbol in self.named(db, path, &name) {
                    self.want(self.declared(symbol, path), false, more);
                }
                Some((path, Addition::Sought(name)))
            }
            Work::Missing(key) => {
                self.find(db, key).inspect(|&wanted| self.want(wanted, true, more));
                None
            }
            Work::Define(wanted, is_live) => {
                Some((wanted.holder, self.demand.phase.step(self.define(db, wanted, is_live, more)?)))
            }
        })
    }

    fn start(self, db: &dyn Db, path: Ustr, more: &mut Vec<Work>) -> Result<Addition, Errors> {
        let ((view, package), definitions) = (self.view(db, path), &self.demand.definitions);
        if has_outer_errors(db, package) {
            return Err(package_errors(db, package));
        }
        let Definition { mut pieces, references, .. } = definitions.start(view, package)?;
        self.follow(path, &references, true, more);
        pieces.extend(definitions.assembly(view, self.demand.plan.go, package)?);
        // The linker would not miss a variable that something else declares or gives a value.
        let mut variables = linknamed(view, package)?;
        let renamed = renamed(&variables, path);
        let has_assembly = !listed(db, package).s_files.is_empty();
        for &decl in index(db, package).decls.iter().filter(|decl| has_assembly && decl.kind == DeclKind::Var) {
            variables.extend(declared_symbols(view, decl)?);
        }
        for variable in variables.into_iter().filter(|&symbol| !is_function(symbol)) {
            self.want(self.declared(variable, path), false, more);
        }
        // Nothing refers to the descriptions of constants.
        for &decl in index(db, package).decls.iter().filter(|decl| view.describes() && decl.kind == DeclKind::Const) {
            for &symbol in declared_symbols(view, decl)? {
                self.want(self.declared(symbol, path), true, more);
            }
        }
        // The linker needs this before it can miss anything.
        if path == runtime::PACKAGE {
            for symbol in self.named(db, path, names::linker::DEAD_METHOD) {
                self.want(self.declared(symbol, path), true, more);
            }
        }
        Ok(Addition::Started(pieces, renamed))
    }

    fn declared(self, symbol: Symbol, holder: Ustr) -> Wanted {
        let (key, provider) = (self.demand.definitions.platform.key(symbol), Provider::Declaration(holder));
        Wanted { reference: Reference { symbol, key, provider, is_strong: true }, holder }
    }

    /// Queues it, unless its holder has it or will.
    fn want(self, wanted @ Wanted { reference, holder }: Wanted, is_live: bool, more: &mut Vec<Work>) {
        if !self.shelf.stock(self.demand.plan, holder).has(reference.key)
            && self.demand.claimed.insert((holder, reference.key))
        {
            more.push(Work::Define(wanted, is_live));
        }
    }

    fn definition(self, db: &dyn Db, Wanted { reference, holder }: Wanted) -> Result<Arc<Definition>, Errors> {
        let (view, symbol, definitions) = (self.view(db, holder).0, reference.symbol, &self.demand.definitions);
        let made = match (reference.provider, symbol.content()) {
            (_, Some(content)) => definitions
                .constant(symbol, content)
                .map(|it| Definition { pieces: vec![it], ..Definition::default() }.into()),
            (Provider::User, _) => definitions.shared(view, symbol),
            _ => definitions.declared(view, symbol).map(Arc::new),
        };
        made.map_err(|stop| explain(view, symbol, None, &stop))
    }

    fn define(self, db: &dyn Db, wanted: Wanted, is_live: bool, more: &mut Vec<Work>) -> Result<Addition, Errors> {
        let (definition, Reference { symbol, provider, .. }) = (self.definition(db, wanted)?, wanted.reference);
        self.follow(wanted.holder, &definition.references, is_live, more);
        let is_declared_function = is_function(symbol) && provider != Provider::User;
        Ok(Addition::Pieces(definition.pieces.clone(), is_declared_function.then_some(symbol)))
    }

    /// A library holds the shared symbols that its pieces keep alive, so that no program need compile those again.
    fn follow(self, user: Ustr, references: &[Reference], is_live: bool, more: &mut Vec<Work>) {
        for wanted in self.in_libraries(user, references) {
            if wanted.reference.is_strong && (is_live || wanted.reference.provider == Provider::User) {
                self.want(wanted, is_live, more);
            } else {
                self.demand.known.insert(wanted.reference.key, wanted);
            }
        }
    }

    fn in_libraries(self, user: Ustr, references: &[Reference]) -> impl Iterator<Item = Wanted> {
        references.iter().filter_map(move |&reference| {
            let holder = match reference.provider {
                Provider::User => user,
                Provider::Declaration(path) | Provider::Package(path) => path,
            };
            self.demand.plan.keys.contains_key(&holder).then_some(Wanted { reference, holder })
        })
    }

    /// The symbol of something live. `None` if no library defines it.
    fn find(self, db: &dyn Db, key: Key) -> Option<Wanted> {
        let (linker, known) = (self.linker?, &self.demand.known);
        let recall = || known.get(&key).map(|wanted| *wanted);
        let by_name = || {
            let name = linker.piece(key).map(Piece::name).or_else(|| linker.user(key)?.name_of(key))?;
            let (name, plan) = (str::from_utf8(name).ok()?, self.demand.plan);
            let renamers =
                plan.libraries().filter(|&path| self.shelf.stock(plan, path).renamed.iter().any(|it| it == name));
            let mut found = (self.demand.library_of(name).into_iter().chain(renamers))
                .flat_map(|path| self.named(db, path, name).into_iter().map(move |symbol| self.declared(symbol, path)));
            found.find(|wanted| wanted.reference.key == key)
        };
        let through_user = || {
            let user = linker.user(key).filter(|user| !user.is_foreign())?;
            let name = String::from_utf8_lossy(user.name());
            let (holder, definition) = match self.demand.library_of(&name) {
                Some(path) if name == names::init_task(&path_prefix(path)) => {
                    let (view, package) = self.view(db, path);
                    (path, self.demand.definitions.start(view, package).ok()?.into())
                }
                _ => self.find(db, user.key()).and_then(|it| Some((it.holder, self.definition(db, it).ok()?)))?,
            };
            for wanted in self.in_libraries(holder, &definition.references) {
                known.insert(wanted.reference.key, wanted);
            }
            recall()
        };
        recall().or_else(by_name).or_else(through_user)
    }

    /// The symbols of this name that a library declares.
    fn named(self, db: &dyn Db, path: Ustr, name: &str) -> Vec<Symbol> {
        let ((view, package), rest) = (self.view(db, path), split_name(name).map_or("", |parts| parts.1));
        let words: Vec<Ustr> =
            rest.split(['.', '(', '*', ')']).filter(|word| !word.is_empty()).map(Ustr::from).collect();
        let index = index(db, package);
        let search = |decls: &mut dyn Iterator<Item = &ingot_types::DeclKey>| -> Vec<Symbol> {
            let symbols = decls.flat_map(|&decl| view.declared_symbols(decl).iter().flatten());
            symbols.copied().filter(|symbol| symbol.name() == name).collect()
        };
        let renamed = linknames(db, package).iter().filter(|(_, target)| target.is_some_and(|it| it == name));
        let locals = words.iter().take(usize::from(words.len() == 1)).chain(renamed.map(|it| it.0));
        let methods = words.first().and_then(|receiver| index.methods.get(receiver)).into_iter().flatten();
        let mut likely = locals
            .filter_map(|local| index.scope.get(local))
            .chain(methods.filter(|it| words.get(1) == Some(&it.name)));
        // A method's receiver may be an alias.
        Some(search(&mut likely))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| search(&mut index.decls.iter().filter(|decl| words.contains(&decl.name))))
    }
}
