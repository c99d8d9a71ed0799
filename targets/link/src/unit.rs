//! One object file, read in place.
//!
//! Invariant: once a unit is parsed, asking about any of its symbols stays within its bytes.

use std::hash::{Hash, Hasher};

use ingot_abi::{Release, names};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::format::{
    self, AUX_SIZE, Block, RELOC_SIZE, SYMBOL_SIZE, abi, bytes_at, flag, kind, long_at, table, word_at,
};
use crate::{Error, Fingerprint, ItabHash, archive};

/// Which other symbols a symbol may be the same as.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Scope {
    Private,
    Hashed,
    Named,
    /// Not a definition, but a use of a named one.
    Reference,
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    name: Span,
    pub key: Key,
    pub size: u32,
    pub align: u32,
    pub abi: u16,
    pub flags: u16,
    pub kind: u8,
    pub scope: Scope,
}

impl Symbol {
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.kind, kind::TEXT | kind::FIPS_TEXT)
    }
}

/// Whether data of this name stays out of an executable's symbol table, where it would be too much to be of use.
pub(crate) fn is_hidden(name: &[u8]) -> bool {
    let hidden = [names::DESCRIPTOR, names::STRING, names::POINTER_MASK, "$"];
    name.is_empty() || name.ends_with("·f".as_bytes()) || hidden.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Where no argument travels in a register, a function has no second entry, and both ABIs name the one.
pub(crate) fn has_one_abi(header: &str) -> bool {
    !header.contains(TWO_ABIS)
}

const TWO_ABIS: &str = "regabiwrappers";

/// A header line with all that ingot's own linker reads of one.
pub(crate) fn header(arch: &str, version: &str, has_two_abis: bool) -> String {
    let (start, experiments) = (format::HEADER_PREFIX, if has_two_abis { TWO_ABIS } else { "" });
    format!("{start}{} {arch} {version} X:{experiments}", ingot_abi::LINUX)
}

/// What equal symbols agree in: 96 bits made from the name and ABI, or from the hash of the content.
/// That is enough never to collide, so a link compares no names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Debug)]
pub struct Key([u32; 3]);

impl Key {
    pub const BYTES: usize = 12;

    /// `space` is the ABI of a name, and [`abi::PRIVATE`] for a hash.
    pub(crate) fn new(bytes: &[u8], space: u16) -> Self {
        Self::from_digest(xxh3_128_with_seed(bytes, space.into()))
    }

    pub(crate) fn from_digest(digest: u128) -> Self {
        Self([0, 32, 64].map(|shift| (digest >> shift) as u32))
    }

    /// For a symbol without a name that belongs to this one.
    pub(crate) fn child(self, number: usize) -> Self {
        Self::from_digest(xxh3_128_with_seed(&self.bytes(), (number as u64 + 1) << 16))
    }

    #[inline]
    pub fn at(bytes: &[u8]) -> Self {
        Self([0, 4, 8].map(|at| word_at(bytes, at)))
    }

    pub fn bytes(self) -> [u8; Self::BYTES] {
        bytes_at(self.0.map(u32::to_le_bytes).as_flattened(), 0)
    }

    /// Its first 64 bits, which are in the order of the keys.
    pub fn number(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0[2]);
    }
}

/// A table, and an index in it.
#[derive(Clone, Copy)]
pub(crate) struct Reference(pub u32, pub u32);

impl Reference {
    pub(crate) fn at(bytes: &[u8], at: usize) -> Self {
        Self(word_at(bytes, at), word_at(bytes, at + 4))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reloc {
    pub offset: u32,
    pub size: u8,
    /// Without the weak bit.
    pub kind: u16,
    pub is_weak: bool,
    pub addend: i64,
    pub target: Reference,
}

impl Reloc {
    #[inline]
    fn decode(bytes: &[u8; RELOC_SIZE]) -> Self {
        let kind = u16::from_le_bytes(bytes_at(bytes, 5));
        Self {
            offset: word_at(bytes, 0),
            size: bytes[4],
            kind: kind & !format::reloc::WEAK,
            is_weak: kind & format::reloc::WEAK != 0,
            addend: long_at(bytes, 7) as i64,
            target: Reference::at(bytes, 15),
        }
    }
}

pub(crate) struct Unit {
    pub header: String,
    pub has_one_abi: bool,
    release: &'static Release,
    bytes: Box<[u8]>,
    blocks: [u32; Block::End as usize + 1],
    /// The definitions, table by table, and then the references.
    pub symbols: Vec<Symbol>,
    /// Where each of the five tables starts among `symbols`.
    tables: [u32; 5],
    /// The descriptors that this unit marks as stored in an interface.
    pub in_interface: Vec<Reference>,
}

const DAMAGED: Error = Error::Malformed("an object is damaged or cut short");

impl Unit {
    /// The objects of an archive; at least one.
    pub(crate) fn all_in(archive: &[u8]) -> Result<Vec<Unit>, Error> {
        let mut units = Vec::new();
        for member in archive::members(archive)? {
            if member.name.ends_with(".syso") {
                return Err(Error::Malformed("it holds a system object, which only `go tool link` can take"));
            }
            if member.name == "__.PKGDEF" || !member.bytes.starts_with(format::HEADER_PREFIX.as_bytes()) {
                continue;
            }
            units.push(Self::of_object(member.bytes)?);
        }
        if units.is_empty() { Err(Error::Malformed("it holds no Go object")) } else { Ok(units) }
    }

    pub(crate) fn of_object(bytes: &[u8]) -> Result<Self, Error> {
        let text_len = memchr::memmem::find(bytes, format::END_OF_TEXT).ok_or(DAMAGED)?;
        let (text, object) = bytes.split_at(text_len + format::END_OF_TEXT.len());
        if !object.starts_with(format::MAGIC) {
            return Err(Error::Malformed("an object is in another format"));
        }
        let header = String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
        Self::parse(header, object).ok_or(DAMAGED)
    }

    fn parse(header: String, bytes: &[u8]) -> Option<Self> {
        let blocks = std::array::from_fn(|index| word_at(bytes, format::OFFSETS_AT + 4 * index));
        if !blocks.is_sorted() || blocks[Block::End as usize] as usize > bytes.len() {
            return None;
        }
        let has_one_abi = has_one_abi(&header);
        let mut unit = Self {
            release: format::release_of(&header),
            header,
            has_one_abi,
            bytes: bytes.into(),
            blocks,
            symbols: Vec::new(),
            tables: [0; 5],
            in_interface: Vec::new(),
        };
        let tables = [
            (Block::OwnDefs, Scope::Named, None),
            (Block::ShortHashedDefs, Scope::Hashed, Some((Block::ShortHashes, 8))),
            (Block::HashedDefs, Scope::Hashed, Some((Block::Hashes, 16))),
            (Block::NamedDefs, Scope::Named, None),
            (Block::NamedRefs, Scope::Reference, None),
        ];
        let mut symbols = Vec::with_capacity(tables.iter().map(|table| unit.block(table.0).len() / SYMBOL_SIZE).sum());
        for (number, (block, scope, hashes)) in tables.into_iter().enumerate() {
            unit.tables[number] = symbols.len() as u32;
            for (index, entry) in (0..).zip(unit.block(block).as_chunks::<SYMBOL_SIZE>().0) {
                let hash =
                    hashes.map(|(block, len)| Span { start: blocks[block as usize].saturating_add(index * len), len });
                symbols.push(unit.symbol(entry, scope, hash)?);
            }
        }
        unit.symbols = symbols;
        unit.translate_relocs();
        for (index, block, item_size) in [
            (Block::RelocIndex, Block::Relocs, RELOC_SIZE),
            (Block::AuxIndex, Block::Aux, AUX_SIZE),
            (Block::DataIndex, Block::Data, 1),
        ] {
            let starts = unit.block(index).as_chunks().0.get(..=unit.tables[4] as usize)?;
            let last = u32::from_le_bytes(*starts.last()?) as usize;
            if !starts.is_sorted_by_key(|&start| u32::from_le_bytes(start))
                || last * item_size > unit.block(block).len()
            {
                return None;
            }
        }
        let is_marked = |flags: u16| flags & flag::USED_IN_INTERFACE != 0;
        let own = (0..).zip(&unit.symbols).filter(|(_, symbol)| is_marked(symbol.flags));
        let imported = unit.block(Block::RefFlags).chunks_exact(10);
        let imported = imported.filter(|entry| is_marked(u16::from_le_bytes(bytes_at(entry, 8))));
        // The unit's own table comes first, so an index in it reaches all the others.
        let own = own.map(|(index, _)| Reference(table::OWN, index));
        unit.in_interface = own.chain(imported.map(|entry| Reference::at(entry, 0))).collect();
        Some(unit)
    }

    /// Gives each relocation the number that ingot has for its kind.
    fn translate_relocs(&mut self) {
        let (release, block) = (self.release, Block::Relocs as usize);
        let relocs = &mut self.bytes[self.blocks[block] as usize..self.blocks[block + 1] as usize];
        for entry in relocs.as_chunks_mut::<RELOC_SIZE>().0 {
            let number = u16::from_le_bytes(bytes_at(entry, 5));
            let kind = release.reloc_kind(number & !format::reloc::WEAK) | number & format::reloc::WEAK;
            entry[5..7].copy_from_slice(&kind.to_le_bytes());
        }
    }

    fn symbol(&self, entry: &[u8; SYMBOL_SIZE], scope: Scope, hash: Option<Span>) -> Option<Symbol> {
        let name = Span { len: word_at(entry, 0), start: word_at(entry, 4) };
        let (abi, kind, name_bytes) = (u16::from_le_bytes(bytes_at(entry, 8)), entry[10], self.span(name)?);
        let abi = if self.has_one_abi && abi == abi::INTERNAL { abi::STACK } else { abi };
        // Tables without a name are too many, and too small, to be worth merging across objects.
        let is_private = name.len == 0 || kind > kind::THREAD_LOCAL || abi == abi::PRIVATE && hash.is_none();
        let scope = if is_private { Scope::Private } else { scope };
        let key = match hash {
            _ if is_private => Key::default(),
            Some(hash) => Key::new(self.span(hash)?, abi::PRIVATE),
            None => Key::new(name_bytes, abi),
        };
        let flags = self.release.flags(u16::from_le_bytes(bytes_at(entry, 11)));
        let (size, align) = (word_at(entry, 13), word_at(entry, 17));
        Some(Symbol { name, key, size, align, abi, flags, kind, scope })
    }

    fn span(&self, span: Span) -> Option<&[u8]> {
        self.bytes.get(span.start as usize..)?.get(..span.len as usize)
    }

    fn block(&self, block: Block) -> &[u8] {
        &self.bytes[self.blocks[block as usize] as usize..self.blocks[block as usize + 1] as usize]
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        bytes_at(&self.bytes, format::MAGIC.len())
    }

    pub(crate) fn name(&self, symbol: &Symbol) -> &[u8] {
        self.span(symbol.name).unwrap_or_default()
    }

    /// The long content hash of the symbol with this index, if it has one.
    pub(crate) fn content_hash(&self, symbol: u32) -> Option<ItabHash> {
        self.block(Block::Hashes).as_chunks().0.get(symbol.checked_sub(self.tables[2])? as usize).copied()
    }

    fn string(&self, entry: &[u8]) -> &[u8] {
        self.span(Span { len: word_at(entry, 0), start: word_at(entry, 4) }).unwrap_or_default()
    }

    /// The entries of [`Block::Packages`] or [`Block::Files`].
    pub(crate) fn strings(&self, block: Block) -> impl Iterator<Item = &[u8]> {
        self.block(block).chunks_exact(8).map(|entry| self.string(entry))
    }

    pub(crate) fn imports(&self) -> impl Iterator<Item = (&[u8], Fingerprint)> {
        self.block(Block::Imports).chunks_exact(16).map(|entry| (self.string(entry), bytes_at(entry, 8)))
    }

    /// The index among `symbols` of a reference to one of this unit's own tables.
    #[inline]
    pub(crate) fn local(&self, Reference(table, index): Reference) -> Option<u32> {
        let number = match table {
            table::OWN => 0,
            table::SHORT_HASHED => 1,
            table::HASHED => 2,
            table::NAMED => 3,
            _ => return None,
        };
        self.tables[number].checked_add(index).filter(|&index| (index as usize) < self.symbols.len())
    }

    /// A symbol's share of a block. A reference has none.
    fn share<const N: usize>(&self, index: Block, block: Block, symbol: u32) -> &[[u8; N]] {
        if symbol >= self.tables[4] {
            return &[];
        }
        let [start, end] = [symbol, symbol + 1].map(|at| word_at(self.block(index), 4 * at as usize) as usize);
        &self.block(block).as_chunks().0[start..end]
    }

    pub(crate) fn data(&self, symbol: u32) -> &[u8] {
        self.share::<1>(Block::DataIndex, Block::Data, symbol).as_flattened()
    }

    /// In order of offset.
    pub(crate) fn relocs(&self, symbol: u32) -> impl Iterator<Item = Reloc> {
        self.share(Block::RelocIndex, Block::Relocs, symbol).iter().map(Reloc::decode)
    }

    /// Each auxiliary symbol, with its role.
    pub(crate) fn aux(&self, symbol: u32) -> impl Iterator<Item = (u8, Reference)> {
        self.share::<AUX_SIZE>(Block::AuxIndex, Block::Aux, symbol)
            .iter()
            .map(|entry| (entry[0], Reference::at(entry, 1)))
    }
}
