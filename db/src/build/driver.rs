//! Decides which packages need new objects, and makes them.
//!
//! Every object is kept in the disk cache under a key of all that it was made from. Only packages that the cache
//! lacks are checked and compiled; the others are read as far as their importers' types and inlining need.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ingot_syntax::DeclKind;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::gc::{self, Archives, gc_packages};
use super::includes::assembly_inputs;
use super::object::{self, Contents};
use super::{Progress, Reporter, import_order};
use crate::cache::{Cache, Key};
use crate::database::{File, file};
use crate::embed::embedded;
use crate::errors::package_errors;
use crate::load::Toolchain;
use crate::package::{Config, Package, files, imports, index, listed, trimmed_folder};
use crate::pipeline::StoredSummaries;
use crate::syntax::{outline, tree};
use crate::types::{Decl, View, check, chunk};
use crate::{Database, Db, Diagnostic, Result, cgo, diagnostic, own_identity};

/// What the disk cache holds of a package.
#[derive(Clone)]
pub(super) struct Entry {
    pub summaries: Arc<StoredSummaries>,
    pub object: Arc<[u8]>,
}

impl Entry {
    pub fn load(cache: &Cache, key: Key) -> Option<Self> {
        let bytes = cache.get(key)?;
        let (summaries, object) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Self { summaries: Arc::new(summaries), object: object.into() })
    }

    pub fn store(&self, cache: &Cache, key: Key) {
        let summaries = postcard::to_stdvec(&self.summaries).expect("numbers and lists always serialize");
        cache.put(key, &[&summaries, &*self.object].concat());
    }
}

/// The packages of one build that ingot compiles, and their keys.
pub(super) struct Plan<'db> {
    pub config: Config<'db>,
    pub go: &'db Toolchain,
    pub archives: Archives,
    /// A digest of ingot, Go and the target.
    pub common: Key,
    /// Each after its own imports.
    pub packages: Vec<Package<'db>>,
    pub keys: FxHashMap<Ustr, Key>,
    pub progress: Reporter<'db>,
}

impl<'db> Plan<'db> {
    /// For `roots`, which share a configuration, and all that they import.
    pub fn new(db: &'db Database, roots: &[Package<'db>], progress: Reporter<'db>) -> Result<Self> {
        let (go, config) = (db.go()?, roots[0].config(db));
        progress(Progress::At { phase: "preparing the runtime".into(), done: 0, total: 1 });
        let (archives, gc_key) = gc::archives(db, go, config)?;
        let common = Key::of(&(
            own_identity(),
            crate::rules::digest(db),
            db.world().options.verify,
            go.identity,
            gc_key,
            config.setup(db).target,
        ));

        let is_ours = |path: &Ustr| !gc_packages(db, config).contains(path);
        let roots: Vec<Package> = roots.iter().copied().filter(|root| is_ours(&root.path(db))).collect();
        let packages =
            import_order(db, &roots, |package| imports(db, package).iter().copied().filter(is_ours).collect());
        let mut keys: FxHashMap<Ustr, Key> = FxHashMap::default();
        for (&package, sources) in packages.iter().zip(db.map(&packages, |db, &package| source_key(db, package))) {
            let imported: Vec<_> = imports(db, package).iter().map(|path| (path.as_str(), keys.get(path))).collect();
            keys.insert(package.path(db), Key::of(&(common, sources, imported)));
        }
        Ok(Self { config, go, archives, common, packages, keys, progress })
    }

    /// The object of each package.
    pub fn objects(&self, db: &Database) -> Result<Vec<Arc<[u8]>>, Vec<Diagnostic>> {
        if db.world().options.editable {
            return super::resident::objects(db, self);
        }
        Ok(self.entries(db)?.into_iter().map(|entry| entry.object).collect())
    }

    /// The entry of each package, from the disk cache or into it.
    pub fn entries(&self, db: &Database) -> Result<Vec<Entry>, Vec<Diagnostic>> {
        let cache = &db.world().loader.cache;
        let cached = db.map(&self.packages, |db, package| Entry::load(cache, self.keys[&package.path(db)]));
        let stale: Vec<Package> =
            self.packages.iter().zip(&cached).filter(|it| it.1.is_none()).map(|it| *it.0).collect();
        if !stale.is_empty() {
            cached.iter().flatten().for_each(|entry| entry.summaries.offer(View::new(db, self.config)));
        }
        self.check(db, &stale)?;
        let store = |db: &Database, package: Package, _, entry: Entry| {
            entry.store(cache, self.keys[&package.path(db)]);
            entry
        };
        let mut fresh = self.compile(db, &stale, store)?.into_iter();
        Ok(cached.into_iter().filter_map(|entry| entry.or_else(|| fresh.next())).collect())
    }

    /// Each phase spreads the declarations of all packages over the workers, so one large package holds none up.
    fn decls<'a>(&self, db: &'a Database, packages: &[Package<'a>]) -> Vec<Decl<'a>> {
        let keys = db.map(packages, |db, &package| index(db, package).decls.clone());
        keys.concat().into_iter().map(|key| Decl::new(db, packages[0].config(db), key)).collect()
    }

    /// As with `go build`, a package's errors hide those of its importers, which may only follow from them.
    pub fn check(&self, db: &Database, packages: &[Package]) -> Result<(), Vec<Diagnostic>> {
        self.phase(db, "checking", &self.decls(db, packages), |db, &decl| _ = check(db, decl));
        let mut broken: FxHashSet<Ustr> = FxHashSet::default();
        let mut reported = Vec::new();
        for (package, errors) in packages.iter().zip(db.map(packages, |db, &package| package_errors(db, package))) {
            let follows = imports(db, *package).iter().any(|path| broken.contains(path));
            broken.extend((follows || !errors.is_empty()).then(|| package.path(db)));
            reported.extend(errors.into_iter().filter(|_| !follows));
        }
        if reported.is_empty() { Ok(()) } else { Err(reported) }
    }

    /// Compiles packages that have no errors. `keep` picks what the caller needs of each.
    pub fn compile<T: Send>(
        &self,
        db: &Database,
        packages: &[Package],
        keep: impl Fn(&Database, Package, Contents, Entry) -> T + Sync,
    ) -> Result<Vec<T>, Vec<Diagnostic>> {
        self.phase(db, "compiling", &self.decls(db, packages), |db, &decl| object::warm(db, decl));
        let outcomes = self.phase(db, "writing objects", packages, |db, &package| -> Result<T, Vec<Diagnostic>> {
            let (contents, summaries) = Contents::gather(db, self.go, package)?;
            let entry = Entry { summaries: Arc::new(summaries), object: contents.write(db, package, &self.archives)? };
            (self.progress)(Progress::Compiled(listed(db, package).import_path.clone()));
            Ok(keep(db, package, contents, entry))
        });
        let mut errors: Vec<Diagnostic> =
            outcomes.iter().filter_map(|it| it.as_ref().err()).flatten().cloned().collect();
        diagnostic::sort(&mut errors);
        if errors.is_empty() { Ok(outcomes.into_iter().flatten().collect()) } else { Err(errors) }
    }

    fn phase<I: Sync, T: Send>(
        &self,
        db: &Database,
        name: &str,
        items: &[I],
        work: impl Fn(&Database, &I) -> T + Sync,
    ) -> Vec<T> {
        let finished = AtomicUsize::new(0);
        db.map(items, |db, item| {
            let done = finished.fetch_add(1, Ordering::Relaxed);
            if done.is_multiple_of((items.len() / 100).max(16)) {
                (self.progress)(Progress::At { phase: name.into(), done, total: items.len() });
            }
            work(db, item)
        })
    }
}

/// A digest of all that the package itself brings to its object. It reads the very inputs that are compiled.
#[salsa::tracked(returns(copy))]
pub(super) fn source_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let listed = listed(db, package);
    let mut inputs = [files(db, package), assembly_inputs(db, package)].concat();
    inputs.extend(listed.syso_files.iter().map(|name| file(db, &listed.dir.join(name))));
    // An object in the cache spares its package the checks, so whatever would fail one must change the key.
    inputs.extend(cgo::demanded(db, package));
    let mut matches = Vec::new();
    let mentions_embed = |&file: &_| outline(db, file).directives.iter().any(|directive| directive.verb == "embed");
    if imports(db, package).contains(&"embed".into()) && files(db, package).iter().any(mentions_embed) {
        let variables = index(db, package).decls.iter().filter(|key| key.kind == DeclKind::Var);
        let trees = variables.filter_map(|&key| Some(tree(db, chunk(db, Decl::new(db, package.config(db), key))?)));
        for pattern in trees.flat_map(|tree| &tree.embeds).flat_map(|embed| &embed.patterns) {
            let names = embedded(db, package, pattern.into()).as_ref().ok();
            inputs.extend(names.into_iter().flatten().map(|name| file(db, &listed.dir.join(name))));
            matches.push(names);
        }
    }
    let digests: Vec<Key> = inputs.into_iter().map(|input| file_key(db, input)).collect();
    let version = listed.module.as_ref().map(|module| &module.go_version);
    let names = (package.path(db).as_str(), trimmed_folder(db, package));
    Key::of(&(names, listed.standard, listed.error.is_some(), version, digests, matches))
}

#[salsa::tracked(returns(copy))]
pub(super) fn file_key(db: &dyn Db, file: File) -> Key {
    Key::of(&(file.path(db), file.content(db).as_deref().ok()))
}
