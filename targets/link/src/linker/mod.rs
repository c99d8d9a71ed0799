//! Links pieces into a static Linux executable, and patches that when pieces change.
//!
//! Invariant: the executable follows from the live pieces alone. It does not depend on their order, on the dead ones,
//! or on what was linked before.

mod barriers;
mod debug;
mod elf;
mod fips;
mod fold;
mod functions;
mod globals;
pub(crate) mod host;
mod identity;
mod image;
mod init;
mod layout;
mod listing;
mod module;
mod reach;
mod relocate;
mod share;
mod stack;
mod symbols;
mod trampolines;
mod users;
mod workers;

use std::ops::Range;
use std::sync::Arc;

use ingot_abi::names::{self, linker};
use rustc_hash::FxHashMap;

use self::fold::Folds;
use self::image::Image;
use self::module::Presets;
use self::reach::Reach;
use self::symbols::{Sym, Symbols};
use crate::Error;
use crate::format::abi;
use crate::piece::{Piece, Platform};
use crate::unit::{Key, Unit};

/// One package's archive, ready for any number of links.
pub struct Library {
    pub(crate) path: String,
    pub(crate) units: Vec<Unit>,
}

impl Library {
    /// `path` is the package's import path, or `main`.
    pub fn parse(path: &str, archive: &[u8]) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), units: Unit::all_in(archive)? })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// Takes the place of `$GOROOT` in file names.
    pub goroot: &'a str,
    /// Values for string variables, by symbol name, as `-X` gives them; the last one for a name wins.
    /// The build information is `runtime.modinfo`, and the GODEBUG defaults are `runtime.godebugDefault`.
    /// `go:buildid` replaces the build ID, which is otherwise a digest of the executable.
    pub strings: &'a [(&'a str, &'a [u8])],
    /// Leaves out the ELF symbol table, as `-s` does.
    pub strip: bool,
    /// Has calls take a trampoline from this many bytes on, as if they could reach no further. It tests them.
    pub call_reach: Option<u64>,
}

/// The executable's bytes. `libraries` must hold `main`, the runtime and all that they import, each once.
pub fn link(libraries: &[&Library], settings: &Settings) -> Result<Vec<u8>, Error> {
    let first = libraries.first().ok_or(Error::Malformed("there is nothing to link"))?;
    let platform = Platform::of(&first.units[0].header)?;
    let pieces = platform.archives(libraries)?;
    let mut linker = Linker::new(platform);
    linker.set_pieces([pieces.into()])?;
    Ok(linker.link(settings)?.bytes.to_vec())
}

/// Pieces that are given together. A linker passes over a group that it has seen.
pub type Group = Arc<[Piece]>;

/// One program's linker. After an error it must be dropped.
pub struct Linker {
    platform: Platform,
    /// By address.
    groups: FxHashMap<usize, Group>,
    symbols: Symbols,
    init: init::Order,
    roots: Vec<Sym>,
    reach: Reach,
    folds: Folds,
    /// Those whose piece has changed since the last link.
    replaced: Vec<Sym>,
    image: Option<Image>,
    writes_dwarf: bool,
}

#[non_exhaustive]
pub struct Linked<'a> {
    pub bytes: &'a [u8],
    /// Outside these, the bytes are those of the last link.
    pub changed: Vec<Range<usize>>,
    /// How many functions and data were copied to their places.
    pub pieces_written: usize,
    /// Why the program must not run, if the runtime has a write barrier where it forbids one. It counts as an error.
    pub forbidden_barrier: Option<String>,
}

/// What every step after pruning looks at.
#[derive(Clone, Copy)]
struct Program<'a> {
    platform: &'a Platform,
    symbols: &'a Symbols,
    reach: &'a Reach,
}

impl Program<'_> {
    fn find(self, name: &str, abi: u16) -> Option<Sym> {
        self.symbols.find(self.platform.key_of(name, abi))
    }

    fn find_live(self, name: &str, abi: u16) -> Option<Sym> {
        self.find(name, abi).filter(|&sym| self.reach.contains(sym))
    }

    fn require(self, name: &str, abi: u16) -> Result<Sym, Error> {
        self.find(name, abi).ok_or_else(|| Error::Undefined { name: name.to_owned(), user: "the linker".to_owned() })
    }

    fn entry(self) -> Result<Sym, Error> {
        self.require(&names::entry_point(self.platform.arch.name, ingot_abi::LINUX), abi::STACK)
    }
}

impl Linker {
    pub fn new(platform: Platform) -> Self {
        let mut symbols = Symbols::default();
        symbols.change(layout::bounds(&platform).collect::<Vec<_>>().iter(), [].iter());
        let (groups, init, roots, reach, folds, replaced, image) = Default::default();
        Self { platform, groups, symbols, init, roots, reach, folds, replaced, image, writes_dwarf: false }
    }

    /// Has it write debug information. Compiled pieces must have been made with theirs.
    pub fn with_dwarf(self, writes_dwarf: bool) -> Self {
        Self { writes_dwarf, ..self }
    }

    fn program(&self) -> Program<'_> {
        Program { platform: &self.platform, symbols: &self.symbols, reach: &self.reach }
    }

    /// Makes these the program's pieces, and finds what it can reach of them.
    pub fn set_pieces(&mut self, groups: impl IntoIterator<Item = Group>) -> Result<(), Error> {
        let mut old = std::mem::take(&mut self.groups);
        let mut added = Vec::new();
        for group in groups {
            let address = group.as_ptr().addr();
            if self.groups.insert(address, group.clone()).is_none() && old.remove(&address).is_none() {
                added.push(group);
            }
        }
        if self.image.is_some() {
            self.symbols.index_users();
        }
        let changes = self.symbols.change(added.iter().flat_map(|it| &**it), old.values().flat_map(|it| &**it));
        self.replaced.extend(changes.iter().map(|change| change.sym));

        if !self.init.is_current(self.program()) {
            self.init = init::Order::of(self.program());
        }
        let program = self.program();
        let stand_ins =
            [linker::DEAD_METHOD, linker::DEAD_INITIALIZER].map(|name| program.require(name, abi::INTERNAL));
        let mut roots = stand_ins.into_iter().chain([program.entry()]).collect::<Result<Vec<_>, _>>()?;
        roots.extend(self.init.tasks().chain(self.symbols.marks()));
        self.roots = roots.clone();
        self.reach.update(&mut self.symbols, roots, &changes);
        Ok(())
    }

    /// What the program reaches and no piece defines. With those it may reach more.
    pub fn missing(&self) -> Vec<Key> {
        self.reach.missing().iter().map(|&sym| self.symbols.key(sym)).collect()
    }

    pub fn piece(&self, key: Key) -> Option<&Piece> {
        self.symbols.get(self.symbols.find(key)?)
    }

    /// The piece through which the program was found to reach this one, unless it starts there.
    pub fn user(&self, key: Key) -> Option<&Piece> {
        self.symbols.get(self.reach.user(self.symbols.number(key)?)?)
    }

    /// All that the program reaches, and how many of the first of them it starts from, in the order that it does so.
    pub fn live(&self) -> (Vec<&Piece>, usize) {
        let roots: rustc_hash::FxHashSet<Sym> = self.roots.iter().copied().collect();
        let others = self.reach.live().filter(|sym| !roots.contains(sym));
        let pieces = self.roots.iter().copied().chain(others).map(|sym| self.symbols.piece(sym));
        (pieces.collect(), self.roots.len())
    }

    /// Whether a new linker would take much less memory.
    pub fn is_worn(&self) -> bool {
        self.symbols.is_worn()
    }

    /// About how many bytes it holds, beside the pieces.
    pub fn weight(&self) -> usize {
        160 * self.symbols.count() + 2 * self.image.as_ref().map_or(0, |image| image.bytes().len())
    }

    /// The bytes of the last link.
    pub fn executable(&self) -> &[u8] {
        self.image.as_ref().map_or(&[], Image::bytes)
    }

    pub fn link(&mut self, settings: &Settings) -> Result<Linked<'_>, Error> {
        self.symbols.refuse_duplicates()?;
        if let Some(error) = self.undefined() {
            return Err(error);
        }
        let mut touched = std::mem::take(&mut self.replaced);
        touched.append(&mut self.reach.take_flipped());
        let program = Program { platform: &self.platform, symbols: &self.symbols, reach: &self.reach };
        let version = self.platform.version();
        let defaults = [(linker::BUILD_VERSION, version.as_bytes()), (linker::GOROOT, settings.goroot.as_bytes())];
        let settings = Settings { strings: &[&defaults, settings.strings].concat(), ..*settings };
        let presets = Presets::find(program, &settings)?;

        let kept = self.image.take().filter(|image| image.can_be_patched(&presets, &settings));
        if kept.is_none() {
            (touched, self.folds) = (self.reach.live().collect(), Folds::default());
        }
        stack::check(program, &touched)?;
        let forbidden_barrier = barriers::check(program, &touched);
        self.folds.update(program, &mut touched);
        touched.sort_unstable();
        touched.dedup();
        let image =
            self.image.insert(kept.unwrap_or_else(|| Image::new(program, &presets, &settings, self.writes_dwarf)));
        let (changed, pieces_written) =
            image.update(program, &self.folds, &touched, &presets, &self.init, &settings)?;
        Ok(Linked { bytes: image.bytes(), changed, pieces_written, forbidden_barrier })
    }

    /// The first by name, so that every link names the same.
    fn undefined(&self) -> Option<Error> {
        let missing = Some(self.reach.missing()).filter(|missing| !missing.is_empty())?;
        let missing: rustc_hash::FxHashSet<Key> = missing.iter().map(|&sym| self.symbols.key(sym)).collect();
        let uses = self.reach.live().filter_map(|sym| self.symbols.get(sym)).flat_map(|user| {
            let targets = user.targets().filter(|(key, _)| missing.contains(key));
            targets.map(move |(key, _)| (user.name_of(key).unwrap_or(b"a symbol"), user.name(), key))
        });
        let (name, user, key) = uses.min()?;
        let mut name = String::from_utf8_lossy(name).into_owned();
        for (own, other) in [(abi::STACK, abi::INTERNAL), (abi::INTERNAL, abi::STACK)] {
            if key == self.platform.key_of(&name, own) && self.program().find(&name, other).is_some() {
                name = format!("{name} in ABI {own}");
            }
        }
        Some(Error::Undefined { name, user: String::from_utf8_lossy(user).into_owned() })
    }
}
