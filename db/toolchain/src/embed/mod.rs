//! Finds the files that a `//go:embed` pattern names, by the rules of package `embed`.

mod pattern;

use std::fs;
use std::path::{Path, PathBuf};

use dashmap::DashMap;
use ustr::Ustr;

use self::pattern::Pattern;
use crate::failure::{Failure, Result};
use crate::loader::Loader;

/// Version control folders, which no module may hold.
const NEVER: [&str; 4] = [".bzr", ".hg", ".git", ".svn"];

/// The answers that queries were given, by folder and pattern, so that a refresh can tell if they still hold.
#[derive(Default)]
pub struct Embeds(DashMap<(PathBuf, Ustr), Result<Vec<String>, String>>);

impl Embeds {
    /// The files' names within the folder, sorted.
    pub fn find(&self, loader: &Loader, folder: &Path, pattern: Ustr) -> Result<Vec<String>> {
        let resolve = || resolve(folder, &pattern, follows_links(loader));
        let answer = self.0.entry((folder.into(), pattern)).or_insert_with(resolve).clone();
        answer.map_err(|reason| Failure::code(format!("cannot embed {pattern}: {reason}")))
    }

    pub fn have_changed(&self, loader: &Loader) -> bool {
        let before = self.0.len();
        self.0.retain(|(folder, pattern), answer| resolve(folder, pattern, follows_links(loader)) == *answer);
        self.0.len() < before
    }
}

fn follows_links(loader: &Loader) -> bool {
    loader.toolchain().ok().flatten().is_some_and(|go| go.settings.embeds_links())
}

/// With `follows_links`, a pattern may match a symbolic link to a file.
fn resolve(root: &Path, pattern: &str, follows_links: bool) -> Result<Vec<String>, String> {
    let (pattern, with_hidden) = pattern.strip_prefix("all:").map_or((pattern, false), |rest| (rest, true));
    let mut matches = vec![String::new()];
    for element in pattern.split('/') {
        if ["", ".", ".."].contains(&element) {
            return Err("a pattern must be a clean relative path within the package's folder".into());
        }
        let element = Pattern::new(element).ok_or("the pattern has a malformed `[` class, or ends in a backslash")?;
        let inside = |parent: &String| children(root, parent).unwrap_or_default();
        matches = matches.iter().flat_map(inside).filter(|path| element.matches(base(path))).collect();
    }
    let mut files = Vec::new();
    for path in matches {
        let is_followed = follows_links && root.join(&path).is_file();
        for part in Path::new(&path).ancestors().filter(|part| !part.as_os_str().is_empty()) {
            if root.join(part).join("go.mod").exists() {
                return Err(format!("{path} is in another module"));
            }
            if root.join(part).is_symlink() && !(is_followed && part == &path) {
                return Err(format!("{} is a symbolic link", part.display()));
            }
            if !is_portable(base(&part.to_string_lossy())) {
                return Err(unportable(&part.to_string_lossy()));
            }
        }
        let before = files.len();
        match is_followed {
            true => files.push(path.clone()),
            false => gather(root, path.clone(), with_hidden, &mut files)?,
        }
        if files.len() == before {
            return Err(format!("{path} neither is nor holds a file that can be embedded"));
        }
    }
    files.sort_unstable();
    if files.is_empty() { Err("no file matches".into()) } else { Ok(files) }
}

fn gather(root: &Path, path: String, with_hidden: bool, files: &mut Vec<String>) -> Result<(), String> {
    let unreadable = |error| format!("cannot read {path}: {error}");
    let kind = fs::symlink_metadata(root.join(&path)).map_err(unreadable)?;
    if kind.is_file() {
        files.push(path);
    } else if kind.is_dir() && !root.join(&path).join("go.mod").exists() {
        for child in children(root, &path).map_err(unreadable)? {
            let is_hidden = base(&child).starts_with(['.', '_']);
            if is_portable(base(&child)) {
                if with_hidden || !is_hidden {
                    gather(root, child, with_hidden, files)?;
                }
            } else if !is_hidden && !fs::symlink_metadata(root.join(&child)).is_ok_and(|kind| kind.is_dir()) {
                return Err(unportable(&child));
            }
        }
    }
    Ok(())
}

/// Whether a module may hold a file of this name, which must also be one on Windows.
fn is_portable(name: &str) -> bool {
    let is_allowed = |own: char| own.is_alphabetic() || own.is_ascii_digit() || " !#$%&()+,-.=@[]^_{}~".contains(own);
    let stem = name.split('.').next().unwrap_or_default().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"AUX" | b"CON" | b"NUL" | b"PRN" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    name.chars().all(is_allowed) && !name.ends_with('.') && !is_device && !NEVER.contains(&name)
}

fn unportable(path: &str) -> String {
    format!("no module may hold a file or folder with the name of {path}")
}

fn children(root: &Path, parent: &str) -> std::io::Result<Vec<String>> {
    let path = |name: &str| if parent.is_empty() { name.to_owned() } else { format!("{parent}/{name}") };
    fs::read_dir(root.join(parent))?.map(|entry| Ok(path(&entry?.file_name().to_string_lossy()))).collect()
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
        let found = |pattern| resolve(root.path(), pattern, false).map(|files| files.join(" "));
        assert_eq!(found("*.txt").unwrap(), "a.txt");
        assert_eq!(found("d").unwrap(), "d/b.txt");
        assert_eq!(found("all:d").unwrap(), "d/.hidden d/b.txt d/e/_c");
        assert_eq!(found("h/*").unwrap(), "h/.only");
        for refused in ["h", "d/m", "../a", "none", "[a", "d/"] {
            assert!(found(refused).is_err(), "{refused}");
        }
    }
}
