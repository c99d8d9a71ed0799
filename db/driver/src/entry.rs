//! A package's object with all that later builds need to know of it, as the disk cache holds it.
//!
//! An entry lies under its package's key, which covers the sources of its imports. The package's own key leads to the
//! latest entry that was made from the same files, whose record may show that it is still right.

use std::sync::Arc;

use ingot_queries::shortcuts::StoredSummaries;
use ingot_toolchain::{Cache, Key};
use serde::{Deserialize, Serialize};

use crate::record::Record;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The key that its package had when it was compiled.
    pub version: Key,
    /// `None` for a package that imports only libraries, whose record is empty.
    pub own_key: Option<Key>,
    pub record: Record,
    pub summaries: Arc<StoredSummaries>,
    #[serde(skip)]
    pub object: Arc<[u8]>,
}

impl Entry {
    pub(crate) fn load(cache: &Cache, key: Key) -> Option<Self> {
        let bytes = cache.get(key)?;
        let (entry, object) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Self { object: object.into(), ..entry })
    }

    /// With the key that it lies under.
    pub(crate) fn load_latest(cache: &Cache, own_key: Key) -> Option<(Key, Self)> {
        let key = postcard::from_bytes(&cache.get(own_key)?).ok()?;
        Some((key, Self::load(cache, key)?))
    }

    pub(crate) fn store(&self, cache: &Cache, key: Key) {
        cache.put(key, &[&serialized(self), &*self.object].concat());
        if let Some(own_key) = self.own_key {
            cache.put(own_key, &serialized(&key));
        }
    }
}

fn serialized(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers, names and lists always serialize")
}
