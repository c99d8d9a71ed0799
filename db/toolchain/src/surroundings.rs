//! The files and folders, beside the packages' own, that have a say in what `go list` answers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::go::Toolchain;
use crate::listed::Listed;
use crate::modules::{lines, module_root, workspace_file};
use crate::paths::normalize;

/// What to watch, whether it exists or not.
#[derive(Default)]
pub struct Surroundings {
    /// Module files, and `vendor` folders.
    pub files: BTreeSet<PathBuf>,
    /// Where a new package would hide one that was found, or make its import path ambiguous.
    pub rivals: BTreeSet<PathBuf>,
    /// The modules that lie in folders of the user's, by path.
    modules: Vec<(String, PathBuf)>,
}

impl Surroundings {
    /// For `go` run in `folder`, which has found `packages`.
    pub fn of(go: &Toolchain, folder: &Path, packages: &[Arc<Listed>]) -> Self {
        let mut found = Self::default();
        found.files.extend(folder.ancestors().flat_map(|above| [above.join("go.mod"), above.join("go.work")]));
        if go.uses_modules(folder) {
            found.add_main_modules(go, folder);
            for package in packages {
                found.add_module_package(go, package);
            }
        } else {
            found.add_gopath_packages(go, packages);
        }
        for package in packages {
            found.rivals.remove(&package.dir);
        }
        found
    }

    fn add_main_modules(&mut self, go: &Toolchain, folder: &Path) {
        if let Some(file) = workspace_file(folder) {
            let home = file.parent().unwrap_or(&file);
            self.files.extend([file.with_added_extension("sum"), home.join("vendor"), home.join("vendor/modules.txt")]);
            self.add_file(&file, home);
        } else if let Some(home) = module_root(folder) {
            let file = go.settings.flag("modfile").map_or_else(|| home.join("go.mod"), PathBuf::from);
            self.files.extend([file.with_extension("sum"), home.join("vendor"), home.join("vendor/modules.txt")]);
            self.add_file(&file, home);
        }
    }

    /// A go.work, or the go.mod of a main module, whose relative paths start in `home`.
    fn add_file(&mut self, file: &Path, home: &Path) {
        self.files.insert(file.into());
        for words in lines(file) {
            let folder = |path: &str| normalize(&home.join(path));
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["module", path] => self.modules.push(((*path).into(), home.into())),
                ["use", path] if !file.ends_with("go.mod") => {
                    self.files.insert(folder(path).join("go.sum"));
                    self.add_file(&folder(path).join("go.mod"), &folder(path));
                }
                ["replace", path, .., "=>", replacement] => {
                    self.files.insert(folder(replacement).join("go.mod"));
                    self.modules.push(((*path).into(), folder(replacement)));
                }
                _ => {}
            }
        }
    }

    fn add_module_package(&mut self, go: &Toolchain, package: &Listed) {
        let Some(module) = &package.module else { return };
        self.files.insert(module.go_mod.clone());
        // A go.mod on the way up would move the package to another module. Vendored modules have no folder.
        if module.dir.is_absolute() && !go.owns(&package.dir) {
            let inside = package.dir.ancestors().take_while(|above| above.starts_with(&module.dir));
            self.files.extend(inside.map(|above| above.join("go.mod")));
        }
        let within = |(path, home): &(String, PathBuf)| {
            Path::new(&package.import_path).strip_prefix(path).ok().map(|rest| home.join(rest))
        };
        self.rivals.extend(self.modules.iter().filter_map(within));
    }

    /// An import is looked for in each `vendor` above the importer, and then in each entry of GOPATH.
    /// A go.mod above the importer lets it leave out a `/v2`.
    fn add_gopath_packages(&mut self, go: &Toolchain, packages: &[Arc<Listed>]) {
        let mut roots: Vec<PathBuf> =
            std::env::split_paths(go.settings.get("GOPATH")).map(|it| it.join("src")).collect();
        let own = || packages.iter().filter(|package| !package.standard);
        let is_in_gopath = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root));
        let above: BTreeSet<&Path> = own().flat_map(|package| package.dir.ancestors().filter(is_in_gopath)).collect();
        self.files.extend(above.iter().flat_map(|folder| [folder.join("go.mod"), folder.join("vendor")]));
        roots.extend(above.iter().map(|folder| folder.join("vendor")).filter(|vendor| vendor.is_dir()));
        for package in own() {
            let path = package.import_path.rsplit("/vendor/").next();
            let written = package.import_map.keys().map(String::as_str).chain(path);
            self.rivals.extend(written.flat_map(|path| roots.iter().map(move |root| root.join(path))));
        }
    }
}
