//! The supported Go releases, and the facts in which one may differ from the next.

use crate::Shape::{Block, Slice, String, U8, U32, Word};
use crate::layout::Descriptor;
use crate::object::flag;
use crate::object::reloc::{self, loong64, mips64};
use crate::runtime::WordHash;
use crate::{Record, Shape, WORD};

#[derive(Debug)]
#[non_exhaustive]
pub struct Release {
    /// The `N` of `go1.N`.
    pub minor: u32,
    /// `runtime.moduledata`, which the linker fills.
    pub module: Record<ModuleField>,
    /// A map type's descriptor, from its start.
    pub map_descriptor: Record<MapField>,
    /// The version of the ELF ABI on big-endian ppc64.
    pub ppc64_elf_abi: u32,
    /// The functions in the body of a range over a function are named after that body, not after what holds it.
    pub range_bodies_name_closures: bool,
    /// A relative name in a `//line` comment starts from the folder of its file.
    pub joins_line_names: bool,
    /// The events of `go test -json` tell the lines that frame a test from its own output.
    pub marks_test_frames: bool,
    pub word_hash: WordHash,
    /// The kinds of [`reloc`] that its objects know by another number, each with that number.
    renumbered: &'static [(u16, u16)],
    /// The same for the bits of [`flag`]. If a flag has two, the first is written.
    moved_flags: &'static [(u16, u16)],
    /// Allocators for one class of sizes, each with the largest size that it takes. Smallest first.
    scalar_allocators: &'static [(u64, &'static str)],
    pointer_allocators: &'static [(u64, &'static str)],
    /// One symbol a line, after the number of its ABI.
    builtins: &'static str,
}

impl Release {
    /// Oldest first.
    pub const ALL: &[&Self] = &[&GO_1_26, &GO_1_27];
    /// Listings follow it where no Go is installed.
    pub const OLDEST: &Self = Self::ALL[0];
    pub const LATEST: &Self = Self::ALL[Self::ALL.len() - 1];

    /// The `N` of a version such as `go1.26.3`, `go1.26rc1` or `devel go1.21-abcdef`.
    pub fn minor_of(version: &str) -> Option<u32> {
        version.split_once("go1.")?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    }

    /// The release of a version, if it is supported.
    pub fn of(version: &str) -> Option<&'static Self> {
        Self::ALL.iter().copied().find(|release| Self::minor_of(version) == Some(release.minor))
    }

    /// The supported release that is most like `go1.N`.
    pub fn nearest(minor: u32) -> &'static Self {
        Self::ALL.iter().copied().find(|release| release.minor >= minor).unwrap_or(Self::LATEST)
    }

    /// The runtime's symbols that gc's objects refer to by number, in that order, each with its
    /// [ABI](crate::object::abi).
    pub fn builtins(&self) -> impl Iterator<Item = (&'static str, u16)> {
        self.builtins.lines().map(|line| (&line[2..], u16::from(line.starts_with('1'))))
    }

    /// The number that its objects have for a kind of [`reloc`].
    pub fn reloc_number(&self, kind: u16) -> u16 {
        self.renumbered.iter().find(|pair| pair.0 == kind).map_or(kind, |pair| pair.1)
    }

    /// The reverse of [`Self::reloc_number`].
    pub fn reloc_kind(&self, number: u16) -> u16 {
        match self.renumbered.iter().find(|pair| pair.1 == number) {
            Some(pair) => pair.0,
            None if self.reloc_number(number) == number => number,
            None => reloc::UNKNOWN,
        }
    }

    /// The bits that its objects have for a set of [`flag`]s.
    pub fn flag_bits(&self, flags: u16) -> u16 {
        let moved = self.moved_flags.iter().fold(0, |all, pair| all | pair.0);
        let place = |(left, bits): (u16, u16), &(flag, bit): &(u16, u16)| {
            (left & !flag, if left & flag == 0 { bits } else { bits | bit })
        };
        self.moved_flags.iter().fold((flags, flags & !moved), place).1
    }

    /// The reverse of [`Self::flag_bits`].
    pub fn flags(&self, bits: u16) -> u16 {
        let moved = self.moved_flags.iter().fold(0, |all, pair| all | pair.1);
        self.moved_flags.iter().filter(|pair| bits & pair.1 != 0).fold(bits & !moved, |all, pair| all | pair.0)
    }

    /// A quicker way to a new object than [`Runtime::NewObject`](crate::Runtime), with the parameters of
    /// [`Runtime::Allocate`](crate::Runtime).
    pub fn sized_allocator(&self, size: u64, has_pointers: bool) -> Option<&'static str> {
        let classes = if has_pointers { self.pointer_allocators } else { self.scalar_allocators };
        classes.iter().find(|class| (1..=class.0).contains(&size)).map(|class| class.1)
    }

    pub fn sized_allocators(&self) -> impl Iterator<Item = &'static str> {
        self.scalar_allocators.iter().chain(self.pointer_allocators).map(|class| class.1)
    }
}

/// A field of `runtime.moduledata`. A section is two words: its start and its end.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ModuleField {
    TablesHeader,
    FunctionNames,
    FileIndex,
    Files,
    PcTables,
    FunctionRecords,
    FunctionIndex,
    Buckets,
    /// The lowest and the highest address of code.
    CodeBounds,
    Text,
    ScalarData,
    Data,
    Bss,
    ScalarBss,
    CoverageCounters,
    End,
    /// The programs that make the pointer masks of two sections.
    DataMaskProgram,
    BssMaskProgram,
    TypesStart,
    /// Where a module has no [`Self::TypeLinks`], those descriptors stand in their order at the start of the types,
    /// after one word, and this is where they end.
    LinkedTypesSize,
    TypesEnd,
    /// Where a module has no [`Self::ItabLinks`], its itabs stand together: their offset among the types, and their size.
    ItabSpan,
    ReadOnlyStart,
    FuncdataStart,
    TablesEnd,
    TextSections,
    TypeLinks,
    ItabLinks,
    InitTasks,
    HasMain,
    /// What only plugins and shared libraries have, or the runtime sets for itself.
    Unset,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum MapField {
    Header,
    Key,
    Element,
    Group,
    Hasher,
    GroupSize,
    SlotSize,
    /// Within a group.
    FirstKeyOffset,
    KeyStride,
    FirstElementOffset,
    ElementStride,
    /// Within a slot.
    ElementOffset,
    /// Of [`map_flag`](crate::layout::map_flag).
    Flags,
}

const SECTION: Shape = Block(2 * WORD);

const MODULE_START: &[(ModuleField, Shape)] = {
    use ModuleField::*;
    &[
        (TablesHeader, Word),
        (FunctionNames, Slice),
        (FileIndex, Slice),
        (Files, Slice),
        (PcTables, Slice),
        (FunctionRecords, Slice),
        (FunctionIndex, Slice),
        (Buckets, Word),
        (CodeBounds, SECTION),
        (Text, SECTION),
        (ScalarData, SECTION),
        (Data, SECTION),
        (Bss, SECTION),
        (ScalarBss, SECTION),
        (CoverageCounters, SECTION),
        (End, Word),
        (DataMaskProgram, Word),
        (BssMaskProgram, Word),
    ]
};

const MODULE_END: &[(ModuleField, Shape)] = {
    use ModuleField::*;
    &[
        // A plugin's exports, its path and its packages' hashes.
        (Unset, Slice),
        (Unset, String),
        (Unset, Slice),
        (InitTasks, Slice),
        // The module's name, and the hashes of the modules that it needs.
        (Unset, String),
        (Unset, Slice),
        (HasMain, U8),
        // Two pointer masks, a map of types and the next module.
        (Unset, Block(6 * WORD)),
    ]
};

const MAP_START: &[(MapField, Shape)] = {
    use MapField::*;
    &[
        (Header, Block(Descriptor::BYTES)),
        (Key, Word),
        (Element, Word),
        (Group, Word),
        (Hasher, Word),
        (GroupSize, Word),
    ]
};

const POINTER_ALLOCATORS: &[(u64, &str)] = &[
    (8, "runtime.mallocgcSmallScanNoHeaderSC1"),
    (16, "runtime.mallocgcSmallScanNoHeaderSC2"),
    (24, "runtime.mallocgcSmallScanNoHeaderSC3"),
    (32, "runtime.mallocgcSmallScanNoHeaderSC4"),
    (48, "runtime.mallocgcSmallScanNoHeaderSC5"),
    (64, "runtime.mallocgcSmallScanNoHeaderSC6"),
    (80, "runtime.mallocgcSmallScanNoHeaderSC7"),
];

const GO_1_26: Release = Release {
    minor: 26,
    module: {
        use ModuleField::*;
        Record(&[
            MODULE_START,
            &[
                (TypesStart, Word),
                (TypesEnd, Word),
                (ReadOnlyStart, Word),
                (FuncdataStart, Word),
                (TablesEnd, Word),
                (TextSections, Slice),
                (TypeLinks, Slice),
                (ItabLinks, Slice),
            ],
            MODULE_END,
        ])
    },
    map_descriptor: {
        use MapField::*;
        Record(&[MAP_START, &[(SlotSize, Word), (ElementOffset, Word), (Flags, U32)]])
    },
    ppc64_elf_abi: 1,
    range_bodies_name_closures: false,
    joins_line_names: false,
    marks_test_frames: false,
    renumbered: &[],
    moved_flags: &[],
    scalar_allocators: &[
        (1, "runtime.mallocgcTinySize1"),
        (2, "runtime.mallocgcTinySize2"),
        (3, "runtime.mallocgcTinySize3"),
        (4, "runtime.mallocgcTinySize4"),
        (5, "runtime.mallocgcTinySize5"),
        (6, "runtime.mallocgcTinySize6"),
        (7, "runtime.mallocgcTinySize7"),
        (8, "runtime.mallocgcTinySize8"),
        (9, "runtime.mallocgcTinySize9"),
        (10, "runtime.mallocgcTinySize10"),
        (11, "runtime.mallocgcTinySize11"),
        (12, "runtime.mallocgcTinySize12"),
        (13, "runtime.mallocgcTinySize13"),
        (14, "runtime.mallocgcTinySize14"),
        (15, "runtime.mallocgcTinySize15"),
        (16, "runtime.mallocgcSmallNoScanSC2"),
        (24, "runtime.mallocgcSmallNoScanSC3"),
        (32, "runtime.mallocgcSmallNoScanSC4"),
        (48, "runtime.mallocgcSmallNoScanSC5"),
        (64, "runtime.mallocgcSmallNoScanSC6"),
        (80, "runtime.mallocgcSmallNoScanSC7"),
    ],
    pointer_allocators: POINTER_ALLOCATORS,
    word_hash: WordHash {
        package: "runtime",
        routines: ["memhash32", "memhash64"],
        digest: 0x241d_0b1e_c2a0_a6ac,
        keys: "runtime.aeskeysched",
    },
    builtins: include_str!("builtins-1.26.txt"),
};

const GO_1_27: Release = Release {
    minor: 27,
    module: {
        use ModuleField::*;
        Record(&[
            MODULE_START,
            &[
                (TypesStart, Word),
                (LinkedTypesSize, Word),
                (TypesEnd, Word),
                (ItabSpan, Block(2 * WORD)),
                (ReadOnlyStart, Word),
                (FuncdataStart, Word),
                (TablesEnd, Word),
                (TextSections, Slice),
            ],
            MODULE_END,
        ])
    },
    map_descriptor: {
        use MapField::*;
        Record(&[
            MAP_START,
            &[
                (FirstKeyOffset, Word),
                (KeyStride, Word),
                (FirstElementOffset, Word),
                (ElementStride, Word),
                (ElementOffset, Word),
                (Flags, U32),
            ],
        ])
    },
    ppc64_elf_abi: 2,
    range_bodies_name_closures: true,
    joins_line_names: true,
    marks_test_frames: true,
    renumbered: &[
        (loong64::TLS_HIGH, 82),
        (loong64::TLS_LOW, 83),
        (loong64::CALL, 84),
        (loong64::JUMP, 84),
        (mips64::UPPER, 96),
        (mips64::THREAD_LOCAL, 97),
        (reloc::INIT_ORDER, 102),
    ],
    // `go:linknamestd` has a bit of its own.
    moved_flags: &[(flag::LINKNAME, 1 << 12), (flag::LINKNAME, 1 << 13), (flag::ABI_WRAPPER, 1 << 14)],
    scalar_allocators: &[
        (15, "runtime.mallocgcTinySC2"),
        (16, "runtime.mallocgcSmallNoScanSC2"),
        (24, "runtime.mallocgcSmallNoScanSC3"),
        (32, "runtime.mallocgcSmallNoScanSC4"),
        (48, "runtime.mallocgcSmallNoScanSC5"),
        (64, "runtime.mallocgcSmallNoScanSC6"),
        (80, "runtime.mallocgcSmallNoScanSC7"),
    ],
    pointer_allocators: POINTER_ALLOCATORS,
    word_hash: WordHash {
        package: "internal/runtime/maps",
        routines: ["memHash32AES", "memHash64AES"],
        digest: 0x5f2b_b981_85db_7cda,
        keys: "internal/runtime/maps.aeskeysched",
    },
    builtins: include_str!("builtins-1.27.txt"),
};
