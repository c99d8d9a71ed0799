//! Decides which definition each name and each content hash stands for.
//!
//! Every symbol is settled up front, in the order of memory, which is several times faster than when it is met.

use std::collections::hash_map::Entry;

use ingot_abi::Release;
use rustc_hash::FxHashMap;

use super::Library;
use super::digest::{Digest, Edge};
use crate::Error;
use crate::format::{Block, abi, aux, flag, kind, table};
use crate::unit::{Key, Reference, Reloc, Scope, Symbol, Unit};

/// A symbol, numbered through all units. Only one of a set of equal symbols is ever handed out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Sym(pub u32);

impl Sym {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

struct Loaded<'a> {
    digest: &'a Digest,
    first: u32,
    /// The unit behind each of this one's package numbers.
    packages: Vec<Option<usize>>,
}

pub(super) struct Symbols<'a> {
    units: Vec<Loaded<'a>>,
    owners: Vec<u32>,
    winners: FxHashMap<Key, Sym>,
    /// The winner among each symbol's equals. A reference that nothing defines stands for itself.
    settled: Vec<Sym>,
    builtins: Vec<Option<Sym>>,
    /// The size and alignment of the winners that a losing copy wanted more of.
    grown: FxHashMap<Sym, (u32, u32)>,
}

/// One symbol, with the means to follow its references.
#[derive(Clone, Copy)]
pub(super) struct View<'s, 'a> {
    symbols: &'s Symbols<'a>,
    pub unit_number: usize,
    pub unit: &'a Unit,
    pub index: u32,
    pub symbol: &'a Symbol,
}

impl<'a> Symbols<'a> {
    pub(super) fn resolve(libraries: &[&'a Library], release: &Release) -> Result<Self, Error> {
        let units = load(libraries)?;
        let mut owners = Vec::new();
        for (number, loaded) in (0..).zip(&units) {
            owners.resize(owners.len() + loaded.digest.unit.symbols.len(), number);
        }
        let definitions = units.iter().map(|loaded| loaded.digest.definitions.len()).sum();
        let mut symbols = Self {
            units,
            winners: FxHashMap::with_capacity_and_hasher(definitions, <_>::default()),
            settled: (0..owners.len() as u32).map(Sym).collect(),
            owners,
            builtins: Vec::new(),
            grown: FxHashMap::default(),
        };
        for number in 0..symbols.units.len() {
            let Loaded { digest, first, .. } = symbols.units[number];
            for &(key, index) in &digest.definitions {
                let sym = Sym(first + index);
                match symbols.winners.entry(key) {
                    Entry::Vacant(vacant) => _ = vacant.insert(sym),
                    Entry::Occupied(rival) => {
                        let rival = *rival.get();
                        symbols.contest(rival, sym)?;
                    }
                }
            }
        }
        symbols.settle();
        symbols.builtins = release.builtins().map(|(name, abi)| symbols.find(name, abi)).collect();
        Ok(symbols)
    }

    /// Points each reference at its definition, and each loser past those that beat it and then lost.
    fn settle(&mut self) {
        for &Loaded { digest, first, .. } in &self.units {
            for index in digest.definitions.iter().map(|&(_, index)| (first + index) as usize) {
                while self.settled[self.settled[index].index()] != self.settled[index] {
                    self.settled[index] = self.settled[self.settled[index].index()];
                }
            }
            for (key, index) in &digest.references {
                if let Some(&winner) = self.winners.get(key) {
                    self.settled[(first + index) as usize] = winner;
                }
            }
        }
    }

    fn contest(&mut self, old: Sym, new: Sym) -> Result<(), Error> {
        let (first, second) = (self.view(old), self.view(new));
        if second.symbol.scope == Scope::Hashed && self.extent(old) == (second.symbol.size, second.symbol.align) {
            self.settled[new.index()] = old;
            return Ok(());
        }
        let may_repeat = |view: View| view.symbol.scope == Scope::Hashed || view.has(flag::DUPLICATE_OK);
        let is_declaration = |view: View| view.symbol.kind >= kind::SCALAR_DATA && view.data().is_empty();
        let new_wins = match (is_declaration(first), is_declaration(second)) {
            (true, false) => true,
            (false, true) => false,
            (true, true) => second.symbol.size > first.symbol.size,
            _ if may_repeat(second) => second.symbol.size > first.symbol.size,
            _ if may_repeat(first) => false,
            _ => return Err(Error::Duplicate(first.to_string())),
        };
        let (winner, key) = (if new_wins { second } else { first }, second.symbol.key);
        let (size, align) = self.extent(old);
        let wanted = (size.max(second.symbol.size), align.max(second.symbol.align));
        if !winner.is_text() && wanted != (winner.symbol.size, winner.symbol.align) {
            let natural = if winner.symbol.align == 0 { natural_alignment(wanted.0) } else { 0 };
            self.grown.insert(if new_wins { new } else { old }, (wanted.0, wanted.1.max(natural)));
        }
        if new_wins {
            self.winners.insert(key, new);
            self.settled[old.index()] = new;
        } else {
            self.settled[new.index()] = old;
        }
        Ok(())
    }

    pub(super) fn count(&self) -> usize {
        self.owners.len()
    }

    pub(super) fn find(&self, name: &str, abi: u16) -> Option<Sym> {
        let abi = if self.units.first()?.digest.unit.has_one_abi { abi::STACK } else { abi };
        self.winners.get(&Key::new(name.as_bytes(), abi)).copied()
    }

    pub(super) fn require(&self, name: &str, abi: u16) -> Result<Sym, Error> {
        self.find(name, abi).ok_or_else(|| Error::Undefined { name: name.to_owned(), user: "the linker".to_owned() })
    }

    #[inline]
    pub(super) fn view(&self, sym: Sym) -> View<'_, 'a> {
        let unit_number = self.owners[sym.index()] as usize;
        self.view_in(unit_number, sym.0 - self.units[unit_number].first)
    }

    #[inline]
    fn view_in(&self, unit_number: usize, index: u32) -> View<'_, 'a> {
        let unit = &self.units[unit_number].digest.unit;
        View { symbols: self, unit_number, unit, index, symbol: &unit.symbols[index as usize] }
    }

    /// The symbol's unit, and its index there.
    #[inline]
    pub(super) fn home(&self, sym: Sym) -> (&'a Digest, u32) {
        let Loaded { digest, first, .. } = self.units[self.owners[sym.index()] as usize];
        (digest, sym.0 - first)
    }

    /// What the symbol keeps alive in any program.
    #[inline]
    pub(super) fn edges(&self, sym: Sym) -> impl Iterator<Item = Sym> {
        let number = self.owners[sym.index()] as usize;
        let Loaded { digest, first, .. } = self.units[number];
        digest.edges(sym.0 - first).filter_map(move |edge| match edge {
            Edge::Own(index) => Some(self.settled[(first + index) as usize]),
            Edge::Foreign(reference) => self.follow(number, reference),
        })
    }

    /// The size, and the alignment if one is stated.
    pub(super) fn extent(&self, sym: Sym) -> (u32, u32) {
        let symbol = self.view(sym).symbol;
        self.grown.get(&sym).copied().unwrap_or((symbol.size, symbol.align))
    }

    #[inline]
    fn follow(&self, unit_number: usize, reference: Reference) -> Option<Sym> {
        let from = &self.units[unit_number];
        let (loaded, reference) = match reference {
            Reference(table::BUILTIN, index) => return *self.builtins.get(index as usize)?,
            Reference(table::OWN.., _) => (from, reference),
            Reference(package, index) => {
                (&self.units[(*from.packages.get(package as usize)?)?], Reference(table::OWN, index))
            }
        };
        Some(self.settled[(loaded.first + loaded.digest.unit.local(reference)?) as usize])
    }

    /// The descriptors that some object marks as stored in an interface.
    pub(super) fn marked_in_interface(&self) -> impl Iterator<Item = Sym> {
        self.units.iter().enumerate().flat_map(move |(number, loaded)| {
            loaded.digest.unit.in_interface.iter().filter_map(move |&reference| self.follow(number, reference))
        })
    }
}

/// Numbers the units, and sees that they belong together.
fn load<'a>(libraries: &[&'a Library]) -> Result<Vec<Loaded<'a>>, Error> {
    let mut by_path = FxHashMap::default();
    let mut count = 0;
    for library in libraries {
        by_path.insert(library.path.as_bytes(), (count, library.units[0].unit.fingerprint()));
        count += library.units.len();
    }
    let (mut units, mut first) = (Vec::with_capacity(count), 0);
    for (library, digest) in libraries.iter().flat_map(|library| library.units.iter().map(move |unit| (library, unit)))
    {
        let unit = &digest.unit;
        let mismatch = |other: &[u8]| Error::Mismatch {
            package: library.path.clone(),
            other: String::from_utf8_lossy(other).into_owned(),
        };
        if unit.header != libraries[0].units[0].unit.header {
            return Err(mismatch(libraries[0].path.as_bytes()));
        }
        for (path, fingerprint) in unit.imports() {
            match by_path.get(path) {
                Some(&(_, actual)) if actual == fingerprint => {}
                Some(_) => return Err(mismatch(path)),
                None => {
                    let name = format!("package {}", String::from_utf8_lossy(path));
                    return Err(Error::Undefined { name, user: format!("package {}", library.path) });
                }
            }
        }
        let packages = unit.strings(Block::Packages).map(|path| by_path.get(path).map(|found| found.0)).collect();
        units.push(Loaded { digest, first, packages });
        first += unit.symbols.len() as u32;
    }
    Ok(units)
}

/// For data that states none: the largest power of two within its size, up to 32.
pub(super) fn natural_alignment(size: u32) -> u32 {
    1 << size.clamp(1, 32).ilog2()
}

impl<'s, 'a> View<'s, 'a> {
    pub(super) fn name(self) -> &'a [u8] {
        self.unit.name(self.symbol)
    }

    pub(super) fn has(self, flags: u16) -> bool {
        self.symbol.flags & flags != 0
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self.symbol.kind, kind::TEXT | kind::FIPS_TEXT)
    }

    pub(super) fn is_undefined(self) -> bool {
        self.symbol.scope == Scope::Reference
    }

    pub(super) fn data(self) -> &'a [u8] {
        self.unit.data(self.index)
    }

    pub(super) fn relocs(self) -> impl Iterator<Item = Reloc> + use<'a> {
        self.unit.relocs(self.index).iter().map(Reloc::decode)
    }

    /// `None` for the reference to nothing.
    #[inline]
    pub(super) fn follow(self, reference: Reference) -> Option<Sym> {
        self.symbols.follow(self.unit_number, reference)
    }

    /// The unit's own definition of what it refers to, whether or not another unit's copy has won.
    pub(super) fn own(self, reference: Reference) -> Option<Self> {
        Some(self.sibling(self.unit.local(reference)?)).filter(|view| !view.is_undefined())
    }

    /// The symbol of the same unit with this index.
    pub(super) fn sibling(self, index: u32) -> Self {
        self.symbols.view_in(self.unit_number, index)
    }

    /// What the field at this offset points to, and how far into it.
    pub(super) fn pointee(self, offset: u32) -> Option<(Sym, usize)> {
        let relocs = self.unit.relocs(self.index);
        let from = relocs.partition_point(|reloc| Reloc::decode(reloc).offset < offset);
        let reloc = relocs[from..].iter().map(Reloc::decode).find(|reloc| reloc.size != 0)?;
        Some((self.follow(reloc.target).filter(|_| reloc.offset == offset)?, usize::try_from(reloc.addend).ok()?))
    }

    /// The auxiliary symbols in one role, in order.
    pub(super) fn aux(self, role: u8) -> impl Iterator<Item = Option<Sym>> + use<'s, 'a> {
        self.unit.aux(self.index).filter(move |entry| entry.0 == role).map(move |entry| self.follow(entry.1))
    }

    pub(super) fn first_aux(self, role: u8) -> Option<Self> {
        Some(self.symbols.view(self.aux(role).next()??))
    }

    /// The bytes of a function's FuncInfo.
    pub(super) fn info(self) -> Option<&'a [u8]> {
        self.first_aux(aux::FUNC_INFO).map(View::data)
    }
}

impl std::fmt::Display for View<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let other_abi = Key::new(self.name(), self.symbol.abi ^ abi::INTERNAL);
        write!(f, "{}", String::from_utf8_lossy(self.name()))?;
        if self.is_undefined() && self.symbols.winners.contains_key(&other_abi) {
            write!(f, " in ABI {}", self.symbol.abi)?;
        }
        Ok(())
    }
}
