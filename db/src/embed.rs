//! Finds the files that a `//go:embed` pattern names, by the rules of package `embed`.

use std::fs;
use std::path::{Path, PathBuf};

use dashmap::DashMap;
use ustr::Ustr;

use crate::database::loader;
use crate::package::{Package, listed};
use crate::{Db, Failure, Result};

/// Version control folders, which no module may hold.
const NEVER: [&str; 4] = [".bzr", ".hg", ".git", ".svn"];

/// The answers that queries were given, by folder and pattern, so that a refresh can tell if they still hold.
#[derive(Default)]
pub(crate) struct Embeds(DashMap<(PathBuf, Ustr), Result<Vec<String>, String>>);

impl Embeds {
    pub fn have_changed(&self) -> bool {
        let before = self.0.len();
        self.0.retain(|(folder, pattern), answer| resolve(folder, pattern) == *answer);
        self.0.len() < before
    }
}

/// The files' names within the package's folder, sorted.
#[salsa::tracked]
pub(crate) fn embedded<'db>(db: &'db dyn Db, package: Package<'db>, pattern: Ustr) -> Result<Vec<String>> {
    loader(db);
    let folder = &listed(db, package).dir;
    let answer =
        db.world().embeds.0.entry((folder.clone(), pattern)).or_insert_with(|| resolve(folder, &pattern)).clone();
    answer.map_err(|reason| Failure::code(format!("cannot embed {pattern}: {reason}")))
}

fn resolve(root: &Path, pattern: &str) -> Result<Vec<String>, String> {
    let (pattern, with_hidden) = pattern.strip_prefix("all:").map_or((pattern, false), |rest| (rest, true));
    let mut matches = vec![String::new()];
    for element in pattern.split('/') {
        if ["", ".", ".."].contains(&element) {
            return Err("a pattern must be a clean relative path within the package's folder".into());
        }
        let glob = glob::Pattern::new(&element.replace("[^", "[!").replace("**", "*"));
        let glob = glob.map_err(|error| error.msg)?;
        let inside = |parent: &String| children(root, parent).into_iter().filter(|path| glob.matches(base(path)));
        matches = matches.iter().flat_map(inside).collect();
    }
    let mut files = Vec::new();
    for path in matches {
        for part in Path::new(&path).ancestors().filter(|part| !part.as_os_str().is_empty()) {
            if root.join(part).join("go.mod").exists() {
                return Err(format!("{path} is in another module"));
            }
            if root.join(part).is_symlink() || NEVER.contains(&base(&part.to_string_lossy())) {
                return Err(format!("{} is a symbolic link or belongs to version control", part.display()));
            }
        }
        let before = files.len();
        gather(root, path.clone(), with_hidden, &mut files);
        if files.len() == before {
            return Err(format!("{path} neither is nor holds a file that can be embedded"));
        }
    }
    files.sort_unstable();
    if files.is_empty() { Err("no file matches".into()) } else { Ok(files) }
}

fn gather(root: &Path, path: String, with_hidden: bool, files: &mut Vec<String>) {
    let Ok(kind) = fs::symlink_metadata(root.join(&path)) else { return };
    if kind.is_file() {
        files.push(path);
    } else if kind.is_dir() && !root.join(&path).join("go.mod").exists() {
        for child in children(root, &path) {
            if !NEVER.contains(&base(&child)) && (with_hidden || !base(&child).starts_with(['.', '_'])) {
                gather(root, child, with_hidden, files);
            }
        }
    }
}

fn children(root: &Path, parent: &str) -> Vec<String> {
    let names = fs::read_dir(root.join(parent))
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.map(|name| if parent.is_empty() { name } else { format!("{parent}/{name}") }).collect()
}

fn base(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_the_rules_of_embed() {
        let root = tempfile::tempdir().unwrap();
        for name in ["a.txt", "d/b.txt", "d/.hidden", "d/e/_c", "d/m/go.mod", "h/.only"] {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), "").unwrap();
        }
        let found = |pattern| resolve(root.path(), pattern).map(|files| files.join(" "));
        assert_eq!(found("*.txt").unwrap(), "a.txt");
        assert_eq!(found("d").unwrap(), "d/b.txt");
        assert_eq!(found("all:d").unwrap(), "d/.hidden d/b.txt d/e/_c");
        assert_eq!(found("h/*").unwrap(), "h/.only");
        for refused in ["h", "d/m", "../a", "none", "[a", "d/"] {
            assert!(found(refused).is_err(), "{refused}");
        }
    }
}
