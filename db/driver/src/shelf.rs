//! The objects that a database holds in memory.

use std::path::PathBuf;
use std::sync::Arc;

use ingot_toolchain::{Cache, Key};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::entry::Entry;
use crate::object::Contents;
use crate::record::Change;

#[derive(Default)]
pub(crate) struct Shelf {
    /// By package.
    pub kept: FxHashMap<salsa::Id, Kept>,
    /// The bytes of source that have been compiled in the database itself.
    pub compiled_here: usize,
    /// What the last build did to each package that it could not leave alone, and why.
    pub report: Vec<String>,
}

pub(crate) struct Kept {
    /// The last key of its package that the entry was known to be right for.
    pub key: Key,
    pub is_saved: bool,
    pub entry: Entry,
    /// `None` unless a server's own database compiled it.
    pub live: Option<Live>,
}

/// What lets an object be written again without compiling, and its next compilation be explained.
pub(crate) struct Live {
    pub contents: Contents,
    pub files: Vec<(PathBuf, Key)>,
}

impl Kept {
    pub(crate) fn from_disk(key: Key, entry: Entry) -> Self {
        Self { key, is_saved: true, entry, live: None }
    }

    pub(crate) fn save(&mut self, cache: &Cache) {
        if !std::mem::replace(&mut self.is_saved, true) {
            self.entry.store(cache, self.key);
        }
    }
}

impl Shelf {
    pub(crate) fn save(&mut self, cache: &Cache) {
        for kept in self.kept.values_mut() {
            kept.save(cache);
        }
    }
}

impl Live {
    /// The functions that were compiled anew, and why. `change` is the reason if the package's files are the same.
    pub(crate) fn explain(&self, old: Option<&Live>, change: Option<&Change>) -> String {
        const MOST_NAMES: usize = 5;
        let functions = &self.contents.functions;
        let Some(old) = old else {
            let reason = change.map_or_else(|| "the server had not compiled it".into(), Change::to_string);
            return format!("all {} functions, because {reason}", functions.len());
        };
        let before: FxHashSet<_> = old.contents.functions.iter().map(Arc::as_ptr).collect();
        let new = functions.iter().filter(|code| !before.contains(&Arc::as_ptr(code)));
        let names: Vec<&str> = new.map(|code| code.symbol.name()).collect();
        let what = match names.len() {
            0 => "no function".into(),
            1..=MOST_NAMES => names.join(", "),
            count => format!("{count} functions"),
        };
        let edited = self.files.iter().find(|file| !old.files.contains(file)).and_then(|(path, _)| path.file_name());
        match (edited, change) {
            (Some(name), _) => format!("{what}, because {} changed", name.display()),
            (None, Some(change)) => format!("{what}, because {change}"),
            (None, None) => format!("{what}, because its files or its imports changed"),
        }
    }
}
