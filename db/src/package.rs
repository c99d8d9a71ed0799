//! A package in one configuration: its files, what its imports mean, and the index of its declarations.

use std::path::Path;
use std::sync::Arc;

use ingot_syntax::DeclKind;
use ingot_types::{DeclKey, FileScope, Import};
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::database::{File, file, loader};
use crate::load::{Listed, pattern_for};
use crate::syntax::{Chunk, Head, grouped_names, heads, preamble};
use crate::unit::{LOOSE, Source};
use crate::{Db, Failure, Result, Setup, cgo};

/// A package that is not compiled as its importers would see it: a program, loose files, or one under test.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    pub source: Source,
    /// Its path in symbols.
    pub path: Ustr,
    pub tests: bool,
    /// The generated package `main` that runs the tests.
    pub main: Option<File>,
}

/// A key, not an input, so that two targets or two clients never invalidate each other.
#[salsa::interned(revisions = usize::MAX)]
pub(crate) struct Config<'db> {
    pub setup: Setup,
    pub subject: Option<Subject>,
}

#[salsa::interned(revisions = usize::MAX)]
pub(crate) struct Package<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    /// As in symbols: `main` for a program.
    #[returns(copy)]
    pub path: Ustr,
}

impl<'db> Package<'db> {
    pub fn sibling(self, db: &'db dyn Db, path: Ustr) -> Self {
        Self::new(db, self.config(db), path)
    }

    pub fn external_tests(self, db: &'db dyn Db) -> Self {
        self.sibling(db, format!("{}_test", self.path(db)).into())
    }

    pub fn is_subject(self, db: &'db dyn Db) -> bool {
        let path = self.path(db);
        let subject = self.config(db).subject(db).as_ref();
        subject.is_some_and(|subject| path == "main" || path == subject.path || subject.is_external_tests(path))
    }
}

impl Subject {
    fn is_external_tests(&self, path: Ustr) -> bool {
        self.tests && path.strip_suffix("_test") == Some(&self.path)
    }
}

/// The package's description, whose `go_files` are all that this configuration compiles. No file is read.
#[salsa::tracked(returns(deref))]
pub(crate) fn listed<'db>(db: &'db dyn Db, package: Package<'db>) -> Arc<Listed> {
    let (config, path) = (package.config(db), package.path(db));
    let Some(subject) = config.subject(db).as_ref().filter(|_| package.is_subject(db)) else {
        return loader(db).find(config.setup(db), &path);
    };
    let mut own = Arc::unwrap_or_clone(subject.source.listed(db, config.setup(db)));
    if let (Source::Listed(path), true) = (&subject.source, subject.tests && !own.standard) {
        own.import_map.extend(loader(db).import_map(config.setup(db), &[pattern_for(path)]));
    }
    if path != subject.path {
        let (name, go_files) = match subject.main {
            Some(main) if path == "main" => ("main".into(), vec![main.path(db).into()]),
            _ => (format!("{}_test", own.name), own.x_test_go_files),
        };
        let Listed { dir, module, standard, import_map, .. } = own;
        return Arc::new(Listed {
            import_path: path.to_string(),
            name,
            go_files,
            dir,
            module,
            standard,
            import_map,
            ..Listed::default()
        });
    }
    if subject.tests {
        own.go_files.append(&mut own.test_go_files);
    }
    Arc::new(own)
}

#[salsa::tracked(returns(deref))]
pub(crate) fn files<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<File> {
    let listed = listed(db, package);
    // The checker has `unsafe` built in; its file is only documentation.
    let names = listed.go_files.iter().filter(|_| package.path(db) != "unsafe");
    names.map(|name| file(db, &listed.dir.join(name))).collect()
}

/// The package that `written` means in an import of `importer`, and the name in its package clause.
#[salsa::tracked]
pub(crate) fn resolve_import<'db>(db: &'db dyn Db, importer: Package<'db>, written: Ustr) -> Result<(Ustr, Ustr)> {
    if written == "C" {
        return Err(cgo::lacking("this file"));
    }
    let config = importer.config(db);
    let from = listed(db, importer);
    let subject = config.subject(db).as_ref();
    let is_generated = subject.is_some_and(|subject| subject.main.is_some()) && importer.path(db) == "main";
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
        Some(_) if found.go_files.is_empty() && !cgo::files(db, imported).is_empty() => {
            Err(cgo::lacking(&format!("package {written}")))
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

/// What stands for the package's folder in an executable under `-trimpath`. `None` without that flag.
pub(crate) fn trimmed_folder(db: &dyn Db, package: Package) -> Option<String> {
    db.world().loader.toolchain().ok().flatten().filter(|go| go.settings.trims_paths())?;
    let listed = listed(db, package);
    let path = match package.config(db).subject(db).as_ref().filter(|_| package.is_subject(db)) {
        Some(Subject { source: Source::Listed(path), .. }) => path,
        Some(_) => ".",
        None => &listed.import_path,
    };
    Some(match listed.module.as_ref().filter(|module| !module.version.is_empty()) {
        Some(module) => format!("{}@{}{}", module.path, module.version, path.strip_prefix(&module.path).unwrap_or("")),
        None => path.into(),
    })
}

/// Re-runs when the file's imports or `//go:build` line change.
#[salsa::tracked]
pub(crate) fn file_scope<'db>(db: &'db dyn Db, package: Package<'db>, file: File) -> Arc<FileScope> {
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
    let version = FileScope::language_version(module, preamble.build_version);
    Arc::new(FileScope { imports: preamble.imports.iter().map(import).collect(), version })
}

/// The packages that this one imports, by path, without `unsafe` and those that cannot be found.
#[salsa::tracked(returns(deref))]
pub(crate) fn imports<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<Ustr> {
    let listed = listed(db, package);
    // A listing spares reading the files, but knows nothing of tests, loose files or unsaved text.
    let is_listed =
        listed.standard && !package.is_subject(db) && !db.world().options.editable && !listed.imports.is_empty();
    let mut paths: Vec<Ustr> = if is_listed {
        listed.imports.iter().map(|path| path.as_str().into()).collect()
    } else {
        let scopes = files(db, package).iter().map(|&file| file_scope(db, package, file));
        scopes.flat_map(|scope| scope.imports.iter().filter_map(|import| import.package)).collect()
    };
    paths.retain(|path| *path != "unsafe");
    paths.sort_unstable();
    paths.dedup();
    paths
}

/// All of a package's declarations. Read it through the queries for one name, or an edit reruns the reader.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Index {
    /// In source order.
    pub decls: Vec<DeclKey>,
    /// Where each file's declarations start in `decls`, and one more entry for the end.
    starts: Vec<usize>,
    pub homes: FxHashMap<DeclKey, (File, Head)>,
    pub scope: FxHashMap<Ustr, DeclKey>,
    /// By the receiver's name.
    pub methods: FxHashMap<Ustr, Vec<DeclKey>>,
}

impl Index {
    /// The declarations of the package's file with this number.
    pub fn in_file(&self, number: usize) -> &[DeclKey] {
        &self.decls[self.starts[number]..self.starts[number + 1]]
    }
}

/// Re-runs when a name is added, removed or moved. It parses only groups, whose outline does not show all names.
#[salsa::tracked]
pub(crate) fn index<'db>(db: &'db dyn Db, package: Package<'db>) -> Index {
    let mut index = Index { starts: vec![0], ..Index::default() };
    let mut repeats: FxHashMap<DeclKey, u32> = FxHashMap::default();
    let path = package.path(db);
    for &file in files(db, package) {
        for &(head, grouped) in &heads(db, file).list {
            let mut key =
                DeclKey { package: path, kind: head.kind, receiver: head.receiver, name: head.name, ordinal: 0 };
            if index.homes.contains_key(&key) {
                key.ordinal = *repeats.entry(key).and_modify(|count| *count += 1).or_insert(1);
            }
            index.decls.push(key);
            index.homes.insert(key, (file, head));
            if let (DeclKind::Method, Some(receiver)) = (key.kind, key.receiver) {
                index.methods.entry(receiver).or_default().push(key);
            } else if key.is_in_scope() {
                let names = if grouped { grouped_names(db, Chunk::new(db, file, head)) } else { &[head.name][..] };
                for &name in names.iter().filter(|name| **name != "_") {
                    index.scope.entry(name).or_insert(key);
                }
            }
        }
        index.starts.push(index.decls.len());
    }
    index
}
