//! The packages of one build, and the keys under which the disk cache may have their objects.

use ingot_queries::gc_packages::gc_packages;
use ingot_queries::imports::{import_order, imports};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Config, Package, Subject, listed};
use ingot_queries::rules::rules_digest;
use ingot_queries::source_key::{scopes_key, source_key};
use ingot_toolchain::{Key, Result, Setup, Toolchain, own_identity};
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::gc::{Archives, archives};
use crate::progress::{Progress, Reporter};

pub(crate) struct Plan<'db> {
    setup: &'db Setup,
    subject: &'db Option<Subject>,
    pub go: &'db Toolchain,
    pub archives: Archives,
    /// A digest of ingot, Go and the target.
    common: Key,
    /// Those that ingot compiles, each after its own imports.
    pub packages: Vec<Package<'db>>,
    /// Of a package's sources, and of those of all that it imports.
    pub keys: FxHashMap<Ustr, Key>,
    /// The packages that people edit, and those that import one. The others are libraries.
    edited: FxHashSet<Ustr>,
    pub progress: Reporter<'db>,
}

impl<'db> Plan<'db> {
    /// For `roots`, which share a configuration, and all that they import.
    pub(crate) fn new(db: &'db dyn Db, roots: &[Package<'db>], progress: Reporter<'db>) -> Result<Self> {
        let (go, config) = (db.world().loader.required_toolchain()?, roots[0].config(db));
        let (setup, subject) = (config.setup(db), config.subject(db));
        setup.target.require_linux()?;
        progress(Progress::At { phase: "preparing the runtime".into(), done: 0, total: 1 });
        let (archives, gc_key) = archives(db, go, config)?;
        let verify = db.world().options.verify;
        let common = Key::of(&(own_identity(), rules_digest(db), verify, go.identity, gc_key, setup.target));

        let by_gc = gc_packages(db, config);
        let is_ours = |path: &Ustr| by_gc.binary_search(path).is_err();
        let roots: Vec<Package> = roots.iter().copied().filter(|root| is_ours(&root.path(db))).collect();
        let packages = import_order(db, &roots, |it| imports(db, it).iter().copied().filter(is_ours).collect());
        let (mut keys, mut edited) = (FxHashMap::<Ustr, Key>::default(), FxHashSet::default());
        for (&package, sources) in packages.iter().zip(db.map(&packages, |db, &package| source_key(db, package))) {
            let imports = imports(db, package);
            let imported: Vec<_> = imports.iter().map(|path| (path.as_str(), keys.get(path))).collect();
            keys.insert(package.path(db), Key::of(&(common, sources, imported)));
            let is_library = package.config(db).subject(db).is_none() && go.owns(&listed(db, package).dir);
            if !is_library || imports.iter().any(|path| edited.contains(path)) {
                edited.insert(package.path(db));
            }
        }
        Ok(Self { setup, subject, go, archives, common, packages, keys, edited, progress })
    }

    /// The package at `path`, in the plan's own database or in another.
    pub(crate) fn package_in<'a>(&self, db: &'a dyn Db, path: Ustr) -> Package<'a> {
        Config::new(db, self.setup.clone(), self.subject.clone()).package(db, path)
    }

    pub(crate) fn is_library(&self, path: Ustr) -> bool {
        !self.edited.contains(&path)
    }

    /// A key of the package's own sources alone. `None` if it imports only libraries, so that its key says as much.
    pub(crate) fn own_key(&self, db: &dyn Db, package: Package) -> Option<Key> {
        let has_edited_imports = imports(db, package).iter().any(|path| self.edited.contains(path));
        has_edited_imports.then(|| Key::of(&("own", self.common, source_key(db, package), scopes_key(db, package))))
    }
}
