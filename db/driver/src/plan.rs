//! The packages of one build, and the keys under which the disk cache may have their code.

use std::sync::Arc;

use ingot_queries::cover::covered;
use ingot_queries::gc_packages::gc_packages;
use ingot_queries::imports::{import_order, imports};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Config, Package, Subject, listed};
use ingot_queries::pipeline::profile::profile;
use ingot_queries::rules::rules_digest;
use ingot_queries::source_key::source_key;
use ingot_queries::treatment::treatment;
use ingot_toolchain::Recipe;
use ingot_toolchain::{Key, Result, Setup, Toolchain};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::gc::{Runtime, Runtimes};
use crate::progress::Reporter;

pub(crate) struct Plan<'db> {
    /// Of the database that the plan is for.
    world: u64,
    pub setup: &'db Setup,
    recipe: &'db Arc<Recipe>,
    subject: &'db Option<Subject>,
    pub go: &'db Toolchain,
    pub runtime: Arc<Runtime>,
    /// A digest of ingot, Go and the target.
    common: Key,
    /// Those that ingot compiles, each after its own imports.
    pub packages: Vec<Package<'db>>,
    paths: Vec<Ustr>,
    by_path: FxHashMap<Ustr, Package<'db>>,
    /// Of a package's sources, and of those of all that it imports.
    pub keys: FxHashMap<Ustr, Key>,
    /// The packages that people edit, and those that import one. The others are libraries.
    edited: FxHashSet<Ustr>,
    pub progress: Reporter<'db>,
}

impl<'db> Plan<'db> {
    /// For `roots` and all that they import, as the configuration of the last sees them.
    pub(crate) fn new(
        db: &'db dyn Db,
        roots: &[Package<'db>],
        runtimes: &Runtimes,
        progress: Reporter<'db>,
    ) -> Result<Self> {
        let (go, config) = (db.world().loader.required_toolchain()?, roots[roots.len() - 1].config(db));
        let (setup, recipe, subject) = (config.setup(db), config.recipe(db), config.subject(db));
        setup.target.require_linux()?;
        recipe.profile.iter().try_for_each(|file| profile(db, file).map(drop))?;
        let runtime = runtimes.get(db, go, config, progress)?;
        let verify = db.world().options.verify;
        let common = Key::of(&(
            db.world().loader.cache.compiler_identity(),
            rules_digest(db),
            verify,
            go.code_identity,
            runtime.key,
            setup.target,
        ));

        let by_gc = gc_packages(db, config);
        let is_ours = |path: &Ustr| by_gc.binary_search(path).is_err();
        let roots: Vec<Package> = roots.iter().copied().filter(|root| is_ours(&root.path(db))).collect();
        let packages = import_order(db, &roots, |it| imports(db, it).iter().copied().filter(is_ours).collect());
        let (mut keys, mut edited) = (FxHashMap::<Ustr, Key>::default(), FxHashSet::default());
        for (&package, sources) in packages.iter().zip(db.map(&packages, |db, &package| source_key(db, package))) {
            if recipe.cover.is_some() {
                covered(db, package).as_ref().map_err(Clone::clone)?;
            }
            let imports = imports(db, package);
            let imported: Vec<_> = imports.iter().map(|path| (path.as_str(), keys.get(path))).collect();
            let is_library = package.config(db).subject(db).is_none()
                && go.owns(&listed(db, package).dir)
                && !imports.iter().any(|path| edited.contains(path));
            keys.insert(package.path(db), Key::of(&(common, sources, imported, is_library, treatment(db, package))));
            edited.extend((!is_library).then(|| package.path(db)));
        }
        let paths: Vec<Ustr> = packages.iter().map(|package| package.path(db)).collect();
        let by_path = paths.iter().copied().zip(packages.iter().copied()).collect();
        let world = db.world().serial;
        Ok(Self {
            world,
            setup,
            recipe,
            subject,
            go,
            runtime,
            common,
            packages,
            paths,
            by_path,
            keys,
            edited,
            progress,
        })
    }

    /// A digest of all the code that its program has.
    pub(crate) fn program_key(&self) -> Key {
        let roots = ["main", ingot_abi::runtime::PACKAGE, ingot_abi::cgo::SUPPORT, ingot_abi::race::PACKAGE];
        Key::of(&roots.map(|path| self.keys.get(&path.into())))
    }

    /// In the plan's own database.
    pub(crate) fn package(&self, path: Ustr) -> Option<Package<'db>> {
        self.by_path.get(&path).copied()
    }

    /// The package at `path`, in the plan's own database or in another.
    pub(crate) fn package_in<'a>(&self, db: &'a dyn Db, path: Ustr) -> Package<'a>
    where
        'db: 'a,
    {
        let own = self.package(path).filter(|_| db.world().serial == self.world);
        own.unwrap_or_else(|| {
            Config::new(db, self.setup.clone(), self.recipe.clone(), self.subject.clone()).package(db, path)
        })
    }

    /// gc's count as libraries too.
    pub(crate) fn is_library(&self, path: Ustr) -> bool {
        !self.edited.contains(&path)
    }

    /// Those that ingot compiles, each after its imports.
    pub(crate) fn libraries(&self) -> impl Iterator<Item = Ustr> {
        self.paths.iter().copied().filter(|&path| self.is_library(path))
    }

    /// Each after its imports.
    pub(crate) fn edited(&self) -> impl Iterator<Item = Ustr> {
        self.paths.iter().copied().filter(|&path| !self.is_library(path))
    }

    /// A key that the package keeps through all edits.
    pub(crate) fn lineage(&self, db: &dyn Db, package: Package) -> Key {
        let plain = self.plain_lineage(db, package);
        package.config(db).subject(db).as_ref().map_or(plain, |it| Key::of(&(plain, &it.source, it.tests)))
    }

    /// That of the package as its importers see it.
    pub(crate) fn plain_lineage(&self, db: &dyn Db, package: Package) -> Key {
        Key::of(&(
            "lineage",
            self.common,
            package.path(db).as_str(),
            &listed(db, package).dir,
            &self.setup.tags,
            self.recipe,
        ))
    }
}
