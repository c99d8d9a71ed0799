//! Reads what gc's archives define.

use ingot_ssa::{Abi, SymbolKind};

use crate::format::{abi, flag, kind};
use crate::unit::{Scope, Unit};
use crate::{Error, Fingerprint, ItabHash};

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

impl Archive {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let units = Unit::all_in(bytes)?;
        // The compiler's object comes first; the assembler's have no fingerprint.
        let (header, fingerprint) = (units[0].header.clone(), units[0].fingerprint());
        let mut archive = Archive { header, fingerprint, ..Archive::default() };
        for unit in &units {
            for (index, symbol) in (0..).zip(&unit.symbols) {
                let name = || String::from_utf8_lossy(unit.name(symbol)).into_owned();
                let has = |flags| symbol.flags & flags != 0;
                let kind = match (symbol.scope, symbol.kind) {
                    (Scope::Hashed, _) if has(flag::ITAB) => {
                        archive.itabs.extend(unit.content_hash(index).map(|hash| (name(), hash)));
                        continue;
                    }
                    (Scope::Named, kind::TEXT | kind::FIPS_TEXT) => {
                        SymbolKind::Func(if symbol.abi == abi::INTERNAL || unit.has_one_abi {
                            Abi::Internal
                        } else {
                            Abi::Stack
                        })
                    }
                    (Scope::Named, ..kind::SCALAR_DATA) => SymbolKind::ReadOnly,
                    (Scope::Named, _) => SymbolKind::Variable,
                    _ => continue,
                };
                let (is_abi_wrapper, is_linknamed) = (has(flag::ABI_WRAPPER), has(flag::LINKNAME));
                archive.definitions.push(Definition { name: name(), kind, is_abi_wrapper, is_linknamed });
            }
        }
        Ok(archive)
    }
}
