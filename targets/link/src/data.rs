//! Turns a data definition into a symbol.

use std::borrow::Cow;

use ingot_abi::names;
use ingot_ssa::{Data, DataFlags, DataRelocKind, Section};

use crate::format::{MAX_SIZE, aux, flag, kind, reloc};
use crate::object::{Entry, Linkage, Reloc};
use crate::{Error, Object};

impl<'a> Object<'a> {
    /// Defines a data symbol. Adding one again does nothing, if several objects may define it.
    pub fn add_data(&mut self, data: &'a Data) -> Result<(), Error> {
        let (name, bytes, kind) = (data.symbol.name(), bytes(data)?, kind(data));
        let has = |flags| data.flags.contains(flags);
        let Some(id) = self.vacancy(data.symbol, has(DataFlags::DUPLICATE_OK) || is_blank(data))? else {
            return Ok(());
        };
        let relocs: Vec<Reloc> = (data.relocs.iter())
            .map(|reloc| {
                let ((kind, size), target) = (reloc_kind(reloc.kind), Some(self.reference(reloc.target)));
                Reloc { offset: reloc.offset as u32, size, kind, addend: reloc.addend, target }
            })
            .collect();
        let entry = Entry {
            flags: flags(data),
            size: data.size as u32,
            align: alignment(data),
            relocs,
            aux: data.go_type.map(|go_type| (aux::GO_TYPE, Some(self.reference(go_type)))).into_iter().collect(),
            ..Entry::new(kind, bytes)
        };
        // gc's itabs cannot be reached by name; only its own hash makes ours the same symbol.
        let gc_hash = if has(DataFlags::ITAB) { (self.package.gc_itab)(name) } else { None };
        self.define(id, gc_hash.map_or(Linkage::Named, Linkage::Hashed), entry);
        Ok(())
    }
}

fn is_blank(data: &Data) -> bool {
    data.bytes.is_empty() && data.relocs.is_empty()
}

pub(crate) fn kind(data: &Data) -> u8 {
    match (data.section, is_blank(data)) {
        (Section::ReadOnly, _) => kind::READ_ONLY,
        (Section::Pointers, false) => kind::DATA,
        (Section::Pointers, true) => kind::BSS,
        (Section::Scalars, false) => kind::SCALAR_DATA,
        (Section::Scalars, true) => kind::SCALAR_BSS,
    }
}

pub(crate) fn flags(data: &Data) -> u16 {
    let has = |flags| data.flags.contains(flags);
    let is_descriptor = data.symbol.name().strip_prefix(names::DESCRIPTOR).is_some_and(|rest| !rest.starts_with('.'));
    flag::when([
        (has(DataFlags::DUPLICATE_OK), flag::DUPLICATE_OK),
        (has(DataFlags::TYPE_LINK), flag::TYPE_LINK),
        (has(DataFlags::USED_IN_INTERFACE), flag::USED_IN_INTERFACE),
        (has(DataFlags::ITAB), flag::ITAB),
        (is_descriptor && data.section == Section::ReadOnly, flag::GO_TYPE),
    ])
}

/// A linker patches only bytes that are there, and it reads descriptors and their names to their ends.
pub(crate) fn bytes(data: &Data) -> Result<Cow<'_, [u8]>, Error> {
    let name = data.symbol.name();
    if data.size > MAX_SIZE {
        return Err(Error::TooLarge(name.to_owned()));
    }
    let is_read_whole = name.starts_with(names::DESCRIPTOR) || data.flags.contains(DataFlags::ITAB);
    let ends = data.relocs.iter().map(|reloc| reloc.offset + u64::from(reloc_kind(reloc.kind).1));
    let needed = if is_read_whole && data.section == Section::ReadOnly { data.size } else { ends.max().unwrap_or(0) };
    let mut bytes = Cow::Borrowed(&data.bytes[..]);
    if bytes.len() < needed as usize {
        bytes.to_mut().resize(needed as usize, 0);
    }
    Ok(bytes)
}

/// Its size's lowest set bit, up to 16.
pub(crate) fn constant_alignment(content: &[u8]) -> u32 {
    1 << (content.len() | 16).trailing_zeros()
}

/// At least the largest power of two within the size, up to a limit. arm64's loads from symbols count on
/// that up to 8, and assembly counts on it up to 32, which is what gc's variables get.
pub(crate) fn alignment(data: &Data) -> u32 {
    let limit = if data.section == Section::ReadOnly { 8 } else { 32 };
    u32::from(data.align).max(1 << data.size.clamp(1, limit).ilog2())
}

/// The linker's number for a relocation, and how many bytes it fills.
pub(crate) fn reloc_kind(kind: DataRelocKind) -> (u16, u8) {
    match kind {
        DataRelocKind::Address => (reloc::ADDR, 8),
        DataRelocKind::WeakAddress => (reloc::ADDR | reloc::WEAK, 8),
        DataRelocKind::Offset => (reloc::ADDR_OFF, 4),
        DataRelocKind::WeakOffset => (reloc::ADDR_OFF | reloc::WEAK, 4),
        DataRelocKind::MethodOffset => (reloc::METHOD_OFF, 4),
        DataRelocKind::InitOrder => (reloc::INIT_ORDER, 0),
        DataRelocKind::UsedInInterface => (reloc::USE_INTERFACE, 0),
    }
}
