//! The tables that tell the loader which libraries to load, and which words to fill in.

use std::ops::Range;

use ingot_abi::WORD;
use object::elf::{self, RelocationType};
use object::{LittleEndian as LE, U32, U64};

use super::Hosting;
use super::loadable::Output;
use crate::arch::{Host, Order};

/// The size of a symbol, and of a relocation.
const ENTRY_SIZE: u64 = 24;
/// The size of both kinds of record for versions.
const VERSION_SIZE: u32 = 16;
/// The numbers below this stand for no version.
const FIRST_VERSION: u16 = 2;

pub(super) struct Bindings<'a> {
    host: &'static Host,
    /// A name, perhaps with `#version`, and its library.
    symbols: Vec<(&'a str, &'a str)>,
    numbers: rustc_hash::FxHashMap<&'a str, usize>,
    relocations: Vec<[u64; 3]>,
}

/// Where the parts are that have segments of their own.
pub(super) struct Tables {
    pub loader: Range<u64>,
    pub dynamic: Range<u64>,
}

#[derive(Default)]
struct Names(Vec<u8>);

impl Names {
    fn add(&mut self, name: &str) -> u32 {
        self.0.extend(name.bytes().chain([0]));
        (self.0.len() - name.len() - 1) as u32
    }
}

impl<'a> Bindings<'a> {
    pub(super) fn new(host: &'static Host) -> Self {
        Self { host, symbols: Vec::new(), numbers: Default::default(), relocations: Vec::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.symbols.len()
    }

    /// From zero.
    pub(super) fn number(&mut self, name: &'a str, library: &'a str) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            self.symbols.push((name, library));
            self.symbols.len() - 1
        })
    }

    /// Has the loader store a symbol's address.
    pub(super) fn bind(&mut self, address: u64, number: usize, addend: i64) {
        self.add(address, self.host.absolute, number + 1, addend);
    }

    /// Has it store an address in the program.
    pub(super) fn rebase(&mut self, address: u64, target: i64) {
        self.add(address, self.host.relative, 0, target);
    }

    fn add(&mut self, address: u64, kind: RelocationType, symbol: usize, addend: i64) {
        self.relocations.push([address, (symbol as u64) << 32 | u64::from(kind.0), addend as u64]);
    }

    /// Each symbol's number of a version, the records that explain those, and how many libraries they are about.
    fn versions(&self, names: &mut Names) -> (Vec<u8>, Vec<u8>, u32) {
        let version = |&(name, library): &(&'a str, &'a str)| {
            Some((library, name.split_once('#')?.1)).filter(|it| !it.0.is_empty())
        };
        let mut wanted: Vec<(&str, &str)> = self.symbols.iter().filter_map(version).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let number_of = |it: (&str, &str)| FIRST_VERSION + wanted.partition_point(|&other| other < it) as u16;
        let numbers = std::iter::once(0).chain(self.symbols.iter().map(|it| version(it).map_or(1, number_of)));
        let (libraries, mut records) = (wanted.chunk_by(|a, b| a.0 == b.0).collect::<Vec<_>>(), Vec::new());
        for (at, own) in libraries.iter().enumerate() {
            let next = if at + 1 < libraries.len() { VERSION_SIZE * (own.len() as u32 + 1) } else { 0 };
            Order::Little
                .put_words(&mut records, [1 | (own.len() as u32) << 16, names.add(own[0].0), VERSION_SIZE, next]);
            for (at, &it) in own.iter().enumerate() {
                let (hash, next) = (elf::hash(it.1.as_bytes()), if at + 1 < own.len() { VERSION_SIZE } else { 0 });
                Order::Little.put_words(&mut records, [hash, u32::from(number_of(it)) << 16, names.add(it.1), next]);
            }
        }
        (numbers.flat_map(u16::to_le_bytes).collect(), records, libraries.len() as u32)
    }

    pub(super) fn write(&self, out: &mut Output, hosting: &Hosting, loader: &str) -> Tables {
        let mut names = Names(vec![0]);
        let mut tags: Vec<_> = hosting.libraries.iter().map(|it| (elf::DT_NEEDED, names.add(it).into())).collect();
        let global = u64::from(elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_NOTYPE).0) << 32;
        let mut symbol = |name: &str| [global | u64::from(names.add(name.split('#').next().unwrap_or(name))), 0, 0];
        let symbols: Vec<[u64; 3]> =
            std::iter::once([0; 3]).chain(self.symbols.iter().map(|it| symbol(it.0))).collect();
        let (numbers, records, versioned) = self.versions(&mut names);
        // One empty bucket, since the program defines nothing.
        let mut hashes = Vec::new();
        Order::Little.put_words(&mut hashes, [1, symbols.len() as u32, 0].into_iter().chain(symbols.iter().map(|_| 0)));

        let mut table = |name, kind, bytes: &[u8], [link, info]: [u32; 2], entry_size: u64| {
            let address = out.add(bytes, WORD);
            let (header, number) = out.name(name, kind, address);
            (header.sh_link, header.sh_info) = (U32::new(LE, link), U32::new(LE, info));
            header.sh_entsize = U64::new(LE, entry_size);
            (address..address + bytes.len() as u64, number)
        };
        let words = |entries: &[[u64; 3]]| Order::Little.longs(entries.as_flattened().iter().copied());
        let loader = table(".interp", elf::SHT_PROGBITS, &[loader.as_bytes(), b"\0"].concat(), [0, 0], 0).0;
        let (strings, of_strings) = table(".dynstr", elf::SHT_STRTAB, &names.0, [0, 0], 0);
        let (symbols, of_symbols) = table(".dynsym", elf::SHT_DYNSYM, &words(&symbols), [of_strings, 1], ENTRY_SIZE);
        let relocations = table(".rela.dyn", elf::SHT_RELA, &words(&self.relocations), [of_symbols, 0], ENTRY_SIZE).0;
        let flags = elf::DF_1_NOW.0 | if hosting.is_position_independent { elf::DF_1_PIE.0 } else { 0 };
        tags.extend([
            (elf::DT_HASH, table(".hash", elf::SHT_HASH, &hashes, [of_symbols, 0], 4).0.start),
            (elf::DT_STRTAB, strings.start),
            (elf::DT_STRSZ, strings.end - strings.start),
            (elf::DT_SYMTAB, symbols.start),
            (elf::DT_SYMENT, ENTRY_SIZE),
            (elf::DT_RELA, relocations.start),
            (elf::DT_RELASZ, relocations.end - relocations.start),
            (elf::DT_RELAENT, ENTRY_SIZE),
            (elf::DT_FLAGS_1, flags),
            // The loader tells debuggers of its libraries here.
            (elf::DT_DEBUG, 0),
        ]);
        if versioned > 0 {
            tags.extend([
                (elf::DT_VERSYM, table(".gnu.version", elf::SHT_GNU_VERSYM, &numbers, [of_symbols, 0], 2).0.start),
                (
                    elf::DT_VERNEED,
                    table(".gnu.version_r", elf::SHT_GNU_VERNEED, &records, [of_strings, versioned], 0).0.start,
                ),
                (elf::DT_VERNEEDNUM, versioned.into()),
            ]);
        }
        let entries = tags.into_iter().chain([(elf::DT_NULL, 0)]).flat_map(|(tag, value)| [tag.0 as u64, value]);
        let dynamic = table(".dynamic", elf::SHT_DYNAMIC, &Order::Little.longs(entries), [of_strings, 0], 2 * WORD).0;
        Tables { loader, dynamic }
    }
}
