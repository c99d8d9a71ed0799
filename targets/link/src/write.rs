//! Numbers an object's symbols and lays out its binary part.

use ingot_abi::Release;

use crate::format::reloc::WEAK;
use crate::format::{self, Block, table};
use crate::object::{Entry, Id, Linkage};
use crate::{Error, Object};

/// The object's four tables of symbols, in the order in which the format numbers them.
const TABLES: [Block; 4] = [Block::OwnDefs, Block::HashedDefs, Block::NamedDefs, Block::NamedRefs];

fn table_of(entry: &Entry) -> usize {
    match entry.linkage {
        Linkage::Private => 0,
        Linkage::Hashed(_) => 1,
        Linkage::Named => 2,
        Linkage::Undefined => 3,
    }
}

struct Writer {
    out: Vec<u8>,
    /// Where the next string stands. Strings are mentioned in the order in which they were written.
    next_string: u32,
    /// How many blocks have their offset.
    started: usize,
}

impl Writer {
    /// Starts a block, and leaves empty the ones skipped.
    fn start(&mut self, block: Block) {
        let offset = (self.out.len() as u32).to_le_bytes();
        for index in self.started..=block as usize {
            self.out[format::OFFSETS_AT + 4 * index..][..4].copy_from_slice(&offset);
        }
        self.started = block as usize + 1;
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    fn word(&mut self, word: u32) {
        self.bytes(&word.to_le_bytes());
    }

    fn string(&mut self, text: &str) {
        self.word(text.len() as u32);
        self.word(self.next_string);
        self.next_string += text.len() as u32;
    }

    fn symbol(&mut self, entry: &Entry, release: &Release) {
        self.string(entry.name);
        self.bytes(&entry.abi.to_le_bytes());
        self.bytes(&[entry.kind]);
        self.bytes(&release.flag_bits(entry.flags).to_le_bytes());
        self.word(entry.size);
        self.word(entry.align);
    }

    /// Where each symbol's share of another block starts, and where the last one's ends.
    fn index(&mut self, block: Block, entries: &[&Entry], len: impl Fn(&Entry) -> usize) {
        self.start(block);
        let mut total = 0;
        for entry in entries {
            self.word(total as u32);
            total += len(entry);
        }
        self.word(total as u32);
    }
}

pub(crate) fn object(object: &Object) -> Result<Vec<u8>, Error> {
    let release = format::release_of(object.package.header);
    let mut tables: [Vec<&Entry>; 4] = Default::default();
    let named_count = object.entries.iter().filter(|entry| entry.linkage == Linkage::Named).count();
    let mut references = Vec::with_capacity(object.entries.len());
    for entry in &object.entries {
        let number = table_of(entry);
        // References by name are numbered on from the definitions by name.
        let (table, first) =
            [(table::OWN, 0), (table::HASHED, 0), (table::NAMED, 0), (table::NAMED, named_count)][number];
        references.push(u64::from(table) | ((first + tables[number].len()) as u64) << 32);
        tables[number].push(entry);
    }
    let reference = |id: Option<Id>| id.map_or(0, |id| references[id.0 as usize]).to_le_bytes();
    let defined = tables[..3].concat();

    let size =
        |entry: &Entry| 33 + entry.name.len() + entry.bytes.len() + 23 * entry.relocs.len() + 9 * entry.aux.len();
    let mut out = Vec::with_capacity(object.entries.iter().map(size).sum::<usize>() * 9 / 8);
    out.extend_from_slice(format::MAGIC);
    out.resize(format::HEADER_SIZE, 0);
    let mut writer = Writer { out, next_string: format::HEADER_SIZE as u32, started: 0 };

    let imports = object.package.imports;
    let paths = imports.iter().map(|import| &import.path).chain(&object.files).map(String::as_str);
    paths.chain(tables.iter().flatten().map(|entry| entry.name)).for_each(|text| writer.bytes(text.as_bytes()));
    writer.start(Block::Imports);
    for import in imports {
        writer.string(&import.path);
        writer.bytes(&import.fingerprint);
    }
    // Nothing is referred to by package number, but number 0 must be there.
    writer.start(Block::Packages);
    writer.string("");
    writer.start(Block::Files);
    object.files.iter().for_each(|path| writer.string(path));
    for (block, entries) in TABLES.into_iter().zip(&tables) {
        writer.start(block);
        entries.iter().for_each(|entry| writer.symbol(entry, release));
    }
    writer.start(Block::Hashes);
    for entry in &defined {
        if let Linkage::Hashed(hash) = &entry.linkage {
            writer.bytes(hash);
        }
    }
    writer.index(Block::RelocIndex, &defined, |entry| entry.relocs.len());
    writer.index(Block::AuxIndex, &defined, |entry| entry.aux.len());
    writer.index(Block::DataIndex, &defined, |entry| entry.bytes.len());
    writer.start(Block::Relocs);
    for reloc in defined.iter().flat_map(|entry| &entry.relocs) {
        writer.word(reloc.offset);
        writer.bytes(&[reloc.size]);
        writer.bytes(&(release.reloc_number(reloc.kind & !WEAK) | reloc.kind & WEAK).to_le_bytes());
        writer.bytes(&reloc.addend.to_le_bytes());
        writer.bytes(&reference(reloc.target));
    }
    writer.start(Block::Aux);
    for &(role, id) in defined.iter().flat_map(|entry| &entry.aux) {
        writer.bytes(&[role]);
        writer.bytes(&reference(id));
    }
    writer.start(Block::Data);
    for entry in &defined {
        let start = writer.out.len();
        writer.bytes(&entry.bytes);
        for &(at, id) in &entry.embedded {
            writer.out[start + at..][..8].copy_from_slice(&reference(Some(id)));
        }
    }
    writer.start(Block::End);
    if u32::try_from(writer.out.len()).is_ok() {
        Ok(writer.out)
    } else {
        Err(Error::TooLarge("the package".to_owned()))
    }
}
