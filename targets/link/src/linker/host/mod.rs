//! Programs that are not one static executable of Go's code: they use C, are loaded anywhere, or are libraries.
//!
//! The linker lays such a program out as any other. Then all that depends on where a section or a symbol of the host's
//! ends up is listed, and becomes the relocations of [an object](relocatable) or of [a file for the loader](loadable).

mod dynamic;
mod loadable;
mod objects;
mod relocatable;

use ingot_abi::{WORD, cgo};

pub use self::objects::defined_symbols;
use super::image::Plain;
use super::layout::{Bin, Section};
use super::relocate::Relocator;
use super::symbols::Sym;
use super::{Group, Linker, Program};
use crate::Error;
use crate::arch::{Arch, Host};
use crate::format::{abi, flag, kind, long_at, reloc};
use crate::piece::{Draft, Platform, Reloc, own_kind};
use crate::unit::Key;

/// What a program takes from outside and offers there.
#[derive(Clone, Default, Hash)]
#[non_exhaustive]
pub struct Hosting {
    pub imports: Vec<HostImport>,
    pub exports: Vec<Export>,
    /// The shared libraries to load.
    pub libraries: Vec<String>,
    pub is_position_independent: bool,
    /// The runtime's flag to set, if another program starts this one.
    pub library_flag: Option<&'static str>,
}

#[derive(Clone, Hash)]
pub struct HostImport {
    /// As Go's code and assembly name it.
    pub name: String,
    /// If a shared library has it: its name there, perhaps with `#version`, and that library.
    pub dynamic: Option<(String, String)>,
}

#[derive(Clone, Hash)]
pub struct Export {
    pub name: String,
    /// It is not under the register ABI.
    pub is_assembly: bool,
}

impl Hosting {
    fn exported(&self, platform: &Platform) -> impl Iterator<Item = (&str, Key)> {
        let abi_of = |export: &Export| if export.is_assembly { abi::STACK } else { abi::INTERNAL };
        self.exports.iter().map(move |it| (it.name.as_str(), platform.key_of(&it.name, abi_of(it))))
    }

    /// Of each name, the one that says most.
    fn imports_by_name(&self) -> rustc_hash::FxHashMap<&[u8], &HostImport> {
        let (dynamic, fixed): (Vec<_>, Vec<_>) = self.imports.iter().partition(|import| import.dynamic.is_some());
        dynamic.into_iter().chain(fixed).map(|import| (import.name.as_bytes(), import)).collect()
    }
}

impl Platform {
    pub fn can_be_hosted(&self) -> bool {
        self.arch.host.is_some()
    }

    /// The paths of glibc's loader, and of musl's.
    pub fn loaders(&self) -> &[&'static str] {
        self.arch.host.map_or(&[], |host| &host.loaders)
    }

    /// The pieces that stand for what is outside, and keep alive what is called from there.
    pub fn hosting(&self, hosting: &Hosting) -> Group {
        let stand_in = |name: &str, kind: u8, data: &[u8]| {
            let mut draft = Draft::new(self.key_of(name, abi::STACK), name.as_bytes(), kind, data);
            draft.flags = flag::DUPLICATE_OK.into();
            draft.finish_small()
        };
        let mut pieces: Vec<_> = hosting.imports.iter().map(|it| stand_in(&it.name, own_kind::HOST, &[])).collect();
        pieces.push(stand_in(cgo::THREAD_G, kind::THREAD_LOCAL, &[]));
        pieces.extend(hosting.library_flag.map(|name| stand_in(name, kind::SCALAR_DATA, &[1])));

        let entry = cgo::library_entry(self.arch.name);
        let entry = hosting.library_flag.map(|_| (entry.as_str(), self.key_of(&entry, abi::STACK)));
        let mut roots = Draft::new(Key::new(b"exports", abi::PRIVATE), &[], own_kind::MARKS, &[]);
        for (name, key) in hosting.exported(self).chain(entry) {
            let target = Some(roots.target(key, true, || name.as_bytes()));
            roots.relocs.push(Reloc { offset: 0, size: 0, kind: reloc::ADDR, is_weak: false, addend: 0, target });
        }
        pieces.push(roots.finish_small());
        pieces.into()
    }
}

/// What a field refers to.
#[derive(Clone, Copy)]
enum Destination {
    /// In this section, or at its end, which has the address in the image.
    Own(Section, u64),
    Host(Sym),
    ThreadLocal,
}

/// A field whose content depends on more than its own section.
struct Fixup {
    /// With the piece that it is in, unless the linker has made it.
    address: u64,
    user: Option<Sym>,
    size: u8,
    kind: u16,
    destination: Destination,
    addend: i64,
}

/// A linked program.
#[derive(Clone, Copy)]
struct Laid<'a> {
    program: Program<'a>,
    image: Plain<'a>,
    arch: &'a Arch,
    host: &'static Host,
    hosting: &'a Hosting,
}

impl Linker {
    fn laid<'a>(&'a self, hosting: &'a Hosting) -> Result<Laid<'a>, Error> {
        let (image, arch) = (self.image.as_ref().expect("the program has been linked").plain(), &self.platform.arch);
        let host = arch.host.ok_or_else(|| Error::Architecture(self.platform.header.clone()))?;
        Ok(Laid { program: self.program(), image, arch, host, hosting })
    }

    /// After a link that had the [pieces](Platform::hosting): the program as one object for the system's linker.
    pub fn relocatable(&self, hosting: &Hosting, has_symbols: bool) -> Result<Vec<u8>, Error> {
        relocatable::write(self.laid(hosting)?, has_symbols)
    }

    /// The same as an executable. `objects` are ELF objects that need nothing but each other.
    pub fn loadable(&self, hosting: &Hosting, objects: &[&[u8]], loader: &str) -> Result<Vec<u8>, Error> {
        loadable::write(self.laid(hosting)?, objects, loader)
    }

    /// Whether the program reaches the function.
    pub fn reaches(&self, function: &str) -> bool {
        self.program().find_live(function, abi::INTERNAL).is_some()
    }
}

const SECTIONS: [Section; super::layout::SECTION_COUNT] = {
    use Section::*;
    [Text, ReadOnly, BuildInfo, ScalarData, Data, Bss, ScalarBss, Functions, Tables]
};

impl Laid<'_> {
    fn section_of(self, address: u64) -> Option<Section> {
        let holds =
            |&section: &Section| (self.image.layout.section(section).start..=self.end_of(section)).contains(&address);
        SECTIONS.into_iter().find(holds)
    }

    fn end_of(self, section: Section) -> u64 {
        self.image.layout.section(section).end
    }

    fn in_file(self, address: u64) -> usize {
        let is_table = address >= self.image.layout.section(Section::Functions).start;
        (address - if is_table { self.image.shift } else { self.arch.base_address }) as usize
    }

    fn destination(self, sym: Sym) -> Option<Destination> {
        let address = self.image.layout.address(sym);
        match self.program.symbols.piece(sym).kind() {
            own_kind::HOST => Some(Destination::Host(sym)),
            kind::THREAD_LOCAL => Some(Destination::ThreadLocal),
            _ => Some(Destination::Own(self.section_of(address)?, address)),
        }
    }

    fn cannot_apply(self, fixup: &Fixup) -> Error {
        let user = fixup.user.map_or_else(|| "the linker's tables".into(), |user| self.program.symbols.name(user));
        Error::Relocation { user, kind: fixup.kind }
    }

    fn fixups(self) -> Result<Vec<Fixup>, Error> {
        let (Self { program, image, .. }, mut fixups) = (self, Vec::new());
        let dead = Relocator::stand_ins(program);
        for user in Bin::ALL.into_iter().filter(|bin| bin.is_in_file()).flat_map(|bin| image.layout.members(bin)) {
            let is_offset = |it: &Reloc| matches!(it.kind, reloc::ADDR_OFF | reloc::METHOD_OFF);
            for it in program.symbols.piece(user).relocs().filter(|it| it.size != 0 && !is_offset(it)) {
                let Reloc { size, kind, addend, .. } = it;
                let address = image.layout.address(user) + u64::from(it.offset);
                let fixup =
                    Fixup { address, user: Some(user), size, kind, destination: Destination::ThreadLocal, addend };
                let destination = match dead.target(program, user, &it) {
                    Some(target) => self.destination(target).ok_or_else(|| self.cannot_apply(&fixup))?,
                    None => Destination::ThreadLocal,
                };
                // The code stays in one piece.
                if !(self.arch.calls.contains(&kind) && matches!(destination, Destination::Own(Section::Text, _))) {
                    fixups.push(Fixup { destination, ..fixup });
                }
            }
        }
        // A variable that `-X` sets no longer points to its own string.
        let overwritten: rustc_hash::FxHashSet<u64> = image.own_addresses.iter().copied().collect();
        fixups.retain(|fixup| !overwritten.contains(&fixup.address));
        for &address in image.own_addresses {
            let target = long_at(image.bytes, self.in_file(address));
            if let Some(destination) = self.section_of(target).map(|section| Destination::Own(section, target)) {
                fixups.push(Fixup { address, user: None, size: WORD as u8, kind: reloc::ADDR, destination, addend: 0 });
            }
        }
        Ok(fixups)
    }
}
