//! The build driver: from a package to an executable on Go's real runtime.
//!
//! gc builds `runtime` and its imports. Every other package becomes one object, kept in the disk cache under a key
//! of all that it was made from. Only packages that the cache lacks are checked and compiled; the others are read
//! as far as their importers' types and inlining need.

mod assemble;
mod executable;
mod gc;
mod link;
mod object;
mod test_main;

use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_syntax::DeclKind;
use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;
use ustr::Ustr;

pub(crate) use assemble::symbol_abis;
pub use executable::Executable;
pub(crate) use gc::gc_packages;

use crate::cache::Key;
use crate::database::{file, generated_file};
use crate::embed::embedded;
use crate::errors::package_errors;
use crate::load::{Stamp, Toolchain};
use crate::package::{Config, Package, Subject, files, imports, index, listed};
use crate::pipeline::StoredSummaries;
use crate::syntax::{heads, outline, tree};
use crate::types::{Decl, View, check, chunk};
use crate::{Database, Db, Diagnostic, Failure, Result, Unit, diagnostic};

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Phase {
        name: &'static str,
        steps: usize,
    },
    Step,
    /// This package was not in the cache.
    Compiled(&'a str),
}

type Reporter<'a> = &'a (dyn Fn(Progress) + Sync);

struct Compiled<'db> {
    package: Package<'db>,
    key: Key,
    object: Vec<u8>,
}

impl From<Failure> for Vec<Diagnostic> {
    fn from(failure: Failure) -> Self {
        vec![failure.into()]
    }
}

impl Database {
    pub fn is_program(&self, unit: &Unit) -> bool {
        unit.listed(self).name == "main"
    }

    pub fn has_tests(&self, unit: &Unit) -> bool {
        unit.has_tests(self)
    }

    /// Where the unit's files are, and its tests run.
    pub fn folder(&self, unit: &Unit) -> PathBuf {
        unit.listed(self).dir.clone()
    }

    /// As `go tool NAME`, for the machine that ingot runs on.
    pub fn go_tool(&self, name: &str) -> Result<Command> {
        Ok(self.go()?.host_tool(name))
    }

    fn go(&self) -> Result<&Toolchain> {
        let missing = || {
            Failure::setup(
                "a build needs the runtime and the linker of Go 1.26: install it from go.dev/dl, and put `go` on PATH",
            )
        };
        self.world().loader.toolchain()?.ok_or_else(missing)
    }

    /// Compiles the units and all that they import into the disk cache. Gives their errors.
    pub fn compile(&self, units: &[Unit], progress: Reporter) -> Vec<Diagnostic> {
        let mut groups: Vec<Vec<Package>> = Vec::new();
        for package in units.iter().map(|unit| unit.package(self)) {
            match groups.iter_mut().find(|group| group[0].config(self) == package.config(self)) {
                Some(group) => group.push(package),
                None => groups.push(vec![package]),
            }
        }
        let mut errors =
            groups.iter().filter_map(|roots| self.objects(roots, progress).err()).collect::<Vec<_>>().concat();
        diagnostic::sort(&mut errors);
        errors
    }

    /// Builds the unit's program, or that of its tests if it has them with it.
    pub fn link(&self, unit: &Unit, linker_flags: &str, progress: Reporter) -> Result<Executable, Vec<Diagnostic>> {
        let go = self.go()?;
        if !unit.tests && !self.is_program(unit) {
            let errors = self.check(std::slice::from_ref(unit));
            let not_main = Failure::setup(format!("{} is not a main package", unit.import_path()));
            return Err(if errors.is_empty() { not_main.into() } else { errors });
        }
        let main = if unit.tests { self.test_program(unit)? } else { unit.package(self) };
        let (archives, objects) = self.objects(&[main], progress)?;
        progress(Progress::Phase { name: "linking", steps: 1 });
        Ok(link::Link { db: self, go, unit, archives: &archives, objects: &objects, flags: linker_flags }.run()?)
    }

    fn test_program(&self, unit: &Unit) -> Result<Package<'_>, Vec<Diagnostic>> {
        let tested = unit.package(self);
        if gc_packages(self, tested.config(self)).contains(&tested.path(self)) {
            let listed = unit.listed(self);
            let mut declared =
                listed.test_go_files.iter().flat_map(|name| &heads(self, file(self, &listed.dir.join(name))).list);
            if declared.any(|(head, _)| head.kind != DeclKind::Const) {
                let path = unit.import_path();
                return Err(Failure::ingot(format!(
                    "gc builds {path}, so ingot cannot add its internal tests: use `go test`"
                ))
                .into());
            }
        }
        let text = test_main::generate(self, unit)?;
        let main = generated_file(self, format!("/ingot-tests/{}/_testmain.go", Key::of(&text)).as_ref(), &text);
        let subject =
            Subject { source: unit.source.clone(), path: unit.import_path().into(), tests: true, main: Some(main) };
        Ok(Package::new(self, Config::new(self, unit.setup.clone(), Some(subject)), Ustr::from("main")))
    }

    /// The objects of `roots`, which share a configuration, and of their imports, each after its own imports.
    fn objects<'db>(
        &'db self,
        roots: &[Package<'db>],
        progress: Reporter,
    ) -> Result<(gc::Archives, Vec<Compiled<'db>>), Vec<Diagnostic>> {
        let (go, view, cache) = (self.go()?, View::new(self, roots[0].config(self)), &self.world().loader.cache);
        let (archives, gc_key) = gc::archives(self, go, view.config)?;
        let ingot = std::env::current_exe().map(|path| Stamp::of(&path)).ok();
        let common =
            Key::of(&(ingot, self.world().options.verify, go.identity, gc_key, view.config.setup(self).target));

        let is_ours = |path: &Ustr| !gc_packages(self, view.config).contains(path);
        let roots: Vec<Package> = roots.iter().copied().filter(|root| is_ours(&root.path(self))).collect();
        let packages =
            import_order(self, &roots, |package| imports(self, package).iter().copied().filter(is_ours).collect());
        let mut keys: FxHashMap<Ustr, Key> = FxHashMap::default();
        for (&package, sources) in packages.iter().zip(self.map(&packages, |db, &package| source_key(db, package))) {
            let imported: Vec<_> = imports(self, package).iter().map(|path| (path.as_str(), keys.get(path))).collect();
            keys.insert(package.path(self), Key::of(&(common, sources, imported)));
        }

        let entries = self.map(&packages, |db, package| cache.get(keys[&package.path(db)]).and_then(unpack));
        let stale: Vec<Package> =
            packages.iter().zip(&entries).filter(|(_, entry)| entry.is_none()).map(|(&it, _)| it).collect();
        let offer = |(summaries, object): (StoredSummaries, _)| {
            summaries.offer(view);
            object
        };
        let cached: Vec<Option<Vec<u8>>> = entries.into_iter().map(|entry| entry.map(offer)).collect();
        let mut fresh = self.make_objects(&stale, &archives, &keys, progress)?.into_iter();
        let compiled = packages.into_iter().zip(cached).map(|(package, object)| Compiled {
            package,
            key: keys[&package.path(self)],
            object: object.or_else(|| fresh.next()).expect("each package is cached or fresh"),
        });
        Ok((archives, compiled.collect()))
    }

    /// Each phase spreads the declarations of all packages over the workers, so one large package holds none up.
    fn make_objects(
        &self,
        packages: &[Package],
        archives: &gc::Archives,
        keys: &FxHashMap<Ustr, Key>,
        progress: Reporter,
    ) -> Result<Vec<Vec<u8>>, Vec<Diagnostic>> {
        let decls_of = |db: &Database, package: Package| index(db, package).decls.clone();
        let keys_by_package = self.map(packages, |db, &package| decls_of(db, package));
        let decls: Vec<Decl> =
            keys_by_package.concat().into_iter().map(|key| Decl::new(self, packages[0].config(self), key)).collect();
        self.phase("checking", &decls, progress, |db, &decl| _ = check(db, decl));
        let errors = self.map(packages, |db, &package| package_errors(db, package));
        // As with `go build`, a package's errors hide those of its importers, which may only follow from them.
        let mut broken: FxHashSet<Ustr> = FxHashSet::default();
        let mut reported = Vec::new();
        for (package, errors) in packages.iter().zip(errors) {
            let follows = imports(self, *package).iter().any(|path| broken.contains(path));
            broken.extend((follows || !errors.is_empty()).then(|| package.path(self)));
            reported.extend(errors.into_iter().filter(|_| !follows));
        }
        if !reported.is_empty() {
            return Err(reported);
        }

        self.phase("compiling", &decls, progress, |db, &decl| object::warm(db, decl));
        let go = self.go()?;
        let objects = self.phase("writing objects", packages, progress, |db, &package| {
            let (summaries, object) = object::write(db, go, package, archives)?;
            db.world().loader.cache.put(keys[&package.path(db)], &pack(&summaries, &object));
            progress(Progress::Compiled(&listed(db, package).import_path));
            Ok(object)
        });
        let mut errors: Vec<Diagnostic> =
            objects.iter().filter_map(|object: &Result<_, Vec<_>>| object.as_ref().err()).flatten().cloned().collect();
        diagnostic::sort(&mut errors);
        if errors.is_empty() { Ok(objects.into_iter().flatten().collect()) } else { Err(errors) }
    }

    fn phase<I: Sync, T: Send>(
        &self,
        name: &'static str,
        items: &[I],
        progress: Reporter,
        work: impl Fn(&Database, &I) -> T + Sync,
    ) -> Vec<T> {
        progress(Progress::Phase { name, steps: items.len() });
        self.map(items, |db, item| {
            let result = work(db, item);
            progress(Progress::Step);
            result
        })
    }
}

/// A cache entry: the summaries, then the object.
fn pack(summaries: &StoredSummaries, object: &[u8]) -> Vec<u8> {
    [&postcard::to_stdvec(summaries).expect("numbers and lists always serialize"), object].concat()
}

fn unpack(mut entry: Vec<u8>) -> Option<(StoredSummaries, Vec<u8>)> {
    let (summaries, object) = postcard::take_from_bytes(&entry).ok()?;
    entry.drain(..entry.len() - object.len());
    Some((summaries, entry))
}

/// A digest of all that the package itself brings to its object. It reads the very inputs that are compiled.
fn source_key(db: &dyn Db, package: Package) -> Key {
    let listed = listed(db, package);
    let others = listed.s_files.iter().chain(&listed.h_files).chain(&listed.syso_files);
    let mut inputs: Vec<_> =
        files(db, package).iter().copied().chain(others.map(|name| file(db, &listed.dir.join(name)))).collect();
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
    let contents: Vec<_> = inputs.iter().map(|input| (input.path(db), input.content(db).as_deref().ok())).collect();
    let version = listed.module.as_ref().map(|module| &module.go_version);
    Key::of(&(package.path(db).as_str(), listed.standard, listed.error.is_some(), version, contents, matches))
}

/// `roots` and all that they import, each after its imports, unless they form a cycle.
pub(crate) fn import_order<'db>(
    db: &'db dyn Db,
    roots: &[Package<'db>],
    imports: impl Fn(Package<'db>) -> Vec<Ustr>,
) -> Vec<Package<'db>> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending: Vec<(Package, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((package, is_expanded)) = pending.pop() {
        if is_expanded {
            order.push(package);
        } else if seen.insert(package) {
            pending.push((package, true));
            pending.extend(imports(package).into_iter().rev().map(|path| (package.sibling(db, path), false)));
        }
    }
    order
}

fn scratch_folder() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("ingot-").tempdir();
    folder.map_err(|error| Failure::io("make a folder in", &std::env::temp_dir(), &error))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| Failure::io("write", path, &error))
}
