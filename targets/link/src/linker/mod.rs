//! Links archives into a static Linux executable.
//!
//! Archives are parsed once, into [`Library`], and can stay in memory. Each link lays out the whole program
//! anew, so the executable never depends on what was linked before.

mod digest;
mod elf;
mod fips;
mod functions;
mod globals;
mod image;
mod init;
mod links;
mod pieces;
mod reach;
mod records;
mod relocate;
mod stack;
mod symbols;
mod trampolines;

use crate::Error;
use crate::arch::Arch;
use crate::unit::Unit;
use digest::Digest;
use ingot_abi::names::{self, linker};
use symbols::Symbols;

/// One package's archive, ready for any number of links.
pub struct Library {
    path: String,
    units: Vec<Digest>,
}

impl Library {
    /// `path` is the package's import path, or `main`.
    pub fn parse(path: &str, archive: &[u8]) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), units: Unit::all_in(archive)?.into_iter().map(Digest::new).collect() })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// Takes the place of `$GOROOT` in file names.
    pub goroot: &'a str,
    /// Values for string variables, by symbol name, as `-X` gives them; the last one for a name wins.
    /// The build information is `runtime.modinfo`, and the GODEBUG defaults are `runtime.godebugDefault`.
    pub strings: &'a [(&'a str, &'a [u8])],
    /// Leaves out the ELF symbol table, as `-s` does.
    pub strip: bool,
    /// Has calls take a trampoline from this many bytes on, as if they could reach no further. It tests them.
    pub call_reach: Option<u64>,
}

/// The executable's bytes. `libraries` must hold `main`, the runtime and all that they import, each once.
pub fn link(libraries: &[&Library], settings: &Settings) -> Result<Vec<u8>, Error> {
    let header = &libraries.first().ok_or(Error::Malformed("there is nothing to link"))?.units[0].unit.header;
    let version = header.split(' ').nth(4).unwrap_or_default();
    let release = crate::format::release_of(header);
    let mut arch = Arch::of(header)?.for_release(release);
    if let (Some(trampoline), Some(reach)) = (&mut arch.trampoline, settings.call_reach) {
        trampoline.reach = trampoline.reach.min(reach);
    }
    // The cryptographic module goes last, in one piece.
    let (module, others): (Vec<&Library>, Vec<_>) = libraries.iter().partition(|library| fips::is_in_module(library));
    let first_of_module = others.iter().flat_map(|library| &library.units).map(|it| it.unit.symbols.len() as u32).sum();
    let symbols = Symbols::resolve(&[others, module].concat(), release)?;
    let init = init::Order::of(&symbols);
    let entry = symbols.require(&names::entry_point(arch.name, ingot_abi::LINUX), crate::format::abi::STACK)?;
    let live = reach::find(&symbols, init.tasks().chain([entry]))?;

    let defaults = [(linker::BUILD_VERSION, version.as_bytes()), (linker::GOROOT, settings.goroot.as_bytes())];
    let settings = Settings { strings: &[&defaults, settings.strings].concat(), ..*settings };
    let mut image = image::build(&symbols, &live, &init, arch, release, &settings)?;
    if let Some(record) = symbols.find(linker::FIPS_RECORD, crate::format::abi::STACK).filter(|&sym| live.contains(sym))
    {
        image.seal(record, symbols::Sym(first_of_module));
    }
    Ok(elf::finish(image, entry))
}
