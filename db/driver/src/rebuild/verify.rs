//! Under `INGOT_VERIFY=1`, checks that no task was spared which would have made something else.

use ingot_link::resident::Piece;
use ingot_queries::fault::internal;
use ingot_queries::lifetime::scratch;
use ingot_toolchain::Key;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::{Outlook, Rebuild};
use crate::define::Errors;
use crate::entry::Entry;
use crate::review::Review;
use crate::tasks::{self, Job};
use crate::workshop::size_of;

impl Rebuild<'_, '_> {
    /// Compiles the packages from nothing but their sources, and compares.
    pub(super) fn verify(&self, paths: &[Ustr]) -> Result<(), Errors> {
        let stale = |what: &dyn std::fmt::Display| internal("the record of reads", what);
        let outlook = Outlook { plan: self.plan, shelf: self.shelf, reviews: &FxHashMap::default() };
        for (batch, _) in self.workshop.batches(paths, |&path| size_of(self.db, self.package(path))) {
            let (db, empty) = (&*scratch(self.db), Entry::default());
            self.shelf.offer_summaries(db, self.plan, true);
            let review =
                |&path: &Ustr| Review::of(db, self.plan.package_in(db, path), self.plan.keys[&path], &empty, &outlook);
            let reviews: Vec<Review> = batch.iter().map(review).collect();
            let jobs: Vec<Job> =
                batch.iter().zip(&reviews).map(|(&path, review)| Job { path, entry: &empty, review }).collect();
            let results = tasks::run(db, self.plan, &jobs, &outlook);
            let results = results.map_err(|errors| stale(&format!("a task was spared, but {}", errors[0].message)))?;
            for (Job { path, review, .. }, results) in jobs.into_iter().zip(results) {
                let (mut fresh, mut kept) = (Entry::default(), self.kept(path).entry.clone());
                results.commit(&mut fresh, self.plan.keys[&path], review);
                kept.sweep(&[]);
                if let Some(what) = difference(&kept, &fresh) {
                    return Err(stale(&format!("{what} of {path} was spared, but compiles to something else")).into());
                }
            }
        }
        Ok(())
    }
}

fn difference(kept: &Entry, fresh: &Entry) -> Option<String> {
    let pieces = |entry: &Entry| -> FxHashMap<_, Piece> {
        entry.groups().flat_map(|group| &**group).map(|piece| (Key::of_bytes(piece.bytes()), piece.clone())).collect()
    };
    let (old, new) = (pieces(kept), pieces(fresh));
    let odd = old.iter().chain(&new).find(|(digest, _)| !old.contains_key(digest) || !new.contains_key(digest));
    let name = odd.map(|(_, piece)| format!("the piece `{}`", String::from_utf8_lossy(piece.name())));
    name.or_else(|| (kept.summaries != fresh.summaries || kept.renamed != fresh.renamed).then(|| "a summary".into()))
}
