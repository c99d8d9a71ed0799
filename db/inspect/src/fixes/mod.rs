//! Edits that remove a bounds check.
//!
//! Invariant: an edit is offered only after it has been compiled and its check is seen to be gone. It changes only
//! runs in which that check would have failed.

mod order;
mod proposals;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_queries::errors::decl_errors;
use ingot_queries::inputs::{Db, file, set_text};
use ingot_queries::lifetime::editable_scratch;
use ingot_queries::syntax::{lines, parse};
use ingot_queries::types::chunk;
use ingot_queries::unit::Unit;
use ingot_queries::view::{Decl, View};

use self::proposals::Proposer;
use crate::assertions::edit::Edit;
use crate::explain::excerpt::Excerpt;
use crate::list::{decls_on, explain_file};
use crate::listing::Listing;

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Fix {
    pub title: String,
    /// Where in the file the checked expression has its bracket.
    pub offset: usize,
    /// In order.
    pub edits: Vec<Edit>,
}

impl Fix {
    pub fn applied_to(&self, text: &[u8]) -> Vec<u8> {
        let mut new = text.to_vec();
        self.edits.iter().rev().for_each(|edit| _ = new.splice(edit.range.clone(), edit.text.bytes()));
        new
    }

    /// Where an offset that no edit covers comes to stand.
    pub fn moved(&self, offset: usize) -> usize {
        let before = self.edits.iter().filter(|edit| edit.range.end <= offset);
        before.fold(offset, |offset, edit| offset + edit.text.len() - edit.range.len())
    }
}

/// Edits that are yet to be compiled. It has a database of its own, so the work blocks no edit of the user's.
pub struct Trial {
    scratch: Box<dyn Db>,
    unit: Unit,
    path: PathBuf,
    text: Arc<[u8]>,
    /// Each with the number of functions that its declaration makes.
    proposals: Vec<(Fix, usize)>,
}

/// The functions' own checks. `None` if one has no code.
fn checks(listings: &[Listing]) -> Option<Vec<usize>> {
    let bodies: Vec<_> = listings.iter().map(|listing| listing.body.as_ref().ok()).collect::<Option<_>>()?;
    let mut offsets: Vec<usize> = bodies.iter().flat_map(|body| &body.hidden.checks).map(|&it| it as usize).collect();
    offsets.sort_unstable();
    offsets.dedup();
    Some(offsets)
}

fn proposals(db: &dyn Db, unit: &Unit, path: &Path, decl: Decl, line: Option<u32>) -> Option<Vec<(Fix, usize)>> {
    let (chunk, lines) = (chunk(db, decl)?, lines(db, file(db, path)));
    let (parsed, start) = (parse(db, chunk), chunk.range(db).start);
    let excerpt =
        Excerpt { tree: &parsed.tree, nodes: &parsed.source_map, text: &file(db, path).text(db)[start as usize..] };
    let types = decl.checked(db).as_deref().ok().filter(|_| decl_errors(db, decl).is_empty())?;
    let proposer = Proposer { excerpt, types, view: View::new(db, decl.config(db)), path, start: start as usize };
    let is_there = |&node: &_| line.is_none_or(|line| lines.line(start + excerpt.nodes.anchor(node)) == line);
    let mut found: Vec<Fix> = excerpt.all().filter(is_there).flat_map(|node| proposer.all(node)).collect();
    let listings =
        (!found.is_empty()).then(|| explain_file(db, unit, path, Some(lines.line(found[0].offset as u32))))?;
    let checks = checks(&listings)?;
    found.retain(|fix| checks.contains(&fix.offset));
    Some(found.into_iter().map(|fix| (fix, listings.len())).collect())
}

/// For the checks on a line of ingot's code, or in the whole file. `None` if there is nothing to try.
pub fn bounds_trial(db: &dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Option<Trial> {
    let each = db.map(&decls_on(db, unit, path, line), |db, &decl| proposals(db, unit, path, decl, line));
    let proposals: Vec<_> = each.into_iter().flatten().flatten().collect();
    let text = file(db, path).content(db).clone().ok().filter(|_| !proposals.is_empty())?;
    Some(Trial { scratch: editable_scratch(db), unit: unit.clone(), path: path.into(), text, proposals })
}

impl Trial {
    /// Gives those that work. It stops early once they are no longer wanted.
    pub fn run(mut self, is_wanted: impl Fn() -> bool) -> Vec<Fix> {
        let mut fixes: Vec<Fix> = Vec::new();
        for (fix, functions) in std::mem::take(&mut self.proposals).into_iter().take_while(|_| is_wanted()) {
            if fixes.iter().all(|known| known.edits != fix.edits) && self.works(&fix, functions) {
                fixes.push(fix);
            }
        }
        fixes
    }

    fn works(&mut self, fix: &Fix, functions: usize) -> bool {
        set_text(&mut *self.scratch, &self.path, fix.applied_to(&self.text).into());
        let (db, offset) = (&*self.scratch, fix.moved(fix.offset));
        let line = lines(db, file(db, &self.path)).line(offset as u32);
        let listings = explain_file(db, &self.unit, &self.path, Some(line));
        listings.len() == functions && checks(&listings).is_some_and(|left| !left.contains(&offset))
    }
}
