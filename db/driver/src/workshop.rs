//! Decides in which database work is done.
//!
//! A database keeps all that it has computed. So what will not be edited, and what would take too much memory at once,
//! is compiled in a database that is then dropped.

use std::cell::OnceCell;

use ingot_queries::budget::memory_budget;
use ingot_queries::inputs::Db;
use ingot_queries::lifetime::scratch;
use ingot_queries::package::{Package, files};
use ingot_toolchain::system::memory_in_use;

/// Bytes of memory for each byte of source that is compiled, at the most for ordinary code.
const MEMORY_FOR_A_BYTE: u64 = 128;
const MEMORY_FOR_AN_EDITABLE_BYTE: u64 = 512;
/// A server compiles more new source than this elsewhere: most of it will never be edited.
const MOST_NEW_SOURCE: usize = 256 << 10;

/// All sizes are bytes of source.
pub(crate) struct Workshop<'a> {
    own: &'a dyn Db,
    scratch: Option<Box<dyn Db>>,
    /// What each of the two has had.
    used_here: usize,
    used_elsewhere: usize,
    is_here: bool,
    batch_size: OnceCell<usize>,
}

impl<'a> Workshop<'a> {
    /// `used` is what the build's own database has had so far.
    pub(crate) fn new(own: &'a dyn Db, used: usize) -> Self {
        Self { own, scratch: None, used_here: used, used_elsewhere: 0, is_here: false, batch_size: OnceCell::new() }
    }

    pub(crate) fn used(&self) -> usize {
        self.used_here
    }

    /// Whether a server should do this much itself, of which some is `new` to it.
    pub(crate) fn suits_server(&self, size: usize, new: usize) -> bool {
        // It is renewed once it has passed its budget, and compiles the same code again and again.
        self.own.world().options.editable && fits_server(size) && new <= MOST_NEW_SOURCE
    }

    /// Makes room for this much work, and gives how much more may follow it.
    pub(crate) fn prepare(&mut self, size: usize) -> usize {
        let most = room(MEMORY_FOR_A_BYTE);
        self.is_here = !self.own.world().options.editable && self.used_here + size <= most;
        if !self.is_here && (self.scratch.is_none() || self.used_elsewhere + size > self.batch_size()) {
            drop(self.scratch.take());
            (self.scratch, self.used_elsewhere) = (Some(scratch(self.own)), 0);
        }
        self.spend(size);
        if self.is_here { most - self.used_here } else { self.batch_size().saturating_sub(self.used_elsewhere) }
    }

    /// Notes work beyond what it was prepared for.
    pub(crate) fn spend(&mut self, size: usize) {
        *if self.is_here { &mut self.used_here } else { &mut self.used_elsewhere } += size;
    }

    /// Cuts `items` into runs that one database can take, each with its size.
    pub(crate) fn batches<'t, T>(&self, items: &'t [T], size: impl Fn(&T) -> usize) -> Vec<(&'t [T], usize)> {
        let (mut batches, mut start, mut total) = (Vec::new(), 0, 0);
        for (index, own) in items.iter().map(size).enumerate() {
            if index > start && total + own > self.batch_size() {
                batches.push((&items[start..index], total));
                (start, total) = (index, 0);
            }
            total += own;
        }
        batches.extend((start < items.len()).then(|| (&items[start..], total)));
        batches
    }

    /// The build's own database holds the sources and the pieces meanwhile, and a server's much more.
    fn batch_size(&self) -> usize {
        *self.batch_size.get_or_init(|| {
            let half = room(MEMORY_FOR_A_BYTE) / 2;
            let held = if self.own.world().options.editable { memory_in_use() / MEMORY_FOR_A_BYTE } else { 0 };
            half.saturating_sub(held as usize).max(half / 4)
        })
    }

    /// The one that was prepared.
    pub(crate) fn db(&self) -> &dyn Db {
        self.scratch.as_deref().filter(|_| !self.is_here).unwrap_or(self.own)
    }
}

pub(crate) fn fits_server(size: usize) -> bool {
    size <= room(MEMORY_FOR_AN_EDITABLE_BYTE)
}

/// The bytes of source that the memory budget allows for.
fn room(memory_for_a_byte: u64) -> usize {
    (memory_budget() / memory_for_a_byte) as usize
}

pub(crate) fn size_of(db: &dyn Db, package: Package) -> usize {
    files(db, package).iter().map(|file| file.text(db).len()).sum()
}
