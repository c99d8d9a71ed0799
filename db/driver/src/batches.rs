//! Decides in which database each package is compiled.
//!
//! A database keeps all that it has computed. So what will not be edited, and what would take too much memory at once,
//! is compiled in batches, each in a database that is then dropped.

use ingot_queries::budget::memory_budget;
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, files};
use ustr::Ustr;

use crate::plan::Plan;

/// Bytes of memory for each byte of source that is compiled, at the most for ordinary code.
const MEMORY_FOR_A_BYTE: u64 = 128;
const MEMORY_FOR_AN_EDITABLE_BYTE: u64 = 512;

pub(crate) struct Batch {
    pub paths: Vec<Ustr>,
    /// Of its source, in bytes.
    pub size: usize,
    /// It is for the build's own database.
    pub is_here: bool,
}

/// Each batch comes after those that it imports. `compiled_here` is the source that the database has had so far.
pub(crate) fn batches(db: &dyn Db, plan: &Plan, packages: &[Package], compiled_here: usize) -> Vec<Batch> {
    let is_editable = db.world().options.editable;
    let (libraries, others): (Vec<Package>, Vec<Package>) =
        packages.iter().partition(|package| is_editable && plan.is_library(package.path(db)));
    let size = others.iter().map(|&package| size_of(db, package)).sum();
    // A server is renewed once it has passed its budget, and compiles the same packages again and again.
    let fits = match is_editable {
        true => size <= room(MEMORY_FOR_AN_EDITABLE_BYTE),
        false => compiled_here + size <= room(MEMORY_FOR_A_BYTE),
    };
    if !fits {
        return elsewhere(db, packages);
    }
    let here = Batch { paths: others.iter().map(|package| package.path(db)).collect(), size, is_here: true };
    elsewhere(db, &libraries).into_iter().chain((!others.is_empty()).then_some(here)).collect()
}

/// Batches for databases of their own.
pub(crate) fn elsewhere(db: &dyn Db, packages: &[Package]) -> Vec<Batch> {
    // The build's own database holds the sources and the objects meanwhile.
    let most = room(MEMORY_FOR_A_BYTE) / 2;
    let mut batches: Vec<Batch> = Vec::new();
    for &package in packages {
        let (path, size) = (package.path(db), size_of(db, package));
        match batches.last_mut().filter(|batch| batch.size + size <= most) {
            Some(batch) => {
                batch.paths.push(path);
                batch.size += size;
            }
            None => batches.push(Batch { paths: vec![path], size, is_here: false }),
        }
    }
    batches
}

/// The bytes of source that the memory budget allows for.
fn room(memory_for_a_byte: u64) -> usize {
    (memory_budget() / memory_for_a_byte) as usize
}

fn size_of(db: &dyn Db, package: Package) -> usize {
    files(db, package).iter().map(|file| file.text(db).len()).sum()
}
