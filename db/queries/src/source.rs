//! Where a package's files come from: `go list`, the command line, or a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_toolchain::{Cgo, ListError, Listed, Setup, header, sources};
use serde::{Deserialize, Serialize};

use crate::inputs::{Db, file, loader};
use crate::syntax::preamble;

/// Go's name for a package of files named directly.
pub const LOOSE: &str = "command-line-arguments";

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Source {
    /// An import path that `go list` knows.
    Listed(String),
    /// Absolute paths, taken whatever their build constraints.
    Files(Vec<PathBuf>),
    /// A folder that `go list` cannot be asked about.
    Folder(PathBuf),
}

impl Source {
    pub fn listed(&self, db: &dyn Db, setup: &Setup) -> Arc<Listed> {
        match self {
            Source::Listed(path) => loader(db).find(setup, path),
            Source::Files(paths) => {
                let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
                let (import_map, cgo) = (loader(db).import_map(setup, &names), loose_c(db, setup, paths));
                Arc::new(Listed { import_map, cgo, ..loose_package(db, paths) })
            }
            Source::Folder(folder) => {
                let tags = loader(db).tags(setup);
                // A Go file with a wrong constraint stays, so that it is reported.
                let is_built = |path: &PathBuf| {
                    let (name, header) = (path.file_name().unwrap_or_default(), header::scan(file(db, path).text(db)));
                    let name = name.to_string_lossy();
                    let is_wrong = is_go_file(path) && header.fault().is_some() && !name.starts_with(['.', '_']);
                    is_wrong || header::is_built(&name, &header, setup.target, &tags, loader(db).newest_version())
                };
                let (built, ignored_go_files): (Vec<_>, _) = go_files(db, folder).into_iter().partition(is_built);
                let listed = match built[..] {
                    [] => Listed::missing(LOOSE, format!("no Go files for {} in {}", setup.target, folder.display())),
                    _ => Listed { cgo: loose_c(db, setup, &built), ..loose_package(db, &built) },
                };
                let [s_files, syso_files] = ["s", "syso"].map(|wanted| {
                    let is_wanted = |path: &PathBuf| path.extension().is_some_and(|end| end == wanted);
                    sources(folder).into_iter().filter(is_wanted).filter(is_built).collect()
                });
                Arc::new(Listed { dir: folder.clone(), ignored_go_files, s_files, syso_files, ..listed })
            }
        }
    }
}

pub fn go_files(db: &dyn Db, folder: &Path) -> Vec<PathBuf> {
    loader(db);
    sources(folder).into_iter().filter(|path| is_go_file(path)).collect()
}

fn is_go_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "go")
}

pub fn is_test_file(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"_test.go")
}

/// Only `go` reads `#cgo` lines.
fn loose_c(db: &dyn Db, setup: &Setup, paths: &[PathBuf]) -> Option<Box<Cgo>> {
    let imports_c =
        |path: &&PathBuf| preamble(db, file(db, path)).imports.iter().any(|it| it.1 == ingot_abi::cgo::IMPORT);
    let names: Vec<String> = paths.iter().filter(imports_c).map(|path| path.display().to_string()).collect();
    let go = loader(db).toolchain().ok()?.filter(|go| !names.is_empty() && go.settings.uses_cgo(setup.target))?;
    loader(db).matching(go, setup, &names).ok()?.pop()?.cgo.clone()
}

fn loose_package(db: &dyn Db, paths: &[PathBuf]) -> Listed {
    let mut listed = Listed { import_path: LOOSE.into(), ..Listed::default() };
    for path in paths {
        let clause = preamble(db, file(db, path)).package.as_str();
        let (name, files) = match clause.strip_suffix("_test") {
            _ if !is_test_file(path) => (clause, &mut listed.go_files),
            Some(name) => (name, &mut listed.x_test_go_files),
            None => (clause, &mut listed.test_go_files),
        };
        files.push(path.clone());
        if let Some(fault) = header::scan(file(db, path).text(db)).fault() {
            listed.error = Some(ListError { pos: path.display().to_string(), err: fault.into() });
        }
        if listed.name.is_empty() {
            listed.name = name.into();
            listed.dir = path.parent().unwrap_or(path).into();
        }
    }
    listed
}
