//! All that is kept of a library: the pieces that programs have reached so far.
//!
//! It lies in the disk cache under the package's key, and grows there. If two builds add to it at once, one loses its
//! additions, and compiles them again when it next needs them.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use ingot_link::resident::{self, Group, Piece};
use ingot_queries::shortcuts::StoredSummaries;
use ingot_toolchain::{Cache, Key};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::entry::serialized;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stock {
    /// All its declarations are known to have no errors.
    pub is_checked: bool,
    /// It has the pieces that no reference would ask for.
    pub is_started: bool,
    /// It has those of all its declarations.
    pub is_whole: bool,
    /// The names that its `//go:linkname` lines give to what it defines.
    pub renamed: Vec<String>,
    /// The names that other packages define too, and that it has been searched for.
    pub sought: Vec<String>,
    pub summaries: Arc<StoredSummaries>,
    #[serde(skip)]
    pub is_unsaved: bool,
    #[serde(skip)]
    groups: Vec<Group>,
    #[serde(skip)]
    keys: OnceLock<FxHashSet<resident::Key>>,
}

impl Stock {
    pub(crate) fn load(cache: &Cache, key: Key) -> Option<Self> {
        let bytes = Bytes::from(cache.get_shared(key)?);
        let (stock, rest) = postcard::take_from_bytes(&bytes).ok()?;
        let mut rest = bytes.slice_ref(rest);
        let pieces: Group = std::iter::from_fn(|| Piece::take_from(&mut rest)).collect();
        Some(Self { groups: (!pieces.is_empty()).then_some(pieces).into_iter().collect(), ..stock })
    }

    pub(crate) fn save(&mut self, cache: &Cache, key: Key) {
        if std::mem::take(&mut self.is_unsaved) {
            cache.put_parts(key, [&serialized(self)[..]].into_iter().chain(self.pieces().map(Piece::bytes)));
            cache.share(key);
        }
    }

    pub(crate) fn groups(&self) -> &[Group] {
        &self.groups
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.groups.iter().flat_map(|group| &**group)
    }

    /// Whether ingot has compiled this symbol for it. Its assembly may define the same.
    pub(crate) fn has(&self, key: resident::Key) -> bool {
        self.keys.get_or_init(|| self.pieces().filter(|it| !it.is_foreign()).map(Piece::key).collect()).contains(&key)
    }

    pub(crate) fn add(&mut self, pieces: Vec<Piece>) {
        if let Some(keys) = self.keys.get_mut() {
            keys.extend(pieces.iter().filter(|it| !it.is_foreign()).map(Piece::key));
        }
        self.groups.extend((!pieces.is_empty()).then(|| pieces.into()));
        self.is_unsaved = true;
    }
}
