//! The numbers of Go 1.26's object format (`cmd/internal/goobj` and `cmd/internal/objabi`), and how it spells them.

pub const MAGIC: &[u8] = b"\x00go120ld";
pub const HEADER_PREFIX: &str = "go object ";
/// Ends the text that comes before the binary part.
pub const END_OF_TEXT: &[u8] = b"\n!\n";
/// The largest symbol that Go's linker takes.
pub const MAX_SIZE: u64 = 2_000_000_000;

/// The blocks of an object, by their place in its layout. The header has each one's offset; the one that
/// is not named here serves only tools.
#[derive(Clone, Copy)]
pub enum Block {
    Imports = 0,
    Packages = 1,
    Files = 2,
    OwnDefs = 3,
    ShortHashedDefs = 4,
    HashedDefs = 5,
    NamedDefs = 6,
    NamedRefs = 7,
    RefFlags = 8,
    ShortHashes = 9,
    Hashes = 10,
    RelocIndex = 11,
    AuxIndex = 12,
    DataIndex = 13,
    Relocs = 14,
    Aux = 15,
    Data = 16,
    End = 18,
}

/// Where the block offsets start: after the magic, the fingerprint and the flags.
pub const OFFSETS_AT: usize = MAGIC.len() + 8 + 4;
pub const HEADER_SIZE: usize = OFFSETS_AT + 4 * (Block::End as usize + 1);
pub const SYMBOL_SIZE: usize = 21;
pub const RELOC_SIZE: usize = 23;
pub const AUX_SIZE: usize = 9;

/// The first half of a reference says which table the second half indexes. Low numbers are imported packages.
pub mod table {
    pub const NAMED: u32 = (1 << 31) - 1;
    pub const SHORT_HASHED: u32 = NAMED - 1;
    pub const HASHED: u32 = NAMED - 2;
    pub const BUILTIN: u32 = NAMED - 3;
    pub const OWN: u32 = NAMED - 4;
}

pub mod abi {
    /// Also that of all data.
    pub const STACK: u16 = 0;
    pub const INTERNAL: u16 = 1;
    /// Marks a symbol that other objects cannot name.
    pub const PRIVATE: u16 = u16::MAX;
}

pub mod kind {
    pub const TEXT: u8 = 1;
    pub const FIPS_TEXT: u8 = 2;
    pub const READ_ONLY: u8 = 3;
    pub const FIPS_READ_ONLY: u8 = 4;
    pub const SCALAR_DATA: u8 = 5;
    pub const FIPS_SCALAR_DATA: u8 = 6;
    pub const DATA: u8 = 7;
    pub const FIPS_DATA: u8 = 8;
    pub const BSS: u8 = 9;
    pub const SCALAR_BSS: u8 = 10;
    /// The last kind that is not debugging information or instrumentation.
    pub const THREAD_LOCAL: u8 = 11;
    pub const DWARF_FUNCTION: u8 = 14;
}

/// A symbol's two flag bytes, as one little-endian number.
pub mod flag {
    pub const DUPLICATE_OK: u16 = 1;
    pub const LOCAL: u16 = 1 << 1;
    pub const TYPE_LINK: u16 = 1 << 2;
    pub const LEAF: u16 = 1 << 3;
    pub const NO_SPLIT: u16 = 1 << 4;
    pub const REFLECT_METHOD: u16 = 1 << 5;
    pub const GO_TYPE: u16 = 1 << 6;
    pub const USED_IN_INTERFACE: u16 = 1 << 8;
    pub const ITAB: u16 = 1 << 9;
    pub const PACKAGE_INIT: u16 = 1 << 11;
    pub const LINKNAME: u16 = 1 << 12;
    pub const ABI_WRAPPER: u16 = 1 << 13;

    /// The union of the flags whose condition holds.
    pub fn when<const N: usize>(choices: [(bool, u16); N]) -> u16 {
        choices.iter().filter(|choice| choice.0).fold(0, |all, choice| all | choice.1)
    }
}

pub mod aux {
    pub const GO_TYPE: u8 = 0;
    pub const FUNC_INFO: u8 = 1;
    pub const FUNCDATA: u8 = 2;
    pub const DWARF_INFO: u8 = 3;
    pub const PC_SP: u8 = 7;
    pub const PC_FILE: u8 = 8;
    pub const PC_LINE: u8 = 9;
    pub const PC_INLINE: u8 = 10;
    pub const PCDATA: u8 = 11;
}

/// The kinds that several architectures have.
pub mod reloc {
    pub const ADDR: u16 = 1;
    pub const ADDR_OFF: u16 = 5;
    pub const CALL: u16 = 7;
    pub const CALL_INDIRECT: u16 = 10;
    pub const PC_RELATIVE: u16 = 14;
    pub const TLS_LOCAL_EXEC: u16 = 15;
    pub const USE_TYPE: u16 = 22;
    pub const USE_INTERFACE: u16 = 23;
    pub const USE_INTERFACE_METHOD: u16 = 24;
    pub const USE_NAMED_METHOD: u16 = 25;
    pub const METHOD_OFF: u16 = 26;
    pub const INIT_ORDER: u16 = 99;
    pub const WEAK: u16 = 1 << 15;
}

/// The `FuncID` of generated functions. The other special ones are all in the runtime, which gc compiles.
pub const WRAPPER_ID: u8 = 23;

pub fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a varint from the front of `bytes`.
pub fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    let len = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
}

pub fn put_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    words.into_iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
}

/// The `N` bytes at an offset. Data may leave out its trailing zeros, so those past the end are zero.
#[inline]
pub fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(whole) => *whole,
        None => std::array::from_fn(|index| bytes.get(at.saturating_add(index)).copied().unwrap_or(0)),
    }
}

#[inline]
pub fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes_at(bytes, at))
}

#[inline]
pub fn long_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes_at(bytes, at))
}
