//! How a build's flags have some packages compiled otherwise than usual.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::listed::Listed;
use crate::paths::normalize;
use crate::profile::ProfileFile;

#[derive(Clone, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recipe {
    /// Those of `-gcflags`. The last that selects a package counts.
    pub tunings: Vec<(Selector, Tuning)>,
    pub cover: Option<Cover>,
    /// Branches are counted, to guide the fuzzer.
    pub fuzzes: bool,
    /// Each function notes that it has run.
    pub marks: bool,
    /// That of `-pgo`.
    pub profile: Option<ProfileFile>,
    /// Pieces carry debug information, and the executable has DWARF.
    #[serde(default)]
    pub dwarf: bool,
    pub mode: BuildMode,
    /// `net` and `os/user` use C even if cgo is on only by default, since the program needs C anyway.
    pub uses_c_library: bool,
}

/// What `-buildmode` asks for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BuildMode {
    #[default]
    Executable,
    PositionIndependent,
    Archive,
    SharedLibrary,
}

impl BuildMode {
    const ALL: [Self; 4] = [Self::Executable, Self::PositionIndependent, Self::Archive, Self::SharedLibrary];

    /// `None` for `default` too.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name)
    }

    pub fn name(self) -> &'static str {
        ["exe", "pie", "c-archive", "c-shared"][self as usize]
    }

    /// Whether another program starts it.
    pub fn is_library(self) -> bool {
        matches!(self, Self::Archive | Self::SharedLibrary)
    }
}

/// What is left out for one package.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    pub no_optimizing: bool,
    pub no_inlining: bool,
    pub no_bounds_checks: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Cover {
    /// `set`, `count` or `atomic`.
    pub mode: String,
    /// Import paths. `None` stands for each test's own package.
    pub packages: Option<Vec<String>>,
    /// What a test prints after its percentage.
    pub remark: String,
}

/// Which packages a flag is for.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Selector {
    /// By import path.
    Named(Vec<String>),
    /// Such as `all` or `net/...`.
    Paths(String),
    /// An absolute path, which may have wildcards.
    Folders(String),
}

impl Selector {
    /// For one of `go`'s patterns, given in `folder`.
    pub fn of(pattern: &str, folder: &Path) -> Self {
        let is_relative = matches!(pattern.split('/').next(), Some("." | ".."));
        match is_relative {
            true => Self::Folders(normalize(&folder.join(pattern)).to_string_lossy().into_owned()),
            false => Self::Paths(pattern.into()),
        }
    }

    pub fn matches(&self, package: &Listed) -> bool {
        let path = package.import_path.as_str();
        match self {
            Self::Named(paths) => paths.iter().any(|named| named == path),
            Self::Folders(pattern) => fits(pattern, &package.dir.to_string_lossy()),
            Self::Paths(pattern) => match pattern.as_str() {
                "all" => true,
                "std" => package.standard,
                "cmd" => package.standard && path.starts_with("cmd/"),
                "work" => package.module.as_ref().is_some_and(|module| module.version.is_empty()),
                _ => fits(pattern, path),
            },
        }
    }
}

/// `...` stands for any text that leads into no vendored code, and `a/...` for `a` too.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == name };
    let is_rest = |tail: &str| {
        let ends = (0..=tail.len()).filter(|&end| tail.is_char_boundary(end));
        ends.take_while(|&end| !format!("/{}", &tail[..end]).ends_with("/vendor/")).any(|end| fits(rest, &tail[end..]))
    };
    rest.is_empty() && start.strip_suffix('/') == Some(name) || name.strip_prefix(start).is_some_and(is_rest)
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn wildcards_are_gos() {
        for (pattern, name) in
            [("a/...", "a"), ("a/...", "a/b/c"), ("a...", "ab"), ("a/.../c", "a/b/c"), ("a/vendor/...", "a/vendor/b")]
        {
            assert!(fits(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a/...", "ab"), ("a", "a/b"), ("a/.../c", "a/b/d"), ("a/...", "a/vendor/b")] {
            assert!(!fits(pattern, name), "{pattern} {name}");
        }
    }
}
