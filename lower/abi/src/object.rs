//! The numbers of Go's object format (`cmd/internal/goobj` and `cmd/internal/objabi`).

use crate::Shape::{U8, U16, U32};
use crate::record::records;

pub const MAGIC: &[u8] = b"\x00go120ld";
pub const HEADER_PREFIX: &str = "go object ";
/// Ends the text that comes before the binary part.
pub const END_OF_TEXT: &[u8] = b"\n!\n";
/// The file below GOROOT that numbers a release's [builtins](crate::Release::builtins).
pub const BUILTINS_SOURCE: &str = "src/cmd/internal/goobj/builtinlist.go";
/// The largest symbol that Go's linker takes.
pub const MAX_SIZE: u64 = 2_000_000_000;

/// The blocks of an object, by their place in its layout. The header has each one's offset; the one that
/// is not named here serves only tools.
#[derive(Clone, Copy)]
#[non_exhaustive]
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

/// The kinds of relocation. Those that only one family has are in its module. A [`Release`](crate::Release) may
/// know some by other numbers.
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
    /// Stands for a release's own kind, whose number means something else here.
    pub const UNKNOWN: u16 = WEAK - 1;
    pub const WEAK: u16 = 1 << 15;

    pub mod arm64 {
        // `R_ADDRARM64`, `R_CALLARM64`, `R_ARM64_TLS_LE`, and `R_ARM64_PCREL_LDST8` to `LDST64`.
        pub const ADDRESS: u16 = 3;
        pub const CALL: u16 = 9;
        pub const TLS_LOCAL_EXEC: u16 = 32;
        pub const NARROWEST_ACCESS: u16 = 37;
        pub const WIDEST_ACCESS: u16 = 40;
    }

    pub mod loong64 {
        // `R_LOONG64_ADDR_HI` and `LO`, `R_LOONG64_TLS_LE_HI` and `LO`, `R_CALLLOONG64` and `R_JMPLOONG64`.
        pub const PAGE: u16 = 77;
        pub const IN_PAGE: u16 = 78;
        pub const TLS_HIGH: u16 = 80;
        pub const TLS_LOW: u16 = 81;
        pub const CALL: u16 = 82;
        pub const JUMP: u16 = 92;
    }

    pub mod mips64 {
        // `R_ADDRMIPS`, `R_CALLMIPS`, `R_JMPMIPS`, `R_ADDRMIPSU` and `R_ADDRMIPSTLS`.
        pub const LOWER: u16 = 4;
        pub const CALL: u16 = 12;
        pub const JUMP: u16 = 30;
        pub const UPPER: u16 = 93;
        pub const THREAD_LOCAL: u16 = 94;
    }

    pub mod ppc64 {
        // `R_ADDRPOWER`, `R_CALLPOWER`, `R_POWER_TLS_LE`, `R_POWER_TLS_LE_TPREL34`, `R_ADDRPOWER_DS` and `R_ADDRPOWER_PCREL34`.
        pub const ADDRESS: u16 = 2;
        pub const CALL: u16 = 11;
        pub const TLS_LOCAL_EXEC: u16 = 46;
        pub const PREFIXED_TLS_LOCAL_EXEC: u16 = 50;
        pub const ALIGNED_ADDRESS: u16 = 51;
        pub const RELATIVE_ADDRESS: u16 = 58;
    }

    pub mod riscv64 {
        // `R_RISCV_JAL`, `R_RISCV_CALL`, `R_RISCV_PCREL_ITYPE`, `R_RISCV_PCREL_STYPE` and `R_RISCV_TLS_LE`.
        pub const NEAR_CALL: u16 = 59;
        pub const FAR_CALL: u16 = 61;
        pub const LOAD: u16 = 62;
        pub const STORE: u16 = 63;
        pub const TLS_LOCAL_EXEC: u16 = 65;
    }

    pub mod s390x {
        /// `R_PCRELDBL`.
        pub const RELATIVE_ADDRESS: u16 = 76;
    }
}

/// The `FuncID` of generated functions. The [other special ones](crate::runtime::function_id) go by name.
pub const WRAPPER_ID: u8 = 23;

records! {
    /// What an object says of a function. Its files follow, and then a count of its [`InlineNode`]s, and those.
    FuncInfo { ARGS_SIZE: U32, FRAME_SIZE: U32, ID: U8, FLAGS: U8, PADDING: U16, START_LINE: U32, FILE_COUNT: U32 }
    /// The callee is a reference to a symbol.
    InlineNode { PARENT: U32, FILE: U32, LINE: U32, CALLEE_TABLE: U32, CALLEE_INDEX: U32, CALL_OFFSET: U32 }
}

/// What [`FuncInfo::FLAGS`] tells the code that walks a stack.
pub mod function_flag {
    pub const TOP_FRAME: u8 = 1;
    pub const WRITES_SP: u8 = 1 << 1;
    pub const ASSEMBLY: u8 = 1 << 2;
}
