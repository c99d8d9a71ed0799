//! The executable's build ID: a digest of its content, in the notes that Go's tools and GNU's read.

use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::elf::FRONT_SIZE;
use crate::arch::Order;

/// The room for the notes in the file.
pub(super) const NOTES: Range<usize> = FRONT_SIZE..FRONT_SIZE + 36 + 16 + LONGEST;
/// The most bytes that an ID may have.
pub(super) const LONGEST: usize = 256;
const BLOCK: usize = 32 << 10;

/// A digest of each block, so that a patch costs only those that it touches.
#[derive(Default)]
pub(super) struct Identity(Vec<u128>);

impl Identity {
    /// `bytes` have zeros for notes, and are as they were the last time outside the `changed` ranges.
    pub(super) fn notes(
        &mut self,
        bytes: &[u8],
        changed: &[Range<usize>],
        given: Option<&[u8]>,
        order: Order,
    ) -> Vec<u8> {
        let mut is_stale = vec![self.0.is_empty(); bytes.len().div_ceil(BLOCK)];
        self.0.resize(is_stale.len(), 0);
        // The file may have become shorter.
        for range in changed.iter().cloned().chain(std::iter::once(bytes.len() - 1..bytes.len())) {
            let blocks = is_stale.iter_mut().take(range.end.div_ceil(BLOCK)).skip(range.start / BLOCK);
            blocks.for_each(|is_stale| *is_stale = true);
        }
        for ((digest, block), _) in self.0.iter_mut().zip(bytes.chunks(BLOCK)).zip(is_stale).filter(|it| it.1) {
            *digest = xxh3_128(block);
        }
        let all: Vec<u8> = self.0.iter().flat_map(|digest| digest.to_le_bytes()).collect();
        let [first, second] = [0, 1].map(|seed| xxh3_128_with_seed(&all, seed).to_be_bytes());
        let own = format!("{:032x}", u128::from_be_bytes(first));
        let mut notes = Vec::new();
        for (name, kind, content) in
            [(b"GNU\0", 3, &[first, second].concat()[..20]), (b"Go\0\0", 4, given.unwrap_or(own.as_bytes()))]
        {
            order.put_words(&mut notes, [name.len() as u32, content.len() as u32, kind]);
            notes.extend([name, content].concat());
            notes.resize(notes.len().next_multiple_of(4), 0);
        }
        notes
    }
}

/// The size of the notes.
pub(super) fn size(given: Option<&[u8]>) -> usize {
    NOTES.len() - LONGEST + given.map_or(32, <[u8]>::len).next_multiple_of(4)
}

/// The second of the notes in an executable, which is little-endian.
pub(super) fn go_note(bytes: &[u8]) -> &[u8] {
    let note = &bytes[NOTES.start + 36..];
    &note[..16 + (crate::format::word_at(note, 4) as usize).next_multiple_of(4)]
}
