//! The supported Go releases, and the facts in which one may differ from the next.

use crate::Shape::{Block, Slice, String, U8, U32, Word};
use crate::layout::Descriptor;
use crate::{Record, WORD};

#[derive(Debug)]
#[non_exhaustive]
pub struct Release {
    /// The `N` of `go1.N`.
    pub minor: u32,
    /// `runtime.moduledata`, which the linker fills.
    pub module: Record<ModuleField>,
    /// A map type's descriptor, from its start.
    pub map_descriptor: Record<MapField>,
    /// One symbol a line, after the number of its ABI.
    builtins: &'static str,
}

impl Release {
    /// Oldest first.
    pub const ALL: &[&Self] = &[&GO_1_26];
    pub const LATEST: &Self = Self::ALL[Self::ALL.len() - 1];

    /// The release of a version such as `go1.26.3` or `go1.26rc1`, if it is supported.
    pub fn of(version: &str) -> Option<&'static Self> {
        let minor = version.strip_prefix("go1.")?.split(|letter: char| !letter.is_ascii_digit()).next()?;
        Self::ALL.iter().copied().find(|release| minor.parse() == Ok(release.minor))
    }

    /// The runtime's symbols that gc's objects refer to by number, in that order, each with its
    /// [ABI](crate::object::abi).
    pub fn builtins(&self) -> impl Iterator<Item = (&'static str, u16)> {
        self.builtins.lines().map(|line| (&line[2..], u16::from(line.starts_with('1'))))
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
    Types,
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
    /// Within a slot.
    ElementOffset,
    /// Of [`map_flag`](crate::layout::map_flag).
    Flags,
}

const GO_1_26: Release = Release {
    minor: 26,
    module: {
        use ModuleField::*;
        const SECTION: crate::Shape = Block(2 * WORD);
        Record(&[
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
            (Types, SECTION),
            (ReadOnlyStart, Word),
            (FuncdataStart, Word),
            (TablesEnd, Word),
            (TextSections, Slice),
            (TypeLinks, Slice),
            (ItabLinks, Slice),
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
        ])
    },
    map_descriptor: {
        use MapField::*;
        Record(&[
            (Header, Block(Descriptor::BYTES)),
            (Key, Word),
            (Element, Word),
            (Group, Word),
            (Hasher, Word),
            (GroupSize, Word),
            (SlotSize, Word),
            (ElementOffset, Word),
            (Flags, U32),
        ])
    },
    builtins: include_str!("builtins-1.26.txt"),
};
