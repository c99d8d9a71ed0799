//! States of memory, each of which is an unknown one with some writes on top.

use super::{Id, Side, State};
use crate::term::Term;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Memory(usize);

#[derive(Clone)]
pub(super) enum Layer {
    /// With the identity of its value.
    Unknown(usize),
    Written(Memory, Access, Content),
}

#[derive(Clone)]
pub(super) enum Content {
    Bytes(Vec<Term>),
    Zeros,
    CopyOf(Term),
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub side: Side,
    pub when: Term,
    pub address: Term,
    pub size: Term,
    pub writes: bool,
}

impl State<'_> {
    pub(crate) fn memory_of(&mut self, id: Id) -> Memory {
        let memory = self[id].memory.unwrap_or_else(|| {
            self.memories.push(Layer::Unknown(self[id].identity));
            Memory(self.memories.len() - 1)
        });
        self[id].memory = Some(memory);
        memory
    }

    pub(super) fn write(&mut self, before: Memory, access: Access, content: Content) -> Memory {
        self.accesses.push(access);
        self.memories.push(Layer::Written(before, access, content));
        Memory(self.memories.len() - 1)
    }

    fn offset_in(&mut self, access: Access, address: Term) -> Term {
        let Some((variable, constant)) = self.terms.simple_difference(address, access.address) else {
            return self.terms.sub(address, access.address);
        };
        let constant = self.terms.constant(64, constant);
        variable.map_or(constant, |variable| self.terms.add(variable, constant))
    }

    pub(crate) fn touches(&mut self, access: Access, address: Term) -> Term {
        let offset = self.offset_in(access, address);
        let is_inside = self.terms.ult(offset, access.size);
        self.terms.and(access.when, is_inside)
    }

    pub(crate) fn byte_at(&mut self, memory: Memory, address: Term) -> Term {
        let (before, access, content) = match self.memories[memory.0].clone() {
            Layer::Unknown(identity) => {
                let identity = self.terms.word(identity as i64);
                return self.fact("memory".into(), vec![identity, address], 8);
            }
            Layer::Written(before, access, content) => (before, access, content),
        };
        let (is_written, offset) = (self.touches(access, address), self.offset_in(access, address));
        let old = self.byte_at(before, address);
        let new = match content {
            _ if is_written == Term::FALSE => old,
            Content::Bytes(bytes) => {
                let index = self.terms.low(offset, 5);
                self.nth(index, &bytes)
            }
            Content::Zeros => self.terms.constant(8, 0),
            Content::CopyOf(from) => {
                let source = self.terms.add(from, offset);
                self.byte_at(before, source)
            }
        };
        self.terms.ite(is_written, new, old)
    }

    /// The last stands for all after it.
    pub(super) fn nth(&mut self, index: Term, items: &[Term]) -> Term {
        let last = items.len() - 1;
        if let Some(index) = self.terms.value(index) {
            return items[(index as usize).min(last)];
        }
        let mut chosen = items[last];
        for (number, &item) in items[..last].iter().enumerate().rev() {
            let number = self.terms.constant(self.terms.width(index), number as u128);
            let is_it = self.terms.eq(index, number);
            chosen = self.terms.ite(is_it, item, chosen);
        }
        chosen
    }

    /// Between the order of a number's bytes, lowest first, and their order in memory.
    fn in_memory_order(&mut self, mut bytes: Vec<Term>) -> Vec<Term> {
        self.choices.depends_on_variant = true;
        // Only little-endian machines have vectors.
        if self.theory.variant().features.big_endian && bytes.len() <= 8 {
            bytes.reverse();
        }
        bytes
    }

    pub(super) fn read_words(&mut self, memory: Memory, address: Term, size: usize) -> Vec<Term> {
        let mut bytes = Vec::new();
        for offset in 0..size {
            let offset = self.terms.word(offset as i64);
            let address = self.terms.add(address, offset);
            bytes.push(self.byte_at(memory, address));
        }
        let bytes = self.in_memory_order(bytes);
        self.join(&bytes)
    }

    pub(super) fn bytes_of(&mut self, words: &[Term], size: usize) -> Content {
        let bytes = (0..size).map(|at| self.terms.extract(words[at / 8], at as u32 % 8 * 8, 8)).collect();
        Content::Bytes(self.in_memory_order(bytes))
    }

    /// The words that hold these pieces of one width, lowest first.
    pub(super) fn join(&mut self, pieces: &[Term]) -> Vec<Term> {
        let per_word = 64 / pieces.first().map_or(64, |&piece| self.terms.width(piece));
        let join = |word: &[Term]| {
            let low = word[1..].iter().fold(word[0], |low, &high| self.terms.concat(high, low));
            self.terms.zext(low, 64)
        };
        pieces.chunks(per_word as usize).map(join).collect()
    }
}
