//! One function or datum, with all that the linker needs of it, as flat bytes that are read in place.
//!
//! Invariant: a piece follows from its own symbol alone. It refers to others by their keys, and counts lines from
//! anchors, so it stays the same when its neighbours change or its declaration moves.

mod compiled;
mod debug;
mod draft;
mod foreign;
mod function;

use bytes::Bytes;
pub use compiled::{Home, Line, Lines, Platform};
pub(crate) use draft::Draft;
pub(crate) use function::{Funcdata, Function, Place, Position};

use crate::format::{bytes_at, flag, kind, long_at, reloc, take_blob, word_at};
use crate::unit::Key;

/// Kinds beside those of Go's format. None takes room in the program.
pub(crate) mod own_kind {
    /// Where a declaration starts: the name is its file, and the size its line.
    pub(crate) const ANCHOR: u8 = 64;
    /// Always live, for the sake of its relocations without bytes.
    pub(crate) const MARKS: u8 = 65;
    /// The start or the end of a section.
    pub(crate) const BOUND: u8 = 66;
    /// Debug information that belongs to no function.
    pub(crate) const DESCRIPTION: u8 = 67;
    /// Something outside the program defines it: a C object, or a shared library.
    pub(crate) const HOST: u8 = 80;
}

/// Flags above those of Go's format.
pub(crate) mod own_flag {
    /// It belongs in an executable's symbol table.
    pub(crate) const LISTED: u32 = 1 << 16;
    /// There, its name must be told from that of its twin in the register ABI.
    pub(crate) const HAS_TWIN: u32 = 1 << 17;
    /// gc or the assembler made it.
    pub(crate) const FOREIGN: u32 = 1 << 18;
    /// It has a say in which methods are kept.
    pub(crate) const NOTABLE: u32 = 1 << 19;
    /// It holds a function's coverage counters, which the runtime finds by walking over all such variables.
    pub(crate) const COUNTERS: u32 = 1 << 20;
    /// It is a function of package `runtime` that ingot has compiled. The next three count only for those.
    pub(crate) const RUNTIME: u32 = 1 << 21;
    pub(crate) const HAS_BARRIER: u32 = 1 << 22;
    /// Nothing that it calls may have a write barrier.
    pub(crate) const NO_BARRIER_BELOW: u32 = 1 << 23;
    /// No caller's ban holds for it.
    pub(crate) const ALLOWS_BARRIERS: u32 = 1 << 24;
    /// It is live in any program that has its package.
    pub(crate) const ALWAYS_LIVE: u32 = 1 << 31;
}

/// Within a section, pieces stand in this order, and then by rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Area {
    Runtime,
    /// The functions in which a profile has most of its samples.
    Hot,
    Packages,
    /// What no one package owns.
    Shared,
    /// The cryptographic module, which a checksum covers in one stretch.
    Sealed,
}

/// What follows the header, in order.
#[derive(Clone, Copy)]
enum Part {
    Name,
    Data,
    Targets,
    Relocs,
    TargetNames,
    Likeness,
    Function,
    Debug,
}

const PART_COUNT: usize = Part::Debug as usize + 1;

// The header, which starts with the key.
const RANK: usize = Key::BYTES;
const SIZE: usize = RANK + 8;
const ALIGN: usize = SIZE + 4;
const FLAGS: usize = ALIGN + 4;
const KIND: usize = FLAGS + 4;
const AREA: usize = KIND + 1;
const PART_ENDS: usize = AREA + 1;
const HEADER_SIZE: usize = PART_ENDS + 4 * PART_COUNT;

/// A key, and whether the piece keeps it alive.
const TARGET_SIZE: usize = Key::BYTES + 1;

/// What a piece asks of a target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    Defined,
    Live,
}

const RELOC_SIZE: usize = 19;
const NO_TARGET: u32 = u32::MAX;

/// A relocation without bytes, by which a variable names the descriptor of its type.
pub(crate) const TYPE_OF_VARIABLE: u16 = reloc::USE_TYPE;

/// The same, by which a function names one that it runs on the system stack.
pub(crate) const CALL_ON_SYSTEM_STACK: u16 = reloc::USE_TYPE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reloc {
    pub offset: u32,
    pub size: u8,
    /// Without the weak bit.
    pub kind: u16,
    pub is_weak: bool,
    pub addend: i64,
    /// An index among the piece's targets.
    pub target: Option<u32>,
}

impl Reloc {
    #[inline]
    fn decode(bytes: &[u8; RELOC_SIZE]) -> Self {
        let kind = u16::from_le_bytes(bytes_at(bytes, 16));
        Self {
            offset: word_at(bytes, 0),
            target: Some(word_at(bytes, 4)).filter(|&target| target != NO_TARGET),
            addend: long_at(bytes, 8) as i64,
            kind: kind & !reloc::WEAK,
            is_weak: kind & reloc::WEAK != 0,
            size: bytes[18],
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.offset.to_le_bytes());
        out.extend_from_slice(&self.target.unwrap_or(NO_TARGET).to_le_bytes());
        out.extend_from_slice(&self.addend.to_le_bytes());
        out.extend_from_slice(&(self.kind | if self.is_weak { reloc::WEAK } else { 0 }).to_le_bytes());
        out.push(self.size);
    }

    /// Whether it says something of interfaces and methods.
    pub(crate) fn is_notable(&self) -> bool {
        use reloc::{METHOD_OFF, USE_INTERFACE, USE_INTERFACE_METHOD, USE_NAMED_METHOD};
        matches!(self.kind, METHOD_OFF | USE_INTERFACE | USE_INTERFACE_METHOD | USE_NAMED_METHOD)
    }

    /// Whether it keeps its target alive, whatever else the program does.
    pub(crate) fn is_strong(&self) -> bool {
        use reloc::{INIT_ORDER, METHOD_OFF, USE_INTERFACE, USE_TYPE};
        !self.is_weak && !matches!(self.kind, METHOD_OFF | USE_INTERFACE | USE_TYPE | INIT_ORDER)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Piece {
    key: Key,
    bytes: Bytes,
}

impl Piece {
    /// Takes one from the front of what [`Piece::bytes`] gave. Its content is trusted.
    pub fn take_from(bytes: &mut Bytes) -> Option<Self> {
        let len = word_at(bytes.get(..HEADER_SIZE)?, HEADER_SIZE - 4) as usize;
        (HEADER_SIZE..=bytes.len()).contains(&len).then(|| Self { key: Key::at(bytes), bytes: bytes.split_to(len) })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn key(&self) -> Key {
        self.key
    }

    /// As tracebacks and the symbol table give it. A constant has none.
    pub fn name(&self) -> &[u8] {
        self.part(Part::Name)
    }

    pub fn is_function(&self) -> bool {
        self.kind() == kind::TEXT
    }

    /// Whether gc or the assembler made it.
    pub fn is_foreign(&self) -> bool {
        self.has(own_flag::FOREIGN)
    }

    /// Whether it only says where a declaration starts.
    pub fn is_place(&self) -> bool {
        self.kind() == own_kind::ANCHOR
    }

    /// A digest of all but what it holds for the runtime's tables, and so of nothing that tells lines.
    pub fn digest_without_lines(&self) -> u64 {
        let end = self.bytes.len() - self.part(Part::Function).len() - self.debug().len();
        let digest = xxhash_rust::xxh3::xxh3_64_with_seed;
        digest(&self.bytes[HEADER_SIZE..end], digest(&self.bytes[SIZE..PART_ENDS], 0))
    }

    /// What it refers to, each once, and whether that is live whenever this is.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = (Key, bool)> {
        let entries = self.part(Part::Targets).as_chunks::<TARGET_SIZE>().0;
        entries.iter().map(|entry| (Key::at(entry), entry[Key::BYTES] == Need::Live as u8))
    }

    /// Without those that its debug information tells of only if something else keeps them.
    pub fn needed_targets(&self) -> impl Iterator<Item = Key> {
        let entries = self.part(Part::Targets).as_chunks::<TARGET_SIZE>().0;
        entries.iter().filter(|entry| entry[Key::BYTES] != Need::Nothing as u8).map(|entry| Key::at(entry))
    }

    pub(crate) fn target(&self, number: u32) -> Key {
        Key::at(&self.part(Part::Targets)[TARGET_SIZE * number as usize..])
    }

    /// It knows the names of only those targets that a package must define.
    pub fn name_of(&self, target: Key) -> Option<&[u8]> {
        let mut names = self.part(Part::TargetNames);
        let mut named = self.targets().zip(std::iter::from_fn(|| take_blob(&mut names)));
        named.find(|&((key, _), name)| key == target && !name.is_empty()).map(|(_, name)| name)
    }

    /// Whether both are one in memory, which is quicker to tell than equality.
    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.bytes(), other.bytes())
    }

    #[inline]
    fn part(&self, part: Part) -> &[u8] {
        let end_of = |number: usize| word_at(&self.bytes, PART_ENDS + 4 * number) as usize;
        &self.bytes[(part as usize).checked_sub(1).map_or(HEADER_SIZE, end_of)..end_of(part as usize)]
    }

    #[inline]
    pub(crate) fn kind(&self) -> u8 {
        self.bytes[KIND]
    }

    #[inline]
    pub(crate) fn has(&self, flags: impl Into<u32>) -> bool {
        word_at(&self.bytes, FLAGS) & flags.into() != 0
    }

    pub(crate) fn size(&self) -> u32 {
        word_at(&self.bytes, SIZE)
    }

    /// Zero leaves the choice to the linker.
    pub(crate) fn align(&self) -> u32 {
        word_at(&self.bytes, ALIGN)
    }

    /// Where it stands among the pieces of its section.
    pub(crate) fn order(&self) -> (u8, u64, Key) {
        (self.bytes[AREA], long_at(&self.bytes, RANK), self.key)
    }

    pub(crate) fn is_in(&self, area: Area) -> bool {
        self.bytes[AREA] == area as u8
    }

    /// The leading bytes; the rest are zero.
    #[inline]
    pub(crate) fn data(&self) -> &[u8] {
        self.part(Part::Data)
    }

    pub(crate) fn is_variable(&self) -> bool {
        (kind::SCALAR_DATA..=kind::THREAD_LOCAL).contains(&self.kind())
    }

    /// A variable without content only declares one that may have it elsewhere: `go:linkname` makes those.
    pub(crate) fn is_declaration(&self) -> bool {
        self.is_variable() && self.data().is_empty()
    }

    pub(crate) fn may_repeat(&self) -> bool {
        self.has(flag::DUPLICATE_OK) || self.is_declaration()
    }

    /// In order of offset.
    #[inline]
    pub(crate) fn relocs(&self) -> impl Iterator<Item = Reloc> {
        self.part(Part::Relocs).as_chunks().0.iter().map(Reloc::decode)
    }

    /// The relocation that fills the field at this offset.
    pub(crate) fn reloc_at(&self, offset: u32) -> Option<Reloc> {
        let relocs = self.part(Part::Relocs).as_chunks().0;
        let from = relocs.partition_point(|reloc| Reloc::decode(reloc).offset < offset);
        relocs[from..].iter().map(Reloc::decode).find(|reloc| reloc.size != 0).filter(|reloc| reloc.offset == offset)
    }

    /// For what belongs to an instance of generic code: a digest of all but its type arguments and its targets.
    pub(crate) fn likeness(&self) -> Option<Key> {
        Some(self.part(Part::Likeness)).filter(|bytes| !bytes.is_empty()).map(Key::at)
    }

    /// Its debug information, if it was made with any.
    pub(crate) fn debug(&self) -> &[u8] {
        self.part(Part::Debug)
    }

    /// For an instance of generic code: how many of its targets come before those of its debug information.
    pub(crate) fn targets_of_code(&self) -> usize {
        word_at(self.part(Part::Likeness), Key::BYTES) as usize
    }

    /// Only for a function.
    pub(crate) fn function(&self) -> Function<'_> {
        Function::read(self.part(Part::Function)).expect("a function's piece holds its tables")
    }
}
