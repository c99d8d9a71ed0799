//! Numbers in the target's byte order. The object format itself is little-endian on every target.

use ingot_abi::Architecture;

use crate::format::{long_at, word_at};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Order {
    Little,
    Big,
}

impl Order {
    pub(crate) const fn of(architecture: Architecture) -> Self {
        if architecture.big_endian { Order::Big } else { Order::Little }
    }

    #[inline]
    pub(crate) fn word(self, word: u32) -> [u8; 4] {
        self.packed(word).to_le_bytes()
    }

    #[inline]
    pub(crate) fn long(self, long: u64) -> [u8; 8] {
        if self == Order::Big { long.to_be_bytes() } else { long.to_le_bytes() }
    }

    /// The word that is written as four separate bytes: those of `bytes`, lowest first.
    #[inline]
    pub(crate) fn packed(self, bytes: u32) -> u32 {
        if self == Order::Big { bytes.swap_bytes() } else { bytes }
    }

    #[inline]
    pub(crate) fn word_at(self, bytes: &[u8], at: usize) -> u32 {
        self.packed(word_at(bytes, at))
    }

    #[inline]
    pub(crate) fn long_at(self, bytes: &[u8], at: usize) -> u64 {
        u64::from_le_bytes(self.long(long_at(bytes, at)))
    }

    pub(crate) fn put_words(self, out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
        for word in words {
            out.extend_from_slice(&self.word(word));
        }
    }

    pub(crate) fn put_longs(self, out: &mut Vec<u8>, longs: impl IntoIterator<Item = u64>) {
        for long in longs {
            out.extend_from_slice(&self.long(long));
        }
    }

    pub(crate) fn longs(self, longs: impl IntoIterator<Item = u64>) -> Vec<u8> {
        longs.into_iter().flat_map(|long| self.long(long)).collect()
    }
}
