//! Each thread's memory of the keys that it has interned last.
//!
//! Salsa's tables are large and locked, and a function's compilation asks them about the same few keys many times.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use salsa::Id;
use salsa::plumbing::{AsId, FromId};

use crate::view::View;

const PLACES: usize = 1024;

/// A database's serial number, a configuration, a key, and what that was interned as.
type Place<K> = Option<(u64, Id, K, Id)>;

pub(crate) struct Recent<K>(RefCell<Vec<Place<K>>>);

impl<K: Copy + Eq + Hash> Recent<K> {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// `intern` must follow from the view's configuration and the key.
    pub(crate) fn get<T: AsId + FromId>(&self, view: View, key: K, intern: impl FnOnce() -> T) -> T {
        let (world, config) = (view.db.world(), view.config.as_id());
        // Where files can change, salsa must see every read.
        if world.options.editable {
            return intern();
        }
        let place = FxBuildHasher.hash_one(key) as usize % PLACES;
        match self.0.borrow().get(place) {
            Some(&Some((serial, own_config, own_key, id)))
                if (serial, own_config, own_key) == (world.serial, config, key) =>
            {
                return T::from_id(id);
            }
            _ => {}
        }
        let interned = intern();
        let mut places = self.0.borrow_mut();
        places.resize(PLACES, None);
        places[place] = Some((world.serial, config, key, interned.as_id()));
        interned
    }
}

/// As [`Recent::get`], with a memory for this one use.
macro_rules! recent {
    ($view:expr, $key:expr => $type:ty, $intern:expr) => {{
        thread_local!(static RECENT: $crate::recent::Recent<$type> = const { $crate::recent::Recent::new() });
        RECENT.with(|recent| recent.get($view, $key, || $intern))
    }};
}

pub(crate) use recent;
