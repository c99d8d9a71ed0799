//! One package's object while it is being put together: its symbols, and how the linker will find each.

use std::borrow::Cow;
use std::hash::BuildHasher;

use ingot_abi::names;
use ingot_ssa::{Abi, Symbol, SymbolKind};
use rustc_hash::{FxBuildHasher, FxHashMap};
use sha2::{Digest, Sha256};

use crate::arch::Arch;
use crate::format::{self, abi, flag, kind};
use crate::{Error, Member, archive, write};

/// Ties an importer to one build of a package. ingot's own objects have all zeros.
pub type Fingerprint = [u8; 8];
pub type ItabHash = [u8; 16];

/// A package that the linker must load. It loads no others.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Import {
    pub path: String,
    pub fingerprint: Fingerprint,
}

/// What an object says of its package.
#[derive(Clone, Copy)]
pub struct Package<'a> {
    /// [`Archive::header`](crate::Archive) of any archive that gc built for the same target.
    pub header: &'a str,
    pub is_main: bool,
    pub imports: &'a [Import],
    /// The hash of the itab with this name, if any of gc's archives in the link defines it.
    pub gc_itab: &'a dyn Fn(&str) -> Option<ItabHash>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub u32);

/// How the linker finds a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linkage {
    /// Only through this object's own references.
    Private,
    /// By this hash, which merges it with its copies in other objects.
    Hashed(ItabHash),
    /// By name and ABI.
    Named,
    /// By name and ABI, in another object.
    Undefined,
}

#[derive(Clone, Copy)]
pub(crate) struct Reloc {
    pub offset: u32,
    pub size: u8,
    pub kind: u16,
    pub addend: i64,
    pub target: Option<Id>,
}

pub(crate) struct Entry<'a> {
    pub name: &'a str,
    pub linkage: Linkage,
    pub abi: u16,
    pub kind: u8,
    pub flags: u16,
    pub size: u32,
    /// Zero leaves the choice to the linker.
    pub align: u32,
    /// The leading bytes; the rest are zero.
    pub bytes: Cow<'a, [u8]>,
    pub relocs: Vec<Reloc>,
    pub aux: Vec<(u8, Option<Id>)>,
    /// Places in `bytes` that hold a reference to a symbol, which is known only once all are numbered.
    pub embedded: Vec<(usize, Id)>,
}

impl<'a> Entry<'a> {
    /// A private symbol without a name.
    pub(crate) fn new(kind: u8, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            name: "",
            linkage: Linkage::Private,
            abi: abi::PRIVATE,
            kind,
            flags: 0,
            size: bytes.len() as u32,
            align: 0,
            bytes,
            relocs: Vec::new(),
            aux: Vec::new(),
            embedded: Vec::new(),
        }
    }
}

/// A package's object. Add functions and data in a fixed order, then [`finish`](Self::finish) it.
pub struct Object<'a> {
    pub(crate) package: Package<'a>,
    pub(crate) arch: &'static Arch,
    pub(crate) entries: Vec<Entry<'a>>,
    pub(crate) files: Vec<String>,
    file_numbers: FxHashMap<String, u32>,
    /// Keyed by the address of the interned name, and the ABI.
    named: FxHashMap<(usize, u16), Id>,
    hashed: FxHashMap<ItabHash, Id>,
    /// For inlined functions, by their kind and first line too.
    pub(crate) stand_ins: FxHashMap<(Symbol, u8, u32), Id>,
    /// Keyed by a quick hash of the bytes.
    tables: FxHashMap<(u64, u32), Id>,
}

impl<'a> Object<'a> {
    pub fn new(package: Package<'a>) -> Result<Self, Error> {
        Ok(Self {
            package,
            arch: Arch::of(package.header)?,
            entries: Vec::new(),
            files: Vec::new(),
            file_numbers: FxHashMap::default(),
            named: FxHashMap::default(),
            hashed: FxHashMap::default(),
            tables: FxHashMap::default(),
            stand_ins: FxHashMap::default(),
        })
    }

    /// Makes room, so that its tables need not grow again and again.
    pub fn reserve(&mut self, functions: usize, data: usize) {
        self.entries.reserve(10 * functions + 3 * data);
        self.named.reserve(3 * functions + 3 * data);
        self.tables.reserve(6 * functions);
    }

    /// The package's archive: this object, then `members`.
    pub fn finish(self, members: &[Member]) -> Result<Vec<u8>, Error> {
        let is_stray_itab = |entry: &&Entry| {
            entry.linkage == Linkage::Undefined
                && entry.name.starts_with(names::ITAB)
                && (self.package.gc_itab)(entry.name).is_some()
        };
        if let Some(entry) = self.entries.iter().find(is_stray_itab) {
            return Err(Error::MissingItab(entry.name.to_owned()));
        }
        let text = format!("{}\n{}", self.package.header, if self.package.is_main { "main\n" } else { "" });
        let mut out = archive::MAGIC.to_vec();
        archive::append(&mut out, "_go_.o", &[text.as_bytes(), format::END_OF_TEXT, &write::object(&self)?]);
        for member in members {
            // Go's linker wants one and the same first line in all of a program's objects.
            let parts = match memchr::memchr(b'\n', member.bytes).filter(|_| member.bytes.starts_with(b"go object ")) {
                Some(end) => [self.package.header.as_bytes(), &member.bytes[end..]],
                None => [&[], member.bytes],
            };
            archive::append(&mut out, member.name, &parts);
        }
        Ok(out)
    }

    pub(crate) fn push(&mut self, entry: Entry<'a>) -> Id {
        self.entries.push(entry);
        Id(self.entries.len() as u32 - 1)
    }

    /// The entry for a symbol, which may be defined later or elsewhere. A constant is defined on first mention.
    pub(crate) fn reference(&mut self, symbol: Symbol) -> Id {
        let name = symbol.name();
        let abi = if symbol.kind() == SymbolKind::Func(Abi::Internal) { abi::INTERNAL } else { abi::STACK };
        let fresh = Id(self.entries.len() as u32);
        let id = *self.named.entry((name.as_ptr().addr(), abi)).or_insert(fresh);
        if id == fresh {
            self.push(Entry { name, abi, linkage: Linkage::Undefined, ..Entry::new(0, Vec::new()) });
        }
        let entry = &mut self.entries[id.0 as usize];
        if let (Some(content), Linkage::Undefined) = (symbol.content(), entry.linkage) {
            let (flags, align) = (flag::DUPLICATE_OK | flag::LOCAL, crate::data::constant_alignment(content));
            *entry = Entry { name, abi, linkage: Linkage::Named, flags, align, ..Entry::new(kind::READ_ONLY, content) };
        }
        id
    }

    /// The entry that a definition of `symbol` should fill, or `None` if an earlier one stands.
    pub(crate) fn vacancy(&mut self, symbol: Symbol, duplicate_ok: bool) -> Result<Option<Id>, Error> {
        let id = self.reference(symbol);
        let entry = &self.entries[id.0 as usize];
        // As in the linker, a variable without content is only a declaration: `go:linkname` makes those.
        if entry.linkage == Linkage::Undefined || matches!(entry.kind, kind::BSS | kind::SCALAR_BSS) {
            Ok(Some(id))
        } else if duplicate_ok || entry.flags & flag::DUPLICATE_OK != 0 {
            Ok(None)
        } else {
            Err(Error::Duplicate(symbol.name().to_owned()))
        }
    }

    /// Gives a named entry its definition.
    pub(crate) fn define(&mut self, id: Id, linkage: Linkage, definition: Entry<'a>) {
        let entry = &mut self.entries[id.0 as usize];
        *entry = Entry { name: entry.name, abi: entry.abi, linkage, ..definition };
    }

    /// An unnamed table for the runtime, shared by all functions of the object that have the same one.
    pub(crate) fn table(&mut self, bytes: &[u8], align: u32) -> Id {
        let key = (FxBuildHasher.hash_one(bytes), align);
        match self.tables.get(&key) {
            Some(&id) if *self.entries[id.0 as usize].bytes == *bytes => id,
            _ => {
                let id = self.push(Entry { align, ..Entry::new(kind::READ_ONLY, bytes.to_vec()) });
                self.tables.insert(key, id);
                id
            }
        }
    }

    /// A symbol that is one across the whole program with those made from the same `identity`.
    pub(crate) fn shared(&mut self, identity: &[&[u8]], make: impl FnOnce(&mut Self) -> Entry<'a>) -> Id {
        let digest = identity.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
        let hash: ItabHash = std::array::from_fn(|index| digest[index]);
        if let Some(&id) = self.hashed.get(&hash) {
            return id;
        }
        let entry = make(self);
        let id = self.push(Entry { linkage: Linkage::Hashed(hash), abi: abi::STACK, ..entry });
        self.hashed.insert(hash, id);
        id
    }

    pub(crate) fn file_number(&mut self, path: &str) -> u32 {
        if let Some(&number) = self.file_numbers.get(path) {
            return number;
        }
        self.file_numbers.insert(path.to_owned(), self.files.len() as u32);
        self.files.push(path.to_owned());
        self.files.len() as u32 - 1
    }
}
