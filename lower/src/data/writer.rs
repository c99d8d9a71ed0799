//! Lays out the bytes and relocations of one data symbol, in the target's byte order.

use ingot_abi::layout::{SliceHeader, StringHeader};
use ingot_abi::object::MAX_SIZE;
use ingot_abi::{Field, WORD};
use ingot_ssa::{Data, DataFlags, DataReloc, DataRelocKind, Section, Symbol};
use ingot_types::Type;

use crate::model::{Context, string_symbol};

pub(crate) struct Writer<'c> {
    pub cx: &'c Context<'c>,
    /// Read-only and as long as what was pushed, until [`Writer::hold`] says otherwise.
    pub data: Data,
}

impl<'c> Writer<'c> {
    pub(super) fn new(symbol: Symbol, cx: &'c Context<'c>) -> Self {
        let (section, flags) = (Section::ReadOnly, DataFlags::empty());
        Self {
            cx,
            data: Data {
                symbol,
                section,
                flags,
                size: 0,
                align: WORD as u8,
                bytes: vec![],
                relocs: vec![],
                go_type: None,
            },
        }
    }

    /// Makes the symbol a value of this type.
    pub(super) fn hold(&mut self, ty: Type, writable: bool) {
        let repr = self.cx.repr(ty);
        (self.data.size, self.data.align) = (repr.layout().size, repr.layout().align);
        if writable {
            let scanned = repr.layout().has_pointers();
            self.data.section = if scanned { Section::Pointers } else { Section::Scalars };
            self.data.go_type = scanned.then_some(repr.shape);
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.data.bytes.len() as u64
    }

    /// `None` if no linker would take the symbol. Laying it out would only exhaust memory first.
    fn reserve(&mut self, offset: u64, len: usize) -> Option<&mut [u8]> {
        let range = offset as usize..offset as usize + len;
        self.data.size = self.data.size.max(range.end as u64);
        if self.data.size > MAX_SIZE {
            return None;
        }
        if self.data.bytes.len() < range.end {
            self.data.bytes.resize(range.end, 0);
        }
        Some(&mut self.data.bytes[range])
    }

    /// Zeros are not written, so that a sparse array costs only what it holds.
    pub(super) fn put(&mut self, offset: u64, size: u32, bits: u64) {
        if bits != 0 {
            let bytes = encode(self.cx.target.big_endian, size, bits);
            self.put_bytes(offset, &bytes);
        }
    }

    pub(super) fn put_bytes(&mut self, offset: u64, bytes: &[u8]) {
        if let Some(room) = self.reserve(offset, bytes.len()) {
            room.copy_from_slice(bytes);
        }
    }

    pub(super) fn put_reloc(&mut self, offset: u64, kind: DataRelocKind, target: Symbol, addend: u64) {
        let size = match kind {
            DataRelocKind::Address | DataRelocKind::WeakAddress => WORD as usize,
            DataRelocKind::Offset | DataRelocKind::WeakOffset | DataRelocKind::MethodOffset => 4,
            DataRelocKind::InitOrder | DataRelocKind::UsedInInterface => 0,
        };
        self.reserve(offset, size);
        self.data.relocs.push(DataReloc { offset, kind, target, addend: addend as i64 });
    }

    pub(super) fn put_address(&mut self, offset: u64, target: Symbol) {
        self.put_reloc(offset, DataRelocKind::Address, target, 0);
    }

    pub(super) fn put_string(&mut self, offset: u64, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.put_address(offset, string_symbol(bytes));
            self.set(StringHeader::LEN.at(offset), bytes.len() as u64);
        }
    }

    /// A slice of all of the elements that start at `addend` in `target`.
    pub(super) fn put_slice(&mut self, offset: u64, target: Symbol, addend: u64, len: u64) {
        self.put_reloc(offset, DataRelocKind::Address, target, addend);
        self.set(SliceHeader::LEN.at(offset), len);
        self.set(SliceHeader::CAP.at(offset), len);
        self.reserve(offset, SliceHeader::BYTES as usize);
    }

    pub(super) fn push(&mut self, size: u32, bits: u64) {
        self.data.bytes.extend(encode(self.cx.target.big_endian, size, bits));
    }

    pub(super) fn push_reloc(&mut self, kind: DataRelocKind, target: Symbol, addend: u64) {
        self.put_reloc(self.len(), kind, target, addend);
    }

    pub(super) fn push_address(&mut self, target: Symbol) {
        self.put_address(self.len(), target);
    }

    /// Adds a record of zeros, and gives its offset.
    pub(super) fn push_record(&mut self, size: u64) -> u64 {
        let offset = self.len();
        self.reserve(offset, size as usize);
        offset
    }

    pub(super) fn set(&mut self, field: Field, bits: u64) {
        self.put(field.offset, field.size, bits);
    }

    /// Makes a field refer to a symbol: a word by its address, and a narrower field by its offset.
    pub(super) fn link(&mut self, field: Field, target: impl Into<Option<Symbol>>) {
        let kind = if u64::from(field.size) == WORD { DataRelocKind::Address } else { DataRelocKind::Offset };
        if let Some(target) = target.into() {
            self.put_reloc(field.offset, kind, target, 0);
        }
    }

    pub(super) fn finish(mut self) -> Data {
        self.data.size = self.data.size.max(self.len());
        self.data.relocs.sort_by_key(|reloc| reloc.offset);
        self.data
    }
}

/// The low `size` bytes of a number.
pub(crate) fn encode(big_endian: bool, size: u32, bits: u64) -> smallvec::SmallVec<[u8; 8]> {
    let size = size as usize;
    if big_endian { bits.to_be_bytes()[8 - size..].into() } else { bits.to_le_bytes()[..size].into() }
}
