//! Lays out the `.dir` folder of one of Go's tests as a module, in a scratch folder.
//!
//! Go's harness calls gc on each package by itself, so most of these folders hold several packages side by side.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::recipe::Recipe;

#[derive(Default)]
pub(super) struct Module {
    /// Folders. A program is the last.
    pub packages: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

impl Module {
    pub(super) fn lay_out(folder: &Path, recipe: &Recipe, root: &Path) -> Result<Self> {
        let mut module = Self::default();
        let path = if ["runindir", "builddir", "buildrundir"].contains(&recipe.action) {
            module.copy(folder, root)?;
            module.packages.push(root.into());
            folder.file_name().unwrap_or_default().to_string_lossy()
        } else {
            module.split(folder, recipe, root)?;
            "test".into()
        };
        fs::write(root.join("go.mod"), format!("module {path}\n\ngo {}\n", recipe.go_version))?;
        Ok(module)
    }

    fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        fs::create_dir_all(to)?;
        for name in names(from)? {
            if from.join(&name).is_dir() {
                self.copy(&from.join(&name), &to.join(&name))?;
            } else {
                fs::write(to.join(&name), fs::read(from.join(&name))?)?;
                self.files.push(to.join(name));
            }
        }
        Ok(())
    }

    /// A package is named after its first file: `a.go` is imported as `./a`, and its path is `test/a`.
    fn split(&mut self, folder: &Path, recipe: &Recipe, root: &Path) -> Result<()> {
        let names = names(folder)?;
        let stems: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(".go")).collect();
        let mut clauses: Vec<String> = Vec::new();
        for stem in &stems {
            let name = format!("{stem}.go");
            let mut text = fs::read_to_string(folder.join(&name))?;
            for imported in &stems {
                text = text.replace(&format!("\"./{imported}\""), &format!("\"test/{imported}\""));
            }
            let clause = text.lines().find_map(|line| line.strip_prefix("package ")?.split_whitespace().next());
            let clause = clause.with_context(|| format!("{name} has no package clause"))?;
            let known = clauses.iter().position(|other| other == clause).filter(|_| !recipe.splits_packages);
            if known.is_none() {
                clauses.push(clause.into());
                // A program's folder must not be where its executable goes.
                self.packages.push(root.join(if clause == "main" { "cmd" } else { "" }).join(stem));
            }
            let package = &self.packages[known.unwrap_or(clauses.len() - 1)];
            fs::create_dir_all(package)?;
            // The harness allows a function without a body, and `go build` does so only beside assembly.
            if text.lines().any(|line| line.starts_with("func ") && !line.contains('{')) {
                fs::write(package.join("empty.s"), "")?;
            }
            // To the harness, no file is a test.
            let path = package.join(name.replace("_test.go", "-test.go"));
            fs::write(&path, text)?;
            self.files.push(path);
        }
        Ok(())
    }
}

/// Sorted.
pub(super) fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut names = entries.map(|it| Ok(it?.file_name().to_string_lossy().into_owned())).collect::<Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}
