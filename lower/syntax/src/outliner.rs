//! Finds a file's outline again after an edit, without a scan of all its text.

use std::ops::Range;
use std::sync::Arc;

use crate::outline::scan;
use crate::{Chunk, Outline};

/// The outline of a file that is being edited. Each version is scanned only where it differs from the last.
#[doc(hidden)]
#[derive(Default)]
pub struct Outliner(Option<(Arc<[u8]>, Outline)>);

impl Outliner {
    /// The same as [`outline`] gives.
    pub fn outline(&mut self, text: &Arc<[u8]>) -> Outline {
        let (outline, is_tidy) = scan(text, self.0.as_ref().and_then(|(old, outline)| Edit::new(old, outline, text)));
        // An untidy version is soon mended, and the last tidy one serves until then.
        if is_tidy {
            self.0 = Some((text.clone(), outline.clone()));
        }
        outline
    }
}

/// How a text differs from an earlier one, whose outline is tidy.
#[derive(Clone, Copy)]
pub(crate) struct Edit<'a> {
    pub old: &'a Outline,
    /// The number of the first chunk that may have changed.
    pub first: usize,
    /// From here on, the new text is the old one's end.
    same_from: usize,
    growth: i32,
}

impl<'a> Edit<'a> {
    /// How far past the start of a chunk the scan of the one before it may look.
    const LOOKAHEAD: usize = 8;

    fn new(before: &[u8], old: &'a Outline, text: &[u8]) -> Option<Self> {
        const STEP: usize = 256;
        let same = |(old, new): &(&[u8], &[u8])| old.len() == STEP && old == new;
        let prefix = STEP * before.chunks(STEP).zip(text.chunks(STEP)).take_while(same).count();
        let suffix = STEP * before[prefix..].rchunks(STEP).zip(text[prefix..].rchunks(STEP)).take_while(same).count();
        let first =
            old.chunks.partition_point(|it| it.range.start as usize + Self::LOOKAHEAD <= prefix).checked_sub(1)?;
        Some(Self { old, first, same_from: text.len() - suffix, growth: text.len() as i32 - before.len() as i32 })
    }

    /// The old chunks from the one that now starts a line at `start`, if that lies past the edit.
    pub(crate) fn rest(self, text: &[u8], start: usize) -> Option<&'a [Chunk]> {
        let old_start = (start > self.same_from && text[start - 1] == b'\n').then_some(start as i32 - self.growth)?;
        Some(&self.old.chunks[self.old.chunks.binary_search_by_key(&old_start, |it| it.range.start as i32).ok()?..])
    }

    pub(crate) fn moved(self, range: &Range<u32>) -> Range<u32> {
        range.start.wrapping_add_signed(self.growth)..range.end.wrapping_add_signed(self.growth)
    }
}
