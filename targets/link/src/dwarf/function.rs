//! All that one function adds to the debug sections, and the form in which its piece holds that.

use gimli::constants::*;
use ingot_abi::object::function_flag;
use ingot_ssa::debug::{Outline, Role, Variable};
use ingot_ssa::{Abi, FuncFlags, Pos, Symbol, SymbolKind};
use ingot_targets::Code;
use ingot_targets::debug::Facts;

use super::lines::{self, Row, SourceLine};
use super::locations::{self, Whereabouts};
use super::registers::Registers;
use super::scopes::{self, Node};
use super::{Abbreviation, FixupKind, Fragment, Out, Section, frames, inlined_function};
use crate::arch::Arch;
use crate::format::{WRAPPER_ID, put_blob, put_varint, take_blob, take_varint};
use crate::piece::{Line, Lines, Piece, Place, Position};
use crate::tables::decode_pc_table;
use crate::unit::Key;

/// What the front end knows of a function that is to be described.
#[derive(Default)]
#[non_exhaustive]
pub struct Debugging {
    /// The path and the name. Both are empty for generated code.
    pub package: [&'static str; 2],
    pub no_optimizing: bool,
    pub no_inlining: bool,
    /// By [`Pos::frame`].
    pub outlines: Vec<Outline>,
}

/// What the functions of one unit agree in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) struct Package<'a> {
    pub path: &'a [u8],
    pub name: &'a [u8],
    pub no_optimizing: bool,
    pub no_inlining: bool,
}

pub(crate) struct Described<'a> {
    pub package: Package<'a>,
    pub files: Vec<Place<'a>>,
    pub fragments: [Fragment<'a>; Section::ALL.len()],
}

impl<'a> Described<'a> {
    pub(crate) fn read(mut stored: &'a [u8]) -> Option<Self> {
        let rest = &mut stored;
        let (path, name, flags) = (take_blob(rest)?, take_blob(rest)?, take_varint(rest)?);
        let package = Package { path, name, no_optimizing: flags & 1 != 0, no_inlining: flags & 2 != 0 };
        let files = Place::take_list(rest)?;
        Some(Self { package, files, fragments: Section::ALL.map(|_| Fragment::take(rest).unwrap_or_default()) })
    }
}

/// The fragments of a function, while they are being written.
struct Parts<'a> {
    files: Vec<Place<'a>>,
    outs: [Out; Section::ALL.len()],
}

impl Parts<'_> {
    fn new(arch: &Arch) -> Self {
        Self { files: Vec::new(), outs: Section::ALL.map(|_| Out::new(arch.order)) }
    }

    fn out(&mut self, section: Section) -> &mut Out {
        &mut self.outs[section as usize]
    }

    /// `origin` is the target that its inlined calls would refer to. Unless it is bare, its children are to follow.
    fn function(
        &mut self,
        name: &[u8],
        size: u32,
        start: SourceLine,
        [is_wrapper, is_bare]: [bool; 2],
        origin: Option<u32>,
    ) {
        let [with_origin, without] = match (is_wrapper, is_bare) {
            (false, false) => [Abbreviation::FunctionWithOrigin, Abbreviation::Function],
            (false, true) => [Abbreviation::BareFunctionWithOrigin, Abbreviation::BareFunction],
            (true, false) => [Abbreviation::WrapperWithOrigin, Abbreviation::Wrapper],
            (true, true) => [Abbreviation::BareWrapperWithOrigin, Abbreviation::BareWrapper],
        };
        let out = self.out(Section::Entries);
        match origin {
            Some(origin) => out.entry(with_origin).fixup(FixupKind::Origin, origin, 0),
            None => out.entry(without).number(0_u8, 4),
        };
        out.string(name).fixup(FixupKind::Code, 0, 0).unsigned(size).bytes(&[1, DW_OP_call_frame_cfa.0]);
        write_line(out.fixup(FixupKind::File, start.file, 0), start.position);
    }

    fn store(&self, package: Package) -> Vec<u8> {
        let mut stored = Vec::new();
        put_blob(&mut stored, package.path);
        put_blob(&mut stored, package.name);
        put_varint(&mut stored, u64::from(package.no_optimizing) | u64::from(package.no_inlining) << 1);
        Place::put_list(&mut stored, &self.files);
        self.outs.iter().for_each(|out| out.store(&mut stored));
        stored
    }
}

fn write_line(out: &mut Out, Position { anchor, line }: Position) -> &mut Out {
    match anchor {
        Some(anchor) => out.fixup(FixupKind::Line, anchor, line),
        None => out.unsigned(line),
    }
}

/// Assembly and gc's code have no variables. Their lines and frames are those of the runtime's tables.
pub(crate) fn describe_foreign(piece: &Piece, arch: &Arch) -> Vec<u8> {
    let (function, size, mut parts) = (piece.function(), piece.size().max(1), Parts::new(arch));
    let changes = |table| {
        let mut start = 0;
        let runs = decode_pc_table(table, arch.pc_quantum)
            .map(move |(value, end)| (std::mem::replace(&mut start, end), value));
        runs.filter(|run| run.0 < size).collect::<Vec<_>>()
    };
    let (files, lines) = (changes(function.files), changes(function.lines));
    let value_at = |table: &[(u32, i32)], offset| {
        table[..table.partition_point(|it| it.0 <= offset)].last().map_or(0, |it| it.1.max(0) as u32)
    };
    let mut offsets: Vec<u32> = files.iter().chain(&lines).map(|change| change.0).chain([0]).collect();
    offsets.sort_unstable();
    offsets.dedup();
    let row = |&offset: &u32| {
        let position = Position { anchor: None, line: value_at(&lines, offset) };
        Row {
            offset,
            line: SourceLine { file: value_at(&files, offset), position },
            is_statement: true,
            ends_prologue: false,
        }
    };
    let rows: Vec<Row> = offsets.iter().map(row).collect();
    parts.files = if function.places.is_empty() { vec![Place::File(b"?")] } else { function.places.clone() };
    lines::write(parts.out(Section::Lines), &rows, size);
    let [id, flags] = function.id_and_flags.to_le_bytes();
    let is_top = flags & function_flag::TOP_FRAME != 0;
    frames::write(parts.out(Section::Frames), arch, size, changes(function.frame_depth).into_iter(), is_top);
    parts.function(piece.name(), size, rows[0].line, [id == WRAPPER_ID, true], None);
    parts.store(Package::default())
}

/// A target of the function's piece.
pub(crate) enum Target {
    Anchor(Key),
    Needed(Symbol),
    IfLive(Symbol),
}

pub(crate) fn describe_compiled(
    code: &Code,
    facts: &Facts,
    debugging: &Debugging,
    lines: &dyn Lines,
    arch: &Arch,
    number: &mut dyn FnMut(Target) -> u32,
) -> Vec<u8> {
    let (size, name, outlines) = (code.bytes.len() as u32, lines.name(code.symbol), &debugging.outlines[..]);
    let tree = &scopes::tree(code, facts.code_end, outlines);
    let (parts, registers) = (Parts::new(arch), Registers::of(arch));
    let mut writer = Writer { code, facts, outlines, tree, lines, number, parts, registers, hidden_calls: Vec::new() };
    let rows = lines::rows(code, facts, &mut |pos| writer.line(pos));
    lines::write(writer.parts.out(Section::Lines), &rows, size);
    frames::write(writer.parts.out(Section::Frames), arch, size, code.tables.frame_depth.iter().copied(), false);

    // Its callees come first: a target that is new is the only kind that the linker is told the name of.
    let callees = tree.iter().filter(|node| matches!(node.name, (1.., None)));
    callees.for_each(|node| _ = writer.origin(node.name.0));
    let is_the_one = name == code.symbol.name() && code.symbol.kind() == SymbolKind::Func(Abi::Internal);
    let origin = is_the_one.then(|| (writer.number)(Target::IfLive(inlined_function(name))));
    let (start, is_wrapper) =
        (writer.line(code.pos), code.flags.intersects(FuncFlags::WRAPPER | FuncFlags::ABI_WRAPPER));
    let is_bare = writer.is_bare(&tree[0]);
    writer.parts.function(name.as_bytes(), size, start, [is_wrapper, is_bare], origin);
    writer.children(&tree[0], false);
    // delve looks for inlined calls in no block, so each gets an empty twin outside.
    for call in std::mem::take(&mut writer.hidden_calls) {
        writer
            .parts
            .out(Section::Entries)
            .entry(Abbreviation::BareCall)
            .fixup(FixupKind::Code, 0, call.ranges[0].start)
            .byte(0);
        writer.call_site(call.name.0);
    }
    if !is_bare {
        writer.parts.out(Section::Entries).end_children();
    }
    let Debugging { package: [path, name], no_optimizing, no_inlining, .. } = *debugging;
    writer.parts.store(Package { path: path.as_bytes(), name: name.as_bytes(), no_optimizing, no_inlining })
}

struct Writer<'a> {
    code: &'a Code,
    facts: &'a Facts,
    outlines: &'a [Outline],
    tree: &'a [Node],
    lines: &'a dyn Lines,
    number: &'a mut dyn FnMut(Target) -> u32,
    parts: Parts<'a>,
    registers: Registers,
    /// The inlined calls that stand in a block.
    hidden_calls: Vec<&'a Node>,
}

impl<'a> Writer<'a> {
    fn line(&mut self, pos: Pos) -> SourceLine {
        let (place, position) = match self.lines.line(pos) {
            Line::Fixed(path, line) => (Place::File(path.as_bytes()), Position { anchor: None, line }),
            Line::Below(anchor, line) => {
                let anchor = (self.number)(Target::Anchor(anchor));
                (Place::Anchor(anchor), Position { anchor: Some(anchor), line })
            }
        };
        let files = &mut self.parts.files;
        let file = files.iter().position(|&known| known == place).unwrap_or_else(|| {
            files.push(place);
            files.len() - 1
        });
        SourceLine { file: file as u32, position }
    }

    fn origin(&mut self, frame: u32) -> u32 {
        let name = self.lines.name(self.code.inlined[frame as usize - 1].callee);
        (self.number)(Target::Needed(inlined_function(name)))
    }

    fn call_site(&mut self, frame: u32) {
        let (origin, call) = (self.origin(frame), self.line(self.code.inlined[frame as usize - 1].call));
        let out = self.parts.out(Section::Entries);
        write_line(out.fixup(FixupKind::Description, origin, 0).fixup(FixupKind::File, call.file, 0), call.position);
    }

    fn variables(&self, Node { name: (frame, scope), .. }: &'a Node) -> impl Iterator<Item = &'a Variable> + use<'a> {
        let is_shown = move |variable: &Variable| *frame == 0 || !variable.name.starts_with('~');
        self.outlines[*frame as usize].variables.iter().filter(move |it| it.scope == *scope && is_shown(it))
    }

    fn is_bare(&self, node: &'a Node) -> bool {
        node.children.is_empty() && self.variables(node).next().is_none()
    }

    fn children(&mut self, node: &'a Node, is_in_block: bool) {
        self.variables(node).for_each(|variable| self.variable(node.name.0, variable));
        for child in node.children.iter().map(|&child| &self.tree[child]) {
            let (is_block, is_bare) = (child.name.1.is_some(), self.is_bare(child));
            let [whole, scattered] = match (is_block, is_bare) {
                (true, _) => [Abbreviation::Block, Abbreviation::BlockWithRanges],
                (false, true) => [Abbreviation::BareCall, Abbreviation::BareCallWithRanges],
                (false, false) => [Abbreviation::Call, Abbreviation::CallWithRanges],
            };
            if let [only] = &child.ranges[..] {
                let out = self.parts.out(Section::Entries).entry(whole);
                out.fixup(FixupKind::Code, 0, only.start).unsigned(only.end - only.start);
            } else {
                let list = self.ranges(child);
                self.parts.out(Section::Entries).entry(scattered).fixup(FixupKind::Own, Section::Ranges as u32, list);
            }
            if !is_block {
                self.call_site(child.name.0);
                self.hidden_calls.extend(is_in_block.then_some(child));
            }
            if is_block || !is_bare {
                self.children(child, is_in_block || is_block);
                self.parts.out(Section::Entries).end_children();
            }
        }
    }

    /// Gives the offset of the list.
    fn ranges(&mut self, node: &Node) -> u32 {
        let out = self.parts.out(Section::Ranges);
        let start = out.len();
        out.byte(DW_RLE_base_address.0).fixup(FixupKind::Code, 0, 0);
        for range in &node.ranges {
            out.byte(DW_RLE_offset_pair.0).unsigned(range.start).unsigned(range.end);
        }
        out.byte(DW_RLE_end_of_list.0);
        start
    }

    fn variable(&mut self, frame: u32, variable: &Variable) {
        let whereabouts = locations::find(self.facts, frame, variable, self.registers);
        let captured = self.facts.captured.iter().find(|it| frame == 0 && it.0 == variable.subject);
        let [fixed, moving] = match (variable.role, captured) {
            (Role::Local, None) => [Abbreviation::Local, Abbreviation::MovingLocal],
            (Role::Local, Some(_)) => [Abbreviation::Captured, Abbreviation::MovingCaptured],
            _ => [Abbreviation::Parameter, Abbreviation::MovingParameter],
        };
        let (line, ty) = (self.line(Pos { node: variable.node, frame }), (self.number)(Target::Needed(variable.ty)));
        let [.., lists, out] = &mut self.parts.outs;
        out.entry(if matches!(whereabouts, Whereabouts::Fixed(_)) { fixed } else { moving }).string(&variable.name);
        write_line(out, line.position).fixup(FixupKind::Description, ty, 0);
        match (variable.role, captured) {
            (Role::Local, None) => {}
            (Role::Local, Some(&(_, offset))) => _ = out.unsigned(offset),
            // When delve calls a function, it takes all the results under that for the function's own.
            (role, _) => _ = out.byte(frame == 0 && matches!(role, Role::Result(_))),
        }
        match whereabouts {
            Whereabouts::Fixed(expression) => out.unsigned(expression.len() as u64).bytes(&expression),
            Whereabouts::Moving(list) => match locations::write_list(lists, &list) {
                (start, length) if variable.is_generic => out.fixup(FixupKind::GenericLocations, length, start),
                (start, _) => out.fixup(FixupKind::Own, Section::Locations as u32, start),
            },
        };
    }
}
