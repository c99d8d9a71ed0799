//! What a package's imports mean, and the graph that they make.

use std::path::Path;
use std::sync::Arc;

use ingot_toolchain::{Failure, Listed, Result};
use ingot_types::{FileScope, Import};
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::cgo;
use crate::inputs::{Db, File};
use crate::package::{Config, Package, Subject, files, listed};
use crate::source::{LOOSE, Source, is_test_file};
use crate::syntax::preamble;

impl<'db> Config<'db> {
    /// The package at `path`. Its own configuration is the plain one, unless the subject changes it.
    pub fn package(self, db: &'db dyn Db, path: Ustr) -> Package<'db> {
        Package::new(db, self.narrowed(db, path), path)
    }

    pub fn narrowed(self, db: &'db dyn Db, path: Ustr) -> Self {
        if self.subject(db).is_none() { self } else { narrowest_config(db, Package::new(db, self, path)) }
    }
}

impl<'db> Package<'db> {
    pub fn sibling(self, db: &'db dyn Db, path: Ustr) -> Self {
        self.config(db).package(db, path)
    }
}

/// Tests change only the package that they are in, and those that import it on the way to its external tests.
/// All other packages are shared by every program and every test binary.
#[salsa::tracked(returns(copy), cycle_result = |db, _, package: Package<'db>| package.config(db))]
fn narrowest_config<'db>(db: &'db dyn Db, package: Package<'db>) -> Config<'db> {
    let (config, path) = (package.config(db), package.path(db));
    let (plain, Some(subject)) = (config.plain(db), config.subject(db)) else { return config };
    let is_listed = matches!(subject.source, Source::Listed(_));
    let tested = listed(db, Package::new(db, config, subject.path));
    let is_covered_alone = config.recipe(db).cover.as_ref().is_some_and(|cover| cover.packages.is_none());
    let is_altered = is_covered_alone || tested.go_files.iter().any(|name| is_test_file(name));
    let is_changed = if package.is_subject(db) {
        let is_as_imported = subject.has_main && is_listed && !is_altered && tested.name != "main";
        path != subject.path || !is_as_imported
    } else {
        let shared = Package::new(db, plain, path);
        let leads_to_tests = |&import: &Ustr| import == subject.path || config.narrowed(db, import) == config;
        is_listed
            && is_altered
            && (tested.standard || !listed(db, shared).standard)
            && imports(db, shared).iter().any(leads_to_tests)
    };
    if is_changed { config } else { plain }
}

/// The package that `written` means in an import of `importer`, and the name in its package clause.
#[salsa::tracked]
pub fn resolve_import<'db>(db: &'db dyn Db, importer: Package<'db>, written: Ustr) -> Result<(Ustr, Ustr)> {
    if written == ingot_abi::cgo::IMPORT {
        let refusal = || match cgo::is_on(db, importer.config(db).setup(db).target) {
            true => {
                Failure::code("\"C\" cannot be imported here: `go` does not count this among the files that use cgo")
            }
            false => cgo::off::needed_by("this file"),
        };
        return cgo::declarations(db, importer).map(|_| (written, written)).ok_or_else(refusal);
    }
    let config = importer.config(db);
    let from = listed(db, importer);
    let subject = config.subject(db).as_ref();
    let is_generated = subject.is_some_and(|subject| subject.has_main) && importer.path(db) == "main";
    let mut path = vendored(from, written);
    match subject {
        Some(Subject { source: Source::Listed(own), path: renamed, .. }) if path == *own => path = *renamed,
        _ if path == "main" || path == LOOSE && !is_generated => {
            return Err(Failure::code(format!(
                "cannot import {written:?}: no package can have that path",
                written = written.as_str()
            )));
        }
        _ => {}
    }
    let imported = importer.sibling(db, path);
    let found = listed(db, imported);
    let refuse = |reason: &str| Err(Failure::code(format!("cannot import {:?}: {reason}", written.as_str())));
    match &found.error {
        Some(_) if found.go_files.is_empty() && !cgo::off::files(db, imported).is_empty() => {
            Err(cgo::off::needed_by(&format!("package {written}")))
        }
        Some(error) if found.name.is_empty() => refuse(&error.err.split_whitespace().collect::<Vec<_>>().join(" ")),
        _ if found.name == "main" && !imported.is_subject(db) => refuse("it is a program, not a package"),
        _ if !is_generated && !may_import(db, from, found) => refuse("it is internal to another tree of packages"),
        _ => Ok((path, found.name.as_str().into())),
    }
}

/// The standard library keeps its own copies of other modules' packages.
fn vendored(from: &Listed, written: Ustr) -> Ustr {
    let is_foreign = written.split('/').next().is_some_and(|host| host.contains('.'));
    match from.import_map.get(written.as_str()) {
        Some(path) => path.as_str().into(),
        None if from.standard && is_foreign && from.import_path.starts_with("cmd/") => {
            format!("cmd/vendor/{written}").into()
        }
        None if from.standard && is_foreign => format!("vendor/{written}").into(),
        None => written,
    }
}

/// Go's rule for `internal` folders. Files in Go's own tree, such as its tests, may import anything.
fn may_import(db: &dyn Db, from: &Listed, imported: &Listed) -> bool {
    let path = format!("/{}/", imported.import_path);
    let Some(at) = path.rfind("/internal/") else { return true };
    let depth = path[at + 1..].matches('/').count();
    let parent = path[..at].trim_start_matches('/');
    let go = db.world().loader.toolchain().ok().flatten();
    go.is_some_and(|go| from.dir.starts_with(go.root()))
        || imported.dir.ancestors().nth(depth).is_some_and(|folder| from.dir.starts_with(folder))
        || !imported.standard && Path::new(from.import_path.trim_end_matches("_test")).starts_with(parent)
}

/// Re-runs when the file's imports or `//go:build` line change.
#[salsa::tracked]
pub fn file_scope<'db>(db: &'db dyn Db, package: Package<'db>, file: File) -> Arc<FileScope> {
    let preamble = preamble(db, file);
    let import = |&(name, written): &(Option<Ustr>, Ustr)| match *resolve_import(db, package, written) {
        Ok((path, declared)) => Import { name: name.unwrap_or(declared), package: Some(path) },
        Err(_) => Import {
            name: name.unwrap_or_else(|| written.rsplit('/').next().unwrap_or_default().into()),
            package: None,
        },
    };
    // A go.mod without a `go` line means Go 1.16.
    let minor =
        |version: &str| version.split(['.', 'r', 'b']).nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(16);
    let module = listed(db, package).module.as_ref().map(|module| minor(&module.go_version));
    let version =
        FileScope::language_version(module.or(Some(db.world().loader.newest_version())), preamble.build_version);
    Arc::new(FileScope { imports: preamble.imports.iter().map(import).collect(), version })
}

/// The packages that this one imports, by path, without `unsafe`, `C` and those that cannot be found.
#[salsa::tracked(returns(deref))]
pub fn imports<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<Ustr> {
    let listed = listed(db, package);
    // A listing spares reading the files, but knows nothing of tests, loose files or unsaved text.
    let is_listed = listed.standard
        && !package.is_subject(db)
        && crate::cover::mode_of(db, package).is_none()
        && !db.world().options.editable
        && !listed.imports.is_empty();
    let mut paths: Vec<Ustr> = if is_listed {
        listed.imports.iter().map(|path| path.as_str().into()).collect()
    } else {
        let scopes = files(db, package).iter().map(|&file| file_scope(db, package, file));
        scopes.flat_map(|scope| scope.imports.iter().filter_map(|import| import.package)).collect()
    };
    paths.retain(|path| *path != "unsafe" && *path != ingot_abi::cgo::IMPORT);
    paths.sort_unstable();
    paths.dedup();
    paths
}

/// `roots` and all that they import, each after its imports, unless they form a cycle.
pub fn import_order<'db>(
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

/// Whether its imports lead into a cycle. One answer for each package keeps the search linear.
#[salsa::tracked(returns(copy), cycle_result = |_, _, _| true)]
fn reaches_cycle<'db>(db: &'db dyn Db, package: Package<'db>) -> bool {
    let is_standard = listed(db, package).standard;
    let imported = imports(db, package).iter().map(|&path| package.sibling(db, path));
    imported.filter(|&it| is_standard || !listed(db, it).standard).any(|it| reaches_cycle(db, it))
}

/// An error if `imported` leads back to `package`.
pub fn refuse_cycle(db: &dyn Db, package: Package, imported: Ustr) -> Result<()> {
    if !reaches_cycle(db, package) {
        return Ok(());
    }
    let is_standard = listed(db, package).standard;
    let mut seen = FxHashSet::default();
    let mut trail: Vec<Ustr> = vec![package.path(db)];
    let mut pending = vec![(imported, 1)];
    while let Some((path, depth)) = pending.pop() {
        trail.truncate(depth);
        trail.push(path);
        if path == trail[0] {
            let names: Vec<&str> = trail.iter().map(Ustr::as_str).collect();
            return Err(Failure::code(format!("import cycle: {}", names.join(" imports "))));
        }
        let next = package.sibling(db, path);
        // The standard library imports nothing else.
        if seen.insert(path) && (is_standard || !listed(db, next).standard) {
            pending.extend(imports(db, next).iter().map(|&path| (path, depth + 1)));
        }
    }
    Ok(())
}
