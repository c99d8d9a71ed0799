//! Reads what gc's archives define.

use ingot_ssa::{Abi, SymbolKind};

use crate::format::{self, Block, abi, flag, kind};
use crate::{Error, Fingerprint, ItabHash, archive};

/// The facts about one package's archive that other objects depend on.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Archive {
    /// The line that every object in a link must start with, without its newline.
    pub header: String,
    pub fingerprint: Fingerprint,
    /// Each itab's name, and the hash by which the linker merges it with its copies.
    pub itabs: Vec<(String, ItabHash)>,
    /// All that can be referred to by name, from Go and from assembly. A function may appear once per ABI.
    pub definitions: Vec<Definition>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Definition {
    pub name: String,
    pub kind: SymbolKind,
    /// It only leads to the function of the same name in the other ABI.
    pub is_abi_wrapper: bool,
    /// Its package lets others reach it with `go:linkname`.
    pub is_linknamed: bool,
}

const CUT_SHORT: Error = Error::Malformed("an object is cut short");

impl Archive {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut archive = Archive::default();
        for member in archive::members(bytes)? {
            if member.name == "__.PKGDEF" || !member.bytes.starts_with(format::HEADER_PREFIX.as_bytes()) {
                continue;
            }
            let end = format::END_OF_TEXT;
            let text_len = member.bytes.windows(end.len()).position(|window| window == end).ok_or(CUT_SHORT)?;
            let (text, object) = member.bytes.split_at(text_len + end.len());
            if !object.starts_with(format::MAGIC) {
                return Err(Error::Malformed("an object is in another format"));
            }
            archive.read_symbols(&Reader(object)).ok_or(CUT_SHORT)?;
            // The compiler's object comes first; the assembler's have no fingerprint.
            if archive.header.is_empty() {
                archive.header = String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
                archive.fingerprint = Reader(object).array(format::MAGIC.len()).ok_or(CUT_SHORT)?;
            }
        }
        if archive.header.is_empty() { Err(Error::Malformed("it holds no Go object")) } else { Ok(archive) }
    }

    fn read_symbols(&mut self, object: &Reader) -> Option<()> {
        let hashes = Reader(object.block(Block::Hashes)?);
        for (index, symbol) in object.symbols(Block::HashedDefs)?.enumerate() {
            if symbol.flags()? & flag::ITAB != 0 {
                self.itabs.push((object.name(&symbol)?, hashes.array(index * size_of::<ItabHash>())?));
            }
        }
        for symbol in object.symbols(Block::OwnDefs)?.chain(object.symbols(Block::NamedDefs)?) {
            let kind = match (symbol.0[10], u16::from_le_bytes(symbol.array(8)?)) {
                (_, abi::PRIVATE) => continue,
                (kind::TEXT | kind::FIPS_TEXT, abi::INTERNAL) => SymbolKind::Func(Abi::Internal),
                (kind::TEXT | kind::FIPS_TEXT, _) => SymbolKind::Func(Abi::Stack),
                (..kind::SCALAR_DATA, _) => SymbolKind::ReadOnly,
                (..=kind::SCALAR_BSS, _) => SymbolKind::Variable,
                _ => continue,
            };
            let (name, flags) = (object.name(&symbol)?, symbol.flags()?);
            if !name.is_empty() {
                let (is_abi_wrapper, is_linknamed) = (flags & flag::ABI_WRAPPER != 0, flags & flag::LINKNAME != 0);
                self.definitions.push(Definition { name, kind, is_abi_wrapper, is_linknamed });
            }
        }
        Some(())
    }
}

/// An object, or a part of one.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn offset(&self, at: usize) -> Option<usize> {
        Some(u32::from_le_bytes(self.array(at)?) as usize)
    }

    fn block(&self, block: Block) -> Option<&'a [u8]> {
        let at = format::OFFSETS_AT + 4 * block as usize;
        self.0.get(self.offset(at)?..self.offset(at + 4)?)
    }

    fn symbols(&self, block: Block) -> Option<impl Iterator<Item = Reader<'a>>> {
        Some(self.block(block)?.chunks_exact(format::SYMBOL_SIZE).map(Reader))
    }

    fn name(&self, symbol: &Reader) -> Option<String> {
        Some(String::from_utf8_lossy(self.0.get(symbol.offset(4)?..)?.get(..symbol.offset(0)?)?).into_owned())
    }

    fn flags(&self) -> Option<u16> {
        self.array(11).map(u16::from_le_bytes)
    }
}
