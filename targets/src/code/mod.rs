//! A compiled function: its bytes, and all that a listing, an object file and the runtime need with them.
//!
//! Holds no lines, only [`Pos`], so it stays equal when the source around it moves.

pub mod debug;
mod listing;

use std::ops::Range;

use ingot_ssa::{Abi, FuncFlags, InlineFrame, Intern, Layout, Marker, Pos, Symbol, SymbolKind};

pub(crate) use listing::Listing;

use crate::select::BarrierFacts;
use crate::{Frame, Inst, Operand, Target};

/// Go's relocation kinds, by the names of `cmd/internal/objabi`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RelocKind {
    /// `R_CALL`.
    Call,
    /// `R_CALLIND`: marks an indirect call. No bytes and no target.
    CallIndirect,
    /// `R_PCREL`.
    PcRelative,
    /// `R_TLS_LE`: the offset of `g` in thread-local storage. No target.
    ThreadLocal,
    /// A kind that belongs to one architecture, by its number.
    Machine(u16),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Reloc {
    pub offset: u32,
    pub size: u8,
    pub kind: RelocKind,
    pub target: Option<Symbol>,
    pub addend: i64,
}

/// Pairs of an offset and the value from there on, starting at offset 0. Empty if the value is -1 throughout.
pub type PcTable = Vec<(u32, i32)>;

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct PcTables {
    /// `pcsp`. Never empty.
    pub frame_depth: PcTable,
    /// Pcdata 0.
    pub unsafe_points: PcTable,
    /// Pcdata 1.
    pub stack_map: PcTable,
    /// Pcdata 4.
    pub panic_bounds: PcTable,
}

/// A variable in the frame whose address is taken and which holds pointers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct StackObject {
    /// As the runtime wants it: from the top of the locals if negative, else from the start of the arguments.
    pub offset: i32,
    pub layout: Intern<Layout>,
}

/// Read-only data that belongs to its function alone: eight-byte addresses within it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct JumpTable {
    /// What the function's relocations call it.
    pub symbol: Symbol,
    pub targets: Box<[u32]>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Code {
    pub symbol: Symbol,
    pub flags: FuncFlags,
    pub pos: Pos,
    pub frame: Frame,
    /// Before relocation.
    pub bytes: Box<[u8]>,
    /// What its address must be a multiple of for its loops to be aligned. 0 leaves that to the linker.
    pub align: u32,
    /// In order of offset.
    pub relocs: Box<[Reloc]>,
    pub tables: PcTables,
    /// Funcdata 0, ready to write, like the next three.
    pub args_maps: Box<[u8]>,
    /// Funcdata 1.
    pub locals_maps: Box<[u8]>,
    /// Funcdata 4. Empty unless defers are open-coded.
    pub open_defers: Box<[u8]>,
    /// Funcdata 5.
    pub arg_info: Box<[u8]>,
    /// Funcdata 6. Unless it is empty, pcdata 3 is 1 throughout.
    pub arg_liveness: Box<[u8]>,
    /// For funcdata 2, in order of offset.
    pub stack_objects: Box<[StackObject]>,
    pub jump_tables: Box<[JumpTable]>,
    /// For each frame that an instruction stands in, and each frame around that, some instruction has
    /// exactly the frame's `call` as its position. The other frames are unused.
    pub inlined: Box<[InlineFrame]>,
    pub markers: Box<[Marker]>,
    #[doc(hidden)]
    pub barrier_facts: BarrierFacts,
    /// The variables in the frame that have names, with their offsets from the stack pointer.
    pub(crate) variables: Box<[(Range<i64>, &'static str)]>,
    pub(crate) listing: Listing,
    pub(crate) debug_facts: Option<Box<debug::Facts>>,
}

/// One line of a listing.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Instruction {
    pub offset: u32,
    pub size: u32,
    pub pos: Pos,
    pub text: String,
    /// The offset that it may jump to.
    pub jump: Option<u32>,
}

impl Code {
    /// Pairs of an offset and the position from there on, starting at offset 0.
    pub fn positions(&self) -> impl Iterator<Item = (u32, Pos)> {
        self.listing.positions()
    }

    /// Only [`encode_for_debugger`](crate::encode_for_debugger) finds these.
    #[doc(hidden)]
    pub fn debug_facts(&self) -> Option<&debug::Facts> {
        self.debug_facts.as_deref()
    }

    /// The instructions as their target emitted them, each with its offset and size.
    pub fn insts(&self) -> impl Iterator<Item = (u32, u32, Inst)> {
        self.listing.insts()
    }

    /// The listing, starting with the `TEXT` pseudo-instruction.
    pub fn instructions(&self, target: &dyn Target) -> Vec<Instruction> {
        let mut lines = vec![Instruction { offset: 0, size: 0, pos: self.pos, text: self.header(target), jump: None }];
        let mut positions = self.positions().peekable();
        let mut pos = self.pos;
        for (offset, size, inst) in self.insts() {
            while let Some(change) = positions.next_if(|change| change.0 <= offset) {
                pos = change.1;
            }
            let jump = inst.label().map(|label| label.0);
            lines.push(Instruction { offset, size, pos, text: self.text(&inst, offset, target), jump });
        }
        lines
    }

    fn text(&self, inst: &Inst, offset: u32, target: &dyn Target) -> String {
        let (text, depths) = (target.text(inst), &self.tables.frame_depth);
        let variable = inst.operands.iter().find_map(|operand| match operand {
            Operand::Folded(address) if address.regs[0] == target.machine().stack_pointer => {
                self.variables.iter().find(|(place, _)| place.contains(&address.imm)).map(|it| (it.1, address.imm))
            }
            _ => None,
        });
        // Outside the body, the same offsets mean other places.
        let is_in_body = || depths[depths.partition_point(|change| change.0 <= offset) - 1].1 == self.frame.size as i32;
        let Some((name, place)) = variable.filter(|_| is_in_body()) else { return text };
        let symbol = self.symbol.name().split('[').next().unwrap_or_default();
        let last_part = symbol.rfind('/').unwrap_or(0);
        let package = &symbol[..symbol[last_part..].find('.').map_or(0, |dot| last_part + dot)];
        target.name_variable(text, &format!("{package}.{name}"), place, &self.frame)
    }

    fn header(&self, target: &dyn Target) -> String {
        let (size, leaf, no_frame) = target.text_header(&self.frame);
        let attributes = [
            (self.flags.contains(FuncFlags::DUPLICATE_OK), "DUPOK"),
            (!self.frame.checks_stack && (!leaf || self.flags.contains(FuncFlags::NO_SPLIT)), "NOSPLIT"),
            (leaf, "LEAF"),
            (self.flags.contains(FuncFlags::WRAPPER), "WRAPPER"),
            (self.flags.contains(FuncFlags::NEEDS_CONTEXT), "NEEDCTXT"),
            (no_frame, "NOFRAME"),
            (self.flags.contains(FuncFlags::ABI_WRAPPER), "ABIWRAPPER"),
            (self.flags.contains(FuncFlags::PACKAGE_INIT), "PKGINIT"),
            (self.symbol.kind() == SymbolKind::Func(Abi::Internal), "ABIInternal"),
        ];
        let names: Vec<&str> = attributes.iter().filter(|attribute| attribute.0).map(|attribute| attribute.1).collect();
        let comma = if names.is_empty() { "" } else { ", " };
        format!("TEXT {}(SB), {}{comma}${size}-{}", self.symbol, names.join("|"), self.frame.args_size)
    }

    /// Every symbol that the bytes or the markers refer to, with repeats. The function's own jump tables are left
    /// out, and so are the callees of inlined frames, which need only a name.
    pub fn references(&self) -> impl Iterator<Item = Symbol> {
        let own = |symbol: &Symbol| self.jump_tables.iter().any(|table| table.symbol == *symbol);
        let marked = self.markers.iter().filter_map(|marker| match *marker {
            Marker::UsesInInterface(symbol) | Marker::CallsNamed(symbol) => Some(symbol),
            Marker::CallsMethod { interface, .. } => Some(interface),
            Marker::CallsByReflection => None,
        });
        self.relocs.iter().filter_map(|reloc| reloc.target).filter(move |symbol| !own(symbol)).chain(marked)
    }
}
