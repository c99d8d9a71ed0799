//! What a function's piece holds for the runtime's tables.

use crate::format::{put_blob, put_varint, take_blob, take_varint};

/// A line, which counts from an anchor if there is one. That is an index among the piece's targets.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Position {
    pub anchor: Option<u32>,
    pub line: u32,
}

/// A file that the function has code from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place<'a> {
    File(&'a [u8]),
    Anchor(u32),
}

pub(crate) struct InlinedCall<'a> {
    pub name: &'a [u8],
    pub id: u8,
    /// An instruction that stands in the caller, on the call's line.
    pub caller_offset: u32,
    pub start: Position,
}

pub(crate) enum Funcdata<'a> {
    Absent,
    /// With the fields that hold the offset of a target in read-only data.
    Bytes {
        bytes: &'a [u8],
        align: u32,
        offsets: Vec<(u32, u32)>,
    },
    /// The content of a target, if anything defines it.
    Borrowed(u32),
    InlineTree(Vec<InlinedCall<'a>>),
}

#[derive(Default)]
pub(crate) struct Function<'a> {
    pub args_size: u32,
    /// Where the runtime resumes it after a recovered panic.
    pub resume: u32,
    /// Its `FuncID`, and in the next byte its flags.
    pub id_and_flags: u16,
    pub start: Position,
    /// By the numbers in `files`.
    pub places: Vec<Place<'a>>,
    pub frame_depth: &'a [u8],
    pub files: &'a [u8],
    /// The runtime's table itself, unless a place is an anchor. Then it has a [`Position`] and a length for each run.
    pub lines: &'a [u8],
    pub pcdata: Vec<&'a [u8]>,
    pub funcdata: Vec<Funcdata<'a>>,
}

fn put(out: &mut Vec<u8>, number: u32) {
    put_varint(out, number.into());
}

fn put_list<T>(out: &mut Vec<u8>, items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
    put(out, items.len() as u32);
    for item in items {
        write(out, item);
    }
}

fn take_list<'a, T>(bytes: &mut &'a [u8], read: impl Fn(&mut &'a [u8]) -> Option<T>) -> Option<Vec<T>> {
    let count = take_varint(bytes)?;
    let mut items = Vec::with_capacity(count as usize);
    for _ in 0..count {
        items.push(read(bytes)?);
    }
    Some(items)
}

impl<'a> Place<'a> {
    pub(crate) fn put_list(out: &mut Vec<u8>, places: &[Self]) {
        put_list(out, places, |out, place| match *place {
            Place::Anchor(target) => put(out, target + 1),
            Place::File(path) => {
                put(out, 0);
                put_blob(out, path);
            }
        });
    }

    pub(crate) fn take_list(bytes: &mut &'a [u8]) -> Option<Vec<Self>> {
        take_list(bytes, |bytes| match take_varint(bytes)?.checked_sub(1) {
            Some(target) => Some(Place::Anchor(target)),
            None => take_blob(bytes).map(Place::File),
        })
    }
}

impl Position {
    pub(super) fn write(self, out: &mut Vec<u8>) {
        put(out, self.anchor.map_or(0, |anchor| anchor + 1));
        put(out, self.line);
    }

    #[inline]
    pub(crate) fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { anchor: take_varint(bytes)?.checked_sub(1), line: take_varint(bytes)? })
    }
}

impl<'a> Function<'a> {
    pub(crate) fn has_anchors(&self) -> bool {
        self.places.iter().any(|place| matches!(place, Place::Anchor(_)))
    }

    /// `spell` gives the parts of each inlined function's name.
    pub(super) fn write(&self, out: &mut Vec<u8>, spell: fn(&[u8]) -> [&[u8]; 2]) {
        out.reserve(256 + self.lines.len());
        for number in [self.args_size, self.resume, self.id_and_flags.into()] {
            put(out, number);
        }
        self.start.write(out);
        Place::put_list(out, &self.places);
        for table in [self.frame_depth, self.files, self.lines] {
            put_blob(out, table);
        }
        put_list(out, &self.pcdata, |out, table| put_blob(out, table));
        put_list(out, &self.funcdata, |out, funcdata| funcdata.write(out, spell));
    }

    pub(super) fn read(mut bytes: &'a [u8]) -> Option<Self> {
        let bytes = &mut bytes;
        Some(Self {
            args_size: take_varint(bytes)?,
            resume: take_varint(bytes)?,
            id_and_flags: take_varint(bytes)? as u16,
            start: Position::take(bytes)?,
            places: Place::take_list(bytes)?,
            frame_depth: take_blob(bytes)?,
            files: take_blob(bytes)?,
            lines: take_blob(bytes)?,
            pcdata: take_list(bytes, take_blob)?,
            funcdata: take_list(bytes, Funcdata::take)?,
        })
    }
}

impl<'a> Funcdata<'a> {
    const ABSENT: u32 = 0;
    const BYTES: u32 = 1;
    const BORROWED: u32 = 2;
    const INLINE_TREE: u32 = 3;

    fn write(&self, out: &mut Vec<u8>, spell: fn(&[u8]) -> [&[u8]; 2]) {
        match self {
            Self::Absent => put(out, Self::ABSENT),
            Self::Bytes { bytes, align, offsets } => {
                put(out, Self::BYTES);
                put_blob(out, bytes);
                put(out, *align);
                put_list(out, offsets, |out, &(field, target)| {
                    put(out, field);
                    put(out, target);
                });
            }
            Self::Borrowed(target) => {
                put(out, Self::BORROWED);
                put(out, *target);
            }
            Self::InlineTree(calls) => {
                put(out, Self::INLINE_TREE);
                put_list(out, calls, |out, call| {
                    let [start, end] = spell(call.name);
                    put(out, (start.len() + end.len()) as u32);
                    out.extend_from_slice(start);
                    out.extend_from_slice(end);
                    put(out, call.id.into());
                    put(out, call.caller_offset);
                    call.start.write(out);
                });
            }
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(match take_varint(bytes)? {
            Self::BYTES => Self::Bytes {
                bytes: take_blob(bytes)?,
                align: take_varint(bytes)?,
                offsets: take_list(bytes, |bytes| Some((take_varint(bytes)?, take_varint(bytes)?)))?,
            },
            Self::BORROWED => Self::Borrowed(take_varint(bytes)?),
            Self::INLINE_TREE => Self::InlineTree(take_list(bytes, |bytes| {
                Some(InlinedCall {
                    name: take_blob(bytes)?,
                    id: take_varint(bytes)? as u8,
                    caller_offset: take_varint(bytes)?,
                    start: Position::take(bytes)?,
                })
            })?),
            _ => Self::Absent,
        })
    }
}

/// Puts `item` at `index`, which may lie past the end.
pub(super) fn set_at<T>(items: &mut Vec<T>, index: usize, item: T, filler: impl FnMut() -> T) {
    items.resize_with(items.len().max(index + 1), filler);
    items[index] = item;
}
