//! A piece while it is being put together.

use rustc_hash::FxHashMap;

use super::{Area, Function, HEADER_SIZE, Need, PART_ENDS, Piece, RELOC_SIZE, Reloc, TARGET_SIZE, own_flag};
use crate::Error;
use crate::format::{abi, flag, put_blob};
use crate::unit::Key;

pub(crate) struct Draft<'a> {
    pub key: Key,
    pub name: &'a [u8],
    pub kind: u8,
    pub flags: u32,
    pub area: Area,
    pub rank: u64,
    pub size: u32,
    pub align: u32,
    pub data: &'a [u8],
    /// It may share its place with another instance of the same generic code.
    pub is_foldable: bool,
    pub relocs: Vec<Reloc>,
    pub debug: Vec<u8>,
    first_debug_target: Option<usize>,
    targets: Vec<(Key, Need, &'a [u8])>,
    numbers: FxHashMap<Key, u32>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(key: Key, name: &'a [u8], kind: u8, data: &'a [u8]) -> Self {
        Self {
            key,
            name,
            kind,
            flags: 0,
            area: Area::Shared,
            rank: 0,
            size: data.len() as u32,
            align: 0,
            data,
            is_foldable: false,
            relocs: Vec::new(),
            debug: Vec::new(),
            first_debug_target: None,
            targets: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }

    pub(super) fn reserve(&mut self, relocs: usize) {
        self.relocs.reserve(relocs);
        self.targets.reserve(relocs);
        self.numbers.reserve(relocs);
    }

    /// The number of a target. `name` is asked for only when it is new.
    pub(crate) fn target(&mut self, key: Key, is_strong: bool, name: impl FnOnce() -> &'a [u8]) -> u32 {
        self.need(key, if is_strong { Need::Live } else { Need::Defined }, name)
    }

    /// As [`Self::target`], for one that nobody has to define.
    pub(super) fn mention(&mut self, key: Key) -> u32 {
        self.need(key, Need::Nothing, || &[])
    }

    fn need(&mut self, key: Key, need: Need, name: impl FnOnce() -> &'a [u8]) -> u32 {
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.targets.push((key, need, name()));
            self.targets.len() as u32 - 1
        });
        let known = &mut self.targets[number as usize].1;
        *known = need.max(*known);
        number
    }

    /// The targets from now on have no say in whether it is folded.
    pub(super) fn start_debug_targets(&mut self) {
        self.first_debug_target = Some(self.targets.len());
    }

    /// For all that is too small to pass the format's limit.
    pub(crate) fn finish_small(self) -> Piece {
        self.finish(None).expect("it has no content to speak of")
    }

    pub(super) fn finish(mut self, function: Option<&Function>) -> Result<Piece, Error> {
        if self.flags & u32::from(flag::REFLECT_METHOD) != 0 || self.relocs.iter().any(Reloc::is_notable) {
            self.flags |= own_flag::NOTABLE;
        }
        let mut tables = Vec::new();
        function.inspect(|function| function.write(&mut tables, |name| [name, &[]]));
        let names: usize = self.targets.iter().map(|target| target.2.len() + 2).sum();
        let lists = TARGET_SIZE * self.targets.len() + RELOC_SIZE * self.relocs.len() + names;
        let likeness = if self.is_foldable { Key::BYTES + 4 } else { 0 };
        let mut out = Vec::with_capacity(
            HEADER_SIZE + self.name.len() + self.data.len() + lists + likeness + tables.len() + self.debug.len(),
        );
        out.extend_from_slice(&self.key.bytes());
        out.extend_from_slice(&self.rank.to_le_bytes());
        out.extend_from_slice([self.size, self.align, self.flags].map(u32::to_le_bytes).as_flattened());
        out.extend_from_slice(&[self.kind, self.area as u8]);
        out.resize(HEADER_SIZE, 0);

        let mut end_at = PART_ENDS;
        let mut part = |write: &dyn Fn(&mut Vec<u8>)| {
            write(&mut out);
            let end = (out.len() as u32).to_le_bytes();
            out[end_at..end_at + 4].copy_from_slice(&end);
            end_at += 4;
        };
        part(&|out| out.extend_from_slice(self.name));
        part(&|out| out.extend_from_slice(self.data));
        part(&|out| {
            for &(key, need, _) in &self.targets {
                out.extend_from_slice(&key.bytes());
                out.push(need as u8);
            }
        });
        part(&|out| self.write_relocs(out));
        part(&|out| {
            for target in &self.targets {
                put_blob(out, target.2);
            }
        });
        part(&|out| {
            if self.is_foldable {
                out.extend(self.likeness(function).bytes());
                out.extend((self.first_debug_target.unwrap_or(self.targets.len()) as u32).to_le_bytes());
            }
        });
        part(&|out| out.extend_from_slice(&tables));
        part(&|out| out.extend_from_slice(&self.debug));
        if u32::try_from(out.len()).is_err() {
            return Err(Error::TooLarge(String::from_utf8_lossy(self.name).into_owned()));
        }
        Ok(Piece { key: self.key, bytes: out.into() })
    }

    fn write_relocs(&self, out: &mut Vec<u8>) {
        for reloc in &self.relocs {
            reloc.encode(out);
        }
    }

    fn likeness(&self, function: Option<&Function>) -> Key {
        let mut bytes = [self.kind.into(), self.size, self.align, self.flags].map(u32::to_le_bytes).concat();
        put_blob(&mut bytes, &without_arguments(self.name).concat());
        put_blob(&mut bytes, self.data);
        function.inspect(|function| function.write(&mut bytes, without_arguments));
        self.write_relocs(&mut bytes);
        Key::new(&bytes, abi::PRIVATE)
    }
}

/// What the runtime shows of a name: all but its first bracket, its last, and what stands between them.
fn without_arguments(name: &[u8]) -> [&[u8]; 2] {
    match (name.iter().position(|&byte| byte == b'['), name.iter().rposition(|&byte| byte == b']')) {
        (Some(open), Some(close)) => [&name[..open], &name[close..]],
        _ => [name, &[]],
    }
}
