//! A function's bytes, with what the linker, the runtime and a listing need to know of them.

use ingot_isa::Symbol;
use ingot_link::described::PcTable;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub size: u8,
    pub kind: u16,
    pub addend: i64,
    pub target: Option<Symbol>,
}

/// One machine instruction, or padding or data among them.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Row {
    pub offset: u32,
    pub size: u32,
    /// The number of the statement that it was made for. The prologue has 0, which is the `TEXT` line.
    pub statement: usize,
    pub text: String,
    /// The offset that it may jump to.
    pub jump: Option<u32>,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Code {
    /// Before relocation.
    pub bytes: Vec<u8>,
    pub rows: Vec<Row>,
    /// Statements that have no code, by number, and why.
    pub errors: Vec<(usize, String)>,
    /// As the runtime is told it.
    pub frame_size: i32,
    pub(crate) relocations: Vec<Relocation>,
    pub(crate) frame_depth: PcTable,
    pub(crate) pcdata: Vec<PcTable>,
    pub(crate) funcdata: Vec<Option<Symbol>>,
    /// Read-only data that the assembler has made for it.
    pub(crate) constants: Vec<(Symbol, Vec<u8>)>,
    pub(crate) align: u32,
    pub(crate) is_leaf: bool,
    /// Whether it goes without a stack check, asked for or not.
    pub(crate) is_nosplit: bool,
    /// Whether it sets the stack pointer in a way that `frame_depth` cannot follow.
    pub(crate) writes_sp: bool,
}
