//! A package in one configuration, and its files.

use std::sync::Arc;

use ingot_toolchain::{Diagnostic, Key, Listed, Recipe, Result, Setup, pattern_for};
use ustr::Ustr;

use crate::cover::covered;
use crate::inputs::{Db, File, file, generated_file, loader};
use crate::source::{Source, is_test_file};
use crate::test_main::write_test_main;

/// A package that is not compiled as its importers would see it: a program, loose files, or one under test.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub source: Source,
    /// Its path in symbols.
    pub path: Ustr,
    pub tests: bool,
    /// `main` is the generated package that runs the tests.
    pub has_main: bool,
}

/// A key, not an input, so that two targets or two clients never invalidate each other.
#[salsa::interned(revisions = usize::MAX)]
pub struct Config<'db> {
    pub setup: Setup,
    pub recipe: Arc<Recipe>,
    pub subject: Option<Subject>,
}

#[salsa::interned(revisions = usize::MAX)]
pub struct Package<'db> {
    #[returns(copy)]
    pub config: Config<'db>,
    /// As in symbols: `main` for a program.
    #[returns(copy)]
    pub path: Ustr,
}

impl<'db> Config<'db> {
    /// The same with no subject.
    pub fn plain(self, db: &'db dyn Db) -> Self {
        Self::new(db, self.setup(db).clone(), self.recipe(db).clone(), None)
    }
}

impl<'db> Package<'db> {
    pub fn external_tests(self, db: &'db dyn Db) -> Self {
        Self::new(db, self.config(db), Ustr::from(&format!("{}_test", self.path(db))))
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
pub fn listed<'db>(db: &'db dyn Db, package: Package<'db>) -> Arc<Listed> {
    let (config, path) = (package.config(db), package.path(db));
    let Some(subject) = config.subject(db).as_ref().filter(|_| package.is_subject(db)) else {
        let may_use_c = ingot_abi::cgo::OPTIONAL_USERS.iter().any(|user| path == user.0);
        return match may_use_c && config.recipe(db).uses_c_library {
            true => loader(db).find_with_c(config.setup(db), &path),
            false => loader(db).find(config.setup(db), &path),
        };
    };
    let mut own = Arc::unwrap_or_clone(subject.source.listed(db, config.setup(db)));
    if let (Source::Listed(path), true) = (&subject.source, subject.tests && !own.standard) {
        own.import_map.extend(loader(db).import_map(config.setup(db), &[pattern_for(path)]));
    }
    if path != subject.path {
        let (name, go_files) = if subject.has_main && path == "main" {
            ("main".into(), test_main(db, config).iter().map(|main| main.path(db).into()).collect())
        } else {
            (format!("{}_test", own.name), own.x_test_go_files)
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
pub fn files<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<File> {
    let listed = listed(db, package);
    // The checker has `unsafe` built in; its file is only documentation.
    let names = listed.go_files.iter().filter(|_| package.path(db) != "unsafe");
    // A build reports why the package cannot be covered.
    let covered =
        package.config(db).recipe(db).cover.as_ref().and_then(|_| covered(db, package).as_ref().ok()?.as_ref());
    let own = names.filter(|name| covered.is_none() || is_test_file(name)).map(|name| file(db, &listed.dir.join(name)));
    let mut files: Vec<File> = covered.into_iter().flat_map(|it| it.files.iter().copied()).chain(own).collect();
    if let Some(cgo) = &listed.cgo {
        // `go` compiles these last, and so they are initialized last.
        files.sort_by_key(|file| cgo.cgo_files.iter().any(|name| name.file_name() == file.path(db).file_name()));
        files.extend(crate::cgo::declarations(db, package));
    }
    files
}

/// What stands for the package's folder in an executable under `-trimpath`. `None` without that flag.
pub fn trimmed_folder(db: &dyn Db, package: Package) -> Option<String> {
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

/// The file of the package that runs the subject's tests. A new test changes it, but not the configuration.
#[salsa::tracked]
pub fn test_main<'db>(db: &'db dyn Db, config: Config<'db>) -> Result<File, Vec<Diagnostic>> {
    let subject = config.subject(db).as_ref().expect("only a package under test has a generated main");
    let tested = Package::new(db, config, subject.path);
    let module = listed(db, tested).module.as_ref().map_or("", |module| &module.path);
    let sources = [files(db, tested), files(db, tested.external_tests(db))];
    let text = write_test_main(db, module, &subject.path, sources, config.recipe(db))?;
    Ok(generated_file(db, format!("/ingot-tests/{}/_testmain.go", Key::of(&text)).as_ref(), &text))
}

/// The names of the files that a `//go:embed` pattern matches within the package's folder, sorted.
#[salsa::tracked]
pub fn embedded<'db>(db: &'db dyn Db, package: Package<'db>, pattern: Ustr) -> Result<Vec<String>> {
    db.world().embeds.find(loader(db), &listed(db, package).dir, pattern)
}
