//! Turns the compiler's code and data into pieces.

use std::hash::Hash;

use ingot_abi::layout::tables::{INLINE_FUNCDATA, INLINE_PCDATA};
use ingot_abi::names::linker;
use ingot_abi::{Release, Runtime};
use ingot_ssa::debug::DESCRIPTION_PREFIX;
use ingot_ssa::{Abi, Data, FuncFlags, Pos, Symbol, SymbolKind};
use ingot_targets::{Code, JumpTable, StackObject};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::function::{InlinedCall, set_at};
use super::{
    Area, CALL_ON_SYSTEM_STACK, Draft, Funcdata, Function, Piece, Place, Position, Reloc, TYPE_OF_VARIABLE, own_flag,
    own_kind,
};
use crate::arch::Arch;
use crate::dwarf::Debugging;
use crate::format::{self, abi, flag, kind, put_varint, reloc};
use crate::tables::{self, InlineTree};
use crate::unit::{self, Key};
use crate::{Error, data};

/// What all pieces of one program agree in: the target, and the release of Go.
#[derive(Clone)]
pub struct Platform {
    pub(crate) arch: Arch,
    pub(crate) release: &'static Release,
    pub(crate) header: String,
    has_one_abi: bool,
}

/// Who defines a symbol, which decides where it stands.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Home<'a> {
    /// Those of one file stand together.
    Package { path: &'a str, file: &'a str },
    /// Any package that needs it.
    Shared,
    /// The same, for what belongs to an instance of generic code. Equal ones are folded into one.
    Instance,
}

/// Where a position is in the source.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Line<'a> {
    /// A file and a line.
    Fixed(&'a str, u32),
    /// So many lines below an [anchor](Piece::anchor).
    Below(Key, u32),
}

/// Where one function's positions are in the source, as the runtime should report them.
pub trait Lines {
    fn line(&self, pos: Pos) -> Line<'_>;
    /// Where the function of a [`Pos::frame`] starts.
    fn start(&self, frame: u32) -> Line<'_>;
    /// The name to report.
    fn name(&self, function: Symbol) -> &'static str;
    /// Whether it should stand among the functions that run most.
    fn is_hot(&self) -> bool {
        false
    }

    /// Only if the function is to have debug information.
    fn debugging(&self) -> Option<&Debugging> {
        None
    }
}

impl Key {
    /// For an anchor. `declaration` must hash by content.
    pub fn of_anchor(declaration: &impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        declaration.hash(&mut hasher);
        Self::from_digest(hasher.digest128())
    }
}

impl Piece {
    /// Says where a declaration starts.
    pub fn anchor(key: Key, file: &str, line: u32) -> Self {
        let mut draft = Draft::new(key, file.as_bytes(), own_kind::ANCHOR, &[]);
        draft.size = line;
        draft.finish_small()
    }

    pub fn is_anchor(&self, key: Key, file: &str, line: u32) -> bool {
        (self.key, self.size(), self.name()) == (key, line, file.as_bytes())
    }
}

impl Home<'_> {
    /// Data is ranked by its alignment first, so that little room is lost between pieces.
    pub(super) fn settle(self, draft: &mut Draft) {
        let class = if draft.kind == kind::TEXT { 0 } else { u64::from(draft.align.clamp(1, 8).ilog2()) };
        let digest = |bytes: &[u8], bits: u32| xxh3_64(bytes) >> (64 - bits);
        // A function's closures, and a generic function's instances, stay beside it.
        let stem = draft.name.split(|&byte| byte == b'[').next().unwrap_or_default();
        let stem = memchr::memmem::find(stem, b".func").map_or(stem, |end| &stem[..end]);
        let place = match self {
            Home::Package { path, file } => {
                draft.area = if is_sealed(path) { Area::Sealed } else { Area::Packages };
                digest(path.as_bytes(), 22) << 40 | digest(file.as_bytes(), 16) << 24 | digest(stem, 24)
            }
            Home::Instance => digest(stem, 62),
            Home::Shared => draft.key.number() >> 2,
        };
        draft.rank = class << 62 | place;
        draft.is_foldable = matches!(self, Home::Instance);
    }
}

/// The two other variables that `go tool cover` adds have names that end in a letter.
fn holds_counters(data: &Data) -> bool {
    let name = data.symbol.name().rsplit('.').next().unwrap_or_default();
    name.starts_with(linker::COVER_PREFIX) && name.ends_with(|last: char| last.is_ascii_digit())
}

/// Whether the package is part of Go's cryptographic module.
pub(super) fn is_sealed(path: &str) -> bool {
    path.strip_prefix("crypto/internal/fips140").is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the linker may have to ask for a symbol by its name. It is asked once for each target, in their order.
pub(super) type IsNamed<'a> = &'a dyn Fn(Symbol, Key) -> bool;

impl Platform {
    /// `header` is that of any archive that gc built for the target.
    pub fn of(header: &str) -> Result<Self, Error> {
        let release = format::release_of(header);
        let arch = Arch::of(header)?.for_release(release);
        Ok(Self { arch, release, header: header.to_owned(), has_one_abi: unit::has_one_abi(header) })
    }

    /// For a program that has no archive of gc's. `version` is such as `go1.26.3`.
    pub fn without_gc(arch: &str, version: &str, has_two_abis: bool) -> Result<Self, Error> {
        Self::of(&unit::header(arch, version, has_two_abis))
    }

    /// With the race detector, the runtime leaves twice the room for functions without a stack check.
    pub fn with_races(mut self) -> Self {
        self.arch.no_split_limit += ingot_abi::layout::Goroutine::NO_SPLIT_BYTES;
        self
    }

    pub fn key(&self, symbol: Symbol) -> Key {
        let is_internal = symbol.kind() == SymbolKind::Func(Abi::Internal);
        self.key_of(symbol.name(), if is_internal { abi::INTERNAL } else { abi::STACK })
    }

    pub(crate) fn key_of(&self, name: &str, abi: u16) -> Key {
        Key::new(name.as_bytes(), if self.has_one_abi { abi::STACK } else { abi })
    }

    /// Such as `go1.26.3`.
    pub(crate) fn version(&self) -> &str {
        self.header.split(' ').nth(4).unwrap_or_default()
    }

    pub(crate) fn has_twins(&self) -> bool {
        !self.has_one_abi
    }

    /// Where the runtime resumes a function after a recovered panic: at its first call of `deferreturn`.
    pub(super) fn resume(&self, mut calls: impl Iterator<Item = (u16, u32, Key)>) -> u32 {
        let deferreturn = self.key_of(Runtime::DeferReturn.name(), abi::INTERNAL);
        let first = calls.find(|&(kind, _, target)| target == deferreturn && self.arch.calls.contains(&kind));
        first.map_or(0, |(_, offset, _)| offset.saturating_sub(self.arch.call_operand))
    }

    pub(super) fn refer(&self, draft: &mut Draft, symbol: Symbol, is_strong: bool, is_named: IsNamed) -> u32 {
        let key = self.key(symbol);
        draft.target(key, is_strong, || if is_named(symbol, key) { symbol.name().as_bytes() } else { &[] })
    }

    /// For a symbol that carries its content.
    pub fn constant(&self, symbol: Symbol, content: &[u8]) -> Result<Piece, Error> {
        if symbol.name().starts_with(DESCRIPTION_PREFIX) {
            return self.description(symbol, None, Home::Shared, &|_, _| false);
        }
        constant(self.key(symbol), content, data::constant_alignment(content))
    }

    pub fn data(&self, data: &Data, home: Home, is_named: IsNamed) -> Result<Piece, Error> {
        self.described_data(data, None, home, is_named)
    }

    /// The data keeps its `description` alive.
    pub fn described_data(
        &self,
        data: &Data,
        description: Option<Symbol>,
        home: Home,
        is_named: IsNamed,
    ) -> Result<Piece, Error> {
        let (name, bytes) = (data.symbol.name().as_bytes(), data::bytes(data)?);
        let mut draft = Draft::new(self.key(data.symbol), name, data::kind(data), &bytes);
        (draft.size, draft.align) = (data.size as u32, data::alignment(data));
        draft.flags = u32::from(data::flags(data)) | if unit::is_hidden(name) { 0 } else { own_flag::LISTED };
        draft.flags |= if holds_counters(data) { own_flag::COUNTERS } else { 0 };
        draft.reserve(data.relocs.len());
        // The collector's masks are made from the descriptor.
        if let Some(go_type) = data.go_type {
            let target = Some(self.refer(&mut draft, go_type, true, is_named));
            draft.relocs.push(Reloc { offset: 0, size: 0, kind: TYPE_OF_VARIABLE, is_weak: false, addend: 0, target });
        }
        for from in &data.relocs {
            let (kind, size) = data::reloc_kind(from.kind);
            let (kind, is_weak) = (kind & !reloc::WEAK, kind & reloc::WEAK != 0);
            let reloc = Reloc { offset: from.offset as u32, size, kind, is_weak, addend: from.addend, target: None };
            let target = Some(self.refer(&mut draft, from.target, reloc.is_strong(), is_named));
            draft.relocs.push(Reloc { target, ..reloc });
        }
        draft.start_debug_targets();
        description.inspect(|&description| _ = self.refer(&mut draft, description, true, is_named));
        home.settle(&mut draft);
        draft.finish(None)
    }

    /// The function's own piece, and then those of its jump tables and of the masks of its frame.
    pub fn function(&self, code: &Code, lines: &dyn Lines, home: Home, is_named: IsNamed) -> Result<Vec<Piece>, Error> {
        let key = self.key(code.symbol);
        let mut draft = Draft::new(key, lines.name(code.symbol).as_bytes(), kind::TEXT, &code.bytes);
        draft.align = code.align;
        let has_twin = self.has_twins() && code.flags.contains(FuncFlags::ABI_WRAPPER);
        let has_twin = has_twin && code.symbol.kind() == SymbolKind::Func(Abi::Stack);
        draft.flags = u32::from(tables::flags(code)) | own_flag::LISTED | if has_twin { own_flag::HAS_TWIN } else { 0 };
        draft.flags |= barrier_flags(code, home);
        home.settle(&mut draft);
        if lines.is_hot() && draft.area != Area::Sealed {
            draft.area = Area::Hot;
        }
        let mut pieces = Vec::new();
        for (number, table) in code.jump_tables.iter().enumerate() {
            pieces.push(jump_table(table, key, number, home)?);
        }
        let resume = self.add_relocs(&mut draft, code, is_named);

        let mut masks = Vec::new();
        let objects = tables::stack_objects(&code.stack_objects, self.arch.order);
        for (field, StackObject { layout, .. }) in tables::mask_fields().zip(&code.stack_objects) {
            let words = tables::frame_mask(layout);
            let mask = constant(Key::new(&words, MASKS), &words, 8)?;
            masks.push((field, draft.target(mask.key, true, || &[])));
            pieces.extend((!pieces.contains(&mask)).then_some(mask));
        }
        let mut funcdata: Vec<Funcdata> = (tables::funcdata(code, &objects).iter())
            .map(|&(bytes, align)| match bytes {
                [] => Funcdata::Absent,
                _ => Funcdata::Bytes { bytes, align, offsets: Vec::new() },
            })
            .collect();
        if let Some(Funcdata::Bytes { offsets, .. }) = funcdata.get_mut(tables::STACK_OBJECTS) {
            *offsets = masks;
        }
        while funcdata.pop_if(|last| matches!(last, Funcdata::Absent)).is_some() {}

        let encode = |table: &[(u32, i32)]| {
            let mut bytes = Vec::new();
            tables::encode_pc_table(table, code.bytes.len() as u32, self.arch.pc_quantum, &mut bytes);
            bytes
        };
        let mut pcdata: Vec<Vec<u8>> = tables::pcdata(code).into_iter().map(encode).collect();
        let tree = InlineTree::of(code);
        if !tree.calls.is_empty() {
            let call = |&(frame, caller_offset): &(u32, u32)| {
                let inlined = &code.inlined[frame as usize - 1];
                let (name, id) =
                    (lines.name(inlined.callee).as_bytes(), tables::func_id(inlined.callee, inlined.flags));
                InlinedCall { name, id, caller_offset, start: position(&mut draft, lines.start(frame)) }
            };
            let calls = tree.calls.iter().map(call).collect();
            set_at(&mut funcdata, INLINE_FUNCDATA, Funcdata::InlineTree(calls), || Funcdata::Absent);
            set_at(&mut pcdata, INLINE_PCDATA, encode(&tree.table(code)), Vec::new);
        }
        let (places, files, line_runs) = self.places(&mut draft, code, lines);
        let function = Function {
            args_size: code.frame.args_size,
            resume,
            id_and_flags: tables::func_id(code.symbol, code.flags).into(),
            start: position(&mut draft, lines.start(0)),
            places,
            frame_depth: &encode(&code.tables.frame_depth),
            files: &encode(&files),
            lines: &line_runs,
            pcdata: pcdata.iter().map(Vec::as_slice).collect(),
            funcdata,
        };
        self.describe(&mut draft, code, lines, is_named);
        pieces.insert(0, draft.finish(Some(&function))?);
        Ok(pieces)
    }

    /// Gives where the function resumes.
    fn add_relocs(&self, draft: &mut Draft, code: &Code, is_named: IsNamed) -> u32 {
        draft.reserve(code.markers.len() + code.relocs.len());
        for (kind, symbol, addend) in code.markers.iter().filter_map(tables::marker_reloc) {
            let reloc = Reloc { offset: 0, size: 0, kind, is_weak: false, addend, target: None };
            let target = Some(self.refer(draft, symbol, reloc.is_strong(), is_named));
            draft.relocs.push(Reloc { target, ..reloc });
        }
        for from in &code.relocs {
            let target = from.target.map(|to| match code.jump_tables.iter().position(|table| table.symbol == to) {
                Some(number) => draft.target(draft.key.child(number), true, || &[]),
                None => self.refer(draft, to, true, is_named),
            });
            let kind = tables::reloc_kind(from.kind);
            let (offset, size, addend) = (from.offset, from.size, from.addend);
            draft.relocs.push(Reloc { offset, size, kind, is_weak: false, addend, target });
        }
        let on_system_stack = code.barrier_facts.on_system_stack.iter().map(|&callee| {
            let target = Some(draft.target(self.key(callee), false, || &[]));
            Reloc { offset: 0, size: 0, kind: CALL_ON_SYSTEM_STACK, is_weak: false, addend: 0, target }
        });
        let on_system_stack: Vec<Reloc> = on_system_stack.collect();
        draft.relocs.splice(..0, on_system_stack);
        let may_resume = |to: &Symbol| to.name() == Runtime::DeferReturn.name();
        self.resume(code.relocs.iter().filter_map(|from| {
            Some((tables::reloc_kind(from.kind), from.offset, self.key(from.target.filter(may_resume)?)))
        }))
    }

    /// The function's files, the table of their numbers, and its lines.
    fn places<'a>(
        &self,
        draft: &mut Draft,
        code: &Code,
        lines: &'a dyn Lines,
    ) -> (Vec<Place<'a>>, Vec<(u32, i32)>, Vec<u8>) {
        let (mut places, mut files) = (Vec::new(), Vec::new());
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut runs: Vec<(u32, Position)> = Vec::with_capacity(code.bytes.len() / 8);
        let mut last_place = None;
        for (offset, pos) in code.positions() {
            let line = lines.line(pos);
            let position = position(draft, line);
            let place = match (line, position.anchor) {
                (Line::Fixed(path, _), _) => Place::File(path.as_bytes()),
                (Line::Below(..), anchor) => Place::Anchor(anchor.unwrap_or_default()),
            };
            if last_place.replace(place) != Some(place) {
                let number = *numbers.entry(place).or_insert_with(|| {
                    places.push(place);
                    places.len() - 1
                });
                files.push((offset, number as i32));
            }
            runs.extend(runs.last().is_none_or(|last| last.1 != position).then_some((offset, position)));
        }
        let (mut bytes, size, quantum) = (Vec::new(), code.bytes.len() as u32, self.arch.pc_quantum);
        if runs.iter().all(|run| run.1.anchor.is_none()) {
            let table: Vec<_> = runs.iter().map(|&(offset, position)| (offset, position.line as i32)).collect();
            tables::encode_pc_table(&table, size, quantum, &mut bytes);
        } else {
            let ends = runs.iter().skip(1).map(|run| run.0).chain([size]);
            for (&(start, position), end) in runs.iter().zip(ends) {
                position.write(&mut bytes);
                put_varint(&mut bytes, (end - start).into());
            }
        }
        (places, files, bytes)
    }
}

/// A ban on barriers ends where a call leaves package `runtime`, as it does with gc.
fn barrier_flags(code: &Code, home: Home) -> u32 {
    let is_in_package = || match home {
        Home::Package { path, .. } => path == ingot_abi::runtime::PACKAGE,
        _ => code.symbol.name().starts_with(ingot_abi::names::RUNTIME),
    };
    let flags = [
        (code.flags.contains(FuncFlags::RUNTIME) && is_in_package(), own_flag::RUNTIME),
        (code.barrier_facts.first.is_some(), own_flag::HAS_BARRIER),
        (code.flags.contains(FuncFlags::NO_BARRIER_BELOW), own_flag::NO_BARRIER_BELOW),
        (code.flags.contains(FuncFlags::ALLOWS_BARRIERS), own_flag::ALLOWS_BARRIERS),
    ];
    flags.iter().filter(|choice| choice.0).fold(0, |all, choice| all | choice.1)
}

/// Keeps the keys of frames' masks apart from those of names and of gc's hashes.
const MASKS: u16 = abi::PRIVATE - 1;

fn position(draft: &mut Draft, line: Line) -> Position {
    match line {
        Line::Fixed(_, line) => Position { anchor: None, line },
        Line::Below(anchor, line) => Position { anchor: Some(draft.target(anchor, true, || &[])), line },
    }
}

fn constant(key: Key, content: &[u8], align: u32) -> Result<Piece, Error> {
    let mut draft = Draft::new(key, &[], kind::READ_ONLY, content);
    (draft.flags, draft.align) = (flag::DUPLICATE_OK.into(), align);
    Home::Shared.settle(&mut draft);
    draft.finish(None)
}

fn jump_table(table: &JumpTable, function: Key, number: usize, home: Home) -> Result<Piece, Error> {
    let mut draft = Draft::new(function.child(number), &[], kind::READ_ONLY, &[]);
    (draft.flags, draft.size, draft.align) = (flag::DUPLICATE_OK.into(), 8 * table.targets.len() as u32, 8);
    let target = Some(draft.target(function, true, || &[]));
    let entry = |(offset, &to): (u32, &u32)| Reloc {
        offset,
        size: 8,
        kind: reloc::ADDR,
        is_weak: false,
        addend: to.into(),
        target,
    };
    draft.relocs = (0..).step_by(8).zip(&table.targets).map(entry).collect();
    home.settle(&mut draft);
    draft.finish(None)
}
