//! A stretch of one debug section, and the fields in it that the linker fills.

use gimli::write::{EndianVec, Writer};
use gimli::{RunTimeEndian, SectionId};

use super::Abbreviation;
use crate::format::{put_blob, put_varint, take_blob, take_varint};
use crate::order::Order;

/// The sections that functions have a part in, in their order in the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Frames,
    Lines,
    Ranges,
    Locations,
    Entries,
}

impl Section {
    pub(crate) const ALL: [Self; 5] = [Self::Frames, Self::Lines, Self::Ranges, Self::Locations, Self::Entries];

    pub(crate) fn name(self) -> &'static str {
        use SectionId::*;
        [DebugFrame, DebugLine, DebugRngLists, DebugLocLists, DebugInfo][self as usize].name()
    }
}

/// What a field holds beside its addend. The comments start with what the operand is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FixupKind {
    /// None. The address of the function, or for a unit that of its run.
    Code,
    /// A target. Its address.
    Address,
    /// A target. Its offset among the descriptors, or zero if it is dead.
    Descriptor,
    /// A target. The offset of its description.
    Description,
    /// The same, right after the code of an abbreviation. If the target is dead, the next abbreviation is meant.
    Origin,
    /// A section. The offset of the same function's fragment there.
    Own,
    /// A section. The offset of the run's share of it.
    Share,
    /// The length of a location list. As `Own`, but the list is skipped where the function stands for several instances.
    GenericLocations,
    /// None. The offset of the abbreviations.
    Abbreviations,
    /// One of the function's files. Its number in the unit.
    File,
    /// A target. Its line.
    Line,
    /// Two targets, each plus one or else zero. The line of the second less that of the first.
    LineStep,
}

impl FixupKind {
    const ALL: [Self; 12] = {
        use FixupKind::*;
        [
            Code,
            Address,
            Descriptor,
            Description,
            Origin,
            Own,
            Share,
            GenericLocations,
            Abbreviations,
            File,
            Line,
            LineStep,
        ]
    };

    /// The last three are LEB128 numbers, padded to this size.
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Code | Self::Address | Self::Descriptor => 8,
            Self::File => 3,
            Self::LineStep => 5,
            _ => 4,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Fixup {
    pub offset: u32,
    pub kind: FixupKind,
    pub operands: [u32; 2],
    pub addend: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Fragment<'a> {
    pub bytes: &'a [u8],
    fixups: &'a [u8],
}

impl<'a> Fragment<'a> {
    /// From the front of what [`Out::store`] wrote.
    pub(crate) fn take(stored: &mut &'a [u8]) -> Option<Self> {
        Some(Self { bytes: take_blob(stored)?, fixups: take_blob(stored)? })
    }

    pub(crate) fn fixups(self) -> impl Iterator<Item = Fixup> {
        let (mut rest, mut offset) = (self.fixups, 0);
        std::iter::from_fn(move || {
            let kind = FixupKind::ALL[usize::from(*rest.split_off_first()?)];
            offset += take_varint(&mut rest)?;
            let first = take_varint(&mut rest)?;
            let second = if kind == FixupKind::LineStep { take_varint(&mut rest)? } else { 0 };
            Some(Fixup { offset, kind, operands: [first, second], addend: take_varint(&mut rest)? })
        })
    }
}

/// A fragment while it is being written.
pub(crate) struct Out {
    bytes: EndianVec<RunTimeEndian>,
    fixups: Vec<u8>,
    last_fixup: u32,
}

fn written(result: gimli::write::Result<()>) {
    result.expect("a vector takes any number that fits its field");
}

impl Out {
    pub(crate) fn new(order: Order) -> Self {
        let endian = if order == Order::Big { RunTimeEndian::Big } else { RunTimeEndian::Little };
        Self { bytes: EndianVec::new(endian), fixups: Vec::new(), last_fixup: 0 }
    }

    pub(crate) fn len(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub(crate) fn fragment(&self) -> Fragment<'_> {
        Fragment { bytes: self.bytes.slice(), fixups: &self.fixups }
    }

    pub(crate) fn store(&self, stored: &mut Vec<u8>) {
        put_blob(stored, self.bytes.slice());
        put_blob(stored, &self.fixups);
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        written(self.bytes.write(bytes));
        self
    }

    pub(super) fn byte(&mut self, byte: impl Into<u8>) -> &mut Self {
        self.bytes(&[byte.into()])
    }

    pub(super) fn entry(&mut self, abbreviation: Abbreviation) -> &mut Self {
        self.byte(abbreviation.code())
    }

    /// After an entry's last child.
    pub(super) fn end_children(&mut self) -> &mut Self {
        self.byte(0)
    }

    pub(super) fn number(&mut self, number: impl Into<u64>, size: u8) -> &mut Self {
        written(self.bytes.write_udata(number.into(), size));
        self
    }

    pub(super) fn unsigned(&mut self, number: impl Into<u64>) -> &mut Self {
        written(self.bytes.write_uleb128(number.into()));
        self
    }

    pub(super) fn signed(&mut self, number: i64) -> &mut Self {
        written(self.bytes.write_sleb128(number));
        self
    }

    /// A `//line` comment can put any byte in a name, and a zero would end it.
    pub(super) fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        for part in text.as_ref().split(|&byte| byte == 0) {
            self.bytes(part);
        }
        self.byte(0)
    }

    /// Has the four bytes at this offset count those after them, and `more` that are still to come.
    pub(super) fn set_length(&mut self, at: u32, more: u32) {
        let length = self.len() - at - 4 + more;
        written(self.bytes.write_u32_at(at as usize, length));
    }

    pub(super) fn fixup(&mut self, kind: FixupKind, operand: u32, addend: u32) -> &mut Self {
        self.fixup_with(kind, &[operand], addend)
    }

    pub(super) fn fixup_with(&mut self, kind: FixupKind, operands: &[u32], addend: u32) -> &mut Self {
        let offset = self.len();
        let distance = offset - std::mem::replace(&mut self.last_fixup, offset);
        self.fixups.push(kind as u8);
        for &number in [distance].iter().chain(operands).chain([&addend]) {
            put_varint(&mut self.fixups, number.into());
        }
        self.bytes(&[0; 8][..kind.size()])
    }
}
