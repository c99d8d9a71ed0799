//! The shape of a block of memory: all that passes and the collector need of a Go type.

use ingot_abi::WORD;

use crate::Symbol;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u8,
    /// The length in bytes of the prefix that holds all the pointers.
    pub pointer_bytes: u64,
    /// One bit per word of that prefix, lowest bit first; set where the word is a pointer.
    pub pointer_mask: Box<[u8]>,
    /// The type descriptor, for bulk write barriers. Present whenever there are pointers.
    pub descriptor: Option<Symbol>,
}

impl Layout {
    /// Memory without pointers.
    pub fn scalar(size: u64, align: u8) -> Self {
        Self { size, align, pointer_bytes: 0, pointer_mask: Box::default(), descriptor: None }
    }

    pub fn has_pointers(&self) -> bool {
        self.pointer_bytes != 0
    }

    /// Whether the word at this byte offset is a pointer.
    pub fn is_pointer_at(&self, offset: u64) -> bool {
        let word = (offset / WORD) as usize;
        offset.is_multiple_of(WORD) && offset < self.pointer_bytes && self.pointer_mask[word / 8] >> (word % 8) & 1 != 0
    }
}
