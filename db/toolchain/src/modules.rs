//! The files and folders, beside the packages' own, that have a say in what `go list` answers.
//!
//! Only `go` interprets module files. They are read here just far enough to find the others that they name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::go::Toolchain;
use crate::listing::Listed;
use crate::paths::normalize;

/// The folder of the go.mod that governs `folder`.
pub fn module_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join("go.mod").is_file())
}

/// The go.work that `go` uses in `folder`.
fn workspace_file(folder: &Path) -> Option<PathBuf> {
    match std::env::var_os("GOWORK").filter(|choice| !choice.is_empty() && choice != "auto") {
        Some(choice) => (choice != "off").then(|| choice.into()),
        None => folder.ancestors().map(|folder| folder.join("go.work")).find(|file| file.is_file()),
    }
}

pub(super) fn has_main_module(folder: &Path) -> bool {
    module_root(folder).is_some() || workspace_file(folder).is_some()
}

/// The lines from which `go`, run in `folder`, chooses a toolchain.
pub(super) fn toolchain_lines(folder: &Path) -> Vec<Vec<String>> {
    let file = workspace_file(folder).or_else(|| Some(module_root(folder)?.join("go.mod")));
    file.iter().flat_map(|file| lines(file)).filter(|words| ["go", "toolchain"].contains(&&*words[0])).collect()
}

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

/// The words of each line of a module file. Within a block, each line starts with the block's keyword.
fn lines(file: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read(file).unwrap_or_default();
    let (mut found, mut block) = (Vec::new(), None);
    for line in String::from_utf8_lossy(&text).lines() {
        let line = words(line);
        match &line.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => {}
            [keyword, "("] => block = Some((*keyword).to_owned()),
            [")"] => block = None,
            _ => found.push(block.iter().cloned().chain(line).collect()),
        }
    }
    found
}

fn words(line: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        let (word, after) = match first {
            '"' | '`' => rest[1..].split_once(first).unwrap_or((&rest[1..], "")),
            '(' | ')' => rest.split_at(1),
            _ => {
                let ends = [rest.find(|c: char| c.is_whitespace() || c == '(' || c == ')'), rest.find("//")];
                rest.split_at(ends.into_iter().flatten().min().unwrap_or(rest.len()))
            }
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    words
}
